//! Recognises a run's files by their contents.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use memchr::memmem;

use super::hdf::SIGNATURE;
use super::names::{CHECKPOINT, HISTORY, LINES, REPORT, RESULTS, SUMMARY};
use super::seal;

/// Whether an HDF5 file has all of these texts near its start. The library is not asked, since the file may be anything.
fn is_hdf5_with(path: &Path, texts: &[&str]) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(1 << 13).read_to_end(&mut start)).is_ok()
        && (start.starts_with(SIGNATURE) || start.starts_with(seal::HEADING.as_bytes()))
        && texts.iter().all(|text| memmem::find(&start, text.as_bytes()).is_some())
}

pub fn is_results(path: &Path) -> bool {
    is_hdf5_with(path, &["VTKHDF", "Slipline"])
}

/// Whether a table has these first columns, whole rows, and our line ends, which a spreadsheet would change.
fn is_table(text: &[u8], first: &[&str]) -> bool {
    let mut table = csv::Reader::from_reader(text);
    table.headers().is_ok_and(|header| header.iter().take(first.len()).eq(first.iter().copied()))
        && table.byte_records().all(|row| row.is_ok())
        && text.ends_with(b"\n")
        && !text.ends_with(b"\r\n")
}

fn is_summary(text: &[u8]) -> bool {
    serde_json::from_slice(text).is_ok_and(|summary: serde_json::Value| {
        let keys = summary.as_object().into_iter().flat_map(|object| object.keys());
        keys.take(2).eq(["format", "version"])
            && summary["stages"].is_array()
            && format!("{summary:#}\n").as_bytes() == text
    })
}

fn is_report(text: &[u8]) -> bool {
    text.starts_with(b"<!doctype html>\n")
        && text.ends_with(b"</script></body></html>\n")
        && memmem::find(text, b"<footer>Slipline ").is_some()
}

/// Whether the file `name` in `folder` has the form in which Slipline writes it.
pub fn looks_ours(folder: &Path, name: &str) -> bool {
    let path = folder.join(name);
    let text = || fs::read(&path).unwrap_or_default();
    fs::symlink_metadata(&path).is_ok_and(|file| file.is_file())
        && match name {
            RESULTS => is_results(&path),
            CHECKPOINT => is_hdf5_with(&path, &["format", "{\"mesh\":", ",\"deck\":\""]),
            HISTORY => is_table(&text(), &["step", "stage", "factor", "newton_iterations", "linear_iterations"]),
            LINES => is_table(&text(), &["stage", "line", "distance", "x", "y"]),
            SUMMARY => is_summary(&text()),
            REPORT => is_report(&text()),
            _ => false,
        }
}
