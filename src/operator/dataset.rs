//! Reading rows of a two-dimensional HDF5 dataset.

use std::ops::Range;
use std::path::Path;

use ndarray::s;

use crate::case::Dataset;
use crate::error::{Context, Error, Result};

/// Opens a file for reading, without the locks that cluster file systems often refuse.
pub fn open_file(path: &Path) -> hdf5::Result<hdf5::File> {
    hdf5::File::with_options().with_fapl(|access| access.file_locking(false)).open(path)
}

pub struct Reader {
    dataset: hdf5::Dataset,
    /// Names the dataset in messages.
    pub label: String,
}

impl Reader {
    /// Opens a dataset that must have `shape`, as (rows, columns), with a value for each `what`.
    pub fn open(source: &Dataset, shape: [usize; 2], what: &str) -> Result<Self> {
        let Dataset { origin, file, name } = source;
        let opening = || format!("{origin}: cannot open {} as HDF5", file.display());
        std::fs::metadata(file).or_input(opening)?;
        let opened = open_file(file).or_input(opening)?;
        let dataset = opened.dataset(name).map_err(|_| {
            let members = opened.member_names().unwrap_or_default().join(", ");
            origin.error(format!("{} has no dataset {name:?}; its root holds: {members}", file.display()))
        })?;
        let label = format!("{origin}: {name} in {}", file.display());
        if dataset.shape() != shape {
            let found = dataset.shape();
            return Err(Error::Input(format!(
                "{label} has the shape {found:?}, but needs {shape:?}: rows along y, then columns along x, a value for each {what}"
            )));
        }
        Ok(Self { dataset, label })
    }

    pub fn new(dataset: hdf5::Dataset, label: String) -> Self {
        Self { dataset, label }
    }

    /// Whole rows, one after the other.
    pub fn rows(&self, rows: Range<usize>) -> Result<Vec<f64>> {
        let values = self
            .dataset
            .read_slice_2d::<f64, _>(s![rows, ..])
            .or_input(|| format!("{} cannot be read", self.label))?;
        Ok(values.into_raw_vec_and_offset().0)
    }
}
