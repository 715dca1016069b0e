//! Decentralised policy evaluation.

mod block;
pub mod bounds;
pub mod envs;
mod error;
pub mod experience;
pub mod features;
#[cfg(feature = "io")]
pub mod io;
mod kernel;
pub mod limits;
#[cfg(feature = "mpi")]
pub mod mpi;
pub mod network;
#[cfg(any(feature = "io", feature = "plot"))]
mod output;
#[cfg(feature = "plot")]
pub mod plot;
pub mod problem;
mod random;
pub mod solver;
mod spec;
mod vector;

pub use error::{Error, Result};
pub use experience::Experience;
pub use nalgebra;
pub use problem::Problem;
pub use random::Rng;
pub use solver::{Agent, Average, Curve, Method, Solver, Status, Step, Stop, sweep};
