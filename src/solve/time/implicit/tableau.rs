//! The stages of each implicit scheme. All those of one scheme have the same length, and so the same matrix.

use crate::solve::time::clock::Steps;

const GAMMA: f64 = 1.0 - std::f64::consts::FRAC_1_SQRT_2;

pub struct TableauStage {
    /// As a share of the step.
    pub end: f64,
    /// How many times its change of enthalpy goes into the start of the next stage.
    pub gain: f64,
    /// The factor on its F in the estimate of the error.
    pub in_error: f64,
}

impl TableauStage {
    /// When the stage takes its loads.
    pub fn time(&self, step: &Steps) -> f64 {
        if self.end == 1.0 { step.end } else { step.start + self.end * step.length }
    }
}

/// The error of a step is about (σC + K)⁻¹ Σ factor · F, over its start and its stages.
pub struct Tableau {
    /// Of each stage, as a share of the step.
    pub length: f64,
    pub start_in_error: f64,
    pub stages: &'static [TableauStage],
}

/// Its error is h (F₁ − F₀) / 2C.
pub const BACKWARD_EULER: Tableau = Tableau {
    length: 1.0,
    start_in_error: -0.5,
    stages: &[TableauStage { end: 1.0, gain: 1.0, in_error: 0.5 }],
};

/// On a mode that decays at the rate λ, SDIRK errs by (3γ² − 2γ³ − 1/6) (λ h)³. The second divided difference of F at 0, γ and 1,
/// times h, is γ (λ h)³. Their ratio scales that difference to the error, and σ = 1 / (γ h) brings another γ.
const ERROR: f64 = (3.0 * GAMMA * GAMMA - 2.0 * GAMMA * GAMMA * GAMMA - 1.0 / 6.0) / (GAMMA * GAMMA);

/// The two-stage, L-stable, singly diagonally implicit Runge–Kutta method of second order.
pub const SDIRK: Tableau = Tableau {
    length: GAMMA,
    start_in_error: ERROR / GAMMA,
    stages: &[
        TableauStage { end: GAMMA, gain: (1.0 - GAMMA) / GAMMA, in_error: -ERROR / (GAMMA * (1.0 - GAMMA)) },
        TableauStage { end: 1.0, gain: 1.0, in_error: ERROR / (1.0 - GAMMA) },
    ],
};

/// Rannacher's start-up: four backward Euler steps in place of one of SDIRK, which would overshoot a sudden change by up to a
/// quarter. One step of first order costs the run no order. It also stands in for a step that SDIRK cannot take, as one that
/// would carry a radiating surface toward absolute zero.
pub const RANNACHER: Tableau = Tableau {
    length: 0.25,
    start_in_error: 0.0,
    stages: &[
        TableauStage { end: 0.25, gain: 1.0, in_error: 0.0 },
        TableauStage { end: 0.5, gain: 1.0, in_error: 0.0 },
        TableauStage { end: 0.75, gain: 1.0, in_error: -2.0 },
        TableauStage { end: 1.0, gain: 1.0, in_error: 2.0 },
    ],
};
