//! The two halves of a V-cycle with point smoothing, each in a single pass over memory: pre-smoothing with restriction,
//! and prolongation with post-smoothing.
//!
//! Rows stream through a chain of ring buffers, one for each smoothing step. The second half repeats the pre-smoothing
//! instead of reading back its result, because arithmetic is cheaper than memory traffic.

use pulp::Simd;

use super::Cpu;
use super::field::{Field, PAD, RowBand, pitch};
use super::program::SegmentValues;
use super::rows::{Form, Operands, apply};
use crate::backend::matrix::{GeometricLevel, SMOOTHING_STEPS, SMOOTHING_WEIGHTS, basis_plane};
use crate::backend::packing::{PackedRow, SEGMENT};
use crate::base::grid::reproducible_sum::{Exact, row_dot};
use crate::base::grid::{Rows, widen};

/// The last three rows that one step of the chain has made.
struct LastRows<'a> {
    values: &'a mut [f64],
}

impl LastRows<'_> {
    #[inline(always)]
    fn row(&mut self, j: isize) -> &mut [f64] {
        let pitch = self.values.len() / 3;
        &mut self.values[j.rem_euclid(3) as usize * pitch..][..pitch]
    }

    #[inline(always)]
    fn around(&self, j: isize) -> [&[f64]; 3] {
        let pitch = self.values.len() / 3;
        let row = |j: isize| &self.values[j.rem_euclid(3) as usize * pitch..][..pitch];
        [row(j - 1), row(j), row(j + 1)]
    }
}

/// A ring's rows have room for the fine nodes under whole segments of the coarse grid.
fn ring_pitch(geometric: &GeometricLevel<Cpu>) -> usize {
    pitch(geometric.coarsening.x.fine.len.next_multiple_of(2 * SEGMENT))
}

/// The interpolation weights from one coarse row to one fine row: for the fine node to the west of each coarse node,
/// under it, and to its east. Unless the grid is halved along x, only those for the node under it have a meaning.
struct BasisRow<'a> {
    planes: [&'a [f64]; 3],
    row: PackedRow<'a>,
}

impl<'a> BasisRow<'a> {
    #[inline(always)]
    fn new(geometric: &'a GeometricLevel<Cpu>, parent: isize, j: isize) -> Self {
        let bases = &geometric.bases;
        let dj = j - geometric.coarsening.y.child(parent);
        let len = bases.packing.len;
        let plane = |di: isize| &bases.values[basis_plane((di, dj)) * len..][..len];
        let reach = isize::from(geometric.coarsening.x.halved);
        Self { planes: [plane(-reach), plane(0), plane(reach)], row: bases.packing.row(parent) }
    }

    #[inline(always)]
    fn segment(&self, segment: usize) -> [&'a SegmentValues; 3] {
        let start = self.row.segment(segment);
        let from = |plane: &'a [f64]| plane[start..].first_chunk().expect("segments are whole");
        [from(self.planes[0]), from(self.planes[1]), from(self.planes[2])]
    }

    /// The restriction of the padded `fine` row to a segment of coarse nodes, if the grid is halved along x.
    #[inline(always)]
    fn gather_halved(&self, segment: usize, fine: &[f64]) -> SegmentValues {
        let [west, under, east] = self.segment(segment);
        let pairs = |from: usize| -> [[f64; 2]; SEGMENT] {
            *fine[from + 2 * segment * SEGMENT..].as_chunks().0.first_chunk().expect("rings have room")
        };
        let before = pairs(PAD - 2);
        let at = pairs(PAD);
        let mut sums = [0.0; SEGMENT];
        for i in 0..SEGMENT {
            sums[i] = east[i].mul_add(at[i][1], west[i].mul_add(before[i][1], under[i] * at[i][0]));
        }
        sums
    }

    /// The restriction of a fine row to a segment of coarse nodes, if the grid is not halved along x.
    #[inline(always)]
    fn gather(&self, segment: usize, fine: &[f64]) -> SegmentValues {
        let [_, under, _] = self.segment(segment);
        let at = &fine[PAD + segment * SEGMENT..][..SEGMENT];
        let mut sums = [0.0; SEGMENT];
        for i in 0..SEGMENT {
            sums[i] = under[i] * at[i];
        }
        sums
    }
}

/// The sum of what three rows give.
#[inline(always)]
fn added([below, own, above]: [SegmentValues; 3]) -> SegmentValues {
    let mut sums = [0.0; SEGMENT];
    for i in 0..SEGMENT {
        sums[i] = (below[i] + own[i]) + above[i];
    }
    sums
}

pub struct Chain<'a> {
    geometric: &'a GeometricLevel<Cpu>,
    b: &'a Field,
    rings: Vec<LastRows<'a>>,
    /// Three rows for any use.
    spare: &'a mut [f64],
    /// During post-smoothing, the next row of x to be written.
    leaving: *const f64,
}

impl<'a> Chain<'a> {
    pub fn scratch_len(geometric: &GeometricLevel<Cpu>) -> usize {
        (2 * SMOOTHING_STEPS + 1) * 3 * ring_pitch(geometric)
    }

    pub fn new(geometric: &'a GeometricLevel<Cpu>, b: &'a Field, scratch: &'a mut [f64]) -> Self {
        scratch.fill(0.0);
        let ring = 3 * ring_pitch(geometric);
        let (spare, rings) = scratch.split_at_mut(ring);
        Self {
            geometric,
            b,
            rings: rings.chunks_exact_mut(ring).map(|values| LastRows { values }).collect(),
            spare,
            leaving: std::ptr::null(),
        }
    }

    /// What step `k` fetches while it makes row `j`, so that memory works while it does. The two steps after the first
    /// each take half of the next row of b to enter, and the next two half of the next row to leave.
    #[inline(always)]
    fn upcoming(&self, k: usize, j: isize) -> *const f64 {
        let front = j + k as isize;
        let half = self.b.shape.columns.len / 2;
        match k {
            1 | 2 => self.b.address(front + 1).wrapping_add((k - 1) * half),
            3 | 4 => self.leaving.wrapping_add((k - 3) * half),
            _ => self.b.address(j),
        }
    }

    /// Makes row `j` of smoothing step `k`, in `out` if given and else in the step's ring.
    #[inline(always)]
    fn smooth<S: Simd>(&mut self, simd: S, k: usize, j: isize, out: Option<&mut [f64]>) {
        let upcoming = self.upcoming(k, j);
        let (earlier, later) = self.rings.split_at_mut(k);
        let out = out.unwrap_or(later[0].row(j));
        let matrix = &*self.geometric.matrix;
        if !matrix.has_row(j) {
            return out.fill(0.0);
        }
        let b = self.b.padded(j);
        let weight = SMOOTHING_WEIGHTS[k % SMOOTHING_STEPS];
        match earlier.last().map(|ring| ring.around(j)) {
            Some(x) => apply(simd, Form::Smoothed(weight), matrix, j, Operands { x, b, upcoming }, out),
            None => apply(simd, Form::SmoothedZero(weight), matrix, j, Operands::new([b; 3], b), out),
        }
    }

    /// Fills a band of the coarse grid with the restricted residual.
    #[inline(always)]
    pub fn smooth_and_restrict<S: Simd>(&mut self, simd: S, coarse: &mut RowBand) {
        let steps = SMOOTHING_STEPS;
        let y = self.geometric.coarsening.y;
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
            if self.geometric.matrix.has_row(j) {
                let x = x[steps - 1].around(j);
                let operands = Operands::new(x, self.b.padded(j));
                apply(simd, Form::Residual, &self.geometric.matrix, j, operands, residual[0].row(j));
            } else {
                residual[0].row(j).fill(0.0);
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
        let x = self.geometric.coarsening.x;
        let y = self.geometric.coarsening.y;
        let ring = &mut self.rings[SMOOTHING_STEPS];
        let len = x.fine.len;
        if x.fine.periodic {
            for j in centre - 1..=centre + 1 {
                let row = ring.row(j);
                row[PAD - 1] = row[PAD + len - 1];
            }
        }
        let r = ring.around(centre);
        let parent = y.parent(centre);
        let below = BasisRow::new(self.geometric, parent, centre - 1);
        let own = BasisRow::new(self.geometric, parent, centre);
        let above = BasisRow::new(self.geometric, parent, centre + 1);
        let segments = &mut out[PAD..].as_chunks_mut::<SEGMENT>().0[..self.geometric.bases.packing.segments];
        if x.halved {
            for (k, sums) in segments.iter_mut().enumerate() {
                *sums = added([
                    below.gather_halved(k, r[0]),
                    own.gather_halved(k, r[1]),
                    above.gather_halved(k, r[2]),
                ]);
            }
        } else {
            for (k, sums) in segments.iter_mut().enumerate() {
                *sums = added([below.gather(k, r[0]), own.gather(k, r[1]), above.gather(k, r[2])]);
            }
        }
        out[PAD + x.coarse().len..].fill(0.0);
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
        let steps = SMOOTHING_STEPS;
        let rows = x.rows.clone();
        let last = 2 * steps - 1;
        let mut sum = Exact::default();
        for front in widen(&rows, last) {
            self.leaving = x.padded((front - last as isize).max(rows.start))[PAD..].as_ptr();
            for k in 0..=last {
                let j = front - k as isize;
                if !widen(&rows, last - k).contains(&j) {
                    continue;
                }
                let out = if k == last { Some(x.padded(j)) } else { None };
                self.smooth(simd, k, j, out);
                if k == steps - 1 && self.geometric.matrix.has_row(j) {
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
        let x = self.geometric.coarsening.x;
        let y = self.geometric.coarsening.y;
        let len = x.coarse().len;
        // What each coarse column gives to the fine nodes west of it, under it and east of it.
        let (west, rest) = self.spare.split_at_mut(self.spare.len() / 3);
        let (under, east) = rest.split_at_mut(west.len());
        let parents: Rows = y.parents(&(j..j + 1));
        let segments = self.geometric.bases.packing.segments;
        let values = |parent: isize| &coarse.padded(parent)[PAD..].as_chunks::<SEGMENT>().0[..segments];
        let lower = BasisRow::new(self.geometric, parents.start, j);
        let upper = BasisRow::new(self.geometric, parents.end - 1, j);
        let lower_values = values(parents.start);
        let upper_values = values(parents.end - 1);
        // Unless the grid is halved along x, a coarse column gives only to the nodes under it.
        let sides = if x.halved { 0..3 } else { 1..2 };
        for segment in 0..segments {
            let from_lower = lower.segment(segment);
            let from_upper = upper.segment(segment);
            for (side, shares) in [&mut *west, &mut *under, &mut *east].into_iter().enumerate() {
                if !sides.contains(&side) {
                    continue;
                }
                let mut sums = lower_values[segment];
                for i in 0..SEGMENT {
                    sums[i] *= from_lower[side][i];
                }
                if parents.len() > 1 {
                    for i in 0..SEGMENT {
                        sums[i] = from_upper[side][i].mul_add(upper_values[segment][i], sums[i]);
                    }
                }
                shares.as_chunks_mut::<SEGMENT>().0[segment] = sums;
            }
        }
        let row = &mut self.rings[SMOOTHING_STEPS - 1].row(j)[PAD..];
        if x.halved {
            west[len] = if x.fine.periodic { west[0] } else { 0.0 };
            let pairs = row[..2 * len].as_chunks_mut::<2>().0.iter_mut();
            for (pair, ((under, east), west)) in pairs.zip(under.iter().zip(east).zip(&west[1..])) {
                *pair = [pair[0] + under, pair[1] + (*east + west)];
            }
        } else {
            for (value, under) in row[..len].iter_mut().zip(under) {
                *value += *under;
            }
        }
    }
}
