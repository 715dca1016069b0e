//! Logs of transitions.
//!
//! [`search`] gives each role its [`columns`]. A format ([`text`], [`json`], [`npz`], [`memory`]) hands its rows
//! over in a [`batch`] at a time, and [`streams`] makes each agent's transitions of them, once [`endings`]
//! has settled how the episodes end.

mod arrays;
mod batch;
mod columns;
mod endings;
mod frame;
mod json;
mod layout;
mod marks;
mod memory;
mod npy;
mod npz;
mod ratio;
mod rearranged;
mod roles;
mod search;
mod states;
mod streams;
mod team;
mod text;

use std::collections::HashSet;
use std::path::Path;

pub use endings::{Autoreset, Endings};
pub use frame::{Cells, Frame};
pub(crate) use layout::{Layout, arrange};
pub use memory::LogSource;
pub use roles::Role;
pub use states::States;
pub use team::Log;

use super::names::{Names, agent_names};
use super::source::OpenFile;
use super::table::Lines;
use crate::base::error::{Error, Result};
use crate::experience::Transitions;
use crate::limits;
use batch::Widths;
use endings::Assumptions;
use streams::{FileRows, Vocabulary};

/// Reads a log whose columns have usual names, as [`LogReader::read`] does.
///
/// # Errors
/// As [`LogReader::read`].
pub fn read_log(path: impl AsRef<Path>) -> Result<Log> {
    LogReader::new().read(path)
}

/// Reads logs of transitions: tables of text, JSON and `.npz` files, the first two also with
/// gzip or from standard input, whose path is `-`. `docs/files.md` lists the columns' usual names.
///
/// ```
/// use dpeval::io::{LogReader, Role};
///
/// // The position alone as the state.
/// let reader = LogReader::new().column(Role::Obs, ["obs_0"]);
/// let log = reader.read("data/logs/mountain_car.csv")?.into_transitions()?;
/// assert_eq!(log.inputs(), 1);
/// # Ok::<(), dpeval::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LogReader {
    given: search::Given,
    autoreset: Option<Autoreset>,
    endings: Option<Endings>,
    encoding: Option<String>,
}

impl LogReader {
    /// A reader that goes by the header's names and by what the rows show.
    pub fn new() -> Self {
        Self::default()
    }

    /// The columns that play `role`, by name or by position from 1. With no name, none does.
    #[must_use]
    pub fn column(
        mut self,
        role: Role,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.given.roles.retain(|given| given.0 != role);
        self.given.roles.push((role, names.into_iter().map(Into::into).collect()));
        self
    }

    /// Reads states for a model whose states have `width` numbers, and these
    /// `columns`. They are the state of a log that has them all, unless [`column`](Self::column) names others.
    pub(crate) fn expecting(mut self, columns: &[String], width: usize) -> Self {
        self.given.expected = columns.to_vec();
        self.given.expected_width = Some(width);
        self
    }

    /// How the environment was reset. Without this, reset rows are left out where the rows prove
    /// them to be that, and a doubtful case is refused.
    #[must_use]
    pub fn autoreset(self, mode: Autoreset) -> Self {
        Self { autoreset: Some(mode), ..self }
    }

    /// What an ending is where the log does not say. Without this, such a log is refused.
    #[must_use]
    pub fn endings(self, endings: Endings) -> Self {
        Self { endings: Some(endings), ..self }
    }

    /// The text's encoding, where no byte-order mark tells it: a label such as `cp866` or
    /// `shift_jis`.
    #[must_use]
    pub fn encoding(self, label: &str) -> Self {
        Self { encoding: Some(label.to_owned()), ..self }
    }

    /// Reads one file. With the feature `parallel`, a table's rows are parsed on the current rayon
    /// pool.
    ///
    /// # Errors
    /// If the file cannot be read, is broken or ambiguous, has no row, or is past one of the [`limits`].
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Log> {
        self.read_all([path])
    }

    /// Reads one file an agent, in the order given. A single path is read as by [`read`](Self::read).
    ///
    /// # Errors
    /// As [`read`](Self::read). Also if there is no path, or if one of several files holds more than
    /// one agent, has `reward_0`… columns, or differs from the first in the form of its states.
    pub fn read_all(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Log> {
        self.read_sources(&Vec::from_iter(paths.into_iter().map(LogSource::from)))
    }

    /// The same for logs that may be in memory.
    ///
    /// # Errors
    /// As [`read_all`](Self::read_all).
    pub fn read_sources(&self, sources: &[LogSource<'_>]) -> Result<Log> {
        let paths: Vec<_> = sources.iter().map(LogSource::name).collect();
        limits::team(paths.len())?;
        let (mut words, mut seen) = (Vocabulary::default(), HashSet::new());
        let first_path = paths[0];
        let mut assumed = Vec::new();
        let (first, mut team) =
            self.file(&sources[0], paths.len() > 1, &mut words, &mut assumed)?;
        if paths.len() > 1 {
            team.require_one_agent(first_path)?;
            team.names = agent_names(&paths);
            seen.insert(first_path);
        }
        let mut same_actions = true;
        for (source, &path) in sources.iter().zip(&paths).skip(1) {
            let (form, mut log) = self.file(source, true, &mut words, &mut assumed)?;
            log.require_one_agent(path)?;
            team.warnings.extend(form.compare(path, &first, first_path)?);
            let order = log.layout.order(&team.layout.names, "the logs before it");
            if let Some(order) = order.map_err(|cause| Error::file(path, cause))? {
                arrange(&mut log.logs[0], &order);
            }
            if team.layout.names.is_empty() {
                team.layout = log.layout;
            }
            if !seen.insert(path) {
                team.warnings.push(format!("{}: the file is given more than once", path.display()));
            }
            same_actions &= form.actions == first.actions;
            team.logs.extend(log.logs);
            team.warnings.extend(log.warnings);
        }
        if team.logs.len() > 1 {
            endings::check_team(&team.logs, &assumed)
                .map_err(|(place, cause)| Error::file(paths[place], cause))?;
        }
        let slips = words.states.slips("states").into_iter();
        team.warnings.extend(slips.map(|cause| Error::file(first_path, cause).to_string()));
        team.state_names = renumber(&words.states, &mut team.logs, Transitions::states_mut);
        if same_actions && first.actions.0 > 0 {
            team.action_names = renumber(&words.actions, &mut team.logs, Transitions::actions_mut);
        } else {
            team.logs.iter_mut().for_each(Transitions::forget_actions);
        }
        Ok(team)
    }

    /// Reads only the states of a table, one a row and in its order. It needs no other column.
    ///
    /// # Errors
    /// If the file cannot be read, or its states are missing or broken.
    pub fn read_states<'a>(&self, source: impl Into<LogSource<'a>>) -> Result<States> {
        let (reader, mut words) =
            (self.clone().column(Role::Reward, [""; 0]), Vocabulary::default());
        let mut rows = reader.rows(&source.into(), &mut words)?;
        let layout = self.layout_of(&mut rows);
        let (warnings, mut logs) =
            (std::mem::take(&mut rows.warnings), rows.into_states().collect::<Vec<_>>());
        let names = renumber(&words.states, &mut logs, Transitions::states_mut);
        Ok(States { logs, names, layout, warnings })
    }

    fn layout_of(&self, rows: &mut FileRows) -> Layout {
        let is_given = self.given.iter().any(|given| given.0 == Role::Obs);
        Layout { is_given, ..std::mem::take(&mut rows.layout) }
    }

    fn file(
        &self,
        source: &LogSource<'_>,
        has_peers: bool,
        words: &mut Vocabulary,
        assumed: &mut Vec<Assumptions>,
    ) -> Result<(FileForm, Log)> {
        if search::wants_states_alone(&self.given) {
            return Err(Error::file(
                source.name(),
                "a log needs a reward, and --column reward= names none",
            ));
        }
        let mut rows = self.rows(source, words)?;
        let layout = self.layout_of(&mut rows);
        let (widths, mut parts) = (rows.widths, rows.parts);
        parts[0].1 = rows.has_next;
        rows.evidence.has_peers = has_peers;
        let (log, assumptions) = rows.into_log(self.autoreset, self.endings)?;
        assumed.push(assumptions);
        let actions = (log.logs[0].at(0).action.len(), widths.named_actions);
        Ok((FileForm { widths, parts, actions }, Log { layout, ..log }))
    }

    fn rows(&self, source: &LogSource<'_>, words: &mut Vocabulary) -> Result<FileRows> {
        let (path, is_vector) = (source.name(), self.autoreset.is_some());
        if let LogSource::Frame(frame) = source {
            return memory::read(*frame, &self.given, is_vector, words);
        }
        let source = OpenFile::open(path, self.encoding.as_deref())?;
        if source.is_zip() {
            return npz::read(path, &self.given, is_vector, words);
        }
        let mut lines = Lines::new(path, source.text()?);
        match super::json::starts(lines.first_bytes()?) {
            true => json::read(lines, &self.given, is_vector, words),
            false => text::read(lines, &self.given, words),
        }
    }
}

/// Numbers the `names` in their sorted order, which it returns.
fn renumber(
    names: &Names,
    logs: &mut [Transitions],
    ids: fn(&mut Transitions) -> &mut [f64],
) -> Vec<String> {
    if names.len() > 0 {
        let ranks = names.ranks();
        logs.iter_mut().flat_map(ids).for_each(|id| *id = ranks[*id as usize] as f64);
    }
    names.order().into_iter().map(|id| names.get(id).to_owned()).collect()
}

/// What the files of one team should have in common.
struct FileForm {
    widths: Widths,
    parts: [(&'static str, bool); 4],
    /// The length of the actions that were kept, and whether they are names.
    actions: (usize, bool),
}

impl FileForm {
    /// Refuses states of another form than the `first` file's, and warns of other columns.
    fn compare(&self, path: &Path, first: &Self, first_path: &Path) -> Result<Vec<String>> {
        let (found, expected, other) = (self.widths, first.widths, first_path.display());
        if found.state != expected.state {
            let (found, expected) = (found.state, expected.state);
            let cause =
                format_args!("its observations have length {found}, but {expected} in {other}");
            return Err(Error::file(path, cause));
        }
        if found.named_states != expected.named_states {
            let cause = format_args!(
                "the states are names in one of this and {other}, and numbers in the other"
            );
            return Err(Error::file(path, cause));
        }
        let differing = self.parts.iter().zip(&first.parts).filter(|(own, other)| own != other);
        let warning = |(&(part, has), _): (&(&str, bool), _)| {
            let own = if has { "has" } else { "lacks" };
            let cause = format_args!(
                "it {own} {part}, unlike {other}, so the agents' steps are not read alike; \
                 give the files the same columns"
            );
            Error::file(path, cause).to_string()
        };
        Ok(differing.map(warning).collect())
    }
}
