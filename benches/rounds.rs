//! The time of one round.

use divan::Bencher;
use dpeval::nalgebra::{DMatrix, DVector};
use dpeval::network::Graph;
use dpeval::{Problem, Rng, Solver};

fn main() {
    divan::main();
}

/// Agents, features, and whether the states are shared.
type Shape = (usize, usize, bool);

fn problem((agents, d, shared): Shape) -> Problem {
    let mut rng = Rng::new(0);
    let mut random = |_| DMatrix::from_fn(d, d, |_, _| rng.normal()) / (2.0 * (d as f64).sqrt());
    let (copies, one) = (if shared { 1 } else { agents }, DMatrix::identity(d, d));
    let a = (0..copies).map(&mut random).map(|m| m + &one).collect();
    let c = (0..copies).map(&mut random).map(|m| &m * m.transpose() + &one / 2.0).collect();
    let b = (0..agents).map(|_| DVector::from_fn(d, |_, _| rng.normal())).collect();
    Problem::from_matrices(a, b, c, 0.2).unwrap()
}

#[divan::bench(args = [(6, 16, true), (6, 16, false), (256, 16, true), (256, 16, false), (64, 64, true), (64, 64, false), (37, 23, false), (10_000, 16, true)], min_time = 0.3)]
fn primal_dual(bencher: Bencher, shape: Shape) {
    let (problem, network) = (problem(shape), Graph::ring(shape.0).unwrap());
    let mut solver = Solver::builder(&problem, &network).threads(1).build().unwrap();
    bencher.bench_local(|| solver.step().unwrap());
}
