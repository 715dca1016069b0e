//! One process, or one rank of many. The rest of the command need not know which.

use std::borrow::Cow;
use std::ops::Range;

use dpeval::problem::{Estimates, ProblemBuilder};
use dpeval::{Experience, Result};

/// The defaults are those of a process that is alone.
pub trait Ranks {
    /// `None` outside MPI.
    fn size(&self) -> Option<usize> {
        None
    }

    /// Whether this process prints and writes.
    fn is_first(&self) -> bool {
        true
    }

    fn block(&self, agents: usize) -> Result<Range<usize>> {
        Ok(0..agents)
    }

    fn agree<T>(&self, result: Result<T>) -> Result<T> {
        result
    }

    fn ranges(&self, experience: &Experience) -> Result<Vec<(f64, f64)>> {
        Ok(experience.ranges())
    }

    fn across<'a>(&self, model: ProblemBuilder<'a>) -> ProblemBuilder<'a> {
        model
    }

    fn gather<'a>(&self, block: &'a Estimates) -> Result<Option<Cow<'a, Estimates>>> {
        Ok(Some(Cow::Borrowed(block)))
    }

    fn gather_lines(&self, lines: Vec<String>) -> Vec<String> {
        lines
    }
}

pub struct Alone;

impl Ranks for Alone {}

#[cfg(feature = "mpi")]
impl Ranks for dpeval::mpi::Cluster {
    fn size(&self) -> Option<usize> {
        Some(self.size())
    }

    fn is_first(&self) -> bool {
        self.rank() == 0
    }

    fn block(&self, agents: usize) -> Result<Range<usize>> {
        self.block(agents)
    }

    fn agree<T>(&self, result: Result<T>) -> Result<T> {
        self.agree(result)
    }

    fn ranges(&self, experience: &Experience) -> Result<Vec<(f64, f64)>> {
        self.ranges(experience)
    }

    fn across<'a>(&self, model: ProblemBuilder<'a>) -> ProblemBuilder<'a> {
        model.across(self)
    }

    fn gather<'a>(&self, block: &'a Estimates) -> Result<Option<Cow<'a, Estimates>>> {
        Ok(self.gather(block)?.map(Cow::Owned))
    }

    fn gather_lines(&self, lines: Vec<String>) -> Vec<String> {
        self.gather_lines(&lines)
    }
}
