//! What stands in for `world` in a build without MPI, where every process is alone.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::time::Duration;

use super::launcher;
#[cfg(feature = "python")]
use super::message::HostCommunicator;
use super::message::{Arrival, Combination, Mail};
use crate::base::error::{Error, Result};

pub fn library() -> String {
    "none".into()
}

/// It has no values, so that no method of one is ever called.
pub enum World {}

impl World {
    /// Refuses a launcher: each of its processes would solve the whole case, and write the same files.
    pub fn of_launcher() -> Result<Option<Self>> {
        let Some(launch) = launcher::detect() else { return Ok(None) };
        if launch.rank != 0 {
            // A launcher ends the job when any process fails, and only the first one says why.
            std::thread::sleep(Duration::from_secs(1));
        }
        let count = launch.size.map_or("several".to_owned(), |size| size.to_string());
        Err(Error::Machine(format!(
            "a launcher started {count} processes, but this heatwright was built without MPI; start it \
             without the launcher, or build it with the Cargo feature `mpi`"
        )))
    }

    #[cfg(feature = "python")]
    pub fn of_host(_: &HostCommunicator) -> Result<Self> {
        Err(Error::Machine(
            "this heatwright was built without MPI, so it cannot use a communicator of several ranks; \
             build it with the Cargo feature `mpi`"
                .into(),
        ))
    }

    pub fn rank(&self) -> usize {
        match *self {}
    }

    pub fn size(&self) -> usize {
        match *self {}
    }

    pub fn allows_threads(&self) -> bool {
        match *self {}
    }

    #[cfg(feature = "python")]
    pub fn has_ended(&self) -> bool {
        match *self {}
    }

    pub fn leave(self) {}

    pub fn reduce(&self, _: &mut [i64], _: Combination) {}

    pub fn concatenate(&self, _: &[u8]) -> Vec<u8> {
        match *self {}
    }

    pub fn send_to_root(&self, _: &[f64]) {}

    pub fn receive_from(&self, _: usize, _: &mut [f64]) {}

    pub fn post<'a>(&self, _: Mail<'a>, _: impl FnOnce(Requests<'a, '_>)) {}
}

/// There are never any.
#[derive(Default)]
pub struct Requests<'a, 's>(PhantomData<&'s &'a ()>);

impl<'a> Requests<'a, '_> {
    pub fn test(&mut self, _: &mut VecDeque<Arrival<'a>>) {}

    pub fn are_through(&self) -> bool {
        true
    }

    pub fn has_receives(&self) -> bool {
        false
    }

    pub fn wait(self) {}
}
