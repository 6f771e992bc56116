//! Whether two cases describe the same plate.

use std::path::Path;

use super::model::{Case, Distribution, Material, Region};
use crate::error::Result;

impl Case {
    /// The first part that a resumed run must keep and that means something else in `earlier_text`.
    ///
    /// A source read from a file is compared by its dataset's name alone, and heat capacities only if
    /// both cases are transient.
    pub(crate) fn first_difference(&self, earlier_text: &str) -> Result<Option<&'static str>> {
        let earlier = Case::build(Path::new("the earlier run's case"), earlier_text, &[])?;
        let transient = self.time.is_some() && earlier.time.is_some();
        let same_material = |a: &Material, b: &Material| {
            a.name == b.name && a.conductivity == b.conductivity && (!transient || a.capacity == b.capacity)
        };
        let parts = [
            ("grid", self.grid == earlier.grid),
            ("material", pairwise(&self.materials, &earlier.materials, same_material)),
            ("region", pairwise(&self.regions, &earlier.regions, same_region)),
            ("boundary", self.boundaries == earlier.boundaries),
            ("temperature_unit", self.unit == earlier.unit),
        ];
        Ok(parts.into_iter().find(|(_, same)| !same).map(|(part, _)| part))
    }
}

fn pairwise<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}

fn same_region(a: &Region, b: &Region) -> bool {
    let same_source = match (&a.source, &b.source) {
        (Some(Distribution::Dataset(a)), Some(Distribution::Dataset(b))) => {
            a.name.trim_start_matches('/') == b.name.trim_start_matches('/')
        }
        (a, b) => a == b,
    };
    same_source && a.name == b.name && a.window == b.window && a.condition == b.condition && a.fill == b.fill
}
