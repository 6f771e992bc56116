//! What the solvers do at each node with a linearisation.

use super::{Linearisation, temperature};
use crate::backend::Backend;
use crate::backend::matrix::{INVERSE, LEAK, Matrix};
use crate::backend::planes::Evaluation;
use crate::backend::stage::{Stage, StageOutput};
use crate::formula::Tape;
use crate::fv::conduction::Stencil;
use crate::problem::Problem;

impl<B: Backend> Linearisation<B> {
    /// Sets `updated` to the field `u` plus a `share` of a `correction`, for a balance that has the enthalpy's tangent.
    /// A node goes no further than the heat that the tangent gave it, so it never jumps a peak of its capacity.
    /// The halos are left wrong.
    pub fn correct_heat(
        &mut self,
        problem: &Problem<B>,
        u: &B::Field,
        (share, correction): (f64, &B::Field),
        updated: &mut B::Field,
    ) {
        let backend = &problem.backend;
        let weights = &self.shared.weights;
        let [given, result] = &mut self.scratch;
        backend.pack(correction, given);
        let tape = Tape::default();
        let old = temperature(&tape);
        let change = tape.read(2, 0, (0, 0)) * tape.parameter(share);

        let heat = tape.finish(&[weights.enthalpy(&tape, old).value * change]);
        backend.evaluate(&self.shared.evaluation(&heat, &[given]), result.whole(0));
        let stage = Stage {
            temperatures: None,
            loads: &[(1.0, &*result)],
            length: 1.0,
            earlier: &[],
            own: 0.0,
            origin: u,
        };
        backend.stage(&weights.medium, &stage, StageOutput { heat: None, temperatures: Some(updated) });

        let by_heat = tape.field();
        let nearer =
            tape.finish(&[(by_heat - old).abs().is_below(change.abs()).select(by_heat, old + change)]);
        let evaluation = Evaluation { field: Some(&*updated), ..self.shared.evaluation(&nearer, &[given]) };
        backend.evaluate(&evaluation, result.whole(0));
        backend.unpack(result, updated);
    }

    /// Sets `updated` to the temperatures after a Jacobi sweep, given the `residual` of a `matrix`. The halos are left wrong.
    pub fn relax(
        &mut self,
        problem: &Problem<B>,
        matrix: &Matrix<B>,
        residual: &B::Field,
        updated: &mut B::Field,
    ) {
        let tape = Tape::default();
        let u = temperature(&tape);
        let stencil = Stencil::read(&tape, 2, false, (0, 0), tape.read(3, LEAK, (0, 0)));
        let formula = tape.finish(&[tape.field().select(u + tape.field() / stencil.diagonal(), u)]);
        let evaluation = Evaluation {
            field: Some(residual),
            ..self.shared.evaluation(&formula, &[&matrix.links, &matrix.diagonal])
        };
        problem.backend.evaluate(&evaluation, self.scratch[0].whole(0));
        problem.backend.unpack(&self.scratch[0], updated);
    }

    /// Whether some owned node's diagonal has changed twofold from one matrix to another, or its leak fourfold.
    pub fn has_drifted(&mut self, problem: &Problem<B>, old: &Matrix<B>, new: &Matrix<B>) -> bool {
        let tape = Tape::default();
        let has_changed = |plane: usize, factor: f64| {
            let [old, new] = [0, 1].map(|input| tape.read(input, plane, (0, 0)));
            old.is_above(new * factor) + new.is_above(old * factor)
        };
        let formula =
            tape.finish(&[(has_changed(INVERSE, 2.0) + has_changed(LEAK, 4.0)).select(f64::NAN, 0.0)]);
        let evaluation =
            Evaluation { is_watched: true, ..Evaluation::new(&formula, &[&old.diagonal, &new.diagonal]) };
        let mut owned = self.scratch[0].whole(0);
        owned.rows = problem.level.shape.rows.clone();
        problem.backend.evaluate(&evaluation, owned);
        problem.backend.take_alarm()
    }
}
