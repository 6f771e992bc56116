//! Semicoarsening along y with line relaxation along x, for grids whose cells disagree on the strongly coupled axis.
//!
//! Let T be the part of A within each row. Let C be the rows that the coarse grid has too, and F the rows between them.
//! The smoother is zebra line Gauss–Seidel. From x = 0, a level of the V-cycle takes
//!
//! ```text
//! x_C ← x_C + T⁻¹ (b − A x)_C,      x_F ← x_F + T⁻¹ (b − A x)_F        pre-smoothing
//! x_C ← x_C + Aᶜ⁻¹ (b − A x)_C,     x_F ← 0                            coarse-grid correction
//! x_F ← x_F + T⁻¹ (b − A x)_F,      x_C ← x_C + T⁻¹ (b − A x)_C        post-smoothing
//! ```
//!
//! No two F rows are neighbours. So a step on them leaves them no residual, and does not depend on the values that they
//! had. That is why the correction needs neither Pᵀ nor P, which serve only to make Aᶜ = Pᵀ A P.
//!
//! The interpolation P must follow the coupling within each row too. Let g₋ and g₊ hold the conductances from the nodes
//! of an F row toward the row below and the row above. A node of that row takes the value
//!
//! ```text
//! u = w₋ u₋ + w₊ u₊,        T w₋ = g₋,        T w₊ = g₊,
//! ```
//!
//! from the coarse nodes directly below and above it. So the whole row satisfies its equations whenever each of the two
//! coarse rows is constant along x. Weights from each node's own stencil would vary along a strongly coupled row, and
//! give the interpolated error far more energy than it had. Compare hypre, src/struct_ls/smg_setup_interp.c.

use super::fine::{Fine, seam_rows};
use crate::backend::Backend;
use crate::backend::kernel::Kernel;
use crate::backend::matrix::{INVERSE, LineFactors, Matrix, NEIGHBOURS, basis_plane};
use crate::backend::planes::Planes;
use crate::base::error::Result;
use crate::base::grid::Rows;
use crate::base::grid::transfer::Coarsening;
use crate::base::pattern::outline::Outline;
use crate::base::process::thread_pool::ThreadPool;
use crate::formula::Term;
use crate::fv::assembly::Stencil;
use crate::parallel::halo_overlap::Level;

/// Not collective.
pub fn factors<B: Backend>(level: &Level<B>, matrix: &Matrix<B>) -> Result<LineFactors<B>> {
    let field = || level.backend.field(&level.shape);
    let to_last = if level.shape.columns.periodic { Some(field()?) } else { None };
    let mut factors = LineFactors { inverse_pivots: field()?, to_next: field()?, to_last };
    level.backend.factorise_lines(matrix, &mut factors);
    Ok(factors)
}

/// The weight w with which each fine node takes from the row on one `side` of it: −1 below, and 1 above.
fn weights<B: Backend>(
    level: &Level<B>,
    pool: &ThreadPool,
    matrix: &Matrix<B>,
    factors: &LineFactors<B>,
    side: isize,
) -> Result<Planes<B>> {
    let Level { backend, shape, .. } = level;
    let rows = level.rows_held();
    let kernel = Kernel::new();
    let inverse = kernel.input(&matrix.diagonal).plane(INVERSE);
    let stencil =
        Stencil::read(kernel.input(&matrix.conductances), matrix.has_corners(), (0, 0), kernel.constant(0.0));
    // A correction is zero at a node that is not free.
    let toward = NEIGHBOURS.into_iter().zip(stencil.conductances).filter(|(to, _)| to.1 == side);
    let toward = toward.map(|(to, conductance)| inverse.at(to).is_above(0.0).select(conductance, 0.0));
    let evaluation = kernel.evaluation(&[toward.sum::<Term>()]);
    let outline = evaluation.outline(shape.columns, rows.clone(), &[], pool);
    let conductances = Planes::computed(&**backend, &evaluation, outline)?;

    let mut field = backend.field(shape)?;
    backend.unpack(&conductances, &mut field);
    backend.solve_lines(factors, &mut field, &rows);
    let mut weights = conductances;
    if !weights.packing.is_dense {
        weights = Planes::zeros(&**backend, Outline::dense(shape.columns, rows), 1)?;
    }
    backend.pack(&field, &mut weights);
    Ok(weights)
}

/// The basis functions of some coarse `rows`, below a fine `level` whose `matrix` has these `factors`. Not collective.
pub fn bases<B: Backend>(
    level: &Level<B>,
    pool: &ThreadPool,
    (matrix, factors): (&Matrix<B>, &LineFactors<B>),
    by: Coarsening,
    rows: Rows,
) -> Result<Planes<B>> {
    let from_below = weights(level, pool, matrix, factors, -1)?;
    let from_above = weights(level, pool, matrix, factors, 1)?;
    let kernel = Kernel::new();
    let fine = Fine::new(&kernel, matrix, by);
    let is_free = fine.is_free((0, 0));
    let mut basis = [kernel.constant(0.0); 3];
    basis[basis_plane((0, 0))] = is_free;
    for (side, weights) in [(1, &from_below), (-1, &from_above)] {
        let takes_part = is_free * fine.is_between(1, side) * fine.is_free((0, side));
        basis[basis_plane((0, side))] = takes_part.select(kernel.fine_input(weights, by).at((0, side)), 0.0);
    }
    let evaluation = kernel.evaluation(&basis);
    let seam = seam_rows(by, rows.clone(), pool, |_| false);
    Planes::computed(&*level.backend, &evaluation, evaluation.outline(by.x.coarse(), rows, &[&seam], pool))
}
