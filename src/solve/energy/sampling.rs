//! Following the flows through explicit steps, which come many to a pass.
//!
//! Only a small plate can afford to stop for them. It looks at every step at first, and after that at steps that grow apart
//! as the latest jump recedes. Where a sample falls depends on the case alone.

use super::{FlowSample, Flows, Ledger, moving_sources};
use crate::backend::Backend;
use crate::case::{Distribution, Target};
use crate::error::Result;
use crate::problem::Problem;
use crate::solve::Progress;
use crate::solve::time::breaks::Breaks;
use crate::solve::time::clock::Steps;

/// The most nodes, and of those the most that the host must look at, on a plate that is followed unasked.
const MOST_NODES: usize = 1 << 18;
const MOST_LOOKED_AT: u64 = 1 << 15;
/// The first steps, each of which has a sample.
const FIRST_STEPS: u64 = 960;
/// The most steps between two samples, and the most as a share of those since a jump.
const LONGEST: u64 = 96;
const AGE_SHARE: u64 = 8;

#[derive(PartialEq)]
enum Cadence {
    /// Only the flows that stay as they are can be entered.
    Once,
    Thinning,
    EveryStep,
}

/// Its methods are collective.
pub struct FlowSampler {
    flows: Flows,
    cadence: Cadence,
    /// Those of the loads that the flows take in.
    breaks: Breaks,
}

impl FlowSampler {
    pub fn new<B: Backend>(problem: &Problem<B>, progress: &mut Progress) -> Result<Self> {
        let Problem { case, comm, operator, .. } = problem;
        let flows = Flows::new(problem)?;
        let changing = flows.changing_accounts(problem);
        let nodes = case.grid.x.nodes * case.grid.y.nodes;
        let surface = comm.count(operator.owned_surface().len() as u64);
        let looked_at = if flows.has_moving_sources() { nodes as u64 } else { surface };
        let is_small = nodes <= MOST_NODES && looked_at <= MOST_LOOKED_AT;
        let is_asked_for = case.probes.iter().any(|probe| matches!(probe.target, Target::Energy(_)));
        let cadence = if case.has_values_in_temperature() {
            Cadence::EveryStep
        } else if changing.len() > 1 && (is_small || is_asked_for) {
            Cadence::Thinning
        } else {
            Cadence::Once
        };
        if let Some(ledger) = &mut progress.ledger
            && cadence == Cadence::Once
        {
            ledger.give_up(changing);
        }
        let moving = moving_sources(case).filter_map(|(_, source)| match source {
            Distribution::Value(value) => Some(value),
            Distribution::Dataset(_) => None,
        });
        let on_boundaries = case.boundaries.iter().flat_map(|boundary| boundary.condition.values());
        let breaks = Breaks::among(case, on_boundaries.chain(moving).filter(|value| value.varies_in_time()));
        Ok(Self { flows, cadence, breaks })
    }

    fn flows_at<B: Backend>(&self, problem: &Problem<B>, u: &mut B::Field, t: f64) -> Result<Vec<f64>> {
        problem.level.exchange(u, 1);
        self.flows.at(problem, &problem.backend.gather(u, &self.flows.places), t)
    }

    /// Enters the steps that lead up to a jump, before any fixed node has followed it.
    pub fn meet_jump<B: Backend>(
        &self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
    ) -> Result<()> {
        let Some(ledger) = &mut progress.ledger else { return Ok(()) };
        if self.cadence == Cadence::Once || !self.breaks.jumps_at(progress.time) {
            return Ok(());
        }
        if ledger.sample.as_ref().is_some_and(|sample| sample.steps > 0) {
            let flows = self.flows_at(problem, u, self.breaks.just_before(progress.time))?;
            ledger.close_sample(&flows, progress.time);
        }
        if let Some(sample) = &mut ledger.sample {
            sample.due = progress.iteration;
            sample.jumped = progress.iteration;
        }
        Ok(())
    }

    /// Takes a sample if one is due, before steps whose loads start at time `t`.
    pub fn look<B: Backend>(
        &self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
        t: f64,
    ) -> Result<()> {
        let Progress { ledger: Some(ledger), iteration, time, .. } = progress else { return Ok(()) };
        let is_due = |sample: &FlowSample| {
            sample.due <= *iteration || (sample.due == u64::MAX && self.cadence != Cadence::Once)
        };
        if !ledger.sample.as_ref().is_none_or(is_due) {
            return Ok(());
        }
        let flows = self.flows_at(problem, u, t)?;
        ledger.close_sample(&flows, *time);
        let jumped = ledger.sample.as_ref().map_or(*iteration, |sample| sample.jumped);
        ledger.sample =
            Some(FlowSample { time: *time, flows, steps: 0, due: self.next(*iteration, jumped), jumped });
        Ok(())
    }

    /// The iteration of the sample that follows one.
    fn next(&self, iteration: u64, jumped: u64) -> u64 {
        match self.cadence {
            Cadence::Once => u64::MAX,
            Cadence::Thinning if iteration >= FIRST_STEPS => {
                let interval = ((iteration - jumped) / AGE_SHARE).max(1);
                (iteration + interval).min((iteration + 1).next_multiple_of(LONGEST))
            }
            _ => iteration + 1,
        }
    }

    /// The most steps that may be taken before the next look. Not collective.
    pub fn room(progress: &Progress) -> u64 {
        let sample = progress.ledger.as_ref().and_then(|ledger| ledger.sample.as_ref());
        sample.map_or(u64::MAX, |sample| sample.due - progress.iteration)
    }

    /// Takes note of some steps, each in 2^`halvings` parts. Not collective.
    pub fn passed(&self, ledger: &mut Option<Ledger>, steps: &Steps, halvings: u32) {
        let Some(ledger) = ledger else { return };
        let parts = steps.count << halvings;
        if let Some(sample) = &mut ledger.sample {
            sample.steps += parts;
        }
        if self.flows.has_factors() {
            let length = steps.length / (1_u64 << halvings) as f64;
            for part in 0..parts {
                self.flows.enter_factors(ledger, steps.time_after(part, halvings), length);
            }
        }
    }
}
