//! Dirichlet walls: fixing the nodes that lie on a wall of known temperature, or behind it.
//!
//! A convecting wall with a constant coefficient h acts as a Dirichlet wall that lies k / h further out, where k is the
//! conductivity. So it is treated in the same way, with the ambient temperature.
//!
//! A node on or behind such a wall is fixed at the known temperature T_w. Each connection from a node behind the wall
//! is then replaced by a Robin term at the neighbour in the solid, which at the temperature u gains the heat
//!
//! ```text
//! q = a (T_w − u) / (r + 1 / h).
//! ```
//!
//! Here a is the area of the connection's face, projected on the wall, and r is the resistance of a unit area from the
//! neighbour to the wall. For a fixed temperature, 1 / h = 0. The term changes only the diagonal and the right-hand
//! side, so the matrix stays symmetric, and the wall is at its true position rather than at a node.

use std::f64::consts::FRAC_1_SQRT_2;

use rustc_hash::FxHashMap;

use super::facet::{Facet, Flux};
use super::wall_faces::BoundaryFacet;
use crate::base::error::Result;
use crate::base::grid::{Point, SAME_PLACE};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Case, Wall};
use crate::fv::discretisation::cut_cells::WallSegment;
use crate::fv::discretisation::node_builders::{NodeBuilder, NodeBuilders, SIDES, Slot};
use crate::geometry::{Matter, dot};

/// A node within this share of a cell from such a wall is on it.
const ON_THE_WALL: f64 = 1e-4;
/// The least share of its connection that lies between a wall and a node whose own part of the plate it does not touch.
const LEAST_SHARE: f64 = 0.25;

/// A wall of known temperature, as seen from one node.
struct DirichletWall {
    boundary_facet: BoundaryFacet,
    /// The resistance of a unit area from the node to the surroundings.
    resistance: f64,
    /// That resistance, as a share of the resistance across a cell.
    cells_away: f64,
}

impl DirichletWall {
    fn pins(&self) -> bool {
        self.cells_away < ON_THE_WALL
    }

    /// The wall's segment, if the node lies behind it.
    fn segment_ahead(&self) -> Option<&WallSegment> {
        if self.cells_away < -ON_THE_WALL { self.boundary_facet.segment.as_deref() } else { None }
    }
}

/// The Dirichlet walls of a node: faces of fixed temperature that end at it, and walls within cut cells.
fn dirichlet_walls(case: &Case, builder: &NodeBuilder) -> Result<Vec<DirichletWall>> {
    let mut dirichlet_walls = Vec::new();
    for group in builder.boundary_facets.chunk_by(|_, next| next.facet.is_added) {
        let [boundary_facet] = group else { continue };
        let facet = &boundary_facet.facet;
        match &boundary_facet.segment {
            None if case.boundaries[facet.boundary].is_fixed() && facet.resistance == 0.0 => {
                dirichlet_walls.push(DirichletWall {
                    boundary_facet: boundary_facet.clone(),
                    resistance: 0.0,
                    cells_away: 0.0,
                });
            }
            Some(segment) if segment.conductivities != [0.0; 2] => {
                let Some(outer) = facet.outer_resistance(case)?.filter(|outer| outer.is_finite()) else {
                    continue;
                };
                let size = case.grid.cell_size(segment.foot);
                let conductance =
                    |axis: usize| segment.conductivities[axis] * segment.normal[axis].abs() / size[axis];
                let resistance = facet.resistance + outer;
                let cells_away = resistance * (conductance(0) + conductance(1));
                dirichlet_walls.push(DirichletWall {
                    boundary_facet: boundary_facet.clone(),
                    resistance,
                    cells_away,
                });
            }
            _ => {}
        }
    }
    Ok(dirichlet_walls)
}

/// The wall whose temperature a node takes. A fixed temperature outranks convection, and a later boundary outranks an
/// earlier one.
fn strongest<'a>(case: &Case, dirichlet_walls: &'a [DirichletWall]) -> Option<&'a DirichletWall> {
    let rank = |wall: &&DirichletWall| {
        (case.boundaries[wall.boundary_facet.facet.boundary].is_fixed(), wall.boundary_facet.facet.boundary)
    };
    dirichlet_walls.iter().filter(|wall| wall.pins()).max_by_key(rank)
}

impl NodeBuilder {
    /// Fixes the node if it lies on or behind one of its `dirichlet_walls`, or holds only matter of a held region.
    fn pin(&mut self, case: &Case, dirichlet_walls: &[DirichletWall], position: Point) {
        let Some(pin) = strongest(case, dirichlet_walls) else {
            if let Some(Matter::Held(region)) = self.matter.last().map(|(cell, _)| cell.matter)
                && !self.matter.iter().any(|(cell, _)| cell.is_solid())
            {
                self.fixed = Some(held_facet(case, region as usize, position));
            }
            return;
        };
        self.fixed = Some(pin.boundary_facet.facet.clone());
        self.boundary_facets.retain_mut(|boundary_facet| {
            // In a solid thinner than a cell, the resistance to the far wall counts from the wall that fixes the node.
            if boundary_facet.segment.is_some() && boundary_facet.opposes(pin.boundary_facet.normal) {
                boundary_facet.facet.resistance += pin.resistance;
                return boundary_facet.facet.resistance > 0.0;
            }
            let is_pinning = dirichlet_walls
                .iter()
                .any(|wall| wall.pins() && wall.boundary_facet.facet == boundary_facet.facet);
            !is_pinning && !case.boundaries[boundary_facet.facet.boundary].is_fixed()
        });
    }
}

/// The facet that fixes a node within a held region.
pub fn held_facet(case: &Case, region: usize, position: [f64; 2]) -> Facet {
    let boundary = case.boundaries.iter().rposition(|boundary| boundary.on == [Wall::Held(region)]);
    let boundary = boundary.expect("a held region has a boundary");
    Facet::at_node(boundary, 0.0, position, Flux::Nowhere)
}

/// A connection from a node that lies behind a wall.
struct CutConnection<'a> {
    builder: &'a NodeBuilder,
    side: usize,
    length: f64,
}

impl CutConnection<'_> {
    /// The cosine of the angle between the connection and the wall's normal into the solid.
    fn facing(&self, wall: &DirichletWall) -> f64 {
        let (di, dj) = SIDES[self.side];
        -dot([di as f64, dj as f64], wall.boundary_facet.normal)
    }

    /// The Robin term that replaces this connection at the neighbour in the solid, with the resistance from that node
    /// to the wall. `neighbours` are the neighbour's own Dirichlet walls.
    fn robin_term(&self, wall: &DirichletWall, segment: &WallSegment, neighbours: &[DirichletWall]) -> Facet {
        let Self { builder, side, length } = *self;
        let WallSegment { normal, conductivities, depth, foot, .. } = *segment;
        let facet = &wall.boundary_facet.facet;
        let conductivity = conductivities[0] * normal[0].powi(2) + conductivities[1] * normal[1].powi(2);
        let outer = wall.resistance - facet.resistance;

        // The connection's face, projected on the wall.
        let slant = self.facing(wall).max(1e-3);
        let area = builder.apertures[side] * slant * conductivities[side / 2] / conductivity;
        let of_connection = area / builder.volume.conductances[side];

        // The wall's line gives the share of the connection that lies behind it. The connection's own length in the
        // void is more exact, and is used if the two roughly agree.
        let mut share_behind = -depth / (length * slant);
        let mut resistance = of_connection + wall.resistance;
        let mut least = LEAST_SHARE * of_connection;
        let [length_in_void, resistance_in_void] = builder.in_void[side];
        if length_in_void < 1.0 - SAME_PLACE && (length_in_void - share_behind).abs() < 0.1 {
            share_behind = length_in_void;
            resistance = of_connection * (1.0 - resistance_in_void) + wall.resistance - depth / conductivity;
            least = 1e-12 * of_connection;
        }
        let is_same_wall = |own: &&DirichletWall| {
            own.boundary_facet.facet.boundary == facet.boundary
                && dot(own.boundary_facet.normal, normal) > 0.9
        };
        for own in neighbours.iter().filter(is_same_wall) {
            least = least.min(0.5 * own.resistance);
        }
        let raised = (least - resistance).max(0.0);

        // The boundary's values are taken on the wall, at the foot of the point where the connection has the
        // surroundings' temperature.
        let share =
            (share_behind - outer * conductivity / (length * slant) - raised / of_connection).clamp(0.0, 1.0);
        let rise = share * length * self.facing(wall);
        let direction = <[isize; 2]>::from(SIDES[side]).map(|step| step as f64);
        let position = [0, 1].map(|k| {
            foot[k] + share * length * direction[k] + rise * conductivities[k] * normal[k] / conductivity
        });
        Facet {
            area,
            position,
            flux: Flux::AtPosition,
            resistance: resistance + raised - outer,
            is_grazing: outer > 0.0 && slant < FRAC_1_SQRT_2 - 1e-6,
            ..facet.clone()
        }
    }
}

/// If a node lies behind a wall, replaces its connection on one `side` by a Robin term at the neighbour there.
fn replace_by_robin_term(
    case: &Case,
    builders: &mut NodeBuilders,
    walls_by_slot: &FxHashMap<Slot, Vec<DirichletWall>>,
    slot: Slot,
    side: usize,
) -> Option<()> {
    let neighbour = builders.connected(slot, side)?;
    let connection = CutConnection {
        builder: &builders[slot],
        side,
        length: builders.connection_length(&case.grid, slot, side),
    };
    let ahead = walls_by_slot.get(&slot)?.iter().filter_map(|wall| Some((wall, wall.segment_ahead()?)));
    let (wall, segment) =
        ahead.max_by(|(a, _), (b, _)| connection.facing(a).total_cmp(&connection.facing(b)))?;

    let theirs = walls_by_slot.get(&neighbour).map_or(&[][..], Vec::as_slice);
    let mut facet = connection.robin_term(wall, segment, theirs);
    let mut carries_heat = builders[neighbour].fixed.is_none();
    if let Some(far_wall) = strongest(case, theirs).filter(|pin| pin.boundary_facet.opposes(segment.normal)) {
        facet.resistance += far_wall.resistance;
        carries_heat = facet.resistance > 0.0;
    }
    if carries_heat {
        let boundary_facet =
            BoundaryFacet { place: builders.place(neighbour), facet, segment: None, ..wall.boundary_facet };
        builders[neighbour].boundary_facets.push(boundary_facet);
    }
    builders[slot].volume.conductances[side] = 0.0;
    builders[neighbour].volume.conductances[side ^ 1] = 0.0;
    Some(())
}

/// Decides which nodes are fixed, and replaces the connections of those behind a wall by Robin terms.
pub fn pin(case: &Case, builders: &mut NodeBuilders, pool: &ThreadPool) -> Result<()> {
    let first_row = builders.rows.start;
    let by_line =
        pool.map_many(builders.lines.iter_mut().enumerate(), |(line, builders)| -> Result<Vec<_>> {
            let mut found = Vec::new();
            for (index, builder) in builders.iter_mut().enumerate() {
                let dirichlet_walls = dirichlet_walls(case, builder)?;
                let position = case.grid.position((builder.column as isize, first_row + line as isize));
                builder.pin(case, &dirichlet_walls, position);
                if builder.is_irregular && !dirichlet_walls.is_empty() {
                    found.push(((line, index), dirichlet_walls));
                }
            }
            Ok(found)
        });
    let mut walls_by_slot: FxHashMap<Slot, Vec<DirichletWall>> = FxHashMap::default();
    for found in by_line {
        walls_by_slot.extend(found?);
    }

    let mut slots: Vec<Slot> = walls_by_slot.keys().copied().collect();
    slots.sort_unstable();
    for slot in slots {
        for side in 0..SIDES.len() {
            replace_by_robin_term(case, builders, &walls_by_slot, slot, side);
        }
    }
    Ok(())
}
