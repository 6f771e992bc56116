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
use crate::pattern::Pattern;
use crate::stencil::{Rule, Update};
use crate::sum::size_bits;

/// The columns and rows that a block of the general kernel holds, and its threads.
const BLOCK: (usize, usize, u32) = (64, 80, 512);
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

/// Tiles on the GPU, and how many.
type List = (Memory, usize);

/// The launches of one pass: the general tiles, and the streaming ones of each update.
type Launches<T> = (T, Vec<(Update, T)>);

pub struct Plan {
    rule: Rule,
    table: Table,
    columns: usize,
    /// Empty if nothing can stream.
    strips: Vec<Strip>,
    /// The tiles of each pass seen so far, by its rows and sweeps.
    lists: RefCell<FxHashMap<(Rows, usize), Launches<List>>>,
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
    let (lines, line_of_row) = updates.distinct();
    let strip = |ends: &[usize]| {
        let seen = ends[0] as isize - reach..ends[1] as isize + reach;
        let inner = ends[0] > 0 && ends[1] < len;
        let plain = lines.iter().map(|line| {
            line.window(updates.columns, seen.clone()).uniform().filter(|update| inner && update.is_plain())
        });
        let update_of_line: Vec<Option<Update>> = plain.collect();
        let (mut plain, mut j) = (Vec::new(), updates.rows().start);
        for stretch in line_of_row.chunk_by(|&a, &b| update_of_line[a as usize] == update_of_line[b as usize])
        {
            let rows = j + reach..j + stretch.len() as isize - reach;
            plain.extend(
                update_of_line[stretch[0] as usize]
                    .filter(|_| rows.len() >= 2 * DEPTH)
                    .map(|update| (rows, update)),
            );
            j += stretch.len() as isize;
        }
        Strip { columns: ends[0]..ends[1], plain }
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
        for measure in
            [false, true].into_iter().filter(|&measure| streams && (!measure || rule == Rule::Jacobi))
        {
            device.prepare(Unit::Stream { rule, measure }, "stream");
        }
        Self { rule, table, columns: updates.columns.len, strips, lists: RefCell::default() }
    }

    fn tiles(&self, pass: &Pass, multiprocessors: usize) -> Launches<Vec<Tile>> {
        let general = |columns: &Range<usize>, rows: &Rows| {
            cut(columns, rows, (BLOCK.0 - 2 * pass.sweeps, BLOCK.1 - 2 * pass.sweeps))
        };
        if self.strips.is_empty() || pass.sweeps != DEPTH || pass.rows.len() < 2 * DEPTH {
            return (general(&(0..self.columns), &pass.rows), Vec::new());
        }
        let (mut others, mut areas) = (Vec::new(), IndexMap::<[u64; 8], Vec<_>>::new());
        for Strip { columns, plain } in &self.strips {
            let mut next = pass.rows.start;
            for (rows, update) in plain
                .iter()
                .map(|(rows, update)| (overlap(rows, &pass.rows), update))
                .filter(|(rows, _)| !rows.is_empty())
            {
                others.extend(general(columns, &(next..rows.start)));
                next = rows.end;
                areas.entry(bytemuck::cast(*update)).or_default().push((columns.clone(), rows));
            }
            others.extend(general(columns, &(next..pass.rows.end)));
        }
        let streaming = areas
            .iter()
            .map(|(update, area)| (bytemuck::cast(*update), streaming_tiles(area, multiprocessors)));
        (others, streaming.collect())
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
        let mut lists = self.lists.borrow_mut();
        let (general, streaming) = lists.entry((pass.rows.clone(), pass.sweeps)).or_insert_with(|| {
            let upload = |tiles: Vec<Tile>| (device.upload(&tiles), tiles.len());
            let (general, streaming) = self.tiles(pass, device.multiprocessors);
            (upload(general), streaming.into_iter().map(|(update, tiles)| (update, upload(tiles))).collect())
        });
        let settled = [size_bits(pass.tolerance.unwrap_or(0.0)).max(1) - 1];
        let (layout, tally) = (from.layout(&pass.rows), [pass.tolerance.map_or(0, |_| tally.address)]);
        let launch = |queue, kernel, (tiles, count): &List, threads, own: &[&[u64]]| {
            let shared: [&[u64]; 7] = [
                &[tiles.address],
                &layout,
                &from.origin(),
                &to.origin(),
                &[pass.step.to_bits()],
                &settled,
                &tally,
            ];
            device.launch(queue, kernel, *count, threads, &[&shared, own].concat());
        };
        let tile = |queue| {
            let kernel = (Unit::Tile { rule: self.rule, loaded: load.is_some() }, "tile");
            launch(
                queue,
                kernel,
                general,
                BLOCK.2,
                &[&self.table.words, &load.map_or([0], Field::origin), &[pass.sweeps as u64]],
            );
        };
        let queue = if pass.edge { Queue::Edge } else { Queue::Main };
        if streaming.is_empty() {
            return tile(queue);
        }
        device.follow(Queue::Side, queue);
        let order = std::env::var("HW_ORDER").unwrap_or_default();
        if order.is_empty() {
            tile(Queue::Side);
        }
        if order == "serial" {
            tile(queue);
        }
        for (update, tiles) in streaming {
            let kernel = (Unit::Stream { rule: self.rule, measure: pass.tolerance.is_some() }, "stream");
            launch(queue, kernel, tiles, 32, &[&bytemuck::cast::<_, [u64; 8]>(*update)]);
        }
        if order == "after" {
            tile(Queue::Side);
        }
        device.follow(queue, Queue::Side);
    }
}

/// Tall tiles repeat fewer rows, but the last wave of them must not leave the GPU half idle.
fn streaming_tiles(area: &[(Range<usize>, Rows)], multiprocessors: usize) -> Vec<Tile> {
    let cost = |&height: &usize| {
        let tiles: usize = area.iter().map(|(_, rows)| rows.len().div_ceil(height)).sum();
        tiles.div_ceil(RESIDENT * multiprocessors) * (height + 3 * DEPTH)
    };
    let tallest: usize = std::env::var("HW_TALL").map_or(1024, |s| s.parse().unwrap());
    let height = (DEPTH..=tallest).min_by_key(cost).unwrap_or(DEPTH);
    let mut tiles: Vec<Tile> =
        area.iter().flat_map(|(columns, rows)| cut(columns, rows, (STRIP, height))).collect();
    // Tiles side by side then run together, and find their overlap in the cache.
    tiles.sort_by_key(|tile| (tile.y, tile.x));
    tiles
}
