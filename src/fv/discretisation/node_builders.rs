//! The nodes that cut cells or boundaries affect, while they are being assembled.

use std::collections::BTreeSet;

use super::boundary::facet::Facet;
use super::boundary::wall_faces::{BoundaryFacet, WallFinder, WallPiece};
use super::control_volume::{ControlVolume, Volume};
use super::cut_cells::{CutCell, HalfConnection, InterfacePoint, Share};
use super::{CELLS, whole_volume};
use crate::base::error::Result;
use crate::base::grid::{Grid, LineSegment, Place, Rows, Span, overlap};
use crate::base::pattern::Pattern;
use crate::base::process::thread_pool::ThreadPool;
use crate::case::Case;
use crate::geometry::Cell;

/// The offsets of a node's neighbours, in the order of its connections.
pub const SIDES: [(isize, isize); 4] = [(-1, 0), (1, 0), (0, -1), (0, 1)];

/// The part of a connection's nominal conductance that goes with one material of a cut cell, or with `None` for its
/// contacts.
pub struct Portion {
    pub side: usize,
    pub material: Option<usize>,
    pub cell: (isize, isize),
    pub conductance: f64,
}

#[derive(Default)]
pub struct NodeBuilder {
    pub column: usize,
    pub volume: Volume,
    /// The area of solid in the face of each connection, as far as cut cells give it.
    pub apertures: [f64; 4],
    /// The shares of each connection's length and resistance that lie in a void.
    pub in_void: [[f64; 2]; 4],
    /// The parts of cut cells that belong to the node, and whose sources it takes.
    pub shares: Vec<Share>,
    /// All the matter in the node's control volume, with the volume of each. Only if it `is_irregular`.
    pub matter: Vec<(Cell, f64)>,
    pub portions: Vec<Portion>,
    pub boundary_facets: Vec<BoundaryFacet>,
    /// The facet that fixes the node's temperature, if one does.
    pub fixed: Option<Facet>,
    /// Whether its connections and its capacity differ from those of its whole cells alone.
    pub is_irregular: bool,
    /// Whether it lies in the body, and not behind a wall.
    pub is_inside: bool,
    /// The matter at the node, if it `is_irregular`. Where several kinds meet there, it is the one whose temperature
    /// the node has.
    pub medium: Cell,
    pub interface_points: Vec<InterfacePoint>,
    /// Whether it lies in a solid or on its outline.
    touches_solid: bool,
}

pub struct NodeBuilders {
    pub columns: Span,
    pub rows: Rows,
    /// Each in order of its columns.
    pub lines: Vec<Vec<NodeBuilder>>,
}

/// Where a node builder is kept: its line, and its index there.
pub type Slot = (usize, usize);

impl NodeBuilders {
    pub fn place(&self, (line, index): Slot) -> Place {
        (self.lines[line][index].column, self.rows.start + line as isize)
    }

    /// The node builder at an offset from another, if there is one.
    fn beside(&self, slot: Slot, (di, dj): (isize, isize)) -> Option<Slot> {
        let column = self.columns.wrap(self[slot].column as isize + di)?;
        let line = slot.0.checked_add_signed(dj)?;
        let index = self.lines.get(line)?.binary_search_by_key(&column, |builder| builder.column).ok()?;
        Some((line, index))
    }

    /// The node builder that another is connected to on one `side`, if there is one.
    pub fn connected(&self, slot: Slot, side: usize) -> Option<Slot> {
        if self[slot].volume.conductances[side] > 0.0 { self.beside(slot, SIDES[side]) } else { None }
    }

    /// The length of the connection on one `side` of a node.
    pub fn connection_length(&self, grid: &Grid, slot: Slot, side: usize) -> f64 {
        let (column, row) = self.place(slot);
        let line = grid.axes()[side / 2];
        line.width(line.nearest_cell([column as isize, row][side / 2] + (side % 2) as isize - 1))
    }

    /// The slots of the irregular nodes that have some `property`, in row-major order.
    pub fn irregular_with(
        &self,
        pool: &ThreadPool,
        property: impl Fn(&NodeBuilder) -> bool + Sync,
    ) -> Vec<Slot> {
        let in_line = |(line, builders): (usize, &Vec<NodeBuilder>)| {
            let is_wanted = |&index: &usize| builders[index].is_irregular && property(&builders[index]);
            (0..builders.len()).filter(is_wanted).map(|index| (line, index)).collect::<Vec<Slot>>()
        };
        pool.map_many(self.lines.iter().enumerate(), in_line).concat()
    }
}

impl std::ops::Index<Slot> for NodeBuilders {
    type Output = NodeBuilder;

    fn index(&self, (line, index): Slot) -> &NodeBuilder {
        &self.lines[line][index]
    }
}

impl std::ops::IndexMut<Slot> for NodeBuilders {
    fn index_mut(&mut self, (line, index): Slot) -> &mut NodeBuilder {
        &mut self.lines[line][index]
    }
}

impl NodeBuilder {
    /// Takes what a cut `cell` of some `row` gives to one corner. `east` and `north` are 1 for a corner on that side.
    fn take_corner(&mut self, cell: &CutCell, row: isize, east: usize, north: usize) {
        let place = (cell.column as isize, row);
        self.take_half_connection(1 - east, &cell.conductances[0][north], place);
        self.take_half_connection(3 - north, &cell.conductances[1][east], place);
        let corner = 2 * north + east;
        let own_shares = cell.shares.iter().filter(|(owner, _)| *owner == corner);
        self.shares.extend(own_shares.map(|(_, share)| share));
        let own_points = cell.interface_points.iter().filter(|(owner, _)| *owner == corner);
        self.interface_points.extend(own_points.map(|(_, point)| point));
        self.is_inside |= cell.at_corners[corner].is_body();
        self.touches_solid |= cell.at_corners[corner].is_solid();
        self.is_irregular = true;
    }

    fn take_half_connection(&mut self, side: usize, half: &HalfConnection, cell: (isize, isize)) {
        self.volume.conductances[side] += half.conductance;
        for &(material, share) in &half.blend {
            self.portions.push(Portion { side, material, cell, conductance: share * half.conductance });
        }
        if half.aperture > self.apertures[side] {
            self.in_void[side] = half.in_void;
        }
        self.apertures[side] += half.aperture;
    }

    fn land(&mut self, mut boundary_facet: BoundaryFacet) {
        // A node on one wall of a void is behind no other, though a cell that sees it only from the void would say so.
        if self.touches_solid && boundary_facet.facet.resistance < 0.0 {
            boundary_facet.facet.resistance = 0.0;
        }
        self.is_irregular |= boundary_facet.facet.resistance != 0.0;
        self.boundary_facets.push(boundary_facet);
    }

    /// Lists the matter of a node in row `j`, from its whole cells and from its shares of cut cells.
    fn list_matter(&mut self, case: &Case, cells: &Pattern<Cell>, j: isize) {
        let control_volume = ControlVolume::at(&case.grid, (self.column, j));
        for (quarter, (di, dj)) in CELLS.into_iter().enumerate() {
            let cell = cells.at(self.column as isize + di, j + dj);
            if cell.is_body() {
                self.matter.push((cell, control_volume.quarter(quarter)));
            }
        }
        self.matter.extend(self.shares.iter().map(|share| (share.cell, share.volume)));
    }
}

/// What the cells give to some consecutive rows of nodes.
#[derive(Default)]
pub struct Gathered {
    /// For each row.
    pub builders: Vec<Vec<NodeBuilder>>,
    /// As the `Discretisation` has them.
    pub walls: Vec<WallPiece>,
    pub void_outline: Vec<(Place, LineSegment)>,
    /// The contacts that lie in the cells.
    pub contacts: BTreeSet<usize>,
}

impl Gathered {
    /// For a `band` of rows, on a rank that has some `owned` rows.
    pub fn in_band(band: &Rows, owned: &Rows, finder: &WallFinder, pool: &ThreadPool) -> Result<Self> {
        let mut gathered = Self::default();
        for (j, boundary_facets) in band.clone().zip(finder.boundary_facets(band, pool)?) {
            if owned.contains(&j) {
                gathered.walls.extend(boundary_facets.iter().map(WallPiece::of));
            }
            gathered.builders.push(line(finder, j, boundary_facets));
        }
        if finder.geometry.case.needs_outline() {
            gathered.void_outline = finder.void_outline(&overlap(band, owned));
        }
        gathered.contacts.extend(finder.cut.all().flat_map(|cell| &cell.contacts));
        Ok(gathered)
    }

    /// Consecutive bands as one.
    pub fn joined(bands: Vec<Self>) -> Self {
        let mut all = Self::default();
        for band in bands {
            all.builders.extend(band.builders);
            all.walls.extend(band.walls);
            all.void_outline.extend(band.void_outline);
            all.contacts.extend(band.contacts);
        }
        all
    }
}

/// The node builders of node row `j`.
fn line(finder: &WallFinder, j: isize, boundary_facets: Vec<BoundaryFacet>) -> Vec<NodeBuilder> {
    let WallFinder { geometry, cells, cut, .. } = *finder;
    let case = &*geometry.case;
    let span = case.grid.x.node_span();
    let column_of = |cell: usize, east: usize| span.wrap((cell + east) as isize).unwrap_or_default();
    let mut columns: Vec<usize> =
        boundary_facets.iter().map(|boundary_facet| boundary_facet.place.0).collect();
    for cell in cut.row(j - 1).iter().chain(cut.row(j)) {
        columns.extend([column_of(cell.column, 0), column_of(cell.column, 1)]);
    }
    columns.sort_unstable();
    columns.dedup();
    let start = |&column: &usize| {
        let around = CELLS.map(|(di, dj)| cells.at(column as isize + di, j + dj));
        NodeBuilder {
            column,
            volume: whole_volume(case, cells, (column, j)),
            is_inside: around.iter().any(Cell::is_body),
            touches_solid: around.iter().any(Cell::is_solid),
            ..NodeBuilder::default()
        }
    };
    let mut builders: Vec<NodeBuilder> = columns.iter().map(start).collect();
    let index = |column: usize| columns.partition_point(|&other| other < column);

    for (north, row) in [(1, j - 1), (0, j)] {
        for cell in cut.row(row) {
            for east in 0..2 {
                let builder = &mut builders[index(column_of(cell.column, east))];
                builder.take_corner(cell, row, east, north);
            }
        }
    }
    for boundary_facet in boundary_facets {
        let builder = &mut builders[index(boundary_facet.place.0)];
        builder.land(boundary_facet);
    }
    for builder in builders.iter_mut().filter(|builder| builder.is_irregular) {
        builder.list_matter(case, cells, j);
        builder.shares.shrink_to_fit();
        builder.matter.shrink_to_fit();
        builder.interface_points.shrink_to_fit();
        let at_corner = |quarter: usize| {
            let (di, dj) = CELLS[quarter];
            let column = builder.column as isize + di;
            let cut = cells.columns.wrap(column).and_then(|column| cut.at(column, j + dj));
            cut.map_or(cells.at(column, j + dj).bare(), |cut| cut.at_corners[3 - quarter])
        };
        builder.medium = geometry.dominant([0, 1, 2, 3].map(at_corner));
    }
    builders
}
