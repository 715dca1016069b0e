//! Logs that hold only a part of their episodes' rows, and so hide their lengths.

use dpeval::Rng;
use dpeval::io::Endings;

use crate::assert_refused;
use crate::endings::{assert_read, plain, shuffled, thinned, told};
use crate::layouts::{Step, Table, climb, walk};

const DONE: &[&str] = &["next_obs", "done"];

/// A random split of the rows, and as many rows drawn with replacement.
fn samples(log: &[Step]) -> [Vec<Step>; 2] {
    let rng = &mut Rng::new(3);
    [shuffled(&thinned(log, 0.2)), log.iter().map(|_| log[rng.below(log.len())]).collect()]
}

#[test]
fn a_sample_of_a_buffer_shows_its_time_limit_by_the_flagged_states() {
    for seed in 0..6 {
        for cut in samples(&walk(seed, 0.0, 60)) {
            assert_refused(Table::of(&cut, DONE).read(&plain()), "--endings truncated");
            assert_refused(Table::of(&cut, DONE).read(&told(Endings::Limit(60))), "cannot count");
            assert_read(&told(Endings::Truncated), &cut, DONE);
            assert_read(&told(Endings::Limit(60)), &cut, &["next_obs", "done", "step"]);
        }
        for mixed in samples(&climb(seed, 20)) {
            assert_refused(Table::of(&mixed, DONE).read(&plain()), "does not tell termination");
        }
        for over in samples(&climb(seed, 1000)) {
            assert_read(&plain(), &over, DONE);
            assert_refused(Table::of(&over, &["next_obs"]).read(&plain()), "no step leaves");
        }
    }
}

#[test]
fn a_few_rows_missing_from_a_buffer_make_no_terminations_under_a_limit() {
    let table = Table::of(&shuffled(&thinned(&walk(0, 0.0, 60), 0.01)), DONE);
    assert_refused(table.read(&plain()), "add a column `step`");
    assert_refused(table.read(&told(Endings::Limit(60))), "cannot count");
}

#[test]
fn a_time_limit_shows_although_a_third_of_the_rows_are_lost() {
    for seed in 0..6 {
        let cut = thinned(&walk(seed, 0.0, 130), 0.3);
        assert_refused(Table::of(&cut, DONE).read(&plain()), "--endings truncated");
        assert_read(&told(Endings::Truncated), &cut, DONE);
        assert_read(&plain(), &thinned(&climb(seed, 1000), 0.3), DONE);
    }
}

#[test]
fn lost_rows_without_a_flag_are_not_made_terminations() {
    let log = thinned(&walk(0, 0.0, 60), 0.2);
    for names in [&["next_obs"][..], &["next_obs", "step"]] {
        let table = Table::of(&log, names);
        assert_refused(table.read(&plain()), "give --endings truncated");
        assert_refused(table.read(&told(Endings::Limit(60))), "add a column `terminated`");
        assert_read(&told(Endings::Truncated), &log, names);
    }
    assert_refused(Table::of(&log, &["next_obs"]).read(&told(Endings::Terminated)), "seem lost");
}
