//! Sparse levels on the CPU: threads over bundles of nodes.

mod galerkin;
mod grid;
mod network;
mod pool;
mod rows;
mod selection;
mod transfer;

use std::ops::Range;

use bytemuck::Pod;

use self::rows::{SparseRows, weighted_sum};
use super::Cpu;
use super::field::Field;
use crate::backend::network::{
    Census, Equations, Lists, Network, Networks, Nonzero, Places, Relaxation, Round, Slab, Subset, Transfers,
};
use crate::error::Result;

impl Lists for Cpu {
    type List<T: Pod> = Vec<T>;
    type SparseRows = SparseRows;

    const IS_ON_HOST: bool = true;

    fn list<T: Pod>(&self, len: usize) -> Vec<T> {
        bytemuck::zeroed_vec(len)
    }

    fn read_list<T: Pod>(&self, list: &Vec<T>, nodes: Range<usize>) -> Vec<T> {
        list[nodes].to_vec()
    }

    fn pick<T: Pod>(&self, list: &Vec<T>, nodes: &[u32]) -> Vec<T> {
        nodes.iter().map(|&node| list[node as usize]).collect()
    }

    fn put<T: Pod>(&self, list: &mut Vec<T>, nodes: &[u32], values: &[T]) {
        for (&node, &value) in nodes.iter().zip(values) {
            list[node as usize] = value;
        }
    }

    fn pick_rows(&self, matrix: &SparseRows, nodes: &[u32]) -> Vec<Vec<Nonzero>> {
        nodes.iter().map(|&node| matrix.row(node as usize).to_vec()).collect()
    }

    fn append_rows(&self, matrix: &mut SparseRows, rows: &[Vec<Nonzero>]) -> Result<()> {
        for row in rows {
            matrix.push(row);
        }
        Ok(())
    }
}

impl Networks for Cpu {
    fn mark_free(&self, slab: &Slab<Self>) -> Vec<u8> {
        grid::mark_free(self, slab)
    }

    fn enumerate(&self, fates: &Vec<u8>, census: Census) -> Result<Subset<Self>> {
        Ok(selection::enumerate(fates, census))
    }

    fn connect(&self, slab: &Slab<Self>, free: &Subset<Self>) -> Result<Equations<Self>> {
        grid::connect(self, slab, free)
    }

    fn network(&self, equations: Equations<Self>) -> Network<Self> {
        network::arrange(&self.team, equations)
    }

    fn turns(&self, network: &Network<Self>, places: &Places) -> Vec<u64> {
        selection::turns(&self.team, network, places)
    }

    fn decide(
        &self,
        round: Round,
        network: &Network<Self>,
        turns: &Vec<u64>,
        fates: &mut Vec<u8>,
    ) -> Result<bool> {
        selection::decide(&self.team, round, network, turns, fates)
    }

    fn interpolation(&self, network: &Network<Self>, kept: &Subset<Self>) -> Result<SparseRows> {
        transfer::interpolation(&self.team, network, kept)
    }

    fn restriction(
        &self,
        network: &Network<Self>,
        kept: &Subset<Self>,
        interpolation: &SparseRows,
    ) -> Result<SparseRows> {
        transfer::restriction(&self.team, network, kept, interpolation)
    }

    fn coarse_links(&self, network: &Network<Self>, transfers: &Transfers<Self>) -> Result<SparseRows> {
        galerkin::coarse_links(&self.team, &network.equations, transfers)
    }

    fn row_sums(&self, matrix: &SparseRows, count: usize) -> Vec<f64> {
        let mut sums = vec![0.0; count];
        matrix.update(&self.team, &mut sums, |_, row, sum| {
            *sum = row.iter().fold(0.0, |sum, nonzero| sum + nonzero.value);
        });
        sums
    }

    fn relax(&self, network: &Network<Self>, relaxation: Relaxation<Self>, out: &mut Vec<f64>) {
        network::relax(&self.team, network, relaxation, out);
    }

    fn multiply(&self, matrix: &SparseRows, x: &Vec<f64>, y: &mut Vec<f64>) {
        let x = &x[..];
        matrix.update(&self.team, &mut y[..matrix.owned], |_, row, y| *y = weighted_sum(row, x));
    }

    fn multiply_add(&self, matrix: &SparseRows, x: &Vec<f64>, y: &mut Vec<f64>) {
        let x = &x[..];
        matrix.update(&self.team, &mut y[..matrix.owned], |_, row, y| *y += weighted_sum(row, x));
    }

    fn list_free(&self, free: &Subset<Self>, field: &Field, list: &mut Vec<f64>) {
        grid::list_free(self, free, field, list);
    }

    fn unlist_free(&self, free: &Subset<Self>, list: &Vec<f64>, field: &mut Field) {
        grid::unlist_free(self, free, list, field);
    }
}
