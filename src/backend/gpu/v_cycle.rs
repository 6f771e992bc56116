//! The two halves of a V-cycle with point smoothing, on the GPU.

use super::Gpu;
use super::data::{GpuField, halving};
use super::driver::{Blocks, Queue};
use super::launches::{Interpolate, Restrict, Smooth};
use super::module::Module;
use super::shared::{LANES, SMOOTHING_ROWS, SMOOTHING_WARPS};
use crate::backend::matrix::{GeometricLevel, SMOOTHING_STEPS, SMOOTHING_WEIGHTS, Workspace, basis_planes};
use crate::base::grid::{Rows, overlap, widen};

impl GeometricLevel<Gpu> {
    /// The owned rows and `by` more on each side, as far as the plate goes.
    pub(super) fn rows(&self, b: &GpuField, by: usize) -> Rows {
        overlap(&widen(&b.shape.rows, by), &self.matrix.diagonal.outline().rows)
    }
}

impl Gpu {
    /// Smooths `work.x`. If it starts from zero, it also smooths the rows beyond the owned ones that post-smoothing will
    /// read, and leaves the residual in `work.spare`.
    fn smooth(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &GpuField,
        work: &mut Workspace<Self>,
        is_from_zero: bool,
    ) {
        let beyond = if is_from_zero { SMOOTHING_STEPS } else { 0 };
        let rows = geometric.rows(b, beyond);
        let layout = b.layout(&rows);
        let given = geometric.rows(b, beyond + SMOOTHING_STEPS - usize::from(is_from_zero));
        let smooth = Smooth {
            layout,
            first_given: given.start as i64,
            end_given: given.end as i64,
            matrix: geometric.matrix.packed_for(&layout),
            weights: SMOOTHING_WEIGHTS,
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
        self.smooth(geometric, b, work, true);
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
        let rows = geometric.rows(b, SMOOTHING_STEPS);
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
        self.smooth(geometric, b, work, false);
    }
}
