//! What one process has for itself: its threads, its signals and its vector instructions.

mod parallel_loop;
pub mod signals;
pub mod thread_pool;

/// Does `work`, which must be `#[inline(always)]`, with this processor's widest vectors.
pub fn within_widest<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}
