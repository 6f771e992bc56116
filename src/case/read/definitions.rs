//! Reads `[parameters]` and `[[table]]`, which give names to expressions.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use ndarray::Array2;

use super::keyed::{Entry, Keyed, Section};
use super::schema;
use crate::case::arrays::{Shelf, TableFile};
use crate::case::expr::{Definition, Scope};
use crate::case::table::{Between, Tabulated, csv};
use crate::case::tree::{Item, Located};
use crate::case::wording::{quote, show};
use crate::error::{Context, Result};

const MAX_TABLE_BYTES: u64 = 64 << 20;

pub fn definitions(root: &Located, shelf: Shelf) -> Result<(Scope, Vec<TableFile>)> {
    let mut scope = parameters(root)?;
    let mut files = Vec::new();
    let mut tables = Vec::new();
    for Entry { name, table } in Section::root(root, &scope)?.list("table", &schema::TABLE)? {
        let name = name.ok_or_else(|| table.missing("name", "expressions call a table by it"))?;
        let points = match (table.get("points"), table.get("file")) {
            (Some(points), Some(file)) => return Err(points.conflict(&file, "give only one")),
            (None, Some(file)) => {
                let file = table_file(&name, &table, &file, shelf)?;
                files.push(file.clone());
                file.points
            }
            _ => inline_points(&table)?,
        };
        tables.push((name, table.origin.clone(), tabulated(&table, points)?));
    }
    for (name, origin, table) in tables {
        let refusal =
            |cause| origin.fault(format_args!("the table's name {} {cause}; rename it", quote(&name)));
        scope.define(&name, Definition::Table(Arc::new(table))).map_err(refusal)?;
    }
    Ok((scope, files))
}

/// Each may use those before it.
fn parameters(root: &Located) -> Result<Scope> {
    let mut scope = Scope::default();
    let Some(table) = root.get("parameters") else { return Ok(scope) };
    let Item::Table(entries) = &table.item else {
        return Err(table
            .origin
            .fault("`parameters` must be a table of names and numbers, under [parameters]"));
    };
    for (name, node) in entries {
        let value = Keyed { key: format!("parameters.{name}"), node, scope: &scope }.number()?;
        let refusal = |cause| {
            node.origin.fault(format_args!("the parameter's name {} {cause}; rename it", quote(name)))
        };
        scope.define(name, Definition::Parameter(value)).map_err(refusal)?;
    }
    Ok(scope)
}

/// Turns points that only fall around. Otherwise gives the index of the first that is out of order, and why.
fn put_in_order(points: &mut [[f64; 2]]) -> Result<(), (usize, String)> {
    if points.is_sorted_by(|a, b| a[0] > b[0]) {
        points.reverse();
    }
    for index in 1..points.len() {
        let [before, _] = points[index - 1];
        let [argument, _] = points[index];
        if argument < before {
            return Err((
                index,
                format!("the arguments must rise, but {} follows {}", show(argument), show(before)),
            ));
        }
        if index > 1 && argument == points[index - 2][0] {
            return Err((
                index,
                format!("the argument {} comes three times; twice makes a jump", show(argument)),
            ));
        }
    }
    Ok(())
}

fn inline_points(table: &Section) -> Result<Vec<[f64; 2]>> {
    let field = table.require("points", "[[0, 1.5], [200, 0.7]]")?;
    if let Some(columns) = table.get("columns") {
        return Err(columns.conflict(&field, "only a `file` has columns"));
    }
    let items: Vec<Keyed> = field.items().collect();
    let date = |item: &Keyed| csv::moment(item.node.as_list().first()?.as_text()?).map(|(moment, _)| moment);
    let first_date = date(items.first().ok_or_else(|| field.fault("is empty; give it a point"))?);
    let point = |item: &Keyed| {
        let [argument, value] = item.pair("[argument, value]", |part| Ok(part.clone()))?;
        match (first_date, date(item)) {
            (Some(first), Some(date)) => Ok([date.duration_since(first).as_secs_f64(), value.number()?]),
            (None, None) => Ok([argument.number()?, value.number()?]),
            _ => Err(item.fault("has both dates and numbers for arguments; give one kind")),
        }
    };
    let mut points = items.iter().map(point).collect::<Result<Vec<_>>>()?;
    put_in_order(&mut points)
        .map_err(|(index, cause)| items[index].fault(format_args!("is out of order: {cause}")))?;
    Ok(points)
}

fn table_file(name: &str, table: &Section, file: &Keyed, shelf: Shelf) -> Result<TableFile> {
    let array = shelf.arrays.get(file.name()?);
    let path = shelf.folder.join(file.name()?);
    let points = if let Some(loans) = shelf.loans {
        let lent = loans.tables.iter().find(|other| other.name == name);
        lent.map_or(vec![[0.0; 2]], |other| other.points.clone())
    } else if let Some(array) = array {
        points_of(array, file)?
    } else {
        points_in(&path, table, file)?
    };
    let path = if array.is_some() { None } else { Some(path) };
    Ok(TableFile { name: name.to_owned(), origin: file.origin().clone(), path, points })
}

fn points_of(array: &Array2<f64>, file: &Keyed) -> Result<Vec<[f64; 2]>> {
    let refusal = |cause: &str| file.origin().error(format_args!("the table's array {cause}"));
    if array.ncols() != 2 || array.is_empty() {
        let shape = array.shape();
        return Err(refusal(&format!(
            "has the shape {shape:?}, but needs a row [argument, value] for each point"
        )));
    }
    if let Some(index) = array.iter().position(|number| !number.is_finite()) {
        return Err(refusal(&format!("is not finite in row {}", index / 2)));
    }
    let mut points: Vec<[f64; 2]> = array.rows().into_iter().map(|row| [row[0], row[1]]).collect();
    put_in_order(&mut points)
        .map_err(|(row, cause)| refusal(&format!("is out of order in row {row}: {cause}")))?;
    Ok(points)
}

fn points_in(path: &Path, table: &Section, file: &Keyed) -> Result<Vec<[f64; 2]>> {
    let columns = table.optional("columns", |field| match &field.items().collect::<Vec<_>>()[..] {
        [argument, value] => Ok([argument.name()?, value.name()?]),
        _ => Err(field.must_be("two names from the file's header: the argument's, and the value's")),
    })?;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|opened| opened.take(MAX_TABLE_BYTES + 1).read_to_end(&mut bytes))
        .or_input(|| format!("{}: cannot read the table in {}", file.origin(), path.display()))?;
    let refusal = |line: Option<u64>, cause: &str| {
        let line = line.map_or(String::new(), |line| format!(", line {line}"));
        file.origin().error(format_args!("{}{line}: {cause}", path.display()))
    };
    if bytes.len() as u64 > MAX_TABLE_BYTES {
        return Err(refusal(None, &format!("a table may hold at most {} MiB", MAX_TABLE_BYTES >> 20)));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let rows = csv::rows(&text, columns).map_err(|fault| refusal(fault.line, &fault.cause))?;
    let mut points: Vec<[f64; 2]> = rows.iter().map(|row| row.point).collect();
    put_in_order(&mut points).map_err(|(index, cause)| refusal(Some(rows[index].line), &cause))?;
    Ok(points)
}

fn tabulated(table: &Section, points: Vec<[f64; 2]>) -> Result<Tabulated> {
    let ways = [("linear", Between::Linear), ("hold", Between::Hold)];
    let between = table.optional("between", |field| field.word(&ways))?.unwrap_or(Between::Linear);
    let first = points[0][0];
    let last = points[points.len() - 1][0];
    let period = table.optional("period", |field| {
        let wanted = format_args!("positive, and at least the {} that the points span", show(last - first));
        field.number_that(wanted, |period| period > 0.0 && period >= (last - first) * (1.0 - 1e-12))
    })?;
    Ok(Tabulated::new(points, between, period))
}
