//! Opening a ledger, and drawing up the account from it.

use super::{Flows, Ledger, account_of, heaters_by_account, scaled_sources};
use crate::backend::Backend;
use crate::case::{Case, Distribution};
use crate::error::Result;
use crate::grid::Rows;
use crate::grid::sum::Exact;
use crate::operator::Operator;
use crate::problem::Problem;
use crate::solve::time::breaks::Breaks;

/// Heat since the start.
pub struct Statement {
    pub stored: f64,
    /// By account. NaN if it is not known.
    pub gained: Vec<f64>,
}

/// Its methods are collective.
pub struct Accountant {
    flows: Flows,
    /// What each account gains in a second from the constant sources, and from a unit of each scaled one's factor.
    constant: Vec<f64>,
    scaled: Vec<Vec<f64>>,
}

/// What the plate holds, from a datum of its own.
struct Heat {
    whole: f64,
    /// In each account's keepers.
    kept: Vec<f64>,
}

/// The heat of node row `j`, given its temperatures.
fn heat_of_row(operator: &Operator, j: isize, row: &[f64]) -> f64 {
    let case = &*operator.case;
    if operator.properties.is_some() {
        let nodes =
            operator.nodes.line(j).into_iter().flat_map(|line| line.runs()).filter(|(_, node)| node.exists());
        let heats = operator.heats_of_row(j, row);
        return nodes.flat_map(|(run, _)| &heats[run]).sum();
    }
    let mut heat = 0.0;
    operator.for_each_portion(j, |columns, cell, volume| {
        if let Some(material) = cell.material() {
            heat += case.materials[material].capacity * volume * row[columns].iter().sum::<f64>();
        }
    });
    heat
}

fn heat<B: Backend>(problem: &Problem<B>, flows: &Flows, u: &B::Field) -> Heat {
    let Problem { case, comm, backend, operator, .. } = problem;
    let width = operator.nodes.columns.len;
    let in_block = |rows: &Rows, values: &[f64]| {
        let mut sum = Exact::default();
        for (j, row) in rows.clone().zip(values.chunks_exact(width)) {
            sum.add(heat_of_row(operator, j, row));
        }
        sum
    };
    let mut sums = vec![Exact::default(); case.boundaries.len() + 2];
    let whole = sums.len() - 1;
    for sum in problem.map_blocks(u, &operator.rows, 0, in_block) {
        sums[whole].merge(&sum);
    }
    let places: Vec<_> = flows.keepers(operator).map(|(at, _)| at.place).collect();
    for ((at, boundary), temperature) in flows.keepers(operator).zip(backend.gather(u, &places)) {
        sums[boundary].add(operator.heat_at(at.place, temperature));
    }
    if case.is_explicit() {
        // Explicit steps store heat in ballast too. That of a keeper is its boundary's.
        let is_keeper = |(i, j)| places.binary_search_by_key(&(j, i), |&(i, j)| (j, i)).is_ok();
        let irregular = operator.irregular_in(&operator.rows).iter();
        let laden: Vec<_> =
            irregular.filter(|node| node.volume.ballast > 0.0 && !is_keeper(node.place)).collect();
        let temperatures = backend.gather(u, &laden.iter().map(|node| node.place).collect::<Vec<_>>());
        for (node, temperature) in laden.iter().zip(temperatures) {
            sums[whole].add(node.volume.ballast * temperature);
        }
    }
    let mut kept = comm.sums(&sums);
    Heat { whole: kept.pop().unwrap_or_default(), kept }
}

impl Ledger {
    /// That of a run which starts from the field `u`. Collective.
    pub fn open<B: Backend>(problem: &Problem<B>, u: &B::Field) -> Result<Self> {
        let nothing = Statement { stored: 0.0, gained: vec![0.0; problem.case.boundaries.len() + 1] };
        Self::carried_over(problem, u, problem.case.start(), &nothing)
    }

    /// One that goes on from a statement, at a `time` when the field is `u`. Collective.
    pub fn carried_over<B: Backend>(
        problem: &Problem<B>,
        u: &B::Field,
        time: f64,
        so_far: &Statement,
    ) -> Result<Self> {
        let case = &*problem.case;
        let Heat { whole, kept } = heat(problem, &Flows::new(problem)?, u);
        let known = |gained: f64| if gained.is_nan() { 0.0 } else { gained };
        let mut ledger = Self {
            datum: whole - so_far.stored,
            totals: so_far.gained.iter().zip(&kept).map(|(&gained, kept)| known(gained) - kept).collect(),
            doubts: vec![0.0; kept.len()],
            unknown: Vec::new(),
            amounts: vec![0.0; scaled_sources(case).count()],
            since: time,
            sample: None,
        };
        ledger.give_up((0..kept.len()).filter(|&account| so_far.gained[account].is_nan()));
        ledger.give_up(case.reactions().map(|(part, _)| account_of(case, part)));
        Ok(ledger)
    }

    /// Enters the explicit steps since the last sample, which have led to the field `u` at a `time`. Collective.
    pub fn settle<B: Backend>(&mut self, problem: &Problem<B>, flows: &Flows, u: &mut B::Field, time: f64) {
        let Some(sample) = self.sample.as_ref() else { return };
        let mut last = sample.flows.clone();
        if sample.steps > 1 && sample.due < u64::MAX {
            problem.level.exchange(u, 1);
            let t = Breaks::of(&problem.case).just_before(time);
            // The steps may never have needed the loads at their very end.
            last = flows.at(problem, &problem.backend.gather(u, &flows.places), t).unwrap_or(last);
        }
        self.close_sample(&last, time);
        self.sample = None;
    }
}

impl Accountant {
    pub fn new<B: Backend>(problem: &Problem<B>) -> Result<Self> {
        let Problem { case, comm, operator, .. } = problem;
        let flows = Flows::new(problem)?;
        let gains = |sources: &[(usize, Distribution)]| {
            let mut sums = vec![Exact::default(); case.boundaries.len() + 1];
            for (account, heaters) in comm.agree(heaters_by_account(operator, sources))? {
                comm.agree(flows.deposit(problem, &heaters, account, case.start(), &mut sums))?;
            }
            Result::<_>::Ok(comm.sums(&sums))
        };
        let constant = gains(&constant_sources(case))?;
        let scaled = scaled_sources(case)
            .map(|(part, factors)| gains(&[(part, Distribution::Value(factors.in_space))]));
        let scaled = scaled.collect::<Result<_>>()?;
        Ok(Self { flows, constant, scaled })
    }

    /// At a `time` when the field is `u`.
    pub fn statement<B: Backend>(
        &self,
        problem: &Problem<B>,
        ledger: &Ledger,
        u: &mut B::Field,
        time: f64,
    ) -> Statement {
        let mut ledger = ledger.clone();
        ledger.settle(problem, &self.flows, u, time);
        let Heat { whole, kept } = heat(problem, &self.flows, u);
        let gain = |account: usize| {
            let scaled: f64 =
                ledger.amounts.iter().zip(&self.scaled).map(|(amount, gains)| amount * gains[account]).sum();
            (ledger.totals[account] + kept[account]) + self.constant[account] * (time - ledger.since) + scaled
        };
        let mut gained: Vec<f64> = (0..kept.len()).map(gain).collect();
        let stored = whole - ledger.datum;
        let left_over = stored - gained.iter().sum::<f64>();
        let all_doubts: f64 = ledger.doubts.iter().sum();
        match ledger.unknown[..] {
            [] if all_doubts > 0.0 => {
                for (gain, doubt) in gained.iter_mut().zip(&ledger.doubts) {
                    *gain += left_over * (doubt / all_doubts);
                }
            }
            [] => {}
            [only] => gained[only] += left_over,
            _ => {
                for &account in &ledger.unknown {
                    gained[account] = f64::NAN;
                }
            }
        }
        Statement { stored, gained }
    }
}

fn constant_sources(case: &Case) -> Vec<(usize, Distribution)> {
    case.cloned_sources().filter(|(_, source)| !source.varies_in_time()).collect()
}
