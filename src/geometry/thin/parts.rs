//! Gathering sections into thin parts, and telling what kind of part each is.

use super::interfaces::Interfaces;
use super::medium::{Difference, Medium};
use super::sections::{Section, Sections, TOUCHING, bounding_box, cell_along, points_around};
use super::tips::comes_to_a_tip;
use super::vertices::gaps_at_vertices;
use crate::base::error::Result;
use crate::base::grid::Point;
use crate::base::process::thread_pool::ThreadPool;
use crate::case::Domain;
use crate::geometry::convex::{distance, dot, length};
use crate::geometry::plate::Geometry;

/// Whatever lies within this many cells of a layer is its neighbour.
const NEAR: f64 = 2.0;
/// Interfaces are parallel if the cosine between their normals is at least this.
const PARALLEL: f64 = 0.85;
/// One lies across another if that is below this.
const ACROSS: f64 = 0.7;
/// A layer is even if its thickness changes by less than this factor among its neighbours.
const EVEN: f64 = 1.5;
/// A part tapers if the upper quartile of its thickness is this many times the lower. For a wedge that is 3.
const TAPERING: f64 = 1.8;
/// Two faces touch if they come nearer than both the `TOUCHING` share of the plate, and this share of the gap where it is
/// widest.
const CLOSED: f64 = 0.02;
/// Where a curve crosses itself, its chords are unreliable within this share of a cell.
const SADDLE: f64 = 0.1;

/// All that has been measured of the geometry.
pub struct Survey<'a> {
    pub geometry: &'a Geometry,
    pub interfaces: Interfaces,
    pub sections: Sections,
}

/// Sections through one medium, between the same two others, that follow one another. The gap at a vertex is a
/// part by itself.
pub struct ThinPart {
    /// In order of thickness.
    pub sections: Vec<usize>,
    /// The ranges of x and y that hold them.
    pub bounds: [[f64; 2]; 2],
}

fn square_around(centre: Point, radius: f64) -> [[f64; 2]; 2] {
    centre.map(|position| [position - radius, position + radius])
}

/// The first index of the set that holds an `index`, in a forest of disjoint sets.
fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

impl Section {
    fn has_media_of(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|section| section.sides.map(|side| side.cell));
        self.layer.cell == other.layer.cell
            && self.layer.heater == other.layer.heater
            && (own == theirs || own == [theirs[1], theirs[0]])
    }
}

impl<'a> Survey<'a> {
    /// Of a sample, if the whole would take more than the `most_pieces` of cells.
    pub fn of(geometry: &'a Geometry, most_pieces: f64, pool: &ThreadPool) -> Result<Self> {
        let interfaces = Interfaces::find(geometry, most_pieces, pool)?;
        let mut sections = Sections::find(geometry, &interfaces, pool)?;
        sections.all.extend(gaps_at_vertices(geometry, &interfaces, &sections, pool)?);
        Ok(Self { geometry, interfaces, sections })
    }

    /// The parts that have some section which `is_wanted`.
    pub fn parts(&self, is_wanted: impl Fn(&Section) -> bool) -> Vec<ThinPart> {
        let all = &self.sections.all;
        if !all.iter().any(&is_wanted) {
            return Vec::new();
        }
        let grid = &self.geometry.case.grid;
        let mut parents: Vec<usize> = (0..all.len()).collect();
        for (index, section) in all.iter().enumerate().filter(|(_, section)| !section.starts_at_a_vertex) {
            let (start, _) = section.start;
            let ends = self.interfaces.segments[start].ends;
            let slack = 0.01 * section.cell;
            // The segments that carry its own on, and the one opposite.
            let next = self.interfaces.within(grid, bounding_box(ends)).filter(|&other| {
                self.interfaces.segments[other].ends.iter().any(|&end| distance(ends, end) <= slack)
            });
            for start in next.flat_map(|segment| [(segment, 0), (segment, 1)]).chain(section.end) {
                if let Some(other) =
                    self.sections.starting_at(start).filter(|&other| all[other].has_media_of(section))
                {
                    let roots = [root(&mut parents, index), root(&mut parents, other)];
                    parents[roots[0].max(roots[1])] = roots[0].min(roots[1]);
                }
            }
        }

        let roots: Vec<usize> = (0..all.len()).map(|index| root(&mut parents, index)).collect();
        let mut order: Vec<usize> = (0..all.len()).collect();
        order.sort_by(|&a, &b| roots[a].cmp(&roots[b]).then(all[a].thickness.total_cmp(&all[b].thickness)));
        let mut parts = Vec::new();
        for sections in order.chunk_by(|&a, &b| roots[a] == roots[b]) {
            if sections.iter().any(|&index| is_wanted(&all[index])) {
                let outline =
                    |&index: &usize| [self.interfaces.segments[all[index].start.0].ends, all[index].ends];
                let bounds = bounding_box(sections.iter().flat_map(outline).flatten());
                parts.push(ThinPart { sections: sections.to_vec(), bounds });
            }
        }
        parts
    }

    /// The two segments that each of a part's sections lies between. One that ends on a side has its first twice.
    pub fn segments(&self, part: &ThinPart) -> impl Iterator<Item = [usize; 2]> {
        let sections = part.sections.iter().map(|&index| &self.sections.all[index]);
        sections.map(|section| [section.start.0, section.end.unwrap_or(section.start).0])
    }

    /// The section at some share of the way from a part's thinnest to its thickest.
    pub fn quantile(&self, part: &ThinPart, share: f64) -> &Section {
        &self.sections.all[part.sections[(share * (part.sections.len() - 1) as f64).round() as usize]]
    }

    /// Whether both media beside a section are at least `NEAR` cells thick.
    pub fn has_thick_sides(&self, section: &Section) -> bool {
        let is_thick = |(segment, side): (usize, usize)| {
            let Some(beyond) = self.sections.starting_at((segment, 1 - side)) else { return true };
            let beyond = &self.sections.all[beyond];
            beyond.end.is_none() || beyond.cells() >= NEAR
        };
        is_thick(section.start) && section.end.is_none_or(is_thick)
    }

    /// The interfaces of conduction within some `radius` of a section's middle.
    fn neighbours(&self, section: &Section, radius: f64) -> impl Iterator<Item = usize> {
        let middle = section.middle();
        self.interfaces.within(&self.geometry.case.grid, square_around(middle, radius)).filter(
            move |&index| {
                let segment = &self.interfaces.segments[index];
                segment.difference == Difference::Conduction && distance(segment.ends, middle) <= radius
            },
        )
    }

    /// Whether its two faces are parallel to within ten degrees.
    pub fn has_parallel_faces(&self, section: &Section) -> bool {
        section
            .end
            .is_none_or(|(end, _)| dot(self.interfaces.segments[end].normal, section.normal).abs() > 0.985)
    }

    /// Whether its layer ends, or meets another interface, within half a cell along it.
    pub fn is_at_an_end(&self, section: &Section) -> bool {
        let tangent = [-section.normal[1], section.normal[0]];
        let radius =
            section.thickness + 0.5 * cell_along(&self.geometry.case.grid, section.middle(), tangent);
        let is_across =
            |index: usize| dot(self.interfaces.segments[index].normal, section.normal).abs() < ACROSS;
        self.neighbours(section, radius).any(is_across)
    }

    /// Whether all that lies near a section is its own layer, which is nearly straight and of an even thickness there.
    pub fn is_lone(&self, section: &Section) -> bool {
        let is_own = |index: usize| {
            let segment = &self.interfaces.segments[index];
            let Some(side) = (0..2).find(|&side| segment.media[side].cell == section.layer.cell) else {
                return false;
            };
            let is_between_the_same =
                section.sides.iter().any(|own| own.cell == segment.media[1 - side].cell);
            // Beside the plate's side, a ray may leave the plate before it has crossed the layer.
            let is_even =
                match self.sections.starting_at((index, side)).map(|other| &self.sections.all[other]) {
                    Some(other) if other.end.is_some() == section.end.is_some() => {
                        (1.0 / EVEN..EVEN).contains(&(other.thickness / section.thickness))
                    }
                    _ => true,
                };
            is_between_the_same && is_even && dot(segment.normal, section.normal).abs() >= PARALLEL
        };
        let radius = 0.5 * section.thickness + NEAR * section.cell;
        self.has_thick_sides(section) && self.neighbours(section, radius).all(is_own)
    }

    /// Whether a part tapers steadily to a tip.
    pub fn is_a_tip(&self, part: &ThinPart) -> bool {
        let thickness = |share: f64| self.quantile(part, share).thickness;
        let has_few_sections = part.sections.len() < 4;
        (has_few_sections || thickness(0.75) >= TAPERING * thickness(0.25)) && self.ends_in_a_tip(part)
    }

    pub fn ends_in_a_tip(&self, part: &ThinPart) -> bool {
        let [x, y] = self.geometry.case.grid.axes();
        let touching = (TOUCHING * x.size.min(y.size)).min(CLOSED * self.quantile(part, 1.0).thickness);
        comes_to_a_tip(self.geometry, self.quantile(part, 0.0), touching)
    }

    /// Whether a part is only a sliver between the chords at a point where a curve f = 0 crosses itself, as
    /// sin x · sin y = 0 does. Around such a point f changes sign at least four times.
    pub fn is_at_a_saddle(&self, part: &ThinPart) -> bool {
        let size = SADDLE * self.quantile(part, 0.0).cell;
        if part.extent() > size {
            return false;
        }
        let grid = &self.geometry.case.grid;
        let [x, y] = part.centre();
        let around = points_around([x, y], 2.0 * size);
        let domain = Domain::at(square_around([x, y], 2.0 * size), 0.0);
        let figures = self.geometry.spatial_index.at_cell(grid.x.cell_at(x), grid.y.cell_at(y));
        figures.flat_map(|figure| self.geometry.shape(figure).edges(&domain)).any(|edge| {
            let is_positive = around.map(|point| edge.at(point) > 0.0);
            let changes =
                (0..around.len()).filter(|&k| is_positive[k] != is_positive[(k + 1) % around.len()]);
            changes.count() >= 4
        })
    }

    /// Whether a part is an island in one medium, or a sliver between two. It then leads nowhere and interrupts nothing.
    pub fn is_enclosed(&self, part: &ThinPart) -> bool {
        let Section { layer, sides, .. } = self.quantile(part, 1.0);
        let is_like = |a: &Medium, b: &Medium| a.difference(b, self.geometry) != Some(Difference::Conduction);
        points_around(part.centre(), 0.65 * part.extent()).into_iter().all(|point| {
            let around = Medium::at(self.geometry, point);
            around.is_outside()
                || (!is_like(&around, layer)
                    && (!is_like(&sides[0], &sides[1]) || is_like(&around, &sides[0])))
        })
    }
}

impl ThinPart {
    fn centre(&self) -> Point {
        self.bounds.map(|[low, high]| 0.5 * (low + high))
    }

    /// The diagonal of its bounds.
    pub fn extent(&self) -> f64 {
        length(self.bounds.map(|[low, high]| high - low))
    }
}
