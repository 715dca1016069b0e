//! Decentralised TD(λ), the field's usual baseline: θ_i ← Σ_j P_t[i][j] θ_j + η_t w_i δ_i e_i, with
//! δ_i = r_i + (γφ′ − φ)ᵀθ_i. From statistics it takes the expected step, η_t(b_i − A_iθ_i).

use super::descent::Descent;
use super::field::Field;
use super::setup::Setup;
use crate::error::{Error, Result};
use crate::kernel::Buffer;
use crate::problem::{Problem, Stream, matrix_norm};

pub(super) fn expected<'a>(setup: &mut Setup<'_, 'a>, problem: &Problem) -> Result<Descent<'a>> {
    refuse_ridge(problem.ridge())?;
    let (a, mut b) = (problem.matrices().0, Buffer::zeros(problem.padded_b().len()));
    b.copy_from_slice(problem.padded_b());
    let steps = setup.steps(|| Ok(a.iter().map(matrix_norm).fold(0.0, f64::max)))?;
    Descent::new(setup, setup.layout(1)?, Field::linear(a, b), steps)
}

pub(super) fn online<'a>(setup: &mut Setup<'_, 'a>, stream: Stream<'a>) -> Result<Descent<'a>> {
    refuse_ridge(stream.field().rho)?;
    Descent::online(setup, 1, stream)
}

fn refuse_ridge(rho: f64) -> Result<()> {
    if rho == 0.0 {
        return Ok(());
    }
    let reason = "its limit is the solution without a ridge; `primal-dual` takes one";
    Err(Error::unsupported(format_args!("`td` with the ridge rho = {rho}"), reason))
}
