//! One grid on one rank: its slab, its halos, and the pass that overlaps the two.

use std::cell::{RefCell, RefMut};

use bytemuck::Pod;
use rustc_hash::FxHashMap;

use crate::backend::{Backend, Buffer, Pass, Shape};
use crate::comm::{Comm, Message};
use crate::error::Result;
use crate::grid::{Rows, Span, overlap, widen};
use crate::partition::Partition;
use crate::pattern::{Line, Pattern};
use crate::transfer::Coarsening;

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
pub struct Level<'a, B: Backend> {
    pub backend: &'a B,
    pub comm: &'a Comm,
    pub partition: Partition,
    pub shape: Shape,
    /// The ranks that want halos: those with rows here or on the next finer grid.
    listeners: Vec<usize>,
    /// By depth.
    routes: RefCell<FxHashMap<usize, Route>>,
}

impl<'a, B: Backend> Level<'a, B> {
    pub fn new(backend: &'a B, comm: &'a Comm, columns: Span, partition: Partition, halo: usize) -> Self {
        let shape = Shape { columns, rows: partition.rows(comm.rank), halo };
        Self { backend, comm, listeners: partition.owners(), partition, shape, routes: RefCell::default() }
    }

    pub fn coarsened(&self, by: Coarsening) -> Self {
        let partition = if by.y.halved { self.partition.halved() } else { self.partition.clone() };
        Self {
            listeners: self.partition.owners(),
            ..Self::new(self.backend, self.comm, by.x.coarse(), partition, self.shape.halo)
        }
    }

    /// A field of zeros.
    pub fn field(&self) -> Result<B::Field> {
        self.comm.agree(self.backend.field(&self.shape))
    }

    /// One pass of sweeps over this rank's rows, from `from` to `to`. The halos travel while the interior
    /// is swept, and each edge is swept as soon as its halo is in.
    pub fn pass(
        &self,
        plan: &B::Plan,
        pass: &Pass,
        load: Option<&B::Field>,
        from: &mut B::Field,
        to: &mut B::Field,
    ) {
        let backend = self.backend;
        let mut route = self.outgoing(from, pass.sweeps);
        let mut missing = route.halo_rows();
        let (interior, mut edges) = self.split(pass.sweeps, &missing);
        let part = |rows, edge| Pass { rows, edge, ..*pass };
        if missing.is_empty() {
            return backend.sweep(plan, &part(interior, false), load, from, to, &mut || ());
        }
        let (sends, receives) = route.messages();
        backend.fence();
        self.comm.exchange(sends, receives, |transit| {
            backend.sweep(plan, &part(interior, false), load, from, to, &mut || transit.poll());
            while let Some((index, values)) = transit.next_arrival() {
                backend.write_edge(from, std::mem::take(&mut missing[index]), values);
                let is_ready = |edge: &mut Rows| {
                    missing.iter().all(|rows| overlap(rows, &widen(edge, pass.sweeps)).is_empty())
                };
                for edge in edges.extract_if(.., is_ready) {
                    backend.sweep(plan, &part(edge, true), load, from, to, &mut || transit.poll());
                }
            }
        });
        backend.fence();
    }

    /// The rows that `sweeps` sweeps can finish without the `halo`, and the edges that they cannot.
    fn split(&self, sweeps: usize, halo: &[Rows]) -> (Rows, Vec<Rows>) {
        let slab = self.shape.rows.clone();
        let depth = |has_halo: bool| if has_halo { sweeps as isize } else { 0 };
        let interior = slab.start + depth(halo.iter().any(|rows| rows.start < slab.start))
            ..slab.end - depth(halo.iter().any(|rows| rows.end > slab.end));
        if interior.is_empty() {
            return (slab.start..slab.start, vec![slab]);
        }
        let edges = [slab.start..interior.start, interior.end..slab.end];
        (interior, edges.into_iter().filter(|edge| !edge.is_empty()).collect())
    }

    /// Brings `depth` rows of a field's halos up to date.
    pub fn exchange(&self, field: &mut B::Field, depth: usize) {
        let mut route = self.outgoing(field, depth);
        let halo = route.halo_rows();
        let (sends, receives) = route.messages();
        self.comm.exchange(sends, receives, |transit| {
            while let Some((index, values)) = transit.next_arrival() {
                self.backend.write(field, halo[index].clone(), values);
            }
        });
    }

    /// The route for halos of `depth`, with the field's rows in the parcels to send.
    fn outgoing(&self, field: &B::Field, depth: usize) -> RefMut<'_, Route> {
        let mut route = RefMut::map(self.routes.borrow_mut(), |routes| {
            routes.entry(depth).or_insert_with(|| self.route(depth, self.shape.columns.len))
        });
        route.sends.iter_mut().for_each(|send| self.backend.read(field, send.rows.clone(), &mut send.buffer));
        route
    }

    /// A route with room for `width` numbers a row.
    fn route(&self, depth: usize, width: usize) -> Route {
        let (me, mut route) = (self.comm.rank, Route { sends: Vec::new(), receives: Vec::new() });
        for &listener in &self.listeners {
            for (tag, piece) in self.partition.halo(listener, depth).into_iter().enumerate() {
                let parcel = |peer, rows: Rows| Parcel {
                    peer,
                    tag,
                    buffer: self.backend.buffer(rows.len() * width),
                    rows,
                };
                route.sends.extend((piece.owner == me).then(|| parcel(listener, piece.owned)));
                route.receives.extend((listener == me).then(|| parcel(piece.owner, piece.wanted)));
            }
        }
        route
    }

    /// A pattern of the owned rows, with its halo added from the ranks that own that.
    pub fn with_halo<T: Pod + Default + PartialEq>(&self, pattern: &Pattern<T>) -> Pattern<T> {
        let route = self.route(self.shape.halo, 0);
        let encode =
            |send: &Parcel| pattern.lines(send.rows.clone()).flat_map(|(_, line)| line.encode()).collect();
        let outgoing: Vec<Message<Vec<f64>>> = route
            .sends
            .iter()
            .map(|send| Message { peer: send.peer, tag: send.tag, data: encode(send) })
            .collect();
        let incoming =
            self.comm.trade(&outgoing, route.receives.iter().map(|receive| (receive.peer, receive.tag)));
        let mut lines: Vec<(isize, Line<T>)> =
            pattern.lines(pattern.rows()).map(|(j, line)| (j, line.clone())).collect();
        for (receive, words) in route.receives.iter().zip(&incoming) {
            lines.extend(receive.rows.clone().zip(Line::decode(words, pattern.columns.len)));
        }
        lines.sort_by_key(|(j, _)| *j);
        Pattern::new(
            pattern.columns,
            lines.first().map_or(0, |(j, _)| *j),
            lines.into_iter().map(|(_, line)| line),
        )
    }
}
