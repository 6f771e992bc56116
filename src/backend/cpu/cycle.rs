//! The two halves of a V-cycle on one grid, each in a single pass over memory.
//!
//! Rows stream through a chain of rings, one for each smoothing step. The way up smooths from zero again
//! rather than reading back what the way down found: arithmetic is cheaper than memory.

use pulp::Simd;

use super::Cpu;
use super::field::{Band, Field, PAD, pitch};
use super::rows::{Form, apply, solve_line};
use crate::backend::Stage;
use crate::grid::{Rows, widen};
use crate::sum::{Exact, row_dot};

/// The last three rows that one step of the chain has made.
struct Ring<'a>(&'a mut [f64]);

impl Ring<'_> {
    #[inline(always)]
    fn row(&mut self, j: isize) -> &mut [f64] {
        let pitch = self.0.len() / 3;
        &mut self.0[j.rem_euclid(3) as usize * pitch..][..pitch]
    }

    #[inline(always)]
    fn around(&self, j: isize) -> [&[f64]; 3] {
        let pitch = self.0.len() / 3;
        let row = |j: isize| &self.0[j.rem_euclid(3) as usize * pitch..][..pitch];
        [row(j - 1), row(j), row(j + 1)]
    }
}

pub struct Chain<'a> {
    stage: &'a Stage<Cpu>,
    b: &'a Field,
    rings: Vec<Ring<'a>>,
    /// Three rows for any use.
    spare: &'a mut [f64],
}

impl<'a> Chain<'a> {
    pub fn scratch_len(stage: &Stage<Cpu>) -> usize {
        (2 * stage.smoother.weights.len() + 1) * 3 * pitch(stage.coarsening.x.fine.len)
    }

    pub fn new(stage: &'a Stage<Cpu>, b: &'a Field, scratch: &'a mut [f64]) -> Self {
        scratch.fill(0.0);
        let ring = 3 * pitch(stage.coarsening.x.fine.len);
        let (spare, rings) = scratch.split_at_mut(ring);
        Self { stage, b, rings: rings.chunks_exact_mut(ring).map(Ring).collect(), spare }
    }

    /// Makes row `j` of smoothing step `k`, in `out` if given and else in the step's ring.
    #[inline(always)]
    fn smooth<S: Simd>(&mut self, simd: S, k: usize, j: isize, out: Option<&mut [f64]>) {
        let (smoother, columns) = (self.stage.smoother, self.stage.coarsening.x.fine);
        let (earlier, later) = self.rings.split_at_mut(k);
        let out = out.unwrap_or(later[0].row(j));
        let Some(line) = self.stage.matrix.line(j) else { return out.fill(0.0) };
        let (b, weight) = (self.b.padded(j), smoother.weights[k % smoother.weights.len()]);
        let x = earlier.last().map(|ring| ring.around(j));
        match x {
            _ if smoother.lines => {
                match x {
                    Some(x) => apply(simd, Form::Residual, line, columns, x, b, out),
                    None => out.copy_from_slice(b),
                }
                let out = &mut out[PAD..][..columns.len];
                solve_line(line, out, self.spare);
                for (i, value) in out.iter_mut().enumerate() {
                    *value = (0.5 * weight).mul_add(*value, x.map_or(0.0, |x| x[1][PAD + i]));
                }
            }
            Some(x) => apply(simd, Form::Smoothed(weight), line, columns, x, b, out),
            None => apply(simd, Form::SmoothedZero(weight), line, columns, [b; 3], b, out),
        }
    }

    /// Fills a band of the coarse grid with the restricted residual.
    #[inline(always)]
    pub fn descend<S: Simd>(&mut self, simd: S, coarse: &mut Band) {
        let (steps, y) = (self.stage.smoother.weights.len(), self.stage.coarsening.y);
        let rows = widen(&(y.child(coarse.rows.start)..y.child(coarse.rows.end - 1) + 1), y.halved.into());
        for front in widen(&rows, steps) {
            for k in 0..steps {
                if widen(&rows, steps - k).contains(&(front - k as isize)) {
                    self.smooth(simd, k, front - k as isize, None);
                }
            }
            let j = front - steps as isize;
            if !rows.contains(&j) {
                continue;
            }
            let (x, residual) = self.rings.split_at_mut(steps);
            match self.stage.matrix.line(j) {
                Some(line) => {
                    let columns = self.stage.coarsening.x.fine;
                    apply(
                        simd,
                        Form::Residual,
                        line,
                        columns,
                        x[steps - 1].around(j),
                        self.b.padded(j),
                        residual[0].row(j),
                    );
                }
                None => residual[0].row(j).fill(0.0),
            }
            let centre = j - isize::from(y.halved);
            if !y.is_between(centre) && coarse.rows.contains(&y.parent(centre)) {
                self.restrict(centre, coarse.padded(y.parent(centre)));
            }
        }
    }

    /// `out` ← Pᵀ r for the coarse row over fine row `centre`.
    #[inline(always)]
    fn restrict(&mut self, centre: isize, out: &mut [f64]) {
        let (x, y) = (self.stage.coarsening.x, self.stage.coarsening.y);
        let Some(line) = self.stage.interpolation.line(y.parent(centre)) else { return };
        let (ring, len) = (&mut self.rings[self.stage.smoother.weights.len()], x.fine.len);
        if x.fine.periodic {
            for j in centre - 1..=centre + 1 {
                let row = ring.row(j);
                row[PAD - 1] = row[PAD + len - 1];
            }
        }
        let r = ring.around(centre);
        for (run, basis) in line.runs() {
            let (out, w) = (&mut out[PAD + run.start..PAD + run.end], *basis);
            if x.halved {
                let pairs =
                    |row: usize, from: usize| &r[row][from + 2 * run.start..].as_chunks::<2>().0[..out.len()];
                let (before, at) = (
                    [pairs(0, PAD - 2), pairs(1, PAD - 2), pairs(2, PAD - 2)],
                    [pairs(0, PAD), pairs(1, PAD), pairs(2, PAD)],
                );
                for (i, out) in out.iter_mut().enumerate() {
                    let mut sums = [0.0; 3];
                    for k in 0..3 {
                        sums[k] = w[k][2]
                            .mul_add(at[k][i][1], w[k][0].mul_add(before[k][i][1], w[k][1] * at[k][i][0]));
                    }
                    *out = (sums[0] + sums[1]) + sums[2];
                }
            } else {
                let at = r.map(|row| &row[PAD + run.start..PAD + run.end]);
                for (i, out) in out.iter_mut().enumerate() {
                    *out = (w[0][1] * at[0][i] + w[1][1] * at[1][i]) + w[2][1] * at[2][i];
                }
            }
        }
    }

    /// Fills a band of x with the corrected and smoothed solution. Gives b · x if `measure`.
    #[inline(always)]
    pub fn ascend<S: Simd>(&mut self, simd: S, coarse: &Field, x: &mut Band, measure: bool) -> Exact {
        let (steps, rows) = (self.stage.smoother.weights.len(), x.rows.clone());
        let last = 2 * steps - 1;
        let mut sum = Exact::default();
        for front in widen(&rows, last) {
            for k in 0..=last {
                let j = front - k as isize;
                if !widen(&rows, last - k).contains(&j) {
                    continue;
                }
                self.smooth(simd, k, j, (k == last).then(|| x.padded(j)));
                if k == steps - 1 && self.stage.matrix.line(j).is_some() {
                    self.interpolate(coarse, j);
                }
                if k == last && measure {
                    sum.add(row_dot(self.b.row(j), &x.padded(j)[PAD..][..self.b.shape.columns.len]));
                }
            }
        }
        sum
    }

    /// Adds P · `coarse` to row `j` of the solution smoothed from zero.
    #[inline(always)]
    fn interpolate(&mut self, coarse: &Field, j: isize) {
        let (x, y) = (self.stage.coarsening.x, self.stage.coarsening.y);
        let len = x.coarse().len;
        // What each coarse column gives to the fine nodes west of it, under it and east of it.
        let (west, rest) = self.spare.split_at_mut(self.spare.len() / 3);
        let (under, east) = rest.split_at_mut(west.len());
        let parents: Rows = y.parents(&(j..j + 1));
        for (parent, line) in self.stage.interpolation.lines(parents.clone()) {
            let (values, first) = (coarse.row(parent), parent == parents.start);
            for (run, basis) in line.runs() {
                let w = basis[(1 + j - y.child(parent)) as usize];
                let shares =
                    west[run.clone()].iter_mut().zip(&mut under[run.clone()]).zip(&mut east[run.clone()]);
                if first {
                    for (((west, under), east), e) in shares.zip(&values[run]) {
                        (*west, *under, *east) = (w[0] * e, w[1] * e, w[2] * e);
                    }
                } else {
                    for (((west, under), east), e) in shares.zip(&values[run]) {
                        (*west, *under, *east) =
                            (w[0].mul_add(*e, *west), w[1].mul_add(*e, *under), w[2].mul_add(*e, *east));
                    }
                }
            }
        }
        let row = &mut self.rings[self.stage.smoother.weights.len() - 1].row(j)[PAD..];
        if x.halved {
            west[len] = if x.fine.periodic { west[0] } else { 0.0 };
            let pairs = row[..2 * len].as_chunks_mut::<2>().0.iter_mut();
            for (pair, ((under, east), west)) in pairs.zip(under.iter().zip(east).zip(&west[1..])) {
                *pair = [pair[0] + under, pair[1] + (*east + west)];
            }
        } else {
            row[..len].iter_mut().zip(under).for_each(|(value, under)| *value += *under);
        }
    }
}
