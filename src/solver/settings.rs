//! A run's settings, and which of them suit which method.

use super::average::Average;
use super::method::Method;
use super::plan::Weights;
use super::schedule::Steps;
use super::wiring::Loss;
use crate::error::{Error, Result, non_negative};
use crate::kernel::Isa;
use crate::problem::{Estimates, Problem};

pub(super) enum Start {
    Common(Vec<f64>),
    Each(Estimates),
}

#[derive(Default)]
pub(super) struct Settings<'a> {
    pub method: Method,
    pub sigma: Option<f64>,
    pub steps: Option<Steps<'a>>,
    pub average: Option<Average>,
    pub noise: f64,
    pub seed: u64,
    pub radii: Option<[f64; 2]>,
    /// Of θ and of ω.
    pub start: [Option<Start>; 2],
    /// ADMM's c and μ.
    pub penalties: Option<[f64; 2]>,
    pub dual_step: Option<f64>,
    pub push_sum: bool,
    /// A lone agent's bound on the team's statistics, which it gives to withstand loss.
    pub magnitude: Option<f64>,
    pub batch: Option<usize>,
    pub reference: Option<&'a Problem>,
    pub portable: bool,
    pub threads: Option<usize>,
    pub loss: Loss,
}

impl Settings<'_> {
    pub fn average(&self) -> Average {
        self.average.unwrap_or(match self.method {
            Method::PrimalDual | Method::Td => Average::Uniform,
            Method::Tracking | Method::Statistics | Method::Admm => Average::Last,
        })
    }

    fn is_lossy(&self) -> bool {
        self.loss != Loss::None || self.magnitude.is_some()
    }

    pub fn isa(&self) -> Isa {
        if self.portable { Isa::PORTABLE } else { Isa::best() }
    }

    /// Checks the numbers, and refuses a setting that the method would ignore.
    pub fn check(&mut self) -> Result<()> {
        use Method::{Admm, PrimalDual, Statistics, Td, Tracking};
        self.loss = self.loss.checked()?;
        non_negative("the noise", self.noise)?;
        self.average().check()?;
        self.sigma.map_or(Ok(()), |sigma| crate::error::positive("sigma", sigma))?;
        self.steps.as_ref().and_then(Steps::rule).map_or(Ok(()), |rule| rule.check())?;
        let table: &[(&str, bool, &[Method])] = &[
            ("lost messages", self.is_lossy(), &[Statistics]),
            ("a step", self.steps.is_some(), &[PrimalDual, Tracking, Td]),
            ("a dual step", self.dual_step.is_some(), &[Tracking]),
            ("an average", self.average() != Average::Last, &[PrimalDual, Tracking, Admm, Td]),
            ("gradient noise", self.noise > 0.0, &[PrimalDual, Tracking, Admm, Td]),
            ("a first theta", self.start[0].is_some(), &[PrimalDual, Tracking, Admm, Td]),
            ("a first omega", self.start[1].is_some(), &[PrimalDual, Tracking]),
            ("projection", self.radii.is_some(), &[PrimalDual]),
            ("push-sum", self.push_sum, &[Tracking, Statistics]),
            ("ADMM's penalties", self.penalties.is_some(), &[Admm]),
        ];
        match table.iter().find(|(_, is_set, methods)| *is_set && !methods.contains(&self.method)) {
            Some((name, _, methods)) => Err(self.refusal(name, methods)),
            None => Ok(()),
        }
    }

    /// The error for something that only these `methods` can do.
    pub fn refusal(&self, what: &str, methods: &[Method]) -> Error {
        let names: Vec<String> = methods.iter().map(|method| format!("`{method}`")).collect();
        Error::unsupported(
            format_args!("`{}` with {what}", self.method),
            format_args!("that needs {}", names.join(" or ")),
        )
    }

    /// How the method will use a network. `balanced` is the verdict on it, and `sigma` checks or
    /// chooses the gain.
    pub fn weights(
        &self,
        balanced: Result<()>,
        sigma: impl FnOnce() -> Result<f64>,
    ) -> Result<Weights> {
        match self.method {
            Method::PrimalDual | Method::Td => {
                balanced.and_then(|()| sigma()).map(Weights::Laplacian)
            }
            Method::Statistics if self.is_lossy() => Ok(Weights::EachLink),
            Method::Tracking | Method::Statistics if balanced.is_ok() && !self.push_sum => {
                sigma().map(Weights::Laplacian)
            }
            Method::Tracking | Method::Statistics | Method::Admm => Ok(Weights::Unit),
        }
    }

    pub fn advice_on_divergence(&self) -> String {
        let remedy = match self.method {
            Method::Admm => "a larger μ",
            Method::Statistics => "rescaling the features and the rewards",
            Method::Td => {
                "a smaller step or sigma; off-policy, where TD can diverge with any, the method `primal-dual`"
            }
            _ => "a smaller step, or a smaller sigma",
        };
        format!("the run diverged, so its output is not to be used. What helps: {remedy}")
    }

    /// What helps a run that ended far from the answer.
    pub fn remedies(&self, has_ridge: bool, is_online: bool) -> String {
        let ridge = if has_ridge { "" } else { "; a ridge, which shrinks the values" };
        match self.method {
            Method::Td if is_online => "more rounds; a larger step or batch".into(),
            _ if is_online => {
                format!("more rounds; a larger step or batch{ridge}")
            }
            Method::Statistics => "more rounds, or a better connected network".into(),
            Method::PrimalDual => {
                format!("more rounds{ridge}; the method `statistics` or `tracking`")
            }
            Method::Td => "more rounds; the method `statistics`".into(),
            _ => format!("more rounds{ridge}; the method `statistics`"),
        }
    }
}
