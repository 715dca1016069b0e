//! How a run ended, and what it found.

use std::fmt;

use super::{Measures, Solver};
use crate::problem::{Estimates, Problem};

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The error against the exact solution is within the tolerance.
    Converged,
    /// All the rounds were played. That says nothing about the error: see [`Outcome::warning`].
    RoundLimit,
    /// The time was up.
    TimeLimit,
    /// An observer ended the run.
    Interrupted,
    /// The run blew up, and its output is not to be used.
    Diverged,
}

/// `converged`, `round_limit`, `time_limit`, `interrupted` or `diverged`.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::RoundLimit => "round_limit",
            Self::TimeLimit => "time_limit",
            Self::Interrupted => "interrupted",
            Self::Diverged => "diverged",
        })
    }
}

/// An output further than this from the answer gets a warning.
const FAR: f64 = 0.05;

/// The result of a run. Counts and times include the solver's earlier runs.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    status: Status,
    theta: Estimates,
    omega: Option<Estimates>,
    measures: Measures,
    messages_sent: u64,
    seconds: f64,
    warning: Option<String>,
}

impl Outcome {
    pub(super) fn new(solver: &Solver<'_>, status: Status, tolerance: Option<f64>) -> Self {
        let measures = solver.measure();
        // Also for a method without steps, whose local solve can overflow.
        let status = if measures.consensus_error.is_finite() { status } else { Status::Diverged };
        let caveat =
            solver.problem.and_then(|problem| problem.exact().ok()?.caveat()).map(str::to_owned);
        let warnings = warning(solver, status, &measures, tolerance).into_iter().chain(caveat);
        Self {
            status,
            theta: solver.theta(),
            omega: solver.omega(),
            measures,
            messages_sent: solver.messages_sent(),
            seconds: solver.seconds,
            warning: warnings.reduce(|first, second| format!("{first}. Also, {second}")),
        }
    }

    /// Why the run ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The rounds played.
    pub fn rounds(&self) -> u64 {
        self.measures.round
    }

    /// Each agent's output θ.
    pub fn theta(&self) -> &Estimates {
        &self.theta
    }

    /// Each agent's output ω, where the method has one.
    pub fn omega(&self) -> Option<&Estimates> {
        self.omega.as_ref()
    }

    /// The output's errors.
    pub fn measures(&self) -> &Measures {
        &self.measures
    }

    /// The messages sent, lost ones included.
    pub fn messages_sent(&self) -> u64 {
        self.messages_sent
    }

    /// The time that [`Solver::run`] spent on rounds, without set-up and observers.
    pub fn solve_seconds(&self) -> f64 {
        self.seconds
    }

    /// What to tell the user, and what helps, if the run diverged, missed its tolerance or ended
    /// more than 5% from the answer in θ or in value, or if that answer has a
    /// [`caveat`](crate::problem::Exact::caveat).
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }
}

fn warning(
    solver: &Solver<'_>,
    status: Status,
    measures: &Measures,
    tolerance: Option<f64>,
) -> Option<String> {
    if status == Status::Diverged {
        return Some(solver.settings.advice_on_divergence());
    }
    let finding = match (measures.error, measures.residual) {
        (Some(error), _) => {
            let kind = if measures.error == measures.relative_error {
                "relative error"
            } else {
                "value error"
            };
            match tolerance {
                Some(tolerance) if error > tolerance => {
                    format!(
                        "the {kind} is {error:.3e}, which misses the tolerance of {tolerance:e}"
                    )
                }
                _ if error > FAR => {
                    format!("the run ended far from the answer: its {kind} is {error:.3}")
                }
                _ => {
                    // Where features differ in scale, θ can be close while the values are not.
                    let value = measures.value_error.filter(|&value| value > FAR)?;
                    format!("the run ended far from the answer: its value error is {value:.3}")
                }
            }
        }
        (None, Some(residual)) if residual > FAR => {
            format!("the run may be far from the answer: its residual is {residual:.3}")
        }
        _ => return None,
    };
    let stream = solver.stream();
    let ridge = solver.problem.map(Problem::ridge).or(stream.map(|stream| stream.field().rho));
    Some(format!(
        "{finding}. What helps: {}",
        solver.settings.remedies(ridge != Some(0.0), stream.is_some())
    ))
}
