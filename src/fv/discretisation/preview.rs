//! What a picture of the geometry shows of some window on the plate, with nothing too thin to be seen.

use super::bands::{Cutting, cut_in_bands};
use super::boundary::naming::Naming;
use super::boundary::wall_faces::{BoundaryFacet, WallFinder};
use crate::base::error::Result;
use crate::base::grid::{LineSegment, Rows, overlap};
use crate::base::pattern::Pattern;
use crate::base::process::thread_pool::ThreadPool;
use crate::geometry::{Cell, CellFrame, Dissection, Geometry, Matter, along, corner_point, paint};

/// With more cut cells than this in view, they are too small for their lines to show.
const MOST_CUT: usize = 50_000;

pub struct Preview {
    /// Row by row from the bottom.
    pub pixels: Vec<Cell>,
    /// Outlines within cut cells, each with what should show along it.
    pub thin: Vec<(Cell, LineSegment)>,
    /// Where each boundary acts on a wall, and where each contact lies.
    pub boundaries: Vec<Vec<LineSegment>>,
    pub contacts: Vec<Vec<LineSegment>>,
}

/// Ranges of x and y, and the pixels along each.
#[derive(Clone, Copy)]
struct Viewport {
    ranges: [[f64; 2]; 2],
    pixels: [usize; 2],
}

impl Viewport {
    fn position(&self, axis: usize, pixel: usize) -> f64 {
        let [low, high] = self.ranges[axis];
        low + (pixel as f64 + 0.5) / self.pixels[axis] as f64 * (high - low)
    }

    /// The pixels that any of a range falls on.
    fn touched(&self, axis: usize, range: [f64; 2]) -> std::ops::Range<usize> {
        let [low, high] = self.ranges[axis];
        let [from, to] = range.map(|end| (end - low) / (high - low) * self.pixels[axis] as f64);
        if to - from >= 1.0 {
            from.round() as usize..(to.round() as usize).min(self.pixels[axis])
        } else if (0.0..self.pixels[axis] as f64).contains(&(0.5 * (from + to))) {
            (0.5 * (from + to)) as usize..(0.5 * (from + to)) as usize + 1
        } else {
            0..0
        }
    }
}

/// What a band of rows has to show.
struct BandInView {
    cut_cells: Vec<CellFrame>,
    boundary_facets: Vec<BoundaryFacet>,
}

impl Preview {
    pub fn new(
        geometry: &Geometry,
        ranges: [[f64; 2]; 2],
        pixels: [usize; 2],
        pool: &ThreadPool,
    ) -> Result<Self> {
        let case = &*geometry.case;
        let view = Viewport { ranges, pixels };
        let rows = case.grid.y.cells_across(ranges[1]);
        let rows: Rows = rows.start as isize..rows.end as isize;
        let (painted, _) = paint(geometry, case.grid.y.cell_span().clip(rows.start - 2..rows.end + 1), pool)?;
        let columns = case.grid.x.cells_across(ranges[0]);
        let look = |band: &Rows, finder: &WallFinder| {
            let mut in_view = Vec::new();
            for j in overlap(band, &rows) {
                let cut = finder.cut.row(j).iter().filter(|cell| columns.contains(&cell.column));
                in_view.extend(cut.map(|cell| CellFrame::of(&case.grid, cell.column, j as usize)));
            }
            let boundary_facets = finder.boundary_facets(band, pool)?.into_iter().flatten().collect();
            Ok(BandInView { cut_cells: in_view, boundary_facets })
        };
        let node_rows = case.grid.y.node_span().clip(rows.start..rows.end + 1);
        let Cutting { cells, bands } =
            cut_in_bands(geometry, &Naming::new(case), painted, &node_rows, pool, look)?;
        let mut preview = Self {
            pixels: at_centres(geometry, &cells, view, pool),
            thin: Vec::new(),
            boundaries: vec![Vec::new(); case.boundaries.len()],
            contacts: vec![Vec::new(); case.contacts.len()],
        };

        let mut seen = rustc_hash::FxHashMap::default();
        for cell in &preview.pixels {
            *seen.entry(*cell).or_insert(0_usize) += 1;
        }
        let seen = |cell: Cell| seen.get(&cell).copied().unwrap_or(0);
        preview.show_thin_cells(geometry, &cells, &rows, view, seen);
        let cut_cells = || bands.iter().flat_map(|band| &band.cut_cells);
        if cut_cells().count() <= MOST_CUT {
            for &frame in cut_cells() {
                preview.trace(&Dissection::as_discretised(geometry, frame), seen);
            }
        }
        for boundary_facet in bands.iter().flat_map(|band| &band.boundary_facets) {
            preview.boundaries[boundary_facet.facet.boundary].push(boundary_facet.ends);
        }
        Ok(preview)
    }

    /// Lets the least `seen` of the whole cells under a pixel show there.
    fn show_thin_cells(
        &mut self,
        geometry: &Geometry,
        cells: &Pattern<Cell>,
        rows: &Rows,
        view: Viewport,
        seen: impl Fn(Cell) -> usize,
    ) {
        let grid = &geometry.case.grid;
        for (band, line) in cells.bands(rows).filter(|(_, line)| 4 * line.run_count() < view.pixels[0]) {
            let up = view.touched(1, [band.start, band.end].map(|j| grid.y.node(j as usize)));
            for (run, &cell) in line.runs().filter(|(_, cell)| cell.matter != Matter::Cut) {
                let across = view.touched(0, [run.start, run.end].map(|i| grid.x.node(i)));
                for index in
                    up.clone().flat_map(|row| across.clone().map(move |column| row * view.pixels[0] + column))
                {
                    if self.pixels[index] != cell && seen(cell) < seen(self.pixels[index]) {
                        self.pixels[index] = cell;
                    }
                }
            }
        }
    }

    /// Adds a cut cell's lines.
    fn trace(&mut self, cell: &Dissection, seen: impl Fn(Cell) -> usize) {
        let Dissection { geometry, frame, .. } = *cell;
        let position = |ends: LineSegment| ends.map(|end| frame.position(end));
        for joint in &cell.joints {
            let [own, other] = joint.pieces.map(|piece| cell.pieces[piece].cell);
            if let Some(contact) = geometry.contact(own, other) {
                self.contacts[contact].push(position(joint.ends));
            } else if own.bare() != other.bare() && seen(own) < seen(other) {
                self.thin.push((own, position(joint.ends)));
            }
        }
        let reach = if geometry.case.grid.is_cut() { 1e-4 } else { 1.0 };
        for side in [[0, 1], [1, 3], [3, 2], [2, 0]].map(|corners| corners.map(corner_point)) {
            let across = |sign: f64| {
                geometry.at(frame.position(along([[0.5; 2], along(side, 0.5)], 1.0 + sign * reach)))
            };
            if let Some(contact) = geometry.contact(across(-1.0), across(1.0)) {
                self.contacts[contact].push(position(side));
            }
        }
    }
}

fn at_centres(geometry: &Geometry, cells: &Pattern<Cell>, view: Viewport, pool: &ThreadPool) -> Vec<Cell> {
    let grid = &geometry.case.grid;
    let row = |row: usize| {
        let y = view.position(1, row);
        let pixel = |column: usize| {
            let x = view.position(0, column);
            let i = grid.x.cell_at(x);
            let j = grid.y.cell_at(y);
            match cells.at(i as isize, j as isize) {
                Cell::CUT if grid.is_cut() => geometry.covered_at([x, y]),
                Cell::CUT => geometry.covered_at([grid.x.centre(i), grid.y.centre(j)]),
                whole => whole,
            }
        };
        (0..view.pixels[0]).map(pixel).collect::<Vec<Cell>>()
    };
    pool.map(0..view.pixels[1], row).concat()
}
