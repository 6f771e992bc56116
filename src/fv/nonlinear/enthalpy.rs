//! The heat that a node holds, H(u) = C₀ u + Σ weight · ∫ law, and its inverse.

use super::curves::{LawTerms, StoredCurve, weighted};
use crate::formula::{Tape, Term};

/// They are enough within a piece, whose capacity is nearly even.
const NEWTON_STEPS: usize = 4;

/// One law's part of a node's heat.
pub struct HeatStore<'t> {
    pub weight: Term<'t>,
    pub curve: StoredCurve,
    pub is_latent: bool,
}

/// Of one node, in a formula. The value of its readings is the capacity, and their integral the heat.
pub struct Enthalpy<'t> {
    pub tape: &'t Tape,
    pub constant: Term<'t>,
    /// Their curves have the same knots.
    pub stores: Vec<HeatStore<'t>>,
}

impl<'t> Enthalpy<'t> {
    fn total(&self, temperature: Term<'t>, read: impl Fn(&HeatStore<'t>) -> LawTerms<'t>) -> LawTerms<'t> {
        let mut total = LawTerms { value: self.constant, integral: self.constant * temperature };
        for store in &self.stores {
            let LawTerms { value, integral } = read(store);
            total.value = total.value + weighted(store.weight, value);
            total.integral = total.integral + weighted(store.weight, integral);
        }
        total
    }

    fn piece_of(&self, temperature: Term<'t>) -> Term<'t> {
        self.stores.first().map_or(self.tape.constant(0.0), |store| store.curve.find(self.tape, temperature))
    }

    fn within(&self, piece: Term<'t>, temperature: Term<'t>) -> LawTerms<'t> {
        self.total(temperature, |store| store.curve.piece(self.tape, piece).at(temperature))
    }

    pub fn at(&self, temperature: Term<'t>) -> LawTerms<'t> {
        self.within(self.piece_of(temperature), temperature)
    }

    /// The capacity without any latent heat. It is NaN if the node has matter and that is not positive.
    pub fn sensible_capacity(&self, temperature: Term<'t>) -> Term<'t> {
        let piece = self.piece_of(temperature);
        let mut capacity = self.constant;
        let mut matter = self.constant.abs();
        for store in self.stores.iter().filter(|store| !store.is_latent) {
            capacity =
                capacity + weighted(store.weight, store.curve.piece(self.tape, piece).at(temperature).value);
            matter = matter + store.weight.abs();
        }
        matter.select(capacity.is_above(0.0).select(capacity, f64::NAN), 0.0)
    }

    /// The piece that a node reaches from a `temperature` by gaining some `heat`. Laws may turn negative far from there, so
    /// the search goes outwards, and passes only knots that lie on the way.
    fn piece_after(&self, curve: StoredCurve, temperature: Term<'t>, heat: Term<'t>) -> Term<'t> {
        let tape = self.tape;
        let before = self.at(temperature).integral;
        let is_cooling = heat.is_below(0.0);
        let reach = heat.abs() + before.abs() * 1e-13;
        curve.strides().fold(self.piece_of(temperature), |piece, stride| {
            let further = is_cooling.select(piece - stride, piece + stride);
            let last_passed = (further + is_cooling).at_least(0.0).at_most(curve.last());
            let at_knot =
                self.total(curve.knot(tape, last_passed), |store| store.curve.at_knot(tape, last_passed));
            let gained = at_knot.integral - before;
            let is_passed = is_cooling.equals(heat.is_below(gained));
            let is_on_the_way = gained.abs().is_below(reach) * at_knot.value.is_below(0.0).negated();
            (is_passed * is_on_the_way * further.is_below(0.0).negated()).select(further, piece)
        })
    }

    /// The temperature that a node reaches from another by gaining some `heat`.
    pub fn after(&self, temperature: Term<'t>, heat: Term<'t>) -> Term<'t> {
        let Some(store) = self.stores.first() else {
            return heat.select(temperature + heat / self.constant, temperature);
        };
        let wanted = self.at(temperature).integral + heat;
        let piece = self.piece_after(store.curve, temperature, heat);
        let [start, end] = [piece, piece + 1.0].map(|index| store.curve.knot(self.tape, index));
        let mut reached = temperature.at_least(start).at_most(end);
        for _ in 0..NEWTON_STEPS {
            let now = self.within(piece, reached);
            reached = (reached + (wanted - now.integral) / now.value).at_least(start).at_most(end);
        }
        heat.select(reached, temperature)
    }
}
