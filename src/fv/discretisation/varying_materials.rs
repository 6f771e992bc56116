//! The conductances and capacities of nodes whose materials vary, on the host.
//!
//! Each is a sum over the laws. A conductance in a cut cell is the nominal one, scaled by its materials in the shares
//! that they have of its resistance.

use super::boundary::facet::Moment;
use super::control_volume::{ControlVolume, Volume};
use super::nodes::IrregularNode;
use super::properties::{CellPlace, Properties};
use super::{CELLS, Discretisation};
use crate::base::error::Result;
use crate::base::grid::Place;
use crate::case::{CAPACITY, Case, Role};
use crate::geometry::Cell;

/// `None`, which is the constant law, and then each of the case's.
pub fn laws(case: &Case) -> impl Iterator<Item = Option<usize>> + use<> {
    [None].into_iter().chain((0..case.laws.len()).map(Some))
}

impl Discretisation {
    fn varying(&self) -> &Properties {
        self.properties.as_ref().expect("some material varies")
    }

    pub fn irregular_at(&self, (i, j): Place) -> Option<&IrregularNode> {
        (self.nodes.at(i as isize, j).irregular as usize).checked_sub(1).map(|index| &self.irregular[index])
    }

    fn around(&self, (i, j): Place) -> [(Cell, CellPlace); 4] {
        CELLS.map(|(di, dj)| (i as isize + di, j + dj)).map(|(i, j)| (self.cells.at(i, j), (i, j)))
    }

    /// The weights of one `law` that a node's whole cells give it.
    pub fn whole_weights(&self, law: Option<usize>, place: Place) -> Volume {
        if self.properties.is_none() {
            return super::whole_volume(&self.case, &self.cells, place);
        }
        let weights = |property: usize| {
            self.around(place).map(|(cell, at)| {
                cell.material().map_or(0.0, |material| self.varying().weight(material, property, law, at))
            })
        };
        ControlVolume::at(&self.case.grid, place).volume_of([0, 1, CAPACITY].map(weights))
    }

    /// The cell beside a node at which a material's weights are taken for it.
    fn home(&self, material: usize, place: Place) -> CellPlace {
        let around = self.around(place);
        if let Some((_, at)) = around.iter().find(|(cell, _)| cell.material() == Some(material)) {
            return *at;
        }
        let shares = self.irregular_at(place).into_iter().flat_map(|node| &node.shares);
        let rank = |cell: Cell, volume: f64| (cell.material() == Some(material), volume.to_bits());
        let Some(share) = shares.max_by_key(|share| rank(share.cell, share.volume)) else {
            return around[3].1;
        };
        let is_above = self.case.grid.y.cell_span().wrap(place.1) == Some(share.place[1]);
        (share.place[0] as isize, place.1 - isize::from(!is_above))
    }

    /// The weight of a `law` in a `property` of some material that a node has.
    fn weight_at(&self, material: usize, property: usize, law: Option<usize>, place: Place) -> f64 {
        self.varying().cut_weight(&self.case, material, property, law, self.home(material, place))
    }

    /// All the weights of one `law` that a node has.
    pub fn weights(&self, law: Option<usize>, place: Place) -> Volume {
        match self.irregular_at(place) {
            Some(node) => self.irregular_weights(law, node),
            None => self.whole_weights(law, place),
        }
    }

    /// The `weights` of an irregular node.
    pub fn irregular_weights(&self, law: Option<usize>, node: &IrregularNode) -> Volume {
        let Some(properties) = &self.properties else { return node.volume };
        let place = node.place;
        let mut volume = self.whole_weights(law, place);
        for portion in &node.portions {
            let axis = portion.side / 2;
            volume.conductances[portion.side] += match portion.material {
                Some(material) => {
                    let weight = properties.cut_weight(&self.case, material, axis, law, portion.cell);
                    portion.conductance * weight / self.case.materials[material].conductivity[axis]
                }
                None if law.is_none() => portion.conductance,
                None => 0.0,
            };
        }
        for (conductance, nominal) in volume.conductances.iter_mut().zip(node.volume.conductances) {
            if nominal == 0.0 {
                *conductance = 0.0;
            }
        }
        let capacity = |&(cell, share): &(Cell, f64)| {
            cell.material().map_or(0.0, |material| share * self.weight_at(material, CAPACITY, law, place))
        };
        volume.capacity = node.matter.iter().map(capacity).sum();
        volume.added_capacity = if law.is_none() { node.volume.added_capacity } else { 0.0 };
        volume
    }

    /// The weights of a `law` in one `property` of the `CELLS` of each node in row `j`.
    fn weights_around(
        &self,
        property: usize,
        law: Option<usize>,
        j: isize,
    ) -> impl Iterator<Item = [f64; 4]> {
        let len = self.nodes.columns.len;
        let of_cell = |(i, j): CellPlace| match self.cells.at(i, j).material() {
            Some(material) => self.varying().weight(material, property, law, (i, j)),
            None => 0.0,
        };
        let of_row = |j: isize| (-1..len as isize).map(|i| of_cell((i, j))).collect::<Vec<f64>>();
        let south = of_row(j - 1);
        let north = of_row(j);
        (0..len).map(move |i| [south[i], south[i + 1], north[i], north[i + 1]])
    }

    /// The `weights` of every node in row `j`, at a fraction of their cost one by one.
    pub(super) fn weights_of_row(&self, law: Option<usize>, j: isize) -> Vec<Volume> {
        let properties = self
            .weights_around(0, law, j)
            .zip(self.weights_around(1, law, j))
            .zip(self.weights_around(CAPACITY, law, j));
        let mut volumes: Vec<Volume> = ControlVolume::along_row(&self.case.grid, j)
            .zip(properties)
            .map(|(control_volume, ((along_x, along_y), capacity))| {
                control_volume.volume_of([along_x, along_y, capacity])
            })
            .collect();
        for node in self.irregular_in(&(j..j + 1)) {
            volumes[node.place.0] = self.weights(law, node.place);
        }
        volumes
    }

    /// As `weights_of_row`, for the capacities alone.
    fn capacities_of_row(&self, law: Option<usize>, j: isize) -> Vec<f64> {
        let mut capacities: Vec<f64> = ControlVolume::along_row(&self.case.grid, j)
            .zip(self.weights_around(CAPACITY, law, j))
            .map(|(control_volume, weights)| control_volume.share(weights))
            .collect();
        for node in self.irregular_in(&(j..j + 1)) {
            capacities[node.place.0] = self.weights(law, node.place).capacity;
        }
        capacities
    }

    /// A node's conductances, and its capacity without any latent heat, given its temperature and then its neighbours'.
    pub fn volume_at(&self, place: Place, [own, neighbours @ ..]: [f64; 5]) -> Volume {
        let mut volume = self.weights(None, place);
        for (index, law) in self.case.laws.iter().enumerate() {
            let weights = self.weights(Some(index), place);
            for side in (0..4).filter(|&side| weights.conductances[side] != 0.0) {
                volume.conductances[side] +=
                    weights.conductances[side] * law.curve.mean(own, neighbours[side]);
            }
            if law.role == Role::Storage && weights.capacity != 0.0 {
                volume.capacity += weights.capacity * law.curve.value(own);
            }
        }
        volume
    }

    /// The heat that some `weight` of a `law` stands for at a `temperature`.
    fn stored(&self, law: Option<usize>, weight: f64, temperature: f64) -> f64 {
        match law {
            _ if weight == 0.0 => 0.0,
            Some(law) => weight * self.case.laws[law].curve.integral(temperature),
            None => weight * temperature,
        }
    }

    fn storing_laws(&self) -> impl Iterator<Item = Option<usize>> {
        laws(&self.case).filter(|law| law.is_none_or(|law| self.case.laws[law].role != Role::Conduction))
    }

    /// The enthalpy of a unit volume of some material at a node, from a datum of its own.
    pub fn enthalpy(&self, material: usize, place: Place, temperature: f64) -> f64 {
        let part = |law| self.stored(law, self.weight_at(material, CAPACITY, law, place), temperature);
        laws(&self.case).map(part).sum()
    }

    /// The enthalpy of a node at a `temperature`, from a datum of its own.
    pub fn heat_at(&self, place: Place, temperature: f64) -> f64 {
        self.storing_laws().map(|law| self.stored(law, self.weights(law, place).capacity, temperature)).sum()
    }

    /// As `heat_at`, for every node of row `j`, given their `temperatures`. Some material must vary.
    pub fn heats_of_row(&self, j: isize, temperatures: &[f64]) -> Vec<f64> {
        let mut heats = vec![0.0; temperatures.len()];
        for law in self.storing_laws() {
            let capacities = self.capacities_of_row(law, j);
            for (i, heat) in heats.iter_mut().enumerate() {
                *heat += self.stored(law, capacities[i], temperatures[i]);
            }
        }
        heats
    }

    /// Gives the facets the weights of their paths. Where no law makes them depend on the temperature, the true
    /// resistances, conductances and capacities then replace the nominal ones.
    pub(super) fn apply_properties(&mut self) -> Result<()> {
        let mut surface = std::mem::take(&mut self.surface);
        let case = &*self.case;
        for at in &mut surface {
            for facet in &mut at.facets {
                let Some(path) = &mut facet.path else { continue };
                let along_normal = |conductivities: [f64; 2]| {
                    conductivities[0] * facet.normal[0].powi(2) + conductivities[1] * facet.normal[1].powi(2)
                };
                let nominal = along_normal(case.materials[path.material].conductivity);
                let weight =
                    |law| along_normal([0, 1].map(|axis| self.weight_at(path.material, axis, law, at.place)));
                path.factors = laws(case).map(|law| weight(law) / nominal).collect();
                if case.laws.is_empty() {
                    facet.resistance = facet.resistance_at(case, Moment::at(case.start()), Some(0.0))?;
                    facet.path = None;
                }
            }
            if case.laws.is_empty() {
                at.volume = self.weights(None, at.place);
            }
        }
        self.surface = surface;
        if self.case.laws.is_empty() {
            for index in 0..self.irregular.len() {
                self.irregular[index].volume = self.weights(None, self.irregular[index].place);
            }
        }
        Ok(())
    }

    /// The volume of a node in which a part's source acts.
    pub fn heated_volume(&self, part: usize, place: Place) -> f64 {
        let whole = self.around(place).map(|(cell, _)| self.times_heated(part, cell));
        let shares = self.irregular_at(place).into_iter().flat_map(|node| &node.shares);
        let of_cut_cells: f64 = shares.map(|share| share.volume * self.times_heated(part, share.cell)).sum();
        ControlVolume::at(&self.case.grid, place).share(whole) + of_cut_cells
    }

    /// How often a part's source acts on a cell: twice if it is on both faces of a sheet.
    pub fn times_heated(&self, part: usize, cell: Cell) -> f64 {
        self.cover(cell).heaters(&self.case).filter(|&other| other == part && cell.is_body()).count() as f64
    }

    /// Fails, and says why, if a property is invalid at a node with this `temperature`.
    pub fn check_properties(&self, place: Place, temperature: f64) -> Result<()> {
        let grid = &self.case.grid;
        let cut = self.irregular_at(place).into_iter().flat_map(|node| &node.matter).map(|(cell, _)| *cell);
        let cells = self.around(place).map(|(cell, _)| cell).into_iter().chain(cut);
        for material in cells.filter_map(|cell| cell.material()) {
            let Some(variation) = &self.case.materials[material].variation else { continue };
            let (i, j) = self.home(material, place);
            let centre = [grid.x.centre(grid.x.nearest_cell(i)), grid.y.centre(grid.y.nearest_cell(j))];
            for value in variation.given.iter().filter_map(|given| given.in_temperature()) {
                value.at_temperature(centre, 0.0, temperature)?;
            }
        }
        Ok(())
    }
}
