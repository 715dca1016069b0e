//! Endings that no column marks, and that show only in steps which are unlike the others.

use std::cell::LazyCell;

use super::stream::{Stream, has_fractions, moves, sample};
use crate::io::log::marks::Marks;

/// The most columns of a state, and the most rows, that are looked at.
pub(super) const COLUMNS: usize = 8;
pub(super) const ROWS: usize = 1 << 13;

/// A row of a stream.
type Place<'a> = (&'a Stream, usize);

/// For each step, −ln of the share of all steps that some measure puts at least as high.
pub(super) struct Surprises(Vec<f64>);

impl Surprises {
    pub fn new(mut measures: Vec<f64>) -> Self {
        let mut ranked = Vec::from_iter(measures.iter().copied().zip(0..));
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut lower = 0;
        for ties in ranked.chunk_by(|a, b| a.0 == b.0) {
            let surprise = -(1.0 - lower as f64 / ranked.len() as f64).ln();
            ties.iter().for_each(|&(_, step)| measures[step] = surprise);
            lower += ties.len();
        }
        Self(measures)
    }

    /// Two that a reset makes high in `column`: how far a step goes, and how near it lands to where
    /// its stream began.
    fn of_resets(steps: &[Place<'_>], column: usize) -> [Self; 2] {
        let gap = |&(stream, row): &Place<'_>, from: usize| {
            (stream.log.at(row).next_observation[column] - stream.log.at(from).observation[column])
                .abs()
        };
        [
            Self::new(steps.iter().map(|place| gap(place, place.1)).collect()),
            Self::new(steps.iter().map(|place| -gap(place, 0)).collect()),
        ]
    }

    /// The chance that as many steps drawn at random are as surprising, by Fisher's method.
    pub fn chance(&self, chosen: &[usize]) -> f64 {
        // Fewer keep the first term from underflow while it matters.
        let chosen = &chosen[..chosen.len().min(256)];
        let total: f64 = chosen.iter().map(|&step| self.0[step]).sum();
        let mut term = (-total).exp();
        let mut chance = if chosen.is_empty() { 1.0 } else { term };
        for k in 1..chosen.len() {
            term *= total / k as f64;
            chance += term;
        }
        chance
    }
}

pub(super) fn sorted(mut numbers: Vec<f64>) -> Vec<f64> {
    numbers.sort_unstable_by(f64::total_cmp);
    numbers
}

pub(super) fn columns(streams: &[Stream]) -> usize {
    streams[0].log.inputs().min(COLUMNS)
}

/// Whether the `cuts` go further than other steps, or land nearer to the start, beyond chance.
pub(super) fn are_resets<'a>(streams: &'a [Stream], mut cuts: Vec<Place<'a>>) -> bool {
    let chosen = Vec::from_iter(0..cuts.len());
    cuts.extend(sample(streams).filter(|(stream, row)| !stream.has(*row, Marks::ENDS)));
    let mut measures = (0..columns(streams)).flat_map(|column| Surprises::of_resets(&cuts, column));
    measures.any(|measure| measure.chance(&chosen) * (columns(streams) as f64) < 2e-3)
}

/// Refuses a log in which each row leads into the next, and yet the rows start anew where no column says so.
pub(super) fn unmarked_resets(streams: &[Stream], has_next: bool) -> Result<(), String> {
    // The steps that seem to go on, and how many their episodes have had by then.
    let mut steps = Vec::new();
    let mut counts = Vec::new();
    for stream in streams {
        let mut count = 0;
        for row in (0..stream.len() - 1).take(ROWS - steps.len()) {
            count = if stream.has(row, Marks::ENDS) { 0 } else { count + 1 };
            if count > 0 && !stream.has(row, Marks::GAP | Marks::LEFT_OUT) {
                steps.push((stream, row));
                counts.push(count);
            }
        }
    }
    if steps.len() < 32 {
        return Ok(());
    }
    let measures = Vec::from_iter((0..columns(streams)).map(|k| Surprises::of_resets(&steps, k)));
    // One number that leaps back is the ordinary way of a stock or a queue, if the log calls that a step.
    let may_leap = has_fractions(streams) && (measures.len() > 1 || !has_next);
    let found = match time_limit(&steps, &counts, &measures) {
        Some(limit) => format!("after every {limit} steps"),
        None if may_leap && leaps_to_start(&steps, &measures) => {
            "with a leap back to where they began".into()
        }
        None => return Ok(()),
    };
    if has_next {
        return Err(format!(
            "the log looks auto-reset: the steps start anew {found}, which no column shows; if those are \
             new episodes, add the columns `terminated` and `truncated` and give --autoreset same-step, and \
             if the task goes on, give --autoreset none"
        ));
    }
    Err(format!(
        "no column holds the next state, and the rows start anew {found}, which no column shows; if those \
         are new episodes, add a column `episode` or name it with --column episode=NAME, and if the task \
         goes on, give --column episode="
    ))
}

/// Whether the `chosen` steps leave from several values in `column`. A clock that wraps has just one.
fn leave_from_many(steps: &[Place<'_>], chosen: &[usize], column: usize) -> bool {
    let left = |&step: &usize| steps[step].0.log.at(steps[step].1).observation[column];
    chosen.iter().any(|step| left(step) != left(&chosen[0]))
}

/// Whether a step goes much further in `column` than those before and after it. Episodes that start alike
/// all swing widest at the same time, but they do so smoothly.
fn is_abrupt((stream, row): Place<'_>, column: usize) -> bool {
    let length = |row: usize| moves(stream.log.at(row)).nth(column).unwrap_or(0.0);
    length(row) > 2.0 * length(row.saturating_sub(1)).max(length(row + 1))
}

/// The length after which the steps are most clearly resets, in most of the columns.
fn time_limit(steps: &[Place<'_>], counts: &[usize], measures: &[[Surprises; 2]]) -> Option<usize> {
    let longest = counts.iter().copied().max()?;
    let mut by_count = vec![Vec::new(); longest + 1];
    counts.iter().zip(0..).for_each(|(&count, step)| by_count[count].push(step));
    let is_at_start = |&step: &usize| {
        let (stream, row) = steps[step];
        stream.log.at(row).next_observation == stream.log.at(0).observation
    };
    // A few resets stand out only in all the columns together.
    let total = |step: usize| measures.as_flattened().iter().map(|own| own.0[step]).sum();
    let joint = LazyCell::new(|| Surprises::new((0..steps.len()).map(total).collect()));
    let mut best = (1e-4 / longest as f64, None);
    let mut chosen = Vec::new();
    for limit in 4..=longest {
        chosen.clear();
        by_count.iter().step_by(limit).for_each(|steps| chosen.extend_from_slice(steps));
        // A task with seasons is unusual at one time of its cycle too, but it does not leap there. The
        // numbers of a grid's states tell no distance, but its episodes all begin in one.
        let do_restart = chosen.iter().all(is_at_start);
        let chance = |(column, [far, near]): (usize, &[Surprises; 2])| {
            let is_leap = |&&step: &&usize| far.0[step] > 2.0 && is_abrupt(steps[step], column);
            let leaps = chosen.iter().filter(is_leap).count();
            let is_reset = do_restart || 3 * leaps > chosen.len();
            (is_reset && leave_from_many(steps, &chosen, column)).then(|| match do_restart {
                true => (-near.0[chosen[0]] * chosen.len() as f64).exp(),
                false => far.chance(&chosen).min(near.chance(&chosen)),
            })
        };
        let chances = sorted(measures.iter().enumerate().filter_map(chance).collect());
        let shared = chances.get(usize::from(measures.len() > 1 && !do_restart));
        if shared.is_some_and(|&shared| shared < 1e-3) {
            let least = chances[0].min(joint.chance(&chosen));
            best = if least < best.0 { (least, Some(limit)) } else { best };
        }
    }
    best.1
}

/// Whether some column now and then leaps back towards its first value, and the others move with it.
fn leaps_to_start(steps: &[Place<'_>], measures: &[[Surprises; 2]]) -> bool {
    (0..measures.len()).any(|column| {
        // The stream's first value, and those that the step leaves and lands at.
        let values = |&(stream, row): &Place<'_>| {
            let step = stream.log.at(row);
            [stream.log.at(0).observation, step.observation, step.next_observation]
                .map(|state| state[column])
        };
        let values = Vec::from_iter(steps.iter().map(values));
        let moves = Vec::from_iter(values.iter().map(|[_, left, landed]| (landed - left).abs()));
        let usual = sorted(moves.clone())[moves.len() * 3 / 4];
        let leaps = Vec::from_iter((0..steps.len()).filter(|&step| moves[step] > 5.0 * usual));
        let returns = leaps.iter().filter(|&&step| {
            let [first, left, landed] = values[step];
            2.0 * (landed - first).abs() < (left - first).abs()
        });
        let mut others = measures.iter().enumerate().filter(|other| other.0 != column);
        usual > 0.0
            && leaps.len() >= 3
            && 5 * returns.count() >= 4 * leaps.len()
            && 2 * leaps.iter().filter(|&&step| is_abrupt(steps[step], column)).count()
                > leaps.len()
            && leave_from_many(steps, &leaps, column)
            && (measures.len() == 1 || others.any(|(_, [far, _])| far.chance(&leaps) < 1e-3))
    })
}
