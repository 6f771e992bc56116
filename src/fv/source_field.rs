//! The sources as the right-hand side of a linear solve.

use super::sources::Sources;
use crate::backend::Backend;
use crate::backend::planes::Planes;
use crate::case::Case;
use crate::error::Result;
use crate::formula::Tape;
use crate::problem::Problem;

/// Keeps a field up to date with the heat that the sources give each node.
pub struct SourceField<B: Backend> {
    /// Kept only if they vary in time.
    device: Option<(Sources<B>, Planes<B>)>,
    /// What the sources were known by when the field was last filled.
    signature: Option<Vec<f64>>,
}

/// A source that is the same everywhere is known by its one value, and any other only by the time.
fn signature(case: &Case, t: f64) -> Vec<f64> {
    let sources = case.varying_sources();
    sources
        .map(|value| if value.varies_in_space() { t } else { value.at(0.0, 0.0, t).unwrap_or(f64::NAN) })
        .collect()
}

impl<B: Backend> SourceField<B> {
    pub fn new() -> Self {
        Self { device: None, signature: None }
    }

    /// Sets the field, halo included, to that of time `t`. In a case without sources it is left as it is.
    pub fn fill(&mut self, problem: &Problem<B>, field: &mut B::Field, t: f64) -> Result<()> {
        let signature = Some(signature(&problem.case, t));
        if !problem.case.has_sources() || self.signature == signature {
            return Ok(());
        }
        let (sources, heat) = Sources::check(problem, self.evaluate(problem, t), [t])?;
        problem.backend.unpack(&heat, field);
        if problem.case.varying_sources().next().is_some() {
            self.device = Some((sources, heat));
        }
        self.signature = signature;
        Ok(())
    }

    fn evaluate(&mut self, problem: &Problem<B>, t: f64) -> Result<(Sources<B>, Planes<B>)> {
        let (earlier_sources, heat) = self.device.take().unzip();
        let mut sources = match earlier_sources {
            Some(sources) => sources,
            None => Sources::new(problem, problem.case.cloned_sources())?,
        };
        let is_new = sources.cover(problem, t, t)?;
        sources.paint(problem, t)?;
        let tape = Tape::default();
        let formula = tape.finish(&[Sources::heat(problem, &tape)]);
        let heat = match heat {
            Some(mut heat) if !is_new => {
                problem.backend.evaluate(&sources.evaluation(&formula, &[]), heat.whole(0));
                heat
            }
            _ => sources.at_nodes(problem, &formula, &[])?,
        };
        Ok((sources, heat))
    }
}
