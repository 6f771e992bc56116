//! Line smoothing on the GPU, with a thread for each row.

use super::Gpu;
use super::data::GpuField;
use super::driver::{Blocks, Queue};
use super::launches::{FactoriseLines, SolveLines};
use super::module::Module;
use super::shared::{self, LANES, Layout, Pointer};
use crate::backend::matrix::{LineFactors, Matrix};

impl LineFactors<Gpu> {
    /// Their origins, for a kernel that touches the nodes of a `layout`.
    fn origins(&self, layout: &Layout) -> shared::LineFactors {
        assert_eq!(self.to_last.is_some(), layout.periodic != 0);
        shared::LineFactors {
            inverse_pivots: self.inverse_pivots.origin(layout),
            to_next: self.to_next.origin(layout),
            to_last: self.to_last.as_ref().map_or(Pointer::NULL, |field| field.origin(layout)),
        }
    }
}

impl Gpu {
    pub(super) fn factorise(&self, a: &Matrix<Self>, factors: &LineFactors<Self>) {
        let layout = factors.to_next.layout(&a.diagonal.outline().rows);
        let factorise =
            FactoriseLines { layout, matrix: a.packed_for(&layout), factors: factors.origins(&layout) };
        let blocks = Blocks::covering(layout.rows().len(), LANES);
        // SAFETY: it touches each factor only at the nodes, and `to_last` only on a periodic grid, which has it.
        unsafe { self.card.launch(Queue::Main, &Module::Lines, blocks, factorise) };
    }

    /// `next` ← x + `weight` · T⁻¹ r. Without an x it is taken to be zero. `next` may be the same field as r.
    pub(super) fn add_line_solution(
        &self,
        factors: &LineFactors<Self>,
        layout: Layout,
        weight: f64,
        r: &GpuField,
        x: Option<&GpuField>,
        next: &GpuField,
    ) {
        let solve = SolveLines {
            layout,
            factors: factors.origins(&layout),
            r: r.origin(&layout),
            x: x.map_or(Pointer::NULL, |x| x.origin(&layout)),
            is_from_zero: x.is_none().into(),
            next: next.origin(&layout),
            weight,
        };
        let blocks = Blocks::covering(layout.rows().len(), LANES);
        // SAFETY: as for `factorise`, and it reads x only if there is one.
        unsafe { self.card.launch(Queue::Main, &Module::Lines, blocks, solve) };
    }
}
