//! Cutting a cell into convex pieces, each of one thing.
//!
//! Straight outlines cut it exactly. A curve cuts it along chords between the points where it truly crosses the
//! sides of a box, so two expressions of one circle leave no gap. A box is quartered until its curves are nearly straight.

use smallvec::{SmallVec, smallvec};

use super::cell_pieces::{CellFrame, CellPart};
use super::convex::{Convex, along, length, minus};
use super::plate::{Cell, Geometry};
use super::spatial_index::Figure;
use crate::base::grid::Point;
use crate::case::{Domain, Edge};

/// A curve is nearly straight in a box if it bends by less than this share of the box.
const STRAIGHT: f64 = 0.02;
/// Quartering stops at this many boxes, or after this many rounds.
const MOST_BOXES: usize = 128;
const MOST_ROUNDS: usize = 12;

/// Ranges of x and y, in shares of the cell.
type SubBox = [[f64; 2]; 2];

/// A list that is nearly always short.
type Few<T> = SmallVec<[T; 4]>;

/// South-west, south-east, north-west and north-east.
pub fn quarters(bounds: SubBox) -> [SubBox; 4] {
    let [across, up] = bounds.map(|[low, high]| [[low, 0.5 * (low + high)], [0.5 * (low + high), high]]);
    [0, 1, 2, 3].map(|corner| [across[corner % 2], up[corner / 2]])
}

/// How an edge passes through a box.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    None,
    Straight,
    Curved,
}

/// It is `Straight` if it bends by less than the share `straight` of the box.
pub fn passing(edge: &Edge, frame: CellFrame, bounds: SubBox, straight: f64) -> Passing {
    let range = edge.bounds(&frame.domain(bounds));
    if !range.may_hold(0.0) {
        return Passing::None;
    }
    let [across, up] = bounds.map(|[low, high]| [low, 0.5 * (low + high), high]);
    let f = up.map(|y| across.map(|x| edge.at(frame.position([x, y]))));
    let values = f.as_flattened();
    if !values.iter().all(|value| value.is_finite()) {
        return Passing::Straight;
    }
    let lowest = values.iter().copied().fold(f64::INFINITY, f64::min);
    let highest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let bends = (0..3).flat_map(|k| [f[k][0] - 2.0 * f[k][1] + f[k][2], f[0][k] - 2.0 * f[1][k] + f[2][k]]);
    let twist = 0.25 * ((f[0][0] + f[2][2]) - (f[0][2] + f[2][0]));
    let bend = bends.chain([twist]).map(f64::abs).fold(0.0, f64::max);
    let clearance = lowest.max(-highest);
    // Bounds are seldom far wider than the values seen, unless something lies between those.
    let may_hide_more = range.width() > 16.0 * (highest - lowest);
    if may_hide_more {
        Passing::Curved
    } else if clearance > bend {
        Passing::None
    } else if bend <= straight * (highest - lowest) {
        Passing::Straight
    } else {
        Passing::Curved
    }
}

struct Cutter<'a> {
    /// What lies at a position.
    label: &'a dyn Fn(Point) -> Cell,
    frame: CellFrame,
    lines: Vec<[Point; 2]>,
    edges: Vec<Edge>,
}

impl Cutter<'_> {
    /// The chords between the points where an edge crosses the sides of a box.
    fn chords(&self, edge: &Edge, bounds: SubBox) -> Few<[Point; 2]> {
        let crossing = |mut side: [Point; 2]| {
            // Both boxes beside a side must find the same point.
            side.sort_by(|a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1])));
            Some(along(side, edge.root(self.frame.position(side[0]), self.frame.position(side[1]))?))
        };
        let crossings: Few<Point> = Convex::rectangle(bounds).sides().filter_map(crossing).collect();
        let mut chords = Few::from_slice(crossings.as_chunks().0);
        chords.retain(|&mut [from, to]| length(minus(to, from)) > 1e-9);
        chords
    }

    /// Cuts a box along the lines and the `edges` that pass through it.
    fn cut(&self, bounds: SubBox, edges: &[&Edge], corner: usize, pieces: &mut Vec<CellPart>) {
        let chords: Few<[Point; 2]> = edges.iter().flat_map(|edge| self.chords(edge, bounds)).collect();
        let mut outlines: Few<Convex> = smallvec![Convex::rectangle(bounds)];
        for &line in self.lines.iter().chain(&chords) {
            for k in 0..outlines.len() {
                if let Some([left, right]) = outlines[k].split(line) {
                    outlines[k] = left;
                    outlines.push(right);
                }
            }
        }
        for outline in outlines {
            let sample = if chords.is_empty() { outline.centroid() } else { sample(&outline, bounds) };
            let cell = (self.label)(self.frame.position(sample));
            pieces.push(CellPart::new(outline, sample, cell, corner));
        }
    }

    fn cut_quarter(&self, quarter: SubBox, corner: usize, pieces: &mut Vec<CellPart>) {
        let mut pending: Few<(SubBox, Few<&Edge>)> = smallvec![(quarter, self.edges.iter().collect())];
        for round in 1..=MOST_ROUNDS {
            let is_last = round == MOST_ROUNDS || pending.len() >= MOST_BOXES;
            for (bounds, mut edges) in std::mem::take(&mut pending) {
                let mut is_curved = false;
                edges.retain(|edge| {
                    let passing = passing(edge, self.frame, bounds, STRAIGHT);
                    is_curved |= matches!(passing, Passing::Curved);
                    !matches!(passing, Passing::None)
                });
                if is_curved && !is_last {
                    pending.extend(quarters(bounds).map(|part| (part, edges.clone())));
                } else {
                    self.cut(bounds, &edges, corner, pieces);
                }
            }
            if pending.is_empty() {
                break;
            }
        }
    }
}

/// A point that tells what a piece is. A sliver's centroid may lie across a curve from it, but the chords are true
/// at the sides of the box.
fn sample(outline: &Convex, bounds: SubBox) -> Point {
    let centroid = outline.centroid();
    let size = bounds[0][1] - bounds[0][0];
    if outline.area() > 4.0 * STRAIGHT * size * size {
        return centroid;
    }
    let is_on_box = |[from, to]: &[Point; 2]| {
        (0..2).any(|axis| from[axis] == to[axis] && bounds[axis].contains(&from[axis]))
    };
    let side_length = |[from, to]: &[Point; 2]| length(minus(*to, *from));
    let shortest = outline.sides().filter(is_on_box).min_by(|a, b| side_length(a).total_cmp(&side_length(b)));
    let Some(side) = shortest else { return centroid };
    let middle = along(side, 0.5);
    along([middle, centroid], (1e-5 / length(minus(centroid, middle))).min(1.0))
}

/// The pieces of the cell in a `frame`, quarter by quarter.
pub fn pieces(geometry: &Geometry, frame: CellFrame) -> Vec<CellPart> {
    clip(geometry, frame, geometry.spatial_index.at_cell(frame.column, frame.row), &|point| {
        geometry.covered_at(point)
    })
}

/// The pieces that the outlines of some `figures` cut a `frame` into, each with the `label` of a point in it.
pub fn clip<'a>(
    geometry: &Geometry,
    frame: CellFrame,
    figures: impl Iterator<Item = &'a Figure>,
    label: &dyn Fn(Point) -> Cell,
) -> Vec<CellPart> {
    let whole = [[0.0, 1.0]; 2];
    let domain: Domain = frame.domain(whole);
    let mut cutter = Cutter { label, frame, lines: Vec::new(), edges: Vec::new() };
    for figure in figures {
        let shape = geometry.shape(figure);
        let lines = shape.lines(&domain).into_iter();
        cutter.lines.extend(lines.map(|line| line.map(|point| frame.shares(point))));
        cutter.edges.extend(shape.edges(&domain));
    }
    let mut pieces = Vec::with_capacity(8);
    for (corner, quarter) in quarters(whole).into_iter().enumerate() {
        cutter.cut_quarter(quarter, corner, &mut pieces);
    }
    pieces
}
