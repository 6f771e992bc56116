//! The matrix of a network of conductances that the host has made.

use std::sync::Arc;

use super::{FIXED, Stencil, at_nodes};
use crate::backend::Backend;
use crate::backend::matrix::Matrix;
use crate::backend::planes::{Evaluation, Planes};
use crate::error::Result;
use crate::formula::Tape;
use crate::problem::Problem;

/// From the `links` to the east and the north, and each node's leak, or `FIXED`.
pub fn network_matrix<B: Backend>(
    problem: &Problem<B>,
    links: Arc<Planes<B>>,
    leaks: &Planes<B>,
) -> Result<Matrix<B>> {
    let tape = Tape::default();
    let leak = tape.read(1, 0, (0, 0));
    let formula = tape.finish(&Stencil::read(&tape, 0, false, (0, 0), leak).planes(leak.equals(FIXED)));
    let diagonal = problem.comm.agree(at_nodes(problem, &Evaluation::new(&formula, &[&links, leaks])))?;
    Ok(Matrix { links, diagonal })
}
