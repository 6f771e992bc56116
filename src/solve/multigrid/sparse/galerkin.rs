//! The next level's operator Pᵀ A P, as links and leaks.

use super::network::Network;
use super::table::{Entry, SparseRows, weighted_sum};
use crate::comm::Comm;
use crate::error::Result;
use crate::process::team::Team;

/// Sums for a few nodes out of many, which come out in the order in which they were begun.
struct Sums {
    values: Vec<f64>,
    is_begun: Vec<bool>,
    /// Its first `count` are the nodes that are begun.
    order: Vec<u32>,
    count: usize,
}

impl Sums {
    fn new(nodes: usize) -> Self {
        Self { values: vec![0.0; nodes], is_begun: vec![false; nodes], order: vec![0; nodes + 1], count: 0 }
    }

    /// Adds a multiple of a row. It has no branch but the loop's.
    #[inline(always)]
    fn add(&mut self, factor: f64, row: &[Entry]) {
        let mut count = self.count;
        for entry in row {
            self.order[count] = entry.node;
            count += usize::from(!self.is_begun[entry.node()]);
            self.is_begun[entry.node()] = true;
            self.values[entry.node()] += factor * entry.value;
        }
        self.count = count;
    }

    #[inline(always)]
    fn drain(&mut self, mut take: impl FnMut(Entry)) {
        for &node in &self.order[..self.count] {
            self.is_begun[node as usize] = false;
            take(Entry { node, value: std::mem::take(&mut self.values[node as usize]) });
        }
        self.count = 0;
    }
}

/// A level with its ways to the next one. The interpolation has rows for the ghosts, and for their neighbours.
pub struct Product<'a> {
    pub network: &'a Network,
    pub interpolation: &'a SparseRows,
    pub restriction: &'a SparseRows,
}

impl Product<'_> {
    /// The link between nodes with bases φ and ψ is −ψᵀ A φ. One that comes to zero is still listed, so that its
    /// two ends agree however they round. The counts are of the nodes that are known on each level.
    pub fn links(&self, team: &Team, owned: usize, [fine, coarse]: [usize; 2]) -> Result<SparseRows> {
        let network = self.network;
        let new_sums = || (Sums::new(fine), Sums::new(coarse));
        SparseRows::build(team, owned, new_sums, |node, (drawn, linked), links| {
            for weight in self.restriction.row(node) {
                let row = network.links.row(weight.node());
                let diagonal = row.iter().fold(network.leaks[weight.node()], |sum, link| sum + link.value);
                drawn.add(weight.value, row);
                drawn.add(weight.value, &[Entry { node: weight.node, value: -diagonal }]);
            }
            drawn.drain(|heat| linked.add(heat.value, self.interpolation.row(heat.node())));
            linked.drain(|link| {
                if link.node() != node {
                    links.push(link);
                }
            });
        })
    }

    /// A leak is φᵀ A (P 1), and not the diagonal less the links: that would lose a weak one in rounding. Collective.
    pub fn leaks(&self, comm: &Comm, team: &Team, owned: usize) -> Vec<f64> {
        let network = self.network;
        let mut constant = vec![0.0; network.halo.len];
        self.interpolation.update(team, &mut constant, |_, weights, sum| {
            *sum = weights.iter().map(|weight| weight.value).sum();
        });
        let mut lost = vec![0.0; network.halo.len];
        network.links.update(team, &mut lost[..network.owned()], |node, row, lost| {
            *lost = network.product(node, row, &constant);
        });
        network.halo.exchange(comm, &mut lost);
        let mut leaks = vec![0.0; owned];
        self.restriction.update(team, &mut leaks, |_, weights, leak| *leak = weighted_sum(weights, &lost));
        leaks
    }
}
