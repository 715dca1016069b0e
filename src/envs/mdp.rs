//! A finite MDP, from its table of transitions.

use std::sync::Arc;

use super::policy::{check_distribution, draw};
use super::{Environment, check_action};
use crate::base::error::{Result, all_finite, finite, not_empty, require, same_size};
use crate::base::random::Rng;
use crate::experience::Ending;
use crate::limits;

/// One possible outcome of an action: a row of an MDP's table.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MdpEntry {
    /// The state in which the action is taken.
    pub state: usize,
    /// The action.
    pub action: usize,
    /// The chance of this outcome. Repeated rows add up.
    pub probability: f64,
    /// The state that follows.
    pub next_state: usize,
    /// The reward.
    pub reward: f64,
    /// Whether the episode terminates.
    pub terminated: bool,
}

/// A finite MDP. It gives true values and exact statistics, and as an [`Environment`] it is sampled.
/// The observation is the state's number. A clone shares the table.
///
/// ```
/// use dpeval::envs::{FiniteMdp, MdpEntry, Uniform};
///
/// let stay = MdpEntry { state: 0, action: 0, probability: 1.0, next_state: 0, reward: 1.0, terminated: false };
/// assert_eq!(FiniteMdp::new([stay])?.values(&Uniform, 0.5)?, [2.0]);
/// # Ok::<(), dpeval::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct FiniteMdp {
    /// By state, and then by action.
    entries: Arc<[MdpEntry]>,
    /// Each agent's reward in each entry; empty unless the rewards are private.
    private_rewards: Arc<[Vec<f64>]>,
    start: Arc<[f64]>,
    actions: usize,
    state: [f64; 1],
}

impl FiniteMdp {
    /// The MDP with this table. Episodes start in any state that has a row, with equal chance.
    ///
    /// # Errors
    /// If the table is empty, a state or action is past [`limits::STATES`], a reward is not finite,
    /// an action's probabilities do not add up to 1, or an episode goes on in a state without a row.
    pub fn new(entries: impl IntoIterator<Item = MdpEntry>) -> Result<Self> {
        Self::of_list(entries.into_iter().collect())
    }

    /// Apart from `new`, so that it is compiled once.
    fn of_list(mut entries: Vec<MdpEntry>) -> Result<Self> {
        not_empty("the MDP's table", entries.len())?;
        entries.sort_by_key(|entry| (entry.state, entry.action));
        let count = |name, number: fn(&MdpEntry) -> usize| {
            limits::within(
                name,
                &[entries.iter().map(number).max().unwrap_or(0).saturating_add(1)],
                limits::STATES,
            )
        };
        let states = count("the number of states", |entry| entry.state.max(entry.next_state))?;
        let actions = count("the number of actions", |entry| entry.action)?;
        limits::within("states × actions", &[states, actions], limits::NUMBERS)?;
        let mut start = vec![0.0; states];
        for outcomes in entries.chunk_by_mut(|a, b| (a.state, a.action) == (b.state, b.action)) {
            let MdpEntry { state, action, .. } = outcomes[0];
            let chances: Vec<f64> = outcomes.iter().map(|entry| entry.probability).collect();
            check_distribution(format_args!("action {action} in state {state}"), &chances)?;
            for entry in outcomes {
                finite(format_args!("a reward of action {action} in state {state}"), entry.reward)?;
                entry.probability /= chances.iter().sum::<f64>();
            }
            start[state] = 1.0;
        }
        entries.retain(|entry| entry.probability > 0.0);
        for MdpEntry { state, next_state, .. } in entries.iter().filter(|entry| !entry.terminated) {
            let name = format_args!("the state after state {state}");
            require(
                start[*next_state] > 0.0,
                name,
                next_state,
                "one that has a row, or the step must terminate",
            )?;
        }
        let live: f64 = start.iter().sum();
        let (start, state) =
            (start.iter().map(|one| one / live).collect(), [entries[0].state as f64]);
        Ok(Self { entries: entries.into(), private_rewards: [].into(), start, actions, state })
    }

    /// The MDP in which all agents see one trajectory, and agent i is paid `rewards[i][k]` in the k-th
    /// of the `entries`. Their mean takes the place of the entry's own reward.
    ///
    /// # Errors
    /// As [`new`](Self::new); and if there is no agent, or its rewards are not one for each entry.
    pub fn with_private_rewards(entries: &[MdpEntry], rewards: &[Vec<f64>]) -> Result<Self> {
        limits::team(rewards.len())?;
        for (agent, own) in rewards.iter().enumerate() {
            let name = format_args!("the number of agent {agent}'s rewards");
            same_size(name, entries.len(), own.len())?;
            all_finite(format_args!("agent {agent}'s rewards"), own)?;
        }
        let mean = |k: usize| rewards.iter().map(|own| own[k] / rewards.len() as f64).sum();
        let mdp =
            Self::new((0..entries.len()).map(|k| MdpEntry { reward: mean(k), ..entries[k] }))?;
        // These are the entries that `new` has kept, in its order.
        let mut kept = Vec::from_iter((0..entries.len()).filter(|&k| entries[k].probability > 0.0));
        kept.sort_by_key(|&k| (entries[k].state, entries[k].action));
        let in_order = |own: &Vec<f64>| kept.iter().map(|&k| own[k]).collect();
        Ok(Self { private_rewards: rewards.iter().map(in_order).collect(), ..mdp })
    }

    /// Sets the chance that an episode starts in each state.
    ///
    /// # Errors
    /// If that is not a distribution over the states that have a row.
    pub fn with_start(self, distribution: &[f64]) -> Result<Self> {
        self.check_distribution(distribution)?;
        Ok(Self { start: distribution.into(), ..self })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.start.len()
    }

    /// The table's rows that can happen, by state and then by action.
    pub fn entries(&self) -> &[MdpEntry] {
        &self.entries
    }

    pub(crate) fn private_rewards(&self) -> &[Vec<f64>] {
        &self.private_rewards
    }

    pub(super) fn start(&self) -> &[f64] {
        &self.start
    }

    pub(crate) fn entries_of(&self, state: usize) -> &[MdpEntry] {
        let rest = &self.entries[self.entries.partition_point(|entry| entry.state < state)..];
        &rest[..rest.partition_point(|entry| entry.state == state)]
    }

    pub(super) fn outcomes(&self, state: usize, action: usize) -> Result<&[MdpEntry]> {
        let rest = self.entries_of(state);
        let rest = &rest[rest.partition_point(|entry| entry.action < action)..];
        let outcomes = &rest[..rest.partition_point(|entry| entry.action == action)];
        let name = format_args!("the action in state {state}");
        require(!outcomes.is_empty(), name, action, "one that the table lists").map(|()| outcomes)
    }

    pub(super) fn check_distribution(&self, distribution: &[f64]) -> Result<()> {
        same_size("the length of the distribution of states", self.states(), distribution.len())?;
        check_distribution("the distribution of states", distribution)?;
        distribution.iter().enumerate().try_for_each(|(state, &chance)| {
            let valid = chance == 0.0 || !self.entries_of(state).is_empty();
            require(
                valid,
                format_args!("the chance of state {state}"),
                chance,
                "0, since it has no row",
            )
        })
    }
}

impl Environment for FiniteMdp {
    fn actions(&self) -> usize {
        self.actions
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        self.state = [draw(self.start.iter().copied(), rng) as f64];
        Ok(())
    }

    fn observation(&self) -> &[f64] {
        &self.state
    }

    fn step(&mut self, action: usize, rng: &mut Rng) -> Result<(f64, Ending)> {
        check_action(action, self.actions)?;
        let outcomes = self.outcomes(self.state[0] as usize, action)?;
        let entry = outcomes[draw(outcomes.iter().map(|entry| entry.probability), rng)];
        self.state = [entry.next_state as f64];
        Ok((entry.reward, Ending::from_flags(entry.terminated, false)))
    }
}
