//! Stabilised explicit steps: the second-order Runge–Kutta–Legendre method (RKL2), on dH/dt = F(T, t).
//!
//! H is the enthalpy and T the temperature. A step of length h from time t has s stages, each of which is one sweep.
//! Let Dⱼ = H(Tⱼ) − H(T₀) be the heat gained by stage j, and Fⱼ = F(Tⱼ, t + cⱼ h). Then
//!
//! ```text
//! D₀ = 0,    D₁ = (w / 3) h F₀,    Dⱼ = μⱼ Dⱼ₋₁ + νⱼ Dⱼ₋₂ + μⱼ w h (Fⱼ₋₁ − (1 − bⱼ₋₁) F₀),
//!
//! μⱼ = (2j − 1) / j · bⱼ / bⱼ₋₁,    νⱼ = −(j − 1) / j · bⱼ / bⱼ₋₂,    cⱼ = bⱼ w j (j + 1) / 2,
//!
//! b₀ = b₁ = 1/3,    bⱼ = (j² + j − 2) / (2j (j + 1)),    w = 4 / (s² + s − 2).
//! ```
//!
//! This is the recurrence of the Legendre polynomials Pⱼ. Stage j multiplies a mode that decays at the rate λ by 1 −
//! bⱼ + bⱼ Pⱼ(1 − w λ h), which is stable while w λ h ≤ 2. So s sweeps go (s² + s − 2) / 4 times as far as one forward
//! Euler step. For the first-order method of this family, compare Athena++, src/task_list/sts_task_list.cpp.
//!
//! Every stage from the second on is of second order at its own time. So the third divided difference of four stages is
//! of the order of the step's error. Unlike an estimate from F, it stays bounded on stiff modes.

use super::clock::Steps;
use super::trial::Trial;
use crate::backend::Backend;
use crate::backend::stage::{Stage, StageOutput};
use crate::base::error::Result;
use crate::base::grid::Rows;
use crate::fv::assembly::{HeatBalance, Inflow};
use crate::fv::problem::Problem;
use crate::parallel::comm::Failures;
use crate::solve::energy::enter;
use crate::solve::monitor::Monitor;

/// The share of its stability limit that a step takes.
const SAFETY: f64 = 0.9;
/// The error's estimate needs three stages of second order.
const FEWEST_STAGES: usize = 4;
/// The stages between two checks for cancellation.
const STAGES_BETWEEN_CHECKS: usize = 8;

/// The stages that a step of some `length` needs, given the `limit` of an Euler step. It may be infinite.
pub fn stages_for(length: f64, limit: f64) -> f64 {
    let euler_steps = length / (SAFETY * limit);
    (0.5 * ((9.0 + 16.0 * euler_steps).sqrt() - 1.0)).ceil().max(FEWEST_STAGES as f64)
}

/// The coefficients of a step of s stages.
struct Scheme {
    stages: usize,
    w: f64,
}

fn b(j: usize) -> f64 {
    let j = j.max(2) as f64;
    (j * j + j - 2.0) / (2.0 * j * (j + 1.0))
}

fn mu(j: usize) -> f64 {
    (2 * j - 1) as f64 / j as f64 * (b(j) / b(j - 1))
}

fn nu(j: usize) -> f64 {
    -((j - 1) as f64) / j as f64 * (b(j) / b(j - 2))
}

impl Scheme {
    fn new(stages: usize) -> Self {
        Self { stages, w: 4.0 / (stages * stages + stages - 2) as f64 }
    }

    /// cⱼ: the time of stage j, as a share of the step.
    fn time(&self, j: usize) -> f64 {
        if j == self.stages { 1.0 } else { b(j) * self.w * (j * (j + 1) / 2) as f64 }
    }

    /// The weights Wⱼ for which the step gains the heat h Σ Wⱼ Fⱼ, found by running the recurrence backwards.
    fn quadrature(&self) -> Vec<f64> {
        let mut weights = vec![0.0; self.stages];
        // The weight of each Dⱼ in the last stage.
        let mut influence = vec![0.0; self.stages + 1];
        influence[self.stages] = 1.0;
        for j in (2..=self.stages).rev() {
            influence[j - 1] += mu(j) * influence[j];
            influence[j - 2] += nu(j) * influence[j];
            weights[j - 1] += influence[j] * mu(j) * self.w;
            weights[0] -= influence[j] * mu(j) * self.w * (1.0 - b(j - 1));
        }
        weights[0] += influence[1] * self.time(1);
        weights
    }

    /// The coefficient of (−λ h)³ in stage j, which is bⱼ w³ Pⱼ‴(1) / 6.
    fn cubic_term(&self, j: usize) -> f64 {
        let third_derivative = (-2..=3).map(|shift| j as f64 + f64::from(shift)).product::<f64>() / 48.0;
        b(j) * (self.w * self.w * self.w) * third_derivative / 6.0
    }

    /// Four stages, at about a third of the step from each other, and the factors with which they add up to the step's
    /// error.
    fn estimator(&self) -> ([usize; 4], [f64; 4]) {
        let first = ((0.58 * self.stages as f64) as usize).max(2);
        let second = ((0.82 * self.stages as f64) as usize).max(first + 1);
        let stages = [0, first, second, self.stages];
        let divided_difference = stages.map(|j| {
            let others = stages.into_iter().filter(|&other| other != j);
            others.map(|other| self.time(j) - self.time(other)).product::<f64>().recip()
        });
        let found: f64 =
            stages.into_iter().zip(divided_difference).map(|(j, factor)| factor * self.cubic_term(j)).sum();
        let wanted = 1.0 / 6.0 - self.cubic_term(self.stages);
        (stages, divided_difference.map(|factor| factor * wanted / found))
    }
}

/// The factors of the quadratic through a step's start, middle and end, at the share `c` of its length.
fn interpolation(c: f64) -> [f64; 3] {
    [(1.0 - c) * (1.0 - 2.0 * c), 4.0 * c * (1.0 - c), c * (2.0 * c - 1.0)]
}

/// The weights of Simpson's rule on those three times.
const SIMPSON: [f64; 3] = [1.0 / 6.0, 2.0 / 3.0, 1.0 / 6.0];

/// The result of a stage.
struct StageValue<B: Backend> {
    temperatures: B::Field,
    /// Dⱼ. Where the heat capacities are constant, the temperatures stand for it.
    heat: Option<B::Field>,
}

impl<B: Backend> StageValue<B> {
    /// What later stages combine.
    fn combined(&self) -> &B::Field {
        self.heat.as_ref().unwrap_or(&self.temperatures)
    }

    fn output(&mut self) -> StageOutput<'_, B> {
        StageOutput { heat: self.heat.as_mut(), temperatures: Some(&mut self.temperatures) }
    }
}

pub struct Rkl<B: Backend> {
    /// Stage 1, which also stands for F₀.
    first: StageValue<B>,
    /// The stage before the one in hand, and the one before that, which it overwrites.
    last: StageValue<B>,
    next: StageValue<B>,
    inflow: Inflow,
}

impl<B: Backend> Rkl<B> {
    pub fn new(problem: &Problem<B>, balance: &HeatBalance<B>) -> Result<Self> {
        let level = &problem.level;
        let value = || {
            let heat = if balance.weights.has_varying_capacity() { Some(level.field()?) } else { None };
            Result::<_>::Ok(StageValue { temperatures: level.field()?, heat })
        };
        Ok(Self { first: value()?, last: value()?, next: value()?, inflow: Inflow::new(&problem.case) })
    }

    /// Takes a step of so many `stages` from `u`. The sources are evaluated at its start, its middle and its end, and
    /// interpolated between those. Collective.
    pub fn step(
        &mut self,
        problem: &Problem<B>,
        balance: &mut HeatBalance<B>,
        (step, stages): (&Steps, usize),
        u: &mut B::Field,
        trial: &mut Trial<B>,
        monitor: &mut dyn Monitor<B>,
    ) -> Result<()> {
        let Self { first, last, next, inflow } = self;
        let Problem { backend, comm, level, .. } = problem;
        let scheme = Scheme::new(stages);
        let weights = scheme.quadrature();
        let (sampled, factors) = scheme.estimator();
        let h = step.length;
        let time = |j: usize| if j == stages { step.end } else { step.start + scheme.time(j) * h };
        let samples = [step.start, step.start + 0.5 * h, step.end];
        let sources = |factors: [f64; 3]| [0, 1, 2].map(|k| (samples[k], factors[k]));
        // The stages' own quadrature is only of second order, and an error in the heat from the sources may never
        // decay. So every stage adds the same shift to its weight of each sample, which makes the total that of
        // Simpson's rule.
        let mut shifts = SIMPSON;
        for (j, weight) in weights.iter().enumerate() {
            for (shift, factor) in shifts.iter_mut().zip(interpolation(scheme.time(j))) {
                *shift -= weight * factor;
            }
        }
        let sources_of_stage = |j: usize| {
            let factors = interpolation(scheme.time(j));
            sources([0, 1, 2].map(|k| factors[k] + shifts[k]))
        };
        inflow.clear();

        balance.evaluate(problem, u, step.start, weights[0] * h, inflow)?;
        let stage = Stage {
            temperatures: Some(&*u),
            rhs_terms: &[],
            length: scheme.time(1) * h,
            earlier: &[],
            own: 0.0,
            origin: u,
        };
        balance.stage(problem, &sources_of_stage(0), stage, first.output())?;
        balance.dirichlet.follow(problem, &mut first.temperatures, time(1))?;
        backend.copy(&mut trial.error, u);

        // The ranks compare their failures only now and then, which spares each stage two reductions.
        let mut failures = Failures::default();
        let materials = balance.weights.clone();
        for j in 2..=stages {
            if j % STAGES_BETWEEN_CHECKS == 0 {
                failures.agree(comm)?;
                monitor.check()?;
            }
            let (before, stage_one) = if j == 2 { (&mut *first, None) } else { (&mut *last, Some(&*first)) };
            let seconds = weights[j - 1] * h;
            let evaluated = balance.evaluate_loads(
                problem,
                &before.temperatures,
                time(j - 1),
                seconds,
                inflow,
                &mut failures,
            );
            evaluated.or_else(|later| failures.agree(comm).and(Err(later)))?;
            let rhs_terms = balance.rhs_terms(problem, &sources_of_stage(j - 1))?;

            // w h F₀ is 3 D₁. Stages 2 and 3 have D₁ as their Dⱼ₋₁ and their Dⱼ₋₂.
            let on_first = -3.0 * mu(j) * (1.0 - b(j - 1));
            let mut take_stage = |temperatures: &B::Field, rows: &Rows| {
                let previous = before.heat.as_ref().unwrap_or(temperatures);
                let earlier: &[(f64, &B::Field)] = match stage_one {
                    None => &[(on_first + mu(j), previous)],
                    Some(one) if j == 3 => &[(on_first + nu(j), one.combined()), (mu(j), previous)],
                    Some(one) => &[(on_first, one.combined()), (mu(j), previous)],
                };
                let stage = Stage {
                    temperatures: Some(temperatures),
                    rhs_terms: &rhs_terms,
                    length: mu(j) * scheme.w * h,
                    earlier,
                    own: if j > 3 { nu(j) } else { 0.0 },
                    origin: u,
                };
                backend.stage(&materials.medium, &stage, next.output(), rows);
            };
            level.overlap(&mut before.temperatures, 1, &level.shape.rows, level.interior(1), &mut take_stage);
            balance.enter_conduction(problem, &before.temperatures, seconds, inflow);
            failures.note(balance.dirichlet.follow_here(problem, &mut next.temperatures, time(j)));
            std::mem::swap(last, next);

            // The error is summed by Horner's rule, which leaves out the last factor.
            if let Some(k) = sampled.iter().position(|&other| other == j) {
                backend.xpby(&mut trial.error, &last.temperatures, factors[k - 1] / factors[k]);
            }
        }
        failures.agree(comm)?;

        balance.enter_sources(problem, &sources(SIMPSON.map(|weight| weight * h)), inflow)?;
        enter(problem, &mut trial.energy_account, inflow);
        std::mem::swap(&mut trial.u, &mut last.temperatures);
        trial.error_scale = factors[3];
        trial.work = stages as u64;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every stage of one step of length 1 on y′ = −λ y, from y = 1.
    fn stages_of(scheme: &Scheme, lambda: f64) -> Vec<f64> {
        let mut gained = vec![0.0, scheme.time(1) * -lambda];
        for j in 2..=scheme.stages {
            let rates = -lambda * (1.0 + gained[j - 1]) + (1.0 - b(j - 1)) * lambda;
            gained.push(mu(j) * gained[j - 1] + nu(j) * gained[j - 2] + mu(j) * scheme.w * rates);
        }
        gained.into_iter().map(|gained| 1.0 + gained).collect()
    }

    fn estimate(scheme: &Scheme, values: &[f64]) -> f64 {
        let (stages, factors) = scheme.estimator();
        stages.into_iter().zip(factors).map(|(j, factor)| factor * values[j]).sum()
    }

    #[test]
    fn the_estimate_is_the_error_of_a_slow_mode_and_bounded_on_a_stiff_one() {
        for stages in [4, 5, 9, 40, 300] {
            let scheme = Scheme::new(stages);
            let values = stages_of(&scheme, 0.02);
            let error = (-0.02_f64).exp() - values[stages];
            assert!((estimate(&scheme, &values) / error - 1.0).abs() < 0.02, "{stages}");
            for share in [0.01, 0.3, 0.9] {
                let values = stages_of(&scheme, share * 2.0 / scheme.w);
                assert!(
                    values[stages].abs() < 1.0 && estimate(&scheme, &values).abs() < 8.0,
                    "{stages}, {share}"
                );
            }
        }
    }

    #[test]
    fn the_quadrature_gives_the_heat_that_the_step_gains() {
        for stages in [4, 7, 120] {
            let scheme = Scheme::new(stages);
            let values = stages_of(&scheme, 3.0);
            let gained: f64 =
                scheme.quadrature().iter().zip(&values).map(|(weight, y)| weight * -3.0 * y).sum();
            assert!((1.0 + gained - values[stages]).abs() < 1e-12, "{stages}");
        }
    }

    #[test]
    fn a_step_has_the_fewest_stages_that_are_stable() {
        for euler_steps in [0.1, 4.0, 4.6, 100.0, 1e5] {
            let reach = |stages: f64| SAFETY * (stages * stages + stages - 2.0) / 4.0;
            let stages = stages_for(euler_steps, 1.0);
            assert!(reach(stages) >= euler_steps && (stages == 4.0 || reach(stages - 1.0) < euler_steps));
        }
    }
}
