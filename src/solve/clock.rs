//! Where time steps end: at the multiples of the step, at the frames' times and at the end.
//!
//! A step depends only on the time at which it starts, so a restart changes nothing.

use crate::case::Case;

#[derive(Clone, Copy)]
pub struct Clock {
    step: f64,
    every: Option<f64>,
    end: f64,
}

/// One step, or several regular ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Steps {
    pub count: u64,
    /// The length of each.
    pub length: f64,
    /// The times at which loads are taken. On a multiple of the step they are that multiple exactly.
    pub start: f64,
    pub end: f64,
    /// The end as the user would write it.
    pub reached: f64,
}

impl Clock {
    pub fn new(case: &Case, step: f64) -> Self {
        Self { step, every: case.output.every, end: case.time.as_ref().map_or(0.0, |time| time.end) }
    }

    /// Times closer than this to `t` are `t`.
    fn slack(&self, t: f64) -> f64 {
        (1e-9 * self.step.min(self.end)).max(4.0 * f64::EPSILON * t)
    }

    /// The multiple of `interval` that `t` is, if it is one.
    fn snap(&self, t: f64, interval: f64) -> Option<f64> {
        Some((t / interval).round() * interval).filter(|multiple| (multiple - t).abs() <= self.slack(t))
    }

    /// How many whole `interval`s have passed at `t`.
    fn passed(&self, t: f64, interval: f64) -> f64 {
        ((t + self.slack(t)) / interval).floor()
    }

    pub fn is_over(&self, t: f64) -> bool {
        t >= self.end - self.slack(t)
    }

    pub fn is_past_end(&self, t: f64) -> bool {
        t > self.end + self.slack(t)
    }

    pub fn is_frame(&self, t: f64) -> bool {
        self.every.is_some_and(|every| self.snap(t, every).is_some())
    }

    /// The steps that follow `t`: as many regular ones as fit, up to `most`, or else one shorter.
    pub fn after(&self, t: f64, most: u64) -> Steps {
        let frame = self.every.map_or(f64::INFINITY, |every| (self.passed(t, every) + 1.0) * every);
        let event = if self.is_over(frame) { self.end } else { frame };
        let (done, on_step) = (self.passed(t, self.step), self.snap(t, self.step));
        let fit = self.passed(event, self.step) - done;
        let count = if on_step.is_some() { fit.clamp(1.0, most as f64) } else { 1.0 };
        let end = if fit >= 1.0 { (done + count) * self.step } else { event };
        let start = on_step.unwrap_or(t);
        Steps {
            count: count as u64,
            length: if on_step.is_some() && fit >= 1.0 { self.step } else { end - start },
            start,
            end,
            reached: if end >= event - self.slack(event) { event } else { end },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(clock: Clock, most: u64) -> Vec<(u64, f64)> {
        let mut t = 0.0;
        let next = || {
            let steps = (!clock.is_over(t)).then(|| clock.after(t, most))?;
            t = steps.reached;
            Some((steps.count, t))
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn steps_end_at_multiples_at_frames_and_at_the_end() {
        let clock = Clock { step: 2.0, every: Some(5.0), end: 10.5 };
        assert_eq!(ends(clock, 9), [(2, 4.0), (1, 5.0), (1, 6.0), (2, 10.0), (1, 10.5)]);
    }

    #[test]
    fn rounding_makes_no_sliver_of_a_step() {
        let clock = Clock { step: 0.1, every: Some(0.3), end: 0.9 };
        assert_eq!(ends(clock, 9), [(3, 0.3), (3, 0.6), (3, 0.9)]);
        assert_eq!(ends(clock, 1).len(), 9);
        assert_eq!(clock.after(0.3, 1).length, 0.1);
    }
}
