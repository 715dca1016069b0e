//! The paper's method beside its baseline, inexact consensus ADMM, on an undirected ring.

mod common;

use common::*;
use dpeval::network::Graph;
use dpeval::plot::Figure;
use dpeval::{Average, Method, Result, Solver, Step, Stop};

fn main() -> Result<()> {
    let (problem, ring) = (Car::new()?.paper_problem()?, Graph::ring(AGENTS)?);
    let primal_dual = || Solver::builder(&problem, &ring).step(Step::InverseSqrt(1.5));
    let methods = || {
        [
            ("primal-dual, uniform average", primal_dual()),
            ("primal-dual, weights t²", primal_dual().average(Average::Polynomial(2.0))),
            (
                "ADMM, c = 1.5, μ = 7.5",
                Solver::builder(&problem, &ring).method(Method::Admm).penalties(1.5, 7.5),
            ),
        ]
    };
    let mut by_rounds = log_log("By rounds", "round", "relative error");
    let mut by_numbers = log_log("By numbers sent", "numbers sent", "relative error");
    for ((label, drawn), (_, timed)) in methods().into_iter().zip(methods()) {
        let reached = reach(timed, 0.01, 100_000)?;
        println!("{label}: 1% after {} rounds and {} numbers", reached.round, reached.floats_sent);
        let run = Run::new(drawn, Stop::after(100_000).or_within(1e-4))?;
        by_rounds = by_rounds.series(run.errors(label, |point| point.round));
        by_numbers = by_numbers.series(run.errors(label, |point| point.floats_sent));
    }
    save("admm", &Figure::new(2).panel(by_rounds).panel(by_numbers))
}
