//! The file readers, used as a caller uses them.
#![cfg(feature = "io")]

mod columns;
mod containers;
mod damage;
mod endings;
mod forms;
mod json;
mod lasting;
mod layouts;
mod links;
mod logs;
mod memory;
mod models;
mod networks;
mod ratios;
mod resets;
mod teams;
mod thinned;
mod times;
mod unmarked;

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use dpeval::Result;
use dpeval::experience::Ending;
use dpeval::io::{Log, LogReader, NetworkReader, Recorded, read_log};
use dpeval::network::Sequence;

/// A file that lasts as long as this value.
struct Scratch(PathBuf);

impl Scratch {
    fn new(content: impl AsRef<[u8]>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let name =
            format!("io-{}-{}.csv", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::write(&path, content).unwrap();
        Self(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

fn log(content: impl AsRef<[u8]>) -> Result<Log> {
    read_log(&Scratch::new(content).0)
}

fn with_reader(reader: &LogReader, content: impl AsRef<[u8]>) -> Result<Log> {
    reader.read(&Scratch::new(content).0)
}

/// Every agent's steps as `(state, reward, next state, ending)`.
fn steps(log: &Log) -> Vec<(Vec<f64>, f64, Vec<f64>, Ending)> {
    let experience = log.clone().into_experience().unwrap();
    let steps = experience.logs().iter().flat_map(|log| log.iter());
    steps.map(|s| (s.observation.into(), s.reward, s.next_observation.into(), s.ending)).collect()
}

fn network(content: impl AsRef<[u8]>) -> Result<Recorded> {
    NetworkReader::new().read(&Scratch::new(content).0)
}

fn binned(seconds: f64, content: impl AsRef<[u8]>) -> Result<Recorded> {
    NetworkReader::new().bin(seconds).read(&Scratch::new(content).0)
}

/// Each round's edges as `(from, to, weight, delivery)`.
fn rounds(network: &impl Sequence) -> Vec<Vec<(usize, usize, f64, f64)>> {
    let edges = |round| {
        let graph = network.graph(round).unwrap();
        graph.edges().iter().map(|edge| (edge.from, edge.to, edge.weight, edge.delivery)).collect()
    };
    (1..=network.period().unwrap()).map(edges).collect()
}

#[track_caller]
fn assert_refused(outcome: Result<impl Debug>, message: &str) {
    let error = outcome.expect_err(message).to_string();
    assert!(error.contains(message), "{error}\nlacks: {message}");
}

#[track_caller]
fn assert_warned(warnings: &[String], message: &str) {
    assert!(matches!(warnings, [only] if only.contains(message)), "{warnings:?}\nlacks: {message}");
}
