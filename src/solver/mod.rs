//! The methods, and the driver that they share.
//!
//! [`Solver`] simulates a whole team: [`step`](Solver::step) plays one round, and
//! [`run`](Solver::run) is a loop around it. [`Agent`] is one member of a team, for a transport of
//! your own. Both are set up by a [`Builder`], and run the same code.

mod admm;
mod agent;
mod average;
mod builder;
mod descent;
mod driver;
mod engine;
mod field;
mod measures;
mod message;
mod method;
mod noise;
mod observer;
mod online;
mod outcome;
mod plan;
mod primal_dual;
mod run;
mod schedule;
mod settings;
mod setup;
mod statistics;
mod td;
mod tracking;
mod watch;
mod wiring;
mod workers;

pub use agent::Agent;
pub use average::Average;
pub use builder::Builder;
pub use driver::Solver;
pub(crate) use driver::{Facts, Played};
pub use measures::Measures;
pub use message::Message;
pub use method::Method;
pub use observer::{Curve, Observer};
pub use outcome::{Outcome, Status};
pub use run::Stop;
pub use schedule::{Schedule, Step};
pub use wiring::Loss;
pub use workers::sweep;
