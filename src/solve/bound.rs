//! A guaranteed bound on the distance from a field u to the grid's exact steady solution.
//!
//! Let F be the heat that each node gains. Warming one node never cools another, so if F(u + w) ≤ 0 ≤ F(u − w)
//! at every node, the solution lies between u − w and u + w. Without radiation that is A w ≥ |F(u)|. Multigrid
//! finds a w, and the bound rests only on checking it node by node, with an allowance for rounding.

use super::linear::{Diagonal, LinearSolver};
use crate::backend::Backend;
use crate::error::Result;
use crate::grid::Rows;
use crate::grid::sum::Exact;
use crate::operator::{Terms, Volume};
use crate::problem::Problem;

/// Covers the rounding of a node's coefficients and of its sum, as a share of the sizes of the terms.
const ALLOWANCE: f64 = 16.0 * f64::EPSILON;

/// Each try's even load, as a share of the mean defect, and the slope taken for T⁴, as a multiple of T³.
/// No chord of T |T|³ from T is flatter than 0.6 T³, so the last tries suit any distance from the solution.
const TRIES: [(f64, f64); 4] = [(1e-6, 3.6), (1e-3, 2.4), (1e-3, 0.6), (1.0, 0.6)];

/// Visits the free nodes of a block, with the index of each and its `[centre, west, east, south, north]`
/// among values that have one more row on each side.
fn each_node<B: Backend>(
    problem: &Problem<B>,
    terms: &[Terms],
    rows: &Rows,
    mut visit: impl FnMut(usize, &Volume, &Terms, [usize; 5]),
) {
    let operator = &problem.operator;
    let columns = problem.level.shape.columns;
    let mut surface = operator
        .surface
        .iter()
        .zip(terms)
        .skip(operator.surface_in(rows).start)
        .filter(|(at, _)| at.fixed.is_none())
        .peekable();
    for (j, line) in operator.nodes.lines(rows.clone()) {
        let start = (j - rows.start) as usize * columns.len;
        let volumes = operator.volumes(j);
        for (run, _) in line.runs().filter(|(_, node)| node.is_free()) {
            for i in run {
                let terms = surface
                    .next_if(|(at, _)| at.place == (i, j))
                    .map_or(Terms::default(), |(_, terms)| *terms);
                let at = |di: isize| start + columns.len + columns.wrap(i as isize + di).unwrap_or(i);
                visit(
                    start + i,
                    &volumes[i],
                    &terms,
                    [at(0), at(-1), at(1), at(0) - columns.len, at(0) + columns.len],
                );
            }
        }
    }
}

/// The heat that a node loses by conduction, and the sum of the sizes of its terms.
fn conducted(node: &Volume, values: &[f64], [centre, others @ ..]: [usize; 5]) -> (f64, f64) {
    let flows = node.links.iter().zip(others).map(|(link, other)| link * (values[centre] - values[other]));
    flows.fold((0.0, 0.0), |(sum, size), flow| (sum + flow, size + flow.abs()))
}

/// |F(u)| and its allowance, for each node of a block.
fn defects<B: Backend>(problem: &Problem<B>, terms: &[Terms], rows: &Rows, u: &[f64]) -> Result<Vec<f64>> {
    let sources = problem.operator.source_rows(&problem.operator.heaters, rows, 0.0)?;
    let offset = problem.case.unit.offset();
    let mut defects = vec![0.0; sources.len()];
    each_node(problem, terms, rows, |index, node, terms, around| {
        let own = u[around[0]];
        let (lost, size) = conducted(node, u, around);
        let (gain, slope) = terms.gain(own, offset);
        let size = size
            + sources[index].abs()
            + terms.load.abs()
            + terms.irradiation
            + terms.leak * own.abs()
            + (slope - terms.leak) * (own.abs() + offset);
        defects[index] = (sources[index] + gain - lost).abs() + ALLOWANCE * size;
    });
    Ok(defects)
}

/// How much less a surface at `kelvin` emits when it is `w` colder. Warming it by `w` adds at least as much.
fn chord(kelvin: f64, w: f64) -> f64 {
    let colder = kelvin - w;
    if colder >= 0.0 {
        w * (kelvin + colder) * (kelvin * kelvin + colder * colder)
    } else {
        kelvin.powi(4) + colder.powi(4)
    }
}

/// The largest w, if w passes the check on this rank.
fn verified<B: Backend>(problem: &Problem<B>, terms: &[Terms], u: &B::Field, w: &B::Field) -> Result<f64> {
    let mut largest = 0.0_f64;
    for ((rows, u), (_, w)) in problem.read_blocks(u, 1).zip(problem.read_blocks(w, 1)) {
        let defects = defects(problem, terms, &rows, &u)?;
        each_node(problem, terms, &rows, |index, node, terms, around| {
            let own = w[around[0]];
            let kelvin = u[around[0]] + problem.case.unit.offset();
            let (lost, size) = conducted(node, &w, around);
            let shed = terms.leak * own
                + if terms.emission > 0.0 { terms.emission * chord(kelvin, own) } else { 0.0 };
            let holds = own >= 0.0
                && (kelvin >= 0.0 || terms.emission == 0.0)
                && lost + shed - ALLOWANCE * (size + shed) >= defects[index];
            largest = largest.max(if holds { own } else { f64::INFINITY });
        });
    }
    Ok(largest)
}

/// The bound, in degrees; infinite if none could be verified.
pub fn error_bound<B: Backend>(problem: &Problem<B>, u: &mut B::Field) -> Result<f64> {
    let Problem { case, backend, comm, level, operator, free, .. } = problem;
    let terms = comm.agree(operator.terms(0.0))?;
    level.exchange(u, level.shape.halo);
    let surface = backend.gather(u, &operator.surface.iter().map(|at| at.place).collect::<Vec<_>>());
    let mut gradients = LinearSolver::new(problem, level.field()?)?;
    let mut b = level.field()?;
    let mut w = level.field()?;
    // Sets b to a little more than the defects, and returns their mean.
    let load = |b: &mut B::Field, even: f64| {
        let mut sum = Exact::default();
        let filled = problem.read_blocks(u, 1).try_for_each(|(rows, u)| {
            let defects = defects(problem, &terms, &rows, &u)?;
            defects.chunks(level.shape.columns.len).for_each(|row| sum.add(row.iter().sum()));
            backend.write(b, rows, &defects.iter().map(|defect| 1.01 * defect + even).collect::<Vec<_>>());
            Ok(())
        });
        comm.agree(filled).map(|()| comm.sum(sum) / free.everywhere.max(1) as f64)
    };
    let mean = load(&mut b, 0.0)?;
    for (share, slope) in TRIES {
        load(&mut b, share * mean)?;
        let leak = |(terms, u): (&Terms, &f64)| {
            terms.leak + 0.25 * slope * (terms.gain(*u, case.unit.offset()).1 - terms.leak)
        };
        backend.clear(&mut w);
        let diagonal = Diagonal { sigma: 0.0, leaks: terms.iter().zip(&surface).map(leak).collect() };
        let mut norm = gradients.restart(problem, diagonal, &b, &mut w)?.norm;
        for _ in 0..500 {
            // No node's residual can then use up its even load.
            if norm > 0.25 * share * mean {
                comm.agree(problem.team.keep_going())?;
                norm = gradients.iterate(problem, &mut w)?.norm;
            }
        }
        level.exchange(&mut w, 1);
        let bound = comm.max(comm.agree(verified(problem, &terms, u, &w))?);
        if bound.is_finite() {
            return Ok(bound);
        }
    }
    Ok(f64::INFINITY)
}
