//! A plate's materials, boundaries and probes.

use rustc_hash::FxHashSet;

use super::canvas::{INK, Point, Rgb, WHITE, mix};
use super::figure::{Axis, Figure};
use super::legend::{Legend, Sample, THICK, strong};
use super::text::{Anchor, SMALL, Text};
use super::{Plate, Raster, ticks};
use crate::error::Result;

/// What lies where on a plate. Positions are in metres.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    /// An index into `materials`, or `None` in a void.
    pub cells: Raster<Option<usize>>,
    pub materials: Vec<String>,
    /// Each one's label and line segments. Later ones are drawn over earlier ones.
    pub boundaries: Vec<(String, Vec<[[f64; 2]; 2]>)>,
    pub probes: Vec<(String, [f64; 2])>,
}

/// Draws `geometry` with a legend. Segments and probes that leave the plate are left out.
pub fn geometry_png(plate: &Plate, geometry: &Geometry) -> Result<Vec<u8>> {
    let Geometry { cells, materials, boundaries, probes } = geometry;
    cells.check(1)?;
    let mut legend = Legend::default();
    legend.list("Materials", materials.iter(), Sample::Patch, muted);
    legend.list("Boundaries", boundaries.iter().map(|(label, _)| label), Sample::Boundary, strong);
    let mut figure = Figure::new(plate.title, &Axis::of_plate(plate), legend.room());
    legend.draw(&mut figure);

    let area = figure.area;
    let cell = |pixel: usize, pixels: usize, cells: usize| (2 * pixel + 1) * cells / (2 * pixels);
    figure.canvas.fill(area, |x, y| {
        cells.row(cell(y, area.height, cells.rows))[cell(x, area.width, cells.columns)].map_or(WHITE, muted)
    });

    let place = |[x, y]: [f64; 2]| {
        let shares = [ticks::share(x, plate.x), ticks::share(y, plate.y)];
        let inside = shares.iter().all(|share| (-1e-3..1.001).contains(share));
        inside.then(|| area.at(shares[0], shares[1]).map(f32::round))
    };
    for (i, (_, segments)) in boundaries.iter().enumerate() {
        // On a fine grid, most segments fall on the same pixels as another.
        let mut drawn = FxHashSet::default();
        for (from, to) in segments.iter().filter_map(|&[from, to]| place(from).zip(place(to))) {
            if drawn.insert([from, to].map(|point| point.map(f32::to_bits))) {
                figure.canvas.line(from, to, THICK, strong(i));
            }
        }
    }
    for (name, position) in probes {
        if let Some(point) = place(*position) {
            probe(&mut figure, name, point);
        }
    }
    figure.canvas.png()
}

/// The colour of material `i`: grey for the one that fills the plate, and pastels for the rest.
fn muted(i: usize) -> Rgb {
    const PASTELS: [usize; 11] = [5, 4, 6, 2, 3, 0, 9, 1, 7, 10, 11];
    let pastel = |i: usize| colorous::SET3[PASTELS[i % PASTELS.len()]].as_array();
    i.checked_sub(1).map_or([222; 3], |i| mix(pastel(i), [230; 3], 0.4))
}

/// A marker, with its name above and to the right unless that is off the plate.
fn probe(Figure { canvas, area }: &mut Figure, name: &str, [x, y]: Point) {
    canvas.marker([x, y], INK);
    let text = Text::within(name, SMALL, 200.0);
    let (left, right) = (x - area.left as f32, area.right() as f32 - x);
    let (x, anchor) = if right < text.width + 16.0 && left > right {
        (x - 9.0, Anchor::End)
    } else {
        (x + 9.0, Anchor::Start)
    };
    text.draw(canvas, [x, if y < area.top as f32 + 26.0 { y + 15.0 } else { y - 15.0 }], anchor);
}
