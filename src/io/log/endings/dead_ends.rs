//! Terminations that no column marks, and that show only in states which no step leaves.

use std::collections::{HashMap, HashSet};

use super::stream::{Stream, key, sample};
use super::unusual::{COLUMNS, ROWS, Surprises, columns, sorted};
use crate::experience::{Transition, Transitions};
use crate::io::log::marks::Marks;

/// Refuses shuffled rows without a sign of endings, if the states that no step leaves lie apart from the
/// others or are reached again and again. Those that lost rows leave behind lie anywhere.
pub(super) fn check_shuffled(streams: &[Stream]) -> Result<(), String> {
    let steps = sample(streams).filter(|(stream, row)| !stream.has(*row, Marks::TRUNCATED));
    let steps = Vec::from_iter(steps.map(|(stream, row)| stream.log.at(row)));
    let dead = never_left(&steps, streams.iter().map(|stream| &stream.log));
    let is_dead = |&k: &usize| dead.contains_key(&key(steps[k].next_observation));
    let chosen = Vec::from_iter((0..steps.len()).filter(is_dead));
    if chosen.len() <= streams.len()
        || !(recur(&dead) || lie_apart(&steps, &chosen) || lie_beyond(streams, &steps))
    {
        return Ok(());
    }
    Err("no column shows where episodes end, yet many steps lead to states that no step \
         leaves; if the task is over there, add a column `terminated` or name it with --column \
         terminated=NAME, and if it is never over, give --endings truncated"
        .into())
}

/// Whether logs of all lengths stop in states of their own, as single episodes do when the task is over.
pub(super) fn are_last_steps(logs: &[Transitions]) -> bool {
    let mut some = Vec::from_iter(logs.iter().take(512));
    some.sort_by_key(|log| log.len());
    if some.chunk_by(|a, b| a.len() == b.len()).count() < 3 {
        return false;
    }
    // In a task that drifts, the longest logs go furthest, and the shorter ones may keep to a part of the states.
    let shorter = &some[..some.len() - some.len() / 3];
    let ends = Vec::from_iter(shorter.iter().map(|log| log.at(log.len() - 1)));
    let stand_out = |among: &[&Transitions]| {
        let stride = among.iter().map(|log| log.len()).sum::<usize>().div_ceil(ROWS);
        let others = among.iter().flat_map(|log| log.iter().take(log.len() - 1).step_by(stride));
        let steps = Vec::from_iter(ends.iter().copied().chain(others));
        lie_apart(&steps, &Vec::from_iter(0..ends.len()))
    };
    recur(&never_left(&ends, logs.iter())) || (stand_out(&some) && stand_out(shorter))
}

/// How many of the `steps` arrive in each state that no step of the `logs` leaves.
pub(super) fn never_left<'a>(
    steps: &[Transition<'_>],
    logs: impl Iterator<Item = &'a Transitions>,
) -> HashMap<u64, i32> {
    let mut dead = HashMap::new();
    steps.iter().for_each(|step| *dead.entry(key(step.next_observation)).or_insert(0) += 1);
    logs.flat_map(Transitions::iter).for_each(|step| _ = dead.remove(&key(step.observation)));
    dead
}

/// In a task that goes on, a row is as likely to leave a state as to reach it.
fn recur(dead: &HashMap<u64, i32>) -> bool {
    dead.values().any(|&count| 0.5f64.powi(count) * (dead.len() as f64) < 4e-3)
}

/// Whether many of the `steps` cross a border of the states that any step leaves. That shows even among many
/// more dead ends that lost rows have left.
pub(super) fn lie_beyond(streams: &[Stream], steps: &[Transition<'_>]) -> bool {
    (0..columns(streams)).any(|column| {
        [1.0, -1.0].into_iter().any(|side| {
            let left = streams.iter().flat_map(|stream| stream.log.iter());
            let border = left.map(|step| side * step.observation[column]).fold(f64::MIN, f64::max);
            let beyond = steps.iter().filter(|step| side * step.next_observation[column] > border);
            let beyond: HashSet<_> = beyond.map(|step| key(step.next_observation)).collect();
            beyond.len() > 10 + streams.len()
        })
    })
}

/// Whether the `chosen` steps arrive further out than the others in some column, beyond chance.
fn lie_apart(steps: &[Transition<'_>], chosen: &[usize]) -> bool {
    (0..steps[0].observation.len().min(COLUMNS)).any(|column| {
        let landed = Vec::from_iter(steps.iter().map(|step| step.next_observation[column]));
        let median = sorted(landed.clone())[landed.len() / 2];
        let sides: [fn(f64) -> f64; 3] = [f64::abs, |gap| gap, |gap| -gap];
        sides.iter().any(|side| {
            Surprises::new(landed.iter().map(|x| side(x - median)).collect()).chance(chosen) < 1e-5
        })
    })
}
