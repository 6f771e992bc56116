//! Tests of the real program, as users run it.

mod bound;
mod gpu;
mod order;
mod physics;
mod published;
mod random;
mod reference;
mod sameness;
mod solvers;
mod support;
