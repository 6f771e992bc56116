//! The keys that each table of a case may hold.

use crate::case::wording::{nearest, quote, suggest};

pub struct Schema {
    /// Where the table's keys go, as a message says it.
    pub place: &'static str,
    pub keys: &'static [&'static str],
}

pub const ROOT: Schema = Schema {
    place: "at the top of the file",
    keys: &[
        "title",
        "temperature_unit",
        "grid",
        "material",
        "region",
        "boundary",
        "initial",
        "solve",
        "time",
        "output",
        "probe",
    ],
};
pub const GRID: Schema = Schema { place: "in [grid]", keys: &["nodes", "size", "origin", "periodic"] };
pub const MATERIAL: Schema =
    Schema { place: "in [[material]]", keys: &["name", "conductivity", "density", "specific_heat"] };
pub const REGION: Schema =
    Schema { place: "in [[region]]", keys: &["name", "x", "y", "where", "void", "material", "source"] };
pub const BOUNDARY: Schema = Schema {
    place: "in [[boundary]]",
    keys: &["name", "on", "x", "y", "temperature", "flux", "convection", "radiation"],
};
pub const CONVECTION: Schema =
    Schema { place: "in convection = { .. }", keys: &["coefficient", "resistance", "ambient"] };
pub const RADIATION: Schema = Schema { place: "in radiation = { .. }", keys: &["emissivity", "ambient"] };
pub const INITIAL: Schema = Schema { place: "in [initial]", keys: &["temperature"] };
pub const DATASET: Schema = Schema { place: "in { file = .., dataset = .. }", keys: &["file", "dataset"] };
pub const SOLVE: Schema = Schema {
    place: "in [solve]",
    keys: &["method", "tolerance", "relative_tolerance", "max_iterations", "error_bound"],
};
pub const TIME: Schema = Schema { place: "in [time]", keys: &["end", "step", "scheme"] };
pub const OUTPUT: Schema = Schema { place: "in [output]", keys: &["every", "checkpoint"] };
pub const PROBE: Schema = Schema { place: "in [[probe]]", keys: &["name", "at"] };

const ALL: [Schema; 13] = [
    ROOT, GRID, MATERIAL, REGION, BOUNDARY, CONVECTION, RADIATION, INITIAL, DATASET, SOLVE, TIME, OUTPUT,
    PROBE,
];

impl Schema {
    /// The message for a `key` that this table may not hold.
    pub fn unknown(&self, key: &str) -> String {
        let homes: Vec<_> =
            ALL.iter().filter(|other| other.keys.contains(&key)).map(|other| other.place).collect();
        let cure = match (homes.join(" or "), nearest(key, self.keys)) {
            (homes, _) if homes.is_empty() => suggest(key, self.keys),
            (homes, Some(near)) => format!("it belongs {homes}, or did you mean `{near}`?"),
            (homes, None) => format!("it belongs {homes}"),
        };
        format!("unknown key {} {}; {cure}", quote(key), self.place)
    }
}
