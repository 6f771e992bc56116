//! The outline of the body, piece by piece, with the boundaries that act on each.
//!
//! A piece lies along a grid line, between a cell of the body and one that is not, or else within a cut cell.

use super::facet::{Facet, Flux};
use super::naming::Naming;
use crate::base::error::Result;
use crate::base::grid::{Grid, LineSegment, Place, Point, Rows, SAME_PLACE};
use crate::base::pattern::Pattern;
use crate::base::process::thread_pool::ThreadPool;
use crate::case::Wall;
use crate::fv::discretisation::cut_cells::{CutCells, FaceFraction, WallSegment};
use crate::geometry::{Cell, Geometry, Matter, along, cross, dot, midpoint, minus, obliquity, oriented};

/// A facet with its node.
#[derive(Clone)]
pub struct BoundaryFacet {
    pub place: Place,
    pub facet: Facet,
    pub ends: [Point; 2],
    /// Out of the body.
    pub normal: Point,
    /// Given if the wall lies within a cut cell.
    pub segment: Option<Box<WallSegment>>,
}

impl BoundaryFacet {
    /// Whether this facet and a wall with this `normal` are the two sides of a thin solid.
    pub fn opposes(&self, normal: Point) -> bool {
        dot(self.normal, normal) < -0.5
    }
}

/// A piece of the outline that a boundary acts on.
pub struct WallPiece {
    pub place: Place,
    pub boundary: usize,
    pub area: f64,
    /// Where the boundary's values are taken.
    pub position: Point,
    /// With the body on their right.
    pub ends: [Point; 2],
}

impl WallPiece {
    pub fn of(&BoundaryFacet { place, ref facet, ends, normal, .. }: &BoundaryFacet) -> Self {
        let ends = with_on_left(ends, normal);
        Self { place, boundary: facet.boundary, area: facet.area, position: facet.position, ends }
    }
}

/// A piece of wall, in the direction that has its `normal` on its left.
fn with_on_left([from, to]: LineSegment, normal: Point) -> LineSegment {
    if cross(minus(to, from), normal) < 0.0 { [to, from] } else { [from, to] }
}

pub struct WallFinder<'a> {
    pub geometry: &'a Geometry,
    pub naming: &'a Naming<'a>,
    pub cells: &'a Pattern<Cell>,
    pub cut: &'a CutCells,
}

/// A side of a cell, on the low side of cell `place` across `axis`.
#[derive(Clone, Copy)]
struct Face {
    place: (isize, isize),
    axis: usize,
}

impl Face {
    fn ends(self, grid: &Grid) -> LineSegment {
        let Self { place: (i, j), axis } = self;
        let start = grid.position(self.place);
        let line = grid.axes()[1 - axis];
        let far = line.node(line.nearest_cell([j, i][axis]) + 1);
        [start, oriented(axis, start[axis], far)]
    }

    /// The node at its first or its last `end`.
    fn node(self, end: usize) -> (isize, isize) {
        let (i, j) = self.place;
        if self.axis == 0 { (i, j + end as isize) } else { (i + end as isize, j) }
    }

    /// The normal out of the cell on its low or its high `side`.
    fn normal(self, side: usize) -> Point {
        oriented(self.axis, 1.0 - 2.0 * side as f64, 0.0)
    }

    /// The cell on its low or its high `side`.
    fn cell(self, side: usize) -> (isize, isize) {
        let (i, j) = self.place;
        if side == 1 {
            (i, j)
        } else if self.axis == 0 {
            (i - 1, j)
        } else {
            (i, j - 1)
        }
    }
}

/// The wall that the body in one cell has toward another, which lies on its low or its high `side` across `axis`.
fn wall(body: Cell, beyond: Cell, axis: usize, side: usize) -> Option<Wall> {
    match beyond.matter {
        Matter::Outside if body.is_body() => Some(Wall::SIDES[axis][side]),
        Matter::Void(region) if body.is_body() => Some(Wall::Void(region as usize)),
        Matter::Held(region) if body.is_solid() => Some(Wall::Held(region as usize)),
        _ => None,
    }
}

impl WallFinder<'_> {
    /// For each of the node `rows`, its boundary facets in an order that does not depend on those rows.
    pub fn boundary_facets(&self, rows: &Rows, pool: &ThreadPool) -> Result<Vec<Vec<BoundaryFacet>>> {
        let walls = self.matter();
        let mut by_row: Vec<Vec<BoundaryFacet>> = rows.clone().map(|_| Vec::new()).collect();
        for j in rows.start - 1..rows.end {
            pool.keep_going()?;
            let mut boundary_facets = Vec::new();
            for face in self.faces(&walls, j) {
                for (wall, side, part) in self.walls_on(face) {
                    if self.naming.names(wall) {
                        self.add_face_facets(face, wall, side, part, &mut boundary_facets);
                    }
                }
            }
            self.add_segment_facets(j, &mut boundary_facets);
            for boundary_facet in boundary_facets {
                if rows.contains(&boundary_facet.place.1) {
                    by_row[(boundary_facet.place.1 - rows.start) as usize].push(boundary_facet);
                }
            }
        }
        Ok(by_row)
    }

    /// The pieces of the voids' walls in some `rows` of cells and along their lower sides, whether or not a boundary acts
    /// on them. They are split as the facets are. Each comes with its node, and has its void on its left.
    pub fn void_outline(&self, rows: &Rows) -> Vec<(Place, LineSegment)> {
        let grid = &self.geometry.case.grid;
        let walls = self.matter();
        let mut outline = Vec::new();
        for j in rows.clone() {
            let mut found = Vec::new();
            for face in self.faces(&walls, j) {
                for (wall, side, part) in self.walls_on(face) {
                    let ends = part.range.map(|share| along(face.ends(grid), share));
                    found.push((wall, face.node(part.bearer), ends, face.normal(side)));
                }
            }
            for cell in self.cut.row(j) {
                for (corner, segment) in &cell.segments {
                    let node = ((cell.column + corner % 2) as isize, j + (corner / 2) as isize);
                    found.push((segment.wall, node, segment.ends, segment.normal));
                }
            }

            for (wall, (column, row), ends, normal) in
                found.into_iter().filter(|(wall, ..)| matches!(wall, Wall::Void(_)))
            {
                let pieces = if grid.is_cut() { self.naming.split(wall, ends) } else { vec![ends] };
                let place = (grid.x.node_span().wrap(column).unwrap_or_default(), row);
                outline.extend(pieces.into_iter().map(|ends| (place, with_on_left(ends, normal))));
            }
        }
        outline
    }

    /// The matter of each cell. All materials are alike as far as walls go.
    fn matter(&self) -> Pattern<Matter> {
        let matter = |cell: &Cell| if cell.is_solid() { Matter::Solid(0) } else { cell.matter };
        let rows = self.cells.rows();
        Pattern::new(self.cells.columns, rows.start, self.cells.lines(rows).map(|(_, line)| line.map(matter)))
    }

    /// The faces that may be on the outline, between the cells of row `j`, and between those and the ones below.
    fn faces(&self, walls: &Pattern<Matter>, j: isize) -> Vec<Face> {
        let x = &self.geometry.case.grid.x;
        let mut upright: Vec<isize> = walls.breaks(j..j + 1).collect();
        upright.extend(self.cut.row(j).iter().map(|cell| cell.column as isize));
        upright.retain(|&i| x.node_span().wrap(i) == Some(i as usize));
        upright.sort_unstable();
        upright.dedup();

        let mut breaks: Vec<isize> = walls.breaks(j - 1..j + 1).collect();
        breaks.sort_unstable();
        let may_be_wall = |i: isize| walls.at(i, j) != walls.at(i, j - 1) || walls.at(i, j) == Matter::Cut;
        let level = breaks.windows(2).filter(|run| may_be_wall(run[0])).flat_map(|run| run[0]..run[1]);
        let upright = upright.into_iter().map(|i| Face { place: (i, j), axis: 0 });
        upright.chain(level.map(|i| Face { place: (i, j), axis: 1 })).collect()
    }

    /// Whether neither cell beside a face is cut.
    fn is_whole(&self, face: Face) -> bool {
        [0, 1].map(|side| face.cell(side)).iter().all(|&(i, j)| self.cells.at(i, j).matter != Matter::Cut)
    }

    /// What the cell on the low or the high `side` of a face has along it.
    fn face_fractions(&self, face: Face, side: usize) -> Vec<FaceFraction> {
        let (i, j) = face.cell(side);
        let cell = self.cells.at(i, j);
        let cut = self.cells.columns.wrap(i).and_then(|column| self.cut.at(column, j));
        match cut {
            Some(cut) => cut.sides[face.axis][1 - side].clone(),
            None => vec![
                FaceFraction { range: [0.0, 0.5], cell, bearer: 0 },
                FaceFraction { range: [0.5, 1.0], cell, bearer: 1 },
            ],
        }
    }

    /// The parts of a face that are walls. Each has the body on its low or its high side.
    fn walls_on(&self, face: Face) -> Vec<(Wall, usize, FaceFraction)> {
        let sides = [self.face_fractions(face, 0), self.face_fractions(face, 1)];
        let mut walls = Vec::new();
        for side in 0..2 {
            for body in &sides[side] {
                for beyond in &sides[1 - side] {
                    let range = [body.range[0].max(beyond.range[0]), body.range[1].min(beyond.range[1])];
                    if range[1] - range[0] > 3.0 * SAME_PLACE
                        && let Some(wall) = wall(body.cell, beyond.cell, face.axis, 1 - side)
                    {
                        walls.push((wall, side, FaceFraction { range, ..*body }));
                    }
                }
            }
        }
        walls
    }

    /// Adds the facets of a part of a face, which has the body on its low or its high `side`.
    fn add_face_facets(
        &self,
        face: Face,
        wall: Wall,
        side: usize,
        part: FaceFraction,
        boundary_facets: &mut Vec<BoundaryFacet>,
    ) {
        let case = &*self.geometry.case;
        let grid = &case.grid;
        let whole = face.ends(grid);
        let own = usize::from(part.range[0] + part.range[1] > 1.0);
        let ends = part.range.map(|share| along(whole, share));
        let normal = face.normal(side);
        let facets = if grid.is_cut() {
            let conductivities = self.geometry.conductivities(part.cell);
            self.naming.facets(&WallSegment {
                wall,
                ends,
                normal,
                material: part.cell.material(),
                conductivities,
                contact: 0.0,
                foot: whole[own],
                depth: 0.0,
                resistance: 0.0,
            })
        } else {
            self.step_facets(face, wall, whole, ends).into_iter().map(|facet| (facet, ends)).collect()
        };
        let is_fixed = facets.first().is_some_and(|(facet, _)| case.boundaries[facet.boundary].is_fixed());
        let (column, row) = face.node(if is_fixed { own } else { part.bearer });
        let place = (grid.x.node_span().wrap(column).unwrap_or_default(), row);
        for (mut facet, ends) in facets {
            if facet.resistance == 0.0 {
                facet.position =
                    self.naming.on_own_branch(facet.boundary, grid.position((column, row)), ends);
            }
            if matches!(facet.flux, Flux::Along(_))
                && self.is_whole(face)
                && self.naming.is_unbroken(wall, whole)
            {
                facet.flux = Flux::HalfOf([whole[own], whole[1 - own]].into());
            }
            if part.cell.is_solid() || !case.boundaries[facet.boundary].is_fixed() {
                boundary_facets.push(BoundaryFacet { place, facet, ends, normal, segment: None });
            }
        }
    }

    /// The facets on half of a staircase's face, weighted so that they add up to the true wall.
    fn step_facets(&self, face: Face, wall: Wall, whole: [Point; 2], half: [Point; 2]) -> Vec<Facet> {
        let grid = &self.geometry.case.grid;
        let stack = self.naming.on_face(wall, whole);
        let across = 1 - face.axis;
        let mut area = (half[1][across] - half[0][across]) * grid.body.depth(along(half, 0.5)[0]);
        if matches!(wall, Wall::Void(_)) && !stack.is_empty() {
            let line = grid.axes()[face.axis];
            let index = [face.place.0, face.place.1][face.axis];
            let reach =
                0.5 * line.width(line.nearest_cell(index - 1)).max(line.width(line.nearest_cell(index)));
            area *= obliquity(self.geometry, along(whole, 0.5), face.axis, reach);
        }
        let facet = |(index, boundary): (usize, usize)| Facet {
            is_added: index > 0,
            middle: midpoint(half),
            ..Facet::at_node(boundary, area, half[0], Flux::AtPosition)
        };
        stack.into_iter().enumerate().map(facet).collect()
    }

    /// The walls within the cut cells of row `j`.
    fn add_segment_facets(&self, j: isize, boundary_facets: &mut Vec<BoundaryFacet>) {
        let case = &*self.geometry.case;
        for cell in self.cut.row(j) {
            for (corner, segment) in
                cell.segments.iter().filter(|(_, segment)| self.naming.names(segment.wall))
            {
                let column =
                    case.grid.x.node_span().wrap((cell.column + corner % 2) as isize).unwrap_or_default();
                let place = (column, j + (corner / 2) as isize);
                let is_solid = segment.conductivities != [0.0; 2];
                let mut facets = self.naming.facets(segment);
                facets.retain(|(facet, _)| is_solid || !case.boundaries[facet.boundary].is_fixed());
                boundary_facets.extend(facets.into_iter().map(|(facet, ends)| BoundaryFacet {
                    place,
                    facet,
                    ends,
                    normal: segment.normal,
                    segment: Some((*segment).into()),
                }));
            }
        }
    }
}
