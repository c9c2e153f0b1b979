//! Cutting a condition's text into tokens.

use super::mistake;
use crate::{Result, Value};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A keyword or a name.
    Word(&'a str),
    /// A name in double quotes.
    Quoted(String),
    /// A number, or a text in single quotes.
    Literal(Value),
    Parameter(&'a str),
    Symbol(&'static str),
    End,
}

/// The longer come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 12] = ["<=", ">=", "<>", "!=", "==", "=", "<", ">", "(", ")", ",", "."];

/// Each token with the byte at which it starts. The last is [`Token::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<(usize, Token<'_>)>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let at = text.len() - rest.len();
        let (token, length) = first_token(rest).map_err(|problem| mistake(text, at, problem))?;
        tokens.push((at, token));
        rest = rest[length..].trim_start();
    }
    tokens.push((text.len(), Token::End));
    Ok(tokens)
}

/// The token that `text` starts with, and its length in bytes.
fn first_token(text: &str) -> Result<(Token<'_>, usize), String> {
    let first = text.chars().next().unwrap_or_default();
    let digits = text.trim_start_matches(['-', '+']);
    if digits.strip_prefix('.').unwrap_or(digits).starts_with(|next: char| next.is_ascii_digit()) {
        return number(text);
    }
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        return Ok((Token::Symbol(symbol), symbol.len()));
    }
    match first {
        '\'' => quoted(text, first).map(|(text, length)| (Token::Literal(text.into()), length)),
        '"' => quoted(text, first).map(|(name, length)| (Token::Quoted(name), length)),
        ':' => match word(&text[1..]) {
            "" => Err("a parameter needs a name, as in :room".into()),
            name => Ok((Token::Parameter(name), 1 + name.len())),
        },
        '‘' | '’' | '“' | '”' | '`' => {
            Err("a text takes plain single quotes, as in 'hall'".into())
        }
        '&' | '|' | '!' => Err("write the words `and`, `or` and `not`".into()),
        _ => match word(text) {
            "" => Err(format!("{first:?} has no meaning here")),
            word => Ok((Token::Word(word), word.len())),
        },
    }
}

fn word(text: &str) -> &str {
    let rest = text.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    &text[..text.len() - rest.len()]
}

fn number(text: &str) -> Result<(Token<'_>, usize), String> {
    // Take all characters that follow without a space, so that `10m` or `2026-01-31` is reported as
    // one mistake.
    let clings = |letter: char| letter.is_ascii_digit() || ".+-eE".contains(letter);
    let length = text.len() - text.trim_start_matches(clings).len();
    let digits = &text[..length + word(&text[length..]).len()];
    let value = if digits.contains(['.', 'e', 'E']) {
        digits.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float)
    } else {
        digits.parse().ok().map(Value::Integer)
    };
    let problem =
        || format!("{digits} is not a number that fits 64 bits; a text or date takes quotes");
    Ok((Token::Literal(value.ok_or_else(problem)?), digits.len()))
}

/// The text between the quotes, in which a doubled quote stands for one, and the token's length in
/// bytes.
fn quoted(text: &str, quote: char) -> Result<(String, usize), String> {
    let (mut content, mut rest) = (String::new(), &text[1..]);
    while let Some((part, after)) = rest.split_once(quote) {
        content.push_str(part);
        let Some(more) = after.strip_prefix(quote) else {
            return Ok((content, text.len() - after.len()));
        };
        content.push(quote);
        rest = more;
    }
    Err("this quote is never closed".into())
}
