//! Matrices, factorisations and norms. All of it runs on one thread, so that no sum is split by
//! the number of threads.

mod conjugate;
mod dominant;
mod eigen;
mod elimination;
mod gmres;
mod householder;
mod least_squares;
mod matrix;
mod multifrontal;
mod norms;
mod products;
mod sparse;
mod sparse_system;
#[cfg(test)]
mod tests;
mod triangular;
mod whitening;

pub(crate) use crate::kernel::View;
pub(crate) use conjugate::{dual_norm, solve_covariance};
pub(crate) use dominant::Dominant;
pub(crate) use eigen::{eigenvalues, eigenvectors};
pub(crate) use elimination::{Lu, inverse};
pub(crate) use gmres::{Tolerance, gmres};
pub(crate) use least_squares::{LeastSquares, Minimiser};
pub(crate) use matrix::{Matrix, Rows};
pub(crate) use norms::{field_matrix, field_norm, matrix_norm};
pub(crate) use products::{add_gram, add_product};
pub(crate) use sparse::{Sparse, union};
pub(crate) use sparse_system::{SparseCovariance, SparseSolution, SparseSystem};
pub(crate) use triangular::{cholesky, solve_lower};
pub(crate) use whitening::Whitening;
