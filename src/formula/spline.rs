//! Functions of the temperature as piecewise polynomials, in the table that a device reads.
//!
//! On the piece that holds T, a law is Σₖ cₖ (T − origin)ᵏ. Its integral is the integral up to the origin, plus
//! Σₖ cₖ (T − origin)ᵏ⁺¹ / (k + 1). Several laws may share one set of knots.
//!
//! The table is a list of records of `RECORD` numbers. Each piece has one record of its own, and then one for each law.

/// The numbers in a record.
pub const RECORD: usize = 8;
pub type Record = [f64; RECORD];

/// The places in a piece's own record: the lowest and the highest temperature that it holds, its origin, and the
/// number of coefficients that any of its laws uses.
pub const PIECE_LOW: usize = 0;
pub const PIECE_HIGH: usize = 1;
pub const PIECE_ORIGIN: usize = 2;
pub const PIECE_TERMS: usize = 3;

/// The places in a law's record. The defect is added to the law's value. It is zero, or NaN on a piece where the law
/// has no value. The coefficients there are zero, so that the integral stays finite.
pub const LAW_INTEGRAL: usize = 0;
pub const LAW_DEFECT: usize = 1;
pub const LAW_COEFFICIENTS: usize = 2;

/// The most coefficients of a polynomial.
pub const MOST_TERMS: usize = RECORD - LAW_COEFFICIENTS;

/// Where a spline lies in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spline {
    /// The index of its first record.
    pub start: usize,
    pub pieces: usize,
    pub laws: usize,
    /// The most coefficients that any piece uses.
    pub terms: usize,
}

/// What is read of a law.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Value,
    Integral,
}

impl Spline {
    /// The index of a piece's own record. Those of its laws follow it.
    #[inline(always)]
    pub fn record_of(&self, piece: usize) -> usize {
        self.start + piece * (1 + self.laws)
    }

    /// The numbers that a table must have to hold it.
    pub fn end(&self) -> usize {
        self.record_of(self.pieces) * RECORD
    }
}
