//! The first ledger of a folder that has none, such as one written by Slipline 0.1.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::ledger::{Mark, Marks};
use super::names::{CHECKPOINT, PREVIOUS, REPORT, RESULTS, RUN_FILES, SUMMARY};
use super::recognise::looks_ours;

/// A run writes its summary and report last. A file that is newer than those by more than this has been edited.
const CLOSING: Duration = Duration::from_secs(10);

/// Returns the files of the run that is in `folder`, if one is, less those that show signs of an edit.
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

/// Makes a first ledger for `folder`.
pub fn marks(folder: &Path) -> Marks {
    // The folder itself may be reached through a link.
    let own = run_in(&folder.join(".")).into_iter().map(|(name, mark)| (name.into(), vec![mark]));
    let earlier = run_in(&folder.join(PREVIOUS)).into_iter();
    own.chain(earlier.map(|(name, mark)| (format!("{PREVIOUS}/{name}"), vec![mark]))).collect()
}
