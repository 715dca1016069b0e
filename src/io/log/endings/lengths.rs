//! The episodes' lengths, which tell a time limit from a termination.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::find::Order;
use super::stream::{Evidence, Stream, key, sample};
use crate::io::log::marks::Marks;

/// One episode, by its last row.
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
                    slack = 0;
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
    if spans.iter().any(|span| (1..Span::UNKNOWN).contains(&span.slack)) {
        spans.iter_mut().for_each(|span| span.slack = span.slack.saturating_add(1));
    }
    spans
}

/// Counts the steps of shuffled episodes by going back from each flagged ending, as far as just one
/// step leads to each state.
pub(super) fn retrace(streams: &[Stream], spans: &mut [Span]) {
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
    }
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
            return Some(Pile { steps, count, is_rough: slack > 0 });
        }
        longer += own;
    }
    None
}

/// The flagged episodes whose last step is also taken without a flag, so that it cannot be what ends them.
pub(super) fn arbitrary<'a>(streams: &[Stream], spans: &'a [Span]) -> Vec<&'a Span> {
    let whole = |stream: &Stream, row: usize| {
        let step = stream.log.at(row);
        key(&[step.reward])
            ^ key(step.action).rotate_left(16)
            ^ key(step.observation).rotate_left(32)
            ^ key(step.next_observation).rotate_left(48)
    };
    let unflagged = sample(streams).filter(|(stream, row)| !stream.has(*row, Marks::DONE));
    let unflagged: HashSet<_> = unflagged.map(|(stream, row)| whole(stream, row)).collect();
    let flagged = spans.iter().filter(|span| span.marks.has(Marks::DONE));
    flagged.filter(|span| unflagged.contains(&whole(&streams[span.stream], span.row))).collect()
}

/// A time limit that cut too few episodes for a [`pile`], or whose pile lost rows have flattened. It shows
/// in a longest length that is round, or in `arbitrary` endings that all come late.
pub(super) fn faint_pile(spans: &[Span], arbitrary: &[&Span]) -> Option<Pile> {
    let known = || spans.iter().filter(|span| span.slack != Span::UNKNOWN);
    let is_rough = known().any(|span| span.slack > 0);
    let longest = known().map(|span| span.steps).max()?;
    let last = known().filter(|span| span.steps == longest && span.marks.has(Marks::DONE)).count();
    let lengths = arbitrary.iter().filter(|span| span.slack != Span::UNKNOWN);
    let mut lengths = Vec::from_iter(lengths.map(|span| span.steps));
    lengths.sort_unstable();
    let are_last = lengths.first() == Some(&longest) && longest >= 4;
    if last > 0 && (are_last || longest.is_multiple_of(100)) {
        return Some(Pile { steps: longest, count: last, is_rough });
    }
    let steps = *lengths.get(lengths.len() / 2)?;
    let longer = known().filter(|span| 4 * span.steps > 5 * steps).count();
    (is_rough && 4 * longer <= lengths.len()).then_some(Pile {
        steps,
        count: lengths.len(),
        is_rough,
    })
}
