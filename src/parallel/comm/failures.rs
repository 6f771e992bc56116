//! Agreeing on the failures of many operations in one reduction.

use super::Comm;
use crate::base::error::{Error, Result};

/// The outcomes on this rank of a sequence of operations, which all ranks go through together. A rank carries on after a
/// failure, so the operations must be ones whose failure leaves harmless values behind.
#[derive(Default)]
pub struct Failures {
    noted: usize,
    /// The first failure, with its place in the sequence.
    first: Option<(usize, Error)>,
}

impl Failures {
    /// Not collective.
    pub fn note(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome
            && self.first.is_none()
        {
            self.first = Some((self.noted, error));
        }
        self.noted += 1;
    }

    /// Fails on every rank if any has noted a failure, with the error that `Comm::agree` would have given at once.
    pub fn agree(&self, comm: &Comm) -> Result<()> {
        let earliest = comm.min(self.first.as_ref().map_or(f64::INFINITY, |(place, _)| *place as f64));
        if earliest.is_infinite() {
            return Ok(());
        }
        comm.agree(match &self.first {
            Some((place, error)) if *place as f64 == earliest => Err(error.clone()),
            _ => Ok(()),
        })
    }
}
