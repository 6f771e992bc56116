//! The operator on one row. Every row here is padded, as `Field::padded` gives it.

use pulp::{Scalar, Simd};

use super::field::PAD;
use super::vectors::WIDEST;
use crate::backend::ROUNDING;
use crate::grid::Span;
use crate::pattern::Line;
use crate::stencil::{Equation, NEIGHBOURS};

/// What to make of a node's equation.
#[derive(Clone, Copy)]
pub enum Form {
    /// A x.
    Product,
    /// b − A x on a free node, else zero.
    Residual,
    /// `ROUNDING` × (|A||x| + |b|).
    Rounding,
    /// x + ω (b − A x) × inverse.
    Smoothed(f64),
    /// The same where x is zero.
    SmoothedZero(f64),
}

/// One node's form, or a vector of nodes'. `x` gives the value at a (column, row) offset.
#[inline(always)]
fn evaluate<S: Simd, const LINKS: usize>(
    simd: S,
    form: Form,
    Equation { stencil, inverse }: &Equation,
    x: impl Fn((isize, isize)) -> S::f64s,
    b: S::f64s,
) -> S::f64s {
    let (u, zero) = (x((0, 0)), simd.splat_f64s(0.0));
    if let Form::Rounding = form {
        let mut size =
            simd.mul_add_f64s(simd.splat_f64s(stencil.diagonal()), simd.abs_f64s(u), simd.abs_f64s(b));
        for (k, to) in NEIGHBOURS.into_iter().enumerate().take(4) {
            size = simd.mul_add_f64s(simd.splat_f64s(stencil.links[k]), simd.abs_f64s(x(to)), size);
        }
        return simd.mul_f64s(simd.splat_f64s(ROUNDING), size);
    }
    // Two chains, the even links and the odd ones, to halve the latency.
    let mut chains = [simd.mul_f64s(simd.splat_f64s(stencil.leak), u), zero];
    for k in 0..LINKS {
        let difference = simd.sub_f64s(u, x(NEIGHBOURS[k]));
        chains[k % 2] = simd.mul_add_f64s(simd.splat_f64s(stencil.links[k]), difference, chains[k % 2]);
    }
    let product = simd.add_f64s(chains[0], chains[1]);
    match form {
        Form::Product | Form::Rounding => product,
        Form::Residual => {
            simd.mul_f64s(simd.splat_f64s(f64::from(*inverse != 0.0)), simd.sub_f64s(b, product))
        }
        Form::Smoothed(weight) => {
            simd.mul_add_f64s(simd.splat_f64s(weight * inverse), simd.sub_f64s(b, product), u)
        }
        Form::SmoothedZero(weight) => simd.mul_f64s(simd.splat_f64s(weight * inverse), b),
    }
}

/// `out` ← `form` along a row, from the rows of x below, at and above it.
///
/// A run is done in whole vectors. What spills past its end is overwritten by the next run.
#[inline(always)]
pub fn apply<S: Simd>(
    simd: S,
    form: Form,
    line: &Line<Equation>,
    columns: Span,
    x: [&[f64]; 3],
    b: &[f64],
    out: &mut [f64],
) {
    let end = PAD + columns.len;
    assert!([x[0], x[1], x[2], b, out].iter().all(|row| row.len() > end + WIDEST));
    for (run, equation) in line.runs() {
        let run = PAD + run.start..end.min(PAD + run.end);
        // SAFETY: the run lies within `PAD..end`, and every row reaches more than a vector further.
        unsafe {
            if equation.stencil.has_corners() {
                apply_run::<S, 8>(simd, form, *equation, run, x, b, out);
            } else {
                apply_run::<S, 4>(simd, form, *equation, run, x, b, out);
            }
        }
    }
    out[end..end + WIDEST].fill(0.0);
    if columns.periodic {
        for i in [0, columns.len - 1] {
            let wrapped = |(di, dj): (isize, isize)| {
                x[(1 + dj) as usize][PAD + columns.wrap(i as isize + di).unwrap_or(0)]
            };
            out[PAD + i] = evaluate::<_, 8>(Scalar::new(), form, &line.at(i), wrapped, b[PAD + i]);
        }
    }
}

/// # Safety
/// Every row must hold the places from one before `run` to a vector after it.
#[inline(always)]
unsafe fn apply_run<S: Simd, const LINKS: usize>(
    simd: S,
    form: Form,
    equation: Equation,
    run: std::ops::Range<usize>,
    x: [&[f64]; 3],
    b: &[f64],
    out: &mut [f64],
) {
    // SAFETY: by this function's contract, for any place within one of the run.
    let read = |row: &[f64], i: usize| unsafe { row.as_ptr().add(i).cast::<S::f64s>().read_unaligned() };
    let mut i = run.start;
    while i < run.end {
        let neighbour = |(di, dj): (isize, isize)| read(x[(1 + dj) as usize], i.wrapping_add_signed(di));
        let value = evaluate::<S, LINKS>(simd, form, &equation, neighbour, read(b, i));
        // SAFETY: as above.
        unsafe { out.as_mut_ptr().add(i).cast::<S::f64s>().write_unaligned(value) };
        i = (i | (S::F64_LANES - 1)) + 1;
    }
}

/// r ← T⁻¹ r, where T is the part of the operator within the row. This is the Thomas algorithm, in which each
/// node also keeps its link to the last one, for the sake of a periodic seam. Nothing here is padded.
pub fn solve_line(line: &Line<Equation>, r: &mut [f64], scratch: &mut [f64]) {
    let (ratios, last) = (scratch.as_chunks_mut::<2>().0, r.len() - 1);
    let reciprocal = |pivot: f64| if pivot > 0.0 { 1.0 / pivot } else { 0.0 };
    let (mut last_pivot, mut last_load) = (line.at(last).stencil.diagonal(), r[last]);
    let (mut to_next, mut to_last, mut value) = (0.0, 1.0, 0.0);
    for (run, Equation { stencil, .. }) in line.runs() {
        let ([west, east, ..], diagonal) = (stencil.links, stencil.diagonal());
        for i in run.start..run.end.min(last) {
            let (scale, is_beside) = (reciprocal(diagonal - west * to_next), i + 1 == last);
            let link = west * to_last + if is_beside { east } else { 0.0 };
            (to_next, to_last) = (if is_beside { 0.0 } else { east * scale }, link * scale);
            value = (r[i] + west * value) * scale;
            (last_pivot, last_load) = (last_pivot - link * to_last, last_load + link * value);
            (ratios[i], r[i]) = ([to_next, to_last], value);
        }
    }
    r[last] = last_load * reciprocal(last_pivot);
    for i in (0..last).rev() {
        r[i] = (r[i] + ratios[i][1] * r[last]) + ratios[i][0] * r[i + 1];
    }
}
