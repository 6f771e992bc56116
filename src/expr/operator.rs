//! What each operator computes.
//!
//! Operators work in place on slices, and a single point is a slice of one, so points and rows share
//! one definition. Whatever IEEE 754 does not fix to the bit comes from `libm`, which is the same on
//! every machine. A NaN operand that matters always gives NaN.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Square,
    Sin,
    Cos,
    Tan,
    Exp,
    Ln,
    Log10,
    Sqrt,
    Abs,
    Floor,
    Tanh,
    Sinh,
    Cosh,
    Erf,
}

impl Unary {
    #[inline]
    pub fn at(self, a: f64) -> f64 {
        let mut values = [a];
        self.apply(&mut values);
        values[0]
    }

    #[inline(always)]
    pub fn apply(self, a: &mut [f64]) {
        match self {
            Self::Negate => map(a, |a| -a),
            Self::Square => map(a, |a| a * a),
            Self::Sin => map(a, libm::sin),
            Self::Cos => map(a, libm::cos),
            Self::Tan => map(a, libm::tan),
            Self::Exp => map(a, libm::exp),
            Self::Ln => map(a, libm::log),
            Self::Log10 => map(a, libm::log10),
            Self::Sqrt => map(a, f64::sqrt),
            Self::Abs => map(a, f64::abs),
            Self::Floor => map(a, f64::floor),
            Self::Tanh => map(a, libm::tanh),
            Self::Sinh => map(a, libm::sinh),
            Self::Cosh => map(a, libm::cosh),
            Self::Erf => map(a, libm::erf),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Atan2,
    Min,
    Max,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    /// The right side matters only if the left is true, so `x > 0 && ln(x) < 1` is never NaN.
    And,
    /// The right side matters only if the left is false.
    Or,
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        use Binary::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual)
    }

    #[inline]
    pub fn at(self, a: f64, b: f64) -> f64 {
        let mut values = [a];
        self.apply(&mut values, &[b]);
        values[0]
    }

    /// Leaves the result in `a`.
    #[inline(always)]
    pub fn apply(self, a: &mut [f64], b: &[f64]) {
        match self {
            Self::Add => zip(a, b, |a, b| a + b),
            Self::Subtract => zip(a, b, |a, b| a - b),
            Self::Multiply => zip(a, b, |a, b| a * b),
            Self::Divide => zip(a, b, |a, b| a / b),
            Self::Power => strict(a, b, libm::pow),
            // Adding zero turns −0 into 0, so that the sign of a zero never matters.
            Self::Atan2 => strict(a, b, |a, b| libm::atan2(a + 0.0, b + 0.0)),
            Self::Min => strict(a, b, |a, b| if b < a { b } else { a }),
            Self::Max => strict(a, b, |a, b| if b > a { b } else { a }),
            Self::Less => compare(a, b, |a, b| a < b),
            Self::LessOrEqual => compare(a, b, |a, b| a <= b),
            Self::Greater => compare(a, b, |a, b| a > b),
            Self::GreaterOrEqual => compare(a, b, |a, b| a >= b),
            Self::Equal => compare(a, b, |a, b| a == b),
            Self::NotEqual => compare(a, b, |a, b| a != b),
            Self::And => zip(a, b, |a, b| pick(a, pick(b, 1.0, 0.0), 0.0)),
            Self::Or => zip(a, b, |a, b| pick(a, 1.0, pick(b, 1.0, 0.0))),
        }
    }
}

/// `if`, which leaves its result in `conditions`.
pub fn select(conditions: &mut [f64], yes: &[f64], no: &[f64]) {
    for ((condition, &yes), &no) in conditions.iter_mut().zip(yes).zip(no) {
        *condition = pick(*condition, yes, no);
    }
}

/// `if` at one point.
pub fn pick(condition: f64, yes: f64, no: f64) -> f64 {
    let chosen = if condition == 0.0 { no } else { yes };
    if condition.is_nan() { f64::NAN } else { chosen }
}

#[inline(always)]
fn map(a: &mut [f64], f: impl Fn(f64) -> f64) {
    for a in a {
        *a = f(*a);
    }
}

#[inline(always)]
fn zip(a: &mut [f64], b: &[f64], f: impl Fn(f64, f64) -> f64) {
    for (a, &b) in a.iter_mut().zip(b) {
        *a = f(*a, b);
    }
}

/// [`zip`] for an `f` that would hide a NaN.
#[inline(always)]
fn strict(a: &mut [f64], b: &[f64], f: impl Fn(f64, f64) -> f64) {
    zip(a, b, |a, b| if a.is_nan() || b.is_nan() { f64::NAN } else { f(a, b) });
}

#[inline(always)]
fn compare(a: &mut [f64], b: &[f64], holds: impl Fn(f64, f64) -> bool) {
    strict(a, b, |a, b| if holds(a, b) { 1.0 } else { 0.0 });
}
