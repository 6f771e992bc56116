//! The heat flows that a solver enters: through the surface, into keepers, and from sources that change their shape.

use super::{Ledger, moving_sources, scaled_sources};
use crate::backend::Backend;
use crate::case::{Boundary, Case, Distribution, Role, Value};
use crate::error::Result;
use crate::grid::sum::Exact;
use crate::grid::{Place, Rows, blocks};
use crate::operator::{Heaters, Operator, SurfaceNode, Terms, group_terms, groups};
use crate::problem::Problem;

/// A flux on a sheet's face goes by its boundary, and the regions' sources share the last account.
pub fn account_of(case: &Case, part: usize) -> usize {
    case.boundary_of(part).unwrap_or(case.boundaries.len())
}

/// Some parts' sources, in the order of the parts, gathered by account.
pub fn heaters_by_account(
    operator: &Operator,
    sources: &[(usize, Distribution)],
) -> Result<Vec<(usize, Heaters)>> {
    let account = |(part, _): &(usize, Distribution)| account_of(&operator.case, *part);
    let mut accounts = Vec::new();
    for alike in sources.chunk_by(|a, b| account(a) == account(b)) {
        accounts.push((account(&alike[0]), Heaters::new(&operator.drawing, alike.to_vec())?));
    }
    Ok(accounts)
}

/// Each facet's boundary, with its terms.
type Faces = Vec<(usize, Terms)>;

/// An owned node of the surface.
struct Outlet {
    /// The boundary whose keeper it is.
    keeper_of: Option<usize>,
    /// Given if they never change.
    faces: Option<Faces>,
    /// Where its place is among those that are gathered. A keeper's neighbours follow it.
    gathered: usize,
}

/// Its methods are collective.
pub struct Flows {
    outlets: Vec<Outlet>,
    /// The nodes whose temperatures it needs.
    pub places: Vec<Place>,
    /// Each with its account.
    moving: Vec<(usize, Heaters)>,
    /// Of the `scaled_sources`.
    factors: Vec<Value>,
}

fn faces(case: &Case, at: &SurfaceNode, t: f64, temperature: Option<f64>) -> Result<Faces> {
    let mut faces = Vec::new();
    for group in groups(&at.facets) {
        group_terms(case, group, t, temperature, |facet, terms| faces.push((facet.boundary, terms)))?;
    }
    Ok(faces)
}

/// A node that is fixed, or bound to its surroundings more tightly than to its neighbours, is a keeper.
fn keeper_of(at: &SurfaceNode, faces: &Faces) -> Option<usize> {
    if let Some(fixed) = &at.fixed {
        return Some(fixed.boundary);
    }
    let leak: f64 = faces.iter().map(|(_, terms)| terms.leak).sum();
    let (boundary, _) = faces.iter().max_by(|(_, a), (_, b)| a.leak.total_cmp(&b.leak))?;
    if leak > at.volume.conduction() { Some(*boundary) } else { None }
}

impl Flows {
    pub fn new<B: Backend>(problem: &Problem<B>) -> Result<Self> {
        problem.comm.agree(Self::of(&problem.operator))
    }

    fn of(operator: &Operator) -> Result<Self> {
        let case = &*operator.case;
        let changes = |boundary: usize| {
            let condition = &case.boundaries[boundary].condition;
            condition.varies_in_time() || condition.varies_with_temperature()
        };
        let changing: Vec<bool> = (0..case.boundaries.len()).map(changes).collect();
        let mut outlets = Vec::new();
        let mut places = Vec::new();
        for at in operator.owned_surface() {
            let faces = faces(case, at, case.start(), None)?;
            let keeper_of = keeper_of(at, &faces);
            let is_constant = at.facets.iter().all(|facet| !changing[facet.boundary] && facet.path.is_none());
            let faces = if is_constant { Some(faces) } else { None };
            outlets.push(Outlet { keeper_of, faces, gathered: places.len() });
            match keeper_of {
                Some(_) => places.extend(operator.star(at.place)),
                None => places.push(at.place),
            }
        }
        let mut moving = Vec::new();
        for (part, source) in moving_sources(case) {
            moving.push((account_of(case, part), Heaters::new(&operator.drawing, [(part, source.clone())])?));
        }
        let factors = scaled_sources(case).map(|(_, factors)| factors.in_time).collect();
        Ok(Self { outlets, places, moving, factors })
    }

    /// The owned keepers, each with its boundary, in row-major order. Not collective.
    pub fn keepers<'a>(&'a self, operator: &'a Operator) -> impl Iterator<Item = (&'a SurfaceNode, usize)> {
        operator
            .owned_surface()
            .iter()
            .zip(&self.outlets)
            .filter_map(|(at, outlet)| Some((at, outlet.keeper_of?)))
    }

    pub fn has_moving_sources(&self) -> bool {
        !self.moving.is_empty()
    }

    /// The accounts whose flow, as far as it is entered, may change during the run.
    pub fn changing_accounts<B: Backend>(&self, problem: &Problem<B>) -> Vec<usize> {
        let Problem { case, comm, operator, .. } = problem;
        let mut changes = vec![false; case.boundaries.len() + 1];
        for (at, outlet) in operator.owned_surface().iter().zip(&self.outlets) {
            let Some(faces) = &outlet.faces else {
                for boundary in at.boundaries() {
                    changes[boundary] = true;
                }
                continue;
            };
            let responding = faces.iter().filter(|(_, terms)| terms.leak != 0.0 || terms.emission != 0.0);
            for boundary in responding.map(|(boundary, _)| *boundary).chain(outlet.keeper_of) {
                changes[boundary] = true;
            }
        }
        for (account, _) in &self.moving {
            changes[*account] = true;
        }
        let ranks = comm.gather(&changes);
        (0..changes.len()).filter(|&account| ranks.iter().any(|changes| changes[account])).collect()
    }

    /// For each account at time `t`, given the `temperatures` at its places.
    pub fn at<B: Backend>(&self, problem: &Problem<B>, temperatures: &[f64], t: f64) -> Result<Vec<f64>> {
        let Problem { case, comm, .. } = problem;
        let mut sums = vec![Exact::default(); case.boundaries.len() + 1];
        let mut enter = || {
            self.enter_surface(problem, temperatures, t, &mut sums)?;
            for (account, heaters) in &self.moving {
                self.deposit(problem, heaters, *account, t, &mut sums)?;
            }
            Ok(())
        };
        comm.agree(enter())?;
        Ok(comm.sums(&sums))
    }

    /// A row's heat is added up as plain numbers, which is the same on any rank.
    fn enter_surface<B: Backend>(
        &self,
        problem: &Problem<B>,
        temperatures: &[f64],
        t: f64,
        sums: &mut [Exact],
    ) -> Result<()> {
        let Problem { operator, team, .. } = problem;
        let surface = operator.owned_surface();
        let mut outlets = &self.outlets[..];
        let rows = surface.chunk_by(|a, b| a.place.1 == b.place.1);
        let rows = rows.map(|row| (row, outlets.split_off(..row.len()).unwrap_or_default()));
        let enter_row = |(row, outlets): (&[SurfaceNode], &[Outlet])| {
            let mut entries: Vec<(usize, f64)> = Vec::new();
            let mut enter = |account: usize, heat: f64| {
                let mut latest = entries.iter_mut().rev().take(4);
                match latest.find(|(entered, _)| *entered == account) {
                    Some((_, sum)) => *sum += heat,
                    None => entries.push((account, heat)),
                }
            };
            for (at, outlet) in row.iter().zip(outlets) {
                outlet.enter(operator, at, &temperatures[outlet.gathered..], t, &mut enter)?;
            }
            Result::<_>::Ok(entries)
        };
        for entries in team.map_many(rows, enter_row) {
            for (account, heat) in entries? {
                sums[account].add(heat);
            }
        }
        Ok(())
    }

    /// Adds what some `heaters` give at time `t` to their `account`. What falls on a keeper, its boundary takes away.
    /// Not collective.
    pub fn deposit<B: Backend>(
        &self,
        problem: &Problem<B>,
        heaters: &Heaters,
        account: usize,
        t: f64,
        sums: &mut [Exact],
    ) -> Result<()> {
        let Problem { operator, team, .. } = problem;
        let width = operator.nodes.columns.len;
        let first_owned = operator.surface_in(&operator.rows).start;
        let enter_block = |rows: Rows| {
            let heat = operator.source_rows(heaters, &rows, t)?;
            let mut entries: Vec<(usize, f64)> =
                heat.chunks_exact(width).map(|row| (account, row.iter().sum())).collect();
            for index in operator.surface_in(&rows) {
                let (i, j) = operator.surface[index].place;
                if let Some(boundary) = self.outlets[index - first_owned].keeper_of {
                    entries.push((boundary, -heat[(j - rows.start) as usize * width + i]));
                }
            }
            Result::<_>::Ok(entries)
        };
        for entries in team.map(blocks(&operator.heated_rows(heaters, t), width), enter_block) {
            for (account, heat) in entries? {
                sums[account].add(heat);
            }
        }
        Ok(())
    }

    /// Enters so many `seconds` of the scaled sources of time `t`. Not collective.
    pub fn enter_factors(&self, ledger: &mut Ledger, t: f64, seconds: f64) {
        for (amount, factor) in ledger.amounts.iter_mut().zip(&self.factors) {
            *amount += seconds * factor.unchecked([0.0; 2], t);
        }
    }

    pub fn has_factors(&self) -> bool {
        !self.factors.is_empty()
    }

    /// Enters so many `seconds` of all the flows of an implicit stage.
    pub fn enter_stage<B: Backend>(
        &self,
        problem: &Problem<B>,
        ledger: &mut Ledger,
        temperatures: &[f64],
        t: f64,
        seconds: f64,
    ) -> Result<()> {
        let case = &*problem.case;
        // A stage may end with links that lag a little behind its temperatures.
        let do_links_lag = case.laws.iter().any(|law| law.role == Role::Conduction);
        let is_held_or_convects = |boundary: &Boundary| match boundary.condition.exchange() {
            Some(exchange) => exchange.convection.is_some(),
            None => true,
        };
        for (account, flow) in self.at(problem, temperatures, t)?.into_iter().enumerate() {
            ledger.totals[account] += seconds * flow;
            if do_links_lag && case.boundaries.get(account).is_some_and(is_held_or_convects) {
                ledger.doubts[account] += (seconds * flow).abs();
            }
        }
        self.enter_factors(ledger, t, seconds);
        Ok(())
    }
}

impl Outlet {
    /// The `temperatures` start with its own.
    fn enter(
        &self,
        operator: &Operator,
        at: &SurfaceNode,
        temperatures: &[f64],
        t: f64,
        enter: &mut impl FnMut(usize, f64),
    ) -> Result<()> {
        let case = &*operator.case;
        let own = temperatures[0];
        let fresh;
        let faces = match &self.faces {
            Some(faces) => faces,
            None => {
                fresh = faces(case, at, t, Some(own))?;
                &fresh
            }
        };
        let mut gained = 0.0;
        // A keeper's own boundary has the last word, since its coefficient × difference may be mostly rounding.
        for (boundary, terms) in faces.iter().filter(|(boundary, _)| Some(*boundary) != self.keeper_of) {
            let gain = terms.gain(own, case.unit.offset());
            enter(*boundary, gain);
            gained += gain;
        }
        let Some(boundary) = self.keeper_of else { return Ok(()) };
        let around: [f64; 5] = std::array::from_fn(|k| temperatures[k]);
        for (part, reaction) in case.reactions() {
            let volume = operator.heated_volume(part, at.place);
            if volume > 0.0 {
                let position = case.grid.position((at.place.0 as isize, at.place.1));
                gained += volume * reaction.at_temperature(position, t, own)?;
            }
        }
        let volume = if case.laws.is_empty() { at.volume } else { operator.volume_at(at.place, around) };
        enter(boundary, volume.conducted(around) - gained);
        Ok(())
    }
}
