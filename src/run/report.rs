//! The summary of a run that has ended. Collective.

use indexmap::IndexMap;

use super::lookout::{Limits, Lookout};
use super::machine::Machine;
use super::measures::{Parts, energy, parts};
use super::solution::Solution;
use crate::backend::Backend;
use crate::case::Case;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::grid::partition::Partition;
use crate::measure::{Balance, Probes, balance, is_still, temperatures};
use crate::problem::Problem;
use crate::solve::{Breaks, Kind, Progress, error_bound};
use crate::summary::{Rank, Seconds, Status, Summary, Temperatures};

/// An imbalance above this gets a warning.
const IMBALANCED: f64 = 0.01;

/// The sweeps or multigrid iterations of all starts.
pub fn iterations(progress: &Progress) -> u64 {
    if progress.kind.is_transient() { progress.inner } else { progress.iteration }
}

/// `writing` is the seconds that this rank has spent on files.
pub fn summarise<B: Backend>(
    solution: &mut Solution<B>,
    probes: &mut Probes,
    machine: &Machine,
    limits: &Limits,
    mut status: Status,
    writing: f64,
) -> Result<Summary> {
    let Solution { problem, u, progress, seconds, began, .. } = solution;
    let Problem { case, comm, backend, team, .. } = &**problem;
    let is_bounded = case.solve.error_bound
        && case.time.is_none()
        && !matches!(status, Status::Diverged | Status::Interrupted);
    let mut warnings = Vec::new();
    let mut bound = None;
    if is_bounded && case.is_nonlinear() {
        warnings.push(
            "there is no error bound: it rests on warming one node never cooling another, which need not hold with values \
             in T".into(),
        );
        bound = Some(f64::NAN);
    } else if is_bounded {
        let _lookout = Lookout::post(team, comm, limits, "finding the error bound");
        match error_bound(problem, u) {
            Err(Error::Interrupted) => {
                status = Status::Interrupted;
                warnings.push("stopped before the error bound was found; the temperatures are saved".into());
            }
            found => bound = Some(found?),
        }
    }
    let seconds = Seconds { writing, compiling: backend.compile_seconds(), ..*seconds };
    let transient = progress.kind.is_transient();
    let just_before = Breaks::of(case).just_before(progress.time);
    let balance = match balance(problem, u, just_before) {
        // The steps may never have needed the loads at their very end.
        Err(Error::Input(fault)) => {
            warnings.push(format!("the final heat flows are unknown: {fault}"));
            Balance::unknown(case)
        }
        balance => balance?,
    };
    let heat_imbalance =
        if transient { None } else { Some(imbalance(problem, u, progress, status, &balance)?) };
    let is_blurred = balance.net.abs() <= balance.rounding;

    let Parts { regions, boundaries } = parts(problem, u, just_before, &balance.flows)?;
    let energy = if transient { Some(energy(problem, u, progress)?) } else { None };
    let readings = probes.read(problem, u, progress);

    let ranks = comm.gather(&rank(case, comm, machine, &problem.level.partition, seconds));
    let working: Vec<&Seconds> =
        ranks.iter().filter(|rank| rank.rows[0] < rank.rows[1]).map(|rank| &rank.seconds).collect();
    let mean = |part: fn(&Seconds) -> f64| {
        working.iter().map(|seconds| part(seconds)).sum::<f64>() / working.len() as f64
    };
    let most = |part: fn(&Seconds) -> f64| working.iter().map(|seconds| part(seconds)).fold(0.0, f64::max);
    let solve_seconds = most(|seconds| seconds.sweeping + seconds.waiting + seconds.reducing);

    let mut summary = Summary {
        status,
        iterations: iterations(progress),
        steps: transient.then(|| progress.count()),
        time: transient.then_some(progress.time),
        change: (progress.kind == Kind::Jacobi).then(|| progress.change.unwrap_or(f64::NAN)),
        residual: progress.residual,
        error_bound: bound,
        temperature: temperatures(problem, u, just_before),
        probes: case.probes.iter().map(|probe| probe.name.clone()).zip(readings).collect(),
        heat_flow: case.boundaries.iter().map(|boundary| boundary.name.clone()).zip(balance.flows).collect(),
        heat_source: balance.source,
        heat_imbalance,
        regions,
        boundaries,
        energy,
        solve_seconds,
        updates_per_second: problem.free.everywhere as f64
            * (iterations(progress) - iterations(began)) as f64
            / solve_seconds,
        seconds: Seconds {
            sweeping: mean(|seconds| seconds.sweeping),
            waiting: mean(|seconds| seconds.waiting),
            reducing: mean(|seconds| seconds.reducing),
            writing: most(|seconds| seconds.writing),
            compiling: most(|seconds| seconds.compiling),
        },
        ranks,
        warnings,
    };
    summary.warnings.extend(advice(case, progress, &summary, is_blurred));
    Ok(summary)
}

/// The net heat gained, as a share of the turnover.
fn imbalance<B: Backend>(
    problem: &Problem<B>,
    u: &B::Field,
    progress: &Progress,
    status: Status,
    balance: &Balance,
) -> Result<f64> {
    if balance.turnover <= balance.rounding && balance.source == 0.0 {
        return Ok(0.0);
    }
    let share = balance.net / balance.turnover;
    // Where each piece of the plate is all at one temperature, what flows is the solver's own error.
    if progress.kind == Kind::Multigrid && status.is_success() && balance.source == 0.0 {
        let corrections = progress.reference.and_then(|reference| reference.corrections);
        let accuracy = 1e-9 * corrections.map_or(0.0, |(first, _)| first);
        if problem.case.is_isothermal() || (share.abs() > IMBALANCED && is_still(problem, u, accuracy)?) {
            return Ok(0.0);
        }
    }
    Ok(share)
}

/// The summary of a run that was stopped in its set-up, and so still stands at `saved`.
pub fn unstarted(
    case: &Case,
    comm: &Comm,
    machine: &Machine,
    partition: &Partition,
    saved: &Progress,
) -> Summary {
    const UNKNOWN: f64 = f64::NAN;
    let transient = saved.kind.is_transient();
    Summary {
        status: Status::Interrupted,
        iterations: iterations(saved),
        steps: transient.then(|| saved.count()),
        time: transient.then_some(saved.time),
        change: (saved.kind == Kind::Jacobi).then(|| saved.change.unwrap_or(UNKNOWN)),
        residual: saved.residual,
        error_bound: None,
        temperature: Temperatures { min: UNKNOWN, max: UNKNOWN, mean: UNKNOWN },
        probes: case.probes.iter().map(|probe| (probe.name.clone(), UNKNOWN)).collect(),
        heat_flow: case.boundaries.iter().map(|boundary| (boundary.name.clone(), UNKNOWN)).collect(),
        heat_source: UNKNOWN,
        heat_imbalance: (!transient).then_some(UNKNOWN),
        regions: IndexMap::new(),
        boundaries: IndexMap::new(),
        energy: None,
        solve_seconds: 0.0,
        updates_per_second: 0.0,
        seconds: Seconds::default(),
        ranks: comm.gather(&rank(case, comm, machine, partition, Seconds::default())),
        warnings: vec![
            "stopped during the set-up, before anything was solved or written; allow it more time".into(),
        ],
    }
}

fn rank(case: &Case, comm: &Comm, machine: &Machine, partition: &Partition, seconds: Seconds) -> Rank {
    // A periodic seam's second copy counts as the last owner's.
    let shown =
        |row: isize| if row as usize == partition.span.len { case.grid.y.nodes } else { row as usize };
    let rows = partition.rows(comm.rank);
    Rank {
        host: machine.hosts[comm.rank].clone(),
        device: machine.gpu.as_ref().map_or("cpu", |gpu| gpu.profile().api.name()).into(),
        gpu: machine.gpu.as_ref().map(|gpu| gpu.profile().name.clone()),
        threads: machine.team.threads(),
        rows: [rows.start, rows.end].map(shown),
        seconds,
    }
}

/// What the user should know about an answer that may not be the one wanted.
fn advice(case: &Case, progress: &Progress, summary: &Summary, is_blurred: bool) -> Option<String> {
    let jacobi = progress.kind == Kind::Jacobi;
    let cap = case.solve.max_iterations;
    let tolerance = if jacobi { "solve.tolerance" } else { "solve.relative_tolerance" };
    let when = summary.time.map_or(String::new(), |t| format!(" after t = {t} s"));
    let is_stuck =
        case.is_adaptive() && progress.step.is_some_and(|step| step < 1e-9 * (progress.time - case.start()));
    let may_run_away = case.has_loads_in_temperature();
    match (summary.status, summary.heat_imbalance) {
        (Status::Diverged, _) if may_run_away => Some(format!("thermal runaway{when}: the loads that depend on T outgrow what the plate can shed, so there is no answer. Weaken them or cool it; in time, a shorter step may follow it further")),
        (Status::NotConverged, _) if may_run_away => Some(format!("no balance was found{when} with the loads that depend on T: this is thermal runaway or close to it, or a load that jumps with T has no answer on either side. Weaken it, or give its jump a ramp")),
        (Status::NotConverged, None) if is_stuck => Some(format!("the steps{when} became too short for the clock; loosen time.tolerance, and --resume")),
        (Status::Diverged, _) if case.radiates() => Some("the field diverged: it is not finite, or more heat is drawn than the plate has above absolute zero. Check the sources and fluxes".into()),
        (Status::Diverged, _) => Some("the field diverged: it is no longer finite. Check the size of the case's values".into()),
        (Status::NotConverged, None) => Some(format!("the step after t = {} s did not converge; raise solve.max_iterations or {tolerance}, and --resume", progress.time)),
        (Status::NotConverged, _) if progress.count() >= cap => Some(format!("not converged within solve.max_iterations = {cap}; raise it and --resume")),
        (Status::NotConverged, _) => Some(format!("the solve has stalled at rounding level; loosen {tolerance} and --resume")),
        (Status::Converged | Status::Finished, Some(imbalance)) if imbalance.abs() > IMBALANCED && is_blurred => Some(format!(
            "the heat flows are so small that the rounding of the temperatures blurs them by {:.1}%; \
             give the temperatures as rises above the surroundings",
            100.0 * imbalance.abs()
        )),
        (Status::Converged | Status::Finished, Some(imbalance)) if imbalance.abs() > IMBALANCED => Some(format!(
            "the heat imbalance is {:.1}%, so this is not yet the steady state; {}tighten {tolerance}",
            100.0 * imbalance.abs(),
            if jacobi { "use solve.method = \"multigrid\", or " } else { "" }
        )),
        _ => None,
    }
}
