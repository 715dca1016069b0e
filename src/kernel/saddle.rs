//! The field F_i = (A_iᵀω + ρθ, b_i + C_iω − A_iθ) for agents with matrices of their own.
//!
//! Reading the matrices is what costs here. So A is read once for both its products, and only the
//! lower half of C is stored.

use nalgebra::DMatrix;

use super::lanes::{Isa, Lanes, Task};
use super::{Buffer, LANES, padded};

const TILE: usize = LANES * LANES;

/// Each agent's A and C as 4×4 tiles, in the order in which they are read: for each band of four
/// rows, all of A's tiles and then C's up to the diagonal.
#[derive(Debug, Clone)]
pub(crate) struct Saddles {
    tiles: Buffer,
    bands: usize,
    rho: f64,
}

fn numbers_an_agent(bands: usize) -> usize {
    (bands * bands + bands * (bands + 1) / 2) * TILE
}

impl Saddles {
    pub fn new(a: &[DMatrix<f64>], c: &[DMatrix<f64>], rho: f64) -> Self {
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
        Self { tiles, bands, rho }
    }

    /// Writes F for the agents from `first` on, whose rows (θ, ω) are `z` and whose b_i are `b`.
    pub fn apply(&self, isa: Isa, first: usize, z: &[f64], b: &[f64], out: &mut [f64]) {
        let (half, each) = (self.bands * LANES, numbers_an_agent(self.bands));
        let rows = out.len() / (2 * half);
        let tiles = &self.tiles[first * each..][..rows * each];
        let (z, b) = (&z[..2 * rows * half], &b[..rows * half]);
        isa.run(Apply { tiles, bands: self.bands, rho: self.rho, rows, z, b, out });
    }
}

struct Apply<'a> {
    tiles: &'a [f64],
    bands: usize,
    rho: f64,
    rows: usize,
    z: &'a [f64],
    b: &'a [f64],
    out: &'a mut [f64],
}

impl Task for Apply<'_> {
    #[inline(always)]
    fn run<V: Lanes>(self) {
        // A constant count unrolls the short loops of small matrices.
        match self.bands {
            1 => self.agents::<V>(1),
            2 => self.agents::<V>(2),
            3 => self.agents::<V>(3),
            4 => self.agents::<V>(4),
            5 => self.agents::<V>(5),
            6 => self.agents::<V>(6),
            bands => self.agents::<V>(bands),
        }
    }
}

impl Apply<'_> {
    #[inline(always)]
    fn agents<V: Lanes>(self, bands: usize) {
        let half = bands * LANES;
        let mut tile = self.tiles.as_ptr();
        for row in 0..self.rows {
            // SAFETY: `apply` cut z, b and the tiles to `rows` rows, and out holds as many. Every
            // offset is below `half`, and the loops take exactly `numbers_an_agent` from `tile`.
            unsafe {
                let theta = self.z.as_ptr().add(2 * row * half);
                let f_theta = self.out.as_mut_ptr().add(2 * row * half);
                let (omega, f_omega) = (theta.add(half), f_theta.add(half));
                let b = self.b.as_ptr().add(row * half);
                for q in 0..bands {
                    let ridge = V::splat(self.rho).mul(V::load(theta.add(q * LANES)));
                    ridge.store(f_theta.add(q * LANES));
                }
                for band in 0..bands {
                    let at = band * LANES;
                    let w = omega.add(at);
                    let w = [
                        V::splat(*w),
                        V::splat(*w.add(1)),
                        V::splat(*w.add(2)),
                        V::splat(*w.add(3)),
                    ];
                    let mut sums = [V::splat(0.0); LANES];
                    for q in 0..bands {
                        both_ways(
                            tile,
                            theta.add(q * LANES),
                            &mut sums,
                            &w,
                            f_theta.add(q * LANES),
                        );
                        tile = tile.add(TILE);
                    }
                    let a_theta = sums;
                    sums = [V::splat(0.0); LANES];
                    for q in 0..band {
                        both_ways(
                            tile,
                            omega.add(q * LANES),
                            &mut sums,
                            &w,
                            f_omega.add(q * LANES),
                        );
                        tile = tile.add(TILE);
                    }
                    // The diagonal tile is symmetric, so it needs no sum across lanes.
                    let mut own = V::load(b.add(at));
                    for r in 0..LANES {
                        own = own.plus_product(V::load(tile.add(r * LANES)), w[r]);
                        sums[r] = sums[r].sub(a_theta[r]);
                    }
                    tile = tile.add(TILE);
                    own.add(V::sums(sums)).store(f_omega.add(at));
                }
            }
        }
    }
}

/// Adds tile·x to `sums`, lane by lane, and tileᵀ·w to `out`.
///
/// # Safety
/// A tile must be readable at `tile`, a vector at `x`, and one writable at `out`.
#[inline(always)]
unsafe fn both_ways<V: Lanes>(
    tile: *const f64,
    x: *const f64,
    sums: &mut [V; LANES],
    w: &[V; LANES],
    out: *mut f64,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let (x, mut total) = (V::load(x), V::load(out));
        for r in 0..LANES {
            let entries = V::load(tile.add(r * LANES));
            sums[r] = sums[r].plus_product(entries, x);
            total = total.plus_product(entries, w[r]);
        }
        total.store(out);
    }
}
