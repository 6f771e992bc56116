//! The operator-dependent interpolation P, of the kind known as black-box multigrid.
//!
//! A fine node under a coarse node takes that node's value. A fine node between two coarse nodes, with values u₋ and
//! u₊, satisfies its own equation with the stencil collapsed onto the line through them:
//!
//! ```text
//! u = (g₋ u₋ + g₊ u₊) / (g₋ + g₊ + max(d − dₘ, 0)),        dₘ = (g₋ d₋ + g₊ d₊) / (g₋ + g₊).
//! ```
//!
//! Here g₋ and g₊ are the sums of the node's conductances toward each side, d is its diagonal term, and d₋ and d₊ are
//! those of the fine nodes at the two ends. Negative values of g₋, g₊ and dₘ count as zero. A fine node i amid four
//! coarse nodes then satisfies its whole equation, uᵢ = Σⱼ gᵢⱼ uⱼ / aᵢᵢ, over its eight neighbours j.
//!
//! Across a jump in conductivity this keeps the heat flux continuous, where bilinear interpolation would keep the slope
//! continuous. The README of BoxMG (sourceforge.net/p/boxmg4wrf) outlines a solver of this family.

use super::fine::{Fine, seam_rows};
use crate::backend::Backend;
use crate::backend::kernel::Kernel;
use crate::backend::matrix::{Matrix, NEIGHBOURS, basis_plane, basis_planes};
use crate::backend::planes::Planes;
use crate::base::error::Result;
use crate::base::grid::Rows;
use crate::base::grid::transfer::Coarsening;
use crate::base::process::thread_pool::ThreadPool;
use crate::formula::{Offset, Term};

/// The weights with which the fine node on one `side` along an `axis` takes from the coarse nodes before and
/// after it.
fn edge_weights<'a>(fine: &Fine<'a>, axis: usize, side: isize) -> [Term<'a>; 2] {
    let at = |distance: isize| if axis == 0 { (distance, 0) } else { (0, distance) };
    let stencil = fine.grounded(at(side));
    let ends = [at(side - 1), at(side + 1)];
    let is_free = ends.map(|end| fine.is_free(end));
    let [before, after] = [0, 1].map(|end| {
        let toward =
            NEIGHBOURS.iter().zip(stencil.conductances).filter(|(to, _)| [to.0, to.1][axis] == [-1, 1][end]);
        is_free[end].select(toward.map(|(_, conductance)| conductance).sum::<Term>().at_least(0.0), 0.0)
    });
    // A diagonal term that the two ends share makes no dip in the solution along the line. Only the excess counts.
    let diagonal_terms = ends.map(|end| fine.grounded(end).diagonal_term);
    let coupling = before + after;
    let shared = (before * diagonal_terms[0] + after * diagonal_terms[1]) / coupling;
    let total = coupling + (stencil.diagonal_term - shared.at_least(0.0)).at_least(0.0);

    // A node with no conductance toward either end belongs to a thin fin between two coarse grid lines. It interpolates
    // from a coarse node in the void beside it, which then represents the fin.
    let conduction = stencil.conduction();
    let fin =
        conduction.is_above(0.0).select(conduction / (conduction + stencil.diagonal_term.at_least(0.0)), 0.0);
    let looks_ahead = is_free[0] * is_free[1].negated() * fine.is_inside(axis, side + 1);
    let is_coupled = coupling.is_above(0.0);
    [
        is_coupled.select(before / total, looks_ahead.select(0.0, fin)),
        is_coupled.select(after / total, looks_ahead.select(fin, 0.0)),
    ]
}

/// The basis function of a coarse node: its weights at the 3 × 3 fine nodes around it, by plane.
fn basis<'a>(fine: &Fine<'a>) -> [Term<'a>; 9] {
    let one = fine.tape.constant(1.0);
    let mut basis = [fine.tape.constant(0.0); 9];
    basis[basis_plane((0, 0))] = fine.is_free((0, 0));
    // The nodes on the coarse grid lines come first, because the weights at the corners are made from theirs.
    for (di, dj) in NEIGHBOURS {
        let weight = if dj == 0 {
            edge_weights(fine, 0, di)[usize::from(di < 0)]
        } else if di == 0 {
            edge_weights(fine, 1, dj)[usize::from(dj < 0)]
        } else {
            let stencil = fine.stencil((di, dj));
            let inward =
                NEIGHBOURS.iter().zip(stencil.conductances).filter(|(to, _)| to.0 != di && to.1 != dj);
            let given = |(to, conductance): (&Offset, Term<'a>)| {
                conductance * basis[basis_plane((di + to.0, dj + to.1))]
            };
            inward.map(given).sum::<Term>() / stencil.diagonal()
        };
        let is_between = |axis: usize, side: isize| if side == 0 { one } else { fine.is_between(axis, side) };
        let takes_part = is_between(0, di) * is_between(1, dj) * fine.is_free((di, dj));
        basis[basis_plane((di, dj))] = takes_part.select(weight, 0.0);
    }
    basis
}

/// The basis functions of some coarse rows.
pub fn bases<B: Backend>(
    backend: &B,
    pool: &ThreadPool,
    matrix: &Matrix<B>,
    by: Coarsening,
    rows: Rows,
) -> Result<Planes<B>> {
    let kernel = Kernel::new();
    let evaluation = kernel.evaluation(&basis(&Fine::new(&kernel, matrix, by))[..basis_planes(by)]);
    let seam = seam_rows(by, rows.clone(), pool, |_| false);
    Planes::computed(backend, &evaluation, evaluation.outline(by.x.coarse(), rows, &[&seam], pool))
}
