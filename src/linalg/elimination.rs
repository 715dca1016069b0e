//! Gaussian elimination of a dense matrix: all of it, or the first unknowns of a sparse one's front.

use nalgebra::DMatrix;

use super::norms::inverse_norm;
use super::triangular::{Triangle, subtract_solved};
use crate::base::vector::{add_scaled, largest};
use crate::kernel::View;

/// The columns that are eliminated between two updates of all the rest.
const PANEL: usize = 32;
/// The least share of its column's largest entry that a pivot may have. It bounds the growth of the factors.
const THRESHOLD: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pivots {
    Largest,
    Diagonal,
}

/// A square matrix by columns, with the equation and the unknown that each row and column stands for.
pub(super) struct Square {
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    pub numbers: Vec<f64>,
}

impl Square {
    /// Eliminates what it can of the first `summed` unknowns by the first `summed` equations, and returns how
    /// many. Their rows and columns then come first and hold L and U, and the rest is the Schur complement.
    pub fn eliminate(&mut self, summed: usize, pivots: Pivots) -> usize {
        let size = self.rows.len();
        let mut done = 0;
        // The unknowns from here to `summed` have found no pivot.
        let mut last = summed;
        while done < last {
            let first = done;
            let end = last.min(first + PANEL);
            let mut swaps = Vec::new();
            for failed in (first..end).rev() {
                while done <= failed
                    && let Some(row) = self.pivot(done, summed, pivots)
                {
                    self.rows.swap(done, row);
                    swaps.push((done, row));
                    step(&mut self.numbers[first * size..end * size], size, first, done, row);
                    done += 1;
                }
                if done <= failed {
                    self.swap_columns(done, failed);
                }
            }
            let (head, after) = self.numbers.split_at_mut(end * size);
            for column in head[..first * size].chunks_mut(size).chain(after.chunks_mut(size)) {
                swaps.iter().for_each(|&(k, row)| column.swap(k, row));
            }
            if end < size {
                let factors = View::new(head, size);
                let square = factors.part(first..done, first..done);
                Triangle { square, is_upper: false, is_unit: true }
                    .solve_columns(&mut after[first..], size);
                subtract_solved(after, size, factors, first..done, done..size);
            }
            for failed in (done..end).rev() {
                last -= 1;
                self.swap_columns(failed, last);
            }
        }
        done
    }

    /// The row that can eliminate column `k`.
    fn pivot(&self, k: usize, summed: usize, pivots: Pivots) -> Option<usize> {
        let column = View::new(&self.numbers, self.rows.len()).line(k);
        if pivots == Pivots::Diagonal {
            return (column[k].abs() > 0.0).then_some(k);
        }
        let best = largest(&column[k..summed]);
        let is_safe = best > 0.0 && best >= THRESHOLD * largest(&column[summed..]);
        (k..summed).find(|&row| is_safe && column[row].abs() == best)
    }

    fn swap_columns(&mut self, a: usize, b: usize) {
        let size = self.rows.len();
        self.columns.swap(a, b);
        (0..size).for_each(|row| self.numbers.swap(a * size + row, b * size + row));
    }
}

/// Eliminates column `k` by `row`, within the `panel` that begins with column `first`.
fn step(panel: &mut [f64], size: usize, first: usize, k: usize, row: usize) {
    panel.chunks_mut(size).for_each(|column| column.swap(k, row));
    let (column, later) = panel[(k - first) * size..].split_at_mut(size);
    let pivot = column[k];
    let multipliers = &mut column[k + 1..];
    multipliers.iter_mut().for_each(|entry| *entry /= pivot);
    for column in later.chunks_mut(size) {
        let factor = -column[k];
        add_scaled(&mut column[k + 1..], factor, multipliers);
    }
}

/// L and U, from the square that holds both.
pub(super) fn triangles(square: View<'_>) -> [Triangle<'_>; 2] {
    [false, true].map(|is_upper| Triangle { square, is_upper, is_unit: !is_upper })
}

/// PA = LU, with partial pivoting.
pub(crate) struct Lu(Square);

impl Lu {
    /// The factors, unless a pivot is 0.
    pub fn new(matrix: DMatrix<f64>) -> Option<Self> {
        let d = matrix.nrows();
        let mut square = Square {
            rows: (0..d).collect(),
            columns: (0..d).collect(),
            numbers: matrix.data.into(),
        };
        (square.eliminate(d, Pivots::Largest) == d).then_some(Self(square))
    }

    /// Whether the matrix seems to shrink no vector below `floor`.
    pub(super) fn is_above(&self, floor: f64) -> bool {
        inverse_norm(self.0.rows.len(), &|x| *x = self.solve(x)) * floor < 1.0
    }

    pub fn solve(&self, b: &DMatrix<f64>) -> DMatrix<f64> {
        let d = self.0.rows.len();
        let mut x = b.select_rows(&self.0.rows);
        for triangle in triangles(View::new(&self.0.numbers, d)) {
            triangle.solve_columns(x.as_mut_slice(), d);
        }
        x
    }
}

/// The inverse, unless a pivot is 0.
pub(crate) fn inverse(matrix: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    Lu::new(matrix.clone()).map(|lu| lu.solve(&DMatrix::identity(matrix.nrows(), matrix.nrows())))
}
