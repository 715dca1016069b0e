//! A log that is a table of text, parsed several batches at a time.
//!
//! Where batches end depends on the file alone, so the threads change neither result nor error.

#[cfg(feature = "parallel")]
use rayon::prelude::*;

use super::batch::{Batch, Row, WATCHED_ROWS, Widths, join, watched_number};
use super::columns::{LogColumns, goes_on};
use super::layout::Layout;
use super::marks::Marks;
use super::roles::Role;
use super::search::{self, ColumnError, Given, is_known, is_position};
use super::streams::{FileRows, Vocabulary};
use crate::base::error::{Error, Result};
use crate::io::names::Names;
use crate::io::table::value::{self, is_missing, is_number};
use crate::io::table::{Kind, Lines, Table, vector};

/// Batches parsed side by side.
const FORKS: usize = 8;
/// Rows read in turn before another try at forking.
const ROWS_IN_TURN: usize = 64;

pub(super) fn read(lines: Lines, given: &Given, words: &mut Vocabulary) -> Result<FileRows> {
    let path = lines.path().to_owned();
    let mut table = open(lines, given)?;
    let columns = search::find(table.keys(), table.width(), given)
        .map_err(|ColumnError { column, cause }| table.error_in_header(column, cause))?;
    let mut named = columns.observation.iter().chain(&columns.rewards);
    if let Some(cause) = named.find_map(|&k| value::undecoded(table.keys().get(k)?)) {
        return Err(table.error_in_header(None, cause));
    }
    table.advance()?;
    let parser = Parser::new(&table, &columns)?;
    let mut rows = FileRows::new(&path, table.keys(), &columns, parser.widths)?;
    let width = |column: usize| {
        let mut numbers = Vec::new();
        table.vector(column, &mut numbers).map_or(1, |()| numbers.len())
    };
    rows.layout = Layout::new(table.keys(), columns.observation.iter().map(|&k| (k, width(k))));
    let (mut ready, mut coming) = (vec![Batch::default()], Vec::new());
    parser.row(&table, &mut ready[0], &mut false)?;
    while !ready.is_empty() {
        let is_large = ready.len() > 1;
        let mut add = || ready.iter_mut().try_for_each(|batch| rows.add(batch, words));
        let mut parse = || parser.next(&mut table, &mut coming);
        let (added, parsed) = if is_large { join(add, parse) } else { (add(), parse()) };
        added.and(parsed)?;
        std::mem::swap(&mut ready, &mut coming);
    }
    rows.warnings.extend(table.finish()?);
    Ok(rows)
}

fn open(lines: Lines, given: &Given) -> Result<Table> {
    let states_alone = search::wants_states_alone(given);
    let place = |role: Role| {
        let names = &given.iter().find(|given| given.0 == role)?.1;
        let first: usize = names.first()?.trim().parse().ok()?;
        names.iter().all(|name| is_position(name)).then_some(first.saturating_sub(1))
    };
    // With these two placed, no header is needed, and a row of names must not be taken for one.
    let reward =
        place(Role::Obs).and_then(|obs| place(Role::Reward).or(states_alone.then_some(obs)));
    let starts_bare = |cells: &[&[u8]]| {
        // pandas numbers the columns of an array from 0.
        let filled = cells.iter().skip_while(|cell| cell.is_empty());
        let is_numbering = filled.zip(0..).all(|(cell, k)| *cell == k.to_string().as_bytes());
        let cell = reward.and_then(|column| cells.get(column));
        (cells.len() > 1 || states_alone)
            && !is_numbering
            && cell.is_some_and(|cell| is_number(cell) || vector::is_vector(cell))
    };
    let kind = Kind {
        // One name is little evidence, so it must not be the rest of a line that was cut wrongly.
        knows: &|key| {
            reward.is_none() && is_known(key, given) && !(states_alone && key.contains([',', ';']))
        },
        starts_bare: &starts_bare,
        fewest: if states_alone { 1 } else { 2 },
        needs: if states_alone {
            "obs_0, state, or their like; give the columns' names, or without a header their \
             places, as in --column obs=1,2"
        } else {
            "obs_0, reward and next_obs_0, or their like; give the columns' names, or without \
             a header their places, as in --column obs=1,2 --column reward=3 --column next_obs=4,5"
        },
    };
    Table::over(lines, &kind)
}

struct Parser<'a> {
    columns: &'a LogColumns,
    widths: Widths,
    /// Whether each column of the state, the rewards and the next state holds one number.
    is_plain: bool,
}

impl<'a> Parser<'a> {
    /// Learns the rows' form from the current one.
    fn new(table: &Table, columns: &'a LogColumns) -> Result<Self> {
        let is_name = |columns: &[usize]| {
            matches!(*columns, [column] if {
                let cell = table.cell(column);
                !is_missing(cell) && !is_number(cell) && !vector::is_vector(cell)
            })
        };
        let width = |columns: &[usize]| {
            let mut numbers = Vec::new();
            columns.iter().try_for_each(|&column| table.vector(column, &mut numbers))?;
            Ok::<_, Error>(numbers.len())
        };
        let LogColumns { observation, next_observation, rewards, action, .. } = columns;
        let named_states =
            observation.len() == 1 && (is_name(observation) || is_name(next_observation));
        let named_actions = is_name(action);
        let mut first_action = Vec::new();
        action.iter().for_each(|&column| read_action(table.cell(column), &mut first_action));
        let widths = Widths {
            state: if named_states { 1 } else { width(observation)? },
            rewards: width(rewards)?,
            action: first_action.len(),
            named_states,
            named_actions,
        };
        if named_states && next_observation.len() > 1 {
            return Err(table.not(observation[0], "a finite number"));
        }
        let is_plain = !named_states
            && [observation, next_observation].iter().all(|part| part.len() == widths.state)
            && rewards.len() == widths.rewards;
        Ok(Self { columns, widths, is_plain })
    }

    /// Fills `batches` with the next rows. There is none at the end of the file.
    fn next(&self, table: &mut Table, batches: &mut Vec<Batch>) -> Result<()> {
        let forks = std::iter::from_fn(|| table.fork().transpose());
        let mut forks: Vec<Table> = forks.take(FORKS).collect::<Result<_>>()?;
        batches.resize_with(forks.len().max(1), Batch::default);
        if forks.is_empty() {
            self.parse(table, ROWS_IN_TURN, &mut batches[0])?;
            batches.retain(|batch| !batch.rows.is_empty());
            return Ok(());
        }
        #[cfg(feature = "parallel")]
        let each = forks.par_iter_mut().zip(batches);
        #[cfg(not(feature = "parallel"))]
        let each = forks.iter_mut().zip(batches);
        let outcomes: Vec<_> =
            each.map(|(fork, batch)| self.parse(fork, usize::MAX, batch)).collect();
        forks.into_iter().for_each(|fork| table.join(fork));
        outcomes.into_iter().collect()
    }

    fn parse(&self, table: &mut Table, most: usize, shelved: &mut Batch) -> Result<()> {
        // The vectors' lengths would share a cache line with another thread's if left on the shelf.
        let (mut batch, mut follows) = (std::mem::take(shelved).emptied(), false);
        while batch.rows.len() < most && table.advance()? {
            self.row(table, &mut batch, &mut follows)?;
        }
        *shelved = batch;
        Ok(())
    }

    /// Adds the current row. `follows` says whether the batch ends in a next state as it was written.
    #[inline(always)]
    fn row(&self, table: &Table, batch: &mut Batch, follows: &mut bool) -> Result<()> {
        let Self { columns, widths, is_plain } = *self;
        let (start, numbers) = (batch.numbers.len(), &mut batch.numbers);
        let is_absent = |&column: &usize| is_missing(table.cell(column));
        let lacks_reward = !columns.rewards.is_empty()
            && !matches!(table.cell(columns.rewards[0]), [b'-' | b'0'..=b'9', ..])
            && columns.rewards.iter().chain(&columns.next_observation).all(is_absent);
        if is_plain {
            // A step mostly starts where the last one ended, and comparing is cheaper than parsing.
            for (&column, &earlier) in columns.observation.iter().zip(&columns.next_observation) {
                let value = match *follows && table.repeats(column, earlier) {
                    true => numbers[numbers.len() - widths.state],
                    false => table.entry(column)?,
                };
                numbers.push(value);
            }
        } else {
            self.state(table, &columns.observation, numbers, &mut batch.states)?;
        }
        let marks = columns.flags.marks(
            lacks_reward,
            |column| is_absent(&column),
            |column, role| {
                let flag = table.flag(column).or_else(|error| {
                    let discount = table.number(column).ok().filter(|_| role == Role::Continues);
                    discount.and_then(goes_on).ok_or(error)
                });
                flag.map_err(|error| doubted(error, role))
            },
        )?;
        let mut row = Row::new(table.line(), marks);
        let closes = marks.has(Marks::CLOSING);
        if closes && lacks_reward {
            numbers.resize(numbers.len() + widths.rewards, 0.0);
        } else if is_plain {
            for &column in &columns.rewards {
                numbers.push(table.number(column)?);
            }
        } else {
            read_part(table, &columns.rewards, widths.rewards, numbers)?;
        }
        match closes {
            true => numbers.resize(numbers.len() + widths.action, 0.0),
            false => self.action(table, numbers, &mut batch.actions),
        }

        *follows = !columns.next_observation.is_empty() && !closes;
        if *follows && marks.has(Marks::TERMINATED | Marks::DONE) {
            *follows = !columns.next_observation.iter().all(is_absent);
            row.marks |= Marks::NO_NEXT.when(!*follows);
        }
        if !*follows {
            numbers.extend_from_within(start..start + widths.state);
        } else if is_plain {
            for &column in &columns.next_observation {
                numbers.push(table.entry(column)?);
            }
        } else {
            self.state(table, &columns.next_observation, numbers, &mut batch.states)?;
        }

        if let Some(column) = columns.agent {
            row.agent = batch.agents.id(table, column).map_err(|e| doubted(e, Role::Agent))?;
        }
        if let Some(column) = columns.env {
            row.env = batch.envs.id(table, column).map_err(|e| doubted(e, Role::Env))?;
        }
        if let Some(column) = columns.episode {
            row.episode =
                batch.episodes.id(table, column).map_err(|e| doubted(e, Role::Episode))?;
        }
        if !closes {
            row.importance = columns.ratio.of_row(
                |column| table.non_negative(column),
                |column, cause| table.error(column, cause),
            )?;
        }
        if let Some(cell) = columns.step.map(|column| table.cell(column)) {
            row.counter =
                fast_float2::parse(cell).ok().or_else(|| value::number(cell)).unwrap_or(f64::NAN);
        }
        row.unread = batch.watch(&columns.watched, |watched| {
            let cell = table.cell(watched.column);
            let discount = || value::number(cell).filter(|_| watched.is_mask).and_then(goes_on);
            value::flag(cell).or_else(discount).or_else(|| is_missing(cell).then_some(false))
        });
        if columns.may_hide_episodes && row.line < WATCHED_ROWS {
            let cells = columns.watched.iter().map(|watched| table.cell(watched.column));
            batch.watched.extend(cells.map(watched_number));
        }
        batch.rows.push(row);
        Ok(())
    }

    fn state(
        &self,
        table: &Table,
        columns: &[usize],
        numbers: &mut Vec<f64>,
        names: &mut Names,
    ) -> Result<()> {
        if self.widths.named_states {
            return names.id(table, columns[0]).map(|id| numbers.push(id as f64));
        }
        read_part(table, columns, self.widths.state, numbers)
    }

    #[inline(always)]
    fn action(&self, table: &Table, numbers: &mut Vec<f64>, names: &mut Names) {
        let (columns, start) = (&self.columns.action, numbers.len());
        if self.widths.named_actions {
            return numbers.push(names.id(table, columns[0]).map_or(f64::NAN, |id| id as f64));
        }
        columns.iter().for_each(|&column| read_action(table.cell(column), numbers));
        if numbers.len() != start + self.widths.action {
            numbers.truncate(start);
            numbers.resize(start + self.widths.action, f64::NAN);
        }
    }
}

fn read_part(table: &Table, columns: &[usize], width: usize, numbers: &mut Vec<f64>) -> Result<()> {
    let start = numbers.len();
    columns.iter().try_for_each(|&column| table.vector(column, numbers))?;
    match numbers.len() - start {
        found if found == width => Ok(()),
        found => {
            let cause = format_args!("this has {found} numbers, but the first row sets {width}");
            Err(table.error(columns[0], cause))
        }
    }
}

/// Appends at least one number, which is NaN if the cell cannot be read.
#[inline(always)]
fn read_action(cell: &[u8], numbers: &mut Vec<f64>) {
    match *cell {
        [digit @ b'0'..=b'9'] => numbers.push(f64::from(digit - b'0')),
        _ if vector::is_vector(cell) => {
            let start = numbers.len();
            if vector::read(cell, numbers).is_err() || numbers.len() == start {
                numbers.push(f64::NAN);
            }
        }
        _ => numbers.push(vector::entry(cell).or_else(|| value::number(cell)).unwrap_or(f64::NAN)),
    }
}

/// A column that was found by its name may hold something else.
#[cold]
fn doubted(error: Error, role: Role) -> Error {
    let advise =
        |cause: &str| format!("{cause}; to leave the column unread, give --column {role}=");
    error.explained(crate::ErrorKind::BadFile, advise)
}
