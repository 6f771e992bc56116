//! A temperature field with its axes, isotherms and colour bar.

use super::canvas::{Area, Canvas};
use super::figure::{AXIS_HEIGHT, Axis, Figure, Room};
use super::{Plate, Raster, shading, ticks};
use crate::error::Result;

/// The thickness of the colour bar, and its distance from the plate, in pixels.
const BAR: usize = 22;
const GAP: usize = 28;
/// A plate fewer pixels high than this has its colour bar below it.
const FLAT: usize = 400;

/// Draws `field`, whose values lie at nodes from edge to edge of the plate and are NaN in a void.
///
/// The colour scale spans the finite values; infinities take the colours of its ends.
pub fn temperature_png(plate: &Plate, unit: &str, caption: &str, field: &Raster<f64>) -> Result<Vec<u8>> {
    Backdrop::new(plate, unit, &field.values, !caption.is_empty()).draw(caption, field)?.png()
}

/// All of a temperature picture but its field and caption.
pub struct Backdrop {
    pub figure: Figure,
    pub bar: Axis,
    scale: [f64; 2],
}

impl Backdrop {
    /// With a colour scale that holds `values`, and a line for a `caption` if asked.
    pub fn new(plate: &Plate, unit: &str, values: &[f64], caption: bool) -> Self {
        let scale = shading::scale(values);
        let axes = Axis::of_plate(plate);
        let name = if unit.is_empty() { "Temperature".into() } else { format!("Temperature ({unit})") };
        let [width, height] = axes.each_ref().map(|axis| axis.length);
        let flat = height < FLAT;
        let (bar, room) = if flat {
            let bar = Axis { name, ticks: ticks::level(scale, width), length: width };
            let (beside, below) = ([ticks::widest(&bar.ticks) / 2, 0], GAP / 2 + BAR + AXIS_HEIGHT);
            (bar, Room { caption, beside, below })
        } else {
            let bar = Axis { name, ticks: ticks::upright(scale, height), length: height };
            let beside = [GAP + BAR + bar.width(), 0];
            (bar, Room { caption, beside, below: 0 })
        };

        let mut figure = Figure::new(plate.title, &axes, room);
        let (canvas, plot) = (&mut figure.canvas, figure.area);
        let (area, corners) = if flat {
            let area = Area { top: plot.bottom() + AXIS_HEIGHT + GAP / 2, height: BAR, ..plot };
            bar.draw_below(canvas, area);
            (area, [0, 1, 0, 1])
        } else {
            let area = Area { left: plot.right() + GAP, width: BAR, ..plot };
            bar.draw_right(canvas, area);
            (area, [0, 0, 1, 1])
        };
        let ramp = Raster { columns: 2, rows: 2, values: corners.map(|end| scale[end]).into() };
        shading::paint(canvas, area, &ramp, scale, &bar.ticks);
        canvas.outline(area);
        Self { figure, bar, scale }
    }

    pub fn draw(&self, caption: &str, field: &Raster<f64>) -> Result<Canvas> {
        field.check(2)?;
        let mut figure = self.figure.clone();
        figure.caption(caption);
        shading::paint(&mut figure.canvas, figure.area, field, self.scale, &self.bar.ticks);
        Ok(figure.canvas)
    }
}
