//! The matrix σC + K + leaks. K and C are made once, so that a new σ or a new tangent costs one short formula.

use std::sync::Arc;

use super::materials::Materials;
use super::{FIXED, at_nodes, surface_leaks};
use crate::backend::Backend;
use crate::backend::matrix::{LINKS, Matrix};
use crate::backend::planes::{Evaluation, Planes};
use crate::error::Result;
use crate::formula::{Offset, Tape, Term};
use crate::problem::Problem;

/// One row of a matrix, in a formula.
#[derive(Clone, Copy)]
pub struct Stencil<'a> {
    /// To the `NEIGHBOURS`.
    pub links: [Term<'a>; 8],
    pub leak: Term<'a>,
}

impl<'a> Stencil<'a> {
    /// That of the node at an offset, whose links are in an `input`.
    pub fn read(tape: &'a Tape, input: usize, has_corners: bool, (i, j): Offset, leak: Term<'a>) -> Self {
        let link = |(plane, (di, dj)): (usize, Offset)| {
            if plane < 2 || has_corners {
                tape.read(input, plane, (i + di, j + dj))
            } else {
                tape.constant(0.0)
            }
        };
        Self { links: LINKS.map(link), leak }
    }

    pub fn conduction(&self) -> Term<'a> {
        let g = &self.links;
        ((g[0] + g[1]) + (g[2] + g[3])) + ((g[4] + g[5]) + (g[6] + g[7]))
    }

    pub fn diagonal(&self) -> Term<'a> {
        self.conduction() + self.leak
    }

    /// The planes of a matrix's `diagonal`, for a node that is solved for unless it `is_held`.
    pub fn planes(&self, is_held: Term<'a>) -> [Term<'a>; 2] {
        let size = self.diagonal() + self.links.iter().map(|link| link.abs()).sum::<Term>();
        let is_free = self.diagonal().is_above(0.0) * is_held.negated();
        [is_free.select(self.leak, 0.0), is_free.select(size.constant(1.0) / size, 0.0)]
    }
}

pub struct Conduction<B: Backend> {
    links: Arc<Planes<B>>,
    /// Only in a transient case.
    capacity: Option<Planes<B>>,
}

impl<B: Backend> Conduction<B> {
    pub fn new(problem: &Problem<B>) -> Result<Self> {
        let assemble = || {
            let materials = Materials::new(problem, None)?;
            let links = Arc::new(materials.links(problem, 1.0)?);
            if problem.case.time.is_none() {
                return Ok(Self { links, capacity: None });
            }
            Ok(Self { links, capacity: Some(materials.capacities(problem, false)?) })
        };
        problem.comm.agree(assemble())
    }

    /// With one of `leaks` for each node of the surface.
    pub fn matrix(&self, problem: &Problem<B>, sigma: f64, leaks: &[f64]) -> Result<Matrix<B>> {
        let assemble = || {
            let surface = surface_leaks(problem, leaks.iter().copied())?;
            let mut inputs = vec![&*self.links, &surface];
            let tape = Tape::default();
            let at_surface = tape.read(1, 0, (0, 0));
            let mut leak = at_surface;
            if let Some(capacity) = &self.capacity {
                inputs.push(capacity);
                leak = tape.parameter(sigma) * tape.read(2, 0, (0, 0)) + leak;
            }
            let stencil = Stencil::read(&tape, 0, false, (0, 0), leak);
            let formula = tape.finish(&stencil.planes(at_surface.equals(FIXED)));
            let diagonal = at_nodes(problem, &Evaluation::new(&formula, &inputs))?;
            Ok(Matrix { links: self.links.clone(), diagonal })
        };
        problem.comm.agree(assemble())
    }
}
