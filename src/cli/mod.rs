//! The `heatwright` program: arguments in; a summary and an exit code out.

mod arguments;
mod manual;
mod progress;
mod text;

use std::ffi::c_int;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use clap::{CommandFactory, FromArgMatches};
use clap_complete::Shell;
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};

use self::arguments::{Arguments, Bench, CaseFile, Command, RunArguments, Study};
use self::progress::Meter;
use crate::base::error::{Context, Error, Result};
use crate::case::Case;
use crate::output::write_into;
use crate::parallel::comm::{self, Comm};
use crate::plot::picture::speedup_png;
use crate::plot::{Request, plot};
use crate::run::{self, Job, Options, Rates, out_folder};
use crate::summary::{Status, Summary};

/// Does what the process's arguments ask, as the `heatwright` program does, and returns its exit code.
pub fn command_line() -> ExitCode {
    let started = Instant::now();
    progress::start_log();
    let command = match parse_arguments() {
        Ok(arguments) => arguments.command,
        Err(usage) => return explain_usage(&usage),
    };
    let prints_json = command.prints_json();
    let outcome = execute(command, started);
    if let Err(error) = &outcome
        && comm::is_first_rank()
    {
        // The line goes out in one write, so that a launcher cannot put other output between its pieces.
        let _ = std::io::stderr().write_all(format!("error: {error}\n").as_bytes());
        if prints_json {
            let status = if matches!(error, Error::Input(_)) { "refused" } else { "failed" };
            print_failure(status, error);
        }
    }
    ExitCode::from(exit_code(&outcome))
}

fn exit_code(outcome: &Result<Status>) -> u8 {
    match outcome {
        Ok(Status::Converged | Status::Finished) => 0,
        Err(Error::Machine(_)) => 1,
        Err(Error::Input(_)) => 2,
        Ok(Status::NotConverged | Status::Diverged) => 3,
        Ok(Status::Interrupted) | Err(Error::Interrupted) => 75,
    }
}

fn parse_arguments() -> Result<Arguments, clap::Error> {
    let own = env!("CARGO_PKG_VERSION");
    let (major, minor, release) = hdf5::library_version();
    let version = format!("{own}\nMPI: {}\nHDF5: {major}.{minor}.{release}", comm::library());
    let matches = Arguments::command().version(version).try_get_matches()?;
    Arguments::from_arg_matches(&matches)
}

/// Prints the help, the version, or what is wrong with the arguments.
fn explain_usage(usage: &clap::Error) -> ExitCode {
    let is_refusal = usage.use_stderr();
    // A launcher may end a job when one rank fails. Joining it lets the first rank speak before that.
    // `--help` and `--version` do not fail, and so work even where MPI cannot start.
    let _job = if is_refusal { Some(Comm::world()) } else { None };
    if comm::is_first_rank() {
        let _ = usage.print();
        if is_refusal && std::env::args_os().any(|argument| argument == "--json") {
            print_failure("refused", usage);
        }
    }
    ExitCode::from(usage.exit_code() as u8)
}

/// What `--json` prints in place of a result.
fn print_failure(status: &str, error: &dyn std::fmt::Display) {
    let _ = print_json(&serde_json::json!({ "status": status, "error": error.to_string() }));
}

/// Has a `signal` set a `flag`, and do nothing else.
fn catch(signal: c_int, flag: Arc<AtomicBool>) -> Result<()> {
    signal_hook::flag::register(signal, flag).or_machine(|| "cannot catch signals".into())?;
    Ok(())
}

fn execute(command: Command, started: Instant) -> Result<Status> {
    // With its signal caught, a write past the file size limit fails like any other.
    catch(SIGXFSZ, Arc::default())?;
    let stop = Arc::new(AtomicBool::new(false));
    if let Command::Run(_) = command {
        for signal in [SIGINT, SIGTERM, SIGUSR1] {
            catch(signal, stop.clone())?;
        }
    }
    let comm = Rc::new(Comm::world()?);
    let job = |options: Options| Job { options, comm: comm.clone(), started, stop: stop.clone() };
    match command {
        Command::Run(arguments) => return solve(&job(arguments.options()), &arguments),
        Command::Converge { study, levels } => {
            return converge(&job(study.hardware.options()), &study, levels);
        }
        Command::Conductivity(study) => return conductivity(&job(study.hardware.options()), &study),
        Command::Check { file, folder, window } => {
            comm.on_root(|| check(&file, folder.out.as_deref(), window))?
        }
        Command::Plot { source, out, field, window, isotherms, range, log, stretch } => {
            let request =
                Request { field, window, isotherms, range, is_logarithmic: log, is_stretched: stretch };
            comm.on_root(|| print(&format!("{}\n", plot(&source, out.as_deref(), &request)?.display())))?
        }
        Command::Bench(arguments) => {
            let sides: Vec<usize> = arguments.sizes.iter().map(|&side| side as usize).collect();
            let ranks = run::bench(&comm, &arguments.hardware.options(), &sides)?;
            comm.on_root(|| report_rates(&arguments, &ranks))?
        }
        Command::Completions { shell } => comm.on_root(|| print_completions(shell))?,
        Command::Manual => comm.on_root(|| print(&manual::page()?))?,
        Command::Notices => comm.on_root(|| print(&notices()))?,
    }
    Ok(Status::Finished)
}

/// These must go with every copy of the program.
fn notices() -> String {
    let mut text = String::from("Pictures are lettered in DejaVu Sans.\n\n");
    text += include_str!("../../python/heatwright/notices/DejaVu.txt");
    if cfg!(feature = "bundled-hdf5") {
        text += "\nHDF5 is built in.\n\n";
        text += include_str!("../../python/heatwright/notices/HDF5.txt");
    }
    text
}

/// A reader that has gone, as `head` does, is no failure.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.or_machine(|| "cannot write to standard output".into()),
    }
}

fn print_json(result: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(result).expect("plain data serialises");
    print(&format!("{json}\n"))
}

/// Has the root print a `result`: as JSON, or else `in_words`.
fn report(
    comm: &Comm,
    result: &impl Serialize,
    as_json: bool,
    in_words: impl FnOnce() -> String,
) -> Result<()> {
    comm.on_root(|| if as_json { print_json(result) } else { print(&in_words()) })
}

fn run_with_meter(job: &Job, case: &Case) -> Result<Summary> {
    if !job.comm.is_root() {
        return job.run(case, &mut |_, _| ());
    }
    let mut meter = Meter::new(case);
    job.run(case, &mut |progress, nodes| meter.show(progress, nodes))
}

fn solve(job: &Job, arguments: &RunArguments) -> Result<Status> {
    let Job { options, comm, .. } = job;
    let case = comm.agree(arguments.file.load_for(options.resume))?;
    let summary = run_with_meter(job, &case)?;
    let folder = if options.no_files { None } else { Some(out_folder(&case, options.out.as_deref())) };
    report(comm, &summary, arguments.json, || text::summary(&case, &summary, folder.as_deref()))?;
    Ok(summary.status)
}

fn converge(job: &Job, study: &Study, levels: u32) -> Result<Status> {
    let case = job.comm.agree(study.file.load())?;
    let found = run::converge(job, &case, levels, &run_with_meter)?;
    report(&job.comm, &found, study.json, || text::convergence(&case, &found))?;
    Ok(found.status)
}

fn conductivity(job: &Job, study: &Study) -> Result<Status> {
    let case = job.comm.agree(study.file.load())?;
    let found = run::conductivity(job, &case)?;
    report(&job.comm, &found, study.json, || text::conductivity(&case, &found))?;
    Ok(found.status)
}

fn check(file: &CaseFile, out: Option<&Path>, window: Option<[[f64; 2]; 2]>) -> Result<()> {
    let case = file.load()?;
    let checked = run::check(&case, out, window)?;
    for warning in &checked.warnings {
        tracing::warn!("{warning}");
    }
    print(&text::checked(&case, &checked))
}

/// Prints every rank's rates, and draws the first one's.
fn report_rates(arguments: &Bench, ranks: &[Rates]) -> Result<()> {
    if arguments.json {
        print_json(&serde_json::json!({ "ranks": ranks }))?;
    } else {
        print(&ranks.iter().map(text::rates).collect::<String>())?;
    }
    let png = speedup_png(&format!("Jacobi sweeps on {}", ranks[0].host), &ranks[0].speedups())?;
    let path = write_into(&arguments.out, "speedup.png", &png, &[])?;
    tracing::info!("the speed-up curve is in {}", path.display());
    Ok(())
}

fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command().version(""), "heatwright", &mut script);
    print(&String::from_utf8_lossy(&script))
}
