//! The transitions of one round, and the gradient that they give.

use super::sample::Sample;
use crate::vector::{add_scaled, scatter, sparse_dot};

/// One agent's samples for the coming round. Their memory is kept from round to round.
#[derive(Debug, Clone, Default)]
pub(crate) struct Batch {
    samples: Vec<Sample>,
    len: usize,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds the sample that `write` makes, unless that fails.
    pub(super) fn add(
        &mut self,
        write: impl FnOnce(&mut Sample) -> crate::Result<()>,
    ) -> crate::Result<()> {
        if self.len == self.samples.len() {
            self.samples.push(Sample::default());
        }
        write(&mut self.samples[self.len]).map(|()| self.len += 1)
    }

    /// The size of the mean field at zero, or more.
    pub fn push(&self) -> f64 {
        let size = |sample: &Sample| {
            sample.weight
                * sample.reward.abs()
                * sample.trace.iter().map(|(_, e)| e * e).sum::<f64>().sqrt()
        };
        self.samples[..self.len].iter().map(size).sum::<f64>() / self.len.max(1) as f64
    }
}

/// The sampled field, which costs the samples' active entries and no matrix:
///
/// ```text
/// F_θ = w(φ − γφ′)(eᵀω) + ρθ       F_ω = w(e(r − (φ − γφ′)ᵀθ) + φφᵀω)
/// ```
///
/// On a row of θ alone it is that of TD(λ): w·e((φ − γφ′)ᵀθ − r).
#[derive(Debug, Clone, Copy)]
pub(crate) struct SampledField {
    pub gamma: f64,
    pub rho: f64,
}

impl SampledField {
    /// Adds `factor` × the batch's mean field at `z` to `out`. ω begins at `half`, if there is one.
    pub fn add(self, batch: &Batch, factor: f64, half: usize, z: &[f64], out: &mut [f64]) {
        if batch.len == 0 {
            return;
        }
        let ((theta, omega), (f_theta, f_omega)) = (z.split_at(half), out.split_at_mut(half));
        if self.rho > 0.0 {
            add_scaled(f_theta, factor * self.rho, theta);
        }
        for Sample { phi, next, trace, reward, weight } in &batch.samples[..batch.len] {
            let weight = factor * weight / batch.len as f64;
            let surprise = reward + self.gamma * sparse_dot(next, theta) - sparse_dot(phi, theta);
            if omega.is_empty() {
                scatter(f_theta, -weight * surprise, trace);
                continue;
            }
            let dual = weight * sparse_dot(trace, omega);
            scatter(f_theta, dual, phi);
            scatter(f_theta, -self.gamma * dual, next);
            scatter(f_omega, weight * surprise, trace);
            scatter(f_omega, weight * sparse_dot(phi, omega), phi);
        }
    }
}
