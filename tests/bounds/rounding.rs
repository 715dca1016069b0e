//! Rounding must neither raise a false alarm nor pass for a proof.

use dpeval::bounds::Certificate;
use dpeval::bounds::Statement;
use dpeval::problem::Objective;
use dpeval::{Solver, Step};

use crate::cases::*;
use crate::common::*;

#[test]
fn a_long_run_that_rests_at_the_answer_breaks_nothing() {
    // The bounds are about 0, while the running sum of the average loses digits.
    let (problem, network) = (scalar(&[1.0, 1.0], 2.0), pair(0.5));
    let (theta, omega) = problem.saddle_point().unwrap();
    let builder = Solver::builder(&problem, &network).step(Step::InverseSqrt(0.1));
    let report = audit(builder.start(&theta).start_omega(each(&[omega[0]; 2])), 200_000);
    let row = row(&report, Statement::APriori, "mean-distance", None);
    assert!(row.bound.unwrap() < 1e-14 && row.observed.unwrap() < 1e-11, "{row:?}");
    assert_eq!(report.violations().next(), None);
}

#[test]
fn a_residual_that_rounds_to_zero_certifies_no_exact_answer() {
    // No f64 is ⅓: the nearest is 1.85·10⁻¹⁷ from it.
    let (theta, problem) = (1.0 / 3.0, scalar(&[3.0], 8.0));
    let found = Certificate::at(&problem, &each(&[theta]), &each(&[-8.0 * theta])).unwrap();
    assert!((1.85e-17..1e-14).contains(&found.every_agent), "{found:?}");
}

/// ½θ², but with no value near θ = ¼.
struct Holed;

impl Objective for Holed {
    fn agents(&self) -> usize {
        2
    }

    fn dimension(&self) -> usize {
        1
    }

    fn value(&self, _: usize, theta: &[f64], _: &[f64]) -> f64 {
        if (theta[0] - 0.25).abs() < 0.01 { f64::NAN } else { 0.5 * theta[0].powi(2) }
    }

    fn gradient(
        &self,
        _: usize,
        theta: &[f64],
        _: &[f64],
        g_theta: &mut [f64],
        g_omega: &mut [f64],
    ) {
        (g_theta[0], g_omega[0]) = (theta[0], 0.0);
    }
}

#[test]
fn a_round_that_cannot_be_judged_is_not_skipped() {
    let network = pair(0.5);
    let verdict = |rounds| {
        let builder = Solver::for_objective(&Holed, &network).step(Step::Fixed(0.5)).start(&[1.0]);
        row(&audit(builder, rounds), Statement::Lemma3, "start", THETA).holds
    };
    assert_eq!((verdict(2), verdict(5)), (Some(true), None));
}
