//! A run from start to end: set up, advance to the next event, write, stop.

mod bench;
mod check;
mod layout;
mod machine;
mod memory;
mod options;
mod record;
mod report;
mod resume;
mod review;
mod schedule;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub use self::bench::{Rates, bench};
pub use self::check::{Checked, check};
use self::layout::Layout;
use self::machine::Machine;
pub use self::memory::in_words;
pub use self::options::{Device, Options};
use self::record::Recorder;
use self::report::{Ending, Stopwatch, iterations, summarise};
use self::resume::{Survey, altered_inputs};
use self::schedule::{Alarm, Schedule, Watch};
use crate::backend::Backend;
use crate::case::Case;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::level::Level;
use crate::measure::Probes;
use crate::operator::{Operator, Start};
use crate::output::{Folder, frame_name, is_run_file};
use crate::problem::Problem;
use crate::solve::{self, Kind, Progress, Solver};
use crate::summary::{Seconds, Status, Summary};

/// Solves a case and writes its files.
///
/// Under an MPI launcher every rank must call it with the same arguments, and all get the same outcome. MPI is
/// started on first use, unless the program has started it, and then ends with the process. Warnings go to
/// [`tracing`](https://docs.rs/tracing) as well as into the summary.
///
/// # Errors
///
/// [`Error::Input`] if the case cannot be solved as given, and [`Error::Machine`] if the disk, the memory,
/// a GPU or MPI fails. A run that does not converge is no error: see [`Summary::status`].
pub fn run(case: &Case, options: &Options) -> Result<Summary, Error> {
    let job =
        Job { case, options, comm: &Comm::world()?, started: Instant::now(), stop: &AtomicBool::new(false) };
    job.run(&mut |_, _| ())
}

/// One call of `run`, on one rank.
pub struct Job<'a> {
    pub case: &'a Case,
    pub options: &'a Options,
    pub comm: &'a Comm,
    /// When the wall time began.
    pub started: Instant,
    /// Set on any rank, it has the job save a checkpoint and stop.
    pub stop: &'a AtomicBool,
}

/// Is told of the progress after each spell of work, with the number of free nodes.
pub type Observer<'a> = &'a mut dyn FnMut(&Progress, u64);

pub fn out_folder(case: &Case, out: Option<&Path>) -> PathBuf {
    out.map_or_else(|| Path::new("outputs").join(&case.name), Path::to_owned)
}

impl Job<'_> {
    pub fn run(&self, observe: Observer) -> Result<Summary> {
        let Self { case, options, comm, .. } = *self;
        comm.agree(options.check(comm.size))?;
        let mut machine = Machine::new(comm, options.device, options.threads)?;
        let layout = Layout::new(case, options, comm, &mut machine)?;
        let folder = comm.agree(comm.is_root().then(|| self.claim_folder()).transpose())?;
        self.introduce(&machine);
        match &machine.gpu {
            Some(gpu) => self.run_on(gpu, &machine, layout, folder, observe),
            None => self.run_on(&machine.cpu, &machine, layout, folder, observe),
        }
    }

    fn claim_folder(&self) -> Result<Folder> {
        let folder = Folder::claim(&out_folder(self.case, self.options.out.as_deref()))?;
        if folder.holds_run() && !self.options.overwrite && !self.options.resume {
            let path = folder.path.display();
            return Err(Error::Input(format!(
                "{path} already holds a run; add --resume to continue it or --overwrite to replace it, or choose another --out"
            )));
        }
        match self.case.datasets().find(|dataset| is_run_file(&folder.path, &dataset.file)) {
            Some(read) => Err(read.origin.error(format!(
                "the case reads {}, which this run would replace; copy it elsewhere, or choose another --out",
                read.file.display()
            ))),
            None => Ok(folder),
        }
    }

    /// Says why the job is not using all that it might.
    fn introduce(&self, machine: &Machine) {
        let excuses = self.comm.gather(&machine.excuse);
        if !self.comm.is_root() {
            return;
        }
        if let Some((excuse, host)) =
            excuses.iter().zip(&machine.hosts).find_map(|(excuse, host)| Some((excuse.as_ref()?, host)))
        {
            tracing::info!("using the CPU on {host}: {excuse}");
        }
        if machine.team.threads() > machine.cores {
            let (threads, cores) = (machine.team.threads(), machine.cores);
            tracing::info!(
                "{threads} threads share {cores} core(s); if mpirun has bound the rank, give it --bind-to none"
            );
        }
    }

    fn warn(&self, warnings: &[String]) {
        warnings.iter().filter(|_| self.comm.is_root()).for_each(|warning| tracing::warn!("{warning}"));
    }

    fn run_on<B: Backend>(
        &self,
        backend: &B,
        machine: &Machine,
        layout: Layout,
        folder: Option<Folder>,
        observe: Observer,
    ) -> Result<Summary> {
        let Self { case, options, comm, .. } = *self;
        let Layout { partition, depth, stride, halo, tuning_seconds } = layout;
        let probes = comm.agree(Probes::new(case))?;
        let operator =
            comm.agree(Operator::assemble(case, partition.rows(comm.rank), halo, &machine.team))?;
        let mut warnings = review::review(&operator, comm)?;
        let source_checksum = comm.count(comm.agree(operator.source_checksum())?.into()) as u32;
        let free =
            operator.runs().filter(|(_, _, node)| node.is_free()).map(|(_, run, _)| run.len() as u64).sum();
        let level = Level::new(backend, comm, case.grid.x.node_span(), partition, halo);
        let problem = &Problem {
            case,
            backend,
            comm,
            team: &machine.team,
            operator,
            level,
            depth,
            stride,
            free: (free, comm.count(free)),
        };

        let mut survey = comm.on_root(|| {
            folder
                .as_ref()
                .filter(|_| options.resume)
                .map_or(Ok(Survey::default()), |folder| Survey::of(folder, case, source_checksum))
        })?;
        let saved = survey.load(problem, &out_folder(case, options.out.as_deref()))?;
        let resumed = saved.is_some();
        let (mut u, mut progress) = match saved {
            Some(saved) => saved,
            None => {
                let u = problem.temperatures(&comm.agree(Start::initial(case))?)?;
                warnings.extend(comm.on_root(|| Ok(altered_inputs(case)))?);
                (u, Progress::new(Kind::of(case)))
            }
        };
        warnings.extend(
            survey
                .damaged
                .iter()
                .map(|(_, damage)| format!("{damage}; resuming from {} instead", survey.states[0].0)),
        );
        self.warn(&warnings);

        let mut spare = problem.level.field()?;
        backend.clear(&mut spare);
        backend.finish();
        // The ranks start their stopwatches together.
        comm.agree(backend.health())?;
        let (mut stopwatch, before) =
            (Stopwatch(Seconds { sweeping: tuning_seconds, ..Seconds::default() }), iterations(&progress));
        let mut solver = stopwatch.time(problem, || solve::solver(problem, &mut u, spare, &mut progress))?;

        // The case has passed every check. Only now does the folder change.
        let mut recorder = Recorder::new(problem, folder, probes, source_checksum);
        if resumed {
            recorder.take_up(&survey, &progress, solver.status(&progress).is_some_and(Status::is_success))?;
        } else {
            recorder.clear()?;
        }
        // A frame that was lost is made again if the run stands just there.
        let lacks_frame =
            Schedule(case).is_frame(&progress) && !survey.holds(&frame_name(progress.iteration));
        let recorded = (resumed && !lacks_frame).then_some(progress.iteration);
        let mut course = Course { problem, recorder, stopwatch, u, progress };
        let watch = Watch::new(
            case,
            self.stop,
            options.walltime.and_then(|walltime| self.started.checked_add(walltime)),
        );
        let status = course.follow(solver.as_mut(), watch, recorded, observe)?;
        drop(solver);

        let Course { mut recorder, stopwatch, mut u, progress, .. } = course;
        let bounded = case.solve.error_bound
            && case.time.is_none()
            && !matches!(status, Status::Diverged | Status::Interrupted);
        let error_bound = bounded.then(|| solve::error_bound(problem, &mut u)).transpose()?;
        let seconds =
            Seconds { writing: recorder.seconds, compiling: backend.compile_seconds(), ..stopwatch.0 };
        let ending = Ending {
            status,
            progress: &progress,
            work: iterations(&progress) - before,
            seconds,
            error_bound,
        };
        let mut summary = summarise(problem, machine, &recorder.probes, &mut u, ending)?;
        comm.agree(backend.health())?;
        self.warn(&summary.warnings);
        summary.warnings.splice(..0, warnings);
        recorder.summary(&summary).map(|()| summary)
    }
}

/// A run under way.
struct Course<'a, B: Backend> {
    problem: &'a Problem<'a, B>,
    recorder: Recorder<'a, B>,
    stopwatch: Stopwatch,
    u: B::Field,
    progress: Progress,
}

impl<B: Backend> Course<'_, B> {
    /// Advances from event to event, and writes the last state. `recorded` is an iteration that already has
    /// its frame and its row of history.
    fn follow(
        &mut self,
        solver: &mut dyn Solver<B>,
        mut watch: Watch,
        mut recorded: Option<u64>,
        observe: Observer,
    ) -> Result<Status> {
        let Self { problem, recorder, stopwatch, u, progress } = self;
        let schedule = Schedule(problem.case);
        let status = loop {
            problem.comm.agree(problem.backend.health())?;
            let status = solver.status(progress);
            if status != Some(Status::Diverged)
                && recorded.replace(progress.iteration) != Some(progress.iteration)
            {
                let is_frame = schedule.is_frame(progress);
                if is_frame || schedule.is_row(progress) {
                    recorder.note(u, progress);
                }
                if is_frame && !recorder.frame(u, progress)? {
                    break Status::Diverged;
                }
            }
            match (status, watch.look(problem.comm, recorder.longest_write)) {
                (Some(status), _) => break status,
                (_, Some(Alarm::Stop)) => break Status::Interrupted,
                (_, Some(Alarm::Checkpoint)) if !recorder.checkpoint(u, progress)? => break Status::Diverged,
                (_, Some(Alarm::Checkpoint)) => watch.reset(),
                (_, None) => {}
            }
            let until = schedule.next_pause(progress.iteration);
            let advanced = stopwatch.time(problem, || solver.advance(u, progress, until));
            if let Err(Error::Input(_)) = advanced {
                // A fault of the case that shows only now does not cost the work done before it.
                recorder.checkpoint(u, progress)?;
            }
            advanced?;
            observe(progress, problem.free.1);
        };
        if status != Status::Interrupted {
            recorder.note(u, progress);
        }
        Ok(if status == Status::Diverged || !recorder.last_state(u, progress, status)? {
            Status::Diverged
        } else {
            status
        })
    }
}
