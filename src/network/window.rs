//! Strong connectivity of unions of rounds, and the least window B.

use super::Edge;

/// The links of consecutive rounds, without their weights. Silent rounds take no memory.
pub(super) struct Timeline {
    agents: usize,
    rounds: u64,
    /// Whether a window may run past the last round into the first.
    wraps: bool,
    /// (round counted from 0, from, to), in order of round.
    links: Vec<(u64, u32, u32)>,
}

impl Timeline {
    pub fn new(agents: usize, rounds: u64, wraps: bool) -> Self {
        Self { agents, rounds, wraps, links: Vec::new() }
    }

    pub fn push(&mut self, round: u64, edges: &[Edge]) {
        self.links.extend(edges.iter().map(|edge| (round - 1, edge.from as u32, edge.to as u32)));
    }

    pub fn links(&self) -> usize {
        self.links.len()
    }

    /// The least B such that any B consecutive rounds have a strongly connected union, or else a
    /// pair (from, to) that no path joins.
    ///
    /// B only grows as the window slides. A connected window also settles every later start that
    /// is still connected by the same end, so most starts are never tested.
    pub fn least_window(&self) -> Result<u64, (usize, usize)> {
        if let Some(pair) = self.gap(0, self.rounds) {
            return Err(pair);
        }
        let (mut start, mut window) = (0, 1);
        while window < self.rounds && start + if self.wraps { 1 } else { window } <= self.rounds {
            let longest = if self.wraps { self.rounds } else { self.rounds - start };
            window = first(window, longest + 1, |length| self.gap(start, start + length).is_none());
            let end = start + window;
            start = first(start + 1, end, |later| self.gap(later, end).is_some());
        }
        Ok(window)
    }

    /// A pair that the union of the rounds `start..end` does not join. Costs agents + links.
    fn gap(&self, start: u64, end: u64) -> Option<(usize, usize)> {
        let position = |round: u64| self.links.partition_point(|link| link.0 < round);
        let wrapped =
            |round: u64| if self.wraps { position(round.saturating_sub(self.rounds)) } else { 0 };
        let links = self.links[position(start)..position(end)]
            .iter()
            .chain(&self.links[wrapped(start)..wrapped(end)]);
        let forwards = links.clone().map(|&(_, from, to)| (from, to));
        let backwards = links.map(|&(_, from, to)| (to, from));
        (unreached(self.agents, forwards).map(|node| (0, node)))
            .or_else(|| unreached(self.agents, backwards).map(|node| (node, 0)))
    }
}

/// The first value in `low..high` that passes a test which stays passed, or else `high`. It
/// gallops, since the answer is mostly near `low`.
fn first(mut low: u64, mut high: u64, passes: impl Fn(u64) -> bool) -> u64 {
    let mut stride = 0;
    while low < high {
        let probe = low + stride.min((high - low) / 2);
        if passes(probe) {
            high = probe;
        } else {
            low = probe + 1;
            stride = 2 * stride + 1;
        }
    }
    low
}

/// A node that no path from node 0 reaches. The search keeps its own stack, so a long path is safe.
fn unreached(agents: usize, links: impl Iterator<Item = (u32, u32)>) -> Option<usize> {
    const NONE: usize = usize::MAX;
    let mut latest = vec![NONE; agents];
    let mut chain = Vec::with_capacity(links.size_hint().0);
    for (from, to) in links {
        chain.push((to as usize, latest[from as usize]));
        latest[from as usize] = chain.len() - 1;
    }
    let (mut seen, mut stack) = (vec![false; agents], vec![0]);
    seen[0] = true;
    while let Some(node) = stack.pop() {
        let mut link = latest[node];
        while let Some(&(to, earlier)) = chain.get(link) {
            if !std::mem::replace(&mut seen[to], true) {
                stack.push(to);
            }
            link = earlier;
        }
    }
    seen.iter().position(|&seen| !seen)
}
