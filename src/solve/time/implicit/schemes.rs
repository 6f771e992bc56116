//! The stages of each scheme.

use crate::solve::time::clock::Steps;

const GAMMA: f64 = 1.0 - std::f64::consts::FRAC_1_SQRT_2;

/// A stage's length and end, as shares of the step, and how much of its δ goes into the field.
pub struct Stage {
    pub length: f64,
    end: f64,
    pub gain: f64,
}

impl Stage {
    /// When the stage takes its loads.
    pub fn time(&self, step: &Steps) -> f64 {
        if self.end == 1.0 { step.end } else { step.start + self.end * step.length }
    }
}

pub struct Tableau {
    pub stages: &'static [Stage],
    /// A step's error is about this many times the difference between the δ of its last two stages.
    pub error_factor: f64,
}

pub const BACKWARD_EULER: Tableau =
    Tableau { stages: &[Stage { length: 1.0, end: 1.0, gain: 1.0 }], error_factor: f64::NAN };

/// Backward Euler in two halves, which tell its error.
pub const HALVED: Tableau = Tableau {
    stages: &[Stage { length: 0.5, end: 0.5, gain: 1.0 }, Stage { length: 0.5, end: 1.0, gain: 1.0 }],
    error_factor: 1.0,
};

/// The error is that of the first-order step within it, and so is on the safe side.
pub const SDIRK: Tableau = Tableau {
    stages: &[
        Stage { length: GAMMA, end: GAMMA, gain: (1.0 - GAMMA) / GAMMA },
        Stage { length: GAMMA, end: 1.0, gain: 1.0 },
    ],
    error_factor: 1.0,
};

/// SDIRK would overshoot a sudden change by up to a quarter. One step of first order damps that, and costs
/// the run no order. It also stands in for a step that SDIRK cannot take, as one that would carry a radiating surface toward
/// absolute zero.
pub const DAMPED: Tableau = Tableau {
    stages: &[
        Stage { length: 0.25, end: 0.25, gain: 1.0 },
        Stage { length: 0.25, end: 0.5, gain: 1.0 },
        Stage { length: 0.25, end: 0.75, gain: 1.0 },
        Stage { length: 0.25, end: 1.0, gain: 1.0 },
    ],
    error_factor: 2.0,
};
