//! Evaluates an expression on intervals: all that it can be over a box of places and times.
//!
//! Rounding to nearest keeps order, so bounds that go through the same operations as a point enclose that
//! point's result as it is computed, with no outward rounding. `libm` does not promise order, and gets a margin.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use smallvec::SmallVec;

use super::operator::{Binary, Unary};
use super::{Expr, Literal, Op, Variable, run};

/// The numbers from `low` to `high`. Both are NaN if nothing is known, as where a result may be NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// A box of places and times.
#[derive(Clone, Copy, Debug)]
pub struct Domain {
    pub x: Interval,
    pub y: Interval,
    pub t: Interval,
}

impl Domain {
    /// The places within ranges of x and y, at time `t`.
    pub fn at([x, y]: [[f64; 2]; 2], t: f64) -> Self {
        Self { x: Interval::between(x[0], x[1]), y: Interval::between(y[0], y[1]), t: Interval::point(t) }
    }
}

impl Interval {
    const UNKNOWN: Self = Self { low: f64::NAN, high: f64::NAN };
    const EITHER: Self = Self { low: 0.0, high: 1.0 };

    pub fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    /// From one number to the other, whichever is lower.
    pub fn between(a: f64, b: f64) -> Self {
        if a.is_nan() || b.is_nan() { Self::UNKNOWN } else { Self { low: a.min(b), high: a.max(b) } }
    }

    /// The least interval that holds both.
    pub fn hull(self, other: Self) -> Self {
        if self.is_unknown() || other.is_unknown() {
            return Self::UNKNOWN;
        }
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    /// The interval's one number, if it has only one.
    pub fn single(self) -> Option<f64> {
        if self.low == self.high { Some(self.low) } else { None }
    }

    /// The largest absolute value, or NaN if nothing is known.
    pub fn size(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    fn is_zero(self) -> bool {
        self.single() == Some(0.0)
    }

    fn is_unknown(self) -> bool {
        self.low.is_nan()
    }

    pub fn holds(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn may_hold(self, value: f64) -> bool {
        self.holds(value) || self.is_unknown()
    }

    /// As a condition, whether it is true throughout or false throughout.
    pub fn is_decided(self) -> bool {
        self.is_zero() || !self.may_hold(0.0)
    }

    /// Whether it may hold `first` plus a whole number of `period`s.
    fn meets(self, first: f64, period: f64) -> bool {
        let margin = 4.0 * f64::EPSILON * (self.low.abs() + self.high.abs() + period);
        ((self.low - margin - first) / period).ceil() <= ((self.high + margin - first) / period).floor()
    }

    fn abs(self) -> Self {
        let ends = Self::between(self.low.abs(), self.high.abs());
        if self.holds(0.0) { Self { low: 0.0, ..ends } } else { ends }
    }

    /// With room for the last bits of a `libm` function. A bound of zero stays zero.
    fn padded(self) -> Self {
        let pad = |bound: f64| if bound.is_finite() { 4.0 * f64::EPSILON * bound.abs() } else { 0.0 };
        Self { low: self.low - pad(self.low), high: self.high + pad(self.high) }
    }

    /// Through a function that only rises or only falls.
    fn through(self, operator: Unary) -> Self {
        Self::between(operator.at(self.low), operator.at(self.high))
    }

    /// Through a sine or a cosine, which is 1 at `crest`.
    fn through_wave(self, operator: Unary, crest: f64) -> Self {
        if !self.is_finite() {
            return Self::UNKNOWN;
        }
        let ends = self.through(operator).padded();
        Self {
            low: if self.meets(crest + PI, TAU) { -1.0 } else { ends.low.max(-1.0) },
            high: if self.meets(crest, TAU) { 1.0 } else { ends.high.min(1.0) },
        }
    }

    fn unary(self, operator: Unary) -> Self {
        if self.single().is_some() {
            return self.through(operator);
        }
        match operator {
            Unary::Negate | Unary::Sqrt | Unary::Floor => self.through(operator),
            Unary::Abs | Unary::Square => self.abs().through(operator),
            Unary::Exp | Unary::Ln | Unary::Log10 | Unary::Tanh | Unary::Sinh | Unary::Erf => {
                self.through(operator).padded()
            }
            Unary::Cosh => self.abs().through(operator).padded(),
            Unary::Sin => self.through_wave(operator, FRAC_PI_2),
            Unary::Cos => self.through_wave(operator, 0.0),
            Unary::Tan if self.meets(FRAC_PI_2, PI) => Self::UNKNOWN,
            Unary::Tan => self.through(operator).padded(),
        }
    }

    /// Through an operator whose extremes lie at the corners.
    fn at_corners(self, operator: Binary, other: Self) -> Self {
        let along = |a: f64| Self::between(operator.at(a, other.low), operator.at(a, other.high));
        along(self.low).hull(along(self.high))
    }

    fn power(self, exponent: Self) -> Self {
        let is_whole = exponent.single().is_some_and(|exponent| exponent.fract() == 0.0);
        let is_even = is_whole && exponent.low % 2.0 == 0.0;
        let base = if is_even { self.abs() } else { self };
        let is_monotonic = base.low > 0.0
            || (base.low == 0.0 && exponent.low > 0.0)
            || (is_whole && (exponent.low > 0.0 || base.high < 0.0));
        if is_monotonic { base.at_corners(Binary::Power, exponent).padded() } else { Self::UNKNOWN }
    }

    /// `atan2(self, x)`, which jumps across the negative x axis.
    fn angle(self, x: Self) -> Self {
        let at_corners = self.at_corners(Binary::Atan2, x).padded();
        let meets_the_jump = self.holds(0.0) && x.low <= 0.0;
        if meets_the_jump { at_corners.hull(Self::between(-PI, PI)) } else { at_corners }
    }

    fn binary(self, operator: Binary, other: Self) -> Self {
        let no = Self::point(0.0);
        let yes = Self::point(1.0);
        let overlaps = self.low <= other.high && other.low <= self.high;
        let are_finite = self.is_finite() && other.is_finite();
        match operator {
            Binary::Add if are_finite => Self { low: self.low + other.low, high: self.high + other.high },
            Binary::Subtract if are_finite => {
                Self { low: self.low - other.high, high: self.high - other.low }
            }
            Binary::Multiply if are_finite => {
                let products = [
                    self.low * other.low,
                    self.low * other.high,
                    self.high * other.low,
                    self.high * other.high,
                ];
                let least = products.into_iter().fold(f64::INFINITY, f64::min);
                Self { low: least, high: products.into_iter().fold(f64::NEG_INFINITY, f64::max) }
            }
            Binary::And => self.choose(other.choose(yes, no), no),
            Binary::Or => self.choose(yes, other.choose(yes, no)),
            _ if self.single().is_some() && other.single().is_some() => self.at_corners(operator, other),
            Binary::Power => self.power(other),
            Binary::Atan2 => self.angle(other),
            Binary::Divide if other.holds(0.0) => Self::UNKNOWN,
            // Zero times infinity lies at no corner.
            Binary::Multiply => Self::UNKNOWN,
            Binary::Equal | Binary::NotEqual if overlaps => Self::EITHER,
            _ => self.at_corners(operator, other),
        }
    }

    /// `if(self, yes, no)`.
    fn choose(self, yes: Self, no: Self) -> Self {
        if self.is_unknown() {
            Self::UNKNOWN
        } else if self.is_zero() {
            no
        } else if self.holds(0.0) {
            yes.hull(no)
        } else {
            yes
        }
    }
}

/// The bounds of one instruction's result, given those of its operands.
#[inline]
pub(super) fn apply(op: &Op, operands: &[Interval], domain: &Domain) -> Interval {
    match *op {
        Op::Number(literal) => Interval::point(literal.value),
        Op::Variable(Variable::X) => domain.x,
        Op::Variable(Variable::Y) => domain.y,
        Op::Variable(Variable::Time) => domain.t,
        Op::Variable(Variable::Temperature) => Interval::UNKNOWN,
        Op::Table(ref table, reading) => {
            let [least, most] = table.range(reading, [operands[0].low, operands[0].high]);
            Interval::between(least, most)
        }
        Op::Unary(operator) => operands[0].unary(operator),
        Op::Binary(operator) => operands[0].binary(operator, operands[1]),
        Op::If => operands[0].choose(operands[1], operands[2]),
    }
}

impl Expr {
    /// Bounds on every value that the expression takes in `domain`.
    pub fn bounds(&self, domain: &Domain) -> Interval {
        run(&self.ops, Interval::UNKNOWN, |op, operands| apply(op, operands, domain))
    }

    /// A shorter expression with the same values in `domain`, in which what is constant there is a number.
    pub fn within(&self, domain: &Domain) -> Self {
        let mut ops = Vec::with_capacity(self.ops.len());
        let mut bounds: SmallVec<[Interval; 16]> = SmallVec::new();
        let mut starts: SmallVec<[usize; 16]> = SmallVec::new();
        for op in &self.ops {
            let first = bounds.len() - op.arity();
            let start = starts.get(first).copied().unwrap_or(ops.len());
            let result = apply(op, &bounds[first..], domain);
            // Of a long chain of `&&` or `||`, the links that are decided drop out.
            let neutral = match op {
                Op::Binary(Binary::And) => Some(1.0),
                Op::Binary(Binary::Or) => Some(0.0),
                _ => None,
            };
            let is_idle = neutral.is_some()
                && bounds[first + 1].single() == neutral
                && ops[starts[first + 1] - 1] == *op;
            if let Some(value) = result.single() {
                ops.truncate(start);
                ops.push(Op::Number(Literal { value }));
            } else if is_idle {
                ops.truncate(starts[first + 1]);
            } else {
                ops.push(op.clone());
            }
            bounds.truncate(first);
            bounds.push(result);
            starts.truncate(first);
            starts.push(start);
        }
        Self { ops }
    }
}
