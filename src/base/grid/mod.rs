//! The grid: nodes, and the cells between them.

mod axis;
mod grading;
pub mod partition;
pub mod reproducible_sum;
mod sizing;
pub mod transfer;

use std::ops::Range;

pub use self::axis::{Axis, Extent};
pub use self::grading::{Features, MAX_GRADED_NODES, Spacing};
pub use self::sizing::{FineRange, SizeFunction};

/// A range of rows. Halos reach below zero, and past the end, where the grid is periodic.
pub type Rows = Range<isize>;

/// `rows` with `by` more at each end.
pub fn widen(rows: &Rows, by: usize) -> Rows {
    rows.start - by as isize..rows.end + by as isize
}

/// The rows that lie in both ranges.
pub fn overlap(a: &Rows, b: &Rows) -> Rows {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

/// `rows` in consecutive parts of one `height`. The last may have fewer rows.
pub fn chunks(rows: &Rows, height: usize) -> impl Iterator<Item = Rows> + use<> {
    let end = rows.end;
    rows.clone().step_by(height).map(move |first| first..end.min(first + height as isize))
}

/// `rows` in consecutive blocks of about a megabyte, for rows of `columns` doubles.
pub fn blocks(rows: &Rows, columns: usize) -> impl Iterator<Item = Rows> + use<> {
    chunks(rows, block_height(columns))
}

pub fn block_height(columns: usize) -> usize {
    ((1 << 17) / columns).max(1)
}

/// A node, as (column, row).
pub type Place = (usize, isize);

/// A position, as [x, y].
pub type Point = [f64; 2];

/// Its two ends.
pub type LineSegment = [Point; 2];

/// Positions closer than this share of a cell are the same position.
pub const SAME_PLACE: f64 = 1e-6;

/// `x` runs right and `y` runs up. A row is all the nodes at one `y`.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub x: Axis,
    pub y: Axis,
    pub body: Body,
    pub walls: Walls,
}

/// What the plane of the grid is a section of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Body {
    /// A metre of something long.
    Prism,
    /// A sheet of this thickness.
    Sheet(f64),
    /// It turns about x = 0.
    Axisymmetric,
}

/// How shapes are drawn on the cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walls {
    /// A cell is what its centre is.
    Staircase,
    /// Shapes cut through cells.
    Cut,
}

impl Grid {
    pub fn axes(&self) -> [&Axis; 2] {
        [&self.x, &self.y]
    }

    /// Whether all cells are alike.
    pub fn is_even(&self) -> bool {
        self.x.is_uniform() && self.y.is_uniform() && self.body != Body::Axisymmetric
    }

    pub fn is_cut(&self) -> bool {
        self.walls == Walls::Cut
    }

    /// The position of a node, which may lie beyond a periodic seam.
    pub fn position(&self, (i, j): (isize, isize)) -> Point {
        let along = |axis: &Axis, index| axis.node(axis.node_span().wrap(index).unwrap_or_default());
        [along(&self.x, i), along(&self.y, j)]
    }

    /// The width and height of the cell at a point, or of the nearest.
    pub fn cell_size(&self, [x, y]: Point) -> [f64; 2] {
        [self.x.width(self.x.cell_at(x)), self.y.width(self.y.cell_at(y))]
    }
}

impl Body {
    /// How far the body reaches out of the plane at `x`.
    pub fn depth(self, x: f64) -> f64 {
        match self {
            Self::Prism => 1.0,
            Self::Sheet(thickness) => thickness,
            Self::Axisymmetric => std::f64::consts::TAU * x,
        }
    }

    /// That of a sheet, and 1 for any other body.
    pub fn thickness(self) -> f64 {
        if let Self::Sheet(thickness) = self { thickness } else { 1.0 }
    }

    /// The unit of its heat flows.
    pub fn flow_unit(self) -> &'static str {
        if self == Self::Prism { "W/m" } else { "W" }
    }
}

/// The indices `0..len`, which repeat without end if they are periodic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub len: usize,
    pub periodic: bool,
}

impl Span {
    /// The index that `i` stands for, or `None` beyond an edge.
    pub fn wrap(&self, i: isize) -> Option<usize> {
        let len = self.len as isize;
        if (0..len).contains(&i) {
            Some(i as usize)
        } else if self.periodic {
            Some(i.rem_euclid(len) as usize)
        } else {
            None
        }
    }

    /// The part of `range` that stands for any index.
    pub fn clip(&self, range: Rows) -> Rows {
        if self.periodic { range } else { overlap(&range, &(0..self.len as isize)) }
    }
}
