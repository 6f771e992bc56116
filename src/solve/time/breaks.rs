//! The moments at which some load jumps or turns a corner. The case lists them, since laying it out needs them too.

pub use crate::case::Breaks;
