//! Where each row of a layer lies in a state file. Chunks have a fixed size, so every rank can tell.

use std::ops::Range;

use super::chunk::CHECKSUM_BYTES;
use super::layer::Layer;
use crate::grid::{Grid, block_height};

/// Each host's part of a file starts at a multiple of this. Linux's NFS client widens a write to whole pages,
/// so hosts that shared a page could undo each other's bytes. Lustre stays coherent, but passes a lock between
/// them; its stripes are commonly this long, or a few times as long.
const HOST_ALIGNMENT: u64 = 1 << 20;

/// How a layer is cut into chunks. A chunk is either whole rows or part of one, and a row of chunks
/// is one of the `blocks` of the grid's nodes, whatever the layer.
#[derive(Clone, Copy, Debug)]
pub struct Chunking {
    pub rows: usize,
    pub columns: usize,
    pub height: usize,
    pub width: usize,
}

impl Chunking {
    pub fn of(grid: &Grid, layer: Layer) -> Self {
        let [rows, columns] = layer.shape(grid);
        Self {
            rows,
            columns,
            height: block_height(grid.x.nodes).min(rows),
            width: columns.min(block_height(1)),
        }
    }

    /// The numbers in a chunk. Zeros fill one that reaches beyond the grid.
    pub fn chunk_len(&self) -> usize {
        self.height * self.width
    }

    /// With its checksum.
    pub fn chunk_bytes(&self) -> u64 {
        (self.chunk_len() * size_of::<f64>() + CHECKSUM_BYTES) as u64
    }

    pub fn count(&self) -> usize {
        self.rows.div_ceil(self.height) * self.across()
    }

    /// The first row and column of each chunk, in row-major order.
    pub fn corners(self) -> impl Iterator<Item = [usize; 2]> {
        let along = move |j| (0..self.columns).step_by(self.width).map(move |i| [j, i]);
        (0..self.rows).step_by(self.height).flat_map(along)
    }

    fn across(&self) -> usize {
        self.columns.div_ceil(self.width)
    }

    /// The bytes of the blocks that start among `rows`, the first of which starts one.
    fn bytes(&self, rows: Range<usize>) -> u64 {
        (rows.len().div_ceil(self.height) * self.across()) as u64 * self.chunk_bytes()
    }
}

/// Blocks that follow each other in the file without a gap.
#[derive(Clone, Copy, Debug)]
struct Contiguous {
    first_row: usize,
    address: u64,
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub chunking: Chunking,
    sections: Vec<Contiguous>,
}

impl Placement {
    /// The chunks follow each other from `start`, but for a gap before each of the rows in `handovers`.
    /// Those are the first rows of blocks, in order, where another host takes over the writing.
    pub fn new(chunking: Chunking, start: u64, handovers: &[usize]) -> Self {
        let mut last = Contiguous { first_row: 0, address: start };
        let mut sections = vec![last];
        for &first_row in handovers {
            let end = last.address + chunking.bytes(last.first_row..first_row);
            last = Contiguous { first_row, address: end.next_multiple_of(HOST_ALIGNMENT) };
            sections.push(last);
        }
        Self { chunking, sections }
    }

    /// Those of a file's layers. Each has a place of its own among the `starts`, or else follows the last that has none,
    /// from `free` on.
    pub fn of_layers(
        chunkings: &[Chunking],
        starts: &[Option<u64>],
        mut free: u64,
        handovers: &[usize],
    ) -> Vec<Self> {
        let mut placements = Vec::new();
        for (&chunking, start) in chunkings.iter().zip(starts) {
            if let Some(start) = *start {
                placements.push(Self::new(chunking, start, &[]));
                continue;
            }
            let within = handovers.partition_point(|&row| row < chunking.rows);
            let placement = Self::new(chunking, free, &handovers[..within]);
            let alignment = if handovers.is_empty() { 1 } else { HOST_ALIGNMENT };
            free = placement.extent().end.next_multiple_of(alignment);
            placements.push(placement);
        }
        placements
    }

    /// The address of the number in row `j` and column `i`.
    pub fn address(&self, j: usize, i: usize) -> u64 {
        let Chunking { height, width, .. } = self.chunking;
        let begun = self.sections.partition_point(|section| section.first_row <= j);
        let section = self.sections[begun - 1];
        let block = section.address + self.chunking.bytes(section.first_row..j - j % height);
        let chunk = block + (i / width) as u64 * self.chunking.chunk_bytes();
        let within = j % height * width + i % width;
        chunk + (within * size_of::<f64>()) as u64
    }

    /// From the first chunk's start to the last one's end.
    pub fn extent(&self) -> Range<u64> {
        let last = self.sections[self.sections.len() - 1];
        self.address(0, 0)..last.address + self.chunking.bytes(last.first_row..self.chunking.rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_are_packed_but_hosts_share_no_page() {
        let chunking = Chunking { rows: 10, columns: 5, height: 3, width: 5 };
        let addresses = |handovers: &[usize]| {
            let placement = Placement::new(chunking, 1000, handovers);
            let starts = chunking.corners().map(|[j, i]| placement.address(j, i));
            starts.chain([placement.extent().end]).collect::<Vec<_>>()
        };
        const MIB: u64 = 1 << 20;
        assert_eq!(addresses(&[]), [1000, 1124, 1248, 1372, 1496]);
        assert_eq!(addresses(&[6]), [1000, 1124, MIB, MIB + 124, MIB + 248]);
        assert_eq!(addresses(&[0, 9]), [MIB, MIB + 124, MIB + 248, 2 * MIB, 2 * MIB + 124]);
    }
}
