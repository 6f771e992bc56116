//! What a fitted grid must follow: the sides that boundaries name, the straight edges of the shapes, and their curves.

use super::frame::PlateFrame;
use crate::base::grid::Features;
use crate::case::boundary::{Boundary, Wall};
use crate::case::model::{BranchOf, Region};
use crate::case::shape::Shape;
use crate::case::value::{Domain, Value};

/// A search for a condition's curves stops once they cross this many strips.
const MOST_STRIPS: usize = 2048;

/// Those along one `axis`. Curves are placed to within `fineness`.
pub fn features(
    regions: &[Region],
    boundaries: &[Boundary],
    frame: &PlateFrame,
    axis: usize,
    fineness: f64,
) -> Features {
    let mut features = Features::default();
    features.lines.extend(regions.iter().filter_map(|region| Some(region.point?[axis])));
    let extent = frame.extents[axis];
    for (side, position) in Wall::SIDES[axis].into_iter().zip([extent.origin, extent.end()]) {
        if boundaries.iter().any(|boundary| boundary.on.contains(&side)) {
            features.lines.push(position);
        }
    }
    // A resumed run may have another start, and must have the same grid.
    let lasting = regions.iter().filter(|region| !matches!(region.branch, Some(BranchOf::Start(_))));
    let of_regions = lasting.flat_map(|region| &region.shapes);
    let of_boundaries =
        boundaries.iter().flat_map(|boundary| boundary.shapes.iter().chain(&boundary.branches));
    for shape in of_regions.chain(of_boundaries) {
        features.lines.extend(shape.ranges[axis].into_iter().flatten());
        for [from, to] in shape.polygon.iter().flat_map(|polygon| polygon.sides()) {
            if from[axis] == to[axis] {
                features.lines.push(from[axis]);
            } else if from[1 - axis] != to[1 - axis] {
                features.curves.push([from[axis].min(to[axis]), from[axis].max(to[axis])]);
            }
        }
        if let Some(condition) = &shape.condition {
            follow(condition, on_plate(shape, frame), axis, fineness, &mut features);
        }
    }
    features
}

/// Ranges of x and y that hold a shape's part on the plate.
fn on_plate(shape: &Shape, frame: &PlateFrame) -> [[f64; 2]; 2] {
    [0, 1].map(|axis| {
        let extent = frame.extents[axis];
        let bounds = shape.bounds()[axis].unwrap_or([f64::MIN, f64::MAX]);
        bounds.map(|end| end.clamp(extent.origin, extent.end()))
    })
}

/// Halves the strips across `axis` that a condition's outline crosses, and adds what is left.
fn follow(condition: &Value, bounds: [[f64; 2]; 2], axis: usize, fineness: f64, features: &mut Features) {
    let edges_in = |strip: [f64; 2]| {
        let mut ranges = bounds;
        ranges[axis] = strip;
        let mut edges = condition.edges(&Domain::at(ranges, 0.0));
        edges.retain(|edge| edge.varies_along(axis));
        edges
    };
    let mut strips = vec![bounds[axis]];
    while strips.first().is_some_and(|[low, high]| high - low > 0.5 * fineness) && strips.len() < MOST_STRIPS
    {
        let halves = |[low, high]: [f64; 2]| [[low, 0.5 * (low + high)], [0.5 * (low + high), high]];
        let finer: Vec<[f64; 2]> = strips.iter().copied().flat_map(halves).collect();
        if finer.iter().any(|[low, high]| low == high) {
            break;
        }
        strips = finer.into_iter().filter(|&strip| !edges_in(strip).is_empty()).collect();
    }
    for [low, high] in strips {
        for edge in edges_in([low, high]) {
            if edge.varies_along(1 - axis) {
                features.curves.push([low, high]);
            } else if let Some(share) = edge.root([low; 2], [high; 2]) {
                features.lines.push(low + share * (high - low));
            }
        }
    }
}
