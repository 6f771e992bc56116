//! The heat balance (σC + K) x = b + gain(base + x), solved to the case's tolerance.
//!
//! Only radiation makes the gain at the surface nonlinear. Conjugate gradients work on its tangent, and
//! whenever they seem done, the tangent is taken again and the true residual has the last word.

use serde::{Deserialize, Serialize};

use super::conjugate::{Iteration, Residual};
use super::linear::{Diagonal, LinearSolver};
use super::{Progress, Solver};
use crate::assembly::{Conduction, SourceField};
use crate::backend::Backend;
use crate::backend::matrix::ROUNDING;
use crate::error::Result;
use crate::grid::Place;
use crate::operator::Terms;
use crate::problem::Problem;
use crate::summary::Status;

/// A steady solve takes its first tangent at no fewer kelvin than this: at zero it would be flat.
const COLDEST_START: f64 = 100.0;
/// A tangent within this share of the temperature is exact to rounding, its error being of second order.
const SETTLED: f64 = 1e-8;
/// By how much a residual is cut before the tangent is taken again.
const FORCING: f64 = 1e-3;
/// The iterations between looks at the true residual of a solve that is slow to meet its tolerance.
const PATIENCE: u64 = 16;
/// No tolerance below this can be told from rounding.
pub const FINEST: f64 = 1e-14;
/// Below this, the squares in a norm underflow.
pub const NEGLIGIBLE: f64 = 1e-140;

/// What the tolerances are measured against.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub residual: f64,
    /// The first correction and the latest.
    pub corrections: Option<(f64, f64)>,
}

/// A surface node in one solve.
struct Contact {
    terms: Terms,
    /// The temperature to which x is added.
    base: f64,
    /// b without the surface's part.
    load: f64,
    /// Where the radiation's tangent touches, in kelvin.
    tangent: f64,
}

pub struct Newton<B: Backend> {
    linear: LinearSolver<B>,
    /// The case's relative tolerance.
    tolerance: f64,
    /// Filled by the caller before each `begin`.
    pub b: B::Field,
    sigma: f64,
    places: Vec<Place>,
    contacts: Vec<Contact>,
    /// Whether the tangents were at the field's own temperatures when last looked at.
    settled: bool,
    reference: Reference,
    /// The true residual at the last restart.
    restarted: Residual,
    norm: f64,
    /// A correction that rounding would hide in x, once every node's residual has been at rounding level.
    hidden: f64,
    iterations: u64,
    pub ending: Option<Status>,
}

impl<B: Backend> Newton<B> {
    pub fn new(problem: &Problem<B>, spare: B::Field) -> Result<Self> {
        Ok(Self {
            tolerance: problem.case.solve.relative_tolerance,
            linear: LinearSolver::new(problem, spare)?,
            b: problem.level.field()?,
            sigma: 0.0,
            places: problem.operator.surface.iter().map(|at| at.place).collect(),
            contacts: Vec::new(),
            settled: true,
            reference: Reference { residual: 0.0, corrections: None },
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
        let bases =
            base.map_or_else(|| vec![0.0; self.places.len()], |base| backend.gather(base, &self.places));
        let parts =
            comm.agree(operator.terms(t))?.into_iter().zip(bases).zip(backend.gather(&self.b, &self.places));
        self.contacts =
            parts.map(|((terms, base), load)| Contact { terms, base, load, tangent: 0.0 }).collect();
        self.sigma = sigma;
        self.iterations = 0;
        self.hidden = 0.0;
        let kelvins = self.kelvins(problem, x);
        self.contacts.iter_mut().zip(kelvins).for_each(|(contact, kelvin)| contact.tangent = kelvin.max(0.0));
        let residual = self.restart(problem, x)?;
        self.reference = resumed.unwrap_or(Reference { residual: residual.norm, corrections: None });
        self.ending =
            if residual.norm < NEGLIGIBLE { Some(Status::Converged) } else { self.verdict(residual) };
        self.settled = !case.radiates();
        if self.ending.is_none() && sigma == 0.0 && case.radiates() {
            self.contacts.iter_mut().for_each(|contact| contact.tangent = contact.tangent.max(COLDEST_START));
            self.restart(problem, x)?;
        }
        Ok(())
    }

    pub fn conduction(&self) -> &Conduction<B> {
        &self.linear.conduction
    }

    /// The residual as a share of the first.
    pub fn residual(&self) -> f64 {
        if self.norm == 0.0 { 0.0 } else { self.norm / self.reference.residual }
    }

    /// One iteration of conjugate gradients.
    pub fn iterate(&mut self, problem: &Problem<B>, x: &mut B::Field) -> Result<()> {
        let Iteration { norm, correction } = self.linear.iterate(problem, x)?;
        self.norm = norm;
        let first = self.reference.corrections.map_or(correction, |(first, _)| first);
        self.reference.corrections = Some((first, correction));
        self.iterations += 1;

        // The recurrence goes on falling long after the true residual has stopped.
        let seems_done = self.is_within(norm, self.tolerance.max(FINEST));
        let is_at_rounding = self.has_reached_rounding(problem, x, correction);
        let has_broken_down = norm == 0.0 || !norm.is_finite();
        let needs_new_tangents = !self.settled && norm <= FORCING * self.restarted.norm;
        if seems_done || is_at_rounding || has_broken_down || needs_new_tangents {
            self.ending = self.turn(problem, x, seems_done)?;
        }
        Ok(())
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
    fn turn(&mut self, problem: &Problem<B>, x: &mut B::Field, is_accurate: bool) -> Result<Option<Status>> {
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
        residual <= tolerance * self.reference.residual
            && self.reference.corrections.is_some_and(|(first, latest)| latest <= 100.0 * tolerance * first)
    }

    fn measure_rounding(&mut self, problem: &Problem<B>, x: &B::Field) {
        let largest = f64::from_bits(problem.backend.dot(x, x).max);
        self.hidden = 2.0 * ROUNDING * problem.comm.max(largest);
    }

    /// Whether the latest correction was too small to matter.
    fn has_stopped_moving(&self) -> bool {
        let tolerance = self.tolerance.max(FINEST);
        let is_small = |(first, latest): (f64, f64)| latest <= self.hidden.max(100.0 * tolerance * first);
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
        self.contacts
            .iter()
            .zip(backend.gather(x, &self.places))
            .map(|(contact, x)| contact.base + x + case.unit.offset())
            .collect()
    }

    /// Moves the tangents toward the field. Returns whether it is held below absolute zero, where no root is.
    ///
    /// T⁴ is convex, so a solve on a tangent lands above the root, and far above if the tangent was cold. The
    /// next tangent then goes where the surface would truly radiate what the last one did. Going down, it halves
    /// at most, and so stays positive.
    fn move_tangents(&mut self, problem: &Problem<B>, x: &mut B::Field, is_accurate: bool) -> bool {
        let kelvins = self.kelvins(problem, x);
        let radiating =
            || self.contacts.iter().zip(&kelvins).filter(|(contact, _)| contact.terms.emission > 0.0);
        let moved = radiating().any(|(contact, kelvin)| {
            (kelvin - contact.tangent).abs() > SETTLED * contact.tangent.max(COLDEST_START)
        });
        let slack = if is_accurate { 0.5 * SETTLED * COLDEST_START } else { 1.0 };
        let frozen = radiating().any(|(contact, &kelvin)| kelvin < -slack && contact.tangent < slack);
        let [moved, frozen] = problem.comm.maxima([moved, frozen].map(f64::from)).map(|flag| flag > 0.0);
        self.settled = !moved;
        for (contact, kelvin) in self.contacts.iter_mut().zip(kelvins).filter(|_| moved) {
            let old = contact.tangent;
            contact.tangent = if kelvin > old && old > 0.0 {
                (old * old * old * (4.0 * kelvin - 3.0 * old)).sqrt().sqrt()
            } else {
                kelvin.max(0.5 * old)
            };
        }
        frozen
    }

    /// Restarts conjugate gradients on the present tangents.
    fn restart(&mut self, problem: &Problem<B>, x: &mut B::Field) -> Result<Residual> {
        let linear = |contact: &Contact| {
            let (load, leak) = contact.terms.tangent(contact.tangent, problem.case.unit.offset());
            (contact.load + (load - leak * contact.base), leak)
        };
        let (loads, leaks): (Vec<f64>, Vec<f64>) = self.contacts.iter().map(linear).collect();
        // With neither sources nor such nodes, b is never written, and takes up no memory.
        let exchanging = problem.operator.surface.iter().zip(loads).filter(|(at, _)| !at.facets.is_empty());
        let (places, loads): (Vec<Place>, Vec<f64>) = exchanging.map(|(at, load)| (at.place, load)).collect();
        problem.backend.scatter(&mut self.b, &places, &loads);
        self.restarted = self.linear.restart(problem, Diagonal { sigma: self.sigma, leaks }, &self.b, x)?;
        self.norm = self.restarted.norm;
        if self.restarted.above_rounding == 0.0 {
            self.measure_rounding(problem, x);
        }
        Ok(self.restarted)
    }
}

/// The steady solver: K u = b + gain(u).
pub struct Steady<B: Backend>(Newton<B>);

impl<B: Backend> Steady<B> {
    pub fn new(
        problem: &Problem<B>,
        u: &mut B::Field,
        spare: B::Field,
        progress: &mut Progress,
    ) -> Result<Self> {
        let mut newton = Newton::new(problem, spare)?;
        let t = problem.case.start();
        SourceField::new().fill(problem, &mut newton.b, t)?;
        newton.begin(problem, u, None, 0.0, t, progress.reference)?;
        if newton.ending.is_none() {
            // Here it is part of the set-up, which a stop can cut short.
            newton.linear.prepare(problem)?;
        }
        progress.residual = Some(newton.residual());
        Ok(Self(newton))
    }
}

impl<B: Backend> Solver<B> for Steady<B> {
    fn advance(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
        _: u64,
    ) -> Result<()> {
        self.0.iterate(problem, u)?;
        progress.iteration += 1;
        progress.residual = Some(self.0.residual());
        progress.reference = Some(self.0.reference);
        Ok(())
    }

    fn status(&self, problem: &Problem<B>, progress: &Progress) -> Option<Status> {
        let is_capped = progress.count() >= problem.case.solve.max_iterations;
        if self.0.ending.is_none() && is_capped { Some(Status::NotConverged) } else { self.0.ending }
    }
}
