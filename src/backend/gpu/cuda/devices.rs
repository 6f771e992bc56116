//! Finding NVIDIA's GPUs.

use cudarc::driver::{CudaContext, DriverError, result, sys};

use super::nvrtc::OLDEST_CUDA;
use crate::backend::gpu::driver::Uuid;

/// The newest major release of CUDA that the driver runs.
pub fn driver_release() -> Result<i32, DriverError> {
    let mut version = 0;
    // SAFETY: the call only writes the number.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    Ok(version / 1000)
}

/// The GPUs that this process may use, by ordinal, or why it can use none.
pub fn visible() -> Result<Vec<Uuid>, String> {
    // SAFETY: this only tries to load NVIDIA's library, whose initialisers are sound.
    if !unsafe { sys::is_culib_present() } {
        return Err("no NVIDIA driver (libcuda) is installed".into());
    }
    let none_shown = |error: DriverError| format!("the NVIDIA driver shows no GPU ({:?})", error.0);
    let count = CudaContext::device_count().map_err(none_shown)?;
    if count == 0 {
        return Err("the NVIDIA driver shows no GPU".into());
    }
    let release = driver_release().map_err(none_shown)?;
    if release < OLDEST_CUDA {
        return Err(format!("the NVIDIA driver is of CUDA {release}, and {OLDEST_CUDA} or newer is needed"));
    }
    let uuid = |ordinal| {
        let uuid = result::device::get(ordinal).and_then(result::device::get_uuid).map_err(none_shown)?;
        Ok(bytemuck::cast(uuid.bytes))
    };
    (0..count).map(uuid).collect()
}
