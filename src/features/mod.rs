//! Feature maps φ. The value estimate is V(s) = φ(s)ᵀθ.
//!
//! [`Rbf`], [`Tiles`] and [`Fourier`] first scale each column of an observation to [0, 1] by a
//! range, such as those of [`Experience::ranges`](crate::Experience::ranges). A range whose ends
//! are equal scales to ½. In a grid the last axis varies fastest.

mod encoder;
mod fourier;
mod lookup;
mod plain;
mod rbf;
mod scaling;
mod spec;
mod tiles;

pub(crate) use encoder::{Encoder, Entries};
pub use fourier::Fourier;
pub use lookup::Lookup;
pub use plain::{Columns, Tabular};
pub use rbf::Rbf;
pub use spec::FeatureSpec;
pub use tiles::Tiles;

use crate::error::{Result, same_size};
use crate::vector::sparse_dot;

/// A map from observations to feature vectors. Implement it for features of your own.
///
/// ```
/// /// 1, x and x².
/// struct Quadratic;
///
/// impl dpeval::features::FeatureMap for Quadratic {
///     fn dimension(&self) -> usize {
///         3
///     }
///
///     fn encode(&self, observation: &[f64], phi: &mut [f64]) {
///         phi.copy_from_slice(&[1.0, observation[0], observation[0].powi(2)]);
///     }
/// }
/// ```
pub trait FeatureMap: Send + Sync {
    /// The number of features d.
    fn dimension(&self) -> usize;

    /// Writes φ(observation) into `phi`, which holds d zeros. The crate passes only observations
    /// that [`check`](Self::check) accepts.
    fn encode(&self, observation: &[f64], phi: &mut [f64]);

    /// For a sparse map: adds the non-zero entries (index, value) to the empty list `active` and
    /// returns `true`. A step then costs its active entries, not d.
    fn encode_sparse(&self, observation: &[f64], active: &mut Vec<(usize, f64)>) -> bool {
        let _ = (observation, active);
        false
    }

    /// Refuses an observation that this map cannot encode.
    ///
    /// # Errors
    /// As the map sees fit; by default never.
    fn check(&self, observation: &[f64]) -> Result<()> {
        let _ = observation;
        Ok(())
    }

    /// The value estimate φ(observation)ᵀθ.
    ///
    /// # Errors
    /// If `theta` has not d entries, the observation is refused, or a feature is not finite.
    fn value(&self, theta: &[f64], observation: &[f64]) -> Result<f64> {
        same_size("the length of theta", self.dimension(), theta.len())?;
        let mut phi = Entries::new();
        Encoder::new(self).encode(observation, &mut phi)?;
        Ok(sparse_dot(&phi, theta))
    }
}

/// Lets a pointer stand in for what it points to.
macro_rules! forward {
    ($($pointer:ty),*) => {$(
        impl<T: FeatureMap + ?Sized> FeatureMap for $pointer {
            fn dimension(&self) -> usize {
                (**self).dimension()
            }

            fn encode(&self, observation: &[f64], phi: &mut [f64]) {
                (**self).encode(observation, phi)
            }

            fn encode_sparse(&self, observation: &[f64], active: &mut Vec<(usize, f64)>) -> bool {
                (**self).encode_sparse(observation, active)
            }

            fn check(&self, observation: &[f64]) -> Result<()> {
                (**self).check(observation)
            }
        }
    )*};
}
forward!(&T, Box<T>);
