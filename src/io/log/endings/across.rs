//! What only a team's logs together show, as when each episode has a file of its own.

use super::lengths::{self, Span};
use super::{dead_ends, done};
use crate::experience::Transitions;
use crate::io::log::marks::Marks;

/// What was taken for granted in a file, since it did not speak against it.
pub(in crate::io::log) struct Assumptions {
    /// The name of a vague flag, and the episodes in which it was taken for termination.
    pub(super) flag: String,
    pub(super) episodes: Vec<Span>,
    /// Whether its steps were taken for those of a task that never ends.
    pub(super) is_endless: bool,
    /// Whether `--endings` could say otherwise.
    pub(super) takes_rule: bool,
}

/// Refuses the agents' `logs` if they refute what was assumed in their `files`.
pub(in crate::io::log) fn check_team(
    logs: &[Transitions],
    files: &[Assumptions],
) -> Result<(), String> {
    let episodes = Vec::from_iter(files.iter().flat_map(|file| file.episodes.iter().cloned()));
    if let Some(file) = files.iter().find(|file| !file.episodes.is_empty())
        && let Some(pile) = lengths::pile(&episodes, |span| span.marks.has(Marks::DONE))
        && pile.count >= 3
        && !pile.is_rough
        && !done::is_refuted(&episodes, &pile)
    {
        return Err(format!(
            "`{}` does not tell termination from a time limit, and in all the logs together {} episodes \
             end after the longest length, {2} steps; if that is a time limit, give --endings limit:{2}; \
             if the task is over at each, give --endings terminated",
            file.flag, pile.count, pile.steps
        ));
    }
    if files.iter().all(|file| file.is_endless) && dead_ends::are_last_steps(logs) {
        let remedy = match files.iter().all(|file| file.takes_rule) {
            true => "give --endings terminated, or --endings limit:N if those of N steps were cut",
            false => "add a column `terminated`",
        };
        return Err(format!(
            "no flag tells termination, yet the {} agents' logs stop in states unlike the others, as if \
             each were one episode; if the task is over there, {remedy}; and if it is never over, give \
             --endings truncated",
            logs.len()
        ));
    }
    Ok(())
}
