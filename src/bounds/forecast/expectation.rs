//! The bound in expectation. `docs/forecast.md` has its proof.

use nalgebra::DMatrix;

use super::system::Forecast;
use crate::base::error::{Result, all_finite};
use crate::bounds::constants::{Totals, rounds_for, unmet};
use crate::bounds::mixing::mixing_constant;
use crate::bounds::spectrum::{greatest, spectral_norm};
use crate::linalg::{Lu, Whitening, cholesky, solve_lower};
use crate::solver::{Schedule, Solver, Step};

const NAME: &str = "the bound in expectation";

/// A closed-form bound, known before the run, for gradients that are exact, noisy or drawn from logs.
///
/// Let L be the least number with E‖Ĥ_iv‖² ≤ L·vᵀH_iv, and a the smallest diagonal entry of any P_t. The
/// hypothesis is η_1 < 2a/L. Unlike [`ByContraction`](crate::bounds::ByContraction) it allows a singular C_i.
#[derive(Debug, Clone)]
pub struct InExpectation {
    step: Step,
    rho: f64,
    mixing: f64,
    diagonal: f64,
    /// L.
    smoothness: f64,
    /// h = max ‖H_i − H̄‖.
    spread: f64,
    /// k, the norm of the rows that undo H̄ for θ; and the norm of what they leave by rounding.
    inverse: [f64; 2],
    /// f = ‖F\*‖.
    force: f64,
    /// s, the gradients' deviation at the saddle point.
    deviation: f64,
    first_distance: f64,
    first_disagreement: f64,
}

/// What [`InExpectation`] guarantees for T rounds. With |x| = √E‖x‖², norms are stacked over the agents.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Expected {
    /// |θᵃ − θ\*| is at most this.
    pub error: f64,
    /// |z_t − z\*| is, for every t ≤ T + 1.
    pub iterate_distance: f64,
    /// |Qzᵃ| is.
    pub disagreement: f64,
    /// The mean size of J − J\* is.
    pub saddle_error: f64,
}

impl InExpectation {
    /// The bound for a `solver` that has not yet run. It costs N·d³.
    ///
    /// # Errors
    /// As [`Forecast::of`]. Unless the solver runs the paper's method on perfect links, with a standard step rule,
    /// the uniform average and no trajectory; and unless ρ > 0, η_1 < 2a/L and the network is periodic.
    pub fn of(solver: &Solver<'_>) -> Result<Self> {
        Forecast::of(solver)?.in_expectation()
    }

    /// The guarantee for `rounds` rounds.
    ///
    /// # Errors
    /// If `rounds` is 0, or the bound overflows.
    pub fn after(&self, rounds: u64) -> Result<Expected> {
        self.guarantee(self.step, rounds)
    }

    /// How many rounds make |θᵃ − θ\*| at most `error`. A constant step must then take that number as
    /// its horizon.
    ///
    /// # Errors
    /// If `error` is not positive, or the bound never gets that low.
    pub fn rounds_for(&self, error: f64) -> Result<u64> {
        rounds_for(self.step, error, |step, rounds| Ok(self.guarantee(step, rounds)?.error))
    }

    /// 2a/L, which the first step must be below.
    pub fn step_limit(&self) -> f64 {
        2.0 * self.diagonal / self.smoothness
    }

    /// u = 1 − η_1L/2a.
    fn margin(&self, step: Step) -> Result<f64> {
        let (first, limit) = (step.step(1), self.step_limit());
        let reason = format_args!("the first step is {first:.4e}, and must be below {limit:.4e}");
        if first < limit { Ok(1.0 - first / limit) } else { Err(unmet(NAME, reason)) }
    }

    fn guarantee(&self, step: Step, rounds: u64) -> Result<Expected> {
        let (Totals { rounds: t, last, sum }, u, eta) =
            (Totals::of(step, rounds)?, self.margin(step)?, step.step(1));
        let Self { rho, mixing, diagonal: a, smoothness: l, force: f, deviation: s, .. } = *self;
        // Σ 1/t ≤ 1 + ln T, and Σ t^(−3/2) < 2.62.
        let counts =
            if matches!(step, Step::InverseSqrt(_)) { [1.0 + t.ln(), 2.62] } else { [t; 2] };
        let injected = counts[0] * (eta * s).powi(2) / a
            + counts[1] * eta.powi(3) * l * (mixing * f + s / a).powi(2) / u;
        let x = (self.first_distance.powi(2) + injected).sqrt();
        let v = x * x / (u * t * last);
        let y =
            mixing / t * (self.first_disagreement + sum * f.hypot(s) + x * (sum * l / u).sqrt());
        let w = self.inverse[0]
            * (2.0 * x / (t * last) + self.spread * y + (s + (l * v).sqrt()) / t.sqrt())
            + self.inverse[1] * x;
        let saddle_error = f * y + (0.5 + (l / rho).sqrt()) * v;
        all_finite("the bound in expectation", &[v, w, saddle_error])?;
        Ok(Expected {
            error: (v / rho).sqrt().min(w.hypot(y)),
            iterate_distance: x + mixing * eta * f,
            disagreement: y,
            saddle_error,
        })
    }
}

impl Forecast<'_> {
    /// The closed-form bound for the same solver.
    ///
    /// # Errors
    /// As [`InExpectation::of`].
    pub fn in_expectation(&self) -> Result<InExpectation> {
        let step = self.paper_step()?;
        let (rho, d, mean_field) =
            (self.problem.ridge(), self.problem.dimension(), self.mean_field());
        if rho == 0.0 {
            return Err(unmet(NAME, "it needs a ridge, and ρ is 0"));
        }
        if self.network.period().is_none() {
            return Err(unmet(NAME, "it needs a periodic network, whose future is known"));
        }
        // Eliminating ω from H̄z = (p, q) leaves (ρI + ĀᵀC̄⁺Ā)θ = p − ĀᵀC̄⁺q.
        let (a, _, c) = self.problem.mean_statistics();
        let (solved, mut rows) = (Whitening::new(c).solve(a), DMatrix::identity(d, 2 * d));
        rows.columns_mut(d, d).copy_from(&-solved.transpose());
        let rows = Lu::new(DMatrix::identity(d, d) * rho + a.tr_mul(&solved))
            .ok_or_else(|| unmet(NAME, "H̄ is singular"))?
            .solve(&rows);
        let bound = InExpectation {
            step,
            rho,
            diagonal: self.diagonal,
            smoothness: greatest((0..self.fields.len()).map(|log| self.smoothness(log)))?,
            spread: greatest(
                self.fields.iter().map(|field| spectral_norm(&(field - &mean_field))),
            )?,
            inverse: [
                spectral_norm(&rows)?,
                spectral_norm(&(DMatrix::identity(d, 2 * d) - &rows * &mean_field))?,
            ],
            force: self.force.norm(),
            deviation: self.gradient_variance(&(&self.first * 0.0)).sqrt(),
            first_distance: self.first.norm(),
            first_disagreement: (&self.first - self.agreed(&self.first)).norm(),
            mixing: mixing_constant(self.network, self.sigma)?,
        };
        bound.after(1).map(|_| bound)
    }

    /// A bound on √E‖θᵃ − θ\*‖² that takes the bias from one exact run, and bounds only the variance. It
    /// is tighter than [`InExpectation`], and far cheaper than the [`moments`](Self::moments).
    ///
    /// # Errors
    /// As [`InExpectation::of`], and if `rounds` is 0.
    pub fn bound_about_the_mean(&self, rounds: u64) -> Result<f64> {
        let (bound, steps, mut injected) =
            (self.in_expectation()?, Totals::of(self.paper_step()?, rounds)?, 0.0);
        let (u, a) = (bound.margin(bound.step)?, self.diagonal);
        let mean = self.average(&self.first, &self.force, rounds, |round, delta| {
            let eta = bound.step.step(round);
            injected += eta
                * eta
                * self.gradient_variance(delta)
                * (1.0 + eta * bound.smoothness / (a * u));
        })?;
        let variance = injected / (a * bound.rho * u * steps.rounds * steps.last);
        crate::bounds::constants::result(
            (self.weigh(mean, [1.0, 0.0]).norm_squared() + variance).sqrt(),
        )
    }

    /// E‖F̂(z) − F(z)‖².
    fn gradient_variance(&self, delta: &DMatrix<f64>) -> f64 {
        let drawn = self.draws.iter().flat_map(|draws| {
            (0..self.problem.agents()).map(move |agent| {
                let z = self.extended(delta, agent, draws.members);
                (&draws.variances[agent / draws.members] * &z).dot(&z).max(0.0)
            })
        });
        self.size() as f64 * self.noise.powi(2) + drawn.sum::<f64>()
    }

    /// The top eigenvalue of E ĤᵀĤ against the symmetric part of H, which is diag(ρI, C).
    fn smoothness(&self, log: usize) -> Result<f64> {
        let field = &self.fields[log];
        let mut square = field.transpose() * field;
        if let Some(draws) = &self.draws {
            square += draws.variances[log].view((0, 0), field.shape());
        }
        // A singular C is raised by little more than its own rounding, which leaves L finite if A keeps to C's range.
        let mut metric = field.symmetric_part();
        metric.set_diagonal(&metric.diagonal().map(|entry| entry * (1.0 + 1e-11) + 1e-200));
        let root =
            cholesky(metric).ok_or_else(|| unmet(NAME, "some C_i is not positive semidefinite"))?;
        let whiten = |mut matrix: DMatrix<f64>| {
            solve_lower(&root, false, &mut matrix);
            matrix.transpose()
        };
        spectral_norm(&whiten(whiten(square)))
    }
}
