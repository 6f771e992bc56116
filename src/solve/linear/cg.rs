//! Conjugate gradients on A x = b, with a V-cycle as the preconditioner.

use std::sync::Arc;

use crate::backend::Backend;
use crate::backend::matrix::Matrix;
use crate::error::Result;
use crate::problem::Problem;
use crate::solve::linear::multigrid::Multigrid;

/// The sizes of a residual, over all ranks.
#[derive(Clone, Copy)]
pub struct Residual {
    pub norm: f64,
    /// The largest entry that is above its node's rounding level.
    pub above_rounding: f64,
}

/// What one iteration did.
pub struct Iteration {
    /// The 2-norm of the residual, as the recurrence has it.
    pub norm: f64,
    /// The largest change to x.
    pub correction: f64,
}

#[derive(Default)]
struct Pace {
    /// The residual's, at a restart and after each iteration since.
    norms: Vec<f64>,
}

impl Pace {
    /// Whether ten digits will take over thirty iterations, or the last four have gained under one of the first seven.
    fn is_slow(&self) -> bool {
        let [first, _, .., earlier, _, _, _, latest] = self.norms[..] else { return false };
        let iterations = self.norms.len() - 1;
        let expected = (0..iterations).fold(first, |norm, _| norm * 0.46);
        latest > expected || (latest > 0.1 * earlier && latest > 1e-7 * first)
    }
}

pub struct ConjugateGradients<B: Backend> {
    multigrid: Multigrid<B>,
    r: B::Field,
    p: B::Field,
    /// The last r · z, or zero before the first iteration.
    rho: f64,
    pace: Pace,
}

impl<B: Backend> ConjugateGradients<B> {
    /// `r` is any field, which will hold the residual.
    pub fn new(problem: &Problem<B>, r: B::Field) -> Result<Self> {
        Ok(Self {
            multigrid: Multigrid::new(problem)?,
            r,
            p: problem.level.field()?,
            rho: 0.0,
            pace: Pace::default(),
        })
    }

    /// Lets go of the preconditioner's matrices.
    pub fn forget(&mut self) {
        self.multigrid.forget();
    }

    /// Builds the preconditioner, from a matrix that is much like A.
    pub fn build(&mut self, problem: &Problem<B>, matrix: Arc<Matrix<B>>) -> Result<()> {
        self.multigrid.build(problem, matrix)
    }

    /// Starts afresh from `x`.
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
        self.rho = 0.0;
        let norm = comm.sum(residual.sum).sqrt();
        self.pace = Pace { norms: vec![norm] };
        // A time step must not depend on the steps before it, which a resumed run has not seen.
        if problem.case.time.is_some() {
            self.multigrid.keep_to_grids();
        }
        Residual { norm, above_rounding: comm.max(f64::from_bits(residual.max)) }
    }

    /// Whether no iteration has followed the last restart.
    pub fn is_fresh(&self) -> bool {
        self.rho == 0.0
    }

    /// Whether every node's true residual is at rounding level. The iteration is not disturbed.
    pub fn is_at_rounding(
        &mut self,
        problem: &Problem<B>,
        a: &Matrix<B>,
        b: &B::Field,
        x: &mut B::Field,
    ) -> bool {
        let Problem { backend, comm, level, .. } = problem;
        level.exchange(x, 1);
        !comm.any(backend.residual(a, b, x, self.multigrid.scratch()).max > 0)
    }

    /// Adds one iteration's change to `x`. Following the connections is dear, so it waits until halving has proved slow.
    pub fn iterate(&mut self, problem: &Problem<B>, a: &Matrix<B>, x: &mut B::Field) -> Result<Iteration> {
        if self.pace.is_slow() && self.multigrid.follow_connections(problem)? {
            // The old directions are not conjugate under the new preconditioner.
            self.rho = 0.0;
        }
        let iteration = self.descend(problem, a, x);
        self.pace.norms.push(iteration.norm);
        Ok(iteration)
    }

    fn descend(&mut self, problem: &Problem<B>, a: &Matrix<B>, x: &mut B::Field) -> Iteration {
        let Problem { backend, comm, level, .. } = problem;
        let (z, rho) = self.multigrid.precondition(level, &mut self.r);
        let rho = comm.sum(rho);
        if self.rho == 0.0 {
            std::mem::swap(&mut self.p, z);
        } else {
            backend.combine(&mut self.p, z, rho / self.rho);
        }
        self.rho = rho;
        level.exchange(&mut self.p, 1);
        let energy = backend.energy(a, &self.p);
        let curvature = comm.sum(energy.sum);
        let largest = comm.max(f64::from_bits(energy.max));
        if rho <= 0.0 || curvature <= 0.0 {
            // Nothing but rounding is left.
            return Iteration { norm: 0.0, correction: 0.0 };
        }
        let alpha = rho / curvature;
        let norm = comm.sum(backend.advance(a, alpha, &self.p, x, &mut self.r)).sqrt();
        Iteration { norm, correction: alpha * largest }
    }
}
