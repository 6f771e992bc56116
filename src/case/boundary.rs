//! A case's boundaries, and the conditions on them.

use std::iter::once;

use super::distribution::Distribution;
use super::shape::Shape;
use super::value::{Origin, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Boundary {
    pub origin: Origin,
    pub name: String,
    pub on: Vec<Wall>,
    /// As a region's.
    pub shapes: Vec<Shape>,
    pub condition: Condition,
    /// The flux was given as a total power.
    pub is_power: bool,
    /// Whether it adds to earlier boundaries on the same faces, if the case says.
    pub add: Option<bool>,
    /// Where its temperature, coefficient, emissivity or surroundings follow each branch but one, if they jump in space.
    pub branches: Vec<Shape>,
    /// On a sheet's face, the flux as a source within the sheet.
    pub source: Option<Distribution>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wall {
    Left,
    Right,
    Bottom,
    Top,
    /// The wall of a void: an index into the regions.
    Void(usize),
    /// That of a region which is held at a temperature.
    Held(usize),
    /// The faces of a sheet.
    Front,
    Back,
}

impl Wall {
    /// The plate's sides, by axis and by end.
    pub const SIDES: [[Self; 2]; 2] = [[Self::Left, Self::Right], [Self::Bottom, Self::Top]];
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Temperature(Value),
    Exchange(Box<Exchange>),
}

/// Heat that crosses a face. The three parts add up; with none, the face is insulated.
#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    /// W/m² inwards.
    pub flux: Option<Value>,
    /// Its strength is the coefficient in W/(m² K); a resistance is held as its reciprocal.
    pub convection: Option<Surroundings>,
    /// Its strength is the emissivity.
    pub radiation: Option<Surroundings>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Surroundings {
    pub strength: Value,
    /// Of a wall that exchanges radiation, it is what the wall sees through an opening. A fluid has none.
    pub ambient: Option<Value>,
    pub coupling: Option<Coupling>,
}

/// What makes the surroundings of a wall depend on other walls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coupling {
    /// Radiation from the other walls of its void.
    Cavity,
    /// An index into the fluids.
    Fluid(usize),
}

impl Boundary {
    pub fn is_on_a_face(&self) -> bool {
        self.on.iter().any(|wall| matches!(wall, Wall::Front | Wall::Back))
    }

    pub fn adds(&self) -> bool {
        self.add == Some(true)
    }

    /// What it would take away by replacing an `earlier` boundary, unless the case shows that this is meant.
    pub fn displaced_load(&self, earlier: &Self) -> Option<&'static str> {
        let own = self.condition.exchange().filter(|_| self.add.is_none())?;
        let theirs = earlier.condition.exchange()?;
        if theirs.has_flux() && own.flux.is_none() {
            Some(if earlier.is_power { "power" } else { "flux" })
        } else if theirs.convection.is_some() && own.convection.is_none() {
            Some("convection")
        } else if theirs.radiation.is_some() && own.radiation.is_none() {
            Some("radiation")
        } else {
            None
        }
    }

    /// Whether it does no more than a face without a boundary would.
    pub fn only_insulates(&self) -> bool {
        self.condition
            .exchange()
            .is_some_and(|exchange| !exchange.has_flux() && exchange.surroundings().next().is_none())
    }

    pub fn holds_a_region(&self) -> bool {
        matches!(self.on[..], [Wall::Held(_)])
    }

    /// Only for one that `is_fixed`.
    pub fn fixed_temperature(&self) -> &Value {
        match &self.condition {
            Condition::Temperature(value) => value,
            Condition::Exchange(_) => unreachable!("boundary {:?} fixes no temperature", self.name),
        }
    }

    pub fn is_fixed(&self) -> bool {
        matches!(self.condition, Condition::Temperature(_))
    }
}

impl Exchange {
    fn has_flux(&self) -> bool {
        self.flux.as_ref().is_some_and(|flux| flux.constant() != Some(0.0))
    }

    /// Those of its convection and its radiation.
    pub fn surroundings(&self) -> impl Iterator<Item = &Surroundings> {
        self.convection.iter().chain(&self.radiation)
    }
}

impl Condition {
    pub fn varies_in_time(&self) -> bool {
        self.values().iter().any(|value| value.varies_in_time())
    }

    pub fn exchange(&self) -> Option<&Exchange> {
        if let Self::Exchange(exchange) = self { Some(exchange) } else { None }
    }

    pub fn radiates(&self) -> bool {
        matches!(self, Self::Exchange(exchange) if exchange.radiation.is_some())
    }

    pub fn couplings(&self) -> impl Iterator<Item = Coupling> {
        self.exchange().into_iter().flat_map(Exchange::surroundings).filter_map(|part| part.coupling)
    }

    pub fn is_coupled(&self) -> bool {
        self.couplings().next().is_some()
    }

    pub fn exchanges_radiation(&self) -> bool {
        self.couplings().any(|coupling| coupling == Coupling::Cavity)
    }

    /// The temperature of what its walls see through an opening, if it gives one.
    pub fn seen_through_openings(&self) -> Option<&Value> {
        self.exchange()?.radiation.as_ref()?.ambient.as_ref()
    }

    /// The fluid that it convects to.
    pub fn fluid(&self) -> Option<usize> {
        self.couplings().find_map(|coupling| match coupling {
            Coupling::Fluid(fluid) => Some(fluid),
            Coupling::Cavity => None,
        })
    }

    /// The temperatures that it gives to the wall, or to the wall's surroundings.
    pub fn temperatures(&self) -> Vec<&Value> {
        match self {
            Self::Temperature(value) => vec![value],
            Self::Exchange(exchange) => exchange.surroundings().flat_map(|part| &part.ambient).collect(),
        }
    }

    /// Every value that the condition holds.
    pub fn values(&self) -> Vec<&Value> {
        match self {
            Self::Temperature(value) => vec![value],
            Self::Exchange(exchange) => {
                let of_surroundings =
                    exchange.surroundings().flat_map(|part| once(&part.strength).chain(&part.ambient));
                of_surroundings.chain(&exchange.flux).collect()
            }
        }
    }

    pub(super) fn values_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Self::Temperature(value) => vec![value],
            Self::Exchange(exchange) => {
                let Exchange { flux, convection, radiation } = &mut **exchange;
                let surroundings = convection.iter_mut().chain(radiation);
                surroundings
                    .flat_map(|part| once(&mut part.strength).chain(&mut part.ambient))
                    .chain(flux)
                    .collect()
            }
        }
    }

    /// Whether what it adds to the operator's diagonal can change during a run.
    pub fn coefficient_varies(&self) -> bool {
        let Self::Exchange(exchange) = self else { return false };
        self.radiates()
            || self.is_coupled()
            || self.varies_with_temperature()
            || exchange.convection.as_ref().is_some_and(|part| part.strength.varies_in_time())
    }

    pub fn varies_with_temperature(&self) -> bool {
        // A temperature never does.
        self.exchange().is_some_and(|exchange| {
            let strengths = exchange.surroundings().map(|part| &part.strength);
            strengths.chain(&exchange.flux).any(Value::varies_with_temperature)
        })
    }
}
