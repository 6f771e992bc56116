//! Checks a case's tree and builds the model from it.

mod boundary;
mod branches;
mod contact;
mod dataset;
mod definitions;
mod features;
mod fluid;
mod frame;
mod grid;
mod image;
mod keyed;
mod line;
mod material;
mod probe;
mod region;
mod run;
mod schema;
mod shape;

use std::path::Path;

use branches::Splitter;
pub use definitions::definitions;
use grid::GridForm;
use keyed::{Entry, Keyed, Section};

use super::boundary::{Boundary, Wall};
use super::break_lists::BreakCache;
use super::distribution::Distribution;
use super::input_files::InputFiles;
use super::law::LawRegister;
use super::model::{Case, Extra, Region};
use super::tree::Located;
use super::value::{Admissible, Value};
use crate::base::edition::Edition;
use crate::base::error::Result;
use crate::base::unit::Unit;
use crate::expr::{Expr, Scope};

const UNITS: [(&str, Unit); 2] = [("C", Unit::Celsius), ("K", Unit::Kelvin)];

/// The tables of a case. All their keys are checked before any value is read: a misplaced key explains a missing one,
/// and not the reverse.
struct Sections<'a> {
    grid: Section<'a>,
    materials: Vec<Entry<'a>>,
    regions: Vec<Entry<'a>>,
    boundaries: Vec<Entry<'a>>,
    contacts: Vec<Entry<'a>>,
    fluids: Vec<Entry<'a>>,
    initial: Section<'a>,
    solve: Section<'a>,
    time: Option<Section<'a>>,
    output: Section<'a>,
    probes: Vec<Entry<'a>>,
    lines: Vec<Entry<'a>>,
}

impl<'a> Sections<'a> {
    fn of(root: &Section<'a>) -> Result<Self> {
        Ok(Self {
            grid: root.section("grid", &schema::GRID)?,
            materials: root.list("material", &schema::MATERIAL)?,
            regions: root.list("region", &schema::REGION)?,
            boundaries: root.list("boundary", &schema::BOUNDARY)?,
            contacts: root.list("contact", &schema::CONTACT)?,
            fluids: root.list("fluid", &schema::FLUID)?,
            initial: root.section("initial", &schema::INITIAL)?,
            solve: root.section("solve", &schema::SOLVE)?,
            time: root.optional("time", |field| field.table(&schema::TIME))?,
            output: root.section("output", &schema::OUTPUT)?,
            probes: root.list("probe", &schema::PROBE)?,
            lines: root.list("line", &schema::LINE)?,
        })
    }
}

/// The case whose file is at `path`, and whose TOML is `text` and, parsed, `root`.
pub fn case(
    root: &Located,
    scope: &Scope,
    input_files: InputFiles,
    path: &Path,
    text: String,
) -> Result<Case> {
    let edition = input_files.edition;
    let root = Section::root(root, scope)?;
    let title = root.optional("title", Keyed::text)?.unwrap_or_default().to_owned();
    let unit = root.optional("temperature_unit", |field| field.word(&UNITS))?.unwrap_or(Unit::Celsius);
    let sections = Sections::of(&root)?;

    let transient = sections.time.is_some();
    let radiates = sections.boundaries.iter().any(|entry| entry.table.get("radiation").is_some());
    let temperature = match input_files.edition {
        _ if radiates => Admissible::AbsoluteTemperature(unit),
        Edition::Current => Admissible::TabulatedTemperature(unit),
        Edition::First => Admissible::Any,
    };
    let form = GridForm::read(&sections.grid, input_files)?;
    let mut properties =
        material::MaterialReader { is_transient: transient, input_files, laws: LawRegister::default() };
    let mut materials = properties.materials(&sections.materials)?;
    let reader = region::RegionReader { frame: &form.frame, materials: &materials, temperature, input_files };
    let mut regions =
        sections.regions.iter().map(|entry| reader.region(entry)).collect::<Result<Vec<_>>>()?;
    let fluids = sections.fluids.iter().map(|entry| fluid::fluid(entry, &form.frame, temperature));
    let fluids = fluids.collect::<Result<Vec<_>>>()?;
    let mut boundaries =
        boundary::boundaries(&sections.boundaries, &form.frame, &regions, &fluids, temperature)?;
    fluid::refuse_unused(&fluids, &boundaries)?;
    let contacts = sections.contacts.iter().map(|entry| contact::contact(entry, &materials, &regions));
    let contacts = contacts.collect::<Result<_>>()?;
    let starts_steady = starts_steady(&sections.initial, &regions)?;
    let given_start = if starts_steady { None } else { sections.initial.get("temperature") };
    let mut initial = match &given_start {
        Some(field) => region::distribution(field, input_files, |field| field.value(temperature))?,
        None => even_start(0.0, &sections.initial)?,
    };

    let splitter = Splitter::new(&form, edition);
    properties.keep_used(&mut materials, &sections.materials, &mut regions, &splitter)?;
    splitter.split_loads(&mut regions, &mut boundaries, transient.then_some(&mut initial))?;
    let (grid, grading) = form.grid(&regions, &boundaries)?;
    let time = sections.time.as_ref().map(run::time).transpose()?;
    let couples_walls = boundaries.iter().any(|boundary| boundary.condition.is_coupled());
    let mut case = Case {
        name: path.file_stem().map_or("case".into(), |stem| stem.to_string_lossy().into_owned()),
        path: path.to_owned(),
        arrays: input_files.arrays.clone(),
        text,
        title,
        unit,
        probes: Vec::new(),
        lines: Vec::new(),
        breaks: BreakCache::default(),
        edition,
        grid,
        grading,
        graded_parts: Vec::new(),
        point_contact: None,
        grid_origin: form.origin,
        image: form.frame.image,
        image_file: form.image_file,
        refine: form.refine,
        drops_islands: form.drops_islands,
        boundaries,
        contacts,
        fluids,
        mirrors: form.frame.mirrors,
        radiates_off_nodes: false,
        materials,
        regions,
        laws: properties.laws.fitted(unit),
        tables: Vec::new(),
        table_files: Vec::new(),
        initial,
        has_initial: given_start.is_some(),
        starts_steady: starts_steady && transient,
        solve: run::solve(&sections.solve, transient, couples_walls)?,
        output: run::output(&sections.output, time.as_ref())?,
        time,
    };
    let radiates_from_a_void = |boundary: &Boundary| {
        boundary.condition.radiates() && boundary.on.iter().any(|wall| matches!(wall, Wall::Void(_)))
    };
    case.radiates_off_nodes = edition == Edition::Current
        && case.boundaries.iter().any(radiates_from_a_void)
        && case.may_cut_cells();
    case.probes = sections.probes.iter().map(|entry| probe::probe(entry, &case)).collect::<Result<_>>()?;
    case.lines = line::lines(&sections.lines, &case)?;
    if case.output.fields.contains(&Extra::Liquid) && !case.has_melting_material() {
        return Err(sections
            .output
            .origin
            .fault("`output.fields` has `liquid`, but no material has a `melting`"));
    }
    // At zero, properties may have no value.
    if case.has_values_in_temperature() && !case.has_initial && (starts_steady || !transient) {
        case.initial = even_start(case.nominal_temperature(), &sections.initial)?;
    }
    case.set_nominal(|_, _| Ok(Vec::new()))?;
    Ok(case)
}

fn starts_steady(initial: &Section, regions: &[Region]) -> Result<bool> {
    let is_steady =
        |field: &Keyed| field.node.as_text().is_some_and(|text| text.trim().eq_ignore_ascii_case("steady"));
    let Some(field) = initial.get("temperature").filter(is_steady) else { return Ok(false) };
    match regions.iter().find(|region| region.initial.is_some()) {
        Some(region) => Err(field
            .origin()
            .later(&region.origin)
            .fault("a region's `initial` cannot go with a start from the steady state; remove one of them")),
        None => Ok(true),
    }
}

fn even_start(temperature: f64, table: &Section) -> Result<Distribution> {
    Value::new(Expr::number(temperature), Admissible::Any, "initial.temperature", table.origin)
        .map(Distribution::Value)
}
