//! The multifrontal factorisation A = (I − S) D (I − S)ᵀ, by the star–mesh transformation.
//!
//! With links g and leaks λ, eliminating node k gives, for all later i and j,
//!
//! ```text
//! dₖ = λₖ + Σᵢ gᵢₖ,    sᵢₖ = gᵢₖ / dₖ,    gᵢⱼ ← gᵢⱼ + sᵢₖ dₖ sⱼₖ,    λᵢ ← λᵢ + sᵢₖ λₖ.
//! ```
//!
//! No diagonal entry is kept, and no pivot d is found by subtraction, so the last one stays accurate even when
//! the plate is all but insulated. The s are called shares.

use std::sync::Arc;

use pulp::{Arch, Simd, WithSimd};

use super::dissection::Ordering;
use super::front::{Front, inverse_of};
use super::symbolic::{Edge, NONE, PAIRS, Symbolic};
use super::tile::{Quad, SIDE, Tile, dispatch, total};

/// A red node's column of the factors.
#[derive(Clone, Copy)]
pub struct StarColumn {
    pub shares: Quad,
    pub inverse: f64,
}

pub struct Factors {
    pub arch: Arch,
    pub symbolic: Arc<Symbolic>,
    pub stars: Vec<StarColumn>,
    /// The panels of each supernode in turn: T = (I − Sₚₚ)⁻¹ for the tile on the diagonal, and Sᵢₚ T below it.
    pub tiles: Vec<Tile>,
    /// 1 / d, by position.
    pub inverses: Vec<Quad>,
}

impl Factors {
    /// With one of `links` for each edge that was analysed, and one of `leaks` for each node.
    pub fn new(arch: Arch, symbolic: Arc<Symbolic>, links: Vec<f64>, leaks: Vec<f64>) -> Self {
        dispatch(arch, Factorisation { arch, symbolic, links, leaks })
    }

    /// Of a network of a few hundred nodes at most, as one dense front.
    pub fn dense(edges: &[Edge], links: Vec<f64>, leaks: Vec<f64>) -> Self {
        let symbolic = Symbolic::new(leaks.len(), edges, Ordering::dense(leaks.len()));
        Self::new(Arch::new(), Arc::new(symbolic), links, leaks)
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        self.symbolic.bytes()
            + size_of_val(&*self.stars)
            + size_of_val(&*self.tiles)
            + size_of_val(&*self.inverses)
    }
}

struct Factorisation {
    arch: Arch,
    symbolic: Arc<Symbolic>,
    links: Vec<f64>,
    leaks: Vec<f64>,
}

impl WithSimd for Factorisation {
    type Output = Factors;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { arch, symbolic, mut links, leaks: mut node_leaks } = self;
        for ground in &symbolic.grounds {
            node_leaks[ground.target as usize] += links[ground.link as usize];
        }
        let mut leaks = vec![[0.0; SIDE]; symbolic.quads()];
        for (leak, &node) in leaks.as_flattened_mut().iter_mut().zip(&symbolic.order) {
            *leak = node_leaks[node as usize];
        }
        let stars = eliminate_stars(&symbolic, &node_leaks, &mut links, leaks.as_flattened_mut());
        let (tiles, inverses) = eliminate_supernodes(simd, &symbolic, &links, &mut leaks);
        Factors { arch, symbolic, stars, tiles, inverses }
    }
}

/// Appends to `links` those that the red nodes leave, and adds to the `leaks` by position.
#[inline(always)]
fn eliminate_stars(
    symbolic: &Symbolic,
    node_leaks: &[f64],
    links: &mut Vec<f64>,
    leaks: &mut [f64],
) -> Vec<StarColumn> {
    let mut columns = Vec::with_capacity(symbolic.stars.len());
    links.reserve_exact(PAIRS.len() * symbolic.stars.len());
    for (star, arms) in symbolic.stars.iter().zip(&symbolic.arms) {
        let arms = arms.map(|link| if link == NONE { 0.0 } else { links[link as usize] });
        let own_leak = node_leaks[star.node as usize];
        let inverse = inverse_of(own_leak + total(arms));
        let shares = arms.map(|link| link * inverse);
        for (neighbour, share) in star.neighbours.into_iter().zip(shares) {
            let leak = &mut leaks[neighbour as usize];
            *leak = share.mul_add(own_leak, *leak);
        }
        for [a, b] in PAIRS {
            links.push(shares[a] * arms[b]);
        }
        columns.push(StarColumn { shares, inverse });
    }
    columns
}

/// Returns the `tiles` and `inverses` of the factors.
#[inline(always)]
fn eliminate_supernodes<S: Simd>(
    simd: S,
    symbolic: &Symbolic,
    links: &[f64],
    leaks: &mut [Quad],
) -> (Vec<Tile>, Vec<Quad>) {
    let mut inverses = Vec::with_capacity(symbolic.quads() - 1);
    let mut tiles = Vec::with_capacity(symbolic.tiles());
    let mut updates: Vec<Vec<f64>> = vec![Vec::new(); symbolic.supernodes.len()];
    let mut front = Front::default();
    let mut first = 0;
    for (index, (supernode, assembly)) in symbolic.supernodes.iter().zip(&symbolic.assemblies).enumerate() {
        let panels = supernode.panels as usize;
        front.reset(supernode.height(), &leaks[first..first + panels]);
        let numbers: &mut [f64] = bytemuck::cast_slice_mut(&mut front.tiles);
        for entry in &symbolic.entries[assembly.entries.clone()] {
            numbers[entry.target as usize] += links[entry.link as usize];
        }
        for child in symbolic.children(index) {
            let rows = &symbolic.parent_rows[symbolic.assemblies[child].boundary.clone()];
            front.extend_add(&std::mem::take(&mut updates[child]), rows);
        }

        for panel in 0..supernode.height() {
            front.update_panel(simd, panel);
            if panel < panels {
                inverses.push(front.eliminate_panel(simd, panel));
                front.append_panel(simd, panel, &mut tiles);
            }
        }

        updates[index] = bytemuck::cast_slice(&front.tiles[supernode.tiles()..]).to_vec();
        let boundary = symbolic.boundaries[assembly.boundary.clone()].as_flattened();
        for (&position, gain) in boundary.iter().zip(front.leaks[panels..].as_flattened()) {
            leaks.as_flattened_mut()[position as usize] += gain;
        }
        first += panels;
    }
    (tiles, inverses)
}
