//! The solvers for a case with values in the temperature. Each makes the heat balance linear again at every turn.

mod corrector;
mod explicit;
mod faults;
mod jacobi;
mod picard;
mod surface;
mod system;

pub use self::explicit::NonlinearExplicit;
pub use self::jacobi::NonlinearJacobi;
pub use self::picard::Picard;
