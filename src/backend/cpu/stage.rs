//! Explicit stages on the CPU. gpu/kernels/stage.c has the same arithmetic.
//!
//! A band is taken a stretch of a row at a time, in a few plain loops over vectors. Each law's potential is evaluated
//! once for a row, and kept in a ring of three rows. The last vector of a row reaches into its padding, where all
//! weights are zero.

use std::ops::Range;

use super::field::{Field, PAD, RowBand, pitch};
use super::spline::{Capacities, Cursor};
use super::unpacked::UnpackedRow;
use super::vectors::{Vectors, apart, prefetch_near, vectorized, vectors, vectors_mut};
use super::{Cpu, with_scratch};
use crate::backend::packing::SEGMENT;
use crate::backend::planes::Planes;
use crate::backend::stage::{
    CONSTANT_CAPACITY, CONSTANT_CONDUCTANCES, INVERSE_CAPACITY, Medium, Stage, StageOutput,
};
use crate::backend::{Reduction, Stages};
use crate::base::grid::{Rows, Span};
use crate::formula::spline::Reading;

/// The most columns that go through all the loops together. What they read and write then stays in the nearest cache,
/// and the fetching of the next row is spread over the work on this one.
const STRETCH: usize = 8 * SEGMENT;

/// The work of one thread.
struct Band<'a> {
    medium: &'a Medium<Cpu>,
    stage: &'a Stage<'a, Cpu>,
    columns: Span,
    is_in_degrees: bool,
    heat: Option<RowBand<'a>>,
    temperatures: Option<RowBand<'a>>,
}

/// Some columns of row `j`, with their weights and those of the row below.
#[derive(Clone, Copy)]
struct Stretch<'a> {
    j: isize,
    first: usize,
    len: usize,
    weights: &'a UnpackedRow<'a>,
    weights_below: &'a UnpackedRow<'a>,
}

impl Stretch<'_> {
    /// The stretch's vectors within a padded row.
    #[inline(always)]
    fn of<'r, S: Vectors>(&self, padded: &'r [f64]) -> &'r [S::f64s] {
        vectors::<S>(&padded[PAD + self.first..], self.len.div_ceil(S::F64_LANES))
    }

    #[inline(always)]
    fn of_mut<'r, S: Vectors>(&self, padded: &'r mut [f64]) -> &'r mut [S::f64s] {
        vectors_mut::<S>(&mut padded[PAD + self.first..], self.len.div_ceil(S::F64_LANES))
    }
}

/// Kirchhoff's potential of one law, on three rows in turn.
struct Potentials<'a> {
    law: Cursor<'a>,
    ring: &'a mut [f64],
    columns: Span,
}

impl Potentials<'_> {
    #[inline(always)]
    fn slot(&self, j: isize) -> Range<usize> {
        let pitch = self.ring.len() / 3;
        let start = (j + 3) as usize % 3 * pitch;
        start..start + pitch
    }

    /// Evaluates some `columns` of row `j`.
    #[inline(always)]
    fn find<S: Vectors>(&mut self, simd: S, temperatures: &Field, j: isize, columns: Range<usize>) {
        let slot = self.slot(j);
        let potentials = &mut self.ring[slot];
        // The last vector overlaps the one before it, since the padding would lie on another piece.
        let whole = (columns.start, columns.len() / S::F64_LANES);
        let last = (
            columns.end.saturating_sub(S::F64_LANES),
            usize::from(!columns.len().is_multiple_of(S::F64_LANES)),
        );
        for (first, count) in [whole, last] {
            let given = vectors::<S>(&temperatures.padded(j)[PAD + first..], count);
            self.law.read(
                simd,
                0,
                Reading::Integral,
                given,
                vectors_mut::<S>(&mut potentials[PAD + first..], count),
            );
        }
        if columns.end == self.columns.len {
            wrap_around(potentials, self.columns);
        }
    }
}

impl Band<'_> {
    /// A row of sums, a copy of the temperatures on a periodic grid, two rows of each plane of weights, and a ring for
    /// each law of conductivity.
    fn scratch_len(&self) -> usize {
        let laws = &self.medium.laws;
        (2 + 2 * laws.planes() + 3 * laws.conductivities.len()) * pitch(self.columns.len)
    }

    #[inline(always)]
    fn run<S: Vectors>(&mut self, simd: S, rows: Rows, scratch: &mut [f64]) {
        let Medium { laws, weights, splines } = self.medium;
        let columns = self.columns;
        let pitch = pitch(columns.len);
        let (sums, scratch) = scratch.split_at_mut(pitch);
        let (wrapped, scratch) = scratch.split_at_mut(pitch);
        let (own, scratch) = scratch.split_at_mut(laws.planes() * pitch);
        let (below, rings) = scratch.split_at_mut(laws.planes() * pitch);
        let mut weights_below = UnpackedRow::new(weights, below);
        let mut weights = UnpackedRow::new(weights, own);
        let mut capacities = laws.capacities.map(|spline| Cursor::new(spline, splines));

        // Rings are read one place beyond each end of a row.
        rings.fill(0.0);
        let mut conductivities = Vec::new();
        for (&spline, ring) in laws.conductivities.iter().zip(rings.chunks_exact_mut(3 * pitch)) {
            let mut potentials = Potentials { law: Cursor::new(spline, splines), ring, columns };
            for j in rows.start - 1..=rows.start {
                let Some(temperatures) = self.stage.temperatures else { break };
                apart!(simd, potentials.find(simd, temperatures, j, 0..columns.len));
            }
            conductivities.push(potentials);
        }

        weights.move_to(rows.start - 1);
        for j in rows {
            std::mem::swap(&mut weights, &mut weights_below);
            weights.move_to(j);
            if let Some(temperatures) = self.stage.temperatures
                && columns.periodic
            {
                wrapped.copy_from_slice(temperatures.padded(j));
                wrap_around(wrapped, columns);
            }
            let mut first = 0;
            while first < columns.len {
                let left = columns.len - first;
                let len = if left < STRETCH + STRETCH / 2 { left } else { STRETCH };
                let stretch = Stretch { j, first, len, weights: &weights, weights_below: &weights_below };
                let count = len.div_ceil(S::F64_LANES);
                self.conduct(simd, &stretch, &mut conductivities, wrapped, vectors_mut::<S>(sums, count));
                for &(factor, rhs) in self.stage.rhs_terms {
                    add_rhs(simd, factor, rhs, &stretch, sums);
                }
                let sums = vectors_mut::<S>(sums, count);
                apart!(simd, self.combine(simd, &stretch, sums));
                match &mut capacities {
                    Some(capacities) => apart!(simd, self.invert(simd, capacities, &stretch, sums)),
                    None => self.warm(simd, &stretch, sums),
                }
                first += len;
            }
        }
    }

    /// Where the same stretch of the next row will be the first to touch each field.
    #[inline(always)]
    fn upcoming(&mut self, temperatures: &Field, &Stretch { j, first, .. }: &Stretch) -> [*const f64; 4] {
        let Stage { origin, earlier, .. } = *self.stage;
        let earliest = earlier.first().map_or(origin, |(_, field)| field);
        let written = self.temperatures.as_mut().or(self.heat.as_mut()).expect("a stage has an output");
        let after = |row: &[f64]| row.as_ptr().wrapping_add(pitch(self.columns.len) + PAD + first);
        [
            after(temperatures.padded(j + 1)),
            after(written.padded(j)),
            after(origin.padded(j)),
            after(earliest.padded(j)),
        ]
    }

    /// Sets the `sums` to the heat that is conducted to each node. On a periodic grid, the row's temperatures are
    /// `wrapped`.
    #[inline(always)]
    fn conduct<S: Vectors>(
        &mut self,
        simd: S,
        stretch: &Stretch,
        conductivities: &mut [Potentials],
        wrapped: &[f64],
        sums: &mut [S::f64s],
    ) {
        let &Stretch { j, first, len, .. } = stretch;
        let Some(temperatures) = self.stage.temperatures else {
            return sums.fill(simd.splat_f64s(0.0));
        };
        let laws = &self.medium.laws;
        let mut upcoming = Some(self.upcoming(temperatures, stretch));
        if laws.has_constant_conductances {
            let own = if self.columns.periodic { wrapped } else { temperatures.padded(j) };
            let rows = [temperatures.padded(j - 1), own, temperatures.padded(j + 1)];
            apart!(simd, add_conduction(simd, stretch, CONSTANT_CONDUCTANCES, rows, upcoming.take(), sums));
        }
        for (law, potentials) in conductivities.iter_mut().enumerate() {
            apart!(simd, potentials.find(simd, temperatures, j + 1, first..first + len));
            let row = |j: isize| &potentials.ring[potentials.slot(j)];
            let rows = [row(j - 1), row(j), row(j + 1)];
            apart!(
                simd,
                add_conduction(simd, stretch, laws.conductances_plane(law), rows, upcoming.take(), sums)
            );
        }
    }

    /// Turns the `sums` from F into D, or into T − origin if the stage is in degrees. Writes D if that is wanted.
    #[inline(always)]
    fn combine<S: Vectors>(&mut self, simd: S, stretch: &Stretch, sums: &mut [S::f64s]) {
        let Stage { length, earlier, own, origin, .. } = *self.stage;
        let j = stretch.j;
        let is_in_degrees = self.is_in_degrees;
        let origins = stretch.of::<S>(origin.padded(j));
        let count = origins.len();
        let sums = &mut sums[..count];
        let inverses = vectors::<S>(&stretch.weights.plane(INVERSE_CAPACITY, 0)[stretch.first..], count);
        let length = simd.splat_f64s(length);
        let zero = simd.splat_f64s(0.0);

        let term = |factor: f64, row| (simd.splat_f64s(factor), stretch.of::<S>(row));
        let first = earlier.first().map(|&(factor, field)| term(factor, field.padded(j)));
        let second = earlier.get(1).map(|&(factor, field)| term(factor, field.padded(j)));
        let overwritten = if is_in_degrees { &mut self.temperatures } else { &mut self.heat };
        let third = match overwritten {
            Some(band) if own != 0.0 => Some(term(own, band.padded(j))),
            _ => None,
        };
        for k in 0..count {
            let mut sum = simd.mul_f64s(length, sums[k]);
            let mut datum = zero;
            if is_in_degrees {
                sum = simd.mul_f64s(sum, inverses[k]);
                datum = origins[k];
            }
            sum = add_term(simd, first, k, datum, sum);
            sum = add_term(simd, second, k, datum, sum);
            sum = add_term(simd, third, k, datum, sum);
            sums[k] = simd.select_f64s(simd.equal_f64s(inverses[k], zero), zero, sum);
        }
        if let Some(heat) = &mut self.heat {
            stretch.of_mut::<S>(heat.padded(j)).copy_from_slice(sums);
        }
    }

    /// Writes the temperatures of nodes whose heat capacities are constant.
    #[inline(always)]
    fn warm<S: Vectors>(&mut self, simd: S, stretch: &Stretch, rises: &[S::f64s]) {
        let Some(temperatures) = &mut self.temperatures else { return };
        let origins = stretch.of::<S>(self.stage.origin.padded(stretch.j));
        let reached = stretch.of_mut::<S>(temperatures.padded(stretch.j));
        for ((reached, &origin), &rise) in reached.iter_mut().zip(origins).zip(rises) {
            *reached = simd.add_f64s(origin, rise);
        }
    }

    /// Writes the temperatures of nodes that have gained some `heats`.
    #[inline(always)]
    fn invert<S: Vectors>(&mut self, simd: S, capacities: &mut Cursor, stretch: &Stretch, heats: &[S::f64s]) {
        let Some(temperatures) = &mut self.temperatures else { return };
        let (of_laws, plane) = stretch.weights.planes_from(self.medium.laws.capacity_plane(0));
        let constant = stretch.weights.plane(CONSTANT_CAPACITY, 0);
        let weights = Capacities { constant, of_laws, plane, first: stretch.first };
        let origins = stretch.of::<S>(self.stage.origin.padded(stretch.j));
        capacities.after(
            simd,
            &weights,
            [origins, heats],
            stretch.of_mut::<S>(temperatures.padded(stretch.j)),
        );
    }
}

/// Adds Σ g (Φ′ − Φ) over each node's connections, where g is the conductance, Φ is the node's potential and Φ′ the
/// neighbour's. It takes the potentials of the padded rows below, at and above the current row.
///
/// A row's first sum is given some `upcoming` rows. It starts from zero, and fetches those while it computes.
#[inline(always)]
fn add_conduction<S: Vectors>(
    simd: S,
    stretch: &Stretch,
    conductances: usize,
    [south, own, north]: [&[f64]; 3],
    upcoming: Option<[*const f64; 4]>,
    sums: &mut [S::f64s],
) {
    let count = sums.len();
    let &Stretch { first, weights, weights_below, .. } = stretch;
    let to_west = vectors::<S>(&weights.plane(conductances, 1)[first..], count);
    let to_east = vectors::<S>(&weights.plane(conductances, 0)[first..], count);
    let to_south = vectors::<S>(&weights_below.plane(conductances + 1, 0)[first..], count);
    let to_north = vectors::<S>(&weights.plane(conductances + 1, 0)[first..], count);
    let west = vectors::<S>(&own[PAD + first - 1..], count);
    let east = vectors::<S>(&own[PAD + first + 1..], count);
    let south = vectors::<S>(&south[PAD + first..], count);
    let north = vectors::<S>(&north[PAD + first..], count);
    let own = vectors::<S>(&own[PAD + first..], count);
    for k in 0..count {
        let mut sum = sums[k];
        if let Some(rows) = upcoming {
            sum = simd.splat_f64s(0.0);
            for row in rows {
                prefetch_near(row.wrapping_add(k * S::F64_LANES));
            }
        }
        sum = simd.mul_add_f64s(to_west[k], simd.sub_f64s(west[k], own[k]), sum);
        sum = simd.mul_add_f64s(to_east[k], simd.sub_f64s(east[k], own[k]), sum);
        sum = simd.mul_add_f64s(to_south[k], simd.sub_f64s(south[k], own[k]), sum);
        sum = simd.mul_add_f64s(to_north[k], simd.sub_f64s(north[k], own[k]), sum);
        sums[k] = sum;
    }
}

/// `sum` + factor · (value − `datum`), for vector `k` of a term's values, if there is such a term.
#[inline(always)]
fn add_term<S: Vectors>(
    simd: S,
    term: Option<(S::f64s, &[S::f64s])>,
    k: usize,
    datum: S::f64s,
    sum: S::f64s,
) -> S::f64s {
    match term {
        Some((factor, values)) => simd.mul_add_f64s(factor, simd.sub_f64s(values[k], datum), sum),
        None => sum,
    }
}

/// Gives a padded row of a periodic grid its values from across the seam.
#[inline(always)]
fn wrap_around(padded: &mut [f64], columns: Span) {
    if columns.periodic {
        padded[PAD - 1] = padded[PAD + columns.len - 1];
        padded[PAD + columns.len] = padded[PAD];
    }
}

/// Adds a `factor` times the first of some `planes` to the `sums` of a stretch.
#[inline(always)]
fn add_rhs<S: Vectors>(simd: S, factor: f64, planes: &Planes<Cpu>, stretch: &Stretch, sums: &mut [f64]) {
    let row = planes.packing.row(stretch.j);
    let factor = simd.splat_f64s(factor);
    let to_next_row = planes.packing.row(stretch.j + 1).segment(0).saturating_sub(row.segment(0));
    let wanted = stretch.first / SEGMENT..(stretch.first + stretch.len).div_ceil(SEGMENT);
    for run in row.runs {
        let segments = run.segments.start.max(wanted.start)..run.segments.end.min(wanted.end);
        if segments.is_empty() {
            continue;
        }
        let count = segments.len() * SEGMENT / S::F64_LANES;
        let sums = vectors_mut::<S>(&mut sums[(segments.start - wanted.start) * SEGMENT..], count);
        let heats = &planes.values[row.segment(segments.start)..];
        if run.is_uneven {
            for (sum, heat) in sums.iter_mut().zip(vectors::<S>(heats, count)) {
                prefetch_near(std::ptr::from_ref(heat).cast::<f64>().wrapping_add(to_next_row));
                *sum = simd.mul_add_f64s(factor, *heat, *sum);
            }
        } else if heats[0] != 0.0 {
            for sum in sums {
                *sum = simd.mul_add_f64s(factor, simd.splat_f64s(heats[0]), *sum);
            }
        }
    }
}

impl Stages for Cpu {
    fn stage(&self, medium: &Medium<Self>, stage: &Stage<Self>, output: StageOutput<Self>, rows: &Rows) {
        let shape = &stage.origin.shape.part(rows);
        let is_in_degrees = output.is_in_degrees(medium);
        assert!(is_in_degrees || output.temperatures.is_none() || medium.laws.capacities.is_some());
        let height = self.band_height(shape);
        let mut heat = output.heat.map(|field| field.bands_of(rows.clone(), height));
        let mut temperatures = output.temperatures.map(|field| field.bands_of(rows.clone(), height));
        let band = |rows: Rows| {
            let heat = heat.as_mut().and_then(Iterator::next);
            let temperatures = temperatures.as_mut().and_then(Iterator::next);
            (rows, Band { medium, stage, columns: shape.columns, is_in_degrees, heat, temperatures })
        };
        let arch = self.arch;
        self.pool.map(self.bands(shape).map(band), |(rows, mut band)| {
            with_scratch(band.scratch_len(), |scratch| {
                vectorized!(arch, |simd| band.run(simd, rows, scratch))
            });
        });
    }

    fn reduce(&self, planes: &Planes<Self>, plane: usize, rows: &Rows) -> Reduction {
        self.reduce_plane(planes, plane, rows)
    }

    fn extremes(&self, field: &Field) -> [f64; 2] {
        self.find_extremes(field)
    }
}
