//! Decentralised policy evaluation.

mod error;
pub mod experience;
#[cfg(feature = "io")]
pub mod io;
pub mod limits;
pub mod network;
#[cfg(any(feature = "io", feature = "plot"))]
mod output;
#[cfg(feature = "plot")]
pub mod plot;
mod random;
mod spec;

pub use error::{Error, Result};
pub use nalgebra;
pub use random::Rng;
