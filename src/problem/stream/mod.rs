//! Transitions for an online run.

mod means;
mod saving;

use std::sync::{Mutex, PoisonError};

use super::batches::{Batch, SampledField};
use super::encoded::Encoded;
use super::order::Rows;
use super::replay::{Logs, Replay};
use super::sample::{Tracer, locate};
use super::{Problem, ProblemBuilder};
use crate::base::block::Block;
use crate::base::error::{Error, Result, positive, require};
use crate::base::random::{Purpose, Rng};
use crate::experience::{Experience, Source, Transition};
use crate::kernel::{Draw, Samples};
use crate::limits;

/// Each agent's supply of transitions for [`Solver::online`](crate::Solver::online). No d×d matrix
/// is made from it, and with sparse features a gradient costs only their active entries.
///
/// [`ProblemBuilder::replayed`], [`in_order`](ProblemBuilder::in_order), [`live`](ProblemBuilder::live)
/// and [`pushed`](ProblemBuilder::pushed) make one.
pub struct Stream<'a> {
    model: ProblemBuilder<'a>,
    gamma: f64,
    pub(super) block: Block,
    feed: Feed<'a>,
    lanes: Vec<Lane<'a>>,
    /// Each agent's samples for the coming round, and how many it takes.
    pub(crate) batches: Vec<Batch>,
    pub(crate) batch_size: usize,
    /// One an agent, once a solver has seeded them.
    generators: Vec<Rng>,
    bound: Option<f64>,
    seed: u64,
    encoded: Option<Encoded>,
    /// Where logs are replayed by epochs: each agent's epoch, and the order of its rows in that.
    epochs: Vec<(usize, Vec<usize>)>,
    /// Where rows are taken in order: the one that each agent takes next. Otherwise empty.
    positions: Vec<usize>,
}

enum Feed<'a> {
    Replayed(Replay<'a>),
    Live(Vec<Box<dyn Source + Sync + 'a>>),
    Pushed,
}

/// Lets threads share a stream's batches, whatever a source holds. The lock is never taken.
struct Unshared<S>(Mutex<S>);

impl<S: Source> Source for Unshared<S> {
    fn next_transition(&mut self, rng: &mut Rng) -> Result<Transition<'_>> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).next_transition(rng)
    }
}

/// One agent's trace, and what it has taken in so far.
struct Lane<'a> {
    tracer: Tracer<'a>,
    rows: usize,
    inputs: Option<usize>,
}

impl Lane<'_> {
    fn take(&mut self, agent: usize, step: &Transition<'_>, batch: &mut Batch) -> Result<()> {
        let inputs = self.inputs.unwrap_or(step.observation.len());
        step.check(format_args!("row {} of agent {agent}", self.rows), inputs)?;
        batch
            .add(|sample| self.tracer.encode(step, sample))
            .map_err(|error| locate(error, agent, self.rows))?;
        (self.rows, self.inputs) = (self.rows + 1, Some(inputs));
        Ok(())
    }
}

impl<'a> ProblemBuilder<'a> {
    /// A stream in which each agent draws rows from its log, evenly and with replacement. Their mean
    /// gradient is that of [`build`](Self::build), traces and weights included. The steps of a
    /// [known MDP](Experience::of_mdps) are drawn from its stationary law, each with its expected trace.
    ///
    /// # Errors
    /// As [`build`](Self::build), but for its limit on features.
    pub fn replayed(&self, experience: &'a Experience) -> Result<Stream<'a>> {
        let mut stream = self.pushed(experience.agents())?;
        let replay = Replay::new(self, stream.gamma, experience, &stream.block)?;
        (stream.bound, stream.feed) = (Some(self.rho + replay.bound), Feed::Replayed(replay));
        Ok(stream)
    }

    /// A stream in which each agent takes the rows of its log in order, and starts again at the end. In a
    /// [known MDP](Experience::of_mdps) it follows a trajectory, which begins in the stationary law. In the
    /// long run the mean gradient is that of [`build`](Self::build).
    ///
    /// # Errors
    /// As [`replayed`](Self::replayed).
    pub fn in_order(&self, experience: &'a Experience) -> Result<Stream<'a>> {
        Ok(Stream { positions: vec![0; experience.agents()], ..self.replayed(experience)? })
    }

    /// A stream in which each agent takes fresh transitions from its own source. All agents count
    /// equally.
    ///
    /// # Errors
    /// If a setting is missing or outside its range, or there is no source.
    pub fn live(&self, sources: impl IntoIterator<Item = impl Source + 'a>) -> Result<Stream<'a>> {
        let sources: Vec<_> =
            sources.into_iter().map(|source| Box::new(Unshared(Mutex::new(source))) as _).collect();
        self.pushed(sources.len()).map(|stream| Stream { feed: Feed::Live(sources), ..stream })
    }

    /// A stream that your own loop fills, through [`Solver::push`](crate::Solver::push).
    ///
    /// # Errors
    /// If a setting is missing or outside its range, or `agents` is 0 or past the [`limits`].
    pub fn pushed(&self, agents: usize) -> Result<Stream<'a>> {
        let gamma = self.check()?;
        limits::team(agents)?;
        limits::within(
            "agents × 2 × features",
            &[agents, 2, self.features.dimension()],
            limits::NUMBERS,
        )?;
        let block = Block::among(self.ranks.clone(), agents);
        self.signature(gamma).agree(&block)?;
        let lanes = (0..agents)
            .map(|_| Lane { tracer: self.tracer(gamma), rows: 0, inputs: None })
            .collect();
        Ok(Stream {
            model: self.clone(),
            gamma,
            block,
            feed: Feed::Pushed,
            lanes,
            batches: vec![Batch::default(); agents],
            batch_size: 1,
            generators: Vec::new(),
            bound: None,
            seed: 0,
            encoded: None,
            epochs: Vec::new(),
            positions: Vec::new(),
        })
    }
}

impl Stream<'_> {
    /// Gives a live or pushed stream an automatic step, ε/√t with ε = 1/(ρ + `bound`). `bound` is at
    /// least every w‖e‖(‖φ‖ + ‖φ − γφ′‖); on-policy and without traces, (2 + γ)·max ‖φ‖² will do.
    ///
    /// # Errors
    /// If `bound` is not positive.
    pub fn with_bound(self, bound: f64) -> Result<Self> {
        positive("the bound on a sample", bound)?;
        Ok(Self { bound: Some(self.model.rho + bound), ..self })
    }

    /// The number of agents.
    pub fn agents(&self) -> usize {
        self.lanes.len()
    }

    /// The number of features d.
    pub fn dimension(&self) -> usize {
        self.model.features.dimension()
    }

    pub(crate) fn field(&self) -> SampledField {
        SampledField { gamma: self.gamma, rho: self.model.rho }
    }

    pub(crate) fn is_pushed(&self) -> bool {
        matches!(self.feed, Feed::Pushed)
    }

    pub(crate) fn has_logs(&self) -> bool {
        matches!(self.feed, Feed::Replayed(_))
    }

    /// The inverse of the automatic ε.
    pub(crate) fn bound(&self) -> Result<f64> {
        let reason = "its samples' size is not known; give a step, or `Stream::with_bound`";
        self.bound.ok_or_else(|| {
            Error::unsupported("an automatic step for a live or pushed stream", reason)
        })
    }

    /// Makes the stream ready for a run with this seed and batch size. A `lone` agent draws as the agent of
    /// that number would in a team.
    pub(super) fn begin(
        &mut self,
        seed: u64,
        batch_size: Option<usize>,
        lone: Option<usize>,
    ) -> Result<()> {
        if matches!(self.feed, Feed::Pushed) && batch_size.is_some() {
            let reason = "a batch is whatever was pushed";
            return Err(Error::unsupported("a batch size for a pushed stream", reason));
        }
        self.batch_size = batch_size.unwrap_or(1);
        require(self.batch_size > 0, "the batch size", self.batch_size, "at least 1")?;
        self.check_size(1)?;
        // Agents that share their states draw the same rows.
        let shared = matches!(&self.feed, Feed::Replayed(replay) if replay.has_shared_states());
        let stream = |agent: usize| {
            Rng::stream(
                seed,
                Purpose::Sampling,
                lone.unwrap_or(if shared { 0 } else { agent }) as u64,
            )
        };
        self.generators = self.block.agents().map(stream).collect();
        self.seed = seed;
        if let Feed::Replayed(replay) = &self.feed {
            for (agent, position) in self.positions.iter_mut().enumerate() {
                *position = Rows::of(replay.experience, agent).first(&mut self.generators[agent]);
            }
        }
        Ok(())
    }

    fn check_size(&self, draws: usize) -> Result<usize> {
        let entries = if let Feed::Replayed(replay) = &self.feed { replay.entries } else { 0 };
        let sizes = [self.agents(), self.batch_size, draws, 32 + 2 * entries];
        limits::within("agents × the batch size × the size of a sample", &sizes, limits::NUMBERS)
    }

    /// Gives each agent so many batches, unless the logs are encoded. After an error, what was drawn waits
    /// for the next call.
    pub(super) fn fill(&mut self, draws: usize) -> Result<()> {
        if draws > 1 {
            self.check_size(draws)?;
        }
        if self.encoded.is_some() {
            return Ok(());
        }
        let agents = self.lanes.iter_mut().zip(&mut self.generators).zip(&mut self.batches);
        for (agent, ((lane, rng), batch)) in agents.enumerate() {
            for _ in batch.len()..draws * self.batch_size {
                match &mut self.feed {
                    Feed::Replayed(replay) => {
                        let row = match self.epochs.get_mut(agent) {
                            None => Rows::of(replay.experience, agent)
                                .take(self.positions.get_mut(agent), rng),
                            Some((epoch, order)) => {
                                let (now, place) =
                                    (lane.rows / order.len(), lane.rows % order.len());
                                if std::mem::replace(epoch, now) != now {
                                    order.iter_mut().enumerate().for_each(|(k, row)| *row = k);
                                    let number = (self.block.agents().start + agent) as u64;
                                    let log = if replay.has_shared_states() { 0 } else { number };
                                    Rng::stream(self.seed, Purpose::Epoch, log << 40 | now as u64)
                                        .shuffle(order);
                                }
                                lane.rows += 1;
                                order[place]
                            }
                        };
                        batch.row = row;
                        let tracer = &mut lane.tracer;
                        batch.add(|sample| match self.positions.is_empty() {
                            true => replay.encode((agent, row), tracer, sample),
                            false => replay.encode_next((agent, row), tracer, sample),
                        })?;
                    }
                    Feed::Live(sources) => {
                        lane.take(agent, &sources[agent].next_transition(rng)?, batch)?
                    }
                    Feed::Pushed => return Ok(()),
                }
            }
        }
        Ok(())
    }

    /// Ends an iteration. A sleeper's transitions wait for it, unless they can be drawn again.
    pub(super) fn clear(&mut self, asleep: &[bool]) {
        let has_logs = self.has_logs();
        let batches = self.batches.iter_mut().enumerate();
        let spent = batches.filter(|(agent, _)| has_logs || asleep.get(*agent) != Some(&true));
        spent.for_each(|(_, batch)| batch.clear());
    }

    /// Works out the features of all rows, if that pays. Rounds may then [`draw`](Self::draw) in place of `fill`.
    pub(crate) fn encode(&mut self) -> Option<Samples> {
        let (encoded, samples) = Encoded::new(self.logs()?)?;
        self.encoded = Some(encoded);
        Some(samples)
    }

    /// As [`Encoded::draw`]. The rows are those that `fill` would take.
    pub(crate) fn draw(&mut self, draws: &mut [Draw], forces: &mut [f64]) {
        if let (Some(encoded), Feed::Replayed(replay)) = (&self.encoded, &self.feed) {
            let Self { generators, positions, batch_size, .. } = self;
            encoded.draw(replay.experience, generators, positions, *batch_size, draws, forces);
        }
    }

    /// Adds a transition to an agent's coming batch; `None` unless the stream is a pushed one.
    pub(crate) fn push(&mut self, agent: usize, step: &Transition<'_>) -> Option<Result<()>> {
        let agents = self.agents();
        matches!(self.feed, Feed::Pushed).then(|| {
            require(agent < agents, "the agent", agent, format_args!("below {agents}"))?;
            self.lanes[agent].take(agent, step, &mut self.batches[agent])
        })
    }

    /// Refuses a transition that `push` would refuse for its features, and changes nothing.
    #[cfg(all(feature = "io", feature = "plot"))]
    pub(crate) fn admit(&mut self, step: &Transition<'_>) -> Result<()> {
        self.lanes[0].tracer.encode_alone(step, &mut Default::default())
    }

    /// Lets an agent's next transition begin a trace.
    #[cfg(all(feature = "io", feature = "plot"))]
    pub(crate) fn cut_trace(&mut self, agent: usize) {
        self.lanes[agent].tracer.set_trace(&Vec::new());
    }

    pub(crate) fn flaw(&self) -> Option<String> {
        self.model.features.map.flaw()
    }

    pub(crate) fn lambda(&self) -> f64 {
        self.model.lambda
    }

    /// The logs that are replayed.
    pub(crate) fn experience(&self) -> Option<&Experience> {
        if let Feed::Replayed(replay) = &self.feed { Some(replay.experience) } else { None }
    }

    /// The problem whose gradient is the mean of those logs' draws.
    pub(crate) fn problem(&self) -> Option<Result<Problem>> {
        self.experience().map(|experience| self.model.build(experience))
    }

    /// As [`Problem::weights`].
    pub(crate) fn weights(&self) -> Vec<f64> {
        self.experience()
            .map_or(Vec::new(), |experience| self.model.weights(experience, &self.block))
    }

    /// Draws each row once in every epoch, in a new order each time. Returns the number of rows of each agent
    /// of the team.
    pub(crate) fn take_by_epochs(&mut self) -> Option<Vec<usize>> {
        let Feed::Replayed(replay) = &self.feed else { return None };
        self.epochs =
            (0..self.agents()).map(|agent| (usize::MAX, vec![0; replay.rows(agent)])).collect();
        let mut rows = vec![0.0; self.block.team()];
        let own = rows[self.block.agents()].iter_mut().zip(&self.epochs);
        own.for_each(|(rows, (_, order))| *rows = order.len() as f64);
        self.block.max_in_place(&mut rows);
        Some(rows.into_iter().map(|rows| rows as usize).collect())
    }

    /// What the draws come from, if that is logs.
    pub(crate) fn logs(&self) -> Option<Logs<'_>> {
        let Feed::Replayed(replay) = &self.feed else { return None };
        Some(Logs {
            model: &self.model,
            replay,
            field: self.field(),
            is_in_order: !self.positions.is_empty(),
        })
    }
}

crate::base::debug::brief!(Stream<'_>, agents(), model);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experience::{Ending, Transitions};
    use crate::features::{FeatureMap, Rbf, Tiles};
    use crate::problem::{Objective, Weighting};

    fn random_log(rng: &mut Rng, rows: usize) -> Transitions {
        let (mut log, mut state) = (Transitions::new(), [0.5]);
        for _ in 0..rows {
            let (next, ending) =
                ([rng.uniform()], Ending::from_flags(rng.below(9) == 0, rng.below(9) == 0));
            let step = Transition::new(&state, rng.normal(), &next).with_ending(ending);
            log.push(
                step.with_importance(rng.below(4) as f64 / 1.5).with_weight(0.5 + rng.uniform()),
            )
            .unwrap();
            state = next;
        }
        log
    }

    #[test]
    fn online_gradients_average_to_the_batch_gradients() {
        let rng = &mut Rng::new(4);
        let own =
            Experience::own_states([7, 90, 33].map(|rows| random_log(rng, rows)).to_vec()).unwrap();
        let shared = Experience::split_rewards(random_log(rng, 50), 3, 0).unwrap();
        let maps: [&dyn FeatureMap; 2] =
            [&Rbf::new(&[4], &[(0.0, 1.0)]).unwrap(), &Tiles::new(&[9], 3, &[(0.0, 1.0)]).unwrap()];
        for (experience, weighting, lambda) in [
            (&own, Weighting::Samples, 0.8),
            (&own, Weighting::Agents, 0.8),
            (&own, Weighting::Samples, 0.0),
            (&shared, Weighting::Samples, 0.5),
        ] {
            for map in maps {
                let model = Problem::builder(map)
                    .discount(0.9)
                    .ridge(0.3)
                    .lambda(lambda)
                    .weighting(weighting);
                let (problem, stream, d) = (
                    model.build(experience).unwrap(),
                    model.replayed(experience).unwrap(),
                    map.dimension(),
                );
                let Feed::Replayed(replay) = &stream.feed else { unreachable!() };
                let z: Vec<f64> = (0..2 * d).map(|_| rng.normal()).collect();
                for agent in 0..3 {
                    let (mut batch, mut online, mut exact) =
                        (Batch::default(), vec![0.0; 2 * d], vec![0.0; 2 * d]);
                    for row in 0..replay.rows(agent) {
                        batch
                            .add(|sample| {
                                replay.encode((agent, row), &mut model.tracer(0.9), sample)
                            })
                            .unwrap();
                    }
                    stream.field().add(&batch, 1.0, [d; 2], &z, &mut online);
                    let (g_theta, g_omega) = exact.split_at_mut(d);
                    problem.gradient(agent, &z[..d], &z[d..], g_theta, g_omega);
                    g_omega.iter_mut().for_each(|entry| *entry = -*entry);
                    approx::assert_abs_diff_eq!(online[..], exact[..], epsilon = 1e-12);
                }
            }
        }
    }
}
