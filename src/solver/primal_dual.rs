//! The method of Chen et al. (2025). With both gradients taken at the old iterate,
//!
//! ```text
//! θ_i ← Σ_j P_t[i][j] θ_j − η_t (A_iᵀω_i + ρθ_i)
//! ω_i ← Σ_j P_t[i][j] ω_j + η_t (A_iθ_i − b_i − C_iω_i)
//! ```

use super::descent::Descent;
use super::field::Field;
use super::setup::{Setup, Task};
use crate::error::{Error, Result};
use crate::problem::field_norm;

pub(super) fn engine<'a>(setup: &mut Setup<'_, 'a>, task: Task<'a>) -> Result<Descent<'a>> {
    let (field, steps) = match task {
        // The automatic ε is 1/Λ, with Λ = max_i ‖[[ρI, A_iᵀ], [−A_i, C_i]]‖₂.
        Task::Problem(problem) => {
            let (a, c) = problem.matrices();
            let norms = a.iter().zip(c).map(|(a, c)| field_norm(a, c, problem.ridge(), 1.0));
            (Field::saddle(problem), setup.steps(|| Ok(norms.fold(0.0, f64::max)))?)
        }
        Task::Stream(stream) => return Descent::online(setup, 2, *stream),
        Task::Objective(objective) => {
            let refusal = || {
                Err(Error::unsupported("an automatic step for your own objective", "give a step"))
            };
            (Field::Custom(objective), setup.steps(refusal)?)
        }
    };
    Descent::new(setup, setup.layout(2)?, field, steps)
}
