//! Convex polygons within a cell, in shares of its width and height.

use smallvec::{SmallVec, smallvec};

use crate::base::grid::{Point, SAME_PLACE};

/// The shares of an interval at which Gauss's two-point rule takes its values.
pub const GAUSS: [f64; 2] = [0.211_324_865_405_187_13, 0.788_675_134_594_812_9];
/// A distance that only rounding makes.
const NEGLIGIBLE_DISTANCE: f64 = 1e-10;

pub fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1]]
}

pub fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

pub fn cross(a: Point, b: Point) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

/// It has the same bits whichever end comes first.
pub fn midpoint([from, to]: [Point; 2]) -> Point {
    [0.5 * (from[0] + to[0]), 0.5 * (from[1] + to[1])]
}

pub fn length(vector: Point) -> f64 {
    dot(vector, vector).sqrt()
}

/// The point that lies `share` of the way along a segment.
pub fn along([from, to]: [Point; 2], share: f64) -> Point {
    [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])]
}

/// The point of a segment that is nearest to another.
pub fn nearest(segment: [Point; 2], point: Point) -> Point {
    let direction = minus(segment[1], segment[0]);
    let share = dot(minus(point, segment[0]), direction) / dot(direction, direction);
    along(segment, if share > 0.0 { share.min(1.0) } else { 0.0 })
}

pub fn distance(segment: [Point; 2], point: Point) -> f64 {
    length(minus(nearest(segment, point), point))
}

#[derive(Clone, Debug)]
pub struct Convex {
    /// Anticlockwise.
    pub corners: SmallVec<[Point; 6]>,
}

impl Convex {
    pub fn rectangle([[left, right], [bottom, top]]: [[f64; 2]; 2]) -> Self {
        Self { corners: smallvec![[left, bottom], [right, bottom], [right, top], [left, top]] }
    }

    pub fn sides(&self) -> impl Iterator<Item = [Point; 2]> {
        let corners = &self.corners[..];
        (0..corners.len()).map(|k| [corners[k], *corners.get(k + 1).unwrap_or(&corners[0])])
    }

    /// The ranges of x and y that hold it.
    pub fn bounds(&self) -> [[f64; 2]; 2] {
        [0, 1].map(|axis| {
            let widened =
                |[low, high]: [f64; 2], corner: &Point| [low.min(corner[axis]), high.max(corner[axis])];
            self.corners.iter().fold([f64::INFINITY, f64::NEG_INFINITY], widened)
        })
    }

    /// Triangles that make it up, each with its area.
    pub fn triangles(&self) -> impl Iterator<Item = ([Point; 3], f64)> {
        let apex = self.corners[0];
        self.corners[1..].windows(2).map(move |base| {
            ([apex, base[0], base[1]], 0.5 * cross(minus(base[0], apex), minus(base[1], apex)))
        })
    }

    pub fn area(&self) -> f64 {
        self.triangles().map(|(_, area)| area).sum()
    }

    pub fn centroid(&self) -> Point {
        let moment = |axis: usize| {
            self.triangles().map(|([a, b, c], area)| area * (a[axis] + b[axis] + c[axis]) / 3.0).sum::<f64>()
        };
        let area = self.area();
        [moment(0) / area, moment(1) / area]
    }

    /// Its two parts on either side of a line, unless that misses it or only grazes it.
    pub fn split(&self, [from, to]: [Point; 2]) -> Option<[Self; 2]> {
        let direction = minus(to, from);
        let scale = length(direction);
        let offset = |corner: Point| {
            let offset = cross(direction, minus(corner, from)) / scale;
            if offset.abs() > SAME_PLACE { offset } else { 0.0 }
        };
        let reaches = |side: f64| self.corners.iter().any(|&corner| side * offset(corner) > 0.0);
        if !reaches(1.0) || !reaches(-1.0) {
            return None;
        }
        let mut left = SmallVec::new();
        let mut right = SmallVec::new();
        for side in self.sides() {
            let [here, next] = side.map(offset);
            if here >= 0.0 {
                left.push(side[0]);
            }
            if here <= 0.0 {
                right.push(side[0]);
            }
            if here * next < 0.0 {
                let crossing = along(side, here / (here - next));
                left.push(crossing);
                right.push(crossing);
            }
        }
        Some([Self { corners: left }, Self { corners: right }])
    }

    /// Its two parts on either side of the middle of its longer extent.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let [[left, right], [bottom, top]] = self.bounds();
        let middle = [0.5 * (left + right), 0.5 * (bottom + top)];
        let direction = if right - left > top - bottom { [0.0, 1.0] } else { [1.0, 0.0] };
        self.split([middle, minus(middle, direction)])
    }

    /// The shares of a path between which it is inside.
    pub fn clip(&self, path: [Point; 2]) -> Option<[f64; 2]> {
        let mut entry = 0.0_f64;
        let mut exit = 1.0_f64;
        for [from, to] in self.sides() {
            let [start, end] = path.map(|point| cross(minus(to, from), minus(point, from)));
            if start < 0.0 && end < 0.0 {
                return None;
            }
            if start < 0.0 {
                entry = entry.max(start / (start - end));
            } else if end < 0.0 {
                exit = exit.min(start / (start - end));
            }
        }
        if entry < exit { Some([entry, exit]) } else { None }
    }

    /// The part of its outline along which it touches another, running as its own corners do.
    pub fn shared_side(&self, other: &Self) -> Option<[Point; 2]> {
        for side in self.sides() {
            let direction = minus(side[1], side[0]);
            let scale = length(direction);
            let is_in_line =
                |point: Point| cross(direction, minus(point, side[0])).abs() <= NEGLIGIBLE_DISTANCE * scale;
            let share = |point: Point| dot(direction, minus(point, side[0])) / (scale * scale);
            for [from, to] in other.sides().filter(|&[from, to]| is_in_line(from) && is_in_line(to)) {
                let start = share(to).max(0.0);
                let end = share(from).min(1.0);
                if (end - start) * scale > 10.0 * NEGLIGIBLE_DISTANCE {
                    return Some([along(side, start), along(side, end)]);
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_keeps_the_area_and_its_parts_share_the_cut() {
        let square = Convex::rectangle([[0.0, 1.0]; 2]);
        let [corner, rest] = square.split([[0.0, 0.5], [0.5, 1.0]]).unwrap();
        assert_eq!((corner.area(), rest.area()), (0.125, 0.875));
        let [from, to] = corner.shared_side(&rest).unwrap();
        assert!(from == [0.0, 0.5] && length(minus(to, [0.5, 1.0])) < 1e-15);
        assert_eq!(corner.clip([[0.0, 0.75], [1.0, 0.75]]), Some([0.0, 0.25]));
        assert!(square.split([[0.0, 1e-7], [1.0, -1e-7]]).is_none());
    }
}
