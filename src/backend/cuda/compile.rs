//! Compiling kernels with NVRTC, which needs no GPU.

use std::ffi::{CStr, CString};

use cudarc::nvrtc::{result, sys};

use crate::error::{Context, Error, Result};
use crate::stencil::Rule;

/// The sweeps in a full pass: as many time levels as a thread's registers hold.
pub const DEPTH: usize = 12;
/// The rows that a block of `each_node` takes.
pub const BAND: usize = 4;

/// Kernels that are compiled together, when the first of them is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Stream { rule: Rule },
    Tile { rule: Rule, loaded: bool },
    Points,
    Algebra,
    Cycle,
}

impl Unit {
    fn source(self) -> String {
        const SWEEP: &str = include_str!("kernels/sweep.cu");
        const OPERATOR: &str = include_str!("kernels/operator.cu");
        let parts = match self {
            Self::Stream { .. } => [SWEEP, include_str!("kernels/stream.cu")],
            Self::Tile { .. } => [SWEEP, include_str!("kernels/tile.cu")],
            Self::Points => ["", include_str!("kernels/points.cu")],
            Self::Algebra => [OPERATOR, include_str!("kernels/algebra.cu")],
            Self::Cycle => [OPERATOR, include_str!("kernels/cycle.cu")],
        };
        let euler = matches!(self, Self::Stream { rule: Rule::Euler } | Self::Tile { rule: Rule::Euler, .. });
        let loaded = matches!(self, Self::Tile { loaded: true, .. });
        let settings = [("DEPTH", DEPTH), ("BAND", BAND), ("EULER", euler.into()), ("LOADED", loaded.into())];
        let defines = settings.map(|(name, value)| format!("#define {name} {value}\n")).concat();
        [&defines, include_str!("kernels/common.cu"), &parts.concat()].concat()
    }

    /// Machine code for GPUs of this compute `capability`. Unlike PTX, a driver older than NVRTC can load it.
    pub fn compile(self, capability: (i32, i32)) -> Result<Vec<u8>> {
        let doing =
            || format!("NVRTC cannot compile for compute capability {}.{}", capability.0, capability.1);
        let source = CString::new(self.source()).or_machine(doing)?;
        let program = result::create_program(&source, None).or_machine(doing)?;
        let target = format!("--gpu-architecture=sm_{}{}", capability.0, capability.1);
        // SAFETY: `program` is alive until it is destroyed here, and `binary` has the size that NVRTC asks for.
        unsafe {
            let compiled = result::compile_program(program, &[&target, "--fmad=false", "--std=c++17"])
                .and_then(|()| {
                    let mut size = 0;
                    sys::nvrtcGetCUBINSize(program, &raw mut size).result()?;
                    let mut binary = vec![0_u8; size];
                    sys::nvrtcGetCUBIN(program, binary.as_mut_ptr().cast()).result().map(|()| binary)
                });
            let log = result::get_program_log(program).unwrap_or_default();
            let log =
                CStr::from_bytes_until_nul(bytemuck::cast_slice(&log)).unwrap_or_default().to_string_lossy();
            result::destroy_program(program).or_machine(doing)?;
            compiled.map_err(|_| Error::Machine(format!("{}: {}", doing(), log.trim())))
        }
    }
}

pub fn nvrtc_is_present() -> bool {
    // SAFETY: this only tries to load NVIDIA's library, whose initialisers are sound.
    unsafe { sys::is_culib_present() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC; scripts/test fetches it"]
    fn nvrtc_compiles_every_kernel() {
        let sweeps = [Rule::Jacobi, Rule::Euler].into_iter().flat_map(|rule| {
            [Unit::Stream { rule }, Unit::Tile { rule, loaded: false }, Unit::Tile { rule, loaded: true }]
        });
        for unit in sweeps.chain([Unit::Points, Unit::Algebra, Unit::Cycle]) {
            for capability in [(7, 5), (9, 0)] {
                let binary = unit.compile(capability).unwrap_or_else(|error| panic!("{unit:?}: {error}"));
                assert!(binary.starts_with(b"\x7fELF"));
            }
        }
    }
}
