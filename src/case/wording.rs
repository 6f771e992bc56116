//! Pieces of error messages.

/// The most characters of the user's text that a message repeats.
const MAX_QUOTED: usize = 120;
/// The most names that a message lists.
const MAX_LISTED: usize = 24;

/// `text` as one short line.
pub fn shorten(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let head: String = chars.by_ref().take(MAX_QUOTED).collect();
    if chars.next().is_some() { head + "..." } else { head }
}

/// `text` in backticks.
pub fn quote(text: &str) -> String {
    format!("`{}`", shorten(text))
}

/// A number in few characters, however large or small it is.
pub fn show(number: f64) -> String {
    let text = format!("{number:?}");
    text.strip_suffix(".0").unwrap_or(&text).to_owned()
}

/// The same, to six digits.
pub fn show_briefly(number: f64) -> String {
    show(format!("{number:.5e}").parse().unwrap_or(number))
}

/// "`a`, `b` or `c`".
pub fn alternatives(names: &[&str]) -> String {
    let mut quoted: Vec<_> = names.iter().take(MAX_LISTED).map(|name| quote(name)).collect();
    if names.len() > MAX_LISTED {
        quoted.push(format!("one of {} more", names.len() - MAX_LISTED));
    }
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}

/// The one of `known` that `word` is most like, if it is much like any.
pub fn nearest<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let word = shorten(word).to_lowercase();
    let likeness = |name: &str| {
        let name = shorten(name).to_lowercase();
        // Edit distance finds slips of the finger, and Jaro-Winkler finds abbreviations.
        let by_start = strsim::jaro_winkler(&word, &name);
        strsim::normalized_damerau_levenshtein(&word, &name).max(if by_start > 0.8 { by_start } else { 0.0 })
    };
    let scored = known.iter().rev().map(|&name| (likeness(name), name));
    scored.filter(|(score, _)| *score >= 0.5).max_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, name)| name)
}

/// The cure for a `word` that is not among `known`.
pub fn suggest(word: &str, known: &[&str]) -> String {
    match nearest(word, known) {
        Some(name) => format!("did you mean {}?", quote(name)),
        None => format!("use {}", alternatives(known)),
    }
}
