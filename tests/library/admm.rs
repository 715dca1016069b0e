use dpeval::network::Graph;
use dpeval::{Experience, Method, Problem, Rng, Solver, Status, Step, Stop};

use crate::common::*;

#[test]
fn two_rounds_by_hand() {
    // ∇f_i = 2θ − b_i, and the divisor is μ + 2c = 4.
    let (problem, network) = (scalar(&[4.0, 8.0], 1.0), Graph::ring(2).unwrap());
    let mut solver = Solver::builder(&problem, &network)
        .method(Method::Admm)
        .penalties(0.5, 3.0)
        .build()
        .unwrap();
    assert_close(solver.run(Stop::after(1)).unwrap().theta().as_slice(), &[1.0, 2.0], 1e-15);
    // Now p = (−½, ½).
    let outcome = solver.run(Stop::after(1)).unwrap();
    assert_close(
        outcome.theta().as_slice(),
        &[(3.0 + 2.0 + 0.5 + 1.5) / 4.0, (6.0 + 4.0 - 0.5 + 1.5) / 4.0],
        1e-15,
    );
    assert_eq!((outcome.omega(), outcome.measures().floats_sent), (None, 4));
}

#[test]
fn it_reaches_the_exact_answer_with_the_paper_s_settings() {
    let experience = Experience::split_rewards(log("mountain_car"), 6, 0).unwrap();
    let (features, network) = (team(LOGS[0].0, LOGS[0].1, 1).1, Graph::ring(6).unwrap());
    let problem = Problem::builder(&features).discount(0.9).ridge(0.2).build(&experience).unwrap();
    let mut solver = Solver::builder(&problem, &network).method(Method::Admm).build().unwrap();
    assert_eq!(solver.run(Stop::after(3000).or_within(1e-9)).unwrap().status(), Status::Converged);
}

#[test]
fn what_would_be_wrong_is_refused() {
    let (shared, own) =
        (scalar(&[1.0; 6], 0.0), random_problem(&mut Rng::new(0), 6, 2, false, 0.0));
    let (ring, one_way, changing) =
        (Graph::ring(6).unwrap(), Graph::directed_ring(6).unwrap(), two_phase());
    assert_refused(Solver::builder(&own, &ring).method(Method::Admm).build(), &["own states"]);
    assert_refused(
        Solver::builder(&shared, &one_way).method(Method::Admm).build(),
        &["5 → 0", "`tracking`"],
    );
    assert_refused(Solver::builder(&shared, &changing).method(Method::Admm).build(), &["changing"]);
    assert_refused(
        Solver::builder(&shared, &ring).method(Method::Admm).step(Step::Fixed(1.0)).build(),
        &["a step"],
    );
    let mut reckless =
        Solver::builder(&shared, &ring).method(Method::Admm).penalties(0.01, 0.1).build().unwrap();
    assert_eq!(reckless.run(Stop::after(30)).unwrap().status(), Status::Diverged);
}

#[test]
fn a_single_agent_is_told_which_methods_it_can_run() {
    let own = scalar(&[1.0], 0.0);
    let agent = dpeval::Agent::builder(0, &own).method(Method::Admm).build();
    assert_refused(agent, &["`admm` for a single agent", "`tracking` and `statistics`"]);
}
