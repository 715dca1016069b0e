//! Sparse LU by the multifrontal method of Duff and Reid.
//!
//! The unknowns go in the order of approximate minimum degree. A run of them with nearly the same neighbours
//! is eliminated in one dense front, and what that leaves is added to the front of its first neighbour.
//! An unknown without a safe pivot goes along, and is tried again there.

use super::Sparse;
use super::elimination::{Pivots, Square, triangles};
use crate::base::error::{Error, ErrorKind, Result};
use crate::kernel::View;
use crate::limits;

pub(super) struct SparseLu {
    fronts: Vec<Front>,
}

/// The part of L and U that belongs to the first `pivots` of these rows and columns.
struct Front {
    rows: Vec<usize>,
    columns: Vec<usize>,
    pivots: usize,
    /// The pivots' whole columns, and then the pivots' rows of the other columns.
    numbers: Vec<f64>,
}

/// What is still to be added to the front of one unknown.
#[derive(Default)]
struct Waiting {
    /// The matrix's entries of which it is the earlier index, as (row, column, value).
    entries: Vec<(usize, usize, f64)>,
    /// Earlier fronts' Schur complements, each with the number of unknowns that lead it for want of a pivot.
    complements: Vec<(usize, Square)>,
}

fn failure(reason: impl std::fmt::Display) -> Error {
    let reason = format_args!("{reason}; `krylov` needs none");
    Error::refusal(ErrorKind::TooLarge, "a sparse factorisation", reason)
}

impl SparseLu {
    /// The matrix is of `blocks` × `blocks` equal squares. The unknowns in one place of each are eliminated
    /// together, so that one may give the pivot for another.
    pub fn new(matrix: &Sparse, blocks: usize, pivots: Pivots) -> Result<Self> {
        let order = fill_reducing_order(matrix, blocks)?;
        let mut places = vec![0; matrix.d];
        order.iter().enumerate().for_each(|(place, &unknown)| places[unknown] = place);
        let mut waiting = Vec::from_iter(order.iter().map(|_| Waiting::default()));
        for (row, column, value) in matrix.entries() {
            let entry = (places[row], places[column], value);
            waiting[entry.0.min(entry.1)].entries.push(entry);
        }
        let mut fronts = Vec::new();
        let mut is_member = vec![false; matrix.d];
        let mut slots = [places.clone(), places];
        let mut first = 0;
        while first < matrix.d {
            let (end, members) = members(&waiting, first, blocks, &mut is_member);
            let mut square = assemble(&mut waiting[first..end], &members, &mut slots);
            let neighbours = &members[end - first..];
            let summed = square.rows.len() - neighbours.len();
            let done = square.eliminate(summed, pivots);
            let (front, complement) = Front::split(square, done, &order);
            fronts.push(front);
            match neighbours.first() {
                Some(&next) => waiting[next].complements.push((summed - done, complement)),
                None if done < summed => return Err(failure("it met a pivot of 0")),
                None => {}
            }
            first = end;
        }
        Ok(Self { fronts })
    }

    /// With diagonal pivots and a symmetric matrix, this is the number of positive eigenvalues, by Sylvester's law.
    pub fn positive_pivots(&self) -> usize {
        let count = |front: &Front| {
            (0..front.pivots).filter(|k| front.numbers[k * (front.rows.len() + 1)] > 0.0).count()
        };
        self.fronts.iter().map(count).sum()
    }

    /// Replaces `x` by M⁻¹x, or by M⁻ᵀx.
    pub fn solve(&self, transposed: bool, x: &mut [f64]) {
        let mut residual = x.to_vec();
        let mut local = Vec::new();
        let forward = self.fronts.iter().map(|front| (front, false));
        for (front, is_backward) in
            forward.chain(self.fronts.iter().rev().map(|front| (front, true)))
        {
            let Front { pivots, .. } = *front;
            let size = front.rows.len();
            let (whole, beside) = front.numbers.split_at(size * pivots);
            let whole = View::new(whole, size);
            let [mut lower, mut upper] = triangles(whole.part(0..pivots, 0..pivots));
            let mut below = whole.part(pivots..size, 0..pivots);
            let mut beside = View::new(beside, pivots);
            let [mut rows, mut columns] = [&front.rows, &front.columns];
            if transposed {
                (lower, upper) = (upper.transposed(), lower.transposed());
                (below, beside) = (beside.transposed(), below.transposed());
                (rows, columns) = (columns, rows);
            }
            local.clear();
            if is_backward {
                local.extend(rows[..pivots].iter().map(|&row| residual[row]));
                local.extend(columns[pivots..].iter().map(|&column| x[column]));
                let (own, known) = local.split_at_mut(pivots);
                beside.add_product(-1.0, known, own);
                upper.solve(own);
                columns.iter().zip(own).for_each(|(&column, entry)| x[column] = *entry);
            } else {
                local.extend(rows.iter().map(|&row| residual[row]));
                let (own, later) = local.split_at_mut(pivots);
                lower.solve(own);
                below.add_product(-1.0, own, later);
                rows.iter().zip(&local).for_each(|(&row, entry)| residual[row] = *entry);
            }
        }
    }
}

impl Front {
    /// The factors of an eliminated square, by the matrix's own indices, and its Schur complement.
    fn split(square: Square, pivots: usize, order: &[usize]) -> (Self, Square) {
        let size = square.rows.len();
        let (whole, others) = square.numbers.split_at(size * pivots);
        let mut numbers = Vec::with_capacity(pivots * (2 * size - pivots));
        let mut rest = Vec::with_capacity((size - pivots).pow(2));
        numbers.extend_from_slice(whole);
        for column in others.chunks(size) {
            numbers.extend_from_slice(&column[..pivots]);
            rest.extend_from_slice(&column[pivots..]);
        }
        let indices = [&square.rows, &square.columns];
        let [rows, columns] = indices.map(|places| places.iter().map(|&k| order[k]).collect());
        let front = Self { rows, columns, pivots, numbers };
        let [rows, columns] = indices.map(|places| places[pivots..].to_vec());
        (front, Square { rows, columns, numbers: rest })
    }
}

/// The unknowns in the order of their elimination.
fn fill_reducing_order(matrix: &Sparse, blocks: usize) -> Result<Vec<usize>> {
    let n = matrix.d / blocks;
    let folded = (blocks > 1).then(|| {
        Sparse::new(n, matrix.entries().map(|(row, column, _)| (row % n, column % n, 0.0)))
    });
    let pattern = folded.as_ref().unwrap_or(matrix);
    let mut starts = vec![0; n + 1];
    pattern.entries().for_each(|(_, column, _)| starts[column + 1] += 1);
    (0..n).for_each(|column| starts[column + 1] += starts[column]);
    let rows = Vec::from_iter(pattern.entries().map(|entry| entry.0));
    let (order, _, counts) = amd::order(n, &starts, &rows, &amd::Control::default())
        .map_err(|status| failure(format_args!("its ordering ended with {status:?}")))?;
    limits::within("the number of its entries", &[2, counts.lnz, blocks, blocks], limits::NUMBERS)
        .map_err(failure)?;
    Ok(order.iter().flat_map(|&k| (k..matrix.d).step_by(n)).collect())
}

/// Where the front that begins with unknown `first` ends, and its unknowns and their neighbours in rising order.
fn members(
    waiting: &[Waiting],
    first: usize,
    blocks: usize,
    is_member: &mut [bool],
) -> (usize, Vec<usize>) {
    let mut members = Vec::new();
    let mut end = first;
    let mut zeros = 0;
    while end < waiting.len() && (end == first || is_member[end] || !end.is_multiple_of(blocks)) {
        let before = members.len();
        let mut admit = |k: usize| {
            if !std::mem::replace(&mut is_member[k], true) {
                members.push(k);
            }
        };
        admit(end);
        waiting[end].entries.iter().for_each(|entry| admit(entry.0.max(entry.1)));
        for (delayed, square) in &waiting[end].complements {
            square.rows[*delayed..].iter().for_each(|&k| admit(k));
        }
        // A few stored zeros cost less than another front.
        zeros += (members.len() - before) * (end - first);
        if end.is_multiple_of(blocks) && zeros > 16 + (end - first) * members.len() / 8 {
            members.drain(before..).for_each(|k| is_member[k] = false);
            break;
        }
        end += 1;
    }
    members.iter().for_each(|&k| is_member[k] = false);
    members.sort();
    (end, members)
}

/// Adds up a front. Delayed unknowns come before its `members`. `slots` is room for each index's row and column in it.
fn assemble(waiting: &mut [Waiting], members: &[usize], slots: &mut [Vec<usize>; 2]) -> Square {
    let waiting = Vec::from_iter(waiting.iter_mut().map(std::mem::take));
    let complements = waiting.iter().flat_map(|own| &own.complements);
    let mut rows = Vec::new();
    let mut columns = Vec::new();
    for (delayed, square) in complements.clone() {
        rows.extend_from_slice(&square.rows[..*delayed]);
        columns.extend_from_slice(&square.columns[..*delayed]);
    }
    for (indices, slots) in [&mut rows, &mut columns].into_iter().zip(&mut *slots) {
        indices.extend_from_slice(members);
        indices.iter().enumerate().for_each(|(slot, &k)| slots[k] = slot);
    }
    let size = rows.len();
    let mut numbers = vec![0.0; size * size];
    for &(row, column, value) in waiting.iter().flat_map(|own| &own.entries) {
        numbers[slots[1][column] * size + slots[0][row]] += value;
    }
    for (_, square) in complements {
        let targets = Vec::from_iter(square.rows.iter().map(|&row| slots[0][row]));
        for (&column, values) in square.columns.iter().zip(square.numbers.chunks(targets.len())) {
            let sums = &mut numbers[slots[1][column] * size..][..size];
            targets.iter().zip(values).for_each(|(&row, value)| sums[row] += value);
        }
    }
    Square { rows, columns, numbers }
}
