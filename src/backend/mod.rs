//! The operations that the solvers ask of the CPU and of GPUs. Nothing here knows of MPI.
//!
//! Both back ends give the same bits. An operation works on the rows that a field owns unless it says otherwise, reads
//! halos as it finds them, and returns this rank's share of any sum.

pub mod amg;
pub mod cpu;
pub mod gpu;
pub mod kernel;
pub mod matrix;
mod mirror;
pub mod packing;
pub mod planes;
pub mod stage;
pub mod sweep;
#[cfg(test)]
mod tests;

use std::ops::DerefMut;

use self::amg::Amg;
use self::matrix::{GeometricLevel, LineFactors, Matrix, Workspace};
use self::packing::Packing;
use self::planes::{Destination, Evaluation, Planes, Runs};
use self::stage::{Medium, Stage, StageOutput};
use self::sweep::{Coefficients, Pass, Tally};
use crate::base::error::Result;
use crate::base::grid::reproducible_sum::Exact;
use crate::base::grid::{Place, Rows, Span, widen};

/// The part of a grid that a field holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldShape {
    pub columns: Span,
    /// The rows that this rank owns.
    pub rows: Rows,
    /// Rows kept on each side of them. Beyond the plate's edge they stay zero.
    pub halo: usize,
}

impl FieldShape {
    pub fn stored(&self) -> Rows {
        widen(&self.rows, self.halo)
    }

    /// That of some of its rows.
    pub fn part(&self, rows: &Rows) -> Self {
        Self { rows: rows.clone(), ..*self }
    }
}

/// Host memory that the device can copy to and from quickly.
pub type Buffer = Box<dyn DerefMut<Target = [f64]>>;

/// A sum and a maximum (as `size_bits`) taken in one pass.
#[derive(Clone, Debug, Default)]
pub struct Reduction {
    pub sum: Exact,
    pub max: u64,
}

impl Reduction {
    pub fn merge(&mut self, other: &Self) {
        self.sum.merge(&other.sum);
        self.max = self.max.max(other.max);
    }
}

/// A device that can do every job.
pub trait Backend: Assembly + Sweeping + Stages + Algebra + Amg {}

impl<B: Assembly + Sweeping + Stages + Algebra + Amg> Backend for B {}

/// Memory on a device, and its transfers to and from the host.
pub trait Storage: Sized + 'static {
    /// One number for each node, zero when new.
    type Field;
    /// A flat array of numbers, zero when new.
    type Array;
    /// A `Packing`, as the device's kernels read it.
    type Index;

    /// The first failure, if there has been one. After it, results mean nothing and sums are NaN.
    fn health(&self) -> Result<()>;
    /// Seconds spent compiling kernels so far.
    fn compile_seconds(&self) -> f64;
    /// Returns when all the work asked for is done.
    fn finish(&self);

    fn field(&self, shape: &FieldShape) -> Result<Self::Field>;
    fn buffer(&self, len: usize) -> Buffer;
    fn read(&self, field: &Self::Field, rows: Rows, values: &mut [f64]);
    fn write(&self, field: &mut Self::Field, rows: Rows, values: &[f64]);
    fn gather(&self, field: &Self::Field, places: &[Place]) -> Vec<f64>;
    fn scatter(&self, field: &mut Self::Field, places: &[Place], values: &[f64]);
    fn clear(&self, field: &mut Self::Field);
    fn copy(&self, to: &mut Self::Field, from: &Self::Field);

    fn array(&self, len: usize) -> Result<Self::Array>;
    fn upload(&self, array: &mut Self::Array, start: usize, values: &[f64]);
    fn download(&self, array: &Self::Array, start: usize, values: &mut [f64]);
    fn gather_array(&self, array: &Self::Array, positions: &[usize]) -> Vec<f64>;
    fn scatter_array(&self, array: &mut Self::Array, positions: &[usize], values: &[f64]);
    fn index(&self, packing: &Packing) -> Self::Index;

    fn array_of(&self, values: &[f64]) -> Result<Self::Array> {
        let mut array = self.array(values.len())?;
        self.upload(&mut array, 0, values);
        Ok(array)
    }
}

/// Making coefficients.
pub trait Assembly: Storage {
    /// Fills a plane, whose outline is that of the runs.
    fn spread(&self, runs: &Runs, plane: &mut Planes<Self>);
    /// Evaluates a formula. The work may be left undone once `ThreadPool::keep_going` fails.
    fn evaluate(&self, evaluation: &Evaluation<Self>, to: Destination<Self>);
    /// Whether a watched evaluation since the last call gave a value that was not finite.
    fn take_alarm(&self) -> bool;
    /// Copies a field to a dense plane, in all the rows that the plane has.
    fn pack(&self, field: &Self::Field, plane: &mut Planes<Self>);
    /// Copies a plane to a field, in all the rows that the plane has.
    fn unpack(&self, plane: &Planes<Self>, field: &mut Self::Field);
}

/// Jacobi sweeps and explicit steps.
pub trait Sweeping: Storage {
    /// Coefficients, laid out for `sweep`.
    type Plan;

    /// The best number of sweeps in a pass with these coefficients, up to `most`.
    fn depth(&self, coefficients: &Coefficients<Self>, most: usize) -> usize;
    /// Prepares passes of up to `depth` sweeps, which may have `Moving` sources if `is_moving`.
    fn plan(&self, coefficients: Coefficients<Self>, depth: usize, is_moving: bool) -> Result<Self::Plan>;
    /// Starts a pass, calling `poll` every so often for as long as that keeps the caller busy.
    fn sweep(
        &self,
        plan: &Self::Plan,
        pass: &Pass<Self>,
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
}

/// The stages of explicit time steps, with any laws in the temperature.
pub trait Stages: Storage {
    /// Takes a stage in some of the owned `rows`.
    fn stage(&self, medium: &Medium<Self>, stage: &Stage<Self>, output: StageOutput<Self>, rows: &Rows);
    /// The sum of some rows of one plane, and the largest size there.
    fn reduce(&self, planes: &Planes<Self>, plane: usize, rows: &Rows) -> Reduction;
    /// The lowest and the highest value. Zeros, which voids hold, are passed over, and so are NaNs.
    /// If nothing is left they are ∞ and −∞.
    fn extremes(&self, field: &Self::Field) -> [f64; 2];
}

/// Conjugate gradients and the V-cycle.
pub trait Algebra: Storage {
    /// Whether a half of a V-cycle may be taken a few rows at a time. If not, it must be given all the owned rows.
    const DIVIDES_CYCLES: bool;

    /// y ← x + β y.
    fn xpby(&self, y: &mut Self::Field, x: &Self::Field, beta: f64);
    /// x · y, and the largest |x|.
    fn dot(&self, x: &Self::Field, y: &Self::Field) -> Reduction;
    /// r ← b − A x on the free nodes. Gives r · r, and the largest |r| that is above `ROUNDING`.
    fn residual(&self, a: &Matrix<Self>, b: &Self::Field, x: &Self::Field, r: &mut Self::Field) -> Reduction;
    /// p · A p and the largest |p|, in some of the owned `rows`.
    fn quadratic_form(&self, a: &Matrix<Self>, p: &Self::Field, rows: &Rows) -> Reduction;
    /// x ← x + α p and r ← r − α A p. Gives the new r · r.
    fn cg_update(
        &self,
        a: &Matrix<Self>,
        alpha: f64,
        p: &Self::Field,
        x: &mut Self::Field,
        r: &mut Self::Field,
    ) -> Exact;
    /// Factorises the part of A within each row, for line smoothing. The `factors` are new fields of A's grid.
    fn factorise_lines(&self, a: &Matrix<Self>, factors: &mut LineFactors<Self>);
    /// r ← T⁻¹ r in some stored `rows`, where T is the part of A that has these `factors`.
    fn solve_lines(&self, factors: &LineFactors<Self>, r: &mut Self::Field, rows: &Rows);
    /// Smooths A x = b from zero, and restricts the residual to some `rows` of the coarse grid: `coarse` ← Pᵀ (b − A x).
    /// With n steps of smoothing, b needs a halo of 2n − 1 rows.
    fn smooth_and_restrict(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &Self::Field,
        work: &mut Workspace<Self>,
        coarse: &mut Self::Field,
        rows: &Rows,
    );
    /// Adds P · `coarse` to the x of `smooth_and_restrict`, and smooths again, in some `rows` of the fine grid. `coarse`
    /// needs a halo of n rows. Gives b · x there if `measure`.
    fn prolong_and_smooth(
        &self,
        geometric: &GeometricLevel<Self>,
        b: &Self::Field,
        coarse: &Self::Field,
        work: &mut Workspace<Self>,
        rows: &Rows,
        measure: bool,
    ) -> Exact;
}
