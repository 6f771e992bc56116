//! The memory that a run needs, known before any of it is allocated.

use crate::base::grid::transfer::Coarsening;
use crate::case::{Case, Extra, Role, Scheme};
use crate::solve::{Kind, coarsenings, factor_bytes, follows_flows, is_factorised};

/// What CUDA itself takes of a GPU's memory, as measured on an H100.
pub const CUDA_BYTES: f64 = 5.5e8;
/// What the program and its libraries take of a host's memory. A long run has reached 46 MB with Open MPI 4 and
/// HDF5 1.10, and 52 MB with Open MPI 5 and HDF5 2.
const PROGRAM_BYTES: f64 = 5.5e7;
/// The largest slabs, in nodes, that get a third buffer so that Jacobi can count less often.
pub const SMALL_SLAB: f64 = (1 << 20) as f64;
pub const SMALL_GPU_SLAB: f64 = (1 << 25) as f64;

/// The doubles a node that conjugate gradients take: the residual, the direction, the smoother's and the coarse grids'.
fn multigrid_fields(case: &Case, gpu: bool) -> f64 {
    let finest = case.grid.x.nodes as f64 * case.grid.y.nodes as f64;
    let nodes = |by: &Coarsening| by.x.coarse().len as f64 * by.y.coarse().len as f64;
    let coarse = coarsenings(case).iter().map(nodes).sum::<f64>() / finest;
    if gpu { 4.0 + 3.0 * coarse } else { 3.0 + 2.0 * coarse }
}

/// The doubles a node of a solver whose values do not depend on the temperature.
fn linear_fields(case: &Case, nodes: f64, gpu: bool) -> f64 {
    // On the CPU, a right-hand side that is never written takes no memory.
    let exchanges = case.boundaries.iter().any(|boundary| !boundary.is_fixed());
    let has_load = gpu || exchanges || case.has_sources();
    let is_small = nodes <= if gpu { SMALL_GPU_SLAB } else { SMALL_SLAB };
    match Kind::of(case) {
        Kind::Jacobi => 2.0 + f64::from(is_small),
        // Steps that estimate their error keep a trial field and that error too.
        Kind::Explicit => 2.0 + 2.0 * f64::from(case.is_adaptive() || follows_flows(case)),
        Kind::Multigrid => 1.0 + f64::from(has_load) + multigrid_fields(case, gpu),
        // The field, the trial and its error; b, a stage's change and its temperatures; and two planes of scratch.
        Kind::Implicit => 8.0 + f64::from(gpu || case.has_sources()) + multigrid_fields(case, gpu),
    }
}

/// The doubles a node of a solver whose values do.
fn nonlinear_fields(case: &Case, kind: Kind, gpu: bool) -> f64 {
    let conduction_laws = case.laws.iter().filter(|law| law.role == Role::Conduction).count();
    // The temperatures twice, each law's value and integral, the loads and diagonal terms, two spares, the matrix and b.
    let system = 11.0 + 2.0 * conduction_laws as f64 + f64::from(gpu || case.has_sources());
    // Two corrections, the field before them, and the matrix that the hierarchy was built from.
    // BiCGSTAB takes five more.
    let nonlinear_solver = 7.0 + multigrid_fields(case, gpu) + if case.couples_walls() { 5.0 } else { 0.0 };
    match kind {
        Kind::Jacobi => system + 2.0,
        // The field twice, the trial and its error, a plane of scratch, and one of reactions.
        Kind::Explicit => 5.0 + f64::from(case.has_loads_in_temperature()),
        Kind::Multigrid => system + nonlinear_solver,
        // The enthalpy, a stage's field and its change, and the trial step.
        Kind::Implicit => system + nonlinear_solver + 5.0,
    }
}

/// The bytes of the fields of a slab of `rows`, on its device.
pub fn field_bytes(case: &Case, rows: f64, gpu: bool) -> f64 {
    let columns = case.grid.x.nodes as f64;
    let mut solving = if case.has_values_in_temperature() {
        nonlinear_fields(case, Kind::of(case), gpu)
    } else {
        linear_fields(case, columns * rows, gpu)
    };
    if case.is_adaptive() && !case.is_explicit() {
        // A step's change to the field, and the direction in which its heat is conserved.
        solving += 2.0;
    }
    if case.is_adaptive() && case.time.as_ref().is_some_and(|time| time.scheme == Scheme::Auto) {
        // Three stages of a stabilised step, with their enthalpies if the capacity varies.
        solving += if case.laws.iter().any(|law| law.role != Role::Conduction) { 6.0 } else { 3.0 };
    }

    // The steady state at the start and the bound at the end are found while the solver holds nothing.
    let settling = if case.has_values_in_temperature() {
        nonlinear_fields(case, Kind::Multigrid, gpu)
    } else {
        2.0 + multigrid_fields(case, gpu)
    };
    let mut fields = solving;
    if case.starts_steady {
        fields = fields.max(settling);
    }
    if case.verifies_jacobi() {
        fields += settling;
    }
    if case.seeks_bound() {
        fields = fields.max(3.0 + multigrid_fields(case, gpu));
    }
    8.0 * fields * (columns + 40.0) * (rows + 16.0)
}

/// The bytes that a rank needs on its host besides fields: the program, what it keeps for each surface node,
/// the case's picture, Cholesky factors and the peak temperatures.
pub fn overhead_bytes(case: &Case, rows: f64) -> f64 {
    let columns = case.grid.x.nodes as f64;
    let picture = case.image.as_ref().map_or(0, |image| image.bytes());
    let peak = if case.output.fields.contains(&Extra::Peak) { 8.0 * columns * rows } else { 0.0 };
    let factors =
        if is_factorised(case) && Kind::of(case) == Kind::Implicit { factor_bytes(case) } else { 0.0 };
    PROGRAM_BYTES + factors + 800.0 * (columns + rows) + picture as f64 + peak
}
