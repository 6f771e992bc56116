//! Finding the cells that must be cut.

use super::CutCell;
use super::corners::dominant;
use crate::base::error::Result;
use crate::base::grid::Rows;
use crate::base::pattern::Pattern;
use crate::base::process::thread_pool::ThreadPool;
use crate::geometry::{Cell, CellFrame, Dissection, Geometry, Matter, corner_point, crossed_columns, pieces};

/// The cut cells of some rows.
#[derive(Default)]
pub struct CutCells {
    first: isize,
    /// Each in order of its columns.
    rows: Vec<Vec<CutCell>>,
}

impl CutCells {
    pub fn row(&self, j: isize) -> &[CutCell] {
        usize::try_from(j - self.first).ok().and_then(|index| self.rows.get(index)).map_or(&[], Vec::as_slice)
    }

    pub fn at(&self, column: usize, j: isize) -> Option<&CutCell> {
        let row = self.row(j);
        row.binary_search_by_key(&column, |cell| cell.column).ok().map(|index| &row[index])
    }

    pub fn all(&self) -> impl Iterator<Item = &CutCell> {
        self.rows.iter().flatten()
    }
}

/// The columns of row `j` whose cell may have a contact at one of its corners.
fn beside_contacts(geometry: &Geometry, cells: &Pattern<Cell>, j: isize) -> Vec<usize> {
    let mut breaks: Vec<isize> = cells.breaks(j - 1..j + 2).collect();
    breaks.sort_unstable();
    breaks.dedup();
    let may_touch = |i: isize| {
        let own = cells.at(i, j);
        let mut around = (-1..=1).flat_map(|dj| (-1..=1).map(move |di| cells.at(i + di, j + dj)));
        own.is_solid()
            && around.any(|other| other.matter == Matter::Cut || geometry.contact(own, other).is_some())
    };
    let mut found = Vec::new();
    for run in breaks.windows(2) {
        let first = run[0];
        let last = run[1] - 1;
        found.extend([first, last].into_iter().filter(|&i| may_touch(i)));
        if last - first > 1 && may_touch(first + 1) {
            found.extend(first + 1..last);
        }
    }
    found.sort_unstable();
    found.dedup();
    found.into_iter().map(|i| i as usize).collect()
}

/// What a closer look at a cell has shown.
enum Finding {
    Whole(Cell),
    Cut(Box<CutCell>),
}

/// The findings for some columns of a row, in order.
type Findings = Vec<(usize, Finding)>;

/// The cells of row `j` that the shapes cross.
fn crossed(geometry: &Geometry, j: usize) -> Findings {
    let grid = &geometry.case.grid;
    let mut columns = Vec::new();
    for figure in geometry.spatial_index.across_row(j) {
        columns.extend(crossed_columns(grid, geometry.shape(figure), &figure.reach.columns, j));
    }
    columns.sort_unstable();
    columns.dedup();
    let finding = |column: usize| {
        let frame = CellFrame::of(grid, column, j);
        let pieces = pieces(geometry, frame);
        let first = pieces[0].cell;
        let is_alike = |cell: Cell| cell == first || (!cell.is_body() && cell.matter == first.matter);
        if pieces.iter().all(|piece| is_alike(piece.cell)) {
            (column, Finding::Whole(first))
        } else {
            (column, Finding::Cut(Dissection::new(geometry, frame, pieces).cut_cell().into()))
        }
    };
    columns.into_iter().map(finding).collect()
}

/// The whole cells of row `j` that have a contact between them and one of their nodes.
fn parted(geometry: &Geometry, cells: &Pattern<Cell>, j: isize, row: usize) -> Findings {
    let mut findings = Vec::new();
    for column in beside_contacts(geometry, cells, j) {
        let frame = CellFrame::of(&geometry.case.grid, column, row);
        let cell = cells.at(column as isize, j);
        let node = |corner: usize| dominant(geometry, frame.position(corner_point(corner)));
        if (0..4).any(|corner| geometry.contact(cell, node(corner)).is_some()) {
            findings.push((column, Finding::Cut(Dissection::whole(geometry, frame, cell).cut_cell().into())));
        }
    }
    findings
}

/// Cuts those of `cells` that need it, and marks them there. It works on one thread, until the `pool` is told to stop.
pub fn cut_cells(geometry: &Geometry, cells: &mut Pattern<Cell>, pool: &ThreadPool) -> Result<CutCells> {
    let case = &*geometry.case;
    let rows: Rows = cells.rows();
    let mut cut = CutCells { first: rows.start, rows: rows.clone().map(|_| Vec::new()).collect() };
    let wrapped = |j: isize| case.grid.y.cell_span().wrap(j).unwrap_or_default();
    let mut take = |cells: &mut Pattern<Cell>, find: &dyn Fn(&Pattern<Cell>, isize) -> Findings| {
        let mut patches = Vec::new();
        for (j, row) in rows.clone().zip(&mut cut.rows) {
            pool.keep_going()?;
            for (column, finding) in find(cells, j) {
                match finding {
                    Finding::Whole(cell) => patches.push(((column, j), cell)),
                    Finding::Cut(cell) => {
                        patches.push(((column, j), Cell::CUT));
                        row.push(*cell);
                    }
                }
            }
            row.sort_by_key(|cell| cell.column);
        }
        *cells = cells.patched(patches);
        Result::Ok(())
    };
    if case.grid.is_cut() {
        take(cells, &|_, j| crossed(geometry, wrapped(j)))?;
    }
    if !case.contacts.is_empty() {
        take(cells, &|cells, j| parted(geometry, cells, j, wrapped(j)))?;
    }
    Ok(cut)
}
