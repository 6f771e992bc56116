//! The discrete problem on one rank's device: its discretisation, and the grid that the fields live on.

mod coupling;
mod pieces;
mod plate;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

pub use self::pieces::{Joints, Name, Pieces};
pub use self::plate::{lay_out, loose_segments};
use crate::backend::{Backend, Buffer};
use crate::base::error::Result;
use crate::base::grid::{Place, Rows, block_height, blocks, chunks, widen};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::Case;
use crate::fv::discretisation::{Discretisation, Start, SurfaceNode};
use crate::parallel::comm::Comm;
use crate::parallel::halo_overlap::Level;

/// Its methods are collective, except `around`.
pub struct Problem<B: Backend> {
    pub case: Arc<Case>,
    pub backend: Rc<B>,
    pub comm: Rc<Comm>,
    pub pool: Arc<ThreadPool>,
    pub discretisation: Discretisation,
    pub level: Level<B>,
    /// The most sweeps in a pass, the same on every rank.
    pub depth: usize,
    /// The most sweeps between two looks at the field, the same on every rank.
    pub stride: usize,
    /// The nodes that are solved for.
    pub free: FreeNodes,
    /// Where rows lie on their way to the device or from it. It grows as needed.
    pub staging: RefCell<Buffer>,
}

#[derive(Clone, Copy)]
pub struct FreeNodes {
    pub here: u64,
    pub everywhere: u64,
}

impl<B: Backend> Problem<B> {
    /// Room in the `staging` buffer for some rows.
    fn stage(&self, rows: &Rows) -> RefMut<'_, [f64]> {
        let len = rows.len() * self.level.shape.columns.len;
        let mut staging = self.staging.borrow_mut();
        if staging.len() < len {
            *staging = self.backend.buffer(len);
        }
        RefMut::map(staging, |staging| &mut staging[..len])
    }

    /// Some rows in consecutive batches, each of which has one of their `blocks` for every thread.
    fn batches(&self, rows: &Rows) -> impl Iterator<Item = Rows> + use<B> {
        chunks(rows, block_height(self.level.shape.columns.len) * self.pool.threads())
    }

    /// Fills some rows of a field from the host, a few blocks at a time.
    pub fn fill(
        &self,
        field: &mut B::Field,
        rows: &Rows,
        values: impl Fn(&Rows) -> Result<Vec<f64>> + Sync,
    ) -> Result<()> {
        let columns = self.level.shape.columns.len;
        let filled = self.batches(rows).try_for_each(|batch| {
            self.pool.keep_going()?;
            let mut staged = self.stage(&batch);
            let parts = blocks(&batch, columns).zip(staged.chunks_mut(block_height(columns) * columns));
            let copied = self.pool.map(parts, |(rows, part)| {
                part.copy_from_slice(&values(&rows)?);
                Ok(())
            });
            copied.into_iter().collect::<Result<()>>()?;
            self.backend.write(field, batch, &staged);
            Ok(())
        });
        self.comm.agree(filled)
    }

    pub fn temperatures(&self, start: &Start) -> Result<B::Field> {
        let mut u = self.level.field()?;
        let discretisation = &self.discretisation;
        self.fill(&mut u, &discretisation.rows, |rows| discretisation.starting_rows(start, rows))?;
        Ok(u)
    }

    /// A field's values at some nodes of the surface. Not collective.
    pub fn on_surface(&self, field: &B::Field, nodes: &[SurfaceNode]) -> Vec<f64> {
        let places: Vec<Place> = nodes.iter().map(|at| at.place).collect();
        self.backend.gather(field, &places)
    }

    /// The largest size of a field's values, over all ranks.
    pub fn largest(&self, field: &B::Field) -> f64 {
        self.comm.max(f64::from_bits(self.backend.dot(field, field).max))
    }

    /// The value at each place, then those to its west, east, south and north. Halos must be up to date.
    pub fn around(&self, field: &B::Field, places: impl Iterator<Item = Place>) -> Vec<[f64; 5]> {
        let places: Vec<Place> = places.flat_map(|place| self.discretisation.star(place)).collect();
        self.backend.gather(field, &places).as_chunks().0.to_vec()
    }

    /// Has the thread pool `work` on some owned `rows` of a field, a block at a time, each with `rim` more rows on both
    /// sides. Not collective.
    pub fn map_blocks<R: Send>(
        &self,
        field: &B::Field,
        rows: &Rows,
        rim: usize,
        work: impl Fn(&Rows, &[f64]) -> R + Sync,
    ) -> Vec<R> {
        let columns = self.level.shape.columns.len;
        let mut results = Vec::new();
        for batch in self.batches(rows) {
            let mut staged = self.stage(&widen(&batch, rim));
            self.backend.read(field, widen(&batch, rim), &mut staged);
            let values: &[f64] = &staged;
            results.extend(self.pool.map(blocks(&batch, columns), |rows| {
                let first = (rows.start - batch.start) as usize * columns;
                work(&rows, &values[first..][..(rows.len() + 2 * rim) * columns])
            }));
        }
        results
    }

    /// The owned rows of a field on the host, a block at a time, each with `rim` more rows on both sides.
    /// Not collective.
    pub fn read_blocks<'f>(
        &'f self,
        field: &'f B::Field,
        rim: usize,
    ) -> impl Iterator<Item = (Rows, Vec<f64>)> + 'f {
        let columns = self.level.shape.columns.len;
        blocks(&self.discretisation.rows, columns).map(move |rows| {
            let mut values = vec![0.0; (rows.len() + 2 * rim) * columns];
            self.backend.read(field, widen(&rows, rim), &mut values);
            (rows, values)
        })
    }
}

#[cfg(test)]
impl Problem<crate::backend::cpu::Cpu> {
    /// That of a case's `text`, on one rank with two threads.
    pub fn of(text: &str) -> Self {
        const HALO: usize = 8;
        let pool = Arc::new(ThreadPool::new(2).unwrap());
        let backend = Rc::new(crate::backend::cpu::Cpu::new(pool.clone(), None).unwrap());
        let comm = Rc::new(Comm::alone());
        let given = Case::parse(text).unwrap();
        let partition = crate::base::grid::partition::Partition::weighted(given.grid.y.node_span(), &[1.0]);
        let discretisation = lay_out(&given, &partition, HALO, &pool, &comm).unwrap();
        let level = Level::new(backend.clone(), comm.clone(), discretisation.nodes.columns, partition, HALO);
        let free = FreeNodes { here: discretisation.free_nodes(), everywhere: discretisation.free_nodes() };
        let case = discretisation.case.clone();
        let staging = RefCell::new(crate::backend::Storage::buffer(&*backend, 0));
        Self { case, backend, comm, pool, discretisation, level, depth: 1, stride: 1, free, staging }
    }
}
