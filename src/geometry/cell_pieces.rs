//! A cell in pieces: where they meet, and what a straight path through them passes.

use smallvec::SmallVec;

use super::convex::{Convex, along, distance, dot, length, minus};
use super::plate::{Cell, Geometry};
use crate::base::grid::{Grid, Point};
use crate::case::Domain;

/// How far within the cell a path keeps, along x and y. They differ, so that it follows no diagonal cut.
const INSET: Point = [1e-9, 1.3e-9];
/// A shorter stretch of a path only grazes a corner.
const GRAZE: f64 = 1e-7;

/// Where a cell lies. Points in it go by shares of its width and height.
#[derive(Clone, Copy)]
pub struct CellFrame {
    pub column: usize,
    pub row: usize,
    origin: Point,
    pub size: [f64; 2],
}

impl CellFrame {
    pub fn of(grid: &Grid, column: usize, row: usize) -> Self {
        let origin = [grid.x.node(column), grid.y.node(row)];
        Self { column, row, origin, size: [grid.x.width(column), grid.y.width(row)] }
    }

    /// One that is no cell of the grid, but lies over some ranges of x and y.
    pub fn spanning(column: usize, row: usize, ranges: [[f64; 2]; 2]) -> Self {
        Self { column, row, origin: ranges.map(|[low, _]| low), size: ranges.map(|[low, high]| high - low) }
    }

    /// From the cell's south-west corner.
    pub fn metres(&self, [x, y]: Point) -> Point {
        [x * self.size[0], y * self.size[1]]
    }

    pub fn position(&self, point: Point) -> Point {
        let [x, y] = self.metres(point);
        [self.origin[0] + x, self.origin[1] + y]
    }

    pub fn shares(&self, position: Point) -> Point {
        [0, 1].map(|axis| (position[axis] - self.origin[axis]) / self.size[axis])
    }

    /// The point that lies so many `metres` along a unit vector from another.
    pub fn moved(&self, point: Point, direction: Point, metres: f64) -> Point {
        [0, 1].map(|axis| point[axis] + metres * direction[axis] / self.size[axis])
    }

    pub fn domain(&self, [across, up]: [[f64; 2]; 2]) -> Domain {
        let low = self.position([across[0], up[0]]);
        let high = self.position([across[1], up[1]]);
        Domain::at([[low[0], high[0]], [low[1], high[1]]], 0.0)
    }
}

/// The point at a corner. They are numbered south-west, south-east, north-west and north-east.
pub fn corner_point(corner: usize) -> Point {
    [(corner % 2) as f64, (corner / 2) as f64]
}

/// The point that lies so far `along` an axis, and so far `across` it.
pub fn oriented(axis: usize, along: f64, across: f64) -> Point {
    if axis == 0 { [along, across] } else { [across, along] }
}

pub struct CellPart {
    pub outline: Convex,
    pub cell: Cell,
    /// The corner in whose quarter it lies.
    pub corner: usize,
    /// A point that truly lies in what it is a piece of.
    pub sample: Point,
    bounds: [[f64; 2]; 2],
}

impl CellPart {
    pub fn new(outline: Convex, sample: Point, cell: Cell, corner: usize) -> Self {
        Self { bounds: outline.bounds(), outline, cell, corner, sample }
    }

    pub fn is_near(&self, [across, up]: [[f64; 2]; 2]) -> bool {
        let meets = |a: [f64; 2], b: [f64; 2]| a[0] <= b[1] + GRAZE && b[0] <= a[1] + GRAZE;
        meets(self.bounds[0], across) && meets(self.bounds[1], up)
    }
}

/// The pairs of pieces whose bounds touch, in order. A sweep from the west finds them among thousands.
fn neighbours(pieces: &[CellPart]) -> Vec<[usize; 2]> {
    let west = |piece: usize| pieces[piece].bounds[0][0];
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by(|&a, &b| west(a).total_cmp(&west(b)));
    let mut pairs = Vec::with_capacity(4 * pieces.len());
    for (passed, &a) in order.iter().enumerate() {
        let east = pieces[a].bounds[0][1];
        for &b in order[passed + 1..].iter().take_while(|&&b| west(b) <= east + GRAZE) {
            if pieces[a].is_near(pieces[b].bounds) {
                pairs.push([a.min(b), a.max(b)]);
            }
        }
    }
    pairs.sort_unstable();
    pairs
}

/// Where two pieces meet that differ in what they are, or in their quarter.
#[derive(Clone, Copy)]
pub struct Joint {
    pub pieces: [usize; 2],
    pub cells: [Cell; 2],
    pub ends: [Point; 2],
    /// A unit vector in true proportions, from the first piece to the second.
    pub normal: Point,
}

impl Joint {
    pub fn reversed(self) -> Self {
        Self {
            pieces: [self.pieces[1], self.pieces[0]],
            cells: [self.cells[1], self.cells[0]],
            normal: [-self.normal[0], -self.normal[1]],
            ..self
        }
    }

    pub fn middle(&self) -> Point {
        along(self.ends, 0.5)
    }

    /// Whether it is square to an axis.
    pub fn faces(&self, axis: usize) -> bool {
        self.normal[1 - axis].abs() < 1e-8
    }
}

/// The joint of each two `pieces` that share a side and `differ`.
pub fn touching_pieces(
    frame: CellFrame,
    pieces: &[CellPart],
    differ: impl Fn([usize; 2]) -> bool,
) -> impl Iterator<Item = Joint> {
    neighbours(pieces).into_iter().filter(move |&pair| differ(pair)).filter_map(move |pair| {
        let [a, b] = pair.map(|piece| &pieces[piece]);
        let ends = a.outline.shared_side(&b.outline)?;
        let [x, y] = frame.metres(minus(ends[1], ends[0]));
        let normal = [y, -x].map(|part| part / length([x, y]));
        Some(Joint { pieces: pair, cells: [a.cell.bare(), b.cell.bare()], ends, normal })
    })
}

/// A part of a path, between two shares of it.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub from: f64,
    pub to: f64,
    pub cell: Cell,
}

/// A path through a cell seldom has more.
pub type Stretches = SmallVec<[Stretch; 4]>;

pub struct Dissection<'a> {
    pub geometry: &'a Geometry,
    pub frame: CellFrame,
    pub pieces: Vec<CellPart>,
    /// Each joint twice, once from either side.
    pub joints: Vec<Joint>,
}

impl<'a> Dissection<'a> {
    pub fn new(geometry: &'a Geometry, frame: CellFrame, pieces: Vec<CellPart>) -> Self {
        let differ = |[a, b]: [usize; 2]| {
            pieces[a].cell.bare() != pieces[b].cell.bare() || pieces[a].corner != pieces[b].corner
        };
        let mut joints = Vec::with_capacity(3 * pieces.len());
        for joint in touching_pieces(frame, &pieces, differ) {
            joints.extend([joint, joint.reversed()]);
        }
        Self { geometry, frame, pieces, joints }
    }

    /// The joints from a solid to what does not conduct.
    pub fn walls(&self) -> impl Iterator<Item = &Joint> {
        self.joints.iter().filter(|joint| joint.cells[0].is_solid() && !joint.cells[1].is_solid())
    }

    /// The joints between two different solids.
    pub fn interfaces(&self) -> impl Iterator<Item = &Joint> {
        self.joints.iter().filter(|Joint { cells: [a, b], .. }| a != b && a.is_solid() && b.is_solid())
    }

    /// The body's depth at a point.
    pub fn depth(&self, point: Point) -> f64 {
        self.geometry.case.grid.body.depth(self.frame.position(point)[0])
    }

    /// In metres.
    pub fn distance(&self, joint: &Joint, point: Point) -> f64 {
        distance(joint.ends.map(|end| self.frame.metres(end)), self.frame.metres(point))
    }

    pub fn nearest<'j>(&self, joints: impl Iterator<Item = &'j Joint>, point: Point) -> Option<&'j Joint> {
        joints.min_by(|a, b| self.distance(a, point).total_cmp(&self.distance(b, point)))
    }

    /// What lies just within a corner.
    pub fn at_corner(&self, corner: usize) -> Cell {
        let [x, y] = corner_point(corner);
        let inwards = self.trace([[x, y], [x + 1e-3 * (0.5 - x), y + 1.1e-3 * (0.5 - y)]]);
        inwards.iter().find(|stretch| stretch.to > 1e-3).map_or(Cell::default(), |stretch| stretch.cell)
    }

    /// What a path passes, in order, for as long as it is within the cell.
    pub fn trace(&self, path: [Point; 2]) -> Stretches {
        let inset = |share: f64, axis: usize| share + INSET[axis] * (1.0 - 2.5 * share.clamp(0.0, 0.8));
        let path = path.map(|[x, y]| [inset(x, 0), inset(y, 1)]);
        let bounds = [0, 1].map(|axis| [path[0][axis].min(path[1][axis]), path[0][axis].max(path[1][axis])]);
        let crossed = self.pieces.iter().filter(|piece| piece.is_near(bounds)).filter_map(|piece| {
            let [from, to] = piece.outline.clip(path)?;
            Some(Stretch { from, to, cell: piece.cell.bare() })
        });
        let mut stretches: Stretches = crossed.filter(|stretch| stretch.to - stretch.from > GRAZE).collect();
        stretches.sort_by(|a, b| a.from.total_cmp(&b.from));
        joined(stretches)
    }

    /// Like `trace`, with the solid at each wall carried on into the void behind it.
    pub fn trace_filled(&self, path: [Point; 2]) -> Stretches {
        let mut filled = Stretches::new();
        for stretch in self.trace(path) {
            if stretch.cell.is_solid() {
                filled.push(stretch);
                continue;
            }
            let mut cuts = self.shadows(path);
            cuts.retain(|&share| stretch.from < share && share < stretch.to);
            cuts.extend([stretch.from, stretch.to]);
            cuts.sort_by(f64::total_cmp);
            for pair in cuts.windows(2).filter(|pair| pair[1] - pair[0] > GRAZE) {
                let wall = self.nearest(self.walls(), along(path, 0.5 * (pair[0] + pair[1])));
                filled.extend(wall.map(|wall| Stretch { from: pair[0], to: pair[1], cell: wall.cells[0] }));
            }
        }
        joined(filled)
    }

    /// The shares of a path at which it crosses the walls' normals through their ends, if they are of several solids.
    fn shadows(&self, path: [Point; 2]) -> Vec<f64> {
        let first = self.walls().next().map(|wall| wall.cells[0]);
        if self.walls().all(|wall| Some(wall.cells[0]) == first) {
            return Vec::new();
        }
        let direction = self.frame.metres(minus(path[1], path[0]));
        let shadow = |wall: &Joint, end: Point| {
            let tangent = [-wall.normal[1], wall.normal[0]];
            dot(self.frame.metres(minus(end, path[0])), tangent) / dot(direction, tangent)
        };
        self.walls().flat_map(|wall| wall.ends.map(|end| shadow(wall, end))).collect()
    }
}

/// Stretches in order, with no gaps between them, and with equal neighbours made one.
fn joined(stretches: Stretches) -> Stretches {
    let mut joined = Stretches::new();
    for stretch in stretches {
        match joined.last_mut() {
            Some(last) if stretch.to <= last.to => {}
            Some(last) if last.cell == stretch.cell => last.to = stretch.to,
            Some(&mut Stretch { to, .. }) => joined.push(Stretch { from: to, ..stretch }),
            None => joined.push(Stretch { from: 0.0, ..stretch }),
        }
    }
    joined
}
