//! All that stays as it is while the temperatures change: the weights of the laws and of the reactions, at every node.

use super::curves::StoredCurve;
use super::enthalpy::{Enthalpy, HeatStore};
use crate::backend::Backend;
use crate::backend::planes::{Evaluation, Planes};
use crate::case::Role;
use crate::error::Result;
use crate::formula::{Tape, Term};
use crate::fv::materials::Materials;
use crate::fv::metric::Metric;
use crate::fv::{at_nodes_with, spread};
use crate::operator::{CELLS, IrregularNode};
use crate::pattern::outline::{Dependence, Outline};
use crate::problem::Problem;

/// The planes of the constant law's links come first, and then this one of its capacity.
const CONSTANT_CAPACITY: usize = 2;

/// A law, with the first of its planes. One of conduction has two: to the east and to the north.
#[derive(Clone, Copy)]
pub struct WeightedLaw {
    pub role: Role,
    pub curve: StoredCurve,
    pub plane: usize,
}

/// Formulas have its planes as their first input, and its tables as theirs. Nothing here is collective.
pub struct Weights<B: Backend> {
    pub planes: Planes<B>,
    /// The curves; and the nodes' positions along x, followed by those of the rows held.
    pub tables: [B::Array; 2],
    pub laws: Vec<WeightedLaw>,
    /// The plane of the volume that the first reaction heats. The others follow it.
    pub first_reaction: usize,
}

fn heated_volumes<B: Backend>(problem: &Problem<B>, part: usize) -> Result<Planes<B>> {
    let operator = &problem.operator;
    let cells = spread(problem, &operator.cells, |&cell| operator.times_heated(part, cell))?;
    let of_cut_cells = |node: &IrregularNode| {
        node.shares.iter().map(|share| share.volume * operator.times_heated(part, share.cell)).sum::<f64>()
    };
    let cut = operator.scattered(operator.irregular.iter().map(|node| (node.place, of_cut_cells(node))));
    let cut = spread(problem, &cut, |&volume| volume)?;
    let metric = Metric::new(problem)?;
    let tape = Tape::default();
    let whole = Metric::geometry(problem, &tape, 0).share(CELLS.map(|cell| tape.read(0, 0, cell)));
    let formula = tape.finish(&[whole + tape.read(1, 0, (0, 0))]);
    let evaluation = Evaluation { tables: vec![&metric.table], ..Evaluation::new(&formula, &[&cells, &cut]) };
    at_nodes_with(problem, &evaluation, &metric)
}

/// The planes of some `parts`, one after another.
fn stacked<B: Backend>(problem: &Problem<B>, parts: Vec<Planes<B>>) -> Result<Planes<B>> {
    let Problem { backend, level, team, .. } = problem;
    let dependences: Vec<Dependence> = parts.iter().map(|part| Dependence::local(part.outline())).collect();
    let outline = Outline::derived(level.shape.columns, level.rows_held(), &dependences, team);
    let mut stack = Planes::zeros(&**backend, outline, parts.iter().map(|part| part.count).sum())?;
    let mut first = 0;
    for part in parts {
        let tape = Tape::default();
        let copies: Vec<Term> = (0..part.count).map(|plane| tape.read(0, plane, (0, 0))).collect();
        backend.evaluate(&Evaluation::new(&tape.finish(&copies), &[&part]), stack.whole(first));
        first += part.count;
    }
    Ok(stack)
}

impl<B: Backend> Weights<B> {
    pub fn new(problem: &Problem<B>) -> Result<Self> {
        let Problem { case, backend, level, .. } = problem;
        let is_explicit = case.is_explicit();
        let constant = Materials::new(problem, None)?;
        let mut parts = vec![constant.links(problem, 1.0)?, constant.capacities(problem, is_explicit)?];
        drop(constant);
        let next_plane = |parts: &[Planes<B>]| parts.iter().map(|part| part.count).sum();
        let mut curves = vec![0.0];
        let mut laws = Vec::new();
        for (index, law) in case.laws.iter().enumerate() {
            let curve = StoredCurve::store(&law.curve, &mut curves);
            laws.push(WeightedLaw { role: law.role, curve, plane: next_plane(&parts) });
            let materials = Materials::new(problem, Some(index))?;
            parts.push(match law.role {
                Role::Conduction => materials.links(problem, 1.0)?,
                Role::Storage | Role::Melting => materials.capacities(problem, false)?,
            });
        }
        let first_reaction = next_plane(&parts);
        for (part, _) in case.reactions() {
            parts.push(heated_volumes(problem, part)?);
        }
        let mut positions: Vec<f64> = (0..level.shape.columns.len).map(|i| case.grid.x.node(i)).collect();
        positions.extend(level.rows_held().map(|j| case.grid.position((0, j))[1]));
        let tables = [backend.array_of(&curves)?, backend.array_of(&positions)?];
        Ok(Self { planes: stacked(problem, parts)?, tables, laws, first_reaction })
    }

    pub fn of_conduction(&self) -> impl Iterator<Item = &WeightedLaw> {
        self.laws.iter().filter(|law| law.role == Role::Conduction)
    }

    pub fn enthalpy<'t>(&self, tape: &'t Tape) -> Enthalpy<'t> {
        let store = |law: &WeightedLaw| HeatStore {
            weight: tape.read(0, law.plane, (0, 0)),
            curve: law.curve,
            is_latent: law.role == Role::Melting,
        };
        let stores = self.laws.iter().filter(|law| law.role != Role::Conduction).map(store).collect();
        Enthalpy { tape, constant: tape.read(0, CONSTANT_CAPACITY, (0, 0)), stores }
    }

    pub fn position<'t>(problem: &Problem<B>, tape: &'t Tape) -> [Term<'t>; 2] {
        let level = &problem.level;
        let row_zero = level.shape.columns.len as isize - level.rows_held().start;
        [tape.lookup(1, tape.column()), tape.lookup(1, tape.row() + tape.parameter(row_zero as f64))]
    }
}
