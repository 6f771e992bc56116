//! Relaxation: Jacobi iteration, and the passes of sweeps that it shares with explicit time steps.

pub mod jacobi;
pub mod rate;
pub mod sweeps;
