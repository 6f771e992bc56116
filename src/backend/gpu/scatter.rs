//! Reading and writing a few values, scattered over an allocation.

use std::cell::Ref;

use bytemuck::Pod;

use super::Gpu;
use super::byte_rows::ByteRows;
use super::driver::{Blocks, Memory, Queue};
use super::launches::{Gather, Scatter};
use super::module::Module;
use super::shared::THREADS;

impl Gpu {
    /// At least `bytes` for one operation's use.
    pub(super) fn scratch(&self, bytes: usize) -> Ref<'_, Memory> {
        if self.scratch.borrow().bytes < bytes {
            self.scratch.replace(self.card.allocate(bytes));
        }
        self.scratch.borrow()
    }

    /// False after a failure. Otherwise it panics unless the memory has a `T` at each offset.
    fn can_reach<T>(&self, memory: &Memory, offsets: &[i64]) -> bool {
        let within = 0..(memory.bytes / size_of::<T>()) as i64;
        let is_healthy = self.card.health().is_ok();
        assert!(!is_healthy || offsets.iter().all(|offset| within.contains(offset)));
        is_healthy
    }

    pub(super) fn gather_at<T: Pod>(&self, from: &Memory, offsets: &[i64]) -> Vec<T> {
        let mut values = vec![T::zeroed(); offsets.len()];
        if offsets.is_empty() {
            return values;
        }
        let scratch = self.scratch(size_of_val(offsets) + size_of_val(&values[..]));
        if !self.can_reach::<T>(from, offsets) {
            return values;
        }
        self.card.write(Queue::Main, &scratch, ByteRows::flat(offsets), offsets);
        let gather = Gather {
            from: from.pointer(),
            offsets: scratch.pointer(),
            values: scratch.pointer().offset(size_of_val(offsets) as isize),
            size: size_of::<T>() as i64,
            count: offsets.len() as i64,
        };
        let blocks = Blocks::covering(offsets.len(), THREADS);
        // SAFETY: each offset is within reach, and the scratch has room for them all and their values.
        unsafe { self.card.launch(Queue::Main, &Module::Basic, blocks, gather) };
        let byte_rows = ByteRows { start: size_of_val(offsets), ..ByteRows::flat(&values) };
        self.card.read(&scratch, byte_rows, &mut values);
        values
    }

    pub(super) fn scatter_at<T: Pod>(&self, to: &Memory, offsets: &[i64], values: &[T]) {
        assert_eq!(offsets.len(), values.len());
        let bytes: Vec<u8> = [bytemuck::cast_slice(offsets), bytemuck::cast_slice(values)].concat();
        let scratch = self.scratch(bytes.len());
        if !self.can_reach::<T>(to, offsets) {
            return;
        }
        self.card.write(Queue::Main, &scratch, ByteRows::flat(&bytes), &bytes);
        let scatter = Scatter {
            to: to.pointer(),
            offsets: scratch.pointer(),
            values: scratch.pointer().offset(size_of_val(offsets) as isize),
            size: size_of::<T>() as i64,
            count: offsets.len() as i64,
        };
        let blocks = Blocks::covering(offsets.len(), THREADS);
        // SAFETY: each offset is within reach, and the scratch holds them all and their values.
        unsafe { self.card.launch(Queue::Main, &Module::Basic, blocks, scatter) };
    }
}
