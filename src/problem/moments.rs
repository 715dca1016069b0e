//! Summing a log into A and C.

use nalgebra::{DMatrix, DMatrixView};

use super::sample::{Sample, Tracer, locate};
use crate::error::Result;
use crate::experience::Transitions;

/// Dense rows wait until there are this many, and are then added by matrix products.
const BATCH: usize = 128;

/// The running sums Σ w·e(φ − γφ′)ᵀ and Σ w·φφᵀ.
pub(super) struct Moments {
    a: DMatrix<f64>,
    c: DMatrix<f64>,
    gamma: f64,
    /// The waiting w·e, φ − γφ′, w·φ and φ, each with d numbers a row.
    waiting: [Vec<f64>; 4],
}

impl Moments {
    pub fn new(d: usize, gamma: f64) -> Self {
        Self {
            a: DMatrix::zeros(d, d),
            c: DMatrix::zeros(d, d),
            gamma,
            waiting: Default::default(),
        }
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
        let d = self.a.nrows();
        if 4 * phi.len() < d {
            for (columns, factor) in [(phi, *weight), (next, -self.gamma * weight)] {
                add_outer(&mut self.a, factor, trace, columns);
            }
            return add_outer(&mut self.c, *weight, phi, phi);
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
            let row = &mut self.waiting[which][start..];
            entries.iter().for_each(|&(k, value)| row[k] += factor * value);
        }
        if start + d == BATCH * d {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let (d, [trace, difference, weighted, phi]) = (self.a.nrows(), &self.waiting);
        let rows = trace.len() / d;
        for (sum, left, right) in [(&mut self.a, trace, difference), (&mut self.c, weighted, phi)] {
            let right = DMatrixView::from_slice(right, d, rows).transpose();
            sum.gemm(1.0, &DMatrixView::from_slice(left, d, rows), &right, 1.0);
        }
        self.waiting.iter_mut().for_each(Vec::clear);
    }

    /// (A, C).
    pub fn finish(mut self) -> (DMatrix<f64>, DMatrix<f64>) {
        self.flush();
        self.c.fill_upper_triangle_with_lower_triangle();
        (self.a, self.c)
    }
}

fn add_outer(sum: &mut DMatrix<f64>, factor: f64, rows: &[(usize, f64)], columns: &[(usize, f64)]) {
    for &(column, right) in columns {
        rows.iter().for_each(|&(row, left)| sum[(row, column)] += factor * left * right);
    }
}
