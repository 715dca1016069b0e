//! The same solver across the ranks of an MPI job. Needs the `mpi` Cargo feature.
//!
//! Each rank holds a block of consecutive agents. Build its [`Problem`](crate::Problem) with
//! [`across`](ProblemBuilder::across), and everything made from it works across ranks, with the
//! bits that one process gives. A [`Solver`](crate::Solver)'s estimates are then those of the block,
//! and its status and measures those of the team. All ranks must make the same calls in the same order.
//!
//! ```no_run
//! use std::process::ExitCode;
//!
//! use dpeval::{Experience, Problem, Solver, Stop, features::Rbf, io::read_log, network::Graph};
//!
//! fn main() -> ExitCode {
//!     let job = |cluster: &dpeval::mpi::Cluster| -> dpeval::Result<ExitCode> {
//!         let files = cluster.block(8)?.map(|agent| format!("robot_{agent}.csv"));
//!         let logs = files.map(|file| read_log(file)?.into_transitions()).collect();
//!         let experience = Experience::own_states(cluster.agree(logs)?)?;
//!         let features = Rbf::new(&[4, 4], &cluster.ranges(&experience)?)?;
//!         let problem = Problem::builder(&features).discount(0.9).across(cluster).build(&experience)?;
//!         let outcome = Solver::builder(&problem, &Graph::ring(8)?).build()?.run(Stop::after(1000))?;
//!         if let Some(theta) = cluster.gather(outcome.theta())? {
//!             println!("{:?}", theta.mean());
//!         }
//!         Ok(ExitCode::SUCCESS)
//!     };
//!     dpeval::mpi::run(job, |message| eprintln!("error: {message}"))
//! }
//! ```

mod job;
mod world;

use std::ops::Range;
use std::sync::Arc;

pub use job::run;

use crate::block::{Ranks, agree, even_border, require_same};
use crate::error::{Result, require};
use crate::experience::Experience;
use crate::limits;
use crate::problem::{Estimates, ProblemBuilder};
use world::World;

/// The ranks of a running job. Every method but [`rank`](Self::rank), [`size`](Self::size) and
/// [`block`](Self::block) must be called by all of them.
#[derive(Debug)]
pub struct Cluster(Arc<World>);

impl Cluster {
    /// This process's number.
    pub fn rank(&self) -> usize {
        self.0.rank()
    }

    /// The number of processes.
    pub fn size(&self) -> usize {
        self.0.size()
    }

    /// This rank's part of a team that is dealt out evenly, the first blocks an agent longer. Blocks
    /// of any other sizes work as well.
    ///
    /// # Errors
    /// If there are more ranks than agents, or `agents` is past its limit.
    pub fn block(&self, agents: usize) -> Result<Range<usize>> {
        let ranks = self.size();
        limits::team(agents)?;
        require(
            ranks <= agents,
            "the number of MPI ranks",
            ranks,
            format_args!("at most the {agents} agents"),
        )?;
        let border = |rank| even_border(agents, ranks, rank);
        Ok(border(self.rank())..border(self.rank() + 1))
    }

    /// Makes a failure on any rank a failure on all, so that they stop together.
    ///
    /// # Errors
    /// This rank's own error, or else [`Error::OtherRank`](crate::Error::OtherRank).
    pub fn agree<T>(&self, result: Result<T>) -> Result<T> {
        agree(Some(&*self.0), result)
    }

    /// The least and greatest value of each column, over every rank's `experience`.
    ///
    /// # Errors
    /// If the ranks' observations differ in length.
    pub fn ranges(&self, experience: &Experience) -> Result<Vec<(f64, f64)>> {
        let mut ends: Vec<_> =
            experience.ranges().into_iter().map(|(low, high)| [-low, high]).collect();
        require_same(Some(&*self.0), "the length of an observation", ends.len() as f64)?;
        self.0.max(ends.as_flattened_mut());
        Ok(ends.into_iter().map(|[low, high]| (-low, high)).collect())
    }

    /// The whole team's estimates on rank 0, and `None` on the others.
    ///
    /// # Errors
    /// If the ranks' estimates differ in length.
    pub fn gather(&self, block: &Estimates) -> Result<Option<Estimates>> {
        let d = block.dimension();
        require_same(Some(&*self.0), "the length of an estimate", d as f64)?;
        let blocks = self.0.gather(block.as_slice());
        blocks
            .map(|blocks| Estimates::from_rows(blocks.iter().flat_map(|block| block.chunks(d))))
            .transpose()
    }

    /// Every rank's `lines`, such as warnings, in the order of the ranks on rank 0. The others get none.
    pub fn gather_lines(&self, lines: &[String]) -> Vec<String> {
        // No UTF-8 text holds this byte.
        let bytes: Vec<u8> = lines.iter().flat_map(|line| line.bytes().chain([0xff])).collect();
        let all = self.0.gather(&bytes).unwrap_or_default().concat();
        let lines = all.split_inclusive(|&byte| byte == 0xff);
        lines.map(|line| String::from_utf8_lossy(&line[..line.len() - 1]).into_owned()).collect()
    }
}

impl ProblemBuilder<'_> {
    /// Makes [`build`](Self::build) take this rank's agents alone, which follow those of the ranks
    /// before it. With shared states every rank passes the same log. Online runs and audits are refused.
    pub fn across(mut self, cluster: &Cluster) -> Self {
        self.ranks = Some(cluster.0.clone());
        self
    }
}
