//! CUDA's memory, on the GPU and on the host, and the copies between them.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use cudarc::driver::sys::CUDA_MEMCPY2D;
use cudarc::driver::sys::CUmemorytype::{CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST};
use cudarc::driver::{CudaContext, DriverError, PinnedHostSlice, result};

use crate::backend::gpu::byte_rows::ByteRows;
use crate::backend::gpu::driver::Memory;

pub struct Allocation {
    pub address: u64,
    /// Stays alive for as long as the memory does.
    context: Arc<CudaContext>,
}

impl Allocation {
    pub fn new(context: &Arc<CudaContext>, bytes: usize) -> Result<Self, DriverError> {
        // SAFETY: the host reads this memory only as plain bytes, of which any will do.
        let address = unsafe { result::malloc_sync(bytes) }?;
        Ok(Self { address, context: context.clone() })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.context.synchronize().is_ok() {
            // SAFETY: the address came from `malloc_sync`, and no kernel is left that could use it.
            let _ = unsafe { result::free_sync(self.address) };
        }
    }
}

/// Page-locked host memory, which the GPU's copy engines reach directly.
pub struct Pinned {
    memory: PinnedHostSlice<f64>,
}

impl Pinned {
    pub fn zeros(context: &Arc<CudaContext>, len: usize) -> Result<Self, DriverError> {
        // SAFETY: the memory is filled below. No flags: write-combined memory is slow to read.
        let mut memory = unsafe { context.alloc_pinned_with_flags::<f64>(len, 0) }?;
        // SAFETY: it has room for `len` numbers.
        unsafe { memory.as_mut_ptr()?.write_bytes(0, len) };
        Ok(Self { memory })
    }
}

impl Deref for Pinned {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        self.memory.as_slice().expect("no copy is ever left pending on a buffer")
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [f64] {
        self.memory.as_mut_slice().expect("no copy is ever left pending on a buffer")
    }
}

/// A copy of `bytes` in the given rows, with neither end set. Panics unless they lie within the memory.
fn rows_of(memory: &Memory, rows: ByteRows, bytes: usize) -> CUDA_MEMCPY2D {
    CUDA_MEMCPY2D {
        WidthInBytes: rows.width,
        Height: rows.height(bytes, memory.bytes),
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        srcHost: std::ptr::null(),
        dstHost: std::ptr::null_mut(),
        srcArray: std::ptr::null_mut(),
        dstArray: std::ptr::null_mut(),
        srcDevice: 0,
        dstDevice: 0,
        srcPitch: 0,
        dstPitch: 0,
        srcXInBytes: 0,
        dstXInBytes: 0,
        srcY: 0,
        dstY: 0,
    }
}

pub fn to_device(memory: &Memory, rows: ByteRows, bytes: &[u8]) -> CUDA_MEMCPY2D {
    CUDA_MEMCPY2D {
        srcMemoryType: CU_MEMORYTYPE_HOST,
        srcHost: bytes.as_ptr().cast(),
        srcPitch: rows.width,
        dstDevice: memory.address + rows.start as u64,
        dstPitch: rows.pitch,
        ..rows_of(memory, rows, bytes.len())
    }
}

pub fn to_host(memory: &Memory, rows: ByteRows, bytes: &mut [u8]) -> CUDA_MEMCPY2D {
    CUDA_MEMCPY2D {
        dstMemoryType: CU_MEMORYTYPE_HOST,
        dstHost: bytes.as_mut_ptr().cast(),
        dstPitch: rows.width,
        srcDevice: memory.address + rows.start as u64,
        srcPitch: rows.pitch,
        ..rows_of(memory, rows, bytes.len())
    }
}
