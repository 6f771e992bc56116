//! Preconditioned conjugate gradients on A x = b, where A and the preconditioner M are symmetric positive definite.
//!
//! From the residual r = b − A x, each iteration takes
//!
//! ```text
//! z = M⁻¹ r,    ρ = r · z,    p ← z + (ρ / ρ′) p,    α = ρ / (p · A p),    x ← x + α p,    r ← r − α A p,
//! ```
//!
//! where p is the search direction and ρ′ is the ρ of the previous iteration. The first iteration takes p = z, and so
//! does the first one after M has changed. The caller decides when to stop.
//!
//! Compare AMGCL, amgcl/solver/cg.hpp.

use super::preconditioner::Preconditioner;
use crate::backend::matrix::Matrix;
use crate::backend::{Backend, Reduction};
use crate::base::error::Result;
use crate::fv::problem::Problem;

/// The sizes of a residual, over all ranks.
#[derive(Clone, Copy, Default)]
pub struct Residual {
    pub norm: f64,
    /// The largest entry that is above its node's rounding level.
    pub above_rounding: f64,
}

/// What one iteration did.
pub struct Iteration<'a, B: Backend> {
    pub x: &'a mut B::Field,
    /// A field that the caller may overwrite.
    pub scratch: &'a mut B::Field,
    /// The 2-norm of the residual, as the recurrence has it. It is zero if nothing but rounding was left.
    pub norm: f64,
    /// The largest change to x.
    pub correction: f64,
    /// The most that the next change is expected to be.
    pub next_correction: f64,
}

/// A callback that sees each iteration, and returns whether to take another.
pub type GoOn<'a, B> = &'a mut dyn FnMut(Iteration<B>) -> Result<bool>;

/// Whether convergence is slow, given the residual's norm at the start and after each iteration. It is slow if ten
/// digits would take over thirty iterations at the mean rate so far. It is also slow if the last four iterations gained
/// under one digit, and fewer than seven digits have been gained in all.
pub fn is_slow(norms: &[f64]) -> bool {
    let [first, _, .., earlier, _, _, _, latest] = norms[..] else { return false };
    let expected = (1..norms.len()).fold(first, |norm, _| norm * 0.46);
    latest > expected || (latest > 0.1 * earlier && latest > 1e-7 * first)
}

/// Its methods are collective.
pub struct ConjugateGradients<B: Backend> {
    /// The residual.
    pub r: B::Field,
    p: B::Field,
    /// The 2-norm of r at the last restart.
    norm: f64,
}

impl<B: Backend> ConjugateGradients<B> {
    /// `r` is any field, which will hold the residual.
    pub fn new(problem: &Problem<B>, r: B::Field) -> Result<Self> {
        Ok(Self { r, p: problem.level.field()?, norm: 0.0 })
    }

    /// Takes the residual of `x`, from which `solve` will start.
    pub fn restart(
        &mut self,
        problem: &Problem<B>,
        a: &Matrix<B>,
        b: &B::Field,
        x: &mut B::Field,
    ) -> Residual {
        let Problem { backend, comm, level, .. } = problem;
        level.exchange(x, 1);
        let residual = backend.residual(a, b, x, &mut self.r);
        let [square, above_rounding] = comm.sum_and_largest(residual.sum, residual.max);
        self.norm = square.sqrt();
        Residual { norm: self.norm, above_rounding }
    }

    /// Adds corrections to `x` for as long as `go_on` asks for them.
    pub fn solve(
        &mut self,
        problem: &Problem<B>,
        a: &Matrix<B>,
        preconditioner: &mut dyn Preconditioner<B>,
        x: &mut B::Field,
        go_on: GoOn<B>,
    ) -> Result<()> {
        let Problem { case, backend, comm, level, .. } = problem;
        // A time step must not depend on the steps before it, which a resumed run has not seen.
        if case.time.is_some() {
            preconditioner.weaken();
        }
        let mut norms = vec![self.norm];
        let mut rho_before = 0.0;
        loop {
            if is_slow(&norms) && preconditioner.strengthen(problem)? {
                // The old directions are not conjugate under the new preconditioner.
                rho_before = 0.0;
            }
            let (z, rho) = preconditioner.apply(problem, &mut self.r);
            let rho = comm.sum(rho);
            if rho_before == 0.0 {
                std::mem::swap(&mut self.p, z);
            } else {
                backend.xpby(&mut self.p, z, rho / rho_before);
            }
            rho_before = rho;

            let mut quadratic_form = Reduction::default();
            level.overlap(&mut self.p, 1, &level.shape.rows, level.interior(1), &mut |p, rows| {
                quadratic_form.merge(&backend.quadratic_form(a, p, rows));
            });
            let [curvature, largest] = comm.sum_and_largest(quadratic_form.sum, quadratic_form.max);
            let mut norm = 0.0;
            let mut correction = 0.0;
            if !(rho <= 0.0 || curvature <= 0.0) {
                let alpha = rho / curvature;
                norm = comm.sum(backend.cg_update(a, alpha, &self.p, x, &mut self.r)).sqrt();
                correction = alpha * largest;
            }

            // A factorisation reduces all parts of the error alike, so the residual tells what is left of it.
            let reduction = if preconditioner.is_direct() { norm / norms[norms.len() - 1] } else { 1.0 };
            let next_correction = correction * reduction.min(1.0);
            norms.push(norm);
            if !go_on(Iteration { x, scratch: preconditioner.scratch(), norm, correction, next_correction })?
            {
                return Ok(());
            }
        }
    }

    /// Adds to `x` the multiple of a `direction` that leaves the residual orthogonal to it. The direction's halo must
    /// be up to date.
    pub fn correct_along(
        &mut self,
        problem: &Problem<B>,
        a: &Matrix<B>,
        direction: &B::Field,
        x: &mut B::Field,
    ) {
        let Problem { backend, comm, level, .. } = problem;
        let curvature = backend.quadratic_form(a, direction, &level.shape.rows).sum;
        let sums = comm.sums(&[backend.dot(&self.r, direction).sum, curvature]);
        if sums[1] > 0.0 {
            backend.cg_update(a, sums[0] / sums[1], direction, x, &mut self.r);
        }
    }
}
