//! The least, the greatest and the mean temperature of the body.

use crate::backend::Backend;
use crate::case::Case;
use crate::grid::Place;
use crate::grid::sum::Exact;
use crate::operator::{Facet, Geometry, Node, Operator, SurfaceNode, groups, total_terms};
use crate::problem::Problem;
use crate::summary::Temperatures;

struct RangeSums {
    min: f64,
    max: f64,
    /// Of temperature × volume.
    moment: Exact,
    volume: Exact,
}

impl RangeSums {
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
    fn add_row(&mut self, operator: &Operator, j: isize, row: &[f64]) {
        let grid = &operator.case.grid;
        let volume = |node: &Node, i: usize| Geometry::at(grid, (i, j)).share(node.cells.map(f64::from));
        let runs = operator.nodes.line(j).into_iter().flat_map(|line| line.runs());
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
}

/// The temperature of a wall, as its node tells it.
#[derive(Clone, Copy)]
pub struct WallTemperature {
    pub extrapolated: f64,
    /// A wall in front of its node is kept between that and its neighbours.
    pub bounded: f64,
}

/// That of each group of a node's facets, given its own temperature and then its neighbours'.
pub fn wall_temperatures<'a>(
    case: &'a Case,
    at: &'a SurfaceNode,
    [u, neighbours @ ..]: [f64; 5],
    t: f64,
) -> impl Iterator<Item = (&'a [Facet], WallTemperature)> {
    let linked = || {
        neighbours.into_iter().zip(at.volume.links).filter(|(_, link)| *link > 0.0).map(|(other, _)| other)
    };
    let lowest = linked().fold(u, f64::min);
    let highest = linked().fold(u, f64::max);
    let of_group = move |group: &[Facet]| {
        let first = &group[0];
        if first.resistance == 0.0 {
            return Ok(u);
        }
        if case.boundaries[first.boundary].is_fixed() {
            return first.surroundings(case, t);
        }
        let gain = total_terms(case, group, t, Some(u))?.gain(u, case.unit.offset());
        Ok(u + gain / first.area * first.resistance_at(case, t, Some(u))?)
    };
    groups(&at.facets).map(move |group| {
        let extrapolated = of_group(group).unwrap_or(f64::NAN);
        let bounded =
            if group[0].resistance < 0.0 { extrapolated.max(lowest).min(highest) } else { extrapolated };
        (group, WallTemperature { extrapolated, bounded })
    })
}

/// Of the field `u` of time `t`. A node behind a wall counts with the wall's temperature in the extremes,
/// which need the halos to be up to date.
pub fn temperatures<B: Backend>(problem: &Problem<B>, u: &B::Field, t: f64) -> Temperatures {
    let Problem { case, comm, operator, level, .. } = problem;
    let columns = level.shape.columns.len;
    let mut sums = RangeSums {
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        moment: Exact::default(),
        volume: Exact::default(),
    };
    for (rows, values) in problem.read_blocks(u, 1) {
        for (j, row) in rows.clone().zip(values.chunks_exact(columns).skip(1)) {
            sums.add_row(operator, j, row);
        }
        let value = |(i, j): Place| values[(j + 1 - rows.start) as usize * columns + i];
        let mut surface = operator.surface[operator.surface_in(&rows)].iter().peekable();
        for node in operator.irregular_in(&rows) {
            let temperature = value(node.place);
            let volume: f64 = node.matter.iter().map(|(_, volume)| volume).sum();
            sums.moment.add(volume * temperature);
            sums.volume.add(volume);

            let order = |(i, j): Place| (j, i);
            while surface.next_if(|at| order(at.place) < order(node.place)).is_some() {}
            let Some(at) = surface.next_if(|at| at.place == node.place) else {
                sums.see(temperature);
                continue;
            };
            let is_the_walls = match &at.fixed {
                Some(fixed) => case.boundaries[fixed.boundary].is_fixed(),
                None => at.facets.iter().all(|facet| facet.resistance == 0.0),
            };
            if node.is_inside || is_the_walls {
                sums.see(temperature);
            }
            for (group, wall) in wall_temperatures(case, at, operator.star(node.place).map(value), t) {
                if group[0].resistance != 0.0 {
                    sums.see(wall.bounded);
                }
            }
        }
    }
    let [least, max] = comm.maxima([-sums.min, sums.max]);
    let mean = comm.sum(sums.moment) / comm.sum(sums.volume);
    if mean.is_finite() {
        Temperatures { min: -least, max, mean: mean.max(-least).min(max) }
    } else {
        Temperatures { min: f64::NAN, max: f64::NAN, mean }
    }
}
