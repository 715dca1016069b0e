//! An input that breaks a hypothesis gets an error that names it, not a number.

use dpeval::bounds::printed::{self, Printed};
use dpeval::bounds::*;
use dpeval::nalgebra::{dmatrix, dvector};
use dpeval::network::{Graph, Periodic, Random};
use dpeval::problem::Estimates;
use dpeval::{Average, Problem, Solver, Step};

use crate::cases::*;
use crate::common::*;

const SQRT: Step = Step::InverseSqrt(0.1);
const FIXED: Step = Step::Fixed(0.1);

#[test]
fn mixing_constants() {
    for (agents, window, p, word) in [
        (1, 1, 0.5, "agents"),
        (2, 0, 0.5, "window"),
        (2, 1, 0.0, "entry p"),
        (2, 1, 0.6, "entry p"),
        (2, 1, f64::NAN, "entry p"),
        (2, 1, 1e-320, "finite"),
        (3, 1, 1e-320, "finite"),
    ] {
        assert_refused(MixingFactor::noot(agents, window, p), &[word]);
        assert_refused(MixingFactor::sharp(agents, window, p), &[word]);
        assert_refused(Geometric::nedic_ozdaglar(agents, window, p), &[word]);
    }
    assert_refused(Geometric::new(0.0, 0.5), &["nu"]);
    assert_refused(Geometric::new(2.0, 1.0), &["(0, 1)"]);
    for (network, sigma, word) in [
        (Graph::new(2, [(0, 1)]).unwrap(), 0.5, "unbalanced"),
        (Graph::silent(2).unwrap(), 0.5, "never connected"),
        (pair(1.0), 1.0, "sigma"),
    ] {
        assert_refused(MixingFactor::block(&network, sigma), &[word]);
        assert_refused(mixing_profile(&network, sigma, 5), &[word]);
        assert_refused(mixing_constant(&network, sigma), &[word]);
    }
    assert_refused(MixingFactor::block(&Random::new(3, 2, 0).unwrap(), 0.5), &["no period"]);
    assert_refused(MixingFactor::block(&pair(1e-18), 1.0), &["rounding"]);
    let slow = Periodic::with_silent_rounds(3, [(1, pair(0.5))]).unwrap();
    assert_refused(mixing_profile(&slow, 1.0, 2), &["length is 2"]);
}

#[test]
fn corrected_statements() {
    let good = Constants::default();
    for (gamma, block, step, rounds, word) in [
        (0.9, good, FIXED, 5, "Γ"),
        (f64::INFINITY, good, FIXED, 5, "Γ"),
        (2.0, Constants { radius: -1.0, ..good }, FIXED, 5, "radius"),
        (2.0, Constants { gradient: f64::NAN, ..good }, FIXED, 5, "gradient bound"),
        (2.0, Constants { saddle_gradient: -1.0, ..good }, FIXED, 5, "saddle gradient"),
        (2.0, Constants { first_disagreement: -1.0, ..good }, FIXED, 5, "e_1"),
        (2.0, good, Step::Fixed(0.0), 5, "step"),
        (2.0, good, Step::Constant { epsilon: 1.0, delta: 1.0, horizon: 5 }, 5, "delta"),
        (2.0, good, Step::Constant { epsilon: 5e-324, delta: 0.5, horizon: 99 }, 5, "last step"),
        (2.0, good, FIXED, 0, "rounds"),
    ] {
        for bound in [lemma_2_scheduled, regret_at_saddle, regret_at_average] {
            assert_refused(bound(gamma, &block, step, rounds), &[word]);
        }
        assert_refused(theorem_2(gamma, &good, &block, step, rounds), &[word]);
    }
    assert_refused(theorem_2(2.0, &good, &good, SQRT, 5), &["constant"]);
    assert_refused(theorem_3(2.0, &good, &good, FIXED, 5), &["ε/√t"]);
    assert_refused(lemma_2(2.0, 0.0, -1.0), &["Σ η‖Qg‖"]);
    assert_refused(theorem_1(0, 1.0, 5), &["agents"]);
    assert_refused(theorem_1(2, -1.0, 5), &["bound E"]);
    assert_refused(lemma_3(&RoundTerms::default()), &["step"]);
    assert_refused(
        lemma_3(&RoundTerms { step: 1.0, gradient: -1.0, ..Default::default() }),
        &["‖g_t‖"],
    );
    assert_refused(regret(&RunTerms::default()), &["first step"]);
    assert_refused(
        lemma_4(&RunTerms { first_step: 1.0, step_changes: -1.0, ..Default::default() }),
        &["Σ D_s"],
    );
    assert_refused(equation_21(1.0, -1.0), &["‖Qxᵃ‖"]);
    let none = Regret::default();
    assert_refused(lemma_5(&none, &none, 0), &["rounds"]);
    assert_refused(lemma_5(&none, &Regret { at_saddle: -1.0, ..none }, 5), &["u(x*)"]);
    assert_refused(lemma_5(&none, &Regret { noise_at_average: f64::NAN, ..none }, 5), &["noise"]);
}

#[test]
fn printed_statements() {
    assert_refused(printed::lemma_1_pair(1.0, 1), &["weight o"]);
    let good = Printed { agents: 2, pair: Geometric::new(12.0, 0.5).unwrap(), x0: 1.0, g0: 1.0 };
    assert_refused(printed::theorem_1(&Printed { x0: -1.0, ..good }, SQRT, 5), &["x0"]);
    assert_refused(printed::regret_at_saddle(&Printed { agents: 0, ..good }, SQRT, 5), &["agents"]);
    assert_refused(printed::lemma_2(&good, &|t| 2.0 - t as f64, 5), &["round 2"]);
    assert_refused(printed::equation_36_first_line(&good, &SQRT, 0), &["rounds"]);
    assert_refused(printed::equation_38(&good, 0.0, 5, 1.0), &["epsilon"]);
    assert_refused(printed::theorem_2(&good, &good, SQRT, 5), &["constant"]);
    assert_refused(printed::theorem_3(&good, &good, FIXED, 5), &["ε/√t"]);
}

#[test]
fn bounds_for_practice() {
    let with_c = |c: [f64; 2]| {
        let (a, c) = (c.map(|c| dmatrix![c]).to_vec(), c.map(|c| dmatrix![c]).to_vec());
        Problem::from_matrices(a, vec![dvector![0.0]; 2], c, 1.0).unwrap()
    };
    let (problem, network, zero) = (scalar(&[1.0, 3.0], 1.0), pair(0.5), each(&[0.0; 2]));
    for (problem, word) in [(scalar(&[1.0, 3.0], 0.0), "ρ is 0"), (with_c([0.0; 2]), "rank")] {
        assert_refused(Certificate::at(&problem, &zero, &zero), &[word]);
        assert_refused(ByProjection::radii(&problem), &[word]);
    }
    let long = Estimates::from_rows([[0.0; 2]]).unwrap();
    assert_refused(Certificate::at(&problem, &zero, &long), &["length of omega"]);
    assert_refused(Certificate::at(&problem, &each(&[1e200]), &zero), &["gap"]);

    let (fresh, blind) = (Random::new(2, 1, 0).unwrap(), with_c([0.0, 1.0]));
    let builder = || Solver::builder(&problem, &network).step(SQRT);
    for (builder, word) in [
        (builder().noise(0.1), "noise"),
        (builder().average(Average::Last), "uniform"),
        (builder().schedule(|_| 0.1), "standard step"),
        (Solver::builder(&problem, &fresh), "periodic"),
        (Solver::for_objective(&problem, &network).step(SQRT), "A, b and C"),
    ] {
        let solver = builder.build().unwrap();
        assert_refused(ByContraction::of(&solver), &[word]);
        assert_refused(ByProjection::of(&solver), &[word]);
    }
    for (builder, word) in [
        (builder().step(Step::Fixed(0.51)), "below 5.000e-1 is enough"),
        (builder().projection(9.0, 9.0), "projection"),
        (Solver::builder(&blind, &network).step(Step::Fixed(1e-9)), "singular"),
    ] {
        assert_refused(ByContraction::of(&builder.build().unwrap()), &[word]);
    }
    let small = builder().projection(9.0, 0.9).build().unwrap();
    assert_refused(ByProjection::of(&small), &["ω*", "outside its ball"]);
    let mut solver = builder().build().unwrap();
    assert_refused(ByProjection::of(&solver), &["does not project"]);
    let bounds = ByContraction::of(&solver).unwrap();
    assert_refused(bounds.after(0), &["rounds"]);
    assert_refused(bounds.rounds_for(0.0), &["accuracy"]);
    solver.step().unwrap();
    assert_refused(ByContraction::of(&solver), &["already run"]);
}
