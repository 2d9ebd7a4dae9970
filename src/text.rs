//! Text as editors save it, and as messages show it.

use std::borrow::Cow;

/// Strips a byte-order mark, turns UTF-16 into UTF-8, and ends with line feeds the lines of a text that has none.
/// Other bytes, binary ones too, pass unchanged.
pub fn normalise(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut text = to_utf8(bytes);
    if !text.contains(&b'\n') {
        text.to_mut().iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    text
}

fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        Cow::Owned(String::from_utf16_lossy(&units).into_bytes())
    };
    match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => Cow::Borrowed(rest),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, 1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, 0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        _ => Cow::Borrowed(bytes),
    }
}

/// Reads UTF-8, or else Latin-1, which older Windows programs write.
pub fn decode(bytes: &[u8]) -> String {
    std::str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect(), String::from)
}

/// A coordinate, perhaps with Fortran's exponent. Beyond 1e30, products of coordinates would overflow.
pub fn coordinate(text: &str) -> Option<f64> {
    text.parse().or_else(|_| text.replace(['d', 'D'], "e").parse()).ok().filter(|value: &f64| value.abs() <= 1e30)
}

/// The start of a user's text, fit for a message.
pub fn excerpt(text: &str) -> String {
    text.chars().take(40).flat_map(|c| if c.is_control() { c.escape_debug().collect() } else { vec![c] }).collect()
}

/// Six significant digits, without trailing zeros.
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
