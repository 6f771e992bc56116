//! The heat that crosses each boundary, and that the sources give.

use crate::backend::Backend;
use crate::backend::matrix::ROUNDING;
use crate::base::error::Result;
use crate::base::grid::reproducible_sum::Exact;
use crate::base::grid::{Place, Rows, blocks, overlap};
use crate::case::{Breaks, Case, Distribution, Value, Wall};
use crate::fv::assembly::{account_of, heaters_by_account, zone_values};
use crate::fv::discretisation::{Discretisation, Heaters, Moment, SurfaceNode, Terms, group_terms, groups};
use crate::fv::problem::Problem;

/// Heat into the solid.
pub struct Balance {
    /// Through each boundary.
    pub flows: Vec<f64>,
    pub source: f64,
    /// The net heat gained, and the larger of all that comes in and all that goes out.
    pub net: f64,
    pub turnover: f64,
    /// How much of `net` the rounding of the temperatures can account for.
    pub rounding: f64,
}

impl Balance {
    pub fn unknown(case: &Case) -> Self {
        let unknown = f64::NAN;
        let flows = vec![unknown; case.boundaries.len()];
        Self { flows, source: unknown, net: unknown, turnover: unknown, rounding: unknown }
    }
}

/// Sums of heat, with all that comes in and all that goes out kept apart as well.
struct HeatSums {
    accounts: Vec<Exact>,
    gained: Exact,
    lost: Exact,
    rounding: Exact,
}

impl HeatSums {
    fn enter(&mut self, account: usize, heat: f64) {
        self.accounts[account].add(heat);
        self.turn_over(heat);
    }

    /// Enters a face's `gain`. Its `parts` may cancel, as sunshine and wind do, so each counts separately toward the
    /// total inflow and outflow.
    fn enter_face(&mut self, account: usize, gain: f64, [flux, radiation]: [f64; 2]) {
        self.accounts[account].add(gain);
        for part in [flux, radiation, gain - flux - radiation] {
            self.turn_over(part);
        }
    }

    fn turn_over(&mut self, heat: f64) {
        if heat < 0.0 {
            self.lost.add(-heat);
        } else {
            self.gained.add(heat.abs());
        }
    }
}

pub fn balance<B: Backend>(problem: &Problem<B>, u: &mut B::Field, t: f64) -> Result<Balance> {
    partial_balance(problem, u, t, &|_| true)
}

/// The heat flow through each boundary. Only those that are `wanted` are complete.
pub fn flows<B: Backend>(
    problem: &Problem<B>,
    u: &mut B::Field,
    t: f64,
    wanted: &[usize],
) -> Result<Vec<f64>> {
    Ok(partial_balance(problem, u, t, &|boundary| wanted.contains(&boundary))?.flows)
}

/// The balance of the sources, and of the nodes on which some boundary acts that `is_wanted`.
fn partial_balance<B: Backend>(
    problem: &Problem<B>,
    u: &mut B::Field,
    t: f64,
    is_wanted: &dyn Fn(usize) -> bool,
) -> Result<Balance> {
    let Problem { case, comm, discretisation, level, pool, .. } = problem;
    let boundaries = case.boundaries.len();
    let columns = level.shape.columns.len;
    let mut sums = HeatSums {
        accounts: vec![Exact::default(); boundaries + 1],
        gained: Exact::default(),
        lost: Exact::default(),
        rounding: Exact::default(),
    };
    level.exchange(u, 1);
    let zones = zone_values(problem, u, t)?;
    let now = Moment { t, zones: &zones };
    let surface = || discretisation.owned_surface().iter().filter(|at| at.boundaries().any(is_wanted));
    let mut nodes = surface().zip(problem.around(u, surface().map(|at| at.place))).peekable();
    let sources: Vec<_> = case.cloned_sources().collect();
    let accounts = comm.agree(heaters_by_account(discretisation, &sources))?;
    let blocks: Vec<Rows> = blocks(&discretisation.rows, columns).collect();
    comm.agree(blocks.chunks(pool.threads()).try_for_each(|batch| {
        let by_block = pool.map(batch, |rows| block_sources(discretisation, &accounts, rows, t));
        for (rows, found) in batch.iter().zip(by_block) {
            let BlockSources { totals, mut at_nodes } = found?;
            for (account, heat) in totals {
                sums.enter(account, heat);
            }
            enter_reactions(&mut sums, problem, u, rows, t, &mut at_nodes)?;
            while let Some((at, around)) = nodes.next_if(|(at, _)| rows.contains(&at.place.1)) {
                let index = (at.place.1 - rows.start) as usize * columns + at.place.0;
                let source = at_nodes.get(index).copied().unwrap_or(0.0);
                enter_node(&mut sums, discretisation, at, around, source, now)?;
            }
        }
        Ok(())
    }))?;
    let mut flows = comm.sums(&sums.accounts);
    let gained = comm.sum(sums.gained);
    let lost = comm.sum(sums.lost);
    let source = flows.pop().unwrap_or_default();
    Ok(Balance {
        flows,
        source,
        net: gained - lost,
        turnover: gained.max(lost),
        rounding: comm.sum(sums.rounding),
    })
}

/// The sources of some rows.
#[derive(Default)]
struct BlockSources {
    /// What each row gains, and what it loses, with the account of each.
    totals: Vec<(usize, f64)>,
    /// It is empty if no source reaches these rows.
    at_nodes: Vec<f64>,
}

fn block_sources(
    discretisation: &Discretisation,
    accounts: &[(usize, Heaters)],
    rows: &Rows,
    t: f64,
) -> Result<BlockSources> {
    let columns = discretisation.nodes.columns.len;
    let mut found = BlockSources::default();
    for (account, heaters) in accounts {
        let heated = overlap(rows, &discretisation.heated_rows(heaters, t));
        if heated.is_empty() {
            continue;
        }
        let sources = discretisation.source_rows(heaters, &heated, t)?;
        for row in sources.chunks_exact(columns) {
            found.totals.push((*account, row.iter().map(|source| source.max(0.0)).sum()));
            found.totals.push((*account, row.iter().map(|source| source.min(0.0)).sum()));
        }
        found.at_nodes.resize(rows.len() * columns, 0.0);
        let first = (heated.start - rows.start) as usize * columns;
        for (sum, source) in found.at_nodes[first..].iter_mut().zip(sources) {
            *sum += source;
        }
    }
    Ok(found)
}

/// Enters the reactions of some rows, and adds them to each node's `sources`.
fn enter_reactions<B: Backend>(
    sums: &mut HeatSums,
    problem: &Problem<B>,
    u: &B::Field,
    rows: &Rows,
    t: f64,
    sources: &mut Vec<f64>,
) -> Result<()> {
    let Problem { case, discretisation, backend, level, .. } = problem;
    for (part, reaction) in case.reactions() {
        let mut temperatures = vec![0.0; rows.len() * level.shape.columns.len];
        backend.read(u, rows.clone(), &mut temperatures);
        sources.resize(temperatures.len(), 0.0);
        let heats = reaction_rows(discretisation, part, reaction, rows, &temperatures, t)?;
        for (source, heat) in sources.iter_mut().zip(heats) {
            sums.enter(account_of(case, part), heat);
            *source += heat;
        }
    }
    Ok(())
}

/// What a part's reaction gives each node of some rows, at their `temperatures`.
fn reaction_rows(
    discretisation: &Discretisation,
    part: usize,
    reaction: &Value,
    rows: &Rows,
    temperatures: &[f64],
    t: f64,
) -> Result<Vec<f64>> {
    let places = rows.clone().flat_map(|j| (0..discretisation.nodes.columns.len).map(move |i| (i, j)));
    let heat = |((i, j), &temperature): (Place, &f64)| {
        let volume = discretisation.heated_volume(part, (i, j));
        if volume == 0.0 {
            return Ok(0.0);
        }
        let position = discretisation.case.grid.position((i as isize, j));
        Ok(volume * reaction.at_temperature(position, t, temperature)?)
    };
    places.zip(temperatures).map(heat).collect()
}

/// Enters the heat that crosses the surface at one node.
fn enter_node(
    sums: &mut HeatSums,
    discretisation: &Discretisation,
    at: &SurfaceNode,
    around: [f64; 5],
    source: f64,
    now: Moment,
) -> Result<()> {
    let case = &*discretisation.case;
    let offset = case.unit.offset();
    let volume = if case.laws.is_empty() { at.volume } else { discretisation.volume_at(at.place, around) };
    let mut faces: Vec<(usize, Terms)> = Vec::new();
    for group in groups(&at.facets) {
        group_terms(case, group, now, Some(around[0]), |facet, terms| faces.push((facet.boundary, terms)))?;
    }
    let gained: f64 = faces.iter().map(|(_, face)| face.gain(around[0], offset)).sum();
    let diagonal_term: f64 = faces.iter().map(|(_, face)| face.slope(around[0], offset)).sum();
    // With a huge coefficient the node is effectively fixed, and coefficient × difference is mostly rounding. The heat
    // that mass scaling absorbs is not part of the plate's heat either.
    let is_lagging = at.volume.added_capacity > 0.0 && case.is_explicit();
    let is_pinned = at.fixed.is_none()
        && diagonal_term > 0.0
        && (diagonal_term > 1e8 * volume.conduction() || is_lagging);
    let mut missing = volume.conducted(around) - source - gained;
    if is_pinned || at.fixed.is_some() {
        missing += storing(discretisation, at, now.t)?;
    }
    for (boundary, face) in faces {
        let gain = face.gain(around[0], offset);
        let share = face.slope(around[0], offset);
        let gain = if is_pinned { gain + missing * (share / diagonal_term) } else { gain };
        sums.enter_face(boundary, gain, face.parts(around[0], offset));
    }
    if let Some(fixed) = &at.fixed {
        sums.enter(fixed.boundary, missing);
    }
    let conductance = if is_pinned || at.fixed.is_some() { volume.conduction() } else { diagonal_term };
    let magnitude = around[0].abs() + if case.radiates() { offset } else { 0.0 };
    sums.rounding.add(ROUNDING * conductance * magnitude);
    Ok(())
}

/// The heat that a node stores in a second at time `t`, as it follows a boundary that dictates its temperature.
fn storing(discretisation: &Discretisation, at: &SurfaceNode, t: f64) -> Result<f64> {
    let case = &*discretisation.case;
    let varies = |boundary: usize| case.boundaries[boundary].condition.varies_in_time();
    let Some(time) = &case.time else { return Ok(0.0) };
    if t <= time.start || !at.boundaries().any(varies) {
        return Ok(0.0);
    }
    let heat = |t: f64| {
        let dictated = match at.temperature(case, t)? {
            Some(fixed) => fixed,
            None => at.terms(case, t).map(|terms| terms.rhs / terms.diagonal_term)?,
        };
        Result::<_>::Ok(discretisation.heat_at(at.place, dictated))
    };
    let mut earlier = t - (1e-7 * (t - time.start)).max(1e-12 * t.abs());
    let values = at.boundaries().flat_map(|boundary| case.boundaries[boundary].condition.values());
    if let Some(corner) = Breaks::among(case, values).first_between(earlier, t) {
        earlier = 0.5 * (corner + t);
    }
    earlier = earlier.max(time.start);
    // A node that only radiates is dictated no temperature.
    let rate = (heat(t)? - heat(earlier)?) / (t - earlier);
    Ok(if rate.is_finite() { rate } else { 0.0 })
}

/// What each of some regions' own source gives at time `t`, or what enters through one that is held.
pub fn powers<B: Backend>(
    problem: &Problem<B>,
    u: &B::Field,
    t: f64,
    regions: &[usize],
    flows: &[f64],
) -> Result<Vec<f64>> {
    let Problem { case, comm, discretisation, .. } = problem;
    let is_heated = regions.iter().any(|&region| case.source(region).is_some());
    let volumes = if is_heated { comm.sums(&discretisation.heated_volumes()) } else { Vec::new() };
    let own_power = |region: usize| match case.source(region) {
        None => {
            let held = case.boundaries.iter().position(|boundary| boundary.on == [Wall::Held(region)]);
            Ok(held.map_or(0.0, |boundary| flows[boundary]))
        }
        Some(Distribution::Value(value)) if !value.varies_in_space() && !value.varies_with_temperature() => {
            let extent = if case.regions[region].point.is_some() { 1.0 } else { volumes[region] };
            Ok(extent * value.unchecked([0.0; 2], t))
        }
        Some(source) => Ok(comm.sum(comm.agree(uneven_power(problem, u, t, region, source))?)),
    };
    let branches: Vec<usize> =
        (0..case.regions.len()).filter(|&part| case.given_part(part) != part).collect();
    let power = |&region: &usize| {
        let further = branches.iter().filter(|&&part| case.given_part(part) == region);
        further.fold(own_power(region), |total, &part| Ok(total? + own_power(part)?))
    };
    regions.iter().map(power).collect()
}

/// This rank's share of what a region's `source` gives, where that is not the same throughout.
fn uneven_power<B: Backend>(
    problem: &Problem<B>,
    u: &B::Field,
    t: f64,
    region: usize,
    source: &Distribution,
) -> Result<Exact> {
    let discretisation = &problem.discretisation;
    let width = discretisation.nodes.columns.len;
    let mut total = Exact::default();
    if let Some(reaction) = source.in_temperature() {
        for (rows, temperatures) in problem.read_blocks(u, 0) {
            for heat in reaction_rows(discretisation, region, reaction, &rows, &temperatures, t)? {
                total.add(heat);
            }
        }
        return Ok(total);
    }
    let heaters = Heaters::new(&discretisation.geometry, [(region, source.clone())])?;
    for rows in blocks(&discretisation.heated_rows(&heaters, t), width) {
        total.add_rows(&discretisation.source_rows(&heaters, &rows, t)?, width);
    }
    Ok(total)
}

/// Whether no two neighbours in the solid differ by more than `accuracy`, and no surface is that far from
/// the temperature at which it would exchange nothing. Halos must be up to date.
pub fn is_still<B: Backend>(problem: &Problem<B>, u: &B::Field, accuracy: f64) -> Result<bool> {
    let Problem { case, comm, discretisation, level, .. } = problem;
    let columns = level.shape.columns.len;
    let mut still = true;
    for (rows, values) in problem.read_blocks(u, 1) {
        for j in rows.clone() {
            let row = &values[(j + 1 - rows.start) as usize * columns..];
            for (i, volume) in discretisation.volumes(j).iter().enumerate() {
                let is_level = |conductance: f64, other: usize| {
                    conductance == 0.0 || (row[i] - row[other]).abs() <= accuracy
                };
                let [_, east, _, north] = volume.conductances;
                still &= is_level(east, (i + 1) % columns) && is_level(north, i + columns);
            }
        }
    }
    let surface = discretisation.owned_surface();
    let temperatures = problem.on_surface(u, surface);
    let zones = zone_values(problem, u, 0.0)?;
    let now = Moment { t: 0.0, zones: &zones };
    let terms =
        surface.iter().zip(&temperatures).map(|(at, &temperature)| at.terms_at(case, now, temperature));
    let terms = comm.agree(terms.collect::<Result<Vec<_>>>())?;
    for (terms, temperature) in terms.iter().zip(temperatures) {
        let gain = terms.gain(temperature, case.unit.offset());
        let slope = terms.slope(temperature, case.unit.offset());
        still &= gain.abs() <= slope * accuracy;
    }
    Ok(!comm.any(!still))
}
