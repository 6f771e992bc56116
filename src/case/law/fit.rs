//! Fitting polynomial pieces to a function of the temperature, outwards from a datum.
//!
//! Each of the function's jumps and corners is a knot. Between them a stretch is halved until a polynomial fits it and
//! interval arithmetic leaves no room for a peak, and a piece goes on for as long as it still fits.

use std::f64::consts::PI;

use super::curve::{Curve, DEGREES, Polynomial};
use crate::case::expr::{Domain, Expr, Interval, Variable};

/// The error allowed, as a share of the function's size.
const TOLERANCE: f64 = 1e-11;
/// Stretches end at the datum ± the powers of 4 up to this one.
const FARTHEST: i32 = 15;
/// No stretch is halved below this share of its temperature, or of one degree.
const NARROWEST: f64 = 1e-9;
/// On each side of the datum. A function that needs more has no value beyond them.
const MOST_STRETCHES: usize = 100_000;
/// The most by which a mild piece's value changes. Newton's method then inverts its integral in a few steps.
const MILD: f64 = 1.5;

/// One side of a curve, in the making.
struct HalfCurve<'a> {
    /// In the time, for which its bounds and its breaks can be found.
    function: &'a Expr,
    must_be_mild: bool,
    /// Each with its far end.
    pieces: Vec<(Polynomial, f64)>,
    /// The greatest size that the function has had.
    greatest: f64,
}

/// The Chebyshev points of a stretch.
fn points([near, far]: [f64; 2], count: usize) -> impl Iterator<Item = f64> {
    let share = move |k: usize| 0.5 - 0.5 * libm::cos(PI * (k as f64 + 0.5) / count as f64);
    (0..count).map(move |k| near + (far - near) * share(k))
}

/// Its ends, without what may jump there.
fn just_within([near, far]: [f64; 2]) -> [f64; 2] {
    [near + 1e-6 * (far - near), far - 1e-6 * (far - near)]
}

impl HalfCurve<'_> {
    fn at(&self, temperature: f64) -> f64 {
        self.function.at(0.0, 0.0, temperature)
    }

    /// The coefficients of the polynomial through `count` points of a stretch, by divided differences.
    fn interpolated(&self, stretch: [f64; 2], count: usize) -> [f64; DEGREES] {
        let places: Vec<f64> = points(stretch, count).collect();
        let mut differences: Vec<f64> = places.iter().map(|&place| self.at(place)).collect();
        for order in 1..count {
            for k in (order..count).rev() {
                differences[k] = (differences[k] - differences[k - 1]) / (places[k] - places[k - order]);
            }
        }
        let mut coefficients = [0.0; DEGREES];
        for (place, difference) in places.into_iter().zip(differences).rev() {
            for power in (0..DEGREES).rev() {
                let lower = if power == 0 { difference } else { coefficients[power - 1] };
                coefficients[power] = lower - (place - stretch[0]) * coefficients[power];
            }
        }
        coefficients
    }

    /// Whether a polynomial has these values at these temperatures.
    fn fits(&self, polynomial: &Polynomial, samples: &[(f64, f64)]) -> bool {
        if samples.iter().any(|(_, value)| !value.is_finite()) {
            return polynomial.coefficients[0].is_nan()
                && samples.iter().all(|(_, value)| !value.is_finite());
        }
        let size = samples.iter().map(|(_, value)| value.abs()).fold(0.0, f64::max);
        let allowed = TOLERANCE * size.max(1e-4 * self.greatest);
        let first = polynomial.coefficients[0];
        let is_mild = |value: f64| {
            (first / MILD..=first * MILD).contains(&value) || first.max(value) <= 1e-6 * self.greatest
        };
        samples.iter().all(|&(temperature, value)| {
            (polynomial.value(temperature) - value).abs() <= allowed && (!self.must_be_mild || is_mild(value))
        })
    }

    /// Whether the function may go well beyond some `samples` of a stretch.
    fn may_hide_a_peak(&self, stretch: [f64; 2], samples: &[(f64, f64)]) -> bool {
        let [near, far] = just_within(stretch);
        let t = Interval::between(near, far);
        let bounds = self.function.bounds(&Domain { x: t, y: t, t });
        let seen = samples.iter().map(|&(_, value)| Interval::point(value)).reduce(Interval::hull);
        seen.is_some_and(|seen| {
            bounds.width() > 4.0 * seen.width() + 0.01 * seen.size().max(1e-6 * self.greatest)
        })
    }

    /// Covers a stretch with the last piece or with a new one, unless it must be halved.
    fn cover(&mut self, stretch: [f64; 2]) -> bool {
        let [near, far] = stretch;
        let samples: Vec<(f64, f64)> =
            points(stretch, 11).chain(just_within(stretch)).map(|place| (place, self.at(place))).collect();
        let is_narrowest = (far - near).abs() <= NARROWEST * near.abs().max(1.0);
        if !is_narrowest && self.may_hide_a_peak(stretch, &samples) {
            return false;
        }
        if self.pieces.last().is_some_and(|(last, _)| self.fits(last, &samples)) {
            let (last, _) = self.pieces.pop().expect("it has just been looked at");
            self.pieces.push((last, far));
            return true;
        }
        let integral = self.pieces.last().map_or(0.0, |(last, _)| last.integral_to(near));
        let with = |coefficients| Polynomial { origin: near, integral, coefficients };
        let mut candidates = (1..=DEGREES).map(|count| with(self.interpolated(stretch, count)));
        let unknown = with([f64::NAN; DEGREES]);
        let piece = match candidates.find(|candidate| self.fits(candidate, &samples)) {
            Some(piece) => piece,
            None if self.fits(&unknown, &samples) => unknown,
            None if !is_narrowest => return false,
            None if samples.iter().all(|(_, value)| value.is_finite()) => with(self.interpolated(stretch, 1)),
            None => unknown,
        };
        self.greatest = self.greatest.max(piece.coefficients[0].abs());
        self.pieces.push((piece, far));
        true
    }

    /// The pieces from the first of some `ends` to the last.
    fn pieces(mut self, ends: &[f64]) -> Vec<(Polynomial, f64)> {
        let mut pending: Vec<[f64; 2]> = ends.windows(2).rev().map(|pair| [pair[0], pair[1]]).collect();
        for _ in 0..MOST_STRETCHES {
            let Some([near, far]) = pending.pop() else { return self.pieces };
            if !self.cover([near, far]) {
                let middle = 0.5 * (near + far);
                pending.extend([[middle, far], [near, middle]]);
            }
        }
        if let Some(&[origin, far]) = pending.last() {
            self.pieces.push((Polynomial { origin, integral: 0.0, coefficients: [f64::NAN; DEGREES] }, far));
        }
        self.pieces
    }
}

/// Where a function of the time jumps or turns a corner between two of its values, as far as it does so seldom.
fn breaks(function: &Expr, [low, high]: [f64; 2]) -> Vec<f64> {
    let mut breaks = Vec::new();
    for switch in function.switches() {
        let after =
            |&from: &f64| switch.first_change(from + (8.0 * f64::EPSILON * from.abs()).max(1e-100), high);
        breaks.extend(std::iter::successors(Some(low), after).skip(1).take(MOST_STRETCHES / 4));
    }
    breaks
}

pub fn curve(function: &Expr, datum: f64, must_be_mild: bool) -> Curve {
    let function = &function.with(Variable::Temperature, &Expr::variable(Variable::Time));
    let side = |direction: f64| {
        let mut ends = vec![datum];
        ends.extend((0..=FARTHEST).map(|power| datum + direction * 4_f64.powi(power)));
        let reach = [datum, ends[ends.len() - 1]];
        ends.extend(breaks(function, [reach[0].min(reach[1]), reach[0].max(reach[1])]));
        ends.sort_by(|a, b| (direction * a).total_cmp(&(direction * b)));
        ends.dedup();
        HalfCurve { function, must_be_mild, pieces: Vec::new(), greatest: 0.0 }.pieces(&ends)
    };
    let below = side(-1.0).into_iter().rev().map(|(piece, far)| (far, piece));
    let above = side(1.0).into_iter().map(|(piece, _)| (piece.origin, piece));
    let (knots, pieces) = below.chain(above).unzip();
    Curve { knots, pieces }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_has_the_values_and_the_integral_of_its_function() {
        let root_pi = PI.sqrt();
        let table = [
            ("1 + T / 2", 0.0, [-1.5, 90.0], 91.5 + (8100.0 - 2.25) / 4.0),
            ("if(T < 0, 2100, 4200)", 256.0, [-1.0, 2.0], 10500.0),
            ("3e4 / T", 256.0, [2.0, 2000.0], 3e4 * 1000_f64.ln()),
            ("sqrt(T - 300)", 256.0, [301.0, 304.0], 14.0 / 3.0),
            ("exp(T / 50)", 0.0, [-100.0, 500.0], 50.0 * (10_f64.exp() - (-2_f64).exp())),
            ("1 + 1e5 * exp(-((T - 1503) / 0.01)^2)", 0.0, [20.0, 1600.0], 1580.0 + 1e3 * root_pi),
            ("abs(T - 7) + floor(T)", 0.0, [5.5, 8.0], 1.125 + 0.5 + 15.5),
        ];
        for (text, datum, [low, high], integral) in table {
            let function = Expr::parse(text).unwrap();
            for must_be_mild in [false, true] {
                let curve = curve(&function, datum, must_be_mild);
                assert!((curve.mean(low, high) * (high - low) / integral - 1.0).abs() < 1e-10, "{text}");
                for temperature in points([low, high], 50) {
                    let exact = function.value([0.0, 0.0, 0.0, temperature]);
                    assert!(
                        (curve.value(temperature) / exact - 1.0).abs() < 1e-10,
                        "{text} at {temperature}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_straight_line_takes_a_piece_on_each_side_and_a_gap_has_no_value() {
        let fitted = |text| curve(&Expr::parse(text).unwrap(), 0.0, false);
        assert_eq!((fitted("54.7 - 0.034 * T").pieces.len(), fitted("54.7 - 0.034 * T").degrees()), (2, 2));
        assert!(fitted("sqrt(T - 3)").value(2.9).is_nan());
    }
}
