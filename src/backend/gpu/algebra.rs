//! The operations of conjugate gradients on the GPU.

use super::Gpu;
use super::data::GpuField;
use super::driver::{Blocks, Queue};
use super::launches::{CgUpdate, Dot, Launch, QuadraticForm, Residual, Xpby};
use super::module::Module;
use super::shared::{LANES, Layout, THREADS, Totals};
use super::zebra::Zebra;
use crate::backend::matrix::{GeometricLevel, LineFactors, Matrix, Workspace};
use crate::backend::{Algebra, Reduction};
use crate::base::grid::Rows;
use crate::base::grid::reproducible_sum::{Exact, size_bits};

impl Gpu {
    /// Launches a kernel of `REDUCE`, and waits for its totals.
    ///
    /// # Safety
    /// The parameter's memory must cover all that the kernel touches for the nodes of `layout`.
    pub(super) unsafe fn reduction(&self, layout: &Layout, launch: impl Launch) -> Reduction {
        let blocks = Blocks::covering(layout.rows().len() * LANES, THREADS);
        // SAFETY: these blocks visit the layout's nodes.
        unsafe { self.card.launch(Queue::Main, &Module::Algebra, blocks, launch) };
        match self.take::<Totals>(&self.totals) {
            Some(totals) => Reduction { sum: Exact(bytemuck::cast(totals.digits)), max: totals.max },
            None => Reduction { sum: [f64::NAN].into_iter().collect(), max: size_bits(f64::NAN) },
        }
    }
}

impl Algebra for Gpu {
    /// Smoothing alternates between two whole fields, so one part would overwrite the results of another.
    const DIVIDES_CYCLES: bool = false;

    fn xpby(&self, y: &mut GpuField, x: &GpuField, beta: f64) {
        let layout = x.layout(&x.shape.rows);
        let xpby = Xpby { layout, y: y.origin(&layout), x: x.origin(&layout), beta };
        // SAFETY: it touches each field only at the nodes.
        unsafe { self.each_node(&Module::Algebra, &layout, xpby) };
    }

    fn dot(&self, x: &GpuField, y: &GpuField) -> Reduction {
        let layout = x.layout(&x.shape.rows);
        let dot = Dot { layout, totals: self.totals.pointer(), x: x.origin(&layout), y: y.origin(&layout) };
        // SAFETY: it touches each field only at the nodes.
        unsafe { self.reduction(&layout, dot) }
    }

    fn residual(&self, a: &Matrix<Self>, b: &GpuField, x: &GpuField, r: &mut GpuField) -> Reduction {
        let layout = x.layout(&x.shape.rows);
        let residual = Residual {
            layout,
            totals: self.totals.pointer(),
            matrix: a.packed_for(&layout),
            b: b.origin(&layout),
            x: x.origin_with_neighbours(&layout),
            r: r.origin(&layout),
        };
        // SAFETY: it touches only x beyond the nodes.
        unsafe { self.reduction(&layout, residual) }
    }

    fn quadratic_form(&self, a: &Matrix<Self>, p: &GpuField, rows: &Rows) -> Reduction {
        let layout = p.layout(rows);
        let quadratic_form = QuadraticForm {
            layout,
            totals: self.totals.pointer(),
            matrix: a.packed_for(&layout),
            p: p.origin_with_neighbours(&layout),
        };
        // SAFETY: it touches p at the nodes and their neighbours.
        unsafe { self.reduction(&layout, quadratic_form) }
    }

    fn cg_update(
        &self,
        a: &Matrix<Self>,
        alpha: f64,
        p: &GpuField,
        x: &mut GpuField,
        r: &mut GpuField,
    ) -> Exact {
        let layout = p.layout(&p.shape.rows);
        let cg_update = CgUpdate {
            layout,
            totals: self.totals.pointer(),
            matrix: a.packed_for(&layout),
            alpha,
            p: p.origin_with_neighbours(&layout),
            x: x.origin(&layout),
            r: r.origin(&layout),
        };
        // SAFETY: it touches only p beyond the nodes.
        unsafe { self.reduction(&layout, cg_update) }.sum
    }

    fn factorise_lines(&self, a: &Matrix<Self>, factors: &mut LineFactors<Self>) {
        self.factorise(a, factors);
    }

    fn solve_lines(&self, factors: &LineFactors<Self>, r: &mut GpuField, rows: &Rows) {
        self.substitute(factors, r.layout(rows), r, r);
    }

    fn smooth_and_restrict(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &GpuField,
        work: &mut Workspace<Self>,
        coarse: &mut GpuField,
        rows: &Rows,
    ) {
        assert_eq!(*rows, coarse.shape.rows);
        match &geometric.lines {
            None => self.go_down(geometric, b, work, coarse),
            Some(factors) => Zebra { gpu: self, geometric, factors, b, work }.go_down(coarse),
        }
    }

    fn prolong_and_smooth(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &GpuField,
        coarse: &GpuField,
        work: &mut Workspace<Self>,
        rows: &Rows,
        measure: bool,
    ) -> Exact {
        assert_eq!(*rows, b.shape.rows);
        match &geometric.lines {
            None => self.go_up(geometric, b, coarse, work),
            Some(factors) => Zebra { gpu: self, geometric, factors, b, work }.go_up(coarse),
        }
        if measure { self.dot(b, &work.x).sum } else { Exact::default() }
    }
}
