//! Cutting lines at the edges of the data area, and thinning them to what can be seen.

use std::collections::BTreeSet;

use super::svg::Pixel;

/// Above this many pieces or markers, those that cannot be told apart are merged.
const CROWD: usize = 1000;

/// `line` with a point added wherever it crosses the top (0) or the foot (`height`).
pub(super) fn with_crossings(line: &[Pixel], height: f64) -> Vec<Pixel> {
    let mut out: Vec<Pixel> = line.first().copied().into_iter().collect();
    for pair in line.windows(2) {
        let ((x0, y0), (x1, y1)) = (pair[0], pair[1]);
        for edge in if y0 < y1 { [0.0, height] } else { [height, 0.0] } {
            if y0.min(y1) < edge && edge < y0.max(y1) {
                out.push((x0 + (x1 - x0) * (edge - y0) / (y1 - y0), edge));
            }
        }
        out.push((x1, y1));
    }
    out
}

fn same_column(a: &Pixel, b: &Pixel) -> bool {
    a.0.floor() == b.0.floor()
}

/// Keeps the first, highest, lowest and last point of each pass through a pixel column.
pub(super) fn thin(line: &[Pixel]) -> Vec<Pixel> {
    let mut out = Vec::new();
    for column in line.chunk_by(same_column) {
        let by_height = |a: &usize, b: &usize| column[*a].1.total_cmp(&column[*b].1);
        let (min, max) = ((0..column.len()).min_by(by_height), (0..column.len()).max_by(by_height));
        let kept: BTreeSet<_> = [0, column.len() - 1].into_iter().chain(min).chain(max).collect();
        out.extend(kept.into_iter().map(|k| column[k]));
    }
    out
}

/// The lowest or highest y, as `pick` chooses, in each pixel column of a band's edge.
pub(super) fn envelope(edge: &[Pixel], pick: fn(f64, f64) -> f64) -> Vec<Pixel> {
    let mut out = Vec::new();
    for column in edge.chunk_by(same_column) {
        if let [first, _, .., last] = column {
            let y = column.iter().map(|point| point.1).fold(first.1, pick);
            out.extend([(first.0, y), (last.0, y)]);
        } else {
            out.extend(column);
        }
    }
    out
}

/// Closes the gaps that lie within one pixel column, if there is a crowd of `pieces`.
pub(super) fn merge_crowd<T>(pieces: Vec<Vec<T>>, x: impl Fn(&T) -> f64) -> Vec<Vec<T>> {
    if pieces.len() <= CROWD {
        return pieces;
    }
    let column = |point: Option<&T>| point.map(|point| x(point).floor());
    let mut merged: Vec<Vec<T>> = Vec::new();
    for piece in pieces {
        match merged.last_mut() {
            Some(last) if column(last.last()) == column(piece.first()) => last.extend(piece),
            _ => merged.push(piece),
        }
    }
    merged
}

/// Drops the markers of a crowd that another would mostly cover.
pub(super) fn thin_dots(mut dots: Vec<Pixel>) -> Vec<Pixel> {
    if dots.len() > CROWD {
        let cell = if dots.len() > 5 * CROWD { 3.5 } else { 1.0 };
        let mut taken = BTreeSet::new();
        dots.retain(|&(x, y)| taken.insert(((x / cell) as i32, (y / cell) as i32)));
    }
    dots
}
