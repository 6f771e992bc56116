//! The heat that has come into the plate since the start, by each way in.
//!
//! An *account* is a boundary, or as the last one all the regions' sources. Solvers enter what they must in a `Ledger`.
//! The rest follows when a `Statement` is drawn up, so that steps pay nothing for it:
//!
//! - A source that is a shape times a factor in time gives the shape's total times the factor's integral.
//! - A *keeper* is a node whose temperature a boundary dictates. That boundary supplies whatever the node conducts away,
//!   which is entered, and whatever it stores, which is not.
//! - One account that no solver follows is what the heat in the plate leaves over.

mod flows;
mod sampling;
mod statement;

use serde::{Deserialize, Serialize};

pub use self::flows::{Flows, account_of, heaters_by_account};
pub use self::sampling::FlowSampler;
pub use self::statement::{Accountant, Statement};
use crate::case::{Case, Distribution, Factors};

/// Its numbers are finite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The heat in the plate at the start.
    pub datum: f64,
    /// For each account, the heat entered, less what its keepers had at the start.
    pub totals: Vec<f64>,
    /// For each, a measure of how far that may be off.
    pub doubts: Vec<f64>,
    /// Those that are not followed.
    pub unknown: Vec<usize>,
    /// The integral of each of the `scaled_sources`' factors, and the time from which those and the constant ones count.
    pub amounts: Vec<f64>,
    pub since: f64,
    /// Where explicit steps last looked at the flows.
    pub sample: Option<FlowSample>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlowSample {
    pub time: f64,
    pub flows: Vec<f64>,
    /// The steps that have been taken since.
    pub steps: u64,
    /// The iteration of the next sample, and that of the latest jump in a load.
    pub due: u64,
    pub jumped: u64,
}

/// The parts whose source varies in time by a factor alone.
fn scaled_sources(case: &Case) -> impl Iterator<Item = (usize, Factors)> {
    case.sources().filter_map(|(part, source)| match source {
        Distribution::Value(value) if value.varies_in_time() => Some((part, value.factors()?)),
        _ => None,
    })
}

/// Those whose source changes its shape.
fn moving_sources(case: &Case) -> impl Iterator<Item = (usize, &Distribution)> {
    case.sources().filter(|(_, source)| {
        matches!(source, Distribution::Value(value) if value.varies_in_time() && value.factors().is_none())
    })
}

impl Ledger {
    fn give_up(&mut self, accounts: impl IntoIterator<Item = usize>) {
        self.unknown.extend(accounts);
        self.unknown.sort_unstable();
        self.unknown.dedup();
    }

    /// Enters the steps since the sample, given the `flows` at their end, at some `time`. Each step takes the flows of its
    /// start, which are taken to lie on a line. For one step that is exact.
    fn close_sample(&mut self, flows: &[f64], time: f64) {
        let Some(sample) = self.sample.as_mut().filter(|sample| sample.steps > 0) else { return };
        let duration = time - sample.time;
        let lateness = 0.5 * (sample.steps - 1) as f64 / sample.steps as f64;
        for (account, (first, last)) in sample.flows.iter().zip(flows).enumerate() {
            self.totals[account] += duration * (first + lateness * (last - first));
            self.doubts[account] += duration * lateness * (last - first).abs();
        }
        sample.steps = 0;
    }

    pub fn is_finite(&self) -> bool {
        let flows = self.sample.iter().flat_map(|sample| &sample.flows);
        let mut numbers = self.totals.iter().chain(&self.doubts).chain(&self.amounts).chain(flows);
        self.datum.is_finite() && numbers.all(|number| number.is_finite())
    }
}
