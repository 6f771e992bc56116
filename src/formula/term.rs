//! The operators of a formula.
//!
//! A constant 0 or 1 folds away as in algebra. So a formula may be written for the general case, with zeros
//! for what a special one lacks, and costs only what is left.

use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{BinaryPrimitive, Id, Step, Tape, UnaryPrimitive};

/// A number that each node will have.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub(super) tape: &'a Tape,
    pub(super) id: Id,
}

/// A term or a plain number.
pub trait Operand<'a>: Copy {
    fn on(self, tape: &'a Tape) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn on(self, _: &'a Tape) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn on(self, tape: &'a Tape) -> Term<'a> {
        tape.constant(self)
    }
}

impl<'a> Term<'a> {
    fn known(self) -> Option<f64> {
        if let Step::Constant(bits) = self.tape.step(self.id) { Some(f64::from_bits(bits)) } else { None }
    }

    fn is(self, value: f64) -> bool {
        self.known() == Some(value)
    }

    /// A constant of the same formula.
    pub fn constant(self, value: f64) -> Self {
        self.tape.constant(value)
    }

    pub fn unary(self, operator: UnaryPrimitive) -> Self {
        self.tape.record(Step::Unary(operator, self.id))
    }

    fn binary(self, operator: BinaryPrimitive, other: impl Operand<'a>) -> Self {
        let other = other.on(self.tape);
        match operator {
            BinaryPrimitive::Add | BinaryPrimitive::Subtract if other.is(0.0) => self,
            BinaryPrimitive::Add if self.is(0.0) => other,
            BinaryPrimitive::Subtract if self.is(1.0) && other.is(1.0) => self.constant(0.0),
            BinaryPrimitive::Multiply if self.is(0.0) || other.is(1.0) => self,
            BinaryPrimitive::Multiply if other.is(0.0) || self.is(1.0) => other,
            BinaryPrimitive::Divide if self.is(0.0) => self,
            _ => self.tape.record(Step::Binary(operator, self.id, other.id)),
        }
    }

    pub fn abs(self) -> Self {
        if self.is(0.0) { self } else { self.unary(UnaryPrimitive::Abs) }
    }

    pub fn floor(self) -> Self {
        self.unary(UnaryPrimitive::Floor)
    }

    /// self · `factor` + `addend`, rounded once.
    pub fn mul_add(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        let factor = factor.on(self.tape);
        let addend = addend.on(self.tape);
        if self.is(0.0) || factor.is(0.0) || addend.is(0.0) {
            return self * factor + addend;
        }
        self.tape.record(Step::MulAdd(self.id, factor.id, addend.id))
    }

    pub fn is_below(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryPrimitive::Less, other)
    }

    pub fn is_above(self, other: impl Operand<'a>) -> Self {
        other.on(self.tape).is_below(self)
    }

    pub fn equals(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryPrimitive::Equal, other)
    }

    /// 1 for 0, and 0 for 1.
    pub fn negated(self) -> Self {
        self.constant(1.0) - self
    }

    /// `yes` where this is not zero, and `no` elsewhere.
    pub fn select(self, yes: impl Operand<'a>, no: impl Operand<'a>) -> Self {
        let yes = yes.on(self.tape);
        let no = no.on(self.tape);
        match self.known() {
            Some(0.0) => no,
            Some(_) => yes,
            None if yes.id == no.id => yes,
            None => self.tape.record(Step::Select(self.id, yes.id, no.id)),
        }
    }

    /// A NaN stays NaN.
    pub fn at_least(self, bound: impl Operand<'a>) -> Self {
        self.is_below(bound).select(bound, self)
    }

    /// A NaN stays NaN.
    pub fn at_most(self, bound: impl Operand<'a>) -> Self {
        self.is_above(bound).select(bound, self)
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $operator:ident) => {
        impl<'a, T: Operand<'a>> $trait<T> for Term<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(BinaryPrimitive::$operator, other)
            }
        }
    };
}

operator!(Add, add, Add);
operator!(Sub, sub, Subtract);
operator!(Mul, mul, Multiply);
operator!(Div, div, Divide);

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.is(0.0) { self } else { self.unary(UnaryPrimitive::Negate) }
    }
}

/// Of at least one term, from the left.
impl Sum for Term<'_> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.reduce(Add::add).expect("a sum has a term")
    }
}
