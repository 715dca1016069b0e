//! Any local convex-concave objective.

/// One objective J_i(θ, ω) an agent, convex in θ and concave in ω. The team seeks the saddle point
/// of their sum. [`Problem`](super::Problem) is the quadratic case; implement this for any other,
/// and run it with [`Solver::for_objective`](crate::Solver::for_objective).
///
/// The crate passes only agents below [`agents`](Self::agents), and slices of
/// [`dimension`](Self::dimension) entries.
pub trait Objective: Send + Sync {
    /// The number of agents.
    fn agents(&self) -> usize;

    /// The length of θ, and of ω.
    fn dimension(&self) -> usize;

    /// J_i(θ, ω).
    fn value(&self, agent: usize, theta: &[f64], omega: &[f64]) -> f64;

    /// Writes the gradients of J_i with respect to θ and to ω.
    fn gradient(
        &self,
        agent: usize,
        theta: &[f64],
        omega: &[f64],
        g_theta: &mut [f64],
        g_omega: &mut [f64],
    );

    /// A saddle point (θ*, ω*) of the sum, if one is known. An audit needs it for Lemma 5 and
    /// Theorems 2 and 3.
    fn saddle_point(&self) -> Option<(Vec<f64>, Vec<f64>)> {
        None
    }
}
