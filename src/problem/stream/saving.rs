//! A stream's part of a checkpoint, and what tells it from another stream.

use super::{Feed, Lane, Stream};
use crate::base::error::{Error, Result};
use crate::base::signature::Signature;
use crate::base::state::{State, below};
use crate::experience::Rewards;
use crate::problem::batches::Batch;

impl Stream<'_> {
    pub(crate) fn save(&self, state: &mut State) -> Result<()> {
        if matches!(self.feed, Feed::Live(_)) {
            let reason =
                "the state of its sources is not the solver's; push their transitions instead";
            return Err(Error::unsupported("a checkpoint of a live stream", reason));
        }
        Batch::save_all(&self.batches, state);
        state.put_generators("stream.generators", &self.generators);
        if !self.positions.is_empty() {
            state.put("stream.positions", 1, self.positions.iter().map(|&row| row as u64));
        }
        let counts =
            |lane: &Lane<'_>| [lane.rows as u64, lane.inputs.map_or(0, |inputs| inputs as u64 + 1)];
        state.put_rows("stream.counts", self.lanes.iter().map(counts));
        state.put_sparse("stream.traces", self.lanes.iter().map(|lane| &lane.tracer.trace()[..]));
        Ok(())
    }

    pub(crate) fn load(&mut self, state: &State) -> Result<()> {
        let d = self.dimension();
        Batch::load_all(&mut self.batches, state, d)?;
        state.seek_generators("stream.generators", &mut self.generators)?;
        let stored = state.exactly("stream.positions", self.positions.len())?;
        if let Feed::Replayed(replay) = &self.feed {
            for (agent, position) in self.positions.iter_mut().enumerate() {
                *position = below("stream.positions", stored[agent], replay.rows(agent))?;
            }
        }
        let counts = state.exactly("stream.counts", 2 * self.agents())?.as_chunks().0;
        let traces = state.sparse("stream.traces", self.agents(), d)?;
        for (lane, (&[rows, inputs], trace)) in self.lanes.iter_mut().zip(counts.iter().zip(traces))
        {
            lane.rows = below("stream.counts", rows, usize::MAX / 2)?;
            lane.inputs = below("stream.counts", inputs, usize::MAX)?.checked_sub(1);
            lane.tracer.set_trace(&trace);
        }
        Ok(())
    }

    pub(in crate::problem) fn signature(&self) -> Signature {
        let sampling = (!self.positions.is_empty()).then_some("in order");
        self.model.signature(self.gamma).with_any("sampling", sampling)
    }

    /// Which agent has which rows and rewards, of which the statistics show only the team's mean.
    pub(crate) fn checksum_of_shares(&self) -> Option<String> {
        let experience = self.experience()?;
        let lengths = experience.logs().iter().map(|log| log.len() as f64);
        let private = match experience.rewards() {
            Rewards::Own => &[],
            Rewards::Columns(columns) => &columns[..],
            Rewards::Multiples(multiples) => std::slice::from_ref(multiples),
        };
        let mut shares = crc32fast::Hasher::new();
        let numbers = lengths.chain(private.iter().flatten().copied());
        numbers.for_each(|number| shares.update(&number.to_le_bytes()));
        Some(format!("{:08x}", shares.finalize()))
    }

    /// Draws depend on the order of a log's rows, which no statistic shows.
    pub(crate) fn checksum(&self) -> String {
        let mut log = crc32fast::Hasher::new();
        if let Feed::Replayed(replay) = &self.feed {
            for step in replay.experience.logs().iter().flat_map(|log| log.iter()) {
                let numbers = step.observation.iter().chain([&step.reward]);
                numbers.for_each(|number| log.update(&number.to_le_bytes()));
            }
            let experience = replay.experience;
            for (k, table) in experience.logs().iter().enumerate() {
                let Some(chain) = experience.chain(k) else { break };
                let next = table.iter().map(|step| &step.next_observation[0]);
                let private = if let Rewards::Columns(columns) = experience.rewards() {
                    &columns[..]
                } else {
                    &[]
                };
                let numbers = next
                    .chain(&chain.chances)
                    .chain(&chain.restart)
                    .chain(private.iter().flatten());
                numbers.for_each(|number| log.update(&number.to_le_bytes()));
            }
        }
        format!("{:08x}", log.finalize())
    }
}
