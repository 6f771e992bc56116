//! The solvers for a case with values in the temperature. Each makes the heat balance linear again after each correction.

mod corrector;
mod explicit;
mod faults;
mod iteration;
mod jacobi;
mod surface;
mod system;

pub use self::explicit::NonlinearExplicit;
pub use self::iteration::NonlinearSolver;
pub use self::jacobi::NonlinearJacobi;
