//! The exact worst case over a ball of starts or of rewards.
//!
//! Each quantity is a quadratic q(u) = uᵀKu + 2gᵀu + q(0) of the input u. A run and an adjoint run give
//! Ku + g, and the greatest q on a ball is then a trust-region problem.

use nalgebra::{DMatrix, DVector};

use super::system::{Direction, Forecast};
use crate::base::error::{Result, all_finite, non_negative};
use crate::base::random::Rng;
use crate::base::vector::add_scaled;
use crate::bounds::constants::{horizon, unmet};
use crate::bounds::spectrum::spectral_norm;
use crate::limits;
use crate::linalg::{Matrix, eigenvectors, inverse};
use crate::problem::Estimates;

const NAME: &str = "a worst case";
const OVERFLOW: &str = "the worst case of a run whose steps may be too long";

/// What a worst case makes large. All are of the output, stacked over the agents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantity {
    /// ‖θᵃ − θ\*‖.
    Distance,
    /// ‖Qθᵃ‖.
    Disagreement,
    /// J − J\*.
    Excess,
    /// J\* − J.
    Shortfall,
}

/// The inputs that a worst case may choose from. Each has its radius, for stacked vectors.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Ball {
    /// Starts (θ, ω) around the saddle point, with the problem's rewards.
    Starts(f64),
    /// Rewards around zero, with the solver's start; θ\* and J\* are those of the chosen rewards. They act
    /// through b, and their size is √Σ b_iᵀC_i⁺b_i. Without traces and ratios, that is the least root mean
    /// square of rewards that give each b_i.
    Rewards(f64),
}

/// A worst case with exact gradients, and its witness: a solver with this start and these b attains it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct WorstCase {
    /// The quantity's value.
    pub value: f64,
    /// Whether no input in the ball does worse, up to rounding. Otherwise the value may err low.
    pub is_guarantee: bool,
    /// Each agent's first θ.
    pub theta: Estimates,
    /// Its first ω.
    pub omega: Estimates,
    /// Its b.
    pub b: Estimates,
}

impl Forecast<'_> {
    /// The greatest `quantity` over the `ball` after `rounds` rounds, as a guarantee. It forms all of K,
    /// which costs two runs for each number of the input.
    ///
    /// # Errors
    /// Unless the solver runs the paper's method on perfect links, with a standard step rule, the uniform average
    /// and no trajectory. If `rounds` is 0, the radius is negative, the value overflows, or 2Nd is past
    /// [`limits::DENSE_FEATURES`]; or, over rewards, if the saddle point is not unique.
    pub fn worst_case(&self, quantity: Quantity, ball: Ball, rounds: u64) -> Result<WorstCase> {
        limits::within(
            "2 × agents × features of a guaranteed worst case",
            &[self.size()],
            limits::DENSE_FEATURES,
        )?;
        let case = Case::new(self, quantity, ball, rounds)?;
        let curvature = case.half_gradient(&DMatrix::identity(case.size, case.size), 0.0)?;
        case.witness(&maximise(&curvature, &case.slope()?, case.radius)?.input, true)
    }

    /// The same without K, from some tens of runs. The value is attained, and so may err low.
    ///
    /// # Errors
    /// As [`worst_case`](Self::worst_case), but for the limit on 2Nd.
    pub fn attained_case(&self, quantity: Quantity, ball: Ball, rounds: u64) -> Result<WorstCase> {
        const TOLERANCE: f64 = 1e-7;
        const VECTORS: std::ops::Range<usize> = 10..200;
        let case = Case::new(self, quantity, ball, rounds)?;
        limits::within(
            "the numbers of a worst case's basis",
            &[2 * VECTORS.end, case.size],
            limits::NUMBERS,
        )?;
        // The slope alone may be zero, or miss the direction of greatest curvature.
        let (slope, mut rng) = (case.slope()?, Rng::new(0));
        let mut waiting = std::collections::VecDeque::from([
            DVector::from_fn(case.size, |_, _| rng.normal()),
            slope.clone(),
        ]);
        let [mut basis, mut images] = [(); 2].map(|()| DMatrix::zeros(case.size, 0));
        let mut input = DVector::zeros(case.size);
        while let Some(mut next) = waiting.pop_front() {
            let (length, count) = (next.norm(), basis.ncols());
            (0..2).for_each(|_| next -= &basis * basis.tr_mul(&next));
            if next.normalize_mut() <= 1e-12 * length || length == 0.0 {
                continue;
            }
            let image =
                DVector::from_column_slice(case.half_gradient(&as_row(&next), 0.0)?.as_slice());
            for (matrix, column) in [(&mut basis, &next), (&mut images, &image)] {
                matrix.resize_horizontally_mut(count + 1, 0.0);
                matrix.set_column(count, column);
            }
            waiting.push_back(image);
            let best = maximise(&basis.tr_mul(&images), &basis.tr_mul(&slope), case.radius)?;
            input = &basis * &best.input;
            let outside = |v: DVector<f64>| (&v - &basis * basis.tr_mul(&v)).norm();
            let is_solved = outside(&images * &best.input + &slope)
                <= TOLERANCE * (best.scale * case.radius + slope.norm());
            let is_top = outside(&images * &best.top) <= TOLERANCE * best.scale;
            if (is_solved && is_top && count >= VECTORS.start) || count + 1 == VECTORS.end {
                break;
            }
        }
        case.witness(&input, false)
    }
}

fn as_row(vector: &DVector<f64>) -> DMatrix<f64> {
    DMatrix::from_column_slice(1, vector.len(), vector.as_slice())
}

struct Case<'a> {
    forecast: &'a Forecast<'a>,
    quantity: Quantity,
    rounds: u64,
    radius: f64,
    /// The numbers in an input.
    size: usize,
    /// H̄⁻¹, where the input is the rewards.
    inverse: Option<DMatrix<f64>>,
    /// Then also √C_i, which takes an agent's input to its b.
    roots: Vec<DMatrix<f64>>,
}

impl<'a> Case<'a> {
    fn new(
        forecast: &'a Forecast<'a>,
        quantity: Quantity,
        ball: Ball,
        rounds: u64,
    ) -> Result<Self> {
        forecast.paper_step()?;
        let (radius, size, inverse) = match ball {
            Ball::Starts(radius) => (radius, forecast.size(), None),
            Ball::Rewards(radius) => {
                let (field, identity) =
                    (forecast.mean_field(), DMatrix::identity(forecast.width(), forecast.width()));
                let is_accurate = |inverse: &DMatrix<f64>| {
                    spectral_norm(&(&identity - inverse * &field)).is_ok_and(|error| error < 1e-6)
                };
                let inverse = inverse(&field).filter(is_accurate);
                (
                    radius,
                    forecast.size() / 2,
                    Some(inverse.ok_or_else(|| {
                        unmet(NAME, "over rewards it needs H̄ to be far from singular")
                    })?),
                )
            }
        };
        non_negative("the radius", radius)?;
        let root = |c: &Matrix| {
            let (values, vectors) = spectrum(c.dense())?;
            let roots = DVector::from_vec(values).map(|value| value.max(0.0).sqrt());
            Ok(&vectors * DMatrix::from_diagonal(&roots) * vectors.transpose())
        };
        let roots = forecast
            .problem
            .matrices()
            .1
            .iter()
            .filter(|_| inverse.is_some())
            .map(root)
            .collect::<Result<_>>()?;
        horizon(rounds).map(|_| Self { forecast, quantity, rounds, radius, size, inverse, roots })
    }

    fn times_roots(&self, u: &DMatrix<f64>) -> DMatrix<f64> {
        let (mut b, d) = (u.clone(), self.forecast.problem.dimension());
        for (first, root) in (0..u.ncols()).step_by(d).zip(self.roots.iter().cycle()) {
            b.columns_mut(first, d).gemm(1.0, &u.columns(first, d), root, 0.0);
        }
        b
    }

    /// δ_1, F\* and z\* for each row of inputs. What does not depend on the input counts `fixed` times.
    fn inputs(&self, u: &DMatrix<f64>, fixed: f64) -> [DMatrix<f64>; 3] {
        let (f, d) = (self.forecast, self.forecast.problem.dimension());
        let constant =
            |row: &DMatrix<f64>| DMatrix::from_fn(u.nrows(), row.len(), |_, k| fixed * row[k]);
        let Some(inverse) = &self.inverse else {
            return [u.clone(), constant(&f.force), constant(&f.saddle)];
        };
        let b = self.times_roots(u);
        let offset = DMatrix::from_fn(u.nrows(), f.size(), |row, k| {
            if k / d % 2 == 1 { b[(row, k / (2 * d) * d + k % d)] } else { 0.0 }
        });
        let saddle = -self.mean_times(&offset, &inverse.transpose());
        [
            constant(&(&f.first + &f.saddle)) - &saddle,
            f.field(&saddle, Direction::Forward) + offset,
            saddle,
        ]
    }

    /// The agents' mean of each row, times `right`, for every agent.
    fn mean_times(&self, x: &DMatrix<f64>, right: &DMatrix<f64>) -> DMatrix<f64> {
        let mean = self.forecast.agreed(x).columns(0, right.nrows()) * right;
        DMatrix::from_vec(
            x.nrows(),
            x.ncols(),
            mean.as_slice().repeat(self.forecast.problem.agents()),
        )
    }

    /// Half the gradient of q in δᵃ and in F\*. Since J − J\* is F\*ᵀSδ + ½δᵀSHδ with S = diag(I, −I),
    /// every q is the sum of their products with δᵃ and F\*.
    fn half_slopes(&self, delta: &DMatrix<f64>, force: &DMatrix<f64>) -> [DMatrix<f64>; 2] {
        let f = self.forecast;
        let half = match self.quantity {
            Quantity::Distance => return [f.weigh(delta.clone(), [1.0, 0.0]), force * 0.0],
            Quantity::Disagreement => {
                return [f.weigh(delta - f.agreed(delta), [1.0, 0.0]), force * 0.0];
            }
            Quantity::Excess => 0.5,
            Quantity::Shortfall => -0.5,
        };
        [force + f.field(delta, Direction::Forward), delta.clone()]
            .map(|x| f.weigh(x, [half, -half]))
    }

    /// Ku + `fixed`·g for each row u.
    fn half_gradient(&self, u: &DMatrix<f64>, fixed: f64) -> Result<DMatrix<f64>> {
        let (f, [first, force, _]) = (self.forecast, self.inputs(u, fixed));
        let [of_average, mut of_force] =
            self.half_slopes(&f.average(&first, &force, self.rounds, |_, _| ())?, &force);
        let each = of_average / self.rounds as f64;
        let (mut of_first, mut spare) = (each.clone(), first);
        for round in (1..self.rounds).rev() {
            add_scaled(of_force.as_mut_slice(), -f.steps.unchecked(round), of_first.as_slice());
            f.advance(round, Direction::Adjoint, &mut of_first, &mut spare)?;
            of_first += &each;
        }
        let gradient = match &self.inverse {
            None => of_first,
            Some(inverse) => {
                let (of_saddle, d) =
                    (f.field(&of_force, Direction::Adjoint) - of_first, f.problem.dimension());
                let of_offset = of_force - self.mean_times(&of_saddle, inverse);
                self.times_roots(&DMatrix::from_fn(u.nrows(), self.size, |row, k| {
                    of_offset[(row, (2 * (k / d) + 1) * d + k % d)]
                }))
            }
        };
        all_finite(OVERFLOW, gradient.as_slice()).map(|()| gradient)
    }

    /// g.
    fn slope(&self) -> Result<DVector<f64>> {
        Ok(DVector::from_column_slice(
            self.half_gradient(&DMatrix::zeros(1, self.size), 1.0)?.as_slice(),
        ))
    }

    fn witness(&self, input: &DVector<f64>, is_guarantee: bool) -> Result<WorstCase> {
        let (f, [first, force, saddle]) = (self.forecast, self.inputs(&as_row(input), 1.0));
        let delta = f.average(&first, &force, self.rounds, |_, _| ())?;
        let [of_average, of_force] = self.half_slopes(&delta, &force);
        let value = match self.quantity {
            Quantity::Distance | Quantity::Disagreement => of_average.norm(),
            Quantity::Excess | Quantity::Shortfall => of_average.dot(&delta) + of_force.dot(&force),
        };
        all_finite(OVERFLOW, &[value])?;
        let b = match self.inverse {
            Some(_) => Estimates::from_rows(
                self.times_roots(&as_row(input)).as_slice().chunks(f.problem.dimension()),
            ),
            None => {
                Estimates::from_rows((0..f.problem.agents()).map(|agent| f.problem.at(agent).1))
            }
        };
        let start = first + saddle;
        Ok(WorstCase {
            value,
            is_guarantee,
            theta: f.block(&start, 0)?,
            omega: f.block(&start, 1)?,
            b: b?,
        })
    }
}

fn spectrum(matrix: &DMatrix<f64>) -> Result<(Vec<f64>, DMatrix<f64>)> {
    eigenvectors(matrix).ok_or_else(|| unmet(NAME, "its eigenvalues cannot be found reliably"))
}

struct Maximum {
    input: DVector<f64>,
    /// The direction of greatest curvature.
    top: DVector<f64>,
    /// ‖K‖.
    scale: f64,
}

/// The greatest uᵀKu + 2gᵀu on a ball has (μI − K)u = g, for the least μ ≥ max(λ_max, 0) that keeps u inside.
fn maximise(curvature: &DMatrix<f64>, slope: &DVector<f64>, radius: f64) -> Result<Maximum> {
    let (values, vectors) = spectrum(&curvature.symmetric_part())?;
    let (slope, last) = (vectors.tr_mul(slope), values.len() - 1);
    let at = |shift: f64| {
        DVector::from_fn(values.len(), |k, _| {
            if slope[k] == 0.0 {
                0.0
            } else {
                slope[k] / (shift + (values[last].max(0.0) - values[k]))
            }
        })
    };
    let (mut low, mut high) =
        (0.0, if radius > 0.0 { slope.norm() / radius } else { f64::INFINITY });
    for _ in 0..200 {
        let middle = (low + high) / 2.0;
        *(if at(middle).norm() > radius { &mut low } else { &mut high }) = middle;
    }
    let mut input = at(high);
    if values[last] > 0.0 {
        // Where g has no part along the top direction, that direction takes what is left of the radius.
        input[last] = (radius * radius - input.rows(0, last).norm_squared())
            .max(0.0)
            .sqrt()
            .copysign(input[last]);
    }
    Ok(Maximum {
        input: &vectors * input,
        top: vectors.column(last).into_owned(),
        scale: values[last].max(-values[0]),
    })
}
