//! The field F_i = (A_iᵀω + ρθ, b_i + C_iω − A_iθ) for an agent with matrices of its own.
//!
//! Reading the matrices is what costs here. So A is read once for both its products, and only the
//! lower half of C is stored.

use nalgebra::DMatrix;

use super::lanes::Lanes;
use super::{Buffer, LANES, padded};

const TILE: usize = LANES * LANES;

/// Each agent's A and C as 4×4 tiles, in the order in which they are read: for each band of four
/// rows, all of A's tiles and then C's up to the diagonal.
pub(super) fn pack(a: &[DMatrix<f64>], c: &[DMatrix<f64>]) -> Buffer {
    let bands = padded(a[0].nrows()) / LANES;
    let mut tiles = Buffer::zeros(a.len() * numbers_an_agent(bands));
    let places = a.iter().zip(c).flat_map(|(a, c)| {
        (0..bands).flat_map(move |band| {
            let of_a = (0..bands).map(move |q| (a, band, q));
            of_a.chain((0..=band).map(move |q| (c, band, q)))
        })
    });
    for (tile, (matrix, band, q)) in tiles.chunks_mut(TILE).zip(places) {
        for (k, entry) in tile.iter_mut().enumerate() {
            let place = (band * LANES + k / LANES, q * LANES + k % LANES);
            *entry = matrix.get(place).copied().unwrap_or(0.0);
        }
    }
    tiles
}

pub(super) const fn numbers_an_agent(bands: usize) -> usize {
    (bands * bands + bands * (bands + 1) / 2) * TILE
}

/// One agent's tiles, row (θ, ω) and b. Each pointer is good for all that `bands` implies.
pub(super) struct Agent {
    pub bands: usize,
    /// The next tile to be read.
    pub tile: *const f64,
    pub z: *const f64,
    pub b: *const f64,
}

impl Agent {
    /// Writes the field.
    ///
    /// # Safety
    /// A row must be writable at `field`.
    #[inline(always)]
    pub unsafe fn write<V: Lanes>(mut self, rho: f64, field: *mut f64) {
        // SAFETY: the caller's promise, and the bands are taken in order.
        unsafe {
            self.start::<V>(rho, field);
            for band in 0..self.bands {
                self.band::<V>(band, field);
            }
        }
    }

    /// Sets F_θ to ρθ.
    ///
    /// # Safety
    /// A row must be writable at `field`.
    #[inline(always)]
    unsafe fn start<V: Lanes>(&self, rho: f64, field: *mut f64) {
        for q in 0..self.bands {
            // SAFETY: θ and F_θ have `bands` vectors.
            unsafe { V::splat(rho).mul(V::load(self.z.add(q * LANES))).store(field.add(q * LANES)) }
        }
    }

    /// Adds all that four rows of A and C give to the field.
    ///
    /// # Safety
    /// A row must be writable at `field`, and the bands must be taken once each, in order.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
    unsafe fn band<V: Lanes>(&mut self, band: usize, field: *mut f64) {
        let (half, at) = (self.bands * LANES, band * LANES);
        // SAFETY: every offset lies in the row, and the bands take `numbers_an_agent` in all.
        unsafe {
            let w = self.z.add(half + at);
            let w = [V::splat(*w), V::splat(*w.add(1)), V::splat(*w.add(2)), V::splat(*w.add(3))];
            let mut sums = [V::splat(0.0); LANES];
            for q in 0..self.bands {
                self.both_ways(q * LANES, V::minus_product, &mut sums, &w, field);
            }
            for q in 0..band {
                self.both_ways(half + q * LANES, V::plus_product, &mut sums, &w, field);
            }
            // The diagonal tile is symmetric, so it needs no sum across lanes.
            let mut own = V::load(self.b.add(at));
            for r in 0..LANES {
                own = own.plus_product(V::load(self.tile.add(r * LANES)), w[r]);
            }
            self.tile = self.tile.add(TILE);
            own.add(V::sums(sums)).store(field.add(half + at));
        }
    }

    /// Takes the next tile: joins tile·`z[at..]` to `sums` lane by lane, and adds tileᵀ·w to
    /// `field[at..]`.
    ///
    /// # Safety
    /// A tile must be left, and `at` must be a vector of the row.
    #[inline(always)]
    unsafe fn both_ways<V: Lanes>(
        &mut self,
        at: usize,
        join: impl Fn(V, V, V) -> V,
        sums: &mut [V; LANES],
        w: &[V; LANES],
        field: *mut f64,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let (x, mut total) = (V::load(self.z.add(at)), V::load(field.add(at)));
            for r in 0..LANES {
                let entries = V::load(self.tile.add(r * LANES));
                sums[r] = join(sums[r], entries, x);
                total = total.plus_product(entries, w[r]);
            }
            total.store(field.add(at));
            self.tile = self.tile.add(TILE);
        }
    }
}
