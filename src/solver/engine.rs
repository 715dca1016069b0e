//! What a method must do for the driver.

use super::descent::Descent;
use super::plan::Plan;
use super::schedule::Step;
use super::workers::Workers;
use crate::error::Result;

/// One method's state for a block of agents: a whole team, one rank's part of it, or one agent.
/// That is why simulation, MPI and a user's own transport give the same numbers.
///
/// A round is `prepare`, then any number of `message`, then `advance`.
pub(super) trait Engine<'a>: Send {
    fn shape(&self) -> Shape;

    /// Makes this round's messages. An error changes nothing.
    fn prepare(&mut self, round: u64, plan: &Plan) -> Result<()>;

    /// What `agent`, numbered within the block, tells `listener`, numbered within the team.
    fn message(&self, agent: usize, listener: usize) -> &[f64];

    fn advance(&mut self, round: &Round<'_>);

    /// Writes one agent's θ or ω.
    fn read(&self, agent: usize, what: Reading, out: &mut [f64]);

    /// How large the iterates are; `None` for a method that takes no steps.
    fn growth(&self) -> Option<Growth>;

    /// The step rule, and the step of ω where it has one of its own.
    fn steps(&self) -> (Option<Step>, Option<f64>) {
        (None, None)
    }

    fn descent(&self) -> Option<&Descent<'a>> {
        None
    }

    fn descent_mut(&mut self) -> Option<&mut Descent<'a>> {
        None
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    /// The length of a message in memory.
    pub width: usize,
    /// The numbers in a message that are not padding.
    pub floats: usize,
    /// Whether each listener gets a message of its own.
    pub each_link: bool,
    pub has_omega: bool,
    /// About how many multiplications an agent's round takes.
    pub work: usize,
}

pub(super) struct Round<'a> {
    /// Counted from 1.
    pub number: u64,
    pub plan: &'a Plan,
    /// The messages from outside the block, in the order of the plan's arrivals.
    pub remote: &'a [f64],
    /// Which of the plan's links lose their message; empty if none do.
    pub lost: &'a [bool],
    pub workers: &'a Workers,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Reading {
    pub omega: bool,
    /// The last iterate, not the output.
    pub last: bool,
}

impl Reading {
    pub const THETA: Self = Self { omega: false, last: false };
    pub const OMEGA: Self = Self { omega: true, last: false };
    pub const LAST_THETA: Self = Self { omega: false, last: true };
    pub const LAST_OMEGA: Self = Self { omega: true, last: true };
}

/// Maxima over a block's agents.
#[derive(Debug, Clone, Copy)]
pub(super) struct Growth {
    /// The norm of the last iterate.
    pub size: f64,
    /// How far the data and the noise can have pushed an iterate so far: about Σ η_t‖F_i(0)‖.
    pub pushed: f64,
}
