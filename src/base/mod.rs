//! The small parts that every other module shares.

pub mod block;
pub mod debug;
pub mod error;
#[cfg(any(feature = "io", feature = "plot"))]
pub mod output;
pub mod random;
pub mod ranks;
pub mod signature;
pub mod spec;
pub mod state;
pub mod stored;
pub mod student;
pub mod sweep;
pub mod text;
pub mod vector;
pub mod warning;
