//! The least-norm minimiser of the regularised MSPBE, for dense matrices.

use std::cell::OnceCell;

use nalgebra::DMatrix;

use super::elimination::Lu;
use super::householder::Qr;
use super::products::add_gram;
use super::triangular::{cholesky_above, solve_lower};
use super::whitening::{Whitening, scaled};
use crate::base::random::{Purpose, Rng};
use crate::base::vector::norm;

pub(crate) struct Minimiser {
    /// A column for each column of b.
    pub theta: DMatrix<f64>,
    pub is_unique: bool,
    /// Whether other minimisers have other values.
    pub leaves_values_free: bool,
}

impl Minimiser {
    fn unique(theta: DMatrix<f64>) -> Self {
        Self { theta, is_unique: true, leaves_values_free: false }
    }
}

/// The problem of minimising ‖W(Aθ − b)‖² + ρ‖θ‖² for each column of b, where W whitens C. It keeps what
/// does not depend on ρ.
pub(crate) struct LeastSquares<'a> {
    a: &'a DMatrix<f64>,
    b: &'a DMatrix<f64>,
    c: &'a DMatrix<f64>,
    whitening: &'a Whitening,
    whitened: OnceCell<Whitened>,
}

struct Whitened {
    /// WA and Wb.
    m: DMatrix<f64>,
    y: DMatrix<f64>,
    /// Each column is measured in its feature's own units when the rank is judged.
    units: Vec<f64>,
    /// The lower half of MᵀM, in those units.
    gram: OnceCell<DMatrix<f64>>,
}

impl<'a> LeastSquares<'a> {
    pub fn new([a, b, c]: [&'a DMatrix<f64>; 3], whitening: &'a Whitening) -> Self {
        Self { a, b, c, whitening, whitened: OnceCell::new() }
    }

    /// The least-norm minimiser. Only a system that is not well conditioned pays for finding its rank.
    pub fn minimise(&self, rho: f64) -> Minimiser {
        let Self { a, b, c, whitening, .. } = *self;
        let d = a.ncols();
        if let Some(theta) =
            (rho == 0.0 && whitening.rank() == d).then(|| by_elimination(a, b, c)).flatten()
        {
            return Minimiser::unique(theta);
        }
        let whitened = self.whitened.get_or_init(|| {
            let m = whitening.apply(a);
            let unit =
                |k: usize| m.column(k).norm().max(c[(k, k)].max(0.0).sqrt()).max(f64::MIN_POSITIVE);
            Whitened {
                units: (0..d).map(unit).collect(),
                y: whitening.apply(b),
                gram: OnceCell::new(),
                m,
            }
        });
        match (rho > 0.0).then(|| by_normal_equations(whitened, rho)).flatten() {
            Some(theta) => Minimiser::unique(theta),
            None => by_reflections(whitened, c, whitening, rho),
        }
    }
}

fn by_reflections(
    whitened: &Whitened,
    c: &DMatrix<f64>,
    whitening: &Whitening,
    rho: f64,
) -> Minimiser {
    let Whitened { m, y, units, .. } = whitened;
    let d = units.len();
    let qr = Qr::new(
        m.clone(),
        units,
        (4e-15 * (d as f64).sqrt() * whitening.magnification()).max(1e-12),
    );
    let (kept, y) = (qr.pivots.len(), qr.coordinates(y.clone()));
    if rho > 0.0 {
        // What was judged to be rounding is gone first, or a tiny ridge would let it back in.
        let mut stacked = qr.r.resize_vertically(kept + d, 0.0);
        stacked.rows_mut(kept, d).fill_diagonal(rho.sqrt());
        let qr = Qr::of_full_rank(stacked);
        return Minimiser::unique(qr.solve(qr.coordinates(y.resize_vertically(kept + d, 0.0))));
    }
    if kept == d {
        return Minimiser::unique(qr.solve(y));
    }
    let determined = Qr::of_full_rank(qr.r.transpose());
    let mut theta = determined.least_norm(&y, d);
    // Between columns of very different scales, the least norm can come from the rounding of a large
    // one, with terms that cancel. The norm in the features' own units then gives the right values.
    let in_units = |x: &DMatrix<f64>, power| {
        DMatrix::from_fn(d, x.ncols(), |k, j| x[(k, j)] * units[k].powi(power))
    };
    let size = norm(in_units(&theta, 1).as_slice());
    if size > 1e6 * norm(y.as_slice()) {
        let steady = Qr::of_full_rank(in_units(&qr.r.transpose(), -1)).least_norm(&y, d);
        if size > 1e6 * norm(steady.as_slice()) {
            theta = in_units(&steady, -1);
        }
    }
    let mut rng = Rng::stream(0, Purpose::Probe, 2);
    let probes = DMatrix::from_fn(d, 2, |_, _| rng.normal());
    let free = c * (&probes - determined.project(&probes));
    Minimiser {
        theta,
        is_unique: false,
        leaves_values_free: norm(free.as_slice()) > 1e-6 * norm(c.as_slice()),
    }
}

fn by_elimination(a: &DMatrix<f64>, b: &DMatrix<f64>, c: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    let inverse: Vec<f64> = c.diagonal().iter().map(|variance| variance.sqrt().recip()).collect();
    let lu = Lu::new(scaled(a, &inverse)).filter(|lu| lu.is_above(1e-8))?;
    let solve = |residual: DMatrix<f64>| by_rows(lu.solve(&by_rows(residual, &inverse)), &inverse);
    let theta = solve(b.clone());
    Some(solve(b - a * &theta) + theta)
}

/// These square the condition number, so they are refined twice.
fn by_normal_equations(whitened: &Whitened, rho: f64) -> Option<DMatrix<f64>> {
    let Whitened { m, y, units, gram } = whitened;
    let gram = gram.get_or_init(|| {
        let rows = by_rows(m.transpose(), &Vec::from_iter(units.iter().map(|unit| unit.recip())));
        let mut gram = DMatrix::zeros(units.len(), units.len());
        add_gram(&mut gram, 1.0, rows.as_slice(), rows.as_slice());
        gram
    });
    let inverse: Vec<f64> = units.iter().map(|unit| unit.hypot(rho.sqrt()).recip()).collect();
    let mut gram = scaled(gram, &Vec::from_iter(units.iter().zip(&inverse).map(|(a, b)| a * b)));
    inverse.iter().enumerate().for_each(|(k, inverse)| gram[(k, k)] += rho * inverse * inverse);
    let (factor, mut theta) = (cholesky_above(gram, 1e-8)?, DMatrix::zeros(units.len(), y.ncols()));
    for _ in 0..3 {
        let mut change = by_rows(m.tr_mul(&(y - m * &theta)) - &theta * rho, &inverse);
        [false, true]
            .into_iter()
            .for_each(|transposed| solve_lower(&factor, transposed, &mut change));
        theta += by_rows(change, &inverse);
    }
    Some(theta)
}

fn by_rows(mut matrix: DMatrix<f64>, factors: &[f64]) -> DMatrix<f64> {
    for column in matrix.as_mut_slice().chunks_mut(factors.len()) {
        column.iter_mut().zip(factors).for_each(|(entry, factor)| *entry *= factor);
    }
    matrix
}
