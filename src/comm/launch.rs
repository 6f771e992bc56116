//! Starting and ending MPI, once a process.

use std::sync::{Mutex, OnceLock, PoisonError};

use mpi::environment::{self, Threading, Universe};
use mpi::topology::{Communicator, SimpleCommunicator};

use crate::error::{Error, Result};

/// Where launchers state the job's size: Open MPI, MPICH and its kin, MVAPICH, Slurm's `srun`.
const SIZES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"];
/// Where launchers state a process's rank. Some give no size.
const RANKS: [&str; 7] = [
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "PMI_ID",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "ALPS_APP_PE",
];

static UNIVERSE: Mutex<Option<Universe>> = Mutex::new(None);

fn first_number(names: &[&str]) -> Option<i32> {
    names.iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
}

/// The name and version of the MPI library in use.
pub fn library() -> String {
    let text = environment::library_version().unwrap_or_default();
    let first = text.split([',', '\n', '\0']).next().unwrap_or_default();
    first.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether this process speaks for the job. Works before MPI has started, and where it cannot.
pub fn is_first_rank() -> bool {
    let by_slurm = first_number(&["SLURM_STEP_NUM_TASKS"]).and(first_number(&["SLURM_PROCID"]));
    first_number(&RANKS).or(by_slurm).unwrap_or(0) == 0
}

/// All the job's ranks, or `None` for a process alone: that never starts MPI, and so needs none of its daemons.
pub fn world() -> Result<Option<SimpleCommunicator>> {
    static STARTED: OnceLock<Result<()>> = OnceLock::new();
    let size = first_number(&SIZES);
    let launched = size.map_or_else(|| first_number(&RANKS).is_some(), |size| size > 1);
    if !launched && !environment::is_initialized() {
        return Ok(None);
    }
    STARTED.get_or_init(|| start(size)).clone()?;
    Ok(Some(SimpleCommunicator::world().duplicate()))
}

fn start(expected: Option<i32>) -> Result<()> {
    let wrong_launcher = |ranks| {
        Error::Machine(format!(
            "the launcher started {ranks} processes, but they cannot find each other: it does not belong to {}, \
             which heatwright was built with. Use that MPI's mpirun (with srun, try --mpi=pmix or pmi2), or rebuild",
            library()
        ))
    };
    // Open MPI under MPICH's launcher would start as many separate jobs, or die trying.
    let foreign =
        std::env::var_os("HYDI_CONTROL_FD").is_some() && first_number(&["OMPI_COMM_WORLD_SIZE"]).is_none();
    if let Some(ranks) = expected.filter(|_| foreign && library().contains("Open MPI")) {
        return Err(wrong_launcher(ranks));
    }
    // A program that started MPI itself also ends it.
    let Some((universe, _)) = environment::initialize_with_threading(Threading::Funneled) else {
        return Ok(());
    };
    let size = universe.world().size();
    *UNIVERSE.lock().unwrap_or_else(PoisonError::into_inner) = Some(universe);
    // SAFETY: `finish` takes no arguments and does not unwind.
    unsafe { libc::atexit(finish) };

    // A rank that unwinds alone would leave the others waiting for ever.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        // SAFETY: `_exit` is sound from any thread. It skips `finish`, so the launcher ends the other ranks.
        unsafe { libc::_exit(1) }
    }));
    expected.filter(|&ranks| ranks > 1 && size == 1).map_or(Ok(()), |ranks| Err(wrong_launcher(ranks)))
}

/// Finalising waits for every rank, so no launcher ends the job before the first rank has had its say.
extern "C" fn finish() {
    UNIVERSE.lock().unwrap_or_else(PoisonError::into_inner).take();
}
