//! Kirchhoff scaling: Newton's matrix, made symmetric.
//!
//! Warming node j by δ sends t(j) δ more along a link, where t is the link at j's own temperature. That is not symmetric,
//! but it is in z = exp(φ) δ if φ(j) − φ(i) = ln (t(j) / t(i)) on every link. In one material exp(φ) is the conductivity,
//! and z is Kirchhoff's variable. Among several, φ is the best fit to all links, which is one more linear solve.

use std::sync::Arc;

use super::{Linearisation, temperature};
use crate::backend::Backend;
use crate::backend::matrix::{INVERSE, LEAK, Matrix, STORED};
use crate::backend::planes::{Evaluation, Planes};
use crate::error::Result;
use crate::formula::{Tape, Term, UnaryPrimitive, math};
use crate::fv::conduction::Stencil;
use crate::fv::weights::LawTerms;
use crate::problem::Problem;

/// A link at one end's temperature counts as at least this share of its mean.
const FLATTEST: f64 = 1e-3;
/// φ is fixed only up to a constant, so its matrix gets this share of its links for a leak.
const ANCHOR: f64 = 1e-12;
/// A node may send this many times the heat that its tangent foresaw.
const LEEWAY: f64 = 1.05;
const BISECTIONS: i32 = 18;

impl<B: Backend> Linearisation<B> {
    /// Something of each of the last `links`, from its mean and from its values at its two ends.
    fn of_links(
        &mut self,
        problem: &Problem<B>,
        links: &Planes<B>,
        function: for<'t> fn(Term<'t>, [Term<'t>; 2]) -> Term<'t>,
    ) -> Result<Planes<B>> {
        let tape = Tape::default();
        let along = |axis: usize| {
            let mean = tape.read(3, axis, (0, 0));
            let at_ends = self.link(&tape, axis).at_ends.map(|end| end.at_least(mean * FLATTEST));
            mean.is_above(0.0).select(function(mean, at_ends), 0.0)
        };
        let formula = tape.finish(&[along(0), along(1)]);
        let mut planes = self.pair(problem)?;
        problem
            .backend
            .evaluate(&self.shared.evaluation(&formula, &[&self.readings, links]), planes.whole(0));
        Ok(planes)
    }

    /// The matrix that φ is found with. Its right-hand side goes into `b`.
    pub fn scaling_system(
        &mut self,
        problem: &Problem<B>,
        links: Arc<Planes<B>>,
        b: &mut B::Field,
    ) -> Result<Matrix<B>> {
        let backend = &problem.backend;
        let pulls = self.of_links(problem, &links, |mean, [own, other]| mean * math::ln(other / own))?;
        let tape = Tape::default();
        let net = |axis: usize| {
            let (di, dj) = STORED[axis];
            tape.read(0, axis, (-di, -dj)) - tape.read(0, axis, (0, 0))
        };
        backend.evaluate(
            &Evaluation::new(&tape.finish(&[net(0) + net(1)]), &[&pulls]),
            self.scratch[0].whole(0),
        );
        backend.unpack(&self.scratch[0], b);

        let none = tape.constant(0.0);
        let stencil = Stencil::read(&tape, 0, false, (0, 0), none);
        let formula = tape.finish(&Stencil { leak: stencil.conduction() * ANCHOR, ..stencil }.planes(none));
        let mut diagonal = pulls;
        backend.evaluate(&Evaluation::new(&formula, &[&links]), diagonal.whole(0));
        Ok(Matrix { links, diagonal })
    }

    /// The matrix for z, in place of the `plain` one for δ. The halos of the `scaling` φ must be up to date.
    pub fn scaled(
        &mut self,
        problem: &Problem<B>,
        plain: &Matrix<B>,
        scaling: &B::Field,
    ) -> Result<Matrix<B>> {
        let backend = &problem.backend;
        let tangents = self
            .of_links(problem, &plain.links, |_, [own, other]| (own * other).unary(UnaryPrimitive::Sqrt))?;
        let mut links = self.pair(problem)?;
        backend.pack(scaling, &mut self.scratch[0]);
        let tape = Tape::default();
        let scaling = |offset| tape.read(1, 0, offset);
        let link = |axis: usize| {
            tape.read(0, axis, (0, 0)) * math::exp((scaling((0, 0)) + scaling(STORED[axis])) * -0.5)
        };
        let formula = tape.finish(&[link(0), link(1)]);
        backend.evaluate(&Evaluation::new(&formula, &[&tangents, &self.scratch[0]]), links.whole(0));

        let leak = tape.read(2, LEAK, (0, 0)) * math::exp(-scaling((0, 0)));
        let is_held = tape.read(2, INVERSE, (0, 0)).equals(0.0);
        let formula = tape.finish(&Stencil::read(&tape, 0, false, (0, 0), leak).planes(is_held));
        let mut diagonal = tangents;
        backend.evaluate(
            &Evaluation::new(&formula, &[&links, &self.scratch[0], &plain.diagonal]),
            diagonal.whole(0),
        );
        Ok(Matrix { links: Arc::new(links), diagonal })
    }

    /// What a node would send along its own links at some `temperature`, if its neighbours stayed as they are, and the slope
    /// of that. Both are up to a constant, and count a `leak`.
    fn outflow<'t>(&self, tape: &'t Tape, leak: Term<'t>, temperature: Term<'t>) -> LawTerms<'t> {
        let LawTerms { value, integral } = self.shared.weights.conduction(tape, temperature);
        LawTerms { value: value + leak, integral: leak.mul_add(temperature, integral) }
    }

    /// Turns a field from z into δ. A node that would come to conduct far better than its tangent foresaw goes only as far as
    /// gives the foreseen outflow, which is found by bisection.
    pub fn unscale(
        &mut self,
        problem: &Problem<B>,
        plain: &Matrix<B>,
        scaling: &B::Field,
        field: &mut B::Field,
    ) -> Result<()> {
        let backend = &problem.backend;
        let mut whole = self.pair(problem)?;
        backend.pack(field, &mut self.scratch[0]);
        backend.pack(scaling, &mut self.scratch[1]);
        let tape = Tape::default();
        let formula = tape.finish(&[tape.read(0, 0, (0, 0)) * math::exp(-tape.read(1, 0, (0, 0)))]);
        backend.evaluate(&Evaluation::new(&formula, &self.scratch.each_ref()), whole.whole(0));

        let u = temperature(&tape);
        let change = tape.read(2, 0, (0, 0));
        let row = Stencil::read(&tape, 3, false, (0, 0), tape.read(4, LEAK, (0, 0)));
        let now = self.outflow(&tape, row.leak, u);
        let foreseen = now.value.at_least(row.conduction() * FLATTEST) * change.abs();
        let allowed = foreseen * LEEWAY + now.integral.abs() * 1e-12;
        let is_allowed = |share| {
            let reached = self.outflow(&tape, row.leak, change * share + u);
            (reached.integral - now.integral).abs().is_below(allowed)
        };
        let mut share = tape.constant(0.0);
        for halving in 1..=BISECTIONS {
            let further = share + 0.5_f64.powi(halving);
            share = is_allowed(further).select(further, share);
        }
        let share = is_allowed(tape.constant(1.0)).select(1.0, share.at_least(0.5_f64.powi(BISECTIONS)));
        let formula = tape.finish(&[change * share]);
        let evaluation = self.shared.evaluation(&formula, &[&whole, &plain.links, &plain.diagonal]);
        backend.evaluate(&evaluation, self.scratch[0].whole(0));
        backend.unpack(&self.scratch[0], field);
        self.spares.push(whole);
        Ok(())
    }
}
