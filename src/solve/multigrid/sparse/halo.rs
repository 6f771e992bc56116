//! How a rank hears of the nodes of a sparse level that other ranks own. All of it is collective.

use bytemuck::{Pod, Zeroable};

use super::nodes::{Key, Nodes};
use crate::backend::Backend;
use crate::backend::network::Nonzero;
use crate::comm::{Comm, Message};
use crate::error::Result;
use crate::level::Level;

/// A stretch of values that goes to one peer, or comes from it.
#[derive(Clone, Copy)]
struct Parcel {
    peer: usize,
    len: usize,
}

/// A rank's notice that it has ghosts of another's nodes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Order {
    asker: usize,
    owner: usize,
    len: usize,
}

/// A nonzero on its way to another rank.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Keyed {
    key: Key,
    value: f64,
}

/// The way to bring a level's ghosts up to date.
pub struct Halo {
    /// The owned nodes that others have as ghosts, parcel by parcel.
    sent: Vec<u32>,
    sends: Vec<Parcel>,
    /// The ghosts, parcel by parcel.
    ghosts: Vec<u32>,
    receives: Vec<Parcel>,
}

/// Sends `values` in some parcels, and gives those that arrive in others. They travel as the bytes of doubles.
fn post<T: Pod>(comm: &Comm, mut values: &[T], sends: &[Parcel], receives: &[Parcel]) -> Vec<T> {
    let mut outgoing: Vec<Vec<f64>> = Vec::new();
    for parcel in sends {
        let part = values.split_off(..parcel.len).expect("the parcels hold the values");
        outgoing.push(bytemuck::pod_collect_to_vec(part));
    }
    let room = |parcel: &Parcel| vec![0.0; (parcel.len * size_of::<T>()).div_ceil(size_of::<f64>())];
    let mut incoming: Vec<Vec<f64>> = receives.iter().map(room).collect();

    let sent = sends.iter().zip(&outgoing);
    let received = receives.iter().zip(&mut incoming);
    comm.exchange(
        sent.map(|(parcel, data)| Message { peer: parcel.peer, tag: 0, data: &data[..] }).collect(),
        received.map(|(parcel, data)| Message { peer: parcel.peer, tag: 0, data: &mut data[..] }).collect(),
        |_| (),
    );

    let mut arrived = Vec::new();
    for (parcel, data) in receives.iter().zip(&incoming) {
        arrived.extend_from_slice(&bytemuck::cast_slice(data)[..parcel.len]);
    }
    arrived
}

/// The parcels for the contents of some rows, from those for the rows and the `lengths` of these.
fn parcels_of_contents(parcels: &[Parcel], lengths: &[usize]) -> Vec<Parcel> {
    let mut lengths = lengths.iter();
    let of_contents = |&Parcel { peer, len }| Parcel { peer, len: lengths.by_ref().take(len).sum() };
    parcels.iter().map(of_contents).collect()
}

impl Halo {
    /// For all the ghosts that are known by now.
    pub fn new(comm: &Comm, nodes: &Nodes) -> Self {
        let census = nodes.census();
        let owner = |ghost: &u32| nodes.owner(*ghost as usize);
        let mut ghosts: Vec<u32> = (census.owned as u32..census.known as u32).collect();
        ghosts.sort_by_key(owner);
        let by_owner = ghosts.chunk_by(|a, b| owner(a) == owner(b));
        let receives: Vec<Parcel> =
            by_owner.map(|ghosts| Parcel { peer: owner(&ghosts[0]), len: ghosts.len() }).collect();

        let order = |parcel: &Parcel| Order { asker: comm.rank, owner: parcel.peer, len: parcel.len };
        let mut orders = comm.concatenate(&receives.iter().map(order).collect::<Vec<_>>());
        orders.retain(|order| order.owner == comm.rank);
        let sends: Vec<Parcel> =
            orders.iter().map(|order| Parcel { peer: order.asker, len: order.len }).collect();

        let keys: Vec<Key> = ghosts.iter().map(|&ghost| nodes.key(ghost as usize)).collect();
        let wanted = post(comm, &keys, &receives, &sends);
        let sent =
            wanted.into_iter().map(|key| nodes.owned_number(key).expect("a ghost has an owner")).collect();
        Self { sent, sends, ghosts, receives }
    }

    /// Gives each ghost the value that its owner has.
    pub fn exchange<B: Backend, T: Pod>(&self, level: &Level<B>, list: &mut B::List<T>) {
        let values = level.backend.pick(list, &self.sent);
        let arrived = post(&level.comm, &values, &self.sends, &self.receives);
        level.backend.put(list, &self.ghosts, &arrived);
    }

    /// Adds the ghosts' rows to a matrix that has the owned ones. It names `targets`, which gain ghosts.
    pub fn extend<B: Backend>(
        &self,
        level: &Level<B>,
        matrix: &mut B::SparseRows,
        targets: &mut Nodes,
    ) -> Result<()> {
        let Level { backend, comm, .. } = level;
        let sent_rows = backend.pick_rows(matrix, &self.sent);
        let sent_lengths: Vec<usize> = sent_rows.iter().map(Vec::len).collect();
        let lengths = post(comm, &sent_lengths, &self.sends, &self.receives);

        let keyed = |nonzero: &Nonzero| Keyed { key: targets.key(nonzero.node()), value: nonzero.value };
        let contents: Vec<Keyed> = sent_rows.iter().flatten().map(keyed).collect();
        let sends = parcels_of_contents(&self.sends, &sent_lengths);
        let receives = parcels_of_contents(&self.receives, &lengths);
        let mut arrived = post(comm, &contents, &sends, &receives).into_iter();

        let mut rows = Vec::new();
        for (&ghost, len) in self.ghosts.iter().zip(lengths) {
            let numbered = |Keyed { key, value }| Nonzero { node: targets.number(key), value };
            rows.push((ghost, arrived.by_ref().take(len).map(numbered).collect()));
        }
        rows.sort_by_key(|&(ghost, _)| ghost);
        let rows: Vec<Vec<Nonzero>> = rows.into_iter().map(|(_, row)| row).collect();
        comm.agree(backend.append_rows(matrix, &rows))
    }
}
