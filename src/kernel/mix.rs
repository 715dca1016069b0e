//! Mixing with the neighbours, the gradient step and the running sum, in one pass.

use super::LANES;
use super::lanes::{Isa, Lanes, Task};

/// One neighbour's share in an agent's mix.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Link {
    /// A row of [`Mix::rows`], or past their end a row of [`Mix::remote`].
    pub source: u32,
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
    pub starts: &'a [u32],
    pub links: &'a [Link],
}

/// What a round writes, for consecutive agents.
pub(crate) struct Target<'a> {
    pub first: usize,
    pub next: &'a mut [f64],
    /// A weight, and the sum to which each agent's unmixed row is added with it.
    pub sum: Option<(f64, &'a mut [f64])>,
}

impl<'a> Mix<'a> {
    /// Writes the mixed rows. With a `step`, `next` holds the field on entry, and step × field is
    /// taken off.
    pub fn apply(&self, isa: Isa, step: Option<f64>, target: Target<'_>) {
        isa.run(Apply { mix: self, step, target });
    }

    /// Checks all lengths once, for rows that must be `width` long.
    #[inline(always)]
    pub(super) fn checked(&self, width: usize, target: &mut Target<'_>) -> Mixer<'a> {
        let (first, agents) = (target.first, target.next.len() / width);
        assert!(
            width == self.width
                && width.is_multiple_of(LANES)
                && self.rows.len() == self.own.len() * width
        );
        assert!(first + agents <= self.own.len() && self.own.len() < self.starts.len());
        let (sum_weight, sum) = match &mut target.sum {
            Some((weight, sum)) => (*weight, sum[..agents * width].as_mut_ptr()),
            None => (0.0, std::ptr::null_mut()),
        };
        Mixer {
            mix: Mix { width, ..*self },
            first,
            agents,
            next: target.next.as_mut_ptr(),
            sum,
            sum_weight,
        }
    }
}

/// A [`Mix`] and its [`Target`], whose lengths fit. Rows are counted from the target's first.
#[derive(Clone, Copy)]
pub(super) struct Mixer<'a> {
    mix: Mix<'a>,
    pub first: usize,
    pub agents: usize,
    pub next: *mut f64,
    /// Null if there is none.
    pub sum: *mut f64,
    sum_weight: f64,
}

impl Mixer<'_> {
    /// Does one agent. `descent` is the step and the agent's field, which may lie in `next`.
    ///
    /// # Safety
    /// `row` must be below `agents`, and the field must be a whole row.
    #[inline(always)]
    pub unsafe fn agent<V: Lanes>(&self, row: usize, descent: Option<(f64, *const f64)>) {
        let (vectors, agent) = (self.mix.width / LANES, self.first + row);
        // SAFETY: `checked` found `starts` longer than the agents. The pieces add up to the width.
        unsafe {
            let starts = self.mix.starts.as_ptr().add(agent);
            let links = &self.mix.links[*starts as usize..*starts.add(1) as usize];
            for eight in 0..vectors / 8 {
                self.columns::<V, 8>(row, links, 8 * eight * LANES, descent);
            }
            if vectors & 4 != 0 {
                self.columns::<V, 4>(row, links, (vectors & !7) * LANES, descent);
            }
            if vectors & 2 != 0 {
                self.columns::<V, 2>(row, links, (vectors & !3) * LANES, descent);
            }
            if vectors & 1 != 0 {
                self.columns::<V, 1>(row, links, (vectors & !1) * LANES, descent);
            }
        }
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
    unsafe fn columns<V: Lanes, const VECTORS: usize>(
        &self,
        row: usize,
        links: &[Link],
        column: usize,
        descent: Option<(f64, *const f64)>,
    ) {
        let Mix { width, rows, remote, own, .. } = self.mix;
        // SAFETY: the caller keeps the row and the columns within what `checked` found. A link's
        // source is compared with the block, or else sliced from `remote`.
        unsafe {
            let (at, z) =
                (row * width + column, rows.as_ptr().add((self.first + row) * width + column));
            let mut mixed = [V::splat(*own.get_unchecked(self.first + row)); VECTORS];
            for v in 0..VECTORS {
                let z = V::load(z.add(v * LANES));
                mixed[v] = match descent {
                    Some((step, field)) => V::splat(-step)
                        .mul(V::load(field.add(column + v * LANES)))
                        .plus_product(mixed[v], z),
                    None => mixed[v].mul(z),
                };
            }
            if !self.sum.is_null() {
                for v in 0..VECTORS {
                    let sum = self.sum.add(at + v * LANES);
                    V::load(sum)
                        .plus_product(V::splat(self.sum_weight), V::load(z.add(v * LANES)))
                        .store(sum);
                }
            }
            for &Link { source, weight } in links {
                let heard = match (source as usize).checked_sub(own.len()) {
                    None => rows.as_ptr().add(source as usize * width),
                    Some(arrival) => arrived(remote, arrival, width),
                };
                for v in 0..VECTORS {
                    mixed[v] = mixed[v]
                        .plus_product(V::splat(weight), V::load(heard.add(column + v * LANES)));
                }
            }
            for v in 0..VECTORS {
                mixed[v].store(self.next.add(at + v * LANES));
            }
        }
    }
}

#[inline(always)]
fn arrived(remote: &[f64], arrival: usize, width: usize) -> *const f64 {
    std::hint::cold_path();
    remote[arrival * width..][..width].as_ptr()
}

struct Apply<'a, 'b> {
    mix: &'a Mix<'a>,
    step: Option<f64>,
    target: Target<'b>,
}

impl Task for Apply<'_, '_> {
    #[inline(always)]
    fn run<V: Lanes>(mut self) {
        let (width, mixer) = (self.mix.width, self.mix.checked(self.mix.width, &mut self.target));
        for row in 0..mixer.agents {
            // SAFETY: the row is one of the target's, and so is its field.
            unsafe {
                match self.step {
                    Some(step) => mixer.agent::<V>(row, Some((step, mixer.next.add(row * width)))),
                    None => mixer.agent::<V>(row, None),
                }
            }
        }
    }
}
