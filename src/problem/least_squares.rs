//! The least-norm minimiser of the regularised MSPBE, without normal equations.

use nalgebra::DMatrix;

use super::Whitening;
use crate::vector::{add_scaled, dot, norm};

/// For each column of `b`, the least-norm θ that minimises ‖W(Aθ − b)‖² + ρ‖θ‖², where W whitens
/// `c`. Also returns whether it is the only minimiser.
pub(crate) fn minimise(
    a: &DMatrix<f64>,
    b: &DMatrix<f64>,
    c: &DMatrix<f64>,
    whitening: &Whitening,
    rho: f64,
) -> (DMatrix<f64>, bool) {
    let (d, rank) = (a.ncols(), whitening.rank());
    let (mut m, mut y) = (whitening.apply(a), whitening.apply(b));
    let mut floor = 4e-15 * (d as f64).sqrt() * whitening.magnification();
    if rho > 0.0 {
        m = m.resize_vertically(rank + d, 0.0);
        y = y.resize_vertically(rank + d, 0.0);
        m.rows_mut(rank, d).fill_diagonal(rho.sqrt());
        floor = 0.0;
    }
    // Each column is measured in its feature's own units when the rank is judged.
    let unit = |k: usize| m.column(k).norm().max(c[(k, k)].max(0.0).sqrt()).max(f64::MIN_POSITIVE);
    let units: Vec<f64> = (0..d).map(unit).collect();
    let order = triangulate(&mut m, &mut y, &units, floor);

    let (kept, mut y) = (order.len(), y.rows(0, order.len()).into_owned());
    let mut theta = DMatrix::zeros(d, b.ncols());
    if kept == d {
        m.rows(0, d).select_columns(&order).solve_upper_triangular_unchecked_mut(&mut y);
        order.iter().enumerate().for_each(|(k, &feature)| theta.set_row(feature, &y.row(k)));
    } else if kept > 0 {
        // The least-norm solution lies in the span of the equations that are left.
        let (q, r) = m.rows(0, kept).transpose().qr().unpack();
        r.tr_solve_upper_triangular_unchecked_mut(&mut y);
        theta = q * y;
    }
    (theta, kept == d)
}

/// Householder QR with column pivoting, applied to `y` too. It stops when no column has more than
/// `floor` of its unit left, and returns the pivots: in their order the columns form a triangle.
fn triangulate(
    m: &mut DMatrix<f64>,
    y: &mut DMatrix<f64>,
    units: &[f64],
    floor: f64,
) -> Vec<usize> {
    let (height, mut order) = (m.nrows(), Vec::new());
    let mut open: Vec<usize> = (0..m.ncols()).collect();
    let (m, y) = (m.as_mut_slice(), y.as_mut_slice());
    for k in 0..height.min(open.len()) {
        let below = |column: usize| column * height + k..(column + 1) * height;
        let sizes = open.iter().map(|&column| norm(&m[below(column)]) / units[column]).enumerate();
        let Some((place, _)) =
            sizes.filter(|&(_, size)| size > floor).max_by(|a, b| a.1.total_cmp(&b.1))
        else {
            break;
        };
        let pivot = open.swap_remove(place);
        let mut mirror = m[below(pivot)].to_vec();
        let diagonal = -norm(&mirror).copysign(mirror[0]);
        mirror[0] -= diagonal;
        let scale = 1.0 / (diagonal * mirror[0]);
        let reflect = |x: &mut [f64]| add_scaled(x, scale * dot(&mirror, x), &mirror);
        open.iter().for_each(|&column| reflect(&mut m[below(column)]));
        y.chunks_mut(height).for_each(|column| reflect(&mut column[k..]));
        m[below(pivot)].fill(0.0);
        m[pivot * height + k] = diagonal;
        order.push(pivot);
    }
    order
}
