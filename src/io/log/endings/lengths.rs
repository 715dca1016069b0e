//! The episodes' lengths, which tell a time limit from a termination.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::find::Order;
use super::stream::{Evidence, Stream, key, marked};
use crate::io::log::marks::Marks;

/// One episode, by its last row.
#[derive(Clone)]
pub(super) struct Span {
    pub stream: usize,
    pub row: usize,
    pub marks: Marks,
    /// The steps that it has at least.
    pub steps: usize,
    /// How many more it may have, where rows are lost.
    pub slack: usize,
}

impl Span {
    pub const UNKNOWN: usize = usize::MAX;
}

/// The stretches that end in a row with one of `ends`, or with their stream.
pub(super) fn spans(
    streams: &[Stream],
    evidence: &Evidence,
    order: &Order,
    ends: Marks,
) -> Vec<Span> {
    let mut spans = Vec::new();
    // A log that skips rows within episodes also loses their last rows, which only a flag rules out.
    let skipped = order.counting.map_or(0, |[_, stride]| {
        let gap = |(stream, row): (&Stream, usize)| stream.counters[row + 1] - stream.counters[row];
        (marked(streams, Marks::GAP).map(gap).fold(0.0, f64::max) / stride).round() as usize
    });
    for (index, stream) in streams.iter().enumerate() {
        let mut steps = 0;
        let mut slack = if evidence.starts_midway { Span::UNKNOWN } else { 0 };
        for (row, &marks) in stream.marks.iter().enumerate() {
            steps += usize::from(!marks.has(Marks::LEFT_OUT));
            if marks.has(Marks::LEFT_OUT) {
                continue;
            } else if marks.has(ends) || row + 1 == stream.len() {
                if let Some([first, stride]) = order.counting {
                    steps = (((stream.counters[row] - first) / stride).round() as usize)
                        .saturating_add(1);
                    slack = if marks.has(Marks::FLAGS | Marks::CLOSED) { 0 } else { skipped };
                } else if order.is_shuffled {
                    slack = Span::UNKNOWN;
                }
                spans.push(Span { stream: index, row, marks, steps, slack });
                steps = 0;
                slack = 0;
            } else if marks.has(Marks::JUMP | Marks::GAP) {
                steps += 1;
                slack = slack.saturating_add(2);
            }
        }
    }
    // A log that loses rows within episodes also loses their first rows, unseen.
    if skipped == 0 && spans.iter().any(|span| (1..Span::UNKNOWN).contains(&span.slack)) {
        spans.iter_mut().for_each(|span| span.slack = span.slack.saturating_add(1));
    }
    spans
}

/// Counts the steps of shuffled episodes by going back from each flagged ending, as far as just one
/// step leads to each state. It gives the number of places where rows are missing, each of which may make
/// an episode seem shorter.
pub(super) fn retrace(streams: &[Stream], spans: &mut [Span]) -> usize {
    let mut breaks = 0;
    for spans in spans.chunk_by_mut(|a, b| a.stream == b.stream) {
        let stream = &streams[spans[0].stream];
        // For each next state the state before it, unless there are several.
        let mut before = HashMap::with_capacity(stream.len());
        for (row, step) in stream.log.iter().enumerate() {
            if !stream.has(row, Marks::FLAGS) {
                let entry = before.entry(key(step.next_observation));
                entry.and_modify(|state| *state = None).or_insert(Some(key(step.observation)));
            }
        }
        for span in spans.iter_mut().filter(|span| span.marks.has(Marks::DONE)) {
            let mut state = Some(key(stream.log.at(span.row).observation));
            span.steps = 0;
            while let Some(known) = state {
                span.steps += 1;
                // No step is in two episodes, which also ends every cycle.
                match before.get_mut(&known) {
                    Some(earlier) => state = earlier.take(),
                    None => {
                        span.slack = 0;
                        break;
                    }
                }
            }
        }
        stream.log.iter().for_each(|step| _ = before.remove(&key(step.observation)));
        // The stream's last episode may be unfinished.
        breaks += before.len().saturating_sub(1);
    }
    breaks
}

/// Episodes that end at the longest length, as under a time limit.
#[derive(Clone, Copy)]
pub(super) struct Pile {
    pub steps: usize,
    pub count: usize,
    /// Whether lost rows blur the lengths, so that the limit may be a little more.
    pub is_rough: bool,
}

/// The pile of the chosen episodes, if any. Without a limit, ever fewer reach each greater length.
pub(super) fn pile(spans: &[Span], is_chosen: impl Fn(&Span) -> bool) -> Option<Pile> {
    let known = || spans.iter().filter(|span| span.slack != Span::UNKNOWN);
    // For each length the number of episodes, and their greatest slack.
    let mut lengths: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
    for span in known().filter(|span| is_chosen(span)) {
        let (count, slack) = lengths.entry(span.steps).or_default();
        *count += 1;
        *slack = span.slack.max(*slack);
    }
    // Agents in one environment each log the same episodes, which must count once.
    let streams = spans.chunk_by(|a, b| a.row < b.row).count();
    let is_shared = |copies: &usize| lengths.values().all(|own| own.0.is_multiple_of(*copies));
    let copies = (2..=streams).rev().find(is_shared).filter(|_| lengths.len() > 1).unwrap_or(1);
    lengths.values_mut().for_each(|own| own.0 /= copies);
    let within = |range: Range<usize>| lengths.range(range).map(|(_, own)| own.0).sum::<usize>();
    let total = within(0..usize::MAX);
    // Where a flagged row is lost, two episodes look like a longer one.
    let longest = known().filter(|span| span.slack < 2).map(|span| span.steps).max().unwrap_or(0);
    let mut longer = 0;
    for (&steps, &(own, slack)) in lengths.range(longest..usize::MAX).rev() {
        // Lost rows spread a pile over the lengths below it, since a jump may hide several.
        let width = slack.isqrt().max(1);
        let window = |end: usize| within((end + 1).saturating_sub(width)..end + 1);
        let count = window(steps);
        let below = (width..width + 2.max(steps / 50)).filter_map(|less| steps.checked_sub(less));
        let below = below.take(64).map(window).max().unwrap_or(0);
        let is_many = count >= 3 || (count == 2 && (total == 2 || (below == 0 && steps >= 20)));
        // The chance that all end in this window, if they do so as often as in the one before.
        let chance = ((below as f64 + 0.5) / (below + count + 1) as f64).powf(count as f64);
        let stands_out = count > below && (width == 1 || chance < 5e-3);
        if is_many && stands_out && count > 2 * longer {
            return Some(Pile { steps, count: count * copies, is_rough: slack > 0 });
        }
        longer += own;
    }
    None
}
