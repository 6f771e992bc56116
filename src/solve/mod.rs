//! The solvers. Each only advances the field: the run decides when to look at it, write it or stop.
//!
//! Everything here is collective, and every rank takes the same decisions.

mod bound;
mod effective;
mod energy;
mod linear;
mod nonlinear;
mod progress;
mod relaxation;
mod root;
mod steady;
mod tangent;
mod time;

pub use self::bound::error_bound;
pub use self::effective::{Conductance, MeshKind, conductance};
pub use self::energy::{Accountant, FlowSample, Ledger, Statement, account_of, heaters_by_account};
pub use self::linear::multigrid::{HALO as MULTIGRID_HALO, coarsenings};
pub use self::progress::{Corrections, Kind, Progress, Reference};
use self::relaxation::jacobi::Jacobi;
pub use self::relaxation::rate::sweep_rate;
use self::steady::Steady;
pub use self::time::breaks::Breaks;
pub use self::time::clock::Clock;
use self::time::explicit::Explicit;
use self::time::implicit::Implicit;
pub use self::time::pulses::unresolved_loads;
pub use self::time::stability::{nonlinear_stability_limit, stability_limit};
use crate::backend::Backend;
use crate::error::Result;
use crate::problem::Problem;
use crate::summary::Status;

pub trait Solver<B: Backend> {
    /// Does a short spell of work, ending at iteration `until` at the latest, and at any frame's time.
    fn advance(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
        until: u64,
    ) -> Result<()>;

    /// How the run ends, once there is nothing more to do.
    fn status(&self, problem: &Problem<B>, progress: &Progress) -> Option<Status>;

    /// Has a solver that steps in time take this for its end.
    fn stop_at(&mut self, _time: f64) {}
}

/// The solver that the problem's case asks for, ready to carry on from `u`. `spare` is a field of zeros.
pub fn solver<B: Backend>(
    problem: &Problem<B>,
    u: &mut B::Field,
    spare: B::Field,
    progress: &mut Progress,
) -> Result<Box<dyn Solver<B>>> {
    let has_values_in_temperature = problem.case.has_values_in_temperature();
    Ok(match (&problem.case.time, progress.kind) {
        (None, Kind::Jacobi) if has_values_in_temperature => {
            Box::new(nonlinear::NonlinearJacobi::new(problem, u, spare)?)
        }
        (None, Kind::Jacobi) => Box::new(Jacobi::new(problem, spare)?),
        (None, _) => steady_solver(problem, u, spare, progress)?,
        (Some(time), Kind::Explicit) if has_values_in_temperature => {
            Box::new(nonlinear::NonlinearExplicit::new(problem, time, u, spare, progress)?)
        }
        (Some(time), Kind::Explicit) => Box::new(Explicit::new(problem, time, u, spare, progress)?),
        (Some(time), _) => Box::new(Implicit::new(problem, time, u, spare, progress)?),
    })
}

fn steady_solver<B: Backend>(
    problem: &Problem<B>,
    u: &mut B::Field,
    spare: B::Field,
    progress: &mut Progress,
) -> Result<Box<dyn Solver<B>>> {
    Ok(if problem.case.has_values_in_temperature() {
        Box::new(Steady::nonlinear(problem, u, spare, progress)?)
    } else {
        Box::new(Steady::on_tangents(problem, u, spare, progress)?)
    })
}

/// Takes `u` to the steady state under the loads of the start, and says how that went.
pub fn settle<B: Backend>(problem: &Problem<B>, u: &mut B::Field) -> Result<Status> {
    let mut progress = Progress::new(Kind::Multigrid);
    let mut solver = steady_solver(problem, u, problem.level.field()?, &mut progress)?;
    loop {
        if let Some(status) = solver.status(problem, &progress) {
            return Ok(status);
        }
        problem.comm.agree(problem.team.keep_going())?;
        solver.advance(problem, u, &mut progress, u64::MAX)?;
    }
}
