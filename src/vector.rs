//! Arithmetic on slices, for everything outside the hot loops.

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// The product of `x` with a sparse vector, whose indices must lie within it.
#[inline]
pub(crate) fn sparse_dot(entries: &[(usize, f64)], x: &[f64]) -> f64 {
    entries.iter().map(|&(k, value)| value * x[k]).sum()
}

/// Adds `factor` × a sparse vector to `y`.
#[inline]
pub(crate) fn scatter(y: &mut [f64], factor: f64, entries: &[(usize, f64)]) {
    entries.iter().for_each(|&(k, value)| y[k] += factor * value);
}

pub(crate) fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

pub(crate) fn distance(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| (a - b) * (a - b)).sqrt()
}

/// y += factor · x
pub(crate) fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

/// y = factor · x
pub(crate) fn set_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y = factor * x);
}

/// Four partial sums, which the compiler can keep in vectors.
fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let len = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..len].as_chunks::<4>(), b[..len].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        (0..4).for_each(|k| sums[k] += term(a[k], b[k]));
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
}
