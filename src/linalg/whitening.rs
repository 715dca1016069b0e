//! A factorisation of C that finds its rank.

use nalgebra::DMatrix;

use super::householder::Qr;
use super::products::add_gram;
use super::triangular::{cholesky_above, solve_lower};
use crate::base::vector::{add_scaled, dot, norm};

/// Below this a variance has lost its digits to underflow.
pub(super) const LEAST_VARIANCE: f64 = 1e-290;
/// The columns that are found between two updates of all the rest.
const PANEL: usize = 64;

/// C = RᵀR with R of full row rank, by Cholesky's method, with pivoting where that is needed.
///
/// C is first scaled to a unit diagonal, so that the rank does not depend on the features' units.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Whitening {
    /// Rᵀ, d × rank, with its rows in `order`. The first of them form a lower triangle.
    factor: DMatrix<f64>,
    order: Vec<usize>,
    /// The smallest share of a kept feature's variance that the others do not explain.
    least_pivot: f64,
    /// The largest such share of a feature that was dropped, over the floor below which it is.
    dropped: f64,
}

impl Whitening {
    pub fn new(c: &DMatrix<f64>) -> Self {
        let size = |variance: &f64| if *variance > LEAST_VARIANCE { variance.sqrt() } else { 0.0 };
        let sizes: Vec<f64> = c.diagonal().iter().map(size).collect();
        let inverse: Vec<f64> =
            sizes.iter().map(|&size| if size > 0.0 { 1.0 / size } else { 0.0 }).collect();
        let mut whitening = match cholesky_above(scaled(c, &inverse), 1e-7) {
            Some(factor) => Self {
                least_pivot: factor.diagonal().min().powi(2),
                factor,
                order: (0..sizes.len()).collect(),
                dropped: 0.0,
            },
            None => Self::by_pivoting(scaled(c, &inverse)),
        };
        for column in whitening.factor.as_mut_slice().chunks_mut(sizes.len()) {
            column
                .iter_mut()
                .zip(&whitening.order)
                .for_each(|(entry, &feature)| *entry *= sizes[feature]);
        }
        whitening
    }

    /// The lower half of `rest` is what the panels so far leave of the scaled C.
    fn by_pivoting(mut rest: DMatrix<f64>) -> Self {
        let d = rest.nrows();
        // Below this, what is left of a feature is the rounding of the sums that made C.
        let floor = 1e-12 * (d as f64 / 256.0).max(1.0);
        let mut left = rest.diagonal().map(f64::round);
        let (mut columns, mut order, mut least_pivot) =
            (Vec::<f64>::new(), Vec::<usize>::new(), 1.0);
        while let (pivot, share) = left.argmax()
            && share > floor
        {
            let mut column: Vec<f64> =
                (0..d).map(|row| rest[(row.max(pivot), row.min(pivot))]).collect();
            let panel = order.len() / PANEL * PANEL * d;
            columns[panel..]
                .chunks(d)
                .for_each(|earlier| add_scaled(&mut column, -earlier[pivot], earlier));
            column.iter_mut().for_each(|entry| *entry /= share.sqrt());
            order.iter().for_each(|&done| column[done] = 0.0);
            left.iter_mut().zip(&column).for_each(|(left, entry)| *left -= entry * entry);
            (left[pivot], least_pivot) = (0.0, share);
            columns.extend(column);
            order.push(pivot);
            if order.len() % PANEL == 0 {
                add_gram(&mut rest, -1.0, &columns[panel..], &columns[panel..]);
            }
        }
        let (rank, mut is_dropped) = (order.len(), vec![true; d]);
        order.iter().for_each(|&pivot| is_dropped[pivot] = false);
        order.extend((0..d).filter(|&feature| is_dropped[feature]));
        let factor = DMatrix::from_fn(d, rank, |row, k| columns[k * d + order[row]]);
        Self { factor, order, least_pivot, dropped: left.max() / floor }
    }

    pub fn rank(&self) -> usize {
        self.factor.ncols()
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
        let mut rows = x.select_rows(&self.order[..self.rank()]);
        solve_lower(&self.factor, false, &mut rows);
        rows
    }

    /// C⁺v, for v in the range of C.
    pub fn solve(&self, v: &DMatrix<f64>) -> DMatrix<f64> {
        let (d, mut rows) = (v.nrows(), self.apply(v));
        solve_lower(&self.factor, true, &mut rows);
        rows = rows.resize_vertically(d, 0.0);
        if (1..d).contains(&self.rank()) {
            rows = Qr::of_full_rank(self.factor.clone()).project(&rows);
        }
        let mut solution = rows.clone();
        self.order
            .iter()
            .enumerate()
            .for_each(|(k, &feature)| solution.set_row(feature, &rows.row(k)));
        solution
    }

    /// For each dropped feature, the part of `v`'s entry that the kept ones do not account for.
    pub fn outside(&self, v: &DMatrix<f64>) -> impl Iterator<Item = (usize, f64)> {
        let implied = &self.factor * self.apply(v);
        self.order
            .iter()
            .enumerate()
            .skip(self.rank())
            .map(move |(k, &feature)| (feature, v[feature] - implied[k]))
    }

    /// √(vᵀCv), which stays accurate when most of v lies in the null space.
    pub fn norm(&self, v: &[f64]) -> f64 {
        let v: Vec<f64> = self.order.iter().map(|&feature| v[feature]).collect();
        let columns = self.factor.as_slice().chunks_exact(v.len()).enumerate();
        norm(&columns.map(|(k, column)| dot(&column[k..], &v[k..])).collect::<Vec<_>>())
    }
}

/// The matrix with row and column k times `factors[k]`. Entries far below rounding become 0, since
/// their products would be subnormal, and those are slow.
pub(super) fn scaled(matrix: &DMatrix<f64>, factors: &[f64]) -> DMatrix<f64> {
    let mut scaled = matrix.clone();
    for (column, right) in scaled.as_mut_slice().chunks_mut(factors.len()).zip(factors) {
        for (entry, left) in column.iter_mut().zip(factors) {
            let product = *entry * left * right;
            *entry = if product.abs() < 1e-60 { 0.0 } else { product };
        }
    }
    scaled
}
