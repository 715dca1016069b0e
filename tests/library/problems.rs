use dpeval::experience::{Ending, Transition, Transitions};
use dpeval::features::{Columns, FeatureMap, Tabular};
use dpeval::nalgebra::{DMatrix, DVector, dmatrix, dvector};
use dpeval::problem::{Estimates, Weighting};
use dpeval::{Experience, Problem, Rng};
use proptest::prelude::*;

use crate::common::*;

fn steps(rows: &[(f64, f64, f64, Ending)]) -> Transitions {
    let mut log = Transitions::new();
    for &(s, r, next, ending) in rows {
        log.push(Transition::new(&[s], r, &[next]).with_ending(ending)).unwrap();
    }
    log
}

#[test]
fn statistics_by_hand_with_both_weightings() {
    let first = steps(&[
        (1.0, 2.0, 4.0, Ending::Continuing),
        (4.0, 1.0, 2.0, Ending::Truncated),
        (2.0, 3.0, 9.0, Ending::Terminated),
    ]);
    let experience =
        Experience::own_states(vec![first, steps(&[(3.0, 1.0, 2.0, Ending::Continuing)])]).unwrap();
    let features = Columns::new(1).unwrap();
    // Sums of agent 0: A = 1(1 − 2) + 4(4 − 1) + 2·2 = 15, b = 2 + 4 + 6, C = 21. Agent 1: 6, 3, 9.
    for (weighting, divisors) in [(Weighting::Agents, [3.0, 1.0]), (Weighting::Samples, [2.0, 2.0])]
    {
        let problem = Problem::builder(&features)
            .discount(0.5)
            .weighting(weighting)
            .build(&experience)
            .unwrap();
        for (agent, sums) in [[15.0, 12.0, 21.0], [6.0, 3.0, 9.0]].into_iter().enumerate() {
            let (a, b, c) = problem.statistics(agent).unwrap();
            assert_close(&[a[0], b[0], c[0]], &sums.map(|sum| sum / divisors[agent]), 1e-14);
        }
    }
}

#[test]
fn every_way_to_share_a_log_has_the_pooled_answer() {
    let (log, (whole, features)) = (log("mountain_car"), team(LOGS[0].0, LOGS[0].1, 1));
    let builder = Problem::builder(&features).discount(0.9);
    let expected = builder.build(&whole).unwrap().exact().unwrap().theta().to_vec();
    let column = |sign: f64| (0..log.len()).map(|row| -1.0 + sign * (row % 3) as f64).collect();
    for experience in [
        Experience::split_rows(&log, 7),
        Experience::split_episodes(&log, 4),
        Experience::split_rewards(log.clone(), 5, 3),
        Experience::shared_states(log.clone(), vec![column(1.0), column(-1.0)]),
    ] {
        for problem in [
            builder.build(experience.as_ref().unwrap()),
            builder.pooled(experience.as_ref().unwrap()),
        ] {
            assert_close(problem.unwrap().exact().unwrap().theta(), &expected, 1e-9);
        }
    }
}

/// Hides that a map is sparse.
struct Dense<'a>(&'a dyn FeatureMap);

impl FeatureMap for Dense<'_> {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn encode(&self, observation: &[f64], phi: &mut [f64]) {
        self.0.encode(observation, phi);
    }
}

#[test]
fn sparse_and_dense_encodings_give_the_same_statistics() {
    let (experience, features) = team("mountain_car", "tiles:5x5,tilings=2", 1);
    let build = |map| Problem::builder(map).discount(0.9).lambda(0.5).build(&experience).unwrap();
    let dense = Dense(&features);
    let (sparse, dense) = (build(&features), build(&dense));
    let (sparse, dense) = (sparse.mean_statistics(), dense.mean_statistics());
    assert_close(sparse.0.as_slice(), dense.0.as_slice(), 1e-13);
    assert_close(sparse.1, dense.1, 1e-13);
    assert_close(sparse.2.as_slice(), dense.2.as_slice(), 1e-13);
}

proptest! {
    #![proptest_config(seeded(300))]

    /// Features of any rank. The oracle works in the coordinates of the row space, where all is regular.
    #[test]
    fn exact_solution_is_the_least_norm_minimiser(seed: u64, rank in 1usize..7, extra in 0usize..5, ridge: bool) {
        let (rng, d, rho) = (&mut Rng::new(seed), rank + extra, if ridge { 0.3 } else { 0.0 });
        let basis = gaussian(rng, d, rank).qr().q();
        let small = random_problem(rng, 1, rank, false, rho);
        let (a, b, c) = small.statistics(0).unwrap();
        let (b, inverse) = (DVector::from_column_slice(b), c.clone().try_inverse().unwrap());
        let normal = a.transpose() * &inverse * a + DMatrix::identity(rank, rank) * rho;
        let theta = normal.lu().solve(&(a.transpose() * &inverse * &b)).unwrap();
        let omega = &inverse * (a * &theta - &b);

        let lift = |m: &DMatrix<f64>| vec![&basis * m * basis.transpose()];
        let problem = Problem::from_matrices(lift(a), vec![&basis * b], lift(c), rho).unwrap();
        let exact = problem.exact().unwrap();
        prop_assert_eq!((exact.rank(), exact.is_unique()), (rank, ridge || extra == 0));
        assert_close(exact.theta(), (&basis * &theta).as_slice(), 1e-9 * theta.norm());
        assert_close(exact.omega(), (&basis * omega).as_slice(), 1e-9 * theta.norm());
    }
}

#[test]
fn the_rank_does_not_depend_on_units() {
    let units = dmatrix![1e-9, 0.0; 0.0, 1e6];
    let (a, c) = (
        &units * dmatrix![2.0, 1.0; 0.0, 1.0] * &units,
        &units * dmatrix![2.0, 1.0; 1.0, 2.0] * &units,
    );
    let problem =
        Problem::from_matrices(vec![a], vec![&units * dvector![3.0, 1.0]], vec![c], 0.0).unwrap();
    approx::assert_relative_eq!(
        problem.exact().unwrap().theta(),
        &[1e9, 1e-6][..],
        max_relative = 1e-12
    );
}

#[test]
fn unvisited_states_are_reported() {
    let (experience, features) = team("cliff_walking", "tabular", 3);
    let problem = Problem::builder(&features).discount(0.9).build(&experience).unwrap();
    let exact = problem.exact().unwrap();
    assert_eq!((exact.rank(), exact.is_unique()), (37, false));
    assert!(exact.unseen_features().iter().copied().eq(37..problem.dimension()));
    // Moving θ where no data is changes the relative error alone.
    let mut theta = exact.theta().to_vec();
    theta[40] += 1e3;
    let moved = Estimates::from_rows([theta]).unwrap();
    assert!(exact.relative_error(&moved).unwrap() > 0.1 && exact.error(&moved).unwrap() == 0.0);
}

#[test]
fn errors_and_bias_in_closed_form() {
    // θ* = b̄/(1 + ρ) = 1, ω* = −1, and J* = 2 × (½ + ½).
    let problem = scalar(&[1.0, 3.0], 1.0);
    let (exact, rows) =
        (problem.exact().unwrap(), |x: [f64; 2]| Estimates::from_rows(x.map(|x| [x])).unwrap());
    assert_close(
        &[exact.theta()[0], exact.omega()[0], exact.saddle_value()],
        &[1.0, -1.0, 2.0],
        1e-14,
    );
    assert_close(&[problem.regularisation_bias().unwrap()], &[0.5], 1e-14);
    assert_close(&[exact.relative_error(&rows([1.1, 0.7])).unwrap()], &[0.3], 1e-14);
    assert_eq!(exact.relative_error(&rows([f64::NAN, 1.0])).unwrap(), f64::INFINITY);
    // J_0 = 1·(2 − 1) − ½ + 2, and J_1 = 0.
    assert_close(
        &[problem.saddle_error(&rows([2.0, 0.0]), &rows([1.0, 0.0])).unwrap()],
        &[0.5],
        1e-14,
    );
    // Rewards that cancel, up to rounding, make the errors absolute.
    assert_eq!(
        scalar(&[0.1, 0.2, -0.3], 0.0).exact().unwrap().relative_error(&rows([0.25, 0.0])).unwrap(),
        0.25
    );
}

#[test]
fn bad_problems_are_refused_by_value() {
    let log = steps(&[(0.0, 1.0, 5.0, Ending::Continuing)]);
    let (experience, features) =
        (Experience::split_rows(&log, 1).unwrap(), Tabular::new(6).unwrap());
    let builder = || Problem::builder(&features);
    assert_refused(builder().build(&experience), &["gamma", "not set"]);
    assert_refused(builder().discount(1.5).build(&experience), &["gamma is 1.5"]);
    assert_refused(builder().discount(f64::NAN).build(&experience), &["gamma is NaN"]);
    assert_refused(builder().discount(0.9).ridge(-1.0).build(&experience), &["rho is -1"]);
    assert_refused(
        Problem::builder(&Tabular::new(2).unwrap()).discount(0.9).build(&experience),
        &["row 0 of agent 0", "is 5"],
    );
    assert_refused(
        Experience::own_states(vec![log.clone(), Transitions::new()]),
        &["agent 1", "empty"],
    );
    assert_refused(Experience::split_rows(&log, 2), &["is 2", "1 rows"]);
    assert_refused(Experience::shared_states(log.clone(), vec![vec![f64::INFINITY]]), &["inf"]);
    assert_refused(
        log.clone().push(Transition::new(&[0.0, 1.0], 0.0, &[0.0, 1.0])),
        &["row 1", "is 2"],
    );

    let direct = |a, b, c| Problem::from_matrices(vec![a], vec![b], vec![c], 0.0);
    let (one, b) = (|| DMatrix::identity(2, 2), || dvector![1.0, 1.0]);
    assert_refused(direct(one(), dvector![1.0], one()), &["height", "is 2"]);
    assert_refused(direct(one() * f64::NAN, b(), one()), &["NaN"]);
    assert_refused(direct(one(), b(), dmatrix![1.0, 0.5; 0.0, 1.0]), &["symmetric"]);
    assert_refused(direct(one(), b(), dmatrix![1.0, 2.0; 2.0, 1.0]), &["semidefinite"]);
    assert_refused(direct(one(), b(), dmatrix![1.0, 0.0; 0.0, 0.0]).unwrap().exact(), &["range"]);
}
