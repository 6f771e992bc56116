//! Forward Euler: C (u′ − u) = Δt (b − A u), with the loads of a step's start and the fixed temperatures
//! of its end.
//!
//! Where loads change or surfaces radiate, trouble may show in the middle of a pass. The pass is then undone
//! and taken step by step, so that the run meets it where single steps would.

use crate::backend::Backend;
use crate::backend::sweep::{NOT_FINITE, Rule, UNSTABLE};
use crate::case::Time;
use crate::error::{Error, Result};
use crate::fv::Times;
use crate::problem::Problem;
use crate::solve::energy::FlowSampler;
use crate::solve::relaxation::sweeps::Sweeps;
use crate::solve::time::breaks::Breaks;
use crate::solve::time::clock::{Clock, Steps};
use crate::solve::time::stability::stability_limit;
use crate::solve::{Progress, Solver};
use crate::summary::Status;

/// The share of the stability limit that a step of our choosing takes.
pub const SAFETY: f64 = 0.9;
/// A step that has been cut into parts tries longer ones again at the multiples of this many steps.
const RETRY: u64 = 96;
/// A field that needs its steps halved more often than this has run away.
const MAX_HALVINGS: u32 = 40;

/// Why some steps could not be taken.
enum Trouble {
    Unstable,
    NotFinite,
    /// A load could not be evaluated.
    Fault(Error),
}

pub struct Explicit<B: Backend> {
    time: Time,
    clock: Clock,
    breaks: Breaks,
    sweeps: Sweeps<B>,
    sampler: FlowSampler,
    /// Whether every step is the same as the first, and so cannot go wrong.
    is_monotonous: bool,
    /// Steps are taken singly up to this iteration.
    wary_until: u64,
    /// The field before a step that takes several passes.
    saved: Option<B::Field>,
    diverged: bool,
}

/// The stability limit of all ranks.
fn limit<B: Backend>(problem: &Problem<B>, u: &B::Field, t: f64) -> Result<f64> {
    let Problem { operator, comm, team, .. } = problem;
    let mine = stability_limit(operator, team, &problem.on_surface(u, operator.owned_surface()), t);
    Ok(comm.min(comm.agree(mine)?))
}

impl<B: Backend> Explicit<B> {
    pub fn new(
        problem: &Problem<B>,
        time: &Time,
        u: &B::Field,
        spare: B::Field,
        progress: &mut Progress,
    ) -> Result<Self> {
        let case = &*problem.case;
        let breaks = Breaks::of(case);
        let start = breaks.just_after(progress.time);
        let limit = limit(problem, u, start)?;
        time.check_step(limit, progress.time)?;
        let step = match (time.step, progress.step) {
            (Some(given), _) => given,
            // A resumed run keeps the step that it chose, even where the limit has moved since.
            (None, Some(chosen)) if progress.chose_step => chosen,
            (None, _) => (SAFETY * limit).min(f64::MAX),
        };
        if progress.step != Some(step) || time.step.is_some() {
            progress.halvings = 0;
        }
        progress.step = Some(step);
        progress.chose_step = time.step.is_none();
        let mut sweeps = Sweeps::new(problem, Rule::Euler, spare, start)?;
        let is_monotonous = !case.radiates() && case.varying_loads().next().is_none();
        let clock = Clock::new(case, Some(step));
        if !is_monotonous && !clock.is_over(progress.time) {
            // A fault in the first loads must show before the run touches any file.
            sweeps.set_times(problem, &[[start, start]])?;
        }
        Ok(Self {
            time: time.clone(),
            clock,
            breaks,
            sweeps,
            sampler: FlowSampler::new(problem, progress)?,
            is_monotonous,
            wary_until: 0,
            saved: None,
            diverged: false,
        })
    }

    /// The most steps to take at once.
    fn most_steps(&self, progress: &Progress) -> u64 {
        if self.is_monotonous {
            self.sweeps.stride as u64
        } else if progress.iteration < self.wary_until {
            1
        } else {
            let in_a_pass = (self.sweeps.depth as u64 >> progress.halvings).max(1);
            if progress.halvings > 0 { in_a_pass.min(RETRY - progress.iteration % RETRY) } else { in_a_pass }
        }
    }

    /// Takes one pass of steps of some `length`, or else leaves `u` as it was.
    fn attempt_pass(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        times: &[Times],
        length: f64,
    ) -> Result<Option<Trouble>> {
        match self.sweeps.set_times(problem, times) {
            Err(fault @ Error::Input(_)) => return Ok(Some(Trouble::Fault(fault))),
            loaded => loaded?,
        }
        self.sweeps.sweep(problem, u, times.len() as u64, length, None);
        let troubles = problem.backend.take_tally().troubles;
        let [is_unstable, has_overflowed] =
            problem.comm.any_of([troubles & UNSTABLE != 0, troubles & NOT_FINITE != 0]);
        if !is_unstable && !has_overflowed {
            return Ok(None);
        }
        std::mem::swap(u, &mut self.sweeps.spare);
        Ok(Some(if is_unstable { Trouble::Unstable } else { Trouble::NotFinite }))
    }

    /// Takes the steps, each in 2^`halvings` parts, or else leaves `u` as it was.
    fn attempt(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        steps: &Steps,
        halvings: u32,
    ) -> Result<Option<Trouble>> {
        let Problem { backend, level, .. } = problem;
        let count = steps.count << halvings;
        let depth = self.sweeps.depth as u64;
        if count > depth {
            let saved = match &mut self.saved {
                Some(saved) => saved,
                none => none.insert(level.field()?),
            };
            backend.copy(saved, u);
        }
        let part = steps.length / (1_u64 << halvings) as f64;
        for first in (0..count).step_by(depth as usize) {
            let time = |parts: u64| steps.time_after(parts, halvings);
            let times: Vec<Times> =
                (first..count.min(first + depth)).map(|k| [time(k), time(k + 1)]).collect();
            let Some(trouble) = self.attempt_pass(problem, u, &times, part)? else { continue };
            if let Some(saved) = &mut self.saved
                && first > 0
            {
                std::mem::swap(u, saved);
            }
            return Ok(Some(trouble));
        }
        Ok(None)
    }

    /// Takes steps under loads that change, and says whether it could.
    fn try_steps(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        steps: &Steps,
        progress: &mut Progress,
    ) -> Result<bool> {
        match self.attempt(problem, u, steps, progress.halvings)? {
            None => return Ok(true),
            Some(_) if steps.count > 1 => self.wary_until = progress.iteration + steps.count,
            Some(Trouble::Fault(fault)) => return Err(fault),
            Some(Trouble::NotFinite) => {
                // The field that the run ends with shows where it failed.
                std::mem::swap(u, &mut self.sweeps.spare);
                self.diverged = true;
                return Ok(true);
            }
            Some(Trouble::Unstable) => {
                if self.time.step.is_some() {
                    self.time.check_step(limit(problem, u, steps.start)?, progress.time)?;
                }
                progress.halvings += 1;
                self.diverged = progress.halvings > MAX_HALVINGS;
            }
        }
        Ok(false)
    }
}

impl<B: Backend> Solver<B> for Explicit<B> {
    fn advance(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        progress: &mut Progress,
        until: u64,
    ) -> Result<()> {
        let start = self.clock.after(progress.time, 1).start;
        if self.breaks.jumps_at(progress.time) {
            self.sampler.meet_jump(problem, u, progress)?;
            problem.fixed(start)?.impose(problem, u);
        }
        self.sampler.look(problem, u, progress, start)?;
        let most = self.most_steps(progress).min(until - progress.iteration).min(FlowSampler::room(progress));
        let steps = self.clock.after(progress.time, most);
        if self.is_monotonous {
            self.sweeps.sweep(problem, u, steps.count, steps.length, None);
        } else if !self.try_steps(problem, u, &steps, progress)? {
            return Ok(());
        }
        self.sampler.passed(&mut progress.ledger, &steps, progress.halvings);
        progress.iteration += steps.count;
        progress.inner += steps.count;
        progress.time = steps.reached;
        if progress.iteration.is_multiple_of(RETRY) {
            progress.halvings = progress.halvings.saturating_sub(1);
        }
        Ok(())
    }

    fn stop_at(&mut self, time: f64) {
        self.clock.stop_at(time);
    }

    fn status(&self, _: &Problem<B>, progress: &Progress) -> Option<Status> {
        if self.diverged { Some(Status::Diverged) } else { self.clock.ending(progress.time) }
    }
}
