use dpeval::network::{Graph, Sequence};
use dpeval::{Method, Problem, Rng, Solver, Status, Step, Stop};
use proptest::prelude::*;

use crate::common::*;

fn solver<'a>(problem: &'a Problem, network: &'a dyn Sequence) -> Solver<'a> {
    Solver::builder(problem, network).method(Method::Tracking).build().unwrap()
}

#[test]
fn two_push_pull_rounds_by_hand() {
    // All hear agent 0, and agent 0 hears all in the next round. F_i = (ω, b_i + ω − θ).
    let (problem, out) = (scalar(&[6.0, 12.0, 0.0], 0.0), Graph::new(3, [(0, 1), (0, 2)]).unwrap());
    let network =
        dpeval::network::Periodic::new([out, Graph::new(3, [(1, 0), (2, 0)]).unwrap()]).unwrap();
    let mut solver = Solver::builder(&problem, &network)
        .method(Method::Tracking)
        .step(Step::Fixed(0.25))
        .dual_step(0.5)
        .build()
        .unwrap();
    assert_close(
        solver.run(Stop::after(1)).unwrap().omega().unwrap().as_slice(),
        &[-3.0, -4.5, -1.5],
        1e-15,
    );
    // Now y_θ = ω, and y_ω = (2, 14, 2) + ω.
    let outcome = solver.run(Stop::after(1)).unwrap();
    assert_close(outcome.theta().as_slice(), &[0.75, 1.125, 0.375], 1e-15);
    assert_close(
        outcome.omega().unwrap().as_slice(),
        &[(-2.5 - 9.25 - 1.75) / 3.0, -9.25, -1.75],
        1e-14,
    );
    assert_eq!((solver.sigma(), outcome.measures().floats_sent), (None, 16));
}

#[test]
fn the_automatic_step_reaches_the_golden_answer() {
    let (problem, network) = (mountain_car(6, 0.2), two_phase());
    assert_eq!(
        solver(&problem, &network).run(Stop::after(600).or_within(0.01)).unwrap().status(),
        Status::Converged
    );
}

#[test]
fn separate_steps_pay_without_a_ridge() {
    let (problem, network) = (mountain_car(6, 0.0), two_phase());
    let mut automatic = solver(&problem, &network);
    let step = Step::Fixed(automatic.dual_step().unwrap().max(0.3));
    let mut equal =
        Solver::builder(&problem, &network).method(Method::Tracking).step(step).build().unwrap();
    let [automatic, equal] = [&mut automatic, &mut equal]
        .map(|solver| solver.run(Stop::after(20_000)).unwrap().measures().value_error.unwrap());
    assert!(automatic < equal / 2.0 && equal < 1.0, "{automatic} against {equal}");
}

#[test]
fn the_automatic_step_diverges_on_no_log_and_no_slow_network() {
    for ((name, features), rho) in LOGS.into_iter().flat_map(|log| [(log, 0.0), (log, 0.2)]) {
        let (experience, features) = team(name, features, 24);
        let problem =
            Problem::builder(&features).discount(0.9).ridge(rho).build(&experience).unwrap();
        let outcome =
            solver(&problem, &Graph::directed_ring(24).unwrap()).run(Stop::after(10_000)).unwrap();
        assert!(
            outcome.status() == Status::RoundLimit && outcome.measures().error.unwrap() < 1.0,
            "{name} at {rho}: {:?}",
            outcome.measures()
        );
    }
}

#[test]
fn too_large_a_step_is_diverged() {
    let (problem, network) = (mountain_car(6, 0.2), two_phase());
    let mut solver = Solver::builder(&problem, &network)
        .method(Method::Tracking)
        .step(Step::Fixed(0.8))
        .build()
        .unwrap();
    assert_eq!(solver.run(Stop::after(1000)).unwrap().status(), Status::Diverged);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_limit_is_the_pooled_solution_on_unbalanced_networks(seed: u64, n in 2usize..8, d in 1usize..5, shared: bool) {
        let rng = &mut Rng::new(seed);
        let (problem, network) = (random_problem(rng, n, d, shared, 0.2), unbalanced(rng, n));
        let outcome = solver(&problem, &network).run(Stop::after(100_000).or_within(1e-10)).unwrap();
        prop_assert_eq!(outcome.status(), Status::Converged);
    }
}
