//! The commands that look at a case or a machine, and keep no run.

pub mod bench;
pub mod check;
pub mod conductivity;
pub mod converge;
mod geometry;
