//! Endings that no column marks, or that too few episodes have to make a pile.

use dpeval::Rng;
use dpeval::experience::Ending::{self, Terminated, Truncated};
use dpeval::io::{Autoreset, Endings, LogReader, Role};

use crate::endings::{assert_read, endless, plain, shuffled, told};
use crate::layouts::{Step, Table, climb, meaning, meant, walk, with_closing_rows};
use crate::{assert_refused, steps};

/// A walk on 0 to 7 from the state 2, which is over at 7 and cut after `limit` steps.
pub fn corridor(seed: u64, episodes: usize, limit: usize) -> Vec<Step> {
    let rng = &mut Rng::new(seed);
    let mut log = Vec::new();
    for episode in 0..episodes {
        let mut state = [2.0, 1.0];
        for count in 0..limit {
            let next = [f64::max(state[0] + [-1.0, 1.0][rng.below(2)], 0.0), 1.0];
            let ending = Ending::from_flags(next[0] == 7.0, count + 1 == limit);
            log.push(Step { episode, count, state, reward: -1.0, next, ending });
            state = next;
            if ending.ends_episode() {
                break;
            }
        }
    }
    log
}

#[test]
fn resets_are_seen_without_next_states_or_any_column() {
    for seed in 0..8 {
        let cut = Table::of(&walk(seed, 0.0, 20), &[]);
        assert_refused(cut.read(&plain()), "start anew after every 20 steps");
        let mixed = walk(seed, 0.02, 30);
        assert_refused(Table::of(&mixed, &["terminated"]).read(&plain()), "add a column `episode`");
        let found = Table::of(&mixed, &["terminated", "episode"]).read(&plain()).unwrap();
        let whole = mixed[..mixed.len() - 1].iter().filter(|step| step.ending != Truncated);
        assert!(meaning(&found) == meant(whole));
        let goes_on = LogReader::new().column(Role::Episode, [""; 0]);
        assert_eq!(steps(&cut.read(&goes_on).unwrap()).len(), 801);
    }
    let log = endless();
    assert!(meaning(&Table::of(&log, &[]).read(&plain()).unwrap()) == meant(&log[..598]));
}

#[test]
fn same_step_resets_are_seen_without_their_flag() {
    for mut log in [walk(0, 0.02, 30), walk(1, 0.0, 20), corridor(0, 60, 9), corridor(0, 60, 4)] {
        let uncut = meant(log.iter().filter(|step| step.ending != Truncated));
        for row in 0..log.len() {
            if log[row].ending.ends_episode() {
                log[row].next = log[(row + 1) % log.len()].state;
            }
        }
        let bare = Table::of(&log, &["next_obs", "terminated"]);
        assert_refused(bare.read(&plain()), "add the columns `terminated` and `truncated`");
        assert_eq!(
            steps(&bare.read(&plain().autoreset(Autoreset::None)).unwrap()).len(),
            log.len()
        );
        let whole = Table::of(&log, &["next_obs", "terminated", "truncated"]);
        assert!(meaning(&whole.read(&plain().autoreset(Autoreset::SameStep)).unwrap()) == uncut);
    }
}

#[test]
fn shuffled_rows_without_flags_show_their_dead_ends() {
    let log = shuffled(&corridor(0, 30, 1000));
    assert_refused(Table::of(&log, &["next_obs"]).read(&plain()), "add a column `terminated`");
    assert_read(&plain(), &log, &["next_obs", "terminated"]);
    let found = Table::of(&log, &["next_obs"]).read(&told(Endings::Truncated)).unwrap();
    assert!(steps(&found).iter().all(|step| step.3 != Terminated));
}

#[test]
fn a_flagged_step_that_is_also_taken_without_the_flag_is_doubted() {
    for seed in 0..8 {
        let mut log = corridor(seed, 12, 1000);
        assert_read(&plain(), &log, &["next_obs", "done"]);
        assert_read(&plain(), &shuffled(&log), &["next_obs", "done"]);
        // The limit cuts the longest episode alone.
        let limit = log.iter().map(|step| step.count).max().unwrap() - 3;
        log.retain(|step| step.count < limit);
        for step in log.iter_mut().filter(|step| step.count + 1 == limit) {
            step.ending = Ending::from_flags(step.ending == Terminated, true);
        }
        assert_refused(
            Table::of(&log, &["next_obs", "done"]).read(&plain()),
            &format!("limit:{limit}"),
        );
        let mixed = shuffled(&log);
        assert_refused(
            Table::of(&mixed, &["next_obs", "done"]).read(&plain()),
            "add a column `truncated`",
        );
        assert_read(&plain(), &mixed, &["next_obs", "done", "truncated"]);
    }
}

#[test]
fn a_cut_that_arrives_at_the_start_shows_no_jump_and_is_still_counted() {
    let mut log = corridor(1, 60, 4);
    log.pop();
    assert!(log.iter().any(|step| step.ending == Truncated && step.next == log[0].state));
    assert_refused(Table::of(&log, &["next_obs"]).read(&plain()), "--endings limit:");
    assert_read(&told(Endings::Limit(4)), &log, &["next_obs"]);
}

#[test]
fn a_few_copies_of_the_state_at_cuts_are_no_chance() {
    let mut log = corridor(2, 6, 5);
    log.iter_mut().filter(|step| step.ending == Truncated).for_each(|step| step.next = step.state);
    let found = Table::of(&log, &["next_obs", "terminated", "truncated"]).read(&plain()).unwrap();
    assert!(meaning(&found) == meant(log.iter().filter(|step| step.ending != Truncated)));
}

#[test]
fn a_flag_for_one_kind_of_ending_does_not_hide_the_other() {
    let over = climb(0, 1000);
    assert_refused(Table::of(&over, &["truncated"]).read(&plain()), "add a column `episode`");
    let mixed = Table::of(&shuffled(&over), &["next_obs", "truncated"]);
    assert_refused(mixed.read(&plain()), "add a column `terminated`");
    assert_refused(mixed.read(&told(Endings::Terminated)), "nothing shows where episodes end");

    let cut = walk(0, 0.0, 20);
    let never_done = Table::of(&cut, &[]).with("done", vec![0.0; cut.len()]);
    assert_refused(never_done.read(&plain()), "start anew after every 20 steps");
    assert_read(&plain(), &shuffled(&cut), &["next_obs", "truncated"]);
}

#[test]
fn episodes_that_swing_alike_hide_no_resets() {
    let rng = &mut Rng::new(0);
    let mut log = Vec::new();
    for episode in 0..40 {
        let (steps, phase) = (60 + episode, 0.1 * rng.uniform());
        let at = |count: usize| {
            let (time, width) = (0.7 * count as f64 + phase, (count as f64 / 10.0).exp().min(50.0));
            let swell = if count / 10 == 4 { 4.0 } else { 1.0 };
            [width * swell * time.sin(), width * swell * (time + 0.3).sin()]
        };
        log.extend((0..steps).map(|count| {
            let ending = Ending::from_flags(count + 1 == steps, false);
            Step { episode, count, state: at(count), reward: -1.0, next: at(count + 1), ending }
        }));
    }
    for flag in ["terminated", "done"] {
        assert_read(&plain(), &log, &["next_obs", flag]);
    }
}

#[test]
fn environments_in_turn_are_seen_without_next_states() {
    let logs = [0, 1, 2, 3].map(|seed| climb(seed, 1000)[..900].to_vec());
    let woven = Vec::from_iter((0..3600).map(|row| logs[row % 4][row / 4]));
    let table = Table::of(&woven, &["terminated", "truncated"]);
    assert_refused(table.read(&plain()), "as when 4 environments take turns");
    assert!(table.read(&plain().column(Role::Env, [""; 0])).is_ok());
    let found = table.with("env", (0..3600).map(|row| f64::from(row % 4))).read(&plain()).unwrap();
    let known =
        logs.iter().flat_map(|log| &log[..899 + usize::from(log[899].ending == Terminated)]);
    assert!(meaning(&found) == meant(known));

    // A quarter turn a step also comes back after four rows.
    let rng = &mut Rng::new(0);
    let mut swing = endless();
    for row in 0..swing.len() {
        let state = if row == 0 { [0.5, 0.5] } else { swing[row - 1].next };
        let next = [-state[1], state[0]].map(|x| 0.99 * x + 0.2 * (rng.uniform() - 0.5));
        swing[row] = Step { state, next, ..swing[row] };
    }
    assert!(meaning(&Table::of(&swing, &[]).read(&plain()).unwrap()) == meant(&swing[..598]));
}

#[test]
fn a_row_for_the_reset_shows_that_the_rewards_are_a_row_late() {
    for log in [climb(0, 1000), corridor(0, 30, 1000)] {
        let names = ["episode", "terminated"];
        let mut late = Table::of(&with_closing_rows(&log, 0.0, true), &names);
        late.column("reward").rotate_right(1);
        assert_refused(late.read(&plain()), "move the rewards one row earlier");
        let moved = Table::of(&with_closing_rows(&log, f64::NAN, true), &names);
        assert!(meaning(&moved.read(&plain()).unwrap()) == meant(&log));
    }
    let mut free_start = corridor(0, 30, 1000);
    free_start.iter_mut().for_each(|step| step.reward = step.state[0] - 2.0);
    assert_read(&plain(), &free_start, &["episode", "terminated"]);
}

#[test]
fn a_queue_that_ends_empty_is_no_unfilled_buffer() {
    let length = |count: usize| [[0.0, 0.0, 0.0, 1.5, 2.25, 0.5][count % 6], 0.0];
    let queue =
        |step: Step| Step { state: length(step.count), reward: -length(step.count)[0], ..step };
    let mut log = Vec::from_iter(endless().into_iter().map(queue).take(63));
    assert_eq!(steps(&Table::of(&log, &["episode"]).read(&plain()).unwrap()).len(), 62);
    log.extend([log[0]; 40]);
    assert_refused(Table::of(&log, &["episode"]).read(&plain()), "not full");
}

#[test]
fn a_goal_that_holds_until_the_limit_is_no_reset() {
    let mut log = walk(0, 0.0, 30);
    for step in &mut log {
        [step.state, step.next] =
            [step.count, step.count + 1].map(|count| [count.min(3) as f64, 1.0]);
        step.reward = f64::from(step.count >= 3);
    }
    let names = ["next_obs", "done"];
    assert_refused(Table::of(&log, &names).read(&plain()), "--endings limit:30");
    assert_read(&told(Endings::Limit(30)), &log, &names);
}
