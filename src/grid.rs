//! The uniform grid: nodes, and the cells between them.

use std::ops::Range;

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

/// `rows` in consecutive blocks of about a megabyte, for rows of `columns` doubles.
pub fn blocks(rows: &Rows, columns: usize) -> impl Iterator<Item = Rows> + use<> {
    let (height, end) = (block_height(columns), rows.end);
    rows.clone().step_by(height).map(move |first| first..end.min(first + height as isize))
}

pub fn block_height(columns: usize) -> usize {
    ((1 << 17) / columns).max(1)
}

/// A node, as (column, row).
pub type Place = (usize, isize);

/// Positions closer than this share of a cell are the same position.
pub const SAME_PLACE: f64 = 1e-6;

/// One direction of the grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// Edges included; at least 2.
    pub nodes: usize,
    pub origin: f64,
    pub size: f64,
    /// The last node is the first one again.
    pub periodic: bool,
}

impl Axis {
    pub fn cells(&self) -> usize {
        self.nodes - 1
    }

    pub fn spacing(&self) -> f64 {
        self.size / self.cells() as f64
    }

    /// The position of node `i`.
    pub fn node(&self, i: usize) -> f64 {
        self.origin + if i == self.cells() { self.size } else { i as f64 * self.spacing() }
    }

    /// The position of the centre of cell `i`, which lies between nodes `i` and `i + 1`.
    pub fn centre(&self, i: usize) -> f64 {
        self.origin + (i as f64 + 0.5) * self.spacing()
    }

    /// A position, counted in cells from the origin.
    pub fn in_cells(&self, position: f64) -> f64 {
        (position - self.origin) / self.spacing()
    }

    /// The cells whose centre lies within `bounds`, ends included.
    pub fn cells_within(&self, bounds: Option<[f64; 2]>) -> Range<usize> {
        let Some([low, high]) = bounds else { return 0..self.cells() };
        let index = |cells: f64| (cells.max(0.0) as usize).min(self.cells());
        index((self.in_cells(low) - 0.5 - SAME_PLACE).ceil())
            ..index((self.in_cells(high) + 0.5 + SAME_PLACE).floor())
    }

    /// Whether `position` lies within `bounds`, ends included.
    pub fn is_within(&self, position: f64, bounds: Option<[f64; 2]>) -> bool {
        let slack = SAME_PLACE * self.spacing();
        bounds.is_none_or(|[low, high]| low - slack <= position && position <= high + slack)
    }

    /// The nodes that are stored: a periodic axis keeps its seam once.
    pub fn node_span(&self) -> Span {
        Span { len: self.nodes - usize::from(self.periodic), periodic: self.periodic }
    }

    pub fn cell_span(&self) -> Span {
        Span { len: self.cells(), periodic: self.periodic }
    }
}

/// `x` runs right and `y` runs up. A row is all the nodes at one `y`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub x: Axis,
    pub y: Axis,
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
        } else {
            self.periodic.then(|| i.rem_euclid(len) as usize)
        }
    }

    /// The part of `range` that stands for any index.
    pub fn clip(&self, range: Rows) -> Rows {
        if self.periodic { range } else { overlap(&range, &(0..self.len as isize)) }
    }
}
