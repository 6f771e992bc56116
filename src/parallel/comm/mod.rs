//! The only MPI calls. One process alone is a `Comm` with no neighbours.
//!
//! Every method is collective, and must be called by all ranks in the same order, unless it says otherwise.

mod failures;
mod launcher;
mod message;
mod nonblocking;
#[cfg_attr(not(feature = "mpi"), path = "no_world.rs")]
mod world;

use std::cell::Cell;
use std::time::Instant;

use bytemuck::Pod;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::failures::Failures;
pub use self::launcher::is_first_rank;
#[cfg(feature = "python")]
pub use self::launcher::is_launched;
use self::message::Combination;
#[cfg(feature = "python")]
pub use self::message::HostCommunicator;
pub use self::message::Message;
use self::world::World;
pub use self::world::library;
use crate::base::error::{Error, Result};
use crate::base::grid::reproducible_sum::Exact;

pub struct Comm {
    world: Option<World>,
    pub rank: usize,
    pub size: usize,
    /// Seconds spent waiting for halos.
    pub waiting: Cell<f64>,
    /// Seconds spent in reductions, which includes waiting for slower ranks.
    pub reducing: Cell<f64>,
}

fn timed<R>(clock: &Cell<f64>, work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    clock.set(clock.get() + start.elapsed().as_secs_f64());
    result
}

impl Drop for Comm {
    fn drop(&mut self) {
        if let Some(world) = self.world.take() {
            world.leave();
        }
    }
}

impl Comm {
    /// Every process that the launcher started.
    pub fn world() -> Result<Self> {
        Ok(World::of_launcher()?.map_or_else(Self::alone, Self::over))
    }

    /// The ranks of a communicator that the program around us has made.
    #[cfg(feature = "python")]
    pub fn borrow(borrowed: &HostCommunicator) -> Result<Self> {
        World::of_host(borrowed).map(Self::over)
    }

    /// Whether the program around us has finalised the MPI that this needs. Not collective.
    #[cfg(feature = "python")]
    pub fn has_ended(&self) -> bool {
        self.world.as_ref().is_some_and(World::has_ended)
    }

    fn over(world: World) -> Self {
        let mut comm = Self::alone();
        comm.rank = world.rank();
        comm.size = world.size();
        comm.world = Some(world);
        comm
    }

    pub fn alone() -> Self {
        Self { world: None, rank: 0, size: 1, waiting: Cell::default(), reducing: Cell::default() }
    }

    pub fn is_root(&self) -> bool {
        self.rank == 0
    }

    /// Whether a rank may have helper threads. Not collective.
    pub fn allows_threads(&self) -> bool {
        self.world.as_ref().is_none_or(World::allows_threads)
    }

    fn reduce(&self, values: &mut [i64], combination: Combination) {
        if let Some(world) = &self.world {
            timed(&self.reducing, || world.reduce(values, combination));
        }
    }

    pub fn count(&self, mine: u64) -> u64 {
        let mut total = [mine.cast_signed()];
        self.reduce(&mut total, Combination::Sum);
        total[0].cast_unsigned()
    }

    pub fn sums(&self, mine: &[Exact]) -> Vec<f64> {
        let mut digits: Vec<_> = mine.iter().map(|sum| sum.0).collect();
        self.reduce(digits.as_flattened_mut(), Combination::Sum);
        digits.into_iter().map(|digits| Exact(digits).value()).collect()
    }

    pub fn sum(&self, mine: Exact) -> f64 {
        self.sums(&[mine])[0]
    }

    /// A sum and the largest of some `size_bits`, in one reduction. Each rank's size has a place of its own in the message,
    /// where the others put zeros, so that adding the messages gathers the sizes.
    pub fn sum_and_largest(&self, sum: Exact, size: u64) -> [f64; 2] {
        let mut message = sum.0.to_vec();
        let digits = message.len();
        message.resize(digits + self.size, 0);
        message[digits + self.rank] = size.cast_signed();
        self.reduce(&mut message, Combination::Sum);

        let mut total = Exact::default();
        total.0.copy_from_slice(&message[..digits]);
        let largest = message[digits..].iter().fold(0, |largest, size| size.cast_unsigned().max(largest));
        [total.value(), f64::from_bits(largest)]
    }

    /// The largest of each value over the ranks. A NaN wins.
    pub fn maxima<const N: usize>(&self, mine: [f64; N]) -> [f64; N] {
        // Flipping all but the sign of a negative double makes doubles order as integers do.
        let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        let mut keys =
            mine.map(|value| flip(if value.is_nan() { f64::NAN.abs() } else { value }.to_bits() as i64));
        self.reduce(&mut keys, Combination::Max);
        keys.map(|key| f64::from_bits(flip(key) as u64))
    }

    pub fn max(&self, mine: f64) -> f64 {
        self.maxima([mine])[0]
    }

    pub fn min(&self, mine: f64) -> f64 {
        -self.max(-mine)
    }

    pub fn any(&self, mine: bool) -> bool {
        self.count(mine.into()) > 0
    }

    /// For each of some conditions, whether it holds on any rank.
    pub fn any_of<const N: usize>(&self, mine: [bool; N]) -> [bool; N] {
        let mut flags = mine.map(i64::from);
        self.reduce(&mut flags, Combination::Max);
        flags.map(|flag| flag > 0)
    }

    /// Every rank's values, one after the other. For small amounts.
    pub fn concatenate<T: Pod>(&self, mine: &[T]) -> Vec<T> {
        let Some(world) = &self.world else { return mine.to_vec() };
        let bytes = timed(&self.reducing, || world.concatenate(bytemuck::cast_slice(mine)));
        let mut all = vec![T::zeroed(); bytes.len() / size_of::<T>()];
        bytemuck::cast_slice_mut(&mut all).copy_from_slice(&bytes);
        all
    }

    /// Every rank's value, by rank. It travels as JSON, so its numbers must be finite.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, mine: &T) -> Vec<T> {
        let mut text = serde_json::to_vec(mine).expect("plain data serialises");
        text.push(b'\n');
        let all = self.concatenate(&text);
        let values = serde_json::Deserializer::from_slice(&all).into_iter();
        values.map(|value| value.expect("every rank runs the same program")).collect()
    }

    /// Fails on every rank, with the lowest failing rank's error, if it failed on any.
    pub fn agree<T>(&self, mine: Result<T>) -> Result<T> {
        self.agree_on_failure(mine.as_ref().err()).and(mine)
    }

    fn agree_on_failure(&self, mine: Option<&Error>) -> Result<()> {
        if !self.any(mine.is_some()) {
            return Ok(());
        }
        let errors = self.gather(&mine.cloned());
        Err(errors.into_iter().flatten().next().expect("some rank has failed"))
    }

    /// Every rank's value, by rank, or else the lowest failing rank's error.
    pub fn gather_agreed<T: Serialize + DeserializeOwned>(&self, mine: Result<T>) -> Result<Vec<T>> {
        self.gather(&mine).into_iter().collect()
    }

    /// Does `work` on the root alone and tells every rank how it went.
    pub fn on_root<T: Serialize + DeserializeOwned>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mine = if self.is_root() { Some(work()) } else { None };
        self.gather(&mine).swap_remove(0).expect("the root did the work")
    }

    /// Sends to the root, and returns once it has begun to receive. Not collective.
    pub fn send_to_root(&self, values: &[f64]) {
        if let Some(world) = &self.world {
            world.send_to_root(values);
        }
    }

    /// Receives one `send_to_root`. Not collective.
    pub fn receive_from(&self, rank: usize, values: &mut [f64]) {
        if let Some(world) = &self.world {
            world.receive_from(rank, values);
        }
    }
}
