//! From options and files to a team, its network and its features.

use std::collections::{HashMap, HashSet};

use super::network::OpenNetwork;
use super::{Options, Split, known};
use crate::base::block::{Ranks, agree, even_share, widest};
use crate::base::error::same_size;
use crate::features::FeatureSpec;
use crate::io::{Layout, Log, LogReader, LogSource, agent_names, arrange, sorted_states};
use crate::network::Sequence;
use crate::{Error, Experience, Model, Result, Warning, WarningKind};

/// All that a run reads.
pub(super) struct Inputs<'a> {
    /// Of the agents that this process holds.
    pub experience: Experience,
    /// The whole team's names in the logs; empty if they have none.
    pub names: Vec<String>,
    /// The names of a state's columns; empty if they have none.
    pub columns: Vec<String>,
    /// Empty unless the states are names.
    pub state_names: Vec<String>,
    /// What the features scale by.
    pub ranges: Vec<(f64, f64)>,
    pub data_ranges: Vec<(f64, f64)>,
    pub network: Box<dyn Sequence + 'a>,
    pub warnings: Vec<Warning>,
}

impl<'a> Inputs<'a> {
    /// Of a team that is already in memory.
    pub fn of(
        options: &Options,
        experience: Experience,
        network: &'a dyn Sequence,
    ) -> Result<Self> {
        let (data_ranges, mut warnings) = (experience.ranges(), Vec::new());
        let ranges = ranges(options, data_ranges.clone(), &mut warnings)?;
        Ok(Self {
            experience,
            names: Vec::new(),
            columns: Vec::new(),
            state_names: Vec::new(),
            ranges,
            data_ranges,
            network: Box::new(network),
            warnings,
        })
    }

    /// One log is split between its episodes if it has traces, unless the caller `carries_traces` over the
    /// cuts. The `sources`, if there are any, take the place of the options' files. The columns get the
    /// order that they have in the model to `start` from.
    pub fn read(
        options: &Options,
        sources: &[LogSource<'_>],
        carries_traces: bool,
        start: Option<&Model>,
        ranks: Option<&dyn Ranks>,
    ) -> Result<Self> {
        let source = agree(ranks, OpenNetwork::of(options))?;
        source.check_loss(options.loss)?;
        let files = Vec::from_iter(options.log.iter().map(LogSource::from));
        let sources = if sources.is_empty() { &files } else { sources };
        let reader = start.map_or(options.log_reader(), |model| model.reader(options.log_reader()));
        let dealing = (source.agents(), carries_traces);
        let logs = agree(ranks, Logs::read(options, &reader, sources, dealing, ranks))?;
        Self::of_logs(options, logs, source, start, ranks)
    }

    /// The same once each process has read its `logs`.
    pub fn of_logs(
        options: &Options,
        mut logs: Logs,
        source: OpenNetwork,
        start: Option<&Model>,
        ranks: Option<&dyn Ranks>,
    ) -> Result<Self> {
        ranks.map_or(Ok(()), |ranks| logs.match_states(ranks))?;
        let columns = logs.match_columns(start, ranks)?;
        if let (Some(features), Some(name)) = (&options.features, logs.state_names.first())
            && !features.is_tabular()
        {
            let reason =
                format_args!("the log's states are names, such as `{name}`, which need `tabular`");
            return Err(Error::unsupported(format_args!("--features {features}"), reason));
        }
        let mut lines =
            ranks.map(|ranks| ranks.gather_lines(&logs.warnings)).unwrap_or(logs.warnings);
        let mut seen = HashSet::new();
        // Ranks that read the same file warn of the same things.
        lines.retain(|line| seen.insert(line.clone()));
        let of_logs = lines.iter().map(|line| Warning::new(WarningKind::Log, line));
        let mut warnings: Vec<_> = of_logs.chain(source.warnings()).collect();
        let data = widest(ranks, logs.experience.ranges())?;
        if options.features.as_ref().is_some_and(FeatureSpec::is_columns) {
            warnings.extend(data.iter().enumerate().filter_map(lost_column));
        }
        let ranges = ranges(options, data.clone(), &mut warnings)?;
        let network = source.build(&logs.names, logs.team, &mut warnings)?;
        Ok(Self {
            experience: logs.experience,
            names: logs.names,
            columns,
            state_names: logs.state_names,
            ranges,
            data_ranges: data,
            network,
            warnings,
        })
    }

    /// The agent that `flag` calls `name`: its own, or its number from 0 unless the names are numbers.
    pub fn agent(&self, flag: &str, name: &str) -> Result<usize> {
        let agents = self.network.agents();
        let first = self.name(0);
        let number =
            || name.parse().ok().filter(|&number| number < agents && first.parse::<i64>().is_err());
        (0..agents).find(|&agent| self.name(agent) == name).or_else(number).ok_or_else(|| {
            let last = self.name(agents - 1);
            let needed = format_args!("one of the team, which runs from `{first}` to `{last}`");
            Error::invalid(format_args!("the agent of {flag}"), format_args!("`{name}`"), needed)
        })
    }

    pub fn name(&self, agent: usize) -> String {
        self.names.get(agent).cloned().unwrap_or_else(|| self.network.node_name(agent))
    }
}

/// The network's size, and whether traces are carried over cuts.
type Dealing = (Option<usize>, bool);

pub(super) struct Logs {
    experience: Experience,
    team: usize,
    names: Vec<String>,
    layout: Layout,
    state_names: Vec<String>,
    pub warnings: Vec<String>,
}

impl Logs {
    /// The log of one agent of a `team` of so many, which may have `names`.
    pub fn of_one_agent(
        options: &Options,
        sources: &[LogSource<'_>],
        team: usize,
        names: &[String],
    ) -> Result<Self> {
        let files = Vec::from_iter(options.log.iter().map(LogSource::from));
        let sources = if sources.is_empty() { &files } else { sources };
        same_size("the number of this agent's logs", 1, sources.len())?;
        check_unsplit(options, team)?;
        Ok(Self { team, ..Self::of_agents(&options.log_reader(), sources, names.to_vec())? })
    }

    fn read(
        options: &Options,
        reader: &LogReader,
        sources: &[LogSource<'_>],
        dealing: Dealing,
        ranks: Option<&dyn Ranks>,
    ) -> Result<Self> {
        if let Some(spec) = &options.mdp {
            let (all, names) = known::read(spec, options, dealing.0)?;
            return Self::of_team(all, names, ranks);
        }
        if options.policy.is_some() || options.behaviour.is_some() {
            let reason =
                "a log's policies are in its `importance` column, or in `behaviour` and `target`";
            return Err(Error::unsupported("--policy or --behaviour without --mdp", reason));
        }
        match sources.len() {
            0 => Err(Error::invalid("--log", "not set", "one file or more")),
            1 => Self::from_one_file(options, reader, sources, dealing, ranks),
            _ => Self::from_own_files(options, reader, sources, ranks),
        }
    }

    fn from_one_file(
        options: &Options,
        reader: &LogReader,
        sources: &[LogSource<'_>],
        dealing: Dealing,
        ranks: Option<&dyn Ranks>,
    ) -> Result<Self> {
        let log = reader.read_sources(sources)?;
        let layout = log.layout.clone();
        let (names, warnings) = (log.names().to_vec(), log.warnings().to_vec());
        let state_names = log.state_names().to_vec();
        let team = Self::of_team(share_out(log, options, dealing)?, names, ranks)?;
        Ok(Self { layout, state_names, warnings, ..team })
    }

    /// This process's share of `all` agents.
    fn of_team(all: Experience, names: Vec<String>, ranks: Option<&dyn Ranks>) -> Result<Self> {
        let team = all.agents();
        let block = even_share(ranks, team)?;
        let experience = if block.len() == team { all } else { all.select(block)? };
        let layout = Layout::UNNAMED;
        Ok(Self { experience, team, names, layout, state_names: Vec::new(), warnings: Vec::new() })
    }

    /// A rank opens only the files of its own agents.
    fn from_own_files(
        options: &Options,
        reader: &LogReader,
        sources: &[LogSource<'_>],
        ranks: Option<&dyn Ranks>,
    ) -> Result<Self> {
        let team = sources.len();
        check_unsplit(options, team)?;
        let names = agent_names(sources.iter().map(LogSource::name));
        Self::of_agents(reader, &sources[even_share(ranks, team)?], names)
    }

    /// This process's `own` logs, each of which is that of one of the agents with these `names`.
    fn of_agents(reader: &LogReader, own: &[LogSource<'_>], names: Vec<String>) -> Result<Self> {
        let log = reader.read_sources(own)?;
        let layout = log.layout.clone();
        let (warnings, state_names) = (log.warnings().to_vec(), log.state_names().to_vec());
        let experience = log.into_experience()?;
        if experience.agents() != own.len() || experience.has_shared_states() {
            let name = format_args!("the log {}", own[0].name().display());
            return Err(Error::invalid(
                name,
                "that of several agents",
                "one agent's, since each agent has a log of its own",
            ));
        }
        Ok(Self { experience, team: names.len(), names, layout, state_names, warnings })
    }

    /// Numbers states that are names by their places among those of all processes.
    fn match_states(&mut self, ranks: &dyn Ranks) -> Result<()> {
        let is_named = !self.state_names.is_empty();
        if ranks.first(is_named).is_none() {
            return Ok(());
        }
        if ranks.first(!is_named).is_some() {
            let reason = "the states are names in some of its logs, and numbers in others";
            return Err(Error::unsupported("this team", reason));
        }
        let (names, mut slips) = sorted_states(ranks.unite_lines(&self.state_names));
        slips.retain(|slip| !self.warnings.iter().any(|known| known.ends_with(slip)));
        self.warnings.extend(slips);
        let places: HashMap<&String, usize> = names.iter().zip(0..).collect();
        let numbers = Vec::from_iter(self.state_names.iter().map(|name| places[name]));
        self.experience = renumbered(&self.experience, &numbers)?;
        self.state_names = names;
        Ok(())
    }

    /// Puts the columns in the order of the model to `start` from, or else of the team's first log that
    /// names them, which another rank may have read. It gives their names.
    fn match_columns(
        &mut self,
        start: Option<&Model>,
        ranks: Option<&dyn Ranks>,
    ) -> Result<Vec<String>> {
        // No column's name holds white space.
        let own = self.layout.names.join("\n");
        let named = Some(own.clone()).filter(|names| !names.is_empty());
        let first = ranks.and_then(|ranks| ranks.first_text(named)).map_or(own, |(_, text)| text);
        let first = Vec::from_iter(first.lines().map(str::to_owned));
        self.arrange(agree(ranks, self.layout.order(&first, "the team's first log"))?)?;
        let width = self.experience.logs()[0].inputs();
        let expected = if first.is_empty() { width } else { first.len() };
        agree(ranks, same_size("the length of an observation", expected, width))?;
        self.layout.names = first;
        let Some(model) = start else { return Ok(self.layout.names.clone()) };
        self.arrange(agree(ranks, model.order_of(&self.layout))?)?;
        Ok(if model.columns().is_empty() { &self.layout.names } else { model.columns() }.to_vec())
    }

    fn arrange(&mut self, order: Option<Vec<usize>>) -> Result<()> {
        let Some(order) = order else { return Ok(()) };
        self.layout.names = order.iter().map(|&place| self.layout.names[place].clone()).collect();
        self.experience = self.experience.map_logs(|log| {
            let mut log = log.clone();
            arrange(&mut log, &order);
            Ok(log)
        })?;
        Ok(())
    }
}

/// The same steps, with each numbered state k as `numbers[k]`.
pub(super) fn renumbered(experience: &Experience, numbers: &[usize]) -> Result<Experience> {
    experience.map_logs(|log| {
        let mut log = log.clone();
        log.states_mut().iter_mut().for_each(|state| *state = numbers[*state as usize] as f64);
        Ok(log)
    })
}

/// The statistics hold squares, in which such a column is lost without a trace.
fn lost_column((column, &(low, high)): (usize, &(f64, f64))) -> Option<Warning> {
    let size = low.abs().max(high.abs());
    let text = format_args!(
        "obs_{column} runs from {low:e} to {high:e}, which rounding cannot tell from a constant; centre and scale it"
    );
    (high > low && (high - low < 1e-9 * size || size < 1e-140))
        .then(|| Warning::new(WarningKind::NearlyDependent, text))
}

/// The ranges that the features use, given those of the `data`.
pub(super) fn ranges(
    options: &Options,
    data: Vec<(f64, f64)>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<(f64, f64)>> {
    if options.range.is_empty() {
        return Ok(data);
    }
    if options.range.len() != data.len() {
        let needed = format_args!("{}, one for each observation column", data.len());
        return Err(Error::invalid("the number of ranges in --range", options.range.len(), needed));
    }
    for (column, (&(low, high), (least, most))) in options.range.iter().zip(data).enumerate() {
        // Logs written from `f32` stray a little past a true bound.
        let slack = 1e-6 * (high - low);
        if least < low - slack || most > high + slack {
            let text = format_args!(
                "obs_{column} runs from {least} to {most}, outside its --range {low}:{high}"
            );
            warnings.push(Warning::new(WarningKind::OutOfRange, text));
        }
    }
    Ok(options.range.clone())
}

fn share_out(log: Log, options: &Options, dealing: Dealing) -> Result<Experience> {
    if let Some(agents) = log.agents() {
        check_unsplit(options, agents)?;
        return log.into_experience();
    }
    let (agents, log) = (options.agents.or(dealing.0).unwrap_or(1), log.into_transitions()?);
    let borders = match options.split {
        Some(Split::Rewards) => return Experience::split_rewards(log, agents, options.seed),
        _ if agents == 1 => return Experience::own_states(vec![log]),
        _ if options.lambda > Some(0.0) && !dealing.1 => match log.episode_borders(agents) {
            // A task that goes on for ever often has one episode, whose traces must then be cut.
            Err(_) if options.average_reward => log.row_borders(agents),
            borders => borders,
        },
        _ => log.row_borders(agents),
    };
    Experience::of_blocks(log.cut(&borders?))
}

/// Logs that name their `agents` cannot be dealt out anew.
fn check_unsplit(options: &Options, agents: usize) -> Result<()> {
    if let Some(asked) = options.agents.filter(|&asked| asked != agents) {
        return Err(Error::invalid(
            "--agents",
            asked,
            format_args!("{agents}, the number in the logs"),
        ));
    }
    if options.split == Some(Split::Rewards) {
        return Err(Error::unsupported(
            "--split rewards",
            "the logs already say which agent has what",
        ));
    }
    Ok(())
}
