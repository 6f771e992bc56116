//! Fields and patterns on the GPU, and the words that describe them to kernels.

use bytemuck::Pod;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::device::{Device, Memory, Window};
use crate::backend::Shape;
use crate::grid::Rows;
use crate::pattern::Pattern;
use crate::transfer::Halving;

const DOUBLE: usize = size_of::<f64>();

pub struct Field {
    pub memory: Memory,
    pub shape: Shape,
    /// Doubles from one row to the next: whole 128-byte lines.
    pub pitch: usize,
}

impl Field {
    pub fn new(device: &Device, shape: &Shape) -> Self {
        // The streaming kernel reads whole strips, and the last one may run past the last row.
        let pitch = shape.columns.len.next_multiple_of(16);
        Self {
            memory: device.allocate((pitch * shape.stored().len() + 128) * DOUBLE),
            shape: shape.clone(),
            pitch,
        }
    }

    fn offset(&self, j: isize) -> isize {
        (j - self.shape.stored().start) * (self.pitch * DOUBLE) as isize
    }

    /// The bytes of the owned rows.
    pub fn owned(&self) -> std::ops::Range<usize> {
        self.offset(self.shape.rows.start) as usize..self.offset(self.shape.rows.end) as usize
    }

    pub fn window(&self, rows: &Rows) -> Window {
        Window {
            start: self.offset(rows.start) as usize,
            width: self.shape.columns.len * DOUBLE,
            pitch: self.pitch * DOUBLE,
        }
    }

    /// The address that row 0 would have.
    pub fn origin(&self) -> [u64; 1] {
        [self.memory.address.wrapping_add_signed(self.offset(0) as i64)]
    }

    /// A `Layout` over `rows`.
    pub fn layout(&self, rows: &Rows) -> [u64; 5] {
        let columns = self.shape.columns;
        [self.pitch as u64, columns.len as u64, columns.periodic.into(), rows.start as u64, rows.end as u64]
    }
}

/// A `Halving`.
pub fn halving(axis: Halving) -> [u64; 4] {
    [axis.fine.len as u64, axis.coarse().len as u64, axis.fine.periodic.into(), axis.halved.into()]
}

/// A pattern with an index for every column of each distinct line. On most plates all of it stays in cache.
pub struct Table {
    _memory: Memory,
    /// The rows that exist.
    pub rows: Rows,
    /// A `Table`.
    pub words: [u64; 6],
}

impl Table {
    pub fn new<T: Pod + Default + PartialEq>(device: &Device, pattern: &Pattern<T>) -> Self {
        let (lines, line_of_row) = pattern.distinct();
        let default = T::default();
        let mut entries: IndexSet<&[u32], FxBuildHasher> = [words_of(&default)].into_iter().collect();
        let mut indices = Vec::with_capacity(lines.len() * pattern.columns.len);
        for (run, value) in lines.iter().flat_map(|line| line.runs()) {
            indices.resize(indices.len() + run.len(), entries.insert_full(words_of(value)).0 as u32);
        }
        let entries: Vec<u32> = entries.into_iter().flatten().copied().collect();
        let parts: [&[u32]; 3] = [&entries, &indices, &line_of_row];
        let memory = device.upload(&parts.concat());
        let (start, rows) = (memory.address, pattern.rows());
        let after =
            |count: usize| start + parts[..count].iter().map(|part| size_of_val(*part) as u64).sum::<u64>();
        let words =
            [start, after(1), after(2), pattern.columns.len as u64, rows.start as u64, rows.end as u64];
        Self { _memory: memory, rows, words }
    }
}

fn words_of<T: Pod>(value: &T) -> &[u32] {
    bytemuck::cast_slice(std::slice::from_ref(value))
}
