use serde_json::json;

use crate::common::*;

#[test]
fn a_file_and_a_standard_network_are_diagnosed() {
    for words in ["network networks/two_phase.csv", "network alternating --agents 6"] {
        let found = json(words);
        let keys =
            ["agents", "rounds", "balanced", "window", "sigma"].map(|key| found[key].clone());
        assert_eq!(keys, [json!(6), json!(2), json!(true), json!(2), json!(0.5)]);
    }
    assert_eq!(json("network grid:2x3 --sigma 0.4")["sigma_admissible"], false);
    assert_refusal(&dpeval("network ring"), &["--agents"]);
    assert_refusal(&dpeval("network rnig --agents 3"), &["rnig", "a file that exists, or ring"]);
}

#[test]
fn a_broken_network_is_a_finding_not_a_failure() {
    let folder = folder("one_way", &[("net.csv", "from,to\nann,bob\n")]);
    let found = json_of(command("network net.csv").current_dir(&folder));
    assert!(found["window"].is_null() && found["balanced"] == false);
    let output = command("network net.csv").current_dir(&folder).output().unwrap();
    assert!(text(&output.stdout).contains("no path leads from node bob to node ann"));
}
