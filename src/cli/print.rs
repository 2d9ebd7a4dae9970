//! Text for a terminal. A closed pipe is no error, and names from a file never act as control codes.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report};

use crate::error::{Error, Result};

/// A longer line is not quoted in an error.
const QUOTED_LINE: usize = 400;

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// Makes this process print nothing, as every rank but the root does.
pub fn mute(is_muted: bool) {
    IS_MUTED.store(is_muted, Relaxed);
}

fn write(mut stream: impl Write, text: &str) -> std::io::Result<()> {
    if IS_MUTED.load(Relaxed) { Ok(()) } else { stream.write_all(text.as_bytes()) }
}

/// Replaces control characters by spaces of the same length in bytes, so that every offset still holds.
fn sanitise(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_control() && !matches!(c, '\n' | '\t'), " ")
        .replace(|c: char| c.is_control() && !c.is_ascii(), "  ")
}

/// Writes text to standard output unchanged.
pub fn verbatim(text: &str) -> Result<()> {
    match write(std::io::stdout(), text) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::machine(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Prints a line of results on standard output.
pub fn say(text: impl AsRef<str>) -> Result<()> {
    verbatim(&(sanitise(text.as_ref()) + "\n"))
}

/// Prints a line of progress or a warning on standard error.
pub fn note(text: impl AsRef<str>) {
    let _ = write(std::io::stderr(), &(sanitise(text.as_ref()) + "\n"));
}

pub fn warning(text: &str) {
    note(format!("warning: {text}"));
}

/// Prints an error with its remedy, and quotes the line of the deck that it points to.
pub fn error(error: &Error) {
    let is_short = |text: &str, at: usize| {
        text.get(..at).is_some_and(|before| {
            text[before.rfind('\n').map_or(0, |end| end + 1)..]
                .lines()
                .next()
                .is_some_and(|line| line.len() <= QUOTED_LINE)
        })
    };
    let Some(place) =
        error.place.as_ref().filter(|place| !place.span.is_empty() && is_short(&place.source.text, place.span.start))
    else {
        note(format!("error: {error}"));
        return error.remedy.iter().for_each(|remedy| note(format!("  help: {remedy}")));
    };
    let line = place.source.text[place.span.start..].lines().next().map_or(0, str::len);
    let mut diagnostic = MietteDiagnostic::new(sanitise(&error.to_string()))
        .with_label(LabeledSpan::underline((place.span.start, place.span.len().min(line))));
    diagnostic.help = error.remedy.as_deref().map(sanitise);
    let report = Report::new(diagnostic)
        .with_source_code(NamedSource::new(sanitise(&place.source.name), sanitise(&place.source.text)));
    let has_colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let mut theme = if has_colour { GraphicalTheme::unicode() } else { GraphicalTheme::none() };
    theme.characters.error = "error:".into();
    let mut text = String::new();
    let _ = GraphicalReportHandler::new_themed(theme)
        .with_wrap_lines(false)
        .with_context_lines(1)
        .render_report(&mut text, report.as_ref());
    let _ = write(std::io::stderr(), text.trim_start_matches(' '));
}

/// Lays rows out in aligned columns.
pub fn table(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns)
        .map(|k| rows.iter().filter_map(|row| row.get(k)).map(|cell| cell.chars().count()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count()))
            .collect::<String>()
            .trim_end()
            .to_string()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Lays rows out as a Markdown table, with the first row as its heading.
pub fn markdown(rows: &[Vec<String>]) -> String {
    let escape = |cell: &String| {
        cell.chars().fold(String::new(), |mut text, c| {
            text.extend("\\|<>[]*`&".contains(c).then_some('\\').into_iter().chain([if c == '\n' { ' ' } else { c }]));
            text
        })
    };
    let mut lines: Vec<String> =
        rows.iter().map(|row| format!("| {} |", row.iter().map(escape).collect::<Vec<_>>().join(" | "))).collect();
    lines.insert(1, "|---".repeat(rows[0].len()) + "|");
    lines.join("\n")
}

/// Makes a row of a table from any values that print.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(super) use row;
