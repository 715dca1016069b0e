//! The solver's side of an online run.

use super::Solver;
use super::builder::Builder;
use super::descent::Descent;
use super::field::Field;
use super::setup::{Setup, Task};
use crate::error::{Error, Result, require};
use crate::experience::Transition;
use crate::limits;
use crate::network::Sequence;
use crate::problem::{Batch, Stream};

impl<'a> Solver<'a> {
    /// Starts a solver that takes one transition, or a [`batch`](Builder::batch), for each agent and
    /// round in place of the means. The method is `primal-dual` or `td`. Errors are measured only
    /// against a [`reference`](Builder::reference).
    ///
    /// ```
    /// use dpeval::experience::Transition;
    /// use dpeval::{Problem, Solver, Step, features::Tabular, network::Graph};
    ///
    /// let (features, network) = (Tabular::new(1)?, Graph::ring(2)?);
    /// let stream = Problem::builder(&features).discount(0.5).pushed(2)?;
    /// let mut solver = Solver::online(stream, &network).step(Step::InverseSqrt(1.0)).build()?;
    /// for _ in 0..10_000 {
    ///     solver.push(0, Transition::new(&[0.0], 1.0, &[0.0]))?;
    ///     solver.push(1, Transition::new(&[0.0], 3.0, &[0.0]))?;
    ///     solver.step()?;
    /// }
    /// assert!((solver.theta().mean()[0] - 4.0).abs() < 0.01);
    /// # Ok::<(), dpeval::Error>(())
    /// ```
    pub fn online(stream: Stream<'a>, network: &'a dyn Sequence) -> Builder<'a, Self> {
        Builder::new(Task::Stream(Box::new(stream)), Some(network), 0)
    }

    /// The stream of an online run.
    pub(super) fn stream(&self) -> Option<&Stream<'a>> {
        self.engine.descent()?.stream.as_ref().map(|(stream, _)| stream)
    }

    /// Gives `agent` a transition for the coming round, in which it steps along the mean of all that
    /// it was given. An agent given none only mixes, so agents count as often as they have data.
    ///
    /// # Errors
    /// If the stream is not a [`pushed`](crate::problem::ProblemBuilder::pushed) one, there is no
    /// such agent, or the transition is invalid or refused by the features. Nothing changes then.
    pub fn push(&mut self, agent: usize, transition: Transition<'_>) -> Result<()> {
        match self.engine.descent_mut() {
            Some(Descent {
                stream: Some((stream, _)),
                field: Field::Sampled { batches, .. },
                ..
            }) if stream.is_pushed() => stream.push(agent, &transition, batches),
            _ => Err(Error::unsupported(
                "pushing a transition",
                "the solver was not built on a pushed stream",
            )),
        }
    }
}

impl<'a> Descent<'a> {
    /// A descent on rows of `parts` vectors, along the stream's sampled field.
    pub(super) fn online(
        setup: &mut Setup<'_, 'a>,
        parts: usize,
        mut stream: Stream<'a>,
    ) -> Result<Self> {
        if stream.is_pushed() && setup.settings.batch.is_some() {
            return Err(Error::unsupported(
                "a batch size for a pushed stream",
                "a batch is whatever was pushed",
            ));
        }
        let size = setup.settings.batch.unwrap_or(1);
        require(size > 0, "the batch size", size, "at least 1")?;
        let a_sample = stream.sample_size();
        limits::within(
            "agents × the batch size × the size of a sample",
            &[stream.agents(), size, a_sample],
            limits::NUMBERS,
        )?;
        stream.seed(setup.settings.seed);
        let field = Field::Sampled {
            field: stream.field(),
            batches: vec![Batch::default(); stream.agents()],
        };
        let steps = setup.steps(|| stream.bound())?;
        let mut descent = Self::new(setup, setup.layout(parts)?, field, steps)?;
        descent.stream = Some((stream, size));
        Ok(descent)
    }
}
