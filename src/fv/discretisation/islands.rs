//! Solid that nothing holds at a temperature, for which a steady case has no answer.

use super::{Discretisation, Facet, nodes};
use crate::base::error::Result;
use crate::base::grid::Place;
use crate::base::grid::reproducible_sum::Exact;
use crate::base::pattern::{Line, Pattern};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Case, Surroundings};
use crate::geometry::Cell;

impl Case {
    /// Whether the case starts by solving for a steady state in which only boundaries can set the solid's temperature.
    pub(crate) fn needs_holding(&self) -> bool {
        (self.time.is_none() || self.starts_steady) && self.reactions().next().is_none()
    }
}

impl Discretisation {
    /// The owned nodes that are fixed, or that convect or radiate to an ambient at time `t`.
    pub fn holding_nodes(&self, t: f64) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for at in self.owned_surface() {
            let mut is_held = at.fixed.is_some();
            for facet in &at.facets {
                let [convects, radiates] = self.ties(facet, t)?;
                let responds = self.case.boundaries[facet.boundary].condition.varies_with_temperature();
                is_held |= convects && facet.fluid_zone.is_none();
                is_held |= radiates && facet.cavity_zone.is_none();
                is_held |= responds && facet.zones().next().is_none();
            }
            if is_held {
                places.push(at.place);
            }
        }
        Ok(places)
    }

    /// Whether a facet convects at time `t`, and whether it radiates. A value in `T` is taken to be above zero.
    pub fn ties(&self, facet: &Facet, t: f64) -> Result<[bool; 2]> {
        let Some(exchange) = self.case.boundaries[facet.boundary].condition.exchange() else {
            return Ok([true, false]);
        };
        let [x, y] = facet.position;
        let acts = |part: &Option<Surroundings>| match part {
            Some(part) if part.strength.varies_with_temperature() => Ok(facet.area > 0.0),
            Some(part) => part.strength.at(x, y, t).map(|strength| facet.area * strength > 0.0),
            None => Ok(false),
        };
        Ok([acts(&exchange.convection)?, acts(&exchange.radiation)?])
    }

    /// The volume of the body in the owned rows.
    pub fn volume(&self, pool: &ThreadPool) -> Exact {
        let in_row = |j: isize| {
            let mut total = 0.0;
            self.for_each_portion(j, |columns, _, volume| total += columns.len() as f64 * volume);
            total
        };
        pool.map_many(self.rows.clone(), in_row).into_iter().collect()
    }

    /// Makes a void of the nodes that are `marked`, in all the rows that it has, and of their whole cells.
    pub fn remove(&mut self, marked: &Pattern<bool>, pool: &ThreadPool) {
        let is_marked = |(i, j): Place| marked.at(i as isize, j);
        let line = |j: isize| {
            let breaks = self.cells.breaks(j..j + 1).chain(marked.breaks(j..j + 2));
            Line::sampled(self.cells.columns.len, breaks, |i| {
                let cell = self.cells.at(i as isize, j);
                let is_gone = cell.is_solid() && (is_marked((i, j)) || is_marked((i, j + 1)));
                if is_gone { Cell::default() } else { cell }
            })
        };
        let rows = self.cells.rows();
        self.cells = Pattern::new(self.cells.columns, rows.start, pool.map_many(rows.clone(), line));
        self.irregular.retain(|node| !is_marked(node.place));
        self.surface.retain(|at| !is_marked(at.place));
        self.walls.retain(|piece| !is_marked(piece.place));
        self.void_outline.retain(|&(place, _)| !is_marked(place));
        let whole = nodes::between(&self.cells, self.nodes.columns, self.nodes.rows(), pool);
        self.nodes = nodes::completed(&whole, &self.irregular, &self.surface, pool);
    }
}
