//! The one parameter of each kernel, which gives the kernel its name.

use super::shared::{
    AmgMatrix, Coefficients, Compressed, Filling, Halving, Layout, LineFactors, MAX_DEPTH, Matrix, Packed,
    Pass, Pointer, Selection, Totals,
};
use crate::backend::matrix::SMOOTHING_STEPS;
use crate::backend::mirror::{Mirrored, mirrored};
use crate::backend::stage::{MOST_EARLIER, MOST_RHS_TERMS};
use crate::backend::sweep::BoundaryEntry;
use crate::formula::MAX_PARAMETERS;

/// The most inputs, and the most tables, of a formula.
pub const MAX_INPUTS: usize = 5;

/// What a driver knows of a kernel's parameter.
#[derive(Clone, Debug)]
pub struct Signature {
    pub name: &'static str,
    /// Its size, in words of 64 bits.
    pub words: usize,
    /// The words that are pointers.
    pub pointers: Vec<usize>,
}

impl Signature {
    /// The name of the kernel's function.
    pub fn entry(&self) -> String {
        format!("run_{}", self.name)
    }
}

pub trait Launch: Mirrored {
    const NAME: &'static str;

    fn signature() -> Signature {
        let word = size_of::<u64>();
        let pointers = Self::pointers().into_iter().map(|offset| offset / word).collect();
        Signature { name: Self::NAME, words: size_of::<Self>() / word, pointers }
    }
}

/// Declares the parameters of some kernels, and functions that describe them all.
macro_rules! launches {
    ($($(#[$about:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $type:ty,)* })*) => {
        mirrored! { $($(#[$about])* pub struct $name { $($(#[$note])* pub $field: $type,)* })* }

        $(impl Launch for $name {
            const NAME: &'static str = stringify!($name);
        })*

        /// The definitions of the parameters, in C.
        pub fn definitions() -> String {
            [Canvas::definition(), FormulaInput::definition(), $($name::definition()),*].concat()
        }

        pub fn signatures() -> Vec<Signature> {
            vec![$($name::signature()),*]
        }
    };
}

mirrored! {
    /// The stored segments of some bands, each for a warp to fill.
    pub struct Canvas {
        pub planes: Packed,
        pub columns: i64,
        /// The first row of each band.
        pub rows: Pointer<i64>,
        pub first_band: i64,
        pub first_segment: i64,
        pub end_segment: i64,
    }

    /// A formula's input, and how the result's grid lies on it.
    pub struct FormulaInput {
        pub planes: Packed,
        pub x: Halving,
        pub y: Halving,
    }
}

launches! {
    /// Offsets count values, each of `size` bytes.
    Gather {
        from: Pointer<u8>,
        offsets: Pointer<i64>,
        values: Pointer<u8>,
        size: i64,
        count: i64,
    }
    Scatter {
        to: Pointer<u8>,
        offsets: Pointer<i64>,
        values: Pointer<u8>,
        size: i64,
        count: i64,
    }
    Spread {
        canvas: Canvas,
        firsts: Pointer<u32>,
        ends: Pointer<u32>,
        values: Pointer<f64>,
    }
    Pack {
        layout: Layout,
        plane: Packed,
        field: Pointer<f64>,
    }
    Unpack {
        layout: Layout,
        plane: Packed,
        field: Pointer<f64>,
    }
    Evaluate {
        canvas: Canvas,
        field: Pointer<f64>,
        pitch: i64,
        inputs: [FormulaInput; MAX_INPUTS],
        tables: [Pointer<f64>; MAX_INPUTS],
        table_lens: [i64; MAX_INPUTS],
        parameters: [f64; MAX_PARAMETERS],
        is_watched: i64,
        alarm: Pointer<u64>,
    }

    /// A warp judges `JUDGED_ROWS` of one strip.
    FindUneven {
        coefficients: Coefficients,
        /// The columns at which strips meet, and how far beyond them a strip sees.
        cuts: Pointer<i64>,
        strips: i64,
        reach: i64,
        /// The first row judged, the rows from one group to the next, and the groups.
        first: i64,
        spacing: i64,
        groups: i64,
        is_euler: i64,
        /// Zero beforehand.
        findings: Pointer<u32>,
    }
    /// The pass for the inside of a material.
    Stream {
        pass: Pass,
        along_x: f64,
        along_y: f64,
        /// The scale, times Δt under `Rule::Euler`.
        weight: f64,
        /// The diagonal, negated.
        minus_diagonal: f64,
        /// The right-hand side in each sweep.
        rhs_terms: [f64; MAX_DEPTH],
    }
    /// The pass for coefficients that differ at every node. The planes of those coefficients must be dense.
    Flow {
        pass: Pass,
        coefficients: Coefficients,
        dense_pitch: i64,
    }
    /// The pass for anything.
    General {
        pass: Pass,
        coefficients: Coefficients,
        sweeps: i64,
        boundary_table: Pointer<BoundaryEntry>,
        table_stride: i64,
        offset: f64,
        moving: Packed,
    }

    /// A `Stage`. The fields that its flags and counts leave out are null.
    ExplicitStage {
        layout: Layout,
        weights: Packed,
        splines: Pointer<f64>,
        conducts: i64,
        temperatures: Pointer<f64>,
        rhs_count: i64,
        rhs_factors: [f64; MOST_RHS_TERMS],
        rhs_terms: [Packed; MOST_RHS_TERMS],
        length: f64,
        earlier_count: i64,
        earlier_factors: [f64; MOST_EARLIER],
        earlier: [Pointer<f64>; MOST_EARLIER],
        own: f64,
        origin: Pointer<f64>,
        writes_heat: i64,
        heat: Pointer<f64>,
        writes_temperatures: i64,
        reached: Pointer<f64>,
    }
    ReducePlane {
        layout: Layout,
        totals: Pointer<Totals>,
        planes: Packed,
        plane: i64,
    }
    Extreme {
        layout: Layout,
        totals: Pointer<Totals>,
        x: Pointer<f64>,
        sign: f64,
    }

    Xpby {
        layout: Layout,
        y: Pointer<f64>,
        x: Pointer<f64>,
        beta: f64,
    }
    Dot {
        layout: Layout,
        totals: Pointer<Totals>,
        x: Pointer<f64>,
        y: Pointer<f64>,
    }
    Residual {
        layout: Layout,
        totals: Pointer<Totals>,
        matrix: Matrix,
        b: Pointer<f64>,
        x: Pointer<f64>,
        r: Pointer<f64>,
    }
    QuadraticForm {
        layout: Layout,
        totals: Pointer<Totals>,
        matrix: Matrix,
        p: Pointer<f64>,
    }
    CgUpdate {
        layout: Layout,
        totals: Pointer<Totals>,
        matrix: Matrix,
        alpha: f64,
        p: Pointer<f64>,
        x: Pointer<f64>,
        r: Pointer<f64>,
    }

    /// It smooths the rows of the `layout`, and reads those from `first_given` to before `end_given`. If it starts
    /// from zero, it does not read `x`, and leaves the residual there.
    Smooth {
        layout: Layout,
        first_given: i64,
        end_given: i64,
        matrix: Matrix,
        weights: [f64; SMOOTHING_STEPS],
        is_from_zero: i64,
        b: Pointer<f64>,
        x: Pointer<f64>,
        smoothed: Pointer<f64>,
    }
    Defect {
        layout: Layout,
        matrix: Matrix,
        b: Pointer<f64>,
        x: Pointer<f64>,
        r: Pointer<f64>,
    }
    /// A thread to a row.
    FactoriseLines {
        layout: Layout,
        matrix: Matrix,
        factors: LineFactors,
    }
    /// solution ← T⁻¹ r, a block of `LANES` threads to a row.
    SolveLines {
        layout: Layout,
        factors: LineFactors,
        /// This may be the same field as `solution`.
        r: Pointer<f64>,
        solution: Pointer<f64>,
    }
    /// x ← x + change, in the rows of one colour.
    AddToColour {
        layout: Layout,
        y: Halving,
        is_fine: i64,
        /// If set, x is first made zero in the rows of both colours.
        is_from_zero: i64,
        change: Pointer<f64>,
        x: Pointer<f64>,
    }
    /// Copies to the coarse grid's b those rows of r that it has too.
    Inject {
        coarse: Layout,
        fine: Layout,
        y: Halving,
        r: Pointer<f64>,
        b: Pointer<f64>,
    }
    /// Adds the correction to those rows of x that the coarse grid has too, and makes the others zero.
    CorrectRows {
        fine: Layout,
        coarse: Layout,
        y: Halving,
        correction: Pointer<f64>,
        x: Pointer<f64>,
    }
    Restrict {
        coarse: Layout,
        fine: Layout,
        x: Halving,
        y: Halving,
        bases: Packed,
        r: Pointer<f64>,
        b: Pointer<f64>,
    }
    Interpolate {
        fine: Layout,
        coarse: Layout,
        x: Halving,
        y: Halving,
        bases: Packed,
        correction: Pointer<f64>,
        u: Pointer<f64>,
    }

    /// The sum of each run of `RUN_LENGTH` counts.
    SumRuns {
        counts: Pointer<u32>,
        len: i64,
        sums: Pointer<u64>,
    }
    /// Replaces each count with the sum of those before it, given that sum for the first of each run.
    StartRuns {
        counts: Pointer<u32>,
        len: i64,
        starts: Pointer<u64>,
    }
    CountCPoints {
        splitting: Pointer<u8>,
        owned: i64,
        counts: Pointer<u32>,
    }
    /// On entry, the `numbers` hold the exclusive prefix sums of the nodes' counts.
    Enumerate {
        splitting: Pointer<u8>,
        owned: i64,
        known: i64,
        numbers: Pointer<u32>,
        members: Pointer<u32>,
    }
    MarkFree {
        layout: Layout,
        diagonal: Packed,
        known: i64,
        splitting: Pointer<u8>,
    }
    Connect {
        filling: Filling,
        layout: Layout,
        matrix: Matrix,
        can_repeat: i64,
        members: Pointer<u32>,
        numbers: Pointer<u32>,
        diagonal_terms: Pointer<f64>,
    }
    ListFree {
        layout: Layout,
        numbers: Pointer<u32>,
        field: Pointer<f64>,
        list: Pointer<f64>,
        len: i64,
    }
    UnlistFree {
        layout: Layout,
        numbers: Pointer<u32>,
        field: Pointer<f64>,
        list: Pointer<f64>,
        len: i64,
    }
    Arrange {
        amg_matrix: AmgMatrix,
    }
    /// Computes A x if it is given no b, starts from zero if it is given no x, and smooths if it is given a weight.
    Relax {
        amg_matrix: AmgMatrix,
        has_b: i64,
        has_x: i64,
        has_weight: i64,
        b: Pointer<f64>,
        x: Pointer<f64>,
        weight: f64,
        out: Pointer<f64>,
    }
    Multiply {
        matrix: Compressed,
        rows: i64,
        is_added: i64,
        x: Pointer<f64>,
        y: Pointer<f64>,
    }
    SumRows {
        matrix: Compressed,
        rows: i64,
        sums: Pointer<f64>,
    }
    Priorities {
        amg_matrix: AmgMatrix,
        offsets: Pointer<u32>,
        first_row: i64,
        columns: i64,
        priorities: Pointer<u64>,
    }
    DecideFirst {
        selection: Selection,
    }
    Reopen {
        selection: Selection,
    }
    DecideSecond {
        selection: Selection,
    }
    ListInterpolation {
        filling: Filling,
        amg_matrix: AmgMatrix,
        numbers: Pointer<u32>,
    }
    ListRestriction {
        filling: Filling,
        amg_matrix: AmgMatrix,
        members: Pointer<u32>,
        interpolation: Compressed,
    }
    /// Its `workers` take the rows in turn. Each has two sets of sums, with `room` for so many nodes.
    ListCoarseConductances {
        filling: Filling,
        amg_matrix: AmgMatrix,
        interpolation: Compressed,
        restriction: Compressed,
        workers: i64,
        room: i64,
        nodes: Pointer<u32>,
        values: Pointer<f64>,
    }
}
