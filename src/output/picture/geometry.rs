//! A plate's materials, sources, grid, boundaries, contacts and probes.

use rustc_hash::FxHashSet;

use super::canvas::{INK, Point, Rgb, WHITE, mix};
use super::figure::{Axis, Figure};
use super::legend::{Legend, Sample, THICK, THIN, is_hatched, strong};
use super::text::{Anchor, SMALL, Text};
use super::{Plate, Raster, ticks};
use crate::error::Result;

const HEAT: Rgb = [214, 39, 40];
/// Grid lines closer than this many pixels fade, so that they never hide the parts.
const CLEAR_LINES: f32 = 8.0;

type Segment = [[f64; 2]; 2];

/// What lies at one place.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spot {
    /// An index into the fills, or `None` in a void.
    pub fill: Option<usize>,
    pub is_heated: bool,
    /// The boundary on a sheet's face.
    pub face: Option<usize>,
}

/// What lies where on a plate. Positions are in metres.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    pub spots: Raster<Spot>,
    pub fills: Vec<String>,
    /// Lines of some fill, which may be thinner than a spot.
    pub thin: Vec<(Option<usize>, Segment)>,
    /// The grid's lines across x, and across y.
    pub lines: [Vec<f64>; 2],
    /// Each one's label and segments. Later ones are drawn over earlier ones.
    pub boundaries: Vec<(String, Vec<Segment>)>,
    pub contacts: Vec<(String, Vec<Segment>)>,
    /// Sources at points.
    pub points: Vec<(String, [f64; 2])>,
    pub probes: Vec<(String, [f64; 2])>,
}

impl Geometry {
    /// Of nothing but what fills each spot.
    pub fn of_fills(spots: Raster<Spot>, fills: Vec<String>) -> Self {
        Self {
            spots,
            fills,
            thin: Vec::new(),
            lines: Default::default(),
            boundaries: Vec::new(),
            contacts: Vec::new(),
            points: Vec::new(),
            probes: Vec::new(),
        }
    }
}

/// The width and height at which a plate is drawn.
pub fn plate_pixels(plate: &Plate) -> [usize; 2] {
    Axis::of_plate(plate).map(|axis| axis.length)
}

/// Draws `geometry` with a legend, as far as it lies on the plate.
pub fn geometry_png(plate: &Plate, geometry: &Geometry) -> Result<Vec<u8>> {
    geometry.spots.check(1)?;
    let legend = legend(geometry);
    let mut figure = Figure::new(plate.title, &Axis::of_plate(plate), legend.room());
    legend.draw(&mut figure);
    paint(&mut figure, &geometry.spots);
    rule(&mut figure, plate, &geometry.lines);
    for (fill, segment) in &geometry.thin {
        stroke(&mut figure, plate, std::slice::from_ref(segment), 1.5, fill.map_or(WHITE, muted));
    }
    for (i, (_, segments)) in geometry.contacts.iter().enumerate() {
        stroke(&mut figure, plate, segments, THIN, dark(i));
    }
    for (i, (_, segments)) in geometry.boundaries.iter().enumerate() {
        stroke(&mut figure, plate, segments, THICK, strong(i));
    }
    for (marks, colour) in [(&geometry.points, HEAT), (&geometry.probes, INK)] {
        for (name, position) in marks {
            if let Some([[x, y], _]) = clipped(plate, [*position; 2]) {
                let point = figure.area.at(x, y).map(f32::round);
                mark(&mut figure, name, point, colour);
            }
        }
    }
    figure.canvas.png()
}

fn legend(geometry: &Geometry) -> Legend {
    let mut legend = Legend::default();
    legend.list("Materials", geometry.fills.iter(), Sample::Patch, muted);
    if geometry.spots.values.iter().any(|spot| spot.is_heated) {
        legend.list("", ["heated".to_owned()].iter(), Sample::Hatching, |_| HEAT);
    }
    legend.list("Boundaries", geometry.boundaries.iter().map(|(label, _)| label), Sample::Boundary, strong);
    legend.list("Contacts", geometry.contacts.iter().map(|(label, _)| label), Sample::Line, dark);
    legend
}

fn paint(Figure { canvas, area }: &mut Figure, spots: &Raster<Spot>) {
    let index = |pixel: usize, pixels: usize, spots: usize| (2 * pixel + 1) * spots / (2 * pixels);
    canvas.fill(*area, |x, y| {
        let spot = spots.row(index(y, area.height, spots.rows))[index(x, area.width, spots.columns)];
        let fill = spot.fill.map_or(WHITE, muted);
        match spot.face {
            _ if spot.is_heated && is_hatched(x, y) => mix(fill, HEAT, 0.7),
            Some(boundary) if x % 10 < 2 && y % 10 < 2 => strong(boundary),
            _ => fill,
        }
    });
}

/// The grid, over what is not void.
fn rule(Figure { canvas, area }: &mut Figure, plate: &Plate, lines: &[Vec<f64>; 2]) {
    let opacities = [(plate.x, area.width, &lines[0]), (plate.y, area.height, &lines[1])].map(
        |(range, pixels, lines)| {
            let places: Vec<f32> =
                lines.iter().map(|&line| ticks::share(line, range) as f32 * pixels as f32).collect();
            let mut opacities = vec![0.0; pixels];
            for three in places.windows(3).filter(|three| (0.0..pixels as f32).contains(&three[1])) {
                opacities[three[1] as usize] =
                    0.2 * (0.5 * (three[2] - three[0]) / CLEAR_LINES).clamp(0.25, 1.0);
            }
            opacities
        },
    );
    for (row, &up) in opacities[1].iter().enumerate() {
        for (column, &across) in opacities[0].iter().enumerate() {
            let [x, y] = [area.left + column, area.bottom() - 1 - row];
            if canvas.pixel(x, y) != WHITE {
                canvas.blend(x, y, INK, f32::max(across, up));
            }
        }
    }
}

/// The part of a segment that is on the plate, in shares of that.
fn clipped(plate: &Plate, segment: Segment) -> Option<Segment> {
    const RIM: f64 = 1e-3;
    let [from, to] = segment.map(|[x, y]| [ticks::share(x, plate.x), ticks::share(y, plate.y)]);
    let mut inside = [0.0_f64, 1.0];
    for axis in 0..2 {
        let [a, b] = [-RIM, 1.0 + RIM].map(|limit| (limit - from[axis]) / (to[axis] - from[axis]));
        inside = [inside[0].max(a.min(b)), inside[1].min(a.max(b))];
    }
    let is_finite = from.iter().chain(&to).all(|share| share.is_finite());
    let point = |share: f64| [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis]));
    if is_finite && inside[0] <= inside[1] { Some(inside.map(point)) } else { None }
}

fn stroke(figure: &mut Figure, plate: &Plate, segments: &[Segment], width: f32, colour: Rgb) {
    // On a fine grid, most segments fall on the same pixels as another.
    let mut drawn = FxHashSet::default();
    for segment in segments.iter().filter_map(|&segment| clipped(plate, segment)) {
        let [from, to] = segment.map(|[x, y]| figure.area.at(x, y).map(f32::round));
        if drawn.insert([from, to].map(|point| point.map(f32::to_bits))) {
            figure.canvas.line(from, to, width, colour);
        }
    }
}

/// The colour of contact `i`.
fn dark(i: usize) -> Rgb {
    if i == 0 { INK } else { mix(strong(i - 1), INK, 0.5) }
}

/// The colour of material `i`: grey for the one that fills the plate, and pastels for the rest.
fn muted(i: usize) -> Rgb {
    const PASTELS: [usize; 11] = [5, 4, 6, 2, 3, 0, 9, 1, 7, 10, 11];
    let pastel = |i: usize| colorous::SET3[PASTELS[i % PASTELS.len()]].as_array();
    i.checked_sub(1).map_or([222; 3], |i| mix(pastel(i), [230; 3], 0.4))
}

/// A marker, with its name above and to the right unless that is off the plate.
fn mark(Figure { canvas, area }: &mut Figure, name: &str, [x, y]: Point, colour: Rgb) {
    canvas.marker([x, y], colour);
    let text = Text::within(name, SMALL, 200.0);
    let left = x - area.left as f32;
    let right = area.right() as f32 - x;
    let (x, anchor) = if right < text.width + 16.0 && left > right {
        (x - 9.0, Anchor::End)
    } else {
        (x + 9.0, Anchor::Start)
    };
    text.draw(canvas, [x, if y < area.top as f32 + 26.0 { y + 15.0 } else { y - 15.0 }], anchor);
}
