//! Both instruction sets against plain matrix arithmetic, at every size up to 70.

use nalgebra::{DMatrix, DVector};

use super::*;
use crate::Rng;

fn random(rng: &mut Rng, rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| rng.normal())
}

/// Each column as one padded row.
fn pad(columns: &DMatrix<f64>) -> Vec<f64> {
    columns.clone().resize_vertically(padded(columns.nrows()), 0.0).as_slice().to_vec()
}

fn assert_paths_give(expected: &[f64], run: impl Fn(Isa) -> Vec<f64>) {
    let (fast, portable) = (run(Isa::best()), run(Isa::PORTABLE));
    approx::assert_abs_diff_eq!(&portable[..], expected, epsilon = 1e-12);
    approx::assert_abs_diff_eq!(&fast[..], &portable[..], epsilon = 1e-12);
}

#[test]
fn product_matches_matrix_arithmetic() {
    let rng = &mut Rng::new(1);
    for d in 1..=70 {
        let agents = 1 + d % 13;
        let (m, x, base) = (random(rng, d, d), random(rng, d, agents), random(rng, d, agents));
        let product = Product::new(d, d, |k, column| m[(k, column)]);
        let (rows, bases, stride) = (pad(&x), pad(&base), padded(d));
        assert_paths_give(&pad(&(m.tr_mul(&x) + base * 0.3)), |isa| {
            let mut out = vec![f64::NAN; rows.len()];
            let base = (0.3, Rows { numbers: &bases, stride });
            product.apply(isa, Rows { numbers: &rows, stride }, base, &mut out);
            out
        });
    }
}

#[test]
fn saddle_matches_matrix_arithmetic() {
    let rng = &mut Rng::new(2);
    for d in 1..=70 {
        let a: Vec<_> = (0..3).map(|_| random(rng, d, d)).collect();
        let c: Vec<_> = (0..3).map(|_| random(rng, d, d).symmetric_part()).collect();
        let (z, b) = (random(rng, d, 4), random(rng, d, 2));
        let field = |i: usize| -> [DVector<f64>; 2] {
            let (theta, omega, a, c) = (z.column(2 * i), z.column(2 * i + 1), &a[i + 1], &c[i + 1]);
            [a.tr_mul(&omega) + theta * 0.2, b.column(i) + c * omega - a * theta]
        };
        let expected = pad(&DMatrix::from_columns(&[field(0), field(1)].concat()));
        assert_paths_give(&expected, |isa| {
            let mut out = vec![f64::NAN; expected.len()];
            Saddles::new(&a, &c, 0.2).apply(isa, 1, &pad(&z), &pad(&b), &mut out);
            out
        });
    }
}

#[test]
fn mix_matches_matrix_arithmetic() {
    let rng = &mut Rng::new(3);
    for d in 1..=70 {
        let (x, field, sum) = (random(rng, d, 3), random(rng, d, 2), random(rng, d, 2));
        let p = DMatrix::from_column_slice(3, 2, &[0.5, 0.2, 0.3, 0.0, 1.0, 0.0]);
        let expected =
            [pad(&(&x * p - &field * 0.1)), pad(&(&sum + x.columns(0, 2) * 2.0))].concat();
        let (width, all) = (padded(d), pad(&x));
        let (rows, remote) = all.split_at(2 * width);
        let links = [Link { source: 1, weight: 0.2 }, Link { source: 2, weight: 0.3 }];
        let mix = Mix { width, rows, remote, own: &[0.5, 1.0], starts: &[0, 2, 2], links: &links };
        assert_paths_give(&expected, |isa| {
            let (mut next, mut sum) = (pad(&field), pad(&sum));
            mix.apply(isa, 0, Some(0.1), Some((2.0, &mut sum)), &mut next);
            [next, sum].concat()
        });
    }
}
