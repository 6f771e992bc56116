//! Reads `[grid]`, and the positions and ranges on it.

use super::field::{Entry, Field, Table};
use crate::case::model::{Probe, Window};
use crate::case::origin::Origin;
use crate::case::wording::{quote, show};
use crate::error::Result;
use crate::grid::{Axis, Grid, SAME_PLACE};

/// The most nodes along one axis.
const MAX_NODES: usize = i32::MAX as usize;

const ALONG_AXES: &str = "[along x, along y]";

/// The grid, and where its nodes were given.
pub fn grid(table: &Table) -> Result<(Grid, Origin)> {
    let nodes =
        table.get("nodes").ok_or_else(|| table.missing("nodes", "under [grid], write nodes = [101, 101]"))?;
    let counts = nodes.pair(ALONG_AXES, node_count)?;
    let size = table.optional("size", |field| field.pair(ALONG_AXES, Field::positive))?;
    let origin = table.optional("origin", |field| field.pair("[x, y]", Field::number))?;
    let mut periodic = [false; 2];
    if let Some(field) = table.get("periodic") {
        for item in field.items() {
            periodic[item.word(&[("x", 0), ("y", 1)])?] = true;
        }
    }
    let [x, y] = [0, 1].map(|i| Axis {
        nodes: counts[i],
        origin: origin.map_or(0.0, |origin| origin[i]),
        size: size.map_or((counts[i] - 1) as f64, |size| size[i]),
        periodic: periodic[i],
    });

    if let Some((name, axis)) = [("x", x), ("y", y)].into_iter().find(|(_, axis)| !is_resolved(axis)) {
        let given = ["size", "origin"].into_iter().filter_map(|key| table.get(key));
        return Err(given.fold(nodes.origin(), |last, field| last.later(field.origin())).fault(
            format_args!(
                "a spacing of {} from {name} = {} does not give distinct, finite positions; \
             change `grid.size` or `grid.origin`",
                show(axis.spacing()),
                show(axis.origin)
            ),
        ));
    }
    Ok((Grid { x, y }, nodes.origin().clone()))
}

fn node_count(field: &Field) -> Result<usize> {
    let holds = |count: f64| count.fract() == 0.0 && (2.0..=MAX_NODES as f64).contains(&count);
    Ok(field.number_that(format_args!("whole numbers from 2 to {MAX_NODES}"), holds)? as usize)
}

/// Whether the nodes have finite positions that floating point tells apart.
fn is_resolved(axis: &Axis) -> bool {
    let end = axis.node(axis.cells());
    axis.spacing().is_normal()
        && end.is_finite()
        && axis.node(0) < axis.node(1)
        && axis.node(axis.cells() - 1) < end
}

/// The `x` and `y` ranges of a region or a boundary.
pub fn window(table: &Table) -> Result<Window> {
    Ok(Window { x: table.optional("x", range)?, y: table.optional("y", range)? })
}

fn range(field: &Field) -> Result<[f64; 2]> {
    let [low, high] = field.pair("[from, to]", Field::number)?;
    if low > high {
        return Err(field.fault(format_args!(
            "must run from low to high; write [{}, {}]",
            show(high),
            show(low)
        )));
    }
    Ok([low, high])
}

pub fn probe(Entry { name, table }: &Entry, grid: &Grid) -> Result<Probe> {
    let name = name.clone().ok_or_else(|| table.missing("name", "every probe needs one"))?;
    let field = table.require("at", "[0.5, 0.5]")?;
    let at = field.pair("[x, y]", Field::number)?;
    for (label, axis, position) in [("x", grid.x, at[0]), ("y", grid.y, at[1])] {
        if !(-SAME_PLACE..=axis.cells() as f64 + SAME_PLACE).contains(&axis.in_cells(position)) {
            return Err(field.origin().fault(format_args!(
                "probe {} is outside the plate at {label} = {}; move it to between {} and {}",
                quote(&name),
                show(position),
                show(axis.origin),
                show(axis.node(axis.cells()))
            )));
        }
    }
    Ok(Probe { origin: field.origin().clone(), name, at })
}
