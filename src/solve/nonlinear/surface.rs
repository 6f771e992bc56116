//! What the surroundings give each node of the surface, as load − leak · u.
//!
//! The gain is exact at the node's temperature. The leak only steers the iteration: it is the chord of the gain up to a
//! warmer temperature, which stays of use where the tangent is flat.

use crate::case::Case;
use crate::error::Result;
use crate::operator::{Facet, SurfaceNode};

/// How much warmer that is.
#[derive(Clone, Copy)]
pub enum Chord {
    /// By so many degrees.
    Over(f64),
    /// Up to whatever irradiates the node, so that no single sweep carries it past that.
    ToTheGlow,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Gain {
    pub load: f64,
    pub leak: f64,
    /// The node radiates, from below absolute zero.
    pub is_frozen: bool,
}

pub fn gain(case: &Case, at: &SurfaceNode, u: f64, t: f64, chord: Chord) -> Result<Gain> {
    if at.fixed.is_some() {
        return Ok(Gain::default());
    }
    let offset = case.unit.offset();
    let terms = at.terms_at(case, t, u)?;
    let kelvin = (u + offset).max(0.0);
    let rise = match chord {
        Chord::Over(degrees) => degrees,
        Chord::ToTheGlow => terms.glow() - kelvin,
    };
    let rise = rise.max(1e-7 * (u.abs() + 1.0));
    let warmer = kelvin + rise;
    let mut leak = terms.leak + terms.emission * (kelvin + warmer) * (kelvin * kelvin + warmer * warmer);
    let gain = terms.gain(u, offset);
    let responds = |facet: &Facet| {
        facet.path.is_some() || case.boundaries[facet.boundary].condition.varies_with_temperature()
    };
    if at.facets.iter().any(responds)
        && let Ok(later) = at.terms_at(case, t, u + rise)
    {
        leak = leak.max((gain - later.gain(u + rise, offset)) / rise);
    }
    // A linear surface then gives the same bits at any temperature, and its part of the balance can be kept.
    let is_linear = terms.emission == 0.0 && leak == terms.leak;
    let load = if is_linear { terms.gain(0.0, offset) } else { gain + leak * u };
    Ok(Gain { load, leak, is_frozen: terms.emission > 0.0 && u + offset < -1e-6 })
}
