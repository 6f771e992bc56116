//! The CPU back end: threads over bands of rows, and vectors along them.

mod algebra;
mod amg;
mod assembly;
mod evenness;
mod field;
mod fold;
mod layers;
mod lines;
mod pass;
mod plan;
mod polynomial;
mod program;
mod reductions;
mod relax;
mod rows;
mod spline;
mod stage;
mod stretches;
mod sweeping;
mod tiling;
mod unpacked;
mod v_cycle;
pub mod vectors;
mod zebra;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use pulp::Arch;

use self::field::{Doubles, Field, PAD};
use super::packing::Packing;
use super::sweep::Tally;
use super::{Buffer, FieldShape, Storage};
use crate::base::error::Result;
use crate::base::grid::{Place, Rows};
use crate::base::process::thread_pool::ThreadPool;

/// Work on fewer nodes than this is not worth waking a thread for.
const GRAIN: usize = 1 << 14;

pub struct Cpu {
    pool: Arc<ThreadPool>,
    arch: Arch,
    tally: Cell<Tally>,
    alarm: Cell<bool>,
}

/// Lends `len` doubles of this thread's scratch space, starting on a page.
fn with_scratch<R>(len: usize, work: impl FnOnce(&mut [f64]) -> R) -> R {
    /// Scratch space comes in whole huge pages, which spare a pass most of its misses of the TLB.
    const HUGE_PAGE: usize = 1 << 18;
    thread_local!(static SCRATCH: RefCell<Option<Doubles>> = const { RefCell::new(None) });
    SCRATCH.with_borrow_mut(|scratch| {
        let doubles = match scratch {
            Some(doubles) if doubles.len() >= len => doubles,
            _ => scratch.insert(
                Doubles::new(len.next_multiple_of(HUGE_PAGE)).expect("there is memory for a few rows"),
            ),
        };
        work(&mut doubles[..len])
    })
}

impl Cpu {
    /// With the vector instructions called `vectors`, or else the widest.
    pub fn new(pool: Arc<ThreadPool>, vectors: Option<&str>) -> Result<Self> {
        Ok(Self { pool, arch: vectors::choose(vectors)?, tally: Cell::default(), alarm: Cell::default() })
    }

    /// The same processor with other threads.
    pub fn with_pool(&self, pool: Arc<ThreadPool>) -> Self {
        Self { pool, arch: self.arch, tally: Cell::default(), alarm: Cell::default() }
    }

    /// The most sweeps that pay in a pass over a slab.
    pub fn deepest(&self, columns: usize, rows: usize) -> usize {
        tiling::deepest(columns, rows, self.pool.threads())
    }

    /// The rows in each band of a field: a few bands a thread, where there is work enough.
    fn band_height(&self, shape: &FieldShape) -> usize {
        let rows = shape.rows.len();
        let threads = self.pool.threads();
        let bands = if threads == 1 { 1 } else { threads * (rows / (256 * threads)).clamp(1, 4) };
        let worth_waking = rows * shape.columns.len / GRAIN;
        rows.div_ceil(bands.min(worth_waking).max(1)).max(1)
    }

    /// Changes each owned row of `y`, given that row's number.
    fn for_rows(&self, y: &mut Field, change: impl Fn(isize, &mut [f64]) + Sync) {
        let height = self.band_height(&y.shape);
        let len = y.shape.columns.len;
        self.pool.map(y.bands(height), |mut band| {
            for j in band.rows.clone() {
                change(j, &mut band.padded(j)[PAD..][..len]);
            }
        });
    }
}

impl Storage for Cpu {
    type Field = Field;
    type Array = Doubles;
    type Index = ();

    fn health(&self) -> Result<()> {
        Ok(())
    }

    fn compile_seconds(&self) -> f64 {
        0.0
    }

    fn finish(&self) {}

    fn field(&self, shape: &FieldShape) -> Result<Field> {
        Field::new(shape)
    }

    fn buffer(&self, len: usize) -> Buffer {
        Box::new(vec![0.0; len])
    }

    fn read(&self, field: &Field, rows: Rows, values: &mut [f64]) {
        for (j, row) in rows.zip(values.chunks_exact_mut(field.shape.columns.len)) {
            row.copy_from_slice(field.row(j));
        }
    }

    fn write(&self, field: &mut Field, rows: Rows, values: &[f64]) {
        for (j, row) in rows.zip(values.chunks_exact(field.shape.columns.len)) {
            field.row_mut(j).copy_from_slice(row);
        }
    }

    fn gather(&self, field: &Field, places: &[Place]) -> Vec<f64> {
        places.iter().map(|&(i, j)| field.row(j)[i]).collect()
    }

    fn scatter(&self, field: &mut Field, places: &[Place], values: &[f64]) {
        for (&(i, j), &value) in places.iter().zip(values) {
            field.row_mut(j)[i] = value;
        }
    }

    fn clear(&self, field: &mut Field) {
        self.for_rows(field, |_, row| row.fill(0.0));
    }

    fn copy(&self, to: &mut Field, from: &Field) {
        self.for_rows(to, |j, row| row.copy_from_slice(from.row(j)));
    }

    fn array(&self, len: usize) -> Result<Doubles> {
        Doubles::new(len)
    }

    fn upload(&self, array: &mut Doubles, start: usize, values: &[f64]) {
        array[start..][..values.len()].copy_from_slice(values);
    }

    fn download(&self, array: &Doubles, start: usize, values: &mut [f64]) {
        values.copy_from_slice(&array[start..][..values.len()]);
    }

    fn gather_array(&self, array: &Doubles, positions: &[usize]) -> Vec<f64> {
        let array = &array[..];
        positions.iter().map(|&position| array[position]).collect()
    }

    fn scatter_array(&self, array: &mut Doubles, positions: &[usize], values: &[f64]) {
        let array = &mut array[..];
        for (&position, &value) in positions.iter().zip(values) {
            array[position] = value;
        }
    }

    fn index(&self, _: &Packing) {}
}
