//! One thread an agent, talking over channels. Swap the channels for your own transport.

use std::sync::mpsc::{Receiver, Sender, channel};

use dpeval::envs::Classic;
use dpeval::network::{Periodic, Sequence};
use dpeval::solver::Message;
use dpeval::{Agent, Experience, Method, Problem, Result, Solver, Step, Stop};

const AGENTS: usize = 6;
const ROUNDS: u64 = 2000;
const SIGMA: f64 = 0.5;

fn main() -> Result<()> {
    let walk = Classic::random_walk();
    let experience = Experience::split_rows(&walk.rollout().collect(6000, 0)?, AGENTS)?;
    let (model, network) =
        (Problem::builder(&walk.features).discount(0.9), Periodic::alternating(AGENTS)?);
    let whole = model.build(&experience)?;

    for (method, step) in [
        (Method::PrimalDual, Some(Step::InverseSqrt(3.0))),
        (Method::Tracking, Some(Step::Fixed(0.5))),
        (Method::Statistics, None),
    ] {
        let (senders, inboxes): (Vec<_>, Vec<_>) = (0..AGENTS).map(|_| channel()).unzip();
        let member = |number: usize, inbox| {
            // An agent sees its own log, and nobody else's.
            let own = model.build(&experience.select([number])?)?;
            let builder = Agent::builder(number, &own).method(method).sigma(SIGMA);
            live(
                step.into_iter().fold(builder, |builder, step| builder.step(step)).build()?,
                &network,
                &senders,
                &inbox,
            )
        };
        let results = std::thread::scope(|scope| {
            let threads: Vec<_> = inboxes
                .into_iter()
                .enumerate()
                .map(|(number, inbox)| scope.spawn(move || member(number, inbox)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("no agent panics"))
                .collect::<Result<Vec<_>>>()
        })?;

        let builder = Solver::builder(&whole, &network).method(method).sigma(SIGMA);
        let simulated = step
            .into_iter()
            .fold(builder, |builder, step| builder.step(step))
            .build()?
            .run(Stop::after(ROUNDS))?;
        assert_eq!(results.concat(), simulated.theta().as_slice());
        println!(
            "{method:<12} {AGENTS} threads give the solver's θ to the bit; agent 0 has {:.4?}",
            results[0]
        );
    }
    Ok(())
}

/// One agent's life. It needs to know only whom it tells in each round, and how many it hears.
fn live(
    mut agent: Agent<'_>,
    network: &dyn Sequence,
    senders: &[Sender<Vec<u8>>],
    inbox: &Receiver<Vec<u8>>,
) -> Result<Vec<f64>> {
    // A neighbour may be rounds ahead, so its messages wait here.
    let mut waiting: Vec<Message> = Vec::new();
    for round in 1..=ROUNDS {
        let (graph, me) = (network.graph(round)?, agent.number());
        let listeners: Vec<_> = graph
            .edges()
            .iter()
            .filter(|edge| edge.from == me)
            .map(|edge| (edge.to, edge.weight))
            .collect();
        for message in agent.send(&listeners)? {
            senders[message.listener()]
                .send(message.to_bytes())
                .expect("the listener waits for it");
        }
        while waiting.iter().filter(|message| message.round() == round).count()
            < graph.heard_by(me).len()
        {
            waiting.push(Message::from_bytes(&inbox.recv().expect("the channel stays open"))?);
        }
        agent.update(
            &waiting.extract_if(.., |message| message.round() == round).collect::<Vec<_>>(),
        )?;
    }
    Ok(agent.theta())
}
