//! Which constant steps are stable in mean square.
//!
//! A period's map ℒ keeps matrices positive. So if X − ℒX is positive definite, its spectral radius is below 1
//! exactly when X is positive definite too. A rough solution of X − ℒX = I therefore proves either verdict, where
//! an eigenvalue close to 1 would have to be told from the many beside it.

use nalgebra::DMatrixView;

use super::cycle::{Cycle, NAME};
use super::recursion::Recursion;
use super::system::Forecast;
use super::terms::Order;
use crate::base::error::Result;
use crate::bounds::constants::unmet;
use crate::linalg::{Tolerance, cholesky};

/// The ratio of one step of the scan to the one before.
const SCAN: f64 = 1.25;
pub(super) const UNSETTLED: &str = "its equations are too ill-conditioned to solve, as when a direction of the features hardly decays";

/// What a solution X proves.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub is_stable: bool,
    /// 1/|tr X|, which falls to 0 in a straight line at the edge of stability.
    pub margin: f64,
}

impl Forecast<'_> {
    /// The constant step at which the run first stops being stable in mean square, whatever step the solver has.
    /// Steps are scanned upward by a quarter at a time, so a narrower range of unstable ones can be missed.
    ///
    /// # Errors
    /// Unless the network is periodic, the mean field is regular and stable, and the chain is irreducible when
    /// seen once a period; or if the moments are too large or too ill-conditioned.
    pub fn step_limit(&self) -> Result<f64> {
        let cycle = Cycle::new(self)?;
        let norm = self.sample_norm.unwrap_or_else(|| self.problem.largest_norm());
        let short = 0.5 / (norm * cycle.period.max(2) as f64);
        first_crossing(short, SCAN, &mut |step| cycle.verdict(step, 1.0))
    }

    /// The factor by which the mean square of a disturbance shrinks in a round, in the long run.
    ///
    /// # Errors
    /// As [`stationary`](Self::stationary).
    pub fn growth(&self) -> Result<f64> {
        let step = self.constant_step()?;
        let cycle = Cycle::new(self)?;
        // The spectral radius is the inverse of the factor that brings ℒ to the edge.
        let margin = cycle.require_stable(step)?;
        let excess = first_crossing(margin, 2.0, &mut |excess| cycle.verdict(step, 1.0 + excess))?;
        Ok((1.0 + excess).powf(-1.0 / cycle.period as f64))
    }
}

impl Cycle<'_> {
    /// The margin of a step that is stable.
    pub fn require_stable(&self, step: f64) -> Result<f64> {
        match self.verdict(step, 1.0)? {
            Some(Verdict { is_stable: true, margin }) => Ok(margin),
            Some(_) => {
                Err(unmet(NAME, format_args!("the step {step} is not stable in mean square")))
            }
            None => Err(unmet(
                NAME,
                format_args!("the step {step} is not stable in mean square, or {UNSETTLED}"),
            )),
        }
    }

    /// On `factor` × ℒ with this step; `None` if the equations cannot be solved.
    fn verdict(&self, step: f64, factor: f64) -> Result<Option<Verdict>> {
        let mut is_stable = true;
        let mut trace = 0.0;
        let mut before: &[f64] = &[];
        for mut recursion in Recursion::all(self.forecast, &self.samples) {
            // Modes with the same eigenvalues differ only in their rewards.
            let values = recursion.mode.map_or(&[1.0][..], |mode| mode.1);
            let is_same = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-13;
            if !before.is_empty() && values.iter().zip(before).all(is_same) {
                continue;
            }
            before = values;
            let size = recursion.size;
            let height = size + 1;
            let mut identities =
                recursion.bordered(&vec![0.0; self.samples.law().len() * height])?;
            for moment in identities.chunks_mut(height * height) {
                moment.iter_mut().step_by(height + 1).take(size).for_each(|entry| *entry = 1.0);
            }
            let rounds = self.rounds(&recursion, step, &vec![0.0; size])?;
            let scale =
                |_: &[f64], image: &mut [f64]| image.iter_mut().for_each(|entry| *entry *= factor);
            // Any residual below 1 is a proof. A smaller one keeps the margins in line.
            let tolerance = Tolerance { absolute: 0.02, of_solution: 0.0 };
            let Some(solution) =
                self.solve(&mut recursion, &rounds, Order::Second, &scale, &identities, tolerance)
            else {
                return Ok(None);
            };
            for moment in solution.chunks(height * height) {
                let moment = DMatrixView::from_slice(moment, height, height)
                    .view((0, 0), (size, size))
                    .into_owned();
                trace += moment.trace();
                is_stable = is_stable && cholesky(moment).is_some();
            }
        }
        Ok(Some(Verdict { is_stable, margin: 1.0 / trace.abs() }))
    }
}

/// The least number at which `probe` stops finding stability, scanning upward from `start` by `ratio`.
fn first_crossing(
    start: f64,
    ratio: f64,
    probe: &mut dyn FnMut(f64) -> Result<Option<Verdict>>,
) -> Result<f64> {
    // The equations have no solution at the crossing, and may overflow far past it. So a failure narrows the
    // search as instability does, but only a proof of instability close by ends it.
    const CLOSE: f64 = 1e-4;
    let mut failures = 0;
    let mut proved = f64::INFINITY;
    let mut low: Option<(f64, f64)> = None;
    let mut high: Option<(f64, Option<f64>)> = None;
    let mut point = start;
    let mut width = f64::INFINITY;
    for _ in 0..200 {
        let verdict = probe(point)?;
        match verdict {
            Some(Verdict { is_stable: true, margin }) => low = Some((point, margin)),
            Some(Verdict { margin, .. }) => {
                high = Some((point, Some(margin)));
                proved = proved.min(point);
            }
            None => {
                high = Some((point, None));
                failures += 1;
            }
        }
        point = match (low, high) {
            _ if failures > 6 => break,
            (None, _) => point / 4.0,
            // A map that ends at zero never crosses.
            (Some(_), None) if point > 1e30 * start => return Ok(point),
            (Some(_), None) => point * ratio,
            (Some((low, _)), Some((high, _))) if high > low * ratio * 1.01 => low * ratio,
            (Some((low, below)), Some((high, above))) => {
                let before = std::mem::replace(&mut width, high - low);
                let share = above.map_or(1.0, |above| below / (below + above));
                if width <= if verdict.is_some() { 2e-8 } else { CLOSE } * high {
                    let beyond = high * (1.0 + CLOSE);
                    if proved <= beyond || probe(beyond)?.is_some_and(|verdict| !verdict.is_stable)
                    {
                        return Ok(low + share * width);
                    }
                    break;
                }
                // Aiming a little toward the middle brings in the far end, and keeps clear of the crossing.
                let is_closing = above.is_some() && width < 0.6 * before;
                low + width * if is_closing { share + 0.03f64.copysign(0.5 - share) } else { 0.5 }
            }
        };
    }
    Err(unmet(NAME, UNSETTLED))
}
