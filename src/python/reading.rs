//! What Python reads of a simulation. Its numbers become NumPy arrays without a copy.

use std::convert::Infallible;

use ndarray::{Array, Array1, Array2, Dimension, Ix1, Ix2};
use numpy::{IntoPyArray, PyArray};
use pyo3::prelude::*;

use crate::run::Simulation;

pub struct Numbers<D>(Array<f64, D>);

impl<'py, D: Dimension> IntoPyObject<'py> for Numbers<D> {
    type Target = PyArray<f64, D>;
    type Output = Bound<'py, Self::Target>;
    type Error = Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Infallible> {
        Ok(self.0.into_pyarray(py))
    }
}

fn list(values: Vec<f64>) -> Numbers<Ix1> {
    Numbers(Array1::from(values))
}

/// Each column with its name.
pub type Columns = Vec<(String, Numbers<Ix1>)>;

pub fn history(simulation: &Simulation) -> Columns {
    simulation.history().into_iter().map(|(name, column)| (name, list(column))).collect()
}

pub fn positions(simulation: &Simulation) -> [Numbers<Ix1>; 2] {
    simulation.positions().map(list)
}

/// Collective.
pub fn temperature(simulation: &Simulation) -> Numbers<Ix2> {
    let grid = &simulation.case().grid;
    let rows = Array2::from_shape_vec((grid.y.nodes, grid.x.nodes), simulation.temperature());
    Numbers(rows.expect("every node has a temperature"))
}

/// All that a `heatwright.Result` holds. Python gets it as a dict.
#[derive(IntoPyObject)]
pub struct ResultParts {
    temperature: Numbers<Ix2>,
    positions: [Numbers<Ix1>; 2],
    /// As JSON.
    summary: String,
    history: Columns,
    title: String,
    unit: &'static str,
}

impl ResultParts {
    /// Collective.
    pub fn of(simulation: &Simulation, summary: String) -> Self {
        let case = simulation.case();
        Self {
            temperature: temperature(simulation),
            positions: positions(simulation),
            summary,
            history: history(simulation),
            title: case.title.clone(),
            unit: case.unit.symbol(),
        }
    }
}
