//! Explicit stages on the GPU, and the reductions that go with them.

use std::rc::Rc;

use super::Gpu;
use super::data::GpuField;
use super::driver::{Blocks, Queue};
use super::launches::{ExplicitStage, Extreme, ReducePlane};
use super::module::Module;
use super::shared::{Layout, Pointer, STAGE_ROWS, THREADS};
use crate::backend::planes::Planes;
use crate::backend::stage::{MOST_EARLIER, MOST_RHS_TERMS, Medium, Stage, StageOutput};
use crate::backend::{Reduction, Stages};
use crate::base::grid::Rows;

impl Stages for Gpu {
    fn stage(&self, medium: &Medium<Self>, stage: &Stage<Self>, output: StageOutput<Self>, rows: &Rows) {
        let Medium { laws, weights, splines } = medium;
        let Stage { temperatures, rhs_terms, length, earlier, own, origin } = *stage;
        let is_in_degrees = output.is_in_degrees(medium);
        assert!(rhs_terms.len() <= MOST_RHS_TERMS && earlier.len() <= MOST_EARLIER);
        assert!(laws.conductivities.iter().chain(&laws.capacities).all(|spline| spline.end() <= splines.len));
        assert!(
            own == 0.0 || if is_in_degrees { output.temperatures.is_some() } else { output.heat.is_some() }
        );
        let layout = origin.layout(rows);
        let weights = weights.packed_for(&layout, laws.planes());
        let address = |field: Option<&GpuField>| field.map_or(Pointer::NULL, |field| field.origin(&layout));
        let launch = ExplicitStage {
            layout,
            weights,
            splines: splines.memory.pointer(),
            conducts: temperatures.is_some().into(),
            temperatures: temperatures.map_or(Pointer::NULL, |field| field.origin_with_neighbours(&layout)),
            rhs_count: rhs_terms.len() as i64,
            rhs_factors: std::array::from_fn(|k| rhs_terms.get(k).map_or(0.0, |(factor, _)| *factor)),
            rhs_terms: std::array::from_fn(|k| {
                rhs_terms.get(k).map_or(weights, |(_, rhs)| rhs.packed_for(&layout, 1))
            }),
            length,
            earlier_count: earlier.len() as i64,
            earlier_factors: std::array::from_fn(|k| earlier.get(k).map_or(0.0, |(factor, _)| *factor)),
            earlier: std::array::from_fn(|k| address(earlier.get(k).map(|(_, field)| *field))),
            own,
            origin: origin.origin(&layout),
            writes_heat: output.heat.is_some().into(),
            heat: address(output.heat.as_deref()),
            writes_temperatures: output.temperatures.is_some().into(),
            reached: address(output.temperatures.as_deref()),
        };
        let count = (layout.columns as usize).div_ceil(THREADS) * layout.rows().len().div_ceil(STAGE_ROWS);
        let module = Module::Stage(Rc::new(laws.clone()));
        // SAFETY: these blocks visit the layout's nodes. The kernel touches only `temperatures` beyond them, and only
        // the fields that its flags and counts name. The splines and the planes that the laws name exist.
        unsafe { self.card.launch(Queue::Main, &module, Blocks { count, threads: THREADS }, launch) };
    }

    fn reduce(&self, planes: &Planes<Self>, plane: usize, rows: &Rows) -> Reduction {
        let columns = planes.outline().columns.len as i64;
        let layout =
            Layout { pitch: 0, columns, periodic: 0, first: rows.start as i64, end: rows.end as i64 };
        let launch = ReducePlane {
            layout,
            totals: self.totals.pointer(),
            planes: planes.packed_for(&layout, plane + 1),
            plane: plane as i64,
        };
        // SAFETY: it reads one plane that exists, at the nodes.
        unsafe { self.reduction(&layout, launch) }
    }

    fn extremes(&self, field: &GpuField) -> [f64; 2] {
        let layout = field.layout(&field.shape.rows);
        [-1.0, 1.0].map(|sign: f64| {
            let launch = Extreme { layout, totals: self.totals.pointer(), x: field.origin(&layout), sign };
            // SAFETY: it reads the field only at the nodes.
            let key = unsafe { self.reduction(&layout, launch) }.max;
            let largest = match key {
                0 => f64::NEG_INFINITY,
                _ if key >> 63 == 1 => f64::from_bits(key & !(1 << 63)),
                _ => f64::from_bits(!key),
            };
            sign * largest
        })
    }
}
