//! From a log's rows to each agent's transitions.

use std::collections::HashSet;
use std::path::Path;

use super::columns::{Columns, LOG};
use super::{Log, reset};
use crate::error::Result;
use crate::experience::{Transition, Transitions};
use crate::io::names::Names;
use crate::io::table::Table;
use crate::limits;

pub(super) fn read(path: &Path) -> Result<Log> {
    let mut table = Table::open(path, &LOG)?;
    let columns = Columns::find(&mut table)?;
    let (mut agents, mut episodes) = (Names::default(), Episodes::default());
    let mut logs: Vec<Transitions> = Vec::new();
    let mut own_rewards = vec![Vec::new(); if columns.shared { columns.rewards.len() } else { 0 }];
    let mut observation = vec![0.0; columns.observation.len()];
    let mut next_observation = observation.clone();
    let mut rewards = vec![0.0; columns.rewards.len()];
    let (mut rows, width) = (0, 2 * observation.len() + rewards.len());
    while table.advance()? {
        rows += 1;
        table.within("the log's count of numbers", &[rows, width], limits::NUMBERS)?;
        fill(&mut observation, &table, &columns.observation)?;
        fill(&mut rewards, &table, &columns.rewards)?;
        fill(&mut next_observation, &table, &columns.next_observation)?;
        let importance = columns.importance.map_or(Ok(1.0), |k| table.non_negative(k))?;
        let reward = rewards.iter().map(|reward| reward / rewards.len() as f64).sum();
        let step = Transition::new(&observation, reward, &next_observation)
            .with_ending(columns.ending(&table)?)
            .with_importance(importance);

        let agent = columns.agent.map_or(Ok(0), |column| agents.id(&table, column))?;
        if agent == logs.len() {
            table.within("the number of agents", &[agent + 1], limits::AGENTS)?;
            logs.push(Transitions::new());
        }
        if let Some(column) = columns.episode
            && episodes.changes(&table, column, agent)?
        {
            logs[agent].end_episode();
        }
        logs[agent].push(step).map_err(|error| table.error_at(Some(table.line()), None, error))?;
        own_rewards.iter_mut().zip(&rewards).for_each(|(own, &reward)| own.push(reward));
    }

    if let Some(line) = episodes.first_return {
        let cause = "an episode goes on here after rows of another; each change of `episode` was \
                     read as the end of one, which cuts eligibility traces, so sort each agent's \
                     rows by episode";
        table.warn(Some(line), cause);
    }
    if let Some(cause) = reset::suspicion(&logs) {
        table.warn(None, cause);
    }
    agents.warn_of_slips(&mut table, "agents");
    let mut names: Vec<String> = (0..own_rewards.len()).map(|k| k.to_string()).collect();
    if columns.agent.is_some() {
        let take = |id: usize| (agents.get(id).to_owned(), std::mem::take(&mut logs[id]));
        (names, logs) = agents.order().into_iter().map(take).unzip();
    }
    Ok(Log { logs, rewards: own_rewards, names, warnings: table.finish()? })
}

fn fill(values: &mut [f64], table: &Table, columns: &[usize]) -> Result<()> {
    for (value, &column) in values.iter_mut().zip(columns) {
        *value = table.number(column)?;
    }
    Ok(())
}

/// Follows which episode each agent is in.
#[derive(Default)]
struct Episodes {
    names: Names,
    current: Vec<Option<usize>>,
    /// Each agent with the episodes that it has left.
    left: HashSet<(usize, usize)>,
    /// The first line on which an agent returns to one of those.
    first_return: Option<u64>,
}

impl Episodes {
    /// Whether the current row is in another episode than the agent's last row.
    fn changes(&mut self, table: &Table, column: usize, agent: usize) -> Result<bool> {
        let episode = self.names.id(table, column)?;
        if agent >= self.current.len() {
            self.current.resize(agent + 1, None);
        }
        let before = self.current[agent].replace(episode).filter(|&before| before != episode);
        let Some(before) = before else { return Ok(false) };
        self.left.insert((agent, before));
        if self.left.contains(&(agent, episode)) {
            self.first_return.get_or_insert(table.line());
        }
        Ok(true)
    }
}
