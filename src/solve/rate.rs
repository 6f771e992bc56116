//! Measuring how fast a device sweeps.

use std::time::{Duration, Instant};

use crate::backend::{Backend, Pass, Shape};
use crate::error::Result;
use crate::grid::{Span, blocks};
use crate::pattern::{Line, Pattern};
use crate::stencil::{Rule, Stencil, Update};

/// Jacobi updates a second on a plate of one material with fixed edges, in passes of `depth` sweeps for at
/// least `duration`. Not collective.
pub fn sweep_rate<B: Backend>(
    backend: &B,
    columns: usize,
    rows: usize,
    depth: usize,
    duration: Duration,
) -> Result<f64> {
    let shape =
        Shape { columns: Span { len: columns, periodic: false }, rows: 0..rows as isize, halo: depth };
    let (held, mean) =
        (Update::default(), Update::new(Rule::Jacobi, &Stencil::five_point([1.0; 4], 0.0), 1.0, 0.0));
    let (edge, inner) = (
        Line::from_runs([(columns, held)]),
        Line::from_runs([(1, held), (columns - 1, mean), (columns, held)]),
    );
    let lines = (0..rows).map(|j| if j == 0 || j + 1 == rows { edge.clone() } else { inner.clone() });
    let plan = backend.plan(&Pattern::new(shape.columns, 0, lines), Rule::Jacobi, depth, false);

    let (mut from, mut to) = (backend.field(&shape)?, backend.field(&shape)?);
    let block = blocks(&shape.rows, columns).next().unwrap_or_default();
    let values: Vec<f64> = (0..block.len() * columns).map(|k| 1.0 + (k % 1009) as f64 / 11.0).collect();
    blocks(&shape.rows, columns)
        .for_each(|rows| backend.write(&mut from, rows.clone(), &values[..rows.len() * columns]));
    let pass = Pass { rows: shape.rows.clone(), sweeps: depth, step: 0.0, tolerance: None, edge: false };
    let mut time = |passes: usize| {
        let start = Instant::now();
        for _ in 0..passes {
            backend.sweep(&plan, &pass, None, &from, &mut to, &mut || ());
            std::mem::swap(&mut from, &mut to);
        }
        backend.finish();
        start.elapsed()
    };
    time(1);
    let passes = (duration.as_secs_f64() / time(1).as_secs_f64()).clamp(1.0, 1e5) as usize;
    let seconds = time(passes).as_secs_f64();
    backend.health().map(|()| (columns * rows * depth * passes) as f64 / seconds)
}
