//! How a case is laid over the job: each rank's rows, and the depth of passes and halos.

use std::time::Instant;

use super::footprint::Footprint;
use super::machine::Machine;
use super::memory::{SMALL_GPU_SLAB, SMALL_SLAB, field_bytes, overhead_bytes};
use super::options::Options;
use crate::backend::Storage;
use crate::backend::gpu::{self, Gpu};
use crate::case::Case;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::grid::partition::Partition;
use crate::memory::{in_words, shortfall};
use crate::solve::{Kind, MULTIGRID_HALO};

/// The deepest pass that `HEATWRIGHT_DEPTH` may ask for.
const MAX_DEPTH: usize = 64;
/// The most sweeps between two looks at a small field.
const MAX_STRIDE: usize = 240;
/// A grid of so few nodes takes less of a host's memory than the program, which is already there. Asking how much
/// is free would take longer than setting it up.
const TINY_GRID: f64 = (1 << 14) as f64;

/// The share of the rows from which CPUs help GPUs. Trading halos with them costs a GPU about that much.
const MIXING_PAYS: f64 = 0.125;

pub struct Layout {
    pub partition: Partition,
    pub depth: usize,
    pub stride: usize,
    pub halo: usize,
    /// The time spent measuring devices.
    pub tuning_seconds: f64,
}

impl Layout {
    /// Collective.
    pub fn new(case: &Case, options: &Options, comm: &Comm, machine: &mut Machine) -> Result<Self> {
        let (weights, tuning_seconds) = match &options.weights {
            Some(weights) => (weights.clone(), 0.0),
            None => measured_weights(case, comm, machine)?,
        };
        let partition = Partition::weighted(case.grid.y.node_span(), &weights);
        let columns = case.grid.x.nodes;
        let rows = partition.rows(comm.rank).len();

        if !make_room(case, options, comm, machine, rows, Footprint::default)? {
            return Self::new(case, options, comm, machine);
        }

        let on_gpu = machine.gpu.is_some();
        let asked = comm.agree(asked_depth())?;
        let depth = match (comm.any(on_gpu), asked) {
            (true, asked) => asked.map_or(gpu::MAX_DEPTH, |asked| asked.min(gpu::MAX_DEPTH)),
            (false, asked) => asked.unwrap_or(
                machine.cpu.deepest(columns, partition.slabs().map(|slab| slab.len()).max().unwrap_or(1)),
            ),
        };
        // One halo must fit one MPI message, whose count has 31 bits.
        let depth = comm.min(depth.min((1 << 27) / columns).max(1) as f64) as usize;
        // A long stride takes about a tenth of a second at most, so that a signal is soon seen.
        let slab = columns as f64 * rows as f64 / if on_gpu { SMALL_GPU_SLAB } else { SMALL_SLAB };
        let stride = if comm.max(slab) <= 1.0 { MAX_STRIDE / depth * depth } else { depth };
        let halo = match Kind::of(case).sweeps() {
            true if case.is_nonlinear() => MULTIGRID_HALO,
            true if !case.solve.error_bound && !case.starts_steady => depth,
            true => depth.max(MULTIGRID_HALO),
            false => MULTIGRID_HALO,
        };
        Ok(Self { partition, depth, stride, halo, tuning_seconds })
    }
}

/// Checks that every rank has the memory for its `rows`. Under `Device::Auto`, a GPU that has not is given up, and
/// the case must be laid out anew. Returns whether none was. Collective.
pub fn make_room(
    case: &Case,
    options: &Options,
    comm: &Comm,
    machine: &mut Machine,
    rows: usize,
    footprint: impl FnOnce() -> Footprint,
) -> Result<bool> {
    let nodes = case.grid.x.nodes as f64 * case.grid.y.nodes as f64;
    if nodes <= TINY_GRID && !comm.any(machine.gpu.is_some()) {
        return Ok(true);
    }
    let footprint = &footprint();
    let needed = (field_bytes(case, rows as f64, true) + footprint.on_gpu) * machine.gpu_sharers as f64;
    let shortage = machine.gpu.as_ref().and_then(|gpu| gpu_shortage(gpu, needed, case.grid.x.nodes * rows));
    if !comm.any(shortage.is_some()) {
        return check_host_memory(case, comm, machine, rows as f64, footprint).map(|()| true);
    }
    let mut refusal = Ok(());
    if let Some(cause) = shortage {
        if options.device.api().is_some() {
            refusal =
                Err(case.grid_origin.error(format!("{cause}; use more GPUs, fewer nodes or --device cpu")));
        }
        machine.gpu = None;
        machine.why_no_gpu = Some(cause);
    }
    comm.agree(refusal).map(|()| false)
}

/// Why a GPU cannot give the bytes that are `needed` for a slab of some `nodes`, if it cannot.
fn gpu_shortage(gpu: &Gpu, needed: f64, nodes: usize) -> Option<String> {
    let free = gpu.free_bytes() as f64;
    let field = size_of::<f64>() as f64 * nodes as f64;
    let largest = gpu.profile().largest_allocation as f64;
    if free < needed {
        Some(format!("the case needs {} of GPU memory, and {} is free", in_words(needed), in_words(free)))
    } else if largest < field {
        let [field, largest] = [field, largest].map(in_words);
        Some(format!("a field needs {field} of GPU memory in one piece, and the driver allows {largest}"))
    } else {
        None
    }
}

fn asked_depth() -> Result<Option<usize>> {
    let parse = |text: String| text.parse().ok().filter(|depth| (1..=MAX_DEPTH).contains(depth));
    let refusal = || Error::Input(format!("HEATWRIGHT_DEPTH must be a whole number from 1 to {MAX_DEPTH}"));
    std::env::var("HEATWRIGHT_DEPTH").ok().map(|text| parse(text).ok_or_else(refusal)).transpose()
}

/// Each rank's share of the rows, and the seconds that it took to find them.
fn measured_weights(case: &Case, comm: &Comm, machine: &Machine) -> Result<(Vec<f64>, f64)> {
    let kind = machine.gpu.as_ref().map(|gpu| (gpu.profile().api, gpu.profile().name.clone()));
    let kinds = comm.gather(&kind);
    let gpus: Vec<_> = kinds.iter().flatten().collect();
    if gpus.is_empty() {
        return Ok((vec![1.0; comm.size], 0.0));
    }
    let columns = case.grid.x.nodes;
    let rows = case.grid.y.nodes;
    // On a small slab a GPU would spend longer on its halos than any CPU could save it.
    let is_small = columns as f64 * rows as f64 <= SMALL_GPU_SLAB * gpus.len() as f64;
    let may_mix = gpus.len() < comm.size && !is_small;
    let are_alike = gpus.iter().all(|gpu| *gpu == gpus[0]);
    let equal_shares = comm.gather(&if kind.is_some() { 1.0 / machine.gpu_sharers as f64 } else { 0.0 });
    if are_alike && !may_mix {
        return Ok((equal_shares, 0.0));
    }

    let compile_seconds = || machine.gpu.as_ref().map_or(0.0, |gpu| gpu.compile_seconds());
    let compiled_before = compile_seconds();
    let start = Instant::now();
    let rate = machine.rate(columns, rows);
    let seconds = comm.max(start.elapsed().as_secs_f64() - (compile_seconds() - compiled_before));
    // A CPU that is late holds up a GPU worth many of it, so it gets less than its share.
    let shares = comm.gather(&(comm.agree(rate)? * if kind.is_some() { 1.0 } else { 0.7 }));
    let on_gpus: Vec<f64> =
        shares.iter().zip(&kinds).map(|(&share, kind)| if kind.is_some() { share } else { 0.0 }).collect();
    let share_of_cpus = 1.0 - on_gpus.iter().sum::<f64>() / shares.iter().sum::<f64>();
    let weights = if may_mix && share_of_cpus >= MIXING_PAYS {
        shares
    } else if are_alike {
        equal_shares
    } else {
        on_gpus
    };
    Ok((weights, seconds))
}

fn check_host_memory(
    case: &Case,
    comm: &Comm,
    machine: &Machine,
    rows: f64,
    footprint: &Footprint,
) -> Result<()> {
    let fields = if machine.gpu.is_some() { 0.0 } else { field_bytes(case, rows, false) + footprint.on_cpu };
    let [columns, all_rows] = case.grid.axes().map(|axis| axis.nodes);
    comm.agree(match shortfall(comm, fields + overhead_bytes(case, rows), 1.0) {
        Some(shortfall) => {
            Err(case.grid_origin.error(format!("{columns} × {all_rows} nodes need {shortfall}")))
        }
        None => Ok(()),
    })
}
