//! Reading rows of a two-dimensional HDF5 dataset, of a NumPy file, or of an array in memory.

mod encoding;
mod failure;
mod heap;
mod npy;
mod storage;
mod units;

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, s};

use self::encoding::Encoding;
pub use self::failure::{cause, read_failure};
pub use self::storage::{open_dataset, open_file};
pub use self::units::Quantity;
use crate::case::Dataset;
use crate::error::{Context, Error, Result};

enum Store {
    Hdf5(hdf5::Dataset),
    NumPy(npy::NpyArray),
    Memory(Arc<Array2<f64>>),
}

pub struct Reader {
    store: Store,
    encoding: Encoding,
    /// Names the dataset in messages.
    pub label: String,
    pub shape: Vec<usize>,
}

impl Reader {
    /// Opens a dataset of `quantity` that must have `shape`, as (rows, columns).
    pub fn open(source: &Dataset, shape: [usize; 2], quantity: Quantity) -> Result<Self> {
        let reader = Self::open_any(source, quantity)?;
        let Self { label, shape: found, .. } = &reader;
        if *found == shape {
            return Ok(reader);
        }
        let what = quantity.place();
        Err(Error::Input(format!(
            "{label} has the shape {found:?}, but needs {shape:?}: rows along y, then columns along x, a value for each {what}"
        )))
    }

    /// Of any shape. Only one of two dimensions has rows to read.
    pub fn open_any(source: &Dataset, quantity: Quantity) -> Result<Self> {
        let Dataset { origin, file, name, array } = source;
        if let Some(array) = array {
            let label = format!("{origin}: the array");
            let shape = array.shape().to_vec();
            return Ok(Self {
                store: Store::Memory(array.clone()),
                encoding: Encoding::default(),
                label,
                shape,
            });
        }
        if name.is_empty() {
            let label = format!("{origin}: {}", file.display());
            let array =
                npy::NpyArray::open(file).or_input(|| format!("{label} cannot be read as a NumPy array"))?;
            let shape = array.shape.clone();
            return Ok(Self { store: Store::NumPy(array), encoding: Encoding::default(), label, shape });
        }
        let opening = || format!("{origin}: cannot open {} as HDF5", file.display());
        let raw = std::fs::File::open(file).or_input(opening)?;
        let opened = open_file(file).map_err(|error| read_failure(&error, &opening()))?;
        let label = format!("{origin}: {name} in {}", file.display());
        let unreadable = |error: hdf5::Error| read_failure(&error, &format!("{label} cannot be read"));

        let dataset = match open_dataset(&opened, name) {
            Ok(dataset) => dataset,
            Err(error) if opened.link_exists(name) && opened.group(name).is_err() => {
                return Err(unreadable(error));
            }
            Err(_) => {
                let members = opened.member_names().map_err(unreadable)?.join(", ");
                let file = file.display();
                return Err(
                    origin.error(format!("{file} has no dataset {name:?}; its root holds: {members}"))
                );
            }
        };
        heap::check(&opened, raw).map_err(unreadable)?;
        let encoding = Encoding::of(&dataset, quantity).map_err(unreadable)?;
        Ok(Self { encoding, ..Self::new(dataset, label) })
    }

    /// Reads a dataset's numbers as they are, whatever its attributes say.
    pub fn new(dataset: hdf5::Dataset, label: String) -> Self {
        Self { shape: dataset.shape(), store: Store::Hdf5(dataset), encoding: Encoding::default(), label }
    }

    /// Whole rows, one after the other, in the case's units. Missing values are NaN.
    pub fn rows(&self, rows: Range<usize>) -> Result<Vec<f64>> {
        let mut values = self.stored_rows(rows)?;
        self.encoding.decode(&mut values, |_| f64::NAN);
        Ok(values)
    }

    /// Like `rows`, but a missing value keeps its mark, as it does in the checksums that state files hold.
    pub fn marked_rows(&self, rows: Range<usize>) -> Result<Vec<f64>> {
        let mut values = self.stored_rows(rows)?;
        self.encoding.decode(&mut values, |mark| mark);
        Ok(values)
    }

    fn stored_rows(&self, rows: Range<usize>) -> Result<Vec<f64>> {
        let label = &self.label;
        let dataset = match &self.store {
            Store::Hdf5(dataset) => dataset,
            Store::Memory(array) => return Ok(array.slice(s![rows, ..]).iter().copied().collect()),
            Store::NumPy(array) => return array.rows(rows).or_input(|| format!("{label} cannot be read")),
        };
        let error = match dataset.read_slice_2d::<f64, _>(s![rows, ..]) {
            Ok(values) => return Ok(values.into_raw_vec_and_offset().0),
            Err(error) => error,
        };
        Err(match storage::missing_filter(dataset) {
            Some(filter) => Error::Input(format!(
                "{label} is compressed with the filter {filter}, which this HDF5 lacks; write it with gzip or \
                 uncompressed, or name a folder with the filter's plug-in in HDF5_PLUGIN_PATH"
            )),
            None => read_failure(&error, &format!("{label} cannot be read")),
        })
    }
}
