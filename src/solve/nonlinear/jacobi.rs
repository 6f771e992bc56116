//! Jacobi iteration, with the values that each sweep finds.

use super::surface::Chord;
use super::system::{Setting, System, has_run_away};
use crate::backend::Backend;
use crate::error::Result;
use crate::fv::Update;
use crate::problem::Problem;
use crate::solve::relaxation::jacobi::status;
use crate::solve::{Progress, Solver};
use crate::summary::Status;

const SETTING: Setting = Setting::first(0.0, 0.0, Chord::ToTheGlow);

pub struct NonlinearJacobi<B: Backend> {
    system: System<B>,
    residual: B::Field,
    spare: B::Field,
    ending: Option<Status>,
}

impl<B: Backend> NonlinearJacobi<B> {
    pub fn new(problem: &Problem<B>, u: &mut B::Field, spare: B::Field) -> Result<Self> {
        let mut jacobi =
            Self { system: System::new(problem)?, residual: problem.level.field()?, spare, ending: None };
        jacobi.linearise(problem, u)?;
        Ok(jacobi)
    }

    fn linearise(&mut self, problem: &Problem<B>, u: &mut B::Field) -> Result<()> {
        if !self.system.linearise(problem, u, SETTING)? {
            self.system.explain(problem, u, SETTING.t)?;
            self.ending = Some(Status::Diverged);
        }
        Ok(())
    }
}

impl<B: Backend> Solver<B> for NonlinearJacobi<B> {
    fn advance(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
        _: u64,
    ) -> Result<()> {
        let backend = &problem.backend;
        let matrix = self.system.matrix().clone();
        backend.residual(&matrix, &self.system.b, u, &mut self.residual);
        self.system.linearisation.update(problem, Update::Sweep(&matrix), &self.residual, &mut self.spare);
        drop(matrix);
        std::mem::swap(u, &mut self.spare);
        backend.combine(&mut self.spare, u, -1.0);
        progress.iteration += 1;
        progress.change = Some(problem.largest(&self.spare));
        if has_run_away(problem, problem.largest(u)) {
            self.ending = Some(Status::Diverged);
            return Ok(());
        }
        self.linearise(problem, u)
    }

    fn status(&self, problem: &Problem<B>, progress: &Progress) -> Option<Status> {
        self.ending.or_else(|| status(&problem.case.solve, progress))
    }
}
