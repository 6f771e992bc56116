//! Between the last grid and the first sparse level, which has the same equations for the free nodes alone.

use super::rows::{BUNDLE, SparseRows};
use crate::backend::cpu::Cpu;
use crate::backend::cpu::field::Field;
use crate::backend::matrix::{INVERSE, LEAK, LINKS, NEIGHBOURS};
use crate::backend::network::{ABSENT, DROPPED, Equations, KEPT, Nonzero, Slab, Subset};
use crate::error::Result;
use crate::grid::{Span, widen};

pub fn mark_free(cpu: &Cpu, slab: &Slab<Cpu>) -> Vec<u8> {
    let mut fates = Vec::with_capacity(slab.census().known);
    for j in slab.shape.rows.clone().chain(slab.ghost_rows()) {
        let inverses = slab.matrix.diagonal.read(cpu, INVERSE, &(j..j + 1));
        fates.extend(inverses.into_iter().map(|inverse| if inverse > 0.0 { KEPT } else { DROPPED }));
    }
    fates
}

/// The links of a slab, with those of the row below and the row above.
struct DenseLinks {
    columns: Span,
    /// The nodes that the slab owns.
    owned: usize,
    planes: Vec<Vec<f64>>,
}

impl DenseLinks {
    fn of(cpu: &Cpu, slab: &Slab<Cpu>) -> Self {
        let owned_rows = &slab.shape.rows;
        let rows = if owned_rows.is_empty() { owned_rows.clone() } else { widen(owned_rows, 1) };
        let count = if slab.matrix.has_corners() { 4 } else { 2 };
        let planes = (0..count).map(|plane| slab.matrix.links.read(cpu, plane, &rows)).collect();
        Self { columns: slab.shape.columns, owned: slab.census().owned, planes }
    }

    /// The slab's node that has an index in the planes.
    #[inline(always)]
    fn node_at(&self, index: usize) -> usize {
        let len = self.columns.len;
        if index < len {
            self.owned + index
        } else if index < len + self.owned {
            index - len
        } else {
            index
        }
    }

    /// Visits each neighbour of an owned node that it has a link to, with that link.
    #[inline(always)]
    fn visit(&self, node: u32, mut visit: impl FnMut(usize, f64)) {
        let len = self.columns.len;
        let column = node as usize % len;
        let row_start = len + node as usize - column;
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
                visit(self.node_at(neighbour), plane[holder]);
            }
        }
    }
}

/// Joins the links from `start` on that lead to one node, and drops those that lead back to their own.
fn join_repeats(node: usize, links: &mut Vec<Nonzero>, start: usize) {
    for link in links.split_off(start) {
        match links[start..].iter_mut().find(|earlier| earlier.node() == link.node()) {
            Some(earlier) => earlier.value += link.value,
            None if link.node() == node => {}
            None => links.push(link),
        }
    }
}

pub fn connect(cpu: &Cpu, slab: &Slab<Cpu>, free: &Subset<Cpu>) -> Result<Equations<Cpu>> {
    let Subset { members, numbers, census } = free;
    let dense = DenseLinks::of(cpu, slab);
    let can_repeat = slab.can_repeat;
    let list_links = |node: usize, _: &mut (), links: &mut Vec<Nonzero>| {
        let start = links.len();
        dense.visit(members[node], |neighbour, value| {
            if numbers[neighbour] != ABSENT {
                links.push(Nonzero { node: numbers[neighbour], value });
            }
        });
        if can_repeat {
            join_repeats(node, links, start);
        }
    };
    let links = SparseRows::build(&cpu.team, census.owned, census.known, || (), list_links)?;

    let own_leaks = slab.matrix.diagonal.read(cpu, LEAK, &slab.shape.rows);
    let mut leaks = vec![0.0; census.known];
    links.update(&cpu.team, &mut leaks, |node, row, leak| {
        *leak = own_leaks[members[node] as usize];
        if row.len() < 2 * dense.planes.len() {
            dense.visit(members[node], |neighbour, link| {
                if numbers[neighbour] == ABSENT {
                    *leak += link;
                }
            });
        }
    });
    Ok(Equations { links, leaks, census: *census })
}

pub fn list_free(cpu: &Cpu, free: &Subset<Cpu>, field: &Field, list: &mut [f64]) {
    let columns = field.shape.columns.len;
    cpu.team.map(list.chunks_mut(BUNDLE).zip(free.members.chunks(BUNDLE)), |(values, members)| {
        let mut row: &[f64] = &[];
        let mut row_start = 0;
        for (value, &member) in values.iter_mut().zip(members) {
            let member = member as usize;
            if member >= row_start + row.len() {
                row = field.row(field.shape.rows.start + (member / columns) as isize);
                row_start = member - member % columns;
            }
            *value = row[member - row_start];
        }
    });
}

pub fn unlist_free(cpu: &Cpu, free: &Subset<Cpu>, list: &[f64], field: &mut Field) {
    let first_row = field.shape.rows.start;
    cpu.for_rows(field, |j, row| {
        let numbers = &free.numbers[(j - first_row) as usize * row.len()..];
        for (value, &number) in row.iter_mut().zip(numbers) {
            *value = if number == ABSENT { 0.0 } else { list[number as usize] };
        }
    });
}
