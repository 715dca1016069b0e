//! Steps that were cut short, and whose next state the log does not hold.

use std::collections::HashMap;

use super::reset::Autoreset;
use super::stream::{Evidence, Stream, key, marked, sample};
use crate::experience::Ending;
use crate::io::log::marks::Marks;

/// Leaves out the steps that need a next state which the log does not hold, and counts them.
pub(super) fn leave_out(streams: &mut [Stream], evidence: &Evidence, mode: Autoreset) -> usize {
    let filler = if evidence.has_next { filler(streams) } else { None };
    let hides_finals =
        mode == Autoreset::SameStep || (!evidence.has_next && mode == Autoreset::None);
    let mut count = 0;
    for stream in streams {
        for row in 0..stream.len() {
            let marks = stream.marks[row];
            let is_final = row + 1 == stream.len();
            if !(marks.has(BREAKS) || is_final) || marks.has(Marks::LEFT_OUT) {
                continue;
            }
            let is_needed = stream.log.at(row).ending != Ending::Terminated;
            let is_hidden = (hides_finals && marks.has(Marks::ENDS))
                || (!evidence.has_next && (is_final || marks.has(Marks::GAP)));
            if marks.has(Marks::NO_NEXT)
                || (is_hidden && !marks.has(Marks::CLOSED))
                || (is_needed && filler.is_some_and(|holds| holds(stream, row)))
            {
                stream.marks[row] |= Marks::LEFT_OUT.when(is_needed) | Marks::NO_NEXT;
                count += usize::from(is_needed);
            }
        }
    }
    count
}

/// After these the following row does not go on from the step.
const BREAKS: Marks = Marks::ENDS.with(Marks::GAP).with(Marks::JUMP);

/// A test of a row's next state.
type Filler = fn(&Stream, usize) -> bool;

/// What fills the place of final states that were not kept: a copy of the state, or zeros.
fn filler(streams: &[Stream]) -> Option<Filler> {
    // Whole numbers, or a single one, may well count down to 0 at the limit.
    let zeros: Filler = |stream, row| {
        let step = stream.log.at(row);
        step.next_observation.iter().all(|&x| x == 0.0)
            && step.observation.len() > 1
            && step.observation.iter().any(|x| x.fract() != 0.0)
    };
    [Stream::stays, zeros].into_iter().find(|&holds| fills_cuts(streams, holds))
}

/// Whether it `holds` of the steps that were cut short too often for chance. Where no ending is known to be
/// such a cut, those are the steps before a jump.
fn fills_cuts(streams: &[Stream], holds: Filler) -> bool {
    let before = |marks: Marks| {
        let is_cut = |&(stream, row): &(&Stream, usize)| {
            stream.log.at(row).ending != Ending::Terminated && !stream.has(row, Marks::LEFT_OUT)
        };
        Vec::from_iter(marked(streams, marks).filter(is_cut).take(1024))
    };
    let cuts = Some(before(Marks::ENDS)).filter(|cuts| !cuts.is_empty());
    let mut cuts = cuts.unwrap_or_else(|| before(Marks::JUMP));
    let count = cuts.len();
    cuts.retain(|&(stream, row)| holds(stream, row));
    if cuts.is_empty() || 10 * cuts.len() < 9 * count {
        return false;
    }
    // For each state and action of those steps, how often it holds elsewhere, and out of how many.
    let situation = |stream: &Stream, row: usize| {
        let step = stream.log.at(row);
        [step.observation, step.action].map(key)
    };
    let mut alike: HashMap<_, _> =
        cuts.iter().map(|&(stream, row)| (situation(stream, row), [0.0, 0.0])).collect();
    let mut all = [0.0, 0.0];
    for (stream, row) in sample(streams).filter(|(stream, row)| !stream.has(*row, BREAKS)) {
        for tally in alike.get_mut(&situation(stream, row)).into_iter().chain([&mut all]) {
            *tally = [tally[0] + f64::from(holds(stream, row)), tally[1] + 1.0];
        }
    }
    let usual = (all[0] + 0.5) / (all[1] + 1.0);
    let chance = |&(stream, row): &(&Stream, usize)| {
        let [held, seen] = alike[&situation(stream, row)];
        (held + usual) / (seen + 1.0)
    };
    cuts.iter().map(chance).product::<f64>() < 0.01
}
