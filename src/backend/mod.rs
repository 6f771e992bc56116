//! The verbs between solvers and kernels, for the CPU and for CUDA. Nothing here knows of MPI.
//!
//! Both back ends give the same bits. A verb works on the rows that a field owns unless it says otherwise,
//! reads halos as it finds them, and returns this rank's share of any sum.

pub mod cpu;
pub mod cuda;
#[cfg(test)]
mod tests;

use std::ops::DerefMut;

use crate::error::Result;
use crate::grid::{Place, Rows, Span, widen};
use crate::pattern::Pattern;
use crate::stencil::{Basis, Equation, Rule, Update};
use crate::sum::Exact;
use crate::transfer::Coarsening;

/// A residual is at rounding level if it is within this share of |A||x| + |b|.
pub const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The part of a grid that a field holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub columns: Span,
    /// The rows that this rank owns.
    pub rows: Rows,
    /// Rows kept on each side of them. Beyond the plate's edge they stay zero.
    pub halo: usize,
}

impl Shape {
    pub fn stored(&self) -> Rows {
        widen(&self.rows, self.halo)
    }
}

/// Host memory that the device can copy to and from quickly.
pub type Buffer = Box<dyn DerefMut<Target = [f64]>>;

/// Several sweeps in one pass over memory. It reads `rows` ± `sweeps`, writes only `rows`, and equals
/// that many single sweeps bit for bit.
#[derive(Clone, Debug)]
pub struct Pass {
    pub rows: Rows,
    pub sweeps: usize,
    /// Δt, for `Rule::Euler`.
    pub step: f64,
    /// If given, the last sweep is added to the tally.
    pub tolerance: Option<f64>,
    /// Rows next to a halo, which may run beside the interior and ahead of it.
    pub edge: bool,
}

/// What a sweep did. The sizes are `size_bits`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Nodes whose change was not below the tolerance, and not zero.
    pub unsettled: u64,
    pub change: u64,
    /// The largest new value, to at least its first 20 bits.
    pub magnitude: u64,
}

impl Tally {
    pub fn merged(self, other: Self) -> Self {
        Self {
            unsettled: self.unsettled + other.unsettled,
            change: self.change.max(other.change),
            magnitude: self.magnitude.max(other.magnitude),
        }
    }
}

/// A sum and a maximum (as `size_bits`) taken in one pass.
#[derive(Clone, Debug, Default)]
pub struct Reduction {
    pub sum: Exact,
    pub max: u64,
}

/// How multigrid smooths: x ← x + ω M⁻¹ (b − A x), once for each ω.
#[derive(Clone, Copy, Debug)]
pub struct Smoother {
    pub weights: &'static [f64],
    /// M is twice the part of A within each row, not a diagonal. Either way, M⁻¹A has its spectrum in (0, 1].
    pub lines: bool,
}

/// One grid of a multigrid hierarchy, with its way to the next.
pub struct Stage<B: Backend> {
    pub matrix: B::Matrix,
    pub interpolation: B::Interpolation,
    pub coarsening: Coarsening,
    pub smoother: Smoother,
}

/// The fields that a cycle works in on one grid. Between `descend` and `ascend` they are the back end's.
pub struct Workspace<B: Backend> {
    pub x: B::Field,
    pub spare: B::Field,
}

pub trait Backend: Sized {
    /// One number a node, zero when new.
    type Field;
    /// Updates, laid out for `sweep`.
    type Plan;
    type Matrix;
    type Interpolation;

    /// The first failure, if there has been one. After it, results mean nothing and sums are NaN.
    fn health(&self) -> Result<()>;
    /// Seconds spent compiling kernels so far.
    fn compile_seconds(&self) -> f64;
    /// Returns when all the work asked for is done.
    fn finish(&self);

    fn field(&self, shape: &Shape) -> Result<Self::Field>;
    fn buffer(&self, len: usize) -> Buffer;
    fn read(&self, field: &Self::Field, rows: Rows, values: &mut [f64]);
    fn write(&self, field: &mut Self::Field, rows: Rows, values: &[f64]);
    fn gather(&self, field: &Self::Field, places: &[Place]) -> Vec<f64>;
    fn scatter(&self, field: &mut Self::Field, places: &[Place], values: &[f64]);
    fn clear(&self, field: &mut Self::Field);
    fn copy(&self, to: &mut Self::Field, from: &Self::Field);

    /// Prepares passes of up to `depth` sweeps. If `loaded`, they take their loads from a field.
    fn plan(&self, updates: &Pattern<Update>, rule: Rule, depth: usize, loaded: bool) -> Self::Plan;
    /// Starts a pass, calling `poll` every so often for as long as that keeps the caller busy.
    fn sweep(
        &self,
        plan: &Self::Plan,
        pass: &Pass,
        load: Option<&Self::Field>,
        from: &Self::Field,
        to: &mut Self::Field,
        poll: &mut dyn FnMut(),
    );
    /// Like `write`, but in line with the edge passes.
    fn write_edge(&self, field: &mut Self::Field, rows: Rows, values: &[f64]);
    /// Later work, edge or not, follows all earlier work.
    fn fence(&self);
    /// The tally of the passes since the last call.
    fn take_tally(&self) -> Tally;

    fn matrix(&self, equations: &Pattern<Equation>) -> Self::Matrix;
    fn interpolation(&self, bases: &Pattern<Basis>) -> Self::Interpolation;
    /// y ← x + β y.
    fn combine(&self, y: &mut Self::Field, x: &Self::Field, beta: f64);
    /// x · y, and the largest |x|.
    fn dot(&self, x: &Self::Field, y: &Self::Field) -> Reduction;
    /// r ← b − A x on the free nodes. Gives r · r, and the largest |r| that is above `ROUNDING`.
    fn residual(&self, a: &Self::Matrix, b: &Self::Field, x: &Self::Field, r: &mut Self::Field) -> Reduction;
    /// p · A p, and the largest |p|.
    fn energy(&self, a: &Self::Matrix, p: &Self::Field) -> Reduction;
    /// x ← x + α p and r ← r − α A p. Gives the new r · r.
    fn advance(
        &self,
        a: &Self::Matrix,
        alpha: f64,
        p: &Self::Field,
        x: &mut Self::Field,
        r: &mut Self::Field,
    ) -> Exact;
    /// Smooths A x = b from zero, and restricts the residual: `coarse` ← Pᵀ (b − A x).
    /// With n smoothing weights, b needs a halo of 2n − 1 rows, and at least n + 1.
    fn descend(
        &self,
        stage: &Stage<Self>,
        b: &Self::Field,
        work: &mut Workspace<Self>,
        coarse: &mut Self::Field,
    );
    /// Adds P · `coarse` to the x of `descend`, and smooths again. `coarse` needs a halo of n rows.
    /// Gives b · x if `measure`.
    fn ascend(
        &self,
        stage: &Stage<Self>,
        b: &Self::Field,
        coarse: &Self::Field,
        work: &mut Workspace<Self>,
        measure: bool,
    ) -> Exact;
}
