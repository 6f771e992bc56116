//! The boundary conditions at one time after another, on the host.
//!
//! Only what varies is evaluated again. A facet whose values are constant keeps its terms. Facets that have the same
//! surroundings share one evaluation for each time, however long their wall is. Only a facet whose values depend on the
//! temperature is evaluated for each field.

use std::ops::Range;

use indexmap::IndexMap;

use super::linearised_boundary::{Chord, LinearGain};
use crate::backend::Backend;
use crate::base::error::Result;
use crate::base::grid::Place;
use crate::case::Case;
use crate::fv::discretisation::{
    Discretisation, Facet, Flux, Moment, SurfaceNode, Terms, WallLaw, condense, group_terms, groups,
    total_terms,
};
use crate::fv::problem::Problem;

/// Whether it lies on a sheet's face and has its node's values, so that the device can evaluate it.
pub fn is_on_face(case: &Case, facet: &Facet) -> bool {
    let boundary = &case.boundaries[facet.boundary];
    facet.flux == Flux::Nowhere
        && !facet.is_beside_a_jump
        && boundary.is_on_a_face()
        && !boundary.condition.is_coupled()
}

/// A copy of a facet without those coordinates on which its boundary's values do not depend.
pub fn anywhere(case: &Case, facet: &Facet) -> Facet {
    let values = case.boundaries[facet.boundary].condition.values();
    let mut facet = Facet { middle: [0.0; 2], ..facet.clone() };
    for (axis, along) in case.grid.axes().into_iter().enumerate() {
        if !values.iter().any(|value| value.varies_along(axis)) {
            facet.position[axis] = along.origin;
        }
    }
    facet
}

/// Facets of unit area, each of which stands for all that have its surroundings.
#[derive(Default)]
struct UnitFacets {
    /// By boundary, position, and whether the facet takes a flux.
    facets: IndexMap<(usize, [u64; 2], bool), Facet>,
}

impl UnitFacets {
    /// The index of the unit facet that stands for a `facet`. `None` if the facet integrates a flux along its own
    /// stretch of the wall.
    fn index_for(&mut self, case: &Case, facet: &Facet) -> Option<usize> {
        if !matches!(facet.flux, Flux::AtPosition | Flux::Nowhere) {
            return None;
        }
        let resistance = f64::from(case.boundaries[facet.boundary].is_fixed());
        let unit = Facet { area: 1.0, resistance, is_added: false, path: None, ..anywhere(case, facet) };
        let entry =
            self.facets.entry((unit.boundary, unit.position.map(f64::to_bits), unit.flux == Flux::Nowhere));
        let index = entry.index();
        entry.or_insert(unit);
        Some(index)
    }
}

/// Where a facet's terms are kept.
#[derive(Clone, Copy)]
enum Source {
    /// The terms are a unit facet's, times a factor.
    Shared {
        unit: usize,
        factor: f64,
    },
    Own(usize),
}

struct FacetEntry {
    /// An index into the `places`.
    node: usize,
    boundary: usize,
    source: Source,
}

/// The facets of one piece of a wall, whose terms change and are their own.
struct Piece {
    node: usize,
    facets: Vec<Facet>,
    /// The index of the first facet's terms.
    first: usize,
    responds: bool,
    /// If its wall radiates and has no values in `T`: the unit facet of each of its facets. It is empty otherwise.
    units: Vec<usize>,
}

/// Which facets a `Surface` has.
#[derive(Clone, Copy, PartialEq)]
pub enum Facets {
    /// All facets in the rows held. The nodes are those of the discretisation's `surface`.
    All,
    /// The facets on the walls of the owned rows, without a sheet's faces. The nodes are those that have such a facet.
    OwnedWalls,
}

/// Nothing here is collective.
#[derive(Default)]
pub struct Surface {
    pub places: Vec<Place>,
    /// The nodes of the `places`, as indices into the discretisation's `surface`.
    nodes: Vec<usize>,
    entries: Vec<FacetEntry>,
    units: UnitFacets,
    unit_terms: Vec<Terms>,
    pieces: Vec<Piece>,
    own_terms: Vec<Terms>,
    /// The time of the terms, once they have been evaluated.
    time: Option<f64>,
}

/// By how much the terms of a piece's `facet` exceed those of a unit facet, if that stays the same at all times.
fn constant_factor(case: &Case, piece: &[Facet], facet: &Facet) -> Result<Option<f64>> {
    let boundary = &case.boundaries[piece[0].boundary];
    if boundary.is_fixed() {
        return Ok(Some(facet.area / facet.resistance));
    }
    if piece[0].resistance == 0.0 {
        return Ok(Some(facet.area));
    }
    // Behind a resistance r, a node gains 1 / (1 + h r) of what the wall would.
    let convection = boundary.condition.exchange().and_then(|exchange| exchange.convection.as_ref());
    if piece.len() > 1 || convection.is_some_and(|convection| convection.strength.varies_in_time()) {
        return Ok(None);
    }
    let at_node = total_terms(case, piece, Moment::at(case.start()), None)?.diagonal_term;
    let at_wall =
        total_terms(case, &[Facet { resistance: 0.0, ..facet.clone() }], Moment::at(case.start()), None)?
            .diagonal_term;
    Ok(Some(if at_wall > 0.0 { facet.area * (at_node / at_wall) } else { facet.area }))
}

impl Surface {
    pub fn new(discretisation: &Discretisation, facets: Facets) -> Result<Self> {
        let case = &*discretisation.case;
        let nodes: Range<usize> = match facets {
            Facets::All => 0..discretisation.surface.len(),
            Facets::OwnedWalls => discretisation.surface_in(&discretisation.rows),
        };
        let conditions = || case.boundaries.iter().map(|boundary| &boundary.condition);
        let varies: Vec<bool> =
            conditions().map(|condition| case.time.is_some() && condition.varies_in_time()).collect();
        let follows_field: Vec<bool> = conditions()
            .map(|condition| condition.varies_with_temperature() || condition.is_coupled())
            .collect();

        let mut surface = Self::default();
        for index in nodes {
            let at = &discretisation.surface[index];
            let before = surface.entries.len();
            for piece in
                groups(&at.facets).filter(|piece| facets == Facets::All || !is_on_face(case, &piece[0]))
            {
                let responds = piece[0].solves_for_its_wall()
                    || piece.iter().any(|facet| facet.path.is_some() || follows_field[facet.boundary]);
                if !responds && !piece.iter().any(|facet| varies[facet.boundary]) {
                    surface.add_constant(case, piece)?;
                } else if responds || !surface.add_shared(case, piece)? {
                    surface.add_own(case, piece, responds);
                }
            }
            if facets == Facets::All || surface.entries.len() > before {
                surface.places.push(at.place);
                surface.nodes.push(index);
            }
        }
        surface.unit_terms = vec![Terms::default(); surface.units.facets.len()];
        Ok(surface)
    }

    fn add_entry(&mut self, facet: &Facet, source: Source) {
        self.entries.push(FacetEntry { node: self.places.len(), boundary: facet.boundary, source });
    }

    fn add_constant(&mut self, case: &Case, piece: &[Facet]) -> Result<()> {
        group_terms(case, piece, Moment::at(case.start()), None, |facet, terms| {
            self.add_entry(facet, Source::Own(self.own_terms.len()));
            self.own_terms.push(terms);
        })
    }

    /// Returns whether all the facets of the piece can share their terms. If not, it adds none.
    fn add_shared(&mut self, case: &Case, piece: &[Facet]) -> Result<bool> {
        let mut sources = Vec::new();
        for facet in piece {
            let Some(factor) = constant_factor(case, piece, facet)? else { return Ok(false) };
            let Some(unit) = self.units.index_for(case, facet) else { return Ok(false) };
            sources.push(Source::Shared { unit, factor });
        }
        for (facet, source) in piece.iter().zip(sources) {
            self.add_entry(facet, source);
        }
        Ok(true)
    }

    fn add_own(&mut self, case: &Case, piece: &[Facet], responds: bool) {
        let first = self.own_terms.len();
        let mut units = None;
        if piece[0].solves_for_its_wall() && piece[0].law == WallLaw::Radiating {
            units = piece.iter().map(|facet| self.units.index_for(case, facet)).collect();
        }
        let units = units.unwrap_or_default();
        self.pieces.push(Piece { node: self.places.len(), facets: piece.to_vec(), first, responds, units });
        for facet in piece {
            self.add_entry(facet, Source::Own(self.own_terms.len()));
            self.own_terms.push(Terms::default());
        }
    }

    /// Evaluates the terms at one moment. `temperatures` are those of the `places`, and may be left empty if no facet
    /// responds to them.
    pub fn update(&mut self, case: &Case, now: Moment, temperatures: &[f64]) -> Result<()> {
        let is_new_time = self.time.take() != Some(now.t);
        if is_new_time {
            for (terms, unit) in self.unit_terms.iter_mut().zip(self.units.facets.values()) {
                *terms = total_terms(case, std::slice::from_ref(unit), now, None)?;
            }
        }
        for piece in self.pieces.iter().filter(|piece| is_new_time || piece.responds) {
            if !piece.units.is_empty() {
                let terms = &mut self.own_terms[piece.first..][..piece.units.len()];
                for (k, own) in terms.iter_mut().enumerate() {
                    *own = self.unit_terms[piece.units[k]].times(piece.facets[k].area);
                }
                condense(case, &piece.facets, now, temperatures[piece.node], terms)?;
                continue;
            }
            let temperature = if piece.responds { Some(temperatures[piece.node]) } else { None };
            let mut next = piece.first;
            group_terms(case, &piece.facets, now, temperature, |_, terms| {
                self.own_terms[next] = terms;
                next += 1;
            })?;
        }
        self.time = Some(now.t);
        Ok(())
    }

    /// Each facet's node, boundary and terms, in the order of the nodes.
    pub fn facets(&self) -> impl Iterator<Item = (usize, usize, Terms)> {
        self.entries.iter().map(|entry| {
            let terms = match entry.source {
                Source::Own(index) => self.own_terms[index],
                Source::Shared { unit, factor } => self.unit_terms[unit].times(factor),
            };
            (entry.node, entry.boundary, terms)
        })
    }

    /// Updates the terms, and gives each node's gain made linear at its temperature. A fixed node has none.
    pub fn linear_gains(
        &mut self,
        discretisation: &Discretisation,
        chord: Chord,
        now: Moment,
        temperatures: &[f64],
    ) -> Result<Vec<LinearGain>> {
        let case = &*discretisation.case;
        let offset = case.unit.offset();
        self.update(case, now, temperatures)?;
        let mut totals = Vec::new();
        self.total(&mut totals);
        let rise = |node: usize| chord.rise(&totals[node], temperatures[node], temperatures[node] + offset);

        let mut further = vec![0.0; totals.len()];
        for Piece { node, facets, first, .. } in self.pieces.iter().filter(|piece| piece.responds) {
            let warmer = temperatures[*node] + rise(*node);
            let Ok(later) = total_terms(case, facets, now, Some(warmer)) else { continue };
            let as_now: f64 =
                self.own_terms[*first..][..facets.len()].iter().map(|terms| terms.gain(warmer, offset)).sum();
            further[*node] += (as_now - later.gain(warmer, offset)) / rise(*node);
        }
        let gain = |node: usize| match discretisation.surface[self.nodes[node]].fixed {
            Some(_) => LinearGain::default(),
            None => LinearGain::new(&totals[node], temperatures[node], offset, rise(node), further[node]),
        };
        Ok((0..totals.len()).map(gain).collect())
    }

    /// Sets `totals` to the sum of each node's terms.
    pub fn total(&self, totals: &mut Vec<Terms>) {
        totals.clear();
        totals.resize(self.places.len(), Terms::default());
        for (node, _, terms) in self.facets() {
            totals[node] = totals[node] + terms;
        }
    }
}

/// The owned nodes that have a fixed temperature.
pub struct Dirichlet {
    pub places: Vec<Place>,
    /// At the time of the last `update`.
    pub temperatures: Vec<f64>,
    units: UnitFacets,
    /// Each node that varies in time, with its unit facet, or else with its own facet.
    shared: Vec<(usize, usize)>,
    own: Vec<(usize, Facet)>,
}

impl Dirichlet {
    /// Not collective.
    pub fn new(discretisation: &Discretisation) -> Result<Self> {
        let case = &*discretisation.case;
        let mut units = UnitFacets::default();
        let mut places = Vec::new();
        let mut temperatures = Vec::new();
        let mut shared = Vec::new();
        let mut own = Vec::new();
        let varies: Vec<bool> =
            case.boundaries.iter().map(|boundary| boundary.condition.varies_in_time()).collect();
        for at in discretisation.owned_surface() {
            let SurfaceNode { place, fixed: Some(facet), .. } = at else { continue };
            let mut temperature = f64::NAN;
            if !varies[facet.boundary] {
                temperature = fixed_temperature(case, facet, case.start())?;
            } else if let Some(unit) = units.index_for(case, facet) {
                shared.push((places.len(), unit));
            } else {
                own.push((places.len(), Facet::clone(facet)));
            }
            places.push(*place);
            temperatures.push(temperature);
        }
        Ok(Self { places, temperatures, units, shared, own })
    }

    /// With the temperatures of time `t`. Collective.
    pub fn at<B: Backend>(problem: &Problem<B>, t: f64) -> Result<Self> {
        let mut dirichlet = problem.comm.agree(Self::new(&problem.discretisation))?;
        dirichlet.update(problem, t)?;
        Ok(dirichlet)
    }

    /// Whether any of this rank's temperatures changes in time.
    pub fn varies(&self) -> bool {
        !self.shared.is_empty() || !self.own.is_empty()
    }

    /// Evaluates the temperatures of time `t`. Collective.
    pub fn update<B: Backend>(&mut self, problem: &Problem<B>, t: f64) -> Result<()> {
        problem.comm.agree(self.evaluate(&problem.case, t))
    }

    fn evaluate(&mut self, case: &Case, t: f64) -> Result<()> {
        let units = self.units.facets.values().map(|unit| fixed_temperature(case, unit, t));
        let units: Vec<f64> = units.collect::<Result<_>>()?;
        for &(node, unit) in &self.shared {
            self.temperatures[node] = units[unit];
        }
        for (node, facet) in &self.own {
            self.temperatures[*node] = fixed_temperature(case, facet, t)?;
        }
        Ok(())
    }

    /// Sets the fixed nodes of a field to the temperatures of the last `update`. Not collective.
    pub fn impose<B: Backend>(&self, problem: &Problem<B>, field: &mut B::Field) {
        problem.backend.scatter(field, &self.places, &self.temperatures);
    }

    /// Takes a field, whose fixed nodes have the temperatures of some other time, to those of time `t`. Collective.
    pub fn follow<B: Backend>(&mut self, problem: &Problem<B>, field: &mut B::Field, t: f64) -> Result<()> {
        problem.comm.agree(self.follow_here(problem, field, t))
    }

    /// As `follow`, on this rank alone.
    pub fn follow_here<B: Backend>(
        &mut self,
        problem: &Problem<B>,
        field: &mut B::Field,
        t: f64,
    ) -> Result<()> {
        self.evaluate(&problem.case, t)?;
        if self.varies() {
            self.impose(problem, field);
        }
        Ok(())
    }
}

fn fixed_temperature(case: &Case, facet: &Facet, t: f64) -> Result<f64> {
    // Adding zero turns −0 into 0.
    Ok(facet.surroundings(case, t)? + 0.0)
}
