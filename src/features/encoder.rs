//! Calling a feature map, and checking what it returns.

use super::FeatureMap;
use crate::error::{Error, Result, all_finite};

/// A vector as (index, value) pairs. An index may repeat; its values then add up.
pub(crate) type Entries = Vec<(usize, f64)>;

/// The one way in which the crate calls a [`FeatureMap`].
pub(crate) struct Encoder<'a, F: ?Sized = dyn FeatureMap + 'a> {
    map: &'a F,
    dimension: usize,
    /// Stays empty for a sparse map.
    dense: Vec<f64>,
}

impl<'a, F: FeatureMap + ?Sized> Encoder<'a, F> {
    pub fn new(map: &'a F) -> Self {
        Self { map, dimension: map.dimension(), dense: Vec::new() }
    }

    /// Replaces `phi` by φ(observation).
    pub fn encode(&mut self, observation: &[f64], phi: &mut Entries) -> Result<()> {
        all_finite("the observation", observation)?;
        self.map.check(observation)?;
        phi.clear();
        if !self.map.encode_sparse(observation, phi) {
            self.dense.clear();
            self.dense.resize(self.dimension, 0.0);
            self.map.encode(observation, &mut self.dense);
            phi.clear();
            phi.extend(self.dense.iter().copied().enumerate());
        }
        match phi.iter().find(|(k, value)| *k >= self.dimension || !value.is_finite()) {
            None => Ok(()),
            Some((k, value)) => Err(Error::invalid(
                format_args!("feature {k} of the observation {observation:?}"),
                value,
                format_args!("a finite number at an index below {}", self.dimension),
            )),
        }
    }
}
