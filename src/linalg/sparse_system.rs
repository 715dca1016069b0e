//! The least-norm minimiser of the regularised MSPBE, for sparse matrices.
//!
//! A sparse factorisation cannot find a rank. So M is scaled by the diagonal of C, and M + εI is
//! factorised. Refinement then removes ε from the answer, and P = ε(M + εI)⁻¹ is a projection on
//! the null space of M: it keeps that, and shrinks an eigenvector of λ by ε/λ.

use super::Sparse;
use super::conjugate::{self, Limits};
use super::dominant::Dominant;
use super::elimination::Pivots;
use super::multifrontal::SparseLu;
use super::whitening::LEAST_VARIANCE;
use crate::base::error::Result;
use crate::base::random::{Purpose, Rng};
use crate::base::vector::{add_scaled, dot, largest, norm};

const EPSILON: f64 = 1e-10;

/// The features that a matrix touches, each with the factor that gives it a unit variance.
struct Basis {
    d: usize,
    features: Vec<usize>,
    factors: Vec<f64>,
    /// Each feature's place among those, if it has one.
    places: Vec<Option<u32>>,
}

impl Basis {
    /// A feature that is seen only in next states takes its size from its column of `a`.
    fn new(c: &Sparse, a: Option<&Sparse>) -> Self {
        let seen = c.diagonal();
        let mut sizes = seen.clone();
        for (_, column, value) in
            a.iter().flat_map(|a| a.entries()).filter(|entry| seen[entry.1] <= LEAST_VARIANCE)
        {
            sizes[column] = sizes[column].max(value.abs());
        }
        let features: Vec<usize> = (0..c.d).filter(|&k| sizes[k] > LEAST_VARIANCE).collect();
        let mut places = vec![None; c.d];
        features
            .iter()
            .enumerate()
            .for_each(|(place, &feature)| places[feature] = Some(place as u32));
        Self {
            d: c.d,
            factors: features.iter().map(|&k| sizes[k].sqrt().recip()).collect(),
            features,
            places,
        }
    }

    fn len(&self) -> usize {
        self.features.len()
    }

    fn entries(&self, matrix: &Sparse) -> impl Iterator<Item = (usize, usize, f64)> {
        matrix.entries().filter_map(|(row, column, value)| {
            let (row, column) = (self.places[row]? as usize, self.places[column]? as usize);
            Some((row, column, value * self.factors[row] * self.factors[column]))
        })
    }

    /// A right-hand side, in this basis.
    fn gather(&self, v: &[f64]) -> Vec<f64> {
        self.features.iter().zip(&self.factors).map(|(&k, factor)| v[k] * factor).collect()
    }

    /// A solution, out of this basis.
    fn scatter(&self, x: &[f64]) -> Vec<f64> {
        let mut v = vec![0.0; self.d];
        self.features
            .iter()
            .zip(&self.factors)
            .zip(x)
            .for_each(|((&k, factor), x)| v[k] = x * factor);
        v
    }
}

enum Factors {
    Lu(SparseLu),
    /// Of a diagonal matrix, or of one without a row.
    Diagonal(Vec<f64>),
}

/// A scaled matrix M, and the factors of M + shift·I.
struct Shifted {
    matrix: Sparse,
    shift: f64,
    factors: Factors,
    /// A random vector of the null space, if there is one.
    null: Option<Vec<f64>>,
}

impl Shifted {
    /// A negative shift is for a symmetric matrix. Of two `blocks` of rows, the first gets no shift.
    fn new(matrix: Sparse, shift: f64, blocks: usize) -> Result<Self> {
        let n = matrix.d;
        let first = n - n / blocks;
        let pivots = if shift < 0.0 { Pivots::Diagonal } else { Pivots::Largest };
        let shifted = Sparse::new(n, matrix.entries().chain((first..n).map(|k| (k, k, shift))));
        let factors = match shifted.keys.len() == n {
            true => Factors::Diagonal(shifted.values),
            false => Factors::Lu(SparseLu::new(&shifted, blocks, pivots)?),
        };
        let mut this = Self { matrix, shift, factors, null: None };
        this.null = (first == 0).then(|| this.find_null()).flatten();
        Ok(this)
    }

    fn find_null(&self) -> Option<Vec<f64>> {
        let mut rng = Rng::stream(0, Purpose::Probe, 3);
        let mut x: Vec<f64> = (0..self.matrix.d).map(|_| rng.uniform() - 0.25).collect();
        for _ in 0..4 {
            x = self.null_part(false, x, 1);
            if norm(&x) < 1e-5 {
                return None;
            }
        }
        Some(x)
    }

    fn invert(&self, transposed: bool, x: &mut [f64]) {
        match &self.factors {
            Factors::Lu(lu) => lu.solve(transposed, x),
            Factors::Diagonal(diagonal) => {
                x.iter_mut().zip(diagonal).for_each(|(x, entry)| *x /= entry)
            }
        }
    }

    /// P or Pᵀ to this `power`, times x.
    fn null_part(&self, transposed: bool, mut x: Vec<f64>, power: usize) -> Vec<f64> {
        for _ in 0..power {
            self.invert(transposed, &mut x);
            x.iter_mut().for_each(|entry| *entry *= self.shift);
        }
        x
    }

    /// Improves `x` until Mx = b holds to rounding.
    fn refine(&self, b: &[f64], x: &mut [f64]) {
        let mut before = f64::INFINITY;
        for _ in 0..50 {
            let mut change = b.to_vec();
            self.matrix.add_product(false, -1.0, x, &mut change);
            self.invert(false, &mut change);
            // The inverse magnifies the rounding that lies in the null space by 1/ε.
            for _ in self.null.iter().flat_map(|_| 0..2) {
                let null = self.null_part(false, change.clone(), 1);
                add_scaled(&mut change, -1.0, &null);
            }
            let size = norm(&change);
            if size > 0.9 * before {
                return;
            }
            add_scaled(x, 1.0, &change);
            if size * if before.is_finite() { size / before } else { 1.0 } <= 1e-16 * norm(x) {
                return;
            }
            before = size;
        }
    }

    /// The solution of Mx = b that is least in the features' own units, and whether there is one.
    /// If there is none, the part of `b` that cannot be met is left out.
    fn least_norm(&self, basis: &Basis, mut b: Vec<f64>) -> (Vec<f64>, bool) {
        let mut x = vec![0.0; b.len()];
        if self.null.is_none() {
            self.refine(&b, &mut x);
            return (x, true);
        }
        let unmet = self.null_part(false, b.clone(), 3);
        let is_met = norm(&unmet) <= 1e-6 * norm(&b);
        if !is_met {
            add_scaled(&mut b, -1.0, &unmet);
        }
        self.refine(&b, &mut x);
        // With the basis's factors S, minimise ‖S(x − P²S⁻¹t)‖ over t.
        let times = |x: &[f64], power: i32| {
            x.iter()
                .zip(&basis.factors)
                .map(|(x, factor)| x * factor.powi(power))
                .collect::<Vec<_>>()
        };
        let null = |t: &[f64]| self.null_part(false, times(t, -1), 2);
        let adjoint = |x: &[f64]| times(&self.null_part(true, times(x, 2), 2), -1);
        // Rounding makes P true to only 10⁻¹⁶/ε, and a second pass removes what that leaves.
        for _ in 0..2 {
            let limits = Limits { steps: 200, tolerance: 1e-7, floor: 0.01 };
            let t = conjugate::solve(
                |t, out| add_scaled(out, 1.0, &adjoint(&null(t))),
                &vec![1.0; x.len()],
                &adjoint(&x),
                limits,
            );
            add_scaled(&mut x, -1.0, &null(&t));
            self.refine(&b, &mut x);
        }
        (x, is_met)
    }
}

/// The factorised equations of θ, for any b.
pub(crate) struct SparseSystem {
    basis: Basis,
    /// Of A; with a ridge, of [[ρI, Aᵀ], [−A, C]].
    shifted: Shifted,
    has_ridge: bool,
}

impl SparseSystem {
    pub fn new(a: &Sparse, c: &Sparse, rho: f64) -> Result<Self> {
        let basis = Basis::new(c, Some(a));
        let (n, has_ridge) = (basis.len(), rho > 0.0);
        let shifted = if has_ridge {
            let ridge =
                basis.factors.iter().enumerate().map(|(k, factor)| (k, k, rho * factor * factor));
            let coupling = basis.entries(a).flat_map(|(row, column, value)| {
                [(column, n + row, value), (n + row, column, -value)]
            });
            let covariance =
                basis.entries(c).map(|(row, column, value)| (n + row, n + column, value));
            Shifted::new(Sparse::new(2 * n, ridge.chain(coupling).chain(covariance)), EPSILON, 2)?
        } else {
            Shifted::new(Sparse::new(n, basis.entries(a)), EPSILON, 1)?
        };
        Ok(Self { basis, shifted, has_ridge })
    }

    pub fn solve(&self, b: &[f64]) -> SparseSolution {
        let b = self.basis.gather(b);
        let b = if self.has_ridge {
            std::iter::repeat_n(0.0, b.len()).chain(b.iter().map(|entry| -entry)).collect()
        } else {
            b
        };
        let (x, is_met) = self.shifted.least_norm(&self.basis, b);
        let size = self.shifted.null.as_deref().map_or(1.0, norm);
        let null = self
            .shifted
            .null
            .as_ref()
            .map(|null| self.basis.scatter(&null.iter().map(|x| x / size).collect::<Vec<_>>()));
        let is_unique = self.has_ridge || (null.is_none() && self.basis.len() == self.basis.d);
        SparseSolution { theta: self.basis.scatter(&x), is_met, is_unique, null }
    }
}

pub(crate) struct SparseSolution {
    pub theta: Vec<f64>,
    /// Whether it satisfies the equations.
    pub is_met: bool,
    pub is_unique: bool,
    /// A change of θ that the equations allow, of about norm 1 in the diagonal of C. Features that
    /// are in no equation do not count.
    pub null: Option<Vec<f64>>,
}

impl SparseSolution {
    /// For one b, with no factorisation where none is needed.
    pub fn new(a: &Sparse, b: &[f64], c: &Sparse, rho: f64) -> Result<Self> {
        if let Some(system) = (rho == 0.0).then(|| Dominant::new(a, c)).flatten()
            && let Some(theta) = system.solve(b)
        {
            let scale = largest(&c.values).sqrt();
            let null = system.null.first().map(|null| null.iter().map(|x| x / scale).collect());
            return Ok(Self {
                theta,
                is_met: true,
                is_unique: (0..a.d).all(|k| system.has_row(k)),
                null,
            });
        }
        Ok(SparseSystem::new(a, c, rho)?.solve(b))
    }
}

/// A sparse C, for its rank and its norms.
pub(crate) struct SparseCovariance {
    basis: Basis,
    shifted: Shifted,
}

impl SparseCovariance {
    pub fn new(c: &Sparse) -> Result<Self> {
        let basis = Basis::new(c, None);
        Ok(Self {
            shifted: Shifted::new(Sparse::new(basis.len(), basis.entries(c)), -EPSILON, 1)?,
            basis,
        })
    }

    /// The number of eigenvalues of the scaled C above ε.
    pub fn rank(&self) -> usize {
        match &self.shifted.factors {
            Factors::Lu(lu) => lu.positive_pivots(),
            Factors::Diagonal(_) => self.basis.len(),
        }
    }

    /// C⁺v, for v in the range of C.
    pub fn solve(&self, v: &[f64]) -> Vec<f64> {
        self.basis.scatter(&self.shifted.least_norm(&self.basis, self.basis.gather(v)).0)
    }

    /// √(vᵀCv). A part of v in the null space adds 10⁻⁸ of its size, by rounding.
    pub fn norm(&self, v: &[f64]) -> f64 {
        let x =
            self.basis.features.iter().zip(&self.basis.factors).map(|(&k, factor)| v[k] / factor);
        root_of_form(x.collect(), |x| {
            let mut image = vec![0.0; x.len()];
            self.shifted.matrix.add_product(false, 1.0, x, &mut image);
            image
        })
    }

    /// √(vᵀC⁺v), for v in the range of C.
    pub fn dual_norm(&self, v: &[f64]) -> f64 {
        root_of_form(self.basis.gather(v), |x| {
            let mut image = vec![0.0; x.len()];
            self.shifted.refine(x, &mut image);
            image
        })
    }
}

/// √(xᵀ·apply(x)), without underflow.
fn root_of_form(mut x: Vec<f64>, apply: impl FnOnce(&[f64]) -> Vec<f64>) -> f64 {
    let scale = largest(&x);
    if scale == 0.0 || scale.is_infinite() {
        return scale;
    }
    x.iter_mut().for_each(|entry| *entry /= scale);
    scale * dot(&x, &apply(&x)).max(0.0).sqrt()
}
