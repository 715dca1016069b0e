//! Bounds before the run, for steps small enough that every round contracts.

use nalgebra::{DMatrix, DVector};

use super::constants::{Totals, rounds_for, unmet};
use super::mixing::mixing_constant;
use super::spectrum::{greatest, least_eigenvalue, require_regular, rounding, spectral_norm};
use crate::base::error::{Result, all_finite};
use crate::base::vector::norm;
use crate::linalg::{field_matrix, inverse};
use crate::problem::Problem;
use crate::solver::{Average, Method, Schedule, Solver, Step};

const NAME: &str = "the bound by contraction";
const ONE_METHOD: &str = "it is proved for the primal-dual method alone";

/// What a solver that has not yet run tells a bound.
pub(super) struct Premises<'a> {
    pub problem: &'a Problem,
    pub step: Step,
    pub mixing: f64,
    /// The smallest diagonal entry of any P_t.
    pub diagonal: f64,
    /// z_1, with a column (θ, ω) for each agent.
    pub start: DMatrix<f64>,
}

impl<'a> Premises<'a> {
    /// `projects` is whether the bound is for a run with projection. Computing Γ is expensive, so it comes last, unless
    /// the caller has it.
    pub fn of(
        bound: &str,
        projects: bool,
        solver: &'a Solver<'_>,
        mixing: Option<f64>,
    ) -> Result<Self> {
        let need = |met: bool, reason: &str| if met { Ok(()) } else { Err(unmet(bound, reason)) };
        need(solver.method() == Method::PrimalDual, ONE_METHOD)?;
        let problem = solver
            .oracle()
            .problem()
            .ok_or_else(|| unmet(bound, "it needs exact gradients from A, b and C"))?;
        require_regular(bound, problem)?;
        need(solver.config().noise == 0.0, "it needs gradients without noise")?;
        need(
            solver.diagnosis().is_periodic(),
            "it needs a periodic network, whose future is known",
        )?;
        let step = standard_step(bound, projects, solver)?;
        let (sigma, start) = (solver.sigma().unwrap_or(f64::NAN), start_of(solver));
        let diagonal = 1.0 - sigma * solver.diagnosis().largest_in_weight();
        let mixing = mixing.map_or_else(|| mixing_constant(solver.network(), sigma), Ok)?;
        Ok(Self { problem, step, mixing, diagonal, start })
    }
}

pub(super) const NO_FAULTS: &str = "it is proved for perfect links and honest agents; the layer, defences and naive runs are only measured";

/// The step rule of a solver that has yet to run the paper's method, with the uniform average.
pub(super) fn standard_step(bound: &str, projects: bool, solver: &Solver<'_>) -> Result<Step> {
    let mismatch =
        if projects { "the solver does not project" } else { "it does not cover projection" };
    for (is_met, reason) in [
        (solver.method() == Method::PrimalDual, ONE_METHOD),
        (!solver.config().has_faults(), NO_FAULTS),
        (solver.average() == Average::Uniform, "it is about the uniform average"),
        (solver.rounds() == 0, "it needs the start, and the solver has already run"),
        (solver.step_rule().is_some(), "it needs one of the standard step rules"),
    ] {
        if !is_met {
            return Err(unmet(bound, reason));
        }
    }
    solver
        .step_rule()
        .filter(|_| solver.config().radii.is_some() == projects)
        .ok_or_else(|| unmet(bound, mismatch))
}

/// The iterate, with a column (θ, ω) for each agent.
pub(super) fn start_of(solver: &Solver<'_>) -> DMatrix<f64> {
    let theta = solver.last_theta();
    let (d, agents) = (theta.dimension(), theta.agents());
    let mut start = DMatrix::zeros(2 * d, agents);
    for (part, block) in [Some(theta), solver.last_omega()].iter().flatten().enumerate() {
        start.rows_mut(part * d, d).copy_from_slice(block.as_slice());
    }
    start
}

/// ‖Qx‖, for x with a column an agent.
pub(super) fn disagreement(x: &DMatrix<f64>) -> f64 {
    let mean = x.column_mean();
    x.column_iter().map(|column| (column - &mean).norm_squared()).sum::<f64>().sqrt()
}

/// Bounds that are known before the run, for the paper's method without projection.
///
/// Let H_i = \[\[ρI, A_iᵀ\], \[−A_i, C_i\]\], let a be the smallest diagonal entry of any P_t, and
/// κ(η) = 1 − a + max_i ‖aI − ηH_i‖. The hypothesis is κ(η_1) < 1, which needs every C_i of full rank.
/// Where that fails, use [`ByProjection`](super::ByProjection).
#[derive(Debug, Clone)]
pub struct ByContraction {
    step: Step,
    mixing: f64,
    agents: f64,
    diagonal: f64,
    fields: Vec<DMatrix<f64>>,
    mean_field: DMatrix<f64>,
    /// Λ = max ‖H_i‖.
    pub(super) norm: f64,
    /// h = max ‖H_i − H̄‖.
    spread: f64,
    /// μ = min(ρ, min λ_min C_i).
    monotonicity: f64,
    inverse_norm: f64,
    /// ‖F\*‖, stacked.
    saddle_field: f64,
    largest_b: f64,
    first: FirstErrors,
}

#[derive(Debug, Clone)]
struct FirstErrors {
    distance: f64,
    mean_distance: f64,
    disagreement: f64,
    largest: f64,
}

/// What [`ByContraction`] guarantees for T rounds. With δ_t = z_t − z\*, norms are stacked over both
/// blocks and all agents. Below, γ = (1 − κ(η_1))/η_1, γ̄ = (1 − ‖I − η_1H̄‖)/η_1, Λ = max ‖H_i‖,
/// h = max ‖H_i − H̄‖ and y_1 = ‖Qz_1‖.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Guarantee {
    /// ‖δ_t‖ ≤ D = max(‖δ_1‖, ‖F\*‖/γ), for all t.
    pub iterate_distance: f64,
    /// ‖z_{i,t}‖ ≤ Z = max(max_i ‖z_{i,1}‖, max_i ‖b_i‖/γ), for each agent and all t.
    pub agent_norm: f64,
    /// ‖Mδ_t‖ ≤ X = min(D, max(‖Mδ_1‖, hD/γ̄)), for all t.
    pub mean_iterate_distance: f64,
    /// ‖F(z_t)‖ ≤ G = ‖F\*‖ + ΛD, for all t.
    pub gradient: f64,
    /// ‖Qzᵃ‖ ≤ Y = (Γ/T)·min(y_1 + SG, (y_1 + S(‖F\*‖ + hX))/(1 − Γη_1Λ)); the second if Γη_1Λ < 1.
    pub disagreement: f64,
    /// ‖Mzᵃ − z\*‖ ≤ W = min(X, ‖H̄⁻¹‖(2X/(Tη_T) + hY)).
    pub mean_distance: f64,
    /// Each agent's output is within W/√N + √(1 − 1/N)·Y of the answer.
    pub every_agent: f64,
    /// |err| ≤ ‖F\*‖Y + ½Λ(W² + Y²).
    pub saddle_error: f64,
}

impl ByContraction {
    /// The bounds for a `solver` that has not yet run. It costs N·d³.
    ///
    /// # Errors
    /// Unless κ(η_1) < 1, ρ > 0 and the network is periodic; and unless the solver runs the paper's
    /// method with a standard step rule, the uniform average, exact gradients and no projection.
    pub fn of(solver: &Solver<'_>) -> Result<Self> {
        Self::with_mixing(solver, None)
    }

    pub(super) fn with_mixing(solver: &Solver<'_>, mixing: Option<f64>) -> Result<Self> {
        let Premises { problem, step, mixing, diagonal, start } =
            Premises::of(NAME, false, solver, mixing)?;
        let ((a, c), rho, exact) = (problem.matrices(), problem.ridge(), problem.exact()?);
        let fields: Vec<_> =
            a.iter().zip(c).map(|(a, c)| field_matrix(a.dense(), c.dense(), rho)).collect();
        let mean_field =
            field_matrix(problem.mean_statistics().0, problem.mean_statistics().2, rho);
        let inverse = inverse(&mean_field).ok_or_else(|| unmet(NAME, "H̄ is singular"))?;
        // ‖H̄⁻¹‖ ≤ ‖X‖/(1 − ‖I − XH̄‖), however much rounding there is in X.
        let inexact = spectral_norm(
            &(DMatrix::identity(inverse.nrows(), inverse.nrows()) - &inverse * &mean_field),
        )?;
        if inexact >= 0.5 {
            return Err(unmet(NAME, "the inverse of H̄ is lost in rounding"));
        }
        let saddle = DVector::from_vec([exact.theta(), exact.omega()].concat());
        let (agents, d) = (problem.agents(), problem.dimension());
        let own_field = |agent: usize| {
            let mut value = &fields[agent % fields.len()] * &saddle;
            value
                .rows_mut(d, d)
                .iter_mut()
                .zip(problem.at(agent).1)
                .for_each(|(value, b)| *value += b);
            value.norm_squared()
        };
        let bounds = Self {
            norm: greatest(fields.iter().map(spectral_norm))?,
            spread: greatest(fields.iter().map(|field| spectral_norm(&(field - &mean_field))))?,
            monotonicity: c
                .iter()
                .try_fold(rho, |least, c| least_eigenvalue(c.dense()).map(|own| least.min(own)))?,
            inverse_norm: spectral_norm(&inverse)? / (1.0 - inexact),
            saddle_field: (0..agents).map(own_field).sum::<f64>().sqrt(),
            largest_b: (0..agents).map(|agent| norm(problem.at(agent).1)).fold(0.0, f64::max),
            first: FirstErrors {
                distance: start
                    .column_iter()
                    .map(|z| (z - &saddle).norm_squared())
                    .sum::<f64>()
                    .sqrt(),
                mean_distance: (agents as f64).sqrt() * (start.column_mean() - &saddle).norm(),
                disagreement: disagreement(&start),
                largest: start.column_iter().map(|z| z.norm()).fold(0.0, f64::max),
            },
            agents: agents as f64,
            step,
            mixing,
            diagonal,
            fields,
            mean_field,
        };
        let FirstErrors { distance, mean_distance, disagreement, largest } = bounds.first;
        all_finite(
            "the bound's constants",
            &[
                bounds.saddle_field,
                bounds.norm.powi(2),
                distance,
                mean_distance,
                disagreement,
                largest,
            ],
        )?;
        bounds.after(1).map(|_| bounds)
    }

    /// The guarantee for `rounds` rounds.
    ///
    /// # Errors
    /// If `rounds` is 0.
    pub fn after(&self, rounds: u64) -> Result<Guarantee> {
        self.guarantee(self.step, rounds)
    }

    /// How many rounds guarantee that every agent's (θ, ω) is within `distance` of the answer. A
    /// constant step must then take that number as its horizon.
    ///
    /// # Errors
    /// If `distance` is not positive, or the bound never gets that low, as with a fixed step.
    pub fn rounds_for(&self, distance: f64) -> Result<u64> {
        rounds_for(self.step, distance, |step, rounds| {
            Ok(self.guarantee(step, rounds)?.every_agent)
        })
    }

    /// A lower bound on (a − max ‖aI − ηH‖)/η. The closed form stays accurate for a tiny η.
    fn rate(&self, a: f64, eta: f64, fields: &[DMatrix<f64>]) -> Result<f64> {
        let size = self.mean_field.nrows();
        let norms = fields
            .iter()
            .map(|field| spectral_norm(&(DMatrix::identity(size, size) * a - field * eta)));
        let measured = (a - greatest(norms)? * (1.0 + rounding(size))) / eta;
        let gain = 2.0 * a * self.monotonicity - eta * self.norm.powi(2);
        Ok(measured.max(gain / (a + (a * a - eta * gain).max(0.0).sqrt())))
    }

    fn guarantee(&self, step: Step, rounds: u64) -> Result<Guarantee> {
        let (steps, eta, first) = (Totals::of(step, rounds)?, step.step(1), &self.first);
        let rate = self.rate(self.diagonal, eta, &self.fields)?;
        if rate <= 0.0 {
            let enough = 2.0 * self.diagonal * self.monotonicity / self.norm.powi(2);
            let remedy = match enough > 0.0 {
                true => format!("a first step below {enough:.3e} is enough"),
                false => "no step gives that, since some C_i is singular".into(),
            };
            return Err(unmet(
                NAME,
                format_args!("κ(η_1) is {:.6}, not below 1; {remedy}", 1.0 - rate * eta),
            ));
        }
        // ‖I − ηH̄‖ ≤ κ(η), so the mean contracts at least as fast.
        let mean_rate = self.rate(1.0, eta, std::slice::from_ref(&self.mean_field))?.max(rate);
        let d = first.distance.max(self.saddle_field / rate);
        let x = d.min(first.mean_distance.max(self.spread * d / mean_rate));
        let g = self.saddle_field + self.norm * d;
        let mut injected = first.disagreement + steps.sum * g;
        let feedback = self.mixing * eta * self.norm;
        if feedback < 1.0 {
            let direct = first.disagreement + steps.sum * (self.saddle_field + self.spread * x);
            injected = injected.min(direct / (1.0 - feedback));
        }
        let y = self.mixing * injected / steps.rounds;
        let w =
            x.min(self.inverse_norm * (2.0 * x / (steps.rounds * steps.last) + self.spread * y));
        let saddle_error = self.saddle_field * y + 0.5 * self.norm * (w * w + y * y);
        all_finite("the guarantee", &[d, g, self.largest_b / rate, saddle_error])?;
        Ok(Guarantee {
            iterate_distance: d,
            agent_norm: first.largest.max(self.largest_b / rate),
            mean_iterate_distance: x,
            gradient: g,
            disagreement: y,
            mean_distance: w,
            every_agent: w / self.agents.sqrt() + (1.0 - 1.0 / self.agents).sqrt() * y,
            saddle_error,
        })
    }
}
