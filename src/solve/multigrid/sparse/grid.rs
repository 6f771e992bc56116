//! From the last grid to the first sparse level, which has the same equations for the free nodes alone.

use super::nodes::{Key, Nodes};
use super::table::{Entry, SparseRows};
use crate::backend::Backend;
use crate::backend::matrix::{INVERSE, LEAK, LINKS, Matrix, NEIGHBOURS};
use crate::error::{Error, Result};
use crate::grid::{Span, widen};
use crate::level::Level;
use crate::process::team::Team;

/// Stands for the number of a node that is not solved for.
const HELD: u32 = u32::MAX;

/// A level's nodes, with the links and leaks of the owned ones.
pub struct Equations {
    pub nodes: Nodes,
    pub links: SparseRows,
    pub leaks: Vec<f64>,
}

/// A slab and one more row on each side, on the host. Its nodes are indexed row by row.
struct Slab {
    columns: Span,
    /// The planes of the links.
    planes: Vec<Vec<f64>>,
}

impl Slab {
    /// Visits each neighbour of an owned node that it has a link to, with that link.
    #[inline(always)]
    fn visit_links(&self, index: usize, mut visit: impl FnMut(usize, f64)) {
        let len = self.columns.len;
        let column = index % len;
        let row_start = index - column;
        let shifted = |(di, dj): (isize, isize)| {
            let column = self.columns.wrap(column as isize + di)?;
            Some(row_start.wrapping_add_signed(dj * len as isize) + column)
        };
        for (to, (plane, holder)) in NEIGHBOURS.into_iter().zip(LINKS) {
            if let Some(plane) = self.planes.get(plane)
                && let Some(neighbour) = shifted(to)
                && let Some(holder) = shifted(holder)
                && plane[holder] != 0.0
            {
                visit(neighbour, plane[holder]);
            }
        }
    }
}

/// Joins the links that lead to one node, as they can across a periodic axis of one or two nodes.
fn join_repeats(node: usize, entries: &mut Vec<Entry>, start: usize) {
    for link in entries.split_off(start) {
        match entries[start..].iter_mut().find(|earlier| earlier.node() == link.node()) {
            Some(earlier) => earlier.value += link.value,
            None if link.node() == node => {}
            None => entries.push(link),
        }
    }
}

/// The equations, and where each owned node lies in the slab. Links to fixed nodes become leaks.
pub fn equations<B: Backend>(
    team: &Team,
    level: &Level<B>,
    matrix: &Matrix<B>,
) -> Result<(Equations, Vec<u32>)> {
    let backend = &*level.backend;
    let columns = level.shape.columns;
    let owned = level.shape.rows.clone();
    let rows = if owned.is_empty() { owned.clone() } else { widen(&owned, 1) };
    if rows.len() * columns.len >= HELD as usize / 2 {
        return Err(Error::Input("this geometry has too many nodes for one rank; use more ranks".into()));
    }

    let inverses = matrix.diagonal.read(backend, INVERSE, &rows);
    let inside = 0..(owned.len() * columns.len) as u32;
    let places: Vec<u32> = inside.filter(|&place| inverses[place as usize + columns.len] > 0.0).collect();
    let first_key = owned.start as Key * columns.len as Key;
    let keys = places.iter().map(|&place| first_key + Key::from(place)).collect();
    let mut nodes = Nodes::new(keys, columns.len, &level.partition);
    let mut numbers = vec![HELD; inverses.len()];
    for (node, &place) in places.iter().enumerate() {
        numbers[place as usize + columns.len] = node as u32;
    }
    for j in rows.clone().filter(|j| !owned.contains(j)) {
        let Some(row) = level.partition.span.wrap(j) else { continue };
        let start = (j - rows.start) as usize * columns.len;
        for i in (0..columns.len).filter(|i| inverses[start + i] > 0.0) {
            numbers[start + i] = nodes.number((row * columns.len + i) as Key);
        }
    }
    drop(inverses);

    let count = if matrix.has_corners() { 4 } else { 2 };
    let planes = (0..count).map(|plane| matrix.links.read(backend, plane, &rows)).collect();
    let slab = Slab { columns, planes };
    let can_repeat = [columns, level.partition.span].iter().any(|span| span.periodic && span.len <= 2);
    let links = SparseRows::build(
        team,
        nodes.owned,
        || (),
        |node, (), entries| {
            let start = entries.len();
            slab.visit_links(places[node] as usize + columns.len, |neighbour, value| {
                if numbers[neighbour] != HELD {
                    entries.push(Entry { node: numbers[neighbour], value });
                }
            });
            if can_repeat {
                join_repeats(node, entries, start);
            }
        },
    )?;

    let own_leaks = matrix.diagonal.read(backend, LEAK, &owned);
    let mut leaks = vec![0.0; nodes.owned];
    links.update(team, &mut leaks, |node, row, leak| {
        let place = places[node] as usize;
        *leak = own_leaks[place];
        if row.len() < 2 * count {
            slab.visit_links(place + columns.len, |neighbour, link| {
                if numbers[neighbour] == HELD {
                    *leak += link;
                }
            });
        }
    });
    Ok((Equations { nodes, links, leaks }, places))
}
