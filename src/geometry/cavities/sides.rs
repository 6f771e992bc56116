//! The sides of the plate, as radiation meets them.

use crate::base::grid::{LineSegment, Point};
use crate::case::{Case, Wall};
use crate::geometry::cell_pieces::oriented;

/// The sides lie this share of the plate's size outside it, so that none coincides with a wall.
const MARGIN: f64 = 1e-10;
/// A wall's end within this share of the plate's size from a side is on it.
const ON_THE_SIDE: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SideKind {
    Open,
    Mirror,
    Periodic,
}

/// Sides are numbered left, right, bottom, top. So side s lies across the axis s / 2, and faces the side s ^ 1.
pub struct Sides {
    /// The coordinate of each along its axis.
    pub positions: [f64; 4],
    pub kinds: [SideKind; 4],
}

/// The part of a side between two walls that end on it.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub side: usize,
    /// With the plate on its left.
    pub ends: LineSegment,
}

impl Sides {
    pub fn of(case: &Case) -> Self {
        let axis = |side: usize| case.grid.axes()[side / 2];
        let position = |side: usize| {
            let margin = MARGIN * axis(side).size;
            [axis(side).origin - margin, axis(side).end() + margin][side % 2]
        };
        let kind = |side: usize| {
            if axis(side).periodic {
                SideKind::Periodic
            } else if case.mirrors.contains(&Wall::SIDES[side / 2][side % 2]) {
                SideKind::Mirror
            } else {
                SideKind::Open
            }
        };
        Self { positions: [0, 1, 2, 3].map(position), kinds: [0, 1, 2, 3].map(kind) }
    }

    pub fn size(&self, axis: usize) -> f64 {
        self.positions[2 * axis + 1] - self.positions[2 * axis]
    }

    /// The point of a side that has this coordinate `along` it.
    pub fn point(&self, side: usize, along: f64) -> Point {
        oriented(side / 2, self.positions[side], along)
    }

    fn holds(&self, side: usize, point: Point) -> bool {
        (point[side / 2] - self.positions[side]).abs() < ON_THE_SIDE * self.size(side / 2)
    }

    /// A wall that lies along a periodic seam, moved to the side on which it faces into the plate.
    pub fn facing_inwards(&self, mut ends: LineSegment) -> LineSegment {
        for side in (0..4).filter(|&side| self.kinds[side] == SideKind::Periodic) {
            let axis = side / 2;
            let rises = ends[1][1 - axis] > ends[0][1 - axis];
            if ends.iter().all(|&end| self.holds(side, end)) && rises != rises_anticlockwise(side) {
                let margin = MARGIN * self.size(axis);
                for end in &mut ends {
                    end[axis] = self.positions[side ^ 1] + [-margin, margin][side % 2];
                }
                break;
            }
        }
        ends
    }

    /// The sides, cut wherever one of the `walls` ends on them. Two periodic sides are cut alike, and the stretches of
    /// each side come in rising order.
    pub fn stretches(&self, walls: &[LineSegment]) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        for side in 0..4 {
            let along = 1 - side / 2;
            let is_periodic = self.kinds[side] == SideKind::Periodic;
            let is_on_it =
                |end: &&Point| self.holds(side, **end) || (is_periodic && self.holds(side ^ 1, **end));
            let mut cuts: Vec<f64> =
                walls.as_flattened().iter().filter(is_on_it).map(|end| end[along]).collect();
            cuts.extend(&self.positions[2 * along..][..2]);
            cuts.sort_by(f64::total_cmp);
            cuts.dedup();
            for pair in cuts.windows(2) {
                let range = if rises_anticlockwise(side) { [pair[0], pair[1]] } else { [pair[1], pair[0]] };
                stretches.push(Stretch { side, ends: range.map(|cut| self.point(side, cut)) });
            }
        }
        stretches
    }
}

/// Whether the coordinate along a side rises on the way anticlockwise round the plate.
fn rises_anticlockwise(side: usize) -> bool {
    side == 1 || side == 2
}
