//! A table's points, from a file as a spreadsheet or a logger saves it.

use csv::{ReaderBuilder, StringRecord, Trim};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::case::wording::{alternatives, quote};

/// What is wrong with a file, and on which line if it is with one.
#[derive(Debug)]
pub struct CsvFault {
    pub line: Option<u64>,
    pub cause: String,
}

/// A point, with the line that it came from.
pub struct NumberedPoint {
    pub line: u64,
    pub point: [f64; 2],
}

/// A line that is not empty.
struct CsvLine {
    number: u64,
    fields: StringRecord,
}

impl CsvLine {
    fn field(&self, column: usize) -> &str {
        self.fields.get(column).unwrap_or_default()
    }

    /// The fields up to the last that is not empty.
    fn width(&self) -> usize {
        (0..self.fields.len()).rfind(|&column| !self.field(column).is_empty()).map_or(0, |last| last + 1)
    }

    fn fault(&self, cause: String) -> CsvFault {
        CsvFault { line: Some(self.number), cause }
    }
}

fn lines(text: &str, delimiter: u8) -> Vec<CsvLine> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    let mut breaks = text.match_indices('\n').map(|(offset, _)| offset).peekable();
    let mut number = 1;
    let mut lines = Vec::new();
    // Text that is flexibly parsed has no errors.
    for fields in builder.from_reader(text.as_bytes()).into_records().flatten() {
        // A record's position is before any empty lines that lead up to it.
        let after_last = fields.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[after_last..].trim_start_matches(['\r', '\n']).len();
        while breaks.next_if(|&offset| offset < start).is_some() {
            number += 1;
        }
        lines.push(CsvLine { number, fields });
    }
    lines.retain(|line| line.width() > 0);
    lines
}

/// The lines, split by the first delimiter that parts most of those with a digit in them.
fn split(text: &str) -> Result<(Vec<CsvLine>, u8), CsvFault> {
    for delimiter in [b'\t', b';', b','] {
        let lines = lines(text, delimiter);
        let with_digits = || lines.iter().filter(|line| line.fields.as_slice().contains(char::is_numeric));
        let parted = with_digits().filter(|line| line.width() > 1).count();
        if parted > 0 && (2 * parted > with_digits().count() || delimiter == b',') {
            return Ok((lines, delimiter));
        }
    }
    Err(CsvFault { line: None, cause: "it needs two columns, parted by commas, tabs or semicolons".into() })
}

fn number(field: &str) -> Option<f64> {
    field.replace(',', ".").replace('−', "-").parse().ok().filter(|number: &f64| number.is_finite())
}

/// A date and time, with whether it has an offset from UTC.
pub fn moment(field: &str) -> Option<(Timestamp, bool)> {
    if let Ok(instant) = field.parse::<Timestamp>() {
        return Some((instant, true));
    }
    let civil: DateTime = field.parse().ok()?;
    Some((TimeZone::UTC.to_timestamp(civil).ok()?, false))
}

fn is_argument(field: &str) -> bool {
    number(field).is_some() || moment(field).is_some()
}

/// The index of the first line after the header that has these `names`, and their columns.
fn named_columns(lines: &[CsvLine], names: [&str; 2]) -> Result<(usize, [usize; 2]), CsvFault> {
    let columns = |line: &CsvLine, name: &str| -> Vec<usize> {
        let matching = |same: fn(&str, &str) -> bool| -> Vec<usize> {
            (0..line.width()).filter(|&column| same(line.field(column), name.trim())).collect()
        };
        let exact = matching(|a, b| a == b);
        if exact.is_empty() { matching(|a, b| a.eq_ignore_ascii_case(b)) } else { exact }
    };
    for (index, line) in lines.iter().enumerate() {
        match names.map(|name| columns(line, name)).each_ref().map(Vec::as_slice) {
            [&[argument], &[value]] => return Ok((index + 1, [argument, value])),
            [[], _] | [_, []] => {}
            _ => {
                return Err(
                    line.fault("two of its columns have the name that is asked for; rename one".into())
                );
            }
        }
    }
    let preamble = lines.iter().take_while(|line| !line.fields.iter().any(is_argument));
    let Some(header) = preamble.max_by_key(|line| line.width()) else {
        return Err(CsvFault {
            line: None,
            cause: "it has no header; add one, or leave `columns` out".into(),
        });
    };
    let missing = names.into_iter().find(|name| columns(header, name).is_empty()).unwrap_or(names[0]);
    let known: Vec<&str> = header.fields.iter().filter(|name| !name.is_empty()).collect();
    Err(header.fault(format!("no column is named {}; write {}", quote(missing), alternatives(&known))))
}

/// The index of the first of some lines that is no title, header or row of units.
fn first_row(lines: &[CsvLine], [argument, value]: [usize; 2]) -> Option<usize> {
    let is_row = |line: &CsvLine| is_argument(line.field(argument)) && line.width() > 1;
    let mut first = lines.iter().position(is_row)?;
    // A faulty first row must not pass for a header.
    while first > 0 && number(lines[first - 1].field(value)).is_some() {
        first -= 1;
    }
    Some(first)
}

/// Refuses numbers whose commas could be decimal, or could part thousands.
fn check_commas(rows: &[CsvLine], columns: [usize; 2], delimiter: u8) -> Result<(), CsvFault> {
    let all = || rows.iter().flat_map(|row| columns.map(|column| (row, row.field(column))));
    let with = |mark: char| all().filter(move |(_, field)| field.contains(mark) && moment(field).is_none());
    let Some((row, field)) = with(',').next() else { return Ok(()) };
    if let Some((other, pointed)) = with('.').next() {
        return Err(other.fault(format!(
            "{} has a point, and {} on line {} a comma, so one of them may part thousands; write them without",
            quote(pointed),
            quote(field),
            row.number
        )));
    }
    let may_be_thousands = |field: &str| {
        let (whole, rest) = field.trim_start_matches(['-', '+']).split_once(',').unwrap_or_default();
        (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && rest.split(',').all(|part| part.len() == 3)
    };
    if delimiter != b';' && with(',').all(|(_, field)| may_be_thousands(field)) {
        let cause =
            format!("the comma in {} may be decimal or may part thousands; write it without", quote(field));
        return Err(row.fault(cause));
    }
    Ok(())
}

/// A row's argument, in seconds from the `first` row's if that is a date.
fn argument(row: &CsvLine, column: usize, first: &CsvLine) -> Result<f64, CsvFault> {
    let field = row.field(column);
    let origin = first.field(column);
    let first_date = if number(origin).is_some() { None } else { moment(origin) };
    let Some((origin, has_offset)) = first_date else {
        let cause = || format!("{} is neither a number nor a date such as 2025-01-31 13:00", quote(field));
        return number(field).ok_or_else(|| row.fault(cause()));
    };
    match moment(field) {
        Some((moment, also)) if also == has_offset => Ok(moment.duration_since(origin).as_secs_f64()),
        Some(_) => Err(row.fault("some of the dates have an offset from UTC and some have none".into())),
        None => Err(row.fault(format!("{} is not a date such as 2025-01-31 13:00", quote(field)))),
    }
}

/// The rows of the columns with these `names`, or else of the first two.
pub fn rows(text: &str, names: Option<[&str; 2]>) -> Result<Vec<NumberedPoint>, CsvFault> {
    let (lines, delimiter) = split(text)?;
    let (skipped, columns) = names.map_or(Ok((0, [0, 1])), |names| named_columns(&lines, names))?;
    let Some(first) = first_row(&lines[skipped..], columns).map(|first| skipped + first) else {
        return Err(CsvFault { line: None, cause: "it has no row of numbers".into() });
    };
    let (preamble, rows) = lines.split_at(first);
    check_commas(rows, columns, delimiter)?;
    let header_width = preamble.iter().map(CsvLine::width).max().filter(|&width| width > 1);
    let width = header_width.unwrap_or_else(|| rows.iter().map(CsvLine::width).min().unwrap_or(2).max(2));
    let read = |row: &CsvLine| {
        let point = [argument(row, columns[0], &rows[0])?, value(row, columns[1])?];
        if delimiter == b',' && row.width() > width {
            let cause = format!(
                "it has {} fields, not {width}; if its commas are decimal, part the columns by semicolons",
                row.width()
            );
            return Err(row.fault(cause));
        }
        Ok(NumberedPoint { line: row.number, point })
    };
    rows.iter().map(read).collect()
}

fn value(row: &CsvLine, column: usize) -> Result<f64, CsvFault> {
    match row.field(column) {
        "" => Err(row.fault("its value is missing; fill it in, or remove the row".into())),
        field => number(field).ok_or_else(|| row.fault(format!("{} is not a finite number", quote(field)))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_as_people_save_them_give_the_same_points() {
        let files = [
            "0,1.5\n3600,-2\n",
            "hour,temperature\r\n0, 1.5\r\n\r\n3600, -2",
            "Weather, 2024\n\nhour,temperature,wind\nh,°C,m/s\n0,1.5,3\n,,\n3600,-2,\n",
            "Station 7; north side\nhour\ttemperature\n0\t1,5\n3600\t-2\n",
            "sep=;\nhour;temperature;\n0;1,5;\n3600;−2;\n",
            "\"hour\",\"temperature\"\n\"0\",\"1,5\"\n\"3600\",\"-2\"\n",
            "Hour,Temperature\n2024-02-29 23:30,1.5\n2024-03-01T00:30:00,-2\n",
            "hour;temperature\n2024-03-31T01:30+01:00;1,5\n2024-03-31T03:30+02:00;-2\n",
        ];
        for (index, text) in files.into_iter().enumerate() {
            for names in [None, Some(["hour", "temperature"])].into_iter().take(1 + index) {
                let points: Vec<_> = rows(text, names).unwrap().iter().map(|row| row.point).collect();
                assert_eq!(points, [[0.0, 1.5], [3600.0, -2.0]], "{text}");
            }
        }
    }

    #[test]
    fn what_is_ambiguous_or_faulty_is_refused_with_its_line() {
        let files = [
            ("a,b\n0,1\n1,2,5\n", 3, "3 fields"),
            ("a\tb\n0\t1,250\n1\t2,500\n", 2, "thousands"),
            ("a;b\n0;1,5\n\n\n1.000;2\n", 5, "thousands"),
            ("a,b\r\n\r\nO,1\r\n1,2\r\n", 3, "`O` is neither"),
            ("a,b\n0,1\n1,\n", 3, "missing"),
            ("a,b\n0,n/a\n1,1\n", 2, "`n/a`"),
            ("a,b\n0,1\n1,NaN\n", 3, "finite"),
            ("a,b\n01/02/2024,1\n", 0, "no row"),
            ("a,b\n2024-01-01,1\n2024-01-02T00:00Z,1\n", 3, "offset"),
            ("1 2\n3 4\n", 0, "two columns"),
        ];
        for (text, line, part) in files {
            let fault = rows(text, None).err().expect(text);
            assert!(fault.line.unwrap_or(0) == line && fault.cause.contains(part), "{text}: {fault:?}");
        }
        let fault = rows("Title\na,b\n0,1\n", Some(["a", "c"])).err().unwrap();
        assert!(fault.line == Some(2) && fault.cause.contains("`c`; write `a` or `b`"), "{fault:?}");
    }
}
