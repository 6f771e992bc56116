//! Reads `[[boundary]]`.

use std::collections::{HashMap, HashSet};

use super::field::{Entry, Field, Table};
use super::grid::window;
use super::schema;
use crate::case::model::{Boundary, Condition, Exchange, Fill, Region, Surroundings, Wall};
use crate::case::names::{self, SIDES};
use crate::case::value::Quantity;
use crate::case::wording::{quote, suggest};
use crate::error::Result;
use crate::grid::Grid;

/// `temperature` is the range that this case's temperatures keep to.
pub fn boundaries(
    entries: &[Entry],
    grid: &Grid,
    regions: &[Region],
    temperature: Quantity,
) -> Result<Vec<Boundary>> {
    let by_name =
        regions.iter().enumerate().filter_map(|(i, region)| Some((region.name.as_deref()?, i))).collect();
    let walls = Walls { grid, regions, by_name };
    let boundary = |Entry { name, table }: &Entry| {
        Ok(Boundary {
            origin: table.origin.clone(),
            on: walls.all(&table.require("on", "\"left\"")?)?,
            // Any entry with `on` has a name.
            name: name.clone().unwrap_or_default(),
            window: window(table)?,
            condition: condition(table, temperature)?,
        })
    };
    entries.iter().map(boundary).collect()
}

/// What `on` may name.
struct Walls<'a> {
    grid: &'a Grid,
    regions: &'a [Region],
    by_name: HashMap<&'a str, usize>,
}

impl Walls<'_> {
    fn all(&self, on: &Field) -> Result<Vec<Wall>> {
        let mut seen = HashSet::new();
        let mut walls = Vec::new();
        for item in on.items() {
            let word = item.name()?;
            let (name, wall) = match names::side(word) {
                Some((name, side)) => (name, self.side(&item, name, side)?),
                None => (word, self.void(&item, word)?),
            };
            if !seen.insert(name) {
                return Err(item.fault(format_args!("names {} twice; remove one", quote(name))));
            }
            walls.push(wall);
        }
        if walls.is_empty() { Err(on.fault("is empty; name a side or a void")) } else { Ok(walls) }
    }

    fn side(&self, item: &Field, name: &str, side: Wall) -> Result<Wall> {
        let (label, axis) = match side {
            Wall::Left | Wall::Right => ("x", self.grid.x),
            _ => ("y", self.grid.y),
        };
        if axis.periodic {
            return Err(item.fault(format_args!(
                "names `{name}`, but a plate that is periodic in {label} has no such side; \
                 remove it here, or {label} from `grid.periodic`"
            )));
        }
        Ok(side)
    }

    fn void(&self, item: &Field, name: &str) -> Result<Wall> {
        let is_void = |region: &Region| region.fill == Some(Fill::Void);
        match self.by_name.get(name) {
            Some(&index) if is_void(&self.regions[index]) => Ok(Wall::Void(index)),
            Some(_) => Err(item.fault(format_args!(
                "names the region {}, which is not a void and so has no wall; \
                 name a side or a region with void = true",
                quote(name)
            ))),
            None => {
                let voids = self.regions.iter().filter(|region| is_void(region));
                let voids = voids.filter_map(|region| region.name.as_deref());
                let known: Vec<_> = SIDES.iter().map(|(side, _)| *side).chain(voids).collect();
                let cure = suggest(name, &known);
                let name = quote(name);
                Err(item.fault(format_args!("names {name}, which is neither a side nor a void; {cure}")))
            }
        }
    }
}

fn condition(table: &Table, temperature: Quantity) -> Result<Condition> {
    let exchange = ["flux", "convection", "radiation"].into_iter().find_map(|key| table.get(key));
    match (table.get("temperature"), exchange) {
        (Some(fixed), None) => fixed.value(temperature).map(Condition::Temperature),
        (None, Some(_)) => Ok(Condition::Exchange(Box::new(Exchange {
            flux: table.optional("flux", |field| field.value(Quantity::Any))?,
            convection: table.optional("convection", |field| convection(field, temperature))?,
            radiation: table.optional("radiation", |field| radiation(field, temperature))?,
        }))),
        (Some(fixed), Some(other)) => {
            Err(fixed.conflict(&other, "a fixed temperature decides the heat flow, so remove one of them"))
        }
        (None, None) => Err(table.origin.fault(
            "this boundary has no condition; give it a `temperature`, `flux`, `convection` or `radiation`, \
             or flux = 0 to insulate it",
        )),
    }
}

fn convection(field: &Field, temperature: Quantity) -> Result<Surroundings> {
    let table = field.table(&schema::CONVECTION)?;
    let strength = match (table.get("coefficient"), table.get("resistance")) {
        (Some(coefficient), None) => coefficient.value(Quantity::Coefficient)?,
        (None, Some(resistance)) => resistance.value(Quantity::Resistance)?,
        (Some(coefficient), Some(resistance)) => {
            return Err(coefficient.conflict(&resistance, "each is the other's reciprocal, so give only one"));
        }
        (None, None) => {
            return Err(table.missing("coefficient", "give it, or its reciprocal as `resistance`"));
        }
    };
    Ok(Surroundings { strength, ambient: table.require("ambient", "20")?.value(temperature)? })
}

fn radiation(field: &Field, temperature: Quantity) -> Result<Surroundings> {
    let table = field.table(&schema::RADIATION)?;
    Ok(Surroundings {
        strength: table.require("emissivity", "0.8")?.value(Quantity::Emissivity)?,
        ambient: table.require("ambient", "20")?.value(temperature)?,
    })
}
