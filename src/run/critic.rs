//! A team that lasts, and learns from transitions as they are pushed.

use std::collections::VecDeque;

use super::inputs::{self, Inputs};
use super::network::OpenNetwork;
use super::resolved::Resolved;
use super::{AverageSpec, Job, Options, Run, Start, StepSpec, start};
use crate::algorithm::Algorithm;
use crate::base::error::require;
use crate::experience::{Ending, Transition, Transitions};
use crate::features::FeatureMap;
use crate::model::Content;
use crate::network::Sequence;
use crate::problem::{Estimates, Stream};
use crate::{
    Average, Error, Experience, Method, Model, Result, Solver, Status, Warning, WarningKind,
};

/// All that the solver borrows.
struct Parts {
    resolved: Resolved,
    features: Box<dyn FeatureMap>,
    network: Box<dyn Sequence>,
    algorithm: Option<Box<dyn Algorithm>>,
}

self_cell::self_cell!(
    struct Owning {
        owner: Parts,
        #[covariant]
        dependent: Solver,
    }
);

/// An online solver for a loop of your own, such as an actor's. Each agent has a queue of transitions, of
/// which a round takes the options' `batch`. An agent whose queue is empty only mixes.
///
/// The options need the features' `range`, and a `step`. Since the policy may keep changing, the default
/// method is `td`, and the output is the last iterate.
///
/// ```
/// use dpeval::experience::Transition;
/// use dpeval::run::{Critic, Options};
///
/// let mut options = Options::default();
/// for (name, text) in [("gamma", "0.5"), ("features", "tabular"), ("range", "0:0"), ("step", "fixed:0.1")] {
///     options.set(name, text)?;
/// }
/// let mut critic = Critic::new(&options)?;
/// for reward in [1.0, 3.0] {
///     critic.push(&[(0, Transition::new(&[0.0], reward, &[0.0])); 500])?;
///     (0..critic.backlog()).try_for_each(|_| critic.step())?;
///     assert!((critic.model()?.theta()[0] - 2.0 * reward).abs() < 1e-6);
/// }
/// # Ok::<(), dpeval::Error>(())
/// ```
pub struct Critic {
    owning: Owning,
    batch: usize,
    queues: Vec<Queue>,
    /// The model that it started from.
    origin: Option<Model>,
    /// The range of each column over the states so far; empty before the first.
    seen: Vec<(f64, f64)>,
    warnings: Vec<Warning>,
}

#[derive(Clone, Default)]
struct Queue {
    steps: VecDeque<Waiting>,
    /// The last that was pushed, which the next may go on from.
    last: Option<Waiting>,
}

#[derive(Clone)]
struct Waiting {
    /// The state, and then the next one.
    states: Vec<f64>,
    reward: f64,
    ending: Ending,
    importance: f64,
    weight: f64,
    /// Whether it goes on from the step before, and so keeps its trace.
    follows: bool,
}

impl Waiting {
    fn transition(&self) -> Transition<'_> {
        let (state, next) = self.states.split_at(self.states.len() / 2);
        let step = Transition::new(state, self.reward, next).with_ending(self.ending);
        step.with_importance(self.importance).with_weight(self.weight)
    }
}

impl Queue {
    fn push(&mut self, step: &Transition<'_>) {
        let waiting = Waiting {
            states: [step.observation, step.next_observation].concat(),
            reward: step.reward,
            ending: step.ending,
            importance: step.importance,
            weight: step.weight,
            follows: self.last.as_ref().is_some_and(|last| last.transition().leads_to(step)),
        };
        self.last = Some(waiting.clone());
        self.steps.push_back(waiting);
    }
}

impl Critic {
    /// The team with these options, of which it takes those of [`Job::Critic`].
    ///
    /// # Errors
    /// If an option is missing, refused or of another job, or the method cannot run online.
    pub fn new(options: &Options) -> Result<Self> {
        Self::build(options.clone(), None)
    }

    /// The same with a method of your own.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn with_algorithm(options: &Options, algorithm: impl Algorithm + 'static) -> Result<Self> {
        Self::build(options.clone(), Some(Box::new(algorithm)))
    }

    fn build(mut options: Options, algorithm: Option<Box<dyn Algorithm>>) -> Result<Self> {
        check(&options)?;
        let origin = complete(&mut options)?;
        // A pushed stream has no batch of its own.
        let batch = options.batch.take().unwrap_or(1);
        require(batch > 0, "--batch", batch, "at least 1")?;
        let source = OpenNetwork::of(&options)?;
        source.check_loss(options.loss)?;
        let mut warnings = source.warnings();
        let agents = options.agents.or(source.agents()).unwrap_or(1);
        let network = source.build(&[], agents, &mut warnings)?;
        // No log tells the states' columns, so one step at the corner of the range stands for it.
        let corner = Vec::from_iter(options.range.iter().map(|range| range.0));
        let mut log = Transitions::new();
        log.push(Transition::new(&corner, 0.0, &corner))?;
        let inputs = Inputs::of(&options, Experience::own_states(vec![log])?, &*network)?;
        let resolved = Resolved::new(options, &inputs)?;
        drop(inputs);
        let features = resolved.features.build(&resolved.range)?;
        warnings.extend(features.flaw().map(|text| Warning::new(WarningKind::Features, text)));
        let owning = Owning::try_new(Parts { resolved, features, network, algorithm }, |parts| {
            let Parts { resolved, features, network, algorithm } = parts;
            let run = algorithm.as_deref().into_iter().fold(Run::new(resolved), Run::algorithm);
            let stream = resolved.model(&**features).pushed(agents)?;
            run.configure(resolved, features.dimension(), Solver::online(stream, &**network))
                .build()
        })?;
        let seen = origin.as_ref().map_or(Vec::new(), |model| model.content.data_range.clone());
        Ok(Self { owning, batch, queues: vec![Queue::default(); agents], origin, seen, warnings })
    }

    /// Adds each transition to the queue of the agent beside it. One that does not start where that agent's
    /// last one ended begins a new trace.
    ///
    /// # Errors
    /// If there is no such agent, or a transition is invalid or refused by the features. None is then added.
    pub fn push(&mut self, steps: &[(usize, Transition<'_>)]) -> Result<()> {
        let agents = self.queues.len();
        let columns = self.ranges().len();
        self.owning.with_dependent_mut(|_, solver| {
            steps.iter().try_for_each(|(agent, step)| {
                require(*agent < agents, "the agent", agent, format_args!("below {agents}"))?;
                step.check(format_args!("a step of agent {agent}"), columns)?;
                stream_of(solver).admit(step)
            })
        })?;
        for (agent, step) in steps {
            self.queues[*agent].push(step);
            self.seen.resize(columns, (f64::INFINITY, f64::NEG_INFINITY));
            for ((low, high), &value) in self.seen.iter_mut().zip(step.observation) {
                *low = low.min(value);
                *high = high.max(value);
            }
        }
        let resolved = &self.owning.borrow_owner().resolved;
        let has_warned = self.warnings.iter().any(|old| old.kind() == WarningKind::OutOfRange);
        if !steps.is_empty() && !has_warned && !resolved.features.is_columns() {
            inputs::ranges(resolved, self.seen.clone(), &mut self.warnings)?;
        }
        Ok(())
    }

    /// Plays one round.
    ///
    /// # Errors
    /// As [`Solver::step`]. The transitions then wait for the next call.
    pub fn step(&mut self) -> Result<()> {
        let wanted = self.appetite();
        self.owning.with_dependent_mut(|_, solver| {
            for (agent, queue) in self.queues.iter_mut().enumerate() {
                // An agent that slept still holds its batch.
                let room = wanted.saturating_sub(stream_of(solver).batches[agent].len());
                for step in queue.steps.drain(..room.min(queue.steps.len())) {
                    if !step.follows {
                        stream_of(solver).cut_trace(agent);
                    }
                    solver.push(agent, step.transition())?;
                }
            }
            solver.step()
        })
    }

    /// The transitions that an agent takes in the coming round.
    fn appetite(&self) -> usize {
        let draws = |own: &dyn Algorithm| own.draws(self.solver().rounds() / own.exchanges() + 1);
        self.batch.saturating_mul(self.owning.borrow_owner().algorithm.as_deref().map_or(1, draws))
    }

    /// For each agent, the transitions that no round has used yet.
    pub fn waiting(&self) -> Vec<usize> {
        let dealt = self.solver().oracle().stream().into_iter().flat_map(|stream| &stream.batches);
        self.queues
            .iter()
            .zip(dealt)
            .map(|(queue, batch)| queue.steps.len() + batch.len())
            .collect()
    }

    /// The rounds in which agents that do not sleep use all that waits.
    pub fn backlog(&self) -> u64 {
        let exchanges =
            self.owning.borrow_owner().algorithm.as_ref().map_or(1, |own| own.exchanges());
        let longest = self.waiting().into_iter().max().unwrap_or(0);
        (longest.div_ceil(self.appetite().max(1)) as u64).saturating_mul(exchanges)
    }

    /// The range of each column of a state.
    pub fn ranges(&self) -> &[(f64, f64)] {
        &self.owning.borrow_owner().resolved.range
    }

    /// Each agent's θ. Under average reward its values mean something only up to a constant.
    pub fn theta(&self) -> Estimates {
        self.gain_and_theta().1
    }

    /// Each agent's gain, under average reward.
    pub fn gain(&self) -> Option<Vec<Option<f64>>> {
        self.gain_and_theta().0
    }

    fn gain_and_theta(&self) -> (Option<Vec<Option<f64>>>, Estimates) {
        let whole = self.solver().theta();
        if !self.owning.borrow_owner().resolved.average_reward {
            return (None, whole);
        }
        let (gain, theta) = whole.split_gain(|_| {});
        (Some(gain), theta)
    }

    /// The solver, for the counts of rounds and messages.
    pub fn solver(&self) -> &Solver<'_> {
        self.owning.borrow_dependent()
    }

    /// What has been doubtful so far in its network, its features and the states. The list only grows.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The value function of the agents' mean θ, as it is now.
    ///
    /// # Errors
    /// If the team has diverged.
    pub fn model(&self) -> Result<Model> {
        let solver = self.solver();
        if solver.has_diverged() {
            return Err(Error::unsupported(
                "a model",
                "the solver has diverged; use a smaller step",
            ));
        }
        let resolved = &self.owning.borrow_owner().resolved;
        let origin = self.origin.as_ref();
        let method = solver.method_name().into();
        let made = resolved.making(
            self.queues.len(),
            method,
            solver.rounds(),
            Status::RoundLimit,
            &self.warnings,
        );
        let mut theta = solver.theta().mean();
        let gain = resolved.average_reward.then(|| theta.remove(0));
        Model::from_content(Content {
            data_range: if self.seen.is_empty() { &resolved.range } else { &self.seen }.clone(),
            columns: Some(origin.map_or(Vec::new(), |model| model.columns().to_vec())),
            state_names: origin.map_or(Vec::new(), |model| model.state_names().to_vec()),
            ..resolved.content(made, gain, theta)
        })
    }
}

crate::base::debug::brief!(Critic, solver(), batch);

fn stream_of<'s, 'a>(solver: &'s mut Solver<'a>) -> &'s mut Stream<'a> {
    solver.stream_mut().expect("a critic's solver is built on a stream")
}

fn check(options: &Options) -> Result<()> {
    options.require_job(Job::Critic, "a lasting solver")?;
    let needed = "given, such as `fixed:0.05`, since no data are there to choose it by";
    require(!matches!(options.step, None | Some(StepSpec::Auto)), "--step", "not set", needed)
}

/// Fills in a critic's own defaults, and what comes from the model to start from, which it returns.
fn complete(options: &mut Options) -> Result<Option<Model>> {
    options.method.get_or_insert(Method::Td);
    options.average.get_or_insert(AverageSpec::Given(Average::Last));
    let origin = start::adopt_model(options)?;
    if let Some(model) = &origin {
        let is_same = options.range.is_empty() || options.range == model.ranges();
        require(is_same, "--range", "another than that of the model of --start", "left out")?;
        options.range = model.ranges().to_vec();
        let gain = model.gain().filter(|_| options.average_reward);
        options.start = Some(Start::Theta(gain.iter().chain(model.theta()).copied().collect()));
    }
    if options.range.is_empty() {
        let needed = "given for each column of a state, since no data are there to show it";
        let table = options.feature_spec()?.table();
        let states = table.ok_or_else(|| Error::invalid("--range", "not set", needed))?.len();
        options.range = vec![(0.0, states as f64 - 1.0)];
    }
    Ok(origin)
}
