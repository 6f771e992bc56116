//! Two-dimensional arrays that are mostly constant.
//!
//! This is how the host holds a plate's geometry: its cells come in runs, and its rows repeat.

pub mod outline;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::grid::{Place, Rows, Span, overlap};
use crate::base::process::thread_pool::ThreadPool;

/// One row, as runs of equal values. Cloning it shares it.
#[derive(Clone, Debug)]
pub struct Line<T> {
    runs: Arc<[Run<T>]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Run<T> {
    end: usize,
    value: T,
}

impl<T: PartialEq> PartialEq for Line<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.runs, &other.runs) || self.runs == other.runs
    }
}

impl<T: Copy + Default + PartialEq> Line<T> {
    /// From each run's end and value, left to right. Equal neighbours merge and empty runs vanish.
    pub fn from_runs(runs: impl IntoIterator<Item = (usize, T)>) -> Self {
        let mut merged: Vec<Run<T>> = Vec::new();
        for (end, value) in runs {
            match merged.last_mut() {
                Some(last) if last.value == value => last.end = end,
                Some(last) if last.end == end => {}
                None if end == 0 => {}
                _ => merged.push(Run { end, value }),
            }
        }
        Self { runs: merged.into() }
    }

    pub fn from_values(values: &[T]) -> Self {
        let mut end = 0;
        let runs = values.chunk_by(|a, b| a == b).map(|run| {
            end += run.len();
            Run { end, value: run[0] }
        });
        Self { runs: runs.collect() }
    }

    /// From a function that changes only at `breaks`, which may come in any order and out of range.
    pub fn sampled(
        len: usize,
        breaks: impl IntoIterator<Item = isize>,
        mut at: impl FnMut(usize) -> T,
    ) -> Self {
        let inside = breaks.into_iter().filter_map(|i| usize::try_from(i).ok()).filter(|&i| i < len);
        let mut edges: Vec<usize> = inside.chain([0, len]).collect();
        edges.sort_unstable();
        edges.dedup();
        Self::from_runs(edges.windows(2).map(|run| (run[1], at(run[0]))))
    }

    fn run_at(&self, i: usize) -> Run<T> {
        self.runs[self.runs.partition_point(|run| run.end <= i)]
    }

    pub fn at(&self, i: usize) -> T {
        self.run_at(i).value
    }

    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = (Range<usize>, &T)> {
        self.runs
            .iter()
            .scan(0, |start, Run { end, value }| Some((std::mem::replace(start, *end)..*end, value)))
    }

    pub fn run_count(&self) -> usize {
        self.runs.len()
    }

    /// Where runs meet, with both ends of the line.
    pub fn breaks(&self) -> impl Iterator<Item = isize> {
        std::iter::once(0).chain(self.runs.iter().map(|run| run.end as isize))
    }

    /// The same for all lines that share their storage.
    pub fn id(&self) -> usize {
        self.runs.as_ptr() as usize
    }

    pub fn map<U: Copy + Default + PartialEq>(&self, mut change: impl FnMut(&T) -> U) -> Line<U> {
        Line::from_runs(self.runs.iter().map(|run| (run.end, change(&run.value))))
    }

    /// The part over `range`, counted from its start: wrapped if `columns` is periodic, else default outside.
    pub fn window(&self, columns: Span, range: Range<isize>) -> Self {
        let mut runs = Vec::new();
        let mut i = range.start;
        while i < range.end {
            let mut value = T::default();
            if let Some(column) = columns.wrap(i) {
                let run = self.run_at(column);
                value = run.value;
                i += (run.end - column) as isize;
            } else {
                i = if i < 0 { 0 } else { range.end };
            }
            i = i.min(range.end);
            runs.push(((i - range.start) as usize, value));
        }
        Self::from_runs(runs)
    }

    /// With single values replaced. `patches` come in the order of their columns.
    fn patched(&self, patches: impl Iterator<Item = (usize, T)>) -> Self {
        let mut patches = patches.peekable();
        if patches.peek().is_none() {
            return self.clone();
        }
        let mut runs = Vec::new();
        for &Run { end, value } in self.runs.iter() {
            while let Some((i, patch)) = patches.next_if(|(i, _)| *i < end) {
                let start = runs.last().map_or(0, |&(end, _)| end);
                if start < i {
                    runs.push((i, value));
                }
                runs.push((i + 1, patch));
            }
            runs.push((end, value));
        }
        Self::from_runs(runs)
    }

    /// The line's one value, if it has only one.
    pub fn uniform(&self) -> Option<T> {
        if let [only] = &self.runs[..] { Some(only.value) } else { None }
    }
}

impl Line<bool> {
    /// Whether any of `range` is marked, which wraps if `columns` is periodic.
    #[inline(always)]
    pub fn has_any(&self, columns: Span, range: Range<isize>) -> bool {
        let len = columns.len as isize;
        let meets = |run: Range<usize>| {
            let laps =
                if columns.periodic { (range.start - run.end as isize).div_euclid(len) + 1 } else { 0 };
            run.start as isize + laps * len < range.end && range.start < run.end as isize + laps * len
        };
        self.runs().any(|(run, &is_marked)| is_marked && meets(run))
    }
}

/// The first row of each stretch of `rows` over which `key` stays the same.
pub fn stretches<K: PartialEq>(rows: &Rows, key: impl Fn(isize) -> K) -> Vec<isize> {
    let mut last = None;
    let mut starts = Vec::new();
    for j in rows.clone() {
        let key = Some(key(j));
        if key != last {
            starts.push(j);
        }
        last = key;
    }
    starts
}

/// Some rows of a grid. Everything outside them has the default value.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern<T> {
    pub columns: Span,
    first: isize,
    lines: Vec<Line<T>>,
}

impl<T: Copy + Default + PartialEq> Pattern<T> {
    /// From the lines of rows `first..`. A line equal to the one before it comes to share its storage.
    pub fn new(columns: Span, first: isize, lines: impl IntoIterator<Item = Line<T>>) -> Self {
        let mut shared: Vec<Line<T>> = Vec::new();
        for line in lines {
            match shared.last() {
                Some(last) if *last == line => shared.push(last.clone()),
                _ => shared.push(line),
            }
        }
        Self { columns, first, lines: shared }
    }

    /// From one line for each of the `stretches` that begin at `starts`.
    pub fn stretched(columns: Span, rows: Rows, starts: &[isize], lines: Vec<Line<T>>) -> Self {
        let distinct = Self::new(columns, 0, lines).lines;
        let lines = rows.clone().map(|j| distinct[starts.partition_point(|&start| start <= j) - 1].clone());
        Self { columns, first: rows.start, lines: lines.collect() }
    }

    /// Makes each row's line, but only once for a stretch of rows that have the same `key`.
    pub fn keyed<K: PartialEq>(
        columns: Span,
        rows: Rows,
        key: impl Fn(isize) -> K,
        make: impl Fn(isize) -> Line<T>,
    ) -> Self {
        let starts = stretches(&rows, key);
        Self::stretched(columns, rows, &starts, starts.iter().map(|&j| make(j)).collect())
    }

    /// The default everywhere but at some `points`, which come in row-major order.
    pub fn sparse(columns: Span, rows: Rows, points: impl IntoIterator<Item = (Place, T)>) -> Self {
        let blank = Line::from_runs([(columns.len, T::default())]);
        Self::new(columns, rows.start, vec![blank; rows.len()]).patched(points)
    }

    pub fn rows(&self) -> Rows {
        self.first..self.first + self.lines.len() as isize
    }

    /// With only some of its `rows`.
    pub fn cropped(&self, rows: &Rows) -> Self {
        let lines = self.lines(rows.clone()).map(|(_, line)| line.clone()).collect();
        Self { columns: self.columns, first: rows.start.max(self.first), lines }
    }

    pub fn line(&self, j: isize) -> Option<&Line<T>> {
        self.lines.get(usize::try_from(j - self.first).ok()?)
    }

    /// The lines that exist among `rows`, each with its row.
    pub fn lines(&self, rows: Rows) -> impl Iterator<Item = (isize, &Line<T>)> {
        rows.filter_map(|j| Some((j, self.line(j)?)))
    }

    /// The same, with the rows that share a line taken together.
    pub fn bands(&self, rows: &Rows) -> impl Iterator<Item = (Rows, &Line<T>)> {
        let present = overlap(rows, &self.rows());
        let skipped = (present.start - self.first) as usize;
        let lines = self.lines.get(skipped..skipped + present.len()).unwrap_or_default();
        let mut end = present.start;
        lines.chunk_by(|a, b| a.id() == b.id()).map(move |band| {
            let start = end;
            end += band.len() as isize;
            (start..end, &band[0])
        })
    }

    /// Equal for two stretches of rows only if they hold the same lines.
    pub fn ids(&self, rows: Rows) -> Vec<usize> {
        rows.map(|j| self.line(j).map_or(0, Line::id)).collect()
    }

    /// Where a value can change along any of `rows`.
    pub fn breaks(&self, rows: Rows) -> impl Iterator<Item = isize> {
        self.lines(rows).flat_map(|(_, line)| line.breaks())
    }

    pub fn at(&self, i: isize, j: isize) -> T {
        self.line(j).zip(self.columns.wrap(i)).map_or_else(T::default, |(line, i)| line.at(i))
    }

    pub fn map<U>(&self, pool: &ThreadPool, change: impl Fn(&T) -> U + Sync) -> Pattern<U>
    where
        T: Send + Sync,
        U: Copy + Default + PartialEq + Send + Sync,
    {
        let starts = stretches(&self.rows(), |j| self.line(j).map(Line::id));
        let lines = pool.map_many(&starts, |j| self.lines[(j - self.first) as usize].map(&change));
        Pattern::stretched(self.columns, self.rows(), &starts, lines)
    }

    /// With single values replaced. `patches` come in row-major order.
    pub fn patched(&self, patches: impl IntoIterator<Item = (Place, T)>) -> Self {
        let mut patches = patches.into_iter().peekable();
        let lines = self.lines(self.rows()).map(|(j, line)| {
            let in_row = std::iter::from_fn(|| patches.next_if(|((_, row), _)| *row == j));
            line.patched(in_row.map(|((i, _), value)| (i, value)))
        });
        Self::new(self.columns, self.first, lines)
    }

    /// As `patched`, on all threads, given the `patches` of any row.
    pub fn patched_by_rows<I: Iterator<Item = (usize, T)>>(
        &self,
        pool: &ThreadPool,
        patches: impl Fn(isize) -> I + Sync,
    ) -> Self
    where
        T: Send + Sync,
    {
        let lines = pool.map_many(self.lines(self.rows()), |(j, line)| line.patched(patches(j)));
        Self::new(self.columns, self.first, lines)
    }

    /// The lines that differ in storage, and for each row the index of its line among them.
    pub fn distinct(&self) -> (Vec<&Line<T>>, Vec<u32>) {
        let mut lines = Vec::new();
        let mut seen = FxHashMap::default();
        let mut index_of = |line| {
            *seen.entry(Line::id(line)).or_insert_with(|| {
                lines.push(line);
                lines.len() as u32 - 1
            })
        };
        let indices = self.lines.iter().map(&mut index_of).collect();
        (lines, indices)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(values: &[u8]) -> Line<u8> {
        Line::from_runs(values.iter().enumerate().map(|(i, &value)| (i + 1, value)))
    }

    #[test]
    fn a_window_wraps_or_pads() {
        let span = |periodic| Span { len: 3, periodic };
        assert_eq!(line(&[1, 1, 2]).window(span(true), -4..4), line(&[2, 1, 1, 2, 1, 1, 2, 1]));
        assert_eq!(line(&[1, 1, 2]).window(span(false), -2..4), line(&[0, 0, 1, 1, 2, 0]));
    }

    #[test]
    fn patches_replace_single_values_and_equal_rows_stay_shared() {
        let pattern = Pattern::new(Span { len: 4, periodic: false }, -1, vec![line(&[1, 1, 2, 2]); 3]);
        let patched =
            pattern.patched([0, 1].into_iter().flat_map(|j| [((0, j), 7), ((1, j), 8), ((3, j), 9)]));
        assert_eq!(patched.line(-1), Some(&line(&[1, 1, 2, 2])));
        assert_eq!(patched.line(1), Some(&line(&[7, 8, 2, 9])));
        assert_eq!(patched.distinct().1, [0, 1, 1]);
    }
}
