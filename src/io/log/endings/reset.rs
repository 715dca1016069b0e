//! Telling a log that was written while the environment reset itself.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use super::stream::{Stream, key, marked, moves, reach, sample};
use super::unusual::are_resets;
use crate::base::error::{Error, Result};
use crate::experience::{Ending, Transition, Transitions};
use crate::io::log::marks::Marks;

/// How a vector environment began a new episode when one ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Autoreset {
    /// In a row of its own, from the final state to the new start, as Gymnasium does by default.
    /// Those rows are left out.
    NextStep,
    /// Within the last step, whose next state is then the new start, as Stable-Baselines3 does.
    /// Truncated steps are left out, since their next state is lost.
    SameStep,
    /// It did not, or the log has been put right. Every row is a step.
    None,
}

/// `next-step`, `same-step` or `none`.
impl fmt::Display for Autoreset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NextStep => "next-step",
            Self::SameStep => "same-step",
            Self::None => "none",
        })
    }
}

impl FromStr for Autoreset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let spelt = text.trim().to_lowercase().replace('_', "-");
        let mut modes = [Self::NextStep, Self::SameStep, Self::None].into_iter();
        modes.find(|mode| mode.to_string() == spelt).ok_or_else(|| {
            Error::invalid(
                "the autoreset mode",
                format_args!("`{text}`"),
                "next-step, same-step or none",
            )
        })
    }
}

/// The fewest endings from which rows are dropped unasked.
const ENOUGH: usize = 4;

/// Whether the row after `row` starts where that one ended, as far as the log says.
fn joins(log: &Transitions, row: usize) -> bool {
    let (step, after) = (log.at(row), log.at(row + 1));
    let is_unknown = step.ending == Ending::Terminated && step.next_observation == step.observation;
    is_unknown || step.next_observation == after.observation
}

/// Whether there are rows that reset the environment, with a notice, if the rows add to what was `given`.
/// Without `has_next`, each next state is the following row's state, so every ending leads into a row.
pub(super) fn judge(
    streams: &[Stream],
    given: Option<Autoreset>,
    has_next: bool,
) -> Result<Option<(Autoreset, String)>, String> {
    let mut seams = Vec::new();
    let mut joined = 0;
    for Stream { log, .. } in streams {
        let mut rows = 0..log.len() - 1;
        while let Some(row) = rows.find(|&row| log.ends_episode(row)) {
            seams.push(Seam { log, row });
            let is_joined = joins(log, row);
            joined += usize::from(is_joined);
            // A reset row that was counted to the old episode looks like an ending itself.
            if is_joined && log.at(row + 1).reward == 0.0 && !has_ended(log, row + 1) {
                rows.next();
            }
        }
    }
    let count = |test: &dyn Fn(&Seam<'_>) -> bool| seams.iter().filter(|seam| test(seam)).count();
    let endings = seams.len();
    if let Some(mode) = given {
        let notice = format!(
            "after {} of {endings} endings the next row does not start at the final state, so it was kept \
             as a step, in spite of --autoreset next-step",
            endings - joined
        );
        return Ok((mode == Autoreset::NextStep && joined < endings).then_some((mode, notice)));
    }
    // Episodes of one step leave no row that could be a reset.
    if 10 * joined < 9 * endings || count(&|seam| has_ended(seam.log, seam.row + 1)) == endings {
        return Ok(None);
    }
    let idle = count(&|seam| seam.is_idle());
    let signs = Signs::of(streams, &seams);
    let are_idle = idle == endings && signs.chance < 1e-5;
    // Where each ending only stays in its state, nothing shows that the following row starts there.
    let is_seen = count(&|seam| seam.ending().next_observation == seam.sequel().observation) > 0;
    if !is_seen && (signs.endings_restart || endings < 2 * ENOUGH) {
        return Ok(None);
    }
    if signs.endings_restart && !has_next && are_idle && !explain_no_reward(streams, &seams) {
        return Err("no column holds the next state, and each episode's first row has reward 0, as when a \
                    row is written after the reset and after each step; if a reward is that of the step \
                    before its row, move the rewards one row earlier and leave each episode's last one \
                    empty, and if not, give --autoreset none"
            .into());
    }
    if (signs.endings_restart && !(has_next && are_idle))
        || (10 * idle < 9 * endings && !signs.sequels_restart)
    {
        return Ok(None);
    }
    let is_sure = signs.sequels_restart || (has_next && signs.chance < 1e-5);
    if is_sure && !signs.endings_restart && idle == endings && endings >= ENOUGH {
        let notice = format!(
            "{endings} rows were left out as a vector environment's resets: each follows an ending, starts \
             at the final state and has reward 0; --autoreset none keeps them"
        );
        return Ok(Some((Autoreset::NextStep, notice)));
    }
    // Where rewards are sparse, a task that simply goes on looks the same, and so does any log without
    // next states.
    let outlives = count(&|seam| seam.outlives_task()) > 0;
    let is_likely = if has_next { outlives || signs.chance < 0.01 } else { signs.chance < 1e-5 };
    if !is_likely && !(is_sure && idle > 0 && (has_next || endings >= ENOUGH)) {
        return Ok(None);
    }
    Err(format!(
        "the log looks auto-reset: after {idle} of {endings} endings comes a row that starts at the final \
         state and has reward 0; if such rows are resets give --autoreset next-step, and if they are steps, \
         --autoreset same-step where an ending's next state is the new start, or else --autoreset none"
    ))
}

/// Whether the episodes begin in states that pay nothing at other times either, or in one that is never met again.
fn explain_no_reward(streams: &[Stream], seams: &[Seam<'_>]) -> bool {
    let starts: HashSet<_> = seams.iter().map(|seam| key(seam.sequel().observation)).collect();
    let later =
        sample(streams).filter(|&(stream, row)| row > 0 && !stream.log.ends_episode(row - 1));
    let visits = later.map(|(stream, row)| stream.log.at(row));
    let visits = Vec::from_iter(visits.filter(|step| starts.contains(&key(step.observation))));
    match visits.len() {
        0 => starts.len() == 1,
        count => 2 * visits.iter().filter(|step| step.reward == 0.0).count() >= count,
    }
}

/// Leaves out the row after each ending, if it starts at the final state.
pub(super) fn leave_out_rows(streams: &mut [Stream]) {
    for stream in streams {
        for row in 1..stream.len() {
            let follows_ending =
                stream.log.ends_episode(row - 1) && !stream.has(row - 1, Marks::LEFT_OUT);
            if follows_ending && joins(&stream.log, row - 1) {
                stream.marks[row] |= Marks::LEFT_OUT;
            }
        }
    }
}

/// Refuses truncated steps whose next state seems to be a new episode's start. They lead into the row
/// after them, but so do those of a task that goes on, so they must also be unlike other steps.
pub(super) fn check_cuts(streams: &[Stream]) -> Result<(), String> {
    let ends = marked(streams, Marks::ENDS).filter(|(stream, row)| row + 1 < stream.len());
    let seams =
        Vec::from_iter(ends.clone().take(4096).map(|(stream, row)| Seam { log: &stream.log, row }));
    let cuts =
        Vec::from_iter(seams.iter().filter(|seam| seam.ending().ending == Ending::Truncated));
    let joined = cuts.iter().filter(|seam| joins(seam.log, seam.row)).count();
    let all = cuts.len();
    let all_joined = seams.iter().filter(|seam| joins(seam.log, seam.row)).count();
    if all == 0 || 10 * joined < 9 * all || 10 * all_joined < 9 * seams.len() {
        return Ok(());
    }
    let steps = sample(streams).filter(|(stream, row)| !stream.has(*row, Marks::ENDS));
    let steps = steps.map(|(stream, row)| stream.log.at(row));
    let pair = |step: Transition<'_>| [step.observation, step.next_observation].map(key);
    let seen: HashSet<_> = steps.clone().map(pair).collect();
    let reach = reach(streams[0].log.inputs(), steps.clone());
    let share = |test: &dyn Fn(&Seam<'_>) -> bool| {
        cuts.iter().filter(|seam| test(seam)).count() as f64 / all as f64
    };
    let restart =
        share(&|seam| seam.ending().next_observation == seam.log.at(0).observation) >= 0.9;
    let leap =
        share(&|seam| moves(seam.ending()).zip(&reach).any(|(own, most)| own > 1.1 * most)) >= 0.5;
    let are_new = share(&|seam| !seen.contains(&pair(seam.ending()))) >= 0.5;
    let steps_repeat = 4 * seen.len() < steps.count();
    let outlive = seams.iter().any(Seam::outlives_task);
    let is_plain =
        outlive || (restart && all >= 8) || (are_new && (restart || leap || steps_repeat));
    let is_cut = |&(stream, row): &(&Stream, usize)| stream.log.at(row).ending == Ending::Truncated;
    if seen.is_empty()
        || !(is_plain || are_resets(streams, ends.filter(is_cut).take(256).collect()))
    {
        return Ok(());
    }
    Err(format!(
        "the log looks auto-reset: in {joined} of {all} truncated steps the next state is the next row's \
         state; if that is a new episode's start give --autoreset same-step, and if the task simply went \
         on, --autoreset none"
    ))
}

fn has_ended(log: &Transitions, row: usize) -> bool {
    log.at(row).ending == Ending::Terminated
}

/// A step that ends an episode, and the row after it, its sequel.
struct Seam<'a> {
    log: &'a Transitions,
    row: usize,
}

impl Seam<'_> {
    fn ending(&self) -> Transition<'_> {
        self.log.at(self.row)
    }

    fn sequel(&self) -> Transition<'_> {
        self.log.at(self.row + 1)
    }

    /// Whether the log goes on from the next state of a terminated step, which takes a reset.
    fn outlives_task(&self) -> bool {
        let step = self.ending();
        step.ending == Ending::Terminated
            && step.next_observation != step.observation
            && joins(self.log, self.row)
    }

    /// Whether the sequel is all that a reset row must be.
    fn is_idle(&self) -> bool {
        joins(self.log, self.row)
            && self.sequel().reward == 0.0
            && !has_ended(self.log, self.row + 1)
    }
}

/// Where every ending leads into its sequel, one of the two holds the reset. These tell which.
struct Signs {
    /// The chance that as many other rows all have reward 0.
    chance: f64,
    sequels_restart: bool,
    endings_restart: bool,
}

impl Signs {
    fn of(streams: &[Stream], seams: &[Seam<'_>]) -> Self {
        let terminal = seams.iter().filter(|seam| has_ended(seam.log, seam.row));
        let finals: HashSet<_> = terminal.map(|seam| key(seam.sequel().observation)).collect();
        // Of the rows that are neither an ending nor a sequel.
        let (mut steps, mut unrewarded, mut visit_finals) = (0.0, 0.0, false);
        let mut longest = vec![0.0f64; seams[0].log.inputs()];
        for Stream { log, .. } in streams {
            for (before, step) in log.iter().zip(log.iter().skip(1)) {
                if !before.ending.ends_episode() && !step.ending.ends_episode() {
                    steps += 1.0;
                    unrewarded += f64::from(step.reward == 0.0);
                    visit_finals = visit_finals || finals.contains(&key(step.observation));
                    longest
                        .iter_mut()
                        .zip(moves(step))
                        .for_each(|(most, own)| *most = most.max(own));
                }
            }
        }
        let share = |test: &dyn Fn(&Seam<'_>) -> bool| {
            seams.iter().filter(|seam| test(seam)).count() as f64 / seams.len() as f64
        };
        // A reset goes to where the stream began, or else further than any step does.
        let jumps =
            |step: Transition<'_>| moves(step).zip(&longest).any(|(own, most)| own > 1.1 * most);
        let jumped = [share(&|seam| jumps(seam.ending())), share(&|seam| jumps(seam.sequel()))];
        let ends_at_start = share(&|seam| seam.sequel().observation == seam.log.at(0).observation);
        let leads_to_start =
            share(&|seam| seam.sequel().next_observation == seam.log.at(0).observation);
        let zero_share: f64 = (unrewarded + 1.0) / (steps + 2.0);
        Self {
            chance: zero_share.powf(seams.len() as f64),
            sequels_restart: (leads_to_start == 1.0 && !visit_finals && ends_at_start < 0.5)
                || (jumped[1] >= 0.5 && jumped[0] <= 0.1),
            endings_restart: ends_at_start >= 0.9 || (jumped[0] >= 0.5 && jumped[1] <= 0.1),
        }
    }
}
