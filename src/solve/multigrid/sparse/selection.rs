//! Which nodes the next level keeps: the two passes of Ruge and Stüben, in an order that no partition changes.
//!
//! Each node has a turn, from its place on the grid, and its fate depends only on the fates of nodes whose turns
//! come earlier. Ranks and threads may then settle nodes in any order, and all arrive at one answer.

use std::sync::atomic::{AtomicU8, Ordering};

use super::network::Strength;
use super::nodes::Nodes;
use super::pool::Pool;
use super::table::{BLOCK, Entry};
use crate::comm::Comm;
use crate::error::Result;
use crate::process::team::Team;

/// The fates of a node. It waits for its turn in either pass as `OPEN`.
const OPEN: u8 = 0;
const DROPPED: u8 = 1;
/// By the first pass.
const KEPT: u8 = 2;
/// By the second.
const RESCUED: u8 = 3;

/// The share of a node's pull that its interpolation may leave out.
const MOST_STRAY: f64 = 0.1;

/// The bits of a number, with a zero before each.
fn spread(number: u32) -> u64 {
    let mut bits = u64::from(number);
    bits = (bits | bits << 16) & 0x0000_ffff_0000_ffff;
    bits = (bits | bits << 8) & 0x00ff_00ff_00ff_00ff;
    bits = (bits | bits << 4) & 0x0f0f_0f0f_0f0f_0f0f;
    bits = (bits | bits << 2) & 0x3333_3333_3333_3333;
    (bits | bits << 1) & 0x5555_5555_5555_5555
}

/// A node's entry in Bayer's dither matrix. The nodes that halving would keep come first, so that an even
/// stretch of material coarsens as a grid does, and so does a straight strand.
fn dither(column: u32, row: u32) -> u64 {
    (spread(column ^ row) | spread(row) << 1).reverse_bits()
}

struct Selection<'a> {
    team: &'a Team,
    strength: &'a Strength<'a>,
    turns: Vec<u64>,
    /// A fate that is read too early is `OPEN`, and is read again. So they need no stronger ordering.
    fates: Vec<AtomicU8>,
    /// The nodes that any row names.
    known: usize,
}

impl Selection<'_> {
    #[inline(always)]
    fn fate(&self, node: usize) -> u8 {
        self.fates[node].load(Ordering::Relaxed)
    }

    fn set(&self, node: usize, fate: u8) {
        self.fates[node].store(fate, Ordering::Relaxed);
    }

    /// Gives some `nodes` the fates that they are `due`, tells the other ranks, and lists those left open.
    fn visit(
        &self,
        comm: &Comm,
        nodes: &[u32],
        due: impl Fn(usize, &mut [bool]) -> u8 + Sync,
    ) -> Result<Vec<u32>> {
        let marks = Pool::new(|| vec![false; self.known]);
        let open = self.team.map(nodes.chunks(BLOCK), |nodes| {
            self.team.keep_going()?;
            marks.lend(|marks| {
                let mut open = Vec::new();
                for &node in nodes {
                    let fate = due(node as usize, marks);
                    self.set(node as usize, fate);
                    if fate == OPEN {
                        open.push(node);
                    }
                }
                Ok(open)
            })
        });
        for (ghost, fate) in self.strength.network.halo.fetch(comm, |node| self.fate(node).into()) {
            self.set(ghost, fate as u8);
        }
        Ok(comm.agree(open.into_iter().collect::<Result<Vec<_>>>())?.concat())
    }

    /// Visits the `open` nodes until none is left on any rank.
    fn settle(
        &self,
        comm: &Comm,
        mut open: Vec<u32>,
        due: impl Fn(usize, &mut [bool]) -> u8 + Sync,
    ) -> Result<()> {
        while comm.any(!open.is_empty()) {
            open = self.visit(comm, &open, &due)?;
        }
        Ok(())
    }

    /// Whether a node needs no coarser level: it follows no other, or smoothing alone ties it to its surroundings.
    fn is_anchored(&self, node: usize) -> bool {
        let network = self.strength.network;
        let conduction = || network.links.row(node).iter().map(|link| link.value.abs()).sum::<f64>();
        self.strength.counts[node] == 0 || network.leaks[node] > 2.0 * conduction()
    }

    /// The first pass keeps a node unless it follows one that was kept before it.
    fn first_fate(&self, node: usize) -> u8 {
        let mut follows_kept = false;
        let mut must_wait = false;
        for link in self.strength.links(node) {
            let is_earlier = self.turns[link.node()] < self.turns[node];
            let fate = self.fate(link.node());
            follows_kept |= is_earlier & (fate == KEPT);
            must_wait |= is_earlier & (fate == OPEN);
        }
        if follows_kept {
            DROPPED
        } else if must_wait {
            OPEN
        } else if self.is_anchored(node) {
            DROPPED
        } else {
            KEPT
        }
    }

    /// Whether too much of a node's pull is toward dropped nodes that follow none of its own sources.
    /// The `marks` are all false before and after.
    fn is_stranded(&self, node: usize, marks: &mut [bool], is_source: impl Fn(usize) -> bool) -> bool {
        let links = self.strength.links(node);
        let mut pull = 0.0;
        for link in links {
            marks[link.node()] = is_source(link.node());
            pull += link.value;
        }
        let mut stray = 0.0;
        for link in links.iter().filter(|link| !marks[link.node()]) {
            let onward = self.strength.links(link.node());
            if !onward.iter().fold(false, |found, next| found | marks[next.node()]) {
                stray += link.value;
            }
        }
        for link in links {
            marks[link.node()] = false;
        }
        stray > MOST_STRAY * pull && !self.is_anchored(node)
    }

    /// Opens again a node that the first pass has left stranded.
    fn reviewed_fate(&self, node: usize, marks: &mut [bool]) -> u8 {
        let fate = self.fate(node);
        if fate == DROPPED && self.is_stranded(node, marks, |other| self.fate(other) == KEPT) {
            OPEN
        } else {
            fate
        }
    }

    /// The second pass rescues such a node, unless those that were rescued before it are enough.
    fn second_fate(&self, node: usize, marks: &mut [bool]) -> u8 {
        let is_earlier = |other: usize| self.turns[other] < self.turns[node];
        let links = self.strength.links(node);
        if links.iter().any(|link| is_earlier(link.node()) && self.fate(link.node()) == OPEN) {
            return OPEN;
        }
        let is_source = |other: usize| {
            let fate = self.fate(other);
            fate == KEPT || (fate == RESCUED && is_earlier(other))
        };
        if self.is_stranded(node, marks, is_source) { RESCUED } else { DROPPED }
    }
}

/// Nodes that follow a node which follows them go first. The others only hang on to a better conductor, and would
/// crowd out the nodes of that. Collective.
fn turns(comm: &Comm, team: &Team, nodes: &Nodes, strength: &Strength) -> Vec<u64> {
    let network = strength.network;
    let mut hangs_on = vec![0.0; network.halo.len];
    network.links.update(team, &mut hangs_on[..nodes.owned], |node, _, hangs_on| {
        let is_returned = |link: &Entry| strength.links(link.node()).iter().any(|back| back.node() == node);
        *hangs_on = f64::from(!strength.links(node).iter().any(is_returned));
    });
    network.halo.exchange(comm, &mut hangs_on);
    let turn = |(key, hangs_on): (&u64, f64)| {
        let place = dither((key % nodes.columns) as u32, (key / nodes.columns) as u32);
        // No grid is large enough to use the bit that is lost.
        (hangs_on as u64) << 63 | place >> 1
    };
    nodes.keys.iter().zip(hangs_on).map(turn).collect()
}

/// Whether each node of the network and its halo is kept. Collective.
pub fn select(comm: &Comm, team: &Team, nodes: &Nodes, strength: &Strength) -> Result<Vec<bool>> {
    let len = strength.network.halo.len;
    let selection = Selection {
        team,
        strength,
        turns: turns(comm, team, nodes, strength),
        fates: (0..len).map(|_| AtomicU8::new(OPEN)).collect(),
        known: nodes.known(),
    };
    let owned: Vec<u32> = (0..nodes.owned as u32).collect();
    selection.settle(comm, owned.clone(), |node, _| selection.first_fate(node))?;
    let stranded = selection.visit(comm, &owned, |node, marks| selection.reviewed_fate(node, marks))?;
    selection.settle(comm, stranded, |node, marks| selection.second_fate(node, marks))?;
    Ok((0..len).map(|node| selection.fate(node) != DROPPED).collect())
}
