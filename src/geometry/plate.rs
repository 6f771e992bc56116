//! What a case has at each point of the plane, whatever the grid makes of it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::covers::Covers;
use super::spatial_index::{Figure, SpatialIndex};
use crate::base::grid::{Point, SAME_PLACE};
use crate::case::{BranchOf, Case, Fill, Party, Region, Shape};

/// Two conductors that meet at a point make a point contact, if what lies beside them conducts this many times worse.
pub const CONTACT_CONTRAST: f64 = 20.0;

/// What a cell, or a piece of one, is made of. The indices are short, because a plate of grains has a run for every
/// few cells, and a case file is too small to hold more entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Matter {
    #[default]
    Outside,
    /// An index into the materials.
    Solid(u32),
    /// The region that made the void.
    Void(u32),
    /// The region that holds it at a temperature.
    Held(u32),
    /// A cell that a wall, an interface or a contact passes through or along. Its nodes account for it.
    Cut,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    pub matter: Matter,
    /// One more than the index of the region that it belongs to as far as contacts go; zero for none.
    party: u32,
    /// The number of its `Cover`.
    pub cover: u32,
}

impl Cell {
    pub const UNPAINTED: Self = Self { matter: Matter::Solid(0), party: 0, cover: 0 };
    pub const CUT: Self = Self { matter: Matter::Cut, party: 0, cover: 0 };

    pub fn material(&self) -> Option<usize> {
        if let Matter::Solid(material) = self.matter { Some(material as usize) } else { None }
    }

    /// Whether it conducts.
    pub fn is_solid(&self) -> bool {
        self.material().is_some()
    }

    /// Whether it has a temperature.
    pub fn is_body(&self) -> bool {
        matches!(self.matter, Matter::Solid(_) | Matter::Held(_))
    }

    /// The cell as far as conduction goes.
    pub fn bare(self) -> Self {
        Self { cover: 0, ..self }
    }
}

pub struct Geometry {
    pub case: Arc<Case>,
    pub spatial_index: SpatialIndex,
    pub covers: Covers,
    pub has_varying_materials: bool,
    /// Whether it has several materials, a contact or a named region, and so needs the points of its interfaces.
    pub is_measured_at_interfaces: bool,
    /// For each region, whether a contact names it.
    is_party: Vec<bool>,
    /// The last contact between each two parties, in either order.
    contacts: FxHashMap<[Party; 2], usize>,
}

impl Geometry {
    pub fn new(case: Arc<Case>) -> Self {
        let mut is_party = vec![false; case.regions.len()];
        let mut contacts = FxHashMap::default();
        for (index, contact) in case.contacts.iter().enumerate() {
            let [first, second] = contact.between;
            contacts.extend([([first, second], index), ([second, first], index)]);
            for party in contact.between {
                if let Party::Region(region) = party {
                    is_party[region] = true;
                }
            }
        }
        Self {
            spatial_index: SpatialIndex::new(&case),
            covers: Covers::default(),
            has_varying_materials: case.has_varying_materials(),
            is_measured_at_interfaces: case.materials.len() > 1
                || !case.contacts.is_empty()
                || case.regions.iter().any(Region::is_measured),
            is_party,
            contacts,
            case,
        }
    }

    pub fn shape(&self, figure: &Figure) -> &Shape {
        &self.case.shapes(figure.part)[figure.copy]
    }

    /// `cell` with a part's matter.
    fn filled(&self, mut cell: Cell, part: usize) -> Cell {
        let Some(region) = self.case.regions.get(part) else { return cell };
        match region.fill {
            Some(Fill::Material(material)) => cell.matter = Matter::Solid(material as u32),
            Some(Fill::Void) => cell.matter = Matter::Void(part as u32),
            None => {}
        }
        if let Some(BranchOf::Properties { material }) = region.branch
            && cell.material() == Some(self.case.materials[material].given_as)
        {
            cell.matter = Matter::Solid(material as u32);
        }
        if region.temperature.is_some() && cell.is_body() {
            cell.matter = Matter::Held(part as u32);
        }
        if self.is_party[part] {
            cell.party = part as u32 + 1;
        } else if region.fill.is_some() {
            cell.party = 0;
        }
        cell
    }

    /// `cell` with all that a part gives it.
    pub fn painted(&self, cell: Cell, part: usize) -> Cell {
        Cell { cover: self.covers.painted(&self.case, cell.cover, part), ..self.filled(cell, part) }
    }

    /// The parts that hold a point, in order. None if it is off the plate.
    pub fn parts_at(&self, point: Point) -> Option<Vec<usize>> {
        let grid = &self.case.grid;
        let point = [grid.x.extent().wrap(point[0]), grid.y.extent().wrap(point[1])];
        let is_on_plate =
            |axis: usize| (grid.axes()[axis].origin..=grid.axes()[axis].end()).contains(&point[axis]);
        if !is_on_plate(0) || !is_on_plate(1) {
            return None;
        }
        let slack =
            if grid.is_cut() { [0.0; 2] } else { grid.cell_size(point).map(|side| SAME_PLACE * side) };
        let near = self.spatial_index.at_cell(grid.x.cell_at(point[0]), grid.y.cell_at(point[1]));
        let holding = near.filter(|figure| self.shape(figure).holds(point, slack));
        let mut parts: Vec<usize> = holding.map(|figure| figure.part).collect();
        parts.dedup();
        Some(parts)
    }

    /// What lies at a point, without its cover.
    pub fn at(&self, point: Point) -> Cell {
        self.parts_at(point).map_or(Cell::default(), |parts| self.filled_by(&parts))
    }

    /// It is infinite in a held region, and zero where there is no body.
    pub fn mean_conductivity(&self, cell: Cell) -> f64 {
        match cell.material() {
            Some(material) => self.case.materials[material].mean_conductivity(),
            None if cell.is_body() => f64::INFINITY,
            None => 0.0,
        }
    }

    /// What some parts make of the plate's own material, without a cover.
    pub fn filled_by(&self, parts: &[usize]) -> Cell {
        parts.iter().fold(Cell::UNPAINTED, |cell, &part| self.filled(cell, part))
    }

    /// Whether a contact names a region.
    pub fn is_party(&self, region: usize) -> bool {
        self.is_party[region]
    }

    /// What lies at a point, with its cover.
    pub fn covered_at(&self, point: Point) -> Cell {
        let paint = |parts: Vec<usize>| {
            parts.into_iter().fold(Cell::UNPAINTED, |cell, part| self.painted(cell, part))
        };
        self.parts_at(point).map_or(Cell::default(), paint)
    }

    /// The material at a point, held or not. `None` in a void.
    pub fn material_at(&self, point: Point) -> Option<usize> {
        let mut fills =
            self.parts_at(point)?.into_iter().filter_map(|part| self.case.regions.get(part)?.fill);
        match fills.next_back() {
            Some(Fill::Void) => None,
            Some(Fill::Material(material)) => Some(material),
            None => Some(0),
        }
    }

    /// What lies in a part within some share of a cell's size from a point, if any of the body does.
    pub fn part_near(&self, part: usize, point: Point, share: f64) -> Option<Cell> {
        let fills = |part: usize| self.case.regions.get(part).is_some_and(|region| region.fill.is_some());
        let size = self.case.grid.cell_size(point);
        [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]].into_iter().find_map(|direction: Point| {
            let near = [0, 1].map(|axis| point[axis] + direction[axis] * share * size[axis]);
            let parts = self.parts_at(near)?;
            let is_replaced = fills(part) && parts.iter().any(|&later| later > part && fills(later));
            let cell = self.at(near);
            if cell.is_body() && parts.contains(&part) && !is_replaced { Some(cell) } else { None }
        })
    }

    /// Along x and y. Zero for anything but a solid.
    pub fn conductivities(&self, cell: Cell) -> [f64; 2] {
        cell.material().map_or([0.0; 2], |material| self.case.materials[material].conductivity)
    }

    /// Along a unit vector.
    pub fn conductivity(&self, cell: Cell, [x, y]: Point) -> f64 {
        let [along_x, along_y] = self.conductivities(cell);
        along_x * x * x + along_y * y * y
    }

    /// The region and the material that a `cell` stands for where it meets an `other`. A region has no contact with a material
    /// that lies within it.
    fn parties(&self, cell: Cell, other: Cell) -> impl Iterator<Item = Party> + use<> {
        let region = (cell.party as usize).checked_sub(1).filter(|_| cell.party != other.party);
        let material = match cell.matter {
            Matter::Held(region) => match self.case.regions[region as usize].fill {
                Some(Fill::Material(material)) => Some(material),
                _ => None,
            },
            _ => cell.material().map(|own| self.case.materials[own].given_as),
        };
        region.map(Party::Region).into_iter().chain(material.map(Party::Material))
    }

    /// The last contact that lies between two cells where they meet.
    pub fn contact(&self, a: Cell, b: Cell) -> Option<usize> {
        if self.contacts.is_empty() || a.bare() == b.bare() || !a.is_body() || !b.is_body() {
            return None;
        }
        let pairs =
            self.parties(a, b).flat_map(|first| self.parties(b, a).map(move |second| [first, second]));
        pairs.filter_map(|pair| self.contacts.get(&pair).copied()).max()
    }

    /// That of the contact between two cells, or zero.
    pub fn resistance(&self, a: Cell, b: Cell) -> f64 {
        self.contact(a, b).map_or(0.0, |contact| self.case.contacts[contact].resistance)
    }

    /// Of the cells that meet at a node, the one whose temperature it has: what is held, or else conducts best.
    pub fn dominant(&self, cells: [Cell; 4]) -> Cell {
        let rank = |cell: &Cell| match cell.matter {
            Matter::Held(region) => (f64::INFINITY.to_bits(), region, cell.party),
            Matter::Solid(material) => {
                (self.case.materials[material as usize].mean_conductivity().to_bits(), material, cell.party)
            }
            _ => (0, 0, 0),
        };
        cells.into_iter().max_by_key(rank).unwrap_or_default()
    }
}
