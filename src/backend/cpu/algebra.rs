//! Conjugate gradients and the V-cycle on the CPU.

use super::field::{Field, PAD, pitch};
use super::lines::{factorise_line, solve_lines};
use super::rows::{Form, Operands, apply};
use super::v_cycle::Chain;
use super::vectors::vectorized;
use super::zebra::Zebra;
use super::{Cpu, with_scratch};
use crate::backend::matrix::{GeometricLevel, LineFactors, Matrix, Workspace};
use crate::backend::{Algebra, FieldShape, Reduction};
use crate::base::grid::reproducible_sum::{Exact, row_dot, size_bits};
use crate::base::grid::{Rows, chunks};

/// Lends one padded row of zeros.
fn with_row<R>(shape: &FieldShape, work: impl FnOnce(&mut [f64]) -> R) -> R {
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
    let mut total = Reduction::default();
    for part in parts {
        total.merge(&part);
    }
    total
}

/// The operands of row `j`, in a pass that goes up the rows of `x`.
#[inline(always)]
fn operands<'a>(x: &'a Field, b: &'a Field, j: isize) -> Operands<'a> {
    Operands {
        x: [x.padded(j - 1), x.padded(j), x.padded(j + 1)],
        b: b.padded(j),
        upcoming: x.address(j + 2),
    }
}

impl Cpu {
    pub(super) fn bands(&self, shape: &FieldShape) -> impl Iterator<Item = Rows> + use<> {
        chunks(&shape.rows, self.band_height(shape))
    }
}

impl Algebra for Cpu {
    const DIVIDES_CYCLES: bool = true;

    fn xpby(&self, y: &mut Field, x: &Field, beta: f64) {
        let arch = self.arch;
        self.for_rows(y, |j, y| {
            vectorized!(arch, |_| for (y, x) in y.iter_mut().zip(x.row(j)) {
                *y = beta.mul_add(*y, *x);
            })
        });
    }

    fn dot(&self, x: &Field, y: &Field) -> Reduction {
        let arch = self.arch;
        total(self.pool.map(self.bands(&x.shape), |rows| {
            let mut part = Reduction::default();
            vectorized!(arch, |_| for j in rows {
                part.sum.add(row_dot(x.row(j), y.row(j)));
                part.max = part.max.max(largest(x.row(j)));
            });
            part
        }))
    }

    fn residual(&self, a: &Matrix<Self>, b: &Field, x: &Field, r: &mut Field) -> Reduction {
        let arch = self.arch;
        let columns = x.shape.columns;
        total(self.pool.map(r.bands(self.band_height(&x.shape)), |mut r| {
            let mut part = Reduction::default();
            with_row(&x.shape, |noise| {
                vectorized!(arch, |simd| for j in r.rows.clone() {
                    apply(simd, Form::Residual, a, j, operands(x, b, j), r.padded(j));
                    let r = &r.padded(j)[PAD..][..columns.len];
                    part.sum.add(row_dot(r, r));
                    if largest(r) <= part.max {
                        continue;
                    }
                    apply(simd, Form::Rounding, a, j, operands(x, b, j), noise);
                    for (&r, &noise) in r.iter().zip(&noise[PAD..]) {
                        part.max = part.max.max(if r.abs() <= noise { 0 } else { size_bits(r) });
                    }
                })
            });
            part
        }))
    }

    fn quadratic_form(&self, a: &Matrix<Self>, p: &Field, rows: &Rows) -> Reduction {
        let arch = self.arch;
        let columns = p.shape.columns;
        total(self.pool.map(self.bands(&p.shape.part(rows)), |rows| {
            let mut part = Reduction::default();
            with_row(&p.shape, |product| {
                vectorized!(arch, |simd| for j in rows {
                    apply(simd, Form::Product, a, j, operands(p, p, j), product);
                    part.sum.add(row_dot(p.row(j), &product[PAD..][..columns.len]));
                    part.max = part.max.max(largest(p.row(j)));
                })
            });
            part
        }))
    }

    fn cg_update(&self, a: &Matrix<Self>, alpha: f64, p: &Field, x: &mut Field, r: &mut Field) -> Exact {
        let arch = self.arch;
        let columns = p.shape.columns;
        let height = self.band_height(&p.shape);
        let parts = self.pool.map(x.bands(height).zip(r.bands(height)), |(mut x, mut r)| {
            let mut part = Reduction::default();
            with_row(&p.shape, |product| {
                vectorized!(arch, |simd| for j in x.rows.clone() {
                    apply(simd, Form::Product, a, j, operands(p, p, j), product);
                    let x = &mut x.padded(j)[PAD..];
                    let r = &mut r.padded(j)[PAD..][..columns.len];
                    for ((x, p), (r, product)) in
                        x.iter_mut().zip(p.row(j)).zip(r.iter_mut().zip(&product[PAD..]))
                    {
                        *x = alpha.mul_add(*p, *x);
                        *r = (-alpha).mul_add(*product, *r);
                    }
                    part.sum.add(row_dot(r, r));
                })
            });
            part
        });
        total(parts).sum
    }

    fn factorise_lines(&self, a: &Matrix<Self>, factors: &mut LineFactors<Self>) {
        let LineFactors { inverse_pivots, to_next, to_last } = factors;
        let rows = &a.diagonal.outline().rows;
        let height = self.band_height(&to_next.shape.part(rows));
        let mut to_last = to_last.as_mut().map(|field| field.bands_of(rows.clone(), height));
        let bands = inverse_pivots.bands_of(rows.clone(), height).zip(to_next.bands_of(rows.clone(), height));
        let bands =
            bands.map(|(pivots, to_next)| (pivots, to_next, to_last.as_mut().and_then(Iterator::next)));
        self.pool.map(bands, |(mut inverse_pivots, mut to_next, mut to_last)| {
            for j in to_next.rows.clone() {
                let to_last = to_last.as_mut().map(|band| &mut band.padded(j)[PAD..]);
                factorise_line(
                    a,
                    j,
                    &mut inverse_pivots.padded(j)[PAD..],
                    &mut to_next.padded(j)[PAD..],
                    to_last,
                );
            }
        });
    }

    fn solve_lines(&self, factors: &LineFactors<Self>, r: &mut Field, rows: &Rows) {
        let arch = self.arch;
        let height = self.band_height(&r.shape.part(rows));
        self.pool.map(r.bands_of(rows.clone(), height), |mut band| {
            let rows: Vec<isize> = band.rows.clone().collect();
            vectorized!(arch, |_| solve_lines(factors, &rows, band.all_padded()));
        });
    }

    fn smooth_and_restrict(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &Field,
        _: &mut Workspace<Self>,
        coarse: &mut Field,
        rows: &Rows,
    ) {
        let arch = self.arch;
        let y = geometric.coarsening.y;
        let fine = b.shape.part(&(y.child(rows.start)..y.child(rows.end)));
        let height = self.band_height(&fine).div_ceil(1 + usize::from(y.halved));
        self.pool.map(coarse.bands_of(rows.clone(), height), |mut band| match &geometric.lines {
            None => with_scratch(Chain::scratch_len(geometric), |scratch| {
                let mut chain = Chain::new(geometric, b, scratch);
                vectorized!(arch, |simd| chain.smooth_and_restrict(simd, &mut band));
            }),
            Some(factors) => with_scratch(Zebra::scratch_len(b), |scratch| {
                let mut zebra = Zebra::new(geometric, factors, b, scratch);
                vectorized!(arch, |simd| zebra.smooth_and_restrict(simd, &mut band));
            }),
        });
    }

    fn prolong_and_smooth(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &Field,
        coarse: &Field,
        work: &mut Workspace<Self>,
        rows: &Rows,
        measure: bool,
    ) -> Exact {
        let arch = self.arch;
        let height = self.band_height(&b.shape.part(rows));
        let parts = self.pool.map(work.x.bands_of(rows.clone(), height), |mut band| {
            let sum = match &geometric.lines {
                None => with_scratch(Chain::scratch_len(geometric), |scratch| {
                    let mut chain = Chain::new(geometric, b, scratch);
                    vectorized!(arch, |simd| chain.prolong_and_smooth(simd, coarse, &mut band, measure))
                }),
                Some(factors) => with_scratch(Zebra::scratch_len(b), |scratch| {
                    let mut zebra = Zebra::new(geometric, factors, b, scratch);
                    vectorized!(arch, |simd| zebra.prolong_and_smooth(simd, coarse, &mut band, measure))
                }),
            };
            Reduction { sum, max: 0 }
        });
        total(parts).sum
    }
}
