//! The right-hand side of the semi-discrete heat equation, dH/dt = F(T, t), and the heat flows that it implies.
//!
//! F is conduction, sources, reactions and what the walls give. The device sums them in one pass, as `backend/stage.rs`
//! describes. The host evaluates the walls, which are few, and enters every flow in its account.

use std::rc::Rc;

use super::accounts::{Inflow, by_account, moving_sources, scaled_sources};
use super::boundary_heat::{Dirichlet, Facets, Surface};
use super::constrained::{Constrained, ConstrainedConductances, TIGHT_FACE};
use super::coupled_walls::zone_values;
use super::faults::check_values;
use super::linearised_boundary::Chord;
use super::reactions::{Reactions, gains};
use super::source_field::SourceSamples;
use super::weights::Weights;
use super::{dense, free_plane};
use crate::backend::Backend;
use crate::backend::kernel::Kernel;
use crate::backend::planes::Planes;
use crate::backend::stage::{INVERSE_CAPACITY, Stage, StageOutput};
use crate::base::error::Result;
use crate::base::grid::Rows;
use crate::base::grid::reproducible_sum::Exact;
use crate::base::pattern::outline::Outline;
use crate::case::Value;
use crate::formula::Term;
use crate::fv::discretisation::Moment;
use crate::fv::problem::Problem;
use crate::parallel::comm::Failures;

/// The planes that the device has of the walls.
const WALL_GAIN: usize = 0;
const WALL_DIAGONAL_TERM: usize = 1;
/// A reaction's slope is taken over this share of the temperature, or of one degree.
const SLOPE_INTERVAL: f64 = 1e-4;

/// Some times, each with a factor on the sources of that time. There are at most three.
pub type SourceTimes<'a> = &'a [(f64, f64)];

/// Its methods are collective.
pub struct HeatBalance<B: Backend> {
    pub weights: Rc<Weights<B>>,
    pub dirichlet: Dirichlet,
    walls: Surface,
    /// For each node of the walls: the boundary that dictates its temperature, if one does; its latest gain;
    /// and its position in the `wall_planes`.
    dictated_by: Vec<Option<usize>>,
    wall_gains: Vec<f64>,
    wall_positions: Vec<usize>,
    wall_planes: Planes<B>,
    constrained: Constrained,
    conductances: ConstrainedConductances,
    reactions: Option<Reactions<B>>,
    sources: SourceSamples<B>,
    /// Each account that has moving sources, with those alone, unless they are all the `sources`.
    moving: Vec<(usize, Option<SourceSamples<B>>)>,
    /// The factors of the scaled sources.
    factors: Vec<Value>,
    /// A plane for any use, once one is needed.
    scratch: Option<Planes<B>>,
}

/// Adds so many `seconds` of some rows of a plane of heat to an account. What falls on a constrained node, the node's
/// boundary takes away.
fn enter_plane<B: Backend>(
    problem: &Problem<B>,
    constrained: &Constrained,
    (planes, plane, rows): (&Planes<B>, usize, &Rows),
    (account, seconds): (usize, f64),
    heat: &mut [Exact],
) {
    let Problem { backend, comm, .. } = problem;
    let total = comm.sum(backend.reduce(planes, plane, rows).sum);
    if comm.is_root() {
        heat[account].add(seconds * total);
    }
    if !constrained.places.is_empty() {
        let gains = backend.gather_array(&planes.values, &planes.positions(plane, &constrained.places));
        for (&boundary, gain) in constrained.boundaries.iter().zip(gains) {
            heat[boundary].add(-seconds * gain);
        }
    }
}

impl<B: Backend> HeatBalance<B> {
    pub fn new(problem: &Problem<B>) -> Result<Self> {
        problem.comm.agree(Self::assemble(problem))
    }

    fn assemble(problem: &Problem<B>) -> Result<Self> {
        let Problem { case, backend, discretisation, pool, .. } = problem;
        let weights = Weights::new(problem)?;
        let walls = Surface::new(discretisation, Facets::OwnedWalls)?;
        let constrained = Constrained::new(discretisation, TIGHT_FACE)?;
        let conductances = ConstrainedConductances::new(discretisation, &constrained);
        let marks = discretisation.scattered(walls.places.iter().map(|&place| (place, true)));
        let wall_planes = Planes::zeros(&**backend, Outline::marked(&marks, pool), 2)?;

        let all_sources: Vec<_> = case.cloned_sources().collect();
        let mut moving = Vec::new();
        for (account, parts) in by_account(case, &moving_sources(case).collect::<Vec<_>>()) {
            let apart =
                if parts.len() == all_sources.len() { None } else { Some(SourceSamples::new(case, parts)) };
            moving.push((account, apart));
        }
        Ok(Self {
            reactions: Reactions::new(problem, &weights)?,
            weights: Rc::new(weights),
            dirichlet: Dirichlet::new(discretisation)?,
            dictated_by: walls.places.iter().map(|&place| constrained.boundary_at(place)).collect(),
            wall_gains: vec![0.0; walls.places.len()],
            wall_positions: wall_planes.positions(WALL_GAIN, &walls.places),
            wall_planes,
            walls,
            constrained,
            conductances,
            sources: SourceSamples::new(case, all_sources),
            moving,
            factors: scaled_sources(case).map(|(_, factors)| factors.in_time).collect(),
            scratch: None,
        })
    }

    /// Evaluates the walls and the reactions at the field `u` and the time `t`, for the next `stage`, and brings the
    /// field's halo up to date. Enters so many `seconds` of their flows.
    pub fn evaluate(
        &mut self,
        problem: &Problem<B>,
        u: &mut B::Field,
        t: f64,
        seconds: f64,
        inflow: &mut Inflow,
    ) -> Result<()> {
        let mut failures = Failures::default();
        problem.level.exchange(u, 1);
        let evaluated = self.evaluate_loads(problem, u, t, seconds, inflow, &mut failures);
        self.enter_conduction(problem, u, seconds, inflow);
        failures.agree(&problem.comm).and(evaluated)
    }

    /// Enters so many `seconds` of what the constrained nodes conduct in the field `u`, whose halo must be up to date.
    /// Not collective.
    pub fn enter_conduction(&self, problem: &Problem<B>, u: &B::Field, seconds: f64, inflow: &mut Inflow) {
        let temperatures = problem.backend.gather(u, &self.conductances.places);
        self.conductances.enter(&problem.case, &temperatures, seconds, &mut inflow.heat);
    }

    /// The part of `evaluate` that needs no halo. A wall with an invalid value is added to the `failures`.
    pub fn evaluate_loads(
        &mut self,
        problem: &Problem<B>,
        u: &B::Field,
        t: f64,
        seconds: f64,
        inflow: &mut Inflow,
        failures: &mut Failures,
    ) -> Result<()> {
        let Problem { case, backend, .. } = problem;
        let at_walls = backend.gather(u, &self.walls.places);
        let zones = zone_values(problem, u, t)?;
        failures.note(self.walls.update(case, Moment { t, zones: &zones }, &at_walls));

        self.wall_gains.fill(0.0);
        let offset = case.unit.offset();
        for (node, boundary, terms) in self.walls.facets() {
            let gain = terms.gain(at_walls[node], offset);
            self.wall_gains[node] += gain;
            match self.dictated_by[node] {
                None => inflow.heat[boundary].add(seconds * gain),
                Some(dictating) if dictating == boundary => {}
                Some(dictating) => {
                    inflow.heat[boundary].add(seconds * gain);
                    inflow.heat[dictating].add(-seconds * gain);
                }
            }
        }

        let Some(reactions) = &mut self.reactions else { return Ok(()) };
        reactions.evaluate(problem, &self.weights, u, t)?;
        for &(account, plane) in &reactions.accounts {
            let heat = (&reactions.heat, plane, &reactions.rows);
            enter_plane(problem, &self.constrained, heat, (account, seconds), &mut inflow.heat);
        }
        Ok(())
    }

    /// Fails if some load is invalid at the field `u` and the time `t`.
    pub fn try_loads(&mut self, problem: &Problem<B>, u: &mut B::Field, t: f64) -> Result<()> {
        self.dirichlet.update(problem, t)?;
        self.evaluate(problem, u, t, 0.0, &mut Inflow::new(&problem.case))?;
        self.sources.combination(problem, &[(t, 1.0)]).map(drop)
    }

    /// Enters the sources of some times, each for so many seconds.
    pub fn enter_sources(
        &mut self,
        problem: &Problem<B>,
        times: SourceTimes,
        inflow: &mut Inflow,
    ) -> Result<()> {
        for (amount, factor) in inflow.amounts.iter_mut().zip(&self.factors) {
            for &(t, seconds) in times {
                *amount += seconds * factor.unchecked([0.0; 2], t);
            }
        }
        for (account, apart) in &mut self.moving {
            for (seconds, planes) in
                apart.as_mut().unwrap_or(&mut self.sources).combination(problem, times)?
            {
                let heat = (planes, 0, &problem.level.shape.rows);
                enter_plane(problem, &self.constrained, heat, (*account, seconds), &mut inflow.heat);
            }
        }
        Ok(())
    }

    /// The `rhs_terms` of a stage: the `sources`, and the walls and the reactions as they were last evaluated.
    pub fn rhs_terms(
        &mut self,
        problem: &Problem<B>,
        sources: SourceTimes,
    ) -> Result<Vec<(f64, &Planes<B>)>> {
        let mut rhs_terms = self.sources.combination(problem, sources)?;
        if !self.wall_gains.is_empty() {
            problem.backend.scatter_array(
                &mut self.wall_planes.values,
                &self.wall_positions,
                &self.wall_gains,
            );
            rhs_terms.push((1.0, &self.wall_planes));
        }
        rhs_terms.extend(self.reactions.iter().map(|reactions| (1.0, &reactions.heat)));
        Ok(rhs_terms)
    }

    /// Takes a `stage` with those terms. Its `temperatures` must be the last that were evaluated.
    pub fn stage(
        &mut self,
        problem: &Problem<B>,
        sources: SourceTimes,
        stage: Stage<B>,
        output: StageOutput<B>,
    ) -> Result<()> {
        let weights = self.weights.clone();
        let stage = Stage { rhs_terms: &self.rhs_terms(problem, sources)?, ..stage };
        problem.backend.stage(&weights.medium, &stage, output, &problem.level.shape.rows);
        Ok(())
    }

    /// The longest forward Euler step from the field `u` at time `t` that keeps every node between its neighbours and
    /// its surroundings. It is Δt = minᵢ Cᵢ / (dᵢ + Σⱼ gᵢⱼ), with heat capacities C, diagonal terms d and conductances
    /// g. No eigenvalue of the Jacobian exceeds 2 / Δt in size.
    ///
    /// It fails if a value is invalid at that field, and is NaN if the field has only overflowed.
    pub fn stable_step(&mut self, problem: &Problem<B>, u: &B::Field, t: f64) -> Result<f64> {
        let Problem { backend, comm, level, discretisation, .. } = problem;
        let temperatures = backend.gather(u, &self.walls.places);
        let zones = zone_values(problem, u, t)?;
        let now = Moment { t, zones: &zones };
        let gains =
            comm.agree(self.walls.linear_gains(discretisation, Chord::ToSurroundings, now, &temperatures))?;
        let diagonal_terms: Vec<f64> = gains.iter().map(|gain| gain.diagonal_term).collect();
        let positions = self.wall_planes.positions(WALL_DIAGONAL_TERM, &self.walls.places);
        backend.scatter_array(&mut self.wall_planes.values, &positions, &diagonal_terms);

        let mut rates = self.take_scratch(problem)?;
        let kernel = self.weights.kernel();
        let temperature = kernel.field(u);
        let conduction = self.weights.conduction(&kernel, temperature).value;
        let at_walls = kernel.input(&self.wall_planes).plane(WALL_DIAGONAL_TERM).here();
        let diagonal = conduction + at_walls + self.reaction_slope(problem, &kernel, temperature, t)?;
        let capacity = self.weights.sensible_capacity(&kernel, temperature);
        let is_free = self.weights.plane(&kernel, INVERSE_CAPACITY).here();
        let rate = is_free.select(diagonal / capacity, 0.0);
        let is_right = conduction.at_least(0.0).equals(conduction) * capacity.equals(capacity);
        backend.evaluate(&kernel.evaluation(&[is_right.select(rate, f64::NAN)]), rates.whole(0));
        let fastest = comm.max(f64::from_bits(backend.reduce(&rates, 0, &level.shape.rows).max));
        self.scratch = Some(rates);
        if fastest.is_nan() {
            check_values(problem, u, t)?;
        }
        Ok(fastest.recip())
    }

    /// By how much the reactions' gain falls for each degree more. It is the lesser of the slopes on the two sides of
    /// the temperature, so that a jump, such as a thermostat's, does not count.
    fn reaction_slope<'t>(
        &'t self,
        problem: &Problem<B>,
        kernel: &'t Kernel<'t, B>,
        temperature: Term<'t>,
        t: f64,
    ) -> Result<Term<'t>> {
        if self.reactions.is_none() {
            return Ok(kernel.constant(0.0));
        }
        let interval = (temperature.abs() + 1.0) * SLOPE_INTERVAL;
        let gain_at = |at: Term<'t>| {
            gains(problem, &self.weights, kernel, at, t).map(|gains| gains.into_iter().sum::<Term>())
        };
        let own = gain_at(temperature)?;
        let below = (gain_at(temperature - interval)? - own) / interval;
        let above = (own - gain_at(temperature + interval)?) / interval;
        let slope = above.is_below(below).select(above, below);
        Ok(own.equals(own).select(slope.is_above(0.0).select(slope, 0.0), f64::NAN))
    }

    /// x ← `factor` · dH/dT · x, with the heat capacities of the field `u`.
    pub fn times_capacity(
        &mut self,
        problem: &Problem<B>,
        u: &B::Field,
        factor: f64,
        x: &mut B::Field,
    ) -> Result<()> {
        let backend = &problem.backend;
        let mut given = self.take_scratch(problem)?;
        let mut product = problem.comm.agree(dense(problem, 1))?;
        backend.pack(x, &mut given);
        let kernel = self.weights.kernel();
        let capacity = self.weights.enthalpy(&kernel, kernel.field(u)).value;
        let heat = kernel.parameter(factor) * capacity * kernel.input(&given).here();
        backend.evaluate(&kernel.evaluation(&[heat]), product.whole(0));
        backend.unpack(&product, x);
        self.scratch = Some(given);
        Ok(())
    }

    /// A field that is 1 at the nodes whose temperature no boundary dictates, and 0 at the others. It has its halo.
    pub fn unconstrained_nodes(&self, problem: &Problem<B>) -> Result<B::Field> {
        let Problem { backend, comm, level, .. } = problem;
        let mut field = level.field()?;
        backend.unpack(&comm.agree(free_plane(problem))?, &mut field);
        backend.scatter(&mut field, &self.constrained.places, &vec![0.0; self.constrained.places.len()]);
        level.exchange(&mut field, 1);
        Ok(field)
    }

    fn take_scratch(&mut self, problem: &Problem<B>) -> Result<Planes<B>> {
        match self.scratch.take() {
            Some(scratch) => Ok(scratch),
            None => problem.comm.agree(dense(problem, 1)),
        }
    }
}
