//! The Markov chain that a policy makes of a finite MDP, and what follows exactly from it.

use nalgebra::{DMatrix, DVector};

use super::policy::{Policy, ask};
use super::{Environment, FiniteMdp, MdpEntry};
use crate::base::error::{Error, Result, fraction};
use crate::features::{Encoder, Entries, FeatureMap};
use crate::limits;
use crate::linalg::Lu;

/// Up to this many states a linear system is solved by elimination, and above it by iteration.
const DIRECT_STATES: usize = 2000;
/// The multiplications after which an iteration gives up.
const PATIENCE: usize = 20_000_000_000;

impl FiniteMdp {
    /// The true value of each state under `policy`; 0 for a state without a row.
    ///
    /// # Errors
    /// If `discount` is outside [0, 1], the policy gives no distribution or takes an action that the
    /// table lacks, or the discount is 1 and some episodes never end.
    pub fn values(&self, policy: &dyn Policy, discount: f64) -> Result<Vec<f64>> {
        fraction("the discount gamma", discount)?;
        let chain = PolicyChain::new(self, policy)?;
        Ok(chain.accumulate(discount, chain.rewards())?.as_slice().to_vec())
    }

    /// The share of all steps that `policy` takes from each state, where a new episode starts
    /// whenever one ends. It is the state distribution of on-policy data.
    ///
    /// # Errors
    /// If the policy is refused as by [`values`](Self::values), or the chain mixes too slowly.
    pub fn occupancy(&self, policy: &dyn Policy) -> Result<Vec<f64>> {
        PolicyChain::new(self, policy)?.occupancy(self.start())
    }

    /// The exact (A, b, C) of `policy` where states follow `distribution`. With Φ a row a state and
    /// D that distribution, A = ΦᵀD(I − γλP)⁻¹(I − γP)Φ, b = ΦᵀD(I − γλP)⁻¹r and C = ΦᵀDΦ.
    ///
    /// # Errors
    /// As [`values`](Self::values); and if `lambda` is outside [0, 1], `distribution` is not one over
    /// the states with a row, the features refuse a state, or a size is past the [`limits`].
    pub fn statistics(
        &self,
        features: &dyn FeatureMap,
        policy: &dyn Policy,
        distribution: &[f64],
        discount: f64,
        lambda: f64,
    ) -> Result<(DMatrix<f64>, DVector<f64>, DMatrix<f64>)> {
        fraction("the discount gamma", discount)?;
        fraction("lambda", lambda)?;
        self.check_distribution(distribution)?;
        let d = limits::within(
            "the number of features",
            &[features.dimension()],
            limits::DENSE_FEATURES,
        )?;
        limits::within("8 × states × features", &[8, self.states(), d], limits::NUMBERS)?;
        let (chain, mut encoder) = (PolicyChain::new(self, policy)?, Encoder::new(features));
        let (mut phi, mut entries) = (DMatrix::zeros(self.states(), d), Entries::new());
        for state in (0..self.states()).filter(|&state| !self.entries_of(state).is_empty()) {
            encoder.encode(&[state as f64], &mut entries)?;
            entries.iter().for_each(|&(k, value)| phi[(state, k)] += value);
        }
        let weighted =
            DMatrix::from_fn(d, self.states(), |k, state| phi[(state, k)] * distribution[state]);
        let a = &weighted
            * chain.accumulate(discount * lambda, &phi - chain.expect(&phi) * discount)?;
        let b = &weighted * chain.accumulate(discount * lambda, chain.rewards())?.column(0);
        Ok((a, b, (weighted * phi).symmetric_part()))
    }
}

pub(crate) struct PolicyChain {
    pub states: usize,
    /// Their probabilities include the action's.
    pub steps: Vec<MdpEntry>,
}

impl PolicyChain {
    pub(super) fn new(mdp: &FiniteMdp, policy: &dyn Policy) -> Result<Self> {
        let (mut steps, mut chances) = (Vec::new(), vec![0.0; mdp.actions()]);
        for state in (0..mdp.states()).filter(|&state| !mdp.entries_of(state).is_empty()) {
            ask(policy, &[state as f64], &mut chances)?;
            let total: f64 = chances.iter().sum();
            for (action, chance) in chances.iter().enumerate().filter(|(_, chance)| **chance > 0.0)
            {
                let taken = |entry: &MdpEntry| MdpEntry {
                    probability: chance / total * entry.probability,
                    ..*entry
                };
                steps.extend(mdp.outcomes(state, action)?.iter().map(taken));
            }
        }
        Ok(Self { states: mdp.states(), steps })
    }

    /// The limit of the shares of steps, where every episode begins by the law `start`.
    pub(super) fn occupancy(&self, start: &[f64]) -> Result<Vec<f64>> {
        let start = DMatrix::from_column_slice(self.states, 1, start);
        let shares = self.settle("the occupancy", start.clone(), |shares| {
            // Staying put half the time keeps the limit, and lets a periodic chain reach it.
            let mut next = shares / 2.0;
            let mut ended = 0.0;
            for step in &self.steps {
                *(if step.terminated { &mut ended } else { &mut next[step.next_state] }) +=
                    shares[step.state] * step.probability / 2.0;
            }
            next += &start * ended;
            &next / next.sum()
        })?;
        Ok(shares.as_slice().to_vec())
    }

    fn continuing(&self) -> impl Iterator<Item = &MdpEntry> {
        self.steps.iter().filter(|step| !step.terminated)
    }

    fn rewards(&self) -> DMatrix<f64> {
        let mut rewards = DMatrix::zeros(self.states, 1);
        self.steps.iter().for_each(|step| rewards[step.state] += step.probability * step.reward);
        rewards
    }

    /// P·x, where x has a row a state and a termination counts as 0.
    fn expect(&self, x: &DMatrix<f64>) -> DMatrix<f64> {
        let mut result = DMatrix::zeros(x.nrows(), x.ncols());
        for (x, mut result) in x.column_iter().zip(result.column_iter_mut()) {
            self.continuing()
                .for_each(|step| result[step.state] += step.probability * x[step.next_state]);
        }
        result
    }

    /// (I − decay·P)⁻¹x: the discounted sum of x along the chain.
    fn accumulate(&self, decay: f64, x: DMatrix<f64>) -> Result<DMatrix<f64>> {
        self.require_end(decay)?;
        self.solve(decay, x)
    }

    /// The discounted sum of x over the steps that led to a state, where states follow `law`:
    /// D⁻¹(I − decay·Pᵀ)⁻¹Dx.
    pub fn accumulate_backward(
        &self,
        decay: f64,
        law: &[f64],
        x: DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        self.require_end(decay)?;
        let reversed = |step: &MdpEntry| MdpEntry {
            state: step.next_state,
            next_state: step.state,
            probability: law[step.state] * step.probability / law[step.next_state],
            ..*step
        };
        let steps = self.continuing().filter(|step| law[step.next_state] > 0.0).map(reversed);
        Self { states: self.states, steps: steps.collect() }.solve(decay, x)
    }

    /// A sum that does not decay must end.
    fn require_end(&self, decay: f64) -> Result<()> {
        match self.endless_state().filter(|_| decay == 1.0) {
            Some(state) => Err(Error::unsupported(
                "a discount of 1",
                format_args!("from state {state} an episode never ends"),
            )),
            None => Ok(()),
        }
    }

    fn solve(&self, decay: f64, x: DMatrix<f64>) -> Result<DMatrix<f64>> {
        const NAME: &str = "summing along the chain";
        if decay == 0.0 {
            return Ok(x);
        }
        if self.states > DIRECT_STATES {
            return self.settle(NAME, x.clone(), |sum| &x + self.expect(sum) * decay);
        }
        let mut system = DMatrix::identity(self.states, self.states);
        self.continuing()
            .for_each(|step| system[(step.state, step.next_state)] -= decay * step.probability);
        Lu::new(system)
            .map(|lu| lu.solve(&x))
            .ok_or_else(|| Error::unsupported(NAME, "its system is singular in `f64`"))
    }

    /// A state from which no path leads to a termination.
    fn endless_state(&self) -> Option<usize> {
        let (mut before, mut endless) = (vec![Vec::new(); self.states], vec![false; self.states]);
        for step in self.continuing() {
            before[step.next_state].push(step.state);
            endless[step.state] = true;
        }
        let mut ending: Vec<usize> =
            self.steps.iter().filter(|step| step.terminated).map(|step| step.state).collect();
        while let Some(state) = ending.pop() {
            endless[state] = false;
            ending.append(&mut before[state]);
        }
        endless.iter().position(|&endless| endless)
    }

    /// Iterates until only rounding is left of the change.
    fn settle(
        &self,
        name: &str,
        mut x: DMatrix<f64>,
        next: impl Fn(&DMatrix<f64>) -> DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        for _ in 0..PATIENCE / (x.ncols() * (self.steps.len() + 8 * self.states) + 1000) {
            let new = next(&x);
            if (&new - &x).amax() <= 8.0 * f64::EPSILON * new.amax() {
                return Ok(new);
            }
            x = new;
        }
        Err(Error::unsupported(name, "the chain settles too slowly"))
    }
}
