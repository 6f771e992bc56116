//! Simulated time as people write it: `2h`, `1h 30m`, `01:30:00`.

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;
const YEAR: f64 = 365.0 * DAY;

/// The names of each unit, and its length as so many seconds × a power of ten.
const UNITS: [(&[&str], f64, i32); 11] = [
    (&["fs"], 1.0, -15),
    (&["ps"], 1.0, -12),
    (&["ns", "nsec", "nanosecond", "nanoseconds"], 1.0, -9),
    (&["us", "µs", "μs", "usec", "microsecond", "microseconds"], 1.0, -6),
    (&["ms", "msec", "millisecond", "milliseconds"], 1.0, -3),
    (&["s", "sec", "secs", "second", "seconds"], 1.0, 0),
    (&["m", "min", "mins", "minute", "minutes"], MINUTE, 0),
    (&["h", "hr", "hrs", "hour", "hours"], HOUR, 0),
    (&["d", "day", "days"], DAY, 0),
    (&["w", "week", "weeks"], 7.0 * DAY, 0),
    (&["y", "yr", "yrs", "year", "years"], YEAR, 0),
];

/// Whether a text was meant for a duration: it begins with a digit, and has no operator but a sign.
pub fn is_like_a_duration(text: &str) -> bool {
    let text = text.trim().trim_start_matches(['-', '+']);
    text.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && !text.contains(['*', '/', '^', '(', '<', '>'])
}

/// The seconds of a duration, which may be negative. An error gives the cause and the cure.
pub fn parse_seconds(text: &str) -> Result<f64, String> {
    let text = text.trim().to_lowercase();
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let seconds = if unsigned.contains(':') {
        clock(unsigned).ok_or("write a time with colons as HH:MM:SS, with minutes and seconds below 60")?
    } else {
        sum_of_terms(unsigned)?
    };
    Ok(sign * seconds)
}

/// `HH:MM:SS`, with any number of hours.
fn clock(text: &str) -> Option<f64> {
    let parts: Vec<&str> = text.split(':').collect();
    let [hours, minutes, seconds] = parts[..] else { return None };
    let hours: u32 = hours.parse().ok()?;
    let minutes: u32 = minutes.parse().ok().filter(|minutes| *minutes < 60)?;
    let seconds: f64 = seconds.parse().ok().filter(|seconds| (0.0..60.0).contains(seconds))?;
    Some(f64::from(hours) * HOUR + f64::from(minutes) * MINUTE + seconds)
}

/// Numbers that each have a unit.
fn sum_of_terms(mut text: &str) -> Result<f64, String> {
    let mut seconds = 0.0;
    while !text.is_empty() {
        let (mantissa, exponent, rest) =
            leading_number(text).ok_or("write a duration like 90s, 1.5h, 1h 30m or HH:MM:SS")?;
        let (name, rest) = split_while(rest.trim_start(), char::is_alphabetic);
        let Some((_, length, power)) = UNITS.iter().find(|(names, ..)| names.contains(&name)) else {
            let cause =
                if name.is_empty() { "a number has no unit".into() } else { format!("`{name}` is no unit") };
            return Err(format!("{cause}; use ns, us, ms, s, m, h, d, w, or y for 365 days"));
        };
        // The power of ten goes in before the decimal is rounded, so that `0.1ms` is the number 1e-4.
        let count: f64 = format!("{mantissa}e{}", exponent.saturating_add(*power))
            .parse()
            .map_err(|_| format!("`{mantissa}` is no number"))?;
        seconds += count * length;
        text = rest.trim_start();
    }
    Ok(seconds)
}

/// The mantissa and the exponent that a text begins with, and the rest of it.
fn leading_number(text: &str) -> Option<(&str, i32, &str)> {
    let (mantissa, rest) = split_while(text, |c| c.is_ascii_digit() || c == '.');
    if mantissa.is_empty() {
        return None;
    }
    let Some(after_e) = rest.strip_prefix('e') else { return Some((mantissa, 0, rest)) };
    let (exponent, rest) = split_while(after_e, |c| c.is_ascii_digit() || c == '-' || c == '+');
    Some((mantissa, exponent.parse().ok()?, rest))
}

fn split_while(text: &str, holds: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !holds(c)).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_to_the_bit() {
        let forms = [
            ("2h", 7200.0),
            ("1.5d", 129_600.0),
            ("1y", 31_536_000.0),
            ("2.5e4 years", 7.884e11),
            ("200ms", 0.2),
            ("0.07ms", 7e-5),
            ("1.1e-1ns", 1.1e-10),
            ("3µs", 3e-6),
            ("1h 30m", 5400.0),
            ("1H30M", 5400.0),
            ("-1h 30m", -5400.0),
            ("48:01:02.5", 172_862.5),
        ];
        for (text, seconds) in forms {
            assert_eq!(parse_seconds(text), Ok(seconds), "{text}");
        }
    }

    #[test]
    fn refuses_the_rest_with_the_cause() {
        let faults = [
            ("3 months", "`months` is no unit"),
            ("1h 30", "has no unit"),
            ("1.2.3s", "`1.2.3` is no number"),
            ("1h - 5m", "write a duration"),
            ("10:00", "HH:MM:SS"),
            ("1:60:00", "below 60"),
        ];
        for (text, cause) in faults {
            assert!(parse_seconds(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
