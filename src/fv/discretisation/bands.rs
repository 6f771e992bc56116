//! Cutting the cells in bands of rows.
//!
//! A cut cell takes some kilobytes, and only the nodes at its corners need it. So a thread cuts the cells of one band,
//! uses them, and frees them before it takes the next band. The cells between two bands are cut for both, as those
//! between two ranks are.

use super::boundary::naming::Naming;
use super::boundary::wall_faces::WallFinder;
use super::cut_cells::cut_cells;
use crate::base::error::Result;
use crate::base::grid::{Rows, chunks};
use crate::base::pattern::{Line, Pattern};
use crate::base::process::thread_pool::ThreadPool;
use crate::geometry::{Cell, Geometry};

/// Each thread should have a few bands, so that they finish together. A band that is too low repeats much of its
/// neighbours' work.
const BANDS_A_THREAD: usize = 4;
const LEAST_HEIGHT: usize = 16;
const MOST_HEIGHT: usize = 96;

/// What has come of cutting the cells around some rows of nodes.
pub struct Cutting<R> {
    /// The cells on both sides of those rows, with the cut ones marked.
    pub cells: Pattern<Cell>,
    /// What has been made of each band, from the bottom up.
    pub bands: Vec<R>,
}

/// Cuts the `painted` cells around some `rows` of nodes. `work` is given each band's rows of nodes, and its cells.
pub fn cut_in_bands<R: Send>(
    geometry: &Geometry,
    naming: &Naming,
    painted: Pattern<Cell>,
    rows: &Rows,
    pool: &ThreadPool,
    work: impl Fn(&Rows, &WallFinder) -> Result<R> + Sync,
) -> Result<Cutting<R>> {
    let height = (rows.len() / (BANDS_A_THREAD * pool.threads())).clamp(LEAST_HEIGHT, MOST_HEIGHT);
    let results = pool.map(chunks(rows, height), |band| {
        // Whether a contact parts a cell from its nodes depends on the cells around it.
        let mut cells = painted.cropped(&(band.start - 2..band.end + 1));
        let cut = cut_cells(geometry, &mut cells, pool)?;
        let made = work(&band, &WallFinder { geometry, naming, cells: &cells, cut: &cut })?;
        let lowest = if band.start == rows.start { band.start - 1 } else { band.start };
        let lines: Vec<Line<Cell>> = cells.lines(lowest..band.end).map(|(_, line)| line.clone()).collect();
        Ok((lines, made))
    });
    let (lines, bands): (Vec<_>, Vec<R>) = results.into_iter().collect::<Result<_>>()?;
    let first = painted.rows().start.max(rows.start - 1);
    Ok(Cutting { cells: Pattern::new(painted.columns, first, lines.into_iter().flatten()), bands })
}
