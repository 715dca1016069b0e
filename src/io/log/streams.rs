//! From a log's rows to each agent's transitions.
//!
//! A stream is the steps of one agent in one environment, in the order in which they happened.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::batch::{Batch, Widths};
use super::columns::{LogColumns, label, listed};
use super::endings::{
    self, Assumptions, Autoreset, Endings, Evidence, Refusal, Stream, Termination, Unread,
};
use super::layout::Layout;
use super::marks::Marks;
use super::team::Log;
use crate::base::error::{Error, Result};
use crate::experience::{Transition, Transitions};
use crate::io::names::Names;
use crate::limits;

/// The names of states and actions, which all the files of a team have in common.
#[derive(Default)]
pub(super) struct Vocabulary {
    pub states: Names,
    pub actions: Names,
}

/// All the rows of one file.
pub(super) struct FileRows {
    path: PathBuf,
    pub widths: Widths,
    pub layout: Layout,
    /// As [`LogColumns::parts`].
    pub parts: [(&'static str, bool); 4],
    pub has_next: bool,
    sharers: Vec<String>,
    agent_is_alias: bool,
    pub evidence: Evidence,
    has_counter: bool,
    /// For messages: the state's columns, and the unread ones.
    state: String,
    unread: Vec<String>,
    /// In the order in which they are first met.
    streams: Vec<Stream>,
    places: HashMap<(usize, usize), usize>,
    agents: Names,
    envs: Names,
    episodes: Names,
    /// Each stream with the episodes that it has left without a flag, and the last row of each.
    left: HashMap<(usize, usize), usize>,
    first_bad_action: Option<u64>,
    count: usize,
    pub warnings: Vec<String>,
}

impl FileRows {
    pub fn new(path: &Path, keys: &[String], columns: &LogColumns, widths: Widths) -> Result<Self> {
        let sharers = match widths.rewards {
            count if [columns.rewards.len(), columns.sharers.len()].contains(&count) => {
                columns.sharers.clone()
            }
            count => (0..count).map(|agent| agent.to_string()).collect(),
        };
        if widths.state == 0 || (widths.rewards == 0 && !columns.rewards.is_empty()) {
            return Err(Error::file(
                path,
                "the first state or reward holds no number, as when it is null",
            ));
        }
        if let Some(agent) = columns.agent.filter(|_| !sharers.is_empty()) {
            let (agent, reward) = (label(keys, agent), label(keys, columns.rewards[0]));
            let cause = format_args!(
                "`{agent}` gives each agent its own states, but `{reward}` says that they share \
                 them; keep one of the two, or give --column agent="
            );
            return Err(Error::file(path, cause));
        }
        Ok(Self {
            path: path.to_owned(),
            widths,
            layout: Layout::UNNAMED,
            parts: columns.parts(),
            has_next: !columns.next_observation.is_empty(),
            sharers,
            agent_is_alias: columns.agent_is_alias,
            state: listed(keys, &columns.observation),
            evidence: evidence(keys, columns),
            has_counter: columns.step.is_some(),
            unread: columns
                .unread
                .iter()
                .filter(|&&k| columns.step != Some(k))
                .map(|&k| label(keys, k))
                .collect(),
            streams: Vec::new(),
            places: HashMap::new(),
            agents: Names::default(),
            envs: Names::default(),
            episodes: Names::default(),
            left: HashMap::new(),
            first_bad_action: None,
            count: 0,
            warnings: columns
                .warnings
                .iter()
                .map(|cause| Error::file(path, cause).to_string())
                .collect(),
        })
    }

    fn error(&self, line: u64, cause: impl Display) -> Error {
        Error::at(&self.path, (line > 0).then_some(line), None, cause)
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn warn(&mut self, line: u64, cause: impl Display) {
        self.warnings.push(self.error(line, cause).to_string());
    }

    /// The rows as they stand, where nothing but their states was read.
    pub fn into_states(self) -> impl Iterator<Item = Transitions> {
        self.streams.into_iter().map(|stream| stream.log)
    }

    pub fn add(&mut self, batch: &mut Batch, words: &mut Vocabulary) -> Result<()> {
        let adopt = |all: &mut Names, own: &mut Names| all.adopt(std::mem::take(own));
        let agents = adopt(&mut self.agents, &mut batch.agents);
        let envs = adopt(&mut self.envs, &mut batch.envs);
        let episodes = adopt(&mut self.episodes, &mut batch.episodes);
        let states = adopt(&mut words.states, &mut batch.states);
        let actions = adopt(&mut words.actions, &mut batch.actions);
        self.evidence.not_flags |= batch.not_flags;
        let widths = self.widths;
        let earlier = self.count;
        self.count += batch.rows.len();
        for (what, count, limit) in [
            ("the number of agents", self.agents.len(), limits::AGENTS),
            ("the number of environments", self.streams.len(), limits::AGENTS),
            ("the number of states", words.states.len(), limits::FEATURES),
            (
                "the count of numbers so far",
                self.count * (widths.row() - widths.action),
                limits::NUMBERS,
            ),
            ("the count of actions' numbers so far", self.count * widths.action, limits::NUMBERS),
        ] {
            limits::within(format_args!("{}: {what}", self.path.display()), &[count], limit)?;
        }

        let (known, mut last) =
            (|ids: &[usize], id: usize| ids.get(id).copied().unwrap_or(0), None);
        let watches = !self.evidence.unread.is_empty();
        let mut watched = batch.watched.chunks_exact(self.evidence.unread.len().max(1));
        let rows = batch.rows.iter().zip(batch.numbers.chunks_exact_mut(widths.row()));
        for (index, (row, numbers)) in (earlier..).zip(rows) {
            let closes = row.marks.has(Marks::CLOSING);
            let (state, rest) = numbers.split_at_mut(widths.state);
            let (rewards, rest) = rest.split_at_mut(widths.rewards);
            let (action, next) = rest.split_at_mut(widths.action);
            if widths.named_states {
                (state[0], next[0]) =
                    [state[0], next[0]].map(|id| states[id as usize] as f64).into();
            }
            let is_readable = action.iter().all(|number| number.is_finite());
            if !is_readable {
                self.first_bad_action.get_or_insert(row.line);
            } else if widths.named_actions && !closes {
                action[0] = actions[action[0] as usize] as f64;
            }
            let place = match last {
                Some((key, place)) if key == (row.agent, row.env) => place,
                _ => self.place(known(&agents, row.agent), known(&envs, row.env)),
            };
            last = Some(((row.agent, row.env), place));
            let episode = known(&episodes, row.episode);
            if self.streams[place].episodes.last().is_none_or(|run| run.1 != episode) {
                self.enter(place, episode, state, row.line);
            }
            let stream = &mut self.streams[place];
            let reward = match *rewards {
                [reward] => reward,
                _ => rewards.iter().map(|reward| reward / widths.rewards as f64).sum(),
            };
            let step = Transition::new(state, reward, next).with_ending(row.marks.ending());
            let step = step.with_action(if is_readable { action } else { &[] });
            if closes {
                stream.closings.push((stream.len(), row.line));
            }
            stream.latest = [if stream.len() == 0 { index } else { stream.latest[1] }, index];
            stream.marks.push(row.marks);
            if self.has_counter {
                stream.counters.push(row.counter);
            }
            if watches {
                stream.unread.push(row.unread);
                stream.watched.extend_from_slice(watched.next().unwrap_or_default());
            }
            stream.log.push_valid(step.with_importance(row.importance));
            stream.rewards.iter_mut().zip(rewards).for_each(|(own, reward)| own.push(*reward));
        }
        Ok(())
    }

    fn place(&mut self, agent: usize, env: usize) -> usize {
        *self.places.entry((agent, env)).or_insert_with(|| {
            let rewards = vec![Vec::new(); self.sharers.len()];
            self.streams.push(Stream { agent, env, rewards, ..Stream::default() });
            self.streams.len() - 1
        })
    }

    /// Moves a stream on to another episode, which is in `state`.
    fn enter(&mut self, place: usize, episode: usize, state: &[f64], line: u64) {
        let Stream { log, marks, episodes, .. } = &mut self.streams[place];
        if let (Some(&(_, before)), Some(last)) = (episodes.last(), marks.last())
            && !last.has(Marks::FLAGS | Marks::CLOSING)
        {
            self.left.insert((place, before), log.len() - 1);
        }
        episodes.push((log.len(), episode));
        if let Some(row) = self.left.remove(&(place, episode)) {
            self.evidence.revisits = true;
            // Runs that were joined may just use the same names again.
            if !self.has_next || log.at(row).arrives_at(state) {
                self.evidence.resumes.get_or_insert(line);
            }
        }
    }

    pub fn into_log(
        mut self,
        autoreset: Option<Autoreset>,
        rule: Option<Endings>,
    ) -> Result<(Log, Assumptions)> {
        self.check_rows();
        let (agents, envs) = (self.agents.ranks(), self.envs.ranks());
        let mut streams = std::mem::take(&mut self.streams);
        streams.sort_by_key(|stream| (agents.get(stream.agent), envs.get(stream.env)));
        let evidence = Evidence { has_next: self.has_next, ..std::mem::take(&mut self.evidence) };
        let settled =
            endings::settle(&mut streams, evidence, autoreset, rule).map_err(|refusal| {
                let Refusal { line, column, cause } = refusal;
                Error::at(&self.path, (line > 0).then_some(line), column, cause)
            })?;
        settled.notices.iter().for_each(|cause| self.warn(0, cause));

        let mut team: Vec<Stream> = Vec::new();
        for stream in streams {
            let is_new = team.last().is_none_or(|last| last.agent != stream.agent);
            if is_new && stream.is_whole() {
                team.push(stream);
                continue;
            }
            team.extend(is_new.then(|| stream.emptied()));
            let last = team.len() - 1;
            team[last].append(&stream);
        }
        if team.iter().any(|agent| agent.log.is_empty()) {
            return Err(match self.has_next {
                true => self.error(0, "an agent has no step whose next state is known"),
                false => self.error(1, format_args!("{NO_NEXT}, and an agent has no row that another of its episode follows; {NAME_NEXT}")),
            });
        }
        if let Some(dropped) = settled.without_next {
            self.report_next_states(dropped);
        }

        let mut names = std::mem::take(&mut self.sharers);
        // RLlib writes an `agent_index` of 0 where there is one agent, whose log may yet be split.
        if self.agents.len() > usize::from(self.agent_is_alias) {
            names = team.iter().map(|agent| self.agents.get(agent.agent).to_owned()).collect();
        }
        let rewards = std::mem::take(&mut team[0].rewards);
        let logs = team.into_iter().map(|agent| agent.log).collect();
        Ok((
            Log { logs, rewards, names, warnings: self.warnings, ..Log::EMPTY },
            settled.assumptions,
        ))
    }

    fn check_rows(&mut self) {
        if let Some(line) = self.first_bad_action {
            self.streams.iter_mut().for_each(|stream| stream.log.forget_actions());
            self.warn(
                line,
                "an action is missing or has another form than the first, so no action is kept",
            );
        }
        self.agents.slips("agents").into_iter().for_each(|cause| self.warn(0, cause));
    }

    /// Says where the next states came from.
    fn report_next_states(&mut self, dropped: usize) {
        self.unread.retain(|name| !["1", "index", "time"].contains(&name.as_str()));
        let unread = match self.unread.len() {
            0 => String::new(),
            count => format!("; not read: {}", listed(&self.unread, &Vec::from_iter(0..count))),
        };
        let state = &self.state;
        let cause = format!(
            "no column holds the next state, so it is the state ({state}) of the episode's \
             following row, which needs the rows in order; {dropped} rows were left out; \
             {NAME_NEXT}{unread}"
        );
        self.warn(0, cause);
    }
}

/// What the columns alone say of the endings.
fn evidence(keys: &[String], columns: &LogColumns) -> Evidence {
    let flags = &columns.flags;
    let name = |column: Option<usize>| column.map(|column| label(keys, column)).unwrap_or_default();
    let unread = columns
        .watched
        .iter()
        .map(|watched| Unread { name: label(keys, watched.column), is_mask: watched.is_mask });
    Evidence {
        termination: match (flags.done, flags.truncated) {
            _ if flags.name_termination() => Termination::Flagged,
            (Some(_), Some(_)) => Termination::Flagged,
            (Some(_), None) => Termination::Vague,
            (None, _) => Termination::Unflagged,
        },
        flags_truncation: flags.truncated.is_some()
            || (flags.done.is_some() && flags.name_termination()),
        flags_closing: flags.closing.is_some(),
        streams_are_episodes: columns.env_is_episode,
        may_hide_episodes: columns.may_hide_episodes,
        may_hide_envs: columns.may_hide_envs,
        names_counter: columns.names_step,
        flag: name(flags.columns().next()),
        reward: name(columns.rewards.first().copied()),
        episode: name(columns.episode.or(columns.env)),
        counter: name(columns.step),
        unread: unread.collect(),
        ..Evidence::default()
    }
}

const NO_NEXT: &str = "the header has no column `next_obs_0`";
const NAME_NEXT: &str = "if there is one, name it with --column next_obs=NAME[,NAME...]";
