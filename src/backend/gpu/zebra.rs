//! The two halves of a V-cycle with zebra line smoothing, on the GPU. solve/linear/multigrid/lines.rs has the equations.
//!
//! Each step solves for the rows of both colours, and uses those of one. The rows are solved side by side, and a grid
//! seldom has enough of them to keep a GPU busy.

use super::Gpu;
use super::data::{GpuField, halving};
use super::launches::{AddToColour, CorrectRows, Defect, Inject};
use super::module::Module;
use super::shared::Layout;
use crate::backend::matrix::{Colour, GeometricLevel, LineFactors, Workspace, ZEBRA_STEPS};

pub struct Zebra<'a> {
    pub gpu: &'a Gpu,
    pub geometric: &'a GeometricLevel<Gpu>,
    pub factors: &'a LineFactors<Gpu>,
    pub b: &'a GpuField,
    pub work: &'a Workspace<Gpu>,
}

impl Zebra<'_> {
    /// The owned rows, and so many more on each side.
    fn layout(&self, beyond: usize) -> Layout {
        self.b.layout(&self.geometric.rows(self.b, beyond))
    }

    /// `work.spare` ← b − A x.
    fn find_residual(&self, layout: Layout) {
        let defect = Defect {
            layout,
            matrix: self.geometric.matrix.packed_for(&layout),
            b: self.b.origin(&layout),
            x: self.work.x.origin_with_neighbours(&layout),
            r: self.work.spare.origin(&layout),
        };
        // SAFETY: it touches only x beyond the nodes.
        unsafe { self.gpu.each_node(&Module::Lines, &layout, defect) };
    }

    /// x ← x + T⁻¹ (b − A x) in the rows of one `colour`.
    fn relax(&self, layout: Layout, colour: Colour, is_from_zero: bool) {
        let Workspace { x, spare } = self.work;
        if is_from_zero {
            self.gpu.substitute(self.factors, layout, self.b, spare);
        } else {
            self.find_residual(layout);
            self.gpu.substitute(self.factors, layout, spare, spare);
        }
        let add = AddToColour {
            layout,
            y: halving(self.geometric.coarsening.y),
            is_fine: (colour == Colour::Fine).into(),
            is_from_zero: is_from_zero.into(),
            change: spare.origin(&layout),
            x: x.origin(&layout),
        };
        // SAFETY: it touches each field only at the nodes.
        unsafe { self.gpu.each_node(&Module::Lines, &layout, add) };
    }

    pub fn go_down(&self, coarse: &GpuField) {
        self.relax(self.layout(ZEBRA_STEPS), Colour::Coarse, true);
        self.relax(self.layout(1), Colour::Fine, false);
        let y = self.geometric.coarsening.y;
        let fine = self.layout(0);
        self.find_residual(fine);
        let layout = coarse.layout(&y.over(&fine.rows()));
        let inject = Inject {
            coarse: layout,
            fine,
            y: halving(y),
            r: self.work.spare.origin(&fine),
            b: coarse.origin_for_rows(&fine, &layout.rows()),
        };
        // SAFETY: it touches the coarse nodes and the fine ones under them. Both grids have the same columns.
        unsafe { self.gpu.each_node(&Module::Lines, &layout, inject) };
    }

    pub fn go_up(&self, coarse: &GpuField) {
        let y = self.geometric.coarsening.y;
        let fine = self.layout(ZEBRA_STEPS);
        let rows = fine.rows();
        if rows.is_empty() {
            return;
        }
        let parents = y.parents(&rows);
        let correct = CorrectRows {
            fine,
            coarse: coarse.layout(&parents),
            y: halving(y),
            correction: coarse.origin_for_rows(&fine, &parents),
            x: self.work.x.origin(&fine),
        };
        // SAFETY: it touches the fine nodes and their parents. Both grids have the same columns.
        unsafe { self.gpu.each_node(&Module::Lines, &fine, correct) };
        self.relax(self.layout(1), Colour::Fine, false);
        self.relax(self.layout(0), Colour::Coarse, false);
    }
}
