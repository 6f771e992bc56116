//! Implicit time steps, all made of one kind of stage: (σC + K) δ = b − K u, with σ = 1 / length.
//!
//! Backward Euler is one stage. The second-order scheme is the two-stage, L-stable SDIRK method.

mod control;
mod schemes;
mod stages;

use self::control::{Control, next_length};
use self::schemes::{BACKWARD_EULER, DAMPED, HALVED, SDIRK, Tableau};
use self::stages::{LinearStages, Loads, NonlinearStages, StageSolver};
use crate::backend::Backend;
use crate::case::{Case, Role, Scheme, Time};
use crate::error::{Error, Result};
use crate::problem::Problem;
use crate::solve::energy::{Flows, Ledger};
use crate::solve::time::clock::{Clock, Steps};
use crate::solve::{Progress, Solver};
use crate::summary::Status;

/// A step under way.
struct Attempt {
    step: Steps,
    tableau: &'static Tableau,
    /// The index of the stage that is being solved, its loads and its iterations.
    stage: usize,
    loads: Loads,
    iterations: u64,
}

/// How a spell of work on a step has left it.
enum Outcome {
    UnderWay(Attempt),
    Done(Attempt),
    Failed(Status),
}

pub struct Implicit<B: Backend> {
    scheme: Scheme,
    clock: Clock,
    /// Only for steps that choose their length.
    control: Option<Control<B>>,
    stages: Box<dyn StageSolver<B>>,
    /// The field within a step. The run's own changes only once the whole step has succeeded.
    trial: B::Field,
    /// Likewise its ledger.
    trial_ledger: Option<Ledger>,
    flows: Flows,
    attempt: Option<Attempt>,
    /// The iterations of the step under way. They count once it is over.
    iterations: u64,
    failure: Option<Status>,
}

/// The most iterations of one stage. A melting front takes a few for each node that it passes.
fn most_iterations(case: &Case) -> u64 {
    let melts = case.laws.iter().any(|law| law.role == Role::Melting);
    let for_fronts = if melts { 8 * (case.grid.x.nodes + case.grid.y.nodes) as u64 } else { 0 };
    case.solve.max_iterations.saturating_add(for_fronts)
}

impl<B: Backend> Implicit<B> {
    pub fn new(
        problem: &Problem<B>,
        time: &Time,
        u: &mut B::Field,
        spare: B::Field,
        progress: &mut Progress,
    ) -> Result<Self> {
        let case = &*problem.case;
        let control = if case.is_adaptive() { Some(Control::new(problem, time)?) } else { None };
        if time.step.is_some() {
            progress.step = time.step;
        } else if !progress.step.is_some_and(|step| step > 0.0) {
            progress.step = control.as_ref().map(Control::first_length);
        }
        let stages: Box<dyn StageSolver<B>> = if case.has_values_in_temperature() {
            Box::new(NonlinearStages::new(problem, spare)?)
        } else {
            Box::new(LinearStages::new(problem, spare)?)
        };
        let flows = Flows::new(problem)?;
        if let Some(ledger) = &mut progress.ledger {
            ledger.settle(problem, &flows, u, progress.time);
        }
        let mut implicit = Self {
            scheme: time.scheme,
            clock: Clock::new(case, time.step),
            control,
            stages,
            trial: problem.level.field()?,
            trial_ledger: None,
            flows,
            attempt: None,
            iterations: 0,
            failure: None,
        };
        // A fault in the first stage's loads must show before the run touches any file.
        if !implicit.clock.is_over(progress.time) {
            let step = implicit.next_step(progress);
            let t = implicit.tableau(&step, progress).stages[0].time(&step);
            problem.fixed(t)?;
            implicit.stages.try_loads(problem, u, t)?;
        }
        Ok(implicit)
    }

    fn next_step(&self, progress: &Progress) -> Steps {
        if let Some(control) = &self.control
            && let Some(length) = progress.step
        {
            control.step(&self.clock, progress.time, length)
        } else {
            self.clock.after(progress.time, 1)
        }
    }

    fn tableau(&self, step: &Steps, progress: &Progress) -> &'static Tableau {
        let is_adaptive = self.control.is_some();
        let is_first_order = self.scheme == Scheme::BackwardEuler;
        if is_first_order && !is_adaptive {
            return &BACKWARD_EULER;
        }
        let meets_shock =
            if is_adaptive { self.clock.starts_with_shock(step) } else { self.clock.follows_shock(step) };
        if meets_shock || progress.changed_at == Some(progress.time) {
            &DAMPED
        } else if is_first_order {
            &HALVED
        } else {
            &SDIRK
        }
    }

    fn begin_step(
        &mut self,
        problem: &Problem<B>,
        step: Steps,
        tableau: &'static Tableau,
        u: &B::Field,
        progress: &Progress,
    ) -> Result<Attempt> {
        problem.backend.copy(&mut self.trial, u);
        self.trial_ledger.clone_from(&progress.ledger);
        self.stages.begin_step(problem, u);
        self.begin_stage(problem, step, tableau, 0)
    }

    fn begin_stage(
        &mut self,
        problem: &Problem<B>,
        step: Steps,
        tableau: &'static Tableau,
        stage: usize,
    ) -> Result<Attempt> {
        let t = tableau.stages[stage].time(&step);
        let fixed = problem.fixed(t)?;
        let loads = Loads { sigma: 1.0 / (tableau.stages[stage].length * step.length), t, fixed };
        self.stages.begin(problem, &mut self.trial, &loads)?;
        Ok(Attempt { step, tableau, stage, loads, iterations: 0 })
    }

    /// Adds the stage's change to `trial`, and says how the stage went.
    fn end_stage(&mut self, problem: &Problem<B>, attempt: &Attempt, u: &B::Field) -> Result<Status> {
        let ending = self.stages.ending().unwrap_or(Status::NotConverged);
        if ending != Status::Converged {
            return Ok(ending);
        }
        let stage = &attempt.tableau.stages[attempt.stage];
        if let Some(ledger) = &mut self.trial_ledger {
            let temperatures = self.stages.temperatures(problem, &self.trial, &self.flows.places);
            let seconds = stage.gain * stage.length * attempt.step.length;
            self.flows.enter_stage(problem, ledger, &temperatures, attempt.loads.t, seconds)?;
        }
        let left = attempt.tableau.stages.len() - 1 - attempt.stage;
        if let Some(control) = &mut self.control
            && left < 2
        {
            control.observe(problem, self.stages.change(problem, &self.trial), left);
        }
        let can_go_on = self.stages.end(problem, &mut self.trial, stage.gain, u);
        attempt.loads.fixed.impose(problem, &mut self.trial);
        Ok(if can_go_on { Status::Converged } else { Status::Diverged })
    }

    /// One iteration of one stage, or the passing on to the next.
    fn work(&mut self, problem: &Problem<B>, mut attempt: Attempt, u: &B::Field) -> Result<Outcome> {
        if self.stages.ending().is_none() && attempt.iterations < most_iterations(&problem.case) {
            self.stages.iterate(problem)?;
            attempt.iterations += 1;
            self.iterations += 1;
            return Ok(Outcome::UnderWay(attempt));
        }
        let Attempt { step, tableau, stage, .. } = attempt;
        Ok(match self.end_stage(problem, &attempt, u)? {
            Status::Converged if stage + 1 == tableau.stages.len() => Outcome::Done(attempt),
            Status::Converged => Outcome::UnderWay(self.begin_stage(problem, step, tableau, stage + 1)?),
            failure => Outcome::Failed(failure),
        })
    }

    /// Takes a finished step, unless its error is too large.
    fn conclude(
        &mut self,
        problem: &Problem<B>,
        attempt: &Attempt,
        u: &mut B::Field,
        progress: &mut Progress,
    ) {
        if let Some(control) = &mut self.control
            && let Some(wanted) = progress.step
        {
            let excess = attempt.tableau.error_factor * control.excess(problem, &attempt.loads.fixed.places);
            let length = next_length(&attempt.step, wanted, excess);
            if excess > 1.0 || excess.is_nan() {
                if length < control.shortest(progress.time) {
                    self.failure = Some(Status::NotConverged);
                }
                progress.step = Some(length);
                return;
            }
            progress.step = Some(length.max(control.shortest(progress.time)));
        }
        std::mem::swap(u, &mut self.trial);
        progress.ledger = self.trial_ledger.take();
        progress.iteration += 1;
        progress.time = attempt.step.reached;
    }

    /// Tries a step that has failed in a safer way, and returns whether there is one.
    fn retry(
        &mut self,
        problem: &Problem<B>,
        step: Steps,
        tableau: &Tableau,
        u: &B::Field,
        progress: &mut Progress,
    ) -> Result<bool> {
        if let Some(control) = &self.control {
            let shorter = 0.25 * step.length;
            progress.step = Some(shorter);
            return Ok(shorter >= control.shortest(progress.time));
        }
        if tableau.stages.iter().all(|stage| stage.gain == 1.0) {
            return Ok(false);
        }
        self.attempt = Some(self.begin_step(problem, step, &DAMPED, u, progress)?);
        Ok(true)
    }
}

impl<B: Backend> Solver<B> for Implicit<B> {
    /// Only a little of a step, so that the run can stop within a long one.
    fn advance(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
        _: u64,
    ) -> Result<()> {
        let attempt = match self.attempt.take() {
            Some(attempt) => attempt,
            None => {
                let step = self.next_step(progress);
                self.begin_step(problem, step, self.tableau(&step, progress), u, progress)?
            }
        };
        let Attempt { step, tableau, .. } = attempt;
        let has_values_in_temperature = problem.case.has_values_in_temperature();
        let is_slight = self.control.as_ref().is_some_and(|control| control.is_slight(&step, progress.time));
        let may_overshoot = has_values_in_temperature && !is_slight;
        match self.work(problem, attempt, u) {
            Ok(Outcome::UnderWay(attempt)) => self.attempt = Some(attempt),
            Ok(Outcome::Done(attempt)) => self.conclude(problem, &attempt, u, progress),
            Ok(Outcome::Failed(failure)) => {
                let is_worth_retrying = failure == Status::Diverged || has_values_in_temperature;
                if !(is_worth_retrying && self.retry(problem, step, tableau, u, progress)?) {
                    self.failure = Some(failure);
                }
            }
            // A step that overshoots may meet a temperature at which some value is wrong.
            Err(Error::Input(_)) if may_overshoot && self.retry(problem, step, tableau, u, progress)? => {}
            Err(error) => return Err(error),
        }
        if self.attempt.is_none() {
            progress.inner += std::mem::take(&mut self.iterations);
            progress.residual = Some(self.stages.residual());
        }
        Ok(())
    }

    fn stop_at(&mut self, time: f64) {
        self.clock.stop_at(time);
    }

    fn status(&self, _: &Problem<B>, progress: &Progress) -> Option<Status> {
        if self.failure.is_some() { self.failure } else { self.clock.ending(progress.time) }
    }
}
