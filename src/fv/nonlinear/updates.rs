//! What the solvers do at each node with a linearisation.

use super::{Linearisation, temperature};
use crate::backend::Backend;
use crate::backend::matrix::{INVERSE, LEAK, Matrix};
use crate::backend::planes::Evaluation;
use crate::formula::Tape;
use crate::fv::conduction::Stencil;
use crate::problem::Problem;

/// How a field changes the temperatures.
#[derive(Clone, Copy)]
pub enum Update<'a, B: Backend> {
    /// It is a correction, of which this share is taken, for a balance that has the enthalpy's tangent.
    /// A node goes no further than the heat that this gave it, so it never jumps a peak of its capacity.
    CorrectionOfHeat(f64),
    /// It is the heat that each node gains in a second, for this long.
    Step(f64),
    /// It is the residual of a matrix, for a Jacobi sweep.
    Sweep(&'a Matrix<B>),
}

impl<B: Backend> Linearisation<B> {
    /// Sets `updated` to the temperatures after an update `by` some field. Its halos are left wrong.
    pub fn update(&mut self, problem: &Problem<B>, update: Update<B>, by: &B::Field, updated: &mut B::Field) {
        let backend = &problem.backend;
        let [given, result] = &mut self.scratch;
        backend.pack(by, given);
        let tape = Tape::default();
        let u = temperature(&tape);
        let by = tape.read(2, 0, (0, 0));
        let enthalpy = self.shared.weights.enthalpy(&tape);
        let mut inputs = vec![&*given];
        let new = match update {
            Update::CorrectionOfHeat(share) => {
                let correction = by * tape.parameter(share);
                let by_heat = enthalpy.after(u, enthalpy.at(u).value * correction);
                (by_heat - u).abs().is_below(correction.abs()).select(by_heat, u + correction)
            }
            Update::Step(length) => enthalpy.after(u, by * tape.parameter(length)),
            Update::Sweep(matrix) => {
                inputs.extend([&*matrix.links, &matrix.diagonal]);
                let stencil = Stencil::read(&tape, 3, false, (0, 0), tape.read(4, LEAK, (0, 0)));
                by.select(u + by / stencil.diagonal(), u)
            }
        };
        backend.evaluate(&self.shared.evaluation(&tape.finish(&[new]), &inputs), result.whole(0));
        backend.unpack(result, updated);
    }

    /// Sets a field to each free node's diagonal ÷ its capacity, which is 1 ÷ its longest explicit step.
    pub fn rates(&mut self, problem: &Problem<B>, matrix: &Matrix<B>, rates: &mut B::Field) {
        let tape = Tape::default();
        let stencil = Stencil::read(&tape, 2, false, (0, 0), tape.read(3, LEAK, (0, 0)));
        let is_free = tape.read(3, INVERSE, (0, 0));
        let capacity = self.shared.weights.enthalpy(&tape).sensible_capacity(temperature(&tape));
        let formula = tape.finish(&[is_free.select(stencil.diagonal() / capacity, 0.0)]);
        let evaluation = self.shared.watched(&formula, &[&matrix.links, &matrix.diagonal]);
        problem.backend.evaluate(&evaluation, self.scratch[0].whole(0));
        problem.backend.unpack(&self.scratch[0], rates);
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
