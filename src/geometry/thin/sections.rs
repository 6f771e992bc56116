//! Cross-sections through thin parts: a ray from each segment of an interface, along its normal, to the next interface.

use super::interfaces::{Interfaces, REACH, Segment};
use super::medium::{Difference, Medium};
use crate::base::error::Result;
use crate::base::grid::{Grid, Point, SAME_PLACE};
use crate::base::process::thread_pool::ThreadPool;
use crate::geometry::convex::{along, cross, dot, length, minus};
use crate::geometry::plate::Geometry;

/// An interface faces another if the cosine between their normals is at least this, and a side of the plate if at least that.
const FACING: f64 = 0.5;
const FACING_A_SIDE: f64 = 0.96;
/// A segment shorter than this share of a cell has no reliable normal, and casts no ray.
const SHORTEST: f64 = 1e-3;
/// Two faces that are nearer than this share of the plate may be meant to touch.
pub const TOUCHING: f64 = 1e-4;

/// A ray's way through one medium, from an interface to one that faces it.
#[derive(Clone, Copy)]
pub struct Section {
    /// The segment that it starts from, and the one that it ends on, each with the index of the medium that lies between
    /// them. It may end on a side of the plate instead.
    pub start: (usize, usize),
    pub end: Option<(usize, usize)>,
    pub ends: [Point; 2],
    pub normal: Point,
    pub thickness: f64,
    /// The size of the cells in its direction.
    pub cell: f64,
    pub layer: Medium,
    /// What lies behind its start, and beyond its end.
    pub sides: [Medium; 2],
    /// Both of its interfaces lie on grid lines.
    pub is_aligned: bool,
    /// It is no ray along a normal, but the shortest way from a vertex.
    pub starts_at_a_vertex: bool,
}

/// Those that are no more than `REACH` cells long.
pub struct Sections {
    pub all: Vec<Section>,
    /// For each segment and each of its two media, the index of the section that starts there.
    from_segments: Vec<[Option<u32>; 2]>,
}

/// The size along a unit vector of the largest cells that touch a point.
pub fn cell_along(grid: &Grid, point: Point, direction: Point) -> f64 {
    let width = |axis: usize| {
        let line = grid.axes()[axis];
        let position = line.in_cells(point[axis]);
        let cells = [position - SAME_PLACE, position + SAME_PLACE]
            .map(|cells| line.nearest_cell(cells.floor() as isize));
        line.width(cells[0]).max(line.width(cells[1]))
    };
    length([direction[0] * width(0), direction[1] * width(1)])
}

/// The size along a unit vector of the cells that the path between two points crosses.
pub fn cell_across(grid: &Grid, [from, to]: [Point; 2], direction: Point) -> f64 {
    let width = |axis: usize| {
        let line = grid.axes()[axis];
        let cells = (line.in_cells(to[axis]) - line.in_cells(from[axis])).abs();
        if cells > 0.5 {
            (to[axis] - from[axis]).abs() / cells
        } else {
            line.width(line.cell_at(0.5 * (from[axis] + to[axis])))
        }
    };
    length([direction[0] * width(0), direction[1] * width(1)])
}

pub fn bounding_box(points: impl IntoIterator<Item = Point>) -> [[f64; 2]; 2] {
    let mut ranges = [[f64::INFINITY, f64::NEG_INFINITY]; 2];
    for point in points {
        ranges = [0, 1].map(|axis| [ranges[axis][0].min(point[axis]), ranges[axis][1].max(point[axis])]);
    }
    ranges
}

/// Points at equal steps round a circle. None lies on an axis or a diagonal through its centre.
pub fn points_around([x, y]: Point, radius: f64) -> [Point; 16] {
    std::array::from_fn(|k| {
        let (sine, cosine) = libm::sincos(std::f64::consts::TAU * (k as f64 + 0.5) / 16.0);
        [x + radius * cosine, y + radius * sine]
    })
}

/// The axis that a unit vector is parallel to, if there is one.
pub fn axis_along(direction: Point) -> Option<usize> {
    (0..2).find(|&axis| direction[1 - axis].abs() < 1e-8)
}

/// The first segment that a ray meets.
#[derive(Clone, Copy)]
struct Hit {
    distance: f64,
    /// With the index of the medium on the ray's side.
    segment: (usize, usize),
}

struct Caster<'a> {
    grid: &'a Grid,
    interfaces: &'a Interfaces,
}

impl Caster<'_> {
    /// The first of the segments that `block` a ray, between two distances along it.
    fn first_hit(
        &self,
        origin: Point,
        direction: Point,
        span: [f64; 2],
        blocks: impl Fn(&Segment) -> bool,
    ) -> Option<Hit> {
        let at = |distance: f64| [0, 1].map(|axis| origin[axis] + distance * direction[axis]);
        let mut first: Option<Hit> = None;
        for index in self.interfaces.within(self.grid, bounding_box(span.map(at))) {
            let segment = &self.interfaces.segments[index];
            let edge = minus(segment.ends[1], segment.ends[0]);
            let offset = minus(segment.ends[0], origin);
            let distance = cross(offset, edge) / cross(direction, edge);
            let share = cross(offset, direction) / cross(direction, edge);
            let is_first = span[0] < distance && distance <= first.map_or(span[1], |first| first.distance);
            if is_first && (-1e-9..=1.0 + 1e-9).contains(&share) && blocks(segment) {
                first = Some(Hit { distance, segment: (index, segment.medium_before(direction)) });
            }
        }
        first
    }

    /// The distance along a ray to the plate's side, and the axis that the side lies across.
    fn to_side(&self, origin: Point, direction: Point) -> (f64, usize) {
        let distance = |axis: usize| {
            let line = self.grid.axes()[axis];
            let side = if direction[axis] < 0.0 { line.origin } else { line.end() };
            ((side - origin[axis]) / direction[axis]).abs()
        };
        if distance(0) <= distance(1) { (distance(0), 0) } else { (distance(1), 1) }
    }

    /// The section from a segment into one of its two media, if that is thin there.
    fn section(&self, index: usize, side: usize) -> Option<Section> {
        let segment = &self.interfaces.segments[index];
        let origin = along(segment.ends, 0.5);
        let normal = segment.normal.map(|part| if side == 1 { part } else { -part });
        let cell = cell_along(self.grid, origin, normal);
        if length(minus(segment.ends[1], segment.ends[0])) < SHORTEST * cell {
            return None;
        }
        // A mere change of source does not end a part that conducts.
        let blocks = |other: &Segment| {
            other.difference == Difference::Conduction || segment.difference == Difference::Heating
        };
        let reach = REACH * cell * (1.0 + SAME_PLACE);
        let (to_side, axis) = self.to_side(origin, normal);
        let line = self.grid.axes()[axis];
        let mut hit = self.first_hit(origin, normal, [SAME_PLACE * cell, reach.min(to_side)], blocks);
        if hit.is_none() && line.periodic && to_side < reach {
            let mut wrapped = origin;
            wrapped[axis] -= line.size * normal[axis].signum();
            hit = self.first_hit(wrapped, normal, [to_side, reach], blocks);
        }

        let mut beyond = Medium::default();
        let thickness = match hit {
            Some(Hit { distance, segment: (other, near_side) }) => {
                let other = &self.interfaces.segments[other];
                beyond = other.media[1 - near_side];
                (dot(other.normal, normal).abs() >= FACING).then_some(distance)?
            }
            None => (to_side <= reach && !line.periodic && normal[axis].abs() >= FACING_A_SIDE)
                .then_some(to_side)?,
        };
        let ends = [origin, [0, 1].map(|axis| origin[axis] + thickness * normal[axis])];
        let ends_on_lines =
            |axis: usize| !ends.iter().any(|end| self.grid.axes()[axis].is_between_lines(end[axis]));
        Some(Section {
            start: (index, side),
            end: hit.map(|hit| hit.segment),
            ends,
            normal,
            thickness,
            cell: cell_across(self.grid, ends, normal),
            layer: segment.media[side],
            sides: [segment.media[1 - side], beyond],
            is_aligned: axis_along(normal).is_some_and(ends_on_lines),
            starts_at_a_vertex: false,
        })
    }
}

impl Sections {
    pub fn find(geometry: &Geometry, interfaces: &Interfaces, pool: &ThreadPool) -> Result<Self> {
        const BATCH: usize = 1024;
        let caster = Caster { grid: &geometry.case.grid, interfaces };
        let count = interfaces.segments.len();
        let found = pool.map((0..count).step_by(BATCH), |first| -> Result<Vec<Section>> {
            pool.keep_going()?;
            let rays = (first..count.min(first + BATCH)).flat_map(|index| [(index, 0), (index, 1)]);
            Ok(rays.filter_map(|(index, side)| caster.section(index, side)).collect())
        });
        let mut sections = Self { all: Vec::new(), from_segments: vec![[None; 2]; count] };
        for batch in found {
            for section in batch? {
                let (segment, side) = section.start;
                sections.from_segments[segment][side] = Some(sections.all.len() as u32);
                sections.all.push(section);
            }
        }
        Ok(sections)
    }

    /// The index of the section that starts at a segment, into one of its two media.
    pub fn starting_at(&self, (segment, side): (usize, usize)) -> Option<usize> {
        self.from_segments[segment][side].map(|index| index as usize)
    }
}

impl Section {
    /// Its thickness in cells.
    pub fn cells(&self) -> f64 {
        self.thickness / self.cell
    }

    pub fn middle(&self) -> Point {
        along(self.ends, 0.5)
    }

    /// The axis that it runs along, if there is one.
    pub fn axis(&self) -> Option<usize> {
        axis_along(self.normal)
    }

    /// Whether it has a source that neither of its sides has.
    pub fn is_heated(&self) -> bool {
        self.layer.heater.is_some() && self.sides.iter().all(|side| side.heater != self.layer.heater)
    }
}
