//! Rows that do not start at the last one's next state, since an episode has ended or rows were lost.

use super::find::Order;
use super::lengths::{self, Span};
use super::rule::Endings;
use super::stream::{Evidence, Stream, Termination, reach, sample};
use crate::io::log::marks::Marks;

/// The most rows in a run that may be lost.
const RUN: f64 = 4.0;

/// Marks the jumps that are endings, where no column shows those. The others are lost rows, which only
/// cut the traces.
pub(super) fn mark_endings(
    streams: &mut [Stream],
    evidence: &Evidence,
    rule: Option<Endings>,
    order: &mut Order,
) {
    let is_flagged = evidence.termination == Termination::Flagged;
    if !order.is_chained || (is_flagged && (evidence.flags_truncation || order.sign.is_some())) {
        return;
    }
    if !mark_jumps(streams) || order.sign.is_some() {
        return;
    }
    let is_unflagged = evidence.termination == Termination::Unflagged;
    let is_jump = |span: &Span| span.marks.has(Marks::JUMP) && !span.marks.has(Marks::GAP);
    let mut spans = lengths::spans(streams, evidence, order, Marks::ENDS | Marks::JUMP);
    // Beside a flag for termination, only the jumps at a time limit are sure to be no lost rows.
    let limit = lengths::pile(&spans, is_jump).map(|pile| pile.steps);
    spans.retain(|span| is_jump(span) && (is_unflagged || Some(span.steps) == limit));
    let jumps = Vec::from_iter(spans.iter().map(|span| (span.stream, span.row)));
    let gaps = Gaps::new(streams, &jumps);
    if (is_unflagged && rule.is_some()) || !gaps.are_all_lost_rows() {
        order.has_lost_rows = is_unflagged && gaps.are_partly_lost_rows();
        jumps.iter().for_each(|&(stream, row)| streams[stream].mark(row, Marks::LAST));
        order.has_only_jumps = true;
        order.sign =
            jumps.first().map(|_| "a row does not start at the last one's next state".into());
    }
}

/// Marks each jump within an episode, and says whether there is one.
fn mark_jumps(streams: &mut [Stream]) -> bool {
    let mut has_jumps = false;
    for stream in streams {
        for row in Vec::from_iter(stream.log.seams()) {
            if !stream.has(row, Marks::ENDS) && stream.jumps(row) {
                stream.marks[row] |= Marks::JUMP;
                has_jumps = true;
            }
        }
    }
    has_jumps
}

/// How far the jumps go. A new episode starts anywhere that the others do, but after a lost row the state is
/// still close to where it was.
struct Gaps<'a> {
    streams: &'a [Stream],
    /// Each is a stream and a row.
    jumps: &'a [(usize, usize)],
    reach: Vec<f64>,
}

impl<'a> Gaps<'a> {
    fn new(streams: &'a [Stream], jumps: &'a [(usize, usize)]) -> Self {
        let steps = sample(streams).map(|(stream, row)| stream.log.at(row));
        Self { streams, jumps, reach: reach(streams[0].log.inputs(), steps) }
    }

    /// The fewest steps from where one jump leaves to where another lands.
    fn distance(&self, from: usize, to: usize) -> f64 {
        let [from, to] = [from, to].map(|jump| self.jumps[jump]);
        let left = self.streams[from.0].log.at(from.1).next_observation;
        let landed = self.streams[to.0].log.at(to.1 + 1).observation;
        let gaps = left.iter().zip(landed).map(|(a, b)| (a - b).abs());
        gaps.zip(&self.reach).map(|(gap, most)| gap / most).fold(0.0, f64::max)
    }

    /// Of so many other jumps, how many land further from where this one leaves than it does.
    fn further(&self, jump: usize, strangers: usize) -> usize {
        let count = self.jumps.len();
        let own = self.distance(jump, jump);
        let others = (1..=strangers).map(|turn| (jump + turn * count / (strangers + 1)) % count);
        others.filter(|&other| own < self.distance(jump, other)).count()
    }

    fn are_all_lost_rows(&self) -> bool {
        const STRANGERS: usize = 7;
        let count = self.jumps.len();
        if count <= STRANGERS || (0..count).any(|jump| self.distance(jump, jump) > RUN) {
            return false;
        }
        let further: usize = (0..count).map(|jump| self.further(jump, STRANGERS)).sum();
        // After a reset that share is a half.
        let needed = (0.5 + 0.9 / (count as f64).sqrt()).max(0.7);
        further as f64 >= needed * (STRANGERS * count) as f64
    }

    /// Whether more jumps land nearer than all the others do than resets would by chance.
    fn are_partly_lost_rows(&self) -> bool {
        let count = self.jumps.len().min(1024);
        let strangers = count.saturating_sub(1).min(63);
        let is_nearest = |&jump: &usize| {
            self.distance(jump, jump) <= RUN && self.further(jump, strangers) == strangers
        };
        let expected = count as f64 / (strangers + 1) as f64;
        (0..count).filter(is_nearest).count() as f64 > expected + 4.0 * expected.sqrt() + 1.0
    }
}
