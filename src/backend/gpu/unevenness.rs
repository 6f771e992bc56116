//! Finding the streaming kernel that suits a plate, and the parts of the plate that it can take.

use std::ops::Range;

use super::byte_rows::ByteRows;
use super::driver::{Blocks, Queue, Streamer};
use super::launches::FindUneven;
use super::module::Module;
use super::shared::{self, JUDGED_ROWS, LANES, MAX_DEPTH, THREADS, WARP_ROWS};
use super::tiles::TILE_COLUMNS;
use super::{Gpu, cuda};
use crate::backend::sweep::Rule;
use crate::base::grid::{Rows, overlap};
use crate::base::pattern::outline::{Band, Outline};

/// The columns at each side of the plate that are left to the general kernel: one tile's worth.
const SIDE: usize = TILE_COLUMNS - 2 * MAX_DEPTH;
/// The rows from one group to the next in a search that only estimates.
const SAMPLING: usize = 16 * JUDGED_ROWS + 1;

/// The cost of an update, if a `share` of them stream at some cost and the general kernel does the rest.
fn mean_cost(share: f64, cost: f64) -> f64 {
    share * cost + (1.0 - share)
}

/// Whether CUDA is likely to make conductances with this outline dense, for `Flow`.
pub fn reads_every_node(outline: &Outline) -> bool {
    let seen = cuda::STREAM.width(0);
    let even_nodes = |band: &Band| {
        let gaps = band.uneven.windows(2).map(|pair| (pair[1].start - pair[0].end).saturating_sub(seen));
        band.rows.len() * gaps.sum::<usize>()
    };
    let nodes = outline.rows.len() * outline.columns.len;
    let share = outline.bands.iter().map(even_nodes).sum::<usize>() as f64 / nodes as f64;
    mean_cost(share, cuda::STREAM.cost) > cuda::CONDUCTING_FLOW.cost
}

/// The coefficients of a rank's rows, as kernels read them.
pub struct SlabCoefficients {
    pub rule: Rule,
    pub planes: shared::Coefficients,
    pub columns: usize,
    pub rows: Rows,
}

/// Columns that one block streams down, with the rows in which it can.
pub struct ClearStrip {
    pub columns: Range<usize>,
    pub clear: Vec<Rows>,
}

impl SlabCoefficients {
    /// Where strips meet, on multiples of four.
    fn cuts(&self, width: usize) -> Vec<usize> {
        let last = (self.columns - SIDE).next_multiple_of(4);
        (SIDE..last).step_by(width).chain([last]).collect()
    }
}

impl Gpu {
    /// What is uneven in groups of rows `spacing` apart, by strip and then group.
    fn findings(&self, slab: &SlabCoefficients, cuts: &[usize], depth: usize, spacing: usize) -> Vec<u32> {
        let groups = slab.rows.len().div_ceil(spacing);
        let mut findings = vec![0; (cuts.len() - 1) * groups];
        let cuts_on_gpu = self.card.upload(&cuts.iter().map(|&cut| cut as i64).collect::<Vec<_>>());
        let bytes = size_of_val(&findings[..]);
        let scratch = self.scratch(bytes);
        self.card.zero(&scratch, 0..bytes);
        let search = FindUneven {
            coefficients: slab.planes,
            cuts: cuts_on_gpu.pointer(),
            strips: cuts.len() as i64 - 1,
            reach: depth as i64,
            first: slab.rows.start as i64,
            spacing: spacing as i64,
            groups: groups as i64,
            is_euler: (slab.rule == Rule::Euler).into(),
            findings: scratch.pointer(),
        };
        let blocks = Blocks::covering(findings.len() * LANES, THREADS);
        // SAFETY: the cuts are further than `depth` from the plate's sides, and the scratch has each warp's finding.
        unsafe { self.card.launch(Queue::Main, &Module::Unevenness, blocks, search) };
        self.card.read(&scratch, ByteRows::flat(&findings), &mut findings);
        findings
    }

    /// A grid that the general kernel covers in a few waves gains nothing from a second launch.
    fn is_too_small_to_stream(&self, slab: &SlabCoefficients) -> bool {
        let profile = self.profile();
        let tile_rows = profile.tile_warps * WARP_ROWS - 2 * profile.general_depth;
        let tiles = slab.columns * slab.rows.len() / (SIDE * tile_rows);
        slab.columns < 4 * SIDE || tiles <= 3 * profile.multiprocessors
    }

    /// The quickest kernel and depth among `depths`, if streaming pays at all.
    pub(super) fn choose(&self, slab: &SlabCoefficients, depths: Range<usize>) -> Option<(Streamer, usize)> {
        if self.is_too_small_to_stream(slab) {
            return None;
        }
        let mut best = None;
        let mut least = 1.0;
        for &streamer in self.profile().streamers {
            let fits = |depth: &usize| {
                *depth <= streamer.deepest && depth.is_multiple_of(streamer.columns_per_thread)
            };
            let Some(depth) = depths.clone().rfind(fits) else { continue };
            let own_cost = streamer.cost * streamer.deepest as f64 / depth as f64;
            if own_cost >= least {
                continue;
            }
            let findings = self.findings(slab, &slab.cuts(streamer.width(depth)), depth, SAMPLING);
            let clear = findings.iter().filter(|&&found| found & !streamer.uneven == 0).count();
            let cost = mean_cost(clear as f64 / findings.len() as f64, own_cost);
            if cost < least {
                least = cost;
                best = Some((streamer, depth));
            }
        }
        best
    }

    /// The whole plate in strips, with the rows of each whose whole pass sees nothing that a kernel cannot take.
    pub(super) fn clear_strips(
        &self,
        slab: &SlabCoefficients,
        streamer: Streamer,
        depth: usize,
    ) -> Vec<ClearStrip> {
        let cuts = slab.cuts(streamer.width(depth));
        let findings = self.findings(slab, &cuts, depth, JUDGED_ROWS);
        let reach = depth as isize - 1;
        let inner = slab.rows.start + depth as isize..slab.rows.end - depth as isize;
        let is_clear = |found: &u32| found & !streamer.uneven == 0;
        let mut strips = vec![ClearStrip { columns: 0..SIDE, clear: Vec::new() }];
        for (ends, groups) in cuts.windows(2).zip(findings.chunks_exact(findings.len() / (cuts.len() - 1))) {
            let mut clear = Vec::new();
            let mut start = slab.rows.start;
            for run in groups.chunk_by(|a, b| is_clear(a) == is_clear(b)) {
                let end = start + (run.len() * JUDGED_ROWS) as isize;
                let rows = overlap(&(start + reach..end - reach), &inner);
                if is_clear(&run[0]) && rows.len() >= 2 * depth {
                    clear.push(rows);
                }
                start = end;
            }
            strips.push(ClearStrip { columns: ends[0]..ends[1], clear });
        }
        strips.push(ClearStrip { columns: cuts[cuts.len() - 1]..slab.columns, clear: Vec::new() });
        strips
    }
}
