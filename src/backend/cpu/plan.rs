//! Updates, laid out for the CPU's pass.
//!
//! A pass works on strips of columns. It folds each row of a strip so that vector i holds columns
//! i, n + i, 2n + i, …: a node's west and east neighbours are then the vectors beside it, every load is
//! aligned, and no shuffle is needed except at the fold.

use std::ops::Range;
use std::sync::Arc;

use super::vectors::WIDEST;
use crate::grid::{Rows, Span};
use crate::pattern::{Line, Pattern};
use crate::stencil::{Rule, Update};

/// The most columns in a strip, overlap included. Its ring of rows then fits a second-level cache.
const STRIP: usize = 1024;

/// Vectors of a folded row over which no lane's update changes.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Segment {
    /// The fields of `Update`, in order, each for every lane.
    pub coefficients: [[f64; WIDEST]; 8],
    pub end: usize,
    /// Every lane `is_plain`.
    pub plain: bool,
}

pub struct Strip {
    /// The columns that the strip writes.
    pub output: Range<usize>,
    /// The columns that it reads, a whole number of vectors. They may wrap, or run off the plate.
    pub input: Range<isize>,
    /// All ones at the folded places of the `output` columns.
    pub mask: Vec<u64>,
    /// The segments of each distinct line of the pattern. Neighbours that are equal here are shared.
    pub lines: Vec<Arc<[Segment]>>,
}

pub struct Plan {
    pub rule: Rule,
    pub columns: Span,
    /// The rows that exist.
    pub rows: Rows,
    /// For each of them, its index among a strip's `lines`.
    pub line_of_row: Vec<u32>,
    pub strips: Vec<Strip>,
}

impl Plan {
    pub fn new(updates: &Pattern<Update>, rule: Rule, depth: usize, lanes: usize) -> Self {
        let columns = updates.columns;
        let (lines, line_of_row) = updates.distinct();
        // A strip needs no overlap on a side where the plate ends.
        let saved = if columns.periodic { 0 } else { 2 * depth };
        let inner = columns.len.saturating_sub(saved);
        let count = inner.div_ceil(STRIP - 2 * depth).max(1);
        let share = inner.div_ceil(count).next_multiple_of(WIDEST);
        let cut = |k: usize| if k == 0 { 0 } else { saved / 2 + k * share };
        let strips = (0..count).filter(|&k| cut(k) < columns.len).map(|k| {
            let output = cut(k)..if k + 1 == count { columns.len } else { cut(k + 1).min(columns.len) };
            let reach = columns.clip(output.start as isize - depth as isize..(output.end + depth) as isize);
            let input = reach.start..reach.start + reach.len().next_multiple_of(lanes) as isize;
            Strip::new(output, input, &lines, columns, lanes)
        });
        Self { rule, columns, rows: updates.rows(), line_of_row, strips: strips.collect() }
    }
}

impl Strip {
    fn new(
        output: Range<usize>,
        input: Range<isize>,
        lines: &[&Line<Update>],
        columns: Span,
        lanes: usize,
    ) -> Self {
        let n = input.len() / lanes;
        let written = output.start as isize..output.end as isize;
        let column = |place: usize| input.start + (place % lanes * n + place / lanes) as isize;
        let mask = (0..input.len())
            .map(|place| if written.contains(&column(place)) { u64::MAX } else { 0 })
            .collect();
        let mut last: Option<(Line<Update>, Arc<[Segment]>)> = None;
        let lines = lines.iter().map(|line| {
            let part = line.window(columns, input.clone());
            let segments = last
                .take()
                .filter(|last| last.0 == part)
                .map_or_else(|| fold(&part, n, lanes), |last| last.1);
            last.insert((part, segments)).1.clone()
        });
        Self { lines: lines.collect(), output, mask, input }
    }
}

fn fold(line: &Line<Update>, n: usize, lanes: usize) -> Arc<[Segment]> {
    let mut ends: Vec<usize> = line.runs().map(|(run, _)| (run.end - 1) % n + 1).collect();
    ends.sort_unstable();
    ends.dedup();
    let segment = |end: usize| {
        let mut segment = Segment { coefficients: [[0.0; WIDEST]; 8], end, plain: true };
        for lane in 0..lanes {
            let update = line.at(lane * n + end - 1);
            segment.plain &= update.is_plain();
            for (field, value) in segment.coefficients.iter_mut().zip(bytemuck::cast::<_, [f64; 8]>(update)) {
                field[lane] = value;
            }
        }
        segment
    };
    ends.into_iter().map(segment).collect()
}
