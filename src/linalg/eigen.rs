//! The spectrum of a symmetric matrix: reflections make it tridiagonal, and QR steps with Wilkinson's shift diagonal.

use nalgebra::DMatrix;

use crate::base::vector::{add_scaled, dot, largest, norm};
use crate::kernel::{Isa, reflect};

/// Beside a largest entry of 1, an entry below this changes no digit of an eigenvalue, and could only underflow.
const NEGLIGIBLE: f64 = 1e-30;

/// The eigenvalues of a symmetric matrix, in rising order; `None` if they cannot be trusted.
pub(crate) fn eigenvalues(matrix: &DMatrix<f64>) -> Option<Vec<f64>> {
    spectrum(matrix, 0).map(|found| found.0)
}

/// The same, with a column for each one's vector.
pub(crate) fn eigenvectors(matrix: &DMatrix<f64>) -> Option<(Vec<f64>, DMatrix<f64>)> {
    spectrum(matrix, matrix.nrows())
}

/// The vectors have `height` rows: all of them, or none.
fn spectrum(matrix: &DMatrix<f64>, height: usize) -> Option<(Vec<f64>, DMatrix<f64>)> {
    let d = matrix.nrows();
    let scale = Some(largest(matrix.as_slice())).filter(|scale| scale.is_finite())?;
    let mut scaled = matrix.map(|x| if x.abs() > NEGLIGIBLE * scale { x / scale } else { 0.0 });
    let trace = scaled.trace();
    let size = norm(scaled.as_slice());
    let beside = tridiagonalise(scaled.as_mut_slice(), d);
    let mut values = Vec::from_iter((0..d).map(|k| scaled[(k, k)]));
    let mut vectors = DMatrix::identity(height, d);
    for k in (1..height).rev() {
        let reflection = &scaled.as_slice()[(k - 1) * d + k..k * d];
        for column in vectors.as_mut_slice()[k * d..].chunks_mut(d) {
            reflect(Isa::best(), reflection, -1.0, &mut column[k..]);
        }
    }
    diagonalise(&mut values, beside, vectors.as_mut_slice())?;
    // Guarantees rest on these, so they must keep the trace and the Frobenius norm. NaN does not.
    let gaps = [values.iter().sum::<f64>() - trace, norm(&values) - size];
    gaps.iter().all(|gap| gap.abs() <= 1e-13 * d as f64 * size).then_some(())?;
    let mut order = Vec::from_iter(0..d);
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let vectors = DMatrix::from_fn(height, d, |row, k| vectors[(row, order[k])]);
    Some((order.iter().map(|&k| values[k] * scale).collect(), vectors))
}

/// Returns the entries beside the diagonal. Below the diagonal of each column it leaves the v of its reflection I − vvᵀ.
fn tridiagonalise(numbers: &mut [f64], d: usize) -> Vec<f64> {
    let mut beside = Vec::new();
    for k in 1..d {
        let (v, rest) = numbers[(k - 1) * d + k..].split_at_mut(d - k);
        let length = norm(v).copysign(v[0]);
        if norm(&v[1..]) < NEGLIGIBLE {
            beside.push(v[0]);
            v.fill(0.0);
            continue;
        }
        beside.push(-length);
        v[0] += length;
        let factor = (length * v[0]).sqrt().recip();
        v.iter_mut().for_each(|entry| *entry *= factor);
        // The rest loses vwᵀ + wvᵀ, with w = Mv − (vᵀMv/2)v. Only its lower half is kept.
        let mut w = vec![0.0; v.len()];
        for (j, column) in rest.chunks(d).enumerate() {
            w[j] += dot(&column[k + j..], &v[j..]);
            add_scaled(&mut w[j + 1..], v[j], &column[k + j + 1..]);
        }
        let half = 0.5 * dot(v, &w);
        add_scaled(&mut w, -half, v);
        for (j, column) in rest.chunks_mut(d).enumerate() {
            let (own_v, own_w) = (v[j], w[j]);
            for (entry, (v, w)) in column[k + j..].iter_mut().zip(v[j..].iter().zip(&w[j..])) {
                *entry -= v * own_w + w * own_v;
            }
        }
    }
    beside
}

/// Turns the diagonal into the eigenvalues, and rotates the columns of `vectors` along.
fn diagonalise(diagonal: &mut [f64], mut beside: Vec<f64>, vectors: &mut [f64]) -> Option<()> {
    let height = vectors.len() / diagonal.len().max(1);
    let mut last = beside.len();
    // An eigenvalue takes about two steps.
    for _ in 0..=30 * diagonal.len() {
        let is_split = |k: usize| {
            let neighbours = diagonal[k - 1].abs() + diagonal[k].abs();
            beside[k - 1].abs() <= 0.5 * f64::EPSILON * neighbours.max(1e-6)
        };
        let Some(open) = (1..=last).rev().find(|&k| !is_split(k)) else { return Some(()) };
        last = open;
        let first = (1..last).rev().find(|&k| is_split(k)).unwrap_or(0);
        let gap = 0.5 * (diagonal[last - 1] - diagonal[last]);
        let corner = beside[last - 1];
        let shift = diagonal[last] - corner * corner / (gap + gap.hypot(corner).copysign(gap));
        // Each rotation clears the bulge that the one before left, and leaves its own a row lower.
        let mut lead = diagonal[first] - shift;
        let mut bulge = beside[first];
        for k in first..last {
            let length = lead.hypot(bulge);
            let [cos, sin] =
                if length > 0.0 { [lead / length, bulge / length] } else { [1.0, 0.0] };
            if k > first {
                beside[k - 1] = length;
            }
            let moved = sin * (diagonal[k + 1] - diagonal[k]) + 2.0 * cos * beside[k];
            diagonal[k] += sin * moved;
            diagonal[k + 1] -= sin * moved;
            beside[k] = cos * moved - beside[k];
            lead = beside[k];
            if k + 1 < last {
                bulge = sin * beside[k + 1];
                beside[k + 1] *= cos;
            }
            let (own, next) = vectors[k * height..(k + 2) * height].split_at_mut(height);
            for (own, next) in own.iter_mut().zip(next) {
                (*own, *next) = (cos * *own + sin * *next, cos * *next - sin * *own);
            }
        }
    }
    None
}
