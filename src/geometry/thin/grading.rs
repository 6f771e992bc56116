//! Choosing the grid that carries the thin parts, for a case that gives a `spacing`.
//!
//! The lines of a tensor-product grid run across the whole plate, so a slanting part makes it fine over all of its extent. The
//! most accurate grid is taken that is affordable. The choice follows from the case alone, and never from the machine.

use super::demands::Demand;
use crate::base::grid::{Axis, FineRange, Grid, MAX_GRADED_NODES, SizeFunction};
use crate::case::{Case, Grading};

/// The cells beside a thin part grow at least this quickly, whatever the case asks for elsewhere.
const LEAST_GROWTH: f64 = 1.2;
/// A node of a strongly graded grid costs multigrid over this many times as much as one of an even grid.
const GRADED_COST: f64 = 12.0;
/// A grid may always have this many times the nodes that the case asks for.
const MOST_GROWTH: f64 = 4.0;

/// One way to grade.
struct Attempt {
    takes_optional_parts: bool,
    /// The most cells that it gives across any part.
    most_cells: f64,
    /// It is affordable up to this cost, in nodes of an even grid.
    most_cost: f64,
}

/// The last is limited by `MOST_NODES` alone.
const ATTEMPTS: [Attempt; 6] = [
    Attempt { takes_optional_parts: true, most_cells: f64::INFINITY, most_cost: 1.5e6 },
    Attempt { takes_optional_parts: true, most_cells: 12.0, most_cost: 1.5e6 },
    Attempt { takes_optional_parts: false, most_cells: 12.0, most_cost: 1e7 },
    Attempt { takes_optional_parts: false, most_cells: 4.0, most_cost: 1e7 },
    Attempt { takes_optional_parts: false, most_cells: 3.0, most_cost: 1.5e7 },
    Attempt { takes_optional_parts: false, most_cells: 2.0, most_cost: f64::INFINITY },
];
const MOST_NODES: f64 = 7e7;

/// A grid before `refine`, with the parts that it has been graded to and the width of the finest cells at each.
pub struct Graded<'a> {
    pub grid: Grid,
    pub parts: Vec<(&'a Demand, f64)>,
}

fn node_count([x, y]: [&Axis; 2]) -> f64 {
    x.nodes as f64 * y.nodes as f64
}

pub fn most_nodes(grading: &Grading) -> f64 {
    MOST_NODES.max(MOST_GROWTH * node_count(grading.axes.each_ref()))
}

impl Attempt {
    fn ranges<'a>(&'a self, demand: &'a Demand, axis: usize) -> impl Iterator<Item = FineRange> + 'a {
        demand.zones[axis].iter().map(|zone| FineRange {
            range: zone.range,
            width: zone.thickness / zone.cells.min(self.most_cells),
        })
    }

    /// Its grid for some `demands`, unless that has too many nodes. The cells are fine near the parts alone, or if `is_even`
    /// as fine everywhere.
    fn grid(&self, case: &Case, grading: &Grading, demands: &[&Demand], is_even: bool) -> Option<Grid> {
        let growth = grading.spacing.growth.max(LEAST_GROWTH);
        let axis = |axis: usize| {
            let line = &grading.axes[axis];
            let mut ranges: Vec<FineRange> =
                demands.iter().flat_map(|demand| self.ranges(demand, axis)).collect();
            if is_even && let Some(width) = ranges.iter().map(|range| range.width).reduce(f64::min) {
                ranges = vec![FineRange { range: [line.origin, line.end()], width }];
            }
            let sized = line.sized(&SizeFunction::new(ranges.into_iter(), growth))?;
            (sized.cells().saturating_mul(case.refine) < MAX_GRADED_NODES).then_some(sized)
        };
        let grid = Grid { x: axis(0)?, y: axis(1)?, ..case.grid };
        (node_count(grid.axes()) <= most_nodes(grading)).then_some(grid)
    }

    fn graded<'a>(&self, case: &Case, grading: &Grading, all: &'a [Demand]) -> Option<Graded<'a>> {
        let demands: Vec<&Demand> =
            all.iter().filter(|demand| self.takes_optional_parts || !demand.is_optional).collect();
        let mut grid = self.grid(case, grading, &demands, false)?;
        let is_little_more = node_count(grid.axes()) <= MOST_GROWTH * node_count(grading.axes.each_ref());
        let mut cost = GRADED_COST * node_count(grid.axes());
        if let Some(even) =
            self.grid(case, grading, &demands, true).filter(|even| node_count(even.axes()) <= cost)
        {
            cost = node_count(even.axes());
            grid = even;
        }
        let finest = |demand: &Demand| {
            (0..2)
                .flat_map(|axis| self.ranges(demand, axis))
                .fold(f64::INFINITY, |least, range| least.min(range.width))
        };
        let parts = demands.into_iter().map(|demand| (demand, finest(demand))).collect();
        (cost <= self.most_cost || is_little_more).then_some(Graded { grid, parts })
    }
}

/// `None` if no grid is affordable.
pub fn grade<'a>(case: &Case, grading: &Grading, demands: &'a [Demand]) -> Option<Graded<'a>> {
    ATTEMPTS.iter().find_map(|attempt| attempt.graded(case, grading, demands))
}
