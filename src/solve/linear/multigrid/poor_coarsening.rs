//! The test for poor coarsening, which decides where multigrid switches from halved grids to AMG.
//!
//! A coarse node moves the 3 × 3 fine nodes around it together, with weights φᵢ. If two of those nodes both have a
//! large weight but are hardly connected, the coarse grid cannot correct one without the other, and the smoother is
//! slow to undo the damage. With conductances gᵢⱼ and diagonal terms dᵢ, the coarse node is *poorly coarsened* if
//!
//! ```text
//! βᵢ > 16 (ρᵢ + max(dᵢ, 0))  at some fine node i,        βᵢ = φᵢ² Σⱼ gᵢⱼ.
//! ```
//!
//! The *burden* βᵢ is the share of the smoother's norm of φ that lies at node i. The *reach* ρᵢ measures how well i is
//! connected to the node with the largest burden: it is the weakest conductance on the best path between them within
//! the patch, and at most that largest burden.
//!
//! The test is this project's own. It reads only the patch, so its result does not depend on the partition.

use super::fine::{Fine, seam_rows};
use crate::backend::Backend;
use crate::backend::kernel::Kernel;
use crate::backend::matrix::{GeometricLevel, NEIGHBOURS, basis_plane, basis_planes};
use crate::backend::planes::Planes;
use crate::base::error::Result;
use crate::base::process::thread_pool::ThreadPool;
use crate::formula::{Offset, Operand, Term};
use crate::parallel::halo_overlap::Level;

/// A node is too weakly connected if its burden exceeds this many times its reach plus its diagonal term.
const WEAK: f64 = 16.0;
/// The sweeps over a patch, alternately forward and backward, that are enough to find any path that matters.
const SWEEPS: usize = 3;

/// The fine nodes, row by row.
const PATCH: [Offset; 9] = [(-1, -1), (0, -1), (1, -1), (-1, 0), (0, 0), (1, 0), (-1, 1), (0, 1), (1, 1)];

/// Where a fine node lies in `PATCH`.
fn index((di, dj): Offset) -> usize {
    (3 * (1 + dj) + 1 + di) as usize
}

/// The burden φᵢ² Σⱼ gᵢⱼ of a fine node: what it costs the smoother to undo a wrong coarse correction there.
fn burden<'a>(fine: &Fine<'a>, bases: Operand<'a>, at: Offset, lines: bool) -> Term<'a> {
    if basis_plane(at) >= basis_planes(fine.by) {
        return fine.tape.constant(0.0);
    }
    let weight = bases.plane(basis_plane(at)).here();
    let mut stencil = fine.stencil(at);
    if lines {
        // Line relaxation solves exactly for the connections within a row.
        stencil.conductances[..2].fill(fine.tape.constant(0.0));
    }
    weight * weight * stencil.conduction()
}

/// Raises each node's `reach` to the weakest conductance of its best path, among paths that follow an `order`.
fn extend<'a>(fine: &Fine<'a>, reach: &mut [Term<'a>; 9], order: &[Offset], has_corners: bool) {
    let neighbours = if has_corners { 8 } else { 4 };
    for (done, &at) in order.iter().enumerate() {
        for (to, conductance) in NEIGHBOURS.into_iter().zip(fine.stencil(at).conductances).take(neighbours) {
            let from = (at.0 + to.0, at.1 + to.1);
            if order[..done].contains(&from) {
                let through = reach[index(from)].at_most(conductance);
                reach[index(at)] = reach[index(at)].at_least(through);
            }
        }
    }
}

/// 1 if the coarse node is poorly coarsened, and otherwise 0.
fn is_poor<'a>(fine: &Fine<'a>, bases: Operand<'a>, lines: bool, has_corners: bool) -> Term<'a> {
    let zero = fine.tape.constant(0.0);
    let burdens = PATCH.map(|at| burden(fine, bases, at, lines));
    let heaviest = burdens.into_iter().fold(zero, Term::at_least);

    // Paths start from the first node that has the largest burden.
    let mut unclaimed = heaviest;
    let mut reach = burdens.map(|burden| {
        let claimed = burden.equals(heaviest).select(unclaimed, 0.0);
        unclaimed = unclaimed - claimed;
        claimed
    });
    let mut order = PATCH;
    for _ in 0..SWEEPS {
        extend(fine, &mut reach, &order, has_corners);
        order.reverse();
    }

    let mut is_poor = zero;
    for (at, (burden, reach)) in PATCH.into_iter().zip(burdens.into_iter().zip(reach)) {
        let hold = reach + fine.stencil(at).diagonal_term.at_least(0.0);
        is_poor = burden.is_above(hold * WEAK).select(1.0, is_poor);
    }
    is_poor
}

/// The number of poorly coarsened nodes on the `coarse` level below a geometric level. `spare` is any field of the
/// coarse level. Collective.
pub fn count<B: Backend>(
    pool: &ThreadPool,
    geometric: &GeometricLevel<B>,
    coarse: &Level<B>,
    spare: &mut B::Field,
) -> Result<u64> {
    let Level { backend, comm, shape, .. } = coarse;
    let by = geometric.coarsening;
    let kernel = Kernel::new();
    let fine = Fine::new(&kernel, &geometric.matrix, by);
    let bases = kernel.input(&geometric.bases);
    let test = kernel.evaluation(&[is_poor(
        &fine,
        bases,
        geometric.lines.is_some(),
        geometric.matrix.has_corners(),
    )]);
    let seam = seam_rows(by, shape.rows.clone(), pool, |_| false);
    let outline = test.outline(shape.columns, shape.rows.clone(), &[&seam], pool);
    let marks = comm.agree(Planes::computed(&**backend, &test, outline))?;
    backend.unpack(&marks, spare);
    Ok(comm.sum(backend.dot(spare, spare).sum) as u64)
}
