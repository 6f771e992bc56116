//! Implicit time steps, all made of one kind of stage: (σC + K) δ = b − K u, with σ = 1 / length.
//!
//! Solving for the change δ keeps a small step accurate on a warm plate. Backward Euler is one stage.
//! The second-order scheme is the two-stage, L-stable SDIRK method.

use super::clock::{Clock, Steps};
use super::newton::Newton;
use super::{Progress, Solver};
use crate::backend::Backend;
use crate::case::{Scheme, Time};
use crate::error::Result;
use crate::operator::SurfaceNode;
use crate::problem::{Problem, SourceWatch};
use crate::stencil::Equation;
use crate::summary::Status;

const GAMMA: f64 = 1.0 - std::f64::consts::FRAC_1_SQRT_2;

/// A stage's length and end, as shares of the step, and how much of its δ goes into the field.
struct Stage {
    length: f64,
    end: f64,
    gain: f64,
}

const BACKWARD_EULER: &[Stage] = &[Stage { length: 1.0, end: 1.0, gain: 1.0 }];
const SDIRK: &[Stage] = &[
    Stage { length: GAMMA, end: GAMMA, gain: (1.0 - GAMMA) / GAMMA },
    Stage { length: GAMMA, end: 1.0, gain: 1.0 },
];
/// SDIRK would overshoot a sudden start by up to a quarter. One step of first order damps that, and costs
/// the run no order. It also stands in for a step that would take a radiating surface toward absolute zero.
const DAMPED: &[Stage] = &[
    Stage { length: 0.25, end: 0.25, gain: 1.0 },
    Stage { length: 0.25, end: 0.5, gain: 1.0 },
    Stage { length: 0.25, end: 0.75, gain: 1.0 },
    Stage { length: 0.25, end: 1.0, gain: 1.0 },
];

pub struct Implicit<'a, B: Backend> {
    problem: &'a Problem<'a, B>,
    scheme: Scheme,
    clock: Clock,
    newton: Newton<'a, B>,
    /// K.
    conduction: B::Matrix,
    sources: B::Field,
    watch: SourceWatch,
    change: B::Field,
    /// The field within a step. The run's own changes only once the whole step has succeeded.
    trial: B::Field,
    failure: Option<Status>,
}

impl<'a, B: Backend> Implicit<'a, B> {
    pub fn new(
        problem: &'a Problem<B>,
        time: &Time,
        spare: B::Field,
        progress: &mut Progress,
    ) -> Result<Self> {
        let Problem { level, operator, backend, .. } = problem;
        let step = *progress.step.insert(time.step.unwrap_or(time.end));
        Ok(Self {
            problem,
            scheme: time.scheme,
            clock: Clock::new(problem.case, step),
            newton: Newton::new(problem, spare)?,
            conduction: backend.matrix(&operator.stencils(0.0, &[]).map(Equation::new)),
            sources: level.field()?,
            watch: SourceWatch::default(),
            change: level.field()?,
            trial: level.field()?,
            failure: None,
        })
    }

    /// Makes `trial` the field one step on from `u`.
    fn try_step(
        &mut self,
        stages: &[Stage],
        step: &Steps,
        u: &B::Field,
        progress: &mut Progress,
    ) -> Result<Status> {
        self.problem.backend.copy(&mut self.trial, u);
        for stage in stages {
            match self.stage(stage, step, progress)? {
                Status::Converged if stage.gain > 1.0 && self.has_plunged(u) => return Ok(Status::Diverged),
                Status::Converged => {}
                failure => return Ok(failure),
            }
        }
        Ok(Status::Converged)
    }

    /// Whether extrapolating has cost some radiating node half its kelvin, from which T⁴ cannot bring it back.
    fn has_plunged(&self, u: &B::Field) -> bool {
        let Problem { case, backend, comm, operator, .. } = self.problem;
        let radiates =
            |at: &&SurfaceNode| at.faces.iter().any(|face| case.boundaries[face.0].condition.radiates());
        let places: Vec<_> = operator.owned_surface().iter().filter(radiates).map(|at| at.place).collect();
        let mut pairs = backend.gather(u, &places).into_iter().zip(backend.gather(&self.trial, &places));
        comm.any(pairs.any(|(old, new)| new + case.unit.offset() < 0.5 * (old + case.unit.offset())))
    }

    /// Takes `trial` through one stage of a step.
    fn stage(&mut self, stage: &Stage, step: &Steps, progress: &mut Progress) -> Result<Status> {
        let Problem { case, level, backend, .. } = self.problem;
        let t = if stage.end == 1.0 { step.end } else { step.start + stage.end * step.length };
        if self.watch.changed(case, t) {
            self.problem.fill_sources(&mut self.sources, t)?;
        }
        level.exchange(&mut self.trial, level.shape.halo);
        backend.residual(&self.conduction, &self.sources, &self.trial, &mut self.newton.b);

        let (places, fixed) = self.problem.fixed(t)?;
        let moves: Vec<f64> =
            fixed.iter().zip(backend.gather(&self.trial, &places)).map(|(new, old)| new - old).collect();
        backend.clear(&mut self.change);
        backend.scatter(&mut self.change, &places, &moves);

        self.newton.begin(
            &mut self.change,
            Some(&self.trial),
            1.0 / (stage.length * step.length),
            t,
            None,
        )?;
        for _ in 0..case.solve.max_iterations {
            if self.newton.ending.is_some() {
                break;
            }
            self.newton.iterate(&mut self.change);
            progress.inner += 1;
        }
        progress.residual = Some(self.newton.residual());
        backend.combine(&mut self.change, &self.trial, stage.gain);
        std::mem::swap(&mut self.change, &mut self.trial);
        backend.scatter(&mut self.trial, &places, &fixed);
        Ok(self.newton.ending.unwrap_or(Status::NotConverged))
    }
}

impl<B: Backend> Solver<B> for Implicit<'_, B> {
    fn advance(&mut self, u: &mut B::Field, progress: &mut Progress, _: u64) -> Result<()> {
        let step = self.clock.after(progress.time, 1);
        let status = match self.scheme {
            Scheme::Implicit if step.start > 0.0 => match self.try_step(SDIRK, &step, u, progress)? {
                Status::Diverged => self.try_step(DAMPED, &step, u, progress)?,
                status => status,
            },
            Scheme::Implicit => self.try_step(DAMPED, &step, u, progress)?,
            _ => self.try_step(BACKWARD_EULER, &step, u, progress)?,
        };
        if status != Status::Converged {
            self.failure = Some(status);
            return Ok(());
        }
        std::mem::swap(u, &mut self.trial);
        progress.iteration += 1;
        progress.time = step.reached;
        Ok(())
    }

    fn status(&self, progress: &Progress) -> Option<Status> {
        self.failure.or(self.clock.is_over(progress.time).then_some(Status::Finished))
    }
}
