//! Setting a case up on the ranks of a job.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cancellation::{Cancellation, Limits};
use super::files::record::Recorder;
use super::files::resume::{SavedRun, input_checksum};
use super::files::writers::Writers;
use super::inspection::inspect;
use super::options::Options;
use super::records::Records;
use super::resources::devices::Machine;
use super::resources::footprint::Footprint;
use super::resources::layout::{Fit, Layout, make_room};
use super::run_loop::RunLoop;
use super::solution::Solution;
use crate::backend::Backend;
use crate::base::error::{Error, Result};
use crate::case::{Case, Edition};
use crate::fv::discretisation::Discretisation;
use crate::fv::problem::{FreeNodes, Problem, lay_out};
use crate::output::{Folder, Stamp, State};
use crate::parallel::comm::Comm;
use crate::parallel::halo_overlap::Level;
use crate::plot::newest;
use crate::post::{OverTime, Probes};
use crate::solve::Progress;
use crate::summary::Status;

/// The ranks that solve a case, and how. Its methods are collective.
#[derive(Clone)]
pub struct Job {
    pub options: Options,
    pub comm: Rc<Comm>,
    /// When the wall time began.
    pub started: Instant,
    /// Set on any rank, it has the job save a checkpoint and stop.
    pub stop: Arc<AtomicBool>,
}

/// What a run has been given to work with.
pub(super) struct Resources<'a> {
    /// The case, before its powers were spread.
    pub given: &'a Case,
    pub machine: &'a Machine,
    pub layout: &'a Layout,
    /// Only the root of a run with files has it.
    pub folder: Option<Folder>,
    /// Watches over the set-up.
    pub cancellation: Cancellation<'a>,
}

pub fn out_folder(case: &Case, out: Option<&Path>) -> PathBuf {
    out.map_or_else(|| Path::new("outputs").join(&case.name), Path::to_owned)
}

impl Job {
    /// Something from the description of the newest state of a run that is to be resumed, as far as a quick look tells.
    fn saved<T: Serialize + DeserializeOwned>(&self, case: &Case, part: fn(Stamp) -> T) -> Result<Option<T>> {
        if !self.options.resume {
            return Ok(None);
        }
        let folder = out_folder(case, self.options.out.as_deref());
        let read = |path: PathBuf| Some(part(State::open(&path).flatten().ok()?.stamp));
        self.comm.on_root(|| Ok(newest(&folder)?.and_then(read)))
    }

    /// How far the run has come.
    pub(super) fn saved_progress(&self, case: &Case) -> Result<Progress> {
        Ok(self.saved(case, |stamp| stamp.progress)?.unwrap_or(Progress::first(case)))
    }

    /// The case in the edition that its run began with, or in the current one if it has yet to begin.
    pub(super) fn in_saved_edition(&self, case: &Case) -> Result<Case> {
        let edition = self.saved(case, |stamp| stamp.edition)?.unwrap_or(Edition::Current);
        if edition == case.edition { Ok(case.clone()) } else { self.comm.agree(case.in_edition(edition)) }
    }

    pub(super) fn claim_folder(&self, case: &Case) -> Result<Folder> {
        let folder = Folder::claim(&out_folder(case, self.options.out.as_deref()))?;
        if folder.holds_run()? && !self.options.overwrite && !self.options.resume {
            let path = folder.path.display();
            return Err(Error::Input(format!(
                "{path} already holds a run; add --resume to continue it or --overwrite to replace it, or choose another --out"
            )));
        }
        for (file, origin) in case.files() {
            if folder.owns(file, case)? {
                return Err(origin.error(format!(
                    "the case reads {}, which this run would replace; copy it elsewhere, or choose another --out",
                    file.display()
                )));
            }
        }
        Ok(folder)
    }

    /// Says why the job has more nodes than the case asks for, or is not using all that it might.
    fn introduce(&self, case: &Case, machine: &Machine) {
        let causes = self.comm.gather(&machine.why_no_gpu);
        if !self.speaks() {
            return;
        }
        if let Some(grading) = case.grading_report() {
            tracing::info!("the grid is graded to its thin parts: {}", grading.lines().join("; "));
        }
        for (cause, host) in causes.iter().zip(&machine.hosts) {
            if let Some(cause) = cause {
                tracing::info!("using the CPU on {host}: {cause}");
                break;
            }
        }
        if machine.pool.threads() > machine.cores {
            let threads = machine.pool.threads();
            let cores = machine.cores;
            tracing::info!(
                "{threads} threads share {cores} core(s); if mpirun has bound the rank, give it --bind-to none"
            );
        }
    }

    fn speaks(&self) -> bool {
        self.comm.is_root() && !self.options.is_quiet
    }

    pub(super) fn warn(&self, warnings: &[String]) {
        if self.speaks() {
            for warning in warnings {
                tracing::warn!("{warning}");
            }
        }
    }

    pub(super) fn limits(&self) -> Limits {
        let deadline = self.options.walltime.and_then(|walltime| self.started.checked_add(walltime));
        Limits { stop: self.stop.clone(), deadline }
    }

    /// Paints the plate on this rank's rows. Only then is the memory of its coefficients known, which may change
    /// the layout.
    pub(super) fn lay_out(
        &self,
        case: &Case,
        machine: &mut Machine,
        layout: &mut Layout,
    ) -> Result<Discretisation> {
        let Self { options, comm, .. } = self;
        let pool = machine.pool.clone();
        // A probe off the solid is refused before the long work.
        comm.agree(Probes::new(case))?;
        loop {
            let rows = layout.partition.rows(comm.rank);
            let discretisation = lay_out(case, &layout.partition, layout.halo, &pool, comm)?;
            let footprint = || Footprint::of(&discretisation, &pool);
            if make_room(case, options, comm, machine, rows.len(), footprint)? == Fit::AsLaidOut {
                self.introduce(case, machine);
                return Ok(discretisation);
            }
            *layout = Layout::new(case, options, comm, machine)?;
        }
    }

    pub(super) fn problem<B: Backend>(
        &self,
        backend: &Rc<B>,
        discretisation: Discretisation,
        machine: &Machine,
        layout: &Layout,
    ) -> Rc<Problem<B>> {
        let columns = discretisation.nodes.columns;
        let here = discretisation.free_nodes();
        Rc::new(Problem {
            case: discretisation.case.clone(),
            backend: backend.clone(),
            comm: self.comm.clone(),
            pool: machine.pool.clone(),
            discretisation,
            level: Level::new(
                backend.clone(),
                self.comm.clone(),
                columns,
                layout.partition.clone(),
                layout.halo,
            ),
            depth: layout.depth,
            stride: layout.stride,
            free: FreeNodes { here, everywhere: self.comm.count(here) },
            staging: backend.buffer(0).into(),
        })
    }

    /// Looks a case over, finds its first temperatures and prepares its solver. Adds to `warnings`.
    pub(super) fn start<B: Backend>(
        &self,
        backend: &Rc<B>,
        discretisation: Discretisation,
        resources: Resources,
        warnings: &mut Vec<String>,
    ) -> Result<RunLoop<B>> {
        let Self { options, comm, .. } = self;
        let Resources { given, machine, layout, folder, cancellation } = resources;
        let problem = self.problem(backend, discretisation, machine, layout);
        let Problem { case, discretisation, pool, .. } = &*problem;
        cancellation.next("setting up: looking the case over")?;
        warnings.extend(inspect(discretisation, comm, pool)?);
        let checksum = if options.no_files { 0 } else { input_checksum(&problem)? };
        let probes = Probes::new(case)?;

        cancellation.next("setting up: finding the first temperatures")?;
        let mut saved_run = comm.on_root(|| match &folder {
            Some(folder) if options.resume => SavedRun::of(folder, given, checksum, pool),
            _ => Ok(SavedRun::default()),
        })?;
        let path = out_folder(case, options.out.as_deref());
        let initial_state = saved_run.start(&problem, &path, warnings)?;
        self.warn(warnings);

        cancellation.next("setting up: preparing the solver")?;
        let mut solution = Solution::new(problem.clone(), initial_state)?;
        solution.seconds.sweeping += layout.tuning_seconds;
        cancellation.next("setting up")?;
        drop(cancellation);

        // The case has passed every check. Only now does the folder change.
        let courses = saved_run.courses.take().unwrap_or_default();
        let over_time = case.time.as_ref().map(|_| OverTime::new(&problem, courses));
        let records = Records { recorder: None, log: None, frames: None, probes, over_time, recorded: None };
        let mut run_loop = RunLoop { solution, records };
        if !options.no_files {
            let writers = Writers::choose(&problem, path, &machine.hosts, options.one_writer);
            let mut recorder = Recorder::new(&problem, folder, writers, checksum);
            let is_done = run_loop.solution.ending().is_some_and(Status::is_success);
            let spoken = warnings.len();
            run_loop.records.recorded =
                recorder.begin(&saved_run, &run_loop.solution.progress, is_done, warnings)?;
            run_loop.records.recorder = Some(recorder);
            self.warn(&warnings[spoken..]);
        }
        Ok(run_loop)
    }
}
