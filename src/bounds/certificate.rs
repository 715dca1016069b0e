//! A bound on the distance to the answer, from any point.

use nalgebra::DMatrix;

use super::constants::Interval;
use super::spectrum::{least_eigenvalue, require_regular};
use crate::error::{Result, all_finite, same_size};
use crate::problem::{Estimates, Problem};
use crate::vector::{distance, dot};

/// How far a point can be from the answer, however it was obtained. It does not use θ\*.
///
/// At the agents' mean (θ, ω), let r_θ = Āᵀω + ρθ and r_ω = Āθ − b̄ − C̄ω. Let f = J/N, and
/// λ = λ_min(ρI + ĀᵀC̄⁻¹Ā), the strong convexity of max_ω f.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Certificate {
    /// max_ω f − min_θ f = ½r_ωᵀC̄⁻¹r_ω + ‖r_θ‖²/2ρ.
    pub gap: f64,
    /// −½r_ωᵀC̄⁻¹r_ω ≤ f − f\* ≤ ‖r_θ‖²/2ρ.
    pub value: Interval,
    /// ‖θ − θ\*‖ ≤ √(2·gap/λ).
    pub from_gap: f64,
    /// ‖θ − θ\*‖ ≤ ‖r_θ + ĀᵀC̄⁻¹r_ω‖/λ.
    pub from_residual: f64,
    /// max_j ‖θ_j − θ\*‖ is at most this: the smaller of the two, plus max_j ‖θ_j − θ‖.
    pub every_agent: f64,
}

impl Certificate {
    /// The certificate for these estimates, of any number of agents. It costs d³.
    ///
    /// # Errors
    /// Unless ρ > 0 and C̄ has full rank; or if an estimate has the wrong length or is not finite.
    pub fn at(problem: &Problem, theta: &Estimates, omega: &Estimates) -> Result<Self> {
        let whitening = require_regular("the certificate", problem)?;
        let (d, rho) = (problem.dimension(), problem.ridge());
        for (name, estimates) in [("theta", theta), ("omega", omega)] {
            same_size(format_args!("the length of {name}"), d, estimates.dimension())?;
            all_finite(name, estimates.as_slice())?;
        }
        let mean = theta.mean();
        let residuals = problem.mean_gradient(&mean, &omega.mean());
        let (r_theta, r_omega) = residuals.split_at(d);
        let column = |values| DMatrix::from_column_slice(d, 1, values);
        let (a, r_omega) =
            (whitening.apply(problem.mean_statistics().0), whitening.apply(&column(r_omega)));
        let convexity = rho + least_eigenvalue(&a.tr_mul(&a)).max(0.0);

        let value = Interval {
            lower: -0.5 * r_omega.norm_squared(),
            upper: dot(r_theta, r_theta) / (2.0 * rho),
        };
        let gap = value.upper - value.lower;
        let from_gap = (2.0 * gap / convexity).sqrt();
        let from_residual = (column(r_theta) + a.tr_mul(&r_omega)).norm() / convexity;
        let spread = theta.iter().map(|theta| distance(theta, &mean)).fold(0.0, f64::max);
        Ok(Self {
            gap,
            value,
            from_gap,
            from_residual,
            every_agent: from_gap.min(from_residual) + spread,
        })
    }
}
