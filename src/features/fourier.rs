//! The Fourier basis.

use std::f64::consts::PI;

use super::FeatureMap;
use super::scaling::{Scaling, add_axis};
use crate::error::Result;

/// The Fourier basis: φ_c = cos(π cᵀu) for every c in {0, …, order}ⁿ.
#[derive(Debug, Clone, PartialEq)]
pub struct Fourier {
    scaling: Scaling,
    order: usize,
    dimension: usize,
}

impl Fourier {
    /// The basis of this order, with (order + 1)ⁿ features for n ranges.
    ///
    /// # Errors
    /// If there is no range, one is not finite and in order, or the features are past their limit.
    pub fn new(order: usize, ranges: &[(f64, f64)]) -> Result<Self> {
        let scaling = Scaling::new(ranges)?;
        let dimension = scaling.cells(&vec![order.saturating_add(1); ranges.len()])?;
        Ok(Self { scaling, order, dimension })
    }
}

impl FeatureMap for Fourier {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn encode(&self, observation: &[f64], phi: &mut [f64]) {
        let Some(phi) = phi.get_mut(..self.dimension) else { return };
        phi[0] = 0.0;
        let mut filled = 1;
        for u in self.scaling.unit(observation) {
            filled = add_axis(phi, filled, self.order + 1, |c| c as f64 * u, |a, b| a + b);
        }
        phi.iter_mut().for_each(|phase| *phase = (PI * *phase).cos());
    }

    fn check(&self, observation: &[f64]) -> Result<()> {
        self.scaling.check(observation)
    }
}
