//! The means over a stream's logs, by passes over their rows, for a run without an exact solution.

use super::{Feed, Stream};
use crate::base::block::Block;
use crate::problem::Term;
use crate::problem::batches::{Batch, SampledField};

impl Stream<'_> {
    /// The team's mean field at z = (θ, ω), by one pass over the logs; `None` without logs.
    pub(crate) fn mean_field(&self, z: &[f64]) -> Option<Vec<f64>> {
        self.field_of(&self.block, z)
    }

    /// The part of that which the logs of the processes of `block` make up.
    pub(crate) fn field_of(&self, block: &Block, z: &[f64]) -> Option<Vec<f64>> {
        // The ridge is added once, since it costs d and a row may cost far less.
        let field = SampledField { rho: 0.0, ..self.field() };
        let d = self.dimension();
        let mut sum = vec![0.0; z.len()];
        crate::base::vector::set_scaled(&mut sum, self.model.rho, &z[..d]);
        let add = |batch: &Batch, share, sum: &mut [f64]| field.add(batch, share, [d; 2], z, sum);
        self.add_rows(block, self.gamma, &mut sum, add).map(|()| sum)
    }

    /// Adds `factor` × the team's mean `term` to `out`, by one pass over the logs; `None` without logs.
    pub(crate) fn add_mean(&self, term: Term<'_>, factor: f64, out: &mut [f64]) -> Option<()> {
        // C has no traces in it.
        let gamma = if matches!(term, Term::C(_) | Term::CDiagonal) { 0.0 } else { self.gamma };
        self.add_rows(&self.block, gamma, out, |batch, share, out| {
            self.field().add_term(batch, term, factor * share, out)
        })
    }

    /// Has `add` add each row of the logs to `total`, given its share of the mean. Traces fade by `gamma`.
    fn add_rows(
        &self,
        block: &Block,
        gamma: f64,
        total: &mut [f64],
        add: impl Fn(&Batch, f64, &mut [f64]),
    ) -> Option<()> {
        let Feed::Replayed(replay) = &self.feed else { return None };
        let mut outcome = Ok(());
        let mut pass = |total: &mut [f64]| {
            let tracer = || self.model.tracer(gamma);
            outcome = replay.for_each_row(tracer, |batch, share| add(batch, share, total));
        };
        if replay.has_shared_states() {
            pass(total)
        } else {
            block.accumulate(total, pass)
        }
        outcome.ok()
    }
}
