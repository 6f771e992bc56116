//! The two halves of a V-cycle on one grid, with one kernel launch for each step.

use super::Gpu;
use super::data::{GpuField, halving};
use super::launches::{Defect, Interpolate, Restrict, Smooth, SmoothZero};
use super::module::Module;
use super::shared::Layout;
use crate::backend::matrix::{GeometricLevel, LineFactors, Workspace};
use crate::base::grid::{Rows, overlap, widen};

impl GeometricLevel<Gpu> {
    /// The owned rows and `by` more on each side, as far as the plate goes.
    fn rows(&self, b: &GpuField, by: usize) -> Rows {
        overlap(&widen(&b.shape.rows, by), &self.matrix.diagonal.outline().rows)
    }
}

/// The planes of a geometric level's bases.
const BASES: usize = 9;

/// One step of smoothing, from `work.x` to `work.spare`.
struct SmoothingStep<'a> {
    geometric: &'a GeometricLevel<Gpu>,
    b: &'a GpuField,
    work: &'a Workspace<Gpu>,
    layout: Layout,
    weight: f64,
    /// Whether x is taken for zero.
    is_from_zero: bool,
}

impl Gpu {
    /// `work.spare` ← b − A `work.x`.
    fn defect(&self, geometric: &GeometricLevel<Self>, b: &GpuField, work: &Workspace<Self>, layout: Layout) {
        let defect = Defect {
            layout,
            matrix: geometric.matrix.packed_for(&layout),
            b: b.origin(&layout),
            x: work.x.origin_with_neighbours(&layout),
            r: work.spare.origin(&layout),
        };
        // SAFETY: it touches only x beyond the nodes.
        unsafe { self.each_node(&Module::Algebra, &layout, defect) };
    }

    fn smooth_lines(
        &self,
        factors: &LineFactors<Self>,
        SmoothingStep { geometric, b, work, layout, weight, is_from_zero }: SmoothingStep,
    ) {
        if is_from_zero {
            self.add_line_solution(factors, layout, 0.5 * weight, b, None, &work.spare);
        } else {
            self.defect(geometric, b, work, layout);
            self.add_line_solution(factors, layout, 0.5 * weight, &work.spare, Some(&work.x), &work.spare);
        }
    }

    fn smooth_points(
        &self,
        SmoothingStep { geometric, b, work, layout, weight, is_from_zero }: SmoothingStep,
    ) {
        let matrix = geometric.matrix.packed_for(&layout);
        let b = b.origin(&layout);
        let next = work.spare.origin(&layout);
        if is_from_zero {
            // SAFETY: it touches each field only at the nodes.
            unsafe {
                self.each_node(&Module::Algebra, &layout, SmoothZero { layout, matrix, b, next, weight })
            };
        } else {
            let x = work.x.origin_with_neighbours(&layout);
            // SAFETY: it touches only x beyond the nodes.
            unsafe {
                self.each_node(&Module::Algebra, &layout, Smooth { layout, matrix, b, x, next, weight })
            };
        }
    }

    /// Smooths x, ending with the owned rows and `beyond` more on each side.
    fn smooth(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &GpuField,
        work: &mut Workspace<Self>,
        from_zero: bool,
        beyond: usize,
    ) {
        let weights = geometric.smoother.weights;
        for (k, &weight) in weights.iter().enumerate() {
            let layout = b.layout(&geometric.rows(b, beyond + weights.len() - 1 - k));
            let step =
                SmoothingStep { geometric, b, work, layout, weight, is_from_zero: from_zero && k == 0 };
            match &geometric.smoother.lines {
                Some(factors) => self.smooth_lines(factors, step),
                None => self.smooth_points(step),
            }
            std::mem::swap(&mut work.x, &mut work.spare);
        }
    }

    pub(super) fn go_down(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &GpuField,
        work: &mut Workspace<Self>,
        coarse: &GpuField,
    ) {
        self.smooth(geometric, b, work, true, geometric.smoother.weights.len().max(2));
        self.defect(geometric, b, work, b.layout(&geometric.rows(b, 1)));
        let rows = &coarse.shape.rows;
        if rows.is_empty() {
            return;
        }
        let by = geometric.coarsening;
        assert_eq!([by.x.fine, by.x.coarse()], [b.shape.columns, coarse.shape.columns]);
        let layout = coarse.layout(rows);
        let fine = b.layout(&(by.y.child(rows.start)..by.y.child(rows.end - 1) + 1));
        let restrict = Restrict {
            coarse: layout,
            fine,
            x: halving(by.x),
            y: halving(by.y),
            bases: geometric.bases.packed_for(&layout, BASES),
            r: work.spare.origin_with_neighbours(&fine),
            b: coarse.origin(&layout),
        };
        // SAFETY: it touches the coarse nodes, and the fine ones under them with their neighbours.
        unsafe { self.each_node(&Module::Algebra, &layout, restrict) };
    }

    pub(super) fn go_up(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &GpuField,
        coarse: &GpuField,
        work: &mut Workspace<Self>,
    ) {
        let by = geometric.coarsening;
        assert_eq!([by.x.fine, by.x.coarse()], [b.shape.columns, coarse.shape.columns]);
        let rows = geometric.rows(b, geometric.smoother.weights.len());
        let layout = b.layout(&rows);
        let with_bases = coarse.layout(&geometric.bases.outline().rows);
        let parents = if rows.is_empty() { rows } else { by.y.parents(&rows) };
        let interpolate = Interpolate {
            fine: layout,
            coarse: with_bases,
            x: halving(by.x),
            y: halving(by.y),
            bases: geometric.bases.packed_for(&with_bases, BASES),
            correction: coarse.origin_for_rows(&with_bases, &parents),
            u: work.x.origin(&layout),
        };
        // SAFETY: it touches the fine nodes, and their parents.
        unsafe { self.each_node(&Module::Algebra, &layout, interpolate) };
        self.smooth(geometric, b, work, false, 0);
    }
}
