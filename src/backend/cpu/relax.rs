//! The innermost loops: one sweep of a few folded rows, in place.

use std::cell::Cell;
use std::ops::Range;

use super::evenness::{EAST, NORTH, RHS, WEIGHT};
use super::fold::FoldedRow;
use super::layers::{FoldedCoefficients, MINUS_DIAGONAL};
use super::stretches::Arithmetic;
use super::vectors::Vectors;

/// The `Arithmetic` of even vectors, as constants that a loop can be compiled for.
const HAS_RHS: u8 = 0;
const PLAIN: u8 = 1;
const BARE: u8 = 2;
const SQUARE: u8 = 3;

/// `R` rows from row `j` up, with the rows on either side. Each row's new values replace the old values of the row
/// below, which are no longer needed.
pub struct RowBlock<'a, S: Vectors, const R: usize> {
    pub j: isize,
    pub below: FoldedRow<'a, S>,
    pub rows: [FoldedRow<'a, S>; R],
    pub above: FoldedRow<'a, S>,
    pub amplitude: f64,
}

/// The old values of each row at the next vector to be swept, and at the one before it.
struct Front<S: Vectors, const R: usize> {
    west: [S::f64s; R],
    centre: [S::f64s; R],
}

/// # Safety
/// `i` must lie within the row.
#[inline(always)]
unsafe fn at<T>(row: &[Cell<T>], i: usize) -> &Cell<T> {
    // SAFETY: by this function's contract. Checks would crowd the loops' registers.
    unsafe { row.get_unchecked(i) }
}

impl<S: Vectors, const R: usize> RowBlock<'_, S, R> {
    #[inline(always)]
    pub fn relax<const EULER: bool>(&self, simd: S, layers: &FoldedCoefficients<S>) {
        let stretches = layers.stretches(self.j + R as isize - 1);
        if stretches.is_empty() {
            return;
        }
        let n = layers.vectors;
        let mut front = self.start(simd, n);
        for stretch in stretches {
            let range = stretch.vectors.start..stretch.vectors.end.min(n);
            // SAFETY: the range ends at `n` at most, and every row here and in `layers` is longer than that.
            unsafe {
                match stretch.arithmetic {
                    Arithmetic::UnevenWithRhs => {
                        self.uneven::<EULER, HAS_RHS>(simd, layers, range, &mut front)
                    }
                    Arithmetic::Uneven => self.uneven::<EULER, PLAIN>(simd, layers, range, &mut front),
                    Arithmetic::EvenWithRhs => self.even::<EULER, HAS_RHS>(simd, layers, range, &mut front),
                    Arithmetic::Plain => self.even::<EULER, PLAIN>(simd, layers, range, &mut front),
                    Arithmetic::Bare => self.even::<EULER, BARE>(simd, layers, range, &mut front),
                    Arithmetic::Square => self.even::<EULER, SQUARE>(simd, layers, range, &mut front),
                }
            }
        }
    }

    /// Joins the ends of each row of `n` vectors, and returns the `Front` at the first vector. Panics unless every row
    /// is longer than `n`.
    #[inline(always)]
    fn start(&self, simd: S, n: usize) -> Front<S, R> {
        assert!(self.below.len() > n && self.above.len() > n);
        let mut front = Front::<S, R> { west: [simd.splat_f64s(0.0); R], centre: [simd.splat_f64s(0.0); R] };
        for r in 0..R {
            assert!(self.rows[r].len() > n);
            front.centre[r] = self.rows[r][0].get();
            // Across the fold, a node's neighbour is in the next lane.
            front.west[r] = simd.rotate_right_f64s(self.rows[r][n - 1].get(), 1);
            self.rows[r][n].set(simd.rotate_left_f64s(front.centre[r], 1));
        }
        front
    }

    /// Sweeps vectors that all have the same coefficients, as far as their `FORM` says.
    ///
    /// # Safety
    /// Every row must be longer than the end of `range`.
    #[inline(always)]
    unsafe fn even<const EULER: bool, const FORM: u8>(
        &self,
        simd: S,
        layers: &FoldedCoefficients<S>,
        range: Range<usize>,
        front: &mut Front<S, R>,
    ) {
        // With 16 registers, the front of four rows leaves too few for more than one coefficient.
        let goes_in_pairs =
            const { S::REGISTER_COUNT <= 16 && R.is_multiple_of(2) && (EULER || FORM != SQUARE) };
        // SAFETY: by this function's contract.
        unsafe {
            if goes_in_pairs {
                for first in (0..R).step_by(2) {
                    self.even_rows::<EULER, FORM, 2>(simd, layers, first, range.clone(), front);
                }
            } else {
                self.even_rows::<EULER, FORM, R>(simd, layers, 0, range, front);
            }
        }
    }

    /// As `even`, in `N` of the rows from number `first` on.
    ///
    /// # Safety
    /// Every row must be longer than the end of `range`.
    #[inline(always)]
    unsafe fn even_rows<const EULER: bool, const FORM: u8, const N: usize>(
        &self,
        simd: S,
        layers: &FoldedCoefficients<S>,
        first: usize,
        range: Range<usize>,
        front: &mut Front<S, R>,
    ) {
        let zero = simd.splat_f64s(0.0);
        let along_x = layers.row(EAST, self.j)[range.start].get();
        let along_y = layers.row(NORTH, self.j)[range.start].get();
        let weight = layers.row(WEIGHT, self.j)[range.start].get();
        let minus_diagonal = layers.row(MINUS_DIAGONAL, self.j)[range.start].get();
        let amplitude = simd.splat_f64s(self.amplitude);
        let mut rhs_terms = [layers.row(RHS, self.j); N];
        if FORM == HAS_RHS {
            for (row, j) in rhs_terms.iter_mut().zip(self.j + first as isize..) {
                *row = layers.row(RHS, j);
            }
        }
        let even_rhs = simd.mul_f64s(amplitude, rhs_terms[0][range.start].get());
        // Copies, which can stay in registers.
        let mut west = [zero; N];
        let mut centre = [zero; N];
        let mut rows = [self.below; N];
        west.copy_from_slice(&front.west[first..][..N]);
        centre.copy_from_slice(&front.centre[first..][..N]);
        rows.copy_from_slice(&self.rows[first..][..N]);
        let below = if first == 0 { self.below } else { self.rows[first - 1] };
        let above = if first + N < R { self.rows[first + N] } else { self.above };
        let mut column = std::convert::identity(
            #[inline(always)]
            // SAFETY: by this function's contract.
            |i: usize| unsafe {
                let mut south = at(below, i).get();
                let above = at(above, i).get();
                for r in 0..N {
                    let u = centre[r];
                    let east = at(rows[r], i + 1).get();
                    let north = if r + 1 < N { centre[r + 1] } else { above };
                    let rhs = if FORM == HAS_RHS {
                        simd.mul_f64s(amplitude, at(rhs_terms[r], i).get())
                    } else {
                        even_rhs
                    };
                    let pair = simd.add_f64s(south, north);
                    let sum = if FORM >= BARE { pair } else { simd.mul_add_f64s(along_y, pair, rhs) };
                    let beside = simd.add_f64s(west[r], east);
                    let sum = if FORM == SQUARE {
                        simd.add_f64s(beside, sum)
                    } else {
                        simd.mul_add_f64s(along_x, beside, sum)
                    };
                    let new = if EULER {
                        simd.mul_add_f64s(weight, simd.mul_add_f64s(minus_diagonal, u, sum), u)
                    } else {
                        simd.mul_add_f64s(weight, sum, zero)
                    };
                    at(if r == 0 { below } else { rows[r - 1] }, i).set(new);
                    south = u;
                    west[r] = u;
                    centre[r] = east;
                }
            },
        );
        // After three columns each value is back in the register that it started in.
        let mut i = range.start;
        while i + 3 <= range.end {
            column(i);
            column(i + 1);
            column(i + 2);
            i += 3;
        }
        while i < range.end {
            column(i);
            i += 1;
        }
        front.west[first..][..N].copy_from_slice(&west);
        front.centre[first..][..N].copy_from_slice(&centre);
    }

    /// Sweeps vectors with coefficients of their own. They share one right-hand side, unless the `FORM` is `HAS_RHS`.
    ///
    /// # Safety
    /// Every row must be longer than the end of `range`.
    #[inline(always)]
    unsafe fn uneven<const EULER: bool, const FORM: u8>(
        &self,
        simd: S,
        layers: &FoldedCoefficients<S>,
        range: Range<usize>,
        front: &mut Front<S, R>,
    ) {
        // SAFETY: by this function's contract.
        unsafe {
            // Two rows share some memory loads. More rows would not fit in the registers.
            for first in (0..R - R % 2).step_by(2) {
                self.uneven_rows::<EULER, FORM, 2>(simd, layers, first, range.clone(), front);
            }
            if R % 2 == 1 {
                self.uneven_rows::<EULER, FORM, 1>(simd, layers, R - 1, range, front);
            }
        }
    }

    /// Row number `r`, ready for vector `i`.
    #[inline(always)]
    fn row<'l>(
        &'l self,
        layers: &FoldedCoefficients<'l, S>,
        r: usize,
        i: usize,
        front: &Front<S, R>,
    ) -> UnevenRow<'l, S> {
        let j = self.j + r as isize;
        let easts = layers.row(EAST, j);
        UnevenRow {
            values: self.rows[r],
            easts,
            norths: layers.row(NORTH, j),
            weights: layers.row(WEIGHT, j),
            drains: layers.row(MINUS_DIAGONAL, j),
            rhs_terms: layers.row(RHS, j),
            west: front.west[r],
            centre: front.centre[r],
            to_west: easts[layers.west_of(i)].get(),
        }
    }

    /// As `uneven`, in `N` of the rows from number `first` on.
    ///
    /// # Safety
    /// Every row must be longer than the end of `range`.
    #[inline(always)]
    unsafe fn uneven_rows<const EULER: bool, const FORM: u8, const N: usize>(
        &self,
        simd: S,
        layers: &FoldedCoefficients<S>,
        first: usize,
        range: Range<usize>,
        front: &mut Front<S, R>,
    ) {
        let j = self.j + first as isize;
        let below = if first == 0 { self.below } else { self.rows[first - 1] };
        let above = if first + N < R { self.rows[first + N] } else { self.above };
        let souths = layers.row(NORTH, j - 1);
        let amplitude = simd.splat_f64s(self.amplitude);
        let even_rhs = simd.mul_f64s(amplitude, layers.row(RHS, j)[range.start].get());
        let mut rows = [self.row(layers, first, range.start, front); N];
        for (r, row) in rows.iter_mut().enumerate().skip(1) {
            *row = self.row(layers, first + r, range.start, front);
        }
        for i in range {
            // SAFETY: by this function's contract.
            unsafe {
                let mut south = at(below, i).get();
                let mut to_south = at(souths, i).get();
                for r in 0..N {
                    let row = rows[r];
                    let around = Compass {
                        west: row.west,
                        east: at(row.values, i + 1).get(),
                        south,
                        north: if r + 1 < N { rows[r + 1].centre } else { at(above, i).get() },
                    };
                    let conductances = Compass {
                        west: row.to_west,
                        east: at(row.easts, i).get(),
                        south: to_south,
                        north: at(row.norths, i).get(),
                    };
                    let rhs = if FORM == HAS_RHS {
                        simd.mul_f64s(amplitude, at(row.rhs_terms, i).get())
                    } else {
                        even_rhs
                    };
                    let sum = uneven_sum(simd, &around, &conductances, rhs);
                    let weight = at(row.weights, i).get();
                    let u = row.centre;
                    let new = if EULER {
                        simd.mul_add_f64s(weight, simd.mul_add_f64s(at(row.drains, i).get(), u, sum), u)
                    } else {
                        let zero = simd.splat_f64s(0.0);
                        simd.select_f64s(
                            simd.equal_f64s(weight, zero),
                            u,
                            simd.mul_add_f64s(weight, sum, zero),
                        )
                    };
                    at(if r == 0 { below } else { rows[r - 1].values }, i).set(new);
                    rows[r] = UnevenRow { west: u, centre: around.east, to_west: conductances.east, ..row };
                    south = u;
                    to_south = conductances.north;
                }
            }
        }
        for (r, row) in rows.iter().enumerate() {
            front.west[first + r] = row.west;
            front.centre[first + r] = row.centre;
        }
    }
}

/// One row with coefficients of its own, as a sweep goes along it.
#[derive(Clone, Copy)]
struct UnevenRow<'a, S: Vectors> {
    values: FoldedRow<'a, S>,
    easts: FoldedRow<'a, S>,
    norths: FoldedRow<'a, S>,
    weights: FoldedRow<'a, S>,
    drains: FoldedRow<'a, S>,
    rhs_terms: FoldedRow<'a, S>,
    /// The old values at the next vector and at the one before it, and the conductances between them.
    west: S::f64s,
    centre: S::f64s,
    to_west: S::f64s,
}

struct Compass<T> {
    west: T,
    east: T,
    south: T,
    north: T,
}

/// The Σ of `backend::sweep`.
#[inline(always)]
fn uneven_sum<S: Vectors>(
    simd: S,
    around: &Compass<S::f64s>,
    conductances: &Compass<S::f64s>,
    rhs: S::f64s,
) -> S::f64s {
    let sum = simd.mul_add_f64s(conductances.south, simd.add_f64s(around.south, around.north), rhs);
    let sum = simd.mul_add_f64s(conductances.west, simd.add_f64s(around.west, around.east), sum);
    let sum = simd.mul_add_f64s(simd.sub_f64s(conductances.east, conductances.west), around.east, sum);
    simd.mul_add_f64s(simd.sub_f64s(conductances.north, conductances.south), around.north, sum)
}
