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

/// Repeats `$body` for each `$index` below a constant of at most 6, or at each listed value below it.
/// The compiler does not unroll a loop with a long body, and what it indexes then leaves the registers.
macro_rules! unrolled {
    ($index:ident < $count:ident => $body:expr) => {
        const { assert!($count <= 6) };
        unrolled!($index < $count => $body; 0 1 2 3 4 5)
    };
    ($index:ident < $count:ident => $body:expr; $($value:literal)*) => {$(
        let $index = $value;
        if $index < $count {
            $body
        }
    )*};
}

/// Runs `$routine` as compiled for a θ of `$bands` vectors, where 0 stands for any number. At small
/// sizes a loop's bookkeeping costs as much as its arithmetic, unless its strides are constants.
/// The portable path has the general form alone, since every user's build would pay for six more.
macro_rules! by_width {
    ($isa:expr, $bands:expr, $routine:ident $fields:tt $(, $more:literal)?) => {
        match ($isa.wide(), $bands) {
            (Some(wide), 1) => wide.run($routine::<1 $(, $more)?> $fields),
            (Some(wide), 2) => wide.run($routine::<2 $(, $more)?> $fields),
            (Some(wide), 3) => wide.run($routine::<3 $(, $more)?> $fields),
            (Some(wide), 4) => wide.run($routine::<4 $(, $more)?> $fields),
            (Some(wide), 5) => wide.run($routine::<5 $(, $more)?> $fields),
            (Some(wide), 6) => wide.run($routine::<6 $(, $more)?> $fields),
            _ => $isa.run($routine::<0 $(, $more)?> $fields),
        }
    };
}

mod buffer;
mod cosine;
mod field;
mod gemm;
mod lanes;
mod links;
mod mix;
mod product;
mod reflect;
mod round;
mod saddle;
mod sample;
mod size;
#[cfg(test)]
mod tests;
mod track;

pub(crate) use buffer::Buffer;
pub(crate) use cosine::cosines;
pub(crate) use field::{Extras, Saddles};
pub(crate) use gemm::{Gemm, View};
use lanes::LANES;
pub(crate) use lanes::{Isa, padded};
pub(crate) use links::{Link, Links};
pub(crate) use mix::{Mix, Target};
pub(crate) use product::{GROUP, Product};
pub(crate) use reflect::reflect;
pub(crate) use round::Turn;
pub(crate) use sample::{Draw, Samples};
pub(crate) use size::largest_norm;
pub(crate) use track::{Track, offer};
