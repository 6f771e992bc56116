//! `history.csv`: how the run went.

use std::path::Path;

use indexmap::IndexSet;

use crate::case::Case;
use crate::error::{Context, Result};
use crate::solve::{Kind, Progress};

const OWN_COLUMNS: [&str; 4] = ["time", "iteration", "change", "residual"];

#[derive(Default)]
pub struct History {
    /// A resumed run with other probes adds its columns to those that were there.
    columns: IndexSet<String>,
    rows: Vec<Vec<String>>,
}

/// A probe's column, which no spreadsheet takes for a formula and no reader for one of our own.
fn heading(name: &str) -> String {
    if name.trim_start().starts_with(['=', '+', '-', '@']) || name.starts_with(['\t', '\r', '\'']) {
        format!("'{name}")
    } else if OWN_COLUMNS.contains(&name) {
        format!("probe {name}")
    } else {
        name.to_owned()
    }
}

impl History {
    /// The rows of an earlier run up to `iteration`. A history that cannot be read starts afresh.
    pub fn resume(path: &Path, iteration: u64) -> Self {
        let Ok(mut reader) = csv::Reader::from_path(path) else { return Self::default() };
        let columns: IndexSet<String> = reader.headers().into_iter().flatten().map(String::from).collect();
        let Some(counter) = columns.get_index_of("iteration") else { return Self::default() };
        let is_past =
            |row: &csv::StringRecord| row[counter].parse().is_ok_and(|count: u64| count <= iteration);
        let rows = reader
            .records()
            .flatten()
            .filter(is_past)
            .map(|row| row.iter().take(columns.len()).map(String::from).collect())
            .collect();
        Self { columns, rows }
    }

    /// Adds a row, unless the last one is of the same iteration.
    pub fn record(&mut self, case: &Case, progress: &Progress, probes: &[f64]) {
        let (count, number) = (progress.iteration.to_string(), |value: f64| format!("{value:?}"));
        if self
            .rows
            .last()
            .zip(self.columns.get_index_of("iteration"))
            .is_some_and(|(row, counter)| row.get(counter) == Some(&count))
        {
            return;
        }
        let own = [
            progress.kind.is_transient().then(|| number(progress.time)),
            Some(count),
            (progress.kind == Kind::Jacobi).then(|| progress.change.map(number).unwrap_or_default()),
            (!progress.kind.sweeps()).then(|| number(progress.residual.unwrap_or_default())),
        ];
        let own =
            OWN_COLUMNS.into_iter().zip(own).filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let mut row = Vec::new();
        for (name, value) in own.chain(
            case.probes.iter().zip(probes).map(|(probe, value)| (heading(&probe.name), number(*value))),
        ) {
            let (column, _) = self.columns.insert_full(name);
            row.resize(row.len().max(column + 1), String::new());
            row[column] = value;
        }
        self.rows.push(row);
    }

    /// `None` before the first row.
    pub fn to_csv(&self) -> Result<Option<Vec<u8>>> {
        let write = || {
            let mut writer = csv::Writer::from_writer(Vec::new());
            writer.write_record(&self.columns)?;
            for row in &self.rows {
                writer.write_record(
                    (0..self.columns.len()).map(|column| row.get(column).map_or("", String::as_str)),
                )?;
            }
            writer.into_inner().map_err(csv::IntoInnerError::into_error)
        };
        (!self.rows.is_empty()).then(write).transpose().or_machine(|| "cannot format the history".into())
    }
}
