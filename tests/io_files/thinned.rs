//! Logs that hold only a part of their episodes' rows, and so hide their lengths.

use dpeval::Rng;
use dpeval::experience::Ending::Terminated;
use dpeval::io::Endings;

use crate::assert_refused;
use crate::endings::{assert_read, plain, shuffled, thinned, told};
use crate::layouts::{Step, Table, climb, meaning, meant, walk};
use crate::unmarked::corridor;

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
    assert_refused(table.read(&plain()), "--endings truncated");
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

#[test]
fn rows_that_are_sorted_or_chosen_by_state_hide_the_lengths() {
    // No episode gets to 7 in four steps.
    let mut cut = corridor(0, 200, 4);
    let region = Vec::from_iter(cut.iter().copied().filter(|step| step.state[0] != 1.0));
    assert_refused(Table::of(&region, DONE).read(&plain()), "--endings truncated");
    cut.sort_by(|a, b| a.state[0].total_cmp(&b.state[0]));
    assert_refused(Table::of(&cut, DONE).read(&plain()), "--endings truncated");
    assert_read(&told(Endings::Limit(4)), &cut, &["next_obs", "done", "step"]);

    let mut over = corridor(0, 60, 1000);
    over.sort_by(|a, b| a.state[0].total_cmp(&b.state[0]));
    assert_read(&plain(), &over, DONE);
}

#[test]
fn every_third_row_hides_the_lengths_with_or_without_episodes() {
    let thirds = |log: Vec<Step>| Vec::from_iter(log.into_iter().step_by(3));
    for names in [DONE, &["next_obs", "done", "episode"]] {
        let cut = Table::of(&thirds(walk(0, 0.0, 50)), names);
        assert_refused(cut.read(&plain()), "--endings truncated");
        assert_refused(cut.read(&told(Endings::Limit(50))), "cannot count");
        assert_read(&plain(), &thirds(climb(0, 1000)), names);
    }
}

#[test]
fn the_first_episode_of_a_wrapped_buffer_is_no_termination() {
    let log = &walk(0, 0.0, 20)[7..];
    for names in [DONE, &["next_obs", "episode"]] {
        let found = Table::of(log, names).read(&told(Endings::Limit(20))).unwrap();
        assert!(meaning(&found) == meant(log[..12].iter().chain(&log[13..])));
    }
    let mut early = climb(0, 1000);
    early.retain(|step| step.episode == 0);
    assert_eq!(early[early.len() - 1].ending, Terminated);
    let slow = walk(0, 0.0, 100).into_iter().take(400).map(|step| Step {
        state: step.state.map(|x| x / 100.0),
        next: step.next.map(|x| x / 100.0),
        ..step
    });
    early.extend(slow);
    assert_read(&told(Endings::Limit(100)), &early, DONE);
}

#[test]
fn a_clock_in_the_state_shows_the_time_limit_of_a_sample() {
    let mut days = walk(0, 0.0, 24);
    for step in &mut days {
        step.state[1] = step.count as f64 / 24.0;
        step.next[1] = ((step.count + 1) % 24) as f64 / 24.0;
    }
    for cut in samples(&days) {
        assert_refused(Table::of(&cut, DONE).read(&plain()), "--endings truncated");
        assert_refused(Table::of(&cut, DONE).read(&told(Endings::Limit(24))), "cannot count");
        assert_read(&told(Endings::Truncated), &cut, DONE);
    }
    let mut timed = climb(0, 1000);
    for step in &mut timed {
        step.state[1] = step.count as f64;
        step.next[1] = step.state[1] + 1.0;
    }
    samples(&timed).iter().for_each(|over| assert_read(&plain(), over, DONE));
}
