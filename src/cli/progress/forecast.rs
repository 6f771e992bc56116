//! The wall time that a transient run still needs.
//!
//! Steps grow by orders of magnitude early on, and vary later. So the pace is taken over the whole latter half of the wall
//! time so far, and no estimate is given while the pace is changing too fast for that to hold until the end.

/// The least wall time on which an estimate rests, in seconds, and the least readings in its latter half.
const LEAST_WALL: f64 = 1.0;
const LEAST_READINGS: usize = 3;
/// Readings are kept no closer than this share of the wall time, so their number grows as its logarithm.
const SPACING: f64 = 1.0 / 64.0;
/// A pace that changes by less than this factor between two quarters counts as even. Timings are no steadier.
const EVEN: f64 = 1.1;
/// The most by which the pace may change until the end, if it goes on changing as it has.
const MOST_DRIFT: f64 = 3.0;

#[derive(Clone, Copy)]
struct Reading {
    /// Seconds since the first reading.
    wall: f64,
    simulated: f64,
}

#[derive(Default)]
pub struct Forecast {
    readings: Vec<Reading>,
}

impl Forecast {
    /// Notes the `simulated` time that the run has reached, so many seconds of `wall` time after the first note.
    pub fn note(&mut self, wall: f64, simulated: f64) {
        if let [.., earlier, latest] = self.readings[..]
            && latest.wall - earlier.wall < SPACING * latest.wall
        {
            self.readings.pop();
        }
        self.readings.push(Reading { wall, simulated });
    }

    /// By linear interpolation, for a `wall` time within the readings.
    fn simulated_at(&self, wall: f64) -> f64 {
        let next = self.readings.partition_point(|reading| reading.wall < wall).max(1);
        let before = self.readings[next - 1];
        let after = self.readings[next];
        let share = (wall - before.wall) / (after.wall - before.wall);
        before.simulated + share * (after.simulated - before.simulated)
    }

    /// The seconds of wall time until the simulated time is `end`, if there is a basis for saying.
    pub fn seconds_left(&self, end: f64) -> Option<f64> {
        let now = *self.readings.last()?;
        let recent = self.readings.iter().filter(|reading| reading.wall >= 0.5 * now.wall).count();
        if now.wall < LEAST_WALL || recent < LEAST_READINGS {
            return None;
        }
        let at_half = self.simulated_at(0.5 * now.wall);
        let at_three_quarters = self.simulated_at(0.75 * now.wall);
        let pace = (now.simulated - at_half) / (0.5 * now.wall);
        let left = (end - now.simulated).max(0.0) / pace;

        // If the pace goes as a power of the wall time, it has changed by `change` from 5/8 to 7/8 of the time so far.
        let change = ((now.simulated - at_three_quarters) / (at_three_quarters - at_half)).ln().abs();
        let power = change / (7.0_f64 / 5.0).ln();
        let drift = ((now.wall + left) / (0.75 * now.wall)).powf(power);
        (left.is_finite() && (change <= EVEN.ln() || drift <= MOST_DRIFT)).then_some(left)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows a run of 1000 s that has reached `simulated(wall)`. Gives the wall time of each estimate, and the estimate ÷
    /// the truth.
    fn estimates(simulated: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
        let mut forecast = Forecast::default();
        let mut estimates = Vec::new();
        for tick in 0..9900 {
            let wall = 0.1 * f64::from(tick);
            forecast.note(wall, simulated(wall));
            estimates
                .extend(forecast.seconds_left(simulated(1000.0)).map(|left| (wall, left / (1000.0 - wall))));
        }
        assert!(forecast.readings.len() < 500);
        estimates
    }

    #[track_caller]
    fn assert_within_factor(estimates: &[(f64, f64)], factor: f64) {
        for (wall, ratio) in estimates {
            assert!((1.0 / factor..factor).contains(ratio), "{ratio} times the truth after {wall} s");
        }
    }

    #[test]
    fn an_even_pace_is_foreseen_after_a_second() {
        let estimates = estimates(|wall| 1.7e9 + 3.0 * wall);
        assert!((1.0..1.2).contains(&estimates[0].0));
        assert_within_factor(&estimates, 1.001);
    }

    #[test]
    fn steps_that_grow_a_millionfold_give_no_estimate_until_they_have_settled() {
        let estimates = estimates(|wall| if wall < 14.0 { (wall - 14.0).exp() } else { wall - 13.0 });
        assert!((14.0..40.0).contains(&estimates[0].0), "{:?}", estimates[0]);
        assert_within_factor(&estimates, 1.2);
    }

    #[test]
    fn steps_that_never_stop_growing_give_an_estimate_only_near_the_end() {
        for power in [1.5, 2.0, 4.0] {
            let estimates = estimates(|wall| wall.powf(power));
            assert!(!estimates.is_empty());
            assert_within_factor(&estimates, 3.0);
        }
    }

    #[test]
    fn a_pace_that_swings_is_averaged() {
        let mut estimates = estimates(|wall| wall + 0.9 * wall.sin());
        // In the last seconds the swing itself is much of what is left.
        estimates.retain(|(wall, _)| (100.0..900.0).contains(wall));
        assert!(estimates.len() > 7900);
        assert_within_factor(&estimates, 1.05);
    }

    #[test]
    fn one_long_step_is_no_basis() {
        let mut forecast = Forecast::default();
        forecast.note(0.0, 0.0);
        forecast.note(60.0, 1.0);
        assert_eq!(forecast.seconds_left(100.0), None);
    }
}
