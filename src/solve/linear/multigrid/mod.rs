//! The multigrid preconditioner: one V-cycle, x ≈ A⁻¹ b. From x = 0, each level takes
//!
//! ```text
//! x ← x + ωₖ M⁻¹ (b − A x),  k = 1, 2, 3      pre-smoothing
//! x ← x + P Aᶜ⁻¹ Pᵀ (b − A x)                 coarse-grid correction, with one V-cycle in place of Aᶜ⁻¹
//! x ← x + ωₖ M⁻¹ (b − A x),  k = 1, 2, 3      post-smoothing
//! ```
//!
//! P is the operator-dependent `interpolation`, and Aᶜ = Pᵀ A P is the `galerkin` product. M is the diagonal matrix of
//! the row sums Σⱼ |aᵢⱼ| (ℓ₁-Jacobi). That puts the spectrum of M⁻¹ A in (0, 1], so no eigenvalue has to be estimated.
//!
//! The three steps make a Chebyshev smoother: the 1 / ωₖ are the roots of the cubic Chebyshev polynomial, mapped to the
//! interval from 0.2 to 1. The smoother is the same before and after the correction, which keeps the cycle symmetric.
//! Compare AMGCL, amgcl/relaxation/chebyshev.hpp, and HPGMG, finite-volume/source/operators/chebyshev.c.
//!
//! On a strongly graded grid, the smoother solves for whole rows, and both it and P are those of `lines`.
//!
//! The hierarchy depends on the case alone. A coarse row stays with the rank that owns the fine row under it, so ranks
//! fall idle as the grids shrink. Every rank solves the last grid directly. If halving a grid would merge strands that
//! are not connected, which `poor_coarsening` detects, the cycle can continue from that grid on `amg` levels.

mod amg;
mod fine;
mod galerkin;
mod interpolation;
mod lines;
mod poor_coarsening;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::amg::AlgebraicMultigrid;
use super::cholesky::Cholesky;
use super::preconditioner::Preconditioner;
use crate::backend::Backend;
use crate::backend::matrix::{GeometricLevel, Matrix, SMOOTHING_STEPS, Workspace};
use crate::base::error::Result;
use crate::base::grid::reproducible_sum::Exact;
use crate::base::grid::transfer::{Coarsening, Halving};
use crate::base::grid::{Grid, Span, widen};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::Case;
use crate::fv::problem::Problem;
use crate::parallel::halo_overlap::Level;

/// The rows of halo that smoothing and interpolation need.
pub const HALO: usize = 8;
/// A hierarchy that is often rebuilt goes down to a grid this narrow, which is factorised at once.
const NARROW: usize = 24;
/// Cells whose anisotropies, of material and of shape, differ by more than this cannot share one way of coarsening.
const MIXED: f64 = 16.0;
/// With no more poorly coarsened nodes than this on a grid, the extra iterations of conjugate gradients cost less than
/// a switch to AMG.
const FEW_POOR_NODES: u64 = 2;

/// The coarsenings from the case's grid to one that is small enough to factorise.
struct CoarseningPlan {
    steps: Vec<Coarsening>,
    /// Whether the smoother solves whole rows (line relaxation along x).
    lines: bool,
}

/// Whether a grid takes no more than about a millisecond to factorise.
fn is_cheap(columns: Span, rows: Span) -> bool {
    let band = (columns.len.min(rows.len) + 1) * if columns.periodic || rows.periodic { 2 } else { 1 };
    let nodes = columns.len * rows.len;
    nodes <= 4500 && nodes * band * band <= 5_000_000
}

/// Chooses between full coarsening and semicoarsening on each level. Point smoothing leaves errors that are smooth only
/// along the strongly coupled axis, so only that axis is halved until the two are about equally coupled. If the cells
/// disagree on which axis is the strong one, line relaxation along x with coarsening along y serves them all.
fn plan(case: &Case) -> CoarseningPlan {
    let Grid { x, y, .. } = &case.grid;
    let ratios =
        || case.materials_in_use().map(|material| material.conductivity[0] / material.conductivity[1]);
    let [narrowest, widest] = x.widths();
    let [lowest, tallest] = y.widths();
    let least = ratios().fold(f64::INFINITY, f64::min) * (lowest / widest).powi(2);
    let most = ratios().fold(0.0, f64::max) * (tallest / narrowest).powi(2);
    let lines = most > MIXED * least;
    let mut x_strength = least.sqrt() * most.sqrt();
    let is_often_rebuilt = case.has_values_in_temperature() || case.is_adaptive();
    let is_last = |columns: Span, rows: Span| {
        is_cheap(columns, rows) && !(is_often_rebuilt && columns.len.min(rows.len) > NARROW)
    };

    let mut columns = x.node_span();
    let mut rows = y.node_span();
    let mut steps = Vec::new();
    loop {
        let halve_x = !lines && columns.len > 1 && (x_strength >= 0.5 || rows.len == 1);
        let halve_y = rows.len > 1 && (x_strength <= 2.0 || !halve_x);
        if !steps.is_empty() && (is_last(columns, rows) || !(halve_x || halve_y)) {
            return CoarseningPlan { steps, lines };
        }
        let step = Coarsening {
            x: Halving { fine: columns, halved: halve_x },
            y: Halving { fine: rows, halved: halve_y },
        };
        if halve_x != halve_y {
            x_strength *= if halve_x { 0.25 } else { 4.0 };
        }
        columns = step.x.coarse();
        rows = step.y.coarse();
        steps.push(step);
    }
}

/// The steps from the case's grid to the coarsest.
pub fn coarsenings(case: &Case) -> Vec<Coarsening> {
    plan(case).steps
}

/// The fields that line smoothing keeps on each grid but the coarsest. There are none under point smoothing.
pub fn line_fields(case: &Case) -> usize {
    if plan(case).lines { 2 + usize::from(case.grid.x.periodic) } else { 0 }
}

/// A grid below the finest.
struct Coarse<B: Backend> {
    /// How this grid comes from the next finer one.
    coarsening: Coarsening,
    level: Level<B>,
    b: B::Field,
    work: Workspace<B>,
}

/// The AMG levels that replace the coarser grids, from the first grid that halving coarsens poorly.
struct AmgSwitch<B: Backend> {
    /// The geometric levels above that grid.
    depth: usize,
    amg: AlgebraicMultigrid<B>,
}

pub struct Multigrid<B: Backend> {
    pool: Arc<ThreadPool>,
    smooths_lines: bool,
    work: Workspace<B>,
    coarse: Vec<Coarse<B>>,
    /// One for each grid but the last.
    geometric_levels: Vec<GeometricLevel<B>>,
    /// The factorisation of the coarsest grid, once the hierarchy has been built.
    direct: Option<Cholesky>,
    /// Whether the geometric levels have been tested for poor coarsening. If the test found too much, `amg_switch` is
    /// set.
    is_examined: bool,
    amg_switch: Option<AmgSwitch<B>>,
    uses_amg: bool,
}

impl<B: Backend> Multigrid<B> {
    pub fn new(problem: &Problem<B>) -> Result<Self> {
        let workspace =
            |level: &Level<B>| Result::<_>::Ok(Workspace { x: level.field()?, spare: level.field()? });
        let CoarseningPlan { steps, lines } = plan(&problem.case);
        let mut coarse: Vec<Coarse<B>> = Vec::new();
        for coarsening in steps {
            let level = coarse.last().map_or(&problem.level, |finer| &finer.level).coarsened(coarsening);
            coarse.push(Coarse { coarsening, b: level.field()?, work: workspace(&level)?, level });
        }
        Ok(Self {
            pool: problem.pool.clone(),
            smooths_lines: lines,
            work: workspace(&problem.level)?,
            coarse,
            geometric_levels: Vec::new(),
            direct: None,
            is_examined: false,
            amg_switch: None,
            uses_amg: false,
        })
    }

    fn build_levels(&mut self, problem: &Problem<B>, finest: Arc<Matrix<B>>) -> Result<()> {
        let Problem { backend, comm, pool, .. } = problem;
        let mut matrix = finest;
        let mut finer = &problem.level;
        let earlier = self.direct.take();
        self.release();
        for &Coarse { coarsening, ref level, .. } in &self.coarse {
            let factors =
                if self.smooths_lines { Some(comm.agree(lines::factors(finer, &matrix))?) } else { None };
            let rows = coarsening.y.parents(&widen(&finer.shape.rows, SMOOTHING_STEPS));
            let bases = comm.agree(match &factors {
                Some(factors) => lines::bases(finer, pool, (&matrix, factors), coarsening, rows),
                None => interpolation::bases(&**backend, pool, &matrix, coarsening, rows),
            })?;
            let coarser = galerkin::coarsen(pool, &matrix, &bases, coarsening, level)?;
            self.geometric_levels.push(GeometricLevel { matrix, bases, coarsening, lines: factors });
            matrix = Arc::new(coarser);
            finer = level;
        }
        self.direct = Some(Cholesky::new(finer, &matrix, earlier.as_ref()));
        Ok(())
    }

    fn find_amg_switch(&mut self, finest: &Level<B>) -> Result<Option<AmgSwitch<B>>> {
        let mut finer = finest;
        for (depth, (geometric, coarse)) in self.geometric_levels.iter().zip(&mut self.coarse).enumerate() {
            if poor_coarsening::count(&self.pool, geometric, &coarse.level, &mut coarse.b)? > FEW_POOR_NODES {
                return Ok(Some(AmgSwitch {
                    depth,
                    amg: AlgebraicMultigrid::new(&self.pool, finer, &geometric.matrix)?,
                }));
            }
            finer = &coarse.level;
        }
        Ok(None)
    }
}

impl<B: Backend> Preconditioner<B> for Multigrid<B> {
    fn release(&mut self) {
        self.geometric_levels.clear();
        self.is_examined = false;
        self.amg_switch = None;
        self.uses_amg = false;
    }

    /// Builds every coarse operator from the finest.
    fn build(&mut self, problem: &Problem<B>, finest: Arc<Matrix<B>>) -> Result<()> {
        unless_stopped(problem, || self.build_levels(problem, finest))
    }

    /// Makes later cycles switch to AMG at the first grid that halving coarsens poorly, if there is one.
    fn strengthen(&mut self, problem: &Problem<B>) -> Result<bool> {
        if !self.is_examined {
            self.amg_switch = unless_stopped(problem, || self.find_amg_switch(&problem.level))?;
            self.is_examined = true;
        }
        let is_change = self.amg_switch.is_some() && !self.uses_amg;
        self.uses_amg = self.amg_switch.is_some();
        Ok(is_change)
    }

    /// Makes later cycles use only the geometric levels again. The AMG levels stay in memory for their next use.
    fn weaken(&mut self) {
        self.uses_amg = false;
    }

    fn scratch(&mut self) -> &mut B::Field {
        &mut self.work.x
    }

    fn apply(&mut self, problem: &Problem<B>, r: &mut B::Field) -> (&mut B::Field, Exact) {
        let finest = &problem.level;
        let direct = self.direct.as_mut().expect("it is built before it is used");
        let mut amg_switch = if self.uses_amg { self.amg_switch.as_mut() } else { None };
        let depth = amg_switch.as_ref().map_or(self.geometric_levels.len(), |amg_switch| amg_switch.depth);
        let mut finish = |level: &Level<B>, b: &B::Field, x: &mut B::Field| match &mut amg_switch {
            Some(amg_switch) => amg_switch.amg.solve_on(level, b, x),
            None => direct.solve_on(level, b, x),
        };
        let product = cycle(
            finest,
            &self.geometric_levels[..depth],
            r,
            &mut self.work,
            &mut self.coarse,
            &mut finish,
            true,
        );
        (&mut self.work.x, product)
    }
}

/// Runs `build`, and abandons it if the run is told to stop. Collective.
fn unless_stopped<B: Backend, R>(problem: &Problem<B>, build: impl FnOnce() -> Result<R>) -> Result<R> {
    problem.pool.abandonable(|| {
        let built = build()?;
        // A formula that is given up leaves its planes unfilled, and does not say so.
        problem.comm.agree(problem.pool.keep_going())?;
        Ok(built)
    })
}

/// `work.x` ≈ A⁻¹ b on one grid. Gives this rank's share of b · x if `measure`.
fn cycle<B: Backend>(
    level: &Level<B>,
    geometric_levels: &[GeometricLevel<B>],
    b: &mut B::Field,
    work: &mut Workspace<B>,
    coarser: &mut [Coarse<B>],
    finish: &mut impl FnMut(&Level<B>, &B::Field, &mut B::Field),
    measure: bool,
) -> Exact {
    let [geometric, geometric_levels @ ..] = geometric_levels else {
        finish(level, b, &mut work.x);
        return if measure { level.backend.dot(b, &work.x).sum } else { Exact::default() };
    };
    let (next, coarser) = coarser.split_first_mut().expect("each level leads to a grid");
    let steps = geometric.steps();
    let slab = &level.shape.rows;
    // Each step of smoothing uses up one row of the halo, and so does the residual or the interpolation.
    let interior = if B::DIVIDES_CYCLES { level.interior(steps + 1) } else { 0..0 };

    // Pre-smooth, and restrict the residual. Post-smoothing will need the deeper halo of b.
    level.overlap(b, 2 * steps - 1, slab, interior.clone(), &mut |b, rows| {
        let coarse_rows = geometric.coarsening.y.over(rows);
        level.backend.smooth_and_restrict(geometric, b, work, &mut next.b, &coarse_rows);
    });

    cycle(&next.level, geometric_levels, &mut next.b, &mut next.work, coarser, finish, false);

    // Prolong and add the correction, and post-smooth.
    let mut product = Exact::default();
    next.level.overlap(&mut next.work.x, steps, slab, interior, &mut |correction, rows| {
        product.merge(&level.backend.prolong_and_smooth(geometric, b, correction, work, rows, measure));
    });
    product
}
