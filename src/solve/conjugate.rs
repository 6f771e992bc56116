//! Conjugate gradients on A x = b, where A = σC + K + leaks, with a V-cycle as the preconditioner.

use super::multigrid::Multigrid;
use crate::backend::Backend;
use crate::error::Result;
use crate::problem::Problem;
use crate::stencil::Equation;

/// The sizes of a residual, over all ranks.
#[derive(Clone, Copy)]
pub struct Residual {
    pub norm: f64,
    /// The largest entry that is above its node's rounding level.
    pub rough: f64,
}

/// Sigma, and the leak of each surface node.
type Coefficients = (f64, Vec<f64>);

pub struct ConjugateGradients<'a, B: Backend> {
    problem: &'a Problem<'a, B>,
    matrix: Option<(Coefficients, B::Matrix)>,
    multigrid: Multigrid<'a, B>,
    /// What the multigrid hierarchy was built for.
    built: Option<Coefficients>,
    r: B::Field,
    p: B::Field,
    /// The last r · z, or zero before the first iteration.
    rho: f64,
}

impl<'a, B: Backend> ConjugateGradients<'a, B> {
    /// `r` is any field, which will hold the residual.
    pub fn new(problem: &'a Problem<B>, r: B::Field) -> Result<Self> {
        let p = problem.level.field()?;
        Ok(Self { problem, matrix: None, multigrid: Multigrid::new(problem)?, built: None, r, p, rho: 0.0 })
    }

    /// Starts afresh from `x`, with one of `leaks` for each surface node.
    pub fn restart(&mut self, sigma: f64, leaks: Vec<f64>, b: &B::Field, x: &mut B::Field) -> Residual {
        let Problem { backend, comm, level, operator, .. } = self.problem;
        let wanted = (sigma, leaks);
        let kept = self.matrix.take().filter(|(coefficients, _)| *coefficients == wanted);
        let matrix = kept.map_or_else(
            || backend.matrix(&operator.stencils(sigma, &wanted.1).map(Equation::new)),
            |kept| kept.1,
        );
        level.exchange(x, 1);
        let residual = backend.residual(&matrix, b, x, &mut self.r);
        (self.matrix, self.rho) = (Some((wanted, matrix)), 0.0);
        Residual { norm: comm.sum(residual.sum).sqrt(), rough: comm.max(f64::from_bits(residual.max)) }
    }

    /// Whether every node's true residual is at rounding level. The iteration is not disturbed.
    pub fn is_at_rounding(&mut self, b: &B::Field, x: &mut B::Field) -> bool {
        let Problem { backend, comm, level, .. } = self.problem;
        let (_, a) = self.matrix.as_ref().expect("restart comes first");
        level.exchange(x, 1);
        !comm.any(backend.residual(a, b, x, self.multigrid.scratch()).max > 0)
    }

    /// Builds the hierarchy unless it fits the matrix already. Leaks that move are rounded coarsely for it:
    /// it is then seldom rebuilt, yet depends on nothing but the present state.
    fn prepare(&mut self) {
        let Problem { case, comm, operator, .. } = self.problem;
        let Some(((sigma, leaks), _)) = &self.matrix else { return };
        let moving = case.boundaries.iter().any(|boundary| boundary.condition.leak_varies());
        let two_bits = |leak: f64| f64::from_bits((leak.to_bits() + (1 << 50)) & !((1 << 51) - 1));
        let wanted = (
            *sigma,
            leaks.iter().map(|&leak| if moving { two_bits(leak) } else { leak }).collect::<Vec<_>>(),
        );
        if comm.any(self.built.as_ref() != Some(&wanted)) {
            self.multigrid.build(operator.stencils(wanted.0, &wanted.1));
            self.built = Some(wanted);
        }
    }

    /// One iteration. Gives the 2-norm of the residual as the recurrence has it, and the largest correction.
    pub fn iterate(&mut self, x: &mut B::Field) -> (f64, f64) {
        let Problem { backend, comm, level, .. } = self.problem;
        if self.rho == 0.0 {
            self.prepare();
        }
        let (_, a) = self.matrix.as_ref().expect("restart comes first");
        let (z, rho) = self.multigrid.precondition(&mut self.r);
        let rho = comm.sum(rho);
        if self.rho == 0.0 {
            std::mem::swap(&mut self.p, z);
        } else {
            backend.combine(&mut self.p, z, rho / self.rho);
        }
        self.rho = rho;
        level.exchange(&mut self.p, 1);
        let energy = backend.energy(a, &self.p);
        let (curvature, largest) = (comm.sum(energy.sum), comm.max(f64::from_bits(energy.max)));
        if rho <= 0.0 || curvature <= 0.0 {
            // Nothing but rounding is left.
            return (0.0, 0.0);
        }
        let alpha = rho / curvature;
        (comm.sum(backend.advance(a, alpha, &self.p, x, &mut self.r)).sqrt(), alpha * largest)
    }
}
