//! Both instruction sets against plain matrix arithmetic, at every size up to 70.

use nalgebra::{DMatrix, DVector};

use super::*;
use crate::Rng;

fn random(rng: &mut Rng, rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| rng.normal())
}

/// Each column as one padded row.
fn held(numbers: &[f64]) -> std::sync::Arc<Buffer> {
    let mut buffer = Buffer::zeros(numbers.len());
    buffer.copy_from_slice(numbers);
    buffer.into()
}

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
fn gemm_matches_the_sums_that_define_it() {
    let rng = &mut Rng::new(8);
    let small = (0..=70).map(|n| [n, 1 + n * 7 % 11, 1 + n * 5 % 47]);
    for (case, [rows, depth, columns]) in small.chain([[401, 9, 395], [50, 530, 45]]).enumerate() {
        let left = random(rng, rows, depth) / depth as f64;
        let right = random(rng, depth, columns);
        let start = random(rng, rows + 3, columns);
        let stored = [&left, &right].map(|matrix| [matrix.clone(), matrix.transpose()]);
        let view = |side: usize, turn: usize| {
            let view = View::new(stored[side][turn].as_slice(), stored[side][turn].nrows());
            if turn == 1 { view.transposed() } else { view }
        };
        for is_lower in [false, true] {
            let kept = |sum: DMatrix<f64>| if is_lower { sum.lower_triangle() } else { sum };
            let expected = kept(start.map_with_location(|i, j, entry| match i < rows {
                true => entry - 0.5 * (0..depth).map(|k| left[(i, k)] * right[(k, j)]).sum::<f64>(),
                false => entry,
            }));
            assert_paths_give(expected.as_slice(), |isa| {
                let mut sum = start.clone();
                let [left, right] = [view(0, case % 2), view(1, case / 2 % 2)];
                Gemm {
                    sum: sum.as_mut_slice(),
                    stride: rows + 3,
                    factor: -0.5,
                    left,
                    right,
                    is_lower,
                }
                .add(isa);
                kept(sum).as_slice().to_vec()
            });
        }
    }
}

#[test]
fn field_matches_matrix_arithmetic_and_fusing_changes_no_bit() {
    let rng = &mut Rng::new(2);
    // Agent 0 is left out of the block that is written. Every shape of tile has its turn.
    let tiles = (4..=32).step_by(4).flat_map(|d| (2..=8).map(move |agents| (d, agents)));
    let sizes = (1..=70).map(|d| (d, 2 + d % 13)).chain(tiles);
    for ((d, agents), shared) in sizes.flat_map(|size| [(size, false), (size, true)]) {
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
            Saddles::shared(&a[0], &c[0], 0.2, held(&b))
        } else {
            Saddles::own(&Vec::from_iter(&a), &Vec::from_iter(&c), 0.2, held(&b))
        };
        let mut links = Links::default();
        (1..=agents as u32).for_each(|source| links.push(0.7, [Link { source, weight: 0.3 }]));
        let mix = Mix { width, rows: &rows, remote: &rows[..width], links: &links };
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
            let target = Target { first: 1, next: &mut fused.0, sum: Some((2.0, &mut fused.1)) };
            saddles.descend(isa, &mix, (0.1, &[]), None, target);
            assert_eq!(apart, fused);
            field
        });
    }
}

#[test]
fn a_sprint_equals_its_rounds_in_separate_passes() {
    let rng = &mut Rng::new(5);
    for (d, isa) in (1..=70).flat_map(|d| [(d, Isa::best()), (d, Isa::PORTABLE)]) {
        let (agents, width) = (1 + d % 8, 2 * padded(d));
        let a: Vec<_> = (0..agents).map(|_| random(rng, d, d).symmetric_part()).collect();
        let (start, b) = (pad(&random(rng, d, 2 * agents)), pad(&random(rng, d, agents)));
        // Each agent hears from none to three others.
        let plans = [0, 1].map(|_| {
            let mut links = Links::default();
            for _ in 0..agents {
                let heard = (0..rng.below(4))
                    .map(|_| Link { source: rng.below(agents) as u32, weight: rng.uniform() });
                links.push(0.4, heard);
            }
            links
        });
        let turn = |t: usize| Turn {
            links: &plans[t % 2],
            step: 0.1 / t as f64,
            weight: (t > 1).then_some(t as f64),
            draws: &[],
        };
        let turns: Vec<_> = (1..=2 + d % 3).map(turn).collect();
        for saddles in [
            Saddles::shared(&a[0], &a[0], 0.2, held(&b)),
            Saddles::own(&Vec::from_iter(&a), &Vec::from_iter(&a), 0.2, held(&b)),
        ] {
            let mut apart = [0; 3].map(|_| Buffer::zeros(start.len()));
            apart[0].copy_from_slice(&start);
            let mut together = apart.clone();
            let [rows, next, sum] = &mut apart;
            for &Turn { links, step, weight, .. } in &turns {
                saddles.write(isa, 0, rows, next);
                let sum = weight.map(|weight| (weight, &mut sum[..]));
                Mix { width, rows, remote: &[], links }.apply(
                    isa,
                    Some(step),
                    Target { first: 0, next, sum },
                );
                std::mem::swap(rows, next);
            }
            let [rows, spare, sum] = &mut together;
            saddles.sprint(isa, &turns, [rows, spare], sum, None);
            assert_eq!(together.map(|table| table.to_vec()), apart.map(|table| table.to_vec()));
        }
    }
}

#[test]
fn a_sampled_round_matches_matrix_arithmetic() {
    let rng = &mut Rng::new(6);
    for (d, parts, has_traces) in
        (1..=70).flat_map(|d| [(d, 2, false), (d, 2, true), (d, 1, d % 2 == 0)])
    {
        let (batch, each) = (1 + d % 3, 2 + usize::from(has_traces));
        let (table, z) = (random(rng, d, 5 * each), random(rng, d, 2 * parts));
        let draw = |_| Draw {
            row: rng.below(5),
            weight: rng.uniform() / d as f64,
            ratio: rng.uniform(),
            reward: rng.normal(),
        };
        let draws: Vec<_> = (0..2 * batch).map(draw).collect();
        // Agent 1 alone is written, and hears agent 0.
        let (theta, omega) = (z.column(parts), z.column(2 * parts - 1));
        let mut field = [theta * if parts == 2 { 0.2 } else { 0.0 }, theta * 0.0];
        for &Draw { row, weight, ratio, reward } in &draws[batch..] {
            let [phi, change, trace] = [0, 1, 2 * (each - 2)].map(|k| table.column(row * each + k));
            let update = trace * (weight * ratio * (reward - change.dot(&theta)));
            field[0] +=
                if parts == 2 { change * (weight * ratio * trace.dot(&omega)) } else { -&update };
            field[1] += update + phi * (weight * phi.dot(&omega));
        }
        let expected = z.columns(0, parts) * 0.3 + z.columns(parts, parts) * 0.7
            - DMatrix::from_columns(&field[..parts]) * 0.1;
        let samples = Samples { rows: (*held(&pad(&table))).clone(), has_traces };
        let (saddles, rows, mut links) =
            (Saddles::sampled(samples, batch, [d, parts], 0.2), pad(&z), Links::default());
        (0..2).for_each(|_| links.push(0.7, [Link { source: 0, weight: 0.3 }]));
        let mix = Mix { width: parts * padded(d), rows: &rows, remote: &[], links: &links };
        assert_paths_give(&pad(&expected), |isa| {
            let mut next = vec![f64::NAN; mix.width];
            saddles.descend(
                isa,
                &mix,
                (0.1, &draws),
                None,
                Target { first: 1, next: &mut next, sum: None },
            );
            next
        });
    }
}

#[test]
fn a_tracking_round_matches_matrix_arithmetic() {
    let rng = &mut Rng::new(7);
    for d in 1..=70 {
        let (agents, half) = (2 + d % 9, padded(d));
        let [z, y, old] = [(); 3].map(|()| random(rng, d, 2 * agents));
        // Each hears the next one. The field is twice z.
        let p = DMatrix::from_fn(2 * agents, 2 * agents, |from, to| {
            0.7 * f64::from(from == to) + 0.3 * f64::from(from == (to + 2) % (2 * agents))
        });
        let next = (&z
            - DMatrix::from_fn(d, 2 * agents, |k, column| [0.1, 0.2][column % 2] * y[(k, column)]))
            * &p;
        let expected =
            [pad(&next), pad(&(&y * &p * 0.5 + &next * 2.0 - &old)), pad(&(&next * 2.0))].concat();
        let mut links = Links::default();
        (1..=agents).for_each(|next| {
            links.push(0.7, [Link { source: (next % agents) as u32, weight: 0.3 }])
        });
        assert_paths_give(&expected, |isa| {
            let ([mut z, mut y, mut gradient], mut messages) =
                ([&z, &y, &old].map(pad), vec![f64::NAN; 4 * agents * half]);
            offer(
                isa,
                [half, 2 * half],
                [&z, &y],
                [0.1, 0.2],
                (&vec![1; agents], &[]),
                &mut messages,
            );
            let mix = &Mix { width: 4 * half, rows: &messages, remote: &[], links: &links };
            let field = &mut |_, z: &[f64], _: &[f64], out: &mut [f64]| {
                crate::base::vector::set_scaled(out, 2.0, z)
            };
            Track {
                mix,
                first: 0,
                z: &mut z,
                y: &mut y,
                gradient: &mut gradient,
                held: None,
                is_equal: false,
                field,
            }
            .play(isa, half);
            [z, y, gradient].concat()
        });
    }
}

#[test]
#[cfg(target_arch = "aarch64")]
fn arm_takes_the_neon_path() {
    assert_eq!(Isa::best().name(), "neon");
}

#[test]
#[should_panic = "remote.len()"]
fn a_link_to_a_row_that_is_missing_is_not_followed() {
    let mut links = Links::default();
    links.push(1.0, [Link { source: 2, weight: 1.0 }]);
    let mix = Mix { width: 4, rows: &[0.0; 4], remote: &[0.0; 4], links: &links };
    mix.apply(Isa::best(), None, Target { first: 0, next: &mut [0.0; 4], sum: None });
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
        let mut links = Links::default();
        links.push(0.5, [Link { source: 1, weight: 0.2 }, Link { source: 2, weight: 0.3 }]);
        links.push(1.0, []);
        let mix = Mix { width, rows, remote, links: &links };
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

#[test]
fn cosines_are_the_system_s() {
    let rng = &mut Rng::new(7);
    let sizes = [1e-3, 1.0, 30.0, 9e5, 1e12];
    for (size, isa) in
        sizes.into_iter().flat_map(|size| [(size, Isa::best()), (size, Isa::PORTABLE)])
    {
        let mut angles = Vec::from_iter((0..9999).map(|_| size * (2.0 * rng.uniform() - 1.0)));
        angles.extend((-8..8).map(|k| f64::from(k) * std::f64::consts::FRAC_PI_2));
        let expected = Vec::from_iter(angles.iter().map(|angle| angle.cos()));
        cosines(isa, &mut angles);
        approx::assert_abs_diff_eq!(angles[..], expected[..], epsilon = 5e-16);
    }
}
