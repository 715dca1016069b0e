//! Norms and eigenvalues to full precision, which a bound needs and a step does not.

use nalgebra::DMatrix;

use super::constants::unmet;
use crate::error::Result;
use crate::problem::{Problem, Whitening};

pub(super) fn spectral_norm(matrix: &DMatrix<f64>) -> f64 {
    let scale = matrix.amax();
    if scale == 0.0 || !scale.is_finite() {
        return scale;
    }
    let scaled = matrix / scale;
    scale * (scaled.transpose() * &scaled).symmetric_eigenvalues().max().sqrt()
}

/// A lower bound on the eigenvalues of a symmetric matrix, with its rounding taken off.
pub(super) fn least_eigenvalue(matrix: &DMatrix<f64>) -> f64 {
    let eigenvalues = matrix.symmetric_eigenvalues();
    eigenvalues.min() - rounding(matrix.nrows()) * eigenvalues.amax()
}

/// The relative rounding of a norm or an eigenvalue of a matrix of this size.
pub(super) fn rounding(size: usize) -> f64 {
    4.0 * f64::EPSILON * size as f64
}

/// Demands ρ > 0 and C̄ ≻ 0, on which all the bounds for practice rest.
pub(super) fn require_regular(bound: &str, problem: &Problem) -> Result<Whitening> {
    if problem.block().ranks().is_some() {
        return Err(unmet(bound, "the team is spread over MPI ranks"));
    }
    if problem.ridge() == 0.0 {
        return Err(unmet(bound, "it needs a ridge, and ρ is 0"));
    }
    let (whitening, d) = (Whitening::new(problem.mean_statistics().2), problem.dimension());
    match whitening.rank() {
        rank if rank < d => Err(unmet(
            bound,
            format_args!("it needs C̄ of full rank, and its rank is {rank} of {d}"),
        )),
        _ => Ok(whitening),
    }
}
