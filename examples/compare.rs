//! Every method on the same problem, over a fixed, a changing, an unbalanced and a lossy network.

mod common;

use common::*;
use dpeval::envs::Classic;
use dpeval::network::{Graph, Periodic, Sequence};
use dpeval::plot::Figure;
use dpeval::solver::Loss;
use dpeval::{Error, Experience, Method, Problem, Result, Solver, Stop};

fn main() -> Result<()> {
    // Shared states and no ridge make the one problem that all five methods take.
    let walk = Classic::random_walk();
    let experience = Experience::split_rewards(walk.rollout().collect(10_000, 0)?, AGENTS, 0)?;
    let problem = Problem::builder(&walk.features).discount(DISCOUNT).build(&experience)?;
    let (ring, alternating) = (Graph::ring(AGENTS)?, Periodic::alternating(AGENTS)?);
    let shortcuts = Graph::new(AGENTS, [(0, 2), (0, 4), (3, 1)])?;
    let unbalanced = Periodic::new([Graph::directed_ring(AGENTS)?, shortcuts])?;
    let networks: [(&str, &dyn Sequence, f64); 4] = [
        ("Ring", &ring, 0.0),
        ("Alternating", &alternating, 0.0),
        ("Unbalanced", &unbalanced, 0.0),
        ("Unbalanced, 30% lost", &unbalanced, 0.3),
    ];

    let mut figure = Figure::new(2);
    for (name, network, loss) in networks {
        println!("{name}:");
        let chart = |x| log_log(name, x, "relative error").y_range(1e-9, 10.0);
        let (mut by_rounds, mut by_numbers) = (chart("round"), chart("numbers sent"));
        for (color, method) in Method::ALL.iter().copied().enumerate() {
            let builder =
                Solver::builder(&problem, network).method(method).loss(Loss::Probability(loss));
            let run = match Run::new(builder, Stop::after(100_000).or_within(1e-8)) {
                Err(refusal @ (Error::Unbalanced { .. } | Error::Unsupported { .. })) => {
                    println!("  {method:<12} refuses: {refusal}");
                    continue;
                }
                run => run?,
            };
            let (rounds, numbers) = (run.outcome.rounds(), run.outcome.measures().floats_sent);
            println!(
                "  {method:<12} error {:.1e} after {rounds} rounds and {numbers} numbers",
                run.error()
            );
            by_rounds =
                by_rounds.series(run.errors(method.name(), |point| point.round).color(color));
            by_numbers = by_numbers
                .series(run.errors(method.name(), |point| point.floats_sent).color(color));
        }
        figure = figure.panel(by_rounds).panel(by_numbers);
    }
    save("compare", &figure)
}
