//! Solving one stage, σ (H(base + δ) − H(base)) + K (base + δ) = b, for materials that are constant and for those that are not.

use crate::backend::Backend;
use crate::backend::matrix::Matrix;
use crate::error::Result;
use crate::fv::SourceField;
use crate::grid::Place;
use crate::operator::SurfaceNode;
use crate::problem::{FixedNodes, Problem};
use crate::solve::nonlinear::NonlinearSolver;
use crate::solve::root::RootFinder;
use crate::solve::tangent::TangentSolver;
use crate::summary::Status;

/// What a stage is solved with.
pub struct Loads {
    pub sigma: f64,
    pub t: f64,
    /// At the stage's end.
    pub fixed: FixedNodes,
}

pub trait StageSolver<B: Backend> {
    /// Fails if some load has no right value at time `t`, or some property at the field `u`.
    fn try_loads(&mut self, problem: &Problem<B>, u: &B::Field, t: f64) -> Result<()>;
    /// Comes before the first stage of a step from `u`.
    fn begin_step(&mut self, problem: &Problem<B>, u: &B::Field);
    fn begin(&mut self, problem: &Problem<B>, base: &mut B::Field, loads: &Loads) -> Result<()>;
    fn iterate(&mut self, problem: &Problem<B>) -> Result<()>;
    fn ending(&self) -> Option<Status>;
    fn residual(&self) -> f64;
    /// δ.
    fn change(&mut self, problem: &Problem<B>, base: &B::Field) -> &B::Field;
    /// base + δ at some places, which may lie a row beyond those owned.
    fn temperatures(&mut self, problem: &Problem<B>, base: &B::Field, places: &[Place]) -> Vec<f64>;
    /// Moves the `base` on by `gain` · δ. Returns whether the next stage can start from there, in a step from `u`.
    fn end(&mut self, problem: &Problem<B>, base: &mut B::Field, gain: f64, u: &B::Field) -> bool;
}

/// It solves for δ itself, which keeps a small step accurate on a warm plate.
pub struct LinearStages<B: Backend> {
    solver: TangentSolver<B>,
    /// K.
    conduction: Matrix<B>,
    sources: B::Field,
    source_field: SourceField<B>,
    change: B::Field,
}

impl<B: Backend> LinearStages<B> {
    pub fn new(problem: &Problem<B>, spare: B::Field) -> Result<Self> {
        let solver = TangentSolver::new(problem, spare)?;
        let no_leaks = vec![0.0; problem.operator.surface.len()];
        Ok(Self {
            conduction: solver.conduction().matrix(problem, 0.0, &no_leaks)?,
            solver,
            sources: problem.level.field()?,
            source_field: SourceField::new(),
            change: problem.level.field()?,
        })
    }
}

/// Whether extrapolating has cost some radiating node half its kelvin, from which T⁴ cannot bring it back.
fn has_plunged<B: Backend>(problem: &Problem<B>, before: &B::Field, after: &B::Field) -> bool {
    let Problem { case, backend, comm, operator, .. } = problem;
    let radiates = |at: &&SurfaceNode| {
        at.facets.iter().any(|facet| case.boundaries[facet.boundary].condition.radiates())
    };
    let places: Vec<_> = operator.owned_surface().iter().filter(radiates).map(|at| at.place).collect();
    let mut pairs = backend.gather(before, &places).into_iter().zip(backend.gather(after, &places));
    comm.any(pairs.any(|(old, new)| new + case.unit.offset() < 0.5 * (old + case.unit.offset())))
}

impl<B: Backend> StageSolver<B> for LinearStages<B> {
    fn try_loads(&mut self, problem: &Problem<B>, _: &B::Field, t: f64) -> Result<()> {
        self.source_field.fill(problem, &mut self.sources, t)?;
        problem.comm.agree(problem.operator.terms(t)).map(drop)
    }

    fn begin_step(&mut self, _: &Problem<B>, _: &B::Field) {}

    fn begin(&mut self, problem: &Problem<B>, base: &mut B::Field, loads: &Loads) -> Result<()> {
        let Problem { level, backend, .. } = problem;
        self.source_field.fill(problem, &mut self.sources, loads.t)?;
        level.exchange(base, level.shape.halo);
        backend.residual(&self.conduction, &self.sources, base, &mut self.solver.b);
        let before = backend.gather(base, &loads.fixed.places);
        let moves: Vec<f64> =
            loads.fixed.temperatures.iter().zip(before).map(|(new, old)| new - old).collect();
        backend.clear(&mut self.change);
        backend.scatter(&mut self.change, &loads.fixed.places, &moves);
        self.solver.begin(problem, &mut self.change, Some(base), loads.sigma, loads.t, None)
    }

    fn iterate(&mut self, problem: &Problem<B>) -> Result<()> {
        self.solver.iterate(problem, &mut self.change)
    }

    fn ending(&self) -> Option<Status> {
        self.solver.ending()
    }

    fn residual(&self) -> f64 {
        self.solver.residual()
    }

    fn change(&mut self, _: &Problem<B>, _: &B::Field) -> &B::Field {
        &self.change
    }

    fn temperatures(&mut self, problem: &Problem<B>, base: &B::Field, places: &[Place]) -> Vec<f64> {
        let Problem { backend, level, .. } = problem;
        level.exchange(&mut self.change, 1);
        let changes = backend.gather(&self.change, places);
        backend.gather(base, places).into_iter().zip(changes).map(|(base, change)| base + change).collect()
    }

    fn end(&mut self, problem: &Problem<B>, base: &mut B::Field, gain: f64, u: &B::Field) -> bool {
        problem.backend.combine(&mut self.change, base, gain);
        std::mem::swap(&mut self.change, base);
        gain <= 1.0 || !has_plunged(problem, u, base)
    }
}

/// It keeps the base's enthalpy, which is what a stage extrapolates, so that heat is conserved.
pub struct NonlinearStages<B: Backend> {
    solver: NonlinearSolver<B>,
    /// The stage's temperatures. They start as those of the stage before.
    field: B::Field,
    change: B::Field,
}

impl<B: Backend> NonlinearStages<B> {
    pub fn new(problem: &Problem<B>, spare: B::Field) -> Result<Self> {
        let level = &problem.level;
        Ok(Self {
            solver: NonlinearSolver::new(problem, spare)?,
            field: level.field()?,
            change: level.field()?,
        })
    }
}

impl<B: Backend> StageSolver<B> for NonlinearStages<B> {
    fn try_loads(&mut self, problem: &Problem<B>, u: &B::Field, t: f64) -> Result<()> {
        self.begin_step(problem, u);
        self.solver.begin(problem, &mut self.field, 1.0, t, None)
    }

    fn begin_step(&mut self, problem: &Problem<B>, u: &B::Field) {
        problem.backend.copy(&mut self.field, u);
        self.solver.forget_hierarchy();
        self.solver.system.look_at(problem, &mut self.field);
        self.solver.system.linearisation.store_heat(problem, 1.0);
    }

    fn begin(&mut self, problem: &Problem<B>, _: &mut B::Field, loads: &Loads) -> Result<()> {
        loads.fixed.impose(problem, &mut self.field);
        self.solver.begin(problem, &mut self.field, loads.sigma, loads.t, None)
    }

    fn iterate(&mut self, problem: &Problem<B>) -> Result<()> {
        self.solver.iterate(problem, &mut self.field)
    }

    fn ending(&self) -> Option<Status> {
        self.solver.ending()
    }

    fn residual(&self) -> f64 {
        self.solver.residual()
    }

    fn change(&mut self, problem: &Problem<B>, base: &B::Field) -> &B::Field {
        problem.backend.copy(&mut self.change, base);
        problem.backend.combine(&mut self.change, &self.field, -1.0);
        &self.change
    }

    fn temperatures(&mut self, problem: &Problem<B>, _: &B::Field, places: &[Place]) -> Vec<f64> {
        problem.level.exchange(&mut self.field, 1);
        problem.backend.gather(&self.field, places)
    }

    fn end(&mut self, problem: &Problem<B>, base: &mut B::Field, gain: f64, _: &B::Field) -> bool {
        self.solver.system.linearisation.store_heat(problem, gain);
        if gain == 1.0 {
            problem.backend.copy(base, &self.field);
        } else {
            self.change(problem, base);
            problem.backend.combine(&mut self.change, base, gain);
            std::mem::swap(&mut self.change, base);
        }
        true
    }
}
