//! How many cells each thin part needs across it.
//!
//! A node has one temperature, so it cannot stand for two things that lie within its cell. Cut cells are right for a
//! *lone layer* of any thickness: heat that crosses it meets resistances in series, and heat that runs along it finds
//! conductances in parallel. Any other part needs nodes of its own. `docs/method.md` has the table of how many.

use rustc_hash::FxHashSet;

use super::medium::{Difference, Medium};
use super::parts::{Survey, ThinPart};
use super::sections::{Section, bounding_box};
use crate::base::grid::{Point, Walls};
use crate::case::Wall;
use crate::geometry::plate::Matter;

/// The cells across a part that the grid carries it with. They were found by comparison with resolved grids.
const PLAIN: f64 = 1.0;
const OWN_NODES: f64 = 2.0;
const RESOLVED: f64 = 3.0;
/// Grading gives more to the corners at a part's ends, whose gradients are singular. On grid lines that costs little.
const AT_ENDS: f64 = 4.0;
const AT_ALIGNED_ENDS: f64 = 8.0;
/// It gives more to an insulator with a source too, for the parabola across a layer and the peak within a wire.
const PARABOLA: f64 = 8.0;
const PEAK: f64 = 12.0;
/// All the heat of a conductor may pass through a break in it.
const ACROSS_A_BREAK: f64 = 12.0;
/// The gap at a vertex gets more, because on any grid the last part of the tip is thinner than a cell.
const AT_A_VERTEX: f64 = 32.0;
/// A lone layer that conducts shorts up to a cell and a half of the solid beside it. That is slight where the solid is this many cells deep,
/// on a plate of that many.
const DEEP: f64 = 16.0;
const WIDE: f64 = 75.0;
/// A part that falls short by no more than this share has enough.
const SLACK: f64 = 2e-3;
/// A part is negligible if it can change the plate's conductance by no more than about this share.
const NEGLIGIBLE: f64 = 1e-4;
/// So are enclosed parts without loads, while the squares of their extents add up to no more than this share of the plate.
const SPECKS: f64 = 1e-3;
/// A tip that is this many times longer than wide is resolved over half of its length, where the grid may be graded.
const SLENDER: f64 = 12.0;
/// A layer between contacts needs its own temperature if it takes over this share of the run to follow its neighbours.
const SLOW: f64 = 0.01;

/// A part that the grid does not carry.
pub struct Demand {
    /// The section that falls shortest.
    pub layer: Medium,
    pub sides: [Medium; 2],
    pub at: Point,
    pub thickness: f64,
    pub cells: f64,
    pub needed: f64,
    /// The rules for a lone layer would do for it, but less accurately.
    pub is_optional: bool,
    /// Along each axis, where cells must be finer in order to carry it.
    pub zones: [Vec<Zone>; 2],
}

/// A range along an axis, in which a part of some thickness should have so many cells across it.
#[derive(Clone, Copy)]
pub struct Zone {
    pub range: [f64; 2],
    pub thickness: f64,
    pub cells: f64,
}

/// What one section needs.
struct Need {
    cells: f64,
    /// What grading gives it if it has fewer, and whether that is along both axes or only across it.
    graded: f64,
    is_isotropic: bool,
}

/// What is known of a whole part.
#[derive(Clone, Copy)]
struct Form {
    /// It is little longer than it is thick, as a wire is.
    is_compact: bool,
    has_ends: bool,
    /// It is the gap at a vertex. Or it is compact, and is no island but the gap between the ends of two other parts.
    is_a_break: bool,
    /// The thickness that its sections are taken to have at least. Nothing can resolve a tip to its end.
    least_thickness: f64,
}

pub struct ResolutionRules<'a> {
    pub survey: &'a Survey<'a>,
    /// The least width that the case asks for, if the grid may be graded.
    pub spacing: Option<f64>,
    pub walls: Walls,
}

impl ResolutionRules<'_> {
    fn has_contact(&self, section: &Section) -> [bool; 2] {
        section.sides.map(|side| section.layer.has_contact_with(&side, self.survey.geometry))
    }

    /// Whether a boundary acts on all of a medium's walls, or holds it.
    fn is_loaded(&self, medium: &Medium) -> bool {
        let boundaries = &self.survey.geometry.case.boundaries;
        match medium.cell.matter {
            Matter::Void(region) => {
                boundaries.iter().any(|boundary| boundary.on.contains(&Wall::Void(region as usize)))
            }
            Matter::Held(_) => true,
            _ => false,
        }
    }

    /// Whether its thickness could matter at all.
    fn matters(&self, section: &Section) -> bool {
        let geometry = self.survey.geometry;
        let Section { layer, sides, .. } = section;
        if !layer.cell.is_solid() {
            return sides.iter().all(|side| side.cell.is_body())
                && sides.iter().any(|side| side.cell.is_solid());
        }
        if section.is_heated() {
            return true;
        }
        let is_bounded = |side: &Medium| {
            side.is_outside() || layer.difference(side, geometry) == Some(Difference::Conduction)
        };
        if !sides.iter().all(is_bounded) {
            return false;
        }
        let solids = sides.iter().filter(|side| side.cell.is_solid());
        let Some(contrast) = solids.map(|side| layer.contrast(side, geometry)).reduce(f64::max) else {
            return true;
        };
        let [x, y] = geometry.case.grid.axes();
        let effect = section.thickness / x.size.min(y.size) * (contrast - 2.0 + contrast.recip());
        effect > NEGLIGIBLE || self.has_contact(section).contains(&true)
    }

    /// Whether the nodes on both faces of an aligned layer have the temperatures of its sides, across contacts.
    fn has_no_nodes(&self, section: &Section) -> bool {
        let layer = section.layer.cell;
        let takes_the_node =
            |side: &Medium| self.survey.geometry.dominant([layer, layer, side.cell, side.cell]) != layer;
        self.has_contact(section) == [true; 2] && section.sides.iter().all(takes_the_node)
    }

    /// Whether a layer between two contacts lags its sides noticeably. Its time constant is ρ c d · R₁ R₂ / (R₁ + R₂).
    fn lags(&self, section: &Section) -> bool {
        let geometry = self.survey.geometry;
        let case = &*geometry.case;
        let Some(material) = section.layer.cell.material().filter(|_| case.time.is_some()) else {
            return false;
        };
        let conductance: f64 =
            section.sides.iter().map(|side| geometry.resistance(section.layer.cell, side.cell).recip()).sum();
        case.materials[material].capacity * section.thickness / conductance
            > SLOW * (case.end() - case.start())
    }

    /// That of the gap at a vertex with a face between grid lines.
    fn need_at_a_vertex(&self, section: &Section) -> Need {
        if !section.layer.cell.is_solid() {
            return Need { cells: OWN_NODES, graded: AT_ENDS, is_isotropic: true };
        }
        // A `spacing` puts grid lines through a polygon's vertices. The whole cells that then lie across the gap do not
        // resolve the singular gradient there, so every gap that has been measured is graded.
        let cells = if self.spacing.is_some() { AT_A_VERTEX } else { RESOLVED };
        Need { cells, graded: AT_A_VERTEX, is_isotropic: true }
    }

    /// That of a section whose faces lie on grid lines, so that whole cells already lie across it.
    fn need_on_lines(&self, section: &Section, form: Form) -> Option<Need> {
        let Some(spacing) = self.spacing else {
            let is_lost = self.has_no_nodes(section) && (section.is_heated() || self.lags(section));
            return is_lost.then_some(Need { cells: OWN_NODES, graded: OWN_NODES, is_isotropic: false });
        };
        let is_finer_than_asked = section.thickness < (1.0 - SLACK) * spacing;
        let is_narrow = section.thickness < (1.0 - SLACK) * RESOLVED * spacing;
        let mut need = Need { cells: 0.0, graded: 0.0, is_isotropic: false };
        if is_finer_than_asked && self.survey.is_at_an_end(section) {
            need = Need { cells: AT_ALIGNED_ENDS, graded: AT_ALIGNED_ENDS, is_isotropic: true };
        } else if form.is_a_break && section.layer.cell.is_solid() && is_narrow {
            need = Need { cells: AT_ALIGNED_ENDS, graded: ACROSS_A_BREAK, is_isotropic: true };
        } else if self.has_no_nodes(section) {
            need = Need { cells: OWN_NODES, graded: OWN_NODES, ..need };
        }
        if is_finer_than_asked && self.is_heated_insulator(section) {
            need = Need { cells: PARABOLA, graded: PARABOLA, ..need };
        }
        Some(need)
    }

    /// That of a section with a face between grid lines.
    fn need_off_lines(&self, section: &Section, form: Form) -> Option<Need> {
        let geometry = self.survey.geometry;
        let Section { layer, sides, .. } = section;
        let need = |cells: f64, graded: f64| Some(Need { cells, graded, is_isotropic: true });
        let conducts_alike = |side: &Medium| layer.difference(side, geometry) != Some(Difference::Conduction);
        // A source alone is integrated exactly, and only the temperature within it needs nodes.
        let is_measured =
            layer.heater.is_some_and(|region| geometry.case.regions[region as usize].is_measured());
        if sides.iter().any(conducts_alike) {
            if !is_measured {
                return None;
            }
            if !form.is_compact {
                return need(PLAIN, PARABOLA);
            }
        }
        if self.is_heated_insulator(section) {
            return need(RESOLVED, if form.is_compact { PEAK } else { PARABOLA });
        }
        if form.is_a_break && layer.cell.is_solid() {
            return need(RESOLVED, ACROSS_A_BREAK);
        }
        let graded = if form.has_ends { AT_ENDS } else { RESOLVED };
        if section.is_heated() || (form.is_compact && self.is_loaded(layer)) {
            return need(RESOLVED, graded);
        }
        let has_contact = self.has_contact(section).contains(&true);
        if section.axis().is_some() && !form.is_compact {
            return need(if has_contact { OWN_NODES } else { PLAIN }, graded);
        }
        let is_in_a_stack =
            sides.iter().any(|side| side.cell.is_solid()) && !self.survey.has_thick_sides(section);
        if has_contact || (layer.cell.is_solid() && (form.has_ends || is_in_a_stack)) {
            return need(RESOLVED, graded);
        }
        need(if self.may_short_its_sides(section) { OWN_NODES } else { PLAIN }, graded)
    }

    /// Whether it has a source, and its own resistance is not small beside that of its sides.
    fn is_heated_insulator(&self, section: &Section) -> bool {
        section.is_heated()
            && !section.sides.iter().any(|side| side.insulates(&section.layer, self.survey.geometry))
    }

    /// On a grid that may be graded: whether a section conducts better than a solid beside it that is not deep.
    fn may_short_its_sides(&self, section: &Section) -> bool {
        let geometry = self.survey.geometry;
        let [x, y] = geometry.case.grid.axes();
        let is_shallow = |side: usize| {
            let outwards = if side == 0 { -section.cell } else { section.cell };
            let changes_within = |cells: f64| {
                let beyond = Medium::at(
                    geometry,
                    [0, 1].map(|axis| section.ends[side][axis] + cells * outwards * section.normal[axis]),
                );
                !beyond.is_outside()
                    && beyond.difference(&section.sides[side], geometry) == Some(Difference::Conduction)
            };
            x.size.min(y.size) < WIDE * section.cell
                || [0.25 * DEEP, 0.5 * DEEP, DEEP].into_iter().any(changes_within)
        };
        self.spacing.is_some()
            && (0..2).any(|side| section.sides[side].insulates(&section.layer, geometry) && is_shallow(side))
    }

    /// Whether the rules for a lone layer hold at a section. They know of no source, and of contacts only in series.
    fn is_carried_by_rule(&self, section: &Section) -> bool {
        let geometry = self.survey.geometry;
        let is_in_series = section.sides.iter().all(|side| section.layer.insulates(side, geometry));
        self.walls == Walls::Cut
            && section.layer.cell.is_solid()
            && !section.is_heated()
            && !section.starts_at_a_vertex
            && (is_in_series || !self.has_contact(section).contains(&true))
            && self.survey.is_lone(section)
    }

    fn form(&self, part: &ThinPart) -> Form {
        let survey = self.survey;
        let thickness = |share: f64| survey.quantile(part, share).thickness;
        let is_compact = part.extent() < 3.0 * thickness(1.0);
        let plain = Form { is_compact, has_ends: false, is_a_break: false, least_thickness: 0.0 };
        if survey.quantile(part, 0.0).starts_at_a_vertex {
            return Form { is_a_break: true, ..plain };
        }
        // A sample may have only the thin end of a wedge.
        if survey.interfaces.is_a_sample && survey.ends_in_a_tip(part) {
            return Form { least_thickness: f64::INFINITY, ..plain };
        }
        if survey.is_a_tip(part) {
            let is_slender = part.extent() > SLENDER * thickness(1.0);
            let mut least_thickness = thickness(if is_slender && self.spacing.is_some() { 0.5 } else { 1.0 });
            // A side of the plate cuts shapes anywhere, and a plane of symmetry often does.
            if survey.quantile(part, 0.0).end.is_none() {
                least_thickness = f64::INFINITY;
            }
            return Form { least_thickness, ..plain };
        }
        let is_bevelled = thickness(0.0) < 0.9 * thickness(0.25) && survey.ends_in_a_tip(part);
        let mut sections = part.sections.iter().map(|&index| &survey.sections.all[index]);
        let has_ends =
            sections.any(|section| survey.has_parallel_faces(section) && survey.is_at_an_end(section));
        Form {
            is_compact,
            has_ends,
            is_a_break: is_compact && has_ends && !survey.is_enclosed(part),
            least_thickness: if is_bevelled { thickness(0.25) } else { 0.0 },
        }
    }

    fn demand(&self, part: &ThinPart) -> Option<Demand> {
        let Survey { interfaces, sections, .. } = self.survey;
        let form = self.form(part);
        let mut worst: Option<Demand> = None;
        let mut zones = [Vec::new(), Vec::new()];
        for section in part.sections.iter().map(|&index| &sections.all[index]) {
            let need = if section.is_aligned {
                self.need_on_lines(section, form)
            } else if section.starts_at_a_vertex {
                Some(self.need_at_a_vertex(section))
            } else {
                self.need_off_lines(section, form)
            };
            let thickness = section.thickness.max(form.least_thickness);
            let cells = thickness / section.cell;
            let Some(need) = need.filter(|need| cells < (1.0 - SLACK) * need.cells) else { continue };

            let face = interfaces.segments[section.start.0].ends;
            let bounds = if section.starts_at_a_vertex {
                bounding_box(section.ends)
            } else {
                bounding_box(face.into_iter().chain(section.ends))
            };
            for axis in (0..2).filter(|&axis| need.is_isotropic || section.axis() == Some(axis)) {
                zones[axis].push(Zone { range: bounds[axis], thickness, cells: need.graded });
            }

            let is_worse = |worst: &Demand| cells / need.cells < worst.cells / worst.needed;
            if !worst.as_ref().is_none_or(|worst| worst.is_optional || is_worse(worst))
                || !self.matters(section)
            {
                continue;
            }
            let is_optional = !section.is_aligned && self.is_carried_by_rule(section);
            if is_optional
                && !(self.may_short_its_sides(section)
                    && worst.as_ref().is_none_or(|worst| worst.is_optional && is_worse(worst)))
            {
                continue;
            }
            let Section { layer, sides, .. } = *section;
            let at = section.middle();
            worst = Some(Demand {
                layer,
                sides,
                at,
                thickness,
                cells,
                needed: need.cells,
                is_optional,
                zones: Default::default(),
            });
        }
        worst.map(|worst| Demand { zones, ..worst })
    }

    fn is_speck(&self, part: &ThinPart) -> bool {
        let section = self.survey.quantile(part, 1.0);
        !section.is_heated() && !self.is_loaded(&section.layer) && self.survey.is_enclosed(part)
    }

    /// The parts that the grid does not carry, the worst first.
    pub fn demands(&self) -> Vec<Demand> {
        let [x, y] = self.survey.geometry.case.grid.axes();
        let allowance = SPECKS * x.size * y.size;
        let mut others = Vec::new();
        let mut specks = Vec::new();
        let mut area_of_specks = 0.0;
        let mut on_specks: FxHashSet<usize> = FxHashSet::default();
        for part in self.survey.parts(|section| self.matters(section)) {
            let Some(demand) = self.demand(&part) else { continue };
            if self.survey.is_at_a_saddle(&part) {
                continue;
            }
            let area = part.extent().powi(2);
            if area <= allowance && self.is_speck(&part) {
                area_of_specks += area;
                on_specks.extend(self.survey.segments(&part).flatten());
                specks.push(demand);
            } else {
                others.push((part, demand));
            }
        }
        let are_negligible = area_of_specks <= allowance;
        let mut demands = if are_negligible { Vec::new() } else { specks };
        for (part, demand) in others {
            // The gap beside a speck is as negligible as the speck.
            let is_beside_specks = self
                .survey
                .segments(&part)
                .all(|pair| pair.iter().any(|segment| on_specks.contains(segment)));
            if !(are_negligible && is_beside_specks) {
                demands.push(demand);
            }
        }
        demands.sort_by(|a, b| (a.cells / a.needed).total_cmp(&(b.cells / b.needed)));
        demands
    }
}
