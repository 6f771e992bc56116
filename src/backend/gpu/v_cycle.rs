//! The two halves of a V-cycle on one grid, on the GPU.

use super::Gpu;
use super::data::{GpuField, halving};
use super::driver::{Blocks, Queue};
use super::launches::{Defect, Interpolate, Restrict, Smooth};
use super::module::Module;
use super::shared::{LANES, Layout, SMOOTHING_ROWS, SMOOTHING_STEPS, SMOOTHING_WARPS};
use crate::backend::matrix::{GeometricLevel, LineFactors, Workspace, basis_planes};
use crate::base::grid::{Rows, overlap, widen};

impl GeometricLevel<Gpu> {
    /// The owned rows and `by` more on each side, as far as the plate goes.
    fn rows(&self, b: &GpuField, by: usize) -> Rows {
        overlap(&widen(&b.shape.rows, by), &self.matrix.diagonal.outline().rows)
    }
}

/// Pre-smoothing or post-smoothing.
struct Smoothing<'a> {
    geometric: &'a GeometricLevel<Gpu>,
    b: &'a GpuField,
    /// Whether x is taken for zero.
    is_from_zero: bool,
    /// The rows on each side of the owned ones that must end up smoothed too.
    beyond: usize,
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
        unsafe { self.each_node(&Module::Lines, &layout, defect) };
    }

    /// Smooths `work.x`. If it starts from zero, it leaves the residual in `work.spare`, on the owned rows and one more
    /// on each side.
    fn smooth(&self, pass: Smoothing, work: &mut Workspace<Self>) {
        match &pass.geometric.smoother.lines {
            Some(factors) => self.smooth_lines(pass, factors, work),
            None => self.smooth_points(pass, work),
        }
    }

    fn smooth_lines(&self, pass: Smoothing, factors: &LineFactors<Self>, work: &mut Workspace<Self>) {
        let Smoothing { geometric, b, is_from_zero, beyond } = pass;
        let weights = geometric.smoother.weights;
        for (k, &weight) in weights.iter().enumerate() {
            let layout = b.layout(&geometric.rows(b, beyond + weights.len() - 1 - k));
            if is_from_zero && k == 0 {
                self.add_line_solution(factors, layout, 0.5 * weight, b, None, &work.spare);
            } else {
                self.defect(geometric, b, work, layout);
                self.add_line_solution(
                    factors,
                    layout,
                    0.5 * weight,
                    &work.spare,
                    Some(&work.x),
                    &work.spare,
                );
            }
            std::mem::swap(&mut work.x, &mut work.spare);
        }
        if is_from_zero {
            self.defect(geometric, b, work, b.layout(&geometric.rows(b, 1)));
        }
    }

    fn smooth_points(&self, pass: Smoothing, work: &mut Workspace<Self>) {
        let Smoothing { geometric, b, is_from_zero, beyond } = pass;
        let rows = geometric.rows(b, beyond);
        let layout = b.layout(&rows);
        let given = geometric.rows(b, beyond + SMOOTHING_STEPS - usize::from(is_from_zero));
        let smooth = Smooth {
            layout,
            first_given: given.start as i64,
            end_given: given.end as i64,
            matrix: geometric.matrix.packed_for(&layout),
            weights: geometric.smoother.weights.try_into().expect("the kernel takes every step"),
            is_from_zero: is_from_zero.into(),
            b: b.origin_for_rows(&layout, &given),
            x: work.x.origin_for_rows(&layout, &given),
            smoothed: work.spare.origin(&layout),
        };
        let across = b.shape.columns.len.div_ceil(LANES - 2 * SMOOTHING_STEPS);
        let up = rows.len().div_ceil(SMOOTHING_WARPS * SMOOTHING_ROWS - 2 * SMOOTHING_STEPS);
        let blocks = Blocks { count: across * up, threads: SMOOTHING_WARPS * LANES };
        let module = Module::Smoother { has_corners: geometric.matrix.has_corners() };
        // SAFETY: it reads only the given rows, and writes only those of the layout, which are among them.
        unsafe { self.card.launch(Queue::Main, &module, blocks, smooth) };
        std::mem::swap(&mut work.x, &mut work.spare);
    }

    pub(super) fn go_down(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &GpuField,
        work: &mut Workspace<Self>,
        coarse: &GpuField,
    ) {
        let beyond = geometric.smoother.weights.len().max(2);
        self.smooth(Smoothing { geometric, b, is_from_zero: true, beyond }, work);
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
            bases: geometric.bases.packed_for(&layout, basis_planes(by)),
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
            bases: geometric.bases.packed_for(&with_bases, basis_planes(by)),
            correction: coarse.origin_for_rows(&with_bases, &parents),
            u: work.x.origin(&layout),
        };
        // SAFETY: it touches the fine nodes, and their parents.
        unsafe { self.each_node(&Module::Algebra, &layout, interpolate) };
        self.smooth(Smoothing { geometric, b, is_from_zero: false, beyond: 0 }, work);
    }
}
