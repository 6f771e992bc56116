//! The constants and structs that Rust and the kernels share.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use crate::backend::amg::{ABSENT, C_POINT, F_POINT, MOST_STRAY, SECOND_PASS_C_POINT, STRONG, UNDECIDED};
use crate::backend::matrix::{DIAGONAL_TERM, INVERSE, ROUNDING, SMOOTHING_STEPS};
use crate::backend::mirror::{Mirrored, mirrored};
use crate::backend::packing::{Entry, GAP, SEGMENT};
use crate::backend::stage::{
    CONSTANT_CAPACITY, CONSTANT_CONDUCTANCES, ENTHALPY_ROUNDING, INVERSE_CAPACITY, INVERSIONS, INVERTED,
    MOST_EARLIER, MOST_RHS_TERMS,
};
use crate::backend::sweep::{BoundaryEntry, FROZEN, NOT_FINITE, STABLE, Tally, UNSTABLE};
use crate::base::grid::Rows;
use crate::base::grid::reproducible_sum::DIGITS;
use crate::formula::spline::{
    LAW_COEFFICIENTS, LAW_DEFECT, LAW_INTEGRAL, MOST_TERMS, PIECE_HIGH, PIECE_LOW, PIECE_ORIGIN, PIECE_TERMS,
    RECORD,
};

/// The threads in a warp, which is what a row's sum is folded over, and in a block of the simple kernels.
pub const LANES: usize = crate::base::grid::reproducible_sum::LANES;
pub const THREADS: usize = 128;
/// The rows that a block of `EACH_NODE` takes.
pub const BAND: usize = 4;
/// The rows that a block of an explicit stage takes.
pub const STAGE_ROWS: usize = 8;
const NAN_BITS: u64 = f64::NAN.to_bits();
/// The most sweeps in a pass: as many time levels as a thread's registers hold.
pub const MAX_DEPTH: usize = 12;
/// The rows that each warp of the general pass holds.
pub const WARP_ROWS: usize = 5;
/// The rows that `FindUneven` judges together.
pub const JUDGED_ROWS: usize = 4;

/// The warps in a block that takes the steps of point smoothing, and the rows that each warp holds.
pub const SMOOTHING_WARPS: usize = 8;
pub const SMOOTHING_ROWS: usize = 4;

/// The counts that one thread adds up when they become starts.
pub const RUN_LENGTH: usize = 256;

/// What can go wrong with a row of a sparse matrix: it names a node beyond the matrix's width, or its sums do not fit
/// their scratch space.
pub const TOO_WIDE: u32 = 1;
pub const NO_ROOM: u32 = 2;

/// What may be uneven, and what a streaming kernel may read node by node.
pub const UNEVEN_CONDUCTION: u32 = 1;
pub const UNEVEN_RHS: u32 = 2;
pub const UNEVEN_DIAGONAL_TERM: u32 = 4;
pub const HAS_VARYING_NODES: u32 = 8;

/// The address of some `T`s on the GPU.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Pointer<T>(u64, PhantomData<T>);

impl<T> Pointer<T> {
    pub const NULL: Self = Self::at(0);

    pub const fn at(address: u64) -> Self {
        Self(address, PhantomData)
    }

    pub fn offset(self, count: isize) -> Self {
        Self::at(self.0.wrapping_add_signed((count * size_of::<T>() as isize) as i64))
    }
}

impl<T: Mirrored> Mirrored for Pointer<T> {
    fn member(name: &str) -> String {
        format!("GLOBAL {}", T::member(&format!("*{name}")))
    }

    fn pointers() -> Vec<usize> {
        vec![0]
    }
}

mirrored! {
    /// The rows from `first` to before `end` of a grid. Its fields are passed as the address of their row 0.
    pub struct Layout {
        pub pitch: i64,
        pub columns: i64,
        pub periodic: i64,
        pub first: i64,
        pub end: i64,
    }

    /// One axis of a coarsening.
    pub struct Halving {
        pub fine: i64,
        pub coarse: i64,
        pub periodic: i64,
        pub halved: i64,
    }

    /// Some planes, with their packing.
    pub struct Packed {
        pub values: Pointer<f64>,
        /// One for each of the `rows` from `first` on, and then one for any other row.
        pub entries: Pointer<Entry>,
        pub places: Pointer<u32>,
        pub first: i64,
        pub rows: i64,
        pub segments: i64,
        pub len: i64,
    }

    pub struct Matrix {
        pub conductances: Packed,
        pub diagonal: Packed,
        pub has_corners: i64,
    }

    pub struct LineFactors {
        pub inverse_pivots: Pointer<f64>,
        pub to_next: Pointer<f64>,
        /// It is null unless the grid is periodic.
        pub to_last: Pointer<f64>,
    }

    /// Where a reduction adds up across blocks: the digits of an `Exact`, and the largest `size_bits`.
    pub struct Totals {
        pub digits: [u64; DIGITS],
        pub max: u64,
    }

    /// A rectangle of nodes to write.
    #[derive(Debug)]
    pub struct Tile {
        pub x: i64,
        pub y: i64,
        pub width: i64,
        pub height: i64,
        /// Whether the general kernel may take it for the inside of a material, and as wide as a strip.
        pub is_wide: i64,
    }

    /// The planes of `Coefficients`, and those of its varying boundary nodes' entries and areas.
    pub struct Coefficients {
        pub conductances: Packed,
        pub scale: Packed,
        pub diagonal_term: Packed,
        pub rhs: Packed,
        pub boundary_table: Packed,
        pub areas: Packed,
    }

    /// What every kernel of a pass needs. The layout's rows are those that exist.
    pub struct Pass {
        pub tiles: Pointer<Tile>,
        pub layout: Layout,
        pub from: Pointer<f64>,
        pub to: Pointer<f64>,
        pub step: f64,
        pub amplitudes: [f64; MAX_DEPTH],
        /// The largest change that counts as settled, if the last sweep `is_counted`.
        pub settled: f64,
        pub is_counted: i64,
        pub tally: Pointer<Tally>,
    }

    /// A sparse matrix. Row k has the nodes and values from `starts[k]` to before `starts[k + 1]`.
    pub struct Compressed {
        pub starts: Pointer<u32>,
        pub nodes: Pointer<u32>,
        pub values: Pointer<f64>,
    }

    /// A sparse matrix that a kernel makes, in two launches: the first only `is_counting`, and leaves the length of
    /// each row in `starts`.
    pub struct Filling {
        pub matrix: Compressed,
        pub rows: i64,
        pub width: i64,
        pub is_counting: i64,
        pub faults: Pointer<u32>,
    }

    /// An `AmgMatrix`, with the counts of its nodes.
    pub struct AmgMatrix {
        pub conductances: Compressed,
        pub diagonal_terms: Pointer<f64>,
        pub strong: Pointer<u32>,
        pub inverses: Pointer<f64>,
        pub owned: i64,
        pub known: i64,
    }

    /// An `AmgMatrix` whose C/F splitting is being decided.
    pub struct Selection {
        pub amg_matrix: AmgMatrix,
        pub priorities: Pointer<u64>,
        pub splitting: Pointer<u8>,
        pub is_any_open: Pointer<u32>,
    }
}

/// A constant, in C.
pub fn define(name: &str, value: impl std::fmt::Debug) -> String {
    format!("#define {name} ({value:?})\n")
}

/// The constants, in C.
pub fn constants() -> String {
    macro_rules! defined {
        ($($name:ident),*) => {
            [$(define(stringify!($name), $name)),*].concat()
        };
    }
    [
        defined!(
            LANES,
            BAND,
            MAX_DEPTH,
            WARP_ROWS,
            JUDGED_ROWS,
            SEGMENT,
            GAP,
            DIGITS,
            DIAGONAL_TERM,
            INVERSE
        ),
        defined!(
            UNEVEN_CONDUCTION,
            UNEVEN_RHS,
            UNEVEN_DIAGONAL_TERM,
            HAS_VARYING_NODES,
            UNSTABLE,
            NOT_FINITE
        ),
        defined!(SMOOTHING_STEPS, SMOOTHING_WARPS, SMOOTHING_ROWS),
        defined!(ROUNDING, STABLE, FROZEN, RUN_LENGTH, TOO_WIDE, NO_ROOM),
        defined!(RECORD, MOST_TERMS, PIECE_LOW, PIECE_HIGH, PIECE_ORIGIN, PIECE_TERMS, NAN_BITS),
        defined!(LAW_INTEGRAL, LAW_DEFECT, LAW_COEFFICIENTS, INVERSIONS, INVERTED, ENTHALPY_ROUNDING),
        defined!(
            CONSTANT_CONDUCTANCES,
            CONSTANT_CAPACITY,
            INVERSE_CAPACITY,
            MOST_RHS_TERMS,
            MOST_EARLIER,
            STAGE_ROWS
        ),
        defined!(STRONG, MOST_STRAY, UNDECIDED, F_POINT, C_POINT, SECOND_PASS_C_POINT, ABSENT),
    ]
    .concat()
}

/// The structs, in C.
pub fn definitions() -> String {
    [
        Entry::definition(),
        BoundaryEntry::definition(),
        Tally::definition(),
        Layout::definition(),
        Halving::definition(),
        Packed::definition(),
        Matrix::definition(),
        LineFactors::definition(),
        Totals::definition(),
        Tile::definition(),
        Coefficients::definition(),
        Pass::definition(),
        Compressed::definition(),
        Filling::definition(),
        AmgMatrix::definition(),
        Selection::definition(),
    ]
    .concat()
}

impl Layout {
    pub fn rows(&self) -> Rows {
        self.first as isize..self.end as isize
    }
}
