//! The QR factorisation that finds a matrix's rank.

use nalgebra::DMatrix;

use super::triangular::solve_lower;
use crate::base::vector::norm;
use crate::kernel::{Isa, reflect};

/// Householder's QR with pivoting of columns and of rows. The second makes it accurate for rows of
/// very different sizes.
pub(super) struct Qr {
    /// R, with its columns where they were.
    pub r: DMatrix<f64>,
    /// In this order the columns form a triangle.
    pub pivots: Vec<usize>,
    reflections: Vec<Reflection>,
}

struct Reflection {
    /// The row that is first swapped to the diagonal.
    row: usize,
    vector: Vec<f64>,
    scale: f64,
}

impl Qr {
    /// It stops when no column has more than `floor` of its unit left.
    pub fn new(mut matrix: DMatrix<f64>, units: &[f64], floor: f64) -> Self {
        let (isa, height) = (Isa::best(), matrix.nrows());
        let (mut pivots, mut reflections) = (Vec::new(), Vec::new());
        // In these units the squares of a column neither overflow nor underflow.
        let scales: Vec<f64> =
            matrix.column_iter().map(|column| column.amax().max(f64::MIN_POSITIVE)).collect();
        matrix.column_iter_mut().zip(&scales).for_each(|(mut column, scale)| column /= *scale);
        let mut open: Vec<(usize, f64)> =
            matrix.column_iter().map(|column| column.norm_squared()).enumerate().collect();
        let numbers = matrix.as_mut_slice();
        for k in 0..height.min(open.len()) {
            let below = |column: usize| column * height + k..(column + 1) * height;
            let sizes = open
                .iter()
                .map(|&(column, squares)| squares.sqrt() * (scales[column] / units[column]))
                .enumerate();
            let Some((place, _)) =
                sizes.filter(|&(_, size)| size > floor).max_by(|a, b| a.1.total_cmp(&b.1))
            else {
                break;
            };
            let pivot = open.swap_remove(place).0;
            let mut vector = numbers[below(pivot)].to_vec();
            let row = (0..vector.len())
                .max_by(|&a, &b| vector[a].abs().total_cmp(&vector[b].abs()))
                .unwrap_or(0);
            vector.swap(0, row);
            let diagonal = -norm(&vector).copysign(vector[0]);
            vector.iter_mut().for_each(|entry| *entry /= -diagonal);
            vector[0] += 1.0;
            let scale = -1.0 / vector[0];
            for (column, squares) in &mut open {
                let column = &mut numbers[below(*column)];
                column.swap(0, row);
                *squares = reflect(isa, &vector, scale, column);
            }
            numbers[below(pivot)].fill(0.0);
            numbers[pivot * height + k] = diagonal;
            pivots.push(pivot);
            reflections.push(Reflection { row, vector, scale });
        }
        let r = DMatrix::from_fn(pivots.len(), scales.len(), |row, column| {
            matrix[(row, column)] * scales[column]
        });
        Self { r, pivots, reflections }
    }

    /// For a matrix whose columns are known to be independent.
    pub fn of_full_rank(matrix: DMatrix<f64>) -> Self {
        let units = vec![1.0; matrix.ncols()];
        Self::new(matrix, &units, 0.0)
    }

    /// Qᵀy, with a row for each pivot.
    pub fn coordinates(&self, mut y: DMatrix<f64>) -> DMatrix<f64> {
        let (isa, height) = (Isa::best(), y.nrows().max(1));
        for column in y.as_mut_slice().chunks_mut(height) {
            for (k, Reflection { row, vector, scale }) in self.reflections.iter().enumerate() {
                column.swap(k, k + row);
                reflect(isa, vector, *scale, &mut column[k..]);
            }
        }
        y.rows(0, self.pivots.len()).into_owned()
    }

    /// Qx, with `height` rows.
    pub fn combination(&self, x: DMatrix<f64>, height: usize) -> DMatrix<f64> {
        let (isa, mut x) = (Isa::best(), x.resize_vertically(height, 0.0));
        for column in x.as_mut_slice().chunks_mut(height) {
            for (k, Reflection { row, vector, scale }) in self.reflections.iter().enumerate().rev()
            {
                reflect(isa, vector, *scale, &mut column[k..]);
                column.swap(k, k + row);
            }
        }
        x
    }

    /// The orthogonal projection of `y` on the matrix's columns.
    pub fn project(&self, y: &DMatrix<f64>) -> DMatrix<f64> {
        self.combination(self.coordinates(y.clone()), y.nrows())
    }

    /// The x with Rx = `coordinates` that is zero outside the pivots.
    pub fn solve(&self, mut coordinates: DMatrix<f64>) -> DMatrix<f64> {
        solve_lower(&self.r.select_columns(&self.pivots).transpose(), true, &mut coordinates);
        let mut x = DMatrix::zeros(self.r.ncols(), coordinates.ncols());
        self.pivots
            .iter()
            .enumerate()
            .for_each(|(k, &pivot)| x.set_row(pivot, &coordinates.row(k)));
        x
    }

    /// The least x with matrixᵀ·x = y.
    pub fn least_norm(&self, y: &DMatrix<f64>, height: usize) -> DMatrix<f64> {
        let mut coordinates = y.select_rows(&self.pivots);
        solve_lower(&self.r.select_columns(&self.pivots).transpose(), false, &mut coordinates);
        self.combination(coordinates, height)
    }
}
