//! Parsing a log's rows, several batches at a time.
//!
//! Where batches end depends on the file alone, so the threads change neither result nor error.

#[cfg(feature = "parallel")]
use rayon::prelude::*;

use super::columns::Columns;
use crate::error::Result;
use crate::experience::Ending;
use crate::io::names::Names;
use crate::io::table::Table;

/// Batches parsed side by side.
const FORKS: usize = 16;
/// Rows read in turn before another try at forking.
const ROWS_IN_TURN: usize = 64;

/// Consecutive rows.
#[derive(Default)]
pub(super) struct Batch {
    /// For each row its observation, its rewards and its next observation.
    pub numbers: Vec<f64>,
    pub rows: Vec<Row>,
    pub agents: Names,
    pub episodes: Names,
}

pub(super) struct Row {
    pub line: u64,
    /// Ids among the batch's own names; 0 where there is no such column.
    pub agent: usize,
    pub episode: usize,
    pub importance: f64,
    pub ending: Ending,
}

/// Fills `batches` with the next rows, reusing their memory. There is none at the end of the file.
pub(super) fn next(table: &mut Table, columns: &Columns, batches: &mut Vec<Batch>) -> Result<()> {
    let forks = std::iter::from_fn(|| table.fork().transpose());
    let mut forks: Vec<Table> = forks.take(FORKS).collect::<Result<_>>()?;
    batches.resize_with(forks.len().max(1), Batch::default);
    if forks.is_empty() {
        parse(table, columns, ROWS_IN_TURN, &mut batches[0])?;
        batches.retain(|batch| !batch.rows.is_empty());
        return Ok(());
    }
    #[cfg(feature = "parallel")]
    let each = forks.par_iter_mut().zip(batches);
    #[cfg(not(feature = "parallel"))]
    let each = forks.iter_mut().zip(batches);
    let outcomes: Vec<_> =
        each.map(|(fork, batch)| parse(fork, columns, usize::MAX, batch)).collect();
    forks.into_iter().for_each(|fork| table.join(fork));
    outcomes.into_iter().collect()
}

fn parse(table: &mut Table, columns: &Columns, most: usize, batch: &mut Batch) -> Result<()> {
    // The vectors' lengths would share a cache line with another thread's if left in the batch.
    let Batch { mut numbers, mut rows, .. } = std::mem::take(batch);
    numbers.clear();
    rows.clear();
    let (mut agents, mut episodes) = (Names::default(), Names::default());
    let inputs = columns.observation.len();
    while rows.len() < most && table.advance()? {
        // A step mostly starts where the last one ended, and comparing is cheaper than parsing.
        for (&column, &earlier) in columns.observation.iter().zip(&columns.next_observation) {
            let is_known = !rows.is_empty() && table.repeats(column, earlier);
            let value =
                if is_known { numbers[numbers.len() - inputs] } else { table.number(column)? };
            numbers.push(value);
        }
        for group in [&columns.rewards, &columns.next_observation] {
            for &column in group {
                numbers.push(table.number(column)?);
            }
        }
        let ending = columns.ending(table)?;
        let mut row = Row { line: table.line(), agent: 0, episode: 0, importance: 1.0, ending };
        if let Some(column) = columns.agent {
            row.agent = agents.id(table, column)?;
        }
        if let Some(column) = columns.episode {
            row.episode = episodes.id(table, column)?;
        }
        if let Some(column) = columns.importance {
            row.importance = table.non_negative(column)?;
        }
        rows.push(row);
    }
    *batch = Batch { numbers, rows, agents, episodes };
    Ok(())
}
