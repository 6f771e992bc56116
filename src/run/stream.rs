//! Bringing a field to the root, a block of rows at a time, so that no rank ever holds all of it.

use crate::backend::Backend;
use crate::grid::{Rows, blocks, overlap};
use crate::problem::Problem;

/// Hands the whole field to `take` on the root, in blocks of rows as users see them: voids are NaN, and a
/// periodic seam is there twice. Returns whether this rank's part was finite.
pub fn stream<B: Backend>(problem: &Problem<B>, u: &B::Field, mut take: impl FnMut(Rows, &[f64])) -> bool {
    let Problem { case, comm, backend, level, operator, .. } = problem;
    let (columns, stored, seam) =
        (case.grid.x.nodes, level.shape.columns.len, level.partition.span.len as isize);
    let (mut finite, mut block, mut first_row) = (true, Vec::new(), Vec::new());
    let mut read_own = |rows: Rows, out: &mut [f64]| {
        backend.read(u, rows.clone(), &mut out[..rows.len() * stored]);
        for (k, (_, line)) in operator.nodes.lines(rows).enumerate().collect::<Vec<_>>().into_iter().rev() {
            if stored < columns {
                out.copy_within(k * stored..(k + 1) * stored, k * columns);
            }
            let row = &mut out[k * columns..][..columns];
            finite &= row[..stored].iter().fold(true, |finite, value| finite & value.is_finite());
            line.runs().filter(|(_, node)| node.cells == 0).for_each(|(run, _)| row[run].fill(f64::NAN));
            row[columns - 1] = row[(columns - 1) % stored];
        }
    };
    for rows in blocks(&(0..case.grid.y.nodes as isize), columns) {
        block.resize(rows.len() * columns, 0.0);
        let mut rest = &mut block[..];
        for rank in if comm.is_root() { 0..comm.size } else { comm.rank..comm.rank + 1 } {
            let part = overlap(&rows, &level.partition.rows(rank));
            let out = rest.split_off_mut(..part.len() * columns).unwrap_or_default();
            match (rank == comm.rank, comm.is_root()) {
                _ if part.is_empty() => {}
                (true, true) => read_own(part, out),
                (true, false) => {
                    read_own(part, out);
                    comm.send_to_root(out);
                }
                (false, _) => comm.receive_from(rank, out),
            }
        }
        if comm.is_root() {
            if rows.start == 0 {
                first_row = block[..columns].to_vec();
            }
            if rows.contains(&seam) {
                block[(rows.len() - 1) * columns..].copy_from_slice(&first_row);
            }
            take(rows, &block);
        }
    }
    finite
}
