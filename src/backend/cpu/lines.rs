//! Line smoothing on the CPU: the `LineFactors` of one row, and solves with them. gpu/kernels/lines.c has the same
//! arithmetic.

use super::Cpu;
use super::field::{PAD, pitch};
use super::rows::for_each_tridiagonal;
use crate::backend::matrix::{LineFactors, Matrix};

/// The rows that are solved together. Each step of a substitution waits for the one before, and meanwhile the processor
/// can take a step in each of the other rows.
const TOGETHER: usize = 4;

fn reciprocal(pivot: f64) -> f64 {
    if pivot > 0.0 { 1.0 / pivot } else { 0.0 }
}

/// Fills the factors of row `j`, which are not padded.
pub fn factorise_line(
    matrix: &Matrix<Cpu>,
    j: isize,
    inverse_pivots: &mut [f64],
    to_next: &mut [f64],
    mut to_last: Option<&mut [f64]>,
) {
    let last = matrix.diagonal.outline().columns.len - 1;
    // The factors of the node before. Across a seam, the last node itself comes before the first.
    let mut earlier_to_next = 0.0;
    let mut earlier_to_last = 1.0;
    // What the elimination has taken from the last node's diagonal entry.
    let mut taken = 0.0;
    for_each_tridiagonal(matrix, j, |i, [west, east, diagonal]| {
        let pivot = diagonal - if i == last && to_last.is_some() { taken } else { west * earlier_to_next };
        inverse_pivots[i] = reciprocal(pivot);
        if i == last {
            return;
        }
        to_next[i] = east * inverse_pivots[i];
        if let Some(to_last) = &mut to_last {
            let mut conductance = west * earlier_to_last;
            if i + 1 == last {
                conductance += east;
                to_next[i] = 0.0;
            }
            to_last[i] = conductance * inverse_pivots[i];
            taken += conductance * to_last[i];
            earlier_to_last = to_last[i];
        }
        earlier_to_next = to_next[i];
    });
}

/// r ← T⁻¹ r along some `rows`, whose values lie one after the other in `r`, with their padding.
#[inline(always)]
pub fn solve_lines(factors: &LineFactors<Cpu>, rows: &[isize], r: &mut [f64]) {
    let len = factors.to_next.shape.columns.len;
    let mut lines = r.chunks_exact_mut(pitch(len)).map(|row| &mut row[PAD..][..len]);
    let mut next_line = || lines.next().expect("there is one for each row");
    let (groups, others) = rows.as_chunks::<TOGETHER>();
    for group in groups {
        solve_together(factors, *group, group.map(|_| next_line()));
    }
    for &j in others {
        solve_together(factors, [j], [next_line()]);
    }
}

#[inline(always)]
fn solve_together<const N: usize>(factors: &LineFactors<Cpu>, rows: [isize; N], r: [&mut [f64]; N]) {
    let len = r[0].len();
    let mut r = r.map(|line| &mut line[..len]);
    let to_next = rows.map(|j| &factors.to_next.row(j)[..len]);

    // Forward substitution.
    let mut y: [f64; N] = std::array::from_fn(|k| r[k][0]);
    for i in 1..len {
        for k in 0..N {
            y[k] = to_next[k][i - 1].mul_add(y[k], r[k][i]);
            r[k][i] = y[k];
        }
    }

    for (line, j) in r.iter_mut().zip(rows) {
        divide_by_pivots(factors, j, line);
    }

    // Back substitution.
    let mut x: [f64; N] = std::array::from_fn(|k| r[k][len - 1]);
    for i in (0..len - 1).rev() {
        for k in 0..N {
            x[k] = to_next[k][i].mul_add(x[k], r[k][i]);
            r[k][i] = x[k];
        }
    }
}

/// y ← D⁻¹ y along row `j`. On a periodic grid it also applies the last row of L, before and after.
#[inline(always)]
fn divide_by_pivots(factors: &LineFactors<Cpu>, j: isize, y: &mut [f64]) {
    let inverse_pivots = factors.inverse_pivots.row(j);
    let Some(to_last) = &factors.to_last else {
        for (value, inverse) in y.iter_mut().zip(inverse_pivots) {
            *value *= inverse;
        }
        return;
    };
    let last = y.len() - 1;
    let to_last = &to_last.row(j)[..last];
    let gathered = to_last.iter().zip(&*y).fold(0.0, |sum, (factor, y)| factor.mul_add(*y, sum));
    let end = (y[last] + gathered) * inverse_pivots[last];
    for ((value, inverse), factor) in y.iter_mut().zip(inverse_pivots).zip(to_last) {
        *value = factor.mul_add(end, *value * inverse);
    }
    y[last] = end;
}
