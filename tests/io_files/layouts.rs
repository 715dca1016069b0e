//! One random log in every layout, with and without each piece of evidence for its endings.

use std::ops::Range;

use dpeval::experience::Ending::{self, Continuing, Terminated, Truncated};
use dpeval::io::{Cells, Frame, Log, LogReader, LogSource, Role};
use dpeval::{Result, Rng};

use crate::{steps, with_reader};

#[derive(Clone, Copy)]
pub struct Step {
    pub episode: usize,
    pub count: usize,
    pub state: [f64; 2],
    pub reward: f64,
    pub next: [f64; 2],
    pub ending: Ending,
}

/// Forty episodes of a drifting walk, which fails with the chance `hazard` a step or is cut after `limit`
/// steps, and then two steps of an unfinished one.
pub fn walk(seed: u64, hazard: f64, limit: usize) -> Vec<Step> {
    let rng = &mut Rng::new(seed);
    let mut log = Vec::new();
    for episode in 0..=40 {
        let mut state = [rng.uniform(), rng.uniform()];
        for count in 0..if episode == 40 { 2 } else { limit } {
            let next = [state[0] + 0.5 + rng.uniform(), state[1] + rng.uniform() - 0.5];
            let is_cut = count + 1 == limit;
            let ending =
                Ending::from_flags(episode < 40 && !is_cut && rng.uniform() < hazard, is_cut);
            log.push(Step { episode, count, state, reward: 1.0 + rng.uniform(), next, ending });
            state = next;
            if ending.ends_episode() {
                break;
            }
        }
    }
    log
}

/// Sixty episodes of a walk that is over once it passes 6, and is cut after `limit` steps.
pub fn climb(seed: u64, limit: usize) -> Vec<Step> {
    let rng = &mut Rng::new(seed);
    let mut log = Vec::new();
    for episode in 0..60 {
        let mut state = [rng.uniform(), rng.uniform()];
        for count in 0..limit {
            let next = [state[0] + rng.uniform() - 0.2, state[1] + 0.2 * rng.uniform() - 0.1];
            let ending = Ending::from_flags(next[0] > 6.0, count + 1 == limit);
            log.push(Step { episode, count, state, reward: 1.0 + rng.uniform(), next, ending });
            state = next;
            if ending.ends_episode() {
                break;
            }
        }
    }
    log
}

/// Named arrays: the length of a row, and the entries. NaN is an empty cell.
#[derive(Clone, Default)]
pub struct Table(pub Vec<(&'static str, usize, Vec<f64>)>);

impl Frame for Table {
    fn name(&self) -> &str {
        "table"
    }

    fn columns(&self) -> Vec<String> {
        self.0.iter().map(|column| column.0.into()).collect()
    }

    fn shape(&self, column: usize) -> Result<Vec<usize>> {
        let (_, width, entries) = &self.0[column];
        Ok([entries.len() / width].into_iter().chain((*width > 1).then_some(*width)).collect())
    }

    fn cells(&self, column: usize, rows: Range<usize>) -> Result<Cells> {
        let (_, width, entries) = &self.0[column];
        Ok(Cells::Numbers(entries[rows.start * width..rows.end * width].to_vec()))
    }
}

impl Table {
    /// The state, the reward, and these further columns.
    pub fn of(log: &[Step], names: &[&'static str]) -> Self {
        let cell = |step: &Step, name: &str| match name {
            "obs" => step.state.to_vec(),
            "next_obs" | "next.obs" => step.next.to_vec(),
            "reward" | "next.reward" | "next_reward" => vec![step.reward],
            "episode" => vec![step.episode as f64],
            "step" | "t" => vec![step.count as f64],
            "discount" => vec![if step.ending == Terminated { 0.0 } else { 0.99 }],
            _ => vec![f64::from(match name {
                "terminated" | "next.terminated" | "next_terminated" | "is_terminal" | "fell" => {
                    step.ending == Terminated
                }
                "truncated" | "next.truncated" | "next_truncated" | "timeouts" => {
                    step.ending == Truncated
                }
                "done" | "dones" | "terminals" | "next.done" | "next_done" | "is_last" => {
                    step.ending.ends_episode()
                }
                "not_done" => step.ending == Continuing,
                "continues" | "masks" | "alive" => step.ending != Terminated,
                "first" | "is_first" | "fresh" => step.count == 0,
                _ => panic!("{name}"),
            })],
        };
        let column = |&name: &&'static str| {
            (
                name,
                cell(&log[0], name).len(),
                log.iter().flat_map(|step| cell(step, name)).collect(),
            )
        };
        Self(["obs", "reward"].iter().chain(names).map(column).collect())
    }

    pub fn column(&mut self, name: &str) -> &mut Vec<f64> {
        &mut self.0.iter_mut().find(|column| column.0 == name).unwrap().2
    }

    pub fn with(mut self, name: &'static str, entries: impl IntoIterator<Item = f64>) -> Self {
        self.0.push((name, 1, entries.into_iter().collect()));
        self
    }

    pub fn read(&self, reader: &LogReader) -> Result<Log> {
        reader.read_sources(&[LogSource::Frame(self)])
    }

    pub fn text(&self, is_json: bool) -> String {
        let line = |row: usize| {
            let cells = self.0.iter().map(|(name, width, entries)| {
                let cell = match entries[row * width..][..*width] {
                    [entry] if entry.is_nan() => if is_json { "null" } else { "" }.into(),
                    [entry] => entry.to_string(),
                    ref vector => format!("{vector:?}"),
                };
                if is_json { format!("\"{name}\": {cell}") } else { cell }
            });
            let cells = Vec::from_iter(cells);
            if is_json { format!("{{{}}}\n", cells.join(", ")) } else { cells.join("\t") + "\n" }
        };
        let header = if is_json { String::new() } else { self.columns().join("\t") + "\n" };
        header + &String::from_iter((0..self.0[1].2.len()).map(line))
    }
}

/// What the values depend on: each state and reward, and the next state unless it is worthless.
pub type Meaning = Vec<(Vec<f64>, f64, Option<Vec<f64>>)>;

pub fn meaning(log: &Log) -> Meaning {
    let steps = steps(log).into_iter();
    steps
        .map(|(state, reward, next, ending)| {
            (state, reward, (ending != Terminated).then_some(next))
        })
        .collect()
}

pub fn meant<'a>(log: impl IntoIterator<Item = &'a Step>) -> Meaning {
    let next = |step: &Step| (step.ending != Terminated).then(|| step.next.to_vec());
    log.into_iter().map(|step| (step.state.to_vec(), step.reward, next(step))).collect()
}

/// The log with a row after each ending that holds the final state, and the flags if they `move_on`.
pub fn with_closing_rows(log: &[Step], reward: f64, move_on: bool) -> Vec<Step> {
    let mut rows = Vec::new();
    for &step in log {
        let [own, later] =
            if move_on { [Continuing, step.ending] } else { [step.ending, Continuing] };
        rows.push(Step { ending: own, ..step });
        if step.ending.ends_episode() {
            rows.push(Step {
                count: step.count + 1,
                state: step.next,
                reward,
                ending: later,
                ..step
            });
        }
    }
    rows
}

/// Reads as a user would who knows the task, and so takes the first remedy whose condition holds.
fn remedied(read: impl Fn(&LogReader) -> Result<Log>, truth: &str, case: &str) -> Log {
    let reader = LogReader::new();
    let message = match read(&reader) {
        Ok(log) => return log,
        Err(error) => error.to_string(),
    };
    let columns =
        [(Role::Continues, "masks"), (Role::Continues, "discount"), (Role::Terminated, "fell")];
    let named =
        columns.iter().find(|(role, name)| message.contains(&format!("--column {role}={name}")));
    let reader = match named {
        Some(&(role, name)) => reader.column(role, [name]),
        None => {
            let is_named = message.contains(&format!("--endings {truth}"))
                || (truth.starts_with("limit") && message.contains("--endings limit:N"));
            assert!(is_named, "{case}: {message}");
            reader.endings(truth.parse().unwrap())
        }
    };
    read(&reader).unwrap_or_else(|error| panic!("{case}: {error}"))
}

/// Logs whose episodes all terminate, are all cut, or end in both ways, with the word that says so.
fn tasks() -> impl Iterator<Item = (Vec<Step>, String)> {
    (0..6).map(|seed| {
        let limit = 5 + seed as usize;
        match seed % 3 {
            0 => (walk(seed, 0.2, 1000), "terminated".into()),
            1 => (walk(seed, 0.0, limit), format!("limit:{limit}")),
            _ => (walk(seed, 0.08, limit), format!("limit:{limit}")),
        }
    })
}

#[test]
fn every_table_gives_the_log_or_a_remedy_that_does() {
    let flags: [&[&str]; 13] = [
        &[],
        &["terminated"],
        &["truncated"],
        &["terminated", "truncated"],
        &["done"],
        &["not_done"],
        &["terminals"],
        &["done", "timeouts"],
        &["done", "masks"],
        &["continues"],
        &["masks"],
        &["discount"],
        &["fell"],
    ];
    let mut turn = 0;
    for (log, truth) in tasks() {
        for (flags, chosen, form) in
            flags.iter().flat_map(|flags| (0..32).map(move |k| (flags, k / 4, k % 4)))
        {
            let signs = ["episode", "first", "step"].into_iter().enumerate();
            let mut names =
                Vec::from_iter(signs.filter(|sign| chosen >> sign.0 & 1 == 1).map(|sign| sign.1));
            names.extend(*flags);
            let table = match form {
                0 => Table::of(&log, &[&names[..], &["next_obs"]].concat()),
                1 => Table::of(&log, &names),
                _ => Table::of(&with_closing_rows(&log, f64::NAN, form == 2), &names),
            };
            // Without next states, only a column can show an ending.
            let shows = |ending: Ending| {
                let step = |ending| Table::of(&[Step { ending, ..log[0] }], flags).0;
                log.iter().all(|step| step.ending != ending) || step(ending) != step(Continuing)
            };
            if form == 1 && chosen == 0 && !(shows(Terminated) && shows(Truncated)) {
                continue;
            }
            let mut expected = log.clone();
            if form > 0 {
                expected.pop();
                expected.retain(|step| form > 1 || step.ending != Truncated);
            }
            turn += 1;
            let case = format!("{truth}, {names:?}, form {form}, container {}", turn % 3);
            let read = |reader: &LogReader| match turn % 3 {
                0 => table.read(reader),
                container => with_reader(reader, table.text(container == 1)),
            };
            let found = remedied(read, &truth, &case);
            assert!(meaning(&found) == meant(&expected), "{case}");
            let ends = steps(&found).iter().filter(|step| step.3.ends_episode()).count();
            assert_eq!(ends, 40 + usize::from(form > 0), "{case}");
        }
    }
}

#[test]
fn each_library_s_layout_gives_the_log_or_a_remedy_that_does() {
    for (log, truth) in tasks() {
        let whole = &log[..log.len() - 2];
        let check = |table: Table, expected: &[Step], case: &str| {
            let found = remedied(|reader| table.read(reader), &truth, case);
            assert!(meaning(&found) == meant(expected), "{truth}, {case}");
        };
        let never = || vec![0.0; log.len()];

        for names in [
            ["next.obs", "next.reward", "next.done", "next.terminated", "next.truncated"],
            ["next_obs", "next_reward", "next_done", "next_terminated", "next_truncated"],
        ] {
            let mut torchrl = Table::of(&log, &names);
            *torchrl.column("reward") = never();
            let torchrl = ["done", "terminated", "truncated"]
                .into_iter()
                .fold(torchrl, |table, name| table.with(name, never()));
            check(torchrl, &log, "TorchRL");
        }

        for reward in [0.0, f64::NAN, 99.0] {
            let rows = with_closing_rows(whole, reward, true);
            for names in [
                &["is_first", "is_last", "is_terminal"][..],
                &["is_last", "is_terminal"],
                &["is_first", "is_last"],
            ] {
                check(Table::of(&rows, names), whole, "RLDS");
            }
        }

        let ends = || whole.iter().enumerate().filter(|(_, step)| step.ending.ends_episode());
        let mut imitation =
            Table::of(whole, &[]).with("indices", ends().take(39).map(|(row, _)| row as f64 + 1.0));
        *imitation.column("obs") =
            with_closing_rows(whole, 0.0, true).iter().flat_map(|step| step.state).collect();
        let terminal = ends().map(|(_, step)| f64::from(step.ending == Terminated));
        check(imitation.clone().with("terminal", terminal), whole, "imitation");
        check(
            imitation.with("terminal", [1.0; 40]),
            whole,
            "imitation, with every ending terminal",
        );

        for names in [&["next_obs", "dones", "timeouts"][..], &["next_obs", "dones"]] {
            let mut unfilled = Table::of(&log, names);
            unfilled
                .0
                .iter_mut()
                .for_each(|(_, width, entries)| entries.extend(vec![0.0; 9 * *width]));
            check(unfilled.with("pos", [log.len() as f64]).with("full", [0.0]), &log, "a buffer");
        }
        let mut ring = log.clone();
        ring.rotate_right(17);
        let ring = Table::of(&ring, &["next_obs", "dones", "timeouts"]);
        check(ring.with("pos", [17.0]).with("full", [1.0]), &log, "a full buffer");
    }
}
