//! Chunks as they lie in a file: the numbers, then their checksum. HDF5's own path copies each one twice and
//! sums it a word at a time, which is slower than the disk.

use hdf5::{Dataset, h5call};
use hdf5_sys::h5d::H5Dwrite_chunk;
use hdf5_sys::h5p::H5P_DEFAULT;

use crate::process::within_widest;

pub const CHECKSUM_BYTES: usize = 4;

/// The checksum of HDF5's Fletcher-32 filter, over pairs of 16-bit words.
#[inline(always)]
fn fletcher32(pairs: &[u32]) -> u32 {
    const LANES: usize = 16;
    // Into 1..=65535, as the filter's end-around carries do: only nothing sums to zero.
    let fold = |sum: u64| sum.checked_sub(1).map_or(0, |less| less % 65535 + 1);
    let (rows, rest) = pairs.as_chunks::<LANES>();
    let mut plain = 0;
    let mut weighted = 0;
    // No lane can overflow within a block of this many rows.
    for block in rows.chunks(256) {
        let mut sums = [[0_u32; LANES]; 2];
        let mut sums_of_sums = [[0_u32; LANES]; 2];
        for row in block {
            for half in 0..2 {
                for lane in 0..LANES {
                    sums[half][lane] = sums[half][lane].wrapping_add(row[lane] >> (16 * half) & 0xffff);
                    sums_of_sums[half][lane] = sums_of_sums[half][lane].wrapping_add(sums[half][lane]);
                }
            }
        }
        // Hidden from the optimiser, the lanes stay vectors in the loop above.
        let (sums, sums_of_sums) = std::hint::black_box((sums, sums_of_sums));
        weighted += (block.len() * 2 * LANES) as u64 * plain;
        for word in 0..2 * LANES {
            let sum = u64::from(sums[word % 2][word / 2]);
            let sum_of_sums = u64::from(sums_of_sums[word % 2][word / 2]);
            plain += sum;
            weighted += 2 * LANES as u64 * sum_of_sums - word as u64 * sum;
        }
        plain = fold(plain);
        weighted = fold(weighted);
    }
    for word in rest.iter().flat_map(|pair| [pair & 0xffff, pair >> 16]) {
        plain += u64::from(word);
        weighted += plain;
    }
    // The filter reads big-endian words. Swapping a word's bytes multiplies it by 256, modulo 65535.
    (fold(256 * weighted) << 16 | fold(256 * plain)) as u32
}

/// What follows the numbers of a chunk, in a dataset whose only filter is Fletcher-32.
pub fn checksum(chunk: &[f64]) -> [u8; CHECKSUM_BYTES] {
    let checksum = within_widest(
        #[inline(always)]
        || fletcher32(bytemuck::cast_slice(chunk)),
    );
    checksum.to_le_bytes()
}

/// Has HDF5 store `bytes`, just as they are, as the chunk at `corner`.
pub fn write_chunk(dataset: &Dataset, corner: &[usize], bytes: &[u8]) -> hdf5::Result<()> {
    assert_eq!(corner.len(), dataset.ndim());
    let corner: Vec<u64> = corner.iter().map(|&index| index as u64).collect();
    h5call!(H5Dwrite_chunk(dataset.id(), H5P_DEFAULT, 0, corner.as_ptr(), bytes.len(), bytes.as_ptr().cast()))
        .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hdf5_accepts_the_checksums() {
        let folder = tempfile::tempdir().unwrap();
        let file = hdf5::File::create(folder.path().join("chunks.h5")).unwrap();
        let patterns: [fn(usize) -> u64; 4] = [
            |_| 0,
            |_| u64::MAX,
            |k| u64::from(k == 0) * 0xffff,
            |k| (k as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        ];
        for len in [1, 4, 7, 1024, 5003] {
            let dataset =
                file.new_dataset::<f64>().shape([4, len]).chunk([1, len]).fletcher32().create(None).unwrap();
            let bits: Vec<u64> = patterns.iter().flat_map(|pattern| (0..len).map(pattern)).collect();
            for (j, row) in bits.chunks(len).enumerate() {
                let bytes = [bytemuck::cast_slice(row), &checksum(bytemuck::cast_slice(row))[..]].concat();
                write_chunk(&dataset, &[j, 0], &bytes).unwrap();
            }
            assert_eq!(bytemuck::cast_slice::<f64, u64>(&dataset.read_raw().unwrap()), bits);
        }
    }
}
