//! The operator on one row. Every row here is padded, as `Field::padded` gives it.

use std::ops::Range;

use pulp::{Scalar, Simd};

use super::Cpu;
use super::field::PAD;
use super::vectors::{WIDEST, apart, load, prefetch};
use crate::backend::matrix::{CONDUCTANCES, DIAGONAL_TERM, INVERSE, Matrix, NEIGHBOURS, ROUNDING};
use crate::backend::packing::{PackedRow, SEGMENT};
use crate::formula::Offset;

/// What to make of a node's equation.
#[derive(Clone, Copy)]
pub enum Form {
    /// A x on a free node, else zero.
    Product,
    /// b − A x on a free node, else zero.
    Residual,
    /// `ROUNDING` × (|A||x| + |b|).
    Rounding,
    /// x + ω (b − A x) × inverse.
    Smoothed(f64),
    /// `Smoothed` where x is zero.
    SmoothedZero(f64),
}

/// What a form is made from, along one row.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    /// The rows below, at and above it.
    pub x: [&'a [f64]; 3],
    pub b: &'a [f64],
    /// Memory that will soon be needed, and is fetched during the arithmetic: half a row by `Form::Smoothed`, and a
    /// whole row by `Form::Product` and `Form::Residual`.
    pub upcoming: *const f64,
}

impl<'a> Operands<'a> {
    /// With nothing to fetch.
    #[inline(always)]
    pub fn new(x: [&'a [f64]; 3], b: &'a [f64]) -> Self {
        Self { x, b, upcoming: b.as_ptr() }
    }
}

/// The coefficients of one node, or of a vector of them, with `N` conductances.
#[derive(Clone, Copy)]
struct Equation<V, const N: usize> {
    conductances: [V; N],
    diagonal_term: V,
    inverse: V,
}

impl<V: Copy, const N: usize> Equation<V, N> {
    #[inline(always)]
    fn map<W: Copy>(&self, change: impl Fn(V) -> W) -> Equation<W, N> {
        let diagonal_term = change(self.diagonal_term);
        let mut conductances = [diagonal_term; N];
        for (conductance, &old) in conductances.iter_mut().zip(&self.conductances) {
            *conductance = change(old);
        }
        Equation { conductances, diagonal_term, inverse: change(self.inverse) }
    }
}

impl Equation<f64, 8> {
    /// The conductances within the row and the diagonal, which are all zero at a node that is held.
    #[inline(always)]
    fn tridiagonal(&self) -> [f64; 3] {
        let g = &self.conductances;
        let conduction = ((g[0] + g[1]) + (g[2] + g[3])) + ((g[4] + g[5]) + (g[6] + g[7]));
        if self.inverse == 0.0 { [0.0; 3] } else { [g[0], g[1], conduction + self.diagonal_term] }
    }
}

/// One row of a matrix.
struct MatrixRow<'a> {
    matrix: &'a Matrix<Cpu>,
    /// The conductances of the row below, and the row's own.
    conductances: [PackedRow<'a>; 2],
    diagonal: PackedRow<'a>,
    /// Between two of these ranges of columns, all nodes have the same equation.
    uneven: &'a [Range<usize>],
}

impl<'a> MatrixRow<'a> {
    #[inline(always)]
    fn new(matrix: &'a Matrix<Cpu>, j: isize) -> Self {
        let packing = &matrix.conductances.packing;
        Self {
            matrix,
            conductances: [packing.row(j - 1), packing.row(j)],
            diagonal: matrix.diagonal.packing.row(j),
            uneven: matrix.diagonal.outline().uneven_columns(j),
        }
    }

    /// The plane of each coefficient. Those of the conductances are shifted, so that a node's all lie one before its
    /// place.
    #[inline(always)]
    fn planes<const N: usize>(&self) -> Equation<&'a [f64], N> {
        let Matrix { conductances, diagonal } = self.matrix;
        let own = |plane: usize| &diagonal.values[plane * diagonal.packing.len..][..diagonal.packing.len];
        let mut planes = Equation {
            conductances: [own(DIAGONAL_TERM); N],
            diagonal_term: own(DIAGONAL_TERM),
            inverse: own(INVERSE),
        };
        for (conductance, &(plane, (di, _))) in planes.conductances.iter_mut().zip(&CONDUCTANCES) {
            let start = plane * conductances.packing.len + (1 + di) as usize;
            *conductance = &conductances.values[start..][..conductances.packing.len - 2];
        }
        planes
    }

    /// The coefficients of a segment, from the row's `planes`. They are wrong across a periodic seam.
    #[inline(always)]
    fn segment<const N: usize>(
        &self,
        planes: &Equation<&'a [f64], N>,
        segment: usize,
    ) -> Equation<&'a [f64; SEGMENT], N> {
        let from =
            |values: &'a [f64], start: usize| values[start..].first_chunk().expect("segments are whole");
        let own = self.diagonal.segment(segment);
        let diagonal_term = from(planes.diagonal_term, own);
        let inverse = from(planes.inverse, own);
        let starts = [self.conductances[0].segment(segment) - 1, self.conductances[1].segment(segment) - 1];
        let mut equation = Equation { conductances: [diagonal_term; N], diagonal_term, inverse };
        for (k, &(_, (_, dj))) in CONDUCTANCES.iter().enumerate().take(N) {
            equation.conductances[k] = from(planes.conductances[k], starts[(1 + dj) as usize]);
        }
        equation
    }

    /// The `tridiagonal` of each node of a segment. It is wrong at the last node of a periodic row.
    fn tridiagonals(&self, segment: usize, is_uneven: bool) -> [[f64; 3]; SEGMENT] {
        const NO_CONDUCTANCES: &[f64; SEGMENT] = &[0.0; SEGMENT];
        let first = self.node(segment * SEGMENT).tridiagonal();
        let mut all = [first; SEGMENT];
        if !is_uneven {
            return all;
        }
        let equations = if self.matrix.has_corners() {
            self.segment(&self.planes::<8>(), segment)
        } else {
            let Equation { conductances: [west, east, south, north], diagonal_term, inverse } =
                self.segment(&self.planes::<4>(), segment);
            Equation {
                conductances: [
                    west,
                    east,
                    south,
                    north,
                    NO_CONDUCTANCES,
                    NO_CONDUCTANCES,
                    NO_CONDUCTANCES,
                    NO_CONDUCTANCES,
                ],
                diagonal_term,
                inverse,
            }
        };
        for (k, coefficients) in all.iter_mut().enumerate().skip(1) {
            *coefficients = equations.map(|values| values[k]).tridiagonal();
        }
        all
    }

    /// The coefficients of any node.
    fn node(&self, i: usize) -> Equation<f64, 8> {
        let Matrix { conductances, diagonal } = self.matrix;
        let conductance =
            |(plane, (di, dj)): (usize, Offset)| match conductances.outline().columns.wrap(i as isize + di) {
                Some(i) if plane < conductances.count => {
                    conductances.values
                        [plane * conductances.packing.len + self.conductances[(1 + dj) as usize].position(i)]
                }
                _ => 0.0,
            };
        let own = |plane: usize| diagonal.values[plane * diagonal.packing.len + self.diagonal.position(i)];
        Equation {
            conductances: CONDUCTANCES.map(conductance),
            diagonal_term: own(DIAGONAL_TERM),
            inverse: own(INVERSE),
        }
    }
}

/// One node's form, or a vector of nodes'. `x` gives the value at a (column, row) offset.
#[inline(always)]
fn evaluate<S: Simd, const N: usize>(
    simd: S,
    form: Form,
    Equation { conductances, diagonal_term, inverse }: Equation<S::f64s, N>,
    x: impl Fn(Offset) -> S::f64s,
    b: S::f64s,
) -> S::f64s {
    let u = x((0, 0));
    let zero = simd.splat_f64s(0.0);
    if let Form::Rounding = form {
        let conduction = simd.add_f64s(
            simd.add_f64s(conductances[0], conductances[1]),
            simd.add_f64s(conductances[2], conductances[3]),
        );
        let mut size =
            simd.mul_add_f64s(simd.add_f64s(conduction, diagonal_term), simd.abs_f64s(u), simd.abs_f64s(b));
        for k in 0..4 {
            size = simd.mul_add_f64s(conductances[k], simd.abs_f64s(x(NEIGHBOURS[k])), size);
        }
        return simd.mul_f64s(simd.splat_f64s(ROUNDING), size);
    }
    // Two chains, the even conductances and the odd ones, to halve the latency.
    let mut chains = [simd.mul_f64s(diagonal_term, u), zero];
    for k in 0..N {
        chains[k % 2] = simd.mul_add_f64s(conductances[k], simd.sub_f64s(u, x(NEIGHBOURS[k])), chains[k % 2]);
    }
    let product = simd.add_f64s(chains[0], chains[1]);
    let is_held = simd.equal_f64s(inverse, zero);
    match form {
        Form::Product | Form::Rounding => simd.select_f64s(is_held, zero, product),
        Form::Residual => simd.select_f64s(is_held, zero, simd.sub_f64s(b, product)),
        Form::Smoothed(weight) => {
            simd.mul_add_f64s(simd.mul_f64s(simd.splat_f64s(weight), inverse), simd.sub_f64s(b, product), u)
        }
        Form::SmoothedZero(weight) => simd.mul_f64s(simd.mul_f64s(simd.splat_f64s(weight), inverse), b),
    }
}

/// `out` ← `form` along row `j`.
pub fn apply<S: Simd>(
    simd: S,
    form: Form,
    matrix: &Matrix<Cpu>,
    j: isize,
    operands: Operands,
    out: &mut [f64],
) {
    let columns = matrix.diagonal.outline().columns;
    let row = MatrixRow::new(matrix, j);
    if matrix.has_corners() {
        apply_conductances::<S, 8>(simd, form, &row, operands, out);
    } else {
        apply_conductances::<S, 4>(simd, form, &row, operands, out);
    }
    out[PAD + columns.len..][..WIDEST].fill(0.0);
    if columns.periodic {
        let Operands { x, b, .. } = operands;
        for i in [0, columns.len - 1] {
            let wrapped =
                |(di, dj): Offset| x[(1 + dj) as usize][PAD + columns.wrap(i as isize + di).unwrap_or(0)];
            out[PAD + i] = apart!(simd, evaluate(Scalar::new(), form, row.node(i), wrapped, b[PAD + i]));
        }
    }
}

/// Gives each form a loop of its own.
fn apply_conductances<S: Simd, const N: usize>(
    simd: S,
    form: Form,
    row: &MatrixRow,
    operands: Operands,
    out: &mut [f64],
) {
    macro_rules! with {
        ($form:expr) => {
            apart!(simd, apply_runs::<S, N>(simd, $form, row, operands, out))
        };
    }
    match form {
        Form::Product => with!(Form::Product),
        Form::Residual => with!(Form::Residual),
        Form::Rounding => with!(Form::Rounding),
        Form::Smoothed(weight) => with!(Form::Smoothed(weight)),
        Form::SmoothedZero(weight) => with!(Form::SmoothedZero(weight)),
    }
}

/// This works in whole vectors, and so writes into the padding past the row's end.
#[inline(always)]
fn apply_runs<S: Simd, const N: usize>(
    simd: S,
    form: Form,
    row: &MatrixRow,
    operands: Operands,
    out: &mut [f64],
) {
    let Operands { x, b, upcoming } = operands;
    let len = row.matrix.diagonal.outline().columns.len;
    assert!([x[0], x[1], x[2], b, out].iter().all(|row| row.len() > PAD + len + WIDEST));
    let mut apply_at = std::convert::identity(
        #[inline(always)]
        |i: usize, equation: Equation<S::f64s, N>| {
            match form {
                Form::Smoothed(_) => prefetch(upcoming.wrapping_add(i / 2)),
                Form::Product | Form::Residual => prefetch(upcoming.wrapping_add(i)),
                Form::Rounding | Form::SmoothedZero(_) => {}
            }
            // SAFETY: i is a column, and every row is padded by more than a vector on both sides.
            let read = |row: &[f64], di: isize| unsafe {
                row.as_ptr().add(PAD + i).offset(di).cast::<S::f64s>().read_unaligned()
            };
            let value = evaluate(simd, form, equation, |(di, dj)| read(x[(1 + dj) as usize], di), read(b, 0));
            // SAFETY: as above.
            unsafe { out.as_mut_ptr().add(PAD + i).cast::<S::f64s>().write_unaligned(value) };
        },
    );
    let planes = row.planes::<N>();
    let lanes = S::F64_LANES;
    let mut i = 0;
    for uneven in row.uneven {
        // As in the packing, a column beside an uneven one counts as uneven.
        let even_end = uneven.start.saturating_sub(1).min(len) / lanes * lanes;
        if i < even_end {
            let equation =
                row.segment(&planes, i / SEGMENT).map(|values| simd.splat_f64s(values[i % SEGMENT]));
            while i < even_end {
                apply_at(i, equation);
                i += lanes;
            }
        }
        let end = (uneven.end + 1).min(len);
        while i < end {
            let equations = row.segment(&planes, i / SEGMENT);
            let first = i / SEGMENT * SEGMENT;
            for k in (0..SEGMENT).step_by(lanes) {
                if (i..end).contains(&(first + k)) {
                    apply_at(first + k, equations.map(|values| load::<S>(values, k)));
                }
            }
            i = end.next_multiple_of(lanes).min(first + SEGMENT);
        }
    }
}

/// Gives each node of row `j` in turn, with its conductances to the west and to the east and its diagonal entry. They are
/// all zero at a node that is held.
#[inline(always)]
pub fn for_each_tridiagonal(matrix: &Matrix<Cpu>, j: isize, mut give: impl FnMut(usize, [f64; 3])) {
    let row = MatrixRow::new(matrix, j);
    let last = matrix.diagonal.outline().columns.len - 1;
    let mut coefficients = [[0.0; 3]; SEGMENT];
    for run in row.diagonal.runs {
        let first = run.segments.start * SEGMENT;
        for i in first..last.min(run.segments.end * SEGMENT) {
            if i % SEGMENT == 0 && (run.is_uneven || i == first) {
                coefficients = row.tridiagonals(i / SEGMENT, run.is_uneven);
            }
            give(i, coefficients[i % SEGMENT]);
        }
    }
    give(last, row.node(last).tridiagonal());
}
