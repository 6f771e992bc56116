//! Each rank's sweep rates over a range of grid sizes.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::machine::Machine;
use super::options::Options;
use crate::backend::cpu::Cpu;
use crate::backend::gpu;
use crate::comm::Comm;
use crate::error::Result;
use crate::memory::available_bytes;
use crate::process::team::Team;
use crate::solve::sweep_rate;

/// How long each rate is measured for.
const TRIAL: Duration = Duration::from_millis(150);

#[derive(Serialize, Deserialize)]
pub struct Rates {
    pub rank: usize,
    pub host: String,
    pub threads: usize,
    pub gpu: Option<String>,
    pub sizes: Vec<Size>,
}

/// Jacobi updates a second on a square plate. A device without the memory for it has none.
#[derive(Serialize, Deserialize)]
pub struct Size {
    pub nodes: [usize; 2],
    pub one_core: Option<f64>,
    pub all_cores: Option<f64>,
    pub gpu: Option<f64>,
}

impl Rates {
    /// For all cores and for the GPU, a label and the speed-up over one core at each side length.
    pub fn speedups(&self) -> Vec<(String, Vec<(f64, f64)>)> {
        let curve = |rate: fn(&Size) -> Option<f64>| {
            self.sizes
                .iter()
                .filter_map(|size| Some((size.nodes[0] as f64, rate(size)? / size.one_core?)))
                .collect()
        };
        let gpu = self.gpu.clone().map(|name| (name, curve(|size| size.gpu)));
        [(format!("{} CPU threads", self.threads), curve(|size| size.all_cores))]
            .into_iter()
            .chain(gpu)
            .collect()
    }
}

/// Collective. The ranks measure side by side, as they would work.
pub fn bench(comm: &Comm, options: &Options, sides: &[usize]) -> Result<Vec<Rates>> {
    comm.agree(options.check(comm.size))?;
    let machine = Machine::new(comm, options.device, options.threads)?;
    let host = machine.hosts[comm.rank].clone();
    let one_core = machine.cpu.with_team(Arc::new(Team::new(1)?));
    let memory = available_bytes() / machine.hosts.iter().filter(|other| **other == host).count() as f64;
    let size = |&side: &usize| {
        let bytes = 20.0 * side as f64 * side as f64;
        let on_cpu = |cpu: &Cpu| {
            comm.agree(
                (bytes < memory)
                    .then(|| sweep_rate(cpu, side, side, cpu.deepest(side, side), TRIAL))
                    .transpose(),
            )
        };
        let gpu = machine
            .gpu
            .as_deref()
            .filter(|gpu| bytes * (machine.gpu_sharers as f64) < gpu.free_bytes() as f64);
        let gpu =
            comm.agree(gpu.map(|gpu| sweep_rate(gpu, side, side, gpu::MAX_DEPTH, TRIAL)).transpose())?;
        Ok(Size { nodes: [side; 2], one_core: on_cpu(&one_core)?, all_cores: on_cpu(&machine.cpu)?, gpu })
    };
    let sizes = sides.iter().map(size).collect::<Result<_>>()?;
    Ok(comm.gather(&Rates {
        rank: comm.rank,
        host,
        threads: machine.team.threads(),
        gpu: machine.gpu.as_ref().map(|gpu| gpu.profile().name.clone()),
        sizes,
    }))
}
