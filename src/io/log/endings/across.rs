//! What only a team's logs together show, as when each episode has a file of its own.

use super::lengths::{self, Pile, Span};
use super::{dead_ends, done};
use crate::experience::Transitions;
use crate::io::log::marks::Marks;

/// A file's episodes, where a vague flag was taken for termination.
#[derive(Default)]
pub(super) struct Episodes {
    pub spans: Vec<Span>,
    /// Their pile, and the refusal that it earns unless it is chance.
    pub doubt: Option<(Pile, String)>,
}

/// What was taken for granted in a file, since it did not speak against it.
pub(in crate::io::log) struct Assumptions {
    pub(super) flag: String,
    pub(super) episodes: Episodes,
    /// Whether its steps were taken for those of a task that never ends.
    pub(super) is_endless: bool,
    /// Whether `--endings` could say otherwise.
    pub(super) takes_rule: bool,
}

/// Refuses the agents' `logs` if they refute what was assumed in their `files`, and gives the place of the file to name.
pub(in crate::io::log) fn check_team(
    logs: &[Transitions],
    files: &[Assumptions],
) -> Result<(), (usize, String)> {
    let episodes =
        Vec::from_iter(files.iter().flat_map(|file| file.episodes.spans.iter().cloned()));
    let pooled = lengths::pile(&episodes, |span| span.marks.has(Marks::DONE));
    for (place, Assumptions { episodes: own, .. }) in files.iter().enumerate() {
        if let Some((pile, cause)) = &own.doubt
            && !is_chance(pile, &own.spans, &episodes, pooled.is_some())
        {
            return Err((place, cause.clone()));
        }
    }
    if let Some(place) = files.iter().position(|file| !file.episodes.spans.is_empty())
        && let Some(pile) = pooled
        && pile.count >= 3
        && !pile.is_rough
        && !done::is_refuted(&episodes, &pile)
    {
        return Err((
            place,
            format!(
                "`{}` does not tell termination from a time limit, and in all the logs together {} episodes \
             end after the longest length, {2} steps; if that is a time limit, give --endings limit:{2}; \
             if the task is over at each, give --endings terminated",
                files[place].flag, pile.count, pile.steps
            ),
        ));
    }
    if files.iter().all(|file| file.is_endless) && dead_ends::are_last_steps(logs) {
        let remedy = match files.iter().all(|file| file.takes_rule) {
            true => "give --endings terminated, or --endings limit:N if those of N steps were cut",
            false => "add a column `terminated`",
        };
        return Err((
            0,
            format!(
                "no flag tells termination, yet the {} agents' logs stop in states unlike the others, as if \
             each were one episode; if the task is over there, {remedy}; and if it is never over, give \
             --endings truncated",
                logs.len()
            ),
        ));
    }
    Ok(())
}

/// Whether the `pile` of a file's `own` episodes is likely, if they end as `all` the others do. Agents may have
/// limits of their own, so longer episodes elsewhere do not settle that.
fn is_chance(pile: &Pile, own: &[Span], all: &[Span], is_pooled_pile: bool) -> bool {
    let elsewhere = |test: &dyn Fn(&&Span) -> bool| {
        (all.iter().filter(test).count() - own.iter().filter(test).count()) as f64
    };
    let ending = elsewhere(&|span| span.steps == pile.steps);
    let longer = elsewhere(&|span| span.steps > pile.steps);
    if longer == 0.0 {
        return ending > 0.0 && pile.count >= 3 && !is_pooled_pile;
    }
    ((ending + 0.5) / (ending + longer + 1.0)).powf(pile.count as f64) > 1e-5
}
