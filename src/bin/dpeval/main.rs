//! The `dpeval` command: a thin client of the library.

mod args;
mod audit;
mod console;
mod files;
mod inputs;
mod network;
mod progress;
mod report;
mod run;
mod summary;

use std::process::ExitCode;

use clap::Parser;

use args::{Cli, Command};

const DIVERGED: u8 = 1;
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Run(args) => run::run(&args),
        Command::Network(args) => network::diagnose(&args).map(|()| 0),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        console::error(&error);
        BAD_INPUT
    }))
}
