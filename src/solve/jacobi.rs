//! Jacobi iteration, until one sweep leaves every free node settled.
//!
//! The largest change never grows from one sweep to the next, but for rounding, and for a radiating node that
//! changes by over a third of its kelvin. So only the last sweep of a stride is counted. When its change comes near the tolerance, the stride is undone and
//! done again in shorter ones, and in the end sweep by sweep: the run stops where the plain loop would.

use std::hash::BuildHasher;

use super::sweeps::Sweeps;
use super::{Progress, Solver};
use crate::backend::Backend;
use crate::backend::sweep::Rule;
use crate::case::Solve;
use crate::error::Result;
use crate::problem::Problem;
use crate::summary::Status;

/// A generous bound on what one sweep's rounding adds to the change, as a share of the largest value.
const SWEEP_ROUNDING: f64 = 16.0 * f64::EPSILON;
/// The sweeps between looks for a cycle.
const PATIENCE: u64 = 4800;

pub struct Jacobi<B: Backend> {
    sweeps: Sweeps<B>,
    stride: u64,
    /// The field before a stride of several passes.
    saved: Option<B::Field>,
    /// The change at the last look for a cycle, and the field's fingerprint if that change was a repeat.
    last_look: (f64, Option<u64>),
    ending: Option<Status>,
}

impl<B: Backend> Jacobi<B> {
    pub fn new(problem: &Problem<B>, spare: B::Field) -> Result<Self> {
        let sweeps = Sweeps::new(problem, Rule::Jacobi, spare, 0.0)?;
        let may_undo_passes = sweeps.stride > sweeps.depth && problem.case.solve.tolerance > 0.0;
        let saved = if may_undo_passes { Some(problem.level.field()?) } else { None };
        Ok(Self { stride: sweeps.stride as u64, sweeps, saved, last_look: (f64::NAN, None), ending: None })
    }

    /// Whether rounding has trapped the field in a cycle, so that the plain loop would never stop.
    fn is_cycling(&mut self, problem: &Problem<B>, u: &B::Field, change: f64) -> bool {
        let fingerprint = (change == self.last_look.0).then(|| {
            let hash = |block: (_, Vec<f64>)| {
                rustc_hash::FxBuildHasher.hash_one(bytemuck::cast_slice::<_, u64>(&block.1))
            };
            problem.read_blocks(u, 0).map(hash).fold(0, u64::wrapping_add)
        });
        let (_, before) = std::mem::replace(&mut self.last_look, (change, fingerprint));
        !problem.comm.any(fingerprint.is_none() || fingerprint != before)
    }
}

impl<B: Backend> Solver<B> for Jacobi<B> {
    fn advance(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
        until: u64,
    ) -> Result<()> {
        let Problem { case, backend, comm, free, .. } = problem;
        let depth = self.sweeps.depth as u64;
        let tolerance = case.solve.tolerance;
        let until = until.min((progress.iteration + 1).next_multiple_of(PATIENCE));
        let count =
            self.stride.min(until - progress.iteration).min(case.solve.max_iterations - progress.count());
        let mut saved = if count > depth { self.saved.as_mut() } else { None };
        let mut left = count;
        if let Some(saved) = &mut saved {
            // The first pass leaves the field as it was in the spare buffer, which is then set aside.
            self.sweeps.sweep(problem, u, depth, 0.0, None);
            std::mem::swap(*saved, &mut self.sweeps.spare);
            left -= depth;
        }
        self.sweeps.sweep(problem, u, left, 0.0, Some(tolerance));
        let tally = backend.take_tally();
        let settled = comm.count(free.here.saturating_sub(tally.unsettled));
        let [change, magnitude] = comm.maxima([tally.change, tally.magnitude].map(f64::from_bits));

        let margin = count as f64 * SWEEP_ROUNDING * (magnitude + f64::MIN_POSITIVE);
        if count > 1 && tolerance > 0.0 && change.is_finite() && change < tolerance + margin {
            self.stride = if saved.is_some() { depth } else { 1 };
            std::mem::swap(u, saved.unwrap_or(&mut self.sweeps.spare));
            return Ok(());
        }
        progress.iteration += count;
        progress.change = Some(change);
        if !change.is_finite() {
            self.ending = Some(Status::Diverged);
        } else if tolerance > 0.0 && settled == free.everywhere {
            self.ending = Some(Status::Converged);
        } else if tolerance > 0.0
            && progress.iteration.is_multiple_of(PATIENCE)
            && self.is_cycling(problem, u, change)
        {
            self.ending = Some(Status::NotConverged);
        }
        Ok(())
    }

    fn status(&self, problem: &Problem<B>, progress: &Progress) -> Option<Status> {
        self.ending.or_else(|| status(&problem.case.solve, progress))
    }
}

/// How a run of sweeps ends by its last change and its count alone. A resumed run may have settled already.
pub fn status(solve: &Solve, progress: &Progress) -> Option<Status> {
    if progress.change.is_some_and(|change| change < solve.tolerance) {
        Some(Status::Converged)
    } else if progress.count() < solve.max_iterations {
        None
    } else if solve.tolerance == 0.0 {
        Some(Status::Finished)
    } else {
        Some(Status::NotConverged)
    }
}
