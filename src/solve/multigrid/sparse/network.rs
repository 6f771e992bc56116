//! The operator of a sparse level: (A u)ᵢ = leakᵢ · uᵢ + Σⱼ linkᵢⱼ · (uᵢ − uⱼ), among any nodes.

use super::nodes::{Halo, Nodes};
use super::table::{Entry, SparseRows};
use crate::comm::Comm;
use crate::process::team::Team;

/// A link is strong if it is this share of its node's strongest.
const STRONG: f64 = 0.25;

pub struct Network {
    /// Of the owned nodes, and then of the halo's ghosts. If one node lists another, that one lists it too.
    pub links: SparseRows,
    /// Of the same nodes.
    pub leaks: Vec<f64>,
    /// 1 / Σⱼ |aᵢⱼ|, for each owned node.
    inverses: Vec<f64>,
    /// The ghosts that the owned nodes are linked to.
    pub halo: Halo,
}

/// How many of each node's links, which come first in its row, are strong.
pub struct Strength<'a> {
    pub network: &'a Network,
    pub counts: &'a [u32],
}

impl Strength<'_> {
    /// The links to the nodes that a node follows.
    #[inline(always)]
    pub fn links(&self, node: usize) -> &[Entry] {
        &self.network.links.row(node)[..self.counts[node] as usize]
    }
}

impl Network {
    /// From the owned nodes' links and leaks. It also gives the counts of a `Strength`.
    /// The ghosts' neighbours are added to the `nodes`. Collective.
    pub fn new(
        comm: &Comm,
        team: &Team,
        nodes: &mut Nodes,
        mut links: SparseRows,
        mut leaks: Vec<f64>,
    ) -> (Self, Vec<u32>) {
        let mut counts = links.bring_forward(team, |row| {
            let strongest =
                row.iter().fold(0.0, |most, link| if link.value > most { link.value } else { most });
            (STRONG * strongest).max(f64::MIN_POSITIVE)
        });
        let mut inverses = vec![0.0; nodes.owned];
        links.update(team, &mut inverses, |node, row, inverse| {
            let size = row.iter().fold(leaks[node], |size, link| size + (link.value + link.value.abs()));
            *inverse = if size > 0.0 { 1.0 / size } else { 0.0 };
        });

        let halo = Halo::new(comm, nodes);
        leaks.resize(halo.len, 0.0);
        halo.exchange(comm, &mut leaks);
        counts.resize(halo.len, 0);
        for (ghost, count) in halo.fetch(comm, |node| counts[node].into()) {
            counts[ghost] = count as u32;
        }
        halo.extend(comm, &mut links, nodes);
        (Self { links, leaks, inverses, halo }, counts)
    }

    pub fn owned(&self) -> usize {
        self.inverses.len()
    }

    /// (A x) at a node, whose links are `row`.
    #[inline(always)]
    pub fn product(&self, node: usize, row: &[Entry], x: &[f64]) -> f64 {
        let own = x[node];
        row.iter().fold(self.leaks[node] * own, |sum, link| sum + link.value * (own - x[link.node()]))
    }

    /// `out` ← b − A x.
    pub fn residual(&self, team: &Team, b: &[f64], x: &[f64], out: &mut [f64]) {
        self.links.update(team, &mut out[..self.owned()], |node, row, out| {
            *out = b[node] - self.product(node, row, x);
        });
    }

    /// `out` ← x + ω M⁻¹ (b − A x).
    pub fn smooth(&self, team: &Team, weight: f64, b: &[f64], x: &[f64], out: &mut [f64]) {
        self.links.update(team, &mut out[..self.owned()], |node, row, out| {
            *out = x[node] + weight * self.inverses[node] * (b[node] - self.product(node, row, x));
        });
    }

    /// The same where x is zero.
    pub fn smooth_zero(&self, team: &Team, weight: f64, b: &[f64], out: &mut [f64]) {
        self.links.update(team, &mut out[..self.owned()], |node, _, out| {
            *out = weight * self.inverses[node] * b[node];
        });
    }
}
