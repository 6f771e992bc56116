//! A run's files, as all its ranks write them and resume from them. `output` has their formats.

mod archive;
pub mod record;
pub mod resume;
mod saver;
mod snapshot;
mod stream;
mod task;
mod verify;
pub mod writers;
