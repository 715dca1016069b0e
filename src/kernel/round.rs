//! The field of a whole block of agents, alone or fused with the rest of the paper's round.
//!
//! At small sizes the loops' own bookkeeping costs as much as their arithmetic. So each is compiled
//! once for every small width, where strides and counts are constants, and once for any width.

use nalgebra::DMatrix;

use super::lanes::{Isa, Lanes, Task};
use super::mix::{Mix, Mixer, Target};
use super::product::{GROUP, Operands, Product};
use super::saddle::{self, Agent, numbers_an_agent};
use super::{Buffer, LANES, padded};

/// F_i = (A_iᵀω + ρθ, b_i + C_iω − A_iθ), packed for reading.
pub(crate) struct Saddles<'a> {
    matrices: Matrices,
    bands: usize,
    rho: f64,
    /// One padded row an agent.
    pub b: &'a [f64],
}

enum Matrices {
    /// With common A and C, a group's field is two matrix products.
    Shared {
        to_theta: Product,
        to_omega: Product,
    },
    Own(Buffer),
}

/// Runs `$task` as compiled for this number of bands, where 0 stands for any.
macro_rules! by_width {
    ($isa:expr, $bands:expr, $task:ident $fields:tt) => {
        match $bands {
            1 => $isa.run($task::<1> $fields),
            2 => $isa.run($task::<2> $fields),
            3 => $isa.run($task::<3> $fields),
            4 => $isa.run($task::<4> $fields),
            5 => $isa.run($task::<5> $fields),
            6 => $isa.run($task::<6> $fields),
            _ => $isa.run($task::<0> $fields),
        }
    };
}

impl<'a> Saddles<'a> {
    pub fn shared(a: &DMatrix<f64>, c: &DMatrix<f64>, rho: f64, b: &'a [f64]) -> Self {
        let d = a.nrows();
        let to_theta = Product::new(d, d, |k, column| a[(k, column)]);
        // A row is θ, its padding, and ω.
        let to_omega = Product::new(padded(d) + d, d, |k, column| match k.checked_sub(padded(d)) {
            Some(k) => c[(column, k)],
            None => a.get((column, k)).map_or(0.0, |entry| -entry),
        });
        Self { matrices: Matrices::Shared { to_theta, to_omega }, bands: padded(d) / LANES, rho, b }
    }

    pub fn own(a: &[DMatrix<f64>], c: &[DMatrix<f64>], rho: f64, b: &'a [f64]) -> Self {
        Self {
            matrices: Matrices::Own(saddle::pack(a, c)),
            bands: padded(a[0].nrows()) / LANES,
            rho,
            b,
        }
    }

    /// Writes the field of the agents from `first` on, whose rows begin `z`, into `out`.
    pub fn write(&self, isa: Isa, first: usize, z: &[f64], out: &mut [f64]) {
        let saddles = self;
        by_width!(isa, self.bands, Write { saddles, first, z, out });
    }

    /// The same bits as [`write`](Self::write) and then [`Mix::apply`], in one pass. Going
    /// `backwards` every other round begins with the matrices that are still in the cache.
    #[inline]
    pub fn descend(
        &self,
        isa: Isa,
        mix: &Mix<'_>,
        step: f64,
        target: &mut Target<'_>,
        backwards: bool,
    ) {
        let saddles = self;
        by_width!(isa, self.bands, Descend { saddles, mix, step, target, backwards });
    }

    /// Checks that there are `agents` agents from `first` on, with rows in `z`.
    #[inline(always)]
    fn checked<const BANDS: usize>(&self, first: usize, agents: usize, z: &[f64]) -> Block<'_> {
        let bands = if BANDS == 0 { self.bands } else { BANDS };
        let (half, each) = (bands * LANES, numbers_an_agent(bands));
        let tiles = match &self.matrices {
            Matrices::Own(tiles) => tiles[first * each..][..agents * each].as_ptr(),
            Matrices::Shared { .. } => std::ptr::null(),
        };
        let (z, b) =
            (z[..2 * agents * half].as_ptr(), self.b[first * half..][..agents * half].as_ptr());
        Block { saddles: self, bands, half, tiles, z, b }
    }

    #[inline(always)]
    fn width<const BANDS: usize>(&self) -> usize {
        2 * LANES * if BANDS == 0 { self.bands } else { BANDS }
    }
}

/// Consecutive agents, whose data the pointers have been checked to hold.
#[derive(Clone, Copy)]
struct Block<'a> {
    saddles: &'a Saddles<'a>,
    bands: usize,
    half: usize,
    tiles: *const f64,
    z: *const f64,
    b: *const f64,
}

impl Block<'_> {
    /// Writes the field of `rows` agents, at most a group, from `row` on.
    ///
    /// # Safety
    /// The block must have those agents, and as many rows must be writable at `out`.
    #[inline(always)]
    unsafe fn shared<V: Lanes>(
        self,
        [to_theta, to_omega]: [&Product; 2],
        row: usize,
        rows: usize,
        out: *mut f64,
    ) {
        let (half, width) = (self.half, 2 * self.half);
        // SAFETY: the caller's promise. The products are as deep as ω, and as θ and ω.
        unsafe {
            let (z, b) = (self.z.add(row * width), self.b.add(row * half));
            to_theta.on(half, width, width).group::<V>(
                rows,
                Operands { x: z.add(half), scale: self.saddles.rho, base: z, out },
            );
            to_omega
                .on(half, width, half)
                .group::<V>(rows, Operands { x: z, scale: 1.0, base: b, out: out.add(half) });
        }
    }

    /// # Safety
    /// The block must have this agent, with matrices of its own.
    #[inline(always)]
    unsafe fn agent(self, row: usize) -> Agent {
        let Self { bands, half, .. } = self;
        // SAFETY: the caller's promise.
        unsafe {
            Agent {
                bands,
                tile: self.tiles.add(row * numbers_an_agent(bands)),
                z: self.z.add(2 * row * half),
                b: self.b.add(row * half),
            }
        }
    }
}

struct Write<'a, const BANDS: usize> {
    saddles: &'a Saddles<'a>,
    first: usize,
    z: &'a [f64],
    out: &'a mut [f64],
}

impl<const BANDS: usize> Task for Write<'_, BANDS> {
    #[inline(always)]
    fn run<V: Lanes>(self) {
        let width = self.saddles.width::<BANDS>();
        let (agents, out) = (self.out.len() / width, self.out.as_mut_ptr());
        let block = self.saddles.checked::<BANDS>(self.first, agents, self.z);
        // SAFETY: the block and `out` have `agents` rows, and every row is below that.
        unsafe {
            if let Matrices::Shared { to_theta, to_omega } = &self.saddles.matrices {
                for row in (0..agents).step_by(GROUP) {
                    block.shared::<V>(
                        [to_theta, to_omega],
                        row,
                        GROUP.min(agents - row),
                        out.add(row * width),
                    );
                }
                return;
            }
            for row in 0..agents {
                block.agent(row).write::<V>(self.saddles.rho, out.add(row * width));
            }
        }
    }
}

struct Descend<'a, 'b, const BANDS: usize> {
    saddles: &'a Saddles<'a>,
    mix: &'a Mix<'a>,
    step: f64,
    target: &'a mut Target<'b>,
    backwards: bool,
}

impl<const BANDS: usize> Task for Descend<'_, '_, BANDS> {
    #[inline(always)]
    fn run<V: Lanes>(self) {
        let (width, rho, step) = (self.saddles.width::<BANDS>(), self.saddles.rho, self.step);
        let mixer = self.mix.checked(width, self.target);
        let Mixer { first, agents, next, .. } = mixer;
        let block = self.saddles.checked::<BANDS>(first, agents, &self.mix.rows[first * width..]);
        // SAFETY: the block and the mixer have `agents` rows, and every row is below that.
        unsafe {
            if let Matrices::Shared { to_theta, to_omega } = &self.saddles.matrices {
                let mut row = 0;
                while row < agents {
                    let rows = GROUP.min(agents - row);
                    block.shared::<V>([to_theta, to_omega], row, rows, next.add(row * width));
                    for row in row..row + rows {
                        mixer.agent::<V>(row, Some((step, next.add(row * width))));
                    }
                    row += rows;
                }
                return;
            }
            for turn in 0..agents {
                let row = if self.backwards { agents - 1 - turn } else { turn };
                block.agent(row).write::<V>(rho, next.add(row * width));
                mixer.agent::<V>(row, Some((step, next.add(row * width))));
            }
        }
    }
}
