//! Dense features, summed by matrix products. A log is cut into segments by its length alone and
//! their sums are added in order, so the bits do not depend on the number of threads.

use std::ops::Range;

use nalgebra::DMatrix;

use super::parts::{Summand, Summing, Sums, add};
use crate::base::error::Result;
use crate::linalg::{Matrix, View, add_gram, add_product};
use crate::problem::basis::Basis;
use crate::problem::sample::locate;

/// The most rows that are added without keeping the rounding.
const SEGMENT: usize = 3840;

/// The rows of one product. They should stay in the cache, until the sums themselves are too large for it.
fn batch_size(d: usize) -> usize {
    if (128..600).contains(&d) { 96 } else { 192 }
}

/// Rows of one log.
type Piece<'a> = (&'a Summand<'a>, Range<usize>);

pub(in crate::problem) fn sum(how: Summing<'_>, logs: &[Summand<'_>]) -> Result<Vec<Sums>> {
    let d = how.features.dimension();
    let pieces = logs.iter().flat_map(|log| {
        how.segments(log, SEGMENT, usize::MAX).into_iter().map(move |rows| (log, rows))
    });
    // Short logs that go into one sum share a segment, or each would cost a matrix of its own.
    let mut jobs: Vec<Vec<Piece<'_>>> = Vec::new();
    let mut filled = 0;
    for piece in pieces {
        filled += piece.1.len();
        match jobs.last_mut() {
            Some(job) if how.pools && filled <= SEGMENT => job.push(piece),
            _ => {
                filled = piece.1.len();
                jobs.push(vec![piece]);
            }
        }
    }
    let work = logs.iter().map(|log| log.log.len()).sum::<usize>() * (d + 16) * (d + 16);
    let (mut sums, mut total) = (Vec::new(), Total::default());
    // The sums of one wave wait in memory together.
    for wave in jobs.chunks(((1 << 24) / ((d + 1) * (d + how.sides()))).clamp(2, 1024)) {
        let parts = how.each(wave, work > 20_000_000, |job| segment(how, job));
        for (job, part) in wave.iter().zip(parts) {
            total.add(part?);
            let (log, rows) = &job[0];
            if rows.end == log.log.len() && !how.pools {
                sums.push(split(d, total.take()));
            }
        }
    }
    sums.extend(how.pools.then(|| split(d, total.take())));
    Ok(sums)
}

/// With a last feature that is always 1: A and then the vectors b, and the lower half of C.
type Part = [DMatrix<f64>; 2];

fn segment(how: Summing<'_>, pieces: &[Piece<'_>]) -> Result<Part> {
    let d = how.features.dimension();
    let n = d + 1;
    let wide = n + how.sides();
    let mut left: usize = pieces.iter().map(|piece| piece.1.len()).sum();
    let batch = batch_size(d).min(left);
    let mut rows = pieces.iter().flat_map(|(log, rows)| rows.clone().map(move |row| (*log, row)));
    let (mut encoder, mut entries) = (how.features.encoder(), Vec::new());
    let mut encode = |observation: &[f64], phi: &mut [f64]| {
        encoder.encode_dense(observation, &mut entries, &mut phi[..d])?;
        phi[d] = 1.0;
        phi.iter_mut().for_each(|entry| *entry = flush(*entry));
        Ok::<_, crate::Error>(())
    };
    let [mut phis, mut weighted, mut traces, mut differences] =
        [n, n, n, wide].map(|len| vec![0.0; len * batch]);
    let (mut next, mut trace, mut total) = (vec![0.0; n], vec![0.0; n], Total::default());
    let has_gain = how.features.has_gain;
    // The state whose features `next` holds, and how much of the trace is carried on.
    let (mut known, mut decay): (&[f64], f64) = (&[], 0.0);
    while left > 0 {
        let mut part = [DMatrix::zeros(n, wide), DMatrix::zeros(n, n)];
        let mut count = 0;
        let length = left.min(SEGMENT);
        for (done, (&Summand { agent, log, scale, traces: expected }, row)) in
            (1..=length).zip(&mut rows)
        {
            let located = |error| locate(error, agent, row);
            let (step, phi) = (log.at(row), &mut phis[count * n..][..n]);
            if step.observation == known {
                phi.copy_from_slice(&next);
                phi[..has_gain.into()].fill(1.0);
            } else {
                encode(step.observation, phi).map_err(located)?
            }
            if Basis::bootstraps(has_gain, &step).map_err(located)? {
                encode(step.next_observation, &mut next).map_err(located)?;
                next[..has_gain.into()].fill(0.0);
                known = step.next_observation;
            } else {
                next.fill(0.0);
                known = &[];
            }
            let weight = scale * step.weight;
            let (difference, rewards) = differences[count * wide..][..wide].split_at_mut(n);
            let weighted_phi = &mut weighted[count * n..][..n];
            let weighted_trace = &mut traces[count * n..][..n];
            let (trace, next) = (&mut trace[..n], &next[..n]);
            let fresh = expected.map_or(&*phi, |expected| &expected.of_state(&step)[..n]);
            for j in 0..n {
                trace[j] = flush(step.importance * (decay * trace[j] + fresh[j]));
                weighted_phi[j] = weight * phi[j];
                weighted_trace[j] = weight * trace[j];
                difference[j] = phi[j] - how.gamma * next[j];
            }
            rewards
                .iter_mut()
                .zip(how.rewards(row, step.reward))
                .for_each(|(entry, reward)| *entry = reward);
            let is_carried = how.lambda > 0.0 && expected.is_none() && log.goes_on(row);
            decay = if is_carried { how.gamma * how.lambda } else { 0.0 };
            // A row of no weight only leads a trace in.
            count += usize::from(weight != 0.0);
            if count == batch || (count > 0 && done == length) {
                let left = View::new(&traces[..count * n], n);
                let right = View::new(&differences[..count * wide], wide).transposed();
                add_product(part[0].as_mut_slice(), n, 1.0, left, right);
                add_gram(&mut part[1], 1.0, &weighted[..count * n], &phis[..count * n]);
                count = 0;
            }
        }
        left -= length;
        total.add(part);
    }
    Ok(total.take())
}

/// The square of a smaller feature is lost anyway, and on the way it is subnormal, which is slow.
#[inline]
fn flush(value: f64) -> f64 {
    if value.abs() < 1e-146 { 0.0 } else { value }
}

#[derive(Default)]
struct Total {
    sum: Option<Part>,
    error: Option<Part>,
}

impl Total {
    fn add(&mut self, part: Part) {
        let Some(sum) = &mut self.sum else { return self.sum = Some(part) };
        let error = self.error.get_or_insert_with(|| {
            part.each_ref().map(|like| DMatrix::zeros(like.nrows(), like.ncols()))
        });
        for ((sum, error), terms) in sum.iter_mut().zip(error).zip(&part) {
            let entries = sum.as_mut_slice().iter_mut().zip(error.as_mut_slice());
            entries.zip(terms.as_slice()).for_each(|((sum, error), &term)| add(sum, error, term));
        }
    }

    fn take(&mut self) -> Part {
        let mut sum = self.sum.take().unwrap_or_default();
        sum.iter_mut()
            .zip(self.error.take().into_iter().flatten())
            .for_each(|(sum, error)| *sum += error);
        sum
    }
}

fn split(d: usize, [a, c]: Part) -> Sums {
    let constant = c.row(d).iter().chain(a.row(d).iter()).copied().collect();
    let b = a.view((0, d + 1), (d, a.ncols() - d - 1)).iter().copied().collect();
    let mut c = c.view((0, 0), (d, d)).into_owned();
    c.fill_upper_triangle_with_lower_triangle();
    Sums { a: Matrix::Dense(a.view((0, 0), (d, d)).into_owned()), b, c: Matrix::Dense(c), constant }
}
