//! Against Assumption 1, Lemmas 1 and 2, and Theorem 1.

use dpeval::bounds::Statement;
use dpeval::bounds::printed::{self, Printed};
use dpeval::bounds::{self, Constants, Geometric, MixingFactor, lemma_1, mixing_constant};
use dpeval::network::{Diagnosis, Graph, Periodic, Sequence, transition_matrix};
use dpeval::{Solver, Step};

use super::trace::*;
use crate::cases::*;
use crate::common::*;

/// The largest |Φ(t, 1)_ji − 1/N|.
fn deviation(network: &dyn Sequence, sigma: f64, t: u64) -> f64 {
    let product = transition_matrix(network, sigma, t, 1).unwrap();
    product.add_scalar(-1.0 / network.agents() as f64).amax()
}

fn sharp(network: &Graph, sigma: f64) -> (MixingFactor, f64) {
    let p = Diagnosis::of(network).unwrap().smallest_entry(sigma).unwrap();
    (MixingFactor::sharp(network.agents(), 1, p).unwrap(), p)
}

#[track_caller]
fn only_the_printed_pair_fails(network: &Graph, sigma: f64, t: u64, figures: [f64; 2]) {
    let (observed, o) = (deviation(network, sigma, t), network.edges()[0].weight);
    assert_fails(observed, lemma_1(printed::lemma_1_pair(o, 1).unwrap(), t - 1), figures);
    let (sharp, p) = sharp(network, sigma);
    for pair in [sharp.geometric(), Geometric::nedic_ozdaglar(network.agents(), 1, p).unwrap()] {
        assert!(observed <= lemma_1(pair, t - 1), "{pair:?}");
    }
}

#[test]
fn x1_a_small_gain() {
    only_the_printed_pair_fails(&pair(0.5), 0.01, 6, [0.47074, 0.375]);
}

#[test]
fn x2_a_small_diagonal() {
    only_the_printed_pair_fails(&pair(0.9), 1.0, 4, [0.2048, 0.0422222]);
}

#[test]
fn x3_a_ring_of_four() {
    let ring = Graph::new(4, (0..4).map(|i| (i, (i + 1) % 4, 0.5))).unwrap();
    only_the_printed_pair_fails(&ring, 1.0, 12, [0.0078125, 0.00585938]);
}

/// Two graphs of weight ½ whose union is balanced, though neither is. Nothing corrected accepts them.
fn unbalanced(agents: usize, rounds: [&[(usize, usize)]; 2]) -> Periodic {
    let graph = |links: &[(usize, usize)]| {
        Graph::new(agents, links.iter().map(|&(from, to)| (from, to, 0.5))).unwrap()
    };
    let network = Periodic::new(rounds.map(graph)).unwrap();
    assert_refused(mixing_constant(&network, 1.0), &["unbalanced"]);
    let problem = scalar(&vec![0.0; agents], 1.0);
    assert_refused(Solver::builder(&problem, &network).sigma(1.0).build(), &["unbalanced"]);
    network
}

#[test]
fn x4_only_the_union_is_balanced() {
    let network = unbalanced(2, [&[(1, 0)], &[(0, 1)]]);
    let bound = lemma_1(printed::lemma_1_pair(0.5, 2).unwrap(), 31);
    assert_fails(deviation(&network, 1.0, 32), bound, [0.166667, 0.154308]);

    let case = Case::new(&[0.0; 2], Step::Fixed(0.01), 1).starting(&[0.0, 1.0], &[0.0; 2]);
    let (trace, y) = (case.run_unchecked(&network), column(&[0.0; 2]));
    let bound = bounds::lemma_3(&trace.round(0, 1, &y)).unwrap();
    assert_fails(trace.twice_regret(1, &y), bound, [1.0, -59.5808]);

    let network = unbalanced(3, [&[(1, 0), (2, 1)], &[(0, 2)]]);
    let case = Case::new(&[1.0, -2.0, 1.0], Step::InverseSqrt(0.5), 100_000);
    let trace = case.run_unchecked(&network);
    assert_eq!(case.problem().exact().unwrap().theta(), [0.0]);
    assert_close(trace.z[100_000][0].as_slice(), &[-0.10001, -0.10001, -0.09998], 5e-6);
    assert_close(trace.average(0).as_slice(), &[-0.1001, -0.1001, -0.0998], 5e-5);
}

#[test]
fn x5_a_small_gain_reaches_theorem_1() {
    for (step, consensus, total) in [
        (constant(1e-3, 1000), [0.630819, 0.0482812], [892.112, 100.562]),
        (Step::InverseSqrt(1e-3), [0.609247, 0.0511623], [861.606, 106.325]),
    ] {
        let case = Case::new(&[0.0; 2], step, 1000).starting(&[1.0, -1.0], &[0.0; 2]);
        let case = Case { sigma: 1e-3, ..case };
        let (trace, block) = (case.run(), constants(1.0, 1.0));
        assert_eq!(trace.largest(0, Column::amax), [1.0, 1.0]);
        let bounds = |block| {
            let sum = printed::lemma_2(block, &step, 1000).unwrap();
            let scheduled = printed::lemma_2_scheduled(block, step, 1000).unwrap();
            (printed::theorem_1(block, step, 1000).unwrap(), scheduled, sum)
        };
        let (first, scheduled, sum) = bounds(&block);
        assert_fails(trace.printed_consensus(), first, consensus);
        assert_fails(trace.total(0), scheduled, total);
        if matches!(step, Step::Constant { .. }) {
            assert_fails(trace.total(0), sum, [892.112, 100.561]);
        }
        let valid = Printed { pair: sharp(&case.network, 1e-3).0.geometric(), ..block };
        let (first, scheduled, sum) = bounds(&valid);
        assert!(trace.printed_consensus() <= first && trace.total(0) <= scheduled.min(sum));
        assert_corrected(&case.audit(), Statement::Theorem1);
    }
}

#[test]
fn x6_a_long_path() {
    let (agents, rounds, o) = (150, 20_000, 1.0 / 3.0);
    let network =
        Graph::new(agents, (1..agents).flat_map(|i| [(i - 1, i, o), (i, i - 1, o)])).unwrap();
    let halves: Vec<_> = (0..agents).map(|i| if i < 75 { 1.0 } else { -1.0 }).collect();
    let (zero, gamma) = (vec![0.0; agents], sharp(&network, 1.0).0.mixing_constant());
    for (step, figures) in [
        (constant(1e-6, rounds), [0.398495, 0.270003]),
        (Step::InverseSqrt(1e-6), [0.398441, 0.270076]),
    ] {
        let case = Case::new(&zero, step, rounds).starting(&halves, &zero);
        let trace = Case { network: network.clone(), ..case }.run();
        let block =
            Printed { agents, pair: printed::lemma_1_pair(o, 1).unwrap(), x0: 1.0, g0: 1.0 };
        let observed = trace.printed_consensus();
        assert_fails(observed, printed::theorem_1(&block, step, rounds).unwrap(), figures);

        let [radius, gradient] = trace.largest(0, Column::norm);
        let block =
            Constants { radius, gradient, saddle_gradient: 0.0, first_disagreement: radius };
        let total = bounds::lemma_2_scheduled(gamma, &block, step, rounds).unwrap();
        assert!(observed <= bounds::theorem_1(agents, total, rounds).unwrap());
    }
}

#[test]
fn x7a_the_shifted_average() {
    let case = Case::new(&[0.0; 2], Step::Fixed(0.1), 1).starting(&[1.0, -1.0], &[0.0; 2]);
    let trace = case.run();
    let second = &trace.z[1][0];
    assert_fails(trace.printed_consensus(), second.add_scalar(-second.mean()).amax(), [1.0, 0.1]);
    assert_corrected(&case.audit(), Statement::Theorem1);
}

#[test]
fn x18_the_exponent_in_36() {
    let (step, rounds) = (Step::InverseSqrt(0.01), 20_000);
    let case = Case { network: pair(0.05), ..Case::new(&[1.0, -1.0], step, rounds) };
    let block = Printed { pair: printed::lemma_1_pair(0.05, 1).unwrap(), ..constants(1e-6, 1.0) };
    let trace = case.run();
    assert!(trace.largest(1, Column::amax)[1] <= block.g0);
    let bound = printed::equation_36_first_line(&block, &step, rounds).unwrap();
    assert_fails(trace.total(1), bound, [39.6597, 16.0152]);
    assert!(trace.total(1) <= printed::lemma_2(&block, &step, rounds).unwrap());
    assert_corrected(&case.audit(), Statement::Lemma2);
}
