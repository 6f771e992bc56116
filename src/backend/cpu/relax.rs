//! The innermost loop: one sweep of a few folded rows, in place.

use std::cell::Cell;

use pulp::Simd;

use super::plan::Segment;
use super::vectors::load;

/// A folded row, with one spare vector at its end.
pub type Row<'a, S> = &'a [Cell<<S as Simd>::f64s>];

/// `R` rows that have the same updates, with the rows on either side and the rows' loads.
pub struct Block<'a, S: Simd, const R: usize> {
    pub below: Row<'a, S>,
    pub rows: [Row<'a, S>; R],
    pub above: Row<'a, S>,
    /// Read only if `LOADED`.
    pub loads: [Row<'a, S>; R],
}

/// Sweeps the block. Each row's new values replace the old ones of the row below, which is done with.
#[inline(always)]
pub fn relax<S: Simd, const R: usize, const EULER: bool, const LOADED: bool>(
    simd: S,
    block: Block<S, R>,
    segments: &[Segment],
    step: f64,
) {
    let n = block.below.len() - 1;
    let mut west = [simd.splat_f64s(0.0); R];
    let mut centre = west;
    assert!(block.above.len() > n);
    for r in 0..R {
        assert!(block.rows[r].len() > n && block.loads[r].len() > n);
        centre[r] = block.rows[r][0].get();
        // Across the fold, a node's neighbour is in the next lane.
        west[r] = simd.rotate_right_f64s(block.rows[r][n - 1].get(), 1);
        block.rows[r][n].set(simd.rotate_left_f64s(centre[r], 1));
    }
    let mut start = 0;
    for segment in segments {
        let range = start..segment.end.min(n);
        // SAFETY: the range ends at `n` at most, and every row is longer than that.
        unsafe {
            if segment.plain {
                run::<S, R, EULER, LOADED, true>(simd, &block, range, segment, step, &mut west, &mut centre);
            } else {
                run::<S, R, EULER, LOADED, false>(simd, &block, range, segment, step, &mut west, &mut centre);
            }
        }
        start = segment.end;
    }
}

/// # Safety
/// Every row of the block must be longer than the end of `range`.
#[inline(always)]
unsafe fn run<'a, S: Simd, const R: usize, const EULER: bool, const LOADED: bool, const PLAIN: bool>(
    simd: S,
    block: &Block<'a, S, R>,
    range: std::ops::Range<usize>,
    segment: &Segment,
    step: f64,
    west: &mut [S::f64s; R],
    centre: &mut [S::f64s; R],
) {
    let [to_west, to_east, to_south, to_north, ratio, scale, own, constant] = &segment.coefficients;
    let (ratio, scale, own) = (load::<S>(ratio, 0), load::<S>(scale, 0), load::<S>(own, 0));
    let (constant, step, zero) = (load::<S>(constant, 0), simd.splat_f64s(step), simd.splat_f64s(0.0));
    // SAFETY: by this function's contract. Checks would crowd the loop's registers.
    let at = |row: Row<'a, S>, i: usize| unsafe { row.get_unchecked(i) };
    let mut column = std::convert::identity(
        #[inline(always)]
        |i: usize| {
            let mut south = at(block.below, i).get();
            let above = at(block.above, i).get();
            for r in 0..R {
                let (u, east) = (centre[r], at(block.rows[r], i + 1).get());
                let north = if r + 1 < R { centre[r + 1] } else { above };
                let (along_x, along_y) = if PLAIN {
                    (simd.add_f64s(west[r], east), simd.add_f64s(south, north))
                } else {
                    (
                        simd.mul_add_f64s(
                            load::<S>(to_west, 0),
                            west[r],
                            simd.mul_f64s(load::<S>(to_east, 0), east),
                        ),
                        simd.mul_add_f64s(
                            load::<S>(to_south, 0),
                            south,
                            simd.mul_f64s(load::<S>(to_north, 0), north),
                        ),
                    )
                };
                let sum = simd.mul_add_f64s(ratio, along_x, along_y);
                let heat = if LOADED {
                    simd.mul_add_f64s(constant, at(block.loads[r], i).get(), zero)
                } else {
                    constant
                };
                let new = if EULER {
                    simd.mul_add_f64s(step, simd.mul_add_f64s(scale, simd.mul_add_f64s(own, u, sum), heat), u)
                } else if PLAIN {
                    simd.mul_add_f64s(scale, sum, heat)
                } else {
                    simd.select_f64s(simd.equal_f64s(scale, zero), u, simd.mul_add_f64s(scale, sum, heat))
                };
                let done = if r == 0 { block.below } else { block.rows[r - 1] };
                at(done, i).set(new);
                (south, west[r], centre[r]) = (u, u, east);
            }
        },
    );
    // After three columns each value is back in the register that it started in.
    let mut i = range.start;
    while PLAIN && i + 3 <= range.end {
        column(i);
        column(i + 1);
        column(i + 2);
        i += 3;
    }
    while i < range.end {
        column(i);
        i += 1;
    }
}
