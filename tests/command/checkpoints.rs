//! `--checkpoint` and `--resume`, across processes.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::common::*;

const SMALL: &str = "run --log logs/mountain_car.csv --agents 3 --features rbf:2x2 --gamma 0.9";

/// Each has a sample of format 1 in `tests/fixtures/checkpoints`, taken after 25 rounds with `--out`.
const RUNS: [(&str, &str); 12] = [
    ("primal-dual", "--rho 0.2 --noise 0.1"),
    ("online", "--online --batch 2 --lambda 0.5 --noise 0.1 --average poly:2"),
    ("td", "--method td --online --average tail:from=10"),
    ("tracking", "--method tracking --rho 0.2 --noise 0.01"),
    ("admm", "--method admm --split rewards --noise 0.1"),
    ("statistics", "--method statistics --network path --sigma 0.1"),
    ("krylov", "--method krylov --rho 0.1"),
    ("sparse", "--method auto --loss 0.8 --features tiles:5x5,tilings=2"),
    (
        "faults",
        "--method tracking --delay 3 --sleep 0:0.5 --loss 0:0.5 --compress bits:4 --join 1@3",
    ),
    ("tdc", "--method tdc --online"),
    ("loss", "--method statistics --network directed-ring --loss 0.8"),
    ("pd-distiag", "--method pd-distiag --features rbf:1x1"),
];

fn results(words: &str, files: &[(&str, &Path)]) -> Value {
    let small =
        if words.contains("--features") { &SMALL.replace("--features rbf:2x2", "") } else { SMALL };
    let mut command = command(&format!("{small} {words}"));
    files.iter().for_each(|(flag, path)| _ = command.arg(flag).arg(path));
    comparable(json_of(&mut command))
}

fn comparable(mut report: Value) -> Value {
    report.as_object_mut().unwrap().retain(|key, _| key != "settings" && key != "solve_seconds");
    report
}

#[test]
fn a_resumed_run_is_the_unbroken_one_with_its_curves() {
    let folder = folder("resume", &[]);
    let [whole, parts] = ["whole", "parts"].map(|name| folder.join(name));
    for (name, flags) in RUNS {
        let state = folder.join(name);
        let unbroken = results(&format!("{flags} --rounds 90"), &[("--out", &whole)]);
        results(&format!("{flags} --rounds 33"), &[("--checkpoint", &state), ("--out", &parts)]);
        let files = [("--resume", &*state), ("--checkpoint", &state), ("--out", &parts)];
        // The second time there is nothing left to play.
        for _ in 0..2 {
            assert_eq!(results(&format!("{flags} --rounds 90"), &files), unbroken, "{flags}");
            assert_eq!(
                fs::read(parts.join("curves.csv")).unwrap(),
                fs::read(whole.join("curves.csv")).unwrap()
            );
        }
    }
    let flags = "--rho 0.2 --tol 0.05";
    let state = folder.join("converged");
    let converged = results(flags, &[("--checkpoint", &state)]);
    assert_eq!(
        (results(flags, &[("--resume", &state)]), "converged"),
        (converged.clone(), converged["status"].as_str().unwrap())
    );
}

#[test]
fn stored_samples_keep_opening() {
    for (name, flags) in RUNS {
        let sample = Path::new(DATA).join(format!("../tests/fixtures/checkpoints/{name}.v1"));
        let words = format!("{flags} --rounds 40");
        let (resumed, unbroken) = (results(&words, &[("--resume", &sample)]), results(&words, &[]));
        // Another kind of processor agrees up to rounding.
        approx::assert_relative_eq!(
            numbers(&resumed["theta"])[..],
            numbers(&unbroken["theta"])[..],
            max_relative = 1e-9
        );
        assert_eq!(resumed["floats_sent"], unbroken["floats_sent"]);
        assert!(dpeval::solver::Checkpoint::load(sample).unwrap().curve().points().len() > 10);
    }
}

#[test]
fn a_checkpoint_that_does_not_fit_is_refused_and_kept() {
    let folder = folder("misfit", &[]);
    let (state, cut) = (folder.join("state"), folder.join("cut"));
    results("--rounds 20", &[("--checkpoint", &state)]);
    let bytes = fs::read(&state).unwrap();
    fs::write(&cut, &bytes[..bytes.len() / 2]).unwrap();
    for (words, file, expected) in [
        (format!("{SMALL} --seed 2"), &*state, "seed"),
        (format!("{SMALL} --rounds 10"), &state, "the checkpoint's 20"),
        (format!("{SMALL} --check-bounds"), &state, "every round"),
        (SMALL.replace("0.9", "0.95"), &state, "γ"),
        (SMALL.replace("2x2", "2x2,width=1"), &state, "features"),
        (SMALL.into(), &cut, "cut short"),
        (SMALL.into(), Path::new("logs/mountain_car.csv"), "not a dpeval checkpoint"),
    ] {
        assert_refusal(
            &command(&words)
                .arg("--resume")
                .arg(file)
                .arg("--checkpoint")
                .arg(&state)
                .output()
                .unwrap(),
            &[expected],
        );
    }
    assert_eq!(fs::read(&state).unwrap(), bytes);
    let endless = format!("{SMALL} --rounds 999999999999 --checkpoint");
    assert_refusal(
        &command(&endless).arg(&folder).output().unwrap(),
        &["--checkpoint", "is a folder"],
    );
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_run_with_its_results_and_checkpoint() {
    use std::process::{Command, Stdio};
    for (signal, (_, flags)) in [("-INT", RUNS[0]), ("-TERM", RUNS[8])] {
        let folder = folder(&format!("signal{signal}"), &[]);
        let state = folder.join("state");
        let mut endless = command(&format!("{SMALL} {flags} --rounds 999999999999 --json"));
        let child = endless
            .arg("--checkpoint")
            .arg(&state)
            .arg("--out")
            .arg(&folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // The first checkpoint at an interval shows that the rounds have begun.
        (0..6000)
            .take_while(|_| !state.exists())
            .for_each(|_| std::thread::sleep(std::time::Duration::from_millis(10)));
        Command::new("sh").arg("-c").arg(format!("kill {signal} {}", child.id())).status().unwrap();
        let output = child.wait_with_output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(
            (output.status.code(), report["status"].as_str()),
            (Some(130), Some("interrupted"))
        );
        assert!(folder.join("estimates.csv").exists());
        let rounds = report["rounds"].as_u64().unwrap();
        assert_eq!(dpeval::solver::Checkpoint::load(&state).unwrap().rounds(), rounds);
        let words = format!("{flags} --rounds {}", rounds + 100);
        assert_eq!(results(&words, &[("--resume", &state)]), results(&words, &[]));
    }
}

#[test]
fn an_online_run_resumes_only_with_the_same_shares_of_the_data() {
    let folder = folder("shares", &[]);
    let run = format!("{SMALL} --method td --online");
    let splits = ["rows", "rewards"];
    for stored in splits {
        let state = folder.join(stored);
        json_of(command(&format!("{run} --split {stored} --rounds 5 --checkpoint")).arg(&state));
        for split in splits {
            let mut resume = command(&format!("{run} --split {split} --rounds 9 --resume"));
            let output = resume.arg(&state).output().unwrap();
            match split == stored {
                true => assert!(output.status.success()),
                false => assert_refusal(&output, &["the agents' shares"]),
            }
        }
    }
}
