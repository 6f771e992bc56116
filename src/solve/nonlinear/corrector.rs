//! The linear solve that gives one correction of a nonlinear field.

use std::sync::Arc;

use super::system::System;
use crate::backend::Backend;
use crate::backend::matrix::Matrix;
use crate::error::Result;
use crate::problem::Problem;
use crate::solve::linear::cg::{ConjugateGradients, Iteration, Residual};

/// The gauge's residual is cut by this, in so many iterations at most.
const GAUGE_TOLERANCE: f64 = 1e-7;
const GAUGE_ITERATIONS: usize = 50;

/// What Newton's method needs besides.
struct Gauge<B: Backend> {
    field: B::Field,
    /// A right-hand side.
    b: B::Field,
}

pub struct Corrector<B: Backend> {
    gradients: ConjugateGradients<B>,
    /// The matrix that the multigrid hierarchy was built from.
    built: Option<Arc<Matrix<B>>>,
    gauge: Option<Gauge<B>>,
    /// Whether that matrix is Newton's, and is the one being solved.
    is_gauged: bool,
    pub correction: B::Field,
}

impl<B: Backend> Corrector<B> {
    pub fn new(problem: &Problem<B>, spare: B::Field) -> Result<Self> {
        let gradients = ConjugateGradients::new(problem, spare)?;
        Ok(Self { gradients, built: None, gauge: None, is_gauged: false, correction: problem.level.field()? })
    }

    /// Has the next solve build its own hierarchy.
    pub fn forget_hierarchy(&mut self, system: &mut System<B>) {
        self.gradients.forget();
        self.is_gauged = false;
        if let Some(built) = self.built.take() {
            system.linearisation.give_back(built);
        }
    }

    fn build(&mut self, problem: &Problem<B>, system: &mut System<B>, matrix: Arc<Matrix<B>>) -> Result<()> {
        self.forget_hierarchy(system);
        self.gradients.build(problem, matrix.clone())?;
        self.built = Some(matrix);
        Ok(())
    }

    /// Starts a solve for the correction of `u`, at which the system is linear. Gives the true residual.
    pub fn restart(&mut self, problem: &Problem<B>, system: &mut System<B>, u: &mut B::Field) -> Residual {
        if self.is_gauged {
            self.forget_hierarchy(system);
        }
        problem.backend.clear(&mut self.correction);
        self.gradients.restart(problem, system.matrix(), &system.b, u)
    }

    pub fn is_fresh(&self) -> bool {
        self.gradients.is_fresh()
    }

    /// Readies a fresh solve with the system's own matrix. The hierarchy is kept while it still suits that.
    pub fn prepare_picard(&mut self, problem: &Problem<B>, system: &mut System<B>) -> Result<()> {
        let matrix = system.matrix().clone();
        if let Some(built) = &self.built
            && !(system.is_matrix_new
                && problem.comm.any(system.linearisation.has_drifted(problem, built, &matrix)))
        {
            return Ok(());
        }
        self.build(problem, system, matrix)
    }

    /// Readies a fresh solve with Newton's matrix.
    pub fn prepare_newton(
        &mut self,
        problem: &Problem<B>,
        system: &mut System<B>,
        u: &B::Field,
    ) -> Result<()> {
        let Problem { backend, comm, level, .. } = problem;
        let Gauge { mut field, mut b } = match self.gauge.take() {
            Some(gauge) => gauge,
            None => Gauge { field: level.field()?, b: level.field()? },
        };
        let plain = system.matrix().clone();
        let matrix =
            Arc::new(comm.agree(system.linearisation.gauge_system(problem, plain.links.clone(), &mut b))?);
        self.build(problem, system, matrix.clone())?;
        backend.clear(&mut field);
        let first = self.gradients.restart(problem, &matrix, &b, &mut field).norm;
        for _ in 0..GAUGE_ITERATIONS {
            if self.gradients.iterate(problem, &matrix, &mut field)?.norm <= GAUGE_TOLERANCE * first {
                break;
            }
        }
        drop(matrix);
        level.exchange(&mut field, level.shape.halo);

        let matrix = Arc::new(comm.agree(system.linearisation.gauged(problem, &plain, &field))?);
        self.build(problem, system, matrix.clone())?;
        backend.residual(&plain, &system.b, u, &mut b);
        self.gradients.restart(problem, &matrix, &b, &mut self.correction);
        self.gauge = Some(Gauge { field, b });
        self.is_gauged = true;
        Ok(())
    }

    pub fn iterate(&mut self, problem: &Problem<B>, system: &System<B>) -> Result<Iteration> {
        let matrix = match &self.built {
            Some(built) if self.is_gauged => built,
            _ => system.matrix(),
        };
        self.gradients.iterate(problem, matrix, &mut self.correction)
    }

    /// Ends a solve, and leaves the `correction` in degrees.
    pub fn finish(&mut self, problem: &Problem<B>, system: &mut System<B>) -> Result<()> {
        if !self.is_gauged {
            return Ok(());
        }
        let gauge = self.gauge.as_ref().expect("a gauged solve has a gauge");
        let plain = system.matrix().clone();
        problem.comm.agree(system.linearisation.ungauge(problem, &plain, &gauge.field, &mut self.correction))
    }
}
