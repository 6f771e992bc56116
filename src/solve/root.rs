//! What the two ways of solving a heat balance, `tangent` and `nonlinear`, have in common.

use super::progress::Reference;
use crate::backend::Backend;
use crate::error::Result;
use crate::problem::Problem;
use crate::summary::Status;

/// No tolerance below this can be told from rounding.
pub const FINEST: f64 = 1e-14;
/// Below this, the squares in a norm underflow.
pub const NEGLIGIBLE: f64 = 1e-140;

/// An iteration toward the field at which a heat balance holds.
pub trait RootFinder<B: Backend> {
    /// One iteration of conjugate gradients, and whatever that leads to.
    fn iterate(&mut self, problem: &Problem<B>, x: &mut B::Field) -> Result<()>;
    /// The residual as a share of the first.
    fn residual(&self) -> f64;
    fn reference(&self) -> Option<Reference>;
    /// How the solve has ended, if it has.
    fn ending(&self) -> Option<Status>;
}
