//! Levels that follow the connections: classical algebraic multigrid, below the last grid that halving serves.
//!
//! They live on the device, and are shared among the ranks as the grid's rows are. No choice and no sum depends on
//! how they are shared. Each function takes the `level` of that grid, for its device and its ranks.

mod bottom;
mod coarsen;
mod halo;
mod nodes;

use self::bottom::Bottom;
use self::coarsen::Tier;
use crate::backend::Backend;
use crate::backend::matrix::Matrix;
use crate::backend::network::{Census, Relaxation, Subset};
use crate::error::{Error, Result};
use crate::level::Level;
use crate::memory::shortfall;
use crate::process::team::Team;

/// A level with no more nodes than this is solved directly, by every rank.
const FEW: u64 = 200;
/// What all the levels take at their peak, for each node of the first.
const NODE_BYTES: f64 = 460.0;
/// The reciprocal roots of Chebyshev's polynomials on [1/4, 1]: for the first level, where a second sweep does not
/// pay, and for the others.
const FIRST_WEIGHTS: &[f64] = &[1.6];
const WEIGHTS: &[f64] = &[1.123_387_183_001_103, 2.779_051_841_389_141];

/// The right-hand side at a level's owned nodes, and the solution there and at its ghosts.
struct TierVectors<B: Backend> {
    b: B::List<f64>,
    x: B::List<f64>,
    spare: B::List<f64>,
}

impl<B: Backend> TierVectors<B> {
    fn new(backend: &B, census: Census) -> Self {
        Self {
            b: backend.list(census.owned),
            x: backend.list(census.known),
            spare: backend.list(census.known),
        }
    }
}

pub struct Sparse<B: Backend> {
    /// The grid's nodes that the first level has.
    free: Subset<B>,
    tiers: Vec<Tier<B>>,
    bottom: Bottom,
    /// For each tier, and then the bottom.
    vectors: Vec<TierVectors<B>>,
}

/// Refuses levels that the host has no room for. A GPU refuses for itself. Collective.
fn check_room<B: Backend>(level: &Level<B>) -> Result<()> {
    let nodes = level.shape.columns.len * level.shape.rows.len();
    let bytes = if B::IS_ON_HOST { NODE_BYTES * nodes as f64 } else { 0.0 };
    level.comm.agree(match shortfall(&level.comm, bytes, 1.0) {
        Some(shortfall) => Err(Error::Machine(format!("strands this fine need a further {shortfall}"))),
        None => Ok(()),
    })
}

fn smooth<B: Backend>(level: &Level<B>, tier: &Tier<B>, weights: &[f64], own: &mut TierVectors<B>) {
    let TierVectors { b, x, spare } = own;
    for &weight in weights {
        tier.halo.exchange(level, x);
        level.backend.relax(&tier.network, Relaxation::Smooth { weight, b, x }, spare);
        std::mem::swap(x, spare);
    }
}

impl<B: Backend> Sparse<B> {
    /// From a grid's matrix. Collective.
    pub fn new(team: &Team, level: &Level<B>, matrix: &Matrix<B>) -> Result<Self> {
        let Level { backend, comm, .. } = level;
        check_room(level)?;
        let (mut next, free) = coarsen::from_grid(level, matrix)?;
        let mut tiers = Vec::new();
        while comm.count(next.equations.census.owned as u64) > FEW {
            comm.agree(team.keep_going())?;
            let (tier, coarser) = Tier::new(level, next)?;
            tiers.push(tier);
            next = coarser;
        }
        let bottom = Bottom::new(level, &next);
        let equations = tiers.iter().map(|tier| &tier.network.equations).chain([&next.equations]);
        let vectors = equations.map(|equations| TierVectors::new(&**backend, equations.census)).collect();
        comm.agree(backend.health())?;
        Ok(Self { free, tiers, bottom, vectors })
    }

    /// x ≈ A⁻¹ b on the grid that it was made from, by one V-cycle. Collective.
    pub fn solve_on(&mut self, level: &Level<B>, b: &B::Field, x: &mut B::Field) {
        level.backend.list_free(&self.free, b, &mut self.vectors[0].b);
        cycle(level, &self.tiers, &self.bottom, &mut self.vectors, FIRST_WEIGHTS);
        level.backend.unlist_free(&self.free, &self.vectors[0].x, x);
    }
}

/// x ≈ A⁻¹ b on the first of some levels, which it smooths with these `weights`.
fn cycle<B: Backend>(
    level: &Level<B>,
    tiers: &[Tier<B>],
    bottom: &Bottom,
    vectors: &mut [TierVectors<B>],
    weights: &[f64],
) {
    let backend = &level.backend;
    let (own, coarser) = vectors.split_first_mut().expect("each level has vectors");
    let [tier, tiers @ ..] = tiers else {
        return bottom.solve(level, &own.b, &mut own.x);
    };
    backend.relax(&tier.network, Relaxation::FromZero { weight: weights[0], b: &own.b }, &mut own.x);
    smooth(level, tier, &weights[1..], own);
    tier.halo.exchange(level, &mut own.x);
    backend.relax(&tier.network, Relaxation::Residual { b: &own.b, x: &own.x }, &mut own.spare);
    tier.halo.exchange(level, &mut own.spare);
    backend.multiply(&tier.transfers.restriction, &own.spare, &mut coarser[0].b);

    cycle(level, tiers, bottom, coarser, WEIGHTS);

    let coarse_halo = tiers.first().map_or(&bottom.halo, |next| &next.halo);
    coarse_halo.exchange(level, &mut coarser[0].x);
    backend.multiply_add(&tier.transfers.interpolation, &coarser[0].x, &mut own.x);
    smooth(level, tier, weights, own);
}
