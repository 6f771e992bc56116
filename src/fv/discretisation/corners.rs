//! Finding cells that meet only at a corner. They share the node there, so heat passes between them, although a true
//! point contact would conduct none.

use serde::{Deserialize, Serialize};

use super::{CELLS, Discretisation};
use crate::base::grid::{Grid, Point};
use crate::base::pattern::Line;
use crate::base::process::thread_pool::ThreadPool;
use crate::geometry::{CONTACT_CONTRAST, Cell};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Corners {
    pub count: usize,
    /// The node of the first such corner.
    pub first: Option<(usize, isize)>,
    /// The changes from cell to cell, along the rows that differ from the one below.
    changes: usize,
}

impl Corners {
    /// Finds the corners in the owned rows.
    pub fn of(discretisation: &Discretisation, pool: &ThreadPool) -> Self {
        let Discretisation { cells, geometry, .. } = discretisation;
        let rank = |cell: Cell| geometry.mean_conductivity(cell);
        let conducts = |pair: [Cell; 2], others: [Cell; 2]| {
            rank(pair[0]).min(rank(pair[1])) > CONTACT_CONTRAST * rank(others[0]).max(rank(others[1]))
                && geometry.contact(pair[0], pair[1]).is_none()
                && !others.contains(&Cell::CUT)
        };
        let in_row = |j: isize| {
            let mut corners = Self::default();
            let Some((south, north)) = cells.line(j - 1).zip(cells.line(j)).filter(|(a, b)| a != b) else {
                return corners;
            };
            corners.changes = north.run_count();
            let mut above = steps(north).peekable();
            for (i, [south_west, south_east]) in steps(south) {
                while above.next_if(|step| step.0 < i).is_some() {}
                let Some((_, [north_west, north_east])) = above.next_if(|step| step.0 == i) else { continue };
                let diagonals = [[south_west, north_east], [south_east, north_west]];
                if conducts(diagonals[0], diagonals[1]) || conducts(diagonals[1], diagonals[0]) {
                    corners.count += 1;
                    corners.first.get_or_insert((i, j));
                }
            }
            corners
        };
        pool.map_many(discretisation.rows.clone(), in_row).into_iter().fold(Self::default(), Self::and)
    }

    /// Merges these corners with those of later rows.
    pub fn and(self, more: Self) -> Self {
        Self {
            count: self.count + more.count,
            first: self.first.or(more.first),
            changes: self.changes + more.changes,
        }
    }

    /// The first corner's position and the centres of its cells. `None` if the corners are only a few among the edges
    /// of many grains.
    pub fn worth_telling(&self, grid: &Grid) -> Option<(Point, [Point; 4])> {
        let is_grainy = self.changes > 10 * (grid.x.nodes + grid.y.nodes);
        if is_grainy && 50 * self.count <= self.changes {
            return None;
        }
        let (i, j) = self.first?;
        let centre = |(di, dj): (isize, isize)| {
            [grid.x.centre(grid.x.nearest_cell(i as isize + di)), grid.y.centre(grid.y.nearest_cell(j + dj))]
        };
        Some((grid.position((i as isize, j)), CELLS.map(centre)))
    }
}

/// Each column at which a line changes, with the cells before and after it.
fn steps(line: &Line<Cell>) -> impl Iterator<Item = (usize, [Cell; 2])> {
    line.runs().zip(line.runs().skip(1)).map(|((before, &a), (_, &b))| (before.end, [a, b]))
}
