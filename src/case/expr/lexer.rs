//! Splits an expression into tokens.

use super::SyntaxError;
use super::operator::Binary;
use crate::case::wording::quote;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Number(f64),
    Name,
    Operator(Binary),
    Open,
    Close,
    Comma,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    column: usize,
}

impl Token<'_> {
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { column: self.column, message: message.into() }
    }
}

/// Each symbol's meaning, or the cure for one borrowed from another language. Longer ones come first.
const SYMBOLS: [(&str, Result<Kind, &str>); 21] = [
    ("**", Err("write a power with `^`, not `**`")),
    ("<=", Ok(Kind::Operator(Binary::LessOrEqual))),
    (">=", Ok(Kind::Operator(Binary::GreaterOrEqual))),
    ("==", Ok(Kind::Operator(Binary::Equal))),
    ("!=", Ok(Kind::Operator(Binary::NotEqual))),
    ("&&", Ok(Kind::Operator(Binary::And))),
    ("||", Ok(Kind::Operator(Binary::Or))),
    ("<", Ok(Kind::Operator(Binary::Less))),
    (">", Ok(Kind::Operator(Binary::Greater))),
    ("+", Ok(Kind::Operator(Binary::Add))),
    ("-", Ok(Kind::Operator(Binary::Subtract))),
    ("*", Ok(Kind::Operator(Binary::Multiply))),
    ("/", Ok(Kind::Operator(Binary::Divide))),
    ("^", Ok(Kind::Operator(Binary::Power))),
    ("(", Ok(Kind::Open)),
    (")", Ok(Kind::Close)),
    (",", Ok(Kind::Comma)),
    ("=", Err("compare with `==`, not `=`")),
    ("&", Err("join conditions with `&&`, not `&`")),
    ("|", Err("join conditions with `||`, or write an absolute value as abs(..)")),
    ("?", Err("write a choice as if(condition, a, b)")),
];

/// The tokens of `text`, the last of which is [`Kind::End`].
pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, SyntaxError> {
    let mut tokens = Vec::new();
    let mut rest = text;
    let mut column = 1;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if !first.is_whitespace() {
            let kind;
            (kind, length) = scan(rest, first).map_err(|message| SyntaxError { column, message })?;
            tokens.push(Token { kind, text: &rest[..length], column });
        }
        column += rest[..length].chars().count();
        rest = &rest[length..];
    }
    tokens.push(Token { kind: Kind::End, text: "", column });
    Ok(tokens)
}

/// The kind and the length in bytes of the token that starts `text` with the character `first`.
fn scan(text: &str, first: char) -> Result<(Kind, usize), String> {
    if first.is_ascii_digit() || first == '.' {
        let digits = &text[..number_length(text)];
        return match digits.parse::<f64>() {
            Ok(value) if value.is_finite() => Ok((Kind::Number(value), digits.len())),
            _ => Err(format!("{} is not a finite number", quote(digits))),
        };
    }
    if first.is_alphabetic() {
        return Ok((Kind::Name, run(text, |c| c.is_alphanumeric() || c == '_')));
    }
    match SYMBOLS.iter().find(|(symbol, _)| text.starts_with(symbol)) {
        Some((symbol, kind)) => Ok(((*kind)?, symbol.len())),
        None => {
            Err(format!("{first:?} has no meaning here; the operators are + - * / ^ < <= > >= == != && ||"))
        }
    }
}

fn number_length(text: &str) -> usize {
    let mantissa = run(text, |c| c.is_ascii_digit() || c == '.');
    let Some(exponent) = text[mantissa..].strip_prefix(['e', 'E']) else { return mantissa };
    let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    match run(unsigned, |c| c.is_ascii_digit()) {
        0 => mantissa,
        digits => text.len() - unsigned.len() + digits,
    }
}

/// The length in bytes of the longest start of `text` whose characters all `belong`.
fn run(text: &str, belong: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belong(c)).unwrap_or(text.len())
}
