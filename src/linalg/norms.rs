//! The field's matrix, and estimates of spectral norms for the automatic steps and the factorisations.

use nalgebra::{DMatrix, DVector};

use super::Matrix;
use crate::base::random::{Purpose, Rng};
use crate::base::vector::{norm, set_scaled};

/// ‖[[κρI, √κ·Aᵀ], [−√κ·A, C]]‖₂: the norm of the field when θ takes κ times the step of ω.
pub(crate) fn field_norm(a: &Matrix, c: &Matrix, rho: f64, kappa: f64) -> f64 {
    let (d, coupling) = (a.size(), kappa.sqrt());
    // Negating the lower rows keeps the norm and makes the matrix symmetric.
    symmetric_norm(2 * d, |z, out| {
        let ((theta, omega), (upper, lower)) = (z.split_at(d), out.split_at_mut(d));
        set_scaled(upper, kappa * rho, theta);
        a.add_product(true, coupling, omega, upper);
        a.add_product(false, coupling, theta, lower);
        c.add_product(false, -1.0, omega, lower);
    })
}

/// ‖A‖₂.
pub(crate) fn matrix_norm(a: &Matrix) -> f64 {
    let mut image = vec![0.0; a.size()];
    let squared = symmetric_norm(a.size(), |x, out| {
        image.fill(0.0);
        a.add_product(false, 1.0, x, &mut image);
        a.add_product(true, 1.0, &image, out);
    });
    squared.sqrt()
}

/// Power iteration. It comes from below and ends within a few percent, which is all a step needs.
fn symmetric_norm(n: usize, mut apply: impl FnMut(&[f64], &mut [f64])) -> f64 {
    let mut rng = Rng::new(0);
    let mut x = DVector::from_fn(n, |_, _| rng.uniform() - 0.25).normalize();
    let (mut image, mut size) = (DVector::zeros(n), 0.0);
    for pass in 0..200 {
        image.fill(0.0);
        apply(x.as_slice(), image.as_mut_slice());
        let previous = std::mem::replace(&mut size, image.norm());
        if size == 0.0 || (pass >= 24 && size - previous < 1e-4 * size) {
            break;
        }
        x.axpy(1.0 / size, &image, 0.0);
    }
    size
}

/// ‖M⁻¹‖₂ from below, by inverse iteration. A matrix that is singular but for rounding shows
/// in the first pass, by many orders of magnitude.
pub(super) fn inverse_norm(d: usize, solve: &dyn Fn(&mut DMatrix<f64>)) -> f64 {
    let mut rng = Rng::stream(0, Purpose::Probe, 1);
    let mut x = DMatrix::from_fn(d, 1, |_, _| rng.uniform() - 0.25);
    let mut pass = |_| {
        x /= norm(x.as_slice());
        solve(&mut x);
        norm(x.as_slice())
    };
    (0..3).map(&mut pass).fold(0.0, crate::base::block::larger)
}

/// H = [[ρI, Aᵀ], [−A, C]], so that F(z) = Hz + (0, b).
pub(crate) fn field_matrix(a: &DMatrix<f64>, c: &DMatrix<f64>, rho: f64) -> DMatrix<f64> {
    let d = a.nrows();
    DMatrix::from_fn(2 * d, 2 * d, |row, column| {
        match (row.checked_sub(d), column.checked_sub(d)) {
            (None, None) => rho * f64::from(row == column),
            (None, Some(column)) => a[(column, row)],
            (Some(row), None) => -a[(row, column)],
            (Some(row), Some(column)) => c[(row, column)],
        }
    })
}
