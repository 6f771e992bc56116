//! Checking a case without solving it, in one process. It needs no fields, so a laptop can check a case
//! that only a cluster can run.

use std::path::{Path, PathBuf};

use super::footprint::Footprint;
use super::geometry;
use super::inspection::inspect;
use super::job::out_folder;
use super::memory::{CUDA_BYTES, field_bytes, overhead_bytes};
use super::resume::altered_inputs;
use crate::case::{Case, Scheme};
use crate::comm::Comm;
use crate::error::{Context, Result};
use crate::grid::partition::Partition;
use crate::grid::{Place, Rows, blocks, overlap, widen};
use crate::measure::Probes;
use crate::memory::{available_bytes, in_words};
use crate::operator::{Operator, Start};
use crate::output::{plate, write_whole};
use crate::problem::lay_out;
use crate::process::team::Team;
use crate::solve::{nonlinear_stability_limit, stability_limit};

/// A case that needs this many times the host's memory would take too long even to look over.
const OUT_OF_REACH: f64 = 16.0;

pub struct Checked {
    pub free_nodes: u64,
    /// Bytes, for one rank on the CPU and for one on a GPU.
    pub memory: [f64; 2],
    /// The explicit scheme's stability limit, in a transient case.
    pub stable_step: Option<f64>,
    pub picture: PathBuf,
    pub warnings: Vec<String>,
}

/// The stability limit at the first temperatures, which every value in the temperature is tried at.
fn nonlinear_limit(operator: &Operator, start: &Start, team: &Team) -> Result<f64> {
    let width = operator.nodes.columns.len;
    let limit = |rows: Rows| {
        let wanted = widen(&rows, 1);
        let present = overlap(&wanted, &operator.nodes.rows());
        let mut values = vec![0.0; (present.start - wanted.start) as usize * width];
        values.extend(operator.starting_rows(start, &present)?);
        values.resize(wanted.len() * width, 0.0);
        nonlinear_stability_limit(operator, &rows, &values, operator.case.start())
    };
    team.map(blocks(&operator.rows, width), limit)
        .into_iter()
        .try_fold(f64::INFINITY, |least, limit| Ok(least.min(limit?)))
}

/// The picture shows only a `window`, if one is given.
pub fn check(case: &Case, out: Option<&Path>, window: Option<[[f64; 2]; 2]>) -> Result<Checked> {
    let view = plate(case).within(window)?;
    let columns = case.grid.x.nodes;
    let rows = case.grid.y.nodes;
    let overhead = overhead_bytes(case, rows as f64);
    let least = field_bytes(case, rows as f64, false) + overhead;
    let available = available_bytes();
    let shortage = |needed: f64| {
        let [needed, available] = [needed, available].map(in_words);
        format!("{columns} × {rows} nodes need {needed} of memory, and this host has {available} available")
    };
    if least > OUT_OF_REACH * available || overhead > available {
        let shortage = shortage(least);
        return Err(case
            .grid_origin
            .error(format!("{shortage}; use fewer nodes, or check it with fewer by --set")));
    }
    let team = Team::new(std::thread::available_parallelism().map_or(1, usize::from))?;
    Probes::new(case)?;
    let comm = Comm::alone();
    let whole = Partition::weighted(case.grid.y.node_span(), &[1.0]);
    let operator = lay_out(case, &whole, 1, &team, &comm)?;
    let mut warnings = inspect(&operator, &comm, &team)?;
    let footprint = Footprint::of(&operator, &team);
    let memory = [
        least + footprint.cells + footprint.on_cpu,
        CUDA_BYTES + field_bytes(case, rows as f64, true) + footprint.on_gpu,
    ];
    if memory[0] > available {
        warnings.push(format!("{}; run it on several hosts", shortage(memory[0])));
    }

    // Evaluates every value as the start of a run would, and keeps the temperatures of the surface.
    let start = Start::initial(case)?;
    let width = operator.nodes.columns.len;
    let surface = |rows: Rows| {
        let values = operator.starting_rows(&start, &rows)?;
        let _ = operator.source_rows(&operator.heaters, &rows, case.start())?;
        let value = |(i, j): Place| values[(j - rows.start) as usize * width + i];
        Ok(operator.surface[operator.surface_in(&rows)].iter().map(|at| value(at.place)).collect::<Vec<_>>())
    };
    let surface =
        team.map(blocks(&operator.rows, width), surface).into_iter().collect::<Result<Vec<_>>>()?.concat();
    warnings.extend(altered_inputs(case, &team)?);
    let stable_step = if case.is_nonlinear() {
        Some(nonlinear_limit(&operator, &start, &team)?).filter(|_| case.time.is_some())
    } else {
        case.time.as_ref().map(|time| stability_limit(&operator, &team, &surface, time.start)).transpose()?
    };
    if let Some((time, limit)) =
        case.time.as_ref().filter(|time| time.scheme == Scheme::Explicit).zip(stable_step)
    {
        time.check_step(limit, time.start)?;
    }

    let folder = out_folder(case, out);
    let picture = folder.join("geometry.png");
    let png = geometry::png(&operator.drawing, &view, &team)?;
    std::fs::create_dir_all(&folder).or_machine(|| format!("cannot make the folder {}", folder.display()))?;
    write_whole(&picture, |file| std::io::Write::write_all(file, &png))?;
    let free_nodes = operator.free_nodes();
    Ok(Checked { free_nodes, memory, stable_step, picture, warnings })
}
