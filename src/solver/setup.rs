//! What every method is built from.

use super::admm::Admm;
use super::average::{Average, Averager};
use super::engine::{Engine, Reading, Shape};
use super::field::Field;
use super::method::Method;
use super::noise::Noise;
use super::plan::Weights;
use super::schedule::Steps;
use super::settings::{Settings, Start};
use super::statistics::Statistics;
use super::tracking::Tracking;
use super::wiring::Wiring;
use super::{primal_dual, td};
use crate::block::Block;
use crate::error::{Error, Result, all_finite, require, same_size};
use crate::kernel::{Buffer, Isa, padded};
use crate::limits;
use crate::problem::{Objective, Problem, Stream};

/// What is to be solved.
pub(super) enum Task<'a> {
    Problem(&'a Problem),
    Objective(&'a dyn Objective),
    Stream(Box<Stream<'a>>),
}

impl<'a> Task<'a> {
    pub fn problem(&self) -> Option<&'a Problem> {
        match self {
            Self::Problem(problem) => Some(problem),
            _ => None,
        }
    }

    pub fn objective(&self) -> Option<&'a dyn Objective> {
        match *self {
            Self::Problem(problem) => Some(problem),
            Self::Objective(objective) => Some(objective),
            Self::Stream(_) => None,
        }
    }

    /// What errors are measured against. Only a stream takes a `reference`, or a `batch` size.
    pub fn judge(&self, settings: &Settings<'a>) -> Result<Option<&'a Problem>> {
        match (self, settings.reference) {
            (Self::Stream(stream), Some(reference)) => {
                same_size(
                    "the reference's number of features",
                    stream.dimension(),
                    reference.dimension(),
                )?;
                let (rho, needed) = (reference.ridge(), stream.field().rho);
                require(rho == needed, "the reference's ridge", rho, needed)
                    .map(|()| Some(reference))
            }
            (Self::Stream(_), None) => Ok(None),
            (_, None) if settings.batch.is_none() => Ok(self.problem()),
            _ => Err(Error::unsupported(
                "a batch size or a reference",
                "they belong to an online run",
            )),
        }
    }

    /// The agents, and the dimension.
    pub fn size(&self) -> Result<(Block, usize)> {
        match self {
            Self::Problem(problem) => Ok((problem.block().clone(), problem.dimension())),
            Self::Stream(stream) => Ok((Block::whole(stream.agents()), stream.dimension())),
            Self::Objective(objective) => {
                let d = objective.dimension();
                require(d > 0, "the objective's dimension", d, "at least 1")?;
                limits::within("the objective's dimension", &[d], limits::FEATURES)?;
                limits::team(objective.agents())?;
                Ok((Block::whole(objective.agents()), d))
            }
        }
    }
}

pub(super) struct Setup<'s, 'a> {
    pub settings: &'s mut Settings<'a>,
    pub block: &'s Block,
    /// The team's number for the first agent here.
    pub first: usize,
    pub d: usize,
    pub weights: Weights,
    pub isa: Isa,
    /// `None` for a lone agent, which cannot work out what the team must agree on.
    pub wiring: Option<&'s mut Wiring<'a>>,
}

impl<'a> Setup<'_, 'a> {
    pub fn engine(&mut self, task: Task<'a>) -> Result<Box<dyn Engine<'a> + 'a>> {
        Ok(match (self.settings.method, task) {
            (Method::PrimalDual, task) => Box::new(primal_dual::engine(self, task)?),
            (Method::Tracking, Task::Problem(problem)) => {
                Box::new(Tracking::new(self, Field::saddle(problem), Some(problem))?)
            }
            (Method::Tracking, Task::Objective(objective)) => {
                Box::new(Tracking::new(self, Field::Custom(objective), None)?)
            }
            (Method::Statistics, Task::Problem(problem)) => {
                Box::new(Statistics::new(self, problem)?)
            }
            (Method::Admm, Task::Problem(problem)) => Box::new(Admm::new(self, problem)?),
            (Method::Td, Task::Problem(problem)) => Box::new(td::expected(self, problem)?),
            (Method::Td, Task::Stream(stream)) => Box::new(td::online(self, *stream)?),
            (_, Task::Stream(_)) => {
                return Err(self
                    .settings
                    .refusal("online samples", &[Method::PrimalDual, Method::Td]));
            }
            (_, Task::Objective(_)) => {
                return Err(self
                    .settings
                    .refusal("an objective of your own", &[Method::PrimalDual, Method::Tracking]));
            }
        })
    }

    /// Rows of `parts` vectors: θ, and perhaps ω.
    pub fn layout(&self, parts: usize) -> Result<Layout> {
        let layout = Layout { first: self.first, agents: self.block.len(), d: self.d, parts };
        limits::within("agents × features", &[layout.agents, layout.width()], limits::NUMBERS)?;
        Ok(layout)
    }

    /// The steps that were given, or else ε/√t with ε = 1/the team's largest `norm`.
    pub fn steps(&mut self, norm: impl FnOnce() -> Result<f64>) -> Result<Steps<'a>> {
        match self.settings.steps.take() {
            Some(steps) => Ok(steps),
            None => {
                self.allow_automatic_step()?;
                let room = self.wiring.as_ref().map_or(1.0, |wiring| wiring.room);
                Ok(Steps::automatic(self.block.max([norm()?])[0] / room))
            }
        }
    }

    pub fn allow_automatic_step(&self) -> Result<()> {
        if self.wiring.is_some() {
            return Ok(());
        }
        let reason = "it depends on the whole team's data; give every agent the same value";
        Err(Error::unsupported("an automatic step for a single agent", reason))
    }

    pub fn average(&self) -> Average {
        self.settings.average()
    }

    pub fn noise(&self, layout: Layout) -> Noise {
        Noise::new(self.settings.noise, self.settings.seed, layout)
    }

    /// The first iterates.
    pub fn start(&self, layout: Layout) -> Result<Buffer> {
        let mut rows = Buffer::ready(layout.agents * layout.width());
        for (part, start) in self.settings.start.iter().enumerate().take(layout.parts) {
            let name = ["the first theta", "the first omega"][part];
            let (values, len) = match start {
                None => continue,
                Some(Start::Common(values)) => (&values[..], values.len()),
                Some(Start::Each(estimates)) => {
                    same_size(
                        format_args!("the number of agents in {name}"),
                        layout.agents,
                        estimates.agents(),
                    )?;
                    (estimates.as_slice(), estimates.dimension())
                }
            };
            same_size(format_args!("the length of {name}"), layout.d, len)?;
            all_finite(name, values)?;
            for (row, values) in rows.chunks_mut(layout.width()).zip(values.chunks(len).cycle()) {
                row[part * layout.half()..][..len].copy_from_slice(values);
            }
        }
        Ok(rows)
    }
}

/// Where a block's iterates lie: one row an agent, of θ and perhaps ω, each padded with zeros.
#[derive(Debug, Clone, Copy)]
pub(super) struct Layout {
    /// The team's number for the first agent.
    pub first: usize,
    pub agents: usize,
    pub d: usize,
    pub parts: usize,
}

impl Layout {
    pub fn half(self) -> usize {
        padded(self.d)
    }

    pub fn width(self) -> usize {
        self.parts * self.half()
    }

    pub fn row(self, rows: &[f64], agent: usize) -> &[f64] {
        &rows[agent * self.width()..][..self.width()]
    }

    /// The shape of a method whose message is its row, and whose field takes `work`.
    pub fn shape(self, work: usize) -> Shape {
        let (width, floats) = (self.width(), self.parts * self.d);
        Shape {
            width,
            floats,
            each_link: false,
            has_omega: self.parts == 2,
            work: work + 8 * width,
        }
    }

    pub fn read(
        self,
        rows: &[f64],
        averager: &Averager,
        agent: usize,
        what: Reading,
        out: &mut [f64],
    ) {
        let at = agent * self.width() + usize::from(what.omega) * self.half();
        if what.last {
            out.copy_from_slice(&rows[at..at + self.d]);
        } else {
            averager.read(rows, at, out);
        }
    }
}
