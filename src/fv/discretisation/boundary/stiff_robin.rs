//! Moving a node that lies behind a wall toward the wall, if the wall's coefficient h may vary and be large.
//!
//! The resistance R from such a node to the wall is negative, and the node's equation is sound only while 1 + h R stays
//! positive. A wall with a constant h fixes the node instead. For any other wall, R is brought closer to zero, and the
//! node's connections are shortened in the void to make up for it. Heat that crosses the wall at a right angle then
//! meets the same resistance as before. On a fine enough grid h R is small, and no node moves.

use rustc_hash::FxHashMap;

use super::facet::Moment;
use super::wall_faces::BoundaryFacet;
use super::wall_temperature::MOST_BIOT_BEHIND;
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Case, Domain, Interval};
use crate::fv::discretisation::node_builders::{NodeBuilder, NodeBuilders, SIDES, Slot};
use crate::geometry::dot;

/// The kelvin that walls are taken to reach at least, and where their surroundings have no bound.
const COLDEST: f64 = 300.0;
const UNBOUNDED: f64 = 1500.0;
/// The least share of its resistance that a connection keeps, so that its conductance does not shorten explicit steps
/// without limit.
const LEAST_KEPT: f64 = 0.1;

/// The highest temperature that the boundaries suggest a wall may have, at any time.
fn hottest_surroundings(case: &Case) -> f64 {
    let plate = Domain::at(case.grid.axes().map(|axis| [axis.origin, axis.end()]), 0.0);
    let always = Domain { t: Interval::between(case.start(), 1e100), ..plate };
    let mut kelvin = COLDEST;
    for value in case.given_temperatures() {
        let highest = value.bounds(&always).high + case.unit.offset();
        kelvin = kelvin.max(if value.varies_in_time() { highest.min(UNBOUNDED) } else { highest });
    }
    kelvin - case.unit.offset()
}

/// The share of a piece's resistance that must go, if it is negative and the wall may reach a `hottest` temperature.
fn excess(case: &Case, piece: &[BoundaryFacet], hottest: f64) -> f64 {
    let first = &piece[0].facet;
    let is_constant = piece.len() == 1 && !case.boundaries[first.boundary].condition.coefficient_varies();
    if first.resistance >= 0.0 || is_constant {
        return 0.0;
    }
    let offset = case.unit.offset();
    let slope_at = |temperature: f64| {
        let mut slope = 0.0;
        for BoundaryFacet { facet, .. } in piece {
            // A value in T need not be defined there. A real fault is reported when the run meets it.
            let terms = facet
                .own_terms(case, Moment::at(case.start()), Some(temperature))
                .or_else(|_| facet.own_terms(case, Moment::at(case.start()), None));
            slope += terms.map_or(0.0, |terms| terms.slope(temperature, offset)) / facet.area;
        }
        slope
    };
    // Radiation is steepest at the hottest, and natural convection furthest from its ambient.
    let coldest = COLDEST - offset;
    let slope = [coldest, 0.5 * (coldest + hottest), hottest].map(slope_at).into_iter().fold(0.0, f64::max);
    (1.0 - MOST_BIOT_BEHIND / (-first.resistance * slope)).max(0.0)
}

/// Removes the excess resistance from a node's facets. Returns the metres that the node moves into the solid along each
/// of its `SIDES`.
fn move_toward_walls(case: &Case, builder: &mut NodeBuilder, hottest: f64) -> [f64; 4] {
    let mut moved = [0.0; 4];
    let mut weights = [0.0; 4];
    for piece in builder.boundary_facets.chunk_by_mut(|_, next| next.facet.is_added) {
        let share = excess(case, piece, hottest);
        let Some(segment) = piece[0].segment.as_deref().filter(|_| share > 0.0) else { continue };
        for (side, (di, dj)) in SIDES.into_iter().enumerate() {
            let facing = -dot([di as f64, dj as f64], segment.normal).min(0.0);
            if facing > 0.0 {
                moved[side] += piece[0].facet.area * share * -segment.depth;
                weights[side] += piece[0].facet.area * facing;
            }
        }
        for boundary_facet in piece {
            boundary_facet.facet.resistance *= 1.0 - share;
        }
    }
    [0, 1, 2, 3].map(|side| if weights[side] > 0.0 { moved[side] / weights[side] } else { 0.0 })
}

pub fn shorten_connections(case: &Case, builders: &mut NodeBuilders, pool: &ThreadPool) {
    let hottest = hottest_surroundings(case);
    // The share of its resistance that each connection loses, by its western or southern end and its side there.
    let mut losses: FxHashMap<(Slot, usize), f64> = FxHashMap::default();
    let is_free_at_a_wall =
        |builder: &NodeBuilder| builder.fixed.is_none() && !builder.boundary_facets.is_empty();
    for slot in builders.irregular_with(pool, is_free_at_a_wall) {
        let moved = move_toward_walls(case, &mut builders[slot], hottest);
        for side in (0..SIDES.len()).filter(|&side| moved[side] > 0.0) {
            let [length_in_void, resistance_in_void] = builders[slot].in_void[side];
            let Some(neighbour) = builders
                .connected(slot, side)
                .filter(|_| 0.0 < length_in_void && length_in_void < 1.0 - 1e-6)
            else {
                continue;
            };
            let share_of_void = (moved[side]
                / (builders.connection_length(&case.grid, slot, side) * length_in_void))
                .min(1.0);
            let connection = if side % 2 == 1 { (slot, side) } else { (neighbour, side ^ 1) };
            *losses.entry(connection).or_default() += share_of_void * resistance_in_void;
        }
    }
    for ((slot, side), loss) in losses {
        let factor = 1.0 / (1.0 - loss).max(LEAST_KEPT);
        let Some(neighbour) = builders.connected(slot, side) else { continue };
        for (end, side) in [(slot, side), (neighbour, side ^ 1)] {
            builders[end].volume.conductances[side] *= factor;
            for portion in builders[end].portions.iter_mut().filter(|portion| portion.side == side) {
                portion.conductance *= factor;
            }
        }
    }
}
