//! One round's graph, in the form that a block of agents needs.

use std::ops::Range;

use crate::kernel::{Link, Mix};
use crate::network::Edge;

/// How a method uses the graph.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Weights {
    /// Mix by P = I − σL, with this σ. The graph must be balanced.
    Laplacian(f64),
    /// Add up one's own row and all that are heard.
    Unit,
    /// Each link carries a message of its own.
    EachLink,
}

impl Weights {
    pub fn sigma(self) -> Option<f64> {
        match self {
            Self::Laplacian(sigma) => Some(sigma),
            _ => None,
        }
    }
}

/// Agents are numbered from 0 within the block, except in `incoming`, `outgoing` and `arrivals`.
#[derive(Debug, Default)]
pub(super) struct Plan {
    own: Vec<f64>,
    starts: Vec<u32>,
    links: Vec<Link>,
    /// How many hear each agent. Empty with Laplacian weights.
    pub listeners: Vec<u32>,
    /// With a message for each link: the edges that the block hears, in the order of `links`.
    pub incoming: Vec<Edge>,
    /// The (sender, listener) of each edge that leaves the block; with a message for each link,
    /// of each edge on which the block sends.
    pub outgoing: Vec<(usize, usize)>,
    /// The sender of each remote row, in order, and its listener if that matters.
    pub arrivals: Vec<(usize, usize)>,
    /// The messages of the whole team.
    pub messages: u64,
}

impl Plan {
    /// `edges` are in a graph's order. An agent therefore sums its neighbours in the order of their
    /// numbers, wherever they are held.
    pub fn rebuild(&mut self, edges: &[Edge], block: Range<usize>, weights: Weights) {
        let each_link = weights == Weights::EachLink;
        let heard = &edges[edges.partition_point(|edge| edge.to < block.start)..];
        let heard = &heard[..heard.partition_point(|edge| edge.to < block.end)];
        let key = |edge: &Edge| (edge.from, if each_link { edge.to } else { 0 });
        self.messages = edges.len() as u64;

        self.arrivals.clear();
        self.arrivals.extend(heard.iter().filter(|edge| !block.contains(&edge.from)).map(key));
        self.arrivals.sort_unstable();
        self.arrivals.dedup();

        self.links.clear();
        self.links.extend(heard.iter().map(|edge| Link {
            source: match block.contains(&edge.from) {
                true => edge.from - block.start,
                false => block.len() + self.arrivals.partition_point(|&other| other < key(edge)),
            } as u32,
            weight: weights.sigma().map_or(1.0, |sigma| sigma * edge.weight),
        }));
        refill(&mut self.own, block.len(), 1.0);
        refill(&mut self.starts, block.len() + 1, 0);
        for (edge, link) in heard.iter().zip(&self.links) {
            self.starts[edge.to - block.start + 1] += 1;
            if weights.sigma().is_some() {
                self.own[edge.to - block.start] -= link.weight;
            }
        }
        (0..block.len()).for_each(|agent| self.starts[agent + 1] += self.starts[agent]);

        let spoken = edges.iter().filter(|edge| block.contains(&edge.from));
        if weights.sigma().is_none() {
            refill(&mut self.listeners, block.len(), 0);
            spoken.clone().for_each(|edge| self.listeners[edge.from - block.start] += 1);
        }
        self.outgoing.clear();
        let needed = spoken.filter(|edge| each_link || !block.contains(&edge.to));
        self.outgoing.extend(needed.map(|edge| (edge.from, edge.to)));
        self.incoming.clear();
        self.incoming.extend_from_slice(if each_link { heard } else { &[] });
    }

    /// The mixing of `rows`, one an agent, and of what has arrived.
    pub fn mix<'a>(&'a self, width: usize, rows: &'a [f64], remote: &'a [f64]) -> Mix<'a> {
        Mix { width, rows, remote, own: &self.own, starts: &self.starts, links: &self.links }
    }

    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// How many `agent` hears.
    pub fn heard(&self, agent: usize) -> usize {
        (self.starts[agent + 1] - self.starts[agent]) as usize
    }
}

fn refill<T: Clone>(items: &mut Vec<T>, len: usize, value: T) {
    items.clear();
    items.resize(len, value);
}
