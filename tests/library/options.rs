//! Damaged option texts and extreme numbers give an error or a result, and never a panic.

use dpeval::features::FeatureSpec;
use dpeval::nalgebra::{DMatrix, DVector};
use dpeval::network::{Diagnosis, Graph, Topology};
use dpeval::solver::{Loss, Message};
use dpeval::{Average, Method, Problem, Solver, Status, Step, Stop};
use proptest::prelude::*;
use proptest::sample::select;

use crate::common::*;

const TEXTS: [&str; 12] = [
    "rbf:4x4,height=2,width=0.5",
    "tiles:8x8,tilings=8",
    "fourier:3",
    "tabular",
    "grid:2x3",
    "random:window=2,density=0.5,seed=1",
    "sqrt:1.5",
    "const:2,delta=0.6",
    "poly:2",
    "measured",
    "0.3",
    "primal-dual",
];
const PIECES: [&str; 16] = [
    "",
    ":",
    ",",
    "=",
    "x",
    "-",
    "0",
    "1",
    ".",
    "e999",
    "nan",
    "inf",
    "99999999999999999999",
    "4294967296",
    "é",
    " ",
];
const EXTREMES: [f64; 12] =
    [0.0, 1.0, -1.0, 0.3, 2.0, 1e-320, 1e-170, 1e-20, 1e20, 1e99, 1e308, f64::NAN];

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn what_is_accepted_of_a_damaged_text_works(text in select(&TEXTS[..]), edits in prop::collection::vec((0usize..40, 0usize..3, select(&PIECES[..])), 1..3)) {
        let mut letters: Vec<char> = text.chars().collect();
        for (at, removed, piece) in edits {
            let at = at % (letters.len() + 1);
            letters.splice(at..letters.len().min(at + removed), piece.chars());
        }
        let text: String = letters.into_iter().collect();
        if let Ok(map) = text.parse::<FeatureSpec>().and_then(|spec| spec.build(&[(0.0, 1.0); 2])) {
            prop_assert!(map.value(&vec![1.0; map.dimension()], &[0.3, 0.7]).unwrap().is_finite());
        }
        if let Ok(network) = text.parse::<Topology>().and_then(|topology| topology.build(6)) {
            prop_assert!(Diagnosis::over(&*network, 4).unwrap().is_balanced());
        }
        if let Ok(Some(step)) = Step::parse(&text, 9) {
            prop_assert_eq!(Step::parse(&step.to_string(), 9).unwrap(), Some(step));
        }
        if let Ok(average) = Average::parse(&text, 9) {
            prop_assert_eq!(Average::parse(&average.to_string(), 9).unwrap(), average);
        }
        if let Ok(Loss::Probability(p)) = text.parse() {
            prop_assert!(p > 0.0 && p < 1.0);
        }
        prop_assert!(text.parse::<Method>().is_err() || text.trim() == "primal-dual");
        prop_assert!(Message::from_bytes(text.repeat(8).as_bytes()).is_err());
    }

    #[test]
    fn a_result_from_extreme_numbers_is_finite_or_flagged(x in prop::array::uniform9(select(&EXTREMES[..11])), method in select(&["primal-dual", "tracking", "statistics", "admm", "td"][..]), nan: bool) {
        let run = || {
            let (a, c) = (DMatrix::from_row_slice(2, 2, &[x[0], x[1], 0.0, x[2]]), DMatrix::from_diagonal(&DVector::from_row_slice(&[x[3].abs(), x[4].abs()])));
            let b = vec![DVector::from_row_slice(&[x[5], 1.0]), DVector::repeat(2, if nan && x[0] == 2.0 { EXTREMES[11] } else { x[6] })];
            let (problem, network) = (Problem::from_matrices(vec![a], b, vec![c], x[7].abs())?, Graph::new(2, [(0, 1, x[8]), (1, 0, x[8])])?);
            Solver::builder(&problem, &network).method(method.parse()?).build()?.run(Stop::after(20))
        };
        if let Ok(outcome) = run() {
            let is_finite = outcome.theta().as_slice().iter().all(|x| x.is_finite());
            prop_assert!(is_finite || outcome.status() == Status::Diverged, "{outcome:?}");
        }
    }
}
