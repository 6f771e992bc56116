//! Reads what the plate is made of: `[[material]]` and `[[region]]`.

use std::path::Path;

use super::field::{Entry, Field, Table};
use super::grid::window;
use super::schema;
use crate::case::model::{Dataset, Distribution, Fill, Material, Region};
use crate::case::names::{self, DEFAULT_MATERIAL};
use crate::case::tree::Item;
use crate::case::value::{Quantity, Value};
use crate::case::wording::{quote, suggest};
use crate::error::Result;

pub fn materials(entries: &[Entry], transient: bool) -> Result<Vec<Material>> {
    if entries.is_empty() {
        return Ok(vec![Material {
            name: DEFAULT_MATERIAL.to_owned(),
            conductivity: [1.0; 2],
            capacity: 1.0,
        }]);
    }
    entries.iter().map(|entry| material(entry, transient)).collect()
}

fn material(Entry { name, table }: &Entry, transient: bool) -> Result<Material> {
    let name = name
        .clone()
        .ok_or_else(|| table.missing("name", "where there are several materials, each needs one"))?;
    let field = table.require("conductivity", "52")?;
    let conductivity = match field.node.item {
        Item::List(_) => field.pair("[along x, along y]", Field::positive)?,
        _ => [field.positive()?; 2],
    };
    let density = table.optional("density", Field::positive)?;
    let specific_heat = table.optional("specific_heat", Field::positive)?;
    let capacity = match density.zip(specific_heat) {
        Some((density, specific_heat)) => density * specific_heat,
        None if transient => {
            let key = if density.is_none() { "density" } else { "specific_heat" };
            let cure = format!("a case with [time] needs density and specific_heat for {}", quote(&name));
            return Err(table.missing(key, cure));
        }
        None => 1.0,
    };
    if !capacity.is_normal() {
        let message =
            format!("density × specific_heat of {} is too large or too small; use SI units", quote(&name));
        return Err(table.origin.fault(message));
    }
    Ok(Material { name, conductivity, capacity })
}

pub fn regions(entries: &[Entry], materials: &[Material], folder: &Path) -> Result<Vec<Region>> {
    let materials: Vec<_> = materials.iter().map(|material| material.name.as_str()).collect();
    entries.iter().map(|entry| region(entry, &materials, folder)).collect()
}

fn region(Entry { name, table }: &Entry, materials: &[&str], folder: &Path) -> Result<Region> {
    let fill = match table.get("void") {
        Some(field) if field.flag()? => Some(void(table, &field)?),
        _ => table.optional("material", |field| material_fill(field, materials))?,
    };
    let source = table.optional("source", |field| distribution(field, Quantity::Any, folder))?;
    if fill.is_none() && source.is_none() {
        return Err(table
            .origin
            .fault("this region does nothing; give it a `material`, a `source` or void = true"));
    }
    Ok(Region {
        origin: table.origin.clone(),
        name: name.clone(),
        window: window(table)?,
        condition: table.optional("where", condition)?,
        fill,
        source,
    })
}

/// Checks the rest of a region whose `flag` makes it a void.
fn void(table: &Table, flag: &Field) -> Result<Fill> {
    if let Some(other) = table.get("material").or_else(|| table.get("source")) {
        return Err(flag.conflict(&other, "a void holds nothing, so remove one of them"));
    }
    if let Some(name) = table.get("name")
        && let Some((side, _)) = names::side(name.text()?)
    {
        return Err(
            name.fault(format_args!("of a void cannot be `{side}`, which is a side of the plate; rename it"))
        );
    }
    Ok(Fill::Void)
}

fn material_fill(field: &Field, materials: &[&str]) -> Result<Fill> {
    let name = field.name()?;
    materials.iter().position(|&known| known == name).map(Fill::Material).ok_or_else(|| {
        let cure = match materials {
            [DEFAULT_MATERIAL] => "add a [[material]] with that name".to_owned(),
            _ => suggest(name, materials),
        };
        field.origin().fault(format_args!("no material is named {}; {cure}", quote(name)))
    })
}

fn condition(field: &Field) -> Result<Value> {
    let value = field.value(Quantity::Any)?;
    if value.varies_in_time() {
        return Err(field.fault("cannot use `t`, as regions do not move; write it in x and y alone"));
    }
    Ok(value)
}

/// A value, or a dataset in a file whose path starts from `folder`.
pub fn distribution(field: &Field, quantity: Quantity, folder: &Path) -> Result<Distribution> {
    let Item::Table(_) = field.node.item else { return field.value(quantity).map(Distribution::Value) };
    let table = field.table(&schema::DATASET)?;
    let file = table.require("file", "\"start.h5\"")?;
    let dataset = table.require("dataset", "\"/temperature\"")?;
    if let Some(field) =
        [&file, &dataset].into_iter().find(|f| f.node.as_text().is_some_and(|t| t.contains('\0')))
    {
        return Err(field.fault("must not hold a NUL character"));
    }
    Ok(Distribution::Dataset(Dataset {
        origin: file.origin().later(dataset.origin()).clone(),
        file: folder.join(file.name()?),
        name: dataset.name()?.to_owned(),
    }))
}
