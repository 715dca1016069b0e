//! A run's settings, and which of them suit which method.

use super::average::Average;
use super::method::Method;
use super::plan::Weights;
use super::schedule::Steps;
use super::wiring::Loss;
use crate::error::{Error, Result, non_negative};
use crate::kernel::Isa;
use crate::problem::Estimates;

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
    pub portable: bool,
    pub threads: Option<usize>,
    pub loss: Loss,
}

impl Settings<'_> {
    pub fn average(&self) -> Average {
        self.average.unwrap_or(match self.method {
            Method::PrimalDual => Average::Uniform,
            Method::Admm => Average::Last,
        })
    }

    pub fn isa(&self) -> Isa {
        if self.portable { Isa::PORTABLE } else { Isa::best() }
    }

    /// Checks the numbers, and refuses a setting that the method would ignore.
    pub fn check(&mut self) -> Result<()> {
        use Method::{Admm, PrimalDual};
        self.loss = self.loss.checked()?;
        non_negative("the noise", self.noise)?;
        self.average().check()?;
        self.sigma.map_or(Ok(()), |sigma| crate::error::positive("sigma", sigma))?;
        self.steps.as_ref().and_then(Steps::rule).map_or(Ok(()), |rule| rule.check())?;
        let table: &[(&str, bool, &[Method])] = &[
            ("a step", self.steps.is_some(), &[PrimalDual]),
            ("projection", self.radii.is_some(), &[PrimalDual]),
            ("a first omega", self.start[1].is_some(), &[PrimalDual]),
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
            Method::PrimalDual => balanced.and_then(|()| sigma()).map(Weights::Laplacian),
            Method::Admm => Ok(Weights::Unit),
        }
    }

    pub fn advice_on_divergence(&self) -> String {
        let remedy = if self.method == Method::Admm {
            "a larger μ"
        } else {
            "a smaller step, or a smaller sigma"
        };
        format!("the run diverged, so its output is not to be used. What helps: {remedy}")
    }

    /// What helps a run that ended far from the answer.
    pub fn remedies(&self, has_ridge: bool) -> String {
        format!("more rounds{}", if has_ridge { "" } else { ", or a ridge" })
    }
}
