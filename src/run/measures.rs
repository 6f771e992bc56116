//! The summary's measures of the parts, and its energy account. Collective.

use indexmap::IndexMap;

use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::measure::{PartMeasures, measured_parts, part_measures, powers};
use crate::problem::Problem;
use crate::solve::{Accountant, Progress, Statement};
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
    for (boundary, PartMeasures { temperatures, area }) in case.boundaries.iter().zip(measures) {
        parts.boundaries.insert(boundary.name.clone(), BoundaryMeasures { temperatures, area });
    }
    Ok(parts)
}

/// Of a transient run.
pub fn energy<B: Backend>(problem: &Problem<B>, u: &mut B::Field, progress: &Progress) -> Result<Energy> {
    let case = &*problem.case;
    let Statement { stored, mut gained } = match &progress.ledger {
        Some(ledger) => Accountant::new(problem)?.statement(problem, ledger, u, progress.time),
        None => Statement { stored: f64::NAN, gained: vec![f64::NAN; case.boundaries.len() + 1] },
    };
    let reason = if progress.ledger.is_none() {
        Some("the run has diverged, or was resumed from a state that kept no account")
    } else if !gained.iter().any(|gain| gain.is_nan()) {
        None
    } else if case.reactions().next().is_some() {
        Some("only the sum is known of sources and fluxes that depend on T")
    } else {
        Some(
            "explicit steps on a large plate follow several changing flows only if a probe takes an `energy` from the start",
        )
    };
    let sources = gained.pop().unwrap_or_default();
    let boundaries = case.boundaries.iter().map(|boundary| boundary.name.clone()).zip(gained).collect();
    Ok(Energy { stored, sources, boundaries, reason })
}
