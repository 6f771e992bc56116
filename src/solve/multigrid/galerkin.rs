//! The coarse operator Pᵀ A P.

use super::interpolation::over_coarse;
use crate::grid::Rows;
use crate::pattern::{Line, Pattern};
use crate::stencil::{Basis, NEIGHBOURS, Stencil};
use crate::team::Team;
use crate::transfer::Coarsening;

/// The operator on corrections, which are zero at fixed nodes: links to those become leaks.
/// The first and last rows of a halo come out wrong, and are not used.
pub fn grounded(finest: &Pattern<Stencil>) -> Pattern<Stencil> {
    let ground = |i: isize, j: isize| {
        let mut stencil = finest.at(i, j);
        for (link, (di, dj)) in stencil.links.iter_mut().zip(NEIGHBOURS) {
            if *link != 0.0 && !finest.at(i + di, j + dj).is_free() {
                stencil.leak += std::mem::take(link);
            }
        }
        stencil
    };
    let line = |j: isize| {
        Line::sampled(finest.columns.len, finest.breaks(j - 1..j + 2).flat_map(|i| i - 1..=i + 1), |i| {
            ground(i as isize, j)
        })
    };
    Pattern::keyed(finest.columns, finest.rows(), |j| finest.ids(j - 1..j + 2), line)
}

/// Values on the 7 × 7 fine nodes around a coarse one.
#[derive(Default)]
struct Patch([[f64; 7]; 7]);

impl Patch {
    fn at(&mut self, (di, dj): (isize, isize)) -> &mut f64 {
        &mut self.0[(3 + dj) as usize][(3 + di) as usize]
    }
}

/// A basis's weights that are not zero, with their offsets from the patch's centre.
fn support(basis: &Basis, centre: (isize, isize)) -> impl Iterator<Item = ((isize, isize), f64)> {
    let weights = basis.as_flattened().iter().zip(0..).filter(|(weight, _)| **weight != 0.0);
    weights.map(move |(weight, k)| ((centre.0 + k % 3 - 1, centre.1 + k / 3 - 1), *weight))
}

/// The stencil of coarse node (i, j), whose basis is φ: its link to a neighbour with basis ψ is −ψᵀ A φ.
///
/// Its leak is φᵀ A (P 1), not the diagonal less the links. That difference would lose a weak leak in rounding.
fn stencil(fine: &Pattern<Stencil>, bases: &Pattern<Basis>, by: Coarsening, i: isize, j: isize) -> Stencil {
    let (own, under) = (bases.at(i, j), (by.x.child(i), by.y.child(j)));
    let neighbours = NEIGHBOURS.map(|(di, dj)| {
        (bases.at(i + di, j + dj), (by.x.child(i + di) - under.0, by.y.child(j + dj) - under.1))
    });
    let mut constant = Patch::default();
    for (basis, centre) in neighbours.iter().chain([&(own, (0, 0))]) {
        support(basis, *centre).for_each(|(at, weight)| *constant.at(at) += weight);
    }
    let (mut applied, mut leak) = (Patch::default(), 0.0);
    for ((di, dj), weight) in support(&own, (0, 0)) {
        let stencil = fine.at(under.0 + di, under.1 + dj);
        let around = NEIGHBOURS.map(|to| (di + to.0, dj + to.1));
        leak += weight * stencil.apply(*constant.at((di, dj)), &around.map(|at| *constant.at(at)));
        *applied.at((di, dj)) += weight * stencil.diagonal();
        around.into_iter().zip(stencil.links).for_each(|(at, link)| *applied.at(at) -= weight * link);
    }
    let mut links = neighbours.map(|(basis, centre)| {
        0.0 - support(&basis, centre).map(|(at, weight)| weight * *applied.at(at)).sum::<f64>()
    });

    // Along a periodic axis of one node, a node's neighbours are itself and the ones across.
    for (k, (di, dj)) in NEIGHBOURS.into_iter().enumerate() {
        let folded =
            (if by.x.coarse().len == 1 { 0 } else { di }, if by.y.coarse().len == 1 { 0 } else { dj });
        if folded != (di, dj) {
            let link = std::mem::take(&mut links[k]);
            NEIGHBOURS
                .iter()
                .position(|&to| to == folded)
                .into_iter()
                .for_each(|across| links[across] += link);
        }
    }
    Stencil { links, leak }
}

/// The stencils of some coarse rows.
pub fn coarsen(
    fine: &Pattern<Stencil>,
    bases: &Pattern<Basis>,
    by: Coarsening,
    rows: Rows,
    team: &Team,
) -> Pattern<Stencil> {
    over_coarse(fine, by, rows, 4, team, |i, j| stencil(fine, bases, by, i, j))
}
