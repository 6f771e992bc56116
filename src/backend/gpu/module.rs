//! The kernels' sources, in modules that are each compiled when their first kernel is needed.

use std::rc::Rc;

use super::shared::define;
use super::{formula, launches, shared};
use crate::backend::stage::Laws;
use crate::backend::sweep::Rule;
use crate::formula::Code;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Module {
    /// The kernel for the inside of a material. It saves a product and a sum if it `is_bare`: if the conductances along
    /// y are 1, and the right-hand side is zero.
    Stream {
        rule: Rule,
        depth: usize,
        is_bare: bool,
    },
    /// The kernel that reads the `uneven` coefficients node by node.
    Flow {
        rule: Rule,
        depth: usize,
        uneven: u32,
    },
    General {
        rule: Rule,
        has_varying_nodes: bool,
        is_moving: bool,
    },
    Formula(Rc<Code>),
    Stage(Rc<Laws>),
    Basic,
    Unevenness,
    Algebra,
    /// Point smoothing, on the finest grid or on a coarse one, whose stencil has corners.
    Smoother {
        has_corners: bool,
    },
    Lines,
    Amg,
}

/// The source that each driver has of its own.
pub struct Dialect {
    /// What the shared files ask of a language, with the driver's own constants.
    pub prelude: String,
    /// What the general pass asks of it besides.
    pub general: &'static str,
    pub stream: &'static str,
    /// Empty if the driver has no such `Streamer`.
    pub flow: &'static str,
}

/// The source of a kernel that sweeps, after the constants that it is compiled for.
fn pass(rule: Rule, settings: [(&str, usize); 2], files: &[&str]) -> String {
    let mut source = define("EULER", usize::from(rule == Rule::Euler));
    source.extend(settings.map(|(name, value)| define(name, value)));
    source + include_str!("kernels/sweep.c") + &files.concat()
}

/// The source of an explicit stage, after the laws that it is compiled for.
fn stage(laws: &Laws) -> String {
    let mut source = define("HAS_CONSTANT_CONDUCTANCES", usize::from(laws.has_constant_conductances));
    source += "#define EACH_CONDUCTIVITY(visit)";
    for (law, &spline) in laws.conductivities.iter().enumerate() {
        source += &format!(" visit({}, {})", laws.conductances_plane(law), formula::spline_constant(spline));
    }
    source += "\n";
    source += &define("HAS_CAPACITY_LAWS", usize::from(laws.capacities.is_some()));
    source += &define("FIRST_CAPACITY_PLANE", laws.capacity_plane(0));
    if let Some(spline) = laws.capacities {
        source += &format!("#define CAPACITY_LAWS {}\n", formula::spline_constant(spline));
    }
    source + include_str!("kernels/spline.c") + include_str!("kernels/stage.c")
}

impl Module {
    fn own_source(&self, dialect: &Dialect) -> String {
        match *self {
            Self::Stream { rule, depth, is_bare } => {
                pass(rule, [("DEPTH", depth), ("BARE", is_bare.into())], &[dialect.stream])
            }
            Self::Flow { rule, depth, uneven } => {
                pass(rule, [("DEPTH", depth), ("UNEVEN", uneven as usize)], &[dialect.flow])
            }
            Self::General { rule, has_varying_nodes, is_moving } => {
                let files = [
                    dialect.general,
                    include_str!("kernels/varying_boundary.c"),
                    include_str!("kernels/patch.c"),
                    include_str!("kernels/general.c"),
                ];
                pass(rule, [("VARYING", has_varying_nodes.into()), ("MOVING", is_moving.into())], &files)
            }
            Self::Formula(ref code) => formula::source(code),
            Self::Stage(ref laws) => stage(laws),
            Self::Basic => include_str!("kernels/basic.c").into(),
            Self::Unevenness => include_str!("kernels/unevenness.c").into(),
            Self::Algebra => [
                include_str!("kernels/operator.c"),
                include_str!("kernels/algebra.c"),
                include_str!("kernels/v_cycle.c"),
            ]
            .concat(),
            Self::Smoother { has_corners } => [
                &define("HAS_CORNERS", usize::from(has_corners)),
                include_str!("kernels/operator.c"),
                include_str!("kernels/smoother.c"),
            ]
            .concat(),
            Self::Lines => [include_str!("kernels/operator.c"), include_str!("kernels/lines.c")].concat(),
            Self::Amg => [
                include_str!("kernels/operator.c"),
                include_str!("kernels/amg/rows.c"),
                include_str!("kernels/amg/grid.c"),
                include_str!("kernels/amg/smoother.c"),
                include_str!("kernels/amg/splitting.c"),
                include_str!("kernels/amg/interpolation.c"),
                include_str!("kernels/amg/galerkin.c"),
            ]
            .concat(),
        }
    }

    pub fn source(&self, dialect: &Dialect) -> String {
        [
            &shared::constants(),
            &dialect.prelude,
            &shared::definitions(),
            &launches::definitions(),
            include_str!("kernels/common.c"),
            &self.own_source(dialect),
        ]
        .concat()
    }
}
