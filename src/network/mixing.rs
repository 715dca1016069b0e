//! The Laplacian L, the mixing matrix P = I − σL, and the products Φ(t, s).

use nalgebra::DMatrix;

use super::{Graph, Sequence};
use crate::error::{Result, positive, require, same_size};
use crate::limits;

impl Graph {
    /// L·x, where x has a row an agent and L = diag(row sums of a) − a. Costs edges × columns.
    ///
    /// # Errors
    /// If `x` has not one row an agent.
    pub fn apply_laplacian(&self, x: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        same_size("the number of rows", self.agents(), x.nrows())?;
        let mut result = DMatrix::zeros(x.nrows(), x.ncols());
        for (x, mut result) in x.column_iter().zip(result.column_iter_mut()) {
            for edge in self.edges() {
                result[edge.to] += edge.weight * (x[edge.to] - x[edge.from]);
            }
        }
        Ok(result)
    }

    /// P·x = x − σL·x, where x has a row an agent. Costs (agents + edges) × columns.
    ///
    /// # Errors
    /// If `sigma` is not positive, or `x` has not one row an agent.
    pub fn mix(&self, sigma: f64, x: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        positive("sigma", sigma)?;
        Ok(x - self.apply_laplacian(x)? * sigma)
    }

    /// L as a dense matrix, to inspect a small graph.
    ///
    /// # Errors
    /// If agents² is past [`limits::NUMBERS`].
    pub fn laplacian(&self) -> Result<DMatrix<f64>> {
        self.apply_laplacian(&identity(self.agents())?)
    }
}

fn identity(agents: usize) -> Result<DMatrix<f64>> {
    limits::within("agents × agents", &[agents, agents], limits::NUMBERS)?;
    Ok(DMatrix::identity(agents, agents))
}

/// Φ(t, s) = P_t ⋯ P_s as a dense matrix; Φ(t, t) is P_t. To apply it to a large network without
/// forming it, call [`Graph::mix`] round by round.
///
/// ```
/// use dpeval::network::{Graph, transition_matrix};
///
/// let pair = Graph::new(2, [(0, 1), (1, 0)])?;
/// assert_eq!(transition_matrix(&pair, 0.25, 2, 1)?[(0, 0)], 0.625);
/// # Ok::<(), dpeval::Error>(())
/// ```
///
/// # Errors
/// Unless 1 ≤ s ≤ t and `sigma` is positive; if a round's edges are invalid; or if agents² is past
/// [`limits::NUMBERS`].
pub fn transition_matrix(
    network: &dyn Sequence,
    sigma: f64,
    t: u64,
    s: u64,
) -> Result<DMatrix<f64>> {
    require((1..=t).contains(&s), "the first round s", s, format_args!("from 1 to t = {t}"))?;
    (s..=t).try_fold(identity(network.agents())?, |product, round| {
        network.graph(round)?.mix(sigma, &product)
    })
}
