//! What the fixed cases share.

use dpeval::bounds::Statement;
use dpeval::bounds::{Audit, AuditReport, Check, Form, Variable};
use dpeval::network::Graph;
use dpeval::problem::Estimates;
use dpeval::solver::Builder;
use dpeval::{Solver, Stop};

pub fn audit<'a>(builder: Builder<'a, Solver<'a>>, rounds: u64) -> AuditReport {
    let mut solver = builder.build().unwrap();
    let mut audit = Audit::new(&mut solver).unwrap();
    solver.run_with(Stop::after(rounds), &mut [&mut audit]).unwrap();
    audit.report(&solver).unwrap()
}

pub fn row<'a>(
    report: &'a AuditReport,
    name: Statement,
    variant: &str,
    block: Option<Variable>,
) -> &'a Check {
    report
        .rows(name, Form::Corrected)
        .find(|row| row.variant == variant && row.block == block)
        .unwrap()
}

pub const THETA: Option<Variable> = Some(Variable::Theta);
pub const OMEGA: Option<Variable> = Some(Variable::Omega);

/// With σ = 1 its P is [[1 − w, w], [w, 1 − w]].
pub fn pair(w: f64) -> Graph {
    Graph::new(2, [(0, 1, w), (1, 0, w)]).unwrap()
}

/// One number an agent.
pub fn each(values: &[f64]) -> Estimates {
    Estimates::from_rows(values.chunks(1)).unwrap()
}

#[track_caller]
pub fn assert_relative(found: &[f64], expected: &[f64], tolerance: f64) {
    approx::assert_relative_eq!(found, expected, epsilon = 0.0, max_relative = tolerance);
}
