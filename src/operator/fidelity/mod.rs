//! How truly the grid draws the case. Each finding is a `Flaw`.

mod clashes;
mod corners;
mod loads;
mod parts;

use serde::{Deserialize, Serialize};

pub use self::clashes::clash;
pub use self::corners::Corners;
use super::cut::{CellFrame, Dissection, crossed_columns, oriented};
use super::drawing::Drawing;
use crate::error::Result;
use crate::process::team::Team;

/// An area or a load that is off by more than this share is a flaw.
const NOTICEABLE: f64 = 0.05;

/// Something that a staircase gets wrong about a part, or with `None` about the material that fills the plate.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Flaw {
    pub part: Option<usize>,
    pub kind: FlawKind,
}

#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum FlawKind {
    /// It slants or curves, and is only this many cells thick.
    Thin(f64),
    /// It has this many times its true area.
    Area(f64),
    /// It gives this many times its true heat.
    Load(f64),
}

impl Drawing {
    /// The flaws of every `stride`th part from the `first`, so that ranks can share the work.
    pub fn flaws(&self, first: usize, stride: usize, team: &Team) -> Result<Vec<Flaw>> {
        let case = &*self.case;
        let has_curves = self.atlas.figures.iter().any(|figure| !self.shape(figure).is_square());
        let all = (0..case.parts().count()).map(Some).chain([None]);
        let found = team.map(all.skip(first).step_by(stride), |part| {
            team.keep_going()?;
            let of_shape = if has_curves { parts::flaw(self, part) } else { None };
            let kind = of_shape.or_else(|| loads::flaw(self, part?));
            Ok(kind.map(|kind| Flaw { part, kind }))
        });
        found.into_iter().filter_map(Result::transpose).collect()
    }

    /// Whether a part that holds no cell's centre takes up any of the plate, as far as a short search tells.
    pub fn is_anywhere(&self, part: usize) -> bool {
        const MOST_CELLS: usize = 2000;
        let grid = &self.case.grid;
        let crossed = self.atlas.figures.iter().filter(|figure| figure.part == part).flat_map(|figure| {
            figure.reach.rows.clone().flat_map(move |row| {
                let columns = crossed_columns(grid, self.shape(figure), &figure.reach.columns, row);
                columns.into_iter().map(move |column| CellFrame::of(grid, column, row))
            })
        });
        crossed.take(MOST_CELLS).any(|frame| {
            let pieces = Dissection::of(self, frame).pieces;
            pieces.iter().any(|piece| {
                self.parts_at(frame.position(piece.sample)).is_some_and(|parts| parts.contains(&part))
            })
        })
    }

    /// An axis along which a part's `where` crosses a periodic seam and does not come back at the other side.
    pub fn clipped_by_seam(&self, part: usize) -> Option<usize> {
        const SAMPLES: usize = 512;
        let grid = &self.case.grid;
        let [shape] = self.case.shapes(part) else { return None };
        let is_clipped = |axis: usize| {
            let line = grid.axes()[axis];
            let other = grid.axes()[1 - axis];
            let holds = |along: f64, across: f64| shape.holds(oriented(axis, along, across), [0.0; 2]);
            let step = 0.25 * line.widths()[0];
            let mut across =
                (0..other.cells()).step_by(other.cells().div_ceil(SAMPLES)).map(|cell| other.centre(cell));
            across.any(|across| {
                [(line.origin, -1.0), (line.end(), 1.0)].into_iter().any(|(seam, outwards)| {
                    let at = |distance: f64| holds(seam + outwards * distance, across);
                    // It must end within half a period on both sides, or it is a half-plane and no shape.
                    at(-step)
                        && at(step)
                        && !at(step - line.size)
                        && !at(0.5 * line.size)
                        && !at(-0.5 * line.size)
                })
            })
        };
        (0..2).find(|&axis| grid.axes()[axis].periodic && shape.condition.is_some() && is_clipped(axis))
    }
}
