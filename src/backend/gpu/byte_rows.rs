//! The part of an allocation that one copy reaches.

use std::ops::Range;

/// Rows within an allocation, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteRows {
    pub start: usize,
    pub width: usize,
    pub pitch: usize,
}

impl ByteRows {
    /// One row at the start, with room for `values`.
    pub fn flat<T>(values: &[T]) -> Self {
        Self { start: 0, width: size_of_val(values), pitch: size_of_val(values) }
    }

    /// The rows that a copy of `bytes` has. Panics unless they are whole, and lie within an allocation of `room`.
    pub fn height(self, bytes: usize, room: usize) -> usize {
        let height = bytes / self.width;
        assert!(bytes.is_multiple_of(self.width) && self.width <= self.pitch);
        assert!(self.start + (height - 1) * self.pitch + self.width <= room);
        height
    }

    /// Cuts a copy of `bytes` into parts whose pitch is at most `max_pitch`, each with its bytes on the host.
    pub fn parts(self, bytes: usize, max_pitch: usize) -> Vec<(Self, Range<usize>)> {
        if self.pitch <= max_pitch {
            return vec![(self, 0..bytes)];
        }
        let mut parts = Vec::new();
        for row in 0..bytes / self.width {
            for offset in (0..self.width).step_by(max_pitch) {
                let width = max_pitch.min(self.width - offset);
                let part = Self { start: self.start + row * self.pitch + offset, width, pitch: width };
                let on_host = row * self.width + offset;
                parts.push((part, on_host..on_host + width));
            }
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_copy_has_a_pitch_above_the_limit() {
        let rows = ByteRows { start: 100, width: 10, pitch: 16 };
        assert_eq!(rows.parts(20, 16), [(rows, 0..20)]);
        let row = |start, width| ByteRows { start, width, pitch: width };
        assert_eq!(
            rows.parts(20, 8),
            [(row(100, 8), 0..8), (row(108, 2), 8..10), (row(116, 8), 10..18), (row(124, 2), 18..20)]
        );
    }
}
