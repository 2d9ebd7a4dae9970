//! Tells whether other tasks have the same output folder, where MPI cannot be asked. Each leaves a mark in it for a moment.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

const MARK: &str = ".slipline-task-";
/// A task that sees no other for this long has the folder to itself.
const PATIENCE: Duration = Duration::from_secs(2);
/// A mark that is older than this was left by a job that was killed.
const STALE: Duration = Duration::from_secs(20);

pub struct Meeting {
    folder: PathBuf,
    task: usize,
}

impl Meeting {
    /// Returns `None` if no other task comes. A folder that cannot be written is left for the run to report.
    pub fn hold(folder: &Path, task: usize) -> Option<Self> {
        let (meeting, started) = (Self { folder: folder.into(), task }, Instant::now());
        fs::create_dir_all(folder).and_then(|()| fs::write(meeting.mark(), "")).ok()?;
        while meeting.others().is_empty() {
            (started.elapsed() < PATIENCE).then(|| sleep(PATIENCE / 100))?;
        }
        Some(meeting)
    }

    fn mark(&self) -> PathBuf {
        self.folder.join(format!("{MARK}{}", self.task))
    }

    fn others(&self) -> Vec<usize> {
        // The ages are by the file system's clock, which need not be this machine's.
        let written = |path: PathBuf| path.metadata().and_then(|file| file.modified()).ok();
        let other = |entry: fs::DirEntry| {
            let task = entry.file_name().to_str()?.strip_prefix(MARK)?.parse().ok()?;
            (task != self.task && written(entry.path())? + STALE > written(self.mark())?).then_some(task)
        };
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(other).collect()
    }

    /// Waits for the tasks that are late, and says whether this is the first of all. The others linger, since a launcher
    /// kills every task once one has failed.
    pub fn adjourn(&self) -> bool {
        sleep(PATIENCE / 2);
        let is_first = self.others().iter().all(|&other| other > self.task);
        sleep(if is_first { PATIENCE / 2 } else { PATIENCE });
        is_first
    }
}

impl Drop for Meeting {
    fn drop(&mut self) {
        _ = fs::remove_file(self.mark());
    }
}
