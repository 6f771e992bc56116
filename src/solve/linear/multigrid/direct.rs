//! The exact solve on the coarsest grid.

use super::elimination::{Conductor, Elimination};
use crate::backend::Backend;
use crate::backend::matrix::{LEAK, Matrix, STORED};
use crate::grid::Span;
use crate::level::Level;

/// A node's `STORED` links, and then its leak.
type NodeEquation = [f64; STORED.len() + 1];

pub struct Direct {
    /// Each node's place in the order of elimination.
    order: Vec<usize>,
    elimination: Elimination,
}

/// An index's place along its axis. A periodic axis is taken from both ends, to keep its seam in the band.
fn place(span: Span, index: usize) -> usize {
    if span.periodic { (2 * index).min(2 * (span.len - 1 - index) + 1) } else { index }
}

impl Direct {
    /// Whether a grid takes no more than a few milliseconds to factorise.
    pub fn is_cheap(columns: Span, rows: Span) -> bool {
        let band = (columns.len.min(rows.len) + 1) * if columns.periodic || rows.periodic { 2 } else { 1 };
        let nodes = columns.len * rows.len;
        nodes <= 4500 && nodes * band * band <= 5_000_000
    }

    /// Every rank gathers the whole matrix. Collective.
    pub fn of<B: Backend>(level: &Level<B>, matrix: &Matrix<B>) -> Self {
        let owned = &level.shape.rows;
        let links = (0..STORED.len()).map(|plane| matrix.links.read(&level.backend, plane, owned));
        let planes: Vec<Vec<f64>> =
            links.chain([matrix.diagonal.read(&level.backend, LEAK, owned)]).collect();
        let mine: Vec<NodeEquation> =
            (0..planes[0].len()).map(|node| std::array::from_fn(|k| planes[k][node])).collect();
        Self::factorise(level.shape.columns, level.partition.span, &level.comm.concatenate(&mine))
    }

    /// From every node's coefficients, row by row.
    fn factorise(columns: Span, rows: Span, matrix: &[NodeEquation]) -> Self {
        let turn = |i, j| {
            let across = place(columns, i);
            let up = place(rows, j);
            if columns.len <= rows.len { up * columns.len + across } else { across * rows.len + up }
        };
        let nodes = || (0..rows.len).flat_map(|j| (0..columns.len).map(move |i| (i, j)));
        let order: Vec<usize> = nodes().map(|(i, j)| turn(i, j)).collect();
        let mut conductors = Vec::new();
        let mut leaks = vec![0.0; order.len()];
        for ((i, j), &[ref links @ .., leak]) in nodes().zip(matrix) {
            let own = turn(i, j);
            leaks[own] = leak;
            for ((di, dj), &link) in STORED.into_iter().zip(links) {
                if let Some(column) = columns.wrap(i as isize + di)
                    && let Some(row) = rows.wrap(j as isize + dj)
                    && turn(column, row) != own
                {
                    let other = turn(column, row);
                    conductors.push(Conductor { ends: [own.min(other), own.max(other)], link });
                }
            }
        }
        Self { order, elimination: Elimination::new(&conductors, leaks) }
    }

    /// A⁻¹ b, both row by row.
    fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut loads = vec![0.0; b.len()];
        for (&turn, &value) in self.order.iter().zip(b) {
            loads[turn] = value;
        }
        let x = self.elimination.solve(loads);
        self.order.iter().map(|&turn| x[turn]).collect()
    }

    /// x ← A⁻¹ b. Every rank gathers all of b and keeps its own rows of x.
    pub fn solve_on<B: Backend>(&self, level: &Level<B>, b: &B::Field, x: &mut B::Field) {
        let rows = level.shape.rows.clone();
        let columns = level.shape.columns.len;
        let mut owned = vec![0.0; rows.len() * columns];
        level.backend.read(b, rows.clone(), &mut owned);
        let solution = self.solve(&level.comm.concatenate(&owned));
        level.backend.write(x, rows.clone(), &solution[rows.start as usize * columns..][..owned.len()]);
    }
}
