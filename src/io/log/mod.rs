//! Logs of transitions.

mod batch;
mod columns;
mod reset;
mod team;

use std::collections::HashSet;
use std::path::Path;

use super::names::agent_names;
use crate::error::{Error, Result};
use crate::experience::{Experience, Transitions};
use crate::limits;

/// What one or more log files hold.
#[derive(Debug, Clone, PartialEq)]
pub struct Log {
    /// One an agent, or a single one if the states are shared.
    logs: Vec<Transitions>,
    /// One list an agent if the states are shared, and otherwise none.
    rewards: Vec<Vec<f64>>,
    names: Vec<String>,
    warnings: Vec<String>,
}

/// Reads a table with the columns `obs_0`…, `reward` and `next_obs_0`…, and optionally
/// `terminated`, `truncated`, `done`, `episode`, `agent` and `importance`. With `reward_0`,
/// `reward_1`… the agents share the states. Other columns are ignored.
///
/// With the feature `parallel`, the rows are parsed on the current rayon pool.
///
/// # Errors
/// [`Error::Io`] if the file cannot be read, [`Error::File`] if it is broken, ambiguous or has no
/// row, and [`Error::TooLarge`] if it is past one of the [`limits`].
pub fn read_log(path: impl AsRef<Path>) -> Result<Log> {
    team::read(path.as_ref())
}

/// Reads one file an agent, in the order given. A single path is read as by [`read_log`].
///
/// # Errors
/// As [`read_log`]. Also if there is no path, or if one of several files holds more than one
/// agent, has `reward_0`… columns, or differs from the first in the length of its observations.
pub fn read_logs(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Log> {
    let paths: Vec<_> = paths.into_iter().collect();
    limits::team(paths.len())?;
    if let [path] = &paths[..] {
        return read_log(path);
    }
    let names = agent_names(&paths);
    let mut team = Log { logs: Vec::new(), rewards: Vec::new(), names, warnings: Vec::new() };
    let mut seen = HashSet::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let log = read_log(path)?;
        if let Some(cause) = team.misfit(&log, paths[0].as_ref()) {
            return Err(Error::File { path: path.to_owned(), line: None, column: None, cause });
        }
        if !seen.insert(path) {
            team.warnings.push(format!("{}: the file is given more than once", path.display()));
        }
        team.logs.extend(log.logs);
        team.warnings.extend(log.warnings);
    }
    Ok(team)
}

impl Log {
    /// What looked suspicious, each naming its file. Show these to the user.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The number of agents; `None` for a plain log, which the caller may split.
    pub fn agents(&self) -> Option<usize> {
        Some(self.names.len()).filter(|&agents| agents > 0)
    }

    /// The agents' names: the sorted values of the `agent` column, the files' stems, or `0`, `1`…
    /// for reward columns. A plain log has none.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The team's experience, with the agents in the order of [`names`](Self::names). A plain log
    /// is one agent's.
    ///
    /// # Errors
    /// If [`Experience`] refuses the logs, which the readers' own checks rule out.
    pub fn into_experience(mut self) -> Result<Experience> {
        if self.rewards.is_empty() {
            return Experience::own_states(self.logs);
        }
        Experience::shared_states(self.logs.swap_remove(0), self.rewards)
    }

    /// The transitions of the only agent.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if there are several agents.
    pub fn into_transitions(mut self) -> Result<Transitions> {
        match self.names.len() {
            0 | 1 => Ok(self.logs.swap_remove(0)),
            agents => Err(Error::unsupported(
                "taking the log as one agent's",
                format_args!("it is already divided among {agents} agents"),
            )),
        }
    }

    /// Why `log` cannot be the next agent of this team.
    fn misfit(&self, log: &Self, first_path: &Path) -> Option<String> {
        let rule = "but each of several files must be one agent's";
        let found = log.logs[0].inputs();
        let expected = self.logs.first().map_or(found, Transitions::inputs);
        if !log.rewards.is_empty() {
            Some(format!("it has the reward columns of a team (reward_0…), {rule}"))
        } else if log.logs.len() > 1 {
            Some(format!("it holds {} agents, {rule}", log.logs.len()))
        } else if found != expected {
            let first = first_path.display();
            Some(format!("its observations have length {found}, but {expected} in {first}"))
        } else {
            None
        }
    }
}
