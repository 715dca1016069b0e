//! The data and settings that a state belongs to.

use crate::base::block::Block;
use crate::base::error::{Error, Result};
use crate::base::random::{Purpose, Rng};
use crate::base::signature::Signature;
use crate::base::stored::Writer;
use crate::network::Sequence;
use crate::problem::Oracle;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Fingerprint {
    pub signature: Signature,
    /// Random projections of the data, each with the size of its terms. They are compared up to
    /// rounding, so that a run can go on on another kind of processor.
    pub probes: Vec<[f64; 2]>,
}

pub(super) fn digest(network: &dyn Sequence, rounds: u64) -> String {
    let (mut all, mut edges, mut bytes) = (crc32fast::Hasher::new(), Vec::new(), Writer::default());
    for round in 1..=rounds {
        edges.clear();
        network.write_edges(round, &mut edges);
        edges.sort_by_key(|edge| (edge.to, edge.from));
        bytes.0.clear();
        bytes.count(edges.len());
        for edge in &edges {
            [edge.from, edge.to].into_iter().for_each(|node| bytes.count(node));
            [edge.weight, edge.delivery].into_iter().for_each(|number| bytes.number(number));
        }
        all.update(&bytes.0);
    }
    format!("{:08x}", all.finalize())
}

fn probe(oracle: &Oracle<'_>, size: f64) -> [f64; 2] {
    let d = oracle.dimension();
    let mut rng = Rng::stream(0, Purpose::Probe, 0);
    let mut probe = [0.0; 2];
    let z: Vec<f64> = (0..2 * d).map(|_| size * (rng.uniform() - 0.5)).collect();
    let mut add = |gradient: &[f64]| {
        for entry in gradient {
            probe = [probe[0] + (rng.uniform() - 0.5) * entry, probe[1] + entry.abs()];
        }
    };
    if let Some(objective) = oracle.as_objective() {
        let mut gradient = vec![0.0; 2 * d];
        for agent in 0..objective.agents() {
            gradient.fill(0.0);
            let (g_theta, g_omega) = gradient.split_at_mut(d);
            objective.gradient(agent, &z[..d], &z[d..], g_theta, g_omega);
            add(&gradient);
        }
    }
    // A rank may be alone in asking for its fingerprint.
    let of_own_logs = oracle.stream().and_then(|stream| stream.field_of(&Block::whole(1), &z));
    add(&of_own_logs.unwrap_or_default());
    probe
}

impl Fingerprint {
    /// `network` comes with the number of rounds that tell it from another.
    pub fn new(
        run: &Signature,
        oracle: &Oracle<'_>,
        network: Option<(&dyn Sequence, u64)>,
    ) -> Self {
        let mut signature = Signature::default()
            .with("data", if oracle.stream().is_some() { "online" } else { "not online" })
            .with_any(
                "checksum of the network",
                network.map(|(network, rounds)| digest(network, rounds)),
            )
            .and(run);
        if let Some(stream) = oracle.stream() {
            // The probes show the features, and their text may change between releases.
            let of_stream = oracle.signature().without(&["features"]);
            signature = signature
                .and(&of_stream)
                .with("checksum of the logs", stream.checksum())
                .with_any("checksum of the agents' shares", stream.checksum_of_shares());
        }
        // The gradient at zero shows b, and that at a random point A and C.
        Self { signature, probes: [0.0, 1.0].map(|size| probe(oracle, size)).to_vec() }
    }

    /// Demands that a checkpoint's fingerprint is this one, and names what differs.
    pub fn admit(&self, stored: &Self) -> Result<()> {
        self.signature.admit(&stored.signature, "the checkpoint")?;
        let names = [
            "fingerprint of b (the log, its rewards, the features or λ)",
            "fingerprint of A and C (the log, the features, γ or λ)",
        ];
        for ((here, there), name) in self.probes.iter().zip(&stored.probes).zip(names) {
            if (here[0] - there[0]).abs() > 1e-13 * here[1].max(there[1]) {
                let [here, there] = [here, there].map(|probe| format!("{:e}", probe[0]));
                return Err(Error::mismatch("the checkpoint", name, here, there));
            }
        }
        Ok(())
    }
}
