//! One agent of a team, made from options and its own log, whose messages the caller carries.

use super::inputs::{Inputs, Logs};
use super::network::OpenNetwork;
use super::resolved::Resolved;
use super::{Job, Options, Sampling};
use crate::algorithm::Finish;
use crate::base::error::require;
use crate::io::LogSource;
use crate::model::Content;
use crate::network::{Edge, flood_rounds};
use crate::problem::Weighting;
use crate::solver::{Checkpoint, Message};
use crate::{Agent, Error, Method, Model, Result, Status, Warning};

/// What a [`Member`] is told beside its options. All but its number are the same for the whole team.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Terms {
    /// Its place among the network's nodes, from 0.
    pub number: usize,
    /// The team's mean number of transitions, by which an agent's own give it its weight.
    pub mean_rows: Option<f64>,
    /// Whether messages may be lost, late, repeated or damaged: see [`Builder::unreliable`](crate::solver::Builder::unreliable).
    pub is_unreliable: bool,
    /// What `statistics` then needs: see [`Builder::lossy`](crate::solver::Builder::lossy).
    pub bound: Option<f64>,
}

/// All that the agent borrows.
struct Parts {
    resolved: Resolved,
    inputs: Inputs<'static>,
    features: Box<dyn crate::features::FeatureMap>,
}

self_cell::self_cell!(
    struct Owning {
        owner: Parts,
        #[covariant]
        dependent: Agent,
    }
);

/// An [`Agent`] that owns its data and knows the team's network. From that it takes its listeners, σ and the team's
/// size, and it notices a missing message. The default method is `statistics`, with its own stop.
///
/// ```
/// use dpeval::run::{Member, Options, Terms};
///
/// let mut options = Options::default();
/// options.log = vec!["data/logs/mountain_car.csv".into()];
/// for (name, text) in [("gamma", "0.9"), ("features", "rbf:2x2"), ("range", "-1.2:0.6,-0.07:0.07"), ("agents", "2"), ("weighting", "agents")] {
///     options.set(name, text)?;
/// }
/// let mut terms = Terms::default();
/// let mut me = Member::new(&options, &[], terms)?;
/// terms.number = 1;
/// let mut you = Member::new(&options, &[], terms)?;
/// while me.agent().finish().is_none() {
///     let (to_you, to_me) = (me.send()?, you.send()?);
///     me.receive(&[to_me[0].to_bytes()])?;
///     you.receive(&[to_you[0].to_bytes()])?;
/// }
/// assert_eq!(me.model()?.theta().len(), 4);
/// # Ok::<(), dpeval::Error>(())
/// ```
pub struct Member {
    owning: Owning,
    may_miss: bool,
}

impl Member {
    /// The agent with these options, of which it takes those of [`Job::Member`]. Its log is the one of the
    /// `sources`, or without any that of the options.
    ///
    /// # Errors
    /// If the log cannot be read, or an option is refused, of another job, or missing although no agent can tell it alone.
    pub fn new(options: &Options, sources: &[LogSource<'_>], terms: Terms) -> Result<Self> {
        let mut options = complete(options, terms)?;
        let source = OpenNetwork::of(&options)?;
        let unknown =
            || Error::invalid("--agents", "not set", "the team's size, for a standard network");
        let agents = options.agents.or(source.agents()).ok_or_else(unknown)?;
        let logs = Logs::of_one_agent(&options, sources, agents, &[])?;
        let inputs = Inputs::of_logs(&options, logs, source, None, None)?;
        let spec = options.feature_spec()?;
        if spec.table().is_none() && !spec.is_columns() && inputs.state_names.is_empty() {
            let needed = "given, and the same for all agents, since each log has ranges of its own";
            require(!options.range.is_empty(), "--range", "not set", needed)?;
        }
        options.own_stop = options.method == Some(Method::Statistics);
        let resolved = Resolved::new(options, &inputs)?;
        let features = resolved.features.build(&resolved.range)?;
        let owning =
            Owning::try_new(Parts { resolved, inputs, features }, |parts| build(parts, terms))?;
        Ok(Self { owning, may_miss: terms.is_unreliable || terms.bound.is_some() })
    }

    /// The edges of the coming round.
    fn edges(&self) -> Result<Vec<Edge>> {
        let Parts { resolved, inputs, .. } = self.owning.borrow_owner();
        let round = self.agent().rounds() + 1;
        if !round.is_multiple_of(resolved.local_steps) {
            return Ok(Vec::new());
        }
        Ok(inputs.network.graph(round / resolved.local_steps)?.edges().to_vec())
    }

    /// As [`Agent::send`], to those that hear it in this round.
    ///
    /// # Errors
    /// If it was already called in this round.
    pub fn send(&mut self) -> Result<Vec<Message>> {
        let me = self.agent().number();
        let leaving = self.edges()?.into_iter().filter(|edge| edge.from == me);
        let listeners = Vec::from_iter(leaving.map(|edge| (edge.to, edge.weight)));
        self.owning.with_dependent_mut(|_, agent| agent.send(&listeners))
    }

    /// The agents that it hears in this round, by rising numbers.
    ///
    /// # Errors
    /// If the network gives no graph for the round.
    pub fn senders(&self) -> Result<Vec<usize>> {
        let me = self.agent().number();
        Ok(self.edges()?.iter().filter(|edge| edge.to == me).map(|edge| edge.from).collect())
    }

    /// As [`Agent::receive`].
    ///
    /// # Errors
    /// As that, and if none may be missing, unless there is one from each of the [`senders`](Self::senders).
    pub fn receive(&mut self, messages: &[impl AsRef<[u8]>]) -> Result<()> {
        if !self.may_miss {
            let read =
                messages.iter().map(|bytes| Ok(Message::from_bytes(bytes.as_ref())?.sender()));
            let mut heard = read.collect::<Result<Vec<_>>>()?;
            heard.sort_unstable();
            let due = self.senders()?;
            require(
                heard == due,
                format_args!("the list of senders in round {}", self.agent().rounds() + 1),
                format_args!("{heard:?}"),
                format_args!("{due:?}, unless the agent is `unreliable`"),
            )?;
        }
        self.owning.with_dependent_mut(|_, agent| agent.receive(messages))
    }

    /// As [`Agent::sleep`].
    ///
    /// # Errors
    /// As that.
    pub fn sleep(&mut self) -> Result<()> {
        self.owning.with_dependent_mut(|_, agent| agent.sleep())
    }

    /// As [`Agent::close`].
    ///
    /// # Errors
    /// As that.
    pub fn close(&mut self, peer: usize) -> Result<()> {
        self.owning.with_dependent_mut(|_, agent| agent.close(peer))
    }

    /// As [`Agent::restore`].
    ///
    /// # Errors
    /// As that.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.owning.with_dependent_mut(|_, agent| agent.restore(checkpoint))
    }

    /// The agent, for its end, its settings and its checkpoint.
    pub fn agent(&self) -> &Agent<'_> {
        self.owning.borrow_dependent()
    }

    /// Under average reward its gain, and its θ, whose values then mean something only up to a constant.
    pub fn gain_and_theta(&self) -> (Option<f64>, Vec<f64>) {
        let mut theta = self.agent().theta();
        (self.owning.borrow_owner().resolved.average_reward.then(|| theta.remove(0)), theta)
    }

    /// What was doubtful in its log and its network.
    pub fn warnings(&self) -> &[Warning] {
        &self.owning.borrow_owner().inputs.warnings
    }

    /// The value function of its θ, as that is now.
    ///
    /// # Errors
    /// If its method stops itself, and has not reached the answer; or if θ is not finite.
    pub fn model(&self) -> Result<Model> {
        let Parts { resolved, inputs, .. } = self.owning.borrow_owner();
        let stops_itself = resolved.own_stop || resolved.method == Method::Krylov;
        let status = match self.agent().finish() {
            Some(Finish::Solved) => Status::Converged,
            Some(Finish::Stalled(reason)) => return Err(Error::unsupported("a model", reason)),
            None if stops_itself => {
                return Err(Error::unsupported(
                    "a model",
                    "the agent has not finished; play more rounds",
                ));
            }
            None => Status::RoundLimit,
        };
        let rounds = self.agent().rounds();
        let method = resolved.method.to_string();
        let made =
            resolved.making(inputs.network.agents(), method, rounds, status, self.warnings());
        let (gain, theta) = self.gain_and_theta();
        Model::from_content(Content {
            columns: Some(inputs.columns.clone()),
            state_names: inputs.state_names.clone(),
            ..resolved.content(made, gain, theta)
        })
    }
}

crate::base::debug::brief!(Member, agent(), may_miss);

/// Checks the options, and fills in a member's own defaults.
fn complete(options: &Options, terms: Terms) -> Result<Options> {
    options.require_job(Job::Member, "a lone agent")?;
    if !terms.is_unreliable && (options.delay > 0 || options.compress.is_some()) {
        return Err(Error::unsupported(
            "an agent with --delay or --compress",
            "that needs `unreliable`",
        ));
    }
    let mut options = options.clone();
    options.weighting = match (options.weighting, terms.mean_rows) {
        (Weighting::Samples, None) => {
            let needed = "the team's mean number of transitions, for the answer of the pooled data; \
                          or the weighting `agents` counts all alike";
            return Err(Error::invalid("mean_rows", "not set", needed));
        }
        (Weighting::Samples, Some(mean)) => Weighting::SamplesOver(mean),
        (given, None) => given,
        (_, Some(mean)) => {
            return Err(Error::invalid("mean_rows", mean, "left out with another weighting"));
        }
    };
    let usual = if options.online { Method::Td } else { Method::Statistics };
    options.method = options.method.filter(|&method| method != Method::Auto).or(Some(usual));
    options.read_feature_table()?;
    Ok(options)
}

fn build(parts: &Parts, terms: Terms) -> Result<Agent<'_>> {
    let Parts { resolved, inputs, features } = parts;
    let model = resolved.model(&**features);
    let builder = match resolved.sampling {
        Some(Sampling::InOrder) => Agent::online(terms.number, model.in_order(&inputs.experience)?),
        Some(_) => Agent::online(terms.number, model.replayed(&inputs.experience)?),
        None => Agent::owning(terms.number, model.build(&inputs.experience)?),
    };
    let network = &*inputs.network;
    let mut builder = resolved.configure(features.dimension(), builder).within(network);
    if terms.is_unreliable {
        builder = builder.unreliable(network);
    }
    if resolved.method == Method::Krylov {
        let margin = if network.period().is_some() { 1 } else { 2 };
        builder = builder.flood_rounds(margin * flood_rounds(network)?);
    }
    let mut agent =
        terms.bound.into_iter().fold(builder, |builder, bound| builder.lossy(bound)).build()?;
    // The same θ means other values where the columns have another order, or the states other numbers.
    agent.share("names of the columns", format_args!("{:?}", inputs.columns));
    agent.share("names of the states", format_args!("{:?}", inputs.state_names));
    Ok(agent)
}
