//! Forward Euler on the enthalpy: H(u′) − H(u) = Δt (b − A u), with the values of a step's start.
//!
//! The stability limit moves with the field, and is found again for every step.

use super::surface::Chord;
use super::system::{Setting, System, has_run_away};
use crate::backend::Backend;
use crate::case::Time;
use crate::error::Result;
use crate::fv::Update;
use crate::problem::Problem;
use crate::solve::energy::FlowSampler;
use crate::solve::time::breaks::Breaks;
use crate::solve::time::clock::{Clock, Steps};
use crate::solve::time::explicit::SAFETY;
use crate::solve::{Progress, Solver};
use crate::summary::Status;

pub struct NonlinearExplicit<B: Backend> {
    time: Time,
    clock: Clock,
    breaks: Breaks,
    system: System<B>,
    sampler: FlowSampler,
    /// The heat that each node gains in a second.
    gains: B::Field,
    spare: B::Field,
    diverged: bool,
}

impl<B: Backend> NonlinearExplicit<B> {
    pub fn new(
        problem: &Problem<B>,
        time: &Time,
        u: &mut B::Field,
        spare: B::Field,
        progress: &mut Progress,
    ) -> Result<Self> {
        let case = &*problem.case;
        let mut explicit = Self {
            time: time.clone(),
            clock: Clock::new(case, time.step),
            breaks: Breaks::of(case),
            system: System::new(problem)?,
            sampler: FlowSampler::new(problem, progress)?,
            gains: problem.level.field()?,
            spare,
            diverged: false,
        };
        progress.step = time.step;
        progress.chose_step = false;
        // A fault in the first values must show before the run touches any file.
        if !explicit.clock.is_over(progress.time) {
            problem.backend.copy(&mut explicit.gains, u);
            explicit.diverged = explicit.plan(problem, u, progress.time)?.is_none();
            problem.backend.copy(u, &explicit.gains);
        }
        Ok(explicit)
    }

    /// Makes the balance linear at time `t`, and gives the step that follows, unless the field has run away.
    fn plan(&mut self, problem: &Problem<B>, u: &mut B::Field, t: f64) -> Result<Option<Steps>> {
        let Problem { backend, comm, .. } = problem;
        let regular = if self.time.step.is_some() { Some(self.clock.after(t, 1)) } else { None };
        let start = regular.map_or(self.breaks.just_after(t), |step| step.start);
        if self.breaks.jumps_at(t) {
            problem.fixed(start)?.impose(problem, u);
        }
        let setting = Setting::first(0.0, start, Chord::ToTheGlow);
        let mut is_right = self.system.linearise(problem, u, setting)?;
        if is_right {
            let matrix = self.system.matrix().clone();
            self.system.linearisation.rates(problem, &matrix, &mut self.spare);
            is_right = !comm.any(backend.take_alarm());
        }
        if !is_right {
            self.system.explain(problem, u, start)?;
            return Ok(None);
        }
        let limit = problem.largest(&self.spare).recip();
        self.time.check_step(limit, t)?;
        // A plate that barely conducts may do so well once it is warm.
        let length = (SAFETY * limit).min(1e-3 * (self.time.end - self.time.start));
        let step = regular.unwrap_or_else(|| self.clock.up_to(t, length));
        Ok(if step.reached > t { Some(step) } else { None })
    }
}

impl<B: Backend> Solver<B> for NonlinearExplicit<B> {
    fn advance(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
        _: u64,
    ) -> Result<()> {
        let backend = &problem.backend;
        let Some(step) = self.plan(problem, u, progress.time)? else {
            self.diverged = true;
            return Ok(());
        };
        self.sampler.look(problem, u, progress, step.start)?;
        let fixed = problem.fixed(step.end)?;
        backend.residual(self.system.matrix(), &self.system.b, u, &mut self.gains);
        self.system.linearisation.update(problem, Update::Step(step.length), &self.gains, u);
        fixed.impose(problem, u);
        self.diverged = has_run_away(problem, problem.largest(u));
        self.sampler.passed(&mut progress.ledger, &step, 0);
        progress.iteration += 1;
        progress.inner += 1;
        progress.time = step.reached;
        Ok(())
    }

    fn stop_at(&mut self, time: f64) {
        self.clock.stop_at(time);
    }

    fn status(&self, _: &Problem<B>, progress: &Progress) -> Option<Status> {
        if self.diverged { Some(Status::Diverged) } else { self.clock.ending(progress.time) }
    }
}
