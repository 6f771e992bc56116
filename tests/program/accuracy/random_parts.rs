//! Random foils, slits, fins, coats, wires and stacks of 0.05 to 3 cells, against closed forms and resolved grids.

use std::f64::consts::TAU;

use fastrand::Rng;

use crate::support::{Outcome, Plate};

const CELL: f64 = 1e-3;
/// The cells across the part on the grid that is taken as right, within these limits on that grid's size.
const RESOLVED: f64 = 6.0;
const LEAST_NODES_A_SIDE: f64 = 512.0;
const MOST_NODES_A_SIDE: f64 = 4000.0;
const TOLERANCE: f64 = 0.02;

/// A case without its grid.
struct Part {
    text: String,
    /// The cells along the plate's side, and the keys of `[grid]` that give the plate and the body.
    plate_cells: f64,
    plate: String,
    cells: f64,
    /// The numbers of the summary that are compared: a heat flow, and then any temperatures.
    measures: Vec<&'static str>,
    reference: Reference,
}

enum Reference {
    /// Of the measures, in order.
    Values(Vec<f64>),
    EvenGrid,
    /// The graded grid, with each cell split in three. An even grid would be too large.
    GradedGrid,
}

/// A pipe or a shell of unit conductivity, whose bore is at 0, with a coat.
struct Coated {
    radii: [f64; 3],
    conductivity: f64,
    contact: f64,
    power: f64,
    emissivity: f64,
    ambient: f64,
    /// The area of the surface at a radius.
    area: Box<dyn Fn(f64) -> f64>,
}

impl Coated {
    /// Given the heat that enters at the bore: what leaves the coat, the temperature there, and the coat's highest.
    fn integrate(&self, at_bore: f64) -> [f64; 3] {
        const STEPS: usize = 200;
        let middles = |[from, to]: [f64; 2]| {
            (0..STEPS).map(move |k| from + (k as f64 + 0.5) / STEPS as f64 * (to - from))
        };
        let [bore, pipe, coat] = self.radii;
        let resistance: f64 =
            middles([bore, pipe]).map(|radius| (pipe - bore) / STEPS as f64 / (self.area)(radius)).sum();
        let mut temperature = -at_bore * (resistance + self.contact / (self.area)(pipe));
        let mut highest = temperature;
        let mut outwards = at_bore;
        let total: f64 = middles([pipe, coat]).map(&self.area).sum();
        for area in middles([pipe, coat]).map(&self.area) {
            let made = self.power * area / total;
            temperature -=
                (outwards + 0.5 * made) * (coat - pipe) / STEPS as f64 / (self.conductivity * area);
            outwards += made;
            highest = highest.max(temperature);
        }
        [outwards, temperature, highest]
    }

    /// The heat that enters at the bore, the coat's highest temperature, and that of its surface, by bisection.
    fn balance(&self) -> [f64; 3] {
        let fourth_power = |degrees: f64| (degrees + 273.15).max(0.0).powi(4);
        let mut range = [-1e6, 1e6];
        for _ in 0..80 {
            let middle = 0.5 * (range[0] + range[1]);
            let [outwards, surface, _] = self.integrate(middle);
            let radiated =
                self.emissivity * 5.670_374_419e-8 * (fourth_power(surface) - fourth_power(self.ambient));
            let lost = (self.area)(self.radii[2]) * (25.0 * (surface - self.ambient) + radiated);
            range[usize::from(outwards > lost)] = middle;
        }
        let [_, surface, highest] = self.integrate(range[0]);
        [range[0], highest, surface]
    }
}

/// Where a part lies, and how it is turned.
#[derive(Clone, Copy)]
struct Pose {
    centre: [f64; 2],
    angle: f64,
}

impl Pose {
    /// The shape of a rectangle, by its ranges along the part and across it.
    fn rectangle(&self, along: [f64; 2], across: [f64; 2]) -> String {
        let (sine, cosine) = self.angle.sin_cos();
        let [x, y] = self.centre;
        let corners =
            [[along[0], across[0]], [along[1], across[0]], [along[1], across[1]], [along[0], across[1]]];
        format!(
            "polygon = {:?}",
            corners.map(|[s, n]| [x + s * cosine - n * sine, y + s * sine + n * cosine])
        )
    }

    fn circle(&self, radius: f64) -> String {
        format!("circle = {{ centre = {:?}, radius = {radius} }}", self.centre)
    }
}

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

fn draw(seed: u64) -> Part {
    let rng = &mut Rng::with_seed(seed);
    let kind = ["foil", "slit", "fin", "coat", "wire", "stack", "strip", "broken foil"][seed as usize % 8];
    let cells = 0.05 * 60_f64.powf(rng.f64());
    let thickness = cells * CELL;
    // A lone conductor shorts up to a cell and a half of the solid beside it, so that must be deep.
    let plate_cells = match kind {
        "foil" => 80.0,
        "coat" => 64.0,
        _ => 32.0,
    };
    let side = plate_cells * CELL;
    // The depth of each body, so that one power serves them all.
    let (body, mut left, depth) =
        [("", 0.0, 1.0), (", thickness = 0.001", 0.0, 1e-3), (", axisymmetric = true", 0.02, 0.25)]
            [rng.usize(..3)];
    let centre = [left, 0.0].map(|origin| origin + 0.5 * side + between(rng, -CELL, CELL));
    let mut pose = Pose { centre, angle: if rng.f64() < 0.15 { 0.0 } else { between(rng, -0.785, 0.785) } };
    let mut conductivity = 10_f64.powf(between(rng, 0.5, 3.0) * if rng.bool() { 1.0 } else { -1.0 });
    let has_contact = rng.f64() < 0.3 && !matches!(kind, "slit" | "fin");
    let contact = if has_contact { 10_f64.powf(between(rng, -5.0, -2.0)) } else { 0.0 };
    let is_heated = rng.f64() < 0.3 && matches!(kind, "foil" | "strip" | "wire" | "coat");
    let radiates = rng.f64() < 0.4;

    let part = if is_heated {
        format!("name = 'part', material = 'b', power = {}", 100.0 * depth)
    } else {
        "material = 'b'".into()
    };
    let cooled = |coefficient: f64, ambient: f64| {
        let radiation = if radiates {
            format!(", radiation = {{ emissivity = 0.8, ambient = {ambient} }}")
        } else {
            String::new()
        };
        format!("convection = {{ coefficient = {coefficient}, ambient = {ambient} }}{radiation}")
    };
    let [hot, cold] = if rng.bool() { ["left", "right"] } else { ["bottom", "top"] };
    let rise = if is_heated { 0 } else { 100 };
    let mut boundaries = format!(
        "{{ name = 'hot', on = '{hot}', temperature = {rise} }}, {{ on = '{cold}', temperature = 0 }}"
    );
    if depth == 1e-3 {
        boundaries += ", { on = ['front', 'back'], convection = { coefficient = 0.2, ambient = 0 } }";
    }
    let mut measures = vec!["heat_flow/hot"];
    measures.extend(is_heated.then_some("regions/part/max"));

    let mut reference = if kind == "wire" { Reference::GradedGrid } else { Reference::EvenGrid };
    let turned = pose;
    let layer = |along: [f64; 2], offset: f64| turned.rectangle(along, [offset, offset + thickness]);
    let regions = match kind {
        "foil" => format!("{{ {part}, {} }}", layer([-side, side], 0.0)),
        "strip" => format!("{{ {part}, {} }}", layer([-0.25 * side, 0.25 * side], 0.0)),
        "broken foil" => format!(
            "{{ {part}, {} }}, {{ {part}, {} }}",
            layer([-side, 0.0], 0.0),
            layer([thickness, side], 0.0)
        ),
        "slit" => format!("{{ void = true, {} }}", layer([-side, between(rng, 0.0, 0.3) * side], 0.0)),
        "wire" => format!("{{ {part}, {} }}", pose.circle(0.5 * thickness)),
        "stack" => {
            let nth =
                |k: u8| format!("{{ {part}, {} }},", layer([-side, side], 2.0 * f64::from(k) * thickness));
            (0..rng.u8(2..=3)).map(nth).collect()
        }
        "fin" => {
            conductivity = 200.0;
            let root = left + 0.2 * side;
            let fin = Pose { centre: [root, centre[1]], ..pose }
                .rectangle([-0.1 * side, 0.5 * side], [0.0, thickness]);
            boundaries = format!(
                "{{ name = 'hot', on = 'left', temperature = 500 }}, {{ on = 'air', x = [{}, 1], {} }}",
                root + 1e-5,
                cooled(100.0, 0.0)
            );
            measures.push("boundaries/air/min");
            format!(
                "{{ name = 'air', void = true }}, {{ {part}, {fin} }}, {{ material = 'base', x = [{left}, {root}] }}"
            )
        }
        _ => {
            boundaries = format!(
                "{{ name = 'hot', on = 'bore', temperature = 0 }}, {{ on = 'air', {} }}",
                cooled(25.0, 10.0 * f64::from(rise))
            );
            measures.push("boundaries/air/max");
            let radii = [0.15 * side, 0.37 * side, 0.37 * side + thickness];
            let mut area: Box<dyn Fn(f64) -> f64> = Box::new(move |radius| TAU * radius * depth);
            if left > 0.0 {
                (left, pose.centre[0]) = (0.0, 0.0);
                area = Box::new(|radius| 2.0 * TAU * radius * radius);
            }
            let power = if is_heated { 100.0 * depth } else { 0.0 };
            let emissivity = if radiates { 0.8 } else { 0.0 };
            let ambient = 10.0 * f64::from(rise);
            let [flow, highest, surface] =
                Coated { radii, conductivity, contact, power, emissivity, ambient, area }.balance();
            reference =
                Reference::Values(if is_heated { vec![flow, highest, surface] } else { vec![flow, surface] });
            let [bore, pipe, coat] = radii.map(|radius| pose.circle(radius));
            format!(
                "{{ name = 'air', void = true }}, {{ {part}, {coat} }}, {{ material = 'a', source = 0, {pipe} }},
                {{ name = 'bore', void = true, {bore} }}"
            )
        }
    };
    let mut text = format!(
        "# {kind} of {cells:.3} cells, from seed {seed}
        material = [{{ name = 'a', conductivity = 1 }}, {{ name = 'b', conductivity = {conductivity} }}, {{ name = 'base', conductivity = 50 }}]
        region = [{regions}]
        boundary = [{boundaries}]\n"
    );
    if has_contact {
        text += &format!("contact = [{{ between = ['a', 'b'], resistance = {contact:e} }}]\n");
    }
    Part {
        text,
        plate: format!("size = [{side}, {side}], origin = [{left}, 0]{body}"),
        plate_cells,
        cells,
        measures,
        reference,
    }
}

/// Whether a case was refused because its grid does not carry a part.
fn is_too_coarse(outcome: &Outcome) -> bool {
    outcome.code == Some(2) && outcome.log.contains("refine = ")
}

impl Part {
    fn solve(&self, grid: &str) -> Outcome {
        Plate::new(&format!("grid = {{ {grid}, {} }}\n{}", self.plate, self.text)).run(1, &["--no-files"])
    }

    fn nodes(&self) -> String {
        format!("nodes = [{0}, {0}]", self.plate_cells + 1.0)
    }

    fn values(&self, outcome: Outcome) -> Vec<f64> {
        let outcome = outcome.expect(0);
        self.measures.iter().map(|path| outcome.number(path)).collect()
    }

    fn right_values(&self) -> Vec<f64> {
        let resolving =
            (self.plate_cells * RESOLVED / self.cells).clamp(LEAST_NODES_A_SIDE, MOST_NODES_A_SIDE);
        // A grid with under three cells across the part may be refused.
        let refine = (resolving / self.plate_cells).max(3.05 / self.cells).ceil();
        match &self.reference {
            Reference::Values(values) => values.clone(),
            Reference::EvenGrid => {
                let even = self.solve(&format!("{}, refine = {refine}", self.nodes()));
                // A part that passes a corner of the plate may leave a gap there that is thinner than the part itself.
                let graded = || self.solve(&format!("spacing = {}", CELL / refine));
                self.values(if is_too_coarse(&even) { graded() } else { even })
            }
            Reference::GradedGrid => self.values(self.solve(&format!("spacing = {CELL}, refine = 3"))),
        }
    }

    /// The largest error among its measures: the heat flow's as a share of that, and a temperature's as a share of the highest.
    fn error(&self, found: Outcome, right: &[f64]) -> f64 {
        let highest = right[1..].iter().copied().fold(0.0, f64::max);
        let mut worst = 0.0_f64;
        for (index, (found, right)) in self.values(found).into_iter().zip(right).enumerate() {
            let scale = if index == 0 { right.abs() } else { highest };
            worst = worst.max((found - right).abs() / scale);
        }
        worst
    }
}

/// Tries the parts of some seeds that are no thinner than `least_cells`, and prints what became of each.
fn try_parts(seeds: impl Iterator<Item = u64>, least_cells: f64) {
    let mut misses = Vec::new();
    let mut tried = 0;
    let mut refused = 0;
    for part in seeds.map(draw).filter(|part| part.cells >= least_cells) {
        let right = part.right_values();
        let on_spacing = part.error(part.solve(&format!("spacing = {CELL}")), &right);
        let given = part.solve(&part.nodes());
        let is_refused = is_too_coarse(&given);
        let on_nodes = if is_refused { None } else { Some(part.error(given, &right)) };
        let title = part.text.lines().next().unwrap();
        println!("{title}: {on_spacing:.4} on spacing, {on_nodes:.4?} on nodes");
        if on_spacing.max(on_nodes.unwrap_or(0.0)) > TOLERANCE {
            misses.push(title.to_owned());
        }
        tried += 1;
        refused += usize::from(is_refused);
    }
    println!("{tried} parts, of which {refused} were refused on nodes, and {} missed", misses.len());
    assert!(0 < refused && refused < tried && misses.is_empty(), "{misses:#?}");
}

#[test]
fn random_parts_are_right_or_refused() {
    try_parts(0..48, 0.4);
}

/// Insulating coats under a convecting wall, foils with a break, and a conductor that ends just short of a fixed side.
#[test]
fn the_hardest_random_parts_are_right_or_refused() {
    try_parts([99, 227, 387, 635, 931, 687, 847, 895, 693].into_iter(), 0.0);
}

/// `HEATWRIGHT_SEEDS=500..1000` chooses others, so that several processes can share the work.
#[test]
#[ignore = "it takes an hour"]
fn a_thousand_parts_are_right_or_refused() {
    let seeds = std::env::var("HEATWRIGHT_SEEDS").unwrap_or("0..1000".into());
    let (first, end) = seeds.split_once("..").unwrap();
    try_parts(first.parse().unwrap()..end.parse().unwrap(), 0.0);
}
