//! Many agents' rows times one matrix.

use super::lanes::{Isa, Lanes, Routine, Vector};
use super::{Buffer, LANES, padded};

/// Agents that go through a panel together, while it is in the nearest cache.
pub(crate) const GROUP: usize = 6;
const PANEL: usize = 4 * LANES;

/// A matrix M, stored as panels of sixteen columns in the order in which they are read.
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

    /// out_i = x_i·M − b_i for each row of `out`. M is square, and all rows are padded.
    pub fn apply(&self, isa: Isa, x: &[f64], b: &[f64], out: &mut [f64]) {
        assert!(self.depth <= self.width && out.len().is_multiple_of(self.width));
        isa.run(Apply { matrix: self, x: &x[..out.len()], b: &b[..out.len()], out });
    }

    /// The product with rows that are `stride` apart, and bases that are `base_stride` apart.
    #[inline(always)]
    pub(super) fn on(&self, width: usize, stride: usize, base_stride: usize) -> Multiply {
        assert!(width == self.width);
        Multiply { panels: self.panels.as_ptr(), depth: self.depth, width, stride, base_stride }
    }
}

/// A product with its sizes spelled out, so that those which are constants fold into the loops.
#[derive(Clone, Copy)]
pub(super) struct Multiply {
    panels: *const f64,
    depth: usize,
    width: usize,
    stride: usize,
    base_stride: usize,
}

/// Where a group's first rows begin: out = scale·base + x·M.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub x: *const f64,
    pub scale: f64,
    pub base: *const f64,
    pub out: *mut f64,
}

impl Multiply {
    /// Does `rows` rows, at most a [`GROUP`].
    ///
    /// # Safety
    /// Each operand must hold that many rows: of the matrix's depth for x, and its width for the others.
    #[inline(always)]
    pub unsafe fn group<V: Lanes>(self, rows: usize, at: Operands) {
        let rest = self.width / PANEL * PANEL;
        // SAFETY: the caller's promise, and the panels add up to the width.
        unsafe {
            for panel in 0..self.width / PANEL {
                #[cfg(target_arch = "x86_64")]
                if V::IS_REGISTER
                    && rows == GROUP
                    && rest > PANEL
                    && is_x86_feature_detected!("avx512f")
                {
                    self.in_long_vectors(at, panel * PANEL);
                    continue;
                }
                self.panel::<V, 4>(rows, at, panel * PANEL);
            }
            match (self.width - rest) / LANES {
                3 => self.panel::<V, 3>(rows, at, rest),
                2 => self.panel::<V, 2>(rows, at, rest),
                1 => self.panel::<V, 1>(rows, at, rest),
                _ => {}
            }
        }
    }

    /// A whole group and a whole panel in AVX-512, with the bits that [`tile`](Self::tile) gives in AVX2.
    ///
    /// # Safety
    /// As for [`group`](Self::group), on a processor that has those instructions.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f")]
    unsafe fn in_long_vectors(self, at: Operands, column: usize) {
        // SAFETY: the caller's promise, and a panel is two vectors of eight.
        unsafe { self.tile::<super::lanes::Avx512, GROUP, 2>(at, 0, column) }
    }

    /// Takes as many rows at a time as have their sums in twelve of the sixteen registers.
    #[inline(always)]
    unsafe fn panel<V: Lanes, const VECTORS: usize>(
        self,
        rows: usize,
        at: Operands,
        column: usize,
    ) {
        // SAFETY: the caller's promise, and the tiles add up to the rows.
        unsafe {
            if !V::IS_REGISTER {
                for row in 0..rows {
                    self.tile::<V, 1, VECTORS>(at, row, column);
                }
                return;
            }
            if rows == GROUP && VECTORS <= 2 {
                return self.tile::<V, GROUP, VECTORS>(at, 0, column);
            }
            if rows >= 3 {
                self.tile::<V, 3, VECTORS>(at, 0, column);
            }
            let row = if rows >= 3 { 3 } else { 0 };
            match rows - row {
                3 => self.tile::<V, 3, VECTORS>(at, 3, column),
                2 => self.tile::<V, 2, VECTORS>(at, row, column),
                1 => self.tile::<V, 1, VECTORS>(at, row, column),
                _ => {}
            }
        }
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
    unsafe fn tile<V: Vector, const ROWS: usize, const VECTORS: usize>(
        self,
        at: Operands,
        row: usize,
        column: usize,
    ) {
        // SAFETY: the caller's promise. The panel at `column` is `depth` rows of `VECTORS` vectors.
        unsafe {
            let panel = self.panels.add(column * self.depth);
            let (x, out) = (at.x.add(row * self.stride), at.out.add(row * self.stride + column));
            let base = at.base.add(row * self.base_stride + column);
            let mut sums = [[V::splat(at.scale); VECTORS]; ROWS];
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    sums[r][v] =
                        sums[r][v].mul(V::load(base.add(r * self.base_stride + v * V::LEN)));
                }
            }
            for k in 0..self.depth {
                // Whichever operands are fewer stay in the remaining registers.
                for n in 0..ROWS * VECTORS {
                    let (r, v) = if ROWS < VECTORS {
                        (n % ROWS, n / ROWS)
                    } else {
                        (n / VECTORS, n % VECTORS)
                    };
                    let factor = V::splat(*x.add(r * self.stride + k));
                    let entries = V::load(panel.add((k * VECTORS + v) * V::LEN));
                    sums[r][v] = sums[r][v].plus_product(factor, entries);
                }
            }
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    sums[r][v].store(out.add(r * self.stride + v * V::LEN));
                }
            }
        }
    }
}

struct Apply<'a> {
    matrix: &'a Product,
    x: &'a [f64],
    b: &'a [f64],
    out: &'a mut [f64],
}

impl Routine for Apply<'_> {
    #[inline(always)]
    fn run<V: Lanes>(self) {
        let width = self.matrix.width;
        let (multiply, size) = (self.matrix.on(width, width, width), GROUP * width);
        for (out, (x, b)) in
            self.out.chunks_mut(size).zip(self.x.chunks(size).zip(self.b.chunks(size)))
        {
            let at =
                Operands { x: x.as_ptr(), scale: -1.0, base: b.as_ptr(), out: out.as_mut_ptr() };
            // SAFETY: the three chunks have the same whole rows, and the depth is at most the width.
            unsafe { multiply.group::<V>(out.len() / width, at) }
        }
    }
}
