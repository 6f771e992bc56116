//! Looking an assembled case over before it is solved: refusing one without an answer, and warning of one
//! that may not be what was meant. All of it is collective.

use super::idle_loads::refuse_idle_loads;
use crate::base::error::Result;
use crate::base::grid::{Place, Rows};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Breaks, Case, Edition, Fluid, Material, PointContact, Shape, Unit, Wall};
use crate::fv::discretisation::{
    ControlVolume, Corners, Diagnostics, Discretisation, Islands, Measures, PointWeights, StartingSides,
    Terms, Volume,
};
use crate::fv::problem::loose_segments;
use crate::parallel::comm::Comm;
use crate::solve::unresolved_loads;

/// Returns the warnings.
pub fn inspect(discretisation: &Discretisation, comm: &Comm, pool: &ThreadPool) -> Result<Vec<String>> {
    let case = &*discretisation.case;
    comm.agree(Breaks::check_count(case))?;
    refuse_unsolvable(discretisation, comm)?;
    let diagnostics = all_diagnostics(discretisation, comm);
    if case.edition == Edition::Current {
        refuse_idle_loads(case, &diagnostics)?;
    }
    refuse_islands(discretisation, comm, pool)?;

    let mut warnings = Vec::new();
    warnings.extend(conducting_corners(discretisation, comm, pool).or_else(|| point_contact(case)));
    warnings.extend(absent_regions(discretisation, &diagnostics));
    warnings.extend(discretisation.dropped.map(|islands| dropped_islands(case, islands)));
    warnings.extend(idle_contacts(case, &diagnostics));
    warnings.extend(divided_fluids(discretisation));
    warnings.extend(fixed_wall_in_a_cavity(case));
    warnings.extend(clashing_temperatures(case, &diagnostics));
    warnings.extend((0..case.regions.len()).filter_map(|part| clipped_region(discretisation, part)));
    warnings.extend(case.unentered_tables(None));
    if let Some(step) = case.time.as_ref().and_then(|time| time.step) {
        warnings.extend(unresolved_loads(case, step));
    }
    Ok(warnings)
}

pub fn all_diagnostics(discretisation: &Discretisation, comm: &Comm) -> Diagnostics {
    comm.gather(&discretisation.diagnostics).into_iter().reduce(Diagnostics::and).expect("there is a rank")
}

/// The warnings of the regions that lie nowhere on the plate.
pub fn absent_regions(discretisation: &Discretisation, diagnostics: &Diagnostics) -> Vec<String> {
    let case = &*discretisation.case;
    let is_absent = |&part: &usize| {
        let region = &case.regions[part];
        let is_drawn = region.point.is_none() && region.branch.is_none() && !region.shapes.is_empty();
        is_drawn && !diagnostics.parts[part] && !discretisation.geometry.is_anywhere(part)
    };
    (0..case.regions.len()).filter(is_absent).map(|part| absent_region(case, part)).collect()
}

/// Cells that meet only at a corner share its node, so they conduct where a point would not.
fn conducting_corners(discretisation: &Discretisation, comm: &Comm, pool: &ThreadPool) -> Option<String> {
    let case = &*discretisation.case;
    let corners =
        comm.gather(&Corners::of(discretisation, pool)).into_iter().fold(Corners::default(), Corners::and);
    let ([x, y], centres) = corners.worth_telling(&case.grid)?;
    let filler = |centre| {
        let parts = discretisation.geometry.parts_at(centre)?;
        parts.into_iter().rfind(|&part| case.regions.get(part).is_some_and(|region| region.fill.is_some()))
    };
    let mut parts: Vec<usize> = centres.into_iter().filter_map(filler).collect();
    parts.sort_unstable();
    parts.dedup();
    let labels: Vec<String> = parts.iter().map(|&part| case.label(part)).collect();
    let beside = if labels.is_empty() { String::new() } else { format!(", beside {}", labels.join(" and ")) };
    let more = if corners.count > 1 { format!(" and {} more", corners.count - 1) } else { String::new() };
    let cure = match case.image {
        Some(_) => "`heatwright conductivity` tells how much that matters",
        None => "Where parts truly meet at a point, overlap them or part them",
    };
    let origin = parts.first().map_or(&case.grid_origin, |&part| case.origin(part));
    Some(format!("{origin}: cells conduct through the corner at ({x}, {y}){more}{beside}. {cure}"))
}

fn point_contact(case: &Case) -> Option<String> {
    let PointContact { at, region } = case.point_contact?;
    let [x, y] = at.map(|position| position as f32);
    let beside = region.map_or(String::new(), |region| format!(", beside {}", case.label(region)));
    let origin = region.map_or(&case.grid_origin, |region| case.origin(region));
    Some(format!(
        "{origin}: two conductors touch at only a point near ({x}, {y}){beside}. The heat that passes there depends \
         strongly on the grid. Overlap them or part them, by as much as the real parts do"
    ))
}

fn clipped_region(discretisation: &Discretisation, part: usize) -> Option<String> {
    let case = &*discretisation.case;
    let axis =
        discretisation.geometry.clipped_by_seam(part).filter(|_| case.regions[part].branch.is_none())?;
    Some(format!(
        "{}: {} crosses the periodic seam in {}, where a `where` does not wrap around; give it as a `circle`, \
         a `polygon` or ranges, which do",
        case.origin(part),
        case.label(part),
        ["x", "y"][axis]
    ))
}

fn refuse_unsolvable(discretisation: &Discretisation, comm: &Comm) -> Result<()> {
    let case = &*discretisation.case;
    if !comm.any(discretisation.runs().any(|(_, _, node)| node.exists())) {
        return Err(case.grid_origin.error("the voids cover the whole plate; leave some solid"));
    }
    if !case.materials_in_use().all(|material| is_within_doubles(case, material)) {
        return Err(case
            .grid_origin
            .error("these sizes and material properties overflow double precision; check their units"));
    }
    let terms = comm.agree(discretisation.terms(case.start()))?;
    comm.agree(refuse_undefined(discretisation, &terms))
}

fn refuse_islands(discretisation: &Discretisation, comm: &Comm, pool: &ThreadPool) -> Result<()> {
    let case = &*discretisation.case;
    if discretisation.dropped.is_some() {
        return comm.agree(refuse_points_on_islands(discretisation));
    }
    if !case.needs_holding() {
        return Ok(());
    }
    let first = loose_segments(discretisation, pool, comm)?.first().map(|segment| segment.piece);
    let Some([j, i]) = comm.gather(&first).into_iter().flatten().min() else { return Ok(()) };
    let [x, y] = case.grid.position((i as isize, j as isize));
    let holding = comm.agree(discretisation.holding_nodes(Breaks::before_start(case)))?;
    let is_any_held = comm.any(!holding.is_empty());
    let or_drop =
        if is_any_held { ", or leave such solid out with islands = \"drop\" in [grid]" } else { "" };
    Err(case.grid_origin.error(format!(
        "the solid at ({x}, {y}) is insulated: nothing holds its temperature, so it has no steady state. \
         Give it a [[boundary]] with a temperature, convection or radiation, or give it [time] and a temperature to \
         start from{or_drop}"
    )))
}

/// Refuses a probe, or a point's power, on solid that has been dropped.
fn refuse_points_on_islands(discretisation: &Discretisation) -> Result<()> {
    let case = &*discretisation.case;
    let is_gone =
        |(i, j): Place| discretisation.rows.contains(&j) && !discretisation.nodes.at(i as isize, j).exists();
    const CURE: &str = "lies on an island, which has been dropped; move it onto solid that is held";
    for probe in &case.probes {
        if PointWeights::of(&discretisation.geometry, probe)?.nodes.iter().any(|&(place, _)| is_gone(place)) {
            return Err(probe.origin.error(format!("probe {:?} {CURE}", probe.name)));
        }
    }
    if discretisation.heaters.under_points().any(is_gone) {
        return Err(case.grid_origin.error(format!("a point's power {CURE}")));
    }
    Ok(())
}

fn dropped_islands(case: &Case, Islands { count, share }: Islands) -> String {
    let islands = if count == 1 { "1 island".into() } else { format!("{count} islands") };
    let percent = 100.0 * share;
    let digits = if percent < 0.1 { 4 } else { 2 };
    format!(
        "{}: dropped {islands} of solid that nothing holds at a temperature, {percent:.digits$}% of the solid; \
         any heat that was given to them is left out",
        case.grid_origin
    )
}

/// The warning for a region that is nowhere.
fn absent_region(case: &Case, part: usize) -> String {
    let selects_none =
        |shape: &Shape| shape.pixels.as_ref().is_some_and(|pixels| !pixels.is_chosen.contains(&true));
    let cure = match &case.image {
        Some(image) if case.shapes(part).iter().any(selects_none) => {
            format!("the image has {}", image.describe(8))
        }
        _ => "check its place".into(),
    };
    format!("{}: {} covers nothing; {cure}", case.origin(part), case.label(part))
}

/// A solver would pass over a node whose coefficients are no numbers. `terms` are those of the surface.
fn refuse_undefined(discretisation: &Discretisation, terms: &[Terms]) -> Result<()> {
    let by_conductances = discretisation.irregular.iter().map(|node| (node.place, node.volume.conduction()));
    let by_walls =
        discretisation.surface.iter().zip(terms).map(|(at, terms)| (at.place, terms.diagonal_term));
    let Some(((i, j), _)) = by_conductances.chain(by_walls).find(|(_, coefficient)| coefficient.is_nan())
    else {
        return Ok(());
    };
    let case = &*discretisation.case;
    let [x, y] = case.grid.position((i as isize, j));
    Err(case.grid_origin.error(format!(
        "the shapes at ({x}, {y}) cannot be cut on this grid; change the grid a little, or give walls = \"staircase\""
    )))
}

/// Whether a material's conductances and capacities are normal numbers on cells of every shape that the grid has.
fn is_within_doubles(case: &Case, material: &Material) -> bool {
    let grid = &case.grid;
    let depth = grid.body.depth(grid.x.end());
    for width in grid.x.widths() {
        for height in grid.y.widths() {
            let control_volume = ControlVolume([Measures::new([width, depth, depth, depth], height); 4]);
            let amid = [Some(material); 4];
            let at_corner = [None, None, None, Some(material)];
            for cells in [amid, at_corner] {
                let Volume { conductances: [_, east, _, north], capacity, .. } = control_volume.volume(cells);
                if !(east.is_normal() && north.is_normal() && (case.time.is_none() || capacity.is_normal())) {
                    return false;
                }
            }
        }
    }
    true
}

fn idle_contacts(case: &Case, diagnostics: &Diagnostics) -> Vec<String> {
    let mut warnings = Vec::new();
    for (index, contact) in case.contacts.iter().enumerate() {
        if !diagnostics.contacts.contains(&index) {
            warnings.push(format!(
                "{}: this contact has no effect: {}",
                contact.origin,
                why_idle(case, index)
            ));
        }
    }
    warnings
}

/// Why a contact acts nowhere. Where several apply, the last one holds.
fn why_idle(case: &Case, contact: usize) -> String {
    let [first, second] = case.contacts[contact].between;
    let parties = case.parties(&case.contacts[contact]);
    let later = &case.contacts[contact + 1..];
    match later.iter().rfind(|other| other.between == [first, second] || other.between == [second, first]) {
        Some(other) => format!(
            "the later one between {parties}, at {}, replaces it; give one, with the sum of the resistances to have both",
            other.origin
        ),
        None if later.is_empty() => format!("{parties} meet nowhere"),
        None => format!("{parties} meet nowhere, or only where a later contact holds"),
    }
}

fn divided_fluids(discretisation: &Discretisation) -> impl Iterator<Item = String> {
    discretisation.zones.divided_fluids.iter().map(|&(fluid, voids)| {
        let Fluid { origin, name, .. } = &discretisation.case.fluids[fluid];
        format!(
            "{origin}: the sealed fluid {name:?} has one temperature in {voids} separate voids, and so carries heat from \
             one to another; unless they are joined out of the plane, give each its own [[fluid]]"
        )
    })
}

fn fixed_wall_in_a_cavity(case: &Case) -> Option<String> {
    let radiating = case.boundaries.iter().filter(|boundary| boundary.condition.exchanges_radiation());
    let cavities: Vec<Wall> = radiating
        .flat_map(|boundary| boundary.on.clone())
        .filter(|wall| matches!(wall, Wall::Void(_)))
        .collect();
    let mut fixed = case.boundaries.iter().filter(|boundary| boundary.is_fixed());
    let boundary = fixed.find(|boundary| boundary.on.iter().any(|wall| cavities.contains(wall)))?;
    Some(format!(
        "{}: boundary {:?} fixes the temperature of a wall in a cavity, so that wall only reflects, and emits nothing; \
         to have it radiate, give the temperature to a [[region]] behind the wall",
        boundary.origin, boundary.name
    ))
}

fn clashing_temperatures(case: &Case, diagnostics: &Diagnostics) -> Option<String> {
    let [first, second] = diagnostics.clashes.first()?.map(|index| &case.boundaries[index]);
    Some(format!(
        "{}: boundaries {:?} and {:?} meet at different fixed temperatures, so their heat flows have no limit: they \
         grow without bound as the grid is refined, though the temperatures settle. To have the flows, leave a gap \
         between them, or give one a convection coefficient",
        second.origin, first.name, second.name
    ))
}

/// Refuses a case that cannot start afresh. A resumed run is past its start, and is not asked.
pub fn inspect_start(discretisation: &Discretisation, comm: &Comm) -> Result<()> {
    let case = &*discretisation.case;
    case.check_table_contents()?;
    let Some(time) = &case.time else { return Ok(()) };
    comm.agree(case.check_clock())?;
    if case.unit != Unit::Kelvin || !case.starts_from_default() {
        return Ok(());
    }
    let mut cells = discretisation.cells.bands(&discretisation.rows).flat_map(|(_, line)| line.runs());
    if !comm.any(cells.any(|(_, &cell)| cell.is_solid() && discretisation.cover(cell).start.is_none())) {
        return Ok(());
    }
    Err(time.end_origin.error(
        "initial.temperature is missing, and a case in kelvin would start at 0 K; give one, as in \
         initial = { temperature = 293.15 }, or \"steady\"",
    ))
}

/// Refuses material that starts at its melting point in a phase that the case does not give. `blocks` are the owned
/// rows with their first temperatures, and are read only if some material may do so.
///
/// A steady state that merely passes through the melting point at some node leaves no doubt.
pub fn refuse_undecided_phases(
    discretisation: &Discretisation,
    comm: &Comm,
    mut blocks: impl Iterator<Item = Result<(Rows, Vec<f64>)>>,
) -> Result<()> {
    let case = &*discretisation.case;
    let materials = 0..case.materials.len();
    if materials.clone().all(|material| case.undecided_melting(material).is_none()) {
        return Ok(());
    }
    let mut sides = vec![StartingSides::default(); materials.len()];
    comm.agree(blocks.try_for_each(|block| {
        let (rows, temperatures) = block?;
        let mut lines = rows.zip(temperatures.chunks_exact(discretisation.nodes.columns.len));
        lines.try_for_each(|(j, row)| discretisation.note_starting_sides(j, row, &mut sides))
    }))?;
    let ranks = comm.gather(&sides);
    for material in materials {
        let Some(melting) = case.undecided_melting(material) else { continue };
        let is_at_point = ranks.iter().any(|sides| sides[material].at_melting_point);
        let is_elsewhere = ranks.iter().any(|sides| sides[material].elsewhere);
        if is_at_point && !(case.starts_steady && is_elsewhere) {
            return Err(melting.origin.error(format!(
                "some of material {:?} starts exactly at its melting point, {} {}, where it could be solid or liquid; \
                 add starts = \"solid\" or starts = \"liquid\" to its `melting`",
                case.materials[material].name,
                melting.range[1],
                case.unit.symbol()
            )));
        }
    }
    Ok(())
}
