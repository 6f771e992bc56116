//! The attribute `restart` of a state file: JSON, after its own checksum.
//!
//! The types here are the format. No name in them may change or go, and a new field needs a default. The solver's
//! own types are free to change.

use serde::{Deserialize, Serialize};

use crate::case::Unit;
use crate::solve::{Corrections, FlowSample, Kind, Ledger, Progress, Reference};

/// All that a restart needs besides the temperatures. A file's other attributes repeat parts of it, for people and
/// their tools.
#[derive(Clone)]
pub struct Stamp {
    pub status: String,
    pub progress: Progress,
    pub title: String,
    pub unit: Unit,
    pub case: String,
    /// Of the values in the source files.
    pub source_checksum: u32,
    /// The rows that the history had when this was written, if they were counted.
    pub history_rows: Option<u64>,
}

/// What the attribute holds.
pub struct Restart {
    pub stamp: Stamp,
    /// The CRC-32 of the temperatures.
    pub field_checksum: u32,
}

impl Restart {
    /// Spaces make its length the same for any `field_checksum`, because the temperatures are given their place
    /// after it before that is known.
    pub fn into_text(self) -> String {
        let spare_digits = u32::MAX.to_string().len() - self.field_checksum.to_string().len();
        let json = serde_json::to_string(&StoredRestart::from(self)).expect("plain data serialises");
        let mut json = in_ascii(&json);
        let closing_brace = json.len() - 1;
        json.insert_str(closing_brace, &" ".repeat(spare_digits));
        prefix(json.as_bytes()) + &json
    }

    /// The error says how the text is damaged.
    pub fn from_text(text: &[u8]) -> Result<Self, String> {
        let (found, json) = text.split_at_checked(PREFIX_BYTES).unwrap_or_default();
        if found != prefix(json).as_bytes() {
            return Err("its description fails its checksum".into());
        }
        let stored: StoredRestart = serde_json::from_slice(json).map_err(|error| error.to_string())?;
        Ok(stored.into())
    }
}

const PREFIX_BYTES: usize = 9;

/// The checksum that goes before some JSON.
fn prefix(json: &[u8]) -> String {
    format!("{:08x} ", crc32fast::hash(json))
}

/// The same JSON, with escapes for all that is not ASCII: the attribute's type says that it is.
fn in_ascii(json: &str) -> String {
    let mut ascii = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

#[derive(Serialize, Deserialize)]
struct StoredRestart {
    status: String,
    progress: StoredProgress,
    title: String,
    unit: StoredUnit,
    case: String,
    source_checksum: u32,
    #[serde(default)]
    history_rows: Option<u64>,
    field_checksum: u32,
}

#[derive(Serialize, Deserialize)]
enum StoredUnit {
    Celsius,
    Kelvin,
}

#[derive(Serialize, Deserialize)]
struct StoredProgress {
    kind: StoredKind,
    iteration: u64,
    origin: u64,
    inner: u64,
    time: f64,
    step: Option<f64>,
    #[serde(default)]
    chose_step: bool,
    #[serde(default)]
    halvings: u32,
    change: Option<f64>,
    residual: Option<f64>,
    reference: Option<StoredReference>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    changed_at: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ledger: Option<StoredLedger>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredKind {
    Jacobi,
    Multigrid,
    Explicit,
    Implicit,
}

#[derive(Serialize, Deserialize)]
struct StoredReference {
    residual: f64,
    /// The first and the latest.
    corrections: Option<[f64; 2]>,
}

#[derive(Serialize, Deserialize)]
struct StoredLedger {
    datum: f64,
    totals: Vec<f64>,
    doubts: Vec<f64>,
    unknown: Vec<usize>,
    amounts: Vec<f64>,
    since: f64,
    sample: Option<StoredSample>,
}

#[derive(Serialize, Deserialize)]
struct StoredSample {
    time: f64,
    flows: Vec<f64>,
    steps: u64,
    due: u64,
    jumped: u64,
}

impl From<Restart> for StoredRestart {
    fn from(Restart { stamp, field_checksum }: Restart) -> Self {
        let Stamp { status, progress, title, unit, case, source_checksum, history_rows } = stamp;
        let unit = match unit {
            Unit::Celsius => StoredUnit::Celsius,
            Unit::Kelvin => StoredUnit::Kelvin,
        };
        Self {
            status,
            progress: progress.into(),
            title,
            unit,
            case,
            source_checksum,
            history_rows,
            field_checksum,
        }
    }
}

impl From<StoredRestart> for Restart {
    fn from(stored: StoredRestart) -> Self {
        let StoredRestart {
            status,
            progress,
            title,
            unit,
            case,
            source_checksum,
            history_rows,
            field_checksum,
        } = stored;
        let unit = match unit {
            StoredUnit::Celsius => Unit::Celsius,
            StoredUnit::Kelvin => Unit::Kelvin,
        };
        let stamp =
            Stamp { status, progress: progress.into(), title, unit, case, source_checksum, history_rows };
        Self { stamp, field_checksum }
    }
}

impl From<Progress> for StoredProgress {
    fn from(progress: Progress) -> Self {
        Self {
            kind: match progress.kind {
                Kind::Jacobi => StoredKind::Jacobi,
                Kind::Multigrid => StoredKind::Multigrid,
                Kind::Explicit => StoredKind::Explicit,
                Kind::Implicit => StoredKind::Implicit,
            },
            iteration: progress.iteration,
            origin: progress.origin,
            inner: progress.inner,
            time: progress.time,
            step: progress.step,
            chose_step: progress.chose_step,
            halvings: progress.halvings,
            change: progress.change,
            residual: progress.residual,
            reference: progress.reference.map(StoredReference::from),
            changed_at: progress.changed_at,
            ledger: progress.ledger.map(StoredLedger::from),
        }
    }
}

impl From<StoredProgress> for Progress {
    fn from(stored: StoredProgress) -> Self {
        Self {
            kind: match stored.kind {
                StoredKind::Jacobi => Kind::Jacobi,
                StoredKind::Multigrid => Kind::Multigrid,
                StoredKind::Explicit => Kind::Explicit,
                StoredKind::Implicit => Kind::Implicit,
            },
            iteration: stored.iteration,
            origin: stored.origin,
            inner: stored.inner,
            time: stored.time,
            step: stored.step,
            chose_step: stored.chose_step,
            halvings: stored.halvings,
            change: stored.change,
            residual: stored.residual,
            reference: stored.reference.map(Reference::from),
            changed_at: stored.changed_at,
            ledger: stored.ledger.map(Ledger::from),
        }
    }
}

impl From<Reference> for StoredReference {
    fn from(Reference { residual, corrections }: Reference) -> Self {
        Self { residual, corrections: corrections.map(|Corrections { first, latest }| [first, latest]) }
    }
}

impl From<StoredReference> for Reference {
    fn from(StoredReference { residual, corrections }: StoredReference) -> Self {
        Self { residual, corrections: corrections.map(|[first, latest]| Corrections { first, latest }) }
    }
}

impl From<Ledger> for StoredLedger {
    fn from(Ledger { datum, totals, doubts, unknown, amounts, since, sample }: Ledger) -> Self {
        Self { datum, totals, doubts, unknown, amounts, since, sample: sample.map(StoredSample::from) }
    }
}

impl From<StoredLedger> for Ledger {
    fn from(StoredLedger { datum, totals, doubts, unknown, amounts, since, sample }: StoredLedger) -> Self {
        Self { datum, totals, doubts, unknown, amounts, since, sample: sample.map(FlowSample::from) }
    }
}

impl From<FlowSample> for StoredSample {
    fn from(FlowSample { time, flows, steps, due, jumped }: FlowSample) -> Self {
        Self { time, flows, steps, due, jumped }
    }
}

impl From<StoredSample> for FlowSample {
    fn from(StoredSample { time, flows, steps, due, jumped }: StoredSample) -> Self {
        Self { time, flows, steps, due, jumped }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every field of format 1, each with a value of its own.
    const EVERY_FIELD: &str = concat!(
        r#"{"status":"running","progress":{"kind":"explicit","iteration":1,"origin":2,"inner":3,"time":4.0,"#,
        r#""step":5.0,"chose_step":true,"halvings":6,"change":7.0,"residual":8.0,"#,
        r#""reference":{"residual":9.0,"corrections":[10.0,11.0]},"changed_at":12.0,"#,
        r#""ledger":{"datum":13.0,"totals":[14.0],"doubts":[15.0],"unknown":[16],"amounts":[17.0],"since":18.0,"#,
        r#""sample":{"time":19.0,"flows":[20.0],"steps":21,"due":22,"jumped":23}}},"#,
        r#""title":"W\u00e4rme","unit":"Kelvin","case":"c","source_checksum":24,"history_rows":25,"#,
        r#""field_checksum":4000000000}"#,
    );

    #[test]
    fn every_field_keeps_its_name_and_its_meaning() {
        let text = prefix(EVERY_FIELD.as_bytes()) + EVERY_FIELD;
        let restart = Restart::from_text(text.as_bytes()).unwrap();
        let corrections = restart.stamp.progress.reference.unwrap().corrections;
        assert_eq!(corrections, Some(Corrections { first: 10.0, latest: 11.0 }));
        assert_eq!(restart.stamp.title, "Wärme");
        assert_eq!(restart.into_text(), text);
    }
}
