//! Knows a run's files by their looks, in a folder that has no ledger, as those of Slipline 0.1 have none.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use memchr::memmem;

use super::folder::{CHECKPOINT, HISTORY, LINES, PREVIOUS, REPORT, RESULTS, RUN_FILES, SUMMARY};
use super::hdf::SIGNATURE;
use super::ledger::{Mark, Marks};
use super::seal;

/// A run writes its summary and report last. A file that is newer than those by more than this has been edited.
const CLOSING: Duration = Duration::from_secs(10);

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

fn looks_ours(folder: &Path, name: &str) -> bool {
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

/// The files of the run that is in `folder`, if one is, less those that show signs of an edit.
fn run_in(folder: &Path) -> Vec<(&'static str, Mark)> {
    let is_folder = fs::symlink_metadata(folder).is_ok_and(|folder| folder.is_dir());
    if !is_folder || !(looks_ours(folder, RESULTS) || looks_ours(folder, CHECKPOINT)) {
        return Vec::new();
    }
    let date = |name: &str| fs::metadata(folder.join(name)).and_then(|file| file.modified()).ok();
    let names: Vec<&str> = RUN_FILES.into_iter().filter(|name| looks_ours(folder, name)).collect();
    let ended = [SUMMARY, REPORT].into_iter().filter(|name| names.contains(name)).filter_map(date).min();
    let is_later = |name: &str| date(name).zip(ended).is_some_and(|(date, ended)| date > ended + CLOSING);
    let mark = |name| Some((name, Mark::lasting(&folder.join(name)).ok()?));
    names.into_iter().filter(|name| !is_later(name)).filter_map(mark).collect()
}

/// A first ledger for `folder`.
pub fn marks(folder: &Path) -> Marks {
    // The folder itself may be reached through a link.
    let own = run_in(&folder.join(".")).into_iter().map(|(name, mark)| (name.into(), vec![mark]));
    let earlier = run_in(&folder.join(PREVIOUS)).into_iter();
    own.chain(earlier.map(|(name, mark)| (format!("{PREVIOUS}/{name}"), vec![mark]))).collect()
}
