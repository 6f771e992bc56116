//! Solving A x = b, where A = σC + K + leaks and the materials stay as they are.

pub mod cg;
pub mod cholesky;
pub mod multigrid;

use std::sync::Arc;

use crate::backend::Backend;
use crate::backend::matrix::Matrix;
use crate::error::Result;
use crate::fv::Conduction;
use crate::problem::Problem;
use crate::solve::linear::cg::{ConjugateGradients, Iteration, Residual};

/// What may change in the matrix.
#[derive(Clone, PartialEq)]
pub struct Diagonal {
    pub sigma: f64,
    /// One for each node of the surface.
    pub leaks: Vec<f64>,
}

pub struct LinearSolver<B: Backend> {
    pub conduction: Conduction<B>,
    matrix: Option<(Diagonal, Arc<Matrix<B>>)>,
    gradients: ConjugateGradients<B>,
    /// What the multigrid hierarchy was built for.
    built: Option<Diagonal>,
}

/// A number rounded to two bits.
fn coarsely(number: f64) -> f64 {
    f64::from_bits((number.to_bits() + (1 << 50)) & !((1 << 51) - 1))
}

impl<B: Backend> LinearSolver<B> {
    /// `spare` is any field.
    pub fn new(problem: &Problem<B>, spare: B::Field) -> Result<Self> {
        let conduction = Conduction::new(problem)?;
        Ok(Self {
            conduction,
            matrix: None,
            gradients: ConjugateGradients::new(problem, spare)?,
            built: None,
        })
    }

    /// Starts afresh from `x`.
    pub fn restart(
        &mut self,
        problem: &Problem<B>,
        wanted: Diagonal,
        b: &B::Field,
        x: &mut B::Field,
    ) -> Result<Residual> {
        if problem.comm.any(self.matrix.as_ref().is_none_or(|(diagonal, _)| *diagonal != wanted)) {
            self.matrix = None;
            let matrix = self.conduction.matrix(problem, wanted.sigma, &wanted.leaks)?;
            self.matrix = Some((wanted, Arc::new(matrix)));
        }
        let (_, a) = self.matrix.as_ref().expect("it has just been made");
        Ok(self.gradients.restart(problem, a, b, x))
    }

    /// Whether every node's true residual is at rounding level. The iteration is not disturbed.
    pub fn is_at_rounding(&mut self, problem: &Problem<B>, b: &B::Field, x: &mut B::Field) -> bool {
        let (_, a) = self.matrix.as_ref().expect("restart comes first");
        self.gradients.is_at_rounding(problem, a, b, x)
    }

    /// Builds the hierarchy unless it fits the matrix already. Leaks that move, and the σ of steps that choose their
    /// length, are rounded coarsely for it: it is then seldom rebuilt, yet depends on nothing but the present state.
    pub fn prepare(&mut self, problem: &Problem<B>) -> Result<()> {
        let (exact, matrix) = self.matrix.as_ref().expect("restart comes first");
        let leaks_move = problem.case.boundaries.iter().any(|boundary| boundary.condition.leak_varies());
        let sigma_moves = problem.case.is_adaptive();
        let mut wanted = exact.clone();
        if leaks_move {
            wanted.leaks = exact.leaks.iter().copied().map(coarsely).collect();
        }
        if sigma_moves {
            wanted.sigma = coarsely(exact.sigma);
        }
        if !problem.comm.any(self.built.as_ref() != Some(&wanted)) {
            return Ok(());
        }
        self.built = None;
        self.gradients.forget();
        let finest = if leaks_move || sigma_moves {
            Arc::new(self.conduction.matrix(problem, wanted.sigma, &wanted.leaks)?)
        } else {
            matrix.clone()
        };
        self.gradients.build(problem, finest)?;
        self.built = Some(wanted);
        Ok(())
    }

    pub fn iterate(&mut self, problem: &Problem<B>, x: &mut B::Field) -> Result<Iteration> {
        if self.gradients.is_fresh() {
            self.prepare(problem)?;
        }
        let (_, a) = self.matrix.as_ref().expect("restart comes first");
        self.gradients.iterate(problem, a, x)
    }
}
