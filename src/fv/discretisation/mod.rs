//! From a case to the cells, nodes and surface of some of its rows, on the host.
//!
//! The control volumes are centred on the nodes, and the materials lie on the cells between them. Whole cells are
//! painted, and `cut_cells` deals with those that an outline crosses. `boundary` finds the walls and the conditions on
//! them. A node that a cut cell or a wall touches is gathered in a `NodeBuilder`, until the Dirichlet walls and the
//! `small_cells` have been treated.

mod bands;
mod boundary;
mod control_volume;
mod corners;
mod cut_cells;
mod fields;
mod initial_temperatures;
mod islands;
mod moments;
mod node_builders;
mod nodes;
mod phases;
mod portions;
mod power;
mod preview;
mod probe;
mod properties;
mod small_cells;
mod sources;
#[cfg(test)]
mod tests;
mod varying_materials;
mod zones;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use self::bands::{Cutting, cut_in_bands};
pub use self::boundary::facet::{Facet, Flux, Moment, WallLaw, groups};
pub use self::boundary::flux_convection_radiation::{STEFAN_BOLTZMANN, Terms};
use self::boundary::naming::Naming;
pub use self::boundary::response::{Link, Response};
pub use self::boundary::robin_cut_walls::{group_terms, total_terms, total_uncertainty, wall_temperature};
use self::boundary::surface_nodes::SurfaceFinder;
pub use self::boundary::surface_nodes::SurfaceNode;
use self::boundary::wall_faces::WallFinder;
pub use self::boundary::wall_faces::WallPiece;
pub use self::boundary::wall_temperature::condense;
use self::boundary::{clashes, dirichlet, stiff_robin};
pub use self::control_volume::{ControlVolume, Measures, Volume, column, height};
pub use self::corners::Corners;
pub use self::fields::{GaussPoint, gauss_point};
pub use self::initial_temperatures::Start;
pub use self::moments::Moments;
use self::node_builders::{Gathered, NodeBuilders};
pub use self::nodes::{IrregularNode, Node};
pub use self::phases::StartingSides;
pub use self::preview::Preview;
pub use self::probe::PointWeights;
pub use self::properties::Properties;
pub use self::sources::Heaters;
pub use self::zones::Zones;
use crate::base::error::Result;
use crate::base::grid::{LineSegment, Place, Rows, widen};
use crate::base::pattern::Pattern;
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Case, Edition, Material};
use crate::geometry::{Block, Cell, Cover, Displacement, Geometry, paint};

/// The cells to the south-west, south-east, north-west and north-east of a node.
pub const CELLS: [(isize, isize); 4] = [(-1, -1), (0, -1), (-1, 0), (0, 0)];

/// The number of rows beyond a node that can affect it, where cells are cut. A node may give capacity to a small
/// neighbour, whose choice depends on its other neighbours, whose conductances depend on whether their own neighbours
/// are fixed.
const CUT_REACH: usize = 5;

/// The plate on one rank's rows and their halo.
pub struct Discretisation {
    /// The case, with each total power spread over its region or boundary.
    pub case: Arc<Case>,
    pub geometry: Geometry,
    /// The rows owned.
    pub rows: Rows,
    pub cells: Pattern<Cell>,
    /// By the numbers that the cells give.
    pub covers: Vec<Cover>,
    pub nodes: Pattern<Node>,
    /// In row-major order.
    pub irregular: Vec<IrregularNode>,
    /// The nodes that some boundary acts on, in row-major order.
    pub surface: Vec<SurfaceNode>,
    /// The walls of the owned nodes as the geometry gives them, before any node was fixed.
    pub walls: Vec<WallPiece>,
    /// The walls of the voids in the owned rows, if the case `needs_outline`. Each comes with its node.
    pub void_outline: Vec<(Place, LineSegment)>,
    /// Filled in once all ranks have their walls.
    pub zones: Zones,
    /// All of the case's sources.
    pub heaters: Heaters,
    /// The properties cell by cell, if some material varies. The volumes here are then nominal, if the case has laws.
    pub properties: Option<Properties>,
    pub diagnostics: Diagnostics,
    /// What has been made void, on all ranks, because nothing held its temperature.
    pub dropped: Option<Islands>,
}

#[derive(Clone, Copy)]
pub struct Islands {
    pub count: u64,
    /// The islands' share of the body's volume.
    pub share: f64,
}

/// What was noticed while the rows were discretised, for warnings to the user.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Diagnostics {
    /// For each part, whether it holds the centre of a cell.
    pub parts: Vec<bool>,
    pub contacts: BTreeSet<usize>,
    /// For each part, whether it acts on the body: as a boundary, or with its source.
    pub loads: Vec<bool>,
    pub displacements: BTreeSet<Displacement>,
    /// Fixed boundaries that meet at different temperatures.
    pub clashes: BTreeSet<[usize; 2]>,
}

impl Diagnostics {
    /// Merges these diagnostics with those of other rows.
    pub fn and(mut self, more: Self) -> Self {
        for (is_seen, also) in
            self.parts.iter_mut().zip(more.parts).chain(self.loads.iter_mut().zip(more.loads))
        {
            *is_seen |= also;
        }
        self.contacts.extend(more.contacts);
        self.displacements.extend(more.displacements);
        self.clashes.extend(more.clashes);
        self
    }
}

fn materials(case: &Case, cells: [Cell; 4]) -> [Option<&Material>; 4] {
    cells.map(|cell| cell.material().map(|index| &case.materials[index]))
}

/// What a node's whole cells give it.
fn whole_volume(case: &Case, cells: &Pattern<Cell>, (i, j): Place) -> Volume {
    let around = CELLS.map(|(di, dj)| cells.at(i as isize + di, j + dj));
    ControlVolume::at(&case.grid, (i, j)).volume(materials(case, around))
}

/// The `CELLS` of each of the first `columns` nodes of row `j`.
fn row_around(cells: &Pattern<Cell>, columns: usize, j: isize) -> impl Iterator<Item = [Cell; 4]> {
    let [south, north] = [j - 1, j].map(|j| {
        let mut row = Vec::with_capacity(columns + 1);
        if let Some(line) = cells.line(j) {
            for (run, cell) in line.window(cells.columns, -1..columns as isize).runs() {
                row.resize(run.end, *cell);
            }
        }
        row.resize(columns + 1, Cell::default());
        row
    });
    (0..columns).map(move |i| [south[i], south[i + 1], north[i], north[i + 1]])
}

impl Discretisation {
    /// Any powers have yet to be spread.
    pub fn assemble(case: &Case, rows: Rows, halo: usize, pool: &ThreadPool) -> Result<Self> {
        let mut case = properties::with_nominal_fields(case)?;
        case.continue_loads_before_start();
        let case = Arc::new(case);
        let grid = &case.grid;
        let reach = if grid.is_cut() || !case.contacts.is_empty() { CUT_REACH } else { 0 };
        let stored = grid.y.node_span().clip(widen(&rows, halo));
        let built = grid.y.node_span().clip(widen(&stored, reach));
        let cells_of = |rows: &Rows| grid.y.cell_span().clip(rows.start - 1..rows.end);

        let geometry = Geometry::new(case.clone());
        let (painted, parts) = paint(&geometry, cells_of(&widen(&built, reach.min(1))), pool)?;
        let naming = Naming::new(&case);
        let gather = |band: &Rows, finder: &WallFinder| Gathered::in_band(band, &rows, finder, pool);
        let Cutting { cells, bands } = cut_in_bands(&geometry, &naming, painted, &built, pool, gather)?;
        let Gathered { builders, walls, void_outline, contacts } = Gathered::joined(bands);
        let cells = cells.cropped(&cells_of(&stored));

        let mut builders = NodeBuilders { columns: grid.x.node_span(), rows: built, lines: builders };
        let all_builders = builders.lines.iter().flatten();
        let clashes =
            all_builders.filter_map(|builder| clashes::clash(&case, &builder.boundary_facets)).collect();
        dirichlet::pin(&case, &mut builders, pool)?;
        if case.edition == Edition::Current {
            stiff_robin::shorten_connections(&case, &mut builders, pool);
        }
        small_cells::assign_capacities(&case, &mut builders, pool)?;

        let covers = geometry.covers.list(&case);
        let displacements = naming.displacements();
        let finder = SurfaceFinder { case: &case, cells: &cells, covers: &covers };
        let Settled { irregular, surface } = settle(builders, &stored, &finder, pool)?;
        let whole = nodes::between(&cells, grid.x.node_span(), stored, pool);
        let properties =
            if case.has_varying_materials() { Some(Properties::sample(&case, &cells, pool)?) } else { None };

        let mut discretisation = Self {
            properties,
            nodes: nodes::completed(&whole, &irregular, &surface, pool),
            dropped: None,
            heaters: Heaters::new(&geometry, case.cloned_sources())?,
            diagnostics: Diagnostics {
                loads: vec![false; parts.len()],
                parts,
                contacts,
                displacements,
                clashes,
            },
            case,
            geometry,
            rows,
            cells,
            covers,
            irregular,
            surface,
            walls,
            void_outline,
            zones: Zones::default(),
        };
        discretisation.note_loads();
        if discretisation.properties.is_some() {
            discretisation.apply_properties()?;
        }
        Ok(discretisation)
    }

    /// Adds to the `diagnostics` what acts on the walls and the cells of the body.
    fn note_loads(&mut self) {
        let case = &*self.case;
        let mut is_used = vec![false; self.covers.len()];
        let mut unused = is_used.len();
        let rows = self.cells.rows();
        let whole = self.cells.bands(&rows).flat_map(|(_, line)| line.runs()).map(|(_, cell)| *cell);
        let cut = self.irregular.iter().flat_map(|node| &node.shares).map(|share| share.cell);
        for cell in whole.chain(cut).filter(Cell::is_body) {
            if !is_used[cell.cover as usize] {
                is_used[cell.cover as usize] = true;
                unused -= 1;
            }
            if unused == 0 {
                break;
            }
        }
        let Diagnostics { loads, displacements, .. } = &mut self.diagnostics;
        for (cover, _) in self.covers.iter().zip(is_used).filter(|(_, is_used)| *is_used) {
            displacements.extend(cover.displacement);
            for part in cover.heaters(case) {
                loads[case.given_part(part)] = true;
            }
            for boundary in cover.faces.iter().flatten() {
                loads[case.regions.len() + boundary] = true;
            }
        }
        for wall in &self.walls {
            loads[case.regions.len() + wall.boundary] = true;
        }
    }

    /// A block that holds all of a part's cells.
    pub fn block(&self, part: usize) -> &Block {
        &self.geometry.spatial_index.blocks[part]
    }

    /// A node, then those to its west, east, south and north. It stands in for any beyond the left or the right side.
    pub fn star(&self, (i, j): Place) -> [Place; 5] {
        let beside = |by: isize| self.nodes.columns.wrap(i as isize + by).unwrap_or(i);
        [(i, j), (beside(-1), j), (beside(1), j), (i, j - 1), (i, j + 1)]
    }

    /// The node at an offset from another.
    pub fn beside(&self, (i, j): Place, (di, dj): (i8, i8)) -> Place {
        (self.nodes.columns.wrap(i as isize + isize::from(di)).unwrap_or(i), j + isize::from(dj))
    }

    pub fn surface_at(&self, (i, j): Place) -> Option<&SurfaceNode> {
        let index = self.surface.binary_search_by_key(&(j, i), |at| (at.place.1, at.place.0)).ok()?;
        Some(&self.surface[index])
    }

    /// Whether a node lies beyond the solid, so that its value is neither a temperature of the solid nor that of its
    /// wall.
    pub fn is_behind_a_wall(&self, node: &IrregularNode) -> bool {
        if node.medium.is_solid() {
            return false;
        }
        let Some(at) = self.surface_at(node.place) else { return false };
        match &at.fixed {
            Some(fixed) => !self.case.boundaries[fixed.boundary].is_fixed(),
            None => at.facets.iter().any(|facet| facet.resistance != 0.0),
        }
    }

    /// The nodes of some `rows` that lie behind a wall. A state file keeps their values apart from the temperatures
    /// that it shows.
    pub fn hidden_nodes(&self, rows: &Rows) -> impl Iterator<Item = &IrregularNode> {
        let nodes = if self.case.edition == Edition::Current { self.irregular_in(rows) } else { &[] };
        nodes.iter().filter(|node| self.is_behind_a_wall(node))
    }

    pub fn cover(&self, cell: Cell) -> &Cover {
        &self.covers[cell.cover as usize]
    }

    /// The `CELLS` of each node in row `j`.
    pub fn cells_around(&self, j: isize) -> impl Iterator<Item = [Cell; 4]> {
        row_around(&self.cells, self.nodes.columns.len, j)
    }

    /// The `Volume` of every node in row `j`.
    pub fn volumes(&self, j: isize) -> Vec<Volume> {
        if self.properties.is_some() && self.case.laws.is_empty() {
            return self.weights_of_row(None, j);
        }
        let is_even = self.case.grid.is_even();
        let mut volumes: Vec<Volume> = Vec::with_capacity(self.nodes.columns.len);
        let mut latest = None;
        for (cells, control_volume) in self.cells_around(j).zip(ControlVolume::along_row(&self.case.grid, j))
        {
            volumes.push(match volumes.last() {
                Some(&last) if is_even && latest == Some(cells) => last,
                _ => control_volume.volume(materials(&self.case, cells)),
            });
            latest = Some(cells);
        }
        for node in self.irregular_in(&(j..j + 1)) {
            volumes[node.place.0] = node.volume;
        }
        volumes
    }

    pub fn irregular_in(&self, rows: &Rows) -> &[IrregularNode] {
        let before = |j: isize| self.irregular.partition_point(|node| node.place.1 < j);
        &self.irregular[before(rows.start)..before(rows.end)]
    }

    /// The part of `surface` in some rows.
    pub fn surface_in(&self, rows: &Rows) -> Range<usize> {
        let before = |j: isize| self.surface.partition_point(|at| at.place.1 < j);
        before(rows.start)..before(rows.end)
    }

    pub fn owned_surface(&self) -> &[SurfaceNode] {
        &self.surface[self.surface_in(&self.rows)]
    }

    /// The owned nodes, as (row, columns, what they all are).
    pub fn runs(&self) -> impl Iterator<Item = (isize, Range<usize>, &Node)> {
        self.nodes
            .lines(self.rows.clone())
            .flat_map(|(j, line)| line.runs().map(move |(run, node)| (j, run, node)))
    }

    pub fn free_nodes(&self) -> u64 {
        self.runs().filter(|(_, _, node)| node.is_free()).map(|(_, run, _)| run.len() as u64).sum()
    }

    /// Some values at their nodes, which come in row-major order, and the default elsewhere.
    pub fn scattered<T: Copy + Default + PartialEq>(
        &self,
        values: impl Iterator<Item = (Place, T)>,
    ) -> Pattern<T> {
        Pattern::sparse(
            self.nodes.columns,
            self.nodes.rows(),
            values.filter(|(_, value)| *value != T::default()),
        )
    }

    /// A `value` at each irregular node, and the default elsewhere.
    pub fn on_irregular<T: Copy + Default + PartialEq + Send + Sync>(
        &self,
        pool: &ThreadPool,
        value: impl Fn(&IrregularNode) -> T + Sync,
    ) -> Pattern<T> {
        let in_row = |j: isize| self.irregular_in(&(j..j + 1)).iter().map(|node| (node.place.0, value(node)));
        self.scattered(std::iter::empty()).patched_by_rows(pool, in_row)
    }

    /// One of `values` at each node of `surface`, and the default elsewhere.
    pub fn on_surface<T: Copy + Default + PartialEq>(
        &self,
        values: impl IntoIterator<Item = T>,
    ) -> Pattern<T> {
        self.scattered(self.surface.iter().map(|at| at.place).zip(values))
    }

    /// What the surroundings do to each node of `surface` at time `t`.
    pub fn terms(&self, t: f64) -> Result<Vec<Terms>> {
        self.surface.iter().map(|at| at.terms(&self.case, t)).collect()
    }
}

/// The finished nodes that come from the node builders.
#[derive(Default)]
struct Settled {
    irregular: Vec<IrregularNode>,
    surface: Vec<SurfaceNode>,
}

/// Finishes the node builders of the `stored` rows.
fn settle(
    builders: NodeBuilders,
    stored: &Rows,
    finder: &SurfaceFinder,
    pool: &ThreadPool,
) -> Result<Settled> {
    let lines = builders.rows.zip(builders.lines).filter(|(j, _)| stored.contains(j));
    let rows = pool.map_many(lines, |(j, mut line)| -> Result<Settled> {
        pool.keep_going()?;
        line.retain(|builder| builder.exists());
        let surface = finder.row(j, &mut line);
        line.retain(|builder| builder.is_irregular);
        Ok(Settled {
            irregular: line.into_iter().map(|builder| builder.into_irregular(j)).collect(),
            surface,
        })
    });
    let mut all = Settled::default();
    for row in rows {
        let Settled { irregular, surface } = row?;
        all.irregular.extend(irregular);
        all.surface.extend(surface);
    }
    Ok(all)
}
