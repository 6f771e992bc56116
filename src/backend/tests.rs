//! What every back end must do. The GPU's tests need one: `scripts/test-gpu` runs them.

use std::sync::Arc;

use super::cpu::{Cpu, vectors};
use super::cuda::{Cuda, DEPTH};
use super::{Backend, Pass, Shape, Tally};
use crate::grid::Span;
use crate::pattern::{Line, Pattern};
use crate::stencil::{Rule, Stencil, Update};
use crate::team::Team;

fn cpus() -> impl Iterator<Item = Cpu> {
    vectors::available()
        .into_iter()
        .map(|(name, _)| Cpu::new(Arc::new(Team::new(3).unwrap()), Some(name)).unwrap())
}

fn shape(columns: usize, rows: usize, halo: usize) -> Shape {
    Shape { columns: Span { len: columns, periodic: false }, rows: 0..rows as isize, halo }
}

/// A field whose node number k, counted row by row, holds `value(k)`.
fn field<B: Backend>(backend: &B, shape: &Shape, value: impl Fn(usize) -> f64) -> B::Field {
    let (mut field, columns) = (backend.field(shape).unwrap(), shape.columns.len);
    for rows in crate::grid::blocks(&shape.rows, columns) {
        let values: Vec<f64> =
            (rows.start as usize * columns..rows.end as usize * columns).map(&value).collect();
        backend.write(&mut field, rows, &values);
    }
    field
}

/// Checks two known sums, and returns the bits of the second.
fn known_sums<B: Backend>(backend: &B) -> u64 {
    let small = shape(160, 8, 1);
    let dot = backend.dot(&field(backend, &small, |k| k as f64), &field(backend, &small, |_| 2.0));
    assert_eq!((dot.sum.value(), f64::from_bits(dot.max)), (1_637_120.0, 1279.0));

    let (large, width) = (shape(1 << 13, 1 << 13, 1), 1.0 / f64::from(1 << 26));
    let heights = field(backend, &large, |k| 4.0 / (1.0 + ((k as f64 + 0.5) * width).powi(2)));
    let pi = backend.dot(&heights, &field(backend, &large, |_| width)).sum.value();
    assert!((pi - std::f64::consts::PI).abs() < 1e-12, "{pi}");
    pi.to_bits()
}

#[test]
fn cpu_reductions_give_known_values() {
    known_sums(&cpus().next().unwrap());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_reductions_give_known_values_with_the_bits_of_the_cpu() {
    assert_eq!(known_sums(&Cuda::open(0).unwrap()), known_sums(&cpus().next().unwrap()));
}

/// Blocks of two plain updates, a lopsided one and held nodes, inside a held rim.
fn patchwork(rule: Rule, shape: &Shape) -> Pattern<Update> {
    let update = |links, load| Update::new(rule, &Stencil::five_point(links, 0.1), 9.0, load);
    let kinds = [
        update([1.0; 4], 0.0),
        update([0.7, 0.7, 1.3, 1.3], 0.5),
        update([0.0, 0.2, 1.0, 3.0], -1.0),
        Update::default(),
    ];
    let (columns, rows) = (shape.columns.len, shape.rows.end);
    let line = |j: isize| match j {
        _ if j == 0 || j == rows - 1 => Line::from_runs([(columns, kinds[3])]),
        _ => {
            let (first, third) = (kinds[(2 * j / rows) as usize], kinds[if j % 400 < 390 { 0 } else { 3 }]);
            Line::from_runs([
                (1, kinds[3]),
                (columns / 2, first),
                (columns / 2 + 3, kinds[2]),
                (columns - 1, third),
                (columns, kinds[3]),
            ])
        }
    };
    Pattern::new(shape.columns, 0, shape.rows.clone().map(line))
}

/// The bits and the last tally after some passes.
fn swept<B: Backend>(backend: &B, rule: Rule, shape: &Shape, passes: &[usize]) -> (Vec<u64>, Tally) {
    let plan = backend.plan(&patchwork(rule, shape), rule, DEPTH, false);
    let mut from = field(backend, shape, |k| (k * 7919 % 1013) as f64 / 3.0 - 100.0);
    let mut to = field(backend, shape, |_| f64::NAN);
    for (index, &sweeps) in passes.iter().enumerate() {
        let pass = Pass {
            rows: shape.rows.clone(),
            sweeps,
            step: 1.9,
            tolerance: (index + 1 == passes.len()).then_some(0.05),
            edge: false,
        };
        backend.sweep(&plan, &pass, None, &from, &mut to, &mut || ());
        std::mem::swap(&mut from, &mut to);
    }
    let mut values = vec![0.0; shape.rows.len() * shape.columns.len];
    backend.read(&from, shape.rows.clone(), &mut values);
    let tally = backend.take_tally();
    assert!(tally.unsettled > 0 && tally.unsettled < values.len() as u64);
    (values.into_iter().map(f64::to_bits).collect(), Tally { magnitude: tally.magnitude >> 32, ..tally })
}

fn passes_equal_single_sweeps<B: Backend>(backend: &B, shapes: &[(usize, usize)]) {
    for (rule, &(columns, rows)) in
        [Rule::Jacobi, Rule::Euler].into_iter().flat_map(|rule| shapes.iter().map(move |shape| (rule, shape)))
    {
        let shape = shape(columns, rows, DEPTH);
        let expected = swept(&cpus().next().unwrap(), rule, &shape, &[1; 2 * DEPTH + 5]);
        assert!(
            swept(backend, rule, &shape, &[DEPTH, 5, DEPTH]) == expected,
            "{rule:?} on {columns} × {rows}"
        );
    }
}

#[test]
fn cpu_passes_equal_single_sweeps() {
    cpus().for_each(|cpu| passes_equal_single_sweeps(&cpu, &[(11, 9), (67, 40), (2101, 53)]));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_passes_equal_single_sweeps() {
    // The last two are large enough for the streaming kernel.
    passes_equal_single_sweeps(&Cuda::open(0).unwrap(), &[(11, 9), (67, 140), (1203, 901), (4097, 333)]);
}
