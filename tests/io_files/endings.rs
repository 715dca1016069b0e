//! Logs that cannot tell how their episodes end, that contradict themselves, or that only seem to.

use dpeval::Rng;
use dpeval::experience::Ending::{Continuing, Terminated, Truncated};
use dpeval::io::{Autoreset, Endings, LogReader, Role, read_log};

use crate::layouts::{Step, Table, meaning, meant, walk, with_closing_rows};
use crate::{Scratch, assert_refused, assert_warned, log, steps, with_reader};

pub fn plain() -> LogReader {
    LogReader::new()
}

pub fn told(endings: Endings) -> LogReader {
    LogReader::new().endings(endings)
}

pub fn shuffled(log: &[Step]) -> Vec<Step> {
    let rng = &mut Rng::new(1);
    let mut keyed = Vec::from_iter(log.iter().map(|&step| (rng.uniform(), step)));
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
    keyed.into_iter().map(|pair| pair.1).collect()
}

pub fn thinned(log: &[Step], lost: f64) -> Vec<Step> {
    let rng = &mut Rng::new(2);
    log.iter().copied().filter(|_| rng.uniform() >= lost).collect()
}

/// One episode that never ends.
pub fn endless() -> Vec<Step> {
    walk(3, 0.0, 600)[..599].to_vec()
}

#[track_caller]
pub fn assert_read(reader: &LogReader, log: &[Step], names: &[&'static str]) {
    let found = Table::of(log, names).read(reader).unwrap();
    assert!(meaning(&found) == meant(log), "{names:?}");
}

#[test]
fn the_kind_of_endings_is_parsed_and_printed() {
    for text in ["terminated", "truncated", "limit:200"] {
        assert_eq!(text.parse::<Endings>().unwrap().to_string(), text);
    }
    for text in ["limit", "limit:0", "limit:-1", "limit:2.5", "done"] {
        assert_refused(text.parse::<Endings>(), "terminated, truncated or limit:N");
    }
}

#[test]
fn each_sign_of_an_ending_needs_the_user_s_word() {
    let log = walk(0, 0.2, 1000);
    for (names, sign) in [
        (&["next_obs"][..], "does not start at the last one's next state"),
        (&["episode"], "`episode` changes"),
        (&["first"], "a flag marks the first rows"),
        (&["t"], "`t` restarts"),
    ] {
        let table = Table::of(&log, names);
        assert_refused(table.read(&plain()), sign);
        assert_refused(
            table.read(&plain()),
            "40 episodes end; if the task is over at each, give --endings",
        );
        assert_eq!(
            plain().read_states(dpeval::io::LogSource::Frame(&table)).unwrap().iter().count(),
            log.len()
        );
    }
}

#[test]
fn done_is_doubted_only_where_it_piles_up() {
    for seed in 0..20 {
        assert_read(&plain(), &walk(seed, 0.05, 1000), &["next_obs", "done"]);
        let cut = Table::of(&walk(seed, 0.03, 50), &["next_obs", "terminals"]);
        assert_refused(cut.read(&plain()), "--endings limit:50");
    }
    let mut finite = walk(0, 0.0, 6);
    assert_refused(
        Table::of(&finite, &["next_obs", "done"]).read(&told(Endings::Limit(5))),
        "has 6 steps",
    );
    finite
        .iter_mut()
        .filter(|step| step.ending == Truncated)
        .for_each(|step| step.ending = Terminated);
    assert_read(&plain(), &finite, &["next_obs", "terminated"]);
    assert_read(&told(Endings::Terminated), &finite, &["next_obs", "done"]);
    assert_read(&plain().column(Role::Terminated, ["done"]), &finite, &["next_obs", "done"]);
    let flagged = Table::of(&finite, &["next_obs", "terminated"]).read(&told(Endings::Truncated));
    assert_warned(flagged.unwrap().warnings(), "--endings is not used");
}

#[test]
fn shuffled_rows_stay_readable_and_still_show_a_time_limit() {
    let log = shuffled(&walk(0, 0.08, 9));
    for names in [&["terminated"][..], &["done", "timeouts", "episode"], &["continues", "step"]] {
        assert_read(&plain(), &log, &[names, &["next_obs"]].concat());
    }
    assert_read(&plain(), &shuffled(&endless()), &["next_obs", "step"]);
    assert_read(&plain(), &shuffled(&walk(0, 0.05, 1000)), &["next_obs", "done"]);
    for names in [&["next_obs", "done"][..], &["next_obs", "done", "step"]] {
        assert_refused(Table::of(&log, names).read(&plain()), "--endings limit:9");
        assert_read(&told(Endings::Limit(9)), &log, names);
    }
    assert_refused(
        Table::of(&log, &["next_obs", "masks"]).read(&plain()),
        "--column continues=masks",
    );
    for sign in ["episode", "first", "step"] {
        let table = Table::of(&log, &["next_obs", sign]);
        assert_refused(table.read(&told(Endings::Terminated)), "sort the rows");
        assert_read(&told(Endings::Truncated), &shuffled(&walk(0, 0.0, 9)), &["next_obs", sign]);
    }
    assert_refused(Table::of(&log, &["terminated", "step"]).read(&plain()), "sort them");
}

#[test]
fn lost_rows_are_no_endings() {
    for names in [&["next_obs"][..], &["next_obs", "step"], &["next_obs", "terminated"]] {
        let found = Table::of(&thinned(&endless(), 0.1), names).read(&plain()).unwrap();
        assert!(steps(&found).iter().all(|step| step.3 == Continuing), "{names:?}");
    }
    let log = thinned(&walk(0, 0.01, 30), 0.03);
    assert_read(&plain(), &log, &["next_obs", "terminated"]);
    assert_refused(Table::of(&log, &["next_obs", "done"]).read(&plain()), "add a column `step`");
    assert_refused(
        Table::of(&log, &["next_obs", "done", "step"]).read(&plain()),
        "--endings limit:30",
    );
    for seed in 0..8 {
        let cut = thinned(&walk(seed, 0.0, 100 + 20 * seed as usize), 0.1);
        assert_refused(
            Table::of(&cut, &["next_obs", "done"]).read(&plain()),
            "--endings truncated",
        );
        assert_read(&told(Endings::Truncated), &cut, &["next_obs", "done"]);
        assert_read(&plain(), &thinned(&walk(seed, 0.03, 1000), 0.1), &["next_obs", "done"]);
    }
    assert_read(&told(Endings::Limit(30)), &log, &["next_obs", "done", "step"]);

    // Without next states, the step before a lost row has lost its own.
    let log = thinned(&endless(), 0.1);
    let whole = log.windows(2).filter(|pair| pair[0].next == pair[1].state).map(|pair| &pair[0]);
    assert!(meaning(&Table::of(&log, &["step"]).read(&plain()).unwrap()) == meant(whole));
}

#[test]
fn a_task_that_goes_on_may_be_cut_into_pieces() {
    let mut log = endless();
    assert_read(&plain(), &log, &["next_obs", "episode", "first", "step"]);
    for step in &mut log {
        step.episode = step.count / 20;
        step.count %= 20;
        step.ending = if step.count == 19 { Truncated } else { Continuing };
    }
    let found = Table::of(&log, &["next_obs", "truncated", "episode"]).read(&plain()).unwrap();
    assert!(meaning(&found) == meant(&log) && found.warnings().is_empty());
    let found = Table::of(&log, &["next_obs", "terminated", "step"]).read(&plain()).unwrap();
    assert!(steps(&found).iter().all(|step| step.3 == Continuing));
}

#[test]
fn environments_in_turn_show_their_endings() {
    let logs = [0, 1, 2].map(|seed| walk(seed, 0.1, 1000)[..200].to_vec());
    let woven = Vec::from_iter((0..600).map(|row| logs[row % 3][row / 3]));
    let expected = logs.map(|mut log| {
        log[199].ending = Continuing;
        log
    });
    for names in [&["next_obs"][..], &["next_obs", "episode"], &["next_obs", "step"]] {
        let table = Table::of(&woven, names);
        assert_refused(table.read(&plain()), "--endings terminated");
        let found = table.read(&told(Endings::Terminated)).unwrap();
        assert!(meaning(&found) == meant(expected.iter().flatten()), "{names:?}");
    }
}

#[test]
fn flags_a_row_late_are_refused() {
    for names in [
        &["next_obs", "done"][..],
        &["episode", "done"],
        &["done"],
        &["next_obs", "terminated", "truncated"],
    ] {
        let mut table = Table::of(&walk(0, 0.1, 1000), names);
        table.column(names[usize::from(names.len() > 1)]).rotate_right(1);
        assert_refused(table.read(&plain()), "is set a row late");
    }
}

#[test]
fn next_states_that_repeat_the_state_are_refused_or_left_out() {
    let log = walk(0, 0.05, 12);
    let names = ["next_obs", "terminated", "truncated"];
    let slips: [fn(Step) -> Step; 4] = [
        |step| Step { next: step.state, ..step },
        |step| Step { state: step.next, ..step },
        |step| Step { state: if step.count == 0 { step.state } else { step.next }, ..step },
        |step| Step { state: [0.5, 2.0], next: [0.5, 2.0], ..step },
    ];
    for slip in slips {
        let table = Table::of(&Vec::from_iter(log.iter().copied().map(slip)), &names);
        assert_refused(table.read(&plain()), "the next state equals the state");
    }
    let copies =
        log.iter().map(|&step| if step.ending == Truncated { slips[0](step) } else { step });
    let found = Table::of(&Vec::from_iter(copies), &names).read(&plain()).unwrap();
    assert!(meaning(&found) == meant(log.iter().filter(|step| step.ending != Truncated)));
    assert_warned(found.warnings(), "only a copy of their state");

    // A chain that seldom moves is no slip, in any order.
    let place = |count: usize| [(count / 25 % 3) as f64, 0.5];
    let sticky = endless().into_iter().map(|step| Step {
        state: place(step.count),
        next: place(step.count + 1),
        ..step
    });
    let sticky = Vec::from_iter(sticky);
    assert_read(&plain(), &sticky, &["next_obs"]);
    assert_read(&plain(), &shuffled(&sticky), &["next_obs"]);
}

#[test]
fn an_unread_column_is_refused_only_if_it_marks_endings() {
    let log = walk(0, 0.1, 1000);
    assert_refused(
        Table::of(&log, &["next_obs", "alive"]).read(&plain()),
        "--column continues=alive",
    );
    assert_read(&plain().column(Role::Continues, ["alive"]), &log, &["next_obs", "alive"]);
    assert_refused(Table::of(&log, &["fresh"]).read(&plain()), "--column first=fresh");
    let alarms = (0..599).map(|row| f64::from(row % 11 == 3));
    let found = Table::of(&endless(), &["next_obs"]).with("alarm", alarms).read(&plain()).unwrap();
    assert!(meaning(&found) == meant(&endless()) && found.warnings().is_empty());
}

#[test]
fn a_time_limit_under_a_same_step_reset_takes_both_words() {
    let log = walk(0, 0.08, 9);
    let logged = Vec::from_iter(log.windows(2).map(|pair| Step { next: pair[1].state, ..pair[0] }));
    let table = Table::of(&logged, &["next_obs", "done"]);
    assert_refused(table.read(&plain()), "--endings limit:9");
    assert_refused(table.read(&told(Endings::Limit(9))), "--autoreset same-step");
    let found = table.read(&told(Endings::Limit(9)).autoreset(Autoreset::SameStep)).unwrap();
    assert!(
        meaning(&found)
            == meant(log[..logged.len()].iter().filter(|step| step.ending != Truncated))
    );
}

#[test]
fn reset_rows_do_not_count_towards_a_limit() {
    let log = walk(0, 0.08, 9);
    let mut rows = with_closing_rows(&log, 0.0, false);
    (1..rows.len()).for_each(|row| rows[row - 1].next = rows[row].state);
    let found = Table::of(&rows, &["next_obs", "done"]).read(&told(Endings::Limit(9))).unwrap();
    assert!(meaning(&found) == meant(&log));
}

#[test]
fn an_empty_reward_that_closes_no_episode_is_a_missing_cell() {
    for (text, line) in [
        ("episode,s,r,terminated\n0,1,1,0\n0,2,,0\n0,3,1,1", "line 3"),
        ("episode,s,r,terminated\n0,1,1,0\n0,2,1,1\n1,1,1,0\n1,2,,1", "line 5"),
        ("s,r\n1,1\n2,\n3,1\n4,1", "line 3"),
    ] {
        assert_refused(log(text), &format!("{line}, column r: the reward is missing"));
    }
    let found =
        with_reader(&told(Endings::Terminated), "s,a,r\n1,up,5\n2,,\n3,down,6\n4,,").unwrap();
    let expected =
        [(vec![1.0], 5.0, vec![2.0], Terminated), (vec![3.0], 6.0, vec![4.0], Terminated)];
    assert_eq!((steps(&found), found.warnings()), (expected.to_vec(), &[][..]));
    assert_eq!(found.action_names(), ["down", "up"]);
}

#[test]
fn rewards_beside_the_state_that_they_lead_to_are_not_taken_for_rlds() {
    let log = walk(0, 0.1, 9);
    let mut table = Table::of(
        &with_closing_rows(&log[..log.len() - 2], 0.0, true),
        &["is_first", "is_last", "is_terminal"],
    );
    table.column("reward").rotate_right(1);
    assert_refused(table.read(&plain()), "move the rewards one row earlier");
}

#[test]
fn a_buffer_is_read_from_its_oldest_step_to_its_position() {
    let expected = |range: std::ops::Range<usize>| {
        let steps =
            [0.0, 100.0].into_iter().flat_map(|env| range.clone().map(move |k| env + k as f64));
        Vec::from_iter(steps.map(|state| (vec![state], state / 2.0, Some(vec![state + 1.0]))))
    };
    assert_eq!(meaning(&read_log("tests/fixtures/forms/log_buffer.npz").unwrap()), expected(0..4));
    assert_eq!(
        meaning(&read_log("tests/fixtures/forms/log_buffer_full.npz").unwrap()),
        expected(2..8)
    );

    // The first episode has lost its start, so the limit cannot tell how it ended.
    let log = walk(0, 0.0, 6);
    let blank =
        Table::of(&log[2..], &["next_obs", "dones"]).with("timeouts", vec![0.0; log.len() - 2]);
    let full = blank.with("pos", [0.0]).with("full", [1.0]);
    assert_refused(full.read(&plain()), "--endings limit:6");
    assert!(
        meaning(&full.read(&told(Endings::Limit(6))).unwrap())
            == meant(log[2..5].iter().chain(&log[6..]))
    );
    let beyond = Table::of(&log, &["next_obs", "dones"]).with("pos", [999.0]).with("full", [0.0]);
    assert_refused(beyond.read(&plain()), "`pos` is 999");
}

#[test]
fn imitation_s_archive_has_one_more_state_in_each_episode() {
    let expected = [
        (vec![0.0], 1.0, vec![1.0], Continuing),
        (vec![1.0], 2.0, vec![2.0], Truncated),
        (vec![5.0], 3.0, vec![6.0], Terminated),
    ];
    assert_eq!(steps(&read_log("tests/fixtures/forms/log_imitation.npz").unwrap()), expected);
}

#[test]
fn each_file_of_a_team_is_checked() {
    let log = walk(0, 0.1, 1000);
    let files = [&["next_obs", "terminated"][..], &["next_obs"]]
        .map(|names| Scratch::new(Table::of(&log, names).text(false)));
    let paths = files.each_ref().map(|file| &file.0);
    assert_refused(plain().read_all(paths), "--endings terminated");
    assert!(
        meaning(&told(Endings::Terminated).read_all(paths).unwrap())
            == meant(log.iter().chain(&log))
    );
}

#[test]
fn a_flag_that_the_limit_does_not_always_set_tells_termination() {
    let mut log = walk(0, 0.0, 6);
    let ends = log.iter_mut().filter(|step| step.ending == Truncated && step.episode % 2 == 0);
    ends.for_each(|step| step.ending = Terminated);
    let flags = log.iter().map(|step| f64::from(step.ending == Terminated));
    let table = Table::of(&log, &["next_obs", "episode"]).with("terminals", flags);
    assert!(meaning(&table.read(&plain()).unwrap()) == meant(&log));
}

#[test]
fn a_last_row_ends_where_the_task_was_over_before() {
    let last = |rows: &str| {
        let text = format!("episode,s,r,sp\n0,1,1,2\n0,2,1,3\n1,1,1,2\n{rows}");
        steps(&with_reader(&told(Endings::Terminated), text).unwrap()).pop().unwrap().3
    };
    assert_eq!(last("1,2,1,3"), Terminated);
    assert_eq!(last("1,2,1,4"), Continuing);
    assert_eq!(last("1,2,1,3\n1,3,1,3"), Continuing);
}

#[test]
fn zeros_in_place_of_a_final_state_are_left_out() {
    let log = walk(0, 0.05, 12);
    let blank = |&step: &Step| match step.ending {
        Continuing => step,
        _ => Step { next: [0.0; 2], ..step },
    };
    let rows = Vec::from_iter(log.iter().map(blank));
    let found = Table::of(&rows, &["next_obs", "terminated", "truncated"]).read(&plain()).unwrap();
    assert!(meaning(&found) == meant(log.iter().filter(|step| step.ending != Truncated)));
}

#[test]
fn slips_show_on_a_grid_too() {
    // Every episode starts in one corner, and some first steps stay there.
    let place = |step: &Step, count: usize| {
        let moves = count.saturating_sub(usize::from(step.episode.is_multiple_of(3)));
        [(moves / 2) as f64, moves.div_ceil(2) as f64]
    };
    let on_grid = |step: &Step| Step {
        state: place(step, step.count),
        next: place(step, step.count + 1),
        ..*step
    };
    let log = Vec::from_iter(walk(0, 0.1, 1000).iter().map(on_grid));
    assert_read(&plain(), &log, &["next_obs", "terminated"]);

    let overwritten = log.iter().map(|&step| match step.count {
        0 => step,
        _ => Step { state: step.next, ..step },
    });
    let table = Table::of(&Vec::from_iter(overwritten), &["next_obs", "terminated"]);
    assert_refused(table.read(&plain()), "the next state equals the state");
    let mut table = Table::of(&log, &["terminated"]);
    table.column("terminated").rotate_right(1);
    assert_refused(table.read(&plain()), "is set a row late");
}

#[test]
fn flags_under_other_names_get_their_roles_in_turn() {
    let log = walk(0, 0.08, 9);
    let flags = |ending| Vec::from_iter(log.iter().map(|step| f64::from(step.ending == ending)));
    let known = meant(log[..log.len() - 1].iter().filter(|step| step.ending != Truncated));

    let table = Table::of(&log, &["terminated"]).with("clock_ran_out", flags(Truncated));
    assert_refused(table.read(&plain()), "--column truncated=clock_ran_out");
    let reader = plain().column(Role::Truncated, ["clock_ran_out"]);
    assert!(meaning(&table.read(&reader).unwrap()) == known);
    assert!(table.read(&plain().column(Role::Truncated, [""; 0])).is_ok());

    let ends = flags(Continuing).into_iter().map(|goes_on| 1.0 - goes_on);
    let table = Table::of(&log, &[]).with("over", ends);
    assert_refused(table.read(&plain()), "--column done=over");
    let reader = plain().column(Role::Done, ["over"]);
    assert_refused(table.read(&reader), "--endings limit:9");
    assert!(meaning(&table.read(&reader.endings(Endings::Limit(9))).unwrap()) == known);
}

#[test]
fn among_shuffled_rows_an_unread_flag_is_doubted_where_no_step_follows_it() {
    let log = shuffled(&endless());
    let alarms = (0..599).map(|row| f64::from(row % 11 == 3));
    let found = Table::of(&log, &["next_obs"]).with("alarm", alarms).read(&plain()).unwrap();
    assert!(meaning(&found) == meant(&log));
    let table = Table::of(&shuffled(&walk(0, 0.1, 1000)), &["next_obs", "fell"]);
    assert_refused(table.read(&plain()), "--column terminated=fell");
}

#[test]
fn episodes_under_another_name_are_refused_where_the_states_bear_them_out() {
    let log = walk(0, 0.0, 9);
    let known = meant(log[..log.len() - 1].iter().filter(|step| step.ending != Truncated));
    let games = Table::of(&log, &[]).with("game", log.iter().map(|step| step.episode as f64));
    let ticks = Table::of(&log, &[]).with("tick", log.iter().map(|step| step.count as f64));
    for (table, role, name) in [(games, Role::Episode, "game"), (ticks, Role::Step, "tick")] {
        let remedy = format!("--column {role}={name}");
        assert_refused(table.read(&plain()), &remedy);
        for is_json in [false, true] {
            assert_refused(crate::log(table.text(is_json)), &remedy);
        }
        let reader = told(Endings::Limit(9)).column(role, [name]);
        assert!(meaning(&table.read(&reader).unwrap()) == known);
        assert!(table.read(&plain().column(Role::Episode, [""; 0])).is_ok());
    }

    let hours = (0..599).map(|row| f64::from(row % 24));
    let days = (0..599).map(|row| f64::from(row / 24));
    let table = Table::of(&endless(), &[]).with("hour", hours).with("day", days);
    assert!(meaning(&table.read(&plain()).unwrap()) == meant(&endless()[..598]));
}

#[test]
fn a_word_on_endings_is_refused_where_none_can_be_found() {
    let log = walk(0, 0.1, 1000);
    for table in [Table::of(&log, &[]), Table::of(&shuffled(&log), &["next_obs"])] {
        assert_refused(table.read(&told(Endings::Terminated)), "nothing shows where episodes end");
    }
}
