//! Triangular systems, and Cholesky's factorisation. Both halve themselves, so that their work is in products.

use std::ops::Range;

use nalgebra::DMatrix;

use super::norms::inverse_norm;
use super::products::{add_product, view};
use crate::base::vector::{add_scaled, dot};
use crate::kernel::{Gemm, Isa, View};

/// The size below which halving no longer pays.
const LEAF: usize = 8;

/// One half of a square.
#[derive(Clone, Copy)]
pub(super) struct Triangle<'a> {
    pub square: View<'a>,
    pub is_upper: bool,
    /// Whether the diagonal is taken to be 1.
    pub is_unit: bool,
}

impl Triangle<'_> {
    pub fn transposed(self) -> Self {
        Self { square: self.square.transposed(), is_upper: !self.is_upper, ..self }
    }

    /// Replaces `x` by T⁻¹x.
    pub fn solve(self, x: &mut [f64]) {
        let n = self.square.rows();
        let is_by_columns = self.square.is_by_columns();
        for step in 0..n {
            let k = if self.is_upper { n - 1 - step } else { step };
            let line = self.square.line(k);
            let others = if self.is_upper == is_by_columns { 0..k } else { k + 1..n };
            if !is_by_columns {
                x[k] -= dot(&line[others.clone()], &x[others.clone()]);
            }
            let entry = if self.is_unit { x[k] } else { x[k] / line[k] };
            x[k] = entry;
            if is_by_columns {
                add_scaled(&mut x[others.clone()], -entry, &line[others]);
            }
        }
    }

    /// The same for each column of `x`. They lie `stride` apart.
    pub fn solve_columns(self, x: &mut [f64], stride: usize) {
        let n = self.square.rows();
        if n <= LEAF || x.len() <= 3 * stride {
            return x.chunks_mut(stride.max(1)).for_each(|column| self.solve(column));
        }
        let half = (n / 2).next_multiple_of(LEAF);
        let [first, second] = if self.is_upper { [half..n, 0..half] } else { [0..half, half..n] };
        let on = |rows: &Range<usize>| Self {
            square: self.square.part(rows.clone(), rows.clone()),
            ..self
        };
        on(&first).solve_columns(&mut x[first.start..], stride);
        subtract_solved(x, stride, self.square, first, second.clone());
        on(&second).solve_columns(&mut x[second.start..], stride);
    }
}

/// Takes from the `open` rows of `x` what its `solved` rows account for in the equations of `matrix`.
pub(super) fn subtract_solved(
    x: &mut [f64],
    stride: usize,
    matrix: View<'_>,
    solved: Range<usize>,
    open: Range<usize>,
) {
    let mut known = Vec::with_capacity(solved.len() * x.len().div_ceil(stride));
    x.chunks(stride).for_each(|column| known.extend_from_slice(&column[solved.clone()]));
    let known = View::new(&known, solved.len());
    add_product(&mut x[open.start..], stride, -1.0, matrix.part(open, solved), known);
}

/// Replaces `x` by L⁻¹x or by L⁻ᵀx, where L is the lower triangle that begins `factor`.
pub(crate) fn solve_lower(factor: &DMatrix<f64>, transposed: bool, x: &mut DMatrix<f64>) {
    let n = x.nrows();
    let lower = Triangle { square: view(factor).part(0..n, 0..n), is_upper: false, is_unit: false };
    if transposed { lower.transposed() } else { lower }.solve_columns(x.as_mut_slice(), n);
}

/// The Cholesky factor of a matrix given by its lower half, if that is positive definite.
pub(crate) fn cholesky(mut matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let d = matrix.nrows();
    factorise(matrix.as_mut_slice(), d, 0)?;
    matrix.fill_upper_triangle(0.0, 1);
    Some(matrix)
}

/// The same, if its eigenvalues also seem to be above `floor`.
pub(super) fn cholesky_above(matrix: DMatrix<f64>, floor: f64) -> Option<DMatrix<f64>> {
    let factor = cholesky(matrix)?;
    let inverse = inverse_norm(factor.nrows(), &|x| {
        solve_lower(&factor, false, x);
        solve_lower(&factor, true, x);
    });
    (inverse * floor < 1.0).then_some(factor)
}

/// Finishes the `columns` that begin with column `first`, from which all earlier ones have been taken.
fn factorise(columns: &mut [f64], d: usize, first: usize) -> Option<()> {
    let count = columns.len() / d.max(1);
    if count > LEAF {
        let half = (count / 2).next_multiple_of(LEAF);
        let (done, rest) = columns.split_at_mut(half * d);
        factorise(done, d, first)?;
        let top = first + half;
        let left = View::new(done, d).part(top..d, 0..half);
        let right = left.part(0..count - half, 0..half).transposed();
        Gemm { sum: &mut rest[top..], stride: d, factor: -1.0, left, right, is_lower: true }
            .add(Isa::best());
        return factorise(rest, d, top);
    }
    for k in 0..count {
        let (done, rest) = columns.split_at_mut(k * d);
        let top = first + k;
        let column = &mut rest[top..d];
        done.chunks(d).for_each(|earlier| add_scaled(column, -earlier[top], &earlier[top..]));
        let root = Some(column[0].sqrt()).filter(|root| root.is_normal())?;
        column.iter_mut().for_each(|entry| *entry /= root);
    }
    Some(())
}
