//! The nodes of a sparse level that one rank knows, and how it hears of those that others own.
//!
//! Every node is one of the last grid's, and belongs to the rank that owns its row there.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::table::{Entry, SparseRows};
use crate::comm::{Comm, Message};
use crate::grid::partition::Partition;

/// A node's name on every rank and level: its place on the grid, counted row by row.
pub type Key = u64;

/// A rank numbers its own nodes first, in the order of their keys, and then the *ghosts* as it meets them.
pub struct Nodes {
    pub keys: Vec<Key>,
    pub owned: usize,
    pub columns: u64,
    /// The key after each rank's last.
    ends: Arc<[Key]>,
    ghosts: FxHashMap<Key, u32>,
}

impl Nodes {
    pub fn new(owned: Vec<Key>, columns: usize, partition: &Partition) -> Self {
        let columns = columns as u64;
        let ends = partition.slabs().map(|rows| rows.end as u64 * columns).collect();
        Self { owned: owned.len(), keys: owned, columns, ends, ghosts: FxHashMap::default() }
    }

    /// Those of the next level, given which of the owned ones it keeps.
    pub fn subset(&self, kept: &[u32]) -> Self {
        Self {
            keys: kept.iter().map(|&node| self.keys[node as usize]).collect(),
            owned: kept.len(),
            columns: self.columns,
            ends: self.ends.clone(),
            ghosts: FxHashMap::default(),
        }
    }

    pub fn known(&self) -> usize {
        self.keys.len()
    }

    /// The number of a node, which becomes a ghost if it is new.
    pub fn number(&mut self, key: Key) -> u32 {
        if let Some(&ghost) = self.ghosts.get(&key) {
            return ghost;
        }
        if let Ok(node) = self.keys[..self.owned].binary_search(&key) {
            return node as u32;
        }
        let ghost = self.keys.len() as u32;
        self.keys.push(key);
        self.ghosts.insert(key, ghost);
        ghost
    }

    fn owner(&self, key: Key) -> usize {
        self.ends.partition_point(|&end| end <= key)
    }
}

/// Some nodes, by the rank that they go to or come from.
type Lists = BTreeMap<usize, Vec<u32>>;

/// The way to bring a level's ghosts up to date. All ranks call its methods together.
pub struct Halo {
    sends: Lists,
    receives: Lists,
    /// The nodes that it covers, owned ones included.
    pub len: usize,
}

/// Sends each peer its parcel, and gives the parcels of the `expected` peers, which have the given lengths.
fn post(
    comm: &Comm,
    parcels: impl Iterator<Item = (usize, Vec<f64>)>,
    expected: impl Iterator<Item = (usize, usize)>,
) -> Vec<Vec<f64>> {
    let parcels: Vec<_> = parcels.collect();
    let mut rooms: Vec<_> = expected.map(|(peer, len)| (peer, vec![0.0; len])).collect();
    let sends = parcels.iter().map(|(peer, data)| Message { peer: *peer, tag: 0, data: &data[..] });
    let receives = rooms.iter_mut().map(|(peer, data)| Message { peer: *peer, tag: 0, data: &mut data[..] });
    comm.exchange(sends.collect(), receives.collect(), |_| ());
    rooms.into_iter().map(|(_, data)| data).collect()
}

impl Halo {
    /// For all the ghosts that are known by now. Keys travel as doubles, which hold them exactly.
    pub fn new(comm: &Comm, nodes: &Nodes) -> Self {
        let mut receives = Lists::new();
        for ghost in nodes.owned..nodes.known() {
            receives.entry(nodes.owner(nodes.keys[ghost])).or_default().push(ghost as u32);
        }
        let orders: Vec<[usize; 3]> =
            receives.iter().map(|(&owner, ghosts)| [comm.rank, owner, ghosts.len()]).collect();
        let mut orders = comm.concatenate(&orders);
        orders.retain(|&[_, owner, _]| owner == comm.rank);

        let keys = |ghosts: &[u32]| ghosts.iter().map(|&ghost| nodes.keys[ghost as usize] as f64).collect();
        let wanted = post(
            comm,
            receives.iter().map(|(&owner, ghosts)| (owner, keys(ghosts))),
            orders.iter().map(|&[asker, _, count]| (asker, count)),
        );
        let owned = &nodes.keys[..nodes.owned];
        let number = |key: f64| owned.binary_search(&(key as Key)).expect("a ghost has an owner") as u32;
        let lists = wanted.into_iter().map(|keys| keys.into_iter().map(number).collect());
        let sends = orders.iter().map(|&[asker, ..]| asker).zip(lists).collect();
        Self { sends, receives, len: nodes.known() }
    }

    /// Each ghost, with the `value` that its owner has for it.
    pub fn fetch<V: Fn(usize) -> f64>(&self, comm: &Comm, value: V) -> Vec<(usize, f64)> {
        let values = |nodes: &[u32]| nodes.iter().map(|&node| value(node as usize)).collect();
        let parcels = post(
            comm,
            self.sends.iter().map(|(&peer, nodes)| (peer, values(nodes))),
            self.receives.iter().map(|(&peer, ghosts)| (peer, ghosts.len())),
        );
        let ghosts = self.receives.values().flatten().map(|&ghost| ghost as usize);
        ghosts.zip(parcels.into_iter().flatten()).collect()
    }

    pub fn exchange(&self, comm: &Comm, values: &mut [f64]) {
        for (ghost, value) in self.fetch(comm, |node| values[node]) {
            values[ghost] = value;
        }
    }

    /// Adds the ghosts' rows to a table that has the owned ones. Its entries name `targets`, which gain ghosts.
    pub fn extend(&self, comm: &Comm, table: &mut SparseRows, targets: &mut Nodes) {
        let lengths = self.fetch(comm, |node| table.row(node).len() as f64);
        let pairs = |nodes: &[u32]| {
            let entries = nodes.iter().flat_map(|&node| table.row(node as usize));
            entries.flat_map(|entry| [targets.keys[entry.node()] as f64, entry.value]).collect()
        };
        let mut unread = lengths.iter();
        let mut entries_of =
            |count: usize| unread.by_ref().take(count).map(|&(_, len)| len as usize).sum::<usize>();
        let parcels = post(
            comm,
            self.sends.iter().map(|(&peer, nodes)| (peer, pairs(nodes))),
            self.receives.iter().map(|(&peer, ghosts)| (peer, 2 * entries_of(ghosts.len()))),
        );

        let received = parcels.concat();
        let mut rest = received.as_chunks::<2>().0;
        let mut rows = BTreeMap::new();
        for (ghost, len) in lengths {
            rows.insert(ghost, rest.split_off(..len as usize).expect("the lengths add up"));
        }
        for row in rows.into_values() {
            table.push(row.iter().map(|&[key, value]| Entry { node: targets.number(key as Key), value }));
        }
    }
}
