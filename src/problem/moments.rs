//! Summing a log into A and C.

use nalgebra::{DMatrix, DMatrixView};

use super::sample::{Sample, Tracer, locate};
use crate::error::Result;
use crate::experience::Transitions;
use crate::vector::scatter;

/// Dense rows wait until there are this many, and are then added by matrix products.
const BATCH: usize = 128;

/// The running sums Σ w·e(φ − γφ′)ᵀ and Σ w·φφᵀ.
pub(super) struct Moments {
    a: Sum,
    c: Sum,
    gamma: f64,
    /// The waiting w·e, φ − γφ′, w·φ and φ, each with d numbers a row.
    waiting: [Vec<f64>; 4],
}

impl Moments {
    pub fn new(d: usize, gamma: f64) -> Self {
        Self { a: Sum::new(d), c: Sum::new(d), gamma, waiting: Default::default() }
    }

    /// Adds one agent's log with its weights times `scale`, and shows `each` every row.
    pub fn add_log(
        &mut self,
        (agent, log): (usize, &Transitions),
        mut tracer: Tracer<'_>,
        scale: f64,
        mut each: impl FnMut(usize, &Sample),
    ) -> Result<()> {
        let (mut sample, mut before) = (Sample::default(), None);
        for (row, step) in log.iter().enumerate() {
            match &before {
                Some(before) => tracer.encode_after(before, &step, &mut sample),
                None => tracer.encode(&step, &mut sample),
            }
            .map_err(|error| locate(error, agent, row))?;
            sample.weight *= scale;
            self.add(&sample);
            each(row, &sample);
            before = Some(step);
        }
        Ok(())
    }

    fn add(&mut self, Sample { phi, next, trace, weight, .. }: &Sample) {
        let d = self.a.d;
        if 4 * phi.len() < d {
            for (columns, factor) in [(phi, *weight), (next, -self.gamma * weight)] {
                self.a.add_outer(factor, trace, columns);
            }
            return self.c.add_outer(*weight, phi, phi);
        }
        let start = self.waiting[0].len();
        self.waiting.iter_mut().for_each(|rows| rows.resize(start + d, 0.0));
        let parts = [
            (0, trace, *weight),
            (1, phi, 1.0),
            (1, next, -self.gamma),
            (2, phi, *weight),
            (3, phi, 1.0),
        ];
        for (which, entries, factor) in parts {
            scatter(&mut self.waiting[which][start..], factor, entries);
        }
        if start + d == BATCH * d {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let (d, [trace, difference, weighted, phi]) = (self.a.d, &self.waiting);
        let rows = trace.len() / d;
        for (sum, left, right) in [(&mut self.a, trace, difference), (&mut self.c, weighted, phi)] {
            let right = DMatrixView::from_slice(right, d, rows).transpose();
            let batch = DMatrixView::from_slice(left, d, rows) * right;
            sum.entries
                .iter_mut()
                .zip(batch.as_slice())
                .for_each(|(entry, &term)| add(entry, term));
        }
        self.waiting.iter_mut().for_each(Vec::clear);
    }

    /// (A, C).
    pub fn finish(mut self) -> (DMatrix<f64>, DMatrix<f64>) {
        if !self.waiting[0].is_empty() {
            self.flush();
        }
        let (a, mut c) = (self.a.total(), self.c.total());
        c.fill_upper_triangle_with_lower_triangle();
        (a, c)
    }
}

/// A matrix whose entries keep what rounding takes from them. Over a long log that would otherwise
/// grow until dependent features looked independent.
struct Sum {
    d: usize,
    /// Column by column: the sum, and its error.
    entries: Vec<[f64; 2]>,
}

impl Sum {
    fn new(d: usize) -> Self {
        Self { d, entries: vec![[0.0; 2]; d * d] }
    }

    fn add_outer(&mut self, factor: f64, rows: &[(usize, f64)], columns: &[(usize, f64)]) {
        for &(column, right) in columns {
            let column = &mut self.entries[column * self.d..][..self.d];
            rows.iter().for_each(|&(row, left)| add(&mut column[row], factor * left * right));
        }
    }

    fn total(self) -> DMatrix<f64> {
        DMatrix::from_iterator(
            self.d,
            self.d,
            self.entries.into_iter().map(|[sum, error]| sum + error),
        )
    }
}

/// Knuth's two-sum.
fn add([sum, error]: &mut [f64; 2], term: f64) {
    let rounded = *sum + term;
    let taken = rounded - *sum;
    *error += (*sum - (rounded - taken)) + (term - taken);
    *sum = rounded;
}
