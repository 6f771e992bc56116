//! The heat that a source or a flux gives as a staircase samples it, beside its integral.

use super::{FlawKind, NOTICEABLE};
use crate::case::{Boundary, Case, Distribution, Interval, Value, Wall};
use crate::grid::Point;
use crate::operator::cut::{CellFrame, Convex, oriented};
use crate::operator::drawing::Drawing;
use crate::operator::geometry::Measures;
use crate::operator::quadrature::{Integrand, mean_along};

/// A load whose peak spans more cells than this is smooth enough.
const MOST_CELLS: usize = 1024;

/// Sums of heat.
#[derive(Default)]
struct Account {
    drawn: f64,
    exact: f64,
    /// Of the sizes of the exact terms.
    turnover: f64,
}

impl Account {
    fn enter(&mut self, drawn: f64, exact: f64) {
        self.drawn += drawn;
        self.exact += exact;
        self.turnover += exact.abs();
    }

    fn ratio_if_off(&self) -> Option<f64> {
        let is_off = (self.drawn - self.exact).abs() > NOTICEABLE * self.turnover && self.exact != 0.0;
        if is_off { Some(self.drawn / self.exact) } else { None }
    }
}

/// The start, and in a transient case two later times.
fn times(case: &Case, value: &Value) -> Vec<f64> {
    match &case.time {
        Some(time) if value.varies_in_time() => {
            [0.0, 0.01, 0.43].map(|share| time.start + share * (time.end - time.start)).into()
        }
        _ => vec![case.start()],
    }
}

fn source(drawing: &Drawing, part: usize, value: &Value, t: f64) -> Option<f64> {
    let grid = &drawing.case.grid;
    let whole = &drawing.atlas.blocks[part];
    let size = value.bounds(&whole.domain(grid, Interval::point(t))).size();
    let peak = whole.support(grid, value, Interval::point(t), 1e-4 * size);
    if !size.is_finite() || peak.area() > MOST_CELLS {
        return None;
    }
    let mut account = Account::default();
    for row in peak.rows {
        for column in peak.columns.clone() {
            let frame = CellFrame::of(grid, column, row);
            let centre = frame.position([0.5; 2]);
            if drawing.at(centre).is_body() && drawing.parts_at(centre)?.contains(&part) {
                let integrand = Integrand::new(value, t, size, grid.body, frame);
                let drawn =
                    value.unchecked(centre, t) * Measures::of(grid, (column as isize, row as isize)).volume();
                account.enter(drawn, integrand.integral(&Convex::rectangle([[0.0, 1.0]; 2])).ok()?);
            }
        }
    }
    account.ratio_if_off()
}

/// A straight side of a wall.
struct Side {
    /// The one that it lies along.
    axis: usize,
    /// Its position across that, and its range along it.
    across: f64,
    range: [f64; 2],
}

fn sides(case: &Case, wall: Wall) -> Vec<Side> {
    let plate = case.grid.axes().map(|axis| [axis.origin, axis.end()]);
    let side = |bounds: [[f64; 2]; 2], axis: usize, end: usize| Side {
        axis,
        across: bounds[1 - axis][end],
        range: bounds[axis],
    };
    match wall {
        Wall::Left => vec![side(plate, 1, 0)],
        Wall::Right => vec![side(plate, 1, 1)],
        Wall::Bottom => vec![side(plate, 0, 0)],
        Wall::Top => vec![side(plate, 0, 1)],
        Wall::Void(region) => {
            let rectangles = case.regions[region].shapes.iter().filter(|shape| shape.is_rectangle());
            let bounds = rectangles.map(|shape| [0, 1].map(|axis| shape.ranges[axis].unwrap_or(plate[axis])));
            let all = bounds.flat_map(|bounds| [0, 1, 2, 3].map(|k| side(bounds, k / 2, k % 2)));
            all.filter(|&Side { axis, across, .. }| {
                plate[1 - axis][0] < across && across < plate[1 - axis][1]
            })
            .collect()
        }
        _ => Vec::new(),
    }
}

/// A boundary's areas on straight walls, or with a `flux` at some time its heat.
fn on_sides(case: &Case, boundary: &Boundary, flux: Option<(&Value, f64)>) -> Option<f64> {
    let grid = &case.grid;
    let mut account = Account::default();
    for Side { axis, across, range: [low, high] } in boundary.on.iter().flat_map(|&wall| sides(case, wall)) {
        let line = grid.axes()[axis];
        let point = |along: f64| -> Point { oriented(axis, along, across) };
        let holds_side = |ranges: &[Option<[f64; 2]>; 2]| {
            ranges[1 - axis].is_none_or(|[from, to]| (from..=to).contains(&across))
        };
        let rectangles = boundary.shapes.iter().filter(|shape| shape.is_rectangle());
        for ranges in rectangles.map(|shape| shape.ranges).filter(holds_side) {
            let [from, to] = ranges[axis].map_or([low, high], |[from, to]| [from.max(low), to.min(high)]);
            let named = line.cells_within(Some([from, to]));
            for cell in line.cells_across([from, to]) {
                let face = [line.node(cell), line.node(cell + 1)];
                let part = [face[0].max(from), face[1].min(to)];
                let mut drawn = if named.contains(&cell) { face[1] - face[0] } else { 0.0 };
                let mut exact = part[1] - part[0];
                if let Some((flux, t)) = flux {
                    drawn *= 0.5 * (flux.unchecked(point(face[0]), t) + flux.unchecked(point(face[1]), t));
                    exact *= mean_along(flux, grid.body, part.map(point), t).ok()?;
                }
                account.enter(drawn, exact);
            }
        }
    }
    account.ratio_if_off()
}

pub fn flaw(drawing: &Drawing, part: usize) -> Option<FlawKind> {
    let case = &*drawing.case;
    if let Some(Distribution::Value(value)) = case.source(part)
        && !drawing.atlas.blocks[part].is_empty()
        && value.varies_in_space()
        && let Some(ratio) = times(case, value).into_iter().find_map(|t| source(drawing, part, value, t))
    {
        return Some(FlawKind::Load(ratio));
    }
    let boundary = &case.boundaries[case.boundary_of(part)?];
    let has_range = boundary.shapes.iter().any(|shape| shape.ranges != [None; 2]);
    if has_range
        && !boundary.is_power
        && let Some(ratio) = on_sides(case, boundary, None)
    {
        return Some(FlawKind::Area(ratio));
    }
    let flux = boundary.condition.exchange()?.flux.as_ref().filter(|flux| flux.varies_in_space())?;
    times(case, flux).into_iter().find_map(|t| on_sides(case, boundary, Some((flux, t)))).map(FlawKind::Load)
}
