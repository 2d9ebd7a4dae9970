//! The output folder: one run at a time, and no result lost to a rerun.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub const RESULTS: &str = "results.vtkhdf";
pub const CHECKPOINT: &str = "checkpoint.h5";
pub const HISTORY: &str = "history.csv";
pub const LINES: &str = "lines.csv";
pub const SUMMARY: &str = "summary.json";
pub const REPORT: &str = "report.html";
const PREVIOUS: &str = "previous";

pub struct Folder {
    path: PathBuf,
    /// The system drops the lock with the process.
    _lock: File,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || File::options().create(true).append(true).open(path.join(".lock"));
        let lock = fs::create_dir_all(path).and_then(|()| open()).map_err(|cause| Error::writing(path, cause))?;
        // Some network file systems have no locks; a run there goes on without one.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::machine(format!("another run is writing to {}", path.display()))
                .remedy("wait for it to end, or choose another folder with --output"));
        }
        tempfile::tempfile_in(path).map_err(|cause| Error::writing(path, cause))?;
        Ok(Self { path: path.into(), _lock: lock })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Where a file is written before it takes its name.
    pub fn draft(&self, name: &str) -> PathBuf {
        self.path.join(format!(".{name}.new"))
    }

    /// A viewer that holds the old file keeps it whole, since it is replaced and never truncated.
    pub fn publish(&self, name: &str) -> Result<()> {
        fs::rename(self.draft(name), self.file(name)).map_err(|cause| Error::writing(&self.file(name), cause))
    }

    /// Claims `bytes` of disk at the end of a file, so that a full disk is met before the file is changed.
    pub fn reserve(&self, name: &str, bytes: u64) -> Result<()> {
        use rustix::io::Errno;
        let path = self.file(name);
        let file = File::options().write(true).open(&path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (end, file) = file.map_err(|cause| Error::writing(&path, cause))?;
        match rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), end, bytes) {
            Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(Error::writing(&path, full)),
            // A file system that cannot reserve is written without.
            _ => Ok(()),
        }
    }

    /// Writes a whole file, or leaves the old one.
    pub fn replace(&self, name: &str, contents: &[u8]) -> Result<()> {
        self.attempt(name, |draft| {
            fs::write(draft, contents).map_err(|cause| Error::writing(&self.file(name), cause))
        })?;
        self.publish(name)
    }

    /// Lets `write` make the draft of a file, and clears it away if that fails.
    pub fn attempt<T>(&self, name: &str, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        write(&self.draft(name)).inspect_err(|_| _ = fs::remove_file(self.draft(name)))
    }

    /// Moves the files of an earlier run to `previous/`. A run that saved no step displaces none that did.
    pub fn set_aside(&self) -> Result<()> {
        let previous = self.file(PREVIOUS);
        let names = [CHECKPOINT, SUMMARY, REPORT, LINES, HISTORY, RESULTS];
        let has_steps = self.file(RESULTS).exists() || self.file(CHECKPOINT).exists();
        let if_there = |result: std::io::Result<()>| {
            result.or_else(|cause| if cause.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
        };
        let shift = || {
            if !has_steps {
                return names.iter().try_for_each(|name| if_there(fs::remove_file(self.file(name))));
            }
            fs::create_dir_all(&previous)?;
            names.iter().try_for_each(|name| if_there(fs::remove_file(previous.join(name))))?;
            names.iter().try_for_each(|name| if_there(fs::rename(self.file(name), previous.join(name))))
        };
        shift().map_err(|cause| Error::writing(&previous, cause))
    }
}
