//! Sparse levels on a GPU: a thread to a node.
//!
//! Their kernels follow node numbers from one list into another. Each matrix knows a bound on the numbers in it,
//! and `List::first` and `GpuRows::first` check that whatever those lead to is long enough.

mod galerkin;
mod list;
mod rows;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use self::list::List;
use self::rows::GpuRows;
use super::data::GpuField;
use super::launches::{
    Arrange, Connect, CountKept, DecideFirst, DecideSecond, Enumerate, ListFree, ListInterpolation,
    ListRestriction, MarkFree, Multiply, Relax, ReopenStranded, SumRows, Turns, UnlistFree,
};
use super::module::Module;
use super::shared::{Layout, Selection};
use super::{Gpu, shared};
use crate::backend::FieldShape;
use crate::backend::network::{
    Census, Equations, Lists, Network, Networks, Nonzero, Places, Relaxation, Round, Slab, Subset, Transfers,
};
use crate::error::Result;

impl Lists for Gpu {
    type List<T: Pod> = List<T>;
    type SparseRows = GpuRows;

    const IS_ON_HOST: bool = false;

    fn list<T: Pod>(&self, len: usize) -> List<T> {
        List::zeros(self, len)
    }

    fn read_list<T: Pod>(&self, list: &List<T>, nodes: Range<usize>) -> Vec<T> {
        list.read(self, nodes)
    }

    fn pick<T: Pod>(&self, list: &List<T>, nodes: &[u32]) -> Vec<T> {
        list.pick(self, nodes)
    }

    fn put<T: Pod>(&self, list: &mut List<T>, nodes: &[u32], values: &[T]) {
        list.put(self, nodes, values);
    }

    fn pick_rows(&self, matrix: &GpuRows, nodes: &[u32]) -> Vec<Vec<Nonzero>> {
        matrix.pick(self, nodes)
    }

    fn append_rows(&self, matrix: &mut GpuRows, rows: &[Vec<Nonzero>]) -> Result<()> {
        matrix.append(self, rows)
    }
}

impl Network<Gpu> {
    /// For a kernel that reads the rows of the owned nodes.
    fn of_owned(&self) -> shared::Network {
        let Equations { links, leaks, census } = &self.equations;
        assert!(census.owned <= links.owned && links.own_width <= census.known);
        shared::Network {
            links: links.first(census.owned),
            leaks: leaks.first(census.known),
            strong: self.strong.first(census.known),
            inverses: self.inverses.first(census.owned),
            owned: census.owned as i64,
            known: census.known as i64,
        }
    }

    /// For one that reads their neighbours' too.
    fn with_ghosts(&self) -> shared::Network {
        shared::Network { links: self.equations.links.first(self.equations.census.known), ..self.of_owned() }
    }
}

/// For a kernel that touches no field.
fn layout_of(shape: &FieldShape) -> Layout {
    Layout {
        pitch: 0,
        columns: shape.columns.len as i64,
        periodic: shape.columns.periodic.into(),
        first: shape.rows.start as i64,
        end: shape.rows.end as i64,
    }
}

impl Gpu {
    fn multiply_rows(&self, matrix: &GpuRows, is_added: bool, x: &List<f64>, y: &mut List<f64>) {
        let multiply = Multiply {
            matrix: matrix.first(matrix.owned),
            rows: matrix.owned as i64,
            is_added: is_added.into(),
            x: x.first(matrix.own_width),
            y: y.first(matrix.owned),
        };
        // SAFETY: x has every node that these rows name.
        unsafe { self.each_of(matrix.owned, multiply) };
    }
}

impl Networks for Gpu {
    fn mark_free(&self, slab: &Slab<Self>) -> List<u8> {
        let known = slab.census().known;
        let fates = List::zeros(self, known);
        let layout = layout_of(slab.shape);
        let diagonal = slab.matrix.packed_for(&layout).diagonal;
        // SAFETY: it touches one fate for each node, and planes may be read in any row.
        unsafe {
            self.each_of(known, MarkFree { layout, diagonal, known: known as i64, fates: fates.first(known) })
        };
        fates
    }

    fn enumerate(&self, fates: &List<u8>, Census { owned, known }: Census) -> Result<Subset<Self>> {
        let mut numbers = List::zeros(self, known);
        let fates = fates.first(owned);
        // SAFETY: it touches one fate and one count for each owned node.
        unsafe {
            self.each_of(owned, CountKept { fates, owned: owned as i64, counts: numbers.first(owned) })
        };
        let kept = numbers.accumulate(self)?;
        let members = List::zeros(self, kept);
        let enumerate = Enumerate {
            fates,
            owned: owned as i64,
            known: known as i64,
            numbers: numbers.first(known),
            members: members.first(kept),
        };
        // SAFETY: the number of a node that is kept is below the count of them.
        unsafe { self.each_of(known, enumerate) };
        Ok(Subset { members, numbers, census: Census { owned: kept, known: kept } })
    }

    fn connect(&self, slab: &Slab<Self>, free: &Subset<Self>) -> Result<Equations<Self>> {
        let census = free.census;
        let layout = layout_of(slab.shape);
        let leaks = List::zeros(self, census.known);
        let links = GpuRows::build(self, census.owned, census.known, |filling| {
            let connect = Connect {
                filling,
                layout,
                matrix: slab.matrix.packed_for(&layout),
                can_repeat: slab.can_repeat.into(),
                members: free.members.first(census.owned),
                numbers: free.numbers.first(slab.census().known),
                leaks: leaks.first(census.owned),
            };
            // SAFETY: the members are owned nodes of the slab, whose neighbours all have a place in the numbers.
            unsafe { self.each_of(census.owned, connect) };
        })?;
        Ok(Equations { links, leaks, census })
    }

    fn network(&self, equations: Equations<Self>) -> Network<Self> {
        let Census { owned, known } = equations.census;
        let network = Network { equations, strong: self.list(known), inverses: self.list(owned) };
        // SAFETY: each thread keeps to its own node and row.
        unsafe { self.each_of(owned, Arrange { network: network.of_owned() }) };
        network
    }

    fn turns(&self, network: &Network<Self>, places: &Places) -> List<u64> {
        let Census { owned, known } = network.equations.census;
        let offsets = List::of(self, places.offsets);
        let turns = List::zeros(self, known);
        let parameter = Turns {
            network: network.with_ghosts(),
            offsets: offsets.first(owned),
            first_row: places.first_row as i64,
            columns: places.columns as i64,
            turns: turns.first(owned),
        };
        // SAFETY: it goes one link beyond the owned nodes.
        unsafe { self.each_of(owned, parameter) };
        turns
    }

    fn decide(
        &self,
        round: Round,
        network: &Network<Self>,
        turns: &List<u64>,
        fates: &mut List<u8>,
    ) -> Result<bool> {
        let Census { owned, known } = network.equations.census;
        let selection = Selection {
            network: network.with_ghosts(),
            turns: turns.first(known),
            fates: fates.first(known),
            is_any_open: self.flags.pointer(),
        };
        // SAFETY: they go one link beyond the owned nodes, and look up a further node only if it is known.
        unsafe {
            match round {
                Round::First => self.each_of(owned, DecideFirst { selection }),
                Round::Reopen => self.each_of(owned, ReopenStranded { selection }),
                Round::Second => self.each_of(owned, DecideSecond { selection }),
            }
        }
        let is_any_open: Option<u32> = self.take(&self.flags);
        self.card.health()?;
        Ok(is_any_open != Some(0))
    }

    fn interpolation(&self, network: &Network<Self>, kept: &Subset<Self>) -> Result<GpuRows> {
        let Census { owned, known } = network.equations.census;
        GpuRows::build(self, owned, kept.census.known, |filling| {
            let numbers = kept.numbers.first(known);
            // SAFETY: it goes one link beyond the owned nodes, and looks up a further node only if it is known.
            unsafe {
                self.each_of(owned, ListInterpolation { filling, network: network.with_ghosts(), numbers })
            };
        })
    }

    fn restriction(
        &self,
        network: &Network<Self>,
        kept: &Subset<Self>,
        interpolation: &GpuRows,
    ) -> Result<GpuRows> {
        let rows = kept.census.owned;
        let known = network.equations.census.known;
        GpuRows::build(self, rows, known, |filling| {
            let parameter = ListRestriction {
                filling,
                network: network.of_owned(),
                members: kept.members.first(rows),
                interpolation: interpolation.first(known),
            };
            // SAFETY: the members are owned nodes, and the interpolation has rows for their neighbours.
            unsafe { self.each_of(rows, parameter) };
        })
    }

    fn coarse_links(&self, network: &Network<Self>, transfers: &Transfers<Self>) -> Result<GpuRows> {
        galerkin::coarse_links(self, network, transfers)
    }

    fn row_sums(&self, matrix: &GpuRows, count: usize) -> List<f64> {
        let sums = List::zeros(self, count);
        let sum_rows = SumRows { matrix: matrix.first(count), rows: count as i64, sums: sums.first(count) };
        // SAFETY: each thread keeps to its own row and sum.
        unsafe { self.each_of(count, sum_rows) };
        sums
    }

    fn relax(&self, network: &Network<Self>, relaxation: Relaxation<Self>, out: &mut List<f64>) {
        let Census { owned, known } = network.equations.census;
        let mut relax = Relax { network: network.of_owned(), out: out.first(owned), ..Relax::zeroed() };
        if let Relaxation::Residual { b, .. }
        | Relaxation::Smooth { b, .. }
        | Relaxation::FromZero { b, .. } = relaxation
        {
            relax.has_b = 1;
            relax.b = b.first(owned);
        }
        if let Relaxation::Product { x } | Relaxation::Residual { x, .. } | Relaxation::Smooth { x, .. } =
            relaxation
        {
            relax.has_x = 1;
            relax.x = x.first(known);
        }
        if let Relaxation::Smooth { weight, .. } | Relaxation::FromZero { weight, .. } = relaxation {
            relax.has_weight = 1;
            relax.weight = weight;
        }
        // SAFETY: it touches only x beyond the owned nodes, and nothing that it has not been given.
        unsafe { self.each_of(owned, relax) };
    }

    fn multiply(&self, matrix: &GpuRows, x: &List<f64>, y: &mut List<f64>) {
        self.multiply_rows(matrix, false, x, y);
    }

    fn multiply_add(&self, matrix: &GpuRows, x: &List<f64>, y: &mut List<f64>) {
        self.multiply_rows(matrix, true, x, y);
    }

    fn list_free(&self, free: &Subset<Self>, field: &GpuField, list: &mut List<f64>) {
        let layout = field.layout(&field.shape.rows);
        let parameter = ListFree {
            layout,
            numbers: free.numbers.first(field.shape.columns.len * field.shape.rows.len()),
            field: field.origin(&layout),
            list: list.first(free.census.owned),
            len: free.census.owned as i64,
        };
        // SAFETY: it touches the field at the nodes, and the list below its length.
        unsafe { self.each_node(&Module::Sparse, &layout, parameter) };
    }

    fn unlist_free(&self, free: &Subset<Self>, list: &List<f64>, field: &mut GpuField) {
        let layout = field.layout(&field.shape.rows);
        let parameter = UnlistFree {
            layout,
            numbers: free.numbers.first(field.shape.columns.len * field.shape.rows.len()),
            field: field.origin(&layout),
            list: list.first(free.census.owned),
            len: free.census.owned as i64,
        };
        // SAFETY: it touches the field at the nodes, and the list below its length.
        unsafe { self.each_node(&Module::Sparse, &layout, parameter) };
    }
}
