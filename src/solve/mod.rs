//! The solvers. Each advances the field in a loop, and shows it to a `Monitor`, which decides when to write it or stop.
//!
//! Everything here is collective, and every rank takes the same decisions.

mod energy;
pub mod linear;
mod monitor;
pub mod nonlinear;
mod progress;
mod relaxation;
mod steady;
mod time;

pub use self::energy::{EnergyAccount, EnergyMeter, SampledFlows, Statement};
pub use self::linear::multigrid::{HALO as MULTIGRID_HALO, coarsenings, line_fields};
pub use self::linear::{factor_bytes, is_factorised};
pub use self::monitor::Monitor;
pub use self::progress::{Corrections, Kind, Progress, Reference};
use self::relaxation::Relaxation;
pub use self::relaxation::sweep_rate;
use self::steady::Steady;
pub use self::steady::settle;
use self::time::{Adaptive, FixedExplicit, FixedImplicit};
pub use self::time::{
    Clock, Pulses, follows_flows, nonlinear_stability_limit, span_of, stability_limit, unresolved_loads,
};
use crate::backend::Backend;
use crate::base::error::Result;
use crate::case::Time;
use crate::fv::problem::Problem;
use crate::summary::Status;

pub trait Solver<B: Backend> {
    /// Advances the field until there is nothing more to do, and says how that ended. It stops at each frame's time to
    /// show the field to the monitor.
    fn run(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
        monitor: &mut dyn Monitor<B>,
    ) -> Result<Status>;

    /// How the run ends, if it is plain that there is nothing more to do.
    fn ending(&self, problem: &Problem<B>, progress: &Progress) -> Option<Status>;

    /// Sets the time at which a transient solver ends.
    fn stop_at(&mut self, _time: f64) {}
}

/// The solver that the problem's case asks for, ready to carry on from `u`. `spare` is a field of zeros.
pub fn solver<B: Backend>(
    problem: &Problem<B>,
    u: &mut B::Field,
    spare: B::Field,
    progress: &mut Progress,
) -> Result<Box<dyn Solver<B>>> {
    let Some(time) = &problem.case.time else {
        return Ok(match progress.kind {
            Kind::Jacobi => Box::new(Relaxation::new(problem, u, spare)?),
            _ => Box::new(Steady::new(problem, u, spare, problem.case.start(), progress)?),
        });
    };
    let time = &Time { step: progress.given_step(&problem.case), ..time.clone() };
    Ok(match (time.step, progress.kind) {
        (None, _) => Box::new(Adaptive::new(problem, time, u, spare, progress)?),
        (Some(_), Kind::Explicit) => Box::new(FixedExplicit::new(problem, time, u, spare, progress)?),
        (Some(_), _) => Box::new(FixedImplicit::new(problem, time, u, spare, progress)?),
    })
}
