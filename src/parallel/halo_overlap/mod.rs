//! One grid on one rank: its slab, its halos, and the pass that overlaps the two.

#[cfg(test)]
mod tests;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::backend::planes::Planes;
use crate::backend::sweep::Pass;
use crate::backend::{Buffer, FieldShape, Sweeping};
use crate::base::error::Result;
use crate::base::grid::partition::Partition;
use crate::base::grid::transfer::Coarsening;
use crate::base::grid::{Rows, Span, overlap, widen};
use crate::parallel::comm::{Comm, Message};

/// An interior with fewer rows or nodes than these is not worth working on apart from the edges.
const LEAST_ROWS: usize = 32;
const LEAST_NODES: usize = 1 << 14;
/// The most slices of an interior. The messages are moved along after each.
const MOST_SLICES: usize = 8;

/// Rows that go to a neighbour or come from one.
struct Parcel {
    peer: usize,
    tag: usize,
    rows: Rows,
    buffer: Buffer,
}

/// The parcels of one halo exchange.
struct Route {
    sends: Vec<Parcel>,
    receives: Vec<Parcel>,
}

type Messages<D> = Vec<Message<D>>;

impl Route {
    fn messages(&mut self) -> (Messages<&[f64]>, Messages<&mut [f64]>) {
        let sends =
            self.sends.iter().map(|send| Message { peer: send.peer, tag: send.tag, data: &send.buffer[..] });
        let receives = self.receives.iter_mut().map(|receive| Message {
            peer: receive.peer,
            tag: receive.tag,
            data: &mut receive.buffer[..],
        });
        (sends.collect(), receives.collect())
    }

    fn halo_rows(&self) -> Vec<Rows> {
        self.receives.iter().map(|receive| receive.rows.clone()).collect()
    }
}

/// Its methods are collective.
pub struct Level<B: Sweeping> {
    pub backend: Rc<B>,
    pub comm: Rc<Comm>,
    pub partition: Partition,
    pub shape: FieldShape,
    /// The ranks that want halos: those with rows here or on the next finer grid.
    listeners: Vec<usize>,
    /// By depth.
    routes: RefCell<FxHashMap<usize, Route>>,
}

impl<B: Sweeping> Level<B> {
    pub fn new(backend: Rc<B>, comm: Rc<Comm>, columns: Span, partition: Partition, halo: usize) -> Self {
        let shape = FieldShape { columns, rows: partition.rows(comm.rank), halo };
        Self { backend, comm, listeners: partition.owners(), partition, shape, routes: RefCell::default() }
    }

    pub fn coarsened(&self, by: Coarsening) -> Self {
        let partition = if by.y.halved { self.partition.halved() } else { self.partition.clone() };
        Self {
            listeners: self.partition.owners(),
            ..Self::new(self.backend.clone(), self.comm.clone(), by.x.coarse(), partition, self.shape.halo)
        }
    }

    /// The rows of the slab and its halo that lie on the plate.
    pub fn rows_held(&self) -> Rows {
        self.partition.span.clip(self.shape.stored())
    }

    /// A field of zeros.
    pub fn field(&self) -> Result<B::Field> {
        self.comm.agree(self.backend.field(&self.shape))
    }

    /// One pass of sweeps over this rank's rows, from `from` to `to`. The halos travel while the interior
    /// is swept, and each edge is swept as soon as its halo is in.
    pub fn pass(&self, plan: &B::Plan, pass: &Pass<B>, from: &mut B::Field, to: &mut B::Field) {
        let backend = &self.backend;
        let mut route = self.outgoing(from, pass.sweeps);
        let mut missing = route.halo_rows();
        let (interior, mut edges) = self.split(pass.sweeps, &missing);
        if missing.is_empty() {
            return backend.sweep(plan, &pass.over(interior, false), from, to, &mut || ());
        }
        let (sends, receives) = route.messages();
        backend.fence();
        self.comm.exchange(sends, receives, |transit| {
            backend.sweep(plan, &pass.over(interior, false), from, to, &mut || transit.poll());
            while let Some((index, values)) = transit.next_arrival() {
                backend.write_edge(from, std::mem::take(&mut missing[index]), values);
                let is_ready = |edge: &mut Rows| {
                    missing.iter().all(|rows| overlap(rows, &widen(edge, pass.sweeps)).is_empty())
                };
                for edge in edges.extract_if(.., is_ready) {
                    backend.sweep(plan, &pass.over(edge, true), from, to, &mut || transit.poll());
                }
            }
        });
        backend.fence();
    }

    /// The rows that `sweeps` sweeps can finish without the `halo`, and the edges that they cannot.
    fn split(&self, sweeps: usize, halo: &[Rows]) -> (Rows, Vec<Rows>) {
        let slab = self.shape.rows.clone();
        let depth = |has_halo: bool| if has_halo { sweeps as isize } else { 0 };
        let below = depth(halo.iter().any(|rows| rows.start < slab.start));
        let above = depth(halo.iter().any(|rows| rows.end > slab.end));
        let interior = slab.start + below..slab.end - above;
        if interior.is_empty() {
            return (slab.start..slab.start, vec![slab]);
        }
        let edges = [slab.start..interior.start, interior.end..slab.end];
        (interior, edges.into_iter().filter(|edge| !edge.is_empty()).collect())
    }

    /// The owned rows that lie at least a `margin` from both ends of the slab, or none if they are few. Not collective.
    pub fn interior(&self, margin: usize) -> Rows {
        let slab = &self.shape.rows;
        let interior = slab.start + margin as isize..slab.end - margin as isize;
        let is_large = interior.len() >= LEAST_ROWS && interior.len() * self.shape.columns.len >= LEAST_NODES;
        if is_large { interior } else { slab.start..slab.start }
    }

    /// Brings `depth` rows of a field's halos up to date, and has `work` done once on each row of a `slab`.
    ///
    /// The work on the `interior` rows must not read the halos. It is done while they travel, a slice at a time, and the
    /// rest of the slab follows when they have arrived.
    pub fn overlap(
        &self,
        field: &mut B::Field,
        depth: usize,
        slab: &Rows,
        interior: Rows,
        work: &mut dyn FnMut(&B::Field, &Rows),
    ) {
        let height = interior.len().div_ceil(MOST_SLICES).max(LEAST_ROWS) as isize;
        let mut done = interior.start..interior.start;
        let mut route = self.outgoing(field, depth);
        let halo = route.halo_rows();
        let (sends, receives) = route.messages();
        self.comm.exchange(sends, receives, |transit| {
            while done.end < interior.end && !transit.is_over() {
                let slice = done.end..interior.end.min(done.end + height);
                work(field, &slice);
                done.end = slice.end;
                transit.poll();
            }
            while let Some((index, values)) = transit.next_arrival() {
                self.backend.write(field, halo[index].clone(), values);
            }
        });
        if done.is_empty() {
            done = slab.start..slab.start;
        }
        for rest in [slab.start..done.start, done.end..slab.end] {
            if !rest.is_empty() {
                work(field, &rest);
            }
        }
    }

    /// Brings `depth` rows of a field's halos up to date.
    pub fn exchange(&self, field: &mut B::Field, depth: usize) {
        self.overlap(field, depth, &(0..0), 0..0, &mut |_, _| ());
    }

    /// The route for halos of `depth`, with the field's rows in the parcels to send.
    fn outgoing(&self, field: &B::Field, depth: usize) -> RefMut<'_, Route> {
        let mut route = RefMut::map(self.routes.borrow_mut(), |routes| {
            routes.entry(depth).or_insert_with(|| self.route(depth, self.shape.columns.len))
        });
        for send in &mut route.sends {
            self.backend.read(field, send.rows.clone(), &mut send.buffer);
        }
        route
    }

    /// A route with room for `width` numbers a row.
    fn route(&self, depth: usize, width: usize) -> Route {
        let me = self.comm.rank;
        let mut route = Route { sends: Vec::new(), receives: Vec::new() };
        for &listener in &self.listeners {
            for (tag, part) in self.partition.halo(listener, depth).into_iter().enumerate() {
                let parcel = |peer, rows: Rows| Parcel {
                    peer,
                    tag,
                    buffer: self.backend.buffer(rows.len() * width),
                    rows,
                };
                if part.owner == me {
                    route.sends.push(parcel(listener, part.owned));
                }
                if listener == me {
                    route.receives.push(parcel(part.owner, part.wanted));
                }
            }
        }
        route
    }

    /// Fills the halo of some planes, which must be uneven throughout there, from the ranks that own it.
    pub fn exchange_planes(&self, planes: &mut Planes<B>) {
        let mut route = self.route(self.shape.halo, planes.count * self.shape.columns.len);
        for send in &mut route.sends {
            let parts = send.buffer.chunks_exact_mut(send.rows.len() * self.shape.columns.len);
            for (plane, part) in parts.enumerate() {
                part.copy_from_slice(&planes.read(&self.backend, plane, &send.rows));
            }
        }
        let halo = route.halo_rows();
        let (sends, receives) = route.messages();
        self.comm.exchange(sends, receives, |transit| {
            while let Some((index, values)) = transit.next_arrival() {
                for (plane, part) in values.chunks_exact(values.len() / planes.count).enumerate() {
                    planes.write(&self.backend, plane, &halo[index], part);
                }
            }
        });
    }
}
