//! The GPU back end, over a driver for CUDA or for OpenCL.
//!
//! A kernel takes raw addresses. They come from `GpuField::origin` and `Planes::packed_for`, which check that the
//! memory covers the nodes that the kernel is launched on.

mod algebra;
mod amg;
mod assembly;
mod byte_rows;
mod card;
mod cuda;
mod data;
mod driver;
mod formula;
mod launches;
mod lines;
mod module;
mod opencl;
mod plan;
mod scatter;
mod shared;
mod stage;
mod sweeping;
mod tiles;
mod unevenness;
mod v_cycle;
mod zebra;

use std::cell::RefCell;

use bytemuck::Pod;

use self::byte_rows::ByteRows;
use self::card::Card;
pub use self::cuda::visible as cuda_devices;
use self::data::{GpuArray, GpuField, PackingTables};
pub use self::driver::{Api, Profile, Uuid};
use self::driver::{Blocks, Driver, Memory, Queue};
use self::launches::{Dot, Gather, Launch, Relax, Smooth, SolveLines};
use self::module::Module;
pub use self::opencl::visible as opencl_devices;
pub use self::shared::MAX_DEPTH;
use self::shared::{BAND, Layout, THREADS, Totals};
pub use self::unevenness::reads_every_node;
use super::packing::Packing;
use super::sweep::Tally;
use super::{Buffer, FieldShape, Storage};
use crate::base::error::Result;
use crate::base::grid::{Place, Rows};

pub struct Gpu {
    tally: Memory,
    totals: Memory,
    alarm: Memory,
    /// What a kernel of the AMG levels has to report.
    flags: Memory,
    scratch: RefCell<Memory>,
    card: Card,
}

impl Gpu {
    /// Number `ordinal` of the `cuda_devices` or the `opencl_devices`.
    pub fn open(api: Api, ordinal: usize) -> Result<Self> {
        let driver: Box<dyn Driver> = match api {
            Api::Cuda => Box::new(cuda::Cuda::open(ordinal)?),
            Api::OpenCl => Box::new(opencl::OpenCl::open(ordinal)?),
        };
        let card = Card::new(driver);
        let gpu = Self {
            tally: card.allocate(size_of::<Tally>()),
            totals: card.allocate(size_of::<Totals>()),
            alarm: card.allocate(size_of::<u64>()),
            flags: card.allocate(size_of::<u32>()),
            scratch: RefCell::default(),
            card,
        };
        // Finds out now whether this compiler and this driver can serve this GPU.
        gpu.card.prepare::<Gather>(&Module::Basic);
        gpu.health().map(|()| gpu)
    }

    /// Finds out whether the kernels of the linear solvers compile.
    pub fn compile_solvers(&self) -> Result<()> {
        self.card.prepare::<Dot>(&Module::Algebra);
        self.card.prepare::<Smooth>(&Module::Smoother { has_corners: true });
        self.card.prepare::<SolveLines>(&Module::Lines);
        self.card.prepare::<Relax>(&Module::Amg);
        self.health()
    }

    pub fn profile(&self) -> &Profile {
        &self.card.profile
    }

    /// Makes the GPU use its streaming kernels on smaller grids too. Returns whether that is a change.
    #[cfg(test)]
    pub fn forgo_wide_tiles(&mut self) -> bool {
        self.card.profile.wide_tile_rows.take().is_some()
    }

    pub fn free_bytes(&self) -> usize {
        self.card.free_bytes()
    }

    /// Launches a kernel of `EACH_NODE`.
    ///
    /// # Safety
    /// The parameter's memory must cover all that the kernel touches for the nodes of `layout`.
    unsafe fn each_node(&self, module: &Module, layout: &Layout, launch: impl Launch) {
        let count = (layout.columns as usize).div_ceil(THREADS) * layout.rows().len().div_ceil(BAND);
        // SAFETY: these blocks visit the layout's nodes.
        unsafe { self.card.launch(Queue::Main, module, Blocks { count, threads: THREADS }, launch) };
    }

    /// Reads counters and sets them back to zero. `None` after a failure.
    fn take<T: Pod>(&self, counters: &Memory) -> Option<T> {
        let mut value = [T::zeroed()];
        self.card.read(counters, ByteRows::flat(&value), &mut value);
        self.card.zero(counters, 0..counters.bytes);
        self.health().ok().map(|()| value[0])
    }
}

/// The offsets of some nodes from the start of a field's memory.
fn offsets(field: &GpuField, places: &[Place]) -> Vec<i64> {
    let stored = field.shape.stored();
    assert!(places.iter().all(|(i, j)| *i < field.shape.columns.len && stored.contains(j)));
    places.iter().map(|&(i, j)| (j - stored.start) as i64 * field.pitch as i64 + i as i64).collect()
}

impl Storage for Gpu {
    type Field = GpuField;
    type Array = GpuArray;
    type Index = PackingTables;

    fn health(&self) -> Result<()> {
        self.card.health()
    }

    fn compile_seconds(&self) -> f64 {
        self.card.compile_seconds.get()
    }

    fn finish(&self) {
        self.card.finish();
    }

    fn field(&self, shape: &FieldShape) -> Result<GpuField> {
        let field = GpuField::new(&self.card, shape);
        self.health().map(|()| field)
    }

    fn buffer(&self, len: usize) -> Buffer {
        self.card.staging(len)
    }

    fn read(&self, field: &GpuField, rows: Rows, values: &mut [f64]) {
        self.card.read(&field.memory, field.byte_rows(&rows), values);
    }

    fn write(&self, field: &mut GpuField, rows: Rows, values: &[f64]) {
        self.card.write(Queue::Main, &field.memory, field.byte_rows(&rows), values);
    }

    fn gather(&self, field: &GpuField, places: &[Place]) -> Vec<f64> {
        self.gather_at(&field.memory, &offsets(field, places))
    }

    fn scatter(&self, field: &mut GpuField, places: &[Place], values: &[f64]) {
        self.scatter_at(&field.memory, &offsets(field, places), values);
    }

    fn clear(&self, field: &mut GpuField) {
        self.card.zero(&field.memory, field.owned());
    }

    fn copy(&self, to: &mut GpuField, from: &GpuField) {
        self.card.copy(&to.memory, &from.memory, from.owned());
    }

    fn array(&self, len: usize) -> Result<GpuArray> {
        let array = GpuArray::new(&self.card, len);
        self.health().map(|()| array)
    }

    fn upload(&self, array: &mut GpuArray, start: usize, values: &[f64]) {
        self.card.write(Queue::Main, &array.memory, array.byte_rows(start, values), values);
    }

    fn download(&self, array: &GpuArray, start: usize, values: &mut [f64]) {
        self.card.read(&array.memory, array.byte_rows(start, values), values);
    }

    fn gather_array(&self, array: &GpuArray, positions: &[usize]) -> Vec<f64> {
        self.gather_at(&array.memory, bytemuck::cast_slice(positions))
    }

    fn scatter_array(&self, array: &mut GpuArray, positions: &[usize], values: &[f64]) {
        self.scatter_at(&array.memory, bytemuck::cast_slice(positions), values);
    }

    fn index(&self, packing: &Packing) -> PackingTables {
        PackingTables::new(&self.card, packing)
    }
}
