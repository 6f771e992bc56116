//! A run under way: advance to the next event, tell any recorder of it, and stop.

use super::files::record::Recorder;
use super::schedule::{Alarm, Schedule, Watch};
use super::solution::Solution;
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::measure::{Probes, temperatures};
use crate::output::Log;
use crate::solve::Progress;
use crate::summary::Status;

/// Is told of the progress after each spell of work, with the number of free nodes.
pub type Observer<'a> = &'a mut dyn FnMut(&Progress, u64);

/// Its methods are collective. Those that write say whether the field was finite.
pub struct March<B: Backend> {
    pub solution: Solution<B>,
    /// None in a run without files.
    pub recorder: Option<Recorder<B>>,
    /// The history in memory, if it is wanted there.
    pub log: Option<Log>,
    pub probes: Probes,
    /// An iteration that already has its frame and its row of history.
    pub recorded: Option<u64>,
}

impl<B: Backend> March<B> {
    /// Runs until the solver or the watch ends it.
    pub fn follow(&mut self, mut watch: Watch, observe: Observer) -> Result<Status> {
        let problem = self.solution.problem.clone();
        let schedule = Schedule::of(&problem.case);
        loop {
            problem.comm.agree(problem.backend.health())?;
            let ending = self.solution.status();
            if ending == Some(Status::Diverged) || !self.record(&schedule)? {
                return Ok(Status::Diverged);
            }
            let longest_write = self.recorder.as_ref().and_then(Recorder::longest_write);
            let alarm = watch.look(&problem.comm, longest_write);
            if let Some(status) = ending {
                return Ok(status);
            }
            match alarm {
                Some(Alarm::Stop) => return Ok(Status::Interrupted),
                Some(Alarm::Checkpoint) => {
                    if !self.checkpoint()? {
                        return Ok(Status::Diverged);
                    }
                    watch.reset();
                }
                None => {}
            }
            match self.advance(schedule.next_pause(self.solution.progress.iteration)) {
                Err(Error::Interrupted) => {
                    // The field is sound, but the solver is half built.
                    self.solution.end();
                    return Ok(Status::Interrupted);
                }
                advanced => advanced?,
            }
            observe(&self.solution.progress, problem.free.everywhere);
        }
    }

    /// Moves on what is being written, and adds the frame and the row of history that are due.
    fn record(&mut self, schedule: &Schedule) -> Result<bool> {
        if let Some(recorder) = &mut self.recorder {
            recorder.tend()?;
        }
        let progress = &self.solution.progress;
        if self.recorded.replace(progress.iteration) == Some(progress.iteration) {
            return Ok(true);
        }
        let is_frame = schedule.is_frame(progress);
        if is_frame || schedule.is_row(progress) {
            self.note();
        }
        match &mut self.recorder {
            Some(recorder) if is_frame => recorder.frame(&self.solution.state()),
            _ => Ok(true),
        }
    }

    /// Adds a row to the history, wherever that is kept.
    pub fn note(&mut self) {
        if self.recorder.is_none() && self.log.is_none() {
            return;
        }
        let Solution { problem, u, progress, .. } = &mut self.solution;
        let probes = self.probes.read(problem, u, progress);
        if let Some(recorder) = &mut self.recorder {
            recorder.note(progress, &probes);
        }
        if let Some(log) = &mut self.log {
            log.record(&problem.case, progress, &probes);
        }
    }

    fn checkpoint(&mut self) -> Result<bool> {
        let Some(recorder) = &mut self.recorder else { return Ok(true) };
        recorder.checkpoint(&self.solution.state())
    }

    fn advance(&mut self, until: u64) -> Result<()> {
        let advanced = self.solution.advance(until);
        if let Err(Error::Input(_)) = advanced
            && let Some(recorder) = &mut self.recorder
        {
            // A fault of the case that shows only now does not cost the work done before it.
            recorder.salvage(&self.solution.state())?;
        }
        advanced
    }

    /// Lets go of the solver and writes the last state. Gives the `status`, unless that shows that it has diverged.
    pub fn close(&mut self, status: Status) -> Result<Status> {
        self.solution.end();
        if status != Status::Interrupted {
            self.note();
        }
        let view = self.solution.state();
        let is_finite = match &mut self.recorder {
            Some(recorder) => status != Status::Diverged && recorder.last_state(&view, status)?,
            None => temperatures(view.problem, view.u, view.t).mean.is_finite(),
        };
        Ok(if is_finite { status } else { Status::Diverged })
    }
}
