//! The shapes in which a log is saved as JSON.

use dpeval::experience::Ending::{Continuing, Terminated, Truncated};

use crate::{assert_refused, log, steps};

const FIRST: &str = r#"{"x": 1, "v": 2, "r": 5, "next_x": 3, "next_v": 4, "terminated": false}"#;
const SECOND: &str = r#"{"x": 3, "v": 4, "r": 6, "next_x": 7, "next_v": 8, "terminated": true}"#;

#[test]
fn every_shape_gives_the_steps_with_their_columns_in_the_files_order() {
    let expected = [
        (vec![1.0, 2.0], 5.0, vec![3.0, 4.0], Continuing),
        (vec![3.0, 4.0], 6.0, vec![7.0, 8.0], Terminated),
    ];
    let columns = [("x", "1", "3"), ("v", "2", "4"), ("r", "5", "6"), ("next_x", "3", "7")];
    let columns = [&columns[..], &[("next_v", "4", "8"), ("terminated", "false", "true")]].concat();
    let by_column = |cells: &dyn Fn(&str, &str) -> String| {
        let entries = columns.iter().map(|(name, a, b)| format!("\"{name}\": {}", cells(a, b)));
        format!("{{{}}}", Vec::from_iter(entries).join(", "))
    };
    let strange = r#"{"loss": NaN, "info": {"q": [-Infinity, Infinity], "say": "\"}]"}, "#;
    for text in [
        format!("{FIRST}\n{SECOND}\n"),
        format!("[{FIRST}, {SECOND}]"),
        format!("[{FIRST}\n,{SECOND}\n]"),
        format!("```json\n// two steps\n[{FIRST}, {SECOND}]\n```"),
        format!("[[{FIRST}, {SECOND}]]"),
        format!(r#"{{"env": "pond", "transitions": [{FIRST}, {SECOND}]}}"#),
        format!(r#"{{"0": {FIRST}, "1": {SECOND}}}"#),
        format!(r#"{{"10": {SECOND}, "9": {FIRST}}}"#),
        format!("{}\n{}", FIRST.replace('{', strange), SECOND.replace('{', strange)),
        by_column(&|a, b| format!("[{a}, {b}]")),
        by_column(&|a, b| format!(r#"{{"0": {a}, "1": {b}}}"#)),
        r#"{"columns": ["x", "v", "r", "next_x", "next_v", "terminated"], "index": [0, 1],
            "data": [[1, 2, 5, 3, 4, false], [3, 4, 6, 7, 8, true]]}"#
            .into(),
    ] {
        let indented = text.replace(", ", ",\r\n  ").replace('{', "{\r\n  ");
        for text in [text.replace(", ", ",\n "), indented, text] {
            let found = log(&text).expect(&text);
            assert_eq!(steps(&found), expected, "{text}");
            assert_eq!(found.columns(), ["x", "v"]);
        }
    }
}

#[test]
fn an_array_may_be_longer_than_a_line() {
    let padded = format!("{FIRST},{}{SECOND}", " ".repeat(4000));
    let count = dpeval::limits::LINE_BYTES / 4000;
    let found = log(format!("[{}]", vec![padded; count].join(","))).unwrap();
    assert_eq!(steps(&found), vec![steps(&log([FIRST, SECOND].concat()).unwrap()); count].concat());
}

#[test]
fn what_is_broken_is_refused_with_its_line() {
    for (text, cause) in [
        (format!("[{FIRST},\n{SECOND}"), "line 2: the file ends inside an array"),
        (format!("[{FIRST}\n{SECOND}]"), "line 2: this is not one whole JSON object"),
        (format!("{FIRST}\n{}", SECOND.replace('6', "NaN")), "line 2, column r: `NaN` is not"),
        (FIRST.replace('1', "null"), "line 1, column x: it is `null`"),
        ("[[1, 2, 3], [4, 5, 6]]".into(), "named keys"),
        (format!("{{\"x\": NaN, \"v\": {}", "[".repeat(100_000)), "not one whole JSON object"),
        (format!("{{\"x\": NaN, /*\"*/ \"v\": {}", "[".repeat(100_000)), "not one whole JSON"),
    ] {
        assert_refused(log(text), cause);
    }
}

#[test]
fn other_libraries_layouts_hold_in_json_too() {
    let expected =
        [(vec![1.0], 5.0, vec![3.0], Continuing), (vec![3.0], 6.0, vec![7.0], Terminated)];
    for text in [
        r#"{"obs": 1, "done": false, "next": {"obs": 3, "reward": 5, "done": false}}
           {"obs": 3, "done": false, "next": {"obs": 7, "reward": 6, "done": true}}"#,
        r#"{"obs": [1, 3], "reward": [0, 5], "done": [0, 0],
            "next/obs": [3, 7], "next/reward": [5, 6], "next/done": [0, 1]}"#,
        r#"{"obs": [1, 3, 0], "next_obs": [3, 7, 0], "rewards": [5, 6, 0], "dones": [0, 1, 0],
            "pos": 2, "full": false}"#,
        r#"{"obs": [1, 3, 7], "rews": [5, 6], "indices": [], "terminal": [true]}"#,
    ] {
        assert_eq!(steps(&log(text).expect(text)), expected, "{text}");
    }
}

#[test]
fn a_step_may_hold_its_reward_and_flag_in_lists_of_one() {
    let found = log(r#"{"obs": [1, 2], "next": {"obs": [3, 4], "reward": [5], "done": [true]}}"#);
    assert_eq!(steps(&found.unwrap()), [(vec![1.0, 2.0], 5.0, vec![3.0, 4.0], Terminated)]);
}

#[test]
fn a_null_in_the_first_object_is_named() {
    for digit in ['2', '3', '5'] {
        assert_refused(log(format!("{}\n{SECOND}", FIRST.replace(digit, "null"))), "null");
    }
    assert_refused(log(r#"{"obs": [null, 1], "reward": 1, "next_obs": [1, 2]}"#), "null");
}

#[test]
fn episodes_may_hold_their_steps_as_rlds_does() {
    let step = |state: u8, reward: u8, flags: [u8; 3]| {
        let [first, last, terminal] = flags.map(|flag| flag == 1);
        format!(
            r#"{{"observation": {state}, "reward": {reward}, "is_first": {first}, "is_last": {last}, "is_terminal": {terminal}}}"#
        )
    };
    let won = [step(1, 5, [1, 0, 0]), step(3, 6, [0, 0, 0]), step(7, 0, [0, 1, 1])].join(", ");
    let cut = [step(2, 4, [1, 0, 0]), step(9, 0, [0, 1, 0])].join(", ");
    let listed = [won, cut]
        .map(|steps| format!(r#"{{"reward": 99, "terminated": true, "steps": [{steps}]}}"#));
    let stacked = [
        r#"{"steps": {"observation": [1, 3, 7], "reward": [5, 6, 0], "is_first": [1, 0, 0], "is_last": [0, 0, 1], "is_terminal": [0, 0, 1]}}"#,
        r#"{"steps": {"observation": [2, 9], "reward": [4, 0], "is_first": [1, 0], "is_last": [0, 1], "is_terminal": [0, 0]}}"#,
    ];
    let expected = [
        (vec![1.0], 5.0, vec![3.0], Continuing),
        (vec![3.0], 6.0, vec![7.0], Terminated),
        (vec![2.0], 4.0, vec![9.0], Truncated),
    ];
    for [a, b] in [listed, stacked.map(String::from)] {
        for text in
            [format!("{a}\n{b}"), format!("[{a}, {b}]"), format!(r#"{{"episodes": [{a}, {b}]}}"#)]
        {
            assert_eq!(steps(&log(&text).expect(&text)), expected, "{text}");
        }
        let of = |agent: &str, text: &str| {
            text.replacen('{', &format!(r#"{{"agent_id": "{agent}", "#), 1)
        };
        assert_eq!(log([of("x", &a), of("y", &b)].join("\n")).unwrap().names(), ["x", "y"]);
    }
}

#[test]
fn an_episode_with_one_flag_is_not_taken_for_one_step_of_a_team() {
    let steps = r#""rewards": [1, 2, 3, 4], "terminated": true"#;
    for states in [
        r#""obs": [[0, 1], [1, 1], [2, 1], [3, 1], [4, 1]]"#,
        r#""obs": [[0, 1], [1, 1], [2, 1], [3, 1]], "next_obs": [[1, 1], [2, 1], [3, 1], [4, 1]]"#,
    ] {
        let line = format!("{{{states}, {steps}}}");
        assert_refused(log(&line), "write it as a list with an entry for each step");
        let mended = log(line.replace("true", "[false, false, false, true]")).unwrap();
        assert_eq!(mended.into_transitions().unwrap().len(), 4);
    }
    let team =
        r#""obs": [[0, 1], [1, 1], [2, 1], [3, 1]], "next_obs": [[0, 2], [1, 2], [2, 2], [3, 2]]"#;
    assert_eq!(log(format!("{{{team}, {steps}}}")).unwrap().agents(), Some(4));
}
