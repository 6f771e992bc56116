//! What is read off a field: its range, its probes and its heat balance. All of it is collective,
//! and the same bits on any ranks.

use crate::backend::Backend;
use crate::case::Case;
use crate::error::Result;
use crate::grid::{Place, blocks};
use crate::operator::{SurfaceNode, corners};
use crate::problem::Problem;
use crate::stencil::Stencil;
use crate::sum::Exact;
use crate::summary::Temperatures;

/// The nodes and weights of each probe.
pub struct Probes(Vec<Vec<(Place, f64)>>);

impl Probes {
    pub fn new(case: &Case) -> Result<Self> {
        case.probes.iter().map(|probe| corners(case, probe)).collect::<Result<_>>().map(Self)
    }

    pub fn read<B: Backend>(&self, problem: &Problem<B>, u: &B::Field) -> Vec<f64> {
        let corners = self
            .0
            .iter()
            .enumerate()
            .flat_map(|(probe, corners)| corners.iter().map(move |corner| (probe, corner)));
        let owned: Vec<_> = corners.filter(|(_, ((_, j), _))| problem.operator.rows.contains(j)).collect();
        let values =
            problem.backend.gather(u, &owned.iter().map(|(_, (place, _))| *place).collect::<Vec<_>>());
        let mut sums = vec![Exact::default(); self.0.len()];
        owned.iter().zip(values).for_each(|((probe, (_, weight)), value)| sums[*probe].add(weight * value));
        problem.comm.sums(&sums)
    }
}

pub fn temperatures<B: Backend>(problem: &Problem<B>, u: &B::Field) -> Temperatures {
    let (mut min, mut max, mut heat, mut area) = (f64::INFINITY, f64::NEG_INFINITY, Exact::default(), 0);
    for (rows, values) in problem.read_blocks(u, 0) {
        for ((_, line), row) in
            problem.operator.nodes.lines(rows).zip(values.chunks_exact(problem.level.shape.columns.len))
        {
            for (run, node) in line.runs().filter(|(_, node)| node.cells > 0) {
                let mut sum = 0.0;
                for &value in &row[run.clone()] {
                    (min, max, sum) = (
                        if value < min { value } else { min },
                        if value > max { value } else { max },
                        sum + value,
                    );
                }
                heat.add(f64::from(node.cells) * sum);
                area += u64::from(node.cells) * run.len() as u64;
            }
        }
    }
    let ([min, max], mean) =
        (problem.comm.maxima([-min, max]), problem.comm.sum(heat) / problem.comm.count(area) as f64);
    if mean.is_finite() {
        Temperatures { min: -min, max, mean: mean.clamp(-min, max) }
    } else {
        Temperatures { min: f64::NAN, max: f64::NAN, mean }
    }
}

/// Heat into the solid, in W per metre of depth.
pub struct Balance {
    /// Through each boundary.
    pub flows: Vec<f64>,
    pub source: f64,
    /// The net heat gained, and the larger of all that comes in and all that goes out.
    pub net: f64,
    pub turnover: f64,
}

/// Sums of heat, with all that comes in and all that goes out kept apart as well.
struct Ledger {
    accounts: Vec<Exact>,
    directions: [Exact; 2],
}

impl Ledger {
    fn enter(&mut self, account: usize, heat: f64) {
        self.accounts[account].add(heat);
        self.directions[usize::from(heat < 0.0)].add(heat.abs());
    }
}

pub fn balance<B: Backend>(problem: &Problem<B>, u: &mut B::Field, t: f64) -> Result<Balance> {
    let Problem { case, comm, operator, level, .. } = problem;
    let (boundaries, columns) = (case.boundaries.len(), level.shape.columns.len);
    let mut ledger =
        Ledger { accounts: vec![Exact::default(); boundaries + 1], directions: Default::default() };
    level.exchange(u, 1);
    let surface = operator.owned_surface();
    let mut nodes = surface.iter().zip(problem.around(u, surface.iter().map(|at| at.place))).peekable();
    let has_sources = case.regions.iter().any(|region| region.source.is_some());
    comm.agree(blocks(&operator.rows, columns).try_for_each(|rows| {
        let sources = if has_sources { operator.source_rows(&rows, t)? } else { Vec::new() };
        for row in sources.chunks_exact(columns) {
            ledger.enter(boundaries, row.iter().map(|source| source.max(0.0)).sum());
            ledger.enter(boundaries, row.iter().map(|source| source.min(0.0)).sum());
        }
        while let Some((at, around)) = nodes.next_if(|(at, _)| rows.contains(&at.place.1)) {
            let source = sources
                .get((at.place.1 - rows.start) as usize * columns + at.place.0)
                .copied()
                .unwrap_or(0.0);
            enter_node(&mut ledger, case, at, around, source, t)?;
        }
        Ok(())
    }))?;
    let (mut flows, [gained, lost]) =
        (comm.sums(&ledger.accounts), ledger.directions.map(|sum| comm.sum(sum)));
    let source = flows.pop().unwrap_or_default();
    Ok(Balance { flows, source, net: gained - lost, turnover: gained.max(lost) })
}

/// Enters the heat that crosses the surface at one node.
fn enter_node(
    ledger: &mut Ledger,
    case: &Case,
    at: &SurfaceNode,
    around: [f64; 5],
    source: f64,
    t: f64,
) -> Result<()> {
    let stencil = Stencil::five_point(at.node.links, 0.0);
    let gain = |&face| Ok(at.face_terms(case, face, t)?.gain(around[0], case.unit.offset()));
    let gains: Vec<(f64, f64)> = at.faces.iter().map(gain).collect::<Result<_>>()?;
    let (gained, leak) =
        gains.iter().fold((0.0, 0.0), |(gained, leak), face| (gained + face.0, leak + face.1));
    let missing = stencil.apply(around[0], &around[1..]) - source - gained;
    // Behind a huge coefficient the node is as good as fixed, and coefficient × difference is mostly rounding.
    let is_pinned = at.fixed.is_none() && leak > 1e8 * stencil.diagonal();
    for (&(boundary, _), (gain, share)) in at.faces.iter().zip(gains) {
        ledger.enter(boundary, if is_pinned { gain + missing * (share / leak) } else { gain });
    }
    at.fixed.into_iter().for_each(|boundary| ledger.enter(boundary, missing));
    Ok(())
}
