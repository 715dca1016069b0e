//! The update as an affine map of δ = z − z\*: δ_{t+1} = U_tδ_t − η_tF\*, with U_t = P_t − η_tH.
//!
//! A stacked vector has (θ, ω) of one agent after another. It is a row of a matrix, so that many are
//! moved at once and each agent's part of them is one block of memory.

use std::borrow::Cow;
use std::sync::OnceLock;

use nalgebra::{DMatrix, DVector};

use super::draws::{Draws, NAME};
use super::modes::Modes;
use super::trajectories::Trajectories;
use crate::algorithm::Steps;
use crate::base::error::{Error, Result};
use crate::base::vector::add_scaled;
use crate::bounds::constants::{horizon, unmet};
use crate::bounds::contraction::{standard_step, start_of};
use crate::bounds::spectrum::require_dense;
use crate::channel::Loss;
use crate::limits;
use crate::linalg::{View, add_product, field_matrix};
use crate::network::Sequence;
use crate::problem::{Estimates, Problem};
use crate::solver::{Average, Method, Solver, Step};

/// The exact [moments](Self::moments), [limit](Self::stationary), [largest stable step](Self::step_limit) and
/// [worst cases](Self::worst_case) of a solver that has not yet run. They hold for this problem and network alone.
///
/// ```
/// # use dpeval::nalgebra::{dmatrix, dvector};
/// use dpeval::bounds::{Ball, Forecast, Quantity};
/// # let problem = dpeval::Problem::from_matrices(vec![dmatrix![1.0]], vec![dvector![1.0], dvector![3.0]], vec![dmatrix![1.0]], 1.0)?;
/// # let network = dpeval::network::Graph::ring(2)?;
///
/// let solver = dpeval::Solver::builder(&problem, &network).noise(0.1).build()?;
/// let forecast = Forecast::of(&solver)?;
/// let moments = forecast.moments(1000)?;
/// assert!(moments.average.error < moments.iterate.error);
/// assert!(forecast.worst_case(Quantity::Distance, Ball::Starts(5.0), 1000)?.value < 0.1);
/// # Ok::<(), dpeval::Error>(())
/// ```
pub struct Forecast<'a> {
    pub(super) problem: Cow<'a, Problem>,
    pub(super) network: &'a dyn Sequence,
    pub(super) sigma: f64,
    /// a, the smallest diagonal entry of any P_t.
    pub(super) diagonal: f64,
    pub(super) steps: Steps<'a>,
    pub(super) average: Average,
    /// The step rule of a run that the worst cases and the bounds are about, or why this is none.
    paper: Result<Step, String>,
    /// The vectors that an agent keeps: θ, and perhaps ω.
    pub(super) parts: usize,
    /// Whether an agent mixes after its step, and not beside it.
    pub(super) steps_first: bool,
    pub(super) loss: Loss,
    /// H_i for each agent, or once for all.
    pub(super) fields: Vec<DMatrix<f64>>,
    /// z\*, stacked.
    pub(super) saddle: DMatrix<f64>,
    /// δ_1.
    pub(super) first: DMatrix<f64>,
    /// F\* = Hz\* + (0, b).
    pub(super) force: DMatrix<f64>,
    pub(super) noise: f64,
    pub(super) draws: Option<Draws<'a>>,
    pub(super) trajectories: Option<Trajectories<'a>>,
    pub(super) batch: usize,
    /// A bound on the norm of a sample's H.
    pub(super) sample_norm: Option<f64>,
    modes: OnceLock<Option<Modes>>,
}

impl<'a> Forecast<'a> {
    /// The forecast for `solver`. Its gradients may be exact or noisy, drawn independently, or taken along the
    /// trajectories of known MDPs. A [naive](crate::solver::Builder::naive) one may lose messages.
    ///
    /// # Errors
    /// Unless it has yet to run `primal-dual`, `td` or `local-td`, without projection or any other fault; if it
    /// has traces along a trajectory; or if its matrices are too large.
    pub fn of(solver: &'a Solver<'_>) -> Result<Self> {
        let parts = if solver.method() == Method::PrimalDual { 2 } else { 1 };
        let steps = affine_steps(solver)?;
        let stream = solver.oracle().stream();
        let batch = stream.map_or(1, |stream| stream.batch_size);
        let trajectories = stream.map_or(Ok(None), Trajectories::of)?;
        let draws = stream
            .filter(|_| trajectories.is_none())
            .map(|stream| Draws::new(stream, batch))
            .transpose()?;
        let sampled = draws.as_ref().map(Draws::problem).or_else(|| stream?.problem());
        let problem = match (sampled, solver.oracle().problem()) {
            (Some(sampled), _) => Cow::Owned(sampled?),
            (None, Some(problem)) => Cow::Borrowed(problem),
            (None, None) => return Err(unmet(NAME, "it needs A, b and C")),
        };
        require_dense(NAME, &problem)?;
        let (a, c) = problem.matrices();
        let agents = problem.agents();
        let d = problem.dimension();
        limits::within(
            "the entries of a forecast's matrices",
            &[8, a.len(), d, d],
            limits::NUMBERS,
        )?;
        let fields =
            a.iter().zip(c).map(|(a, c)| field_of(parts, a.dense(), c.dense(), problem.ridge()));
        let exact = problem.exact()?;
        let stacked = |own: &dyn Fn(usize, usize) -> f64| {
            DMatrix::from_fn(1, parts * d * agents, |_, k| own(k / (parts * d), k % (parts * d)))
        };
        let answer = [exact.theta(), exact.omega()].concat();
        let start = start_of(solver);
        let sigma = solver.sigma().unwrap_or(f64::NAN);
        let paper = match standard_step(NAME, false, solver) {
            Ok(_) if trajectories.is_some() => {
                Err("it needs exact gradients or independent draws".into())
            }
            Ok(step) => Ok(step),
            Err(error) => Err(error.reason()),
        };
        let mut forecast = Self {
            fields: fields.collect(),
            saddle: stacked(&|_, k| answer[k]),
            first: stacked(&|agent, k| start[(k, agent)] - answer[k]),
            force: stacked(&|agent, k| match parts {
                1 => -problem.at(agent).1[k],
                _ => k.checked_sub(d).map_or(0.0, |k| problem.at(agent).1[k]),
            }),
            diagonal: 1.0 - sigma * solver.diagnosis().largest_in_weight(),
            network: solver.network(),
            average: solver.average(),
            steps_first: solver.method() == Method::LocalTd,
            loss: solver.config().loss,
            noise: solver.config().noise,
            sample_norm: stream.and_then(|stream| stream.bound().ok()),
            modes: OnceLock::new(),
            problem,
            sigma,
            steps,
            paper,
            parts,
            draws,
            trajectories,
            batch,
        };
        forecast.force += forecast.field(&forecast.saddle, Direction::Forward);
        Ok(forecast)
    }

    /// The forecast for those seeds on which every trajectory starts in `state`. Otherwise the first state has
    /// the stationary law.
    ///
    /// # Errors
    /// Unless the samples come along trajectories, all of which keep returning to that state.
    pub fn starting_in(mut self, state: usize) -> Result<Self> {
        let needed = "one to which the solver's trajectories keep returning";
        let trajectories = self.trajectories.as_mut().filter(|own| own.all_return_to(state));
        trajectories.ok_or_else(|| Error::invalid("the first state", state, needed))?.first_state =
            Some(state);
        Ok(self)
    }

    /// The step rule, if the run is the paper's on perfect links, as the worst cases and the bounds need.
    pub(crate) fn paper_step(&self) -> Result<Step> {
        self.paper.clone().map_err(|reason| unmet(NAME, reason))
    }

    /// Whether seeds differ.
    pub(crate) fn is_random(&self) -> bool {
        self.noise > 0.0
            || self.draws.is_some()
            || self.trajectories.is_some()
            || self.loss != Loss::None
    }

    /// The modes, if the team splits into them.
    pub(super) fn modes(&self) -> Option<&Modes> {
        let may_split = self.trajectories.as_ref().is_some_and(|own| own.count() == 1)
            && self.loss == Loss::None;
        self.modes
            .get_or_init(|| may_split.then(|| Modes::find(self.network, self.sigma))?)
            .as_ref()
    }

    /// ‖z_1 − z\*‖, stacked: the radius of the [`Ball`](super::Ball) that just holds the solver's start.
    pub fn start_distance(&self) -> f64 {
        self.first.norm()
    }

    pub(crate) fn exact_theta(&self) -> &[f64] {
        &self.saddle.as_slice()[..self.problem.dimension()]
    }

    /// The entries of an agent's iterate.
    pub(super) fn width(&self) -> usize {
        self.parts * self.problem.dimension()
    }

    /// The columns in each of a sample's [factors](super::draws::factors).
    pub(super) fn rank(&self) -> usize {
        2 * self.parts - 1
    }

    /// n, the entries of the team's iterate.
    pub(crate) fn size(&self) -> usize {
        self.saddle.len()
    }

    pub(super) fn mean_field(&self) -> DMatrix<f64> {
        let (a, _, c) = self.problem.mean_statistics();
        field_of(self.parts, a, c, self.problem.ridge())
    }

    /// H, or its transpose, times each row of `x`.
    pub(super) fn field(&self, x: &DMatrix<f64>, direction: Direction) -> DMatrix<f64> {
        let mut out = DMatrix::zeros(x.nrows(), x.ncols());
        self.add_field(1.0, x.as_slice(), direction, out.as_mut_slice());
        out
    }

    /// Adds `factor` times that, for a matrix that is stored by columns.
    pub(super) fn add_field(&self, factor: f64, x: &[f64], direction: Direction, out: &mut [f64]) {
        let height = x.len() / self.size();
        let block = height * self.width();
        for ((x, out), field) in
            x.chunks(block).zip(out.chunks_mut(block)).zip(self.fields.iter().cycle())
        {
            let field = View::new(field.as_slice(), self.width());
            let field = if direction == Direction::Forward { field.transposed() } else { field };
            add_product(out, height, factor, View::new(x, height), field);
        }
    }

    /// Multiplies each row of `x` by U_t, or by its transpose. `spare` has the same size.
    pub(super) fn advance(
        &self,
        round: u64,
        direction: Direction,
        x: &mut DMatrix<f64>,
        spare: &mut DMatrix<f64>,
    ) -> Result<()> {
        spare.copy_from(x);
        let block = x.nrows() * self.width();
        for edge in self.network.graph(round)?.edges() {
            let (source, target) = if direction == Direction::Forward {
                (edge.from, edge.to)
            } else {
                (edge.to, edge.from)
            };
            for (from, to, sign) in [(source, target, 1.0), (edge.to, edge.to, -1.0)] {
                let (out, heard) = (
                    &mut x.as_mut_slice()[to * block..][..block],
                    &spare.as_slice()[from * block..][..block],
                );
                add_scaled(out, sign * self.sigma * edge.weight, heard);
            }
        }
        self.add_field(-self.steps.unchecked(round), spare.as_slice(), direction, x.as_mut_slice());
        Ok(())
    }

    /// δᵃ from `first` under `force`, row by row. `watch` sees δ_t before each round t.
    pub(super) fn average(
        &self,
        first: &DMatrix<f64>,
        force: &DMatrix<f64>,
        rounds: u64,
        mut watch: impl FnMut(u64, &DMatrix<f64>),
    ) -> Result<DMatrix<f64>> {
        let (mut delta, mut spare, mut sum) = (first.clone(), first.clone(), first * 0.0);
        for round in 1..=rounds {
            watch(round, &delta);
            sum += &delta;
            self.advance(round, Direction::Forward, &mut delta, &mut spare)?;
            add_scaled(delta.as_mut_slice(), -self.steps.unchecked(round), force.as_slice());
        }
        Ok(sum / horizon(rounds)?)
    }

    /// `x` with its θ and ω times these factors.
    pub(super) fn weigh(&self, mut x: DMatrix<f64>, factors: [f64; 2]) -> DMatrix<f64> {
        let block = x.nrows() * self.problem.dimension();
        for (part, factor) in
            x.as_mut_slice().chunks_mut(block).zip(factors[..self.parts].iter().cycle())
        {
            part.iter_mut().for_each(|entry| *entry *= factor);
        }
        x
    }

    /// Mx, row by row.
    pub(super) fn agreed(&self, x: &DMatrix<f64>) -> DMatrix<f64> {
        let (block, agents) = (x.nrows() * self.width(), self.problem.agents());
        let mut mean = vec![0.0; block];
        x.as_slice().chunks(block).for_each(|own| add_scaled(&mut mean, 1.0 / agents as f64, own));
        DMatrix::from_vec(x.nrows(), x.ncols(), mean.repeat(agents))
    }

    /// θ of a stacked vector, or as its `part` 1, ω.
    pub(super) fn block(&self, z: &DMatrix<f64>, part: usize) -> Result<Estimates> {
        Estimates::from_rows(
            z.as_slice().chunks(self.problem.dimension()).skip(part).step_by(self.parts),
        )
    }

    /// An agent's z, followed by a 1 in its place among the `members` who draw together.
    pub(super) fn extended(
        &self,
        delta: &DMatrix<f64>,
        agent: usize,
        members: usize,
    ) -> DVector<f64> {
        let width = self.width();
        DVector::from_fn(width + members, |k, _| match k.checked_sub(width) {
            None => self.saddle[k] + delta[agent * width + k],
            Some(member) => f64::from(member == agent % members),
        })
    }
}

/// H, for an iterate of so many `parts`.
fn field_of(parts: usize, a: &DMatrix<f64>, c: &DMatrix<f64>, rho: f64) -> DMatrix<f64> {
    if parts == 1 { a.clone() } else { field_matrix(a, c, rho) }
}

/// The steps of a solver whose rounds are all to come, and are affine with a known law.
pub(super) fn affine_steps<'a>(solver: &Solver<'a>) -> Result<Steps<'a>> {
    let config = solver.config();
    let is_affine = matches!(solver.method(), Method::PrimalDual | Method::Td | Method::LocalTd);
    let methods = "it is worked out for the methods `primal-dual`, `td` and `local-td`";
    let is_lossy = config.loss != Loss::None;
    for (is_met, reason) in [
        (is_affine, methods),
        (solver.rounds() == 0, "it needs the start, and the solver has already run"),
        (config.radii.is_none(), "it does not cover projection"),
        (
            config.faults.first().is_none() && !config.is_layered(),
            "it needs perfect links, or a naive run whose only fault is loss; the layer and other faults are only measured",
        ),
        (
            !matches!(config.loss, Loss::Between(..)),
            "with a range of losses each seed draws rates of its own; give one rate, or measured ones",
        ),
        (!is_lossy || solver.diagnosis().is_periodic(), "under loss it needs a periodic network"),
    ] {
        if !is_met {
            return Err(unmet(NAME, reason));
        }
    }
    solver.steps().cloned().ok_or_else(|| unmet(NAME, methods))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Adjoint,
}

crate::base::debug::brief!(Forecast<'_>, average, noise);
