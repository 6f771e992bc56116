//! The temporally blocked pass over one tile.
//!
//! Rows enter a small ring, a few at a time, and go through every sweep before they return to memory.
//! Row j after l sweeps lives in slot j − l, so each sweep overwrites what the one before has finished
//! with, and the rows in use stay close to the core.

use std::cell::Cell;
use std::sync::Arc;

use ndarray::ArrayViewMut2;

use super::field::{Field, PAD};
use super::plan::{Plan, Segment, Strip};
use super::relax::{Block, Row, relax};
use super::vectors::{Vectors, WIDEST, load, prefetch, store};
use crate::backend::{Pass, Tally};
use crate::grid::{Rows, overlap, widen};
use crate::stencil::Rule;
use crate::sum::size_bits;

/// Rows swept together, which share their loads.
const BLOCK: usize = 4;

/// Some rows of one strip.
pub struct Tile<'a> {
    pub plan: &'a Plan,
    pub strip: &'a Strip,
    pub pass: &'a Pass,
    pub rows: Rows,
    pub load: Option<&'a Field>,
    pub from: &'a Field,
}

/// Folded rows in a circle.
struct Ring<'a, S: Vectors> {
    cells: &'a [Cell<S::f64s>],
    /// Vectors in a row, the spare one included.
    len: usize,
    /// A power of two.
    slots: usize,
}

impl<'a, S: Vectors> Ring<'a, S> {
    #[inline(always)]
    fn row(&self, slot: isize) -> Row<'a, S> {
        &self.cells[(slot as usize & (self.slots - 1)) * (self.len | 1)..][..self.len]
    }
}

impl Tile<'_> {
    /// The slots of the rings for the field and for the loads.
    fn slots(&self) -> (usize, usize) {
        let loads = if self.load.is_some() { self.pass.sweeps + BLOCK + 1 } else { 1 };
        ((2 * self.pass.sweeps + BLOCK + 2).next_power_of_two(), loads.next_power_of_two())
    }

    /// The doubles of scratch space that `sweep` needs.
    pub fn scratch_len(&self) -> usize {
        let (slots, loads) = self.slots();
        (slots + loads + BLOCK + 1) * (self.strip.input.len() + 2 * WIDEST)
    }

    #[inline(always)]
    pub fn sweep<S: Vectors>(
        &self,
        simd: S,
        to: ArrayViewMut2<f64>,
        scratch: &mut [f64],
        poll: &mut dyn FnMut(),
    ) -> Tally {
        match (self.plan.rule, self.load.is_some()) {
            (Rule::Jacobi, false) => self.stream::<S, false, false>(simd, to, scratch, poll),
            (Rule::Jacobi, true) => self.stream::<S, false, true>(simd, to, scratch, poll),
            (Rule::Euler, false) => self.stream::<S, true, false>(simd, to, scratch, poll),
            (Rule::Euler, true) => self.stream::<S, true, true>(simd, to, scratch, poll),
        }
    }

    #[inline(always)]
    fn stream<S: Vectors, const EULER: bool, const LOADED: bool>(
        &self,
        simd: S,
        mut to: ArrayViewMut2<f64>,
        scratch: &mut [f64],
        poll: &mut dyn FnMut(),
    ) -> Tally {
        let (sweeps, width) = (self.pass.sweeps, self.strip.input.len());
        let (len, (slots, load_slots)) = (width / S::F64_LANES + 1, self.slots());
        let (flat, scratch) = scratch.split_at_mut(width.next_multiple_of(WIDEST));
        let cells = Cell::from_mut(bytemuck::cast_slice_mut(
            &mut scratch[..(slots + load_slots + BLOCK) * (len | 1) * S::F64_LANES],
        ));
        let (field, cells) = cells.as_slice_of_cells().split_at(slots * (len | 1));
        let (loads, before) = cells.split_at(load_slots * (len | 1));
        let field = Ring::<S> { cells: field, len, slots };
        let loads = Ring::<S> { cells: loads, len, slots: load_slots };
        let before = Ring::<S> { cells: before, len, slots: BLOCK };

        let input = widen(&self.rows, sweeps);
        let lines = width / 8 + 1;
        let (share, mut tally) = (lines.div_ceil(sweeps), Tally::default());
        for first in input.clone().step_by(BLOCK) {
            let entering = first..first + BLOCK as isize;
            for j in overlap(&entering, &input) {
                fold(simd, self.input_row(self.from, j, flat), field.row(j));
                if let Some(load) = self.load {
                    fold(simd, self.input_row(load, j, flat), loads.row(j));
                }
            }
            let behind = |sweep: usize| entering.start - sweep as isize..entering.end - sweep as isize;
            let leaving = overlap(&behind(sweeps), &self.rows);
            let upcoming = self.upcoming(&to, entering.end);
            for sweep in 1..sweeps + 1 {
                let rows =
                    overlap(&behind(sweep), &overlap(&widen(&self.rows, sweeps - sweep), &self.plan.rows));
                // Each sweep fetches a share of those rows, so that memory works while the sweeps do.
                for line in (sweep - 1) * share..(sweep * share).min(lines) {
                    upcoming.iter().for_each(|row| prefetch(row.wrapping_add(8 * line)));
                }
                if sweep == sweeps && self.pass.tolerance.is_some() {
                    for j in rows.clone() {
                        let old = field.row(j + 1 - sweep as isize);
                        before.row(j).iter().zip(old).for_each(|(copy, old)| copy.set(old.get()));
                    }
                }
                if rows.len() == BLOCK && self.alike(&rows) {
                    self.relax::<S, BLOCK, EULER, LOADED>(simd, &field, &loads, rows.start, sweep);
                } else {
                    for j in rows {
                        self.relax::<S, 1, EULER, LOADED>(simd, &field, &loads, j, sweep);
                    }
                }
            }
            for j in leaving {
                let new = field.row(j - sweeps as isize);
                if let Some(tolerance) = self.pass.tolerance {
                    tally = tally.merged(count(simd, before.row(j), new, &self.strip.mask, tolerance));
                }
                unfold(simd, new, flat);
                let skipped = (self.strip.output.start as isize - self.strip.input.start) as usize;
                let mut row = to.row_mut((j - self.rows.start) as usize);
                let row = row.as_slice_mut().expect("rows are contiguous");
                row.copy_from_slice(&flat[skipped..][..row.len()]);
            }
            poll();
        }
        tally
    }

    #[inline(always)]
    fn segments(&self, j: isize) -> &Arc<[Segment]> {
        &self.strip.lines[self.plan.line_of_row[(j - self.plan.rows.start) as usize] as usize]
    }

    #[inline(always)]
    fn alike(&self, rows: &Rows) -> bool {
        let lines = &self.plan.line_of_row[(rows.start - self.plan.rows.start) as usize..][..BLOCK];
        lines == [lines[0]; BLOCK]
            || rows.clone().all(|j| Arc::ptr_eq(self.segments(j), self.segments(rows.start)))
    }

    /// Takes rows `j..j + R` through sweep number `sweep`.
    #[inline(always)]
    fn relax<S: Vectors, const R: usize, const EULER: bool, const LOADED: bool>(
        &self,
        simd: S,
        field: &Ring<S>,
        loads: &Ring<S>,
        j: isize,
        sweep: usize,
    ) {
        let slot = j - sweep as isize;
        let below = field.row(slot);
        let mut block = Block::<S, R> {
            below,
            rows: [below; R],
            above: field.row(slot + R as isize + 1),
            loads: [below; R],
        };
        for r in 0..R {
            block.rows[r] = field.row(slot + 1 + r as isize);
            if LOADED {
                block.loads[r] = loads.row(j + r as isize);
            }
        }
        relax::<S, R, EULER, LOADED>(simd, block, self.segments(j), self.pass.step);
    }

    /// The strip's input columns of row `j`: in place if they are contiguous, else gathered into `flat`.
    #[inline(always)]
    fn input_row<'r>(&self, field: &'r Field, j: isize, flat: &'r mut [f64]) -> &'r [f64] {
        let (input, columns) = (&self.strip.input, self.plan.columns);
        let flat = &mut flat[..input.len()];
        if !self.plan.rows.contains(&j) {
            flat.fill(0.0);
        } else if !columns.periodic || (input.start >= 0 && input.end <= columns.len as isize) {
            return &field.padded(j)[PAD + input.start as usize..][..input.len()];
        } else {
            let (mut rest, mut column) = (&mut *flat, input.start.rem_euclid(columns.len as isize) as usize);
            while !rest.is_empty() {
                let (part, later) = rest.split_at_mut((columns.len - column).min(rest.len()));
                part.copy_from_slice(&field.row(j)[column..][..part.len()]);
                (rest, column) = (later, 0);
            }
        }
        flat
    }

    /// The starts of the rows that enter after `next` and of those that are about to leave.
    #[inline(always)]
    fn upcoming(&self, to: &ArrayViewMut2<f64>, next: isize) -> [*const f64; 2 * BLOCK] {
        let (pitch, first) = (to.strides()[0], self.rows.start);
        let source =
            self.from.row(first).as_ptr().wrapping_offset((next - first) * pitch + self.strip.input.start);
        let target =
            to.as_ptr().wrapping_offset((next - (BLOCK + self.pass.sweeps) as isize - first) * pitch);
        std::array::from_fn(|k| [source, target][k / BLOCK].wrapping_offset((k % BLOCK) as isize * pitch))
    }
}

/// Where the squares that cover `n` vectors start. The last one overlaps its neighbour.
#[inline(always)]
fn squares(n: usize, lanes: usize) -> impl Iterator<Item = usize> {
    (0..n.div_ceil(lanes)).map(move |k| (k * lanes).min(n - lanes))
}

#[inline(always)]
fn fold<S: Vectors>(simd: S, flat: &[f64], row: Row<S>) {
    let (n, lanes) = (row.len() - 1, S::F64_LANES);
    let mut square = [simd.splat_f64s(0.0); WIDEST];
    if n < lanes {
        for (i, cell) in row[..n].iter().enumerate() {
            cell.set(load::<S>(&std::array::from_fn::<_, WIDEST, _>(|lane| flat[lane % lanes * n + i]), 0));
        }
        return;
    }
    for i in squares(n, lanes) {
        for (lane, vector) in square[..lanes].iter_mut().enumerate() {
            *vector = load::<S>(flat, lane * n + i);
        }
        simd.transpose(&mut square);
        row[i..i + lanes].iter().zip(square).for_each(|(cell, vector)| cell.set(vector));
    }
}

#[inline(always)]
fn unfold<S: Vectors>(simd: S, row: Row<S>, flat: &mut [f64]) {
    let (n, lanes) = (row.len() - 1, S::F64_LANES);
    let mut square = [simd.splat_f64s(0.0); WIDEST];
    if n < lanes {
        for (column, value) in flat[..n * lanes].iter_mut().enumerate() {
            *value = bytemuck::cast_slice(&[row[column % n].get()])[column / n];
        }
        return;
    }
    for i in squares(n, lanes) {
        square.iter_mut().zip(&row[i..i + lanes]).for_each(|(vector, cell)| *vector = cell.get());
        simd.transpose(&mut square);
        for (lane, vector) in square[..lanes].iter().enumerate() {
            store::<S>(flat, lane * n + i, *vector);
        }
    }
}

/// The tally of one row, over the places that `mask` marks.
#[inline(always)]
fn count<S: Vectors>(simd: S, old: Row<S>, new: Row<S>, mask: &[u64], tolerance: f64) -> Tally {
    let settled = simd.splat_u64s(size_bits(tolerance).max(1) - 1);
    let mut totals = [simd.splat_u64s(0); 3];
    for ((old, new), mask) in old.iter().zip(new).zip(mask.chunks_exact(S::F64_LANES)) {
        let mask = simd.and_u64s(
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(mask)),
            simd.splat_u64s(u64::MAX >> 1),
        );
        let change = simd.and_u64s(simd.transmute_u64s_f64s(simd.sub_f64s(new.get(), old.get())), mask);
        let unsettled =
            simd.select_u64s(simd.greater_than_u64s(change, settled), simd.splat_u64s(1), simd.splat_u64s(0));
        totals[0] = simd.add_u64s(totals[0], unsettled);
        totals[1] = simd.max_u64s(totals[1], change);
        totals[2] = simd.max_u64s(totals[2], simd.and_u64s(simd.transmute_u64s_f64s(new.get()), mask));
    }
    let lanes = |k: usize| bytemuck::cast_slice::<_, u64>(&totals[k..=k]).iter().copied();
    Tally {
        unsettled: lanes(0).sum(),
        change: lanes(1).fold(0, u64::max),
        magnitude: lanes(2).fold(0, u64::max),
    }
}
