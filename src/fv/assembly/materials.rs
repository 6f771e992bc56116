//! Conductances and heat capacities: those of the whole cells, and what irregular nodes have more or less.
//!
//! Where properties depend on the temperature, these are the weights of one law.

use super::metric::Metric;
use super::{at_nodes_with, spread};
use crate::backend::Backend;
use crate::backend::kernel::Kernel;
use crate::backend::planes::{Evaluation, Planes};
use crate::base::error::Result;
use crate::base::grid::{Rows, blocks};
use crate::base::pattern::Pattern;
use crate::base::pattern::outline::Outline;
use crate::case::CAPACITY;
use crate::formula::Term;
use crate::fv::discretisation::{CELLS, Properties, Volume};
use crate::fv::problem::Problem;

/// The cells' materials on the device. Nothing here is collective.
pub struct Materials<B: Backend> {
    law: Option<usize>,
    /// One more than the index of each whole cell's material, and zero for none. Where the properties vary within a
    /// material, a plane of each of those instead.
    cells: Planes<B>,
    tables: [B::Array; 3],
    metric: Metric<B>,
}

/// A plane of each property.
fn cell_by_cell<B: Backend>(
    problem: &Problem<B>,
    properties: &Properties,
    law: Option<usize>,
) -> Result<Planes<B>> {
    let Problem { backend, discretisation, pool, level, .. } = problem;
    let columns = level.shape.columns;
    let mut planes = Planes::zeros(&**backend, Outline::dense(columns, discretisation.cells.rows()), 3)?;
    let weights = |property: usize, rows: &Rows| {
        let mut values = vec![0.0; rows.len() * columns.len];
        for ((j, line), row) in
            discretisation.cells.lines(rows.clone()).zip(values.chunks_exact_mut(columns.len))
        {
            for (run, cell) in line.runs() {
                let Some(material) = cell.material() else { continue };
                for i in run {
                    row[i] = properties.weight(material, property, law, (i as isize, j));
                }
            }
        }
        values
    };
    for rows in blocks(&discretisation.cells.rows(), columns.len) {
        pool.keep_going()?;
        for (property, values) in pool.map(0..3, |property| weights(property, &rows)).iter().enumerate() {
            planes.write(backend, property, &rows, values);
        }
    }
    Ok(planes)
}

impl<B: Backend> Materials<B> {
    pub fn new(problem: &Problem<B>, law: Option<usize>) -> Result<Self> {
        let discretisation = &problem.discretisation;
        let of_material = |material: usize, property: usize| match &discretisation.properties {
            Some(properties) => properties.weight(material, property, law, (0, 0)),
            None => problem.case.materials[material].nominal(property),
        };
        let table = |property: usize| {
            let weights = (0..problem.case.materials.len()).map(|material| of_material(material, property));
            problem.backend.array_of(&[0.0].into_iter().chain(weights).collect::<Vec<f64>>())
        };
        let cells = match &discretisation.properties {
            Some(properties) if properties.is_spatial(law) => cell_by_cell(problem, properties, law)?,
            _ => spread(problem, &discretisation.cells, |cell| {
                cell.material().map_or(0.0, |index| (index + 1) as f64)
            })?,
        };
        Ok(Self {
            law,
            cells,
            tables: [table(0)?, table(1)?, table(CAPACITY)?],
            metric: Metric::new(problem)?,
        })
    }

    /// A property of a node's cells, in a formula for `at_nodes`.
    fn property<'k>(&'k self, kernel: &'k Kernel<'k, B>, property: usize) -> [Term<'k>; 4] {
        let cells = kernel.input(&self.cells);
        if self.cells.count > 1 {
            return CELLS.map(|cell| cells.plane(property).at(cell));
        }
        let by_material = kernel.table(&self.tables[property]);
        CELLS.map(|cell| by_material.entry(cells.at(cell)))
    }

    /// By how much some `parts` of each irregular node's volume exceed those of its whole cells.
    fn excesses<const N: usize>(
        &self,
        problem: &Problem<B>,
        parts: impl Fn(&Volume) -> [f64; N] + Sync,
    ) -> Pattern<[f64; N]>
    where
        [f64; N]: Default,
    {
        let discretisation = &problem.discretisation;
        let law = self.law;
        discretisation.on_irregular(&problem.pool, |node| {
            let own = parts(&discretisation.irregular_weights(law, node));
            let whole = parts(&discretisation.whole_weights(law, node.place));
            std::array::from_fn(|k| own[k] - whole[k])
        })
    }

    /// The results at every node held of a formula that reads the materials.
    pub fn at_nodes(&self, problem: &Problem<B>, evaluation: &Evaluation<B>) -> Result<Planes<B>> {
        at_nodes_with(problem, evaluation, &self.metric)
    }

    /// Each node's conductances to the east and to the north, in a `unit` of conductance.
    pub fn conductances(&self, problem: &Problem<B>, unit: f64) -> Result<Planes<B>> {
        let mut excesses = None;
        if !problem.discretisation.irregular.is_empty() {
            let both = self.excesses(problem, |volume| [volume.conductances[1], volume.conductances[3]]);
            let along = |axis: usize| spread(problem, &both, |excesses| excesses[axis]);
            excesses = Some([along(0)?, along(1)?]);
        }
        let kernel = Kernel::new();
        let control_volume = self.metric.control_volume(problem, &kernel);
        let unit = kernel.parameter(unit);
        let [_, mut east] = control_volume.conductances_along_x(self.property(&kernel, 0));
        let [_, mut north] = control_volume.conductances_along_y(self.property(&kernel, 1));
        if let Some([more_east, more_north]) = &excesses {
            east = east + kernel.input(more_east).here();
            north = north + kernel.input(more_north).here();
        }
        self.at_nodes(problem, &kernel.evaluation(&[east / unit, north / unit]))
    }

    /// The input that `capacity` needs, with the added capacity if it is for `explicit` steps.
    pub fn excess_capacity(&self, problem: &Problem<B>, is_explicit: bool) -> Result<Planes<B>> {
        let capacity = |volume: &Volume| {
            [if is_explicit { volume.capacity + volume.added_capacity } else { volume.capacity }]
        };
        spread(problem, &self.excesses(problem, capacity), |&[excess]| excess)
    }

    /// A node's heat capacity, in a formula for `at_nodes`, given the irregular nodes' `excess`.
    pub fn capacity<'k>(
        &'k self,
        problem: &Problem<B>,
        kernel: &'k Kernel<'k, B>,
        excess: &'k Planes<B>,
    ) -> Term<'k> {
        let of_whole_cells =
            self.metric.control_volume(problem, kernel).share(self.property(kernel, CAPACITY));
        of_whole_cells + kernel.input(excess).here()
    }

    /// The heat capacity of every node.
    pub fn capacities(&self, problem: &Problem<B>, is_explicit: bool) -> Result<Planes<B>> {
        let excess = self.excess_capacity(problem, is_explicit)?;
        let kernel = Kernel::new();
        self.at_nodes(problem, &kernel.evaluation(&[self.capacity(problem, &kernel, &excess)]))
    }
}
