//! The heat balance (σC + K) x = b + gain(base + x), solved to the case's tolerance.
//!
//! Only radiation makes the gain at the surface nonlinear. Conjugate gradients work on its tangent, and
//! whenever they seem done, the tangent is taken again and the true residual has the last word.

use crate::backend::Backend;
use crate::backend::matrix::ROUNDING;
use crate::error::Result;
use crate::fv::Conduction;
use crate::grid::Place;
use crate::operator::Terms;
use crate::problem::Problem;
use crate::solve::linear::cg::{Iteration, Residual};
use crate::solve::linear::{Diagonal, LinearSolver};
use crate::solve::progress::{Corrections, Reference};
use crate::solve::root::{FINEST, NEGLIGIBLE, RootFinder};
use crate::summary::Status;

/// A steady solve takes its first tangent at no fewer kelvin than this: at zero it would be flat.
const COLDEST_START: f64 = 100.0;
/// A tangent within this share of the temperature is exact to rounding, its error being of second order.
const SETTLED: f64 = 1e-8;
/// By how much a residual is cut before the tangent is taken again.
const FORCING: f64 = 1e-3;
/// The iterations between looks at the true residual of a solve that is slow to meet its tolerance.
const PATIENCE: u64 = 16;

/// A surface node in one solve.
struct ExposedNode {
    terms: Terms,
    /// The temperature to which x is added.
    base: f64,
    /// b without the surface's part.
    load: f64,
    /// Where the radiation's tangent touches, in kelvin.
    tangent: f64,
}

pub struct TangentSolver<B: Backend> {
    linear: LinearSolver<B>,
    /// The case's relative tolerance.
    tolerance: f64,
    /// Filled by the caller before each `begin`.
    pub b: B::Field,
    sigma: f64,
    places: Vec<Place>,
    exposed: Vec<ExposedNode>,
    /// Whether the tangents were at the field's own temperatures when last looked at.
    settled: bool,
    reference: Reference,
    /// The true residual at the last restart.
    restarted: Residual,
    norm: f64,
    /// A correction that rounding would hide in x, once every node's residual has been at rounding level.
    hidden: f64,
    iterations: u64,
    ending: Option<Status>,
}

impl<B: Backend> RootFinder<B> for TangentSolver<B> {
    fn iterate(&mut self, problem: &Problem<B>, x: &mut B::Field) -> Result<()> {
        let Iteration { norm, correction } = self.linear.iterate(problem, x)?;
        self.norm = norm;
        self.reference.note_correction(correction);
        self.iterations += 1;

        // The recurrence goes on falling long after the true residual has stopped.
        let seems_done = self.is_within(norm, self.tolerance.max(FINEST));
        let is_at_rounding = self.has_reached_rounding(problem, x, correction);
        let has_broken_down = norm == 0.0 || !norm.is_finite();
        let needs_new_tangents = !self.settled && norm <= FORCING * self.restarted.norm;
        if seems_done || is_at_rounding || has_broken_down || needs_new_tangents {
            self.ending = self.relinearise(problem, x, seems_done)?;
        }
        Ok(())
    }

    fn residual(&self) -> f64 {
        if self.norm == 0.0 { 0.0 } else { self.norm / self.reference.residual }
    }

    fn reference(&self) -> Option<Reference> {
        Some(self.reference)
    }

    fn ending(&self) -> Option<Status> {
        self.ending
    }
}

impl<B: Backend> TangentSolver<B> {
    pub fn new(problem: &Problem<B>, spare: B::Field) -> Result<Self> {
        Ok(Self {
            tolerance: problem.case.solve.relative_tolerance,
            linear: LinearSolver::new(problem, spare)?,
            b: problem.level.field()?,
            sigma: 0.0,
            places: problem.operator.surface.iter().map(|at| at.place).collect(),
            exposed: Vec::new(),
            settled: true,
            reference: Reference::new(0.0),
            restarted: Residual { norm: 0.0, above_rounding: 0.0 },
            norm: 0.0,
            hidden: 0.0,
            iterations: 0,
            ending: None,
        })
    }

    /// Starts a solve from `x`, with the surroundings of time `t`. `base` has its halos up to date.
    pub fn begin(
        &mut self,
        problem: &Problem<B>,
        x: &mut B::Field,
        base: Option<&B::Field>,
        sigma: f64,
        t: f64,
        resumed: Option<Reference>,
    ) -> Result<()> {
        let Problem { backend, comm, operator, case, .. } = problem;
        let terms = comm.agree(operator.terms(t))?;
        let bases = match base {
            Some(base) => backend.gather(base, &self.places),
            None => vec![0.0; self.places.len()],
        };
        let loads = backend.gather(&self.b, &self.places);
        let node = |k: usize| ExposedNode { terms: terms[k], base: bases[k], load: loads[k], tangent: 0.0 };
        self.exposed = (0..self.places.len()).map(node).collect();
        self.sigma = sigma;
        self.iterations = 0;
        self.hidden = 0.0;
        let kelvins = self.kelvins(problem, x);
        for (node, kelvin) in self.exposed.iter_mut().zip(kelvins) {
            node.tangent = kelvin.max(0.0);
        }
        let residual = self.restart(problem, x)?;
        self.reference = resumed.unwrap_or(Reference::new(residual.norm));
        self.ending =
            if residual.norm < NEGLIGIBLE { Some(Status::Converged) } else { self.verdict(residual) };
        self.settled = !case.radiates();
        if self.ending.is_none() && sigma == 0.0 && case.radiates() {
            for node in &mut self.exposed {
                node.tangent = node.tangent.max(COLDEST_START);
            }
            self.restart(problem, x)?;
        }
        Ok(())
    }

    pub fn conduction(&self) -> &Conduction<B> {
        &self.linear.conduction
    }

    /// Builds the hierarchy ahead of the first iteration.
    pub fn prepare(&mut self, problem: &Problem<B>) -> Result<()> {
        self.linear.prepare(problem)
    }

    /// It looks only now and then, or after a `correction` that rounding would hide.
    fn has_reached_rounding(&mut self, problem: &Problem<B>, x: &mut B::Field, correction: f64) -> bool {
        let is_worth_a_look = self.iterations.is_multiple_of(PATIENCE) || correction <= self.hidden;
        if !is_worth_a_look || !self.linear.is_at_rounding(problem, &self.b, x) {
            return false;
        }
        self.measure_rounding(problem, x);
        self.has_stopped_moving()
    }

    /// Moves the tangents and takes the true residual. Says how the solve ends, if it does.
    fn relinearise(
        &mut self,
        problem: &Problem<B>,
        x: &mut B::Field,
        is_accurate: bool,
    ) -> Result<Option<Status>> {
        let before = self.restarted;
        let was_settled = self.settled;
        let is_frozen = self.move_tangents(problem, x, is_accurate);
        let residual = self.restart(problem, x)?;
        let has_stalled =
            was_settled && self.settled && residual.above_rounding >= 0.5 * before.above_rounding;
        let verdict = self.verdict(residual);
        Ok(if is_frozen || verdict == Some(Status::Diverged) {
            Some(Status::Diverged)
        } else if self.settled && verdict.is_some() {
            verdict
        } else if has_stalled {
            Some(Status::NotConverged)
        } else {
            None
        })
    }

    fn is_within(&self, residual: f64, tolerance: f64) -> bool {
        let is_small = |Corrections { first, latest }| latest <= 100.0 * tolerance * first;
        residual <= tolerance * self.reference.residual && self.reference.corrections.is_some_and(is_small)
    }

    fn measure_rounding(&mut self, problem: &Problem<B>, x: &B::Field) {
        self.hidden = 2.0 * ROUNDING * problem.largest(x);
    }

    /// Whether the latest correction was too small to matter.
    fn has_stopped_moving(&self) -> bool {
        let tolerance = self.tolerance.max(FINEST);
        let is_small = |Corrections { first, latest }| latest <= self.hidden.max(100.0 * tolerance * first);
        self.reference.corrections.is_some_and(is_small)
    }

    /// What a true residual means. Nodes at rounding level can do no better, but their residuals may still add
    /// up to a real load, which only the correction shows.
    fn verdict(&self, residual: Residual) -> Option<Status> {
        let within = self.is_within(residual.above_rounding, self.tolerance);
        let is_exact = residual.above_rounding == 0.0 && self.has_stopped_moving();
        if !residual.norm.is_finite() {
            Some(Status::Diverged)
        } else if is_exact || within {
            Some(Status::Converged)
        } else {
            None
        }
    }

    /// The surface's temperatures in kelvin, where that matters.
    fn kelvins(&self, problem: &Problem<B>, x: &mut B::Field) -> Vec<f64> {
        let Problem { backend, level, case, .. } = problem;
        if !case.radiates() {
            return Vec::new();
        }
        level.exchange(x, level.shape.halo);
        self.exposed
            .iter()
            .zip(backend.gather(x, &self.places))
            .map(|(node, x)| node.base + x + case.unit.offset())
            .collect()
    }

    /// Moves the tangents toward the field. Returns whether it is held below absolute zero, where no root is.
    ///
    /// T⁴ is convex, so a solve on a tangent lands above the root, and far above if the tangent was cold. The
    /// next tangent then goes where the surface would truly radiate what the last one did. Going down, it halves
    /// at most, and so stays positive.
    fn move_tangents(&mut self, problem: &Problem<B>, x: &mut B::Field, is_accurate: bool) -> bool {
        let kelvins = self.kelvins(problem, x);
        let radiating = || self.exposed.iter().zip(&kelvins).filter(|(node, _)| node.terms.emission > 0.0);
        let moved = radiating()
            .any(|(node, kelvin)| (kelvin - node.tangent).abs() > SETTLED * node.tangent.max(COLDEST_START));
        let slack = if is_accurate { 0.5 * SETTLED * COLDEST_START } else { 1.0 };
        let frozen = radiating().any(|(node, &kelvin)| kelvin < -slack && node.tangent < slack);
        let [moved, frozen] = problem.comm.any_of([moved, frozen]);
        self.settled = !moved;
        if self.settled {
            return frozen;
        }
        for (node, kelvin) in self.exposed.iter_mut().zip(kelvins) {
            let old = node.tangent;
            node.tangent = if kelvin > old && old > 0.0 {
                (old * old * old * (4.0 * kelvin - 3.0 * old)).sqrt().sqrt()
            } else {
                kelvin.max(0.5 * old)
            };
        }
        frozen
    }

    /// Restarts conjugate gradients on the present tangents.
    fn restart(&mut self, problem: &Problem<B>, x: &mut B::Field) -> Result<Residual> {
        let mut leaks = Vec::with_capacity(self.exposed.len());
        let mut places = Vec::new();
        let mut loads = Vec::new();
        for (at, node) in problem.operator.surface.iter().zip(&self.exposed) {
            let Terms { load, leak, .. } = node.terms.tangent(node.tangent, problem.case.unit.offset());
            leaks.push(leak);
            // With neither sources nor such nodes, b is never written, and takes up no memory.
            if !at.facets.is_empty() {
                places.push(at.place);
                loads.push(node.load + (load - leak * node.base));
            }
        }
        problem.backend.scatter(&mut self.b, &places, &loads);
        self.restarted = self.linear.restart(problem, Diagonal { sigma: self.sigma, leaks }, &self.b, x)?;
        self.norm = self.restarted.norm;
        if self.restarted.above_rounding == 0.0 {
            self.measure_rounding(problem, x);
        }
        Ok(self.restarted)
    }
}
