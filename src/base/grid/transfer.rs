//! How the nodes of a grid line up with those of the next coarser one.

use crate::base::grid::{Rows, Span};

/// One axis, which keeps either every second node, starting with the first, or all of them.
///
/// A periodic axis of odd length has two coarse nodes side by side at its seam.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Halving {
    pub fine: Span,
    pub halved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coarsening {
    pub x: Halving,
    pub y: Halving,
}

impl Halving {
    pub fn coarse(&self) -> Span {
        Span { len: if self.halved { self.fine.len.div_ceil(2) } else { self.fine.len }, ..self.fine }
    }

    /// The whole periods of a `span` that lie before an `index`.
    fn periods(index: isize, span: Span) -> isize {
        if span.periodic { index.div_euclid(span.len as isize) } else { 0 }
    }

    /// The fine node under a coarse one.
    pub fn child(&self, coarse: isize) -> isize {
        let periods = Self::periods(coarse, self.coarse());
        let rest = coarse - periods * self.coarse().len as isize;
        periods * self.fine.len as isize + (rest << u8::from(self.halved))
    }

    /// The coarse node at a fine one, or else just before it.
    pub fn parent(&self, fine: isize) -> isize {
        let periods = Self::periods(fine, self.fine);
        let rest = fine - periods * self.fine.len as isize;
        periods * self.coarse().len as isize + (rest >> u8::from(self.halved))
    }

    /// Whether a fine node lies between two coarse ones.
    pub fn is_between(&self, fine: isize) -> bool {
        self.child(self.parent(fine)) != fine
    }

    /// The coarse nodes that lie over some fine nodes.
    pub fn over(&self, fine: &Rows) -> Rows {
        let at_or_after = |fine: isize| self.parent(fine) + isize::from(self.is_between(fine));
        at_or_after(fine.start)..at_or_after(fine.end)
    }

    /// The coarse nodes that some fine nodes are interpolated from.
    pub fn parents(&self, fine: &Rows) -> Rows {
        let last = fine.end - 1;
        self.coarse()
            .clip(self.parent(fine.start)..self.parent(last) + 1 + isize::from(self.is_between(last)))
    }
}
