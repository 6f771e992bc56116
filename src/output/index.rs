//! Pointing the image of an HDF5 file at chunks that lie beyond it.
//!
//! HDF5 cannot set room aside for a chunk that has a checksum without writing all of it. So it is given a
//! one-byte stand-in for each, and their entries in its index are changed here. The two structures concerned are
//! in the HDF5 File Format Specification 3.0: the superblock of version 3 (II.A) and the fixed array (VII.C).
//! Each part must pass its checksum before it is changed, so a library that lays them out otherwise is found out.

use std::ops::Range;

use super::lookup3::lookup3;

/// The bytes of an address or a count, and of the checksum that follows each structure.
const NUMBER: usize = 8;
const CHECKSUM: usize = 4;

const SUPERBLOCK: Range<usize> = 0..44;
const SUPERBLOCK_START: &[u8] = b"\x89HDF\r\n\x1a\n\x03\x08\x08";
const OPEN_FLAGS_AT: usize = 11;
const FILE_END_AT: usize = 28;

/// The signature, the version 0, and the mark of chunks with filters.
const ARRAY_START: &[u8] = b"FAHD\x00\x01";
const ENTRY_BYTES_AT: usize = 6;
const PAGE_BITS_AT: usize = 7;
const COUNT_AT: usize = 8;
const BLOCK_ADDRESS_AT: usize = 16;
const ARRAY_HEADER_BYTES: usize = 24;
/// The array's block opens with six bytes like the header's, and the header's address.
const BLOCK_PREFIX_BYTES: usize = 6 + NUMBER;
/// An entry is a chunk's address, its size in as many bytes as are left, and a mask of the filters skipped.
const MASK_BYTES: usize = 4;

const UNKNOWN: &str = "this release of HDF5 lays out its files in a way that heatwright does not know";

fn number_at(image: &[u8], at: usize) -> Option<u64> {
    let bytes = image.get(at..)?.first_chunk()?;
    Some(u64::from_le_bytes(*bytes))
}

fn is_sealed(image: &[u8], part: &Range<usize>) -> bool {
    match image.get(part.end..part.end + CHECKSUM) {
        Some(checksum) => checksum == lookup3(&image[part.clone()]).to_le_bytes(),
        None => false,
    }
}

fn seal(image: &mut [u8], part: &Range<usize>) {
    let checksum = lookup3(&image[part.clone()]);
    image[part.end..][..CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
}

/// Makes the image that of a closed file of `len` bytes.
pub fn close_at(image: &mut [u8], len: u64) -> Result<(), &'static str> {
    // The checksum proves nothing here: some releases clear the flags in an image and keep the old sum.
    let is_known =
        image.starts_with(SUPERBLOCK_START) && number_at(image, FILE_END_AT) == Some(image.len() as u64);
    if !is_known {
        return Err(UNKNOWN);
    }
    image[OPEN_FLAGS_AT] = 0;
    image[FILE_END_AT..][..NUMBER].copy_from_slice(&len.to_le_bytes());
    seal(image, &SUPERBLOCK);
    Ok(())
}

/// Some consecutive entries of an index.
struct Page {
    entries: Range<usize>,
    /// What the checksum after them covers.
    sealed: Range<usize>,
}

/// Where a dataset's index lies in an image. Only a dataset of several chunks has one.
pub struct ChunkIndex {
    entry_bytes: usize,
    pages: Vec<Page>,
}

impl ChunkIndex {
    /// The index of `count` chunks, of which the first is at `first_chunk`.
    pub fn find(image: &[u8], count: usize, first_chunk: u64) -> Result<Self, &'static str> {
        for at in 0..image.len() {
            if image[at..].starts_with(ARRAY_START)
                && let Some(index) = Self::read(image, at, count)
                && number_at(image, index.pages[0].entries.start) == Some(first_chunk)
            {
                return Ok(index);
            }
        }
        Err(UNKNOWN)
    }

    /// The fixed array whose header is `at`, if it is a sound one of `count` entries.
    fn read(image: &[u8], at: usize, count: usize) -> Option<Self> {
        let header = at..at + ARRAY_HEADER_BYTES;
        if !is_sealed(image, &header) || number_at(image, at + COUNT_AT)? != count as u64 {
            return None;
        }
        let entry_bytes = usize::from(image[at + ENTRY_BYTES_AT]);
        let page_len = 1 << image[at + PAGE_BITS_AT];
        let block = number_at(image, at + BLOCK_ADDRESS_AT)? as usize;
        let after_prefix = block + BLOCK_PREFIX_BYTES;

        let mut pages = Vec::new();
        if count <= page_len {
            let end = after_prefix + count * entry_bytes;
            pages.push(Page { entries: after_prefix..end, sealed: block..end });
        } else {
            // The block holds only a bit for each page, and the pages follow it.
            let bitmap_bytes = count.div_ceil(page_len).div_ceil(8);
            let mut start = after_prefix + bitmap_bytes + CHECKSUM;
            for first in (0..count).step_by(page_len) {
                let end = start + page_len.min(count - first) * entry_bytes;
                pages.push(Page { entries: start..end, sealed: start..end });
                start = end + CHECKSUM;
            }
        }
        if pages.iter().all(|page| is_sealed(image, &page.sealed)) {
            Some(Self { entry_bytes, pages })
        } else {
            None
        }
    }

    /// Gives the chunks, in row-major order, these `addresses` and this size.
    pub fn repoint(&self, image: &mut [u8], mut addresses: impl Iterator<Item = u64>, chunk_bytes: u64) {
        let size_bytes = self.entry_bytes - NUMBER - MASK_BYTES;
        let size = &chunk_bytes.to_le_bytes()[..size_bytes];
        for page in &self.pages {
            let entries = image[page.entries.clone()].chunks_exact_mut(self.entry_bytes);
            for (entry, address) in entries.zip(&mut addresses) {
                entry[..NUMBER].copy_from_slice(&address.to_le_bytes());
                entry[NUMBER..][..size_bytes].copy_from_slice(size);
            }
            seal(image, &page.sealed);
        }
    }
}

#[cfg(test)]
mod tests {
    use hdf5::File;

    use super::super::chunk::{checksum, write_chunk};
    use super::super::header::{image_of, in_memory};
    use super::*;

    /// An image with `count` chunks of one number, all stand-ins, and the address of the first.
    fn stand_ins(count: usize) -> (Vec<u8>, u64) {
        let file = in_memory().unwrap();
        let dataset = file.new_dataset::<f64>().shape([count]).chunk([1]).fletcher32().create("d").unwrap();
        for k in 0..count {
            write_chunk(&dataset, &[k], &[0]).unwrap();
        }
        (image_of(&file).unwrap(), dataset.chunk_info(0).unwrap().addr)
    }

    #[test]
    fn hdf5_finds_the_chunks_through_an_index_of_any_number_of_pages() {
        let folder = tempfile::tempdir().unwrap();
        for count in [2, 1024, 1025, 2048, 9000] {
            let (mut image, first_chunk) = stand_ins(count);
            let values: Vec<f64> = (0..count).map(|k| k as f64 + 0.5).collect();
            let mut chunks = Vec::new();
            let mut addresses = Vec::new();
            for value in &values {
                addresses.push((image.len() + chunks.len()) as u64);
                chunks.extend(value.to_le_bytes());
                chunks.extend(checksum(&[*value]));
            }
            let len = image.len() + chunks.len();
            let index = ChunkIndex::find(&image, count, first_chunk).unwrap();
            index.repoint(&mut image, addresses.into_iter(), 12);
            close_at(&mut image, len as u64).unwrap();

            let path = folder.path().join(format!("{count}.h5"));
            std::fs::write(&path, [image, chunks].concat()).unwrap();
            let found = File::open(&path).unwrap().dataset("d").unwrap().read_raw::<f64>().unwrap();
            assert_eq!(found, values);
        }
    }

    #[test]
    fn an_image_that_is_not_as_expected_is_refused() {
        let (mut image, first_chunk) = stand_ins(5);
        assert!(ChunkIndex::find(&image, 6, first_chunk).is_err());
        assert!(ChunkIndex::find(&image, 5, first_chunk + 1).is_err());
        let entries = ChunkIndex::find(&image, 5, first_chunk).unwrap().pages[0].entries.clone();
        image[entries.end - 1] ^= 1;
        assert!(ChunkIndex::find(&image, 5, first_chunk).is_err());
        image.push(0);
        assert!(close_at(&mut image, 1 << 20).is_err());
    }
}
