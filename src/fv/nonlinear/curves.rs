//! The laws' curves as one table, and the formulas that read it.

use crate::case::{CLOSE, Curve};
use crate::formula::{Tape, Term};

/// The columns of one curve, each with an entry for every piece. The coefficients follow them.
const KNOT: usize = 0;
const ORIGIN: usize = 1;
const INTEGRAL_AT_ORIGIN: usize = 2;
const INTEGRAL_AT_KNOT: usize = 3;
const VALUE_AT_KNOT: usize = 4;
const COEFFICIENTS: usize = 5;

/// Where a curve lies in a formula's first table.
#[derive(Clone, Copy)]
pub struct StoredCurve {
    start: usize,
    /// The entries in a column, a power of two. The spare ones have an infinite knot, and so has the last.
    height: usize,
    degrees: usize,
}

/// A law, or a sum of them, at one temperature.
#[derive(Clone, Copy)]
pub struct LawTerms<'t> {
    pub value: Term<'t>,
    pub integral: Term<'t>,
}

/// The polynomial of one piece.
pub struct TracedPiece<'t> {
    origin: Term<'t>,
    integral: Term<'t>,
    coefficients: Vec<Term<'t>>,
}

impl StoredCurve {
    /// Adds a curve to the end of a `table`.
    pub fn store(curve: &Curve, table: &mut Vec<f64>) -> Self {
        let height = (curve.knots.len() + 1).next_power_of_two();
        let stored = Self { start: table.len(), height, degrees: curve.degrees() };
        for column in 0..COEFFICIENTS + stored.degrees {
            let end = table.len() + height;
            table.extend(curve.knots.iter().zip(&curve.pieces).map(|(&knot, piece)| match column {
                KNOT => knot,
                ORIGIN => piece.origin,
                INTEGRAL_AT_ORIGIN => piece.integral,
                INTEGRAL_AT_KNOT => piece.integral_to(knot),
                VALUE_AT_KNOT => piece.value(knot),
                _ => piece.coefficients[column - COEFFICIENTS],
            }));
            table.resize(end, if column == KNOT { f64::INFINITY } else { f64::NAN });
        }
        stored
    }

    fn entry<'t>(&self, tape: &'t Tape, column: usize, index: Term<'t>) -> Term<'t> {
        tape.lookup(0, index + (self.start + column * self.height) as f64)
    }

    /// The highest index that may be looked up.
    pub fn last(&self) -> f64 {
        (self.height - 1) as f64
    }

    /// The strides of a search among its pieces, the longest first.
    pub fn strides(&self) -> impl Iterator<Item = f64> + use<> {
        (0..self.height.ilog2()).rev().map(|power| f64::from(1 << power))
    }

    pub fn knot<'t>(&self, tape: &'t Tape, index: Term<'t>) -> Term<'t> {
        self.entry(tape, KNOT, index)
    }

    pub fn at_knot<'t>(&self, tape: &'t Tape, index: Term<'t>) -> LawTerms<'t> {
        LawTerms {
            value: self.entry(tape, VALUE_AT_KNOT, index),
            integral: self.entry(tape, INTEGRAL_AT_KNOT, index),
        }
    }

    /// The index of the piece that holds a temperature.
    pub fn find<'t>(&self, tape: &'t Tape, temperature: Term<'t>) -> Term<'t> {
        self.strides().fold(tape.constant(0.0), |index, stride| {
            temperature.is_below(self.knot(tape, index + stride)).select(index, index + stride)
        })
    }

    pub fn piece<'t>(&self, tape: &'t Tape, index: Term<'t>) -> TracedPiece<'t> {
        TracedPiece {
            origin: self.entry(tape, ORIGIN, index),
            integral: self.entry(tape, INTEGRAL_AT_ORIGIN, index),
            coefficients: (0..self.degrees)
                .map(|power| self.entry(tape, COEFFICIENTS + power, index))
                .collect(),
        }
    }
}

impl<'t> TracedPiece<'t> {
    pub fn at(&self, temperature: Term<'t>) -> LawTerms<'t> {
        let distance = temperature - self.origin;
        let mut value = temperature.constant(0.0);
        let mut mean = temperature.constant(0.0);
        for (power, &coefficient) in self.coefficients.iter().enumerate().rev() {
            value = value.mul_add(distance, coefficient);
            mean = mean.mul_add(distance, coefficient * (1.0 / (power + 1) as f64));
        }
        LawTerms { value, integral: mean.mul_add(distance, self.integral) }
    }
}

/// A law's mean between two temperatures, as `Curve::mean` has it.
pub fn mean<'t>([a, b]: [Term<'t>; 2], [at_a, at_b]: [LawTerms<'t>; 2]) -> Term<'t> {
    let mean = (at_a.integral - at_b.integral) / (a - b);
    let clamped = mean.at_least(at_a.value.at_most(at_b.value)).at_most(at_a.value.at_least(at_b.value));
    let are_close = (a - b).abs().is_below((a.abs() + b.abs() + 1.0) * CLOSE);
    a.equals(b).select(at_a.value, are_close.select(clamped, mean))
}

/// A `weight` times something that need have no value where the weight is zero.
pub fn weighted<'t>(weight: Term<'t>, value: Term<'t>) -> Term<'t> {
    weight.select(weight * value, 0.0)
}
