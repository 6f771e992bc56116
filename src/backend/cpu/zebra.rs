//! The two halves of a V-cycle with zebra line smoothing. solve/linear/multigrid/lines.rs has the equations.
//!
//! A thread takes a few rows at a time through all the steps of one half, so that they stay in its cache. The second
//! half repeats the first step of pre-smoothing instead of reading back its result.

use pulp::Simd;

use super::Cpu;
use super::field::{Field, PAD, RowBand, pitch};
use super::lines::solve_lines;
use super::rows::{Form, Operands, apply};
use crate::backend::matrix::{Colour, GeometricLevel, LineFactors, ZEBRA_STEPS};
use crate::base::grid::reproducible_sum::{Exact, row_dot};
use crate::base::grid::{Rows, chunks, widen};

/// The rows that are taken at a time. With those that are needed around them, there are 16 of each colour.
const HEIGHT: usize = 32 - 2 * ZEBRA_STEPS;
const HELD: usize = HEIGHT + 2 * ZEBRA_STEPS;

pub struct Zebra<'a> {
    geometric: &'a GeometricLevel<Cpu>,
    factors: &'a LineFactors<Cpu>,
    b: &'a Field,
    pitch: usize,
    /// Some padded rows of x, and the number of the first.
    x: &'a mut [f64],
    first: isize,
    /// The residuals of one colour's rows, and then the changes to those rows.
    changes: &'a mut [f64],
}

/// x ← x + `change`.
#[inline(always)]
fn add(x: &mut [f64], change: &[f64]) {
    for (value, change) in x.iter_mut().zip(change) {
        *value += change;
    }
}

/// Row `j` of some padded rows that start with number `first`, and the rows below and above it.
#[inline(always)]
fn around(x: &[f64], pitch: usize, first: isize, j: isize) -> [&[f64]; 3] {
    [j - 1, j, j + 1].map(|j| &x[(j - first) as usize * pitch..][..pitch])
}

impl<'a> Zebra<'a> {
    pub fn scratch_len(b: &Field) -> usize {
        2 * HELD * pitch(b.shape.columns.len)
    }

    pub fn new(
        geometric: &'a GeometricLevel<Cpu>,
        factors: &'a LineFactors<Cpu>,
        b: &'a Field,
        scratch: &'a mut [f64],
    ) -> Self {
        let (x, changes) = scratch.split_at_mut(scratch.len() / 2);
        Self { geometric, factors, b, pitch: pitch(b.shape.columns.len), x, first: 0, changes }
    }

    /// Row `j` of x, without its padding.
    #[inline(always)]
    fn row(&mut self, j: isize) -> &mut [f64] {
        &mut self.x[(j - self.first) as usize * self.pitch + PAD..][..self.b.shape.columns.len]
    }

    /// Those of some `rows` that exist and have a `colour`.
    fn coloured(&self, rows: Rows, colour: Colour) -> Vec<isize> {
        let GeometricLevel { matrix, coarsening, .. } = self.geometric;
        rows.filter(|&j| matrix.has_row(j) && Colour::of_row(coarsening.y, j) == colour).collect()
    }

    /// x ← x + T⁻¹ r in some `rows`, whose residuals r are in `changes`.
    #[inline(always)]
    fn add_solutions(&mut self, rows: &[isize]) {
        solve_lines(self.factors, rows, self.changes);
        let len = self.b.shape.columns.len;
        for (j, change) in rows.iter().zip(self.changes.chunks_exact(self.pitch)) {
            add(&mut self.x[(j - self.first) as usize * self.pitch + PAD..][..len], &change[PAD..]);
        }
    }

    /// Takes the first step from x = 0, whose residual is b, wherever the later steps for some `rows` will need it.
    #[inline(always)]
    fn start(&mut self, rows: &Rows) {
        let held = widen(rows, ZEBRA_STEPS);
        self.first = held.start;
        self.x[..held.len() * self.pitch].fill(0.0);
        let rows = self.coloured(held, Colour::Coarse);
        for (&j, residual) in rows.iter().zip(self.changes.chunks_exact_mut(self.pitch)) {
            residual.copy_from_slice(self.b.padded(j));
        }
        self.add_solutions(&rows);
    }

    /// x ← x + T⁻¹ (b − A x) in those of some `rows` that have a `colour`.
    #[inline(always)]
    fn relax<S: Simd>(&mut self, simd: S, rows: Rows, colour: Colour) {
        let rows = self.coloured(rows, colour);
        for (&j, residual) in rows.iter().zip(self.changes.chunks_exact_mut(self.pitch)) {
            let operands = Operands {
                x: around(self.x, self.pitch, self.first, j),
                b: self.b.padded(j),
                upcoming: self.factors.to_next.address(j),
            };
            apply(simd, Form::Residual, &self.geometric.matrix, j, operands, residual);
        }
        self.add_solutions(&rows);
    }

    /// Fills a band of the coarse grid with the residual after pre-smoothing.
    #[inline(always)]
    pub fn smooth_and_restrict<S: Simd>(&mut self, simd: S, coarse: &mut RowBand) {
        let y = self.geometric.coarsening.y;
        let fine_rows = y.child(coarse.rows.start)..y.child(coarse.rows.end - 1) + 1;
        for rows in chunks(&fine_rows, HEIGHT) {
            self.start(&rows);
            self.relax(simd, widen(&rows, 1), Colour::Fine);
            for j in self.coloured(rows, Colour::Coarse) {
                let operands = Operands::new(around(self.x, self.pitch, self.first, j), self.b.padded(j));
                apply(simd, Form::Residual, &self.geometric.matrix, j, operands, coarse.padded(y.parent(j)));
            }
        }
    }

    /// Fills a band of x with the corrected and smoothed solution. Gives b · x if `measure`.
    #[inline(always)]
    pub fn prolong_and_smooth<S: Simd>(
        &mut self,
        simd: S,
        coarse: &Field,
        x: &mut RowBand,
        measure: bool,
    ) -> Exact {
        let y = self.geometric.coarsening.y;
        let mut sum = Exact::default();
        for rows in chunks(&x.rows, HEIGHT) {
            self.start(&rows);
            for j in self.coloured(widen(&rows, ZEBRA_STEPS), Colour::Coarse) {
                add(self.row(j), coarse.row(y.parent(j)));
            }
            self.relax(simd, widen(&rows, 1), Colour::Fine);
            self.relax(simd, rows.clone(), Colour::Coarse);
            for j in rows {
                let b = self.b.row(j);
                let smoothed = self.row(j);
                x.padded(j)[PAD..][..b.len()].copy_from_slice(smoothed);
                if measure {
                    sum.add(row_dot(b, smoothed));
                }
            }
        }
        sum
    }
}
