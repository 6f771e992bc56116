//! Fields and arrays in host memory.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;
use ndarray::{ArrayViewMut2, s};

use crate::backend::FieldShape;
use crate::backend::packing::SEGMENT;
use crate::base::error::{Context, Result};
use crate::base::grid::Rows;

/// Zeros on each side of a row, so that whole vectors may be loaded and stored across its ends.
pub const PAD: usize = 16;

/// The numbers from one row's start to the next one's: whole segments, and not whole pages.
pub fn pitch(columns: usize) -> usize {
    let pitch = columns.next_multiple_of(SEGMENT) + 2 * PAD;
    if pitch.is_multiple_of(128) { pitch + 8 } else { pitch }
}

/// Up to this many numbers come from the heap. Mapping so few would take longer than working on them.
const FEW: usize = 1 << 14;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct CacheLine([f64; 8]);

/// An allocation of doubles, which starts on a cache line and is filled with zeros.
pub enum Doubles {
    Few {
        lines: Vec<CacheLine>,
        len: usize,
    },
    /// A large allocation starts on a page, and takes up memory only once it is written.
    Many(MmapMut),
}

impl Doubles {
    pub fn new(len: usize) -> Result<Self> {
        if len <= FEW {
            return Ok(Self::Few { lines: vec![CacheLine::zeroed(); len.div_ceil(8)], len });
        }
        let bytes = len * size_of::<f64>();
        let memory =
            MmapMut::map_anon(bytes).or_machine(|| format!("cannot allocate {bytes} bytes of memory"))?;
        // Huge pages are only advice. Without them the work is slower, but still correct.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self::Many(memory))
    }
}

impl Deref for Doubles {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        match self {
            Self::Few { lines, len } => &bytemuck::cast_slice(lines)[..*len],
            Self::Many(pages) => bytemuck::cast_slice(pages),
        }
    }
}

impl DerefMut for Doubles {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Few { lines, len } => &mut bytemuck::cast_slice_mut(lines)[..*len],
            Self::Many(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}

pub struct Field {
    memory: Doubles,
    pub shape: FieldShape,
    pitch: usize,
}

impl Field {
    pub fn new(shape: &FieldShape) -> Result<Self> {
        let pitch = pitch(shape.columns.len);
        Ok(Self { memory: Doubles::new(pitch * shape.stored().len())?, shape: shape.clone(), pitch })
    }

    #[inline(always)]
    fn start(&self, j: isize) -> usize {
        (j - self.shape.stored().start) as usize * self.pitch
    }

    /// Row `j` with its padding: column i is at `PAD + i`.
    #[inline(always)]
    pub fn padded(&self, j: isize) -> &[f64] {
        &self.memory[self.start(j)..][..self.pitch]
    }

    #[inline(always)]
    pub fn row(&self, j: isize) -> &[f64] {
        &self.padded(j)[PAD..][..self.shape.columns.len]
    }

    /// Where row `j` starts, or would if it were stored.
    #[inline(always)]
    pub fn address(&self, j: isize) -> *const f64 {
        let rows_before = j - self.shape.stored().start;
        self.memory.as_ptr().wrapping_offset(rows_before * self.pitch as isize).wrapping_add(PAD)
    }

    pub fn row_mut(&mut self, j: isize) -> &mut [f64] {
        let start = self.start(j) + PAD;
        &mut self.memory[start..][..self.shape.columns.len]
    }

    fn padded_rows_mut(&mut self, rows: &Rows) -> &mut [f64] {
        let range = self.start(rows.start)..self.start(rows.end);
        &mut self.memory[range]
    }

    pub fn view_mut(&mut self, rows: &Rows) -> ArrayViewMut2<'_, f64> {
        let shape = (rows.len(), self.pitch);
        let columns = self.shape.columns.len;
        let padded = ArrayViewMut2::from_shape(shape, self.padded_rows_mut(rows)).expect("whole rows");
        padded.slice_move(s![.., PAD..PAD + columns])
    }

    /// The owned rows in bands of `height`, for threads to write.
    pub fn bands(&mut self, height: usize) -> impl Iterator<Item = RowBand<'_>> {
        self.bands_of(self.shape.rows.clone(), height)
    }

    /// Any stored `rows`, likewise.
    pub fn bands_of(&mut self, rows: Rows, height: usize) -> impl Iterator<Item = RowBand<'_>> {
        let pitch = self.pitch;
        let chunks = self.padded_rows_mut(&rows).chunks_mut(height * pitch).zip(rows.step_by(height));
        chunks.map(move |(values, first)| RowBand {
            rows: first..first + (values.len() / pitch) as isize,
            values,
            pitch,
        })
    }
}

/// Some consecutive rows of a field.
pub struct RowBand<'a> {
    pub rows: Rows,
    values: &'a mut [f64],
    pitch: usize,
}

impl RowBand<'_> {
    #[inline(always)]
    pub fn padded(&mut self, j: isize) -> &mut [f64] {
        &mut self.values[(j - self.rows.start) as usize * self.pitch..][..self.pitch]
    }

    /// All of its rows, with their padding.
    pub fn all_padded(&mut self) -> &mut [f64] {
        self.values
    }
}
