//! Taking a checkpoint, and going on from one.

use super::choice::Choice;
use super::fingerprint::Fingerprint;
use super::{Agent, Checkpoint, Solver, version_1};
use crate::base::block::{Block, require_same};
use crate::base::error::Result;
use crate::base::state::State;

trait Resumable {
    fn choice(&self) -> &Choice<'_>;
    fn fingerprint(&self) -> &Fingerprint;
    fn state(&self) -> Result<State>;
    fn set_state(&mut self, state: &State) -> Result<()>;

    fn take(&self, rounds: u64) -> Result<Checkpoint> {
        let state = self.state()?;
        Ok(Checkpoint {
            fingerprint: self.fingerprint().clone(),
            rounds,
            state,
            points: Vec::new(),
        })
    }

    /// An error on any rank of `block` changes nothing.
    fn go_to(&mut self, checkpoint: &Checkpoint, block: &Block) -> Result<()> {
        block.agree(self.fingerprint().admit(&checkpoint.fingerprint))?;
        require_same(block.ranks(), "the checkpoint's round", checkpoint.rounds as f64)?;
        let before = self.state()?;
        let converted =
            block.agree(version_1::convert(&checkpoint.state, &before, self.choice()))?;
        let outcome = block.agree(self.set_state(converted.as_ref().unwrap_or(&checkpoint.state)));
        outcome.or_else(|error| self.set_state(&before).and(Err(error)))
    }
}

impl Solver<'_> {
    /// The state after the rounds played so far. Across MPI ranks each rank has its own.
    ///
    /// # Errors
    /// For a [`live`](crate::problem::ProblemBuilder::live) stream, whose sources the solver cannot save.
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        self.take(self.rounds())
    }

    /// Goes back or forward to `checkpoint`. The number of threads may differ from that of its run.
    ///
    /// # Errors
    /// If it comes from other data, another network or other
    /// settings; the error names which. The solver is then unchanged.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.go_to(checkpoint, &self.block().clone()).map(|()| self.core.rounds = checkpoint.rounds)
    }

    /// Demands that `checkpoint` is of this run, and names what differs.
    pub(crate) fn admit(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.fingerprint().admit(&checkpoint.fingerprint)
    }
}

impl Solver<'_> {
    /// A text that two solvers share if only their seeds differ.
    pub(crate) fn digest_without_seed(&self) -> String {
        let Fingerprint { signature, probes } = self.fingerprint();
        format!("{} {probes:?}", signature.clone().without(&["seed"]).to_text())
    }
}

impl Resumable for Solver<'_> {
    fn choice(&self) -> &Choice<'_> {
        &self.core.choice
    }

    fn fingerprint(&self) -> &Fingerprint {
        let network = Some((self.network() as _, self.diagnosis().rounds()));
        self.fingerprint
            .get_or_init(|| Fingerprint::new(&self.core.signature, self.oracle(), network))
    }

    fn state(&self) -> Result<State> {
        let mut state = self.core.save(&*self.transport)?;
        state.put("messages", 1, [self.messages]);
        self.watch.save(&mut state);
        Ok(state)
    }

    fn set_state(&mut self, state: &State) -> Result<()> {
        self.messages = state.count("messages")?;
        self.watch.load(state)?;
        self.core.load(&mut *self.transport, state)
    }
}

impl Agent<'_> {
    /// The state after the rounds completed.
    ///
    /// # Errors
    /// Between [`send`](Self::send) and [`update`](Self::update).
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        self.take(self.rounds())
    }

    /// Goes back or forward to `checkpoint`.
    ///
    /// # Errors
    /// As [`Solver::restore`], and between [`send`](Self::send) and [`update`](Self::update).
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.go_to(checkpoint, &Block::whole(1)).map(|()| self.core.rounds = checkpoint.rounds)
    }
}

impl Resumable for Agent<'_> {
    fn choice(&self) -> &Choice<'_> {
        &self.core.choice
    }

    fn fingerprint(&self) -> &Fingerprint {
        self.fingerprint
            .get_or_init(|| Fingerprint::new(&self.core.signature, &self.core.oracle, None))
    }

    fn state(&self) -> Result<State> {
        self.require_pause("a checkpoint")?;
        self.core.save(&self.transport)
    }

    fn set_state(&mut self, state: &State) -> Result<()> {
        self.core.load(&mut self.transport, state)
    }
}
