//! The inner loops of a round, in vector instructions chosen at run time.
//!
//! This is the only module with `unsafe`, which it needs for three things: to call instructions that
//! the build's target does not promise, to load and store without a bounds check for each vector,
//! and to ask Linux for large pages. Every entry point is safe, and checks its lengths once.
//!
//! Each loop is written once over [`lanes::Lanes`]. A row is padded with zeros to whole vectors.
//! Each output is summed in one fixed order, wherever its row lies in a block, so neither threads
//! nor ranks change a bit.

#![allow(unsafe_code)]

mod buffer;
mod lanes;
mod mix;
mod product;
mod round;
mod saddle;
mod size;
#[cfg(test)]
mod tests;

pub(crate) use buffer::Buffer;
pub(crate) use lanes::Isa;
pub(crate) use mix::{Link, Mix, Target};
pub(crate) use product::{GROUP, Product};
pub(crate) use round::Saddles;
pub(crate) use size::largest_norm;

/// Numbers in a vector.
const LANES: usize = 4;

/// `len` rounded up to whole vectors.
pub(crate) fn padded(len: usize) -> usize {
    len.next_multiple_of(LANES)
}
