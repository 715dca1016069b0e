use dpeval::network::{Random, Sequence};
use dpeval::solver::Message;
use dpeval::{Agent, Problem, Rng, Solver, Step, Stop};

use crate::common::*;

pub fn locals(problem: &Problem) -> Vec<Problem> {
    (0..problem.agents()).map(|agent| problem.local(agent).unwrap()).collect()
}

/// Plays the team's next round, carrying as bytes the messages that `arrive`.
pub fn play(team: &mut [Agent<'_>], network: &dyn Sequence, mut arrives: impl FnMut() -> bool) {
    let graph = network.graph(team[0].rounds() + 1).unwrap();
    let mut inboxes = vec![Vec::new(); team.len()];
    for agent in team.iter_mut().rev() {
        let spoken = graph.edges().iter().filter(|edge| edge.from == agent.number());
        let listeners: Vec<_> = spoken.map(|edge| (edge.to, edge.weight)).collect();
        for message in agent.send(&listeners).unwrap().into_iter().filter(|_| arrives()) {
            inboxes[message.listener()].push(Message::from_bytes(&message.to_bytes()).unwrap());
        }
    }
    team.iter_mut().zip(inboxes).for_each(|(agent, inbox)| agent.update(&inbox).unwrap());
}

#[test]
fn a_team_of_agents_follows_the_solver_to_the_bit() {
    for shared in [false, true] {
        let (problem, network) =
            (random_problem(&mut Rng::new(1), 9, 11, shared, 0.2), Random::new(9, 3, 1).unwrap());
        let (locals, step) = (locals(&problem), Step::InverseSqrt(0.4));
        let agent =
            |(i, own)| Agent::builder(i, own).sigma(0.5).step(step).noise(0.1).build().unwrap();
        let mut team: Vec<_> = locals.iter().enumerate().map(agent).collect();
        (0..60).for_each(|_| play(&mut team, &network, || true));
        let outcome = Solver::builder(&problem, &network)
            .sigma(0.5)
            .step(step)
            .noise(0.1)
            .build()
            .unwrap()
            .run(Stop::after(60))
            .unwrap();
        assert_eq!(
            team.iter().flat_map(Agent::theta).collect::<Vec<_>>(),
            outcome.theta().as_slice()
        );
        assert_eq!(
            team.iter().flat_map(|agent| agent.omega().unwrap()).collect::<Vec<_>>(),
            outcome.omega().unwrap().as_slice()
        );
    }
}

#[test]
fn a_bad_message_leaves_the_agent_unchanged() {
    let (own, wide) = (scalar(&[1.0], 0.0), random_problem(&mut Rng::new(0), 1, 5, false, 0.0));
    let agent = |i, own| {
        Agent::builder(i, own)
            .sigma(0.5)
            .step(Step::Fixed(0.1))
            .start(&vec![i as f64; Problem::dimension(own)])
            .build()
            .unwrap()
    };
    let (mut me, mut twin, mut you) = (agent(0, &own), agent(0, &own), agent(1, &own));
    let good = you.send(&[(0, 1.0)]).unwrap();
    assert_refused(me.update(&good), &["after `send`"]);
    you.update(&me.send(&[(1, 1.0)]).unwrap()).unwrap();

    assert_refused(me.send(&[]), &["repeated"]);
    assert_refused(me.update(&you.send(&[(0, 1.0)]).unwrap()), &["round", "is 2, but must be 1"]);
    assert_refused(
        me.update(&agent(1, &wide).send(&[(0, 1.0)]).unwrap()),
        &["length of the message from agent 1"],
    );
    assert_refused(me.update(&agent(1, &own).send(&[(2, 1.0)]).unwrap()), &["listener"]);
    assert_refused(me.update(&[good[0].clone(), good[0].clone()]), &["repeated"]);
    assert_refused(me.update(&[]), &["unbalanced in round 1"]);
    assert_refused(Message::from_bytes(&good[0].to_bytes()[..70]), &["bytes is 70"]);
    assert_refused(Message::from_bytes(b"hello"), &["header"]);

    twin.send(&[(1, 1.0)]).unwrap();
    for agent in [&mut me, &mut twin] {
        agent.update(&good).unwrap();
        agent.send(&[]).unwrap();
        agent.update(&[]).unwrap();
    }
    assert_eq!((me.theta(), me.omega()), (twin.theta(), twin.omega()));
    assert_eq!(me.theta(), [0.25]);
}
