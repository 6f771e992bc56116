//! The solids on either side of an interface, looked at over the depth of a cell.

use crate::geometry::{Cell, Dissection, Joint};

/// A layer conducts along itself, unlike what lies around it, if it is this many times the better conductor.
const FIN_CONTRAST: f64 = 2.0;
/// The most cells across that a connection of a staircase takes.
pub const WIDEST: f64 = 2.5;
/// A connection that is widened by w carries w / (1 + this × w) more heat, as its neighbours yield.
const YIELDING: f64 = 0.6;

/// A straight way through solids.
pub struct Traverse {
    /// The resistance of a unit area.
    pub resistance: f64,
    /// The last solid that it meets.
    pub reached: Cell,
}

impl Dissection<'_> {
    /// How thick a layer along a joint must be to hold an unbroken staircase of nodes.
    fn staircase_depth(&self, joint: &Joint) -> f64 {
        joint.normal[0].abs() * self.frame.size[0] + joint.normal[1].abs() * self.frame.size[1]
    }

    /// What lies so many staircase depths beyond a joint.
    fn beyond(&self, joint: &Joint, depths: f64) -> Cell {
        let point = self.frame.moved(joint.middle(), joint.normal, depths * self.staircase_depth(joint));
        self.geometry.at(self.frame.position(point))
    }

    /// The share of its conduction along a slanting joint that the first solid loses in the connections which cross it.
    /// It is 1 beside a perfect insulator, and 0 beside a solid that is no worse.
    pub fn loss(&self, joint: &Joint) -> f64 {
        let conductivity = |cell| self.geometry.conductivity(cell, joint.normal);
        let [own, other] = joint.cells.map(conductivity);
        let contact = self.geometry.resistance(joint.cells[0], joint.cells[1]);
        if joint.faces(0) || joint.faces(1) || (contact == 0.0 && other >= own) {
            return 0.0;
        }
        if contact == 0.0 && self.beyond(joint, 0.5) == joint.cells[1] {
            // Twice the difference between the arithmetic and the harmonic mean conductivity of a cut connection,
            // averaged over the position of the cut.
            let ratio = other / own;
            return (1.0 + ratio + 2.0 * ratio * libm::log(ratio) / (1.0 - ratio)).clamp(0.0, 1.0);
        }
        let depth = 0.5 * self.staircase_depth(joint);
        let barrier =
            contact + self.resistance_along(joint.middle(), joint.normal, depth, joint.cells[1]).resistance;
        let hindrance = (0.5 * (barrier * own / depth - 1.0)).max(0.0);
        hindrance / (1.0 + hindrance)
    }

    /// By how much the connections that were widened to make up for the `loss` lower the resistance of a unit area
    /// across a joint.
    pub fn shortcut(&self, joint: &Joint) -> f64 {
        let loss = self.loss(joint);
        if loss == 0.0 || self.walls().next().is_some() {
            return 0.0;
        }
        let normal = joint.normal.map(f64::abs);
        let size = self.frame.size;
        let by_connections_along = |axis: usize| {
            let across = 1 - axis;
            let slope = normal[axis] * size[axis] / (normal[across] * size[across]);
            let widening = loss * (0.5 * slope).min(WIDEST - 0.5);
            let gain = widening / (1.0 + YIELDING * widening);
            gain * normal[axis].powi(2) * normal[across] * size[across]
                / self.geometry.conductivities(joint.cells[0])[axis]
        };
        by_connections_along(0) + by_connections_along(1)
    }

    /// The resistance of a unit area over so many `metres` from a point along a unit vector. It starts in `first`, and
    /// the last solid that it meets goes on beyond the cell and through any void.
    pub fn resistance_along(
        &self,
        start: [f64; 2],
        direction: [f64; 2],
        metres: f64,
        first: Cell,
    ) -> Traverse {
        let mut resistance = 0.0;
        let mut latest = first;
        let mut done = 0.0;
        if self.interfaces().next().is_some() {
            let stretches = self.trace([start, self.frame.moved(start, direction, metres)]);
            for stretch in stretches.iter().skip_while(|stretch| stretch.cell != first) {
                if !stretch.cell.is_solid() {
                    break;
                }
                resistance += self.geometry.resistance(latest, stretch.cell);
                resistance +=
                    (stretch.to - done) * metres / self.geometry.conductivity(stretch.cell, direction);
                latest = stretch.cell;
                done = stretch.to;
            }
        }
        resistance += (1.0 - done) * metres / self.geometry.conductivity(latest, direction);
        Traverse { resistance, reached: latest }
    }

    /// Whether the cell lies on a side of the plate across an `axis`, and a joint's line passes beyond that side's ends.
    /// A fin along the joint then leaves the plate near a corner, and must not be connected to the nodes of that side.
    fn misses_side(&self, joint: &Joint, axis: usize) -> bool {
        let grid = &self.geometry.case.grid;
        let line = grid.axes()[axis];
        let side = grid.axes()[1 - axis];
        if line.periodic || side.periodic {
            return false;
        }
        let cell = [self.frame.column, self.frame.row][axis];
        let start = self.frame.position(joint.middle());
        let slope = -joint.normal[axis] / joint.normal[1 - axis];
        let misses = |position: f64| {
            let landing = start[1 - axis] + slope * (position - start[axis]);
            landing < side.origin || side.end() < landing
        };
        (cell == 0 && misses(line.origin)) || (cell + 1 == line.cells() && misses(line.end()))
    }

    /// For each axis, whether a conductor runs along it that is too thin for a staircase of nodes.
    pub fn fins(&self) -> [bool; 2] {
        let geometry = self.geometry;
        let mut fins = [false; 2];
        if self.interfaces().any(|joint| geometry.contact(joint.cells[0], joint.cells[1]).is_some()) {
            return fins;
        }
        for joint in self.interfaces() {
            let tangent = [-joint.normal[1], joint.normal[0]];
            let conductivity = |cell| geometry.conductivity(cell, tangent);
            let weak = conductivity(joint.cells[0]) / FIN_CONTRAST;
            let at = |depths: f64| conductivity(self.beyond(joint, depths));
            if conductivity(joint.cells[1]) > weak || at(-1.05) > weak {
                continue;
            }
            // A node that stood for the conductor would bridge any thin barrier beside it.
            let beyond = at(1.05);
            let is_barrier = |cell: Cell| cell.is_solid() && FIN_CONTRAST * conductivity(cell) < beyond;
            if beyond <= weak && !is_barrier(joint.cells[1]) {
                fins = [0, 1].map(|axis| fins[axis] || !(joint.faces(axis) || self.misses_side(joint, axis)));
            }
        }
        fins
    }
}
