//! Thin parts: the grid carries each, or is graded until it does, or the case is refused with the cure.
//!
//! `interfaces` finds the outlines that lie near each other. `sections` measures the thickness between them, and
//! `vertices` the gaps at their corners. `parts` and `tips` tell what kind of part each section crosses, `demands` says
//! how many cells that needs, and `grading` makes a grid that has them. `point_contacts` finds what no grid resolves.

mod demands;
mod grading;
mod interfaces;
mod medium;
mod parts;
mod point_contacts;
mod sections;
#[cfg(test)]
mod tests;
mod tips;
mod vertices;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::demands::{Demand, ResolutionRules};
use self::grading::{Graded, grade, most_nodes};
use self::parts::Survey;
use self::point_contacts::first_point_contact;
use super::plate::Geometry;
use crate::base::error::{Error, Result};
use crate::base::grid::{Grid, Walls};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Case, Fitting, Grading, PointContact};
use crate::summary::GradedPart;

/// Where clipping would give more pieces than these, a sample is looked at first, so that a hopeless case is soon refused.
const MOST_PIECES: f64 = 2e5;
const MOST_PIECES_GRADED: f64 = 5e6;
/// The parts that are listed.
const MOST_LISTED: usize = 5;
/// A proposed `refine` is checked on grids with up to this many cells along a side.
const MOST_CHECKED: usize = 1 << 13;

/// Three significant digits.
fn briefly(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

impl Demand {
    fn label(&self, case: &Case) -> String {
        let kind = if self.layer.is_void() { "the gap of " } else { "" };
        let [first, second] = self.sides.map(|side| side.label(case));
        let sides =
            if first == second { format!("in {first}") } else { format!("between {first} and {second}") };
        format!("{kind}{} {sides}", self.layer.label(case))
    }

    fn in_words(&self, case: &Case) -> String {
        let [x, y] = self.at.map(|position| position as f32);
        format!("{} is {} m thick at ({x}, {y})", self.label(case), briefly(self.thickness))
    }

    /// An error that names the line of its region.
    fn error(&self, case: &Case, message: String) -> Error {
        let regions = [self.layer.region, self.layer.heater, self.sides[0].region, self.sides[1].region];
        let region = regions.into_iter().flatten().next();
        region.map_or(&case.grid_origin, |region| case.origin(region as usize)).error(message)
    }

    /// The factor by which the cells are too wide for it.
    fn shortfall(&self) -> usize {
        (0.999 * self.needed / self.cells).ceil() as usize
    }
}

/// What a grid does not carry.
#[derive(Default)]
struct Findings {
    /// The worst first.
    demands: Vec<Demand>,
    point_contact: Option<PointContact>,
}

/// Measures a case on a `grid`. `spacing` is given if the grid may be graded.
fn measure(case: &Case, grid: &Grid, spacing: Option<f64>, pool: &ThreadPool) -> Result<Findings> {
    let mut case =
        case.fitted(Fitting { grid: Grid { walls: Walls::Cut, ..grid.clone() }, parts: Vec::new() });
    // A picture's pixels are whole cells.
    for region in &mut case.regions {
        region.shapes.retain(|shape| shape.pixels.is_none());
    }
    let mut shapes = case.regions.iter().flat_map(|region| &region.shapes);
    if spacing.is_none() && case.contacts.is_empty() && shapes.all(|shape| shape.lies_on_lines(grid)) {
        return Ok(Findings::default());
    }
    let geometry = Geometry::new(Arc::new(case));
    let judge = |survey: &Survey| -> Result<Findings> {
        Ok(Findings {
            demands: ResolutionRules { survey, spacing, walls: grid.walls }.demands(),
            point_contact: first_point_contact(&geometry, &survey.interfaces, pool)?,
        })
    };
    let survey =
        Survey::of(&geometry, if spacing.is_some() { MOST_PIECES_GRADED } else { MOST_PIECES }, pool)?;
    let found = judge(&survey)?;
    if !survey.interfaces.is_a_sample {
        return Ok(found);
    }
    match found.demands.iter().find(|demand| !demand.is_optional) {
        Some(worst) if spacing.is_some() => Err(too_intricate(&geometry.case, worst)),
        Some(_) => Ok(found),
        None => judge(&Survey::of(&geometry, f64::INFINITY, pool)?),
    }
}

/// The part that a `grid` is furthest from carrying, if there is one.
fn worst_demand(case: &Case, grid: &Grid, pool: &ThreadPool) -> Result<Option<Demand>> {
    Ok(measure(case, grid, None, pool)?.demands.into_iter().next())
}

/// The refusal of a case that has far too many thin parts to grade a grid to.
fn too_intricate(case: &Case, worst: &Demand) -> Error {
    let message = format!(
        "{}, and the plate has too many such parts to grade a grid to them. Give `nodes` that carry them, or solve a small \
         piece with `heatwright conductivity` and give its conductivity to the whole",
        worst.in_words(case)
    );
    worst.error(case, message)
}

fn refined(grid: &Grid, factor: usize) -> Grid {
    Grid { x: grid.x.refined(factor), y: grid.y.refined(factor), ..*grid }
}

/// The refusal of a grid that is as the user gave it, and does not carry its `worst` part.
fn refusal(case: &Case, worst: &Demand, pool: &ThreadPool) -> Result<Error> {
    let mut factor = worst.shortfall();
    // A finer grid may show that a tip or a neck is thinner than it seemed.
    while case.grid.x.cells().max(case.grid.y.cells()).saturating_mul(factor) <= MOST_CHECKED {
        let Some(next) = worst_demand(case, &refined(&case.grid, factor), pool)? else {
            break;
        };
        factor = (factor + 1).max((factor as f64 * next.needed / next.cells).ceil() as usize);
    }
    let message = format!(
        "{}, which is {} of a cell, and the grid carries such a part only with {} across it; give refine = {} in [grid], \
         or a `spacing` in place of the nodes, which grades the grid to it",
        worst.in_words(case),
        briefly(worst.cells),
        worst.needed,
        case.refine.saturating_mul(factor)
    );
    Ok(worst.error(case, message))
}

/// The refusal of a case whose `spacing` cannot be graded to its parts.
fn too_fine(case: &Case, grading: &Grading, demands: &[Demand]) -> Error {
    let worst = demands.iter().find(|demand| !demand.is_optional).unwrap_or(&demands[0]);
    let message = format!(
        "{}, and a grid that carries it would have over {} nodes. If it is a slip in the shapes, make them meet or overlap. \
         If it only resists heat, give it as a [[contact]]. Otherwise give `nodes` that carry it",
        worst.in_words(case),
        most_nodes(grading)
    );
    worst.error(case, message)
}

/// Checks that a case's grid carries its thin parts. If it comes from a `spacing` and does not, the case gets one that does.
/// Gives the case anew if it has another grid, or a point contact.
pub fn resolve(case: &Case, pool: &ThreadPool) -> Result<Option<Case>> {
    let on_its_own_grid = |contact: PointContact| case.clone().with_point_contact(Some(contact));
    let Some(grading) = &case.grading else {
        let Findings { demands, point_contact } = measure(case, &case.grid, None, pool)?;
        return match demands.first() {
            Some(worst) => Err(refusal(case, worst, pool)?),
            None => Ok(point_contact.map(on_its_own_grid)),
        };
    };
    // The parts are measured before `refine`, so that it splits each cell of one and the same grid.
    let [x, y] = grading.axes.clone();
    let Findings { demands, mut point_contact } =
        measure(case, &Grid { x, y, ..case.grid }, Some(grading.spacing.min), pool)?;
    let Some(Graded { grid, parts }) = grade(case, grading, &demands) else {
        return Err(too_fine(case, grading, &demands));
    };
    if parts.is_empty() {
        return Ok(point_contact.map(on_its_own_grid));
    }
    // What seemed a contact may be a gap or a neck, which the finer grid resolves.
    if point_contact.is_some() {
        point_contact = measure(case, &grid, None, pool)?.point_contact;
    }
    let listed = |(demand, width): (&Demand, f64)| GradedPart {
        part: demand.label(case),
        thickness: demand.thickness,
        at: demand.at,
        spacing: width / case.refine as f64,
    };
    let mut parts: Vec<GradedPart> = parts.into_iter().map(listed).collect();
    let mut labels = FxHashSet::default();
    parts.retain(|part| labels.len() < MOST_LISTED && labels.insert(part.part.clone()));
    let fitted = case.fitted(Fitting { grid: refined(&grid, case.refine), parts });
    Ok(Some(fitted.with_point_contact(point_contact)))
}

/// The part that a case's own grid is furthest from carrying, in words, if there is one.
pub fn unresolved_part(case: &Case, pool: &ThreadPool) -> Result<Option<String>> {
    Ok(worst_demand(case, &case.grid, pool)?.map(|worst| worst.in_words(case)))
}
