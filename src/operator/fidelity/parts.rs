//! A part's area and thickness as a staircase, beside its true ones. A large part is judged by some of its rows.

use super::{FlawKind, NOTICEABLE};
use crate::case::Fill;
use crate::grid::Point;
use crate::operator::atlas::Block;
use crate::operator::cut::{CellFrame, Dissection, crossed_columns, length, minus};
use crate::operator::drawing::{Cell, Drawing};

/// The cells that are looked over, and of those the ones that are cut up.
const MOST_CELLS: usize = 1 << 15;
const MOST_CUT: usize = 512;
/// Fewer are cut up if they would make more pieces than this, as under a `where` that is finer than the grid.
const MOST_PIECES: usize = 1 << 14;
/// The cells that are cut up to foresee that.
const TRIAL_CUTS: usize = 4;
/// A staircase adds about half a cell ÷ its thickness to the error of a slanting layer.
const THIN_SOLID: f64 = 6.0;
/// A void, or one of many strands, needs only to be unbroken.
const BARELY_THERE: f64 = 1.5;
/// Conductivities closer than this ratio make no layer.
const CONTRAST: f64 = 3.0;

/// Areas and lengths in cells.
#[derive(Default)]
struct Areas {
    drawn: f64,
    /// What the true area has more.
    missing: f64,
    /// Its slanting outline, where what lies beyond conducts otherwise.
    outline: f64,
    /// The error that sampling may have put into `missing`.
    doubt: f64,
}

struct Judge<'a> {
    drawing: &'a Drawing,
    part: Option<usize>,
}

impl Judge<'_> {
    fn fills(&self, part: usize) -> bool {
        let region = self.drawing.case.regions.get(part);
        region.is_some_and(|region| region.fill.is_some() || region.temperature.is_some())
    }

    /// Whether the part has its effect at a point.
    fn shows_at(&self, point: Point) -> bool {
        let parts = self.drawing.parts_at(point).unwrap_or_default();
        match self.part {
            Some(part) if !self.fills(part) => parts.contains(&part) && self.drawing.at(point).is_body(),
            _ => parts.into_iter().rfind(|&part| self.fills(part)) == self.part,
        }
    }

    /// Adds to the area drawn in a row, and gives the cells there that an outline may cross.
    fn scan(&self, block: &Block, row: usize, areas: &mut Areas) -> Vec<CellFrame> {
        let grid = &self.drawing.case.grid;
        let mut crossed = Vec::new();
        for figure in self.drawing.atlas.across_row(row) {
            let reach = &figure.reach.columns;
            let columns = reach.start.max(block.columns.start)..reach.end.min(block.columns.end);
            crossed.extend(crossed_columns(grid, self.drawing.shape(figure), &columns, row));
        }
        crossed.sort_unstable();
        crossed.dedup();
        let y = grid.y.centre(row);
        areas.drawn += block.columns.clone().filter(|&i| self.shows_at([grid.x.centre(i), y])).count() as f64;
        crossed.into_iter().map(|column| CellFrame::of(grid, column, row)).collect()
    }

    fn differ(&self, [a, b]: [Cell; 2]) -> bool {
        let [a, b] = [a, b].map(|cell| self.drawing.conductivity(cell, [std::f64::consts::FRAC_1_SQRT_2; 2]));
        a.max(b) > CONTRAST * a.min(b)
    }

    /// Adds a crossed cell, which stands for `weight` of them.
    fn cut(&self, frame: CellFrame, weight: f64, areas: &mut Areas) {
        let Dissection { pieces, joints, .. } = Dissection::of(self.drawing, frame);
        let shows: Vec<bool> =
            pieces.iter().map(|piece| self.shows_at(frame.position(piece.sample))).collect();
        let shown = (0..pieces.len()).filter(|&piece| shows[piece]);
        let area: f64 = shown.map(|piece| pieces[piece].outline.area()).sum();
        areas.missing += weight * (area - f64::from(self.shows_at(frame.position([0.5; 2]))));
        for joint in joints.iter().filter(|joint| joint.pieces.map(|piece| shows[piece]) == [true, false]) {
            if !joint.faces(0) && !joint.faces(1) && self.differ(joint.cells) {
                areas.outline += weight * length(minus(joint.ends[1], joint.ends[0]));
            }
        }
    }

    /// How many of some `crossed` cells can be cut up in good time.
    fn affordable(&self, crossed: &[CellFrame]) -> usize {
        if crossed.len() <= 8 * TRIAL_CUTS {
            return MOST_CUT;
        }
        let trials = crossed.chunks(crossed.len().div_ceil(TRIAL_CUTS)).map(|run| run[run.len() / 2]);
        let pieces: usize = trials.map(|frame| Dissection::of(self.drawing, frame).pieces.len()).sum();
        (TRIAL_CUTS * MOST_PIECES / pieces).clamp(TRIAL_CUTS, MOST_CUT)
    }

    fn areas(&self, block: &Block) -> Areas {
        let mut areas = Areas::default();
        let stride = block.area().div_ceil(MOST_CELLS).min(block.rows.len());
        let rows: Vec<usize> = block.rows.clone().skip(stride / 2).step_by(stride).collect();
        let crossed: Vec<CellFrame> =
            rows.iter().flat_map(|&row| self.scan(block, row, &mut areas)).collect();
        // A stout part is well drawn, and cutting its cells would cost more than solving them.
        if areas.drawn > 0.6 * THIN_SOLID * crossed.len() as f64 {
            return areas;
        }
        let weight = crossed.len().div_ceil(self.affordable(&crossed));
        for &frame in crossed.iter().step_by(weight.max(1)) {
            self.cut(frame, weight as f64, &mut areas);
        }
        if stride * weight > 1 {
            areas.doubt = ((weight * crossed.len()) as f64).sqrt();
        }
        let scale = block.rows.len() as f64 / rows.len() as f64;
        Areas {
            drawn: scale * areas.drawn,
            missing: scale * areas.missing,
            outline: scale * areas.outline,
            doubt: scale * areas.doubt,
        }
    }
}

pub fn flaw(drawing: &Drawing, part: Option<usize>) -> Option<FlawKind> {
    let case = &*drawing.case;
    let judge = Judge { drawing, part };
    let mut block = Block::whole(&case.grid);
    if let Some(part) = part {
        let figures = drawing.atlas.figures.iter().filter(|figure| figure.part == part);
        block = figures.fold(Block::default(), |hull, figure| hull.hull(&figure.reach));
        if block.is_empty() || (!judge.fills(part) && case.is_power(part)) {
            return None;
        }
    }
    let Areas { drawn, missing, outline, doubt } = judge.areas(&block);
    let area = drawn + missing;
    let thickness = 2.0 * area / outline;
    let is_void =
        part.and_then(|part| case.regions.get(part)).is_some_and(|region| region.fill == Some(Fill::Void));
    let is_one_layer = outline < 6.0 * (block.columns.len() + block.rows.len()) as f64;
    let is_slender = outline * outline > 40.0 * area;
    let thick_enough = if is_one_layer && !is_void { THIN_SOLID } else { BARELY_THERE };
    if is_slender && thickness < thick_enough {
        Some(FlawKind::Thin(thickness))
    } else if missing.abs() > NOTICEABLE * area + doubt && area > 0.0 {
        Some(FlawKind::Area(drawn / area))
    } else {
        None
    }
}
