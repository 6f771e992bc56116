//! The shapes of a case on its grid, before any equation is made of them.
//!
//! A `Geometry` says what lies at each point. `painting` gives each cell what lies at its centre. `clipping` cuts a cell
//! that an outline crosses into convex pieces, and a `Dissection` knows where those meet. `thin` measures the layers,
//! gaps and necks, and decides whether the grid can carry them.

pub mod cavities;
mod cell_pieces;
mod chains;
mod clipping;
mod convex;
mod covers;
mod crossed;
mod drawing;
mod jumps;
mod obliquity;
mod painting;
mod plate;
mod quadrature;
mod seams;
mod spatial_index;
#[cfg(test)]
mod tests;
mod thin;

pub use self::cell_pieces::{
    CellFrame, CellPart, Dissection, Joint, Stretch, Stretches, corner_point, oriented,
};
pub use self::chains::chains;
pub use self::clipping::{pieces, quarters};
pub use self::convex::{Convex, GAUSS, along, cross, distance, dot, length, midpoint, minus, nearest};
pub use self::covers::{Cover, Displacement};
pub use self::crossed::crossed_columns;
pub use self::drawing::{Drawing, Stroke};
pub use self::obliquity::{contact_obliquity, obliquity};
pub use self::painting::paint;
pub use self::plate::{CONTACT_CONTRAST, Cell, Geometry, Matter};
pub use self::quadrature::{Integrand, mean_along, mean_at_node};
pub use self::spatial_index::{Block, negligible};
pub use self::thin::{resolve, unresolved_part};
