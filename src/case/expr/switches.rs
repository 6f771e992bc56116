//! An expression's course in time: where it jumps, and where it turns a corner.
//!
//! Either can happen only where a comparison, `floor`, `abs`, `min` or `max` changes its mind, or at a table's
//! point. Each of those that depends on `t` alone is a switch, and bisection on intervals finds its next change
//! however brief it is.

use super::interval::{Domain, Interval};
use super::operator::{Binary, Unary};
use super::{Expr, Literal, Op, Reading, Variable, subtrees};

/// The intervals that one search may look at. Only a switch that rounding throws to and fro needs so many.
const SEARCH_LIMIT: u32 = 4000;

/// A function of time that is constant between the moments at which its expression breaks.
#[derive(Clone, Debug, PartialEq)]
pub struct Switch {
    state: Expr,
    /// Whether the expression itself may jump, and not only its slope.
    pub jumps: bool,
}

impl Expr {
    pub fn switches(&self) -> Vec<Switch> {
        let mut switches = Vec::new();
        for (index, subtree) in subtrees(&self.ops).into_iter().enumerate() {
            if subtree.variables != Variable::ALL.map(|variable| variable == Variable::Time) {
                continue;
            }
            let operands = &self.ops[subtree.start..index];
            let ending = |last: &[Op]| Self { ops: [operands, last].concat() };
            let less = Op::Binary(Binary::Less);
            switches.push(match self.ops[index].clone() {
                op @ (Op::Unary(Unary::Floor)
                | Op::Binary(
                    Binary::Less | Binary::LessOrEqual | Binary::Greater | Binary::GreaterOrEqual,
                )) => Switch { state: ending(&[op]), jumps: true },
                Op::Binary(Binary::Min | Binary::Max) => Switch { state: ending(&[less]), jumps: false },
                Op::Unary(Unary::Abs) => {
                    Switch { state: ending(&[Op::Number(Literal { value: 0.0 }), less]), jumps: false }
                }
                Op::Table(table, _) => {
                    Switch { state: ending(&[Op::Table(table, Reading::Points)]), jumps: false }
                }
                _ => continue,
            });
            if let Op::Table(table, _) = &self.ops[index]
                && table.has_jumps()
            {
                switches
                    .push(Switch { state: ending(&[Op::Table(table.clone(), Reading::Jumps)]), jumps: true });
            }
        }
        switches
    }
}

impl Switch {
    /// The first moment between `from` and `to` at which the switch changes.
    pub fn first_change(&self, from: f64, to: f64) -> Option<f64> {
        let before = self.state.at(0.0, 0.0, from);
        let differs = |t: f64| {
            let state = self.state.at(0.0, 0.0, t);
            state != before && !(state.is_nan() && before.is_nan())
        };
        let mut pending = vec![Interval::between(from, to)];
        let mut looks = 0;
        while let Some(span) = pending.pop() {
            looks += 1;
            let place = Interval::point(0.0);
            let is_steady = if looks <= SEARCH_LIMIT && !before.is_nan() {
                self.state.bounds(&Domain { x: place, y: place, t: span }).single() == Some(before)
            } else {
                !differs(span.high)
            };
            if is_steady {
                continue;
            }
            let middle = span.low + 0.5 * span.width();
            if span.low < middle && middle < span.high {
                pending.push(Interval { low: middle, high: span.high });
                pending.push(Interval { low: span.low, high: middle });
            } else if differs(span.high) {
                return Some(plainer(span));
            }
        }
        None
    }
}

/// Of two adjacent numbers, the one that a user would have written. `t < 1.4` and `t <= 1.4` then agree.
fn plainer(span: Interval) -> f64 {
    let digits = |t: f64| format!("{t:e}").len();
    if digits(span.low) < digits(span.high) { span.low } else { span.high }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every break up to t = 10, with whether it is a jump.
    fn breaks(text: &str) -> Vec<(f64, bool)> {
        let mut found = Vec::new();
        for switch in Expr::parse(text).unwrap().switches() {
            let mut t = 1e-300;
            while let Some(change) = switch.first_change(t, 10.0) {
                found.push((change, switch.jumps));
                t = change * (1.0 + 1e-14);
            }
        }
        found
    }

    #[test]
    fn a_pulse_has_the_same_ends_however_they_are_written() {
        for text in ["if(t > 1.4 && t < 1.6, x, 0)", "(1.4 <= t) * (t <= 1.6)"] {
            assert_eq!(breaks(text), [(1.4, true), (1.6, true)]);
        }
    }

    #[test]
    fn brief_pulses_corners_and_repeats_are_found() {
        assert_eq!(breaks("(t - 5)^2 < 1e-18").len(), 2);
        assert_eq!(breaks("min(t / 4, 1)"), [(4.0, false)]);
        assert_eq!(breaks("sin(2 * t) > 0.5").len(), 7);
        assert_eq!(breaks("floor(t / 3)"), [(3.0, true), (6.0, true), (9.0, true)]);
    }

    #[test]
    fn a_moving_edge_is_no_switch_and_a_degenerate_one_ends() {
        assert_eq!(breaks("x < t"), []);
        assert_eq!(breaks("t - t < 0"), []);
    }
}
