//! The progress bar.

use std::io::IsTerminal;
use std::ops::ControlFlow;

use dpeval::Solver;
use dpeval::solver::Observer;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Progress {
    bar: ProgressBar,
    rounds: u64,
}

impl Progress {
    /// A bar, if standard error is a terminal.
    pub fn new(rounds: u64) -> Option<Self> {
        std::io::stderr().is_terminal().then_some(())?;
        let style =
            ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} rounds, {eta} left")
                .ok()?;
        let bar = ProgressBar::new(rounds).with_style(style).with_finish(ProgressFinish::AndClear);
        Some(Self { bar, rounds })
    }
}

impl Observer for Progress {
    /// Often at first, in case rounds are slow, and then rarely enough to cost nothing.
    fn next_round(&self, round: u64) -> u64 {
        round + 1 + (round / 16).min(self.rounds / 500)
    }

    fn observe(&mut self, solver: &Solver<'_>) -> ControlFlow<()> {
        self.bar.set_position(solver.rounds());
        ControlFlow::Continue(())
    }
}
