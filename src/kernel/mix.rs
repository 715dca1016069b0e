//! Mixing with the neighbours, the gradient step and the running sum, in one pass.

use super::LANES;
use super::lanes::{Isa, Lanes, Task};

/// One neighbour's share in an agent's mix.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Link {
    /// A row of [`Mix::rows`], or past their end a row of [`Mix::remote`].
    pub source: usize,
    pub weight: f64,
}

/// One round's mixing of a block of agents.
#[derive(Clone, Copy)]
pub(crate) struct Mix<'a> {
    pub width: usize,
    /// What each agent of the block sends.
    pub rows: &'a [f64],
    /// What has arrived from agents outside the block.
    pub remote: &'a [f64],
    /// Each agent's weight for its own row.
    pub own: &'a [f64],
    /// Agent i hears `links[starts[i]..starts[i + 1]]`.
    pub starts: &'a [usize],
    pub links: &'a [Link],
}

impl Mix<'_> {
    /// Writes the mixed rows of the agents from `first` on into `next`.
    ///
    /// With a `step`, `next` holds the field on entry, and step × field is taken off. With a `sum`,
    /// the weight times each agent's unmixed row is added to it.
    pub fn apply(
        &self,
        isa: Isa,
        first: usize,
        step: Option<f64>,
        sum: Option<(f64, &mut [f64])>,
        next: &mut [f64],
    ) {
        assert!(self.width.is_multiple_of(LANES));
        assert!(sum.as_ref().is_none_or(|(_, sum)| sum.len() == next.len()));
        isa.run(Apply { mix: *self, first, step, sum, next });
    }

    #[inline(always)]
    fn part(&self, source: usize, column: usize, len: usize) -> &[f64] {
        let at = source * self.width + column;
        match self.rows.get(at..at + len) {
            Some(part) => part,
            None => &self.remote[at - self.rows.len()..][..len],
        }
    }
}

struct Apply<'a, 'b> {
    mix: Mix<'a>,
    first: usize,
    step: Option<f64>,
    sum: Option<(f64, &'b mut [f64])>,
    next: &'a mut [f64],
}

impl Task for Apply<'_, '_> {
    #[inline(always)]
    fn run<V: Lanes>(mut self) {
        let width = self.mix.width;
        let (mut agent, mut at) = (self.first, 0);
        while at < self.next.len() {
            let links = &self.mix.links[self.mix.starts[agent]..self.mix.starts[agent + 1]];
            let mut column = 0;
            while column < width {
                column += match (width - column) / LANES {
                    1 => self.columns::<V, 1>(agent, links, column, at + column),
                    2 | 3 => self.columns::<V, 2>(agent, links, column, at + column),
                    4..8 => self.columns::<V, 4>(agent, links, column, at + column),
                    _ => self.columns::<V, 8>(agent, links, column, at + column),
                };
            }
            (agent, at) = (agent + 1, at + width);
        }
    }
}

impl Apply<'_, '_> {
    /// Does `VECTORS` vectors of one agent, which lie at `at` in `next`. Returns their length.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
    fn columns<V: Lanes, const VECTORS: usize>(
        &mut self,
        agent: usize,
        links: &[Link],
        column: usize,
        at: usize,
    ) -> usize {
        let len = VECTORS * LANES;
        let own = self.mix.part(agent, column, len).as_ptr();
        let next = self.next[at..at + len].as_mut_ptr();
        // SAFETY: every pointer comes from a slice of `len` numbers, and every offset is below that.
        unsafe {
            let mut mixed = [V::splat(0.0); VECTORS];
            for v in 0..VECTORS {
                mixed[v] = V::load(own.add(v * LANES));
            }
            if let Some((weight, sum)) = &mut self.sum {
                let (weight, sum) = (V::splat(*weight), sum[at..at + len].as_mut_ptr());
                for v in 0..VECTORS {
                    V::load(sum.add(v * LANES))
                        .plus_product(weight, mixed[v])
                        .store(sum.add(v * LANES));
                }
            }
            let weight = V::splat(self.mix.own[agent]);
            for v in 0..VECTORS {
                mixed[v] = mixed[v].mul(weight);
            }
            for link in links {
                let (weight, row) =
                    (V::splat(link.weight), self.mix.part(link.source, column, len));
                for v in 0..VECTORS {
                    mixed[v] = mixed[v].plus_product(weight, V::load(row.as_ptr().add(v * LANES)));
                }
            }
            if let Some(step) = self.step {
                for v in 0..VECTORS {
                    mixed[v] = mixed[v].plus_product(V::splat(-step), V::load(next.add(v * LANES)));
                }
            }
            for v in 0..VECTORS {
                mixed[v].store(next.add(v * LANES));
            }
        }
        len
    }
}
