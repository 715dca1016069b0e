//! Under Gaussian noise on the gradients the iterate jitters, and its running average is smooth.

mod common;

use common::*;
use dpeval::network::Periodic;
use dpeval::plot::{Chart, Figure, Series};
use dpeval::{Average, Result, Solver, Step, Stop, sweep};

const ROUNDS: u64 = 10_000;
const NOISE: f64 = 0.5;
/// The entry of θ that is drawn.
const ENTRY: usize = 6;

fn main() -> Result<()> {
    let (problem, network) = (Car::new()?.paper_problem()?, Periodic::alternating(AGENTS)?);
    let builder = |seed| {
        Solver::builder(&problem, &network).step(Step::InverseSqrt(1.5)).noise(NOISE).seed(seed)
    };

    let (mut solver, mut iterate, mut average) = (builder(0).build()?, Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        solver.step()?;
        iterate.push((round as f64, solver.last_theta().as_slice()[ENTRY]));
        average.push((round as f64, solver.theta().as_slice()[ENTRY]));
    }
    let (rough, smooth) = (jitter(&iterate), jitter(&average));
    println!(
        "jitter in the second half: iterate {rough:.2e}, average {smooth:.2e}, {:.0} times less",
        rough / smooth
    );
    let exact = problem.exact()?.theta()[ENTRY];
    let paths = Chart::new(format!("One agent under noise of deviation {NOISE}"))
        .x_label("round")
        .y_label(format!("θ[{ENTRY}]"))
        .series(Series::line("iterate", iterate).color(1))
        .series(Series::line("running average", average).color(0))
        .series(Series::bound("exact", [(1.0, exact), (ROUNDS as f64, exact)]).color(6));

    let mut errors = log_log("Error in θ over 16 seeds", "round", "relative error");
    for (label, color, output) in
        [("iterate", 1, Average::Last), ("running average", 0, Average::Uniform)]
    {
        let runs =
            sweep(0..16, |seed| Run::new(builder(seed).average(output), Stop::after(10 * ROUNDS)));
        let runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
        let mean = runs.iter().map(Run::error).sum::<f64>() / runs.len() as f64;
        println!("{label}: mean error {:.1}% after {} rounds", 100.0 * mean, 10 * ROUNDS);
        errors = errors.series(spread(label, runs.iter(), |point| point.error).color(color));
    }
    save("noise", &Figure::new(2).panel(paths).panel(errors))
}

/// The root mean square change from one round to the next, over the second half.
fn jitter(path: &[(f64, f64)]) -> f64 {
    let changes = path[path.len() / 2..].windows(2).map(|pair| (pair[1].1 - pair[0].1).powi(2));
    (changes.clone().sum::<f64>() / changes.len() as f64).sqrt()
}
