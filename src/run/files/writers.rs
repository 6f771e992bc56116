//! Which rank writes which rows of a state: each about its own, or else the root all of them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::backend::Backend;
use crate::comm::Comm;
use crate::error::{Context, Error, Result};
use crate::grid::Rows;
use crate::grid::partition::Partition;
use crate::output::{Chunking, Layer, new_draft};
use crate::problem::Problem;

/// The ranks' marks in the trial file lie this far apart: the largest page of any host.
const MARK_SPACING: u64 = 1 << 16;

/// The same on every rank, but for the folder's path.
pub struct Writers {
    /// The run's folder, as this rank reaches it.
    pub folder: PathBuf,
    /// Every rank's host.
    pub hosts: Vec<String>,
    /// The rows that each rank writes. They are whole blocks, in order, with a periodic seam twice.
    pub shares: Vec<Rows>,
    /// The rows from which another host writes than before. Before the first row, the root writes the header.
    pub handovers: Vec<usize>,
}

/// Equal for ranks whose writes pass through one cache of pages. Names alone may repeat among hosts.
#[derive(PartialEq, Serialize, Deserialize)]
struct PageCache {
    host: String,
    boot: String,
    device: u64,
}

impl Writers {
    /// Collective.
    pub fn choose<B: Backend>(
        problem: &Problem<B>,
        folder: PathBuf,
        hosts: &[String],
        only_root: bool,
    ) -> Self {
        let comm = &*problem.comm;
        let chunking = Chunking::of(&problem.case.grid, Layer::Temperature);
        let end = chunking.rows as isize;
        let mut shares = vec![end..end; comm.size];
        shares[0] = 0..end;
        let mut handovers = Vec::new();

        let is_divisible = comm.size > 1 && chunking.rows > chunking.height;
        if is_divisible && !comm.any(only_root) {
            match try_folder(comm, &folder, hosts) {
                Ok(caches) => {
                    shares = nearest_blocks(&problem.level.partition, &chunking);
                    handovers = changes_of_cache(&shares, &caches);
                }
                Err(obstacle) if comm.is_root() => {
                    tracing::info!("the first rank writes all the rows, because {obstacle}");
                }
                Err(_) => {}
            }
        }
        Self { folder, hosts: hosts.to_vec(), shares, handovers }
    }

    pub fn is_only_root(&self) -> bool {
        self.shares[1..].iter().all(Rows::is_empty)
    }
}

/// The slabs, with each end moved to the nearest end of a block.
pub fn nearest_blocks(partition: &Partition, chunking: &Chunking) -> Vec<Rows> {
    let height = chunking.height as isize;
    let end = chunking.rows as isize;
    let moved = |cut: isize| {
        if cut == partition.span.len as isize { end } else { ((cut + height / 2) / height * height).min(end) }
    };
    partition.slabs().map(|slab| moved(slab.start)..moved(slab.end)).collect()
}

fn changes_of_cache(shares: &[Rows], caches: &[PageCache]) -> Vec<usize> {
    let mut changes = Vec::new();
    let mut last = &caches[0];
    for (share, cache) in shares.iter().zip(caches) {
        if !share.is_empty() && cache != last {
            changes.push(share.start as usize);
            last = cache;
        }
    }
    changes
}

/// Finds out whether the root sees what every rank writes into a file of the folder, in the way that a state
/// is written. A folder of the same name on another disk does not pass, nor does an overlay. Collective.
fn try_folder(comm: &Comm, folder: &Path, hosts: &[String]) -> Result<Vec<PageCache>> {
    let shown = folder.display();
    let name = comm.on_root(|| new_draft(folder).or_machine(|| format!("it cannot write in {shown}")))?;
    let path = folder.join(name);
    let host = &hosts[comm.rank];
    let marked = leave_mark(&path, comm.rank, host);
    let caches =
        comm.gather_agreed(marked.or_machine(|| format!("{host} cannot write to its files in {shown}")));
    let seen = comm.on_root(|| {
        let unmarked = (0..comm.size).find(|&rank| !has_mark(&path, rank));
        let _ = fs::remove_file(&path);
        match unmarked {
            Some(rank) => {
                Err(Error::Machine(format!("it does not see what {} writes in {shown}", hosts[rank])))
            }
            None => Ok(()),
        }
    });
    let caches = caches?;
    seen?;
    Ok(caches)
}

/// Never all zeros, which a gap in a file reads as.
fn mark(rank: usize) -> [u8; 8] {
    (rank as u64 + 1).to_le_bytes()
}

fn leave_mark(path: &Path, rank: usize, host: &str) -> io::Result<PageCache> {
    let file = File::options().write(true).open(path)?;
    file.write_all_at(&mark(rank), rank as u64 * MARK_SPACING)?;
    file.sync_all()?;
    Ok(PageCache {
        host: host.to_owned(),
        boot: fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default(),
        device: file.metadata()?.dev(),
    })
}

fn has_mark(path: &Path, rank: usize) -> bool {
    let mut found = [0; 8];
    let read = File::open(path).and_then(|file| file.read_exact_at(&mut found, rank as u64 * MARK_SPACING));
    read.is_ok() && found == mark(rank)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grid::Span;

    #[test]
    fn shares_are_whole_blocks_that_cover_the_seam_too() {
        let chunking = Chunking { rows: 41, columns: 5, height: 10, width: 5 };
        let shares = |periodic: bool, weights: &[f64]| {
            let span = Span { len: 41 - usize::from(periodic), periodic };
            nearest_blocks(&Partition::weighted(span, weights), &chunking)
        };
        assert_eq!(shares(false, &[14.0, 12.0, 1.0, 14.0]), [0..10, 10..30, 30..30, 30..41]);
        assert_eq!(shares(true, &[0.0, 1.0, 1.0, 0.0]), [0..0, 0..20, 20..41, 41..41]);
    }

    #[test]
    fn only_a_host_that_writes_takes_over() {
        let cache = |host: &str| PageCache { host: host.into(), boot: String::new(), device: 1 };
        let caches = ["a", "a", "b", "a", "b"].map(cache);
        assert_eq!(changes_of_cache(&[0..10, 10..20, 20..20, 20..30, 30..35], &caches), [30]);
        assert_eq!(changes_of_cache(&[0..0, 0..0, 0..10, 10..20, 20..35], &caches), [0, 10, 20]);
    }
}
