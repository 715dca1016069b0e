//! The team's matrices.

use std::sync::{Arc, OnceLock};

use nalgebra::{DMatrix, DVector};

use super::Exact;
use super::totals::sum_over;
use crate::base::block::Block;
use crate::base::error::{
    Error, ErrorKind, Result, all_finite, non_negative, not_empty, require, same_size,
};
use crate::base::signature::Signature;
use crate::base::vector::{add_scaled, largest, norm};
use crate::kernel::{Buffer, padded};
use crate::limits;
use crate::linalg::{Matrix, Sparse, cholesky, field_norm};

/// Each agent's A_i, b_i and C_i, and the ridge ρ. With shared states, A and C are stored once.
#[derive(Debug, Clone)]
pub struct Problem {
    block: Block,
    rho: f64,
    shared: bool,
    a: Vec<Matrix>,
    c: Vec<Matrix>,
    /// One padded row an agent, as the kernels read it.
    b: Arc<Buffer>,
    mean_b: Vec<f64>,
    /// Ā and C̄, where they are not simply the one A and C. A matrix-free problem has none.
    means: Option<[Matrix; 2]>,
    pub(super) provenance: Provenance,
    /// A failure is kept too, as its kind and reason, since it may have cost as much.
    exact: OnceLock<Result<Exact, (ErrorKind, String)>>,
}

pub(super) struct Parts {
    pub shared: bool,
    pub a: Vec<Matrix>,
    pub b: Buffer,
    pub c: Vec<Matrix>,
    pub rho: f64,
}

/// What is known of a problem that was built from transitions.
#[derive(Debug, Clone, Default)]
pub(super) struct Provenance {
    /// γ and λ.
    pub discount: Option<(f64, f64)>,
    /// Whether it is of average reward, so that the first feature is the gain's.
    pub has_gain: bool,
    /// The discount, λ and the features, by which agents tell that they have the same task.
    pub signature: Signature,
    /// Of the feature map.
    pub flaw: Option<String>,
    /// What a constant feature would add to the team's means: its row of C̄, its row of Ā and its
    /// entry of b̄. Empty unless the features are dense.
    pub constant: Vec<f64>,
    /// Each agent's weight w_i; empty if all count alike.
    pub weights: Vec<f64>,
}

impl Problem {
    /// The problem with one `b` an agent. `a` and `c` hold one matrix an agent, or a single one that
    /// all agents share.
    ///
    /// ```
    /// use dpeval::nalgebra::{DMatrix, DVector};
    ///
    /// let one = DMatrix::identity(1, 1);
    /// let b = vec![DVector::from_element(1, 1.0), DVector::from_element(1, 3.0)];
    /// let problem = dpeval::Problem::from_matrices(vec![one.clone()], b, vec![one], 1.0)?;
    /// assert!((problem.exact()?.theta()[0] - 1.0).abs() < 1e-15);
    /// # Ok::<(), dpeval::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the sizes disagree or are past the [`limits`], a number is not finite, `rho` is negative,
    /// or a C is not symmetric and positive semidefinite.
    pub fn from_matrices(
        a: Vec<DMatrix<f64>>,
        b: Vec<DVector<f64>>,
        mut c: Vec<DMatrix<f64>>,
        rho: f64,
    ) -> Result<Self> {
        non_negative("the ridge rho", rho)?;
        limits::team(b.len())?;
        let d = b[0].len();
        not_empty("agent 0's b", d)?;
        if a.len() != 1 {
            same_size("the number of matrices A, unless it is 1,", b.len(), a.len())?;
        }
        same_size("the number of matrices C", a.len(), c.len())?;
        Self::check_dense_size(a.len(), d)?;
        Self::check_size(b.len(), d)?;
        for (agent, (a, c)) in a.iter().zip(&mut c).enumerate() {
            for (name, matrix) in [("A", a), ("C", c)] {
                same_size(format_args!("the height of agent {agent}'s {name}"), d, matrix.nrows())?;
                same_size(format_args!("the width of agent {agent}'s {name}"), d, matrix.ncols())?;
                all_finite(format_args!("agent {agent}'s {name}"), matrix.as_slice())?;
            }
            check_covariance(agent, c)?;
            *c = c.symmetric_part();
        }
        let mut rows = Buffer::zeros(b.len() * padded(d));
        for (agent, (b, row)) in b.iter().zip(rows.chunks_mut(padded(d))).enumerate() {
            same_size(format_args!("the length of agent {agent}'s b"), d, b.len())?;
            all_finite(format_args!("agent {agent}'s b"), b.as_slice())?;
            row[..d].copy_from_slice(b.as_slice());
        }
        // A lone agent says nothing about what its team shares.
        let shared = a.len() < b.len();
        let [a, c] = [a, c].map(|matrices| matrices.into_iter().map(Matrix::Dense).collect());
        Self::assemble(
            Block::whole(b.len()),
            Parts { shared, a, b: rows, c, rho },
            Provenance::default(),
        )
    }

    pub(super) fn check_size(agents: usize, d: usize) -> Result<()> {
        limits::within("agents × 2 × features", &[agents, 2, padded(d)], limits::NUMBERS).map(drop)
    }

    pub(crate) fn check_dense_size(copies: usize, d: usize) -> Result<()> {
        let name = "the number of dense features (`krylov` or an online run takes more)";
        limits::within(name, &[d], limits::DENSE_FEATURES)?;
        limits::within("agents × 2 × features²", &[copies, 2, d, d], limits::NUMBERS).map(drop)
    }

    pub(super) fn assemble(
        block: Block,
        Parts { shared, a, b, c, rho }: Parts,
        provenance: Provenance,
    ) -> Result<Self> {
        let (d, team) = (a[0].size(), block.team() as f64);
        let mut mean_b = vec![0.0; d];
        block.accumulate(&mut mean_b, |total| {
            b.chunks(padded(d)).for_each(|row| add_scaled(total, 1.0, row))
        });
        // Rewards that cancel leave rounding dust, and an error relative to dust means nothing.
        let is_dust = norm(&mean_b) < 2.0 * f64::EPSILON * block.sum(b.chunks(padded(d)).map(norm));
        mean_b.iter_mut().for_each(|total| *total = if is_dust { 0.0 } else { *total / team });
        let mean = |matrices: &[Matrix]| sum_over(&block, &Vec::from_iter(matrices), team);
        // A rank need not hold the only agent that crashes have left.
        let is_spread = block.team() > 1 || block.ranks().is_some();
        let means = (!shared && is_spread).then(|| Some([mean(&a)?, mean(&c)?])).flatten();
        let problem = Self {
            block,
            rho,
            shared,
            a,
            c,
            b: Arc::new(b),
            mean_b,
            means,
            provenance,
            exact: OnceLock::new(),
        };
        let [a, c] =
            problem.mean_matrices().map_or([&[][..]; 2], |means| means.map(Matrix::values));
        for (name, values) in [("A", a), ("b", &problem.mean_b), ("C", c)] {
            let (name, size) =
                (format_args!("the largest entry of the team's mean {name}"), largest(values));
            require(size < 1e100, name, format_args!("{size:e}"), "below 1e100: rescale the data")?;
        }
        Ok(problem)
    }

    /// The number of agents held here: the whole team, unless it is spread over MPI ranks.
    pub fn agents(&self) -> usize {
        self.block.len()
    }

    /// The number of features d.
    pub fn dimension(&self) -> usize {
        self.mean_b.len()
    }

    /// The ridge ρ.
    pub fn ridge(&self) -> f64 {
        self.rho
    }

    /// Whether all agents have the same A and C.
    pub fn has_shared_states(&self) -> bool {
        self.shared
    }

    /// Whether only the non-zero entries of A and C are held.
    pub fn is_sparse(&self) -> bool {
        self.a[0].sparse().is_some()
    }

    /// One agent's (A_i, b_i, C_i). A sparse problem makes the matrices when they are first asked for.
    /// `None` also for a matrix-free problem, and past [`limits::DENSE_FEATURES`].
    pub fn statistics(&self, agent: usize) -> Option<(&DMatrix<f64>, &[f64], &DMatrix<f64>)> {
        let (a, b, c) =
            (agent < self.agents() && self.a[0].can_be_dense()).then(|| self.at(agent))?;
        Some((a.dense(), b, c.dense()))
    }

    /// The team's means (Ā, b̄, C̄). The matrices are empty where [`statistics`](Self::statistics) gives none.
    pub fn mean_statistics(&self) -> (&DMatrix<f64>, &[f64], &DMatrix<f64>) {
        let [a, c] = self.mean_matrices().unwrap_or([&self.a[0], &self.c[0]]);
        (a.dense(), &self.mean_b, c.dense())
    }

    /// What one agent knows: the problem with its A_i, b_i and C_i alone.
    ///
    /// # Errors
    /// If there is no such agent.
    pub fn local(&self, agent: usize) -> Result<Self> {
        let agents = self.agents();
        require(agent < agents, "the agent", agent, format_args!("below {agents}"))?;
        let (a, b, c) = self.at(agent);
        let mut row = Buffer::zeros(padded(b.len()));
        row[..b.len()].copy_from_slice(b);
        let parts = Parts {
            shared: self.shared,
            a: vec![a.clone()],
            b: row,
            c: vec![c.clone()],
            rho: self.rho,
        };
        Self::assemble(
            Block::whole(1),
            parts,
            Provenance {
                discount: self.provenance.discount,
                has_gain: self.provenance.has_gain,
                signature: self.provenance.signature.clone(),
                flaw: self.provenance.flaw.clone(),
                constant: Vec::new(),
                weights: Vec::from_iter(self.provenance.weights.get(agent).copied()),
            },
        )
    }

    /// The problem of the team's agents that `stay`, as if the others had never been there.
    pub(crate) fn among(&self, stays: impl Fn(usize) -> bool) -> Result<Self> {
        let first = self.block.agents().start;
        let agents = Vec::from_iter((0..self.agents()).filter(|&agent| stays(first + agent)));
        let block = self.block.with_len(agents.len());
        let half = padded(self.dimension());
        let weight = |&agent: &usize| self.weights().get(agent).copied().unwrap_or(1.0);
        let factor = block.team() as f64 / block.sum(agents.iter().map(weight));
        let mut b = Buffer::zeros(agents.len() * half);
        b.chunks_mut(half)
            .zip(&agents)
            .for_each(|(row, &agent)| add_scaled(row, factor, self.at(agent).1));
        let copies = if self.shared { &[0][..] } else { &agents };
        let [a, c] = [&self.a, &self.c].map(|matrices| match (copies, matrices[0].sparse()) {
            // A rank that has no agent left adds nothing to the team's sums.
            ([], Some(sparse)) => vec![Sparse::new(sparse.d, std::iter::empty()).into()],
            ([], None) => vec![matrices[0].times(0.0)],
            _ => copies.iter().map(|&copy| matrices[copy].times(factor)).collect(),
        });
        let provenance =
            Provenance { constant: Vec::new(), weights: Vec::new(), ..self.provenance.clone() };
        Self::assemble(block, Parts { shared: self.shared, a, b, c, rho: self.rho }, provenance)
    }

    /// Each agent's weight w_i, over the team's mean; empty if all count alike.
    pub(crate) fn weights(&self) -> &[f64] {
        &self.provenance.weights
    }

    /// Λ = max_i ‖[[ρI, A_iᵀ], [−A_i, C_i]]‖₂, over the agents held here.
    pub(crate) fn largest_norm(&self) -> f64 {
        self.a.iter().zip(&self.c).map(|(a, c)| field_norm(a, c, self.rho, 1.0)).fold(0.0, f64::max)
    }

    /// The exact solution. The first call costs d³, or a sparse factorisation; later ones are free.
    ///
    /// # Errors
    /// For a matrix-free problem, or sparse factors past the [`limits`]. And if J has no saddle point there, because Āθ* − b̄ leaves the
    /// range of a singular C̄; matrices made from transitions never do that.
    pub fn exact(&self) -> Result<&Exact> {
        let solve = || {
            let means = self
                .mean_matrices()
                .ok_or((ErrorKind::TooLarge, "the problem is matrix-free".to_owned()))?;
            Exact::new(means, &self.mean_b, self.rho, self.block.team(), self.provenance.has_gain)
                .map_err(|error| (error.kind(), error.to_string()))
        };
        self.exact
            .get_or_init(solve)
            .as_ref()
            .map_err(|(kind, reason)| Error::refusal(*kind, "the exact solution", reason))
    }

    /// What the ridge costs: the value error of θ*(ρ) against θ*(0).
    ///
    /// # Errors
    /// As [`exact`](Self::exact).
    pub fn regularisation_bias(&self) -> Result<f64> {
        if self.rho == 0.0 { Ok(0.0) } else { self.exact().map(Exact::bias) }
    }

    /// The mean squared projected Bellman error of `theta`: ‖Āθ − b̄‖² in the norm of C̄⁺, with neither
    /// the factor ½ nor the ridge.
    ///
    /// # Errors
    /// If `theta` has the wrong length, and as [`exact`](Self::exact).
    pub fn mspbe(&self, theta: &[f64]) -> Result<f64> {
        same_size("the length of theta", self.dimension(), theta.len())?;
        let (exact, mut residual) = (self.exact()?, self.mean_b.clone());
        self.mean_matrices().inspect(|[a, _]| a.add_product(false, -1.0, theta, &mut residual));
        Ok(exact.dual_norm(&residual).powi(2))
    }

    pub(crate) fn at(&self, agent: usize) -> (&Matrix, &[f64], &Matrix) {
        let (copy, d) = (if self.shared { 0 } else { agent }, self.dimension());
        (&self.a[copy], &self.b[agent * padded(d)..][..d], &self.c[copy])
    }

    /// The distinct matrices A and C: one of each if the states are shared.
    pub(crate) fn matrices(&self) -> (&[Matrix], &[Matrix]) {
        (&self.a, &self.c)
    }

    /// Ā and C̄, unless the problem is matrix-free.
    pub(crate) fn mean_matrices(&self) -> Option<[&Matrix; 2]> {
        let only =
            || (!matches!(self.a[0], Matrix::Factored { .. })).then(|| [&self.a[0], &self.c[0]]);
        self.means.as_ref().map(<[_; 2]>::each_ref).or_else(only)
    }

    pub(crate) fn mean_b(&self) -> &[f64] {
        &self.mean_b
    }

    /// γ and λ, if the problem was built from transitions.
    pub(crate) fn discount(&self) -> Option<(f64, f64)> {
        self.provenance.discount
    }

    /// Demands that all its matrices can be held in full, for `what`.
    pub(crate) fn require_dense(&self, what: &str) -> Result<()> {
        if self.mean_matrices().is_none() {
            return Err(Error::unsuited(what, "the problem is matrix-free"));
        }
        Self::check_dense_size(self.a.len(), self.dimension())
            .map_err(|error| Error::unsuited(what, error))
    }

    pub(crate) fn padded_b(&self) -> Arc<Buffer> {
        self.b.clone()
    }

    pub(crate) fn block(&self) -> &Block {
        &self.block
    }
}

fn check_covariance(agent: usize, c: &DMatrix<f64>) -> Result<()> {
    let (name, slack) = (format_args!("agent {agent}'s C"), 1e-10 * c.amax());
    require((c - c.transpose()).amax() <= slack, name, "not symmetric", "symmetric")?;
    let lifted = c + DMatrix::identity(c.nrows(), c.nrows()) * slack;
    require(slack == 0.0 || cholesky(lifted).is_some(), name, "indefinite", "positive semidefinite")
}
