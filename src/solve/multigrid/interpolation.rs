//! The interpolation P, from the operator, after Dendy's black-box multigrid.
//!
//! A fine node between two coarse ones takes the value that balances its stencil, collapsed onto the line
//! between them. A node amid four balances its whole stencil. Heat flux, not slope, is then continuous.

use crate::grid::Rows;
use crate::pattern::{Line, Pattern, stretches};
use crate::stencil::{Basis, NEIGHBOURS, Stencil};
use crate::team::Team;
use crate::transfer::Coarsening;

type Offset = (isize, isize);

/// A pattern over some coarse rows, whose value at a node depends on the `fine` stencils within `reach` of it.
pub fn over_coarse<T: Copy + Default + PartialEq + Send + Sync>(
    fine: &Pattern<Stencil>,
    by: Coarsening,
    rows: Rows,
    reach: isize,
    team: &Team,
    value: impl Fn(isize, isize) -> T + Sync,
) -> Pattern<T> {
    let columns = by.x.coarse();
    let seen = |j: isize| by.y.child(j) - reach..by.y.child(j) + reach + 1;
    let key = |j: isize| (fine.ids(seen(j)), seen(j).map(|j| by.y.is_between(j)).collect::<Vec<_>>());
    let line = |&j: &isize| {
        let breaks = fine.breaks(seen(j)).flat_map(|i| by.x.parent(i - reach)..=by.x.parent(i + reach) + 1);
        Line::sampled(columns.len, breaks, |i| value(i as isize, j))
    };
    let starts = stretches(&rows, key);
    Pattern::stretched(columns, rows, &starts, team.map(&starts, line))
}

/// The weights with which the fine node `at` takes from the coarse nodes before and after it `along` an axis.
fn edge_weights(fine: &Pattern<Stencil>, at: Offset, along: Offset) -> [f64; 2] {
    let stencil = fine.at(at.0, at.1);
    let ends = [-1, 1].map(|side| fine.at(at.0 + side * along.0, at.1 + side * along.1));
    let pull = |end: usize| {
        let toward = NEIGHBOURS
            .iter()
            .zip(stencil.links)
            .filter(|(to, _)| to.0 * along.0 + to.1 * along.1 == [-1, 1][end]);
        if ends[end].is_free() { toward.map(|(_, link)| link).sum::<f64>().max(0.0) } else { 0.0 }
    };
    let (before, after) = (pull(0), pull(1));
    if before + after > 0.0 {
        // A leak that the ends have too drains sideways, and makes no dip along the line.
        let shared = (before * ends[0].leak + after * ends[1].leak) / (before + after);
        let total = before + after + (stencil.leak - shared.max(0.0)).max(0.0);
        return [before / total, after / total];
    }
    // A fin that has slipped between the coarse lines. A coarse node in the void beside it stands in for it.
    let weight = if stencil.conduction() > 0.0 {
        stencil.conduction() / (stencil.conduction() + stencil.leak.max(0.0))
    } else {
        0.0
    };
    let is_inside = |(i, j): Offset| fine.columns.wrap(i).is_some() && fine.line(j).is_some();
    if ends[0].is_free() && !ends[1].is_free() && is_inside((at.0 + along.0, at.1 + along.1)) {
        [0.0, weight]
    } else {
        [weight, 0.0]
    }
}

/// What the coarse node over the fine node (i, j) gives to the fine nodes around it.
fn basis(fine: &Pattern<Stencil>, by: Coarsening, (i, j): Offset) -> Basis {
    let mut basis = Basis::default();
    let place = |(di, dj): Offset| ((1 + dj) as usize, (1 + di) as usize);
    basis[1][1] = fine.at(i, j).is_free().into();
    // Edges come before corners, which are made from them.
    for (di, dj) in NEIGHBOURS {
        let stencil = fine.at(i + di, j + dj);
        if !stencil.is_free()
            || (di != 0 && !by.x.is_between(i + di))
            || (dj != 0 && !by.y.is_between(j + dj))
        {
            continue;
        }
        let (row, column) = place((di, dj));
        basis[row][column] = if di == 0 || dj == 0 {
            edge_weights(fine, (i + di, j + dj), (di.abs(), dj.abs()))[usize::from(di + dj < 0)]
        } else {
            let inward = NEIGHBOURS.iter().zip(stencil.links).filter(|(to, _)| to.0 != di && to.1 != dj);
            let given = inward
                .map(|(to, link)| (place((di + to.0, dj + to.1)), link))
                .map(|((row, column), link)| link * basis[row][column]);
            given.sum::<f64>() / stencil.diagonal()
        };
    }
    basis
}

/// The bases of some coarse rows.
pub fn bases(fine: &Pattern<Stencil>, by: Coarsening, rows: Rows, team: &Team) -> Pattern<Basis> {
    over_coarse(fine, by, rows, 2, team, |i, j| basis(fine, by, (by.x.child(i), by.y.child(j))))
}
