//! The interpolation P from the nodes that are kept, and the restriction Pᵀ.

use super::rows::SparseRows;
use crate::backend::cpu::Cpu;
use crate::backend::network::{ABSENT, Network, Nonzero, Subset};
use crate::error::Result;
use crate::process::team::Team;

/// What one thread needs to weigh a node's sources: the kept nodes that it follows.
struct Weighing {
    /// For each node, its place among the `pulls` if it is a source, and else zero.
    places: Vec<u32>,
    /// Toward each source, after one that takes whatever goes elsewhere.
    pulls: Vec<f64>,
}

impl Weighing {
    /// Shares a link to a dropped node among the sources, as that node's `onward` links to them are.
    #[inline(always)]
    fn pass_on(&mut self, link: f64, onward: &[Nonzero]) {
        let toward_source = |next: &Nonzero| f64::from(self.places[next.node()] != 0) * next.value;
        let total: f64 = onward.iter().map(toward_source).sum();
        if total > 0.0 {
            let share = link / total;
            for next in onward {
                self.pulls[self.places[next.node()] as usize] += share * next.value;
            }
        }
    }
}

pub fn interpolation(team: &Team, network: &Network<Cpu>, kept: &Subset<Cpu>) -> Result<SparseRows> {
    let equations = &network.equations;
    let numbers = &kept.numbers;
    let new_weighing = || Weighing { places: vec![0; equations.links.width], pulls: Vec::new() };
    SparseRows::build(
        team,
        equations.census.owned,
        kept.census.known,
        new_weighing,
        |node, weighing, weights| {
            if numbers[node] != ABSENT {
                return weights.push(Nonzero { node: numbers[node], value: 1.0 });
            }
            let links = network.strong_links(node);
            let sources = || links.iter().filter(|link| numbers[link.node()] != ABSENT);
            weighing.pulls.clear();
            weighing.pulls.push(0.0);
            for source in sources() {
                weighing.places[source.node()] = weighing.pulls.len() as u32;
                weighing.pulls.push(source.value);
            }
            for link in links.iter().filter(|link| numbers[link.node()] == ABSENT) {
                weighing.pass_on(link.value, network.strong_links(link.node()));
            }
            let total = weighing.pulls[1..].iter().sum::<f64>() + equations.leaks[node].max(0.0);
            for (source, pull) in sources().zip(&weighing.pulls[1..]) {
                weighing.places[source.node()] = 0;
                weights.push(Nonzero { node: numbers[source.node()], value: pull / total });
            }
        },
    )
}

pub fn restriction(
    team: &Team,
    network: &Network<Cpu>,
    kept: &Subset<Cpu>,
    interpolation: &SparseRows,
) -> Result<SparseRows> {
    let equations = &network.equations;
    let list_weights = |coarse: usize, _: &mut (), weights: &mut Vec<Nonzero>| {
        let node = kept.members[coarse];
        weights.push(Nonzero { node, value: 1.0 });
        for link in equations.links.row(node as usize) {
            if let Some(weight) = interpolation.row(link.node()).iter().find(|weight| weight.node() == coarse)
            {
                weights.push(Nonzero { node: link.node, value: weight.value });
            }
        }
    };
    SparseRows::build(team, kept.census.owned, equations.census.known, || (), list_weights)
}
