use dpeval::envs::{Classic, Rollout, TabularPolicy};
use dpeval::experience::{Ending, Transition, Transitions};
use dpeval::features::Columns;
use dpeval::network::Graph;
use dpeval::{Average, Experience, Method, Problem, Solver, Status, Step, Stop};

use crate::common::*;

#[test]
fn traces_by_hand_clear_between_episodes_and_between_agents() {
    let mut log = Transitions::new();
    for (ratio, ending) in [
        (2.0, Ending::Continuing),
        (0.5, Ending::Truncated),
        (3.0, Ending::Continuing),
        (1.0, Ending::Continuing),
    ] {
        log.push(Transition::new(&[1.0], 1.0, &[1.0]).with_importance(ratio).with_ending(ending))
            .unwrap();
    }
    let (features, experience) =
        (Columns::new(1).unwrap(), Experience::own_states(vec![log.clone(), log]).unwrap());
    let problem = Problem::builder(&features).discount(0.5).lambda(0.5).build(&experience).unwrap();
    // e = 2, ½(¼·2 + 1), 3, and ¼·3 + 1.
    let mean = (2.0 + 0.75 + 3.0 + 1.75) / 4.0;
    for (a, b, c) in [0, 1].map(|agent| problem.statistics(agent).unwrap()) {
        assert_close(&[a[0], b[0], c[0]], &[mean / 2.0, mean, 1.0], 1e-15);
    }
}

#[test]
fn boyan_s_chain_has_its_known_solution() {
    for lambda in [0.0, 0.4, 1.0] {
        assert_close(
            Classic::boyan_chain().problem(3, lambda).unwrap().exact().unwrap().theta(),
            &[-24.0, -16.0, -8.0, 0.0],
            1e-9,
        );
    }
}

#[test]
fn on_baird_s_counterexample_td_diverges_and_primal_dual_does_not() {
    let (baird, network) = (Classic::baird(), Graph::ring(4).unwrap());
    let (problem, model) = (
        baird.problem(4, 0.0).unwrap(),
        Problem::builder(&baird.features).discount(baird.discount),
    );
    for is_online in [false, true] {
        let run = |method, average| {
            let builder = match is_online {
                false => Solver::builder(&problem, &network),
                true => {
                    Solver::online(model.live((0..4).map(|_| baird.rollout())).unwrap(), &network)
                        .step(Step::InverseSqrt(0.1))
                }
            };
            let mut solver = builder
                .method(method)
                .average(average)
                .start(&[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 10.0, 1.0])
                .build()
                .unwrap();
            solver.run(Stop::after(100_000)).unwrap()
        };
        let td = run(Method::Td, Average::Uniform);
        assert!(
            td.status() == Status::Diverged && td.theta().as_slice().iter().all(|x| x.is_finite())
        );
        let primal_dual = run(Method::PrimalDual, Average::Tail(50_000));
        let worst = primal_dual
            .theta()
            .iter()
            .map(|theta| problem.mspbe(theta).unwrap())
            .fold(0.0, f64::max);
        println!(
            "online {is_online}: MSPBE {worst:e}; TD's θ reaches {:e}",
            td.theta().as_slice()[7]
        );
        assert!(primal_dual.status() == Status::RoundLimit && worst < 1e-4);
    }
    assert_refused(
        Solver::builder(&scalar(&[1.0; 4], 0.2), &network).method(Method::Td).build(),
        &["rho = 0.2"],
    );
}

#[test]
fn ratios_recover_the_target_s_values() {
    let (walk, rightwards) =
        (Classic::random_walk(), TabularPolicy::new(vec![vec![0.3, 0.7]; 5]).unwrap());
    // The gambler's ruin: from k steps above the left end, (1 − (3/7)ᵏ)/(1 − (3/7)⁶).
    let truth =
        [1, 2, 3, 4, 5].map(|k| (1.0 - (3.0f64 / 7.0).powi(k)) / (1.0 - (3.0f64 / 7.0).powi(6)));
    assert_close(&walk.mdp.values(&rightwards, 1.0).unwrap(), &truth, 1e-14);
    let (rollout, network) =
        (|| Rollout::new(walk.mdp.clone(), &walk.behaviour), Graph::ring(3).unwrap());
    for lambda in [0.0, 0.8] {
        let model = Problem::builder(&walk.features).discount(1.0).lambda(lambda);
        let distance = |theta: Vec<f64>| {
            theta.iter().zip(truth).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
        };
        let from_log = |mut rollout: Rollout<'_>| {
            let experience =
                Experience::split_episodes(&rollout.collect(200_000, 1).unwrap(), 3).unwrap();
            let problem = model.build(&experience).unwrap();
            let mut solver =
                Solver::builder(&problem, &network).method(Method::Tracking).build().unwrap();
            distance(solver.run(Stop::after(20_000)).unwrap().theta().mean())
        };
        let stream = model.live((0..3).map(|_| rollout().with_target(&rightwards))).unwrap();
        let mut online = Solver::online(stream, &network)
            .step(Step::Fixed(0.02))
            .average(Average::Tail(100_000))
            .build()
            .unwrap();
        let errors = [
            from_log(rollout().with_target(&rightwards)),
            distance(online.run(Stop::after(200_000)).unwrap().theta().mean()),
            from_log(rollout()),
        ];
        println!("λ = {lambda}: batch, online, without ratios {errors:?}");
        assert!(errors[0] < 0.01 && errors[1] < 0.02 && errors[2] > 0.4);
    }
}
