//! Painting the regions onto the cells.

use std::ops::Range;

use crate::case::{Case, Fill, Region, RowValue, Value};
use crate::error::Result;
use crate::grid::Rows;
use crate::pattern::{Line, Pattern, stretches};
use crate::team::Team;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Matter {
    #[default]
    Outside,
    /// An index into the materials.
    Solid(usize),
    /// The region that made the void.
    Void(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    pub matter: Matter,
    /// The region whose source the cell has, for as long as it is solid.
    pub source: Option<usize>,
}

impl Cell {
    const UNPAINTED: Self = Self { matter: Matter::Solid(0), source: None };

    pub fn material(&self) -> Option<usize> {
        if let Matter::Solid(material) = self.matter { Some(material) } else { None }
    }

    pub fn is_solid(&self) -> bool {
        self.material().is_some()
    }

    fn painted(self, index: usize, region: &Region) -> Self {
        let matter = match region.fill {
            Some(Fill::Material(material)) => Matter::Solid(material),
            Some(Fill::Void) => Matter::Void(index),
            None => self.matter,
        };
        Self { matter, source: region.source.as_ref().map(|_| index).or(self.source) }
    }
}

/// What a cell centred on any point would be. A condition that cannot be evaluated there does not hold.
pub fn cell_at(case: &Case, x: f64, y: f64) -> Cell {
    let holds = |region: &Region| {
        case.grid.x.is_within(x, region.window.x)
            && case.grid.y.is_within(y, region.window.y)
            && region
                .condition
                .as_ref()
                .is_none_or(|condition| condition.at(x, y, 0.0).is_ok_and(|value| value != 0.0))
    };
    let regions = case.regions.iter().enumerate().filter(|(_, region)| holds(region));
    regions.fold(Cell::UNPAINTED, |cell, (index, region)| cell.painted(index, region))
}

/// A region, ready to be painted row by row.
struct Brush<'a> {
    region: &'a Region,
    columns: Range<usize>,
    rows: Range<usize>,
    condition: Option<RowValue>,
}

impl Brush<'_> {
    /// The cells of row `j` that the region holds.
    fn mask(&self, case: &Case, j: usize) -> Result<Line<bool>> {
        let mut runs = vec![(self.columns.start, false)];
        if let Some((row, condition)) = self.condition.as_ref().zip(self.region.condition.as_ref()) {
            let (y, mut values) = (case.grid.y.centre(j), vec![0.0; self.columns.len()]);
            row.row(y, 0.0, &mut values);
            let mut end = self.columns.start;
            for run in values.chunk_by(|a, b| a == b) {
                if !run[0].is_finite() {
                    condition.at(case.grid.x.centre(end), y, 0.0)?;
                }
                end += run.len();
                runs.push((end, run[0] != 0.0));
            }
        } else {
            runs.push((self.columns.end, true));
        }
        Ok(Line::from_runs(runs.into_iter().chain([(case.grid.x.cells(), false)])))
    }
}

/// The cells of `rows`, and for each region whether it holds any of them.
pub fn paint<'a>(case: &'a Case, rows: Rows, team: &Team) -> Result<(Pattern<Cell>, Vec<bool>)> {
    let (x, y) = (case.grid.x, case.grid.y);
    let brush = |region: &'a Region| {
        let Region { window, condition, .. } = region;
        let columns = x.cells_within(window.x);
        let along =
            |condition: &Value| condition.along(&columns.clone().map(|i| x.centre(i)).collect::<Vec<_>>());
        Brush { region, condition: condition.as_ref().map(along), rows: y.cells_within(window.y), columns }
    };
    let brushes: Vec<Brush> = case.regions.iter().map(brush).collect();
    let row = |j: isize| y.cell_span().wrap(j).unwrap_or_default();
    let over = |j: isize| brushes.iter().enumerate().filter(move |(_, brush)| brush.rows.contains(&row(j)));
    let paint_row = |&j: &isize| {
        let (mut line, mut used) = (Line::from_runs([(x.cells(), Cell::UNPAINTED)]), Vec::new());
        for (index, brush) in over(j) {
            let mask = brush.mask(case, row(j))?;
            used.extend((mask.uniform() != Some(false)).then_some(index));
            let cell = |i| if mask.at(i) { line.at(i).painted(index, brush.region) } else { line.at(i) };
            line = Line::sampled(x.cells(), line.breaks().chain(mask.breaks()), cell);
        }
        Ok((line, used))
    };
    // Rows under the same plain rectangles are painted once.
    let key =
        |j| over(j).map(|(index, brush)| (index, brush.condition.as_ref().map(|_| j))).collect::<Vec<_>>();
    let starts = stretches(&rows, key);
    let (lines, used): (Vec<_>, Vec<_>) = team.map(&starts, paint_row).into_iter().collect::<Result<_>>()?;
    let mut covers = vec![false; brushes.len()];
    used.into_iter().flatten().for_each(|index| covers[index] = true);
    Ok((Pattern::stretched(x.cell_span(), rows, &starts, lines), covers))
}
