//! The steady solver by multigrid: K u = b + gain(u).

use super::newton::Newton;
use super::nonlinear::Picard;
use super::root::RootFinder;
use super::{Progress, Solver};
use crate::assembly::SourceField;
use crate::backend::Backend;
use crate::error::Result;
use crate::problem::Problem;
use crate::summary::Status;

/// It builds its hierarchy at once: that is then part of the set-up, which a stop can cut short.
pub struct Steady<B: Backend> {
    finder: Box<dyn RootFinder<B>>,
}

impl<B: Backend> Steady<B> {
    /// For a case whose values do not depend on the temperature.
    pub fn by_newton(
        problem: &Problem<B>,
        u: &mut B::Field,
        spare: B::Field,
        progress: &mut Progress,
    ) -> Result<Self> {
        let mut newton = Newton::new(problem, spare)?;
        let t = problem.case.start();
        SourceField::new().fill(problem, &mut newton.b, t)?;
        newton.begin(problem, u, None, 0.0, t, progress.reference)?;
        if newton.ending().is_none() {
            newton.prepare(problem)?;
        }
        progress.residual = Some(newton.residual());
        Ok(Self { finder: Box::new(newton) })
    }

    /// For one whose values do.
    pub fn by_picard(
        problem: &Problem<B>,
        u: &mut B::Field,
        spare: B::Field,
        progress: &mut Progress,
    ) -> Result<Self> {
        let mut picard = Picard::new(problem, spare)?;
        picard.begin(problem, u, 0.0, problem.case.start(), progress.reference)?;
        if picard.ending().is_none() {
            picard.prepare(problem)?;
        }
        progress.residual = Some(picard.residual());
        Ok(Self { finder: Box::new(picard) })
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
