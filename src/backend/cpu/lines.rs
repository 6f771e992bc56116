//! Line smoothing on the CPU: the `LineFactors` of one row, and a solve with them. gpu/kernels/lines.c has the same
//! arithmetic. No row here is padded.

use super::Cpu;
use super::rows::for_each_tridiagonal;
use crate::backend::matrix::{LineFactors, Matrix};

fn reciprocal(pivot: f64) -> f64 {
    if pivot > 0.0 { 1.0 / pivot } else { 0.0 }
}

/// Fills the factors of row `j`.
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

/// r ← T⁻¹ r along row `j`.
#[inline(always)]
pub fn solve_line(factors: &LineFactors<Cpu>, j: isize, r: &mut [f64]) {
    let to_next = factors.to_next.row(j);
    let inverse_pivots = factors.inverse_pivots.row(j);
    let last = r.len() - 1;

    // Forward substitution.
    let mut y = r[0];
    for (value, factor) in r[1..].iter_mut().zip(to_next) {
        y = factor.mul_add(y, *value);
        *value = y;
    }

    // Division by the pivots, and on a periodic grid the exchange with the last node.
    match &factors.to_last {
        None => {
            for (value, inverse) in r.iter_mut().zip(inverse_pivots) {
                *value *= inverse;
            }
        }
        Some(to_last) => {
            let to_last = &to_last.row(j)[..last];
            let gathered = to_last.iter().zip(&*r).fold(0.0, |sum, (factor, y)| factor.mul_add(*y, sum));
            let end = (r[last] + gathered) * inverse_pivots[last];
            for ((value, inverse), factor) in r.iter_mut().zip(inverse_pivots).zip(to_last) {
                *value = factor.mul_add(end, *value * inverse);
            }
            r[last] = end;
        }
    }

    // Back substitution.
    let mut x = r[last];
    for (value, factor) in r[..last].iter_mut().zip(&to_next[..last]).rev() {
        x = factor.mul_add(x, *value);
        *value = x;
    }
}
