//! What a boundary does to a node, through one piece of the outline.

use crate::base::grid::Point;
use crate::case::Case;

#[derive(Clone, Debug, PartialEq)]
pub struct Facet {
    pub boundary: usize,
    pub area: f64,
    /// Where the boundary's values are taken.
    pub position: Point,
    /// Out of the body, on a cut wall. Zero elsewhere.
    pub normal: Point,
    pub flux: Flux,
    /// The resistance of a unit area from the node to the wall.
    pub resistance: f64,
    /// Whether it lies on the same piece of the outline as the facet before it.
    pub is_added: bool,
    /// Given if `resistance` is only nominal, because the conductivity varies.
    pub path: Option<Box<Path>>,
    pub law: WallLaw,
    /// On a sheet's face: whether the boundary's values jump among the node's cells. The facet then has only the value
    /// at its `position`.
    pub is_beside_a_jump: bool,
    /// It replaces a connection that crosses a convecting wall at less than 45°. Its resistance is then sensitive to the
    /// wall's curvature, which hardly affects the heat through its small area, but does affect the wall's temperature.
    pub is_grazing: bool,
    /// The middle of its piece of the outline, if that is the wall of a void.
    pub middle: Point,
    /// The zones that it radiates to and convects to, where those take the place of an ambient.
    pub cavity_zone: Option<u32>,
    pub fluid_zone: Option<u32>,
}

/// A time, with the values of the zones then: the irradiation of each zone of a cavity, and the temperature of each zone
/// of a fluid.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub t: f64,
    pub zones: &'a [f64],
}

impl Moment<'_> {
    /// Without the zones, whose values then count as zero. That is enough for the diagonal terms.
    pub fn at(t: f64) -> Self {
        Self { t, zones: &[] }
    }

    pub fn value_of(&self, zone: u32) -> f64 {
        self.zones.get(zone as usize).copied().unwrap_or(0.0)
    }
}

/// How the heat that a piece of wall gains from all its boundaries depends on its temperature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WallLaw {
    Linear,
    Radiating,
    /// Its surroundings depend on other walls.
    Coupled,
    /// Some value of a boundary uses `T`.
    InTemperature,
}

/// The way from a node to a wall, through a material whose conductivity varies.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub material: usize,
    /// The part of the resistance that stays as it is.
    pub contact: f64,
    /// The weights of the constant law and of each other, as shares of the nominal conductivity.
    pub factors: Vec<f64>,
}

/// Where a facet takes its boundary's flux.
#[derive(Clone, Debug, PartialEq)]
pub enum Flux {
    AtPosition,
    /// The mean flux between two points.
    Along(Box<[Point; 2]>),
    /// The node's part of the flux on a whole face, which runs from that node to the next.
    HalfOf(Box<[Point; 2]>),
    /// The facet takes none, because a flux on a sheet's face is treated as a source.
    Nowhere,
}

impl Facet {
    /// A facet that lies at its node, and has its piece of the outline to itself.
    pub fn at_node(boundary: usize, area: f64, position: Point, flux: Flux) -> Self {
        Self {
            boundary,
            area,
            position,
            normal: [0.0; 2],
            flux,
            resistance: 0.0,
            is_added: false,
            path: None,
            law: WallLaw::Linear,
            is_beside_a_jump: false,
            is_grazing: false,
            middle: [0.0; 2],
            cavity_zone: None,
            fluid_zone: None,
        }
    }

    /// Its true resistance, when its node and its wall have these temperatures.
    pub fn resistance_between(&self, case: &Case, node: f64, wall: f64) -> f64 {
        let Some(path) = &self.path else { return self.resistance };
        let of_laws = case.laws.iter().zip(&path.factors[1..]).filter(|(_, factor)| **factor != 0.0);
        let ratio =
            path.factors[0] + of_laws.map(|(law, factor)| factor * law.curve.mean(node, wall)).sum::<f64>();
        // A conductivity that is not positive is reported when the conductances are assembled.
        path.contact + (self.resistance - path.contact) / ratio.max(1e-12)
    }

    /// Its fluid's zone and then its cavity's, as far as it has them.
    pub fn zones(&self) -> impl Iterator<Item = u32> + use<> {
        self.fluid_zone.into_iter().chain(self.cavity_zone)
    }

    /// Whether its wall's temperature is the root of an equation that is not linear.
    pub fn solves_for_its_wall(&self) -> bool {
        self.law != WallLaw::Linear && self.resistance != 0.0
    }
}

/// Facets in groups, one for each piece of the outline.
pub fn groups(facets: &[Facet]) -> impl Iterator<Item = &[Facet]> {
    facets.chunk_by(|_, next| next.is_added)
}
