//! Which column of a log holds what.

use super::marks::Marks;
use super::ratio::Ratio;
use super::roles::Role;
use crate::io::table::value::shown;

#[derive(Default)]
pub(super) struct LogColumns {
    pub observation: Vec<usize>,
    /// Where states alone are read for a model, the count of numbers in one.
    pub expected_width: Option<usize>,
    /// There too, a reward that is not read, but whose axes may count environments.
    pub idle_reward: Option<usize>,
    /// Empty if the next state is the following row's state.
    pub next_observation: Vec<usize>,
    pub rewards: Vec<usize>,
    /// The agents that the columns of `rewards` belong to, if they belong to agents.
    pub sharers: Vec<String>,
    pub action: Vec<usize>,
    pub agent: Option<usize>,
    pub env: Option<usize>,
    pub episode: Option<usize>,
    pub ratio: Ratio,
    pub flags: Flags,
    /// Whether `agent` was found under another name than its own.
    pub agent_is_alias: bool,
    /// Whether `env` is a column of episodes.
    pub env_is_episode: bool,
    /// The step counter. One that is only found by its name may hold anything, so it is also among the
    /// unread columns.
    pub step: Option<usize>,
    pub names_step: bool,
    pub unread: Vec<usize>,
    /// Those of them that may be the missing flag for termination; at most 64.
    pub watched: Vec<Watched>,
    /// Whether those may also name the episodes or count their steps, which nothing else shows.
    pub may_hide_episodes: bool,
    /// Whether neither a column nor the user says which environment a row is from.
    pub may_hide_envs: bool,
    pub warnings: Vec<String>,
}

pub(super) struct Watched {
    pub column: usize,
    /// Whether it is named as a mask or a discount is, which is 0 at the end.
    pub is_mask: bool,
}

/// The columns that say how a step ends. With a column goes the value that means the end.
#[derive(Default)]
pub(super) struct Flags {
    pub terminated: Option<(usize, bool)>,
    pub truncated: Option<(usize, bool)>,
    pub done: Option<(usize, bool)>,
    pub continues: Option<usize>,
    pub first: Option<usize>,
    /// RLDS's flag for a row that holds only the final state.
    pub closing: Option<usize>,
}

impl Flags {
    /// The one that best tells termination comes first.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let [terminated, done, truncated] =
            [self.terminated, self.done, self.truncated].map(|flag| flag.map(|flag| flag.0));
        [terminated, self.continues, done, truncated, self.closing, self.first]
            .into_iter()
            .flatten()
    }

    /// Whether a flag is for termination alone.
    pub fn name_termination(&self) -> bool {
        self.terminated.is_some() || self.continues.is_some()
    }

    /// Whether any step can be terminated.
    pub fn tell_termination(&self) -> bool {
        self.name_termination() || self.done.is_some()
    }

    /// What a row's flags say, given a way to `read` them. A closing row may leave them empty.
    #[inline(always)]
    pub fn marks<E>(
        &self,
        lacks_reward: bool,
        is_empty: impl Fn(usize) -> bool,
        read: impl Fn(usize, Role) -> Result<bool, E>,
    ) -> Result<Marks, E> {
        let closes = match self.closing {
            Some(column) => read(column, Role::Truncated)?,
            None => lacks_reward,
        };
        // In RLDS the discount of a closing row means nothing.
        let continues = self.continues.filter(|_| !closes || self.closing.is_none());
        let flags = [
            (self.truncated, Role::Truncated),
            (self.done, Role::Terminated),
            (self.terminated, Role::Terminated),
            (continues.map(|column| (column, false)), Role::Continues),
            (self.first.map(|column| (column, true)), Role::First),
        ];
        // This runs for every row, and a closure would cost a call for each flag that the log lacks.
        let mut are_set = [false; 5];
        for (is_set, &(flag, role)) in are_set.iter_mut().zip(&flags) {
            if let Some((column, end)) = flag
                && !(lacks_reward && is_empty(column))
            {
                *is_set = read(column, role)? == end;
            }
        }
        let [truncated, done, terminated, stops, first] = are_set;
        let is_named = self.name_termination();
        Ok(Marks::TERMINATED.when(terminated || stops)
            | Marks::TRUNCATED.when(truncated || (done && is_named))
            | Marks::DONE.when(done && !truncated && !is_named)
            | Marks::FIRST.when(first)
            | Marks::CLOSING.when(closes))
    }
}

/// A discount as a flag: whether the task goes on.
pub(super) fn goes_on(discount: f64) -> Option<bool> {
    (0.0..=1.0).contains(&discount).then_some(discount > 0.0)
}

impl LogColumns {
    /// Whether a reader has no use for a column's cells.
    pub fn skips(&self, column: usize) -> bool {
        self.unread.contains(&column)
            && ![self.step, self.idle_reward].contains(&Some(column))
            && self.watched.iter().all(|watched| watched.column != column)
    }

    /// A column that no useful array among the unread ones is larger than.
    pub fn yardstick(&self) -> usize {
        *self.rewards.first().unwrap_or(&self.observation[0])
    }

    /// Which of the parts that change an answer the log has.
    pub fn parts(&self) -> [(&'static str, bool); 4] {
        [
            ("a column for the next state", !self.next_observation.is_empty()),
            ("a flag for termination", self.flags.tell_termination()),
            (
                "marks for truncated episodes",
                self.flags.truncated.is_some() || self.episode.is_some(),
            ),
            ("importance ratios", self.ratio.columns().next().is_some()),
        ]
    }
}

/// A column as `--column` takes it.
pub(super) fn label(keys: &[String], column: usize) -> String {
    match keys.get(column).filter(|key| !key.is_empty() && !key.contains(char::is_control)) {
        Some(key) => key.clone(),
        None => (column + 1).to_string(),
    }
}

/// The first few of `columns`, for a message.
pub(super) fn listed(keys: &[String], columns: &[usize]) -> String {
    let names = columns.iter().take(8).map(|&column| shown(label(keys, column).as_bytes()));
    names.chain((columns.len() > 8).then(|| "…".into())).collect::<Vec<_>>().join(", ")
}
