//! The rows of one agent in one environment, and what a log's columns can tell about them.

use crate::experience::{Ending, Transition, Transitions};
use crate::io::log::marks::Marks;

/// About the rows from which a whole log's shares are estimated.
const SAMPLE: usize = 1 << 13;

/// How well a log's flags tell termination.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(in crate::io::log) enum Termination {
    #[default]
    Unflagged,
    /// By a flag such as `done`, which a time limit may set too.
    Vague,
    Flagged,
}

/// A column that plays no role, but may hold the missing flags.
pub(in crate::io::log) struct Unread {
    pub name: String,
    /// Whether it is named as a mask or a discount is.
    pub is_mask: bool,
}

/// What a log's columns and layout say of all its streams. The texts name columns in messages.
#[derive(Default)]
pub(in crate::io::log) struct Evidence {
    pub has_next: bool,
    pub termination: Termination,
    pub flags_truncation: bool,
    /// Whether a flag marks the closing rows, as in RLDS. Otherwise they lack the reward.
    pub flags_closing: bool,
    pub streams_are_episodes: bool,
    /// Whether the streams begin within an episode, as in a buffer that has overwritten its start.
    pub starts_midway: bool,
    /// Whether a stream comes back to an episode that it left without a flag.
    pub revisits: bool,
    /// The first line on which such an episode seems to go on.
    pub resumes: Option<u64>,
    /// Whether episodes may be joined with nothing between them, for want of next states and columns.
    pub may_hide_episodes: bool,
    /// Whether environments may take turns unseen, for the same want.
    pub may_hide_envs: bool,
    /// Whether other files are read with this one.
    pub has_peers: bool,
    pub names_counter: bool,
    pub flag: String,
    pub reward: String,
    pub episode: String,
    pub counter: String,
    /// One for each bit of [`Stream::unread`].
    pub unread: Vec<Unread>,
    /// The bits of those columns that held something other than a flag.
    pub not_flags: u64,
}

/// Why a log's endings cannot be read.
pub(in crate::io::log) struct Refusal {
    /// 0 if no one line is to blame.
    pub line: u64,
    pub column: Option<String>,
    pub cause: String,
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self { line: 0, column: None, cause }
    }
}

#[derive(Default)]
pub(in crate::io::log) struct Stream {
    pub agent: usize,
    pub env: usize,
    pub log: Transitions,
    /// One list an agent, if the states are shared.
    pub rewards: Vec<Vec<f64>>,
    pub marks: Vec<Marks>,
    /// Each row's step counter, if the log has one.
    pub counters: Vec<f64>,
    /// Each row's cells in the columns of [`Evidence::unread`], if there are any.
    pub unread: Vec<u64>,
    /// The first rows' numbers in those columns, a row after another, if they may hide the episodes.
    pub watched: Vec<f64>,
    /// The first row and the id of each run of rows with one episode.
    pub episodes: Vec<(usize, usize)>,
    /// The row and the line of each closing row.
    pub closings: Vec<(usize, u64)>,
    /// The places of its last two rows among all the file's. A single row stands for both.
    pub latest: [usize; 2],
}

impl Stream {
    pub fn len(&self) -> usize {
        self.log.len()
    }

    pub fn has(&self, row: usize, marks: Marks) -> bool {
        self.marks[row].has(marks)
    }

    /// Adds `marks` to a row, with the ending that follows from them.
    pub fn mark(&mut self, row: usize, marks: Marks) {
        self.marks[row] |= marks;
        self.log.set_ending(row, self.marks[row].ending());
    }

    /// Whether the row after `row` does not start at its next state.
    #[inline]
    pub fn jumps(&self, row: usize) -> bool {
        let step = self.log.at(row);
        let after = self.log.at(row + 1).observation;
        step.next_observation != after && !step.arrives_at(after)
    }

    pub fn stays(&self, row: usize) -> bool {
        let step = self.log.at(row);
        step.next_observation == step.observation
    }

    pub fn emptied(&self) -> Self {
        let rewards = vec![Vec::new(); self.rewards.len()];
        Self { agent: self.agent, env: self.env, rewards, ..Self::default() }
    }

    /// Adds `step`, which stands for `row` of `other`.
    fn push(&mut self, other: &Self, row: usize, step: Transition<'_>) {
        self.log.push_valid(step);
        self.rewards.iter_mut().zip(&other.rewards).for_each(|(own, all)| own.push(all[row]));
    }

    /// A stream of these rows.
    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        let mut part = self.emptied();
        for row in rows {
            part.push(self, row, self.log.at(row));
            part.marks.push(self.marks[row]);
            part.counters.extend(self.counters.get(row));
            part.unread.extend(self.unread.get(row));
            let run = self.episodes.partition_point(|run| run.0 <= row);
            let episode = self.episodes[run - 1].1;
            if part.episodes.last().is_none_or(|run| run.1 != episode) {
                part.episodes.push((part.len() - 1, episode));
            }
        }
        part
    }

    /// Whether [`append`](Self::append) would copy it as it stands.
    pub fn is_whole(&self) -> bool {
        !self.marks.iter().any(|marks| marks.has(Marks::LEFT_OUT | Marks::NO_NEXT))
    }

    /// Adds the steps of `other` that are not left out.
    pub fn append(&mut self, other: &Self) {
        self.log.end_episode();
        for (row, mut step) in other.log.iter().enumerate() {
            if !other.has(row, Marks::LEFT_OUT) {
                if other.has(row, Marks::NO_NEXT) {
                    step.next_observation = step.observation;
                }
                self.push(other, row, step);
            } else if step.ending != Ending::Continuing || row + 1 == other.len() {
                self.log.end_episode();
            }
        }
    }
}

/// Every row with any of `marks`.
pub(super) fn marked(
    streams: &[Stream],
    marks: Marks,
) -> impl Iterator<Item = (&Stream, usize)> + Clone {
    const BLOCK: usize = 32;
    streams.iter().flat_map(move |stream| {
        // Marks are rare, and a whole block is ruled out in a few vector instructions.
        let blocks = stream.marks.chunks(BLOCK).zip((0..).step_by(BLOCK));
        let blocks = blocks.filter(move |(block, _)| {
            block.iter().fold(Marks::default(), |all, &own| all | own).has(marks)
        });
        let rows = blocks.flat_map(|(block, first)| block.iter().zip(first..));
        rows.filter(move |(own, _)| own.has(marks)).map(move |(_, row)| (stream, row))
    })
}

/// Rows that another follows: all of a short log's, and a scattered few of a long one's.
pub(super) fn sample(streams: &[Stream]) -> impl Iterator<Item = (&Stream, usize)> + Clone {
    const PRIME: u64 = 2_654_435_761;
    let share = (SAMPLE / streams.len()).max(8);
    streams.iter().flat_map(move |stream| {
        let rows = stream.len().saturating_sub(1);
        (0..rows.min(share) as u64).map(move |k| (stream, (k * PRIME % rows as u64) as usize))
    })
}

pub(super) fn has_fractions(streams: &[Stream]) -> bool {
    let mut states = sample(streams).flat_map(|(stream, row)| stream.log.at(row).observation);
    states.any(|x| x.fract() != 0.0)
}

/// How far a step goes in each column.
pub(super) fn moves(step: Transition<'_>) -> impl Iterator<Item = f64> {
    step.observation.iter().zip(step.next_observation).map(|(from, to)| (to - from).abs())
}

/// The furthest that these steps go in each column.
pub(super) fn reach<'a>(inputs: usize, steps: impl Iterator<Item = Transition<'a>>) -> Vec<f64> {
    let mut reach = vec![0.0f64; inputs];
    for step in steps {
        reach.iter_mut().zip(moves(step)).for_each(|(most, own)| *most = most.max(own));
    }
    reach
}

/// A state as a key. Among millions of states, two hardly ever share one.
pub(super) fn key(state: &[f64]) -> u64 {
    let mix = |hash: u64, x: &f64| {
        let bits = (x + 0.0).to_bits();
        let mixed = (hash ^ bits ^ (bits >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed ^ (mixed >> 29)
    };
    state.iter().fold(1, mix)
}
