//! Copies between the host and OpenCL's buffers.

use std::ptr::null;

use cl3::command_queue::{
    enqueue_read_buffer, enqueue_read_buffer_rect, enqueue_write_buffer, enqueue_write_buffer_rect,
};
use cl3::types::CL_BLOCKING;

use super::session::{Session, forget_event};
use crate::backend::gpu::driver::Memory;
use crate::backend::gpu::extent::Extent;
use crate::error::Result;

/// Where an extent starts: its byte in a row, its row and its slice.
fn corner(extent: Extent) -> [usize; 3] {
    [extent.start % extent.pitch, extent.start / extent.pitch, 0]
}

pub fn write(session: &Session, memory: &Memory, extent: Extent, bytes: &[u8]) -> Result<()> {
    let size = [extent.width, extent.height(bytes.len(), memory.bytes), 1];
    let queue = session.queue.raw;
    let buffer = session.buffers.holding(memory);
    let len = bytes.len();
    let host = bytes.as_ptr().cast();
    // SAFETY: `height` has found the rows to lie within the buffer, and to add up to `bytes`. The call blocks.
    unsafe {
        forget_event(if extent.width == extent.pitch {
            enqueue_write_buffer(queue, buffer, CL_BLOCKING, extent.start, len, host, 0, null())
        } else {
            enqueue_write_buffer_rect(
                queue,
                buffer,
                CL_BLOCKING,
                corner(extent).as_ptr(),
                [0; 3].as_ptr(),
                size.as_ptr(),
                extent.pitch,
                0,
                extent.width,
                0,
                host,
                0,
                null(),
            )
        })
    }
}

pub fn read(session: &Session, memory: &Memory, extent: Extent, bytes: &mut [u8]) -> Result<()> {
    let size = [extent.width, extent.height(bytes.len(), memory.bytes), 1];
    let queue = session.queue.raw;
    let buffer = session.buffers.holding(memory);
    let len = bytes.len();
    let host = bytes.as_mut_ptr().cast();
    // SAFETY: `height` has found the rows to lie within the buffer, and to add up to `bytes`. The call blocks.
    unsafe {
        forget_event(if extent.width == extent.pitch {
            enqueue_read_buffer(queue, buffer, CL_BLOCKING, extent.start, len, host, 0, null())
        } else {
            enqueue_read_buffer_rect(
                queue,
                buffer,
                CL_BLOCKING,
                corner(extent).as_ptr(),
                [0; 3].as_ptr(),
                size.as_ptr(),
                extent.pitch,
                0,
                extent.width,
                0,
                host,
                0,
                null(),
            )
        })
    }
}
