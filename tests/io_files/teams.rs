//! Episodes that each have a log of their own.

use dpeval::Result;
use dpeval::experience::Ending::Terminated;
use dpeval::io::{Endings, Log, LogReader, LogSource};

use crate::assert_refused;
use crate::endings::{endless, plain, told};
use crate::layouts::{Step, Table, climb, meaning, meant};
use crate::unmarked::corridor;

fn episodes(log: &[Step], names: &[&'static str]) -> Vec<Table> {
    log.chunk_by(|a, b| a.episode == b.episode).map(|steps| Table::of(steps, names)).collect()
}

fn read(reader: &LogReader, tables: &[Table]) -> Result<Log> {
    reader.read_sources(&Vec::from_iter(tables.iter().map(|table| LogSource::Frame(table))))
}

#[test]
fn the_last_row_of_a_lone_episode_is_an_ending() {
    for log in [climb(0, 1000), corridor(0, 30, 1000)] {
        let files = episodes(&log, &["next_obs"]);
        assert_refused(read(&plain(), &files), "give --endings terminated");
        for rule in [Endings::Terminated, Endings::Limit(1000)] {
            assert!(meaning(&read(&told(rule), &files).unwrap()) == meant(&log));
        }
        let agents = log.iter().map(|step| step.episode as f64);
        let table = Table::of(&log, &["next_obs"]).with("agent", agents);
        assert_refused(table.read(&plain()), "give --endings terminated");
        assert!(meaning(&table.read(&told(Endings::Terminated)).unwrap()) == meant(&log));
    }
    let log = climb(0, 1000);
    assert_refused(read(&plain(), &episodes(&log, &[])), "add a column `terminated`");
    assert!(meaning(&read(&plain(), &episodes(&log, &["terminated"])).unwrap()) == meant(&log));
}

#[test]
fn unequal_parts_of_a_task_that_goes_on_are_no_episodes() {
    let log = endless();
    let parts = log.chunk_by(|a, b| a.count.isqrt() == b.count.isqrt());
    let files = Vec::from_iter(parts.map(|steps| Table::of(steps, &["next_obs"])));
    assert!(meaning(&read(&plain(), &files).unwrap()) == meant(&log));
}

#[test]
fn a_time_limit_shows_across_the_files() {
    let mut log = climb(0, 19);
    // A task that is over just at the limit cannot be told from a cut.
    let doubtful = |step: &&Step| step.count == 18 && step.ending == Terminated;
    let doubtful = Vec::from_iter(log.iter().filter(doubtful).map(|step| step.episode));
    log.retain(|step| !doubtful.contains(&step.episode));
    let files = episodes(&log, &["next_obs", "done"]);
    assert_refused(read(&plain(), &files), "--endings limit:19");
    assert!(meaning(&read(&told(Endings::Limit(19)), &files).unwrap()) == meant(&log));
    let over = climb(0, 1000);
    assert!(
        meaning(&read(&plain(), &episodes(&over, &["next_obs", "done"])).unwrap()) == meant(&over)
    );
}

#[test]
fn episodes_that_every_agent_logs_make_no_pile() {
    let log = climb(0, 1000);
    let all = log.repeat(3);
    let files = vec![Table::of(&log, &["next_obs", "done"]); 3];
    assert!(meaning(&read(&plain(), &files).unwrap()) == meant(&all));
    let agents = (0..all.len()).map(|row| (row / log.len()) as f64);
    let table = Table::of(&all, &["next_obs", "done"]).with("agent", agents);
    assert!(meaning(&table.read(&plain()).unwrap()) == meant(&all));

    let cut = vec![Table::of(&climb(0, 19), &["next_obs", "done"]); 3];
    assert_refused(read(&plain(), &cut), "--endings limit:19");
}

#[test]
fn a_pile_in_one_small_file_counts_only_if_the_others_make_it_unlikely() {
    let log = Vec::from_iter((0..5).flat_map(|seed| climb(seed, 1000)));
    let parts = log.chunk_by(|a, b| a.episode / 4 == b.episode / 4);
    let mut files = Vec::from_iter(parts.map(|steps| Table::of(steps, &["next_obs", "done"])));
    assert!(files.iter().any(|file| file.read(&plain()).is_err()));
    assert!(meaning(&read(&plain(), &files).unwrap()) == meant(&log));
    files.push(Table::of(&climb(0, 9), &["next_obs", "done"]));
    assert_refused(read(&plain(), &files), "--endings limit:9");
}

#[test]
fn lengths_that_lost_rows_have_made_meaningless_make_no_pile_across_the_files() {
    let parts = [0, 1].map(|seed| Vec::from_iter(climb(seed, 1000).into_iter().step_by(3)));
    let files = parts.each_ref().map(|steps| Table::of(steps, &["next_obs", "done"]));
    assert!(meaning(&read(&plain(), &files).unwrap()) == meant(parts.iter().flatten()));
}
