//! Our errors as Python's exceptions.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::{PyErr, import_exception};

use crate::error::Error;

import_exception!(heatwright._errors, InputError);
import_exception!(heatwright._errors, MachineError);

/// The command's flags that messages name, and what Python has for each.
const KEYWORDS: [(&str, &str); 8] = [
    ("--device cpu", "device=\"cpu\""),
    ("--device cuda", "device=\"cuda\""),
    ("--device opencl", "device=\"opencl\""),
    ("--out", "out="),
    ("--overwrite", "overwrite=True"),
    ("--resume", "resume=True"),
    ("--set", "set"),
    ("--threads", "threads="),
];

/// A message for someone who has keywords, and no flags.
pub fn with_keywords(message: &str) -> String {
    let mut spaced = format!(" {message}");
    for (flag, keyword) in KEYWORDS {
        spaced = spaced.replace(&format!(" {flag}"), &format!(" {keyword}"));
    }
    spaced.split_off(1)
}

/// No `From`, which would be part of the crate's public face.
pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Input(message) => InputError::new_err(with_keywords(&message)),
        Error::Machine(message) => MachineError::new_err(with_keywords(&message)),
        Error::Interrupted => PyKeyboardInterrupt::new_err("another rank was interrupted"),
    }
}
