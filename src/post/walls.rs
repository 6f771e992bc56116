//! The temperatures of the walls, and what is shown at the nodes that lie behind them.
//!
//! Such a node holds the solid's temperature, extrapolated beyond the wall. The solid may have that value nowhere.

use crate::base::grid::{Place, Point};
use crate::case::Case;
use crate::fv::discretisation::{
    Discretisation, Facet, Flux, IrregularNode, Moment, SurfaceNode, groups, wall_temperature,
};
use crate::geometry::{Cell, Matter, length};

/// The temperature of a wall, as its node tells it.
#[derive(Clone, Copy)]
pub struct WallTemperature {
    pub extrapolated: f64,
    /// The temperature of a wall in front of its node, clamped to the range of that node and its neighbours.
    pub bounded: f64,
}

/// The wall temperature of each group of a node's facets, given the node's temperature and then its neighbours'.
pub fn wall_temperatures<'a>(
    case: &'a Case,
    at: &'a SurfaceNode,
    [u, neighbours @ ..]: [f64; 5],
    now: Moment<'a>,
) -> impl Iterator<Item = (&'a [Facet], WallTemperature)> {
    let connected = || {
        neighbours
            .into_iter()
            .zip(at.volume.conductances)
            .filter(|(_, connection)| *connection > 0.0)
            .map(|(other, _)| other)
    };
    let lowest = connected().fold(u, f64::min);
    let highest = connected().fold(u, f64::max);
    groups(&at.facets).map(move |group| {
        let extrapolated = wall_temperature(case, group, now, u).unwrap_or(f64::NAN);
        let bounded =
            if group[0].resistance < 0.0 { extrapolated.max(lowest).min(highest) } else { extrapolated };
        (group, WallTemperature { extrapolated, bounded })
    })
}

/// Whether the temperature that a facet gives its wall may be reported as an extreme.
pub fn is_reliable(discretisation: &Discretisation, facet: &Facet) -> bool {
    !facet.is_grazing && is_on_the_solid(discretisation, facet)
}

/// Whether the temperature that a facet gives its wall is one that the solid has.
///
/// It is taken at the foot of the node on the wall's line. Beyond a corner that may lie off the solid, as it may on a
/// curved wall of an anisotropic solid. From a node behind a coat, it is extrapolated over many times the coat's
/// thickness. And the error of a node far behind a convecting wall is magnified by 1 / (1 + h R).
fn is_on_the_solid(discretisation: &Discretisation, facet: &Facet) -> bool {
    if facet.resistance == 0.0 {
        return true;
    }
    let outer = facet.outer_resistance(&discretisation.case).ok().flatten();
    if outer.is_some_and(|outer| facet.resistance < -0.5 * outer) {
        return false;
    }
    let [width, height] = discretisation.case.grid.cell_size(facet.position);
    let at_depth = |cells: f64| {
        let depth = cells * length([width * facet.normal[0], height * facet.normal[1]]);
        discretisation.geometry.at([0, 1].map(|axis| facet.position[axis] - depth * facet.normal[axis]))
    };
    // The solid may be much thinner than a cell.
    let Some(surface) = [1e-5, 1e-3, 1e-2, 0.05].into_iter().map(at_depth).find(Cell::is_body) else {
        return false;
    };
    let is_coated = || {
        let below = at_depth(1.0);
        below.is_solid() && below.matter != surface.matter
    };
    facet.resistance > 0.0 || !is_coated()
}

/// The temperature of a `cell` at a position and a time, if the cell is held at one.
pub fn held_temperature(case: &Case, cell: Cell, position: Point, t: f64) -> Option<f64> {
    let Matter::Held(region) = cell.matter else { return None };
    Some(case.regions[region as usize].temperature.as_ref()?.unchecked(position, t))
}

/// The mean over some pieces of wall, each with its area and its temperature. NaN if there are none.
fn mean_by_area(pieces: impl Iterator<Item = (f64, f64)>) -> f64 {
    let mut area = 0.0;
    let mut moment = 0.0;
    for (more, temperature) in pieces {
        area += more;
        moment += more * temperature;
    }
    moment / area
}

/// What is shown at a node that lies behind a wall: the temperature of the held region that it lies in, or
/// else that of its wall, or NaN if the wall has turned away. `value` gives the field at the node and at its
/// neighbours.
pub fn shown_behind_wall(
    discretisation: &Discretisation,
    node: &IrregularNode,
    value: impl Fn(Place) -> f64,
    now: Moment,
) -> f64 {
    let case = &*discretisation.case;
    let (i, j) = node.place;
    if let Some(held) = held_temperature(case, node.medium, case.grid.position((i as isize, j)), now.t) {
        return held;
    }
    let Some(at) = discretisation.surface_at(node.place) else { return value(node.place) };
    let star = discretisation.star(node.place);
    let counts =
        |group: &[Facet]| group[0].flux != Flux::Nowhere && is_on_the_solid(discretisation, &group[0]);
    let Some(pin) = &at.fixed else {
        let walls = wall_temperatures(case, at, star.map(value), now).filter(|(group, _)| counts(group));
        return mean_by_area(walls.map(|(group, wall)| (group[0].area, wall.bounded)));
    };
    // The node is fixed at the fluid's temperature, and the wall's Robin terms are at its neighbours.
    let neighbours = star[1..]
        .iter()
        .filter_map(|&place| discretisation.surface_at(place))
        .filter(|at| at.fixed.is_none());
    let pieces = neighbours.flat_map(|at| groups(&at.facets).map(|group| (group, value(at.place))));
    let own = pieces.filter(|(group, _)| {
        group[0].boundary == pin.boundary && group[0].resistance >= 0.0 && counts(group)
    });
    mean_by_area(
        own.map(|(group, u)| (group[0].area, wall_temperature(case, group, now, u).unwrap_or(f64::NAN))),
    )
}
