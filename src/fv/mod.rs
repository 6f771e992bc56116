//! Finite volumes: from the plate's cells and surface to coefficients on the device.
//!
//! The host says only which material or source each cell has. Formulas make everything else where it is used.
//! All that is public here is collective, unless it says otherwise.

mod accounts;
mod balance;
mod chord;
mod conduction;
mod constrained;
mod faults;
mod heating;
mod live;
mod materials;
mod metric;
mod network;
mod nonlinear;
mod reactions;
mod recipe;
mod source_field;
mod sources;
mod splines;
mod surface;
mod updates;
mod weights;

pub use self::accounts::{Inflow, account_of, heaters_by_account, moving_sources, scaled_sources};
pub use self::balance::HeatBalance;
pub use self::chord::{Chord, LinearGain};
pub use self::conduction::{Conduction, Stencil};
pub use self::constrained::{Constrained, TIGHT_FACE};
pub use self::faults::check_values;
pub use self::heating::Heating;
pub use self::live::{LiveNodes, Times};
use self::metric::Metric;
pub use self::metric::metric_outline;
pub use self::network::network_matrix;
pub use self::nonlinear::Linearisation;
pub use self::source_field::SourceField;
pub use self::surface::{Dirichlet, Facets, Surface};
pub use self::updates::Updates;
pub use self::weights::Weights;
use crate::backend::Backend;
use crate::backend::planes::{Evaluation, Planes};
use crate::error::Result;
use crate::pattern::Pattern;
use crate::pattern::outline::Outline;
use crate::problem::Problem;

/// Marks a fixed node in a plane of the surface's leaks, which are never negative.
pub const FIXED: f64 = -1.0;

/// One plane on the nodes' columns, with a `number` for each value of a pattern of nodes or cells.
fn spread<B: Backend, T: Copy + Default + PartialEq + Send + Sync>(
    problem: &Problem<B>,
    pattern: &Pattern<T>,
    number: impl Fn(&T) -> f64 + Sync,
) -> Result<Planes<B>> {
    Planes::spread(&*problem.backend, &problem.team, pattern, problem.level.shape.columns, number)
}

/// So many planes of zeros, with a number for every node that the rank holds.
fn dense<B: Backend>(problem: &Problem<B>, count: usize) -> Result<Planes<B>> {
    let level = &problem.level;
    Planes::zeros(&*problem.backend, Outline::dense(level.shape.columns, level.rows_held()), count)
}

fn free_plane<B: Backend>(problem: &Problem<B>) -> Result<Planes<B>> {
    let is_free = problem.operator.nodes.map(&problem.team, |node| node.is_free());
    spread(problem, &is_free, |&is_free| is_free.into())
}

/// One of `leaks` at each free node of the surface, and `FIXED` at the others.
fn surface_leaks<B: Backend>(problem: &Problem<B>, leaks: impl Iterator<Item = f64>) -> Result<Planes<B>> {
    let operator = &problem.operator;
    let marked =
        operator.surface.iter().zip(leaks).map(|(at, leak)| if at.fixed.is_some() { FIXED } else { leak });
    spread(problem, &operator.on_surface(marked), |&leak| leak)
}

/// The outline of an evaluation's results at every node that the rank holds, given `more` that they depend on.
fn outline<B: Backend>(problem: &Problem<B>, evaluation: &Evaluation<B>, more: &[&Outline]) -> Outline {
    let level = &problem.level;
    evaluation.outline(level.shape.columns, level.rows_held(), more, &problem.team)
}

/// Those results.
fn at_nodes<B: Backend>(problem: &Problem<B>, evaluation: &Evaluation<B>) -> Result<Planes<B>> {
    Planes::computed(&*problem.backend, evaluation, outline(problem, evaluation, &[]))
}

/// Those of an evaluation that looks at a `metric`.
fn at_nodes_with<B: Backend>(
    problem: &Problem<B>,
    evaluation: &Evaluation<B>,
    metric: &Metric<B>,
) -> Result<Planes<B>> {
    let more: Vec<&Outline> = metric.outline.iter().collect();
    Planes::computed(&*problem.backend, evaluation, outline(problem, evaluation, &more))
}
