//! A factorisation of C that finds its rank.

use nalgebra::{DMatrix, DVector};

/// C = RᵀR with R of full row rank, by Cholesky's method with pivoting.
///
/// C is first scaled to a unit diagonal, so that the rank does not depend on the features' units.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Whitening {
    /// Rᵀ, d × rank. Its rows `pivots` form a lower triangle.
    factor: DMatrix<f64>,
    pivots: Vec<usize>,
    /// The smallest share of a kept feature's variance that the others do not explain.
    least_pivot: f64,
    /// The largest such share of a feature that was dropped, over the floor below which it is.
    dropped: f64,
}

impl Whitening {
    pub fn new(c: &DMatrix<f64>) -> Self {
        let d = c.nrows();
        // Below this, what is left of a feature is the rounding of the sums that made C.
        let floor = 1e-12 * (d as f64 / 256.0).max(1.0);
        // Past this size a variance has lost its digits to underflow.
        let size =
            c.diagonal().map(|variance| if variance > 1e-290 { variance.sqrt() } else { 0.0 });
        let inverse = size.map(|size| if size > 0.0 { 1.0 / size } else { 0.0 });
        let mut left = size.map(|size| if size > 0.0 { 1.0 } else { 0.0 });
        let mut factor = DMatrix::zeros(d, left.sum() as usize);
        let (mut pivots, mut least_pivot) = (Vec::new(), 1.0);
        while let (pivot, share) = left.argmax()
            && share > floor
        {
            let k = pivots.len();
            let mut column: DVector<f64> = c.column(pivot).component_mul(&inverse) * inverse[pivot];
            column.gemv(
                -1.0,
                &factor.columns(0, k),
                &factor.view((pivot, 0), (1, k)).transpose().column(0),
                1.0,
            );
            column /= f64::sqrt(share);
            pivots.iter().for_each(|&done| column[done] = 0.0);
            left -= column.component_mul(&column);
            left[pivot] = 0.0;
            factor.set_column(k, &column);
            pivots.push(pivot);
            least_pivot = share;
        }
        let factor = DMatrix::from_fn(d, pivots.len(), |row, k| factor[(row, k)] * size[row]);
        Self { factor, pivots, least_pivot, dropped: left.max() / floor }
    }

    pub fn rank(&self) -> usize {
        self.pivots.len()
    }

    /// Whether features were kept or dropped by a narrow margin. Dependent ones leave only rounding.
    pub fn is_doubtful(&self) -> bool {
        self.least_pivot < 1e-9 || self.dropped > 0.02
    }

    /// How much [`apply`](Self::apply) can magnify rounding.
    pub fn magnification(&self) -> f64 {
        self.least_pivot.sqrt().recip()
    }

    /// W·x, where ‖Wv‖² = vᵀC⁺v for every v in the range of C.
    pub fn apply(&self, x: &DMatrix<f64>) -> DMatrix<f64> {
        let mut rows = x.select_rows(&self.pivots);
        self.factor.select_rows(&self.pivots).solve_lower_triangular_unchecked_mut(&mut rows);
        rows
    }

    /// C⁺v, for v in the range of C.
    pub fn solve(&self, v: &DMatrix<f64>) -> DMatrix<f64> {
        let mut rows = self.apply(v);
        self.factor.select_rows(&self.pivots).tr_solve_lower_triangular_unchecked_mut(&mut rows);
        let mut solution = DMatrix::zeros(v.nrows(), v.ncols());
        for (k, &pivot) in self.pivots.iter().enumerate() {
            solution.set_row(pivot, &rows.row(k));
        }
        if self.rank() == 0 || self.rank() == v.nrows() {
            return solution;
        }
        let range = graded_qr(&self.factor).0;
        &range * range.tr_mul(&solution)
    }

    /// √(vᵀCv), which stays accurate when most of v lies in the null space.
    pub fn norm(&self, v: &[f64]) -> f64 {
        let columns = self.factor.as_slice().chunks_exact(self.factor.nrows());
        columns.map(|column| crate::vector::dot(column, v).powi(2)).sum::<f64>().sqrt()
    }
}

/// The thin QR of a matrix with a row a feature. Householder's method is accurate for rows of very
/// different sizes only if the large ones come first.
pub(super) fn graded_qr(matrix: &DMatrix<f64>) -> (DMatrix<f64>, DMatrix<f64>) {
    if matrix.is_empty() {
        return (matrix.clone(), DMatrix::zeros(0, 0));
    }
    let sizes: Vec<f64> = matrix.row_iter().map(|row| row.amax()).collect();
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    let (sorted, r) = matrix.select_rows(&order).qr().unpack();
    let mut q = sorted.clone();
    order.iter().enumerate().for_each(|(k, &row)| q.set_row(row, &sorted.row(k)));
    (q, r)
}
