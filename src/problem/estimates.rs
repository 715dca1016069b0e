//! One vector for each agent.

use crate::error::{Result, not_empty, same_size};
use crate::vector::add_scaled;

/// One vector for each agent, such as the team's estimates of θ.
#[derive(Debug, Clone, PartialEq)]
pub struct Estimates {
    dimension: usize,
    values: Vec<f64>,
}

impl Estimates {
    /// One row an agent.
    ///
    /// # Errors
    /// If there is no row, or the rows are empty or differ in length.
    pub fn from_rows(rows: impl IntoIterator<Item = impl AsRef<[f64]>>) -> Result<Self> {
        let (mut dimension, mut values) = (None, Vec::new());
        for (agent, row) in rows.into_iter().enumerate() {
            let row = row.as_ref();
            let expected = *dimension.get_or_insert(row.len());
            same_size(format_args!("the length of agent {agent}'s vector"), expected, row.len())?;
            values.extend_from_slice(row);
        }
        not_empty("the list of estimates", values.len())?;
        Ok(Self { dimension: dimension.unwrap_or(1), values })
    }

    pub(crate) fn from_fn(
        agents: usize,
        dimension: usize,
        mut write: impl FnMut(usize, &mut [f64]),
    ) -> Self {
        let mut values = vec![0.0; agents * dimension];
        values.chunks_mut(dimension).enumerate().for_each(|(agent, row)| write(agent, row));
        Self { dimension, values }
    }

    /// The number of agents.
    pub fn agents(&self) -> usize {
        self.values.len() / self.dimension
    }

    /// The length of each vector.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// One agent's vector.
    pub fn get(&self, agent: usize) -> Option<&[f64]> {
        self.values.chunks_exact(self.dimension).nth(agent)
    }

    /// Each agent's vector in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        self.values.chunks_exact(self.dimension)
    }

    /// The vectors one after another.
    pub fn as_slice(&self) -> &[f64] {
        &self.values
    }

    /// The mean over agents.
    pub fn mean(&self) -> Vec<f64> {
        let mut mean = vec![0.0; self.dimension];
        self.iter().for_each(|row| add_scaled(&mut mean, 1.0, row));
        mean.iter_mut().for_each(|total| *total /= self.agents() as f64);
        mean
    }
}

impl<'a> IntoIterator for &'a Estimates {
    type Item = &'a [f64];
    type IntoIter = std::slice::ChunksExact<'a, f64>;

    fn into_iter(self) -> Self::IntoIter {
        self.values.chunks_exact(self.dimension)
    }
}
