//! Against the constants of Theorems 2 and 3, and what the theorems do not say.

use std::f64::consts::SQRT_2;

use dpeval::bounds::Statement;
use dpeval::bounds::printed::{self, Printed};
use dpeval::bounds::{ByContraction, Certificate};
use dpeval::{Status, Step, Stop};

use super::trace::*;
use crate::cases::*;
use crate::common::*;

/// The printed constants cover every stacked x_t and g_t of this block, which is more than they must.
#[track_caller]
fn assert_covers(constants: &Printed, trace: &Trace, block: usize) {
    let ([x, g], up) = (trace.largest(block, Column::norm), 1.0 + 1e-9);
    assert!(x <= constants.x0 * up && g <= constants.g0 * up, "{x}, {g}");
}

#[test]
fn x13_the_lost_factor_n() {
    for (step, u, bounds) in [
        (constant(0.1, 16), 640.0, [336.0, 352.0]),
        (Step::InverseSqrt(0.1), 80.0, [43.4002, 43.6003]),
    ] {
        let case = Case::new(&[2.0; 2], step, 16).starting(&[1.0; 2], &[-1.0; 2]);
        let (trace, block) = (case.run(), constants(1.0, 1e-3));
        let at_saddle = printed::regret_at_saddle(&block, step, 16).unwrap();
        assert_fails(trace.u(0, &trace.saddle(0)), at_saddle, [u, bounds[0]]);
        let at_average = printed::regret_at_average(&block, step, 16).unwrap();
        assert_fails(trace.u(1, &trace.average(1)), at_average, [u, bounds[1]]);
        assert_corrected(&case.audit(), Statement::Lemma4);
    }
}

#[test]
fn x14_a_radius_that_covers_only_the_start() {
    let (step, block) = (constant(1e-3, 100), constants(1e-6, 2.0));
    let case = Case::new(&[2.0; 2], step, 100);
    let bound = printed::theorem_2(&block, &block, step, 100).unwrap();
    assert_fails(-case.run().error(), -bound.lower, [1.9875, 0.22781]);
    assert_corrected(&case.audit(), Statement::Theorem2);
}

#[test]
fn x15_a_step_above_1() {
    let (step, near, block) = (constant(1000.0, 1), 1.0 - 1e-6, constants(SQRT_2, SQRT_2 * 1e-6));
    let case = Case::new(&[2.0; 2], step, 1).starting(&[1.0, -1.0], &[-near, near]);
    let trace = case.run();
    assert_covers(&block, &trace, 0);
    let sides = [trace.u(0, &trace.saddle(0)), printed::regret_at_saddle(&block, step, 1).unwrap()];
    assert_relative(&sides, &[0.008004002, 0.008000802], 1e-7);
    assert_corrected(&case.audit(), Statement::Lemma4);
}

#[test]
fn x16a_epsilon_for_its_inverse_at_the_saddle() {
    let (step, block) = (Step::InverseSqrt(1e-4), constants(SQRT_2, 3.0));
    let case = Case::new(&[2.0; 2], step, 100);
    let trace = case.run();
    assert_covers(&block, &trace, 0);
    let u = trace.u(0, &trace.saddle(0));
    assert_fails(
        u,
        printed::equation_35(&block, 1e-4, 100, trace.total(0)).unwrap(),
        [220000.0, 80000.0],
    );
    assert_fails(u, printed::regret_at_saddle(&block, step, 100).unwrap(), [220000.0, 80852.2]);
    assert_corrected(&case.audit(), Statement::Lemma4);
}

#[test]
fn x16b_epsilon_for_its_inverse_at_the_average() {
    let (step, rounds, block) = (Step::InverseSqrt(1e-3), 100_000, constants(SQRT_2, 2.0 * SQRT_2));
    let case = Case::new(&[2.0; 2], step, rounds).starting(&[1.0; 2], &[1.0; 2]);
    let trace = case.run();
    assert_covers(&block, &trace, 1);
    let u = trace.u(1, &trace.average(1));
    assert_fails(
        u,
        printed::equation_38(&block, 1e-3, rounds, trace.total(1)).unwrap(),
        [96271.0, 8010.12],
    );
    assert_fails(u, printed::regret_at_average(&block, step, rounds).unwrap(), [96271.0, 11634.0]);
    assert_corrected(&case.audit(), Statement::Lemma4);
}

#[test]
fn x17_theorem_3() {
    let (step, rounds, block) = (Step::InverseSqrt(5e-4), 20_000, constants(SQRT_2, 3.0));
    let case = Case::new(&[2.0; 2], step, rounds);
    let (trace, report) = (case.run(), case.audit());
    (0..2).for_each(|part| assert_covers(&block, &trace, part));
    let bound = printed::theorem_3(&block, &block, step, rounds).unwrap();
    assert_fails(-trace.error(), -bound.lower, [1.325533, 0.882852]);
    assert_relative(
        &[row(&report, Statement::Theorem3, "error", None).bound.unwrap()],
        &[113.137],
        1e-5,
    );
    assert_corrected(&report, Statement::Theorem3);
}

/// No bound is promised before the run, the solver tells, and the bounds from observed R and G hold.
#[track_caller]
fn assert_blows_up(case: &Case, theorem: Statement) {
    let problem = case.problem();
    let mut solver = case.builder(&problem).build().unwrap();
    assert_refused(ByContraction::of(&solver), &["not below 1"]);
    assert_eq!(solver.run(Stop::after(case.rounds)).unwrap().status(), Status::Diverged);
    assert_corrected(&case.audit(), theorem);
}

#[test]
fn x19a_long_first_steps() {
    let case = Case::new(&[2.0; 2], Step::InverseSqrt(10.0), 100);
    let peak = case.run().z.iter().flatten().map(Column::amax).fold(0.0, f64::max);
    assert_relative(&[peak], &[1.4e24], 0.036);
    assert_blows_up(&case, Statement::Theorem3);
}

#[test]
fn x19b_a_step_that_is_safe_only_in_consensus() {
    let from = |theta: [f64; 2]| {
        let case = Case::new(&[0.0; 2], Step::Fixed(0.2), 100).starting(&theta, &[0.0; 2]);
        Case { network: pair(0.95), ..case }
    };
    let end = |theta| from(theta).run().z[100].iter().map(Column::amax).fold(0.0, f64::max);
    assert_relative(&[end([1.0, 1.0]), end([1.0, -1.0])], &[3.4e-9, 5.3e4], 0.015);
    assert_blows_up(&from([1.0, -1.0]), Statement::Theorem2);
}

#[test]
fn x20_no_error_in_value_far_from_the_answer() {
    let (problem, theta, omega) =
        (scalar(&[0.0; 2], 1.0), each(&[1.0; 2]), each(&[1.0 + SQRT_2; 2]));
    assert_close(&[problem.saddle_error(&theta, &omega).unwrap()], &[0.0], 1e-14);
    assert_eq!(problem.exact().unwrap().theta(), [0.0]);
    let distance = Certificate::at(&problem, &theta, &omega).unwrap().every_agent;
    assert!((1.0..1.0 + 1e-12).contains(&distance), "{distance}");
}
