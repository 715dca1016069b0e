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
        assert_paths_give(&pad(&(m.tr_mul(&x) - &base)), |isa| {
            let mut out = vec![f64::NAN; agents * padded(d)];
            product.apply(isa, &pad(&x), &pad(&base), &mut out);
            out
        });
    }
}

#[test]
fn field_matches_matrix_arithmetic_and_fusing_changes_no_bit() {
    let rng = &mut Rng::new(2);
    for (d, shared) in (1..=70).flat_map(|d| [(d, false), (d, true)]) {
        // Agent 0 is left out of the block that is written.
        let agents = 2 + d % 13;
        let a: Vec<_> = (0..agents).map(|_| random(rng, d, d)).collect();
        let c: Vec<_> = (0..agents).map(|_| random(rng, d, d).symmetric_part()).collect();
        let (z, b) = (random(rng, d, 2 * agents), random(rng, d, agents));
        let field = |i: usize| -> [DVector<f64>; 2] {
            let (theta, omega, own) =
                (z.column(2 * i), z.column(2 * i + 1), if shared { 0 } else { i });
            [a[own].tr_mul(&omega) + theta * 0.2, b.column(i) + &c[own] * omega - &a[own] * theta]
        };
        let expected =
            pad(&DMatrix::from_columns(&(1..agents).flat_map(field).collect::<Vec<_>>()));
        let (rows, b, width) = (pad(&z), pad(&b), 2 * padded(d));
        let saddles = if shared {
            Saddles::shared(&a[0], &c[0], 0.2, &b)
        } else {
            Saddles::own(&a, &c, 0.2, &b)
        };
        let links: Vec<_> =
            (1..=agents as u32).map(|source| Link { source, weight: 0.3 }).collect();
        let (own, starts): (_, Vec<_>) = (vec![0.7; agents], (0..=agents as u32).collect());
        let mix = Mix {
            width,
            rows: &rows,
            remote: &rows[..width],
            own: &own,
            starts: &starts,
            links: &links,
        };
        assert_paths_give(&expected, |isa| {
            let mut field = vec![f64::NAN; expected.len()];
            saddles.write(isa, 1, &rows[width..], &mut field);
            let [mut apart, mut fused] = [0, 1].map(|_| (field.clone(), vec![1.0; field.len()]));
            mix.apply(
                isa,
                Some(0.1),
                Target { first: 1, next: &mut apart.0, sum: Some((2.0, &mut apart.1)) },
            );
            fused.0.fill(f64::NAN);
            let target =
                &mut Target { first: 1, next: &mut fused.0, sum: Some((2.0, &mut fused.1)) };
            saddles.descend(isa, &mix, 0.1, target, d % 2 == 0);
            assert_eq!(apart, fused);
            field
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
            mix.apply(
                isa,
                Some(0.1),
                Target { first: 0, next: &mut next, sum: Some((2.0, &mut sum)) },
            );
            [next, sum].concat()
        });
    }
}

#[test]
fn the_largest_norm_is_found_and_nan_is_not_hidden() {
    let rng = &mut Rng::new(4);
    for d in 1..=70 {
        let mut x = random(rng, d, 5);
        let expected = x.column_iter().map(|row| row.norm()).fold(0.0, f64::max);
        assert_paths_give(&[expected], |isa| vec![largest_norm(isa, &pad(&x), padded(d))]);
        x[d] = f64::NAN;
        assert_eq!(largest_norm(Isa::best(), &pad(&x), padded(d)), f64::INFINITY);
    }
}
