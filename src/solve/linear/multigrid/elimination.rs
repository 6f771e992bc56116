//! Banded Gaussian elimination, by the star–mesh transformation.
//!
//! Removing a node links its neighbours to each other and hands them its leak. No pivot is found by
//! subtraction, so the last one stays accurate even when the plate is all but insulated.

use bytemuck::{Pod, Zeroable};

/// A link between two different nodes, which are numbered in the order of elimination.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Conductor {
    /// The earlier first.
    pub ends: [usize; 2],
    pub link: f64,
}

pub struct Elimination {
    band: usize,
    /// Each node's links to the `band` nodes after it, when its turn came.
    links: Vec<f64>,
    /// One over each pivot; zero for a node that is not solved for.
    inverses: Vec<f64>,
}

impl Elimination {
    /// With one of `leaks` for each node.
    pub fn new(conductors: &[Conductor], mut leaks: Vec<f64>) -> Self {
        let nodes = leaks.len();
        let band =
            conductors.iter().map(|conductor| conductor.ends[1] - conductor.ends[0]).max().unwrap_or(1);
        let mut links = vec![0.0; (nodes + band) * band];
        for &Conductor { ends: [earlier, later], link } in conductors {
            links[earlier * band + (later - earlier - 1)] += link;
        }
        leaks.resize(nodes + band, 0.0);

        let eliminate = |node: usize| {
            let (star, later) = links[node * band..].split_at_mut(band);
            let pivot = leaks[node] + star.iter().sum::<f64>();
            let inverse = if pivot > 0.0 { 1.0 / pivot } else { 0.0 };
            for (k, mesh) in later.chunks_exact_mut(band).take(band).enumerate() {
                if star[k] == 0.0 {
                    continue;
                }
                let share = star[k] * inverse;
                leaks[node + 1 + k] += share * leaks[node];
                for (link, other) in mesh.iter_mut().zip(&star[k + 1..]) {
                    *link += share * other;
                }
            }
            inverse
        };
        let inverses = (0..nodes).map(eliminate).collect();
        Self { band, links, inverses }
    }

    /// A⁻¹ b, in place of b.
    pub fn solve(&self, mut x: Vec<f64>) -> Vec<f64> {
        let nodes = self.inverses.len();
        x.resize(nodes + self.band, 0.0);
        let stars = || self.links.chunks_exact(self.band).zip(&self.inverses).enumerate();
        for (node, (star, inverse)) in stars() {
            let share = x[node] * inverse;
            for (load, link) in x[node + 1..].iter_mut().zip(star) {
                *load += link * share;
            }
        }
        for (node, (star, inverse)) in stars().rev() {
            let pull: f64 = star.iter().zip(&x[node + 1..]).rev().map(|(link, x)| link * x).sum();
            x[node] = (x[node] + pull) * inverse;
        }
        x.truncate(nodes);
        x
    }
}
