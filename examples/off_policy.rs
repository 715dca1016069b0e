//! Baird's counterexample: off-policy TD diverges, and the primal-dual method converges.

mod common;

use common::*;
use dpeval::envs::Classic;
use dpeval::network::Periodic;
use dpeval::plot::{Figure, Series};
use dpeval::{Average, Method, Problem, Result, Solver, Step, Stop};

const START: [f64; 8] = [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 10.0, 1.0];

fn main() -> Result<()> {
    let (baird, network) = (Classic::baird(), Periodic::alternating(AGENTS)?);
    let (problem, model) =
        (baird.problem(AGENTS, 0.0)?, Problem::builder(&baird.features).discount(baird.discount));
    let mut figure = Figure::new(2);
    for (title, is_online) in
        [("Exact statistics", false), ("Online, one transition a round", true)]
    {
        println!("{title}:");
        let mut chart = log_log(title, "round", "MSPBE").y_range(1e-6, 1e10);
        for method in [Method::PrimalDual, Method::Td] {
            let builder = match is_online {
                false => Solver::builder(&problem, &network),
                true => Solver::online(model.live((0..AGENTS).map(|_| baird.rollout()))?, &network),
            };
            let builder = builder
                .method(method)
                .step(Step::InverseSqrt(0.1))
                .average(Average::Polynomial(3.0));
            let run = Run::new(builder.start(&START), Stop::after(100_000))?;
            let errors = run.curve.points().iter().zip(run.curve.estimates());
            let errors = errors
                .map(|(point, theta)| Ok((point.round as f64, problem.mspbe(&theta.mean())?)));
            let series = Series::line(method.name(), errors.collect::<Result<Vec<_>>>()?);
            chart = chart.series(if run.has_diverged() { series.diverged() } else { series });
            println!(
                "  {method:<12} {}, MSPBE {:.2e}",
                run.outcome.status(),
                problem.mspbe(&run.outcome.theta().mean())?
            );
        }
        figure = figure.panel(chart);
    }
    save("off_policy", &figure)
}
