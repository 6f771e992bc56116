//! The two halves of a V-cycle on one grid, a kernel to each step.

use super::Cuda;
use super::compile::Unit;
use super::data::{Field, halving};
use super::device::Queue;
use crate::backend::{Stage, Workspace};
use crate::grid::{Rows, overlap, widen};

impl Stage<Cuda> {
    /// The owned rows and `by` more on each side, as far as the plate goes.
    fn rows(&self, b: &Field, by: usize) -> Rows {
        overlap(&widen(&b.shape.rows, by), &self.matrix.rows)
    }
}

impl Cuda {
    /// Smooths x, ending with the owned rows and `beyond` more on each side.
    fn smooth(
        &self,
        stage: &Stage<Self>,
        b: &Field,
        work: &mut Workspace<Self>,
        from_zero: bool,
        beyond: usize,
    ) {
        let weights = stage.smoother.weights;
        for (k, weight) in weights.iter().enumerate() {
            let (rows, weight) = (stage.rows(b, beyond + weights.len() - 1 - k), [weight.to_bits()]);
            let (a, x, next) = (&stage.matrix.words, work.x.origin(), work.spare.origin());
            let zero = from_zero && k == 0;
            if stage.smoother.lines {
                if !zero {
                    self.each_node((Unit::Cycle, "defect"), b, &rows, &[a, &b.origin(), &x, &next]);
                }
                let (r, x) = if zero { (b.origin(), [0]) } else { (next, x) };
                let ratios = [self.scratch(2 * b.memory.bytes)];
                let arguments: [&[u64]; 7] = [&b.layout(&rows), a, &r, &x, &next, &ratios, &weight];
                self.device.launch(
                    Queue::Main,
                    (Unit::Cycle, "smooth_lines"),
                    rows.len().div_ceil(32),
                    32,
                    &arguments,
                );
            } else if zero {
                self.each_node((Unit::Cycle, "smooth_zero"), b, &rows, &[a, &b.origin(), &next, &weight]);
            } else {
                self.each_node((Unit::Cycle, "smooth"), b, &rows, &[a, &b.origin(), &x, &next, &weight]);
            }
            std::mem::swap(&mut work.x, &mut work.spare);
        }
    }

    pub(super) fn go_down(&self, stage: &Stage<Self>, b: &Field, work: &mut Workspace<Self>, coarse: &Field) {
        self.smooth(stage, b, work, true, stage.smoother.weights.len().max(2));
        let r = work.spare.origin();
        self.each_node(
            (Unit::Cycle, "defect"),
            b,
            &stage.rows(b, 1),
            &[&stage.matrix.words, &b.origin(), &work.x.origin(), &r],
        );
        let (x, y) = (halving(stage.coarsening.x), halving(stage.coarsening.y));
        let arguments: [&[u64]; 6] =
            [&b.layout(&b.shape.rows), &x, &y, &stage.interpolation.words, &r, &coarse.origin()];
        self.each_node((Unit::Cycle, "restrict_residual"), coarse, &coarse.shape.rows, &arguments);
    }

    pub(super) fn go_up(&self, stage: &Stage<Self>, b: &Field, coarse: &Field, work: &mut Workspace<Self>) {
        let (x, y) = (halving(stage.coarsening.x), halving(stage.coarsening.y));
        let arguments: [&[u64]; 6] = [
            &coarse.layout(&coarse.shape.rows),
            &x,
            &y,
            &stage.interpolation.words,
            &coarse.origin(),
            &work.x.origin(),
        ];
        self.each_node(
            (Unit::Cycle, "interpolate"),
            b,
            &stage.rows(b, stage.smoother.weights.len()),
            &arguments,
        );
        self.smooth(stage, b, work, false, 0);
    }
}
