use std::fs;
use std::process::Stdio;

use crate::common::*;

#[test]
fn names_stay_text() {
    let names = ["=cmd|x", "<b>&\"q\", r"];
    let log = "agent,obs_0,reward,next_obs_0\n=cmd|x,1,1,1\n\"<b>&\"\"q\"\", r\",1,2,1\n";
    let folder = folder("names", &[("log.csv", log)]);
    let found = json_of(
        command("run --log log.csv --features columns --gamma 0.5 --out out").current_dir(&folder),
    );
    assert_eq!(found["settings"]["agent_names"], serde_json::json!([names[1], names[0]]));
    let estimates = fs::read_to_string(folder.join("out/estimates.csv")).unwrap();
    assert!(
        estimates.contains("\n\"'=cmd|x\",") && estimates.contains("\n\"<b>&\"\"q\"\", r\","),
        "{estimates}"
    );
    roxmltree::Document::parse(&fs::read_to_string(folder.join("out/convergence.svg")).unwrap())
        .unwrap();
}

#[test]
fn an_out_that_cannot_be_written_is_refused_before_the_run() {
    let folder = folder("unwritable", &[("file", "")]);
    fs::create_dir(folder.join("curves.csv")).unwrap();
    for out in [folder.join("file"), folder.join("file/below"), folder.clone()] {
        // This many rounds would never end.
        assert_refusal(
            &command(&format!("{CAR} --rounds 999999999999 --out")).arg(out).output().unwrap(),
            &["--out"],
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let folder = folder("whole", &[("kept.csv", "old")]);
    let half = |out: &mut dyn std::io::Write| {
        out.write_all(b"new").and(Err(std::io::Error::other("full")))
    };
    assert!(
        dpeval::io::write_whole(folder.join("kept.csv"), half)
            .unwrap_err()
            .to_string()
            .contains("full")
    );
    assert_eq!(
        (fs::read(folder.join("kept.csv")).unwrap(), fs::read_dir(&folder).unwrap().count()),
        (b"old".to_vec(), 1)
    );
}

#[test]
fn a_closed_pipe_is_no_panic() {
    for words in
        [CAR.into(), format!("{CAR} --json"), "network ring --agents 3".into(), "--help".into()]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = command(&words);
        assert!(
            command
                .stdout(writer.try_clone().unwrap())
                .stderr(writer)
                .stdin(Stdio::null())
                .status()
                .unwrap()
                .success()
        );
    }
}

#[test]
fn a_diverged_run_s_chart_says_so() {
    let out = folder("diverged", &[]);
    assert_eq!(
        command(&format!("{CAR} --rho 0.2 --step sqrt:5 --out"))
            .arg(&out)
            .output()
            .unwrap()
            .status
            .code(),
        Some(1)
    );
    assert!(fs::read_to_string(out.join("convergence.svg")).unwrap().contains("diverged"));
}
