//! The last sparse level, which every rank gathers and solves directly. All of it is collective.

use std::ops::Range;

use super::coarsen::Bare;
use super::halo::Halo;
use super::nodes::Key;
use crate::backend::Backend;
use crate::level::Level;
use crate::solve::linear::cholesky::Factors;

pub struct Bottom {
    factors: Factors,
    pub halo: Halo,
    /// This rank's nodes, as it numbers them and among all.
    owned: Vec<u32>,
    among_all: Range<usize>,
}

impl Bottom {
    pub fn new<B: Backend>(level: &Level<B>, Bare { nodes, equations }: &Bare<B>) -> Self {
        let Level { backend, comm, .. } = level;
        let owned: Vec<u32> = (0..equations.census.owned as u32).collect();
        let own_keys: Vec<Key> = owned.iter().map(|&node| nodes.key(node as usize)).collect();
        let keys = comm.concatenate(&own_keys);
        let turn = |key: Key| keys.partition_point(|&other| other < key);

        let mut edges = Vec::new();
        let mut values = Vec::new();
        for (&key, links) in own_keys.iter().zip(backend.pick_rows(&equations.links, &owned)) {
            for link in links {
                let other = nodes.key(link.node());
                if other > key {
                    edges.push([turn(key) as u32, turn(other) as u32]);
                    values.push(link.value);
                }
            }
        }
        let leaks = backend.read_list(&equations.leaks, 0..owned.len());
        let first = own_keys.first().map_or(0, |&key| turn(key));
        Self {
            factors: Factors::dense(
                &comm.concatenate(&edges),
                comm.concatenate(&values),
                comm.concatenate(&leaks),
            ),
            halo: Halo::new(comm, nodes),
            among_all: first..first + owned.len(),
            owned,
        }
    }

    /// x ← A⁻¹ b.
    pub fn solve<B: Backend>(&self, level: &Level<B>, b: &B::List<f64>, x: &mut B::List<f64>) {
        let loads = level.backend.read_list(b, 0..self.owned.len());
        let mut solution = level.comm.concatenate(&loads);
        self.factors.solve(&mut solution, &mut self.factors.scratch());
        level.backend.put(x, &self.owned, &solution[self.among_all.clone()]);
    }
}
