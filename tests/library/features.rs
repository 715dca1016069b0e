use std::f64::consts::PI;

use dpeval::Rng;
use dpeval::features::*;

use crate::common::*;

fn encode(map: &dyn FeatureMap, observation: &[f64]) -> Vec<f64> {
    let mut phi = vec![0.0; map.dimension()];
    map.encode(observation, &mut phi);
    phi
}

#[test]
fn rbf_follows_its_formula_with_the_last_axis_fastest() {
    let map = Rbf::new(&[2, 1, 3], &[(0.0, 4.0), (0.0, 1.0), (-1.0, 1.0)]).unwrap();
    let map = map.with_height(2.0).unwrap().with_width(0.7).unwrap();
    let bump = |c0: f64, c2: f64| {
        2.0 * (-(0.25 - c0).powi(2) / (2.0 * 0.49) - (0.9 - c2).powi(2) / (2.0 * 0.35f64.powi(2)))
            .exp()
    };
    let expected = [0.0, 1.0].map(|c0| [0.0, 0.5, 1.0].map(|c2| bump(c0, c2))).concat();
    assert_close(&encode(&map, &[1.0, 0.3, 0.8]), &expected, 1e-14);
}

#[test]
fn a_constant_column_scales_to_a_half() {
    let phi = encode(&Rbf::new(&[3], &[(7.0, 7.0)]).unwrap(), &[7.0]);
    assert_close(&phi, &[(-2.0f64).exp(), 1.0, (-2.0f64).exp()], 1e-15);
}

#[test]
fn fourier_follows_its_formula() {
    let phi = encode(&Fourier::new(1, &[(0.0, 1.0), (0.0, 2.0)]).unwrap(), &[0.1, 0.6]);
    assert_close(&phi, &[0.0, 0.3, 0.1, 0.4].map(|phase| (PI * phase).cos()), 1e-15);
}

#[test]
fn each_tiling_has_one_active_tile_and_every_tile_is_used() {
    let map = Tiles::new(&[4, 3], 4, &[(0.0, 1.0); 2]).unwrap();
    let (mut rng, mut used) = (Rng::new(0), [false; 48]);
    for _ in 0..20_000 {
        let (x, mut active) = ([1.2 * rng.uniform() - 0.1, rng.uniform()], Vec::new());
        assert!(map.encode_sparse(&x, &mut active));
        assert_eq!(active.iter().map(|(k, _)| k / 12).collect::<Vec<_>>(), [0, 1, 2, 3]);
        let phi = encode(&map, &x);
        assert!(active.iter().all(|&(k, value)| phi[k] == value) && phi.iter().sum::<f64>() == 4.0);
        active.iter().for_each(|&(k, _)| used[k] = true);
    }
    assert!(used.iter().all(|&used| used));
}

#[test]
fn tilings_are_shifted_differently_on_each_axis() {
    // A side spans 1¼ tiles, so u = 0.3 lies at 0.375, and only a shift of ¾ reaches tile 1.
    let (map, mut active) = (Tiles::new(&[2, 2], 4, &[(0.0, 1.0); 2]).unwrap(), Vec::new());
    map.encode_sparse(&[0.3, 0.3], &mut active);
    assert_eq!(active.iter().map(|(k, _)| k % 4).collect::<Vec<_>>(), [0, 1, 0, 2]);
}

#[test]
fn bad_maps_and_observations_are_refused() {
    let build = |text: &str, columns| {
        text.parse::<FeatureSpec>()?.build(&vec![(0.0, 1.0); columns]).map(drop)
    };
    assert_refused(build("rbf:4x4,hight=2", 2), &["hight", "rbf:4x4[,height"]);
    assert_refused(build("rbf:4x4", 3), &["is 2, but must be 3"]);
    assert_refused(build("rbf:4x0", 2), &["is 0"]);
    assert_refused(build("rbf:4,width=nan", 1), &["width", "NaN"]);
    assert_refused(build("rbf:100x100x100x100", 4), &["100000000", "limit"]);
    assert_refused(build("tabular", 2), &["tabular"]);
    assert_refused(Tabular::new(3).unwrap().value(&[0.0; 3], &[1.5]), &["1.5", "whole number"]);
    assert_refused(Rbf::new(&[2], &[(1.0, 0.0)]), &["1:0"]);
}

#[test]
fn seeded_draws_are_pinned() {
    let mut rng = Rng::new(42);
    let mut order = [0, 1, 2, 3, 4];
    let draws = (rng.next_u64(), rng.uniform(), rng.normal(), rng.below(1000));
    rng.shuffle(&mut order);
    assert_eq!(draws, (6424161053832095879, 0.28569857126296205, -0.006918009300419063, 367));
    assert_eq!(order, [2, 3, 1, 0, 4]);
}
