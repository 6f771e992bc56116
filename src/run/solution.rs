//! A problem with its solver and its field, on one kind of device. It knows nothing of files.

use std::rc::Rc;
use std::time::Instant;

use super::output_fields::View;
use crate::backend::Backend;
use crate::error::Result;
use crate::output::Layer;
use crate::problem::Problem;
use crate::solve::{self, Accountant, Breaks, Ledger, Progress, Solver};
use crate::summary::{Seconds, Status};

/// Its methods are collective.
pub struct Solution<B: Backend> {
    pub problem: Rc<Problem<B>>,
    /// The temperatures.
    pub u: B::Field,
    /// The highest that each owned node has had, in a transient case that stores them.
    pub peak: Option<Vec<f64>>,
    pub progress: Progress,
    /// The time that this rank has spent solving.
    pub seconds: Seconds,
    /// The progress with which it began.
    pub began: Progress,
    /// Let go once the run is over, which frees its memory.
    solver: Option<Box<dyn Solver<B>>>,
}

/// Where a solution starts.
pub struct Outset<B: Backend> {
    pub u: B::Field,
    pub peak: Option<Vec<f64>>,
    pub progress: Progress,
}

/// Does some work, and adds the time that it took to `seconds`.
fn timed<B: Backend, R>(problem: &Problem<B>, seconds: &mut Seconds, work: impl FnOnce() -> R) -> R {
    let Problem { comm, backend, .. } = problem;
    let so_far = || Seconds {
        waiting: comm.waiting.get(),
        reducing: comm.reducing.get(),
        compiling: backend.compile_seconds(),
        ..Seconds::default()
    };
    let start = Instant::now();
    let before = so_far();
    let result = work();
    backend.finish();
    let after = so_far();
    let waiting = after.waiting - before.waiting;
    let reducing = after.reducing - before.reducing;
    let compiling = after.compiling - before.compiling;
    seconds.sweeping += start.elapsed().as_secs_f64() - waiting - reducing - compiling;
    seconds.waiting += waiting;
    seconds.reducing += reducing;
    result
}

impl<B: Backend> Solution<B> {
    pub fn new(problem: Rc<Problem<B>>, outset: Outset<B>) -> Result<Self> {
        let Outset { mut u, peak, mut progress } = outset;
        let Problem { case, backend, comm, level, .. } = &*problem;

        let lowest = || vec![f64::MIN; level.shape.rows.len() * level.shape.columns.len];
        let peak = if case.keeps_peak() { Some(peak.unwrap_or_else(lowest)) } else { None };
        // Both buffers are in memory before the ranks start their stopwatches, which they do together.
        let mut spare = level.field()?;
        backend.clear(&mut spare);
        backend.finish();
        comm.agree(backend.health())?;
        let mut seconds = Seconds::default();
        let solver = timed(&problem, &mut seconds, || solve::solver(&problem, &mut u, spare, &mut progress))?;
        let mut solution =
            Self { problem, u, peak, began: progress.clone(), progress, seconds, solver: Some(solver) };
        solution.take_stock();
        Ok(solution)
    }

    /// Follows each change of the field.
    fn take_stock(&mut self) {
        self.progress.ledger.take_if(|ledger| !ledger.is_finite());
        let Some(peak) = &mut self.peak else { return };
        let mut peaks = peak.iter_mut();
        for (_, values) in self.problem.read_blocks(&self.u, 0) {
            for (value, peak) in values.into_iter().zip(&mut peaks) {
                *peak = peak.max(value);
            }
        }
    }

    /// Its layers. `with_halo` is whether the flux will be read.
    pub fn view(&mut self, with_halo: bool) -> View<'_, B> {
        let Self { problem, u, peak, progress, .. } = self;
        if with_halo {
            problem.level.exchange(u, 1);
        }
        let t = Breaks::of(&problem.case).just_before(progress.time);
        View { problem, u, peak: peak.as_deref(), progress, t }
    }

    /// As a state holds it.
    pub fn state(&mut self) -> View<'_, B> {
        self.view(Layer::of(&self.problem.case).into_iter().any(Layer::needs_halo))
    }

    /// How it ends, once there is nothing more to do.
    pub fn status(&self) -> Option<Status> {
        self.solver.as_ref()?.status(&self.problem, &self.progress)
    }

    /// Does a short spell of work, ending at iteration `until` at the latest, and at any frame's time.
    pub fn advance(&mut self, until: u64) -> Result<()> {
        let Self { problem, u, peak, progress, seconds, solver, .. } = self;
        let before = progress.iteration;
        let until = if peak.is_some() { before + 1 } else { until };
        let solver = solver.as_mut().expect("a run that is over does not advance");
        timed(problem, seconds, || solver.advance(problem, u, progress, until))?;
        if progress.iteration > before {
            self.take_stock();
        }
        Ok(())
    }

    /// Has a transient run count as finished at this time.
    pub fn stop_at(&mut self, time: f64) {
        if let Some(solver) = &mut self.solver {
            solver.stop_at(time);
        }
    }

    /// Carries on with another problem on the same nodes. If that is refused, nothing has changed.
    pub fn change_to(&mut self, problem: Rc<Problem<B>>) -> Result<()> {
        let mut u = problem.level.field()?;
        problem.backend.copy(&mut u, &self.u);
        let mut progress = self.progress.changed();
        if let Some(ledger) = &mut progress.ledger {
            let so_far =
                Accountant::new(&self.problem)?.statement(&self.problem, ledger, &mut self.u, progress.time);
            *ledger = Ledger::carried_over(&problem, &u, progress.time, &so_far)?;
        }
        problem.fixed(Breaks::of(&problem.case).just_after(self.progress.time))?.impose(&problem, &mut u);
        let changed = Self::new(problem, Outset { u, peak: self.peak.clone(), progress })?;
        *self = Self { began: self.began.clone(), seconds: self.seconds + changed.seconds, ..changed };
        Ok(())
    }

    pub fn has_ended(&self) -> bool {
        self.solver.is_none()
    }

    /// Keeps only the temperatures.
    pub fn end(&mut self) {
        self.solver = None;
    }
}
