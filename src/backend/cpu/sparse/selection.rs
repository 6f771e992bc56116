//! Which nodes the next level keeps.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};

use super::pool::Pool;
use super::rows::BUNDLE;
use crate::backend::cpu::Cpu;
use crate::backend::network::{
    ABSENT, Census, DROPPED, KEPT, MOST_STRAY, Network, Nonzero, OPEN, Places, RESCUED, Round, Subset,
};
use crate::error::Result;
use crate::process::team::Team;

/// The bits of a number, with a zero before each.
fn spread(number: u32) -> u64 {
    let mut bits = u64::from(number);
    bits = (bits | bits << 16) & 0x0000_ffff_0000_ffff;
    bits = (bits | bits << 8) & 0x00ff_00ff_00ff_00ff;
    bits = (bits | bits << 4) & 0x0f0f_0f0f_0f0f_0f0f;
    bits = (bits | bits << 2) & 0x3333_3333_3333_3333;
    (bits | bits << 1) & 0x5555_5555_5555_5555
}

/// A node's entry in Bayer's dither matrix.
fn dither(column: u32, row: u32) -> u64 {
    (spread(column ^ row) | spread(row) << 1).reverse_bits()
}

pub fn turns(team: &Team, network: &Network<Cpu>, places: &Places) -> Vec<u64> {
    let census = network.equations.census;
    let mut turns = vec![0; census.known];
    network.equations.links.update(team, &mut turns[..census.owned], |node, _, turn| {
        let is_returned =
            |link: &Nonzero| network.strong_links(link.node()).iter().any(|back| back.node() == node);
        let hangs_on = !network.strong_links(node).iter().any(is_returned);
        let offset = places.offsets[node];
        let column = offset % places.columns as u32;
        let row = offset / places.columns as u32 + places.first_row as u32;
        // No grid is large enough to use the bit that is lost.
        *turn = u64::from(hangs_on) << 63 | dither(column, row) >> 1;
    });
    turns
}

struct Selection<'a> {
    network: &'a Network<Cpu>,
    turns: &'a [u64],
    /// A fate that is read too early is `OPEN`, and is read again. So they need no stronger ordering.
    fates: &'a [AtomicU8],
}

impl Selection<'_> {
    #[inline(always)]
    fn fate(&self, node: usize) -> u8 {
        self.fates[node].load(Ordering::Relaxed)
    }

    /// Whether a node needs no coarser level: it follows no other, or smoothing alone ties it to its surroundings.
    fn is_anchored(&self, node: usize) -> bool {
        let equations = &self.network.equations;
        let conduction = || equations.links.row(node).iter().map(|link| link.value.abs()).sum::<f64>();
        self.network.strong[node] == 0 || equations.leaks[node] > 2.0 * conduction()
    }

    fn first_fate(&self, node: usize) -> u8 {
        let mut follows_kept = false;
        let mut must_wait = false;
        for link in self.network.strong_links(node) {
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

    /// The `marks` are all false before and after.
    fn is_stranded(&self, node: usize, marks: &mut [bool], is_source: impl Fn(usize) -> bool) -> bool {
        let links = self.network.strong_links(node);
        let mut pull = 0.0;
        for link in links {
            marks[link.node()] = is_source(link.node());
            pull += link.value;
        }
        let mut stray = 0.0;
        for link in links.iter().filter(|link| !marks[link.node()]) {
            let onward = self.network.strong_links(link.node());
            if !onward.iter().fold(false, |found, next| found | marks[next.node()]) {
                stray += link.value;
            }
        }
        for link in links {
            marks[link.node()] = false;
        }
        stray > MOST_STRAY * pull && !self.is_anchored(node)
    }

    fn fate_if_reopened(&self, node: usize, marks: &mut [bool]) -> u8 {
        if self.is_stranded(node, marks, |other| self.fate(other) == KEPT) { OPEN } else { DROPPED }
    }

    fn second_fate(&self, node: usize, marks: &mut [bool]) -> u8 {
        let is_earlier = |other: usize| self.turns[other] < self.turns[node];
        let links = self.network.strong_links(node);
        if links.iter().any(|link| is_earlier(link.node()) && self.fate(link.node()) == OPEN) {
            return OPEN;
        }
        let is_source = |other: usize| {
            let fate = self.fate(other);
            fate == KEPT || (fate == RESCUED && is_earlier(other))
        };
        if self.is_stranded(node, marks, is_source) { RESCUED } else { DROPPED }
    }

    /// Gives some nodes the fates that they are due, and says whether any is left open.
    fn visit(&self, round: Round, nodes: Range<usize>, marks: &mut [bool]) -> bool {
        let concerned = if round == Round::Reopen { DROPPED } else { OPEN };
        let mut is_any_open = false;
        for node in nodes.filter(|&node| self.fate(node) == concerned) {
            let fate = match round {
                Round::First => self.first_fate(node),
                Round::Reopen => self.fate_if_reopened(node, marks),
                Round::Second => self.second_fate(node, marks),
            };
            self.fates[node].store(fate, Ordering::Relaxed);
            is_any_open |= fate == OPEN;
        }
        is_any_open
    }
}

/// Lets threads share some bytes.
fn as_atomics(bytes: &mut [u8]) -> &[AtomicU8] {
    // SAFETY: an `AtomicU8` has the size and alignment of a byte, and the borrow keeps all other access out.
    unsafe { std::slice::from_raw_parts(bytes.as_mut_ptr().cast(), bytes.len()) }
}

pub fn decide(
    team: &Team,
    round: Round,
    network: &Network<Cpu>,
    turns: &[u64],
    fates: &mut [u8],
) -> Result<bool> {
    let selection = Selection { network, turns, fates: as_atomics(fates) };
    let owned = network.equations.census.owned;
    let marks = Pool::new(|| vec![false; network.equations.links.width]);
    let outcomes = team.map((0..owned).step_by(BUNDLE), |first| {
        team.keep_going()?;
        Ok(marks.lend(|marks| selection.visit(round, first..owned.min(first + BUNDLE), marks)))
    });
    let are_open: Vec<bool> = outcomes.into_iter().collect::<Result<_>>()?;
    Ok(are_open.contains(&true))
}

pub fn enumerate(fates: &[u8], census: Census) -> Subset<Cpu> {
    let members: Vec<u32> = (0..census.owned as u32).filter(|&node| fates[node as usize] >= KEPT).collect();
    let mut numbers = vec![ABSENT; census.known];
    for (number, &node) in members.iter().enumerate() {
        numbers[node as usize] = number as u32;
    }
    let census = Census { owned: members.len(), known: members.len() };
    Subset { members, numbers, census }
}
