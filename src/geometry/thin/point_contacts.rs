//! Points at which two good conductors touch, with a poor conductor on either side.
//!
//! Near such a point T − T₀ ∝ r^α. For four right angles and a ratio κ of conductivities, α = (4/π) arctan κ^(−1/2), which
//! is 0.04 at κ = 1000. The error of the heat flow is proportional to h^(2α), so no grid resolves it, and the case gets a warning.
//!
//! A small circle around the point passes through good, poor, good and poor arcs. So does a circle around a point of a thin
//! layer. The two differ in that the arcs at a contact grow with the circle, whereas a layer keeps its thickness.

use std::f64::consts::TAU;

use super::interfaces::{Interfaces, Segment};
use super::medium::Medium;
use crate::base::error::Result;
use crate::base::grid::Point;
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{PointContact, Wall};
use crate::geometry::cell_pieces::oriented;
use crate::geometry::convex::{along, dot, length, minus};
use crate::geometry::plate::{CONTACT_CONTRAST, Geometry, Matter};

/// The radii of the circles, in cells.
const INNER: f64 = 0.3;
const MIDDLE: f64 = 0.75;
const OUTER: f64 = 2.0;
/// From the middle circle to the outer one, the shortest arc at a contact grows by at least this factor.
const GROWTH: f64 = 1.8;
/// A conductor that comes to a sharper point than this, in radians, carries next to nothing there. The solid beside a
/// round hole that touches an insulator does so.
const LEAST_ANGLE: f64 = 0.1;

/// A part of a circle that lies in good conductors alone, or in poor ones alone.
struct Arc {
    angle: f64,
    is_good: bool,
}

/// The angles at which a straight piece crosses the unit circle. They are the roots s in [0, 1] of |a + s (b − a)|² = 1.
fn crossings([a, b]: [Point; 2]) -> impl Iterator<Item = f64> {
    let direction = minus(b, a);
    let nearest = -dot(a, direction) / dot(direction, direction);
    let half_chord = (1.0 - length(along([a, b], nearest)).powi(2)).sqrt() / length(direction);
    let roots = [nearest - half_chord, nearest + half_chord];
    roots.into_iter().filter(|share| (0.0..=1.0).contains(share)).map(move |share| {
        let [x, y] = along([a, b], share);
        libm::atan2(y, x)
    })
}

struct Search<'a> {
    geometry: &'a Geometry,
    interfaces: &'a Interfaces,
}

impl Search<'_> {
    /// Beyond a wall, it is infinite if the wall's temperature is fixed, and zero otherwise.
    fn conductivity_beyond(&self, wall: Wall) -> f64 {
        let mut boundaries = self.geometry.case.boundaries.iter();
        let is_fixed = boundaries.any(|boundary| boundary.is_fixed() && boundary.on.contains(&wall));
        if is_fixed { f64::INFINITY } else { 0.0 }
    }

    fn conductivity_of(&self, medium: &Medium) -> f64 {
        match medium.cell.matter {
            Matter::Void(region) => self.conductivity_beyond(Wall::Void(region as usize)),
            _ => self.geometry.mean_conductivity(medium.cell),
        }
    }

    fn conductivity_at(&self, point: Point) -> f64 {
        for (axis, line) in self.geometry.case.grid.axes().into_iter().enumerate() {
            if !line.periodic && !(line.origin..=line.end()).contains(&point[axis]) {
                return self.conductivity_beyond(Wall::SIDES[axis][usize::from(point[axis] > line.origin)]);
            }
        }
        self.conductivity_of(&Medium::at(self.geometry, point))
    }

    fn segments_near(&self, centre: Point, radii: [f64; 2]) -> impl Iterator<Item = &Segment> {
        let ranges = [0, 1].map(|axis| [centre[axis] - radii[axis], centre[axis] + radii[axis]]);
        self.interfaces.within(&self.geometry.case.grid, ranges).map(|index| &self.interfaces.segments[index])
    }

    /// The angles at which interfaces and the lines of the plate's sides cross a circle, in order.
    fn crossing_angles(&self, centre: Point, radii: [f64; 2]) -> Vec<f64> {
        let axes = self.geometry.case.grid.axes();
        let mut angles = Vec::new();
        let mut images = vec![centre];
        for (axis, line) in axes.into_iter().enumerate() {
            for (side, shift) in [(line.origin, line.size), (line.end(), -line.size)] {
                let offset = (side - centre[axis]) / radii[axis];
                if offset.abs() >= 1.0 {
                    continue;
                }
                angles.extend(crossings([-1.0, 1.0].map(|across| oriented(axis, offset, across))));
                if line.periodic {
                    for mut image in images.clone() {
                        image[axis] += shift;
                        images.push(image);
                    }
                }
            }
        }
        for image in images {
            let scaled = |point: Point| [0, 1].map(|axis| (point[axis] - image[axis]) / radii[axis]);
            for segment in self.segments_near(image, radii) {
                angles.extend(crossings(segment.ends.map(scaled)));
            }
        }
        angles.sort_by(f64::total_cmp);
        angles
    }

    /// The arcs of a circle of so many `cells`. They are good or poor beside a `poor` conductivity.
    fn arcs(&self, centre: Point, cells: f64, poor: f64) -> Vec<Arc> {
        let radii = self.geometry.case.grid.cell_size(centre).map(|side| cells * side);
        let mut angles = self.crossing_angles(centre, radii);
        angles.extend(angles.first().map(|first| first + TAU));

        let mut arcs: Vec<Arc> = Vec::new();
        for pair in angles.windows(2) {
            let (sine, cosine) = libm::sincos(0.5 * (pair[0] + pair[1]));
            let middle = [centre[0] + radii[0] * cosine, centre[1] + radii[1] * sine];
            let is_good = self.conductivity_at(middle) > CONTACT_CONTRAST * poor;
            let angle = pair[1] - pair[0];
            match arcs.last_mut() {
                Some(last) if last.is_good == is_good => last.angle += angle,
                _ => arcs.push(Arc { angle, is_good }),
            }
        }
        // With an odd number, the last arc and the first are one.
        if arcs.len() % 2 == 1 {
            arcs[0].angle += arcs[arcs.len() - 1].angle;
            arcs.pop();
        }
        arcs
    }

    /// The length in cells of a circle's shortest arc, if the circle is like one around a contact.
    fn shortest_arc(&self, centre: Point, cells: f64, poor: f64) -> Option<f64> {
        let arcs = self.arcs(centre, cells, poor);
        if arcs.len() < 4 || arcs.iter().any(|arc| arc.is_good && arc.angle < LEAST_ANGLE) {
            return None;
        }
        arcs.iter().map(|arc| cells * arc.angle).reduce(f64::min)
    }

    fn is_a_contact(&self, centre: Point, poor: f64) -> bool {
        let shortest = |cells: f64| self.shortest_arc(centre, cells, poor);
        shortest(INNER).is_some()
            && shortest(MIDDLE).zip(shortest(OUTER)).is_some_and(|(middle, outer)| outer >= GROWTH * middle)
    }

    /// A contact at one end of a segment.
    fn contact_at(&self, segment: &Segment) -> Option<PointContact> {
        let [first, second] = segment.media.map(|medium| self.conductivity_of(&medium));
        let poor = first.min(second);
        if first.max(second) <= CONTACT_CONTRAST * poor {
            return None;
        }
        let at = segment.ends.into_iter().find(|&end| self.is_a_contact(end, poor))?;
        let region = segment.media.iter().filter_map(|medium| medium.region).max();
        Some(PointContact { at, region: region.map(|region| region as usize) })
    }
}

/// The first point contact among some `interfaces`.
pub fn first_point_contact(
    geometry: &Geometry,
    interfaces: &Interfaces,
    pool: &ThreadPool,
) -> Result<Option<PointContact>> {
    const BATCH: usize = 1024;
    let search = Search { geometry, interfaces };
    let found = pool.map(interfaces.segments.chunks(BATCH), |segments| {
        pool.keep_going()?;
        Ok(segments.iter().find_map(|segment| search.contact_at(segment)))
    });
    found.into_iter().find_map(Result::transpose).transpose()
}
