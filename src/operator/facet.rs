//! What a boundary does to a node, through one piece of the outline.
//!
//! A cut wall lies off its node, behind a resistance r. With a coefficient h, the node then gains 1 / (1 + h r) of
//! what the wall would at the node's temperature. Behind the wall, r is negative.

use super::boundary_conditions::Terms;
use crate::case::{Case, Condition};
use crate::error::Result;
use crate::grid::Point;

/// The least 1 + h r, at a node that cannot be pinned instead.
const LEAST_DIVISOR: f64 = 0.25;

#[derive(Clone, Debug, PartialEq)]
pub struct Facet {
    pub boundary: usize,
    pub area: f64,
    /// Where the boundary's values are taken.
    pub position: Point,
    /// Out of the body, on a cut wall. Zero elsewhere.
    pub normal: Point,
    pub flux: Flux,
    /// That of a unit area, from the node to the wall.
    pub resistance: f64,
    /// It lies on the same piece as the facet before it.
    pub is_added: bool,
    /// Given if that resistance is only nominal.
    pub path: Option<Box<Path>>,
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
    /// Its mean between two points.
    Along(Box<[Point; 2]>),
    /// Its node's part of a whole face, which runs from that node to the next.
    HalfOf(Box<[Point; 2]>),
    /// On a sheet's face it is a source.
    Nowhere,
}

impl Facet {
    /// One that lies at its node, and has its piece of the outline to itself.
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
        }
    }

    /// Its true resistance at time `t`, if the node's `temperature` is known.
    pub fn resistance_at(&self, case: &Case, t: f64, temperature: Option<f64>) -> Result<f64> {
        let Some(path) = &self.path else { return Ok(self.resistance) };
        let Some(own) = temperature else { return Ok(self.resistance) };
        let at_wall = self.nominal_wall(case, t, own)?;
        let of_laws = case.laws.iter().zip(&path.factors[1..]).filter(|(_, factor)| **factor != 0.0);
        let ratio =
            path.factors[0] + of_laws.map(|(law, factor)| factor * law.curve.mean(own, at_wall)).sum::<f64>();
        // A conductivity that is not positive is reported where the links meet it.
        let resistance = path.contact + (self.resistance - path.contact) / ratio.max(1e-12);
        // A node that is not pinned must stay in front of its surroundings.
        let outer = self.outer_resistance(case)?.unwrap_or(f64::INFINITY);
        Ok(resistance.max(self.resistance.min((LEAST_DIVISOR - 1.0) * outer)))
    }

    /// The wall's temperature behind its nominal resistance, from a node at `own`. The conductivity is averaged up to
    /// there, so that one which jumps gives a gain that does not.
    fn nominal_wall(&self, case: &Case, t: f64, own: f64) -> Result<f64> {
        if case.boundaries[self.boundary].is_fixed() {
            return self.surroundings(case, t);
        }
        let terms = self.own_terms(case, t, Some(own))?;
        let gain = terms.gain(own, case.unit.offset());
        let slope = terms.slope(own, case.unit.offset());
        let resistance = self.resistance / self.area;
        Ok(own + gain * resistance / (1.0 + slope * resistance).max(LEAST_DIVISOR))
    }

    /// For a facet that has its piece to itself: the resistance of a unit area from the wall on to surroundings of
    /// a known temperature, if that stays as it is.
    pub fn outer_resistance(&self, case: &Case) -> Result<Option<f64>> {
        let condition = &case.boundaries[self.boundary].condition;
        let Some(exchange) = condition.exchange() else { return Ok(Some(0.0)) };
        match &exchange.convection {
            Some(convection) if !condition.leak_varies() => {
                Ok(Some(convection.strength.at(self.position[0], self.position[1], case.start())?.recip()))
            }
            _ => Ok(None),
        }
    }

    /// The temperature of those surroundings at time `t`, with any flux taken into it.
    pub fn surroundings(&self, case: &Case, t: f64) -> Result<f64> {
        match &case.boundaries[self.boundary].condition {
            Condition::Temperature(value) => value.at(self.position[0], self.position[1], t),
            Condition::Exchange(_) => self.own_terms(case, t, None).map(|terms| terms.load / terms.leak),
        }
    }
}

/// Facets in groups, one for each piece of the outline.
pub fn groups(facets: &[Facet]) -> impl Iterator<Item = &[Facet]> {
    facets.chunk_by(|_, next| next.is_added)
}

/// Gives the terms of each facet of a group at time `t`, and at the node's `temperature` if that is known.
pub fn group_terms(
    case: &Case,
    group: &[Facet],
    t: f64,
    temperature: Option<f64>,
    mut give: impl FnMut(&Facet, Terms),
) -> Result<()> {
    let first = &group[0];
    let boundary = &case.boundaries[first.boundary];
    if first.resistance == 0.0 || boundary.is_fixed() {
        for facet in group {
            give(facet, facet.own_terms(case, t, temperature)?);
        }
        return Ok(());
    }
    let own: Vec<Terms> =
        group.iter().map(|facet| facet.own_terms(case, t, temperature)).collect::<Result<_>>()?;
    let all = own.iter().fold(Terms::default(), |sum, &terms| sum + terms);
    let mut resistance = first.resistance_at(case, t, temperature)? / first.area;
    let could_be_pinned = group.len() == 1 && !boundary.condition.leak_varies();
    if 1.0 + all.leak * resistance < LEAST_DIVISOR && !could_be_pinned {
        resistance = (LEAST_DIVISOR - 1.0) / all.leak;
    }
    let reaching = 1.0 / (1.0 + all.leak * resistance);
    for (facet, own) in group.iter().zip(own) {
        // What one boundary brings warms the wall, and the others then carry more away.
        let traded = resistance * (all.leak * own.load - own.leak * all.load);
        let terms = Terms {
            load: reaching * (own.load + traded),
            flux: own.flux,
            leak: reaching * own.leak,
            irradiation: reaching * own.irradiation,
            emission: reaching * own.emission,
        };
        give(facet, terms);
    }
    Ok(())
}

/// The terms of all of some facets at time `t`.
pub fn total_terms(case: &Case, facets: &[Facet], t: f64, temperature: Option<f64>) -> Result<Terms> {
    let mut total = Terms::default();
    for group in groups(facets) {
        group_terms(case, group, t, temperature, |_, terms| total = total + terms)?;
    }
    Ok(total)
}
