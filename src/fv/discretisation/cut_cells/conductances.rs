//! The conductances that a cut cell gives to its two connections along one axis.
//!
//! ```text
//! g = a / (∫ ds / k + Σ r),
//! ```
//!
//! where a is the area of solid in the connection's face, the integral of the resistivity 1 / k runs along the
//! connection, and r is the resistance of each contact that it crosses. That is exact for heat that crosses plane
//! layers, at any angle and however thin they are. Three amendments, which are the project's own, serve heat that runs
//! along the layers:
//!
//! - If every interface is parallel to an axis, the cell is a set of strips in parallel, and their conductances add. A
//!   strip that a poorer conductor cuts off from the nearer connection gives part of its conductance to the other.
//! - Beside a slanting interface, the connections that lie wholly in the better conductor form a staircase. They are
//!   widened, so that they account for all of that conductor up to the interface.
//! - A conductor that is too thin to hold such a staircase, called a *fin*, adds its conductance to each face that it
//!   crosses.

use std::collections::BTreeMap;

use super::corners::Corner;
use super::layers::WIDEST;
use crate::case::Edition;
use crate::geometry::{Cell, Dissection, Joint, Stretch, Stretches, along, dot, minus, oriented};

/// What one cell gives to a connection.
pub struct HalfConnection {
    pub conductance: f64,
    /// The area of solid in its face.
    pub aperture: f64,
    /// The shares of its length and of its resistance that lie in a void.
    pub in_void: [f64; 2],
    /// Each material's share of the connection's resistance, with `None` for contacts. It is empty unless some material
    /// varies.
    pub blend: Vec<(Option<usize>, f64)>,
}

/// A part of the line between the two connections' midpoints, with solid on both sides.
struct Lane {
    range: [f64; 2],
    area: f64,
    cells: [Cell; 2],
    /// The connection whose two nodes the solid belongs to: 0 for the lower, 1 for the upper.
    connection: Option<usize>,
}

impl Lane {
    fn middle(&self) -> f64 {
        0.5 * (self.range[0] + self.range[1])
    }
}

/// What lies along one line through the cell.
struct Series {
    stretches: Stretches,
    /// The resistance of a unit of the face's area.
    resistance: f64,
}

/// Sums some parts by material, and scales the sums to add up to 1.
fn as_shares(parts: impl Iterator<Item = (Option<usize>, f64)>) -> Vec<(Option<usize>, f64)> {
    let mut sums: BTreeMap<Option<usize>, f64> = BTreeMap::new();
    for (material, part) in parts.filter(|(_, part)| *part > 0.0) {
        *sums.entry(material).or_default() += part;
    }
    let total: f64 = sums.values().sum();
    sums.into_iter().map(|(material, sum)| (material, sum / total)).collect()
}

/// A cut cell, looked at along one axis.
pub struct Passage<'a> {
    pub dissection: &'a Dissection<'a>,
    pub corners: &'a [Corner; 4],
    pub axis: usize,
}

impl Passage<'_> {
    /// The corner at one `end` of a `connection`.
    pub(super) fn corner(&self, connection: usize, end: usize) -> usize {
        if self.axis == 0 { 2 * connection + end } else { connection + 2 * end }
    }

    fn conductivity(&self, cell: Cell) -> f64 {
        self.dissection.geometry.conductivities(cell)[self.axis]
    }

    fn length(&self) -> f64 {
        self.dissection.frame.size[self.axis]
    }

    /// The cell's lanes, in order. `sides` gives each piece's corner on its side of any void.
    fn lanes(&self, sides: &[usize]) -> Vec<Lane> {
        let Dissection { joints, pieces, frame, .. } = self.dissection;
        let across = 1 - self.axis;
        let half = |piece: usize| pieces[piece].corner >> self.axis & 1;
        let mut lanes = Vec::new();
        for joint in joints.iter().filter(|joint| joint.pieces.map(half) == [0, 1]) {
            if joint.cells.iter().all(Cell::is_solid) {
                let [a, b] = joint.ends.map(|end| end[across]);
                let ends = joint.pieces.map(|piece| sides[piece]);
                lanes.push(Lane {
                    range: [a.min(b), a.max(b)],
                    area: (a - b).abs() * frame.size[across] * self.dissection.depth(joint.middle()),
                    cells: joint.cells,
                    connection: (0..2)
                        .find(|&connection| ends == [self.corner(connection, 0), self.corner(connection, 1)]),
                });
            }
        }
        lanes.sort_by(|a, b| a.range[0].total_cmp(&b.range[0]));
        lanes
    }

    /// The face's depth ÷ that at a share of the way along.
    fn narrowing(&self, share: f64) -> f64 {
        if self.axis == 0 { self.dissection.depth([0.5; 2]) / self.dissection.depth([share; 2]) } else { 1.0 }
    }

    /// The series of resistances along the line that lies at some share `across` the cell.
    fn series(&self, across: f64) -> Series {
        let path = [0.0, 1.0].map(|end| oriented(self.axis, end, across));
        let mut stretches = self.dissection.trace_filled(path);
        if let Some(last) = stretches.last_mut() {
            last.to = 1.0;
        }
        let mut resistance: f64 = stretches.iter().map(|stretch| self.resistance(stretch)).sum();
        for pair in stretches.windows(2) {
            let cells = [pair[0].cell, pair[1].cell];
            let between = self.dissection.interfaces().filter(|joint| joint.cells == cells);
            let mut crossing = self.dissection.geometry.resistance(cells[0], cells[1]);
            if let Some(joint) = self.dissection.nearest(between, along(path, pair[0].to)) {
                crossing += self.dissection.shortcut(joint) + self.dissection.shortcut(&joint.reversed());
                crossing /= joint.normal[self.axis].abs().max(1e-3);
            }
            if crossing > 0.0 {
                resistance += crossing * self.narrowing(pair[0].to);
            }
        }
        Series { stretches, resistance }
    }

    pub(super) fn resistance(&self, Stretch { from, to, cell }: &Stretch) -> f64 {
        (to - from) * self.length() / self.conductivity(*cell) * self.narrowing(0.5 * (from + to))
    }

    /// The resistance of any contacts between a connection's two nodes and the ends of a line.
    fn at_nodes(&self, connection: usize, stretches: &[Stretch]) -> f64 {
        let at_end = |end: usize, stretch: Option<&Stretch>| {
            let corner = &self.corners[self.corner(connection, end)];
            let Some(stretch) = stretch else { return 0.0 };
            let contact = self.dissection.geometry.resistance(corner.dominant, stretch.cell);
            if contact == 0.0 || !corner.inside.is_solid() {
                return 0.0;
            }
            contact / corner.obliquity[self.axis] * self.narrowing(end as f64)
        };
        at_end(0, stretches.first()) + at_end(1, stretches.last())
    }

    /// What the cell gives to its lower connection and to its upper one.
    pub fn half_connections(&self, sides: &[usize], has_fin: bool) -> [HalfConnection; 2] {
        let lanes = self.lanes(sides);
        let of_connection =
            |connection: usize| lanes.iter().filter(move |lane| lane.connection == Some(connection));
        let apertures = [0, 1].map(|connection| of_connection(connection).map(|lane| lane.area).sum::<f64>());
        let is_square = |joint: &Joint| joint.faces(0) || joint.faces(1);
        let is_in_strips = self.dissection.joints.iter().all(is_square);
        let conductances = if has_fin {
            let conductivity =
                |lane: &Lane| self.conductivity(lane.cells[0]).min(self.conductivity(lane.cells[1]));
            [0, 1].map(|connection| {
                of_connection(connection).map(|lane| lane.area * conductivity(lane) / self.length()).sum()
            })
        } else if is_in_strips {
            self.in_strips(&lanes, apertures)
        } else {
            [0, 1].map(|connection| self.along_edge(connection, apertures[connection]))
        };
        [0, 1].map(|connection| HalfConnection {
            conductance: conductances[connection],
            aperture: apertures[connection],
            in_void: self.in_void(connection),
            blend: if conductances[connection] == 0.0 || !self.dissection.geometry.has_varying_materials {
                Vec::new()
            } else if has_fin {
                self.blend_of_fin(of_connection(connection))
            } else if is_in_strips {
                self.blend(connection, of_connection(connection).map(|lane| (lane.middle(), lane.area)))
            } else {
                self.blend(connection, [(connection as f64, 1.0)].into_iter())
            },
        })
    }

    fn blend_of_fin<'l>(&self, lanes: impl Iterator<Item = &'l Lane>) -> Vec<(Option<usize>, f64)> {
        let part = |lane: &Lane| {
            let [first, second] = lane.cells;
            let weaker = if self.conductivity(first) < self.conductivity(second) { first } else { second };
            (weaker.material(), lane.area * self.conductivity(weaker))
        };
        as_shares(lanes.map(part))
    }

    /// Each material's share of the resistance of some lines in parallel. Each line has a share across the cell, and an
    /// area.
    fn blend(&self, connection: usize, lines: impl Iterator<Item = (f64, f64)>) -> Vec<(Option<usize>, f64)> {
        let geometry = self.dissection.geometry;
        let mut parts = Vec::new();
        for (across, area) in lines {
            let stretches = self.series(across).stretches;
            let within = stretches.windows(2).map(|pair| geometry.resistance(pair[0].cell, pair[1].cell));
            let mut resistances = vec![(None, within.sum::<f64>() + self.at_nodes(connection, &stretches))];
            resistances
                .extend(stretches.iter().map(|stretch| (stretch.cell.material(), self.resistance(stretch))));
            let total: f64 = resistances.iter().map(|(_, resistance)| resistance).sum();
            parts.extend(
                resistances.into_iter().map(|(material, own)| (material, area * own / (total * total))),
            );
        }
        as_shares(parts.into_iter())
    }

    fn in_void(&self, connection: usize) -> [f64; 2] {
        if self.dissection.walls().next().is_none() {
            return [0.0; 2];
        }
        let Series { stretches: filled, resistance } = self.series(connection as f64);
        let mut shares = [0.0; 2];
        let path = [0.0, 1.0].map(|end| oriented(self.axis, end, connection as f64));
        for void in self.dissection.trace(path).iter().filter(|stretch| !stretch.cell.is_solid()) {
            for fill in &filled {
                let overlap = (void.to.min(fill.to) - void.from.max(fill.from)).max(0.0);
                shares[0] += overlap;
                shares[1] += overlap / (fill.to - fill.from) * self.resistance(fill) / resistance;
            }
        }
        shares
    }

    fn along_edge(&self, connection: usize, aperture: f64) -> f64 {
        if aperture == 0.0 {
            return 0.0;
        }
        let Series { stretches, resistance } = self.series(connection as f64);
        let contacts = self.at_nodes(connection, &stretches);
        let conductance = aperture / (resistance + contacts);
        match stretches[..] {
            [Stretch { cell, .. }] if contacts == 0.0 && self.dissection.walls().next().is_none() => {
                conductance * self.widening(connection, cell)
            }
            _ => conductance,
        }
    }

    /// The factor on a connection that lies wholly in one solid, which makes up for the connections that an interface
    /// has cut.
    fn widening(&self, connection: usize, solid: Cell) -> f64 {
        let frame = &self.dissection.frame;
        let across = 1 - self.axis;
        let start = oriented(self.axis, 0.5, connection as f64);
        let inwards = if connection == 0 { 1.0 } else { -1.0 };
        // The cells across from the connection to the line of a joint.
        let reach = |joint: &Joint| {
            let depth = dot(frame.metres(minus(joint.middle(), start)), joint.normal);
            depth / (inwards * joint.normal[across] * frame.size[across])
        };
        let ahead = |joint: &&Joint| {
            joint.cells[0] == solid && inwards * joint.normal[across] > 0.0 && reach(joint) > 0.0
        };
        let Some(joint) = self.dissection.nearest(self.dissection.interfaces().filter(ahead), start) else {
            return 1.0;
        };
        1.0 + self.dissection.loss(joint) * (2.0 * reach(joint).min(WIDEST) - 1.0)
    }

    fn in_strips(&self, lanes: &[Lane], apertures: [f64; 2]) -> [f64; 2] {
        let strips: Vec<_> = lanes.iter().map(|lane| self.series(lane.middle())).collect();
        let is_unbroken = lanes.windows(2).all(|pair| pair[1].range[0] - pair[0].range[1] < 1e-9)
            && lanes.iter().all(|lane| lane.connection.is_some())
            && !apertures.contains(&0.0);
        let watershed = if is_unbroken { self.watershed(lanes, &strips) } else { f64::NAN };
        let mut conductances = [0.0; 2];
        for (index, (lane, Series { resistance, .. })) in lanes.iter().zip(&strips).enumerate() {
            let Some(own) = lane.connection else { continue };
            let middle = lane.middle();
            let is_cut_off = if own == 0 { middle > watershed } else { middle < watershed };
            let extra_resistance =
                if is_cut_off { self.extra_resistance(lanes, &strips, index, own) } else { 0.0 };
            let staying = resistance / (resistance + extra_resistance);
            conductances[own] += staying * lane.area / resistance;
            conductances[1 - own] += (1.0 - staying) * lane.area / resistance;
        }
        // What stays beside a contact that lies along its connection has crossed that already.
        for (connection, strip) in [(0, strips.first()), (1, strips.last())] {
            let contacts = strip.map_or(0.0, |strip| self.at_nodes(connection, &strip.stretches));
            if contacts > 0.0
                && conductances[connection] > 0.0
                && !(is_unbroken && self.contact_along(lanes, connection) > 0.0)
            {
                conductances[connection] =
                    (conductances[connection].recip() + contacts / apertures[connection]).recip();
            }
        }
        conductances
    }

    /// The resistance that a strip gains if its heat must cross the other strips to a `connection` and back.
    fn extra_resistance(&self, lanes: &[Lane], strips: &[Series], strip: usize, connection: usize) -> f64 {
        let geometry = self.dissection.geometry;
        let crossed = if connection == 0 { 0..strip + 1 } else { strip..lanes.len() };
        let aspect = self.dissection.frame.size[1 - self.axis] / self.length();
        let mut across = 0.0;
        for (lane, Series { resistance, .. }) in lanes[crossed.clone()].iter().zip(&strips[crossed.clone()]) {
            across +=
                (lane.range[1] - lane.range[0]) * aspect * (resistance - strips[strip].resistance).max(0.0);
        }
        for pair in lanes[crossed].windows(2) {
            across += geometry.resistance(pair[0].cells[0], pair[1].cells[0]);
        }
        2.0 * aspect * (across + self.contact_along(lanes, connection))
    }

    /// Whether a contact lies between some `cell` and what is on the other side of a `connection`.
    pub(super) fn runs_along_a_contact(&self, connection: usize, cell: Cell) -> bool {
        let Dissection { geometry, frame, .. } = self.dissection;
        if geometry.case.contacts.is_empty() {
            return false;
        }
        let line = geometry.case.grid.axes()[1 - self.axis];
        let beside = [frame.column, frame.row][1 - self.axis] as isize + 2 * connection as isize - 1;
        // A staircase's cell is what its centre is.
        let reach =
            if geometry.case.grid.is_cut() { 1e-5 } else { 0.5 } * line.width(line.nearest_cell(beside));
        let outwards = oriented(self.axis, 0.0, 2.0 * connection as f64 - 1.0);
        let beyond =
            frame.position(frame.moved(oriented(self.axis, 0.5, connection as f64), outwards, reach));
        geometry.contact(cell, geometry.at(beyond)).is_some()
    }

    /// The resistance of a contact that lies along a `connection`, between its nodes and the strips.
    fn contact_along(&self, lanes: &[Lane], connection: usize) -> f64 {
        let lane = if connection == 0 { &lanes[0] } else { &lanes[lanes.len() - 1] };
        let at = |end: usize| {
            self.dissection
                .geometry
                .resistance(self.corners[self.corner(connection, end)].dominant, lane.cells[end])
        };
        let least = at(0).min(at(1));
        // A layer of one cell has a contact at both ends of the connections that cross it.
        let is_current = self.dissection.geometry.case.edition == Edition::Current;
        if least > 0.0 && is_current && !self.runs_along_a_contact(connection, lane.cells[0]) {
            0.0
        } else {
            least
        }
    }

    /// Where the strips divide between the two connections: at the most resistive strip, or the one nearest to the
    /// middle if several tie. A contact along the strips counts as more resistive than any strip.
    fn watershed(&self, lanes: &[Lane], strips: &[Series]) -> f64 {
        let geometry = self.dissection.geometry;
        let nearest_middle = |lane: &Lane| 0.5_f64.clamp(lane.range[0], lane.range[1]);
        let mut places: Vec<(f64, f64)> =
            lanes.iter().zip(strips).map(|(lane, strip)| (strip.resistance, nearest_middle(lane))).collect();
        for pair in
            lanes.windows(2).filter(|pair| geometry.resistance(pair[0].cells[0], pair[1].cells[0]) > 0.0)
        {
            places.push((f64::INFINITY, pair[0].range[1]));
        }
        for connection in (0..2).filter(|&connection| self.contact_along(lanes, connection) > 0.0) {
            places.push((f64::INFINITY, connection as f64));
        }
        let worst = places.iter().map(|&(resistance, _)| resistance).fold(0.0, f64::max);
        places.retain(|&(resistance, _)| resistance >= worst * (1.0 - 1e-9));
        let worst_places = places.into_iter().map(|(_, across)| across);
        worst_places.min_by(|a, b| (a - 0.5).abs().total_cmp(&(b - 0.5).abs())).unwrap_or(0.5)
    }
}
