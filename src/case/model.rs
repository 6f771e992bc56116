//! A case as checked, plain data.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::boundary::{Boundary, Wall};
use super::break_lists::BreakCache;
use super::distribution::Distribution;
use super::fluid::Fluid;
use super::input_files::{Arrays, NamedTable, TableFile};
use super::law::{CAPACITY, Component, Law, Role};
use super::line::ProfileLine;
use super::probe::Probe;
use super::shape::Shape;
use super::value::{Origin, Value};
use crate::base::edition::Edition;
use crate::base::grid::{Axis, Grid, Point, Spacing};
use crate::base::unit::Unit;
use crate::input::image::Image;
use crate::summary::{GradedPart, GradingReport};

/// A plate and what to compute on it, read from TOML and checked.
#[derive(Clone, Debug)]
pub struct Case {
    /// The case file's stem, which names the default output folder.
    pub(crate) name: String,
    /// That of the case file, and the arrays that stand in for other files.
    pub(crate) path: PathBuf,
    pub(crate) arrays: Arrays,
    /// The case as run, overrides included, in TOML.
    pub(crate) text: String,
    /// Empty if none was given.
    pub(crate) title: String,
    pub(crate) unit: Unit,
    pub(crate) edition: Edition,
    pub(crate) grid: Grid,
    /// Given if the grid comes from a `spacing`, and so may be made finer at thin parts.
    pub(crate) grading: Option<Grading>,
    /// The thin parts for which it has been.
    pub(crate) graded_parts: Vec<GradedPart>,
    /// The first that was found when the thin parts were measured.
    pub(crate) point_contact: Option<PointContact>,
    /// Where the grid's nodes or its spacing were given.
    pub(crate) grid_origin: Origin,
    /// The picture that the cells come from, and its file if it has one.
    pub(crate) image: Option<Arc<Image>>,
    pub(crate) image_file: Option<PathBuf>,
    /// How many times each cell that the grid's form gives is split, along each axis.
    pub(crate) refine: usize,
    /// In a steady state, solid that nothing holds at a temperature is made void.
    pub(crate) drops_islands: bool,
    /// Never empty. The first fills the plate. Those given are followed by their further branches.
    pub(crate) materials: Vec<Material>,
    /// Those that the materials' properties follow.
    pub(crate) laws: Vec<Law>,
    pub(super) tables: Vec<NamedTable>,
    pub(crate) table_files: Vec<TableFile>,
    /// Those given, and then one for each further branch of a value that jumps in space.
    pub(crate) regions: Vec<Region>,
    /// Those given, and then one for each region that is held at a temperature.
    pub(crate) boundaries: Vec<Boundary>,
    pub(crate) contacts: Vec<Contact>,
    pub(crate) fluids: Vec<Fluid>,
    /// The sides that are planes of symmetry, and so reflect radiation.
    pub(crate) mirrors: Vec<Wall>,
    /// Some wall may radiate from between the nodes, so that its own temperature must be solved for.
    pub(crate) radiates_off_nodes: bool,
    pub(crate) initial: Distribution,
    /// Whether `initial` is more than its default.
    pub(crate) has_initial: bool,
    /// A transient case starts from its steady state, of which `initial` is a first guess.
    pub(crate) starts_steady: bool,
    pub(crate) solve: Solve,
    /// `None` for a steady case.
    pub(crate) time: Option<Time>,
    pub(crate) output: Output,
    pub(crate) probes: Vec<Probe>,
    pub(crate) lines: Vec<ProfileLine>,
    pub(super) breaks: BreakCache,
}

/// The grid that a `spacing` gives before thin parts are measured, and before `refine`.
#[derive(Clone, Debug, PartialEq)]
pub struct Grading {
    pub spacing: Spacing,
    pub axes: [Axis; 2],
}

/// A grid that has been made finer at some thin parts.
pub struct Fitting {
    pub grid: Grid,
    pub parts: Vec<GradedPart>,
}

/// A point at which two good conductors touch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PointContact {
    pub at: Point,
    /// One whose outline passes through it.
    pub region: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    pub name: String,
    /// The index of the material, as the case file has it, that this is or is a branch of.
    pub given_as: usize,
    /// Along x and along y, in W/(m K). With a `variation`, this and the capacity are only nominal.
    pub conductivity: [f64; 2],
    /// Density × specific heat, in J/(m³ K). A steady case may leave them out, and has 1 for them.
    pub capacity: f64,
    pub variation: Option<Box<Variation>>,
    /// The temperatures between which it melts. A steady case has them too, although it has no use for the latent heat.
    pub melting_range: Option<[f64; 2]>,
}

/// The properties of a material that are not all constant.
#[derive(Clone, Debug, PartialEq)]
pub struct Variation {
    /// The conductivities along x and y, the density and the specific heat.
    pub given: [Distribution; 4],
    pub melting: Option<Melting>,
    /// What adds up to each conductivity, and to the capacity.
    pub components: [Vec<Component>; 3],
}

#[derive(Clone, Debug)]
pub struct Melting {
    pub origin: Origin,
    pub range: [f64; 2],
    /// The latent heat for each degree of that.
    pub heat: f64,
    /// It was given one temperature. The range is then narrow, and ends there, or begins there if it starts solid.
    pub is_point: bool,
    /// The phase of material that starts at that temperature, if the case says.
    pub starts: Option<Phase>,
}

/// Two are equal if they give the same enthalpy, so saying `starts = "liquid"` changes nothing.
impl PartialEq for Melting {
    fn eq(&self, other: &Self) -> bool {
        self.range == other.range && self.heat == other.heat
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Solid,
    Liquid,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub origin: Origin,
    pub name: Option<String>,
    /// Its shape, and the copies of it that a periodic seam brings in. None if it is a `point`.
    pub shapes: Vec<Shape>,
    pub point: Option<Point>,
    /// What the region makes its cells of; `None` leaves them as they are.
    pub fill: Option<Fill>,
    /// W/m³, or at a point W.
    pub source: Option<Distribution>,
    /// The source was given as a total power.
    pub is_power: bool,
    /// The source adds to those of earlier regions.
    pub adds: bool,
    /// Its starting temperature.
    pub initial: Option<Value>,
    /// The temperature that it is held at.
    pub temperature: Option<Value>,
    /// Given if it is no region of the case file's, but where a value follows one of its branches.
    pub branch: Option<BranchOf>,
}

/// The value that a branch belongs to. The branch takes effect only where that value does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchOf {
    /// The properties of a material. The branch is the material with this index.
    Properties { material: usize },
    /// The source of this part. The branch is the region's `source`.
    Source(usize),
    /// The start of this region, or of the plate. The branch is the region's `initial`.
    Start(Option<usize>),
    /// The values of this boundary. They are evaluated on each side of the edge.
    Boundary(usize),
}

/// A resistance wherever two things meet.
#[derive(Clone, Debug, PartialEq)]
pub struct Contact {
    pub origin: Origin,
    pub between: [Party; 2],
    /// m² K/W.
    pub resistance: f64,
}

/// An index into the materials, or into the regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Party {
    Material(usize),
    Region(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    /// An index into the materials.
    Material(usize),
    Void,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Solve {
    pub method: Method,
    /// The change below which Jacobi stops, if the case gives one.
    pub tolerance: Option<f64>,
    pub relative_tolerance: f64,
    /// In a transient case this caps each implicit solve, and has multigrid's default.
    pub max_iterations: u64,
    pub error_bound: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Multigrid, or in a transient case on a small grid a Cholesky factorisation.
    Auto,
    Multigrid,
    Jacobi,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Time {
    pub start: f64,
    pub end: f64,
    pub end_origin: Origin,
    /// `None` if steps choose their own length.
    pub step: Option<f64>,
    /// The error in degrees that steps of their own length may leave in the temperatures, if the case gives one.
    pub tolerance: Option<f64>,
    /// Without one, that error as a share of the range of the temperatures.
    pub share: f64,
    /// Where `step` was given, or else `[time]`.
    pub step_origin: Origin,
    pub scheme: Scheme,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// Each step is stabilised explicit or implicit, whichever is cheaper. It never goes with a given `step`.
    Auto,
    Implicit,
    BackwardEuler,
    Explicit,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Seconds between frames; in a steady case a whole number of iterations.
    pub every: Option<f64>,
    /// Further times of frames, in order.
    pub times: Arc<[f64]>,
    /// Wall-clock time between checkpoints.
    pub checkpoint: Duration,
    /// What states hold besides the temperatures, in order and each once.
    pub fields: Vec<Extra>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extra {
    Flux,
    Material,
    Peak,
    Liquid,
}

impl Case {
    /// The clock's first value, at which a steady case takes its loads.
    pub(crate) fn start(&self) -> f64 {
        self.time.as_ref().map_or(0.0, |time| time.start)
    }

    /// The clock's last value.
    pub(crate) fn end(&self) -> f64 {
        self.time.as_ref().map_or(0.0, |time| time.end)
    }

    /// Whether some material has a latent heat.
    pub(crate) fn melts(&self) -> bool {
        self.laws.iter().any(|law| law.role == Role::Melting)
    }

    /// Whether some material has a melting point, with or without a latent heat.
    pub(crate) fn has_melting_material(&self) -> bool {
        self.materials.iter().any(|material| material.melting_range.is_some())
    }

    /// Whether a transient run starts from the default of 0 degrees, wherever no region gives a start of its own.
    pub(crate) fn starts_from_default(&self) -> bool {
        let starts_all =
            |region: &Region| region.initial.is_some() && region.shapes.contains(&Shape::EVERYWHERE);
        self.time.is_some()
            && !self.has_initial
            && !self.starts_steady
            && !self.regions.iter().any(starts_all)
    }

    /// What to call it in what people read: its title, or else its name.
    pub(crate) fn heading(&self) -> &str {
        if self.title.is_empty() { &self.name } else { &self.title }
    }

    /// Whether its states hold the highest temperature that each node has had.
    pub(crate) fn keeps_peak(&self) -> bool {
        self.time.is_some() && self.output.fields.contains(&Extra::Peak)
    }

    pub(crate) fn is_explicit(&self) -> bool {
        self.time.as_ref().is_some_and(|time| time.scheme == Scheme::Explicit)
    }

    /// Whether its steps choose their own length.
    pub(crate) fn is_adaptive(&self) -> bool {
        self.time.as_ref().is_some_and(|time| time.step.is_none())
    }

    /// Whether it asks for a bound on the solver's error, and is of a kind that has one.
    pub(crate) fn seeks_bound(&self) -> bool {
        self.solve.error_bound && self.time.is_none() && !self.uses_temperature()
    }

    /// Whether Jacobi iteration must show that it is near the solution, which takes a solve by multigrid.
    pub(crate) fn verifies_jacobi(&self) -> bool {
        self.time.is_none() && self.solve.method == Method::Jacobi && self.solve.tolerance.is_none()
    }

    pub(crate) fn has_varying_materials(&self) -> bool {
        self.materials.iter().any(|material| material.variation.is_some())
    }

    /// The first material, and those that regions paint.
    pub(crate) fn materials_in_use(&self) -> impl Iterator<Item = &Material> {
        self.regions.iter().filter_map(Region::material).chain([0]).map(|index| &self.materials[index])
    }

    /// The names of the materials that the case file gives.
    pub(crate) fn material_names(&self) -> Vec<String> {
        let given = self.materials.iter().enumerate().filter(|(index, material)| material.given_as == *index);
        given.map(|(_, material)| material.name.clone()).collect()
    }

    /// Whether walls are cut, and the outline of some material, void or held region may pass between the nodes.
    pub(crate) fn may_cut_cells(&self) -> bool {
        let mut shapes =
            self.regions.iter().filter(|region| region.shapes_the_body()).flat_map(|region| &region.shapes);
        self.grid.is_cut() && !shapes.all(|shape| shape.lies_on_lines(&self.grid))
    }

    /// The same case on another grid.
    pub(crate) fn fitted(&self, Fitting { grid, parts }: Fitting) -> Self {
        Self { grid, graded_parts: parts, ..self.clone() }
    }

    pub(crate) fn with_point_contact(self, point_contact: Option<PointContact>) -> Self {
        Self { point_contact, ..self }
    }

    /// What its thin parts have done to its grid, if anything.
    pub(crate) fn grading_report(&self) -> Option<GradingReport> {
        let nodes = |grid: &Grid| grid.axes().map(|axis| axis.nodes);
        let parts = self.graded_parts.clone();
        (!parts.is_empty()).then(|| GradingReport {
            nodes: nodes(&self.grid),
            nodes_asked: nodes(&self.given_grid()),
            parts,
        })
    }
}

impl Region {
    /// The index of the material that it paints, if any.
    pub fn material(&self) -> Option<usize> {
        match (self.fill, self.branch) {
            (Some(Fill::Material(material)), _) | (_, Some(BranchOf::Properties { material })) => {
                Some(material)
            }
            _ => None,
        }
    }

    /// Whether it changes what the body is made of, or where it ends.
    pub fn shapes_the_body(&self) -> bool {
        self.fill.is_some() || self.temperature.is_some() || self.material().is_some()
    }

    /// Whether the summary gives its temperatures.
    pub fn is_measured(&self) -> bool {
        self.name.is_some() && self.fill != Some(Fill::Void)
    }
}

impl Material {
    pub fn has_varying_conductivity(&self) -> bool {
        let given = self.variation.iter().flat_map(|variation| &variation.given[..CAPACITY]);
        given.into_iter().any(|conductivity| conductivity.constant().is_none())
    }

    /// The share of it that is liquid at a temperature, if it melts at all.
    pub fn liquid_fraction(&self, temperature: f64) -> Option<f64> {
        self.melting_range
            .map(|[solidus, liquidus]| ((temperature - solidus) / (liquidus - solidus)).clamp(0.0, 1.0))
    }

    /// One of its three properties.
    pub fn nominal(&self, property: usize) -> f64 {
        if property == CAPACITY { self.capacity } else { self.conductivity[property] }
    }

    /// One conductivity, by which to rank materials.
    pub fn mean_conductivity(&self) -> f64 {
        self.conductivity[0].sqrt() * self.conductivity[1].sqrt()
    }
}
