//! The coefficients of one node, in the forms that kernels read. The CUDA sources mirror these layouts.

use bytemuck::{Pod, Zeroable};

/// The eight neighbours as (column, row) offsets: west, east, south, north, then the corners.
pub const NEIGHBOURS: [(isize, isize); 8] =
    [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1)];

/// One row of the operator: (A u)ᵢ = leak · uᵢ + Σₖ linksₖ · (uᵢ − uₖ).
///
/// Written in differences, it is exact on a constant field however weak the leak.
/// A node that is not solved for has the zero stencil.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Stencil {
    /// Conductances to the `NEIGHBOURS`. Only coarse grids have corners.
    pub links: [f64; 8],
    /// Conductance to the surroundings, plus σC in an implicit step.
    pub leak: f64,
}

impl Stencil {
    pub fn five_point([west, east, south, north]: [f64; 4], leak: f64) -> Self {
        Self { links: [west, east, south, north, 0.0, 0.0, 0.0, 0.0], leak }
    }

    pub fn conduction(&self) -> f64 {
        let g = &self.links;
        ((g[0] + g[1]) + (g[2] + g[3])) + ((g[4] + g[5]) + (g[6] + g[7]))
    }

    pub fn diagonal(&self) -> f64 {
        self.conduction() + self.leak
    }

    pub fn is_free(&self) -> bool {
        self.diagonal() > 0.0
    }

    pub fn has_corners(&self) -> bool {
        self.links[4..] != [0.0; 4]
    }

    /// (A u)ᵢ from the node's value and its neighbours', in the order of `NEIGHBOURS`.
    pub fn apply(&self, centre: f64, neighbours: &[f64]) -> f64 {
        self.links.iter().zip(neighbours).fold(self.leak * centre, |sum, (link, u)| sum + link * (centre - u))
    }
}

/// A row of the operator, with what the smoother divides by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Equation {
    pub stencil: Stencil,
    /// 1 / Σⱼ |aᵢⱼ|, which puts every eigenvalue of the scaled operator in (0, 1]. Zero if not solved for.
    pub inverse: f64,
}

impl Equation {
    pub fn new(stencil: &Stencil) -> Self {
        let size = stencil.diagonal() + stencil.links.iter().map(|link| link.abs()).sum::<f64>();
        Self { stencil: *stencil, inverse: if stencil.is_free() { 1.0 / size } else { 0.0 } }
    }
}

/// What a coarse node contributes to the 3 × 3 fine nodes around it, by row and then column:
/// one column of the interpolation P, and one row of the restriction Pᵀ.
pub type Basis = [[f64; 3]; 3];

/// Which of the two iterations u ← u + w (b − A u) a sweep is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// w = 1 / diagonal: u′ = scale · S + load, or u where `scale` is zero.
    Jacobi,
    /// w = Δt / capacity: u′ = u + Δt · (scale · (S + centre · u) + load).
    Euler,
}

/// A node's share of a sweep, around the sum S = ratio · (west · uᵂ + east · uᴱ) + (south · uˢ + north · uᴺ).
///
/// The larger weight of each pair is exactly 1. Inside a material all four are, and a kernel that skips
/// those products gets the same bits. The default value holds the node as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Update {
    pub weights: [f64; 4],
    pub ratio: f64,
    pub scale: f64,
    pub centre: f64,
    /// Where the loads come from a field, the factor on that field.
    pub load: f64,
}

impl Update {
    /// The update of a free node with this `stencil`, heat `capacity` and `load`.
    pub fn new(rule: Rule, stencil: &Stencil, capacity: f64, load: f64) -> Self {
        let [west, east, south, north, ..] = stencil.links;
        let (along_x, along_y) = (west.max(east), south.max(north));
        let (divisor, centre) = match rule {
            Rule::Jacobi => (stencil.diagonal(), 0.0),
            Rule::Euler => (capacity, -stencil.diagonal() / along_y),
        };
        Self {
            weights: [west / along_x, east / along_x, south / along_y, north / along_y],
            ratio: along_x / along_y,
            scale: along_y / divisor,
            centre,
            // Never −0, so that the sign of a zero sum cannot reach the result.
            load: load / divisor + 0.0,
        }
    }

    /// Whether all four weights are 1.
    pub fn is_plain(&self) -> bool {
        self.weights == [1.0; 4] && self.scale != 0.0
    }
}
