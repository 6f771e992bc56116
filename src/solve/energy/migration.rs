//! Taking up the ledger of a state whose steps sampled their flows, and adjusted them to close the account.
//!
//! The account is drawn up once as the release that wrote it would have, and a new ledger goes on from there.

use serde::{Deserialize, Serialize};

use super::{Accountant, Ledger};
use crate::backend::Backend;
use crate::error::Result;
use crate::fv::Constrained;
use crate::problem::Problem;

/// What such a ledger has besides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampledFlows {
    /// For each account, the weight with which it takes up whatever the account fails to close by.
    pub doubts: Vec<f64>,
    /// The time of a sample whose steps have yet to be entered, and its flows.
    pub pending: Option<(f64, Vec<f64>)>,
}

impl Ledger {
    /// The same account as a ledger of today, at a `time` when the field is `u`. Collective.
    pub fn migrated<B: Backend>(mut self, problem: &Problem<B>, u: &B::Field, time: f64) -> Result<Self> {
        let Some(SampledFlows { mut doubts, pending }) = self.sampled.take() else { return Ok(self) };
        if let Some((sampled_at, flows)) = pending {
            for ((total, doubt), flow) in self.totals.iter_mut().zip(&mut doubts).zip(flows) {
                *total += (time - sampled_at) * flow;
                *doubt += ((time - sampled_at) * flow).abs();
            }
        }
        // A lone account that was not followed took up all of it.
        if let [only] = self.unknown[..] {
            self.unknown.clear();
            doubts = (0..doubts.len()).map(|account| f64::from(account == only)).collect();
        }
        // A sheet's face constrained a node as a wall does.
        let constrained = problem.comm.agree(Constrained::new(&problem.operator, 1.0))?;
        let mut statement = Accountant::of(problem, constrained)?.statement(problem, &self, u, time);
        let left_over = statement.left_over();
        let all_doubts: f64 = doubts.iter().sum();
        if all_doubts > 0.0 && left_over.is_finite() {
            for (gained, doubt) in statement.gained.iter_mut().zip(doubts) {
                *gained += left_over * (doubt / all_doubts);
            }
        }
        Self::carried_over(problem, u, time, &statement)
    }
}
