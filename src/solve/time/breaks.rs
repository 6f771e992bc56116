//! The moments at which some load of a case jumps or turns a corner.

use crate::case::{Case, Switch, Value};

#[derive(Clone, Default)]
pub struct Breaks {
    switches: Vec<Switch>,
    /// The clock's first value, before which nothing counts.
    start: f64,
}

/// A break this near to `t` is at `t`: only rounding tells them apart.
fn hair(t: f64) -> f64 {
    (32.0 * f64::EPSILON * t.abs()).max(1e-100)
}

impl Breaks {
    pub fn of(case: &Case) -> Self {
        Self::among(case, case.varying_loads())
    }

    /// Those of only some of its `loads`.
    pub fn among<'a>(case: &Case, loads: impl Iterator<Item = &'a Value>) -> Self {
        let mut switches: Vec<Switch> = loads.flat_map(Value::switches).collect();
        switches.dedup();
        Self { switches, start: case.start() }
    }

    /// The first break after `from` and before `to`.
    pub fn first_between(&self, from: f64, to: f64) -> Option<f64> {
        let from = from + hair(from);
        let mut limit = to - hair(to);
        let mut first = None;
        for switch in &self.switches {
            if from < limit
                && let Some(moment) = switch.first_change(from, limit)
            {
                first = Some(moment);
                limit = moment;
            }
        }
        first
    }

    /// Whether two close times must be kept apart, because a load jumps at one of them or between them.
    pub fn separate(&self, a: f64, b: f64) -> bool {
        let early = a.min(b);
        let late = a.max(b);
        late - early > hair(late) && self.jumps_within(early, late)
    }

    /// Whether a load jumps from `from` to `to`, ends included.
    fn jumps_within(&self, from: f64, to: f64) -> bool {
        let changes = |switch: &Switch| switch.first_change(from - hair(from), to + hair(to)).is_some();
        self.switches.iter().any(|switch| switch.jumps && changes(switch))
    }

    pub fn jumps_at(&self, t: f64) -> bool {
        self.jumps_within(t, t)
    }

    /// Whether a load jumps from `from` to `to`, or goes through the whole of a ramp.
    pub fn is_sudden(&self, from: f64, to: f64) -> bool {
        let first_corner = self.first_between(from, to);
        self.jumps_within(from, to)
            || first_corner.is_some_and(|corner| self.first_between(corner, to + 3.0 * hair(to)).is_some())
    }

    /// The time at which to take the loads that begin at `t`.
    pub fn just_after(&self, t: f64) -> f64 {
        if self.jumps_at(t) { t + hair(t) } else { t }
    }

    /// The time at which to take the loads that end at `t`.
    pub fn just_before(&self, t: f64) -> f64 {
        if t > self.start && self.jumps_at(t) { t - hair(t) } else { t }
    }
}
