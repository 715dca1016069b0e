//! The time of each method's round, of the audit, and of getting from a file to statistics.

use divan::Bencher;
use divan::counter::ItemsCount;
use dpeval::bounds::Audit;
use dpeval::features::FeatureSpec;
use dpeval::io::read_log;
use dpeval::nalgebra::{DMatrix, DVector};
use dpeval::network::Graph;
use dpeval::solver::{Builder, Loss, Observer};
use dpeval::{Experience, Method, Problem, Rng, Solver, Step};

fn main() {
    divan::main();
}

/// Agents, features, and whether the states are shared.
type Shape = (usize, usize, bool);

const SHAPES: [Shape; 8] = [
    (6, 16, true),
    (6, 16, false),
    (256, 16, true),
    (256, 16, false),
    (64, 64, true),
    (64, 64, false),
    (37, 23, false),
    (10_000, 16, true),
];
const LOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/logs/mountain_car.csv");

fn problem((agents, d, shared): Shape, rho: f64) -> Problem {
    let mut rng = Rng::new(0);
    let mut random = |_| DMatrix::from_fn(d, d, |_, _| rng.normal()) / (2.0 * (d as f64).sqrt());
    let (copies, one) = (if shared { 1 } else { agents }, DMatrix::identity(d, d));
    let a = (0..copies).map(&mut random).map(|m| m + &one).collect();
    let c = (0..copies).map(&mut random).map(|m| &m * m.transpose() + &one / 2.0).collect();
    let b = (0..agents).map(|_| DVector::from_fn(d, |_, _| rng.normal())).collect();
    Problem::from_matrices(a, b, c, rho).unwrap()
}

fn round(
    bencher: Bencher,
    shape: Shape,
    rho: f64,
    set_up: for<'a> fn(Builder<'a, Solver<'a>>) -> Builder<'a, Solver<'a>>,
) {
    let (problem, network) = (problem(shape, rho), Graph::ring(shape.0).unwrap());
    let mut solver = set_up(Solver::builder(&problem, &network).threads(1)).build().unwrap();
    bencher.bench_local(|| solver.step().unwrap());
}

#[divan::bench(args = SHAPES, min_time = 0.3)]
fn primal_dual(bencher: Bencher, shape: Shape) {
    round(bencher, shape, 0.2, |builder| builder);
}

#[divan::bench(args = SHAPES, min_time = 0.3)]
fn primal_dual_portable(bencher: Bencher, shape: Shape) {
    round(bencher, shape, 0.2, |builder| builder.portable());
}

#[divan::bench(args = SHAPES, min_time = 0.3)]
fn tracking(bencher: Bencher, shape: Shape) {
    round(bencher, shape, 0.2, |builder| builder.method(Method::Tracking).step(Step::Fixed(0.01)));
}

#[divan::bench(args = SHAPES, min_time = 0.3)]
fn statistics(bencher: Bencher, shape: Shape) {
    round(bencher, shape, 0.2, |builder| builder.method(Method::Statistics));
}

#[divan::bench(args = &SHAPES[..4], min_time = 0.3)]
fn statistics_under_loss(bencher: Bencher, shape: Shape) {
    round(bencher, shape, 0.2, |builder| {
        builder.method(Method::Statistics).loss(Loss::Probability(0.3))
    });
}

#[divan::bench(args = SHAPES.into_iter().filter(|shape| shape.2), min_time = 0.3)]
fn admm(bencher: Bencher, shape: Shape) {
    round(bencher, shape, 0.2, |builder| builder.method(Method::Admm));
}

#[divan::bench(args = SHAPES, min_time = 0.3)]
fn td(bencher: Bencher, shape: Shape) {
    round(bencher, shape, 0.0, |builder| builder.method(Method::Td));
}

#[divan::bench(args = &SHAPES[..4], min_time = 0.3)]
fn primal_dual_with_audit(bencher: Bencher, shape: Shape) {
    let (problem, network) = (problem(shape, 0.2), Graph::ring(shape.0).unwrap());
    let mut solver = Solver::builder(&problem, &network).threads(1).build().unwrap();
    let mut audit = Audit::new(&mut solver).unwrap();
    bencher.bench_local(|| solver.step().map(|()| audit.observe(&solver)).unwrap());
}

fn car(features: &str) -> (Experience, Box<dyn dpeval::features::FeatureMap>) {
    let experience =
        Experience::split_rows(&read_log(LOG).unwrap().into_transitions().unwrap(), 6).unwrap();
    let features = features.parse::<FeatureSpec>().unwrap().build(&experience.ranges()).unwrap();
    (experience, features)
}

#[divan::bench(args = ["rbf:4x4", "tiles:8x8", "tiles:112x112"], min_time = 0.3)]
fn online(bencher: Bencher, features: &str) {
    let ((experience, features), network) = (car(features), Graph::ring(6).unwrap());
    let stream = Problem::builder(&features).discount(0.9).replayed(&experience).unwrap();
    let mut solver = Solver::online(stream, &network).threads(1).build().unwrap();
    bencher.bench_local(|| solver.step().unwrap());
}

#[divan::bench(args = ["rbf:4x4", "rbf:8x8", "tiles:8x8"], min_time = 0.3)]
fn building_statistics(bencher: Bencher, features: &str) {
    let (experience, features) = car(features);
    let rows: usize = experience.logs().iter().map(|log| log.len()).sum();
    bencher
        .counter(ItemsCount::new(rows))
        .bench_local(|| Problem::builder(&features).discount(0.9).build(&experience).unwrap());
}

#[divan::bench(min_time = 0.3)]
fn reading_a_log(bencher: Bencher) {
    let rows = read_log(LOG).unwrap().into_transitions().unwrap().len();
    bencher.counter(ItemsCount::new(rows)).bench_local(|| read_log(LOG).unwrap());
}
