//! What the solvers do at each node with a linearisation.

use super::Linearisation;
use crate::backend::Backend;
use crate::backend::kernel::Kernel;
use crate::backend::matrix::{DIAGONAL_TERM, INVERSE, Matrix};
use crate::backend::stage::{Stage, StageOutput};
use crate::fv::assembly::conduction::Stencil;
use crate::fv::problem::Problem;

impl<B: Backend> Linearisation<B> {
    /// Sets `updated` to the field `u` plus a `share` of a `correction`, for a balance that has the enthalpy's tangent.
    /// A node gains no more heat than the tangent predicted, so it never jumps over a peak of its capacity. The halos
    /// are left out of date.
    pub fn correct_heat(
        &mut self,
        problem: &Problem<B>,
        u: &B::Field,
        (share, correction): (f64, &B::Field),
        updated: &mut B::Field,
    ) {
        let backend = &problem.backend;
        let weights = &self.at.weights;
        let [given, result] = &mut self.scratch;
        backend.pack(correction, given);
        let kernel = weights.kernel();
        let old = self.at.temperature(&kernel);
        let change = kernel.input(given).here() * kernel.parameter(share);

        let heat = weights.enthalpy(&kernel, old).value * change;
        backend.evaluate(&kernel.evaluation(&[heat]), result.whole(0));
        let stage = Stage {
            temperatures: None,
            rhs_terms: &[(1.0, &*result)],
            length: 1.0,
            earlier: &[],
            own: 0.0,
            origin: u,
        };
        let output = StageOutput { heat: None, temperatures: Some(updated) };
        backend.stage(&weights.medium, &stage, output, &problem.level.shape.rows);

        let kernel = weights.kernel();
        let old = self.at.temperature(&kernel);
        let change = kernel.input(given).here() * kernel.parameter(share);
        let by_heat = kernel.field(updated);
        let nearer = (by_heat - old).abs().is_below(change.abs()).select(by_heat, old + change);
        backend.evaluate(&kernel.evaluation(&[nearer]), result.whole(0));
        backend.unpack(result, updated);
    }

    /// Sets `updated` to the temperatures after a Jacobi sweep, given the `residual` of a `matrix`. The halos are left
    /// out of date.
    pub fn relax(
        &mut self,
        problem: &Problem<B>,
        matrix: &Matrix<B>,
        residual: &B::Field,
        updated: &mut B::Field,
    ) {
        let kernel = Kernel::new();
        let u = self.at.temperature(&kernel);
        let residual = kernel.field(residual);
        let swept = residual.select(u + residual / Stencil::of(&kernel, matrix).diagonal(), u);
        problem.backend.evaluate(&kernel.evaluation(&[swept]), self.scratch[0].whole(0));
        problem.backend.unpack(&self.scratch[0], updated);
    }

    /// Whether some owned node's diagonal has changed twofold from one matrix to another, or its diagonal term
    /// fourfold.
    pub fn has_drifted(&mut self, problem: &Problem<B>, old: &Matrix<B>, new: &Matrix<B>) -> bool {
        let kernel = Kernel::new();
        let has_changed = |plane: usize, factor: f64| {
            let [old, new] = [old, new].map(|matrix| kernel.input(&matrix.diagonal).plane(plane).here());
            old.is_above(new * factor) + new.is_above(old * factor)
        };
        let alarm = (has_changed(INVERSE, 2.0) + has_changed(DIAGONAL_TERM, 4.0)).select(f64::NAN, 0.0);
        let evaluation = kernel.evaluation(&[alarm]).watched();
        let mut owned = self.scratch[0].whole(0);
        owned.rows = problem.level.shape.rows.clone();
        problem.backend.evaluate(&evaluation, owned);
        problem.backend.take_alarm()
    }
}
