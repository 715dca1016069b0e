//! Whether a flag such as `done` is also set by a time limit.

use std::collections::HashSet;

use super::dead_ends;
use super::find::Order;
use super::lengths::{self, Pile, Span};
use super::rule::Endings;
use super::stream::{Evidence, Stream, has_fractions, key, marked, sample};
use crate::experience::Transition;
use crate::io::log::marks::Marks;

/// What points to a time limit.
pub(super) struct Doubt {
    pub pile: Option<Pile>,
    /// The flagged steps that are like unflagged ones, and whose episodes' lengths are not known.
    pub uncounted: usize,
}

/// Looks for a time limit, and corrects the `spans` of shuffled rows on the way.
pub(super) fn examine(
    streams: &[Stream],
    evidence: &Evidence,
    order: &Order,
    rule: Option<Endings>,
    spans: &mut [Span],
) -> Doubt {
    let limit = match rule {
        None => None,
        Some(Endings::Limit(limit)) => Some(limit),
        Some(_) => return Doubt { pile: None, uncounted: 0 },
    };
    let is_retraced = order.is_shuffled && order.counting.is_none();
    let breaks = match order.counting {
        Some(_) => 0,
        None if is_retraced => lengths::retrace(streams, spans),
        // Rows that do not lead into each other show their losses only in episodes that lack the flag.
        None if evidence.has_next && !order.is_chained => marked(streams, Marks::LAST)
            .filter(|(stream, row)| !stream.has(*row, Marks::DONE))
            .count(),
        None => marked(streams, Marks::JUMP | Marks::GAP).count(),
    };
    let flagged = Vec::from_iter((0..spans.len()).filter(|&k| spans[k].marks.has(Marks::DONE)));
    let is_broken = 20 * breaks > flagged.len();
    // With fewer breaks than that, most episodes are whole, and a limit shows as a pile.
    let is_shattered = 2 * breaks > flagged.len();
    let is_blurred = is_broken || flagged.iter().any(|&k| spans[k].slack > 0);
    let last_step = |k: usize| streams[spans[k].stream].log.at(spans[k].row);
    let choose = |is_chosen: &dyn Fn(Transition<'_>) -> bool| {
        Vec::from_iter(flagged.iter().copied().filter(|&k| is_chosen(last_step(k))))
    };
    let arbitrary = choose(&also_unflagged(streams));
    let mut ordinary = Vec::new();
    if is_blurred && evidence.has_next && are_continuous(streams) {
        ordinary = choose(&among_unflagged(streams));
        ordinary.retain(|&k| !spans[k].marks.has(Marks::NO_NEXT));
    }
    if is_shattered && !order.is_chained {
        ordinary.extend(clock_ran_out(streams, spans, &flagged));
        ordinary.sort_unstable();
        ordinary.dedup();
    }
    if 20 * ordinary.len() <= flagged.len() {
        ordinary.clear();
    }
    let mut pile = lengths::pile(spans, |span| span.marks.has(Marks::DONE))
        .or_else(|| faint_pile(spans, &arbitrary))
        .or_else(|| blurred_pile(spans, &ordinary).filter(|_| !is_retraced))
        .filter(|pile| !(is_refuted(spans, pile) || (is_shattered && is_retraced)));

    let unknown = |spans: &[Span], chosen: &[usize]| {
        chosen.iter().filter(|&&k| spans[k].slack == Span::UNKNOWN).count()
    };
    let mut uncounted = if order.is_shuffled { unknown(spans, &arbitrary) } else { 0 };
    // Rows that are lost at random leave the lengths in their order, but a choice of states does not.
    let is_chosen = || {
        let unflagged = sample(streams).filter(|(stream, row)| !stream.has(*row, Marks::DONE));
        let steps = Vec::from_iter(unflagged.map(|(stream, row)| stream.log.at(row)));
        !order.is_chained || dead_ends::lie_beyond(streams, &steps)
    };
    if (is_shattered && is_chosen())
        || (is_retraced && 2 * unknown(spans, &ordinary) > ordinary.len())
    {
        uncounted += ordinary.len();
    }
    if is_shattered && 2 * arbitrary.len() > flagged.len() {
        uncounted = uncounted.max(arbitrary.len());
    }
    if is_broken {
        let whole = limit.or(pile.map(|pile| pile.steps));
        for &k in ordinary.iter().chain(&arbitrary) {
            if Some(spans[k].steps) != whole {
                spans[k].slack = Span::UNKNOWN;
                pile.iter_mut().for_each(|pile| pile.is_rough = true);
            }
        }
    }
    // Lengths that make no pile here must make none beside those of other files.
    if is_shattered && is_retraced && limit.is_none() {
        spans.iter_mut().for_each(|span| span.slack = Span::UNKNOWN);
    }
    Doubt { pile, uncounted }
}

/// A buffer that has wrapped begins within an episode. So if only first episodes end before the `limit`, their
/// lengths are not known. Among few episodes that may be chance, so they must also end in steps like any other.
pub(super) fn doubt_first_episodes(
    streams: &[Stream],
    order: &Order,
    spans: &mut [Span],
    limit: usize,
) {
    let mut short = Vec::from_iter((0..spans.len()).filter(|&k| spans[k].steps < limit));
    let is_first =
        |&k: &usize| order.is_shuffled || k == 0 || spans[k - 1].stream != spans[k].stream;
    if short.is_empty()
        || short.len() > streams.len().min(spans.len() / 4)
        || !short.iter().all(is_first)
    {
        return;
    }
    if spans.len() < 10 * short.len() {
        let last_step = |k: usize| streams[spans[k].stream].log.at(spans[k].row);
        let is_among = among_unflagged(streams);
        short.retain(|&k| is_among(last_step(k)));
        if !are_continuous(streams) {
            let steps = Vec::from_iter(short.iter().map(|&k| last_step(k)));
            let dead = dead_ends::never_left(&steps, streams.iter().map(|stream| &stream.log));
            short.retain(|&k| !dead.contains_key(&key(last_step(k).next_observation)));
        }
    }
    short.into_iter().for_each(|k| spans[k].slack = Span::UNKNOWN);
}

/// A flag that some episodes of the pile's length lack is not set by a time limit.
pub(super) fn is_refuted(spans: &[Span], pile: &Pile) -> bool {
    let lacks_flag = |span: &&Span| !span.marks.has(Marks::DONE) && span.slack == 0;
    !pile.is_rough && spans.iter().filter(lacks_flag).any(|span| span.steps == pile.steps)
}

/// Whether a step is also taken without the flag, so that it cannot be what ends an episode.
fn also_unflagged(streams: &[Stream]) -> impl Fn(Transition<'_>) -> bool {
    let whole = |step: Transition<'_>| {
        key(&[step.reward])
            ^ key(step.action).rotate_left(16)
            ^ key(step.observation).rotate_left(32)
            ^ key(step.next_observation).rotate_left(48)
    };
    let unflagged = sample(streams).filter(|(stream, row)| !stream.has(*row, Marks::DONE));
    let unflagged: HashSet<_> = unflagged.map(|(stream, row)| whole(stream.log.at(row))).collect();
    move |step| unflagged.contains(&whole(step))
}

/// Whether few states are reached in two ways, so that a step cannot be expected to recur.
fn are_continuous(streams: &[Stream]) -> bool {
    let steps = sample(streams).map(|(stream, row)| stream.log.at(row));
    let moves: HashSet<_> =
        steps.map(|step| [step.observation, step.next_observation].map(key)).collect();
    let arrivals: HashSet<_> = moves.iter().map(|[_, arrival]| arrival).collect();
    has_fractions(streams) && 2 * arrivals.len() > moves.len()
}

/// Whether a step's reward and next state lie in the range of the unflagged ones. A task mostly ends past
/// a threshold, or with a reward of its own.
fn among_unflagged(streams: &[Stream]) -> impl Fn(Transition<'_>) -> bool {
    fn outcome(step: Transition<'_>) -> impl Iterator<Item = f64> {
        step.next_observation.iter().copied().chain([step.reward])
    }
    let mut ranges = vec![[f64::INFINITY, f64::NEG_INFINITY]; streams[0].log.inputs() + 1];
    for stream in streams {
        for row in (0..stream.len()).filter(|&row| !stream.has(row, Marks::ENDS | Marks::LEFT_OUT))
        {
            for ([low, high], number) in ranges.iter_mut().zip(outcome(stream.log.at(row))) {
                *low = low.min(number);
                *high = high.max(number);
            }
        }
    }
    move |step| {
        outcome(step).zip(&ranges).all(|(number, &[low, high])| (low..=high).contains(&number))
    }
}

/// The `flagged` episodes that end at the last tick of a clock, which is a column that all other steps advance
/// alike, if they are enough for a pile. Their states lie apart, yet show no more than their length.
fn clock_ran_out(streams: &[Stream], spans: &[Span], flagged: &[usize]) -> Vec<usize> {
    let others = sample(streams).filter(|(stream, row)| !stream.has(*row, Marks::ENDS));
    let others = Vec::from_iter(others.map(|(stream, row)| stream.log.at(row)));
    let last_step = |k: usize| streams[spans[k].stream].log.at(spans[k].row);
    let at_last_tick = |column: usize| {
        let advance =
            |step: &Transition<'_>| step.next_observation[column] - step.observation[column];
        let tick = advance(others.first()?);
        // A clock in `f32` ticks a little unevenly.
        let is_clock = others.iter().all(|step| (advance(step) / tick - 1.0).abs() < 0.01);
        let reached = others.iter().map(|step| step.next_observation[column] / tick);
        let latest = is_clock.then(|| reached.fold(f64::MIN, f64::max))?;
        let is_last = |&k: &usize| last_step(k).observation[column] / tick > latest - 0.5;
        Some(Vec::from_iter(flagged.iter().copied().filter(is_last))).filter(|last| last.len() >= 3)
    };
    (0..streams[0].log.inputs()).find_map(at_last_tick).unwrap_or_default()
}

/// The known lengths of the `chosen` episodes, in rising order.
fn sorted_lengths(spans: &[Span], chosen: &[usize]) -> Vec<usize> {
    let known = chosen.iter().map(|&k| &spans[k]).filter(|span| span.slack != Span::UNKNOWN);
    let mut lengths = Vec::from_iter(known.map(|span| span.steps));
    lengths.sort_unstable();
    lengths
}

/// A time limit that cut too few episodes for a pile, or whose pile lost rows have flattened. It shows
/// in a longest length that is round, or in `arbitrary` endings that all come late.
fn faint_pile(spans: &[Span], arbitrary: &[usize]) -> Option<Pile> {
    let known = || spans.iter().filter(|span| span.slack != Span::UNKNOWN);
    let is_rough = known().any(|span| span.slack > 0);
    let longest = known().map(|span| span.steps).max()?;
    let last = known().filter(|span| span.steps == longest && span.marks.has(Marks::DONE)).count();
    let lengths = sorted_lengths(spans, arbitrary);
    let are_last = lengths.first() == Some(&longest) && longest >= 4;
    if last > 0 && (are_last || longest.is_multiple_of(100)) {
        return Some(Pile { steps: longest, count: last, is_rough });
    }
    let steps = *lengths.get(lengths.len() / 2)?;
    let longer = known().filter(|span| 4 * span.steps > 5 * steps).count();
    match is_rough && 4 * longer <= lengths.len() {
        true => Some(Pile { steps, count: lengths.len(), is_rough }),
        false => blurred_pile(spans, arbitrary).filter(|_| is_rough),
    }
}

/// Where many flagged rows are lost, many episodes look longer than the limit. It still shows as a narrow
/// band of lengths that holds much of the `chosen` endings, with few just below it.
fn blurred_pile(spans: &[Span], chosen: &[usize]) -> Option<Pile> {
    let lengths = sorted_lengths(spans, chosen);
    let up_to = |steps: usize| lengths.partition_point(|&own| own <= steps);
    let piles = lengths.iter().filter(|&&steps| steps >= 8).filter_map(|&steps| {
        let count = up_to(steps) - up_to(steps * 85 / 100);
        let below = up_to(steps * 85 / 100) - up_to(steps * 70 / 100);
        let stands_out = count >= 5 && 4 * count >= lengths.len() && count > 4 * below;
        stands_out.then_some(Pile { steps, count, is_rough: true })
    });
    piles.max_by_key(|pile| pile.count)
}
