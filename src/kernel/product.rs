//! Many agents' rows times one matrix.

use super::lanes::{Isa, Lanes, Task};
use super::{Buffer, LANES, padded};

/// Agents that share each load of the matrix. Six rows of two vectors fill the 16 registers.
pub(crate) const GROUP: usize = 6;
const PANEL: usize = 2 * LANES;

/// Rows that lie `stride` apart in `numbers`.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub numbers: &'a [f64],
    pub stride: usize,
}

impl Rows<'_> {
    fn holds(&self, rows: usize, width: usize) -> bool {
        (rows - 1) * self.stride + width <= self.numbers.len()
    }
}

/// A matrix M, stored as panels of eight columns in the order in which they are read.
#[derive(Debug, Clone)]
pub(crate) struct Product {
    panels: Buffer,
    depth: usize,
    width: usize,
}

impl Product {
    /// The `depth` × `columns` matrix with these entries.
    pub fn new(depth: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let width = padded(columns);
        let mut panels = Buffer::zeros(depth * width);
        for column in 0..columns {
            let first = column / PANEL * PANEL;
            let across = PANEL.min(width - first);
            for k in 0..depth {
                panels[first * depth + k * across + column - first] = entry(k, column);
            }
        }
        Self { panels, depth, width }
    }

    /// out_i = scale·base_i + x_i·M for each row of `x`. `out` has the rows and stride of `x`; its
    /// last row may be cut short after the result.
    pub fn apply(&self, isa: Isa, x: Rows<'_>, (scale, base): (f64, Rows<'_>), out: &mut [f64]) {
        let rows = out.len().div_ceil(x.stride);
        assert!(rows > 0 && x.holds(rows, self.depth) && base.holds(rows, self.width));
        assert!((rows - 1) * x.stride + self.width <= out.len());
        isa.run(Apply { matrix: self, x, scale, base, out, rows });
    }
}

struct Apply<'a> {
    matrix: &'a Product,
    x: Rows<'a>,
    scale: f64,
    base: Rows<'a>,
    out: &'a mut [f64],
    rows: usize,
}

impl Task for Apply<'_> {
    #[inline(always)]
    fn run<V: Lanes>(mut self) {
        let mut first = 0;
        while first < self.rows {
            match self.rows - first {
                1 => self.group::<V, 1>(first),
                2 => self.group::<V, 2>(first),
                3 => self.group::<V, 3>(first),
                4 => self.group::<V, 4>(first),
                5 => self.group::<V, 5>(first),
                _ => self.group::<V, GROUP>(first),
            }
            first += GROUP;
        }
    }
}

impl Apply<'_> {
    #[inline(always)]
    fn group<V: Lanes, const ROWS: usize>(&mut self, first: usize) {
        let mut column = 0;
        while column + PANEL <= self.matrix.width {
            self.tile::<V, ROWS, 2>(first, column);
            column += PANEL;
        }
        if column < self.matrix.width {
            self.tile::<V, ROWS, 1>(first, column);
        }
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
    fn tile<V: Lanes, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        first: usize,
        column: usize,
    ) {
        let (stride, depth) = (self.x.stride, self.matrix.depth);
        // SAFETY: `apply` checked that x, base and out hold `rows` rows, and the callers keep
        // first + ROWS ≤ rows and column + VECTORS·LANES ≤ width. The panel is depth × that wide.
        unsafe {
            let x = self.x.numbers.as_ptr().add(first * stride);
            let base = self.base.numbers.as_ptr().add(first * self.base.stride + column);
            let panel = self.matrix.panels.as_ptr().add(column * depth);
            let mut sums = [[V::splat(self.scale); VECTORS]; ROWS];
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    sums[r][v] =
                        sums[r][v].mul(V::load(base.add(r * self.base.stride + v * LANES)));
                }
            }
            for k in 0..depth {
                for r in 0..ROWS {
                    let factor = V::splat(*x.add(r * stride + k));
                    for v in 0..VECTORS {
                        let entries = V::load(panel.add((k * VECTORS + v) * LANES));
                        sums[r][v] = sums[r][v].plus_product(factor, entries);
                    }
                }
            }
            let out = self.out.as_mut_ptr().add(first * stride + column);
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    sums[r][v].store(out.add(r * stride + v * LANES));
                }
            }
        }
    }
}
