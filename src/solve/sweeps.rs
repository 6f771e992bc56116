//! u ← u + w (b − A u), any number of times: a Jacobi sweep if w = 1 / diagonal, and an explicit time step
//! if w = Δt / capacity.
//!
//! The kernels take every node whose coefficients stay as they are. The few that radiate, or whose boundary
//! varies in time, are *live*: the kernels hold them, and the host updates them after each sweep.

use crate::backend::{Backend, Pass, Tally};
use crate::case::{Case, Condition};
use crate::error::Result;
use crate::grid::Place;
use crate::operator::{Node, SurfaceNode, Terms, has_source_field};
use crate::problem::{Problem, SourceWatch};
use crate::stencil::{Rule, Update};
use crate::sum::size_bits;

fn is_live(case: &Case, condition: &Condition) -> bool {
    condition.radiates()
        || (case.time.is_some() && condition.values().iter().any(|value| value.varies_in_time()))
}

/// Whether all of a case's sweeps are the same, so that a pass may hold many.
pub fn is_blocked(case: &Case) -> bool {
    case.varying_sources().next().is_none()
        && !case.boundaries.iter().any(|boundary| is_live(case, &boundary.condition))
}

/// A live node with its surroundings as they are now.
struct Live<'a> {
    at: &'a SurfaceNode,
    terms: Terms,
    source: f64,
}

pub struct Sweeps<'a, B: Backend> {
    problem: &'a Problem<'a, B>,
    rule: Rule,
    plan: B::Plan,
    /// After a pass, the field before it.
    pub spare: B::Field,
    /// b, where it differs from node to node.
    load: Option<B::Field>,
    sources: SourceWatch,
    /// What the boundaries that never change add to `load`.
    steady_loads: (Vec<Place>, Vec<f64>),
    live: Vec<Live<'a>>,
}

impl<'a, B: Backend> Sweeps<'a, B> {
    pub fn new(problem: &'a Problem<B>, rule: Rule, spare: B::Field, t: f64) -> Result<Self> {
        let Problem { case, operator, backend, level, .. } = problem;
        let loaded = has_source_field(case);
        let update = |node: &Node, terms: Terms| {
            let load = if loaded { 1.0 } else { node.source + terms.load };
            if node.is_free() {
                Update::new(rule, &node.stencil(0.0, terms.leak), node.capacity, load)
            } else {
                Update::default()
            }
        };
        let lives: Vec<bool> =
            case.boundaries.iter().map(|boundary| is_live(case, &boundary.condition)).collect();
        let (mut patches, mut live, mut steady_loads) = (Vec::new(), Vec::new(), (Vec::new(), Vec::new()));
        for (at, terms) in operator
            .surface
            .iter()
            .zip(problem.comm.agree(operator.terms(t))?)
            .filter(|(at, _)| at.node.is_free())
        {
            if at.faces.iter().any(|&(boundary, _)| lives[boundary]) {
                patches.push((at.place, Update::default()));
                live.extend(operator.rows.contains(&at.place.1).then_some(Live {
                    at,
                    terms,
                    source: at.node.source,
                }));
            } else {
                patches.push((at.place, update(&at.node, terms)));
                steady_loads.extend([(at.place, terms.load)]);
            }
        }
        let updates = operator.nodes.map(|node| update(node, Terms::default())).patched(patches);
        let plan = backend.plan(&updates, rule, problem.depth, loaded);
        let load = loaded.then(|| level.field()).transpose()?;
        let mut sweeps =
            Self { problem, rule, plan, spare, load, sources: SourceWatch::default(), steady_loads, live };
        sweeps.set_time(t)?;
        Ok(sweeps)
    }

    /// Takes the loads and the live nodes' surroundings at time `t`.
    pub fn set_time(&mut self, t: f64) -> Result<()> {
        let Problem { case, backend, comm, .. } = self.problem;
        let live_places = self.live_places();
        if let Some(load) = self.load.as_mut().filter(|_| self.sources.changed(case, t)) {
            self.problem.fill_sources(load, t)?;
            let sources = backend.gather(load, &live_places);
            self.live.iter_mut().zip(sources).for_each(|(live, source)| live.source = source);
            let (places, loads) = &self.steady_loads;
            let totals: Vec<f64> =
                backend.gather(load, places).iter().zip(loads).map(|(source, load)| source + load).collect();
            backend.scatter(load, places, &totals);
        }
        comm.agree(
            self.live.iter_mut().try_for_each(|live| live.at.terms(case, t).map(|terms| live.terms = terms)),
        )
    }

    /// The least capacity ÷ diagonal of this rank's live nodes; NaN if one of them has diverged.
    pub fn live_limit(&self, u: &B::Field) -> f64 {
        let values = self.problem.backend.gather(u, &self.live_places());
        let offset = self.problem.case.unit.offset();
        let limits = self
            .live
            .iter()
            .zip(&values)
            .map(|(live, &u)| live.at.node.step_limit(live.terms.stiffness(u, offset)));
        if values.iter().all(|u| u.is_finite()) { limits.fold(f64::INFINITY, f64::min) } else { f64::NAN }
    }

    fn live_places(&self) -> Vec<Place> {
        self.live.iter().map(|live| live.at.place).collect()
    }

    /// Sweeps `count` times. Given a `tolerance`, returns this rank's tally of the last sweep.
    pub fn sweep(&mut self, u: &mut B::Field, count: u64, step: f64, tolerance: Option<f64>) -> Tally {
        let Problem { level, backend, depth, .. } = self.problem;
        let (mut left, mut tally) = (count, Tally::default());
        while left > 0 {
            let sweeps = left.min(*depth as u64);
            left -= sweeps;
            let pass = Pass {
                rows: level.shape.rows.clone(),
                sweeps: sweeps as usize,
                step,
                tolerance: tolerance.filter(|_| left == 0),
                edge: false,
            };
            level.pass(&self.plan, &pass, self.load.as_ref(), u, &mut self.spare);
            tally = self.update_live(u, step, tolerance.unwrap_or(0.0));
            std::mem::swap(u, &mut self.spare);
        }
        if tolerance.is_some() { tally.merged(backend.take_tally()) } else { tally }
    }

    /// Gives the live nodes of `spare` their values one sweep on from `u`.
    fn update_live(&mut self, u: &B::Field, step: f64, tolerance: f64) -> Tally {
        let (mut tally, mut places, mut values) = (Tally::default(), Vec::new(), Vec::new());
        for (live, around) in
            self.live.iter().zip(self.problem.around(u, self.live.iter().map(|live| live.at.place)))
        {
            let (old, node) = (around[0], &live.at.node);
            let ((gain, leak), stencil) =
                (live.terms.gain(old, self.problem.case.unit.offset()), node.stencil(0.0, 0.0));
            let weight = match self.rule {
                Rule::Jacobi => 1.0 / (stencil.diagonal() + leak),
                Rule::Euler => step / node.capacity,
            };
            let new = old + weight * ((live.source + gain) - stencil.apply(old, &around[1..]));
            // A surface that time takes below absolute zero has no physical future.
            let is_frozen = self.rule == Rule::Euler
                && live.terms.emission > 0.0
                && new + self.problem.case.unit.offset() < -1e-6;
            let new = if is_frozen { f64::NAN } else { new };
            let unsettled = size_bits(new - old) >= size_bits(tolerance).max(1);
            tally = tally.merged(Tally {
                unsettled: unsettled.into(),
                change: size_bits(new - old),
                magnitude: size_bits(new),
            });
            places.push(live.at.place);
            values.push(new);
        }
        self.problem.backend.scatter(&mut self.spare, &places, &values);
        tally
    }
}
