//! The products of dense matrices that the rest of the crate asks for.

use nalgebra::DMatrix;

use crate::kernel::{Gemm, Isa, View};

pub(super) fn view(matrix: &DMatrix<f64>) -> View<'_> {
    View::new(matrix.as_slice(), matrix.nrows())
}

/// sum += factor·left·right, where the columns of `sum` lie `stride` apart.
pub(crate) fn add_product(sum: &mut [f64], stride: usize, factor: f64, left: View, right: View) {
    Gemm { sum, stride, factor, left, right, is_lower: false }.add(Isa::best());
}

/// sum += factor·Σ_k left_k·right_kᵀ, for vectors that lie one after another and a symmetric sum.
/// Only its lower half is right afterwards.
pub(crate) fn add_gram(sum: &mut DMatrix<f64>, factor: f64, left: &[f64], right: &[f64]) {
    let stride = sum.nrows();
    let left = View::new(left, stride);
    let right = View::new(right, stride).transposed();
    Gemm { sum: sum.as_mut_slice(), stride, factor, left, right, is_lower: true }.add(Isa::best());
}
