//! OpenCL's part of the kernels.

use super::entry;
use crate::backend::gpu::driver::Streamer;
use crate::backend::gpu::launches;
use crate::backend::gpu::module::{Dialect, Module};
use crate::backend::gpu::shared::{LANES, define};

/// The largest work-group, and the most local memory, that any kernel takes.
pub const BLOCK_THREADS: usize = 256;
pub const BLOCK_BYTES: usize = 32 * 1024;

pub const TILE_WARPS: usize = BLOCK_THREADS / LANES;
pub const GENERAL_DEPTH: usize = 8;
pub const STREAM: Streamer =
    Streamer { uneven: 0, threads: 64, columns_per_thread: 4, resident: 4, deepest: 8, cost: 0.15 };

pub fn source(module: &Module) -> String {
    let mut prelude = define("TILE_WARPS", TILE_WARPS) + &define("STRIP_THREADS", STREAM.threads);
    prelude.extend(launches::signatures().iter().map(entry::macros));
    module.source(&Dialect {
        prelude: prelude + include_str!("dialect.cl"),
        general: include_str!("board.cl"),
        stream: include_str!("stream.cl"),
        flow: "",
    })
}
