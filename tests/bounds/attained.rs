//! Real runs that come within 1% of a bound, so that it could not be made smaller unnoticed.

use dpeval::bounds::Statement;
use dpeval::bounds::{AuditReport, ByProjection, MixingFactor, Variable};
use dpeval::nalgebra::{dmatrix, dvector};
use dpeval::{Problem, Solver, Step, Stop};

use crate::cases::*;
use crate::common::*;

#[track_caller]
fn assert_attained(
    report: &AuditReport,
    name: Statement,
    variants: &[&str],
    block: Option<Variable>,
) {
    for variant in variants {
        let row = row(report, name, variant, block);
        let ratio = row.observed.unwrap() / row.bound.unwrap();
        assert!(row.holds == Some(true) && (0.99..1.0 + 1e-9).contains(&ratio), "{row:?}");
    }
}

/// Two agents with Γ = 2, from (θ, ω).
fn run(problem: &Problem, [theta, omega]: [[f64; 2]; 2], step: Step, rounds: u64) -> AuditReport {
    let network = pair(0.25);
    let builder = Solver::builder(problem, &network).sigma(1.0).step(step);
    audit(builder.start_theta(each(&theta)).start_omega(each(&omega)), rounds)
}

const ZERO: [[f64; 2]; 2] = [[0.0; 2]; 2];

#[test]
fn the_sharp_contraction() {
    let (problem, network) = (scalar(&[0.0; 2], 1.0), pair(0.2));
    let builder = Solver::builder(&problem, &network).sigma(1.0).step(Step::Fixed(1e-9));
    let mut solver = builder.start_theta(each(&[1.0, -1.0])).build().unwrap();
    solver.step().unwrap();
    let removed = 1.0 - solver.last_theta().as_slice()[0];
    assert_relative(&[MixingFactor::sharp(2, 1, 0.2).unwrap().gap()], &[removed], 1e-8);
}

#[test]
fn lemma_2_theorem_1_and_equation_21() {
    // Opposite rewards pull the agents apart with a nearly constant force.
    let problem = scalar(&[1.0, -1.0], 1.0);
    for (step, rounds) in [(Step::Fixed(1e-4), 2000), (Step::InverseSqrt(1e-4), 20_000)] {
        let report = run(&problem, ZERO, step, rounds);
        assert_attained(&report, Statement::Lemma2, &["observed", "scheduled"], OMEGA);
        assert_attained(&report, Statement::Theorem1, &["observed", "scheduled"], OMEGA);
        assert_attained(&report, Statement::Lemma5, &["equation-21"], OMEGA);
    }
    // Here the first disagreement is all there is.
    let report = run(&problem, [[1.0, -1.0], [0.0; 2]], Step::Fixed(1e-6), 50);
    assert_attained(&report, Statement::Lemma2, &["observed", "scheduled"], THETA);
}

#[test]
fn lemma_3() {
    // After one long step, the curvature that the lemma drops is small beside η‖g‖².
    let report = run(&scalar(&[2.0; 2], 1.0), ZERO, Step::Fixed(100.0), 1);
    assert_attained(&report, Statement::Lemma3, &["saddle", "start"], OMEGA);
}

#[test]
fn the_bounds_on_u() {
    let report = run(&scalar(&[2.0; 2], 1.0), [[1.0; 2], [-1.0; 2]], Step::Fixed(0.1), 16);
    for block in [THETA, OMEGA] {
        assert_attained(&report, Statement::Lemma4, &["regret-saddle", "regret-average"], block);
    }
}

#[test]
fn the_certificates() {
    // The answer is (1, −1). With one block there, the whole gap is the other's.
    let at = |point| run(&scalar(&[2.0; 2], 1.0), point, Step::Fixed(0.1), 1);
    let report = at([[3.0, 5.0], [-1.0; 2]]);
    assert_attained(&report, Statement::Certificate, &["gap", "residual", "every-agent"], THETA);
    assert_attained(&report, Statement::Certificate, &["value"], None);
    assert_attained(&at([[1.0; 2], [2.0; 2]]), Statement::Certificate, &["value"], None);
}

#[test]
fn the_bounds_by_contraction() {
    // Short steps stay near a far start, and a large ridge makes Λ the curvature along it.
    let report = run(&scalar(&[1.0, 3.0], 100.0), [[100.0; 2], [0.0; 2]], Step::Fixed(1e-6), 20);
    let rows = ["iterate-distance", "agent-norm", "mean-iterate-distance", "mean-distance"];
    assert_attained(&report, Statement::APriori, &rows, None);
    assert_attained(&report, Statement::APriori, &["gradient", "every-agent", "error"], None);
    // Here the error is all disagreement.
    let report = run(&scalar(&[1.0, -1.0], 1.0), ZERO, Step::Fixed(1e-4), 2000);
    assert_attained(&report, Statement::APriori, &["disagreement", "error"], None);
}

#[test]
fn consensus_under_projection() {
    // ω rests on the rim of its ball, from where opposite A_i pull θ apart with nearly all of G_θ.
    let (a, c) = (vec![dmatrix![1.0], dmatrix![-1.0]], vec![dmatrix![1.0]; 2]);
    let problem = Problem::from_matrices(a, vec![dvector![-1.0]; 2], c, 1.0).unwrap();
    let network = pair(0.25);
    let builder = || {
        let builder = Solver::builder(&problem, &network).sigma(1.0).step(Step::Fixed(1e-4));
        builder.projection(1e-3, 1.0).start_omega(each(&[1.0; 2]))
    };
    assert_attained(&audit(builder(), 2000), Statement::Lemma2, &["scheduled"], THETA);
    let mut solver = builder().build().unwrap();
    let bound = ByProjection::of(&solver).unwrap().consensus_error(2000).unwrap();
    let ratio = solver.run(Stop::after(2000)).unwrap().measures().consensus_error / bound;
    assert!((0.99..=1.0).contains(&ratio), "{ratio}");
}
