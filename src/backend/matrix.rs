//! The operator of one grid, and its part in a V-cycle.
//!
//! ```text
//! (A u)ᵢ = dᵢ uᵢ + Σⱼ gᵢⱼ (uᵢ − uⱼ),
//! ```
//!
//! where gᵢⱼ is the conductance between node i and its neighbour j, and dᵢ is the node's *diagonal term*: the part of
//! aᵢᵢ that is not a conductance to a neighbour. Written in differences, the product is exact on a constant field
//! however small dᵢ is. Each conductance is stored once, so A is exactly symmetric.

use std::sync::Arc;

use super::Storage;
use super::planes::Planes;
use crate::base::grid::transfer::{Coarsening, Halving};
use crate::formula::Offset;

/// A residual is at rounding level if it is within this share of |A||x| + |b|.
pub const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The eight neighbours: west, east, south, north, then the corners.
pub const NEIGHBOURS: [Offset; 8] = [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1)];

/// The offset of the neighbour for each plane of conductances. Only coarse grids have the last two planes.
pub const STORED: [Offset; 4] = [(1, 0), (0, 1), (1, 1), (-1, 1)];

/// For each of the `NEIGHBOURS`, the plane that holds the conductance to it, and the offset of the node that stores it.
pub const CONDUCTANCES: [(usize, Offset); 8] = [
    (0, (-1, 0)),
    (0, (0, 0)),
    (1, (0, -1)),
    (1, (0, 0)),
    (2, (-1, -1)),
    (3, (1, -1)),
    (3, (0, 0)),
    (2, (0, 0)),
];

/// The first plane of a matrix's `diagonal`: the conductance to the surroundings, plus σC in an implicit step.
pub const DIAGONAL_TERM: usize = 0;
/// The second plane: 1 / Σⱼ |aᵢⱼ|, which puts the spectrum of the scaled operator in (0, 1]. It is zero at a node that
/// is not solved for.
pub const INVERSE: usize = 1;

/// The plane of a geometric level's `bases` for the fine node at an offset from the one under the coarse node. The
/// coarse node's own column comes first.
pub const fn basis_plane((di, dj): Offset) -> usize {
    (3 * di.rem_euclid(3) + 1 + dj) as usize
}

/// The planes of `bases` that are stored. Unless the grid is halved along x, a coarse node gives only to its own column.
pub fn basis_planes(by: Coarsening) -> usize {
    if by.x.halved { 9 } else { 3 }
}

pub struct Matrix<B: Storage> {
    pub conductances: Arc<Planes<B>>,
    /// The planes `DIAGONAL_TERM` and `INVERSE`. Their outline is even only where all of a node's conductances are.
    pub diagonal: Planes<B>,
}

impl<B: Storage> Matrix<B> {
    #[inline(always)]
    pub fn has_row(&self, j: isize) -> bool {
        self.diagonal.outline().rows.contains(&j)
    }

    #[inline(always)]
    pub fn has_corners(&self) -> bool {
        self.conductances.count >= STORED.len()
    }
}

/// The weights ω of point smoothing, x ← x + ω M⁻¹ (b − A x), where M⁻¹ is the plane `INVERSE`. They are the reciprocals
/// of the roots of the cubic Chebyshev polynomial on the interval from 0.2 to 1. So the smoother damps every mode in
/// that interval at least ninefold.
pub const SMOOTHING_WEIGHTS: [f64; SMOOTHING_STEPS] =
    [1.056_624_327_025_935_6, 1.666_666_666_666_666_7, 3.943_375_672_974_064];
pub const SMOOTHING_STEPS: usize = 3;

/// Zebra line smoothing takes one step for each `Colour`.
pub const ZEBRA_STEPS: usize = 2;

/// The two kinds of rows in zebra line smoothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    /// Those that the coarse grid has too.
    Coarse,
    /// Those between them.
    Fine,
}

impl Colour {
    pub fn of_row(y: Halving, j: isize) -> Self {
        if y.is_between(j) { Self::Fine } else { Self::Coarse }
    }
}

/// The factorisation T = L D Lᵀ of the part of A within each grid row, for line smoothing.
///
/// T is tridiagonal, but for the connection across a periodic seam. So the unit triangle L has one entry below each
/// node's diagonal, and on a periodic grid a full last row. With the conductance gᵢ from node i to the next,
///
/// ```text
/// Dᵢ = aᵢᵢ − gᵢ₋₁ ℓᵢ₋₁,    ℓᵢ = gᵢ / Dᵢ,    and for T x = r:    yᵢ = rᵢ + ℓᵢ₋₁ yᵢ₋₁,    xᵢ = yᵢ / Dᵢ + ℓᵢ xᵢ₊₁.
/// ```
///
/// This is the Thomas algorithm, with its divisions done once for all solves. All factors are zero at a node that is not
/// solved for.
pub struct LineFactors<B: Storage> {
    /// 1 / Dᵢ.
    pub inverse_pivots: B::Field,
    /// ℓᵢ. On a periodic grid it is zero at the last node but one, whose entry is in `to_last`.
    pub to_next: B::Field,
    /// On a periodic grid, the entries of L's last row, negated as ℓ is.
    pub to_last: Option<B::Field>,
}

/// One grid of a multigrid hierarchy, with its transfer operators to the next.
pub struct GeometricLevel<B: Storage> {
    pub matrix: Arc<Matrix<B>>,
    /// What each coarse node gives to the 3 × 3 fine nodes around it: one column of the interpolation P,
    /// and one row of the restriction Pᵀ.
    pub bases: Planes<B>,
    pub coarsening: Coarsening,
    /// Given if the smoother solves for whole rows, and not for single nodes.
    pub lines: Option<LineFactors<B>>,
}

impl<B: Storage> GeometricLevel<B> {
    /// The steps of its smoother. Each uses up one row of a halo.
    pub fn steps(&self) -> usize {
        if self.lines.is_some() { ZEBRA_STEPS } else { SMOOTHING_STEPS }
    }
}

/// The fields that a cycle works in on one grid. Between `smooth_and_restrict` and `prolong_and_smooth` they are the
/// back end's.
pub struct Workspace<B: Storage> {
    pub x: B::Field,
    pub spare: B::Field,
}
