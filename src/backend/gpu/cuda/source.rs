//! CUDA's part of the kernels, which NVRTC compiles without a GPU.

use super::cache;
use super::nvrtc::Compiler;
use crate::backend::gpu::driver::Streamer;
use crate::backend::gpu::module::{Dialect, Module};
use crate::backend::gpu::shared::{
    LANES, MAX_DEPTH, UNEVEN_CONDUCTION, UNEVEN_DIAGONAL_TERM, UNEVEN_RHS, define,
};
use crate::base::error::Result;

const OPTIONS: [&str; 3] = ["--fmad=false", "--std=c++17", "--disable-warnings"];

pub const TILE_WARPS: usize = 16;
/// The rows that each warp holds of a wide tile.
pub const WIDE_ROWS: usize = 7;

/// The costs are an H100's, on which the general kernel takes 5.5 ps an update.
pub const STREAM: Streamer = Streamer {
    uneven: 0,
    threads: LANES,
    columns_per_thread: 4,
    resident: 8,
    deepest: MAX_DEPTH,
    cost: 0.127,
};
pub const CONDUCTING_FLOW: Streamer = flow(UNEVEN_CONDUCTION, 8, 0.345);
pub const STREAMERS: [Streamer; 5] = [
    STREAM,
    flow(UNEVEN_RHS, 8, 0.218),
    CONDUCTING_FLOW,
    flow(UNEVEN_CONDUCTION | UNEVEN_RHS, 6, 0.527),
    flow(UNEVEN_CONDUCTION | UNEVEN_RHS | UNEVEN_DIAGONAL_TERM, 6, 0.618),
];

const fn flow(uneven: u32, deepest: usize, cost: f64) -> Streamer {
    Streamer { uneven, columns_per_thread: 2, deepest, cost, ..STREAM }
}

fn source(module: &Module) -> String {
    let mut prelude = define("TILE_WARPS", TILE_WARPS) + &define("WIDE_ROWS", WIDE_ROWS);
    if matches!(module, Module::General { .. }) {
        prelude += "#define BOUNDS __launch_bounds__(LANES * TILE_WARPS)\n";
    }
    if matches!(module, Module::Smoother { .. }) {
        prelude += "#define BOUNDS __launch_bounds__(LANES * SMOOTHING_WARPS, 2)\n";
    }
    module.source(&Dialect {
        prelude: prelude + include_str!("dialect.cu"),
        general: concat!(include_str!("board.cu"), include_str!("wide.cu")),
        stream: concat!(include_str!("fetch.cu"), include_str!("stream.cu")),
        flow: concat!(include_str!("fetch.cu"), include_str!("flow.cu")),
    })
}

/// Machine code for the compiler's GPU, from the cache if it is there.
pub fn binary(module: &Module, compiler: &Compiler) -> Result<Vec<u8>> {
    let source = source(module);
    let compile = || compiler.compile(&source, &OPTIONS);
    match cache::folder() {
        Some(folder) => cache::cached(&folder, &format!("{compiler} {OPTIONS:?} {source}"), compile),
        None => compile(),
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use crate::backend::gpu::cuda::nvrtc::Platform;
    use crate::backend::stage::Laws;
    use crate::backend::sweep::Rule;
    use crate::formula::spline::{Reading, Spline};
    use crate::formula::{Operand, Table, Tape, math};

    #[test]
    #[ignore = "needs NVRTC; scripts/test fetches it"]
    fn nvrtc_compiles_every_kernel() {
        let tape = Tape::default();
        let read = Operand::new(&tape, 1).plane(2).at((-1, 1));
        let x = read * tape.parameter(2.0) + Table::new(&tape, 0).entry(tape.column() - tape.row());
        let spline = Spline { start: 0, pieces: 5, laws: 2, terms: 6 };
        let x = x + tape.spline(spline, 1, Reading::Value, tape.field());
        let formula = tape.finish_where(x.is_below(1.0), math::power(math::sin(x), x));
        let mut modules = vec![
            Module::Basic,
            Module::Unevenness,
            Module::Algebra,
            Module::Smoother { has_corners: false },
            Module::Smoother { has_corners: true },
            Module::Lines,
            Module::Amg,
            Module::Formula(Rc::new(formula.code)),
        ];
        for capacities in [None, Some(spline)] {
            let conductivities = vec![Spline { laws: 1, ..spline }];
            modules.push(Module::Stage(Rc::new(Laws {
                has_constant_conductances: true,
                conductivities,
                capacities,
            })));
        }
        for rule in [Rule::Jacobi, Rule::Euler] {
            let is_euler = rule == Rule::Euler;
            modules.extend([true, false].map(|is_bare| Module::Stream { rule, depth: 12, is_bare }));
            modules.extend([(8, 1), (8, 2), (6, 7)].map(|(depth, uneven)| Module::Flow {
                rule,
                depth,
                uneven,
            }));
            modules.extend([true, false].map(|all| Module::General {
                rule,
                has_varying_nodes: all,
                is_moving: all && is_euler,
            }));
        }
        for module in modules {
            for capability in [(7, 5), (9, 0)] {
                let compiler = Compiler::choose(Platform { capability, driver: 13 }).unwrap();
                let binary = compiler
                    .compile(&source(&module), &OPTIONS)
                    .unwrap_or_else(|error| panic!("{module:?}: {error}"));
                assert!(binary.starts_with(b"\x7fELF"));
            }
        }
    }
}
