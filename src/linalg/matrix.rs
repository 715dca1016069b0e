//! An agent's A or C, however it is held.

use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;

use super::Sparse;
use super::products::view;
use crate::base::vector::{add_scaled, dot};
use crate::limits;

#[derive(Debug, Clone)]
pub(crate) enum Matrix {
    Dense(DMatrix<f64>),
    /// With its dense copy, if that has been asked for.
    Sparse(Sparse, OnceLock<DMatrix<f64>>),
    /// Σ_t weight_t·left_t·right_tᵀ over a log's rows, which is never added up.
    Factored {
        weights: Vec<f64>,
        left: Arc<Rows>,
        right: Arc<Rows>,
    },
}

impl From<Sparse> for Matrix {
    fn from(sparse: Sparse) -> Self {
        Self::Sparse(sparse, OnceLock::new())
    }
}

impl Matrix {
    pub fn size(&self) -> usize {
        match self {
            Self::Dense(matrix) => matrix.nrows(),
            Self::Sparse(matrix, _) => matrix.d,
            Self::Factored { left, .. } => left.d,
        }
    }

    /// The numbers that it is held in, and so the multiplications of a product.
    pub fn len(&self) -> usize {
        match self {
            Self::Factored { left, right, .. } => left.values.len() + right.values.len(),
            _ => self.values().len(),
        }
    }

    /// The entries that are held; none if it is factored.
    pub fn values(&self) -> &[f64] {
        match self {
            Self::Dense(matrix) => matrix.as_slice(),
            Self::Sparse(matrix, _) => &matrix.values,
            Self::Factored { .. } => &[],
        }
    }

    pub fn times(&self, factor: f64) -> Self {
        let scaled = |values: &[f64]| values.iter().map(|value| factor * value).collect();
        match self {
            Self::Dense(matrix) => Self::Dense(matrix * factor),
            Self::Sparse(matrix, _) => {
                Sparse { values: scaled(&matrix.values), ..matrix.clone() }.into()
            }
            Self::Factored { weights, left, right } => Self::Factored {
                weights: scaled(weights),
                left: left.clone(),
                right: right.clone(),
            },
        }
    }

    pub fn sparse(&self) -> Option<&Sparse> {
        if let Self::Sparse(matrix, _) = self { Some(matrix) } else { None }
    }

    /// Whether [`dense`](Self::dense) has the matrix to give.
    pub fn can_be_dense(&self) -> bool {
        !matches!(self, Self::Factored { .. }) && self.size() <= limits::DENSE_FEATURES
    }

    /// The matrix in full; an empty one unless it [can be dense](Self::can_be_dense).
    pub fn dense(&self) -> &DMatrix<f64> {
        static EMPTY: OnceLock<DMatrix<f64>> = OnceLock::new();
        match self {
            Self::Dense(matrix) => matrix,
            Self::Sparse(matrix, copy) if self.can_be_dense() => {
                copy.get_or_init(|| matrix.to_dense())
            }
            _ => EMPTY.get_or_init(|| DMatrix::zeros(0, 0)),
        }
    }

    /// out += factor·Mx, or factor·Mᵀx.
    pub fn add_product(&self, transposed: bool, factor: f64, x: &[f64], out: &mut [f64]) {
        match self {
            Self::Dense(matrix) if transposed => {
                view(matrix).transposed().add_product(factor, x, out)
            }
            Self::Dense(matrix) => view(matrix).add_product(factor, x, out),
            Self::Sparse(matrix, _) => matrix.add_product(transposed, factor, x, out),
            Self::Factored { weights, left, right } => {
                let (written, read) = if transposed { (right, left) } else { (left, right) };
                weights
                    .iter()
                    .enumerate()
                    .for_each(|(t, weight)| written.add(t, factor * weight * read.dot(t, x), out));
            }
        }
    }

    /// yᵀMx.
    pub fn form(&self, y: &[f64], x: &[f64]) -> f64 {
        match self {
            Self::Dense(matrix) => matrix
                .as_slice()
                .chunks_exact(y.len())
                .zip(x)
                .map(|(column, x)| x * dot(column, y))
                .sum(),
            Self::Sparse(matrix, _) => {
                matrix.entries().map(|(row, column, value)| y[row] * value * x[column]).sum()
            }
            Self::Factored { weights, left, right } => weights
                .iter()
                .enumerate()
                .map(|(t, weight)| weight * left.dot(t, y) * right.dot(t, x))
                .sum(),
        }
    }

    /// out += factor × the diagonal of a C.
    pub fn add_diagonal(&self, factor: f64, out: &mut [f64]) {
        match self {
            Self::Dense(matrix) => {
                (0..matrix.nrows()).for_each(|k| out[k] += factor * matrix[(k, k)])
            }
            Self::Sparse(matrix, _) => matrix
                .entries()
                .filter(|entry| entry.0 == entry.1)
                .for_each(|(k, _, value)| out[k] += factor * value),
            Self::Factored { weights, left, .. } => {
                for (t, weight) in weights.iter().enumerate() {
                    let (indices, values) = left.row(t);
                    for (place, value) in values.iter().enumerate() {
                        out[indices.get(place).map_or(place, |&k| k as usize)] +=
                            factor * weight * value * value;
                    }
                }
            }
        }
    }
}

/// A vector for each row of a log. One that is full has no indices.
#[derive(Debug, Clone)]
pub(crate) struct Rows {
    d: usize,
    /// Where each row's indices and values begin, and then where the last's end.
    starts: Vec<[usize; 2]>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Rows {
    pub fn new(d: usize) -> Self {
        Self { d, starts: vec![[0; 2]], indices: Vec::new(), values: Vec::new() }
    }

    /// The memory, in numbers.
    pub fn size(&self) -> usize {
        self.values.len() + self.indices.len() / 2 + 2 * self.starts.len()
    }

    /// Adds a row whose indices are distinct.
    pub fn push(&mut self, entries: &[(usize, f64)]) {
        let start = self.values.len();
        if 3 * entries.len() > 2 * self.d {
            self.values.resize(start + self.d, 0.0);
            crate::base::vector::scatter(&mut self.values[start..], 1.0, entries);
        } else {
            self.indices.extend(entries.iter().map(|entry| entry.0 as u32));
            self.values.extend(entries.iter().map(|entry| entry.1));
        }
        self.starts.push([self.indices.len(), self.values.len()]);
    }

    #[inline]
    fn row(&self, t: usize) -> (&[u32], &[f64]) {
        let ([index, value], [last_index, last_value]) = (self.starts[t], self.starts[t + 1]);
        (&self.indices[index..last_index], &self.values[value..last_value])
    }

    #[inline]
    pub fn dot(&self, t: usize, x: &[f64]) -> f64 {
        match self.row(t) {
            ([], values) => dot(values, x),
            (indices, values) => {
                indices.iter().zip(values).map(|(&k, value)| value * x[k as usize]).sum()
            }
        }
    }

    #[inline]
    pub fn add(&self, t: usize, factor: f64, out: &mut [f64]) {
        match self.row(t) {
            ([], values) => add_scaled(out, factor, values),
            (indices, values) => {
                indices.iter().zip(values).for_each(|(&k, value)| out[k as usize] += factor * value)
            }
        }
    }
}
