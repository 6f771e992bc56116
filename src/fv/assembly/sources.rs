//! The sources, evaluated on the device's cells wherever interval arithmetic cannot rule them out.

use std::ops::Range;

use indexmap::IndexSet;

use super::metric::Metric;
use super::source_formula::{Cells, Moment, Recipe, formula, tables};
use super::{outline, spread};
use crate::backend::Backend;
use crate::backend::kernel::Kernel;
use crate::backend::planes::{Destination, Evaluation, Planes};
use crate::base::error::{Error, Result};
use crate::base::grid::{Grid, Place, Rows, blocks};
use crate::base::pattern::outline::{Dependence, Outline};
use crate::base::pattern::{Line, Pattern};
use crate::case::{Distribution, Interval};
use crate::formula::Term;
use crate::fv::discretisation::{CELLS, Discretisation, Heaters};
use crate::fv::problem::Problem;
use crate::geometry::{Block, Cover, negligible};

/// The steps of a formula, over all cells, between two looks for a stop.
const SPELL: usize = 1 << 30;
/// Planes are laid out for this many more spans of time than the one in hand, and with a margin of cells.
const FORESIGHT: f64 = 12.0;
const MARGIN: usize = 16;

/// The sources that add up on some whole cells.
struct Patch {
    recipe: Recipe,
    /// A block that holds all of the patch's cells.
    whole: Block,
    /// A block that holds the cells where the sources are nonzero, at the times covered.
    block: Block,
    /// A block that holds the cells where a formula was nonzero when it was last painted.
    painted: Block,
}

/// Some parts' sources. Nothing here is collective but `check`.
pub struct Sources<B: Backend> {
    heaters: Heaters,
    patches: Vec<Patch>,
    /// One more than the index of each cell's patch.
    owners: Planes<B>,
    /// Where a formula samples the cells.
    tables: [B::Array; 2],
    metric: Metric<B>,
    /// For each owner, its source if that is uniform.
    uniforms: B::Array,
    /// The nodes that get loose heat, besides those of cells whose source is a formula.
    loose_nodes: Vec<Place>,
    /// Once some times are covered: the whole cells' sources in W/m³, and the nodes' loose heat.
    cells: Option<Planes<B>>,
    loose: Planes<B>,
    /// What `loose` was made from.
    loose_heat: Vec<(Place, f64)>,
}

/// Marks the `blocks` on some rows of cells, or with a `rim` of 1 on the nodes around them.
fn marks(grid: &Grid, blocks: &[&Block], rows: Rows, rim: isize) -> Pattern<bool> {
    let columns = grid.x.node_span();
    let crossing = |j: isize| -> Vec<&Block> {
        let holds =
            |block: &Block, j: isize| grid.y.cell_span().wrap(j).is_some_and(|j| block.rows.contains(&j));
        blocks.iter().copied().filter(|block| holds(block, j) || holds(block, j - rim)).collect()
    };
    let line = |j: isize| {
        let crossing = crossing(j);
        let holds = |i: isize| {
            let cell = grid.x.cell_span().wrap(i);
            cell.is_some_and(|i| crossing.iter().any(|block| block.columns.contains(&i)))
        };
        let ends = crossing
            .iter()
            .flat_map(|block| [block.columns.start as isize, block.columns.end as isize + rim]);
        Line::sampled(columns.len, ends.chain([rim]), |i| holds(i as isize) || holds(i as isize - rim))
    };
    Pattern::keyed(columns, rows, crossing, line)
}

/// The nodes that points heat, and those with a share of a cut cell whose cover has an owner, in row-major order.
fn loose_nodes(discretisation: &Discretisation, heaters: &Heaters, owner_of_cover: &[usize]) -> Vec<Place> {
    let mut places = Vec::new();
    for node in &discretisation.irregular {
        if node.shares.iter().any(|share| owner_of_cover[share.cell.cover as usize] > 0) {
            places.push(node.place);
        }
    }
    for (i, row) in heaters.under_points() {
        places.extend(discretisation.copies_of(row, &discretisation.nodes.rows()).map(|j| (i, j)));
    }
    places.sort_unstable_by_key(|&(i, j)| (j, i));
    places.dedup();
    places
}

impl<B: Backend> Sources<B> {
    pub fn new(
        problem: &Problem<B>,
        sources: impl IntoIterator<Item = (usize, Distribution)>,
    ) -> Result<Self> {
        let Problem { case, discretisation, pool, .. } = problem;
        let heaters = Heaters::new(&discretisation.geometry, sources)?;
        let mut stacks: IndexSet<Vec<usize>> = IndexSet::from([Vec::new()]);
        let stack =
            |cover: &Cover| cover.heaters(case).filter(|&part| heaters.on_cells(part).is_some()).collect();
        let owner_of_cover: Vec<usize> =
            discretisation.covers.iter().map(|cover| stacks.insert_full(stack(cover)).0).collect();
        let patch = |parts: &Vec<usize>| {
            let smallest =
                parts.iter().map(|&part| discretisation.block(part)).min_by_key(|block| block.area());
            Patch {
                recipe: Recipe::of(&case.grid, parts.iter().filter_map(|&part| heaters.on_cells(part))),
                whole: smallest.cloned().unwrap_or_default(),
                block: Block::default(),
                painted: Block::default(),
            }
        };
        let owners = discretisation
            .cells
            .map(pool, |cell| if cell.is_body() { owner_of_cover[cell.cover as usize] } else { 0 });

        Ok(Self {
            patches: stacks.iter().skip(1).map(patch).collect(),
            owners: spread(problem, &owners, |&owner| owner as f64)?,
            tables: tables(problem)?,
            metric: Metric::new(problem)?,
            uniforms: problem.backend.array(stacks.len())?,
            loose_nodes: loose_nodes(discretisation, &heaters, &owner_of_cover),
            cells: None,
            loose: spread(problem, &discretisation.scattered(std::iter::empty()), |&heat: &f64| heat)?,
            loose_heat: Vec::new(),
            heaters,
        })
    }

    /// Makes room for the sources `from` one time `to` another. Returns whether the planes were laid out anew.
    pub fn cover(&mut self, problem: &Problem<B>, from: f64, to: f64) -> Result<bool> {
        let grid = &problem.case.grid;
        let support = |patch: &Patch, times: Interval| match &patch.recipe {
            Recipe::Formula(value) => patch.whole.heated(grid, value, times),
            _ => patch.whole.clone(),
        };
        let now = Interval::between(from, to);
        if self.cells.is_some() && self.patches.iter().all(|patch| patch.block.holds(&support(patch, now))) {
            return Ok(false);
        }
        let ahead = Interval::between(from, to + FORESIGHT * (to - from));
        for patch in &mut self.patches {
            patch.block = support(patch, ahead).widened(MARGIN, &patch.whole);
            patch.painted = Block::default();
        }
        self.cells = None;
        self.cells = Some(Planes::zeros(&*problem.backend, self.outline(problem), 1)?);
        Ok(true)
    }

    fn outline(&self, problem: &Problem<B>) -> Outline {
        let grid = &problem.case.grid;
        let uneven = |patch: &Patch| match patch.recipe {
            Recipe::Uniform(_) => None,
            Recipe::Formula(_) => Some(patch.block.clone()),
            Recipe::OnHost => Some(Block { columns: 0..grid.x.cells(), ..patch.block.clone() }),
        };
        let uneven: Vec<Block> = self.patches.iter().filter_map(uneven).collect();
        let owners = self.owners.outline();
        let uneven = marks(grid, &uneven.iter().collect::<Vec<_>>(), owners.rows.clone(), 0);
        let uneven = Outline::marked(&uneven, &problem.pool);
        let dependences = [Dependence::local(owners), Dependence::local(&uneven)];
        Outline::derived(owners.columns, owners.rows.clone(), &dependences, &problem.pool)
    }

    /// The nodes that may get heat at the times covered.
    pub fn reach(&self, problem: &Problem<B>) -> Pattern<bool> {
        let blocks: Vec<&Block> = self.patches.iter().map(|patch| &patch.block).collect();
        let on_cells = marks(&problem.case.grid, &blocks, problem.level.rows_held(), 1);
        on_cells.patched(self.loose_nodes.iter().map(|&place| (place, true)))
    }

    /// Columns that hold all of those nodes.
    pub fn columns(&self, problem: &Problem<B>) -> Range<usize> {
        let all = problem.level.shape.columns;
        let blocks = self.patches.iter().map(|patch| &patch.block).filter(|block| !block.is_empty());
        let on_cells = blocks.map(|block| block.columns.start..block.columns.end + 1);
        let ranges = on_cells.chain(self.loose_nodes.iter().map(|&(i, _)| i..i + 1));
        let hull = ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
        if hull.end > all.len { 0..all.len } else { hull }
    }

    /// A node's heat from the sources as they were last painted, in a formula.
    pub fn heat<'k>(&'k self, problem: &Problem<B>, kernel: &'k Kernel<'k, B>) -> Term<'k> {
        let cells = kernel.input(self.cells.as_ref().expect("some times are covered first"));
        let of_whole_cells =
            self.metric.control_volume(problem, kernel).share(CELLS.map(|cell| cells.at(cell)));
        of_whole_cells + kernel.input(&self.loose).here()
    }

    /// The outline of an evaluation that reads `heat`, at all the times covered.
    pub fn node_outline(&self, problem: &Problem<B>, evaluation: &Evaluation<B>) -> Outline {
        let is_loose = problem.discretisation.scattered(self.loose_nodes.iter().map(|&place| (place, true)));
        let loose = Outline::marked(&is_loose, &problem.pool);
        let more: Vec<&Outline> = self.metric.outline.iter().chain([&loose]).collect();
        outline(problem, evaluation, &more)
    }

    /// The results of such a formula at every node held.
    pub fn at_nodes(&self, problem: &Problem<B>, evaluation: &Evaluation<B>) -> Result<Planes<B>> {
        Planes::computed(&*problem.backend, evaluation, self.node_outline(problem, evaluation))
    }

    /// Evaluates the sources at a time that is covered. `check` must follow.
    pub fn paint(&mut self, problem: &Problem<B>, t: f64) -> Result<()> {
        let mut cells = self.cells.take().expect("some times are covered first");
        let painted = self
            .paint_from_host(problem, &mut cells, t)
            .and_then(|()| self.paint_uniform(problem, &mut cells, t))
            .and_then(|()| self.paint_formulas(problem, &mut cells, t));
        self.cells = Some(cells);
        painted?;
        let discretisation = &problem.discretisation;
        let loose_heat = discretisation.loose_heat(&self.heaters, &discretisation.nodes.rows(), t)?;
        if loose_heat != self.loose_heat {
            self.loose =
                spread(problem, &discretisation.scattered(loose_heat.iter().copied()), |&heat| heat)?;
            self.loose_heat = loose_heat;
        }
        Ok(())
    }

    /// Writes whole rows, so it comes first.
    fn paint_from_host(&self, problem: &Problem<B>, cells: &mut Planes<B>, t: f64) -> Result<()> {
        let Problem { case, discretisation, backend, pool, .. } = problem;
        let heaters = &self.heaters;
        let on_host: Vec<&Patch> =
            self.patches.iter().filter(|patch| matches!(patch.recipe, Recipe::OnHost)).collect();
        let columns = cells.outline().columns.len;
        let stretches = rows_crossing(&case.grid, cells.outline().rows.clone(), |j| {
            on_host.iter().any(|patch| patch.block.rows.contains(&j))
        });
        let blocks: Vec<Rows> = stretches.iter().flat_map(|rows| blocks(rows, 4 * columns)).collect();
        for batch in blocks.chunks(pool.threads()) {
            pool.keep_going()?;
            for (rows, values) in
                batch.iter().zip(pool.map(batch, |rows| discretisation.cell_sources(heaters, rows, t)))
            {
                let values: Vec<f64> = values?.iter().flat_map(|row| &row[1..=columns]).copied().collect();
                cells.write(backend, 0, rows, &values);
            }
        }
        Ok(())
    }

    fn paint_uniform(&mut self, problem: &Problem<B>, cells: &mut Planes<B>, t: f64) -> Result<()> {
        // NaN stands for a patch that is not painted here.
        let mut table = vec![f64::NAN; self.patches.len() + 1];
        let origin = [problem.case.grid.x.origin, problem.case.grid.y.origin];
        for (patch, entry) in self.patches.iter().zip(&mut table[1..]) {
            if let Recipe::Uniform(value) = &patch.recipe {
                *entry = value.at(origin[0], origin[1], t).unwrap_or(f64::INFINITY);
            }
        }
        if table.iter().all(|value| value.is_nan()) {
            return Ok(());
        }
        problem.backend.upload(&mut self.uniforms, 0, &table);
        let kernel = Kernel::new();
        let value = kernel.table(&self.uniforms).entry(kernel.input(&self.owners).here());
        let evaluation = kernel.evaluation_of(kernel.finish_where(value.equals(value), value)).watched();
        problem.backend.evaluate(&evaluation, cells.whole(0));
        Ok(())
    }

    fn paint_formulas(&mut self, problem: &Problem<B>, cells: &mut Planes<B>, t: f64) -> Result<()> {
        let held = cells.outline().rows.clone();
        for (patch, owner) in self.patches.iter_mut().zip(1..) {
            let Recipe::Formula(value) = &patch.recipe else { continue };
            // Where the source has just been, painting it again restores the zeros.
            let support = patch.block.heated(&problem.case.grid, value, Interval::point(t));
            let block = support.hull(&patch.painted);
            patch.painted = support;
            let negligible = negligible(&problem.case.grid, value);
            let kernel = Kernel::new();
            let read = Cells {
                owners: kernel.input(&self.owners),
                points: self.tables.each_ref().map(|table| kernel.table(table)),
            };
            let moment = Moment { owner, first_row: held.start, t, negligible };
            let evaluation =
                kernel.evaluation_of(formula(&kernel, read, &problem.case.grid, value, moment)).watched();
            let height = SPELL.div_ceil(evaluation.formula.code.steps.len() * block.columns.len().max(1));
            for stretch in rows_crossing(&problem.case.grid, held.clone(), |j| block.rows.contains(&j)) {
                for first in stretch.clone().step_by(height) {
                    problem.pool.keep_going()?;
                    let rows = first..stretch.end.min(first + height as isize);
                    let to = Destination { planes: cells, first: 0, columns: block.columns.clone(), rows };
                    problem.backend.evaluate(&evaluation, to);
                }
            }
        }
        Ok(())
    }

    /// Agrees on how some painting went, at these `times`, and names the place of a value that is not finite.
    pub fn check<T>(
        problem: &Problem<B>,
        painted: Result<T>,
        times: impl IntoIterator<Item = f64>,
    ) -> Result<T> {
        if !problem.backend.take_alarm() {
            return problem.comm.agree(painted);
        }
        let discretisation = &problem.discretisation;
        let search = || {
            problem.backend.health()?;
            for t in times {
                for rows in blocks(&discretisation.nodes.rows(), discretisation.nodes.columns.len) {
                    discretisation.source_rows(&discretisation.heaters, &rows, t)?;
                }
            }
            Err(Error::Input("a source is not finite; check the size of its factors".into()))
        };
        problem.comm.agree(search())
    }
}

/// The stretches of some rows of cells that are `wanted`, once wrapped.
fn rows_crossing(grid: &Grid, rows: Rows, wanted: impl Fn(usize) -> bool) -> Vec<Rows> {
    let rows: Vec<isize> = rows.filter(|&j| grid.y.cell_span().wrap(j).is_some_and(&wanted)).collect();
    rows.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1).collect()
}
