//! Spans of wall-clock time.

use std::time::Duration;

/// A century: any clock can be moved on by this much.
const MAX_DURATION: Duration = Duration::from_secs(36_525 * 24 * 3600);
/// Keeps `humantime` clear of 2⁶⁴ seconds, where it can panic.
const MAX_DIGITS: usize = 18;

/// Reads a duration such as `90s`, `10m`, `2h`, `0.5s`, `200ms`, `HH:MM:SS` or a number of seconds.
///
/// # Errors
///
/// A message that lists the accepted forms, or says that the duration is longer than a century.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    // In lower case, `10M` is minutes and not months.
    let text = text.trim().to_ascii_lowercase();
    let duration = if let Ok(seconds) = text.parse() {
        Duration::try_from_secs_f64(seconds).ok()
    } else if text.contains(':') {
        clock(&text)
    } else if text.bytes().filter(u8::is_ascii_digit).count() <= MAX_DIGITS {
        humantime::parse_duration(&text).ok()
    } else {
        None
    };
    match duration {
        Some(duration) if duration <= MAX_DURATION => Ok(duration),
        Some(_) => Err("a duration may be at most 100 years".to_owned()),
        None => Err("write a duration like 90s, 30m, 2h or HH:MM:SS".to_owned()),
    }
}

/// `HH:MM:SS`, with any number of hours.
fn clock(text: &str) -> Option<Duration> {
    let parts: Vec<u32> = text.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let [hours, minutes @ 0..60, seconds @ 0..60] = parts[..] else { return None };
    Some(Duration::from_secs(u64::from(hours) * 3600 + u64::from(minutes * 60 + seconds)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form() {
        let forms = [
            ("90s", 90.0),
            ("10m", 600.0),
            ("10M", 600.0),
            ("2h", 7200.0),
            ("1h 30m", 5400.0),
            ("200ms", 0.2),
            ("0.5s", 0.5),
            ("48:01:02", 172_862.0),
            (" 2.5 ", 2.5),
            ("0", 0.0),
        ];
        for (text, seconds) in forms {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs_f64(seconds)), "{text}");
        }
    }

    #[test]
    fn refuses_the_rest() {
        let huge = ["1e300", "101y", "18446744073709551615s 1000ms"];
        for text in ["", "soon", "-1", "-1s", "nan", "inf", "10:00", "1:60:00", "1::"].into_iter().chain(huge)
        {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
