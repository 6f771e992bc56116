//! What a run keeps of its way: frames, checkpoints, the history and the probes' courses, in files or in memory.

use super::files::record::Recorder;
use super::frames_in_memory::FramesInMemory;
use super::output_fields::Pause;
use super::profiles::profiles;
use super::schedule::Schedule;
use crate::backend::Backend;
use crate::base::error::Result;
use crate::output::{Courses, Log};
use crate::post::{OverTime, Probes};
use crate::summary::Status;

/// Its methods are collective. Those that write a state say whether the field was finite.
pub struct Records<B: Backend> {
    /// None in a run without files.
    pub recorder: Option<Recorder<B>>,
    /// The history and the frames in memory, if they are wanted there.
    pub log: Option<Log>,
    pub frames: Option<FramesInMemory>,
    pub probes: Probes,
    /// None in a steady run.
    pub over_time: Option<OverTime>,
    /// An iteration that already has its frame and its row of history.
    pub recorded: Option<u64>,
}

impl<B: Backend> Records<B> {
    /// Moves on what is being written, and adds the sample, the frame and the row of history that are due.
    pub fn record(&mut self, schedule: &Schedule, pause: &mut Pause<B>) -> Result<bool> {
        if let Some(recorder) = &mut self.recorder {
            recorder.tend()?;
        }
        let progress = pause.progress;
        if let Some(over_time) = self.over_time.as_mut().filter(|over_time| over_time.is_fresh) {
            over_time.start_probes(
                &pause.problem.case,
                progress.time,
                &self.probes.read(pause.problem, pause.u, progress),
            );
        }
        let is_new = self.recorded.replace(progress.iteration) != Some(progress.iteration);
        let is_frame = is_new && schedule.is_frame(progress);
        let is_row = is_frame || (is_new && schedule.is_row(progress));
        let is_sample = self.over_time.as_ref().is_some_and(|over_time| is_row || over_time.is_due(progress));
        if is_sample || (is_row && self.keeps_history()) {
            let values = self.probes.read(pause.problem, pause.u, progress);
            if let Some(over_time) = &mut self.over_time {
                over_time.sample(pause.problem, pause.u, progress, &values);
            }
            if is_row {
                self.add_row(pause, &values);
            }
        }
        if !is_frame {
            return Ok(true);
        }
        if let Some(frames) = &mut self.frames {
            frames.add(&pause.state());
        }
        let courses = self.courses();
        self.recorder.as_mut().map_or(Ok(true), |recorder| recorder.frame(&pause.state(), courses))
    }

    fn keeps_history(&self) -> bool {
        self.recorder.is_some() || self.log.is_some()
    }

    fn add_row(&mut self, Pause { problem, progress, .. }: &Pause<B>, values: &[f64]) {
        if let Some(recorder) = &mut self.recorder {
            recorder.note(progress, values);
        }
        if let Some(log) = &mut self.log {
            log.record(&problem.case, progress, values);
        }
    }

    /// Adds a row to the history, wherever that is kept.
    pub fn note(&mut self, pause: &mut Pause<B>) {
        if self.keeps_history() {
            let values = self.probes.read(pause.problem, pause.u, pause.progress);
            self.add_row(pause, &values);
        }
    }

    /// Not collective.
    fn courses(&self) -> Option<Courses> {
        self.over_time.as_ref().map(|over_time| over_time.courses.clone())
    }

    /// The courses with a last sample of the field as it stands, which does not count for a run that goes on.
    pub fn courses_until(&mut self, Pause { problem, u, progress, .. }: &mut Pause<B>) -> Option<Courses> {
        let over_time = self.over_time.as_mut()?;
        let kept = over_time.courses.clone();
        let values = self.probes.read(problem, u, progress);
        over_time.sample(problem, u, progress, &values);
        Some(std::mem::replace(&mut over_time.courses, kept))
    }

    pub fn checkpoint(&mut self, pause: &mut Pause<B>) -> Result<bool> {
        let courses = self.courses();
        self.recorder.as_mut().map_or(Ok(true), |recorder| recorder.checkpoint(&pause.state(), courses))
    }

    /// Saves what there is of a run that is about to fail.
    pub fn salvage(&mut self, pause: &mut Pause<B>) -> Result<()> {
        let courses = self.courses();
        self.recorder.as_mut().map_or(Ok(()), |recorder| recorder.salvage(&pause.state(), courses))
    }

    /// Writes the last state of a run that has ended with a `status`, and the reports that go with it.
    pub fn close(&mut self, pause: &mut Pause<B>, status: Status) -> Result<bool> {
        let courses = self.courses();
        let view = pause.state();
        let Some(recorder) = &mut self.recorder else {
            return Ok(view.problem.largest(view.u).is_finite());
        };
        if status == Status::Diverged || !recorder.last_state(&view, courses, status)? {
            return Ok(false);
        }
        recorder.reports(&profiles(&view), view.progress.time)?;
        Ok(true)
    }
}
