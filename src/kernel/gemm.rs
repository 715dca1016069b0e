//! The product of two dense matrices, which is nearly all the work of a fit and of a factorisation.
//!
//! A tile of the result stays in registers while a strip of each factor goes by. Each entry is summed in
//! the same order whatever the tile, so all instruction sets that fuse a multiplication give the same bits.

use std::cell::RefCell;
use std::ops::Range;

use super::Buffer;
use super::lanes::{Isa, Lanes, Routine, Vector};
use crate::base::vector::{add_scaled, dot};

/// The part of the left factor that stays in the second cache while all of the right one goes by.
const BLOCK_ROWS: usize = 192;
const BLOCK_DEPTH: usize = 256;
/// The vectors in one column of a tile.
const VECTORS: usize = 3;
/// Up to this many columns, the left factor is read too few times to be worth a copy.
const NARROW: usize = 40;

thread_local! {
    static PACKED: RefCell<Buffer> = RefCell::new(Buffer::zeros(BLOCK_ROWS * BLOCK_DEPTH));
}

/// A block of a matrix that is stored by columns, or of its transpose.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    numbers: &'a [f64],
    rows: usize,
    columns: usize,
    /// How far the next row and the next column lie. One of them is 1.
    down: usize,
    across: usize,
}

impl<'a> View<'a> {
    /// The columns of `rows` entries that lie one after another in `numbers`.
    #[inline]
    pub fn new(numbers: &'a [f64], rows: usize) -> Self {
        Self { numbers, rows, columns: numbers.len() / rows.max(1), down: 1, across: rows }
    }

    pub fn rows(self) -> usize {
        self.rows
    }

    #[inline]
    pub fn transposed(self) -> Self {
        let Self { numbers, rows, columns, down, across } = self;
        Self { numbers, rows: columns, columns: rows, down: across, across: down }
    }

    #[inline]
    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let first = rows.start * self.down + columns.start * self.across;
        let numbers = self.numbers.get(first..).unwrap_or_default();
        Self { numbers, rows: rows.len(), columns: columns.len(), ..self }
    }

    /// Whether a column's entries lie together, as opposed to a row's.
    pub fn is_by_columns(self) -> bool {
        self.down == 1
    }

    /// Column k, or row k, whichever lies together.
    #[inline]
    pub fn line(self, k: usize) -> &'a [f64] {
        match self.is_by_columns() {
            true => &self.numbers[k * self.across..][..self.rows],
            false => &self.numbers[k * self.down..][..self.columns],
        }
    }

    /// out += factor·Mx.
    pub fn add_product(self, factor: f64, x: &[f64], out: &mut [f64]) {
        if self.rows == 0 || self.columns == 0 {
            return;
        }
        if self.is_by_columns() {
            (0..self.columns).for_each(|k| add_scaled(out, factor * x[k], self.line(k)));
        } else {
            (0..self.rows).for_each(|k| out[k] += factor * dot(self.line(k), x));
        }
    }
}

/// sum += factor·left·right, where the columns of `sum` lie `stride` apart.
pub(crate) struct Gemm<'a> {
    pub sum: &'a mut [f64],
    pub stride: usize,
    pub factor: f64,
    pub left: View<'a>,
    pub right: View<'a>,
    /// Whether entries above the diagonal may be left out.
    pub is_lower: bool,
}

impl Gemm<'_> {
    pub fn add(self, isa: Isa) {
        let Self { left, right, stride, .. } = self;
        if left.rows == 0 || left.columns == 0 || right.columns == 0 {
            return;
        }
        assert!(left.columns == right.rows);
        assert!((right.columns - 1) * stride + left.rows <= self.sum.len());
        PACKED.with_borrow_mut(|packed| {
            #[cfg(target_arch = "x86_64")]
            if isa.wide().is_some() && is_x86_feature_detected!("avx512f") {
                // SAFETY: the processor has the instructions.
                return unsafe { self.in_long_vectors(packed) };
            }
            isa.run((self, &mut **packed));
        });
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f")]
    fn in_long_vectors(self, packed: &mut [f64]) {
        self.in_blocks::<super::lanes::Avx512, 8>(packed);
    }

    #[inline(always)]
    fn in_blocks<V: Vector, const COLUMNS: usize>(mut self, packed: &mut [f64]) {
        let height = VECTORS * V::LEN;
        let View { rows, columns: depth, .. } = self.left;
        let is_narrow = self.left.is_by_columns() && self.right.columns <= NARROW;
        for start in (0..depth).step_by(BLOCK_DEPTH) {
            let inner = start..depth.min(start + BLOCK_DEPTH);
            for top in (0..rows).step_by(BLOCK_ROWS) {
                let bottom = rows.min(top + BLOCK_ROWS);
                let block = self.left.part(top..bottom, inner.clone());
                let size = height * inner.len();
                let strips = block.rows.div_ceil(height);
                // These first strips are read where they are.
                let in_place = if is_narrow { block.rows / height } else { 0 };
                for strip in in_place..strips {
                    let rows = strip * height..block.rows.min((strip + 1) * height);
                    pack::<V>(
                        block.part(rows, 0..inner.len()),
                        &mut packed[strip * size..][..size],
                    );
                }
                let width = self.right.columns.min(if self.is_lower { bottom } else { usize::MAX });
                for column in (0..width).step_by(COLUMNS) {
                    let right = self.right.part(inner.clone(), column..width.min(column + COLUMNS));
                    let above = if self.is_lower { column.saturating_sub(top) } else { 0 };
                    for strip in above / height..strips {
                        let skipped = above.saturating_sub(strip * height) / V::LEN * V::LEN;
                        let row = strip * height + skipped;
                        let rows = block.rows.min((strip + 1) * height) - row;
                        let (numbers, across) = match strip < in_place {
                            true => (&block.numbers[row..], block.across),
                            false => (&packed[strip * size + skipped..], height),
                        };
                        let left = View { numbers, rows, columns: inner.len(), down: 1, across };
                        self.tile::<V, COLUMNS>(left, right, top + row, column);
                    }
                }
            }
        }
    }

    /// Adds the tile at `row` and `column`. The columns of `left` must go on to whole vectors.
    #[inline(always)]
    fn tile<V: Vector, const COLUMNS: usize>(
        &mut self,
        left: View<'_>,
        right: View<'_>,
        row: usize,
        column: usize,
    ) {
        let vectors = left.rows.div_ceil(V::LEN);
        assert!((left.columns - 1) * left.across + vectors * V::LEN <= left.numbers.len());
        let corner = self.sum[column * self.stride + row..].as_mut_ptr();
        let mut sums = [[V::splat(0.0); VECTORS]; COLUMNS];
        // SAFETY: the assertion covers `left`, a view lies within its numbers, and `add` has checked the sum.
        unsafe {
            for n in 0..COLUMNS * VECTORS {
                V::prefetch(corner.wrapping_add(n / VECTORS * self.stride + n % VECTORS * V::LEN));
            }
            match vectors {
                1 => products::<V, 1, COLUMNS>(left, right, &mut sums),
                2 => products::<V, 2, COLUMNS>(left, right, &mut sums),
                _ => products::<V, VECTORS, COLUMNS>(left, right, &mut sums),
            }
            let whole = left.rows / V::LEN;
            for (j, sums) in sums[..right.columns].iter().enumerate() {
                let out = corner.wrapping_add(j * self.stride);
                for (v, sum) in sums[..whole].iter().enumerate() {
                    let at = out.wrapping_add(v * V::LEN);
                    V::load(at).add(sum.mul(V::splat(self.factor))).store(at);
                }
                for k in whole * V::LEN..left.rows {
                    *out.add(k) += self.factor * *sums.as_ptr().cast::<f64>().add(k);
                }
            }
        }
    }
}

impl Routine for (Gemm<'_>, &mut [f64]) {
    #[inline(always)]
    fn run<V: Lanes>(self) {
        self.0.in_blocks::<V, 4>(self.1);
    }
}

/// Copies `strip` so that its columns follow each other, each as high as a tile. What fills them up is never used.
#[inline(always)]
fn pack<V: Vector>(strip: View<'_>, space: &mut [f64]) {
    let height = VECTORS * V::LEN;
    for k in 0..strip.columns {
        let from = &strip.numbers[k * strip.across..];
        let to = &mut space[k * height..][..height];
        if strip.is_by_columns() && from.len() >= height {
            to.copy_from_slice(&from[..height]);
        } else {
            (0..strip.rows).for_each(|row| to[row] = from[row * strip.down]);
        }
    }
}

/// Writes left·right to the first `USED` vectors of each column of `out`. Columns past the last repeat it.
///
/// # Safety
/// That many vectors must be readable in each column of `left`.
#[inline(always)]
unsafe fn products<V: Vector, const USED: usize, const COLUMNS: usize>(
    left: View<'_>,
    right: View<'_>,
    out: &mut [[V; VECTORS]; COLUMNS],
) {
    let mut offsets = [0; COLUMNS];
    for (j, offset) in offsets.iter_mut().enumerate() {
        *offset = j.min(right.columns - 1) * right.across;
    }
    let mut sums = [[V::splat(0.0); USED]; COLUMNS];
    let mut entries = [V::splat(0.0); USED];
    let mut column = left.numbers.as_ptr();
    let mut row = right.numbers.as_ptr();
    for _ in 0..left.columns {
        // SAFETY: the caller's promise, and `right` has a row for each column of `left`.
        unsafe {
            unrolled!(v < USED => entries[v] = V::load(column.wrapping_add(v * V::LEN)); 0 1 2);
            unrolled!(j < COLUMNS => {
                let factor = V::splat(row.wrapping_add(offsets[j]).read_unaligned());
                unrolled!(v < USED => sums[j][v] = sums[j][v].plus_product(entries[v], factor); 0 1 2);
            }; 0 1 2 3 4 5 6 7);
        }
        column = column.wrapping_add(left.across);
        row = row.wrapping_add(right.down);
    }
    unrolled!(j < COLUMNS => { unrolled!(v < USED => out[j][v] = sums[j][v]; 0 1 2); }; 0 1 2 3 4 5 6 7);
}
