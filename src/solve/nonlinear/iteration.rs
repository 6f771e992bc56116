//! Solving a nonlinear heat balance: make it linear, solve that roughly, correct the field, and again.
//!
//! The true residual of each new field decides how far the next solve goes, and when to stop. Links that lag behind
//! the field, which is Picard's method, are cheap and serve most cases. Where they stall, Newton's method takes over.

use super::corrector::Corrector;
use super::surface::Chord;
use super::system::{Setting, System, has_run_away};
use crate::backend::Backend;
use crate::case::{Case, Role};
use crate::error::Result;
use crate::fv::Update;
use crate::problem::Problem;
use crate::solve::linear::cg::{Iteration, Residual};
use crate::solve::progress::{Corrections, Reference};
use crate::solve::root::{FINEST, NEGLIGIBLE, RootFinder};
use crate::summary::Status;

/// A linear solve cuts its residual by this at least.
const LOOSEST: f64 = 0.1;
/// A correction is at most the largest temperature, or this many degrees.
const LONGEST_STRIDE: f64 = 1000.0;
/// How often a solve may halve a correction that leads to a wrong value. It then takes the answer to lie there.
const MOST_RETREATS: u32 = 50;
/// The corrections that are taken whole, before Aitken's rule may lengthen or shorten them.
const PLAIN_CORRECTIONS: u32 = 5;
/// The slow corrections after which Newton's method takes over.
const SLOW_CORRECTIONS: u32 = 4;
/// Those after which Newton's method is taken to be in a cycle, which Aitken's rule may break.
const CYCLING_CORRECTIONS: u32 = 40;
/// Corrections below this share of the largest temperature may be all rounding, of the laws' integrals.
const BLUR: f64 = 1e-11;

/// One solve: the search for one field.
struct Search {
    setting: Setting,
    reference: Reference,
    /// The true residual of the field, and that of the linear solve under way.
    residual: Residual,
    norm: f64,
    /// The norm at which that ends.
    goal: f64,
    /// The corrections taken, and the share of the last.
    corrections: u32,
    share: f64,
    /// The corrections that did not halve the residual.
    slow_corrections: u32,
    retreats: u32,
    /// The size of the largest temperature.
    size: f64,
}

pub struct NonlinearSolver<B: Backend> {
    pub system: System<B>,
    corrector: Corrector<B>,
    last_correction: B::Field,
    /// The field before a correction.
    before: B::Field,
    search: Option<Search>,
    ending: Option<Status>,
}

impl<B: Backend> NonlinearSolver<B> {
    /// Corrects the field and makes the balance linear there. Says how the solve ends, if it does.
    fn relinearise(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        search: &mut Search,
    ) -> Result<Option<Status>> {
        self.corrector.finish(problem, &mut self.system)?;
        let length = problem.largest(&self.corrector.correction);
        search.share = self.relaxation(problem, search).min(search.size.max(LONGEST_STRIDE) / length);
        search.corrections += 1;
        search.setting.follows_on = true;
        std::mem::swap(u, &mut self.before);
        while !self.correct(problem, u, search, length)? {
            search.retreats += 1;
            search.share *= 0.5;
            search.setting.keeps_links = false;
            search.setting.follows_on = false;
            if search.retreats > MOST_RETREATS {
                let explained = self.system.explain(problem, u, search.setting.t);
                std::mem::swap(u, &mut self.before);
                return explained.map(|()| Some(Status::Diverged));
            }
            self.system.look_at(problem, &mut self.before);
        }
        std::mem::swap(&mut self.corrector.correction, &mut self.last_correction);
        let earlier = search.residual;
        search.residual = self.corrector.restart(problem, &mut self.system, u);
        search.size = problem.largest(u);
        search.slow_corrections += u32::from(search.residual.norm > 0.5 * earlier.norm);
        search.aim(problem.case.solve.relative_tolerance.max(FINEST), earlier.norm);
        Ok(self.verdict(problem, search, length, earlier.norm))
    }
}

impl<B: Backend> RootFinder<B> for NonlinearSolver<B> {
    /// An iteration that ends a linear solve goes on to `relinearise`.
    fn iterate(&mut self, problem: &Problem<B>, u: &mut B::Field) -> Result<()> {
        let mut search = self.search.take().expect("a solve is under way");
        if self.corrector.is_fresh() {
            if search.is_newtons(&problem.case) {
                self.corrector.prepare_newton(problem, &mut self.system, u)?;
            } else {
                self.corrector.prepare_picard(problem, &mut self.system)?;
            }
        }
        let Iteration { norm, correction } = self.corrector.iterate(problem, &self.system)?;
        search.reference.note_correction(correction);
        search.norm = norm;
        if !norm.is_finite() {
            self.ending = Some(Status::Diverged);
        } else if norm <= search.goal {
            self.ending = self.relinearise(problem, u, &mut search)?;
        }
        self.search = Some(search);
        Ok(())
    }

    /// The true one.
    fn residual(&self) -> f64 {
        match &self.search {
            Some(search) if search.residual.norm == 0.0 => 0.0,
            Some(search) => search.residual.norm / search.reference.residual,
            None => f64::NAN,
        }
    }

    fn reference(&self) -> Option<Reference> {
        self.search.as_ref().map(|search| search.reference)
    }

    fn ending(&self) -> Option<Status> {
        self.ending
    }
}

impl<B: Backend> NonlinearSolver<B> {
    pub fn new(problem: &Problem<B>, spare: B::Field) -> Result<Self> {
        Ok(Self {
            system: System::new(problem)?,
            corrector: Corrector::new(problem, spare)?,
            last_correction: problem.level.field()?,
            before: problem.level.field()?,
            search: None,
            ending: None,
        })
    }

    /// Has the next solve build its own hierarchy, so that it depends on no earlier one.
    pub fn forget_hierarchy(&mut self) {
        self.corrector.forget_hierarchy(&mut self.system);
    }

    /// Starts a solve from `u`, with the loads of time `t`.
    pub fn begin(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        sigma: f64,
        t: f64,
        resumed: Option<Reference>,
    ) -> Result<()> {
        let chord = Chord::Over(if sigma == 0.0 { 10.0 } else { 0.0 });
        let setting = Setting::first(sigma, t, chord);
        self.search = None;
        if !self.system.linearise(problem, u, setting)? {
            self.ending = Some(Status::Diverged);
            return self.system.explain(problem, u, t);
        }
        let residual = self.corrector.restart(problem, &mut self.system, u);
        self.search = Some(Search {
            setting,
            reference: resumed.unwrap_or(Reference::new(residual.norm)),
            residual,
            norm: residual.norm,
            goal: LOOSEST * residual.norm,
            corrections: 0,
            share: 1.0,
            slow_corrections: 0,
            retreats: 0,
            size: problem.largest(u),
        });
        self.ending = if !residual.norm.is_finite() {
            Some(Status::Diverged)
        } else if residual.norm < NEGLIGIBLE {
            Some(Status::Converged)
        } else {
            None
        };
        Ok(())
    }

    /// Builds the hierarchy ahead of the first iteration.
    pub fn prepare(&mut self, problem: &Problem<B>) -> Result<()> {
        self.corrector.prepare_picard(problem, &mut self.system)
    }

    /// Takes the search's share of a correction of some `length`, and returns whether every value is right after it.
    fn correct(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        search: &mut Search,
        length: f64,
    ) -> Result<bool> {
        let correction = &self.corrector.correction;
        let linearisation = &mut self.system.linearisation;
        if search.setting.sigma > 0.0 && linearisation.has_varying_capacity() {
            linearisation.update(problem, Update::CorrectionOfHeat(search.share), correction, u);
        } else {
            problem.backend.copy(u, correction);
            problem.backend.combine(u, &self.before, search.share);
        }
        search.setting.chord = Chord::Over((0.1 * search.share * length).min(10.0));
        self.system.linearise(problem, u, search.setting)
    }

    /// The share of a correction that Aitken's rule takes, to damp an iteration that swings and hasten one that creeps.
    fn relaxation(&self, problem: &Problem<B>, search: &Search) -> f64 {
        let Problem { case, backend, comm, .. } = problem;
        let trusts_newton = search.is_newtons(case) && search.slow_corrections < CYCLING_CORRECTIONS;
        if search.corrections < PLAIN_CORRECTIONS
            || search.melts(case)
            || search.setting.keeps_links
            || trusts_newton
        {
            return 1.0;
        }
        let dot = |a, b| comm.sum(backend.dot(a, b).sum);
        let old = dot(&self.last_correction, &self.last_correction);
        let mixed = dot(&self.last_correction, &self.corrector.correction);
        let new = dot(&self.corrector.correction, &self.corrector.correction);
        let share = search.share * (old - mixed) / (old - 2.0 * mixed + new);
        // A negative one would lead to an unstable answer.
        if share > 0.0 { share.clamp(0.1, 8.0) } else { 1.0 }
    }

    /// After a correction of some `length`, before which the residual's norm was `earlier`.
    fn verdict(&self, problem: &Problem<B>, search: &Search, length: f64, earlier: f64) -> Option<Status> {
        let tolerance = problem.case.solve.relative_tolerance.max(FINEST);
        let Residual { norm, above_rounding } = search.residual;
        let Corrections { first, latest } = search.reference.corrections?;
        let is_small = norm <= tolerance * search.reference.residual || above_rounding == 0.0;
        let has_settled = latest <= (100.0 * tolerance * first).max(8.0 * f64::EPSILON * search.size);
        let is_blurred = length <= BLUR * search.size && norm >= 0.5 * earlier;
        if !norm.is_finite() || has_run_away(problem, search.size) {
            Some(Status::Diverged)
        } else if (is_small && has_settled) || is_blurred || norm < NEGLIGIBLE {
            Some(if problem.comm.any(self.system.is_frozen) { Status::Diverged } else { Status::Converged })
        } else {
            None
        }
    }
}

impl Search {
    fn melts(&self, case: &Case) -> bool {
        self.setting.sigma > 0.0 && case.laws.iter().any(|law| law.role == Role::Melting)
    }

    /// Whether the next correction is by Newton's method. A melting front takes slow corrections with either.
    fn is_newtons(&self, case: &Case) -> bool {
        let for_fronts = if self.melts(case) { (case.grid.x.nodes + case.grid.y.nodes) as u32 } else { 0 };
        self.slow_corrections >= SLOW_CORRECTIONS + for_fronts
            && !self.setting.keeps_links
            && case.laws.iter().any(|law| law.role == Role::Conduction)
    }

    /// Heat is conserved with any links. So within a step they need be no truer than this, and may then stay as they are.
    fn do_links_suffice(&self, tolerance: f64, mismatch: f64) -> bool {
        self.setting.sigma > 0.0
            && self.residual.norm * mismatch <= tolerance.sqrt() * self.reference.residual
    }

    /// Sets the goal of the next linear solve: as far below the residual as the last one's own was from the true one.
    /// It also decides when to keep the links.
    fn aim(&mut self, tolerance: f64, earlier: f64) {
        let norm = self.residual.norm;
        let mismatch = (norm - self.norm).abs() / earlier;
        let mut forcing = mismatch;
        if !self.setting.keeps_links && self.do_links_suffice(tolerance, mismatch) {
            self.setting.keeps_links = true;
            forcing = mismatch * mismatch;
        }
        let enough = 0.5 * tolerance * self.reference.residual;
        self.goal = (forcing * norm).max(enough).min(LOOSEST * norm);
    }
}
