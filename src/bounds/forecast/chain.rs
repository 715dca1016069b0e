//! Samples along trajectories, as the events of one finite chain.
//!
//! An event's field has a low rank, so it is applied in two thin products: one for all events that leave a
//! state, and one for all that enter a state.

use std::collections::BTreeMap;

use nalgebra::DMatrix;

use super::system::Forecast;
use super::terms::{Order, Terms, transpose, zero};
use super::trajectories::Trajectories;
use crate::base::error::Result;
use crate::base::vector::{add_scaled, dot};
use crate::linalg::{View, add_product};

/// The chain of the one trajectory, or the joint chain of each agent's own.
pub(super) struct Chain {
    /// The stationary law, and that of the first state.
    pub law: Vec<f64>,
    pub start: Vec<f64>,
    /// In the order of the states that they leave.
    events: Vec<Event>,
    /// The chance of going from one state to another.
    moves: Vec<(usize, usize, f64)>,
    /// The number of events that leave, and that enter, the states before each.
    leaving: Vec<usize>,
    entering: Vec<usize>,
    rank: usize,
    /// For each trajectory, `rank` columns an event: in the order of `events`, and in that of their places.
    rights: Vec<DMatrix<f64>>,
    lefts: Vec<DMatrix<f64>>,
    /// A row an event, and a column an agent.
    pub rewards: DMatrix<f64>,
    batch: usize,
    ridge: f64,
    d: usize,
}

struct Event {
    from: usize,
    to: usize,
    chance: f64,
    /// Among all events, in the order of the states that they enter.
    place: usize,
    /// The row that each trajectory takes in it.
    rows: Vec<usize>,
}

impl Chain {
    pub fn new(forecast: &Forecast<'_>, trajectories: &Trajectories<'_>) -> Result<Self> {
        let walks = (0..trajectories.count()).map(|k| trajectories.walk(k, forecast.parts));
        let walks = walks.collect::<Result<Vec<_>>>()?;
        let joint_law = |joint: &[f64], own: &[f64]| {
            Vec::from_iter(joint.iter().flat_map(|mass| own.iter().map(move |own| mass * own)))
        };
        let mut law = vec![1.0];
        let mut start = vec![1.0];
        let mut events = vec![Event { from: 0, to: 0, chance: 1.0, place: 0, rows: Vec::new() }];
        for walk in &walks {
            let states = walk.law.len();
            law = joint_law(&law, &walk.law);
            start = joint_law(&start, &walk.start);
            let extended = events.iter().flat_map(|joint| {
                walk.steps.iter().map(move |step| Event {
                    from: joint.from * states + step.from,
                    to: joint.to * states + step.to,
                    chance: joint.chance * step.chance,
                    place: 0,
                    rows: [&joint.rows[..], &[step.row]].concat(),
                })
            });
            events = extended.collect();
        }
        let counts = |events: &[Event], state: fn(&Event) -> usize| {
            Vec::from_iter(
                (0..=law.len()).map(|s| events.partition_point(|event| state(event) < s)),
            )
        };
        events.sort_by_key(|event| event.to);
        events.iter_mut().enumerate().for_each(|(place, event)| event.place = place);
        let entering = counts(&events, |event| event.to);
        events.sort_by_key(|event| event.from);
        let leaving = counts(&events, |event| event.from);
        let mut moves = BTreeMap::new();
        for event in &events {
            *moves.entry((event.to, event.from)).or_insert(0.0) += event.chance;
        }

        let rank = forecast.rank();
        let mut rights = vec![DMatrix::zeros(forecast.width(), rank * events.len()); walks.len()];
        let mut lefts = rights.clone();
        for (k, walk) in walks.iter().enumerate() {
            for (index, event) in events.iter().enumerate() {
                let [left, right] = &walk.rows[event.rows[k]].0;
                lefts[k].columns_mut(event.place * rank, rank).copy_from(left);
                rights[k].columns_mut(index * rank, rank).copy_from(right);
            }
            lefts[k] /= forecast.batch as f64;
        }
        let rewards = DMatrix::from_fn(events.len(), forecast.problem.agents(), |index, agent| {
            let walk = agent % walks.len();
            walks[walk].rows[events[index].rows[walk]].1[agent / walks.len()]
        });
        Ok(Self {
            moves: moves.into_iter().map(|((to, from), chance)| (from, to, chance)).collect(),
            batch: forecast.batch,
            ridge: forecast.problem.ridge(),
            d: forecast.problem.dimension(),
            law,
            start,
            events,
            leaving,
            entering,
            rank,
            rights,
            lefts,
            rewards,
        })
    }

    /// Whether every state leads to every other, when the chain is seen once in so many rounds.
    pub fn is_irreducible(&self, rounds: usize) -> bool {
        let mut depths = vec![None; self.law.len()];
        let mut reached = vec![(0, 0usize)];
        depths[0] = Some(0);
        // The chain's own period is the greatest common divisor of the gaps between two ways to a state.
        let mut common = rounds * self.batch;
        while let Some((state, depth)) = reached.pop() {
            for event in &self.events[self.leaving[state]..self.leaving[state + 1]] {
                let Some(known) = depths[event.to] else {
                    depths[event.to] = Some(depth + 1);
                    reached.push((event.to, depth + 1));
                    continue;
                };
                let mut gap = known.abs_diff(depth + 1);
                while gap > 0 {
                    gap = std::mem::replace(&mut common, gap) % gap;
                }
            }
        }
        common == 1 && depths.iter().all(Option::is_some)
    }

    /// Takes the moments `x` through a round's batch of events, and writes their `terms`.
    pub fn sample(
        &self,
        rewards: &DMatrix<f64>,
        centre: &[f64],
        order: Order,
        x: &mut Vec<f64>,
        terms: &mut Terms,
    ) {
        let Terms { field, square, spare, thin } = terms;
        let height = x.len() / (self.law.len() * (centre.len() + 1));
        let fields = Fields::new(self, rewards, centre, height);
        for sample in 0..self.batch {
            if sample > 0 {
                if order == Order::Second {
                    self.carry(square, spare);
                    transpose(field, height, spare);
                    fields.gather(spare, thin);
                    fields.scatter(thin, 2.0, square);
                }
                self.carry(field, spare);
            }
            fields.gather(x, thin);
            fields.scatter(thin, 1.0, field);
            if order == Order::Second {
                fields.apply_to_columns(thin);
                fields.scatter(thin, 1.0, square);
            }
            self.carry(x, spare);
        }
        if self.ridge > 0.0 {
            // With the ridge's field g, the square of f + g gains (f + (f + g))gᵀ.
            for is_first in [true, false] {
                if order == Order::Second {
                    transpose(field, height, spare);
                    fields.add_ridge(spare, square);
                }
                if is_first {
                    fields.add_ridge(x, field);
                }
            }
        }
    }

    /// Replaces each state's moment by the sum of those that lead to it, times their chances.
    fn carry(&self, x: &mut Vec<f64>, spare: &mut Vec<f64>) {
        let size = x.len() / self.law.len();
        zero(spare, x.len());
        for &(from, to, chance) in &self.moves {
            add_scaled(&mut spare[to * size..][..size], chance, &x[from * size..][..size]);
        }
        std::mem::swap(x, spare);
    }
}

/// The events' fields about a centre, for moments of one height. A thin matrix has, for each agent, a column for
/// each factor of each event, in the order of their places.
struct Fields<'c> {
    chain: &'c Chain,
    centre: &'c [f64],
    height: usize,
    width: usize,
    agents: usize,
    /// For each agent, event and factor: the right factor times the centre, and the reward.
    offsets: Vec<f64>,
}

impl<'c> Fields<'c> {
    fn new(chain: &'c Chain, rewards: &DMatrix<f64>, centre: &'c [f64], height: usize) -> Self {
        let (width, columns) = chain.rights[0].shape();
        let mut offsets = vec![0.0; rewards.ncols() * columns];
        for (agent, offsets) in offsets.chunks_mut(columns).enumerate() {
            let right = chain.rights[agent % chain.rights.len()].as_slice();
            let centre = &centre[agent * width..][..width];
            View::new(right, width).transposed().add_product(1.0, centre, offsets);
            let rewards = &rewards.as_slice()[agent * rewards.nrows()..];
            let rewarded = offsets.iter_mut().step_by(chain.rank).zip(rewards);
            rewarded.for_each(|(offset, reward)| *offset += reward);
        }
        Self { chain, centre, height, width, agents: rewards.ncols(), offsets }
    }

    /// Writes `x` times each event's right factors and its chance.
    fn gather(&self, x: &[f64], thin: &mut Vec<f64>) {
        let Self { chain, height, width, agents, .. } = *self;
        let columns = chain.events.len() * chain.rank;
        let size = height * (self.centre.len() + 1);
        // The last agent's columns are followed by room for one product.
        thin.resize((agents + 1) * columns * height, 0.0);
        let (thin, product) = thin.split_at_mut(agents * columns * height);
        for (x, ends) in x.chunks(size).zip(chain.leaving.windows(2)) {
            let own = ends[0] * chain.rank..ends[1] * chain.rank;
            let product = &mut product[..own.len() * height];
            let constant = &x[size - height..];
            for agent in 0..agents {
                let right = &chain.rights[agent % chain.rights.len()].as_slice()
                    [own.start * width..own.end * width];
                product.fill(0.0);
                let x = View::new(&x[agent * width * height..][..width * height], height);
                add_product(product, height, 1.0, x, View::new(right, width));
                let mut products =
                    product.chunks(height).zip(&self.offsets[agent * columns + own.start..]);
                for event in &chain.events[ends[0]..ends[1]] {
                    let first = (agent * columns + event.place * chain.rank) * height;
                    let outs = thin[first..][..chain.rank * height].chunks_mut(height);
                    for (out, (product, offset)) in outs.zip(&mut products) {
                        for (out, (product, constant)) in
                            out.iter_mut().zip(product.iter().zip(constant))
                        {
                            *out = event.chance * (product + offset * constant);
                        }
                    }
                }
            }
        }
    }

    /// Adds `factor` × `thin` times each event's left factors to the moment of the state that it enters.
    fn scatter(&self, thin: &[f64], factor: f64, out: &mut [f64]) {
        let Self { chain, height, width, .. } = *self;
        let columns = chain.events.len() * chain.rank;
        let size = height * (self.centre.len() + 1);
        for (out, ends) in out.chunks_mut(size).zip(chain.entering.windows(2)) {
            let own = ends[0] * chain.rank..ends[1] * chain.rank;
            for (agent, out) in out[..size - height].chunks_mut(width * height).enumerate() {
                let left = &chain.lefts[agent % chain.lefts.len()].as_slice()
                    [own.start * width..own.end * width];
                let thin = &thin[(agent * columns + own.start) * height..][..own.len() * height];
                let left = View::new(left, width).transposed();
                add_product(out, height, factor, View::new(thin, height), left);
            }
        }
    }

    /// Replaces each column of a second moment's thin matrix by its own event's field of it.
    fn apply_to_columns(&self, thin: &mut [f64]) {
        let Self { chain, height, width, agents, .. } = *self;
        let rank = chain.rank;
        let columns = chain.events.len() * rank;
        for thin in thin.chunks_mut(columns * height).take(agents) {
            for (index, event) in chain.events.iter().enumerate() {
                for column in
                    thin[event.place * rank * height..][..rank * height].chunks_mut(height)
                {
                    let constant = std::mem::take(&mut column[height - 1]);
                    let kinds = chain.lefts.iter().zip(&chain.rights).cycle();
                    for (agent, (own, (left, right))) in
                        column[..height - 1].chunks_exact_mut(width).zip(kinds).enumerate()
                    {
                        let mut parts = [0.0; 3];
                        for (k, part) in parts[..rank].iter_mut().enumerate() {
                            let at = index * rank + k;
                            *part = dot(own, &right.as_slice()[at * width..])
                                + constant * self.offsets[agent * columns + at];
                        }
                        own.fill(0.0);
                        for (k, &part) in parts[..rank].iter().enumerate() {
                            add_scaled(
                                own,
                                part,
                                &left.as_slice()[(event.place * rank + k) * width..],
                            );
                        }
                    }
                }
            }
        }
    }

    /// Adds the moment of ρθ, which no event changes.
    fn add_ridge(&self, x: &[f64], out: &mut [f64]) {
        let Self { chain, height, width, centre, .. } = *self;
        let size = height * (centre.len() + 1);
        for (x, out) in x.chunks(size).zip(out.chunks_mut(size)) {
            for column in (0..centre.len()).filter(|column| column % width < chain.d) {
                let out = &mut out[column * height..][..height];
                add_scaled(out, chain.ridge, &x[column * height..]);
                add_scaled(out, chain.ridge * centre[column], &x[size - height..]);
            }
        }
    }
}
