//! The small-cell problem: keeping a sliver of a control volume from shortening the explicit step.
//!
//! A node with the heat capacity C, conductances that sum to G, and the Robin term d limits the step to C / (G + d).
//! Let Δt₀ be the limit at a whole node of the same material. The node should have at least the capacity
//!
//! ```text
//! C* = 0.4 Δt₀ (G + d).
//! ```
//!
//! - If d ≤ G, it takes what it lacks from a neighbour, up to 15% of that neighbour's capacity. The total is unchanged.
//!   If that is not enough, explicit steps add capacity up to 0.15 Δt₀ (G + d), which is mass scaling.
//! - If d > G, the wall governs the node's temperature, and explicit steps add capacity up to C*. The node's time
//!   constant is then at most 0.4 Δt₀, so it lags the wall by less than a step.
//!
//! Either change moves the solution by O(h²), where h is the width of a cell. The rules are the project's own.

use super::boundary::facet::Moment;
use super::boundary::robin_cut_walls::total_terms;
use super::control_volume::ControlVolume;
use super::node_builders::{NodeBuilder, NodeBuilders, Slot};
use crate::base::error::Result;
use crate::base::grid::Place;
use crate::base::process::thread_pool::ThreadPool;
use crate::case::Case;
use crate::geometry::Cell;

/// The share of a whole node's step limit that every node should have.
const WANTED: f64 = 0.4;
/// The share of that limit which mass scaling guarantees to explicit steps, if the neighbours are slivers too.
const LEAST: f64 = 0.15;
/// The most of its capacity that a node lends to one neighbour.
const MOST_MOVED: f64 = 0.15;

pub fn capacity(case: &Case, matter: &[(Cell, f64)]) -> f64 {
    let of = |(cell, volume): &(Cell, f64)| {
        cell.material().map_or(0.0, |index| case.materials[index].capacity * volume)
    };
    matter.iter().map(of).sum()
}

/// The least step limit that a whole node of one of this node's materials would have at its place.
fn whole_limit(case: &Case, builder: &NodeBuilder, place: Place) -> f64 {
    let control_volume = ControlVolume::at(&case.grid, place);
    let materials = builder.matter.iter().filter_map(|(cell, _)| cell.material());
    let limits =
        materials.map(|index| control_volume.volume([Some(&case.materials[index]); 4]).step_limit(0.0));
    limits.reduce(f64::min).unwrap_or(0.0)
}

/// The free, irregular node with the most capacity among those connected to this one, directly or round one corner.
fn donor(builders: &NodeBuilders, slot: Slot) -> Option<Slot> {
    let mut near = Vec::new();
    for side in 0..4 {
        let Some(next) = builders.connected(slot, side) else { continue };
        near.push(next);
        near.extend([side ^ 2, side ^ 3].into_iter().filter_map(|turn| builders.connected(next, turn)));
    }
    near.retain(|&other| other != slot && builders[other].is_irregular && builders[other].fixed.is_none());
    near.into_iter().max_by(|&a, &b| builders[a].volume.capacity.total_cmp(&builders[b].volume.capacity))
}

/// What a node needs in order not to shorten the step.
#[derive(Default)]
struct Remedy {
    /// A neighbour, with the matter that it gives.
    transfer: Option<(Slot, Vec<(Cell, f64)>)>,
    /// The capacity that mass scaling must then bring the node up to.
    least_capacity: f64,
}

fn remedy(case: &Case, builders: &NodeBuilders, slot: Slot) -> Result<Remedy> {
    let builder = &builders[slot];
    let facets: Vec<_> =
        builder.boundary_facets.iter().map(|boundary_facet| boundary_facet.facet.clone()).collect();
    let diagonal_term = total_terms(case, &facets, Moment::at(case.start()), None)?.diagonal_term;
    let conduction = builder.volume.conduction();
    let wanted = WANTED * whole_limit(case, builder, builders.place(slot)) * (conduction + diagonal_term);
    if diagonal_term > conduction {
        return Ok(Remedy { transfer: None, least_capacity: wanted });
    }

    let mut remedy = Remedy::default();
    if case.is_explicit() {
        remedy.least_capacity = LEAST / WANTED * wanted;
    }
    if wanted > builder.volume.capacity
        && let Some(donor) = donor(builders, slot)
    {
        let share = ((wanted - builder.volume.capacity) / builders[donor].volume.capacity).min(MOST_MOVED);
        let moved = builders[donor].matter.iter().map(|&(cell, volume)| (cell, share * volume));
        remedy.transfer = Some((donor, moved.collect()));
    }
    Ok(remedy)
}

/// Gives the irregular nodes the heat capacities of their matter.
fn sum_capacities(case: &Case, builders: &mut NodeBuilders, pool: &ThreadPool) {
    pool.map_many(&mut builders.lines, |line| {
        for builder in line.iter_mut().filter(|builder| builder.is_irregular) {
            builder.volume.capacity = capacity(case, &builder.matter);
        }
    });
}

/// Gives the irregular nodes their heat capacities, with the transfers and the mass scaling that small cells need.
pub fn assign_capacities(case: &Case, builders: &mut NodeBuilders, pool: &ThreadPool) -> Result<()> {
    sum_capacities(case, builders, pool);
    if case.time.is_none() {
        return Ok(());
    }
    let slots = builders.irregular_with(pool, |builder| builder.fixed.is_none());
    let remedies = pool.map_many(&slots, |&slot| remedy(case, builders, slot));
    let remedies: Vec<Remedy> = remedies.into_iter().collect::<Result<_>>()?;

    for (&sliver, remedy) in slots.iter().zip(&remedies) {
        let Some((donor, moved)) = &remedy.transfer else { continue };
        for ((_, own), (_, volume)) in builders[*donor].matter.iter_mut().zip(moved) {
            *own -= volume;
        }
        builders[sliver].matter.extend(moved);
    }
    sum_capacities(case, builders, pool);
    for (&slot, remedy) in slots.iter().zip(&remedies).filter(|(_, remedy)| remedy.least_capacity > 0.0) {
        let volume = &mut builders[slot].volume;
        volume.added_capacity = (remedy.least_capacity - volume.capacity).max(0.0);
    }
    Ok(())
}
