//! Watching over work that has nothing to save, such as the set-up: it is given up when the run must stop, and
//! reported when it takes long.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::process::team::{Supervisor, Team};

/// How long work goes on after a stop is wanted. A short set-up so ends, and the run saves its checkpoint.
const GRACE: Duration = Duration::from_millis(500);
/// The time until the first report, and the least between two.
const SILENCE: Duration = Duration::from_secs(3);

/// When a run must stop.
#[derive(Clone)]
pub struct Limits {
    pub stop: Arc<AtomicBool>,
    pub deadline: Option<Instant>,
}

struct Notes {
    activity: &'static str,
    /// When the signal was first seen.
    signalled: Option<Instant>,
    next_report: Instant,
}

struct Sentry {
    limits: Limits,
    began: Instant,
    speaks: bool,
    notes: Mutex<Notes>,
}

impl Sentry {
    fn new(limits: &Limits, activity: &'static str, speaks: bool) -> Arc<Self> {
        let began = Instant::now();
        let notes = Mutex::new(Notes { activity, signalled: None, next_report: began + SILENCE });
        Arc::new(Self { limits: limits.clone(), began, speaks, notes })
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Supervisor for Sentry {
    fn keep_going(&self) -> Result<()> {
        let now = Instant::now();
        let mut notes = self.notes();
        if self.speaks && now >= notes.next_report {
            let spent = now - self.began;
            tracing::info!("{}, {} s so far", notes.activity, spent.as_secs());
            notes.next_report = now + SILENCE.max(spent / 2);
        }
        if self.limits.stop.load(Ordering::Relaxed) {
            notes.signalled.get_or_insert(now);
        }
        let wanted = [notes.signalled, self.limits.deadline].into_iter().flatten().min();
        match wanted {
            Some(since) if now > since.max(self.began) + GRACE => Err(Error::Interrupted),
            _ => Ok(()),
        }
    }
}

/// For as long as this lives, the team's `keep_going` can fail.
pub struct Lookout<'a> {
    team: &'a Team,
    comm: &'a Comm,
    sentry: Arc<Sentry>,
}

impl<'a> Lookout<'a> {
    /// `activity` says what is being done.
    pub fn post(team: &'a Team, comm: &'a Comm, limits: &Limits, activity: &'static str) -> Self {
        let sentry = Sentry::new(limits, activity, comm.is_root());
        team.work_under(Some(sentry.clone()));
        Self { team, comm, sentry }
    }

    /// One that watches, in silence, only over the team's `abandonable` work.
    pub fn on_standby(team: &'a Team, comm: &'a Comm, limits: &Limits) -> Self {
        let sentry = Sentry::new(limits, "solving", false);
        team.put_on_standby(Some(sentry.clone()));
        Self { team, comm, sentry }
    }

    /// Goes on to another activity, unless some rank has given up. Collective.
    pub fn next(&self, activity: &'static str) -> Result<()> {
        self.sentry.notes().activity = activity;
        self.comm.agree(self.team.keep_going())
    }
}

impl Drop for Lookout<'_> {
    fn drop(&mut self) {
        self.team.work_under(None);
        self.team.put_on_standby(None);
    }
}
