//! The least, the greatest and the mean temperature of the body.

use super::walls::{held_temperature, is_reliable, wall_temperatures};
use crate::backend::Backend;
use crate::base::grid::Place;
use crate::base::grid::reproducible_sum::Exact;
use crate::fv::assembly::zone_values_or_nan;
use crate::fv::discretisation::{ControlVolume, Discretisation, IrregularNode, Moment, Node};
use crate::fv::problem::Problem;
use crate::summary::Temperatures;

struct RangeSums {
    min: f64,
    max: f64,
    /// The sum of temperature × volume.
    moment: Exact,
    volume: Exact,
}

impl RangeSums {
    fn new() -> Self {
        Self {
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            moment: Exact::default(),
            volume: Exact::default(),
        }
    }

    #[inline]
    fn see(&mut self, temperature: f64) {
        if temperature < self.min {
            self.min = temperature;
        }
        if temperature > self.max {
            self.max = temperature;
        }
    }

    /// Adds the nodes of row `j` that have only whole cells.
    fn add_row(&mut self, discretisation: &Discretisation, j: isize, row: &[f64]) {
        let grid = &discretisation.case.grid;
        let volume = |node: &Node, i: usize| ControlVolume::at(grid, (i, j)).share(node.cells.map(f64::from));
        let runs = discretisation.nodes.line(j).into_iter().flat_map(|line| line.runs());
        for (run, node) in runs.filter(|(_, node)| node.exists() && node.irregular == 0) {
            // Even cells are weighed a run at a time.
            let step = if grid.is_even() { run.len() } else { 1 };
            let mut moment = 0.0;
            let mut total = 0.0;
            for (i, alike) in run.clone().step_by(step).zip(row[run].chunks(step)) {
                let mut sum = 0.0;
                for &temperature in alike {
                    self.see(temperature);
                    sum += temperature;
                }
                let each = volume(node, i);
                moment += each * sum;
                total += each * alike.len() as f64;
            }
            self.moment.add(moment);
            self.volume.add(total);
        }
    }

    /// Adds an irregular node and its walls. `value` gives the field around it.
    fn add_irregular(
        &mut self,
        discretisation: &Discretisation,
        node: &IrregularNode,
        now: Moment,
        value: impl Fn(Place) -> f64,
    ) {
        let case = &*discretisation.case;
        let temperature = value(node.place);
        let held = |cell| {
            held_temperature(case, cell, case.grid.position((node.place.0 as isize, node.place.1)), now.t)
        };
        for &(cell, volume) in &node.matter {
            self.moment.add(volume * held(cell).unwrap_or(temperature));
            self.volume.add(volume);
        }
        for point in &node.interface_points {
            let at_point = point.temperature(|offset| value(discretisation.beside(node.place, offset)));
            self.moment.add(point.volume * (at_point - temperature));
        }

        let Some(at) = discretisation.surface_at(node.place) else {
            self.see(temperature);
            return;
        };
        if !discretisation.is_behind_a_wall(node) {
            self.see(temperature);
        } else if let Some(held) = held(node.medium) {
            self.see(held);
        }
        for (group, wall) in wall_temperatures(case, at, discretisation.star(node.place).map(value), now) {
            let is_extreme = wall.bounded < self.min || wall.bounded > self.max;
            if group[0].resistance != 0.0 && is_extreme && is_reliable(discretisation, &group[0]) {
                self.see(wall.bounded);
            }
        }
    }
}

/// The extremes and the mean of the field `u` of time `t`. In the extremes, a node behind a wall counts with the wall's
/// temperature, for which the halos must be up to date.
pub fn temperatures<B: Backend>(problem: &Problem<B>, u: &B::Field, t: f64) -> Temperatures {
    let Problem { comm, discretisation, level, .. } = problem;
    let zones = zone_values_or_nan(problem, u, t);
    let now = Moment { t, zones: &zones };
    let columns = level.shape.columns.len;
    let by_block = problem.map_blocks(u, &discretisation.rows, 1, |rows, values| {
        let mut sums = RangeSums::new();
        for (j, row) in rows.clone().zip(values.chunks_exact(columns).skip(1)) {
            sums.add_row(discretisation, j, row);
        }
        for node in discretisation.irregular_in(rows) {
            sums.add_irregular(discretisation, node, now, |(i, j)| {
                values[(j + 1 - rows.start) as usize * columns + i]
            });
        }
        sums
    });
    let mut sums = RangeSums::new();
    for block in by_block {
        sums.min = sums.min.min(block.min);
        sums.max = sums.max.max(block.max);
        sums.moment.merge(&block.moment);
        sums.volume.merge(&block.volume);
    }
    let [least, max] = comm.maxima([-sums.min, sums.max]);
    let mean = comm.sum(sums.moment) / comm.sum(sums.volume);
    if mean.is_finite() {
        Temperatures { min: -least, max, mean: mean.max(-least).min(max) }
    } else {
        Temperatures { min: f64::NAN, max: f64::NAN, mean }
    }
}
