//! One rank's part of a state file: consecutive blocks of temperatures, written in their places without HDF5.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::chunk::checksum;
use super::digest::Digest;
use super::placement::Placement;

/// The disk is set to work whenever this many more bytes have been written.
const WRITEBACK_BYTES: u64 = 8 << 20;

pub struct RowWriter {
    file: File,
    placement: Placement,
    next_row: usize,
    /// Where the bytes start that the disk has not been told of.
    unannounced: u64,
    digest: Digest,
}

impl RowWriter {
    /// The root has made the file. A rank that does not find it must not make another.
    pub fn open(path: &Path, placement: Placement, first_row: usize) -> io::Result<Self> {
        let file = File::options().write(true).open(path)?;
        let unannounced = placement.address(first_row, 0);
        Ok(Self { file, placement, next_row: first_row, unannounced, digest: Digest::default() })
    }

    /// Adds the next of the grid's `blocks`, one or several.
    pub fn write(&mut self, values: &[f64]) -> io::Result<()> {
        let chunking = self.placement.chunking;
        for block in values.chunks(chunking.height * chunking.columns) {
            self.digest.add(block);
            for (k, chunk) in block.chunks(chunking.chunk_len()).enumerate() {
                let address = self.placement.address(self.next_row, k * chunking.width);
                if chunk.len() == chunking.chunk_len() {
                    self.write_chunk(chunk, address)?;
                } else {
                    let mut padded = chunk.to_vec();
                    padded.resize(chunking.chunk_len(), 0.0);
                    self.write_chunk(&padded, address)?;
                }
            }
            self.next_row += chunking.height;
        }
        Ok(())
    }

    fn write_chunk(&mut self, chunk: &[f64], address: u64) -> io::Result<()> {
        let end = address + size_of_val(chunk) as u64;
        let checksum = checksum(chunk);
        self.file.write_all_at(bytemuck::cast_slice(chunk), address)?;
        self.file.write_all_at(&checksum, end)?;
        // The page that the next chunk will finish is left alone.
        let whole = end - end % WRITEBACK_BYTES;
        if whole > self.unannounced {
            start_writeback(&self.file, self.unannounced..whole);
            self.unannounced = whole;
        }
        Ok(())
    }

    /// Has the part on the disk. Only then does NFS show it to other hosts, or tell that the disk is full.
    pub fn close(self) -> io::Result<Digest> {
        self.file.sync_all()?;
        Ok(self.digest)
    }
}

/// Has the disk start on some bytes of a file, so that the final sync finds little left to do.
fn start_writeback(file: &File, bytes: Range<u64>) {
    #[cfg(target_os = "linux")]
    {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        let len = bytes.end - bytes.start;
        // SAFETY: the descriptor is open. This is only a hint: the final sync reports any failure.
        unsafe { libc::sync_file_range(descriptor, bytes.start as _, len as _, libc::SYNC_FILE_RANGE_WRITE) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, bytes);
}
