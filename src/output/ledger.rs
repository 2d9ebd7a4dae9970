//! The record of what Slipline wrote in a folder, by which it tells its own files from everyone else's.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::recognise;

pub const LEDGER: &str = ".slipline-ledger";
/// The size of the ledger. It is rewritten in place, in one block, so a kill cannot tear it and a full disk cannot
/// refuse it.
const BYTES: usize = 4096;
/// A larger file is known by its size and date alone, since summing it would slow the run.
const SUMMED_BYTES: u64 = 32 << 20;
/// A change that was begun has reached the file within this many nanoseconds.
const CHANGE_TIME: u64 = 60_000_000_000;

/// The fingerprint of a file that Slipline wrote.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    /// The file has this size, and either this date or this checksum.
    Whole { bytes: u64, modified: Option<u64>, xxh3: Option<u64> },
    /// HDF5 was adding to the file, and the run may have been killed then.
    Growing { since: u64 },
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

fn modified(file: &Metadata) -> Option<u64> {
    file.modified().ok().map(nanoseconds)
}

fn checksum(path: &Path) -> io::Result<u64> {
    let mut sum = Xxh3Default::new();
    io::copy(&mut File::open(path)?, &mut sum).map(|_| sum.digest())
}

impl Mark {
    pub fn summed(bytes: u64, xxh3: u64) -> Self {
        Self::Whole { bytes, modified: None, xxh3: Some(xxh3) }
    }

    pub fn growing() -> Self {
        Self::Growing { since: nanoseconds(SystemTime::now()) }
    }

    /// Marks the file as it is now, by its size and date.
    pub fn dated(path: &Path) -> io::Result<Self> {
        let file = fs::metadata(path)?;
        Ok(Self::Whole { bytes: file.len(), modified: modified(&file), xxh3: None })
    }

    /// Marks the file by its size and date, and a small one by its checksum too, so that a copy of the folder is known.
    pub fn lasting(path: &Path) -> io::Result<Self> {
        let file = fs::metadata(path)?;
        let xxh3 = (file.len() <= SUMMED_BYTES).then(|| checksum(path)).transpose()?;
        Ok(Self::Whole { bytes: file.len(), modified: modified(&file), xxh3 })
    }

    fn fits(&self, path: &Path, file: &Metadata) -> bool {
        match *self {
            Self::Whole { bytes, modified: date, xxh3 } => {
                let has_sum = || xxh3.is_some_and(|sum| checksum(path).is_ok_and(|found| found == sum));
                bytes == file.len() && ((date.is_some() && date == modified(file)) || has_sum())
            }
            Self::Growing { since } => {
                modified(file).is_some_and(|date| date.abs_diff(since) < CHANGE_TIME) && recognise::is_results(path)
            }
        }
    }
}

/// The marks that each file may have, by its path in the folder: that before its latest change, and that after.
pub type Marks = BTreeMap<String, Vec<Mark>>;

pub struct Ledger {
    file: File,
    marks: Marks,
}

impl Ledger {
    /// Reads the folder's ledger. Returns `None` if it has none that can be read.
    pub fn read(folder: &Path) -> Option<Marks> {
        let path = folder.join(LEDGER);
        fs::symlink_metadata(&path).ok().filter(|file| file.is_file() && file.len() == BYTES as u64)?;
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub fn open(folder: &Path, marks: Marks) -> io::Result<Self> {
        let path = folder.join(LEDGER);
        let is_new = !path.exists();
        let ledger = Self { file: File::options().write(true).create(true).truncate(false).open(&path)?, marks };
        ledger.write().inspect_err(|_| _ = is_new.then(|| fs::remove_file(&path)))?;
        Ok(ledger)
    }

    fn write(&self) -> io::Result<()> {
        let mut text = serde_json::to_vec(&self.marks).expect("plain data");
        text.resize(text.len().max(BYTES), b' ');
        self.file.write_all_at(&text, 0)
    }

    /// Returns the mark of the file, if it is as we left it. A link is never ours.
    pub fn own(&self, folder: &Path, name: &str) -> Option<Mark> {
        let path = folder.join(name);
        let file = fs::symlink_metadata(&path).ok().filter(Metadata::is_file)?;
        self.marks.get(name)?.iter().rev().find(|mark| mark.fits(&path, &file)).copied()
    }

    pub fn enter(&mut self, name: &str, marks: impl IntoIterator<Item = Mark>) -> io::Result<()> {
        self.marks.insert(name.into(), marks.into_iter().collect());
        self.write()
    }
}
