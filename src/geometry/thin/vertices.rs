//! Gaps that start at a vertex, where the rays along the faces' normals pass them by.
//!
//! Two kinds of gap govern the heat that flows near them. A conducting tip may stop just short of another conductor, so
//! that heat must cross the gap. An insulating tip, such as a notch, may stop just short of another insulator, so that
//! heat must pass through the neck. A tip that is near the opposite kind of medium changes little, and is not measured.

use smallvec::SmallVec;

use super::interfaces::{Interfaces, REACH, Segment};
use super::medium::{Difference, Medium};
use super::sections::{Section, Sections, TOUCHING, axis_along, cell_across, cell_along, points_around};
use crate::base::error::Result;
use crate::base::grid::{Grid, Point, SAME_PLACE};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::Wall;
use crate::geometry::convex::{dot, length, minus, nearest};
use crate::geometry::plate::{Geometry, Matter};

/// An interface has a vertex where the cosine of the angle that it turns through is below this.
const TURNING: f64 = 0.85;
/// A direction leads away from a face if the cosine between them is at most this.
const AWAY: f64 = 0.1;
/// A face's own section has measured a gap if it is no more than this many times as long.
const MEASURED: f64 = 1.1;
/// A solid counts as a conductor or an insulator if it differs from the medium around it by this factor.
const CONTRAST: f64 = 10.0;

/// What a medium or a side of the plate is to the layer beside it. A wall that convects may be either.
#[derive(Clone, Copy)]
struct Role {
    conducts: bool,
    insulates: bool,
}

impl Role {
    fn of_wall(geometry: &Geometry, wall: Wall) -> Self {
        let mut role = Self { conducts: false, insulates: true };
        for boundary in geometry.case.boundaries.iter().filter(|boundary| boundary.on.contains(&wall)) {
            let exchange = boundary.condition.exchange();
            role.conducts |= exchange.is_none_or(|exchange| exchange.surroundings().next().is_some());
            role.insulates = !(boundary.is_fixed() && boundary.shapes.is_empty());
        }
        role
    }

    fn of_medium(geometry: &Geometry, medium: &Medium, layer: &Medium) -> Self {
        if let Matter::Void(region) = medium.cell.matter {
            return Self::of_wall(geometry, Wall::Void(region as usize));
        }
        let differs = medium.contrast(layer, geometry) >= CONTRAST;
        let is_worse = medium.insulates(layer, geometry);
        Self { conducts: differs && !is_worse, insulates: differs && is_worse }
    }

    fn is_like(self, other: Self) -> bool {
        (self.conducts && other.conducts) || (self.insulates && other.insulates)
    }
}

/// A point where an interface turns sharply. The *tip* lies within the angle, and the *layer* lies around it.
///
/// Where an interface meets a side of the plate, it forms a vertex with its mirror image in that side.
struct Vertex {
    point: Point,
    /// The segments that meet there, each with the index of the layer among its media.
    faces: SmallVec<[(usize, usize); 2]>,
    /// Unit vectors along the two faces, away from the vertex.
    tangents: [Point; 2],
    /// The side of the plate that it lies on.
    side: Option<Wall>,
}

/// A point on the far side of the layer.
struct Target {
    point: Point,
    /// As `Section::end`.
    segment: Option<(usize, usize)>,
    medium: Medium,
    role: Role,
}

fn unit(vector: Point) -> Point {
    vector.map(|part| part / length(vector))
}

/// The unit vector along a segment, away from the end that lies at a `point`.
fn tangent(segment: &Segment, point: Point) -> Point {
    let [first, second] = segment.ends.map(|end| minus(end, point));
    unit(if length(first) > length(second) { first } else { second })
}

struct Search<'a> {
    geometry: &'a Geometry,
    grid: &'a Grid,
    interfaces: &'a Interfaces,
    sections: &'a Sections,
}

impl Search<'_> {
    /// The interfaces of conduction that may come within so many `cells` of a point.
    fn segments_near(&self, point: Point, cells: f64) -> impl Iterator<Item = (usize, &Segment)> {
        let reach = [[1.0, 0.0], [0.0, 1.0]].map(|direction| cells * cell_along(self.grid, point, direction));
        let ranges = [0, 1].map(|axis| [point[axis] - reach[axis], point[axis] + reach[axis]]);
        let near = self.interfaces.within(self.grid, ranges);
        near.map(|index| (index, &self.interfaces.segments[index]))
            .filter(|(_, segment)| segment.difference == Difference::Conduction)
    }

    /// The foot of the perpendicular from a point to each side of the plate, with the axis that it runs along.
    fn feet_on_sides(&self, point: Point) -> impl Iterator<Item = (Point, usize, Wall)> {
        let axes = (0..2).filter(|&axis| !self.grid.axes()[axis].periodic);
        axes.flat_map(move |axis| {
            let line = self.grid.axes()[axis];
            let [low, high] = Wall::SIDES[axis];
            [(line.origin, low), (line.end(), high)].map(|(position, wall)| {
                let mut foot = point;
                foot[axis] = position;
                (foot, axis, wall)
            })
        })
    }

    /// The vertex at one end of a segment. Only the first of its faces finds it. A point that touches anything else is none.
    fn vertex(&self, index: usize, point: Point) -> Option<Vertex> {
        let segments = &self.interfaces.segments;
        let slack = SAME_PLACE * cell_along(self.grid, point, segments[index].normal);
        let is_here = |other: Point| length(minus(other, point)) <= slack;
        let meeting: SmallVec<[usize; 4]> = self
            .segments_near(point, SAME_PLACE)
            .filter(|(_, segment)| is_here(segment.ends[0]) != is_here(segment.ends[1]))
            .map(|(other, _)| other)
            .collect();
        if meeting.first() != Some(&index) {
            return None;
        }

        let mut tangents = [tangent(&segments[index], point); 2];
        let side = self.feet_on_sides(point).find(|&(foot, ..)| is_here(foot));
        match (&meeting[..], side) {
            (&[_, other], None) => tangents[1] = tangent(&segments[other], point),
            (&[_], Some((_, axis, _))) => tangents[1][axis] = -tangents[1][axis],
            _ => return None,
        }
        if -dot(tangents[0], tangents[1]) >= TURNING {
            return None;
        }
        let into_the_tip = [0, 1].map(|axis| tangents[0][axis] + tangents[1][axis]);
        let faces = meeting.iter().map(|&face| (face, segments[face].medium_before(into_the_tip))).collect();
        Some(Vertex { point, faces, tangents, side: side.map(|(.., wall)| wall) })
    }

    /// The nearest point of any interface or side, among those that lie away from both faces of a vertex.
    fn nearest_target(&self, vertex: &Vertex, layer: &Medium) -> Option<Target> {
        let offset = |point: Point| minus(point, vertex.point);
        let is_ahead = |point: Point| {
            let direction = unit(offset(point));
            length(offset(point)) > SAME_PLACE * cell_along(self.grid, vertex.point, direction)
                && vertex.tangents.iter().all(|&tangent| dot(tangent, direction) <= AWAY)
        };
        let mut targets = Vec::new();
        for (point, _, wall) in self.feet_on_sides(vertex.point).filter(|&(foot, ..)| is_ahead(foot)) {
            let role = Role::of_wall(self.geometry, wall);
            targets.push(Target { point, segment: None, medium: Medium::default(), role });
        }
        for (index, segment) in self.segments_near(vertex.point, REACH) {
            let point = nearest(segment.ends, vertex.point);
            let near_side = segment.medium_before(offset(point));
            if is_ahead(point) && segment.media[near_side].cell == layer.cell {
                let medium = segment.media[1 - near_side];
                let role = Role::of_medium(self.geometry, &medium, layer);
                targets.push(Target { point, segment: Some((index, near_side)), medium, role });
            }
        }
        targets.into_iter().min_by(|a, b| length(offset(a.point)).total_cmp(&length(offset(b.point))))
    }

    /// Whether a vertex lies on a node, with its faces along grid lines, and its target on a node too.
    fn is_aligned(&self, vertex: &Vertex, target: &Target) -> bool {
        let is_a_node =
            |point: Point| (0..2).all(|axis| !self.grid.axes()[axis].is_between_lines(point[axis]));
        let is_along_an_axis = |tangent: &Point| axis_along(*tangent).is_some();
        vertex.tangents.iter().all(is_along_an_axis) && is_a_node(vertex.point) && is_a_node(target.point)
    }

    /// Whether the true shapes leave a disc of the layer in the middle of a gap. Chords cut the tips off curves, and so
    /// leave gaps between shapes that in truth touch.
    fn is_open(&self, gap: &Section) -> bool {
        points_around(gap.middle(), 0.35 * gap.thickness).into_iter().all(|point| {
            let medium = Medium::at(self.geometry, point);
            medium.is_outside()
                || medium.difference(&gap.layer, self.geometry) != Some(Difference::Conduction)
        })
    }

    /// The section across the gap at a vertex, if that is thin, matters, and has not been measured from a face.
    fn gap(&self, vertex: &Vertex) -> Option<Section> {
        let (face, near_side) = vertex.faces[0];
        let layer = self.interfaces.segments[face].media[near_side];
        let tip = self.interfaces.segments[face].media[1 - near_side];
        let mut role = Role::of_medium(self.geometry, &tip, &layer);
        // A tip on a side that is like it only continues that side.
        if let Some(side) = vertex.side.map(|wall| Role::of_wall(self.geometry, wall)) {
            role.conducts &= side.insulates;
            role.insulates &= side.conducts;
        }
        let target = self.nearest_target(vertex, &layer).filter(|target| role.is_like(target.role))?;

        let ends = [vertex.point, target.point];
        let thickness = length(minus(target.point, vertex.point));
        let normal = unit(minus(target.point, vertex.point));
        let section = Section {
            start: (face, near_side),
            end: target.segment,
            ends,
            normal,
            thickness,
            cell: cell_across(self.grid, ends, normal),
            layer,
            sides: [tip, target.medium],
            is_aligned: self.is_aligned(vertex, &target),
            starts_at_a_vertex: true,
        };
        let touching = TOUCHING * self.grid.x.size.min(self.grid.y.size);
        let mut from_faces = vertex.faces.iter().filter_map(|&face| self.sections.starting_at(face));
        let is_measured = from_faces.any(|other| self.sections.all[other].thickness <= MEASURED * thickness);
        let is_thin = touching < thickness && section.cells() <= REACH;
        (is_thin && !is_measured && self.is_open(&section)).then_some(section)
    }
}

/// The sections that start at vertices, given the `sections` that start at faces.
pub fn gaps_at_vertices(
    geometry: &Geometry,
    interfaces: &Interfaces,
    sections: &Sections,
    pool: &ThreadPool,
) -> Result<Vec<Section>> {
    const BATCH: usize = 1024;
    let search = Search { geometry, grid: &geometry.case.grid, interfaces, sections };
    let count = interfaces.segments.len();
    let found = pool.map((0..count).step_by(BATCH), |first| -> Result<Vec<Section>> {
        pool.keep_going()?;
        let mut gaps = Vec::new();
        for index in first..count.min(first + BATCH) {
            for point in interfaces.segments[index].ends {
                gaps.extend(search.vertex(index, point).and_then(|vertex| search.gap(&vertex)));
            }
        }
        Ok(gaps)
    });
    Ok(found.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
