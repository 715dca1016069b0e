//! Moments that one period of the network leaves as they are, under a constant step.
//!
//! GMRES alone would crawl, since a short step hardly moves the agents' common iterate. That slow part is nearly
//! the run of H̄, so its equations are solved directly and serve as the preconditioner.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut};

use super::recursion::{Recursion, Round, Samples};
use super::system::Forecast;
use super::terms::Order;
use crate::base::error::Result;
use crate::base::vector::add_scaled;
use crate::bounds::constants::unmet;
use crate::limits;
use crate::linalg::{self, Tolerance, gmres};

pub(super) const NAME: &str = "a forecast of the limit";

/// What all questions about a constant step share.
pub(super) struct Cycle<'c> {
    pub forecast: &'c Forecast<'c>,
    pub samples: Samples,
    pub period: usize,
    /// H̄⁻¹.
    inverse: DMatrix<f64>,
    /// For Smith's solution of H̄Z + ZH̄ᵀ = Y: √(2q)(H̄ + q)⁻¹, and the repeated squares of (H̄ + q)⁻¹(H̄ − q).
    resolvent: DMatrix<f64>,
    squares: Vec<DMatrix<f64>>,
}

impl Forecast<'_> {
    /// The network's period, if a limit can be looked for at all. It costs nothing.
    pub(super) fn limit_period(&self) -> Result<usize> {
        let reason = "it needs a periodic network, whose future is known";
        let period = self.network.period().ok_or_else(|| unmet(NAME, reason))?;
        let period = usize::try_from(period).unwrap_or(usize::MAX);
        let name = "the network's period × a forecast's unknowns";
        limits::within(name, &[period, 16 * self.size()], limits::NUMBERS).map(|_| period)
    }
}

impl<'c> Cycle<'c> {
    pub fn new(forecast: &'c Forecast<'c>) -> Result<Self> {
        let period = forecast.limit_period()?;
        let field = forecast.mean_field();
        let singular = || {
            let reason = "the mean field is singular, so the run keeps a part of its start and has no one limit; \
                          leave out features that are never active or that the others add up to, and under average \
                          reward any that add up to a constant";
            unmet(NAME, reason)
        };
        let inverse =
            linalg::inverse(&field).filter(|inverse| inverse.norm() * field.norm() < 1e13);
        let inverse = inverse.ok_or_else(singular)?;
        let shift = (field.norm() / inverse.norm()).sqrt();
        let identity = DMatrix::identity(field.nrows(), field.nrows());
        let unstable = || {
            unmet(
                NAME,
                "the mean field has a direction that does not decay, so no short step is stable",
            )
        };
        let resolvent = linalg::inverse(&(&field + &identity * shift)).ok_or_else(unstable)?;
        let mut square = &resolvent * (field - identity * shift);
        let mut squares = Vec::new();
        while square.norm() > 1e-3 || square.norm().is_nan() {
            if squares.len() == 45 {
                return Err(unstable());
            }
            let next = &square * &square;
            squares.push(std::mem::replace(&mut square, next));
        }
        let samples = Samples::of(forecast)?;
        if matches!(&samples, Samples::InOrder(chain) if !chain.is_irreducible(period)) {
            let reason = "the chain is reducible when it is seen once in each period of the network, so the limit \
                          depends on the first state";
            return Err(unmet(NAME, reason));
        }
        Ok(Self {
            forecast,
            samples,
            period,
            inverse,
            resolvent: resolvent * (2.0 * shift).sqrt(),
            squares,
        })
    }

    /// A period's rounds with this step, all about one centre.
    pub fn rounds(
        &self,
        recursion: &Recursion<'_>,
        step: f64,
        centre: &[f64],
    ) -> Result<Vec<Round>> {
        (1..=self.period as u64).map(|round| recursion.round(round, step, centre)).collect()
    }

    /// Solves x = `finish`(what the rounds make of x) + b.
    pub fn solve(
        &self,
        recursion: &mut Recursion<'_>,
        rounds: &[Round],
        order: Order,
        finish: &dyn Fn(&[f64], &mut [f64]),
        b: &[f64],
        tolerance: Tolerance,
    ) -> Option<Vec<f64>> {
        let size = recursion.size;
        let gain = recursion.has_consensus.then_some(1.0 / (rounds[0].step * self.period as f64));
        let mut image = Vec::new();
        let mut multiply = |x: &mut Vec<f64>| {
            image.clone_from(x);
            rounds.iter().for_each(|round| recursion.advance(round, order, &mut image));
            finish(x, &mut image);
            add_scaled(x, -1.0, &image);
        };
        let precondition =
            |x: &mut [f64]| gain.map_or((), |gain| self.add_slow_part(order, size, gain, x));
        gmres(&mut multiply, &precondition, b, tolerance)
    }

    /// Adds `gain` × the solution for the part of `x` in which all states and agents agree.
    fn add_slow_part(&self, order: Order, size: usize, gain: f64, x: &mut [f64]) {
        let law = self.samples.law();
        let width = self.inverse.nrows();
        let agents = size / width;
        let height = x.len() / (law.len() * (size + 1));
        let mut common = DMatrix::<f64>::zeros(height, width);
        for moment in x.chunks(height * (size + 1)) {
            for own in moment[..height * size].chunks(height * width) {
                add_scaled(common.as_mut_slice(), gain / agents as f64, own);
            }
        }
        if order == Order::First {
            common *= self.inverse.transpose();
        } else {
            let rows = DMatrixView::from_slice(common.as_slice(), height, width);
            let mut mean = DMatrix::<f64>::zeros(width, width);
            (0..agents).for_each(|agent| mean += rows.rows(agent * width, width));
            let mut solution =
                &self.resolvent * (mean / agents as f64) * self.resolvent.transpose();
            for square in &self.squares {
                solution += square * &solution * square.transpose();
            }
            let solution = solution.symmetric_part();
            let mut rows = DMatrixViewMut::from_slice(common.as_mut_slice(), height, width);
            (0..agents).for_each(|agent| rows.rows_mut(agent * width, width).copy_from(&solution));
        }
        for (moment, &mass) in x.chunks_mut(height * (size + 1)).zip(law) {
            for own in moment[..height * size].chunks_mut(height * width) {
                add_scaled(own, mass, common.as_slice());
            }
        }
    }
}
