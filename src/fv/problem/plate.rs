//! Laying a case out over the ranks: all that needs more than one rank's rows. It is all collective.

use super::coupling::{couple, held_through_zones};
use super::pieces::{Joints, Pieces, Segment};
use crate::base::error::Result;
use crate::base::grid::Rows;
use crate::base::grid::partition::Partition;
use crate::base::pattern::{Line, Pattern};
use crate::base::process::thread_pool::ThreadPool;
use crate::case::{Breaks, Case};
use crate::fv::discretisation::{Discretisation, Islands, Node};
use crate::parallel::comm::{Comm, Message};

/// The plate on this rank's rows and their `halo`, without the islands that it drops, and with its powers spread.
pub fn lay_out(
    case: &Case,
    partition: &Partition,
    halo: usize,
    pool: &ThreadPool,
    comm: &Comm,
) -> Result<Discretisation> {
    let mut discretisation =
        comm.agree(Discretisation::assemble(case, partition.rows(comm.rank), halo, pool))?;
    couple(&mut discretisation, pool, comm)?;
    if case.drops_islands && case.needs_holding() {
        drop_islands(&mut discretisation, partition, halo, pool, comm)?;
    }
    if discretisation.dropped.is_some() {
        couple(&mut discretisation, pool, comm)?;
    }
    if case.powers().next().is_some() {
        let extents = discretisation.extents(|shares| comm.sums(shares));
        comm.agree(discretisation.spread_powers(&extents))?;
    }
    Ok(discretisation)
}

/// The owned segments of solid that nothing holds at a temperature, in row-major order.
pub fn loose_segments(
    discretisation: &Discretisation,
    pool: &ThreadPool,
    comm: &Comm,
) -> Result<Vec<Segment>> {
    let case = &*discretisation.case;
    let t = Breaks::before_start(case);
    let holding = comm.agree(discretisation.holding_nodes(t))?;
    let joints = |node: &Node| Joints {
        exists: node.exists(),
        west: node.is_connected_west,
        north: node.is_connected_north,
    };
    let pieces = Pieces::find(
        &discretisation.nodes.map(pool, joints),
        &discretisation.rows,
        case.grid.y.node_span(),
        comm,
    );
    let mut held = pieces.marked_anywhere(holding.into_iter().map(|place| pieces.at(place)), comm);
    if case.couples_walls() {
        held.extend(held_through_zones(discretisation, &pieces, &held, t, comm)?);
    }
    let is_loose =
        |segment: &Segment| segment.row < discretisation.rows.end && !held.contains(&segment.piece);
    Ok(pieces.segments.into_iter().filter(is_loose).collect())
}

/// If nothing at all is held, nothing is dropped, and the inspection tells why there is no answer.
fn drop_islands(
    discretisation: &mut Discretisation,
    partition: &Partition,
    halo: usize,
    pool: &ThreadPool,
    comm: &Comm,
) -> Result<()> {
    let loose = loose_segments(discretisation, pool, comm)?;
    let is_first = |segment: &&Segment| segment.piece == [segment.row as usize, segment.columns.start];
    let count = comm.count(loose.iter().filter(is_first).count() as u64);
    let loose_nodes: usize = loose.iter().map(|segment| segment.columns.len()).sum();
    let all_nodes: usize =
        discretisation.runs().filter(|(.., node)| node.exists()).map(|(_, run, _)| run.len()).sum();
    if count == 0 || !comm.any(loose_nodes < all_nodes) {
        return Ok(());
    }

    let columns = discretisation.nodes.columns;
    let marks = |j: isize| {
        let before = |j: isize| loose.partition_point(|segment| segment.row < j);
        let mut row = vec![0.0; columns.len];
        for segment in &loose[before(j)..before(j + 1)] {
            row[segment.columns.clone()].fill(1.0);
        }
        row
    };
    let received = halo_rows(partition, halo, columns.len, comm, &marks);
    let line = |j: isize| {
        let row = match received.iter().find(|(rows, _)| rows.contains(&j)) {
            Some((rows, values)) => values[(j - rows.start) as usize * columns.len..][..columns.len].to_vec(),
            None => marks(j),
        };
        Line::from_values(&row).map(|&mark| mark > 0.0)
    };
    let stored = discretisation.nodes.rows();
    let marked = Pattern::new(columns, stored.start, pool.map_many(stored.clone(), line));
    let before = comm.sum(discretisation.volume(pool));
    discretisation.remove(&marked, pool);
    discretisation.dropped =
        Some(Islands { count, share: 1.0 - comm.sum(discretisation.volume(pool)) / before });
    Ok(())
}

/// The values of this rank's halo, from the ranks that own it and can give each `row`.
fn halo_rows(
    partition: &Partition,
    depth: usize,
    width: usize,
    comm: &Comm,
    row: &dyn Fn(isize) -> Vec<f64>,
) -> Vec<(Rows, Vec<f64>)> {
    let mut outgoing = Vec::new();
    let mut rooms = Vec::new();
    let mut halo = Vec::new();
    for listener in partition.owners() {
        for (tag, part) in partition.halo(listener, depth).into_iter().enumerate() {
            if part.owner == comm.rank {
                outgoing.push(Message {
                    peer: listener,
                    tag,
                    data: part.owned.flat_map(row).collect::<Vec<f64>>(),
                });
            }
            if listener == comm.rank {
                rooms.push(Message { peer: part.owner, tag, data: vec![0.0; part.wanted.len() * width] });
                halo.push(part.wanted);
            }
        }
    }
    halo.into_iter().zip(comm.trade(&outgoing, rooms)).collect()
}
