//! The one source of a whole cell's lengths, areas and volumes, in any body.
//!
//! It works on plain numbers for the host and on a formula's terms for a device, with the same bits.

use std::ops::{Add, Div, Mul};

use super::CELLS;
use crate::base::grid::{Body, Grid, Place};
use crate::case::{CAPACITY, Material};

/// Either kind of number.
pub trait Number:
    Copy + Add<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Mul<f64, Output = Self>
{
}

impl<N: Copy + Add<Output = N> + Mul<Output = N> + Div<Output = N> + Mul<f64, Output = N>> Number for N {}

/// A column of cells: its width, and the body's depth a quarter, a half and three quarters of the way across.
pub fn column(grid: &Grid, i: isize) -> [f64; 4] {
    let i = grid.x.nearest_cell(i);
    let width = grid.x.width(i);
    // Only a body of revolution has a depth that depends on x.
    let left = if grid.body == Body::Axisymmetric { grid.x.node(i) } else { 0.0 };
    let depth = |share: f64| grid.body.depth(left + share * width);
    [width, depth(0.25), depth(0.5), depth(0.75)]
}

pub fn height(grid: &Grid, j: isize) -> f64 {
    grid.y.width(grid.y.nearest_cell(j))
}

/// What a cell gives to the conductances along its sides and the nodes at its corners.
#[derive(Clone, Copy)]
pub struct Measures<N> {
    /// Area ÷ length, for the half of the cell beside its south or its north side.
    pub along_x: N,
    /// Area ÷ length, for the half beside its west side, and for the half beside its east side.
    pub along_y: [N; 2],
    /// The volume of a western quarter, and of an eastern one.
    pub quarters: [N; 2],
}

impl<N: Number> Measures<N> {
    pub fn new([width, west, middle, east]: [N; 4], height: N) -> Self {
        Self {
            along_x: height / width * 0.5 * middle,
            along_y: [west, east].map(|depth| width / height * 0.5 * depth),
            quarters: [west, east].map(|depth| width * 0.25 * height * depth),
        }
    }
}

impl Measures<f64> {
    pub fn of(grid: &Grid, (i, j): (isize, isize)) -> Self {
        Self::new(column(grid, i), height(grid, j))
    }

    pub fn volume(&self) -> f64 {
        2.0 * (self.quarters[0] + self.quarters[1])
    }
}

/// The measures of a node's `CELLS`. Values of those cells come in the same order.
#[derive(Clone, Copy)]
pub struct ControlVolume<N>(pub [Measures<N>; 4]);

impl<N: Number> ControlVolume<N> {
    /// The conductances to the west and to the east, from the conductivities along x.
    pub fn conductances_along_x(&self, k: [N; 4]) -> [N; 2] {
        let half = |cell: usize| k[cell] * self.0[cell].along_x;
        [half(0) + half(2), half(1) + half(3)]
    }

    /// The conductances to the south and to the north, from the conductivities along y.
    pub fn conductances_along_y(&self, k: [N; 4]) -> [N; 2] {
        let half = |cell: usize| k[cell] * self.0[cell].along_y[1 - cell % 2];
        [half(0) + half(1), half(2) + half(3)]
    }

    /// The volume that the node has of one of its cells.
    pub fn quarter(&self, cell: usize) -> N {
        self.0[cell].quarters[1 - cell % 2]
    }

    /// The node's share of what its cells hold per volume.
    pub fn share(&self, density: [N; 4]) -> N {
        let part = |cell: usize| density[cell] * self.quarter(cell);
        (part(0) + part(1)) + (part(2) + part(3))
    }
}

impl ControlVolume<f64> {
    pub fn at(grid: &Grid, (i, j): Place) -> Self {
        Self(CELLS.map(|(di, dj)| Measures::of(grid, (i as isize + di, j + dj))))
    }

    /// The control volume of each node of row `j` in turn.
    pub fn along_row(grid: &Grid, j: isize) -> impl Iterator<Item = Self> {
        let is_even = grid.is_even();
        let mut control_volume = Self::at(grid, (0, j));
        (0..grid.x.node_span().len as isize).map(move |i| {
            if i > 0 && !is_even {
                let [_, south, _, north] = control_volume.0;
                control_volume =
                    Self([south, Measures::of(grid, (i, j - 1)), north, Measures::of(grid, (i, j))]);
            }
            control_volume
        })
    }

    pub fn volume(&self, materials: [Option<&Material>; 4]) -> Volume {
        let of_cells =
            |property| materials.map(|material| material.map_or(0.0, |material| material.nominal(property)));
        self.volume_of([0, 1, CAPACITY].map(of_cells))
    }

    /// From each of the three properties of its cells.
    pub fn volume_of(&self, [along_x, along_y, capacities]: [[f64; 4]; 3]) -> Volume {
        let [west, east] = self.conductances_along_x(along_x);
        let [south, north] = self.conductances_along_y(along_y);
        Volume {
            conductances: [west, east, south, north],
            capacity: self.share(capacities),
            added_capacity: 0.0,
        }
    }
}

/// What the four cells around a node give it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Volume {
    /// Conductances to the west, east, south and north.
    pub conductances: [f64; 4],
    pub capacity: f64,
    /// Mass scaling: capacity that explicit steps add, at a node that would otherwise limit their length.
    pub added_capacity: f64,
}

impl Volume {
    pub fn conduction(&self) -> f64 {
        let [west, east, south, north] = self.conductances;
        (west + east) + (south + north)
    }

    /// The heat that the node loses to its neighbours, given its temperature and then theirs.
    pub fn conducted(&self, [own, neighbours @ ..]: [f64; 5]) -> f64 {
        self.conductances
            .iter()
            .zip(neighbours)
            .fold(0.0, |sum, (conductance, other)| sum + conductance * (own - other))
    }

    /// The longest explicit step that keeps the node between its neighbours: its capacity ÷ its diagonal entry.
    pub fn step_limit(&self, diagonal_term: f64) -> f64 {
        (self.capacity + self.added_capacity) / (self.conduction() + diagonal_term)
    }
}
