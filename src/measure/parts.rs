//! The least, the greatest and the mean temperature of each named region and each boundary.

use rustc_hash::FxHashMap;

use super::range::wall_temperatures;
use crate::backend::Backend;
use crate::case::Case;
use crate::comm::Comm;
use crate::grid::sum::Exact;
use crate::grid::{Body, Place, Point, Rows, overlap};
use crate::operator::{Cell, Cover, Flux, Operator, SurfaceNode, dominant};
use crate::problem::Problem;
use crate::summary::Measures;

/// The shares of a cell within which a node, and the foot of a wall, lie in a region.
const AT_NODE: f64 = 1e-4;
const AT_WALL: f64 = 0.05;

/// The least value seen, then its y and its x. The lowest place wins a tie, and then the leftmost.
#[derive(Clone, Copy)]
struct Least([f64; 3]);

impl Default for Least {
    fn default() -> Self {
        Self([f64::INFINITY; 3])
    }
}

impl Least {
    fn merge(&mut self, other: Self) {
        if other.0 < self.0 {
            *self = other;
        }
    }
}

/// Of the temperatures, and of their negatives.
#[derive(Clone, Copy, Default)]
struct Extremes([Least; 2]);

impl Extremes {
    fn may_take(&self, temperature: f64) -> bool {
        temperature <= self.0[0].0[0] || -temperature <= self.0[1].0[0]
    }

    fn see(&mut self, temperature: f64, [x, y]: Point) {
        self.merge(Self([temperature, -temperature].map(|value| Least([value, y, x]))));
    }

    fn merge(&mut self, other: Self) {
        self.0[0].merge(other.0[0]);
        self.0[1].merge(other.0[1]);
    }
}

#[derive(Clone, Default)]
struct Tally {
    extremes: Extremes,
    /// Of the nodes that have any of it. They stand in for a part that is too thin to hold a node.
    nearby: Extremes,
    /// Of temperature × size, and of size: a volume or an area.
    moment: Exact,
    size: Exact,
    /// A boundary's, as it was drawn.
    area: Exact,
}

impl Tally {
    fn weigh(&mut self, temperature: f64, size: f64) {
        self.moment.add(size * temperature);
        self.size.add(size);
    }

    fn merge(&mut self, other: &Self) {
        self.extremes.merge(other.extremes);
        self.nearby.merge(other.nearby);
        self.moment.merge(&other.moment);
        self.size.merge(&other.size);
        self.area.merge(&other.area);
    }
}

/// Takes the measures of some parts in the rows that it is shown.
struct Surveyor<'a> {
    operator: &'a Operator,
    /// For each cover, the parts on it that are wanted. A boundary on both faces of a sheet comes twice.
    on_covers: &'a [Vec<usize>],
    is_wanted: &'a [bool],
    t: f64,
    tallies: FxHashMap<usize, Tally>,
}

impl Surveyor<'_> {
    /// Whether an irregular node has the temperature of a part, of whose `cell` it has some.
    fn speaks_for(operator: &Operator, part: usize, cell: Cell, position: Point) -> bool {
        let drawing = &operator.drawing;
        let is_parted = !operator.case.contacts.is_empty()
            && drawing.contact(cell, dominant(drawing, position)).is_some();
        let lies_in_it = !operator.case.grid.is_cut() || drawing.part_near(part, position, AT_NODE).is_some();
        lies_in_it && !is_parted
    }

    /// The regions, and the boundaries on a sheet's faces.
    fn add_row(&mut self, j: isize, row: &[f64]) {
        let Self { operator, on_covers, tallies, .. } = self;
        let case = &*operator.case;
        let thickness = if let Body::Sheet(thickness) = case.grid.body { thickness } else { 1.0 };
        let has_irregular = !operator.irregular_in(&(j..j + 1)).is_empty();
        operator.for_each_portion(j, |columns, cell, volume| {
            for &part in &on_covers[cell.cover as usize] {
                let tally = tallies.entry(part).or_default();
                let size = if case.boundary_of(part).is_some() { volume / thickness } else { volume };
                tally.moment.add(size * row[columns.clone()].iter().sum::<f64>());
                tally.size.add(size * columns.len() as f64);
                tally.area.add(size * columns.len() as f64);
                for (i, &temperature) in columns.clone().zip(&row[columns.clone()]) {
                    if !tally.extremes.may_take(temperature) {
                        continue;
                    }
                    let position = case.grid.position((i as isize, j));
                    let is_regular = !has_irregular || operator.irregular_at((i, j)).is_none();
                    if is_regular || Self::speaks_for(operator, part, cell, position) {
                        tally.extremes.see(temperature, position);
                    } else {
                        tally.nearby.see(temperature, position);
                    }
                }
            }
        });
    }

    fn add_wall(&mut self, boundary: usize, temperature: f64, position: Point, area: f64) {
        let part = self.operator.case.regions.len() + boundary;
        if self.is_wanted[part] {
            let tally = self.tallies.entry(part).or_default();
            tally.extremes.see(temperature, position);
            tally.weigh(temperature, area);
        }
    }

    /// The walls of a node, given its temperature and then its neighbours'.
    fn add_walls(&mut self, at: &SurfaceNode, around: [f64; 5]) {
        let operator = self.operator;
        let case = &*operator.case;
        if let Some(fixed) = at.fixed.as_ref().filter(|fixed| !case.boundaries[fixed.boundary].is_fixed())
            && at.volume.conduction() > 0.0
        {
            self.add_wall(fixed.boundary, around[0], fixed.position, fixed.area);
        }
        for (group, wall) in wall_temperatures(case, at, around, self.t) {
            for facet in group.iter().filter(|facet| facet.flux != Flux::Nowhere) {
                if !case.boundaries[facet.boundary].is_fixed() {
                    let tally = self.tallies.entry(case.regions.len() + facet.boundary).or_default();
                    tally.extremes.see(wall.bounded, facet.position);
                    tally.weigh(wall.extrapolated, facet.area);
                }
            }
            let Some(node) = operator.irregular_at(at.place).filter(|_| group[0].resistance != 0.0) else {
                continue;
            };
            for &part in node.matter.iter().flat_map(|(cell, _)| &self.on_covers[cell.cover as usize]) {
                let extremes = &mut self.tallies.entry(part).or_default().extremes;
                if extremes.may_take(wall.bounded)
                    && operator.drawing.part_near(part, group[0].position, AT_WALL).is_some()
                {
                    extremes.see(wall.bounded, group[0].position);
                }
            }
        }
    }

    /// The boundaries' areas, and the temperatures of those that fix them.
    fn add_drawn_walls(&mut self) {
        let operator = self.operator;
        let case = &*operator.case;
        for piece in &operator.walls {
            self.tallies.entry(case.regions.len() + piece.boundary).or_default().area.add(piece.area);
            let boundary = &case.boundaries[piece.boundary];
            if boundary.is_fixed() {
                let temperature = boundary.condition.values()[0].unchecked(piece.position, self.t);
                self.add_wall(piece.boundary, temperature, piece.position, piece.area);
            }
        }
    }
}

/// The owned rows whose nodes may have some of the parts that lie on cells.
fn rows_of(operator: &Operator, parts: &[usize]) -> Rows {
    let blocks = parts.iter().map(|&part| operator.block(part)).filter(|block| !block.is_empty());
    let Some([first, last]) = blocks
        .map(|block| [block.rows.start, block.rows.end])
        .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    else {
        return operator.rows.start..operator.rows.start;
    };
    if operator.case.grid.y.periodic {
        return operator.rows.clone();
    }
    // A sliver borrows from the nodes around it.
    overlap(&operator.rows, &(first as isize - 1..last as isize + 2))
}

/// The parts that the summary gives measures of.
pub fn measured_parts(case: &Case) -> Vec<usize> {
    (0..case.parts().count())
        .filter(|&part| case.regions.get(part).is_none_or(|region| region.is_measured()))
        .collect()
}

/// Of each of some `parts`, in the field `u` of time `t`, with each one's area or volume. Halos must be up to date.
pub fn measures<B: Backend>(
    problem: &Problem<B>,
    u: &B::Field,
    t: f64,
    parts: &[usize],
) -> Vec<(Measures, f64)> {
    let Problem { case, comm, operator, .. } = problem;
    let mut is_wanted = vec![false; case.parts().count()];
    parts.iter().for_each(|&part| is_wanted[part] = true);
    let on_cover = |cover: &Cover| {
        let on_faces = cover.faces.iter().flatten().map(|boundary| case.regions.len() + boundary);
        cover.regions.iter().copied().chain(on_faces).filter(|&part| is_wanted[part]).collect()
    };
    let on_covers: Vec<Vec<usize>> = operator.covers.iter().map(on_cover).collect();
    let surveyor = || Surveyor {
        operator,
        on_covers: &on_covers,
        is_wanted: &is_wanted,
        t,
        tallies: FxHashMap::default(),
    };

    let width = operator.nodes.columns.len;
    let mut found = problem.map_blocks(u, &rows_of(operator, parts), 0, |rows, values| {
        let mut surveyor = surveyor();
        rows.clone().zip(values.chunks_exact(width)).for_each(|(j, row)| surveyor.add_row(j, row));
        surveyor.tallies
    });
    let mut on_walls = surveyor();
    let has_wall = |at: &&SurfaceNode| {
        at.facets.iter().chain(at.fixed.as_deref()).any(|facet| facet.flux != Flux::Nowhere)
    };
    let walled: Vec<&SurfaceNode> = operator.owned_surface().iter().filter(has_wall).collect();
    let places: Vec<Place> = walled.iter().map(|at| at.place).collect();
    for (at, around) in walled.into_iter().zip(problem.around(u, places.into_iter())) {
        on_walls.add_walls(at, around);
    }
    on_walls.add_drawn_walls();
    found.push(on_walls.tallies);

    let mut totals: FxHashMap<usize, Tally> = FxHashMap::default();
    for (part, tally) in found.iter().flatten() {
        totals.entry(*part).or_default().merge(tally);
    }
    let tallies: Vec<Tally> =
        parts.iter().map(|part| totals.get(part).cloned().unwrap_or_default()).collect();
    over_ranks(tallies, comm)
}

fn over_ranks(tallies: Vec<Tally>, comm: &Comm) -> Vec<(Measures, f64)> {
    let count = tallies.len();
    let seen: Vec<[[[f64; 3]; 2]; 2]> = tallies
        .iter()
        .map(|tally| [tally.extremes, tally.nearby].map(|extremes| extremes.0.map(|least| least.0)))
        .collect();
    let seen = comm.concatenate(&seen);
    let sums: Vec<Exact> =
        tallies.into_iter().flat_map(|tally| [tally.moment, tally.size, tally.area]).collect();
    let measure = |(index, &[moment, size, area]): (usize, &[f64; 3])| {
        let [mut extremes, mut nearby] = [Extremes::default(); 2];
        for [own, near] in seen.iter().skip(index).step_by(count) {
            extremes.merge(Extremes(own.map(Least)));
            nearby.merge(Extremes(near.map(Least)));
        }
        let [Least(least), Least(most)] = if extremes.0[0].0[0].is_finite() { extremes.0 } else { nearby.0 };
        let mean = moment / size;
        if !mean.is_finite() || !least[0].is_finite() {
            return (Measures::UNKNOWN, area);
        }
        let min = least[0];
        let max = 0.0 - most[0];
        (
            Measures {
                min,
                max,
                mean: mean.clamp(min, max),
                min_at: [least[2], least[1]],
                max_at: [most[2], most[1]],
            },
            area,
        )
    };
    comm.sums(&sums).as_chunks().0.iter().enumerate().map(measure).collect()
}
