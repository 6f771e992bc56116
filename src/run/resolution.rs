//! Giving a case a grid that carries its thin parts, and the devices for that grid.

use super::cancellation::Cancellation;
use super::job::Job;
use super::resources::devices::Machine;
use super::resources::layout::Layout;
use super::resources::offload::device_for;
use crate::base::error::{Error, Result};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Case, Edition, Fitting};
use crate::geometry::{resolve, unresolved_part};

/// The case with its thin parts measured, if they give it another grid or a point contact. It refuses a grid that cannot carry them.
pub fn graded(case: &Case, pool: &ThreadPool) -> Result<Option<Case>> {
    if case.edition == Edition::First || !case.grid.is_cut() {
        return Ok(None);
    }
    resolve(case, pool)
}

/// A case that a run changes to, on the grid of the case `before`. It is refused if its thin parts need another.
pub fn regraded(before: &Case, after: Case, pool: &ThreadPool) -> Result<Case> {
    let after = graded(&after, pool)?.unwrap_or(after);
    if after.grid == before.grid {
        return Ok(after);
    }
    let kept = after.fitted(Fitting { grid: before.grid.clone(), parts: before.graded_parts.clone() });
    match unresolved_part(&kept, pool)? {
        Some(part) => Err(Error::Input(format!(
            "{part} and needs a finer grid, which cannot change in mid-run; start a new simulation"
        ))),
        None => Ok(kept),
    }
}

/// A case with the devices and the rows that it has on the ranks of a job.
pub struct Placed {
    pub case: Case,
    pub machine: Machine,
    pub layout: Layout,
}

impl Job {
    /// Finds the devices for a case, and refuses one whose fields alone would not fit. Collective.
    pub(super) fn place(&self, case: Case) -> Result<Placed> {
        let Self { options, comm, .. } = self;
        comm.agree(options.check(comm.size))?;
        let mut machine = Machine::new(comm, device_for(&case, options.device), options.threads)?;
        let layout = Layout::new(&case, options, comm, &mut machine)?;
        Ok(Placed { case, machine, layout })
    }

    /// Measures the thin parts of a case, and places it anew if they give it another grid. Every rank measures them all.
    /// Collective.
    pub(super) fn grade(&self, placed: &mut Placed) -> Result<()> {
        let pool = placed.machine.pool.clone();
        let cancellation =
            Cancellation::post(&pool, &self.comm, &self.limits(), "setting up: measuring the thin parts");
        let found = self.comm.agree(graded(&placed.case, &pool))?;
        drop(cancellation);
        match found {
            Some(case) if case.grid == placed.case.grid => placed.case = case,
            Some(case) => *placed = self.place(case)?,
            None => {}
        }
        Ok(())
    }
}
