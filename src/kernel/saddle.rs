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
        match self.bands {
            1 => self.small::<V, 1>(),
            2 => self.small::<V, 2>(),
            3 => self.small::<V, 3>(),
            4 => self.small::<V, 4>(),
            5 => self.small::<V, 5>(),
            6 => self.small::<V, 6>(),
            _ => self.large::<V>(),
        }
    }
}

impl Apply<'_> {
    /// With a constant count of bands the loops unroll, and the field stays in registers.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
    fn small<V: Lanes, const BANDS: usize>(mut self) {
        for row in 0..self.rows {
            let (mut agent, out) = self.agent(row, BANDS);
            let mut field = [[V::splat(0.0); BANDS]; 2];
            let to = field.as_mut_ptr().cast::<f64>();
            // SAFETY: `agent` and `out` have `BANDS` bands, and so has `field`, whose vectors are four
            // numbers each. The bands are taken in order.
            unsafe {
                agent.start::<V>(self.rho, to);
                macro_rules! bands {
                    ($($band:literal)*) => { $(if $band < BANDS { agent.band::<V>($band, to) })* };
                }
                bands!(0 1 2 3 4 5);
                for q in 0..2 * BANDS {
                    V::load(to.add(q * LANES)).store(out.add(q * LANES));
                }
            }
        }
    }

    #[inline(always)]
    fn large<V: Lanes>(mut self) {
        for row in 0..self.rows {
            let (mut agent, out) = self.agent(row, self.bands);
            // SAFETY: `agent` and `out` have as many bands, which are taken in order.
            unsafe {
                agent.start::<V>(self.rho, out);
                for band in 0..self.bands {
                    agent.band::<V>(band, out);
                }
            }
        }
    }

    #[inline(always)]
    fn agent(&mut self, row: usize, bands: usize) -> (Agent, *mut f64) {
        let (half, each) = (bands * LANES, numbers_an_agent(bands));
        let agent = Agent {
            bands,
            tile: self.tiles[row * each..][..each].as_ptr(),
            z: self.z[2 * row * half..][..2 * half].as_ptr(),
            b: self.b[row * half..][..half].as_ptr(),
        };
        (agent, self.out[2 * row * half..][..2 * half].as_mut_ptr())
    }
}

/// One agent's tiles, row (θ, ω) and b. Each pointer is good for all that `bands` implies.
struct Agent {
    bands: usize,
    /// The next tile to be read.
    tile: *const f64,
    z: *const f64,
    b: *const f64,
}

impl Agent {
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
            let (mut a_theta, mut c_omega) = ([V::splat(0.0); LANES], [V::splat(0.0); LANES]);
            for q in 0..self.bands {
                self.both_ways(q * LANES, &mut a_theta, &w, field);
            }
            for q in 0..band {
                self.both_ways(half + q * LANES, &mut c_omega, &w, field);
            }
            // The diagonal tile is symmetric, so it needs no sum across lanes.
            let mut own = V::load(self.b.add(at));
            for r in 0..LANES {
                own = own.plus_product(V::load(self.tile.add(r * LANES)), w[r]);
                c_omega[r] = c_omega[r].sub(a_theta[r]);
            }
            self.tile = self.tile.add(TILE);
            own.add(V::sums(c_omega)).store(field.add(half + at));
        }
    }

    /// Takes the next tile: adds tile·z\[at..\] to `sums`, lane by lane, and tileᵀ·w to `field[at..]`.
    ///
    /// # Safety
    /// A tile must be left, and `at` must be a vector of the row.
    #[inline(always)]
    unsafe fn both_ways<V: Lanes>(
        &mut self,
        at: usize,
        sums: &mut [V; LANES],
        w: &[V; LANES],
        field: *mut f64,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let (x, mut total) = (V::load(self.z.add(at)), V::load(field.add(at)));
            for r in 0..LANES {
                let entries = V::load(self.tile.add(r * LANES));
                sums[r] = sums[r].plus_product(entries, x);
                total = total.plus_product(entries, w[r]);
            }
            total.store(field.add(at));
            self.tile = self.tile.add(TILE);
        }
    }
}
