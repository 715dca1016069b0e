//! The field's matrix, and estimates of spectral norms for the automatic steps.

use nalgebra::{DMatrix, DVector};

use crate::random::Rng;

/// ‖[[κρI, √κ·Aᵀ], [−√κ·A, C]]‖₂: the norm of the field when θ takes κ times the step of ω.
pub(crate) fn field_norm(a: &DMatrix<f64>, c: &DMatrix<f64>, rho: f64, kappa: f64) -> f64 {
    let (d, coupling) = (a.nrows(), kappa.sqrt());
    // Negating the lower rows keeps the norm and makes the matrix symmetric.
    symmetric_norm(2 * d, |z, out| {
        let (theta, omega) = (z.rows(0, d), z.rows(d, d));
        out.rows_mut(0, d).copy_from(&theta);
        out.rows_mut(0, d).gemv_tr(coupling, a, &omega, kappa * rho);
        out.rows_mut(d, d).gemv(coupling, a, &theta, 0.0);
        out.rows_mut(d, d).gemv(-1.0, c, &omega, 1.0);
    })
}

/// ‖A‖₂.
pub(crate) fn matrix_norm(a: &DMatrix<f64>) -> f64 {
    let mut image = DVector::zeros(a.nrows());
    let squared = symmetric_norm(a.ncols(), |x, out| {
        image.gemv(1.0, a, x, 0.0);
        out.gemv_tr(1.0, a, &image, 0.0);
    });
    squared.sqrt()
}

/// Power iteration. It comes from below and ends within a few percent, which is all a step needs.
fn symmetric_norm(n: usize, mut apply: impl FnMut(&DVector<f64>, &mut DVector<f64>)) -> f64 {
    let mut rng = Rng::new(0);
    let mut x = DVector::from_fn(n, |_, _| rng.uniform() - 0.25).normalize();
    let (mut image, mut size) = (DVector::zeros(n), 0.0);
    for pass in 0..200 {
        apply(&x, &mut image);
        let previous = std::mem::replace(&mut size, image.norm());
        if size == 0.0 || (pass >= 24 && size - previous < 1e-4 * size) {
            break;
        }
        x.axpy(1.0 / size, &image, 0.0);
    }
    size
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
