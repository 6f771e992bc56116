//! The one warning of all that the grid draws wrongly.

use crate::case::Case;
use crate::comm::Comm;
use crate::error::Result;
use crate::grid::Axis;
use crate::operator::{Corners, Flaw, FlawKind, Operator};
use crate::process::team::Team;

/// The findings that are spelt out.
const MOST_FINDINGS: usize = 5;

/// One thing that is drawn wrongly.
struct Misdrawing {
    /// If it is wrong with one part.
    part: Option<usize>,
    words: String,
}

/// `slight` are the regions on the plate that hold no cell's centre. Collective.
pub fn misdrawn(operator: &Operator, slight: &[usize], comm: &Comm, team: &Team) -> Result<Option<String>> {
    let corners =
        comm.gather(&Corners::of(operator, team)).into_iter().fold(Corners::default(), Corners::and);
    warning(operator, slight, &corners, comm, team)
}

/// The same, but for cells that meet at their corners.
pub fn misdrawn_shapes(
    operator: &Operator,
    slight: &[usize],
    comm: &Comm,
    team: &Team,
) -> Result<Option<String>> {
    warning(operator, slight, &Corners::default(), comm, team)
}

fn warning(
    operator: &Operator,
    slight: &[usize],
    corners: &Corners,
    comm: &Comm,
    team: &Team,
) -> Result<Option<String>> {
    let case = &*operator.case;
    let mut findings: Vec<Misdrawing> = Vec::new();
    let mut cures = Vec::new();
    if !case.grid.is_cut() {
        findings = staircase_findings(operator, slight, comm, team)?;
        let misaligned = misaligned(case);
        if !findings.is_empty() || !misaligned.is_empty() {
            cures.push("Give walls = \"cut\" in [grid], or a `spacing` in place of `nodes`".to_owned());
        }
        if !misaligned.is_empty() {
            cures.extend(fitting_grid(case));
        }
        findings.extend(misaligned);
    }
    if let Some(finding) = corner_finding(operator, corners) {
        findings.insert(findings.len().min(MOST_FINDINGS - 1), finding);
        cures.push(match case.image {
            Some(_) => "`heatwright conductivity` tells how much that matters".to_owned(),
            None => "Where parts truly meet at a point, overlap them or part them".to_owned(),
        });
    }

    let Some(first) = findings.first() else { return Ok(None) };
    let mut listed: Vec<String> =
        findings.iter().take(MOST_FINDINGS).map(|finding| finding.words.clone()).collect();
    if findings.len() > MOST_FINDINGS {
        listed.push(format!("and {} more like these", findings.len() - MOST_FINDINGS));
    }
    let origin = first.part.map_or(&case.grid_origin, |part| case.origin(part));
    Ok(Some(format!("{origin}: the grid misdraws the plate: {}. {}", listed.join("; "), cures.join(". "))))
}

/// What whole cells lose of the shapes. Collective.
fn staircase_findings(
    operator: &Operator,
    slight: &[usize],
    comm: &Comm,
    team: &Team,
) -> Result<Vec<Misdrawing>> {
    let case = &*operator.case;
    let mut findings = Vec::new();
    for &part in slight {
        let words = format!("{} covers nothing: it holds no cell's centre", case.label(part));
        findings.push(Misdrawing { part: Some(part), words });
    }
    let mut flaws = comm.gather_agreed(operator.drawing.flaws(comm.rank, comm.size, team))?.concat();
    flaws.sort_by_key(|flaw| flaw.part.unwrap_or(usize::MAX));
    for flaw in &flaws {
        if !flaw.part.is_some_and(|part| slight.contains(&part)) {
            findings.push(Misdrawing { part: flaw.part, words: in_words(case, flaw) });
        }
    }
    Ok(findings)
}

fn in_words(case: &Case, flaw: &Flaw) -> String {
    let part =
        flaw.part.map_or_else(|| format!("material {:?}", case.materials[0].name), |part| case.label(part));
    match flaw.kind {
        FlawKind::Thin(cells) => {
            format!("{part} is only {cells:.1} cells thick, so its staircase leaks or breaks")
        }
        FlawKind::Area(ratio) => format!("{part} has {:.0}% of its true area", 100.0 * ratio),
        FlawKind::Load(ratio) => format!("{part} gives {:.0}% of its true heat", 100.0 * ratio),
    }
}

fn corner_finding(operator: &Operator, corners: &Corners) -> Option<Misdrawing> {
    let case = &*operator.case;
    let ([x, y], centres) = corners.worth_telling(&case.grid)?;
    let filler = |centre| {
        let parts = operator.drawing.parts_at(centre)?;
        parts.into_iter().rfind(|&part| case.regions.get(part).is_some_and(|region| region.fill.is_some()))
    };
    let mut parts: Vec<usize> = centres.into_iter().filter_map(filler).collect();
    parts.sort_unstable();
    parts.dedup();
    let labels: Vec<String> = parts.iter().map(|&part| case.label(part)).collect();
    let more = if corners.count > 1 { format!(" and {} more", corners.count - 1) } else { String::new() };
    let words =
        format!("cells conduct through the corner at ({x}, {y}){more}, beside {}", labels.join(" and "));
    Some(Misdrawing { part: parts.first().copied(), words })
}

/// The ends of the regions' ranges along an axis, each with its region. A power alone is exact wherever they lie.
fn edges(case: &Case, axis: usize) -> impl Iterator<Item = (usize, f64)> {
    let regions =
        case.regions.iter().enumerate().filter(|(_, region)| region.fill.is_some() || !region.is_power);
    regions.flat_map(move |(part, region)| {
        region
            .shapes
            .iter()
            .flat_map(move |shape| shape.ranges[axis].into_iter().flatten().map(move |edge| (part, edge)))
    })
}

/// For each region with an edge that misses the grid lines, the first.
fn misaligned(case: &Case) -> Vec<Misdrawing> {
    let mut findings: Vec<Misdrawing> = Vec::new();
    for (axis, line) in case.grid.axes().into_iter().enumerate() {
        for (part, edge) in edges(case, axis).filter(|&(_, edge)| line.is_between_lines(edge)) {
            let name = ["x", "y"][axis];
            let label = case.label(part);
            let words = format!(
                "the edge {name} = {edge} of {label} misses the grid lines, and moves by up to half a cell"
            );
            findings.push(Misdrawing { part: Some(part), words });
        }
    }
    findings.sort_by_key(|finding| finding.part);
    findings.dedup_by_key(|finding| finding.part);
    findings
}

/// The nearest finer uniform grid that has a line on every edge.
fn fitting_grid(case: &Case) -> Option<String> {
    let fitting = |axis: usize| {
        let given = case.grid.axes()[axis];
        if !given.is_uniform() {
            return None;
        }
        (given.nodes..given.nodes + 20_000).find(|&nodes| {
            let finer = Axis::uniform(nodes, given.extent());
            !edges(case, axis).any(|(_, edge)| finer.is_between_lines(edge))
        })
    };
    Some(format!("Or nodes = [{}, {}] fits every region", fitting(0)?, fitting(1)?))
}
