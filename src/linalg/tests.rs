//! Each factorisation against a matrix whose answer is known by construction.

use approx::assert_abs_diff_eq;
use nalgebra::DMatrix;

use super::elimination::Pivots;
use super::multifrontal::SparseLu;
use super::*;
use crate::Rng;

const SIZES: [usize; 9] = [1, 2, 7, 9, 31, 33, 64, 101, 230];

fn random(rng: &mut Rng, rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| rng.normal())
}

#[test]
fn dense_factors_give_back_what_was_multiplied() {
    let rng = &mut Rng::new(1);
    for d in SIZES {
        let matrix = random(rng, d, d);
        let x = random(rng, d, 1 + d % 12);
        assert_abs_diff_eq!(
            Lu::new(matrix.clone()).unwrap().solve(&(&matrix * &x)),
            x,
            epsilon = 1e-10
        );
        let mut root = matrix.lower_triangle() / d as f64;
        root.fill_diagonal(2.0);
        let square = &root * root.transpose();
        assert_abs_diff_eq!(cholesky(square.lower_triangle()).unwrap(), root, epsilon = 1e-14);
        let mut image = &square * &x;
        solve_lower(&root, false, &mut image);
        solve_lower(&root, true, &mut image);
        assert_abs_diff_eq!(image, x, epsilon = 1e-13);
        assert!(cholesky(square - DMatrix::identity(d, d) * 4.01).is_none());
        assert!(inverse(&matrix.remove_column(0).insert_column(d / 2, 0.0)).is_none());
    }
}

#[test]
fn repeated_and_graded_eigenvalues_are_found_with_their_vectors() {
    let rng = &mut Rng::new(2);
    let spectra: [fn(usize) -> f64; 4] =
        [|_| 0.0, |k| (k / 5) as f64 - 3.0, |k| -1e-3f64.powi(k as i32), |k| (k as f64).sqrt()];
    for (d, spectrum) in SIZES.into_iter().flat_map(|d| spectra.map(|spectrum| (d, spectrum))) {
        let expected = Vec::from_iter((0..d).map(spectrum));
        let diagonal = |values: &[f64]| DMatrix::from_partial_diagonal(d, d, values);
        let rotation = random(rng, d, d).qr().q();
        let matrix = (&rotation * diagonal(&expected) * rotation.transpose()).symmetric_part();
        let (values, vectors) = eigenvectors(&matrix).unwrap();
        assert_abs_diff_eq!(values[..], expected[..], epsilon = 1e-12);
        assert_abs_diff_eq!(&matrix * &vectors, &vectors * diagonal(&values), epsilon = 1e-12);
        assert_abs_diff_eq!(vectors.tr_mul(&vectors), DMatrix::identity(d, d), epsilon = 1e-13);
        assert_eq!(eigenvalues(&matrix), Some(values));
    }
}

#[test]
fn sparse_factors_solve_systems_whose_diagonal_is_no_use() {
    let rng = &mut Rng::new(3);
    for (d, blocks) in SIZES.into_iter().flat_map(|d| [(d, 1), (4 * d, 1), (4 * d, 2)]) {
        // Each row is ruled by one entry, in a random column.
        let mut columns = Vec::from_iter(0..d);
        rng.shuffle(&mut columns);
        let row = |k| [(k, columns[k], 2.0), (k, k, 1e-12), (k, rng.below(d), rng.uniform())];
        let matrix = Sparse::new(d, (0..d).flat_map(row));
        let factors = SparseLu::new(&matrix, blocks, Pivots::Largest).unwrap();
        let x = random(rng, d, 1);
        for transposed in [false, true] {
            let mut image = vec![0.0; d];
            matrix.add_product(transposed, 1.0, x.as_slice(), &mut image);
            factors.solve(transposed, &mut image);
            assert_abs_diff_eq!(image[..], x.as_slice(), epsilon = 1e-11);
        }
    }
}

#[test]
fn diagonal_pivots_count_the_eigenvalues_of_a_torus_above_a_shift() {
    let side: usize = 30;
    let wave = |k: usize| 2.0 * (std::f64::consts::TAU * k as f64 / side as f64).cos();
    for shift in [-3.3, 0.7, 3.9] {
        let links = (0..side * side).flat_map(|k| {
            [
                (k, k, -shift),
                (k, (k + side) % side.pow(2), 1.0),
                (k, k / side * side + (k + 1) % side, 1.0),
            ]
        });
        let factors = SparseLu::new(&Sparse::mirrored(side * side, links), 1, Pivots::Diagonal);
        let above = (0..side * side).filter(|k| wave(k / side) + wave(k % side) > shift);
        assert_eq!(factors.unwrap().positive_pivots(), above.count());
    }
}
