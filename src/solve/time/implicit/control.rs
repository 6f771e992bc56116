//! Steps that choose their own length.
//!
//! A length follows from the error of the step before, and is part of the run's progress. So a restart changes nothing.

use crate::backend::Backend;
use crate::case::{Case, Time};
use crate::error::Result;
use crate::grid::Place;
use crate::problem::Problem;
use crate::solve::time::clock::{Clock, Steps};
use crate::solve::time::pulses::Pulses;

/// The share of the length that would just meet the tolerance.
const SAFETY: f64 = 0.9;
/// The least and the most by which one length is multiplied to give the next.
const LEAST_FACTOR: f64 = 0.05;
const MOST_FACTOR: f64 = 4.0;
/// The first length, as a share of the run's.
const FIRST: f64 = 1e-4;

pub struct Control<B: Backend> {
    time: Time,
    pulses: Pulses,
    /// The δ of the last stage but one, and then how that of the last differs from it.
    difference: B::Field,
}

impl<B: Backend> Control<B> {
    pub fn new(problem: &Problem<B>, time: &Time) -> Result<Self> {
        let case: &Case = &problem.case;
        Ok(Self { time: time.clone(), pulses: Pulses::of(case), difference: problem.level.field()? })
    }

    pub fn first_length(&self) -> f64 {
        FIRST * (self.time.end - self.time.start)
    }

    /// The length below which the rounding of the time `t` would show.
    pub fn shortest(&self, t: f64) -> f64 {
        1e-13 * t.abs().max(self.time.start.abs()).max(self.first_length())
    }

    /// Whether a step from `t` is too short to have overshot by much.
    pub fn is_slight(&self, step: &Steps, t: f64) -> bool {
        step.length < 1e6 * self.shortest(t)
    }

    /// The step from `t` that is at most so long, and passes over no pulse.
    pub fn step(&self, clock: &Clock, t: f64, length: f64) -> Steps {
        let mut step = clock.up_to(t, length);
        while step.length > 4.0 * self.shortest(t) && self.pulses.hide_in(step.start, step.end) {
            step = clock.up_to(t, 0.5 * step.length);
        }
        step
    }

    /// Takes note of a stage's δ, with so many stages `left` after it.
    pub fn observe(&mut self, problem: &Problem<B>, change: &B::Field, left: usize) {
        if left == 0 {
            problem.backend.combine(&mut self.difference, change, -1.0);
        } else {
            problem.backend.copy(&mut self.difference, change);
        }
    }

    /// The largest difference between the δ of the last two stages, at any but the `fixed` nodes, ÷ the tolerance.
    pub fn excess(&mut self, problem: &Problem<B>, fixed: &[Place]) -> f64 {
        problem.backend.scatter(&mut self.difference, fixed, &vec![0.0; fixed.len()]);
        problem.largest(&self.difference) / self.time.tolerance.unwrap_or(0.01)
    }
}

/// The length to try after a `step` whose error was so many times the tolerance, when `wanted` was asked for.
pub fn next_length(step: &Steps, wanted: f64, excess: f64) -> f64 {
    // A step that an event has cut short holds the next one back only by its error.
    let longest = (MOST_FACTOR * step.length).max(wanted);
    (step.length * SAFETY / excess.sqrt()).max(LEAST_FACTOR * step.length).min(longest)
}
