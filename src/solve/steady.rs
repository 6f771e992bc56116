//! The steady solver by multigrid: K u = b + gain(u).

use crate::backend::Backend;
use crate::error::Result;
use crate::fv::SourceField;
use crate::problem::Problem;
use crate::solve::nonlinear::NonlinearSolver;
use crate::solve::root::RootFinder;
use crate::solve::tangent::TangentSolver;
use crate::solve::{Progress, Solver};
use crate::summary::Status;

/// It builds its hierarchy at once: that is then part of the set-up, which a stop can cut short.
pub struct Steady<B: Backend> {
    finder: Box<dyn RootFinder<B>>,
}

impl<B: Backend> Steady<B> {
    /// For a case whose values do not depend on the temperature.
    pub fn on_tangents(
        problem: &Problem<B>,
        u: &mut B::Field,
        spare: B::Field,
        progress: &mut Progress,
    ) -> Result<Self> {
        let mut solver = TangentSolver::new(problem, spare)?;
        let t = crate::case::Breaks::before_start(&problem.case);
        SourceField::new().fill(problem, &mut solver.b, t)?;
        solver.begin(problem, u, None, 0.0, t, progress.reference)?;
        if solver.ending().is_none() {
            solver.prepare(problem)?;
        }
        progress.residual = Some(solver.residual());
        Ok(Self { finder: Box::new(solver) })
    }

    /// For one whose values do.
    pub fn nonlinear(
        problem: &Problem<B>,
        u: &mut B::Field,
        spare: B::Field,
        progress: &mut Progress,
    ) -> Result<Self> {
        let mut solver = NonlinearSolver::new(problem, spare)?;
        solver.begin(
            problem,
            u,
            0.0,
            crate::case::Breaks::before_start(&problem.case),
            progress.reference,
        )?;
        if solver.ending().is_none() {
            solver.prepare(problem)?;
        }
        progress.residual = Some(solver.residual());
        Ok(Self { finder: Box::new(solver) })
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
        self.finder.iterate(problem, u)?;
        progress.iteration += 1;
        progress.residual = Some(self.finder.residual());
        progress.reference = self.finder.reference();
        Ok(())
    }

    fn status(&self, problem: &Problem<B>, progress: &Progress) -> Option<Status> {
        let ending = self.finder.ending();
        let is_capped = progress.count() >= problem.case.solve.max_iterations;
        if ending.is_none() && is_capped { Some(Status::NotConverged) } else { ending }
    }
}
