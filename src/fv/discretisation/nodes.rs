//! What each node is, whatever it is made of.

use super::CELLS;
use super::boundary::surface_nodes::SurfaceNode;
use super::control_volume::Volume;
use super::cut_cells::{InterfacePoint, Share};
use super::node_builders::{NodeBuilder, Portion};
use crate::base::grid::{Place, Rows, Span};
use crate::base::pattern::{Line, Pattern, stretches};
use crate::base::process::thread_pool::ThreadPool;
use crate::geometry::Cell;

/// The default is a void node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Node {
    /// Which of its `CELLS` are whole cells of the body.
    pub cells: [bool; 4],
    pub is_connected_west: bool,
    pub is_connected_north: bool,
    pub fixed: bool,
    /// One more than its index among the irregular nodes; zero for any other.
    pub irregular: u32,
}

impl Node {
    pub fn exists(&self) -> bool {
        self.irregular > 0 || self.cells.contains(&true)
    }

    pub fn is_free(&self) -> bool {
        self.exists() && !self.fixed
    }
}

/// A node whose connections and capacity are not those of its whole cells alone.
pub struct IrregularNode {
    pub place: Place,
    pub volume: Volume,
    /// The parts of cut cells that belong to the node, and whose sources it takes.
    pub shares: Vec<Share>,
    /// All the matter in the node's control volume, with the volume of each.
    pub matter: Vec<(Cell, f64)>,
    /// What cut cells give its connections, if some material varies.
    pub portions: Vec<Portion>,
    /// The matter at the node. It is no part of the body if the node lies behind a wall.
    pub medium: Cell,
    pub interface_points: Vec<InterfacePoint>,
}

impl NodeBuilder {
    /// Whether it has a temperature. A speck of solid that reaches no node and no connection is left out.
    pub fn exists(&self) -> bool {
        !self.is_irregular
            || self.fixed.is_some()
            || self.volume.conduction() > 0.0
            || (self.is_inside && !self.matter.is_empty())
    }

    pub fn into_irregular(self, row: isize) -> IrregularNode {
        let Self { column, volume, shares, matter, portions, medium, interface_points, .. } = self;
        IrregularNode { place: (column, row), volume, shares, matter, portions, medium, interface_points }
    }
}

/// The nodes of some `rows`, as far as their whole cells tell.
pub fn between(cells: &Pattern<Cell>, columns: Span, rows: Rows, pool: &ThreadPool) -> Pattern<Node> {
    let kinds = cells.map(pool, |cell| [cell.is_body(), cell.is_solid()]);
    let line = |j: isize| {
        let node = |i: usize| {
            let around = CELLS.map(|(di, dj)| kinds.at(i as isize + di, j + dj));
            let [south_west, _, north_west, north_east] = around.map(|[_, is_solid]| is_solid);
            Node {
                cells: around.map(|[is_body, _]| is_body),
                is_connected_west: south_west || north_west,
                is_connected_north: north_west || north_east,
                ..Node::default()
            }
        };
        Line::sampled(columns.len, kinds.breaks(j - 1..j + 1).flat_map(|i| [i, i + 1]), node)
    };
    let starts = stretches(&rows, |j| kinds.ids(j - 1..j + 1));
    Pattern::stretched(columns, rows, &starts, pool.map_many(&starts, |&j| line(j)))
}

/// The nodes of the `whole` cells, with the `irregular` ones and the fixed ones of the `surface`.
pub fn completed(
    whole: &Pattern<Node>,
    irregular: &[IrregularNode],
    surface: &[SurfaceNode],
    pool: &ThreadPool,
) -> Pattern<Node> {
    let nodes = with_irregular(whole, irregular, pool);
    let fixed = |at: &SurfaceNode| {
        let (i, j) = at.place;
        (i, Node { fixed: true, ..nodes.at(i as isize, j) })
    };
    let before = |j: isize| surface.partition_point(|at| at.place.1 < j);
    nodes.patched_by_rows(pool, |j| {
        surface[before(j)..before(j + 1)].iter().filter(|at| at.fixed.is_some()).map(fixed)
    })
}

fn with_irregular(nodes: &Pattern<Node>, irregular: &[IrregularNode], pool: &ThreadPool) -> Pattern<Node> {
    let patch = |index: usize| {
        let IrregularNode { place: (i, j), volume, .. } = irregular[index];
        let [west, _, _, north] = volume.conductances;
        let node = Node {
            is_connected_west: west > 0.0,
            is_connected_north: north > 0.0,
            irregular: index as u32 + 1,
            ..nodes.at(i as isize, j)
        };
        (i, node)
    };
    let before = |j: isize| irregular.partition_point(|node| node.place.1 < j);
    nodes.patched_by_rows(pool, |j| (before(j)..before(j + 1)).map(patch))
}
