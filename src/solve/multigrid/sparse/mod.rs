//! Levels that follow the connections: classical algebraic multigrid, below the last grid that halving serves.
//!
//! They live on the host, whatever the device, and are shared among the ranks as the grid's rows are.
//! No choice and no sum depends on how they are shared.

mod galerkin;
mod grid;
mod network;
mod nodes;
mod pool;
mod selection;
mod table;
mod transfer;

use std::ops::Range;

use self::galerkin::Product;
use self::grid::Equations;
use self::network::{Network, Strength};
use self::nodes::Halo;
use self::table::{BLOCK, SparseRows, weighted_sum};
use super::elimination::{Edge, Elimination};
use crate::backend::matrix::Matrix;
use crate::backend::{Backend, Buffer};
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::level::Level;
use crate::memory::shortfall;
use crate::process::team::Team;

/// A level with no more nodes than this is solved directly, by every rank.
const FEW: u64 = 200;
/// What all the levels and the slab take at their peak, for each node of the first.
const NODE_BYTES: f64 = 460.0;
/// The reciprocal roots of Chebyshev's polynomials on [1/4, 1]: for the first level, where a second sweep does not
/// pay, and for the others.
const FIRST_WEIGHTS: &[f64] = &[1.6];
const WEIGHTS: &[f64] = &[1.123_387_183_001_103, 2.779_051_841_389_141];

/// One level, with its way to the next.
struct Tier {
    network: Network,
    interpolation: SparseRows,
    restriction: SparseRows,
    weights: &'static [f64],
    /// Has room for the ghosts, as `x` does.
    spare: Vec<f64>,
}

/// The right-hand side at a level's owned nodes, and the solution there and at its ghosts.
struct Vectors {
    b: Vec<f64>,
    x: Vec<f64>,
}

/// The last level.
struct Bottom {
    elimination: Elimination,
    halo: Halo,
    /// This rank's nodes among all.
    owned: Range<usize>,
}

pub struct Sparse {
    /// Where each node of the first level lies in the grid's slab.
    places: Vec<u32>,
    /// The slab, on its way from and to the device.
    slab: Buffer,
    tiers: Vec<Tier>,
    bottom: Bottom,
    /// For each tier, and then the bottom.
    vectors: Vec<Vectors>,
}

impl Tier {
    /// The tier of some equations, and the equations of the next. Collective.
    fn new(
        comm: &Comm,
        team: &Team,
        equations: Equations,
        weights: &'static [f64],
    ) -> Result<(Self, Equations)> {
        let Equations { mut nodes, links, leaks } = equations;
        let (network, counts) = Network::new(comm, team, &mut nodes, links, leaks);
        let strength = Strength { network: &network, counts: &counts };
        let is_kept = selection::select(comm, team, &nodes, &strength)?;

        let kept: Vec<u32> = (0..nodes.owned as u32).filter(|&node| is_kept[node as usize]).collect();
        let mut coarse = nodes.subset(&kept);
        let mut numbers = vec![transfer::DROPPED; is_kept.len()];
        for (number, &node) in kept.iter().enumerate() {
            numbers[node as usize] = number as u32;
        }
        for ghost in (nodes.owned..is_kept.len()).filter(|&ghost| is_kept[ghost]) {
            numbers[ghost] = coarse.number(nodes.keys[ghost]);
        }

        let mut interpolation =
            comm.agree(transfer::interpolation(team, &strength, &numbers, nodes.known()))?;
        Halo::new(comm, &nodes).extend(comm, &mut interpolation, &mut coarse);
        let restriction = comm.agree(transfer::restriction(team, &network, &interpolation, &kept))?;
        let product = Product { network: &network, interpolation: &interpolation, restriction: &restriction };
        let links = comm.agree(product.links(team, kept.len(), [nodes.known(), coarse.known()]))?;
        let leaks = product.leaks(comm, team, kept.len());
        let spare = vec![0.0; network.halo.len];
        let tier = Self { network, interpolation, restriction, spare, weights };
        Ok((tier, Equations { nodes: coarse, links, leaks }))
    }

    fn smooth(&mut self, comm: &Comm, team: &Team, weight: f64, Vectors { b, x }: &mut Vectors) {
        self.network.halo.exchange(comm, x);
        self.network.smooth(team, weight, b, x, &mut self.spare);
        std::mem::swap(x, &mut self.spare);
    }

    /// Smooths from zero, and restricts the residual.
    fn descend(&mut self, comm: &Comm, team: &Team, own: &mut Vectors, coarse_b: &mut [f64]) {
        let weights = self.weights;
        self.network.smooth_zero(team, weights[0], &own.b, &mut own.x);
        for &weight in &weights[1..] {
            self.smooth(comm, team, weight, own);
        }
        self.network.halo.exchange(comm, &mut own.x);
        self.network.residual(team, &own.b, &own.x, &mut self.spare);
        self.network.halo.exchange(comm, &mut self.spare);
        self.restriction.update(team, coarse_b, |_, weights, b| *b = weighted_sum(weights, &self.spare));
    }

    /// Adds the next level's correction, and smooths again.
    fn ascend(&mut self, comm: &Comm, team: &Team, own: &mut Vectors, coarse_x: &[f64]) {
        let owned = &mut own.x[..self.network.owned()];
        self.interpolation.update(team, owned, |_, weights, x| *x += weighted_sum(weights, coarse_x));
        for &weight in self.weights {
            self.smooth(comm, team, weight, own);
        }
    }
}

impl Bottom {
    /// Every rank gathers all of the equations. Collective.
    fn new(comm: &Comm, Equations { nodes, links, leaks }: &Equations) -> Self {
        let mine = &nodes.keys[..nodes.owned];
        let keys = comm.concatenate(mine);
        let turn = |key: u64| keys.partition_point(|&other| other < key);
        let mut edges = Vec::new();
        for (node, &key) in mine.iter().enumerate() {
            for link in links.row(node).iter().filter(|link| nodes.keys[link.node()] > key) {
                edges.push(Edge { ends: [turn(key), turn(nodes.keys[link.node()])], link: link.value });
            }
        }
        let first = mine.first().map_or(0, |&key| turn(key));
        Self {
            elimination: Elimination::new(&comm.concatenate(&edges), comm.concatenate(leaks)),
            halo: Halo::new(comm, nodes),
            owned: first..first + mine.len(),
        }
    }

    fn solve(&self, comm: &Comm, Vectors { b, x }: &mut Vectors) {
        let solution = self.elimination.solve(comm.concatenate(b));
        x[..b.len()].copy_from_slice(&solution[self.owned.clone()]);
    }
}

impl Sparse {
    /// From a grid's matrix. Collective.
    pub fn new<B: Backend>(team: &Team, level: &Level<B>, matrix: &Matrix<B>) -> Result<Self> {
        let comm = &*level.comm;
        let bytes = NODE_BYTES * (level.shape.columns.len * level.shape.rows.len()) as f64;
        comm.agree(match shortfall(comm, bytes, 1.0) {
            Some(shortfall) => Err(Error::Machine(format!("strands this fine need a further {shortfall}"))),
            None => Ok(()),
        })?;
        let (mut equations, places) = comm.agree(grid::equations(team, level, matrix))?;
        let mut tiers = Vec::new();
        while comm.count(equations.nodes.owned as u64) > FEW {
            let weights = if tiers.is_empty() { FIRST_WEIGHTS } else { WEIGHTS };
            let (tier, coarser) = Tier::new(comm, team, equations, weights)?;
            tiers.push(tier);
            equations = coarser;
        }
        let bottom = Bottom::new(comm, &equations);
        let zeros = |owned: usize, halo: &Halo| Vectors { b: vec![0.0; owned], x: vec![0.0; halo.len] };
        let mut vectors: Vec<Vectors> =
            tiers.iter().map(|tier| zeros(tier.network.owned(), &tier.network.halo)).collect();
        vectors.push(zeros(bottom.owned.len(), &bottom.halo));
        let slab = level.backend.buffer(level.shape.columns.len * level.shape.rows.len());
        Ok(Self { places, slab, tiers, bottom, vectors })
    }

    /// x ≈ A⁻¹ b on the grid that it was made from, by one V-cycle. Collective.
    pub fn solve_on<B: Backend>(&mut self, team: &Team, level: &Level<B>, b: &B::Field, x: &mut B::Field) {
        let rows = &level.shape.rows;
        level.backend.read(b, rows.clone(), &mut self.slab);
        let slab = &self.slab[..];
        team.map(self.vectors[0].b.chunks_mut(BLOCK).zip(self.places.chunks(BLOCK)), |(values, places)| {
            values.iter_mut().zip(places).for_each(|(value, &place)| *value = slab[place as usize]);
        });

        self.cycle(&level.comm, team);

        let places = &self.places;
        let solution = &self.vectors[0].x;
        team.map(self.slab.chunks_mut(BLOCK).zip((0..).step_by(BLOCK)), |(part, start)| {
            part.fill(0.0);
            let first = places.partition_point(|&place| (place as usize) < start);
            for (&place, &value) in places[first..].iter().zip(&solution[first..]) {
                let Some(entry) = part.get_mut(place as usize - start) else { break };
                *entry = value;
            }
        });
        level.backend.write(x, rows.clone(), &self.slab);
    }

    fn cycle(&mut self, comm: &Comm, team: &Team) {
        for (depth, tier) in self.tiers.iter_mut().enumerate() {
            let (own, coarser) = self.vectors.split_at_mut(depth + 1);
            tier.descend(comm, team, &mut own[depth], &mut coarser[0].b);
        }
        self.bottom.solve(comm, &mut self.vectors[self.tiers.len()]);
        let mut halo = &self.bottom.halo;
        for (depth, tier) in self.tiers.iter_mut().enumerate().rev() {
            let (own, coarser) = self.vectors.split_at_mut(depth + 1);
            halo.exchange(comm, &mut coarser[0].x);
            tier.ascend(comm, team, &mut own[depth], &coarser[0].x);
            halo = &tier.network.halo;
        }
    }
}
