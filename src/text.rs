//! Text as editors save it, and as messages show it.

use std::borrow::Cow;

use encoding::all::{UTF_8, WINDOWS_1252};
use encoding::{DecoderTrap, Encoding};

/// Reads UTF-8, or UTF-16 with its byte-order mark. A byte that is neither is Latin-1 as Windows writes it, and spoils
/// nothing around it. The lines of a text without line feeds are given them.
pub fn decode(bytes: &[u8]) -> String {
    let latin = DecoderTrap::Call(|_, stray, text| WINDOWS_1252.decode_to(stray, DecoderTrap::Replace, text).is_ok());
    let text = encoding::decode(bytes, latin, UTF_8).0.expect("every byte has a character");
    if text.contains('\n') { text } else { text.replace('\r', "\n") }
}

/// Parses a coordinate, perhaps with Fortran's exponent. Beyond 1e30, products of coordinates would overflow.
pub fn coordinate(text: &str) -> Option<f64> {
    text.parse().or_else(|_| text.replace(['d', 'D'], "e").parse()).ok().filter(|value: &f64| value.abs() <= 1e30)
}

/// Says whether a line of a table is a comment.
pub fn is_comment(line: &str) -> bool {
    ["#", "//", "%", "!"].iter().any(|mark| line.trim_start().starts_with(mark))
}

/// Returns a line's fields, without the empty ones at its end.
pub fn split(line: &str, delimiter: char) -> Vec<Cow<'_, str>> {
    let line = line.split_once(" #").filter(|_| !line.contains('"')).map_or(line, |(before, _)| before);
    let mut fields: Vec<Cow<str>> = if line.contains('"') {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).delimiter(delimiter as u8).buffer_capacity(256);
        let record = builder.from_reader(line.as_bytes()).into_records().next().and_then(|record| record.ok());
        record.iter().flatten().map(|field| field.trim().trim_matches('"').to_string().into()).collect()
    } else {
        line.split(|c: char| c == delimiter || (delimiter == ' ' && c == '\t')).map(|own| own.trim().into()).collect()
    };
    fields.retain(|field| delimiter != ' ' || !field.is_empty());
    fields.truncate(fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1));
    fields
}

/// Removes the control characters that HTML and XML forbid.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r'), "")
}

/// The start of a user's text, fit for a message.
pub fn excerpt(text: &str) -> String {
    text.chars().take(40).flat_map(|c| if c.is_control() { c.escape_debug().collect() } else { vec![c] }).collect()
}

/// The text, less its middle if it has over `most` characters.
pub fn abridged(text: &str, most: usize) -> String {
    match (text.char_indices().nth(most / 2), text.char_indices().nth_back(most / 2 - 1)) {
        (Some((head, _)), Some((tail, _))) if head < tail => format!("{}…{}", &text[..head], &text[tail..]),
        _ => text.into(),
    }
}

/// Formats a number to six significant digits, without trailing zeros.
pub fn show(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if rounded == 0.0 {
        "0".into()
    } else if (1e-3..1e7).contains(&rounded.abs()) {
        format!("{rounded}")
    } else {
        format!("{rounded:e}")
    }
}

pub fn show_point(point: &[f64]) -> String {
    format!("({})", point.iter().map(|&x| show(x)).collect::<Vec<_>>().join(", "))
}

/// Formats a coordinate with four decimals however far the origin is, so that it can be found on a survey grid.
pub fn show_coordinate(x: f64) -> String {
    if (100.0..1e11).contains(&x.abs()) { ((x * 1e4).round() / 1e4).to_string() } else { show(x) }
}

pub fn show_place(point: &[f64]) -> String {
    format!("({})", point.iter().map(|&x| show_coordinate(x)).collect::<Vec<_>>().join(", "))
}

/// Rounds to twelve significant digits, which drops the error of a few operations.
pub fn to_twelve_digits(value: f64) -> f64 {
    format!("{value:.11e}").parse().unwrap_or(value)
}

/// Returns the least of 1, 2 and 5 times a power of ten that is not below `least`.
pub fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0)
}
