//! The interfaces between media, as straight segments, wherever two of them may lie within a few cells of each other.
//!
//! A quadtree rules out the blocks of cells that see no more than one smooth outline. The others are clipped into pieces.
//! That is done on frames which are shifted against the cells, so that an interface on a grid line is found like any other.

use std::ops::Range;

use super::medium::{Difference, Medium};
use crate::base::error::Result;
use crate::base::grid::{Axis, Grid, Point};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Domain, Edge};
use crate::geometry::cell_pieces::{CellFrame, CellPart, touching_pieces};
use crate::geometry::clipping::clip;
use crate::geometry::convex::{dot, length};
use crate::geometry::plate::{Cell, Geometry};
use crate::geometry::spatial_index::{Block, Figure};

/// A part that is this many cells thick is not thin.
pub const REACH: f64 = 4.0;
/// The share of a cell by which the frames are shifted. No position that people type lies there.
const SHIFT: f64 = 0.381_966_011_250_105;
/// The blocks that are clipped first, in order to foresee the work for all.
const TRIAL_BLOCKS: usize = 8;
/// The most cells in a block that is not divided further.
const LEAF_AREA: usize = 16;

/// A straight piece of an interface. It is about half a cell long at most.
pub struct Segment {
    pub ends: [Point; 2],
    /// A unit vector from the first medium to the second.
    pub normal: Point,
    pub media: [Medium; 2],
    pub difference: Difference,
    /// The row and the column of its frame.
    frame: (usize, usize),
}

impl Segment {
    /// The index of the medium that a `direction` leaves when it crosses the segment.
    pub fn medium_before(&self, direction: Point) -> usize {
        usize::from(dot(self.normal, direction) < 0.0)
    }
}

/// In the order of their frames.
pub struct Interfaces {
    pub segments: Vec<Segment>,
    /// They are those of some evenly spread blocks alone.
    pub is_a_sample: bool,
}

/// Frame `k` along an axis lies across node `k`.
fn frame_range(axis: &Axis, k: usize) -> [f64; 2] {
    let within = |cell: usize| axis.node(cell) + SHIFT * axis.width(cell);
    [if k == 0 { axis.origin } else { within(k - 1) }, if k == axis.cells() { axis.end() } else { within(k) }]
}

/// The frames that go with some cells.
fn frames_of(axis: &Axis, cells: &Range<usize>) -> Range<usize> {
    cells.start..cells.end + usize::from(cells.end == axis.cells())
}

/// Whether the curve f = 0 turns by less than a right angle within some ranges of x and y, as far as nine gradients tell.
/// No part of such a curve faces another.
fn is_gentle(edge: &Edge, ranges: [[f64; 2]; 2]) -> bool {
    const SHARES: [f64; 3] = [0.03, 0.47, 0.96];
    const STEP: f64 = 1e-4;
    const LEAST_COSINE: f64 = 0.7;
    let size = ranges.map(|[low, high]| high - low);
    let gradient = |k: usize| {
        let x = ranges[0][0] + SHARES[k % 3] * size[0];
        let y = ranges[1][0] + SHARES[k / 3] * size[1];
        let here = edge.at([x, y]);
        let [dx, dy] = size.map(|side| STEP * side);
        [(edge.at([x + dx, y]) - here) / dx, (edge.at([x, y + dy]) - here) / dy]
    };
    let middle = gradient(4);
    // A function that oscillates has a slope which is far too steep for its range.
    let linear_range = middle[0].abs() * size[0] + middle[1].abs() * size[1];
    let is_parallel = |other: Point| dot(other, middle) > LEAST_COSINE * length(other) * length(middle);
    linear_range <= 2.0 * edge.bounds(&Domain::at(ranges, 0.0)).width()
        && (0..9).map(gradient).all(is_parallel)
}

/// The surroundings of a block of cells.
struct Window {
    ranges: [[f64; 2]; 2],
    reaches_a_side: bool,
}

impl Window {
    fn around(grid: &Grid, block: &Block) -> Self {
        let [width, height] = block.widened(1, &Block::whole(grid)).largest_cell(grid);
        let margin = (REACH + 1.0) * width.max(height);
        let mut window = Self { ranges: [[0.0; 2]; 2], reaches_a_side: false };
        for (index, cells) in [&block.columns, &block.rows].into_iter().enumerate() {
            let axis = grid.axes()[index];
            let low = axis.node(cells.start) - margin;
            let high = axis.node(cells.end) + margin;
            window.reaches_a_side |= low <= axis.origin || axis.end() <= high;
            window.ranges[index] = [low.max(axis.origin), high.min(axis.end())];
        }
        window
    }

    fn meets(&self, grid: &Grid, block: &Block) -> bool {
        let meets = |axis: usize, cells: &Range<usize>| {
            let line = grid.axes()[axis];
            line.node(cells.start) <= self.ranges[axis][1] && self.ranges[axis][0] <= line.node(cells.end)
        };
        !block.is_empty() && meets(0, &block.columns) && meets(1, &block.rows)
    }
}

/// Whether a block may have two outlines near each other, or one near a side. Drops the `figures` that have none there.
fn is_crowded(geometry: &Geometry, block: &Block, figures: &mut Vec<&Figure>) -> bool {
    let grid = &geometry.case.grid;
    let window = Window::around(grid, block);
    let domain = Domain::at(window.ranges, 0.0);
    let mut outlines = 0;
    figures.retain(|figure| {
        let shape = geometry.shape(figure);
        let truth = shape.condition.as_ref().map(|condition| condition.bounds(&domain));
        if !window.meets(grid, &figure.reach) || truth.is_some_and(|truth| truth.single() == Some(0.0)) {
            return false;
        }
        // Once the block is known to be crowded, the rest need no counting.
        if outlines > 1 && block.area() > LEAF_AREA {
            return true;
        }
        let mut own = shape.lines(&domain).len();
        if truth.is_some_and(|truth| !truth.is_decided()) {
            own += match &shape.edges(&domain)[..] {
                [edge] if is_gentle(edge, window.ranges) => 1,
                _ => 2,
            };
        }
        outlines += own;
        own > 0
    });
    outlines > 1 || (outlines == 1 && window.reaches_a_side)
}

/// The smallest crowded blocks, each with the figures that have an outline near it.
fn crowded_blocks<'a>(
    geometry: &Geometry,
    figures: Vec<&'a Figure>,
    pool: &ThreadPool,
) -> Result<Vec<(Block, Vec<&'a Figure>)>> {
    let mut crowded = Vec::new();
    let mut pending = vec![(Block::whole(&geometry.case.grid), figures)];
    while !pending.is_empty() {
        let judged = pool.map_many(std::mem::take(&mut pending), |(block, mut figures)| {
            pool.keep_going()?;
            Result::Ok(if is_crowded(geometry, &block, &mut figures) { Some((block, figures)) } else { None })
        });
        for found in judged {
            let Some((block, figures)) = found? else { continue };
            if block.area() <= LEAF_AREA {
                crowded.push((block, figures));
            } else {
                pending.extend(block.halves().map(|half| (half, figures.clone())));
            }
        }
    }
    Ok(crowded)
}

/// Adds the segments in one frame. Gives the number of pieces that it was clipped into.
fn add_segments(
    geometry: &Geometry,
    figures: &[&Figure],
    column: usize,
    row: usize,
    segments: &mut Vec<Segment>,
) -> usize {
    let grid = &geometry.case.grid;
    let ranges = [frame_range(&grid.x, column), frame_range(&grid.y, row)];
    let domain = Domain::at(ranges, 0.0);
    let may_cross = |figure: &&Figure| {
        let shape = geometry.shape(figure);
        let is_undecided =
            shape.condition.as_ref().is_some_and(|condition| !condition.bounds(&domain).is_decided());
        is_undecided || !shape.lines(&domain).is_empty()
    };
    let crossing: Vec<&Figure> = figures.iter().copied().filter(may_cross).collect();
    if crossing.is_empty() {
        return 0;
    }
    let frame = CellFrame::spanning(column, row, ranges);
    let pieces: Vec<CellPart> = clip(geometry, frame, crossing.into_iter(), &|_| Cell::default());
    let media: Vec<Medium> =
        pieces.iter().map(|piece| Medium::at(geometry, frame.position(piece.sample))).collect();
    let differ = |[a, b]: [usize; 2]| media[a].difference(&media[b], geometry);
    for joint in touching_pieces(frame, &pieces, |pair| differ(pair).is_some()) {
        segments.extend(differ(joint.pieces).map(|difference| Segment {
            ends: joint.ends.map(|end| frame.position(end)),
            normal: joint.normal,
            media: joint.pieces.map(|piece| media[piece]),
            difference,
            frame: (row, column),
        }));
    }
    pieces.len()
}

impl Interfaces {
    /// A sample of them, if all would take more than the `most_pieces` of cells.
    pub fn find(geometry: &Geometry, most_pieces: f64, pool: &ThreadPool) -> Result<Self> {
        let case = &*geometry.case;
        let matters = |figure: &&Figure| {
            let Some(region) = case.regions.get(figure.part) else { return false };
            region.shapes_the_body() || region.source.is_some() || geometry.is_party(figure.part)
        };
        let blocks =
            crowded_blocks(geometry, geometry.spatial_index.figures.iter().filter(matters).collect(), pool)?;
        let in_blocks = |stride: usize| {
            let found = pool.map(blocks.iter().skip(stride / 2).step_by(stride), |(block, figures)| {
                pool.keep_going()?;
                let mut segments = Vec::new();
                let mut pieces = 0;
                for row in frames_of(&case.grid.y, &block.rows) {
                    for column in frames_of(&case.grid.x, &block.columns) {
                        pieces += add_segments(geometry, figures, column, row, &mut segments);
                    }
                }
                Ok((segments, pieces))
            });
            found.into_iter().collect::<Result<(Vec<Vec<Segment>>, Vec<usize>)>>()
        };

        let mut stride = 1;
        if blocks.len() > 2 * TRIAL_BLOCKS && most_pieces.is_finite() {
            let trial_stride = blocks.len() / TRIAL_BLOCKS;
            let (_, pieces) = in_blocks(trial_stride)?;
            let foreseen = (pieces.into_iter().sum::<usize>() * trial_stride) as f64;
            stride = ((foreseen / most_pieces).ceil() as usize).clamp(1, trial_stride);
        }
        let mut segments: Vec<Segment> = in_blocks(stride)?.0.into_iter().flatten().collect();
        segments.sort_by_key(|segment| segment.frame);
        Ok(Self { segments, is_a_sample: stride > 1 })
    }

    /// The indices of the segments that may reach into some ranges of x and y.
    pub fn within(&self, grid: &Grid, [across, up]: [[f64; 2]; 2]) -> impl Iterator<Item = usize> {
        let columns = [grid.x.cell_at(across[0]), grid.x.cell_at(across[1]) + 2];
        let rows = grid.y.cell_at(up[0])..grid.y.cell_at(up[1]) + 2;
        let before = |frame: (usize, usize)| self.segments.partition_point(|segment| segment.frame < frame);
        rows.flat_map(move |row| before((row, columns[0]))..before((row, columns[1])))
    }
}
