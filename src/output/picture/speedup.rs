//! Benchmark curves on logarithmic axes.

use super::canvas::Rgb;
use super::figure::{Axis, Figure};
use super::legend::{Legend, Sample, THIN, strong};
use super::ticks;
use crate::error::Result;

const GRID: Rgb = [228; 3];

/// Draws labelled curves of (nodes along a side, speed-up over one core).
///
/// Points that are not positive and finite are left out.
pub fn speedup_png(title: &str, curves: &[(String, Vec<(f64, f64)>)]) -> Result<Vec<u8>> {
    let logarithms = |points: &[(f64, f64)]| -> Vec<[f64; 2]> {
        let points = points.iter().map(|&(x, y)| [x.log10(), y.log10()]);
        points.filter(|point| point.iter().all(|value| value.is_finite())).collect()
    };
    let lines: Vec<_> = curves.iter().map(|(_, points)| logarithms(points)).collect();
    let [x, y] = [0, 1].map(|i| extent(lines.iter().flatten().map(|point| point[i])));
    let axes = [
        Axis { name: "Nodes along a side".into(), ticks: ticks::logarithmic(x), length: 720 },
        Axis { name: "Speed-up over one core".into(), ticks: ticks::logarithmic(y), length: 480 },
    ];
    let mut legend = Legend::default();
    legend.list("", curves.iter().map(|(label, _)| label), Sample::Curve, strong);
    let mut figure = Figure::new(title, &axes, legend.room());
    legend.draw(&mut figure);

    let Figure { mut canvas, area } = figure;
    let pixel = |x, y| area.at(x, y).map(|along| along - 0.5);
    for tick in &axes[0].ticks {
        canvas.rule(pixel(tick.share, 0.0), pixel(tick.share, 1.0), GRID);
    }
    for tick in &axes[1].ticks {
        canvas.rule(pixel(0.0, tick.share), pixel(1.0, tick.share), GRID);
    }
    canvas.outline(area);
    let place = |point: [f64; 2]| area.at(ticks::share(point[0], x), ticks::share(point[1], y));
    for (i, line) in lines.iter().enumerate() {
        line.windows(2).for_each(|pair| canvas.line(place(pair[0]), place(pair[1]), THIN, strong(i)));
        line.iter().for_each(|&point| canvas.marker(place(point), strong(i)));
    }
    canvas.png()
}

/// A range that holds `logarithms` with a margin, and is wide enough for two ticks.
fn extent(logarithms: impl Iterator<Item = f64> + Clone) -> [f64; 2] {
    let low = logarithms.clone().reduce(f64::min).unwrap_or(0.0);
    let high = logarithms.reduce(f64::max).unwrap_or(1.0);
    let middle = low.midpoint(high);
    let half = (0.56 * (high - low)).max(0.4);
    [middle - half, middle + half]
}
