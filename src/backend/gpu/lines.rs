//! Factorising the part of A within each row on the GPU, and solving with it.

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

    /// `solution` ← T⁻¹ r. The two may be the same field.
    pub(super) fn substitute(
        &self,
        factors: &LineFactors<Self>,
        layout: Layout,
        r: &GpuField,
        solution: &GpuField,
    ) {
        let solve = SolveLines {
            layout,
            factors: factors.origins(&layout),
            r: r.origin(&layout),
            solution: solution.origin(&layout),
        };
        let blocks = Blocks { count: layout.rows().len(), threads: LANES };
        // SAFETY: as for `factorise`, with one block for each row.
        unsafe { self.card.launch(Queue::Main, &Module::Lines, blocks, solve) };
    }
}
