//! The memory that a plate's coefficients will take, from their outlines alone.

use std::ops::RangeInclusive;

use crate::backend::gpu;
use crate::backend::matrix::basis_planes;
use crate::backend::packing::Packing;
use crate::base::grid::transfer::Coarsening;
use crate::base::grid::widen;
use crate::base::pattern::outline::{Dependence, Outline};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Case, Distribution, Interval, Role};
use crate::fv::assembly::metric_outline;
use crate::fv::discretisation::{Discretisation, Facet, SurfaceNode};
use crate::geometry::Cell;
use crate::solve::{Kind, coarsenings, line_fields};

/// What an irregular node and a piece of wall take on the host, as measured. Much of it is what assembly has freed and
/// the allocator keeps.
const IRREGULAR_BYTES: usize = 1350;
const WALL_BYTES: usize = 700;

/// Bytes besides the fields'.
#[derive(Default)]
pub struct Footprint {
    /// The cells and the surface, which stay on the host.
    pub cells: f64,
    /// The planes, on the CPU or on a GPU.
    pub on_cpu: f64,
    pub on_gpu: f64,
}

/// The bytes of one plane.
fn bytes(outline: &Outline) -> f64 {
    8.0 * Packing::new(outline.clone()).len as f64
}

/// The outline of what depends on the nodes `within` some offsets, on the same grid or a coarser.
fn derived(
    from: &Outline,
    within: RangeInclusive<isize>,
    by: Option<Coarsening>,
    pool: &ThreadPool,
) -> Outline {
    let dependence = Dependence { outline: from, across: within.clone(), up: within, coarsening: by };
    match by {
        Some(by) => Outline::derived(by.x.coarse(), by.y.parents(&widen(&from.rows, 1)), &[dependence], pool),
        None => Outline::derived(from.columns, from.rows.clone(), &[dependence], pool),
    }
}

/// The bytes of one plane of each kind of source.
struct SourceBytes {
    standing: f64,
    travelling: f64,
}

fn source_bytes(discretisation: &Discretisation) -> SourceBytes {
    let case = &*discretisation.case;
    let [columns, rows] = case.grid.axes().map(|axis| axis.cells());
    let mut standing = 0;
    let mut travelling = 0;
    for (part, source) in case.sources() {
        let block = discretisation.block(part);
        match source {
            Distribution::Value(value) if value.varies_in_space() => {
                let cells = block.heated(&case.grid, value, Interval::point(case.start())).area();
                if case.time.is_some() && value.factors().is_none() {
                    travelling += cells;
                } else {
                    standing += cells;
                }
            }
            Distribution::Dataset(_) => standing += block.rows.len() * columns,
            _ => {}
        }
    }
    let share = discretisation.rows.len() as f64 / rows as f64;
    let bytes = |cells: usize| 8.0 * share * cells.min(columns * rows) as f64;
    SourceBytes { standing: bytes(standing), travelling: bytes(travelling) }
}

/// All that multigrid makes of the finest matrix.
fn coarse_bytes(case: &Case, finest: &Outline, pool: &ThreadPool) -> f64 {
    let mut total = 0.0;
    let mut matrix = finest.clone();
    for by in coarsenings(case) {
        total += (line_fields(case) * 8 * matrix.columns.len * matrix.rows.len()) as f64;
        let bases = derived(&matrix, -2..=2, Some(by), pool);
        matrix = derived(&bases, -1..=1, None, pool);
        total += basis_planes(by) as f64 * bytes(&bases) + 7.0 * bytes(&matrix);
    }
    total
}

/// The finest matrix of a linear case, and the coarse ones.
fn hierarchy_bytes(case: &Case, finest: &Outline, pool: &ThreadPool) -> f64 {
    let coefficients_vary = case.coefficients_vary();
    // The conductances and the diagonal; that for the hierarchy, if it is another; the capacity and K's own diagonal.
    let planes = 4 + 2 * usize::from(coefficients_vary) + 3 * usize::from(case.time.is_some());
    planes as f64 * bytes(finest) + coarse_bytes(case, finest, pool)
}

/// The weights of the laws and the reactions, and the coarse matrices, which differ at every node.
fn nonlinear_bytes(case: &Case, nodes: &Outline, pool: &ThreadPool) -> f64 {
    let of_laws: usize = case.laws.iter().map(|law| if law.role == Role::Conduction { 2 } else { 1 }).sum();
    let weights = (3 + of_laws + case.reactions().count()) as f64 * bytes(nodes);
    if Kind::of(case).sweeps() && !case.starts_steady && !case.verifies_jacobi() {
        return weights;
    }
    weights + coarse_bytes(case, &Outline::dense(nodes.columns, nodes.rows.clone()), pool)
}

/// The bytes of the cells, their properties and the surface.
fn host_bytes(discretisation: &Discretisation) -> f64 {
    let runs: usize = discretisation.cells.distinct().0.iter().map(|line| line.run_count()).sum();
    // Each node of the surface also has its terms and its place in a solver's lists.
    let listed =
        |at: &SurfaceNode| size_of::<SurfaceNode>() + at.facets.capacity() * size_of::<Facet>() + 200;
    let surface: usize = discretisation.surface.iter().map(listed).sum();
    let irregular = IRREGULAR_BYTES * discretisation.irregular.len();
    let walls = WALL_BYTES * discretisation.walls.len();
    let properties = discretisation.properties.as_ref().map_or(0, |properties| properties.bytes());
    let cells = runs * size_of::<(usize, Cell)>();
    (cells + surface + irregular + walls + properties + discretisation.zones.bytes()) as f64
}

/// Where a node's coefficients differ from its neighbour's.
fn node_outline(discretisation: &Discretisation, pool: &ThreadPool) -> Outline {
    let materials = Outline::of_pattern(&discretisation.cells, discretisation.nodes.columns, pool);
    let nodes = derived(&materials, -1..=0, None, pool);
    if discretisation.properties.as_ref().is_some_and(|properties| properties.bytes() > 0) {
        return Outline::dense(nodes.columns, nodes.rows);
    }
    let Some(metric) = metric_outline(&discretisation.case.grid, discretisation.nodes.rows(), pool) else {
        return nodes;
    };
    let dependences = [Dependence::local(&nodes), Dependence::local(&metric)];
    Outline::derived(nodes.columns, metric.rows.clone(), &dependences, pool)
}

impl Footprint {
    pub fn of(discretisation: &Discretisation, pool: &ThreadPool) -> Self {
        let case = &*discretisation.case;
        let cells = host_bytes(discretisation);
        let nodes = node_outline(discretisation, pool);
        let SourceBytes { standing, travelling } = source_bytes(discretisation);
        let sources_change = case.varying_sources().next().is_some();
        let kept_sources = if sources_change { 2.0 * (standing + travelling) } else { 0.0 };
        if case.has_values_in_temperature() {
            let planes = nonlinear_bytes(case, &nodes, pool) + kept_sources;
            return Self { cells, on_cpu: planes, on_gpu: planes };
        }
        if !Kind::of(case).sweeps() {
            let planes = hierarchy_bytes(case, &nodes, pool) + kept_sources;
            return Self { cells, on_cpu: planes, on_gpu: planes };
        }

        // The loads are made first, from a plane of cells. Then come the materials, two conductances and the scale.
        let plane = bytes(&nodes);
        let whole = 8.0 * (nodes.columns.len * nodes.rows.len()) as f64;
        let moving = travelling * if travelling > 0.25 * whole { 5.0 } else { 13.0 };
        let on_cpu = standing + (4.0 * plane).max(standing).max(3.0 * plane + moving);
        let densified =
            if gpu::reads_every_node(&nodes) { standing + 3.0 * whole + plane + moving } else { 0.0 };
        let uses_multigrid = case.seeks_bound() || case.starts_steady || case.verifies_jacobi();
        let multigrid = if uses_multigrid { hierarchy_bytes(case, &nodes, pool) } else { 0.0 };
        Self { cells, on_cpu: on_cpu.max(multigrid), on_gpu: on_cpu.max(densified).max(multigrid) }
    }
}
