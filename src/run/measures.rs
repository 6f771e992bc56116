//! The summary's measures of the parts, and its energy account. Collective.

use indexmap::IndexMap;

use crate::backend::Backend;
use crate::base::error::{Error, Result};
use crate::fv::problem::Problem;
use crate::post::{PartMeasures, measured_parts, part_measures, powers};
use crate::solve::{EnergyMeter, Progress, Statement, follows_flows};
use crate::summary::{BoundaryMeasures, Energy, RegionMeasures};

#[derive(Default)]
pub struct Parts {
    pub regions: IndexMap<String, RegionMeasures>,
    pub boundaries: IndexMap<String, BoundaryMeasures>,
}

/// With the loads of time `t`, under which the boundaries have these `flows`.
pub fn parts<B: Backend>(problem: &Problem<B>, u: &mut B::Field, t: f64, flows: &[f64]) -> Result<Parts> {
    let case = &*problem.case;
    let measured = measured_parts(case);
    let regions = &measured[..measured.len() - case.boundaries.len()];
    let powers = match powers(problem, u, t, regions, flows) {
        // The summary warns of that along with the flows.
        Err(Error::Input(_)) => vec![f64::NAN; regions.len()],
        powers => powers?,
    };
    let mut parts = Parts::default();
    let mut measures = part_measures(problem, u, t, &measured).into_iter();
    for (&region, power) in regions.iter().zip(powers) {
        let PartMeasures { temperatures, .. } = measures.next().expect("the regions come first");
        let name = case.regions[region].name.clone().unwrap_or_default();
        parts.regions.insert(name, RegionMeasures { temperatures, power });
    }
    for (boundary, PartMeasures { temperatures, area, .. }) in case.boundaries.iter().zip(measures) {
        parts.boundaries.insert(boundary.name.clone(), BoundaryMeasures { temperatures, area });
    }
    Ok(parts)
}

/// A plate that gains and loses next to nothing has its imbalance measured against this share of the heat that it holds.
const LEAST_TURNOVER: f64 = 1e-4;

/// Of a transient run.
pub fn energy<B: Backend>(problem: &Problem<B>, u: &B::Field, progress: &Progress) -> Result<Energy> {
    let Problem { case, comm, discretisation, .. } = problem;
    let statement = match &progress.energy_account {
        Some(energy_account) => {
            EnergyMeter::new(problem)?.statement(problem, energy_account, u, progress.time)
        }
        None => Statement { stored: f64::NAN, gained: vec![f64::NAN; case.boundaries.len() + 1] },
    };
    let left_over = statement.left_over();
    let Statement { stored, mut gained } = statement;
    let least_capacity =
        case.materials_in_use().map(|material| material.capacity).fold(f64::INFINITY, f64::min);
    let held = least_capacity * comm.sum(discretisation.volume(&problem.pool)) * problem.largest(u);
    let turnover =
        gained.iter().map(|gain| gain.abs()).sum::<f64>().max(stored.abs()).max(LEAST_TURNOVER * held);
    let imbalance = if left_over == 0.0 { 0.0 } else { left_over / turnover };

    let reason = if progress.energy_account.is_none() {
        Some("the run has diverged, or was resumed from a state that kept no account")
    } else if !gained.iter().any(|gain| gain.is_nan()) {
        None
    } else if case.is_explicit() && !follows_flows(case) {
        Some(
            "following the flows that change would slow explicit steps on a large plate; a probe that takes an `energy` asks for it",
        )
    } else {
        Some("these flows were not followed before the run was resumed or changed")
    };
    let sources = gained.pop().unwrap_or_default();
    let boundaries = case.boundaries.iter().map(|boundary| boundary.name.clone()).zip(gained).collect();
    Ok(Energy { stored, sources, boundaries, imbalance, reason })
}
