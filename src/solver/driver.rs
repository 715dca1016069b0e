//! A whole team, round by round.

use std::fmt;

use super::average::Average;
use super::builder::Builder;
use super::engine::{Engine, Reading};
use super::method::Method;
use super::schedule::Step;
use super::settings::Settings;
use super::setup::{Setup, Task};
use super::watch::Watch;
use super::wiring::Wiring;
use super::workers::Workers;
use crate::block::Block;
use crate::error::{Error, Result, same_size};
use crate::kernel::Buffer;
use crate::network::{Diagnosis, Sequence};
use crate::problem::{Estimates, Objective, Problem};

/// A team that runs one [`Method`] over a network.
///
/// ```
/// use dpeval::nalgebra::{DMatrix, DVector};
/// use dpeval::network::Graph;
/// use dpeval::{Problem, Solver, Status, Stop};
///
/// let one = vec![DMatrix::identity(1, 1)];
/// let b = [1.0, 2.0, 6.0].map(|b| DVector::from_element(1, b)).to_vec();
/// let problem = Problem::from_matrices(one.clone(), b, one, 0.0)?;
/// let network = Graph::directed_ring(3)?;
///
/// let mut solver = Solver::builder(&problem, &network).build()?;
/// let outcome = solver.run(Stop::after(100_000).or_within(0.01))?;
/// assert_eq!(outcome.status(), Status::Converged);
/// assert!(outcome.theta().iter().all(|theta| (theta[0] - 3.0).abs() <= 0.03));
/// # Ok::<(), dpeval::Error>(())
/// ```
pub struct Solver<'a> {
    pub(super) engine: Box<dyn Engine<'a> + 'a>,
    pub(super) wiring: Wiring<'a>,
    workers: Workers,
    pub(super) watch: Watch,
    pub(super) settings: Settings<'a>,
    diagnosis: Diagnosis,
    /// What errors are measured against.
    pub(super) problem: Option<&'a Problem>,
    pub(super) objective: Option<&'a dyn Objective>,
    pub(super) d: usize,
    rounds: u64,
    messages: u64,
    pub(super) seconds: f64,
}

impl<'a> Solver<'a> {
    /// Starts a solver for `problem` on `network`.
    pub fn builder(problem: &'a Problem, network: &'a dyn Sequence) -> Builder<'a, Self> {
        Builder::new(Task::Problem(problem), Some(network), 0)
    }

    /// Starts a solver for an objective of your own. It needs a step, and no error is measured.
    pub fn for_objective(
        objective: &'a dyn Objective,
        network: &'a dyn Sequence,
    ) -> Builder<'a, Self> {
        Builder::new(Task::Objective(objective), Some(network), 0)
    }

    pub(super) fn new(
        Builder { task, network, mut settings, .. }: Builder<'a, Self>,
    ) -> Result<Self> {
        let network = network.ok_or_else(|| Error::invalid("the network", "missing", "given"))?;
        let (block, d) = task.size()?;
        settings.check()?;
        same_size("the network's number of nodes, one an agent,", block.team(), network.agents())?;
        let diagnosis = Diagnosis::of(network)?;
        diagnosis.require_connected()?;
        if settings.method == Method::Admm {
            super::admm::check_network(network)?;
        }
        let weights = settings.weights(diagnosis.require_balanced(), || {
            let sigma = settings.sigma.unwrap_or(diagnosis.default_sigma());
            diagnosis.require_sigma(sigma).map(|()| sigma)
        })?;
        let mut wiring = Wiring::new(
            (network, &diagnosis),
            block.clone(),
            weights,
            (settings.loss, settings.seed),
        )?;

        let (problem, objective, isa) = (task.judge(&settings)?, task.objective(), settings.isa());
        let first = block.agents().start;
        let mut setup = Setup {
            settings: &mut settings,
            block: &block,
            first,
            d,
            weights,
            isa,
            wiring: Some(&mut wiring),
        };
        let engine = setup.engine(task)?;
        // Ranks already share the cores out.
        let threads = settings.threads.or(block.ranks().map(|_| 1));
        let work = block.len().saturating_mul(engine.shape().work);
        let workers = Workers::new(threads, block.len(), work)?;
        let watch = Watch::new(&*engine, &block, settings.noise > 0.0);
        Ok(Self {
            engine,
            wiring,
            workers,
            watch,
            settings,
            diagnosis,
            problem,
            objective,
            d,
            rounds: 0,
            messages: 0,
            seconds: 0.0,
        })
    }

    /// Plays one round.
    ///
    /// # Errors
    /// If something of your own gives a bad value for this round: a sequence without a period, a
    /// schedule, or a source of transitions. The round is then not played, and nothing is lost.
    #[inline]
    pub fn step(&mut self) -> Result<()> {
        let messages = self.wiring.play(&mut *self.engine, self.rounds + 1, &self.workers)?;
        self.count(self.rounds + 1, messages);
        Ok(())
    }

    /// Plays at least one round and none after `last`, with the same result as [`Self::step`].
    pub(super) fn stride(&mut self, last: u64) -> Result<()> {
        let last = last.min(Watch::next_look(self.rounds));
        if let (1, Some(plans), Some(descent)) =
            (self.workers.threads(), self.wiring.period(), self.engine.descent_mut())
            && let Some(messages) = descent.sprint(plans, self.rounds + 1..=last)
        {
            self.count(last, messages);
            return Ok(());
        }
        self.step()
    }

    fn count(&mut self, rounds: u64, messages: u64) {
        let is_due = rounds == Watch::next_look(self.rounds);
        (self.rounds, self.messages) = (rounds, self.messages + messages);
        if is_due {
            self.watch.look(&*self.engine, &self.wiring.block, rounds);
        }
    }

    /// The rounds played so far.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    /// The messages sent so far, one for each edge of each round, lost ones included.
    pub fn messages_sent(&self) -> u64 {
        self.messages
    }

    /// The 64-bit numbers in those messages.
    pub fn floats_sent(&self) -> u64 {
        self.messages.saturating_mul(self.engine.shape().floats as u64)
    }

    /// Each agent's output θ, which is averaged as the settings say.
    pub fn theta(&self) -> Estimates {
        self.read(Reading::THETA)
    }

    /// Each agent's output ω, where the method has one.
    pub fn omega(&self) -> Option<Estimates> {
        self.engine.shape().has_omega.then(|| self.read(Reading::OMEGA))
    }

    /// Each agent's last iterate of θ.
    pub fn last_theta(&self) -> Estimates {
        self.read(Reading::LAST_THETA)
    }

    /// Each agent's last iterate of ω, where the method has one.
    pub fn last_omega(&self) -> Option<Estimates> {
        self.engine.shape().has_omega.then(|| self.read(Reading::LAST_OMEGA))
    }

    fn read(&self, what: Reading) -> Estimates {
        Estimates::from_fn(self.block().len(), self.d, |agent, row| {
            self.engine.read(agent, what, row)
        })
    }

    /// Whether the run has blown up and not recovered. That includes a run whose iterates came back
    /// but whose average is ruined. It is told without the exact solution.
    pub fn has_diverged(&self) -> bool {
        self.watch.has_diverged(&*self.engine, self.block(), self.d, self.rounds)
    }

    /// The method.
    pub fn method(&self) -> Method {
        self.settings.method
    }

    /// The mixing gain in use; `None` where the method does not mix by I − σL.
    pub fn sigma(&self) -> Option<f64> {
        self.wiring.weights.sigma()
    }

    /// The step rule in use, also when it was chosen automatically; `None` for a schedule of your
    /// own or a method without steps.
    pub fn step_rule(&self) -> Option<Step> {
        self.engine.steps().0
    }

    /// The step of ω, where `tracking` gives it one of its own.
    pub fn dual_step(&self) -> Option<f64> {
        self.engine.steps().1
    }

    /// The c and μ in use, if the method is `admm`.
    pub fn penalties(&self) -> Option<(f64, f64)> {
        self.settings.penalties.map(Into::into)
    }

    /// How iterates become the output.
    pub fn average(&self) -> Average {
        self.settings.average()
    }

    /// The threads in use.
    pub fn threads(&self) -> usize {
        self.workers.threads()
    }

    /// The name of the instruction set in use. Results are the same to the bit for one of them.
    pub fn instruction_set(&self) -> &'static str {
        self.settings.isa().name()
    }

    /// What was found about the network before the first round.
    pub fn diagnosis(&self) -> &Diagnosis {
        &self.diagnosis
    }

    pub(crate) fn block(&self) -> &Block {
        &self.wiring.block
    }

    /// What an audit must know about the run.
    pub(crate) fn facts(&self) -> Facts<'a> {
        Facts {
            problem: self.problem.filter(|_| self.objective.is_some()),
            objective: self.objective,
            network: self.wiring.network,
            dimension: self.d,
            noise: self.settings.noise,
            radii: self.settings.radii,
        }
    }

    /// From now on keeps each round's applied field, for [`Self::last_round`].
    pub(crate) fn record_rounds(&mut self) {
        if let Some(descent) =
            self.engine.descent_mut().filter(|descent| descent.applied.is_empty())
        {
            descent.applied = Buffer::zeros(descent.rows.len());
        }
    }

    /// The round just played, if rounds are recorded and the method is of the form Px − ηF(x).
    pub(crate) fn last_round(&self) -> Option<Played<'_>> {
        let descent = self
            .engine
            .descent()
            .filter(|descent| self.rounds > 0 && !descent.applied.is_empty())?;
        let (step, half) = (descent.step, descent.layout.half());
        Some(Played {
            step,
            half,
            before: &descent.spare,
            after: &descent.rows,
            field: &descent.applied,
        })
    }
}

impl fmt::Debug for Solver<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut solver = f.debug_struct("Solver");
        solver.field("method", &self.method()).field("rounds", &self.rounds).finish_non_exhaustive()
    }
}

pub(crate) struct Facts<'a> {
    /// `None` for an objective of the user's own, and for an online run.
    pub problem: Option<&'a Problem>,
    /// `None` for an online run, whose gradients are sampled.
    pub objective: Option<&'a dyn Objective>,
    pub network: &'a dyn Sequence,
    pub dimension: usize,
    pub noise: f64,
    /// Of the projection: for θ, and for ω.
    pub radii: Option<[f64; 2]>,
}

/// Round t. Each table has one row an agent: θ and then ω, each padded with zeros to `half`.
pub(crate) struct Played<'a> {
    pub step: f64,
    pub half: usize,
    /// z_t.
    pub before: &'a [f64],
    /// z_{t+1}.
    pub after: &'a [f64],
    /// The applied (g_θ, −g_ω), noise included.
    pub field: &'a [f64],
}
