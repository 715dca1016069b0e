//! Tile coding.

use super::FeatureMap;
use super::scaling::Scaling;
use crate::error::{Result, require};
use crate::limits;

/// Several shifted grids, with one active tile of value 1 in each.
///
/// Tiling t of k is shifted along axis j by ((2j + 1)·t mod k)/k of a tile, so that the shifts do
/// not line up on a diagonal. Tiles are just wide enough for every tiling to cover the range, which
/// makes d = k × the tiles of one grid. An observation outside the range falls in the nearest tile.
#[derive(Debug, Clone, PartialEq)]
pub struct Tiles {
    scaling: Scaling,
    tiles: Vec<usize>,
    cells: usize,
    tilings: usize,
}

impl Tiles {
    /// `tilings` grids, with `tiles[j]` tiles along column j.
    ///
    /// # Errors
    /// If there is not one size for each range, a size or `tilings` is 0, a range is not finite and
    /// in order, or the features are past their limit.
    pub fn new(tiles: &[usize], tilings: usize, ranges: &[(f64, f64)]) -> Result<Self> {
        let scaling = Scaling::new(ranges)?;
        let cells = scaling.cells(tiles)?;
        require(tilings > 0, "the number of tilings", tilings, "at least 1")?;
        limits::within("the number of features", &[cells, tilings], limits::FEATURES)?;
        Ok(Self { scaling, tiles: tiles.to_vec(), cells, tilings })
    }

    fn active(&self, observation: &[f64]) -> impl Iterator<Item = usize> {
        let k = self.tilings;
        (0..k).map(move |tiling| {
            let axes = self.scaling.unit(observation).zip(&self.tiles).enumerate();
            axes.fold(tiling, |index, (axis, (u, &size))| {
                let shift = ((2 * axis + 1) * tiling % k) as f64 / k as f64;
                let span = (size - 1) as f64 + 1.0 / k as f64;
                index * size + ((u.clamp(0.0, 1.0) * span + shift) as usize).min(size - 1)
            })
        })
    }
}

impl FeatureMap for Tiles {
    fn dimension(&self) -> usize {
        self.cells * self.tilings
    }

    fn encode(&self, observation: &[f64], phi: &mut [f64]) {
        for index in self.active(observation) {
            if let Some(entry) = phi.get_mut(index) {
                *entry = 1.0;
            }
        }
    }

    fn encode_sparse(&self, observation: &[f64], active: &mut Vec<(usize, f64)>) -> bool {
        active.extend(self.active(observation).map(|index| (index, 1.0)));
        true
    }

    fn check(&self, observation: &[f64]) -> Result<()> {
        self.scaling.check(observation)
    }
}
