//! The direction against which an agent steps.

use nalgebra::DMatrix;

use super::setup::Layout;
use crate::block::larger;
use crate::kernel::{Buffer, Isa, Product, Rows, Saddles, padded};
use crate::problem::{Batch, Objective, Problem, SampledField};
use crate::vector::norm;

/// F_i = (∇_θ J_i, −∇_ω J_i), packed for the kernels.
pub(super) enum Field<'a> {
    /// Common A and C: the whole team's field is two matrix products.
    Shared {
        to_theta: Product,
        to_omega: Product,
        rho: f64,
        b: &'a [f64],
    },
    Own {
        saddles: Saddles,
        b: &'a [f64],
    },
    Custom(&'a dyn Objective),
    /// From each agent's transitions of this round.
    Sampled {
        field: SampledField,
        batches: Vec<Batch>,
    },
    /// M_iθ − b_i, on rows of θ alone. There is one matrix an agent, or one for all.
    Linear {
        matrices: Vec<Product>,
        b: Buffer,
    },
}

impl<'a> Field<'a> {
    pub fn saddle(problem: &'a Problem) -> Self {
        let ((a, c), rho, b) = (problem.matrices(), problem.ridge(), problem.padded_b());
        if !problem.has_shared_states() {
            return Self::Own { saddles: Saddles::new(a, c, rho), b };
        }
        let (a, c, d) = (&a[0], &c[0], problem.dimension());
        let to_theta = Product::new(d, d, |k, column| a[(k, column)]);
        // A row is θ, its padding, and ω.
        let to_omega = Product::new(padded(d) + d, d, |k, column| match k.checked_sub(padded(d)) {
            Some(k) => c[(column, k)],
            None => a.get((column, k)).map_or(0.0, |entry| -entry),
        });
        Self::Shared { to_theta, to_omega, rho, b }
    }

    pub fn linear(matrices: &[DMatrix<f64>], b: Buffer) -> Self {
        let pack =
            |m: &DMatrix<f64>| Product::new(m.ncols(), m.nrows(), |k, column| m[(column, k)]);
        Self::Linear { matrices: matrices.iter().map(pack).collect(), b }
    }

    /// Writes the field of the agents from `first` on, whose rows begin `z`, into `out`.
    #[inline]
    pub fn write(&self, isa: Isa, layout: Layout, first: usize, z: &[f64], out: &mut [f64]) {
        let (d, half, stride) = (layout.d, layout.half(), layout.width());
        match self {
            Self::Shared { to_theta, to_omega, rho, b } => {
                let (both, omega) =
                    (Rows { numbers: z, stride }, Rows { numbers: &z[half..], stride });
                to_theta.apply(isa, omega, (*rho, both), out);
                let b = Rows { numbers: &b[first * half..], stride: half };
                to_omega.apply(isa, both, (1.0, b), &mut out[half..]);
            }
            Self::Own { saddles, b } => saddles.apply(isa, first, z, &b[first * half..], out),
            Self::Linear { matrices, b } => {
                let together = if matrices.len() == 1 { out.len() } else { stride };
                for (k, out) in out.chunks_mut(together).enumerate() {
                    let (x, b) = (&z[k * stride..], &b[(first + k) * stride..]);
                    let matrix = &matrices[(first + k) % matrices.len()];
                    matrix.apply(
                        isa,
                        Rows { numbers: x, stride },
                        (-1.0, Rows { numbers: b, stride }),
                        out,
                    );
                }
            }
            Self::Sampled { .. } => {
                out.fill(0.0);
                self.add_samples(layout, first, 1.0, z, out);
            }
            Self::Custom(objective) => {
                for (k, (z, out)) in z.chunks(stride).zip(out.chunks_mut(stride)).enumerate() {
                    out.fill(0.0);
                    let (g_theta, g_omega) = out.split_at_mut(half);
                    objective.gradient(
                        first + k,
                        &z[..d],
                        &z[half..][..d],
                        &mut g_theta[..d],
                        &mut g_omega[..d],
                    );
                    g_omega[..d].iter_mut().for_each(|entry| *entry = -*entry);
                }
            }
        }
    }

    /// Adds `factor` × a sampled field to `out`, touching only the entries that it has.
    pub fn add_samples(
        &self,
        layout: Layout,
        first: usize,
        factor: f64,
        z: &[f64],
        out: &mut [f64],
    ) {
        let Self::Sampled { field, batches } = self else { return };
        let rows = z.chunks(layout.width()).zip(out.chunks_mut(layout.width()));
        rows.zip(&batches[first..])
            .for_each(|((z, out), batch)| field.add(batch, factor, layout.half(), z, out));
    }

    /// max_i ‖F_i(0)‖. For a sampled field it is that of the batches now waiting.
    pub fn push(&self, isa: Isa, layout: Layout) -> f64 {
        if let Self::Shared { b, .. } | Self::Own { b, .. } = self {
            return b.chunks(layout.half()).map(norm).fold(0.0, larger);
        }
        if let Self::Sampled { batches, .. } = self {
            return batches.iter().map(Batch::push).fold(0.0, larger);
        }
        let (zero, mut out) = (vec![0.0; layout.width()], vec![0.0; layout.width()]);
        let size = |agent| {
            self.write(isa, layout, agent, &zero, &mut out);
            norm(&out)
        };
        (0..layout.agents).map(size).fold(0.0, larger)
    }

    /// About how many multiplications one agent's field takes.
    pub fn work(&self, layout: Layout) -> usize {
        if matches!(self, Self::Sampled { .. }) {
            0
        } else {
            (2 * layout.parts - 1) * layout.half() * layout.d
        }
    }
}
