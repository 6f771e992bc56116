//! Sharing out a pass between the streaming kernel and the general one.

use std::cell::RefCell;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::compile::{DEPTH, Unit};
use super::data::{Field, Table};
use super::device::{Device, Memory, Queue};
use crate::backend::Pass;
use crate::grid::{Rows, overlap};
use crate::pattern::{Line, Pattern, stretches};
use crate::stencil::{Rule, Update};
use crate::sum::size_bits;

/// The most columns and rows that a block of the general kernel holds.
const BLOCK: (usize, usize) = (64, 80);
/// The rows that each of its warps holds.
const WARP_ROWS: usize = 5;
/// The columns that a warp of the streaming kernel writes.
const STRIP: usize = 128 - 2 * DEPTH;
/// The warps of the streaming kernel that a multiprocessor's registers hold.
const RESIDENT: usize = 8;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Tile {
    x: i64,
    y: i64,
    width: i64,
    height: i64,
}

struct Strip {
    columns: Range<usize>,
    /// Rows whose whole pass sees a single plain update, with that update.
    plain: Vec<(Rows, Update)>,
}

/// The kernel for some tiles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kernel {
    /// With the words of their one update.
    Stream([u64; 8]),
    /// With the warps in a block.
    General(usize),
}

/// Tiles on the GPU, and how many.
type Launch = (Kernel, Memory, usize);

pub struct Plan {
    rule: Rule,
    table: Table,
    columns: usize,
    /// Empty if nothing can stream.
    strips: Vec<Strip>,
    /// The launches of each pass seen so far, by its rows and sweeps.
    launches: RefCell<FxHashMap<(Rows, usize), Vec<Launch>>>,
}

/// Cuts a rectangle into tiles of nearly equal size, no larger than `most`.
fn cut(columns: &Range<usize>, rows: &Rows, most: (usize, usize)) -> Vec<Tile> {
    let parts = |start: i64, len: usize, most: usize| {
        let count = len.div_ceil(most);
        (0..count).map(move |k| {
            (start + (k * len / count) as i64, ((k + 1) * len / count - k * len / count) as i64)
        })
    };
    let row = |(y, height)| {
        parts(columns.start as i64, columns.len(), most.0).map(move |(x, width)| Tile { x, y, width, height })
    };
    parts(rows.start as i64, rows.len(), most.1).flat_map(row).collect()
}

fn strips(updates: &Pattern<Update>) -> Vec<Strip> {
    // The plate's sides get one general tile each. Streaming strips start and end on multiples of four.
    let (len, side, reach) = (updates.columns.len, BLOCK.0 - 2 * DEPTH, DEPTH as isize - 1);
    if len < 4 * side {
        return Vec::new();
    }
    let last = (len - side).next_multiple_of(4);
    let cuts: Vec<usize> = [0].into_iter().chain((side..last).step_by(STRIP)).chain([last, len]).collect();
    let starts = stretches(&updates.rows(), |j| updates.line(j).map(Line::id));
    let strip = |ends: &[usize]| {
        let seen = ends[0] as isize - reach..ends[1] as isize + reach;
        let plain_at = |j: isize| {
            let update = updates.line(j)?.window(updates.columns, seen.clone()).uniform()?;
            (ends[0] > 0 && ends[1] < len && update.is_plain()).then_some(update)
        };
        let mut changes: Vec<(isize, Option<Update>)> = starts.iter().map(|&j| (j, plain_at(j))).collect();
        changes.dedup_by_key(|change| change.1);
        changes.push((updates.rows().end, None));
        let plain =
            changes.windows(2).filter_map(|pair| Some((pair[0].0 + reach..pair[1].0 - reach, pair[0].1?)));
        Strip {
            columns: ends[0]..ends[1],
            plain: plain.filter(|(rows, _)| rows.len() >= 2 * DEPTH).collect(),
        }
    };
    cuts.windows(2).map(strip).collect()
}

impl Plan {
    pub fn new(device: &Device, updates: &Pattern<Update>, rule: Rule, depth: usize, loaded: bool) -> Self {
        let table = Table::new(device, updates);
        // A grid that the general kernel covers in a few waves gains nothing from a second launch.
        let tiles =
            updates.columns.len * updates.rows().len() / ((BLOCK.0 - 2 * DEPTH) * (BLOCK.1 - 2 * DEPTH));
        let streams = depth >= DEPTH && !loaded && tiles > 3 * device.multiprocessors;
        let strips = if streams { strips(updates) } else { Vec::new() };
        // Compiling now keeps other ranks from waiting for it in the middle of a solve.
        device.prepare(Unit::Tile { rule, loaded }, "tile");
        if streams {
            device.prepare(Unit::Stream { rule }, "stream");
        }
        Self { rule, table, columns: updates.columns.len, strips, launches: RefCell::default() }
    }

    /// The tiles that cover a pass, by kernel.
    fn tiles(&self, pass: &Pass, multiprocessors: usize) -> IndexMap<Kernel, Vec<Tile>> {
        let (mut tiles, mut areas) = (IndexMap::<_, Vec<_>>::new(), IndexMap::<_, Vec<_>>::new());
        let mut general = |columns: &Range<usize>, rows: Rows| {
            for tile in cut(columns, &rows, (BLOCK.0 - 2 * pass.sweeps, BLOCK.1 - 2 * pass.sweeps)) {
                // Low tiles take fewer warps, so that several share a multiprocessor.
                let warps = [5, 8]
                    .into_iter()
                    .find(|warps| tile.height as usize + 2 * pass.sweeps <= warps * WARP_ROWS);
                tiles.entry(Kernel::General(warps.unwrap_or(BLOCK.1 / WARP_ROWS))).or_default().push(tile);
            }
        };
        if self.strips.is_empty() || pass.sweeps != DEPTH || pass.rows.len() < 2 * DEPTH {
            general(&(0..self.columns), pass.rows.clone());
            return tiles;
        }
        for Strip { columns, plain } in &self.strips {
            let mut next = pass.rows.start;
            for (rows, update) in plain {
                let rows = overlap(rows, &pass.rows);
                if !rows.is_empty() {
                    general(columns, next..rows.start);
                    next = rows.end;
                    areas
                        .entry(Kernel::Stream(bytemuck::cast(*update)))
                        .or_default()
                        .push((columns.clone(), rows));
                }
            }
            general(columns, next..pass.rows.end);
        }
        tiles.extend(areas.iter().map(|(kernel, area)| (*kernel, streaming_tiles(area, multiprocessors))));
        tiles
    }

    pub fn sweep(
        &self,
        device: &Device,
        pass: &Pass,
        load: Option<&Field>,
        from: &Field,
        to: &Field,
        tally: &Memory,
    ) {
        let mut launches = self.launches.borrow_mut();
        let launches = launches.entry((pass.rows.clone(), pass.sweeps)).or_insert_with(|| {
            let tiles = self.tiles(pass, device.multiprocessors).into_iter();
            tiles.map(|(kernel, tiles)| (kernel, device.upload(&tiles), tiles.len())).collect()
        });
        // The largest change that counts as settled.
        let settled = [size_bits(pass.tolerance.unwrap_or(0.0)).max(1) - 1];
        let (layout, tally) = (from.layout(&pass.rows), [pass.tolerance.map_or(0, |_| tally.address)]);
        let shared: [&[u64]; 6] =
            [&layout, &from.origin(), &to.origin(), &[pass.step.to_bits()], &settled, &tally];
        let general: [&[u64]; 3] =
            [&self.table.words, &load.map_or([0], Field::origin), &[pass.sweeps as u64]];
        let (queue, rule) = (if pass.edge { Queue::Edge } else { Queue::Main }, self.rule);
        for (kernel, tiles, count) in launches {
            let (kernel, warps, own): (_, _, &[&[u64]]) = match kernel {
                Kernel::Stream(update) => ((Unit::Stream { rule }, "stream"), 1, &[update]),
                Kernel::General(warps) => {
                    ((Unit::Tile { rule, loaded: load.is_some() }, "tile"), *warps, &general)
                }
            };
            device.launch(
                queue,
                kernel,
                *count,
                32 * warps as u32,
                &[&[&[tiles.address][..]], &shared[..], own].concat(),
            );
        }
    }
}

/// Tall tiles repeat fewer rows, but the last wave of them must not leave the GPU half idle.
fn streaming_tiles(area: &[(Range<usize>, Rows)], multiprocessors: usize) -> Vec<Tile> {
    let cost = |&height: &usize| {
        let tiles: usize = area.iter().map(|(_, rows)| rows.len().div_ceil(height)).sum();
        tiles.div_ceil(RESIDENT * multiprocessors) * (height + 3 * DEPTH)
    };
    let height = (DEPTH..=1024).min_by_key(cost).unwrap_or(DEPTH);
    let mut tiles: Vec<Tile> =
        area.iter().flat_map(|(columns, rows)| cut(columns, rows, (STRIP, height))).collect();
    // Tiles side by side then run together, and find their overlap in the cache.
    tiles.sort_by_key(|tile| (tile.y, tile.x));
    tiles
}
