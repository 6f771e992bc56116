//! Finding the state that a run starts from.

use std::path::Path;

use super::solution::Outset;
use super::verify::verify;
use crate::backend::{Backend, Shape};
use crate::case::dataset::Reader;
use crate::case::{Case, Changes, Extra};
use crate::error::{Error, Result};
use crate::grid::blocks;
use crate::operator::Start;
use crate::output::{Folder, Layer, State};
use crate::problem::Problem;
use crate::process::team::Team;
use crate::solve::{Clock, Ledger, Progress, settle};

/// What is in a folder, as far as the files' descriptions tell.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct SavedRun {
    /// The states that seem whole, the newest first.
    pub states: Vec<(String, Progress)>,
    /// The others, with what is wrong.
    pub damaged: Vec<(String, Error)>,
    /// The rows of history that lead up to the state that `start` has taken, if it tells.
    pub history_rows: Option<u64>,
    /// The case starts from other temperatures than the saved run did.
    has_new_start: bool,
}

/// Warnings of states that the case reads and that are not as they were written. It may be on purpose.
pub fn altered_inputs(case: &Case, team: &Team) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for state in case.datasets().filter_map(|dataset| State::open(&dataset.file).flatten().ok()) {
        match state.verify(team) {
            Err(Error::Input(damage)) => warnings.push(damage),
            verified => verified?,
        }
    }
    Ok(warnings)
}

/// Of all the files that a case reads, but for its first temperatures. Collective.
pub fn input_checksum<B: Backend>(problem: &Problem<B>) -> Result<u32> {
    let Problem { case, comm, operator, team, .. } = problem;
    let of_fields = comm.count(comm.agree(operator.source_checksum(team))?.into()) as u32;
    Ok(of_fields.wrapping_add(case.checksum()))
}

/// Collective.
fn first_temperatures<B: Backend>(problem: &Problem<B>) -> Result<B::Field> {
    let case = &*problem.case;
    let mut u = problem.temperatures(&problem.comm.agree(Start::initial(case))?)?;
    if let Some(time) = case.time.as_ref().filter(|_| case.starts_steady)
        && !settle(problem, &mut u)?.is_success()
    {
        return Err(time.end_origin.error(format!(
            "no steady state to start from was found under the loads of t = {} s; solve the case without [time] to see why, \
             or give another initial.temperature",
            time.start
        )));
    }
    Ok(u)
}

/// Those of a saved layer on the nodes, without a periodic seam's second copy.
fn owned_rows<B: Backend>(problem: &Problem<B>, reader: &Reader) -> Result<Vec<f64>> {
    let Shape { columns, rows, .. } = &problem.level.shape;
    let mut values = Vec::with_capacity(rows.len() * columns.len);
    for block in blocks(rows, columns.len) {
        let saved = reader.rows(block.start as usize..block.end as usize)?;
        values.extend(saved.chunks_exact(problem.case.grid.x.nodes).flat_map(|row| &row[..columns.len]));
    }
    Ok(values)
}

impl SavedRun {
    pub fn holds(&self, name: &str) -> bool {
        self.states.iter().any(|(held, _)| held == name)
    }

    /// Refuses a folder that holds another problem than `case`.
    pub fn of(folder: &Folder, case: &Case, source_checksum: u32, team: &Team) -> Result<Self> {
        let mut saved_run = Self::default();
        for name in folder.states()? {
            team.keep_going()?;
            let State { stamp, shape, .. } = match State::open(&folder.path.join(&name))? {
                Ok(state) => state,
                Err(damage) => {
                    saved_run.damaged.push((name, damage));
                    continue;
                }
            };
            let changes = if saved_run.states.is_empty() {
                case.changes_from(&stamp.case)?
            } else {
                Changes::default()
            };
            saved_run.has_new_start |= changes.has_new_start;
            let difference = if changes.part.is_some() {
                changes.part
            } else if shape != [case.grid.y.nodes, case.grid.x.nodes] {
                Some("grid")
            } else if stamp.source_checksum != source_checksum {
                Some("source file, property file, image or table")
            } else {
                None
            };
            if let Some(part) = difference {
                return Err(Error::Input(format!(
                    "cannot resume {}: the case's {part} differs from the saved run's. Restore it, or start anew with --overwrite or \
                     another --out; any state can be a new run's initial.temperature",
                    folder.path.join(name).display()
                )));
            }
            saved_run.states.push((name, stamp.progress));
        }
        saved_run
            .states
            .sort_by(|(_, a), (_, b)| b.iteration.cmp(&a.iteration).then(b.time.total_cmp(&a.time)));
        Ok(saved_run)
    }

    /// The field and progress of the newest state that reads whole, or of the case's start in a folder without
    /// states. Those that fail on the way move to `damaged`. Collective.
    pub fn start<B: Backend>(
        &mut self,
        problem: &Problem<B>,
        folder: &Path,
        warnings: &mut Vec<String>,
    ) -> Result<Outset<B>> {
        let Problem { case, comm, team, .. } = problem;
        while let Some((name, saved)) = self.states.first().cloned() {
            let is_under_way = saved.kind.is_transient() && case.time.is_some();
            let mut progress = saved.continued(case);
            if let Some(time) =
                case.time.as_ref().filter(|_| Clock::of_run(case, progress.step).is_past_end(progress.time))
            {
                return Err(time.end_origin.error(format!(
                    "time.end = {} s is before the saved time, {} s; raise it, or use --overwrite",
                    time.end, progress.time
                )));
            }
            // The root has just opened it, so a rank that cannot has no view of the folder.
            let state = comm.agree(
                State::open(&folder.join(&name))
                    .flatten()
                    .map_err(|error| Error::Machine(format!("on some host, {error}"))),
            )?;
            let wants_peak = is_under_way && case.output.fields.contains(&Extra::Peak);
            let saved_peak = state.layer(Layer::Peak).filter(|_| wants_peak);
            let fields = verify(problem, &state).and_then(|()| {
                let peak = comm.agree(saved_peak.map(|reader| owned_rows(problem, &reader)).transpose())?;
                Ok((
                    problem.temperatures(&Start::saved(state.temperatures, progress.time > case.start()))?,
                    peak,
                ))
            });
            match fields {
                Ok((u, peak)) => {
                    if case.time.is_some() && !is_under_way {
                        progress.ledger = Some(Ledger::open(problem, &u)?);
                    }
                    if wants_peak && peak.is_none() {
                        warnings.push(format!(
                            "the saved state has no peak, so that counts from t = {} s",
                            progress.time
                        ));
                    }
                    self.history_rows = state.stamp.history_rows;
                    if self.has_new_start {
                        warnings.push(format!(
                            "the initial temperature differs from the saved run's, and has no effect: the run goes on \
                             from t = {} s. To start from it, use --overwrite",
                            progress.time
                        ));
                    }
                    warnings.extend(
                        self.damaged
                            .iter()
                            .map(|(_, damage)| format!("{damage}; resuming from {name} instead")),
                    );
                    return Ok(Outset { u, peak, progress });
                }
                Err(damage @ Error::Input(_)) => self.damaged.push((self.states.remove(0).0, damage)),
                Err(failure) => return Err(failure),
            }
        }
        match self.damaged.first() {
            Some((_, damage)) => Err(Error::Input(format!(
                "cannot resume: every state in {} is damaged ({damage}); start again with --overwrite",
                folder.display()
            ))),
            None => {
                let u = first_temperatures(problem)?;
                warnings.extend(comm.on_root(|| altered_inputs(case, team))?);
                let ledger = if case.time.is_some() { Some(Ledger::open(problem, &u)?) } else { None };
                Ok(Outset { u, peak: None, progress: Progress { ledger, ..Progress::first(case) } })
            }
        }
    }
}
