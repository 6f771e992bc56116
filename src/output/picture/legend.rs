//! A column of names to the right of a figure, each beside a sample of how it is drawn.

use super::canvas::{Area, Rgb, WHITE};
use super::figure::{Figure, Room};
use super::text::{Anchor, SMALL, Text};

/// The thickness of a boundary, in pixels.
pub const THICK: f32 = 6.0;
/// The thickness of a curve, in pixels.
pub const THIN: f32 = 2.5;

const ROW: usize = 26;
const GAP: usize = 28;
const SAMPLE: usize = 28;
const INDENT: usize = SAMPLE + 12;
const WIDEST: f32 = 300.0;
/// The rows that one list may take.
const MOST_ROWS: usize = 12;

#[derive(Clone, Copy)]
pub enum Sample {
    Patch,
    /// Stripes over white.
    Hatching,
    Boundary,
    Line,
    Curve,
}

pub fn is_hatched(column: usize, row: usize) -> bool {
    (column + row) % 8 < 2
}

/// The `i`th of twelve strong colours, which then repeat. The first seven suit colour-blind readers.
pub fn strong(i: usize) -> Rgb {
    const COLOURS: [u32; MOST_ROWS] = [
        0xd55e00, 0x0072b2, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x332288, 0x882255, 0x999933, 0x555555,
        0x8c510a, 0xaa22cc,
    ];
    let [_, colour @ ..] = COLOURS[i % COLOURS.len()].to_be_bytes();
    colour
}

#[derive(Default)]
pub struct Legend {
    rows: Vec<(Text, Option<(Sample, Rgb)>)>,
}

impl Legend {
    /// Adds a list, under a heading unless that is empty. The tail of a long list is only counted.
    pub fn list<'a>(
        &mut self,
        heading: &str,
        names: impl ExactSizeIterator<Item = &'a String>,
        sample: Sample,
        colour: impl Fn(usize) -> Rgb,
    ) {
        let count = names.len();
        if count > 0 && !heading.is_empty() {
            if !self.rows.is_empty() {
                self.row("", None);
            }
            self.row(heading, None);
        }
        let shown = if count > MOST_ROWS { MOST_ROWS - 1 } else { count };
        for (i, name) in names.take(shown).enumerate() {
            self.row(name, Some((sample, colour(i))));
        }
        if shown < count {
            self.row(&format!("and {} more", count - shown), None);
        }
    }

    fn row(&mut self, text: &str, sample: Option<(Sample, Rgb)>) {
        self.rows.push((Text::within(text, SMALL, WIDEST), sample));
    }

    pub fn room(&self) -> Room {
        let widths = self.rows.iter().map(|(text, _)| GAP + INDENT + text.width.ceil() as usize);
        Room { beside: [widths.max().unwrap_or(0), ROW * self.rows.len()], ..Room::default() }
    }

    pub fn draw(&self, Figure { canvas, area }: &mut Figure) {
        for (i, (text, sample)) in self.rows.iter().enumerate() {
            let patch = Area { left: area.right() + GAP, top: area.top + ROW * i, width: SAMPLE, height: 16 };
            let start = patch.at(0.05, 0.5);
            let end = patch.at(0.95, 0.5);
            match *sample {
                Some((Sample::Patch, colour)) => {
                    canvas.fill(patch, |_, _| colour);
                    canvas.outline(patch);
                }
                Some((Sample::Hatching, colour)) => {
                    canvas.fill(patch, |x, y| if is_hatched(x, y) { colour } else { WHITE });
                    canvas.outline(patch);
                }
                Some((Sample::Line, colour)) => canvas.line(start, end, THIN, colour),
                Some((Sample::Boundary, colour)) => canvas.line(start, end, THICK, colour),
                Some((Sample::Curve, colour)) => {
                    canvas.line(start, end, THIN, colour);
                    canvas.marker(patch.at(0.5, 0.5), colour);
                }
                None => {}
            }
            let indent = if sample.is_some() { INDENT } else { 0 };
            text.draw(canvas, [(patch.left + indent) as f32, start[1]], Anchor::Start);
        }
    }
}
