//! The conditions of Lemmas 3 and 4, and against (21) and Lemma 5.

use dpeval::Step;
use dpeval::bounds::Statement;
use dpeval::bounds::{AuditReport, Form, RoundTerms, Variable, lemma_3};

use super::trace::*;
use crate::cases::*;

/// The two sides of a printed row of Lemma 5 that the audit finds to fail.
fn printed_sides(report: &AuditReport, variant: &str, block: Option<Variable>) -> [f64; 2] {
    let mut rows = report.rows(Statement::Lemma5, Form::Printed);
    let row = rows.find(|row| row.variant == variant && row.block == block).unwrap();
    assert_eq!(row.holds, Some(false));
    [row.observed.unwrap(), row.bound.unwrap()]
}

#[test]
fn x7b_lemma_4_with_the_shifted_average() {
    let case = Case::new(&[2.0; 2], Step::Fixed(3.0), 1);
    let trace = case.run();
    let [theta, omega] = &trace.z[0];
    let left = trace.value(theta, omega) - trace.value(theta, &trace.z[1][1]);
    assert_fails(left, trace.u(0, theta) / 2.0, [12.0, 0.0]);
    assert_corrected(&case.audit(), Statement::Lemma4);
}

#[test]
fn x8_the_objective_as_a_mean() {
    let case = Case::new(&[0.0; 2], Step::Fixed(0.1), 2).starting(&[0.0; 2], &[1.0; 2]);
    let (trace, y) = (case.run(), column(&[0.0; 2]));
    let (of_sum, bound) = (trace.twice_regret(2, &y), lemma_3(&trace.round(0, 2, &y)).unwrap());
    assert_fails(of_sum / 2.0, bound, [-0.17, -0.32]);
    assert!(of_sum <= bound);
    assert_corrected(&case.audit(), Statement::Lemma3);
}

#[test]
fn x9_noise() {
    let case = Case::new(&[0.0; 2], Step::Fixed(0.1), 1).starting(&[1.0; 2], &[0.0; 2]);
    let (mut trace, y, noise) = (case.run(), column(&[0.0; 2]), column(&[-1.0; 2]));
    // The solver draws its own noise, so this one is added by hand.
    trace.z[1][0] -= &noise * 0.1;
    let [theta, omega] = &trace.z[0];
    let round = RoundTerms { gradient: (omega + theta + &noise).norm(), ..trace.round(0, 1, &y) };
    let (left, bound) = (trace.twice_regret(1, &y), lemma_3(&round).unwrap());
    assert_fails(left, bound, [2.0, 0.0]);
    assert!(left <= bound - 2.0 * noise.dot(&(theta - y)));
    assert_corrected(&audit(case.builder(&case.problem()).noise(1.0), 50), Statement::Lemma3);
}

#[test]
fn x10_averages_that_disagree() {
    let case = Case::new(&[1.0, -1.0], Step::Fixed(0.5), 2);
    assert_eq!(case.run().average(1).as_slice(), [-0.25, 0.25]);
    let report = case.audit();
    let [left, right] = printed_sides(&report, "equation-21", OMEGA);
    assert_fails(left, right, [0.4375, 0.0]);
    assert_corrected(&report, Statement::Lemma5);
}

#[test]
fn x11_the_missing_term() {
    let case = Case::new(&[1.0, -1.0], Step::InverseSqrt(1.0), 100);
    let report = Case { network: pair(0.01), ..case }.audit();
    let [left, right] = printed_sides(&report, "error", None);
    assert_fails(200.0 * left, 200.0 * right, [100.686, 57.9336]);
    let corrected = row(&report, Statement::Lemma5, "error", None).bound.unwrap();
    assert_relative(&[200.0 * corrected], &[256.132], 1e-5);
    assert_corrected(&report, Statement::Lemma5);
}

#[test]
fn x12_agents_at_their_own_saddle_points() {
    let step = constant(10.0, 1);
    let case = Case::new(&[2.0, -2.0], step, 1).starting(&[1.0, -1.0], &[-1.0, 1.0]);
    let report = case.audit();
    let [left, right] = printed_sides(&report, "error", None);
    assert_fails(2.0 * left, 2.0 * right, [4.0, 1.2]);
    let block = constants(2f64.sqrt(), 1e-3);
    let bound = dpeval::bounds::printed::theorem_2(&block, &block, step, 1).unwrap();
    assert_fails(case.run().error(), bound.upper, [2.0, 0.845436]);
    assert_corrected(&report, Statement::Lemma5);
    assert_corrected(&report, Statement::Theorem2);
}
