//! The interpolation P from the nodes that are kept, and the restriction Pᵀ.

use super::network::{Network, Strength};
use super::table::{Entry, SparseRows};
use crate::error::Result;
use crate::process::team::Team;

/// Stands for the number, on the next level, of a node that is dropped.
pub const DROPPED: u32 = u32::MAX;

/// What one thread needs to weigh a node's sources: the kept nodes that it follows.
struct Scales {
    /// For each node, its place among the `pulls` if it is a source, and else zero.
    places: Vec<u32>,
    /// Toward each source, after one that takes whatever goes elsewhere.
    pulls: Vec<f64>,
}

impl Scales {
    /// Shares a link to a dropped node among the sources, as that node's `onward` links to them are.
    #[inline(always)]
    fn pass_on(&mut self, link: f64, onward: &[Entry]) {
        let toward_source = |next: &Entry| f64::from(self.places[next.node()] != 0) * next.value;
        let total: f64 = onward.iter().map(toward_source).sum();
        if total > 0.0 {
            let share = link / total;
            for next in onward {
                self.pulls[self.places[next.node()] as usize] += share * next.value;
            }
        }
    }
}

/// The rows of P for the owned nodes, given the `numbers` that all nodes have on the next level.
///
/// A dropped node balances its strong links and its leak. Across any other link it is taken to see no difference.
/// So no weight is negative, and without a leak they add up to one.
pub fn interpolation(team: &Team, strength: &Strength, numbers: &[u32], known: usize) -> Result<SparseRows> {
    let network = strength.network;
    let new_scales = || Scales { places: vec![0; known], pulls: Vec::new() };
    SparseRows::build(team, network.owned(), new_scales, |node, scales, weights| {
        if numbers[node] != DROPPED {
            return weights.push(Entry { node: numbers[node], value: 1.0 });
        }
        let links = strength.links(node);
        let sources = || links.iter().filter(|link| numbers[link.node()] != DROPPED);
        scales.pulls.clear();
        scales.pulls.push(0.0);
        for source in sources() {
            scales.places[source.node()] = scales.pulls.len() as u32;
            scales.pulls.push(source.value);
        }
        for link in links.iter().filter(|link| numbers[link.node()] == DROPPED) {
            scales.pass_on(link.value, strength.links(link.node()));
        }
        let total = scales.pulls[1..].iter().sum::<f64>() + network.leaks[node].max(0.0);
        for (source, pull) in sources().zip(&scales.pulls[1..]) {
            scales.places[source.node()] = 0;
            weights.push(Entry { node: numbers[source.node()], value: pull / total });
        }
    })
}

/// The rows of Pᵀ for the owned nodes that are `kept`. The `interpolation` has the ghosts' rows too.
pub fn restriction(
    team: &Team,
    network: &Network,
    interpolation: &SparseRows,
    kept: &[u32],
) -> Result<SparseRows> {
    SparseRows::build(
        team,
        kept.len(),
        || (),
        |coarse, (), weights| {
            weights.push(Entry { node: kept[coarse], value: 1.0 });
            for link in network.links.row(kept[coarse] as usize) {
                if let Some(weight) =
                    interpolation.row(link.node()).iter().find(|weight| weight.node() == coarse)
                {
                    weights.push(Entry { node: link.node, value: weight.value });
                }
            }
        },
    )
}
