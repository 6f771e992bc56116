//! The CPU back end: threads over bands of rows, and vectors along them.

mod cycle;
mod field;
mod pass;
mod plan;
mod relax;
mod rows;
pub mod vectors;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use ndarray::Axis;
use pulp::Arch;

use self::cycle::Chain;
use self::field::{Field, PAD, pitch};
use self::pass::Tile;
use self::plan::Plan;
use self::rows::{Form, apply};
use self::vectors::vectorized;
use super::{Backend, Buffer, Pass, Reduction, Shape, Stage, Tally, Workspace};
use crate::error::Result;
use crate::grid::{Place, Rows};
use crate::pattern::Pattern;
use crate::stencil::{Basis, Equation, Rule, Update};
use crate::sum::{Exact, row_dot, size_bits};
use crate::team::Team;

/// Work on fewer nodes than this is not worth waking a thread for.
const GRAIN: usize = 1 << 14;

pub struct Cpu {
    team: Arc<Team>,
    arch: Arch,
    tally: Cell<Tally>,
}

/// Lends `len` doubles of this thread's scratch space, starting on a cache line.
fn with_scratch<R>(len: usize, work: impl FnOnce(&mut [f64]) -> R) -> R {
    thread_local!(static SCRATCH: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) });
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.resize(scratch.len().max(len + 8), 0.0);
        let skip = scratch.as_ptr().addr().wrapping_neg() % 64 / size_of::<f64>();
        work(&mut scratch[skip..skip + len])
    })
}

/// Lends one padded row of zeros.
fn with_row<R>(shape: &Shape, work: impl FnOnce(&mut [f64]) -> R) -> R {
    with_scratch(pitch(shape.columns.len), |row| {
        row.fill(0.0);
        work(row)
    })
}

#[inline(always)]
fn largest(values: &[f64]) -> u64 {
    values.iter().fold(0, |max, &value| max.max(size_bits(value)))
}

fn total(parts: Vec<Reduction>) -> Reduction {
    parts.into_iter().fold(Reduction::default(), |mut total, part| {
        total.sum.merge(&part.sum);
        Reduction { max: total.max.max(part.max), ..total }
    })
}

#[inline(always)]
fn around(x: &Field, j: isize) -> [&[f64]; 3] {
    [x.padded(j - 1), x.padded(j), x.padded(j + 1)]
}

impl Cpu {
    /// With the vector instructions called `vectors`, or else the widest.
    pub fn new(team: Arc<Team>, vectors: Option<&str>) -> Result<Self> {
        Ok(Self { team, arch: vectors::choose(vectors)?, tally: Cell::default() })
    }

    /// The same processor with other threads.
    pub fn with_team(&self, team: Arc<Team>) -> Self {
        Self { team, arch: self.arch, tally: Cell::default() }
    }

    /// The best number of sweeps in a pass over a slab. Deeper passes spare memory but repeat more rows.
    pub fn depth(columns: usize, rows: usize) -> usize {
        let deepest = if columns * rows <= 1 << 19 || rows < 1024 { 24 } else { 48 };
        (rows / 8).clamp(4, deepest)
    }

    /// The rows in each band of a field: a few bands a thread, where there is work enough.
    fn band_height(&self, shape: &Shape) -> usize {
        let (rows, threads) = (shape.rows.len(), self.team.threads());
        let bands = if threads == 1 { 1 } else { threads * (rows / (256 * threads)).clamp(1, 4) };
        rows.div_ceil(bands).max(GRAIN.div_ceil(shape.columns.len))
    }

    fn bands(&self, shape: &Shape) -> impl Iterator<Item = Rows> + use<> {
        let (height, end) = (self.band_height(shape), shape.rows.end);
        shape.rows.clone().step_by(height).map(move |first| first..end.min(first + height as isize))
    }

    /// Changes each owned row of `y`, given that row's number.
    fn for_rows(&self, y: &mut Field, change: impl Fn(isize, &mut [f64]) + Sync) {
        let (height, len) = (self.band_height(&y.shape), y.shape.columns.len);
        self.team.map(y.bands(height), |mut band| {
            band.rows.clone().for_each(|j| change(j, &mut band.padded(j)[PAD..][..len]))
        });
    }
}

impl Backend for Cpu {
    type Field = Field;
    type Plan = Plan;
    type Matrix = Pattern<Equation>;
    type Interpolation = Pattern<Basis>;

    fn health(&self) -> Result<()> {
        Ok(())
    }

    fn compile_seconds(&self) -> f64 {
        0.0
    }

    fn finish(&self) {}

    fn field(&self, shape: &Shape) -> Result<Field> {
        Field::new(shape)
    }

    fn buffer(&self, len: usize) -> Buffer {
        Box::new(vec![0.0; len])
    }

    fn read(&self, field: &Field, rows: Rows, values: &mut [f64]) {
        rows.zip(values.chunks_exact_mut(field.shape.columns.len))
            .for_each(|(j, row)| row.copy_from_slice(field.row(j)));
    }

    fn write(&self, field: &mut Field, rows: Rows, values: &[f64]) {
        rows.zip(values.chunks_exact(field.shape.columns.len))
            .for_each(|(j, row)| field.row_mut(j).copy_from_slice(row));
    }

    fn gather(&self, field: &Field, places: &[Place]) -> Vec<f64> {
        places.iter().map(|&(i, j)| field.row(j)[i]).collect()
    }

    fn scatter(&self, field: &mut Field, places: &[Place], values: &[f64]) {
        places.iter().zip(values).for_each(|(&(i, j), &value)| field.row_mut(j)[i] = value);
    }

    fn clear(&self, field: &mut Field) {
        self.for_rows(field, |_, row| row.fill(0.0));
    }

    fn copy(&self, to: &mut Field, from: &Field) {
        self.for_rows(to, |j, row| row.copy_from_slice(from.row(j)));
    }

    fn plan(&self, updates: &Pattern<Update>, rule: Rule, depth: usize, _loaded: bool) -> Plan {
        Plan::new(updates, rule, depth, vectors::lanes(self.arch))
    }

    fn sweep(
        &self,
        plan: &Plan,
        pass: &Pass,
        load: Option<&Field>,
        from: &Field,
        to: &mut Field,
        poll: &mut dyn FnMut(),
    ) {
        // Strips are tasks already. Cutting them into bands repeats rows, so it is done only to feed the threads.
        let (rows, threads) = (pass.rows.len(), self.team.threads());
        let most = (rows * plan.columns.len * pass.sweeps / (8 * GRAIN)).min(rows / pass.sweeps).max(1);
        let bands = match plan.strips.len() {
            strips if strips % threads == 0 || strips >= 8 * threads => 1,
            _ => threads.min(most),
        };
        let height = rows.div_ceil(bands).max(1);
        let mut view = to.view_mut(&pass.rows);
        let mut tasks = Vec::new();
        for (mut rest, first) in
            view.axis_chunks_iter_mut(Axis(0), height).zip(pass.rows.clone().step_by(height))
        {
            for strip in &plan.strips {
                let (part, others) = rest.split_at(Axis(1), strip.output.len());
                tasks.push((
                    Tile { plan, strip, pass, rows: first..first + part.nrows() as isize, load, from },
                    part,
                ));
                rest = others;
            }
        }
        let arch = self.arch;
        let tallies = self.team.map_polling(tasks, poll, |(tile, to), poll| {
            with_scratch(tile.scratch_len(), |scratch| {
                vectorized!(arch, |simd| tile.sweep(simd, to, scratch, poll))
            })
        });
        self.tally.set(tallies.into_iter().fold(self.tally.get(), Tally::merged));
    }

    fn write_edge(&self, field: &mut Field, rows: Rows, values: &[f64]) {
        self.write(field, rows, values);
    }

    fn fence(&self) {}

    fn take_tally(&self) -> Tally {
        self.tally.take()
    }

    fn matrix(&self, equations: &Pattern<Equation>) -> Self::Matrix {
        equations.clone()
    }

    fn interpolation(&self, bases: &Pattern<Basis>) -> Self::Interpolation {
        bases.clone()
    }

    fn combine(&self, y: &mut Field, x: &Field, beta: f64) {
        let arch = self.arch;
        self.for_rows(y, |j, y| {
            vectorized!(arch, |_| for (y, x) in y.iter_mut().zip(x.row(j)) {
                *y = beta.mul_add(*y, *x);
            })
        });
    }

    fn dot(&self, x: &Field, y: &Field) -> Reduction {
        let arch = self.arch;
        total(self.team.map(self.bands(&x.shape), |rows| {
            let mut part = Reduction::default();
            vectorized!(arch, |_| for j in rows {
                part.sum.add(row_dot(x.row(j), y.row(j)));
                part.max = part.max.max(largest(x.row(j)));
            });
            part
        }))
    }

    fn residual(&self, a: &Self::Matrix, b: &Field, x: &Field, r: &mut Field) -> Reduction {
        let (arch, columns) = (self.arch, x.shape.columns);
        total(self.team.map(r.bands(self.band_height(&x.shape)), |mut r| {
            let mut part = Reduction::default();
            with_row(&x.shape, |noise| {
                vectorized!(arch, |simd| for (j, line) in a.lines(r.rows.clone()) {
                    apply(simd, Form::Residual, line, columns, around(x, j), b.padded(j), r.padded(j));
                    apply(simd, Form::Rounding, line, columns, around(x, j), b.padded(j), noise);
                    let r = &r.padded(j)[PAD..][..columns.len];
                    part.sum.add(row_dot(r, r));
                    for (&r, &noise) in r.iter().zip(&noise[PAD..]) {
                        part.max = part.max.max(if r.abs() <= noise { 0 } else { size_bits(r) });
                    }
                })
            });
            part
        }))
    }

    fn energy(&self, a: &Self::Matrix, p: &Field) -> Reduction {
        let (arch, columns) = (self.arch, p.shape.columns);
        total(self.team.map(self.bands(&p.shape), |rows| {
            let mut part = Reduction::default();
            with_row(&p.shape, |product| {
                vectorized!(arch, |simd| for (j, line) in a.lines(rows) {
                    apply(simd, Form::Product, line, columns, around(p, j), p.padded(j), product);
                    part.sum.add(row_dot(p.row(j), &product[PAD..][..columns.len]));
                    part.max = part.max.max(largest(p.row(j)));
                })
            });
            part
        }))
    }

    fn advance(&self, a: &Self::Matrix, alpha: f64, p: &Field, x: &mut Field, r: &mut Field) -> Exact {
        let (arch, columns, height) = (self.arch, p.shape.columns, self.band_height(&p.shape));
        let parts = self.team.map(x.bands(height).zip(r.bands(height)), |(mut x, mut r)| {
            let mut part = Reduction::default();
            with_row(&p.shape, |product| {
                vectorized!(arch, |simd| for (j, line) in a.lines(x.rows.clone()) {
                    apply(simd, Form::Product, line, columns, around(p, j), p.padded(j), product);
                    let (x, r) = (&mut x.padded(j)[PAD..], &mut r.padded(j)[PAD..][..columns.len]);
                    for ((x, p), (r, product)) in
                        x.iter_mut().zip(p.row(j)).zip(r.iter_mut().zip(&product[PAD..]))
                    {
                        (*x, *r) = (alpha.mul_add(*p, *x), (-alpha).mul_add(*product, *r));
                    }
                    part.sum.add(row_dot(r, r));
                })
            });
            part
        });
        total(parts).sum
    }

    fn descend(&self, stage: &Stage<Self>, b: &Field, _: &mut Workspace<Self>, coarse: &mut Field) {
        let (arch, height) =
            (self.arch, self.band_height(&b.shape).div_ceil(1 + usize::from(stage.coarsening.y.halved)));
        self.team.map(coarse.bands(height), |mut band| {
            with_scratch(Chain::scratch_len(stage), |scratch| {
                vectorized!(arch, |simd| Chain::new(stage, b, scratch).descend(simd, &mut band));
            });
        });
    }

    fn ascend(
        &self,
        stage: &Stage<Self>,
        b: &Field,
        coarse: &Field,
        work: &mut Workspace<Self>,
        measure: bool,
    ) -> Exact {
        let arch = self.arch;
        let parts = self.team.map(work.x.bands(self.band_height(&b.shape)), |mut band| {
            with_scratch(Chain::scratch_len(stage), |scratch| {
                let sum = vectorized!(arch, |simd| Chain::new(stage, b, scratch)
                    .ascend(simd, coarse, &mut band, measure));
                Reduction { sum, max: 0 }
            })
        });
        total(parts).sum
    }
}
