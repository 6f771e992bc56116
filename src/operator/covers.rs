//! What lies on a cell besides its matter: sources, a starting temperature, a sheet's boundaries, and named regions.

use std::sync::{Mutex, PoisonError};

use indexmap::IndexMap;

use crate::case::{Case, Region, Wall};

/// A boundary, and an earlier one that it has replaced though it may have been meant to add to it.
pub type Replacement = [usize; 2];

/// The outcome of painting some parts, one over another.
#[derive(Clone, Debug, Default)]
pub struct Cover {
    /// The regions whose sources add up here.
    sources: Vec<usize>,
    /// The boundaries that add up on a sheet's front, and on its back.
    pub faces: [Vec<usize>; 2],
    /// The region whose starting temperature it has.
    pub start: Option<usize>,
    /// The named regions that it is part of. One that gives a material loses the cells that later ones fill.
    pub regions: Vec<usize>,
    pub replacement: Option<Replacement>,
}

impl Cover {
    fn painted(&self, case: &Case, part: usize) -> Self {
        let mut cover = self.clone();
        let lay = |stack: &mut Vec<usize>, entry: usize, adds: bool| {
            if !adds {
                stack.clear();
            }
            stack.push(entry);
        };
        if let Some(index) = case.boundary_of(part) {
            let boundary = &case.boundaries[index];
            for (stack, wall) in cover.faces.iter_mut().zip([Wall::Front, Wall::Back]) {
                if !boundary.on.contains(&wall) {
                    continue;
                }
                let is_dropped = |&&earlier: &&usize| boundary.lacks_a_kind_of(&case.boundaries[earlier]);
                if let Some(&earlier) = stack.iter().find(is_dropped)
                    && boundary.may_mean_to_add()
                {
                    cover.replacement = Some([index, earlier]);
                }
                lay(stack, index, boundary.adds);
            }
            return cover;
        }
        let region = &case.regions[part];
        if region.source.is_some() {
            lay(&mut cover.sources, part, region.adds);
        }
        if region.initial.is_some() {
            cover.start = Some(part);
        }
        if region.fill.is_some() {
            cover.regions.retain(|&earlier| case.regions[earlier].fill.is_none());
        }
        if region.is_measured() {
            cover.regions.push(part);
        }
        cover
    }

    /// The parts whose sources add up here. One on both faces of a sheet comes twice.
    pub fn heaters<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = usize> + 'a {
        let on_faces =
            self.faces.iter().flatten().filter(|&&boundary| case.boundaries[boundary].source.is_some());
        self.sources.iter().copied().chain(on_faces.map(|boundary| case.regions.len() + boundary))
    }
}

/// Numbers the covers as threads come upon them, so the numbers are only labels. Zero is that of a bare cell.
/// Each is known by the one under it and the part painted on that, and has a note of whether a named region fills it.
#[derive(Default)]
pub struct Covers {
    known: Mutex<IndexMap<(u32, usize), bool>>,
}

impl Covers {
    /// The cover that painting a `part` over one makes.
    pub fn painted(&self, case: &Case, cover: u32, part: usize) -> u32 {
        let region = case.regions.get(part);
        let fills = region.is_some_and(|region| region.fill.is_some());
        let adds_nothing = region.is_some_and(|region| {
            region.source.is_none() && region.initial.is_none() && !region.is_measured()
        });
        if adds_nothing && (cover == 0 || !fills) {
            return cover;
        }
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let was_filled = cover > 0 && known[cover as usize - 1];
        if adds_nothing && !was_filled {
            return cover;
        }
        let is_filled = if fills { region.is_some_and(Region::is_measured) } else { was_filled };
        known.insert_full((cover, part), is_filled).0 as u32 + 1
    }

    /// All that have been made, by number.
    pub fn list(&self, case: &Case) -> Vec<Cover> {
        let mut covers = vec![Cover::default()];
        for &(under, part) in self.known.lock().unwrap_or_else(PoisonError::into_inner).keys() {
            covers.push(covers[under as usize].painted(case, part));
        }
        covers
    }
}
