//! The operator of a sparse level, and its smoother.

use crate::backend::cpu::Cpu;
use crate::backend::network::{Equations, Network, Nonzero, Relaxation, STRONG};
use crate::process::team::Team;

impl Network<Cpu> {
    /// The links to the nodes that a node follows.
    #[inline(always)]
    pub(super) fn strong_links(&self, node: usize) -> &[Nonzero] {
        &self.equations.links.row(node)[..self.strong[node] as usize]
    }
}

pub fn arrange(team: &Team, mut equations: Equations<Cpu>) -> Network<Cpu> {
    let Equations { links, leaks, census } = &mut equations;
    let mut strong = links.bring_forward(team, |row| {
        let strongest = row.iter().fold(0.0, |most, link| if link.value > most { link.value } else { most });
        (STRONG * strongest).max(f64::MIN_POSITIVE)
    });
    strong.resize(census.known, 0);

    let mut inverses = vec![0.0; census.owned];
    links.update(team, &mut inverses, |node, row, inverse| {
        let size = row.iter().fold(leaks[node], |size, link| size + (link.value + link.value.abs()));
        *inverse = if size > 0.0 { 1.0 / size } else { 0.0 };
    });
    Network { equations, strong, inverses }
}

/// (A x) at a node, whose links are `row`.
#[inline(always)]
fn product(leaks: &[f64], node: usize, row: &[Nonzero], x: &[f64]) -> f64 {
    let own = x[node];
    row.iter().fold(leaks[node] * own, |sum, link| sum + link.value * (own - x[link.node()]))
}

pub fn relax(team: &Team, network: &Network<Cpu>, relaxation: Relaxation<Cpu>, out: &mut [f64]) {
    let Equations { links, leaks, census } = &network.equations;
    let inverses = &network.inverses;
    let out = &mut out[..census.owned];
    match relaxation {
        Relaxation::Product { x } => links.update(team, out, |node, row, out| {
            *out = product(leaks, node, row, x);
        }),
        Relaxation::Residual { b, x } => links.update(team, out, |node, row, out| {
            *out = b[node] - product(leaks, node, row, x);
        }),
        Relaxation::Smooth { weight, b, x } => links.update(team, out, |node, row, out| {
            *out = x[node] + weight * inverses[node] * (b[node] - product(leaks, node, row, x));
        }),
        Relaxation::FromZero { weight, b } => links.update(team, out, |node, _, out| {
            *out = weight * inverses[node] * b[node];
        }),
    }
}
