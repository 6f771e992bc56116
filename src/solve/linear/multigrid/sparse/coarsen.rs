//! The making of each sparse level from the one above it. All of it is collective.

use super::halo::Halo;
use super::nodes::{Key, KnownNodes};
use crate::backend::Backend;
use crate::backend::matrix::Matrix;
use crate::backend::network::{Census, Equations, KEPT, Network, Relaxation, Round, Slab, Subset, Transfers};
use crate::error::{Error, Result};
use crate::level::Level;

/// The most nodes of a slab, so that 32 bits number them and their ghosts.
const MOST_NODES: usize = u32::MAX as usize / 2;

/// A level whose nodes and equations are known, and nothing else yet.
pub struct Bare<B: Backend> {
    pub nodes: KnownNodes,
    pub equations: Equations<B>,
}

/// A level, with its way to the next.
pub struct Tier<B: Backend> {
    pub network: Network<B>,
    /// For the ghosts that the owned nodes are linked to.
    pub halo: Halo,
    pub transfers: Transfers<B>,
}

/// The owned nodes that are kept, and a copy of their list on the host.
fn enumerate<B: Backend>(
    level: &Level<B>,
    fates: &B::List<u8>,
    census: Census,
) -> Result<(Subset<B>, Vec<u32>)> {
    let Level { backend, comm, .. } = level;
    let subset = comm.agree(backend.enumerate(fates, census))?;
    let members = backend.read_list(&subset.members, 0..subset.census.owned);
    comm.agree(backend.health())?;
    Ok((subset, members))
}

/// Gives the ghosts that are kept their numbers among the `coarse` nodes. The ghosts have these `keys`, or none
/// beyond the plate's edge.
fn number_ghosts<B: Backend>(
    backend: &B,
    fates: &B::List<u8>,
    census: Census,
    keys: impl Fn(usize) -> Option<Key>,
    subset: &mut Subset<B>,
    coarse: &mut KnownNodes,
) {
    let mut ghosts = Vec::new();
    let mut numbers = Vec::new();
    for (ghost, fate) in (census.owned..).zip(backend.read_list(fates, census.owned..census.known)) {
        if fate >= KEPT
            && let Some(key) = keys(ghost)
        {
            ghosts.push(ghost as u32);
            numbers.push(coarse.number(key));
        }
    }
    backend.put(&mut subset.numbers, &ghosts, &numbers);
    subset.census = coarse.census();
}

/// The first sparse level, which has the equations of a grid's free nodes, and which nodes those are.
pub fn from_grid<B: Backend>(level: &Level<B>, matrix: &Matrix<B>) -> Result<(Bare<B>, Subset<B>)> {
    let Level { backend, comm, shape, partition, .. } = level;
    let can_repeat = [shape.columns, partition.span].iter().any(|span| span.periodic && span.len <= 2);
    let slab = Slab { matrix, shape, can_repeat };
    let census = slab.census();
    if comm.any(census.known >= MOST_NODES) {
        return Err(Error::Input("this geometry has too many nodes for one rank; use more ranks".into()));
    }

    let fates = backend.mark_free(&slab);
    let (mut free, members) = enumerate(level, &fates, census)?;
    let columns = shape.columns.len;
    let mut nodes = KnownNodes::new(members, columns, partition, comm.rank);
    let ghost_rows = slab.ghost_rows();
    let key = |ghost: usize| {
        let row = partition.span.wrap(ghost_rows[(ghost - census.owned) / columns])?;
        Some((row * columns + ghost % columns) as Key)
    };
    number_ghosts(&**backend, &fates, census, key, &mut free, &mut nodes);
    let equations = comm.agree(backend.connect(&slab, &free))?;
    Ok((Bare { nodes, equations }, free))
}

/// The fate of each node and ghost.
fn select<B: Backend>(
    level: &Level<B>,
    nodes: &KnownNodes,
    network: &Network<B>,
    halo: &Halo,
) -> Result<B::List<u8>> {
    let Level { backend, comm, .. } = level;
    let mut turns = backend.turns(network, &nodes.places());
    halo.exchange(level, &mut turns);
    let mut fates = backend.list(network.equations.census.known);
    let mut leaves_open = |round: Round| -> Result<bool> {
        let is_any_open = comm.agree(backend.decide(round, network, &turns, &mut fates))?;
        halo.exchange(level, &mut fates);
        Ok(comm.any(is_any_open))
    };
    while leaves_open(Round::First)? {}
    if leaves_open(Round::Reopen)? {
        while leaves_open(Round::Second)? {}
    }
    Ok(fates)
}

impl<B: Backend> Tier<B> {
    /// The tier of a level, and the next level.
    pub fn new(level: &Level<B>, Bare { mut nodes, equations }: Bare<B>) -> Result<(Self, Bare<B>)> {
        let Level { backend, comm, .. } = level;
        let census = equations.census;
        let halo = Halo::new(comm, &nodes);
        let mut network = backend.network(equations);
        halo.exchange(level, &mut network.equations.leaks);
        halo.exchange(level, &mut network.strong);
        halo.extend(level, &mut network.equations.links, &mut nodes)?;

        let fates = select(level, &nodes, &network, &halo)?;
        let (mut kept, members) = enumerate(level, &fates, census)?;
        let mut coarse = nodes.subset(members);
        number_ghosts(&**backend, &fates, census, |ghost| Some(nodes.key(ghost)), &mut kept, &mut coarse);

        let mut interpolation = comm.agree(backend.interpolation(&network, &kept))?;
        Halo::new(comm, &nodes).extend(level, &mut interpolation, &mut coarse)?;
        let restriction = comm.agree(backend.restriction(&network, &kept, &interpolation))?;
        let tier = Self { network, halo, transfers: Transfers { interpolation, restriction } };

        let equations = Equations {
            links: comm.agree(backend.coarse_links(&tier.network, &tier.transfers))?,
            leaks: tier.coarse_leaks(level, coarse.census()),
            census: coarse.census(),
        };
        Ok((tier, Bare { nodes: coarse, equations }))
    }

    /// A leak is φᵀ A (P 1), and not the diagonal less the links: that would lose a weak one in rounding.
    fn coarse_leaks(&self, level: &Level<B>, coarse: Census) -> B::List<f64> {
        let backend = &level.backend;
        let known = self.network.equations.census.known;
        let constant = backend.row_sums(&self.transfers.interpolation, known);
        let mut lost = backend.list(known);
        backend.relax(&self.network, Relaxation::Product { x: &constant }, &mut lost);
        self.halo.exchange(level, &mut lost);
        let mut leaks = backend.list(coarse.known);
        backend.multiply(&self.transfers.restriction, &lost, &mut leaks);
        leaks
    }
}
