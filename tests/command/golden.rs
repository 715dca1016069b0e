use serde_json::{Map, Value};

use crate::common::*;

#[test]
fn every_golden_case_is_matched() {
    let cases: Vec<Map<String, Value>> =
        serde_json::from_str(include_str!("../../data/golden/expected.json")).unwrap();
    assert_eq!(cases.len(), 6);
    for mut case in cases {
        let found = json(&format!("run {}", case.remove("arguments").unwrap().as_str().unwrap()));
        for (key, expected) in case {
            approx::assert_abs_diff_eq!(
                numbers(&found[&key])[..],
                numbers(&expected)[..],
                epsilon = 1e-9
            );
        }
    }
}
