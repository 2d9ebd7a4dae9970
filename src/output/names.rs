//! The names of a run's files within its folder.

pub const RESULTS: &str = "results.vtkhdf";
pub const CHECKPOINT: &str = "checkpoint.h5";
pub const HISTORY: &str = "history.csv";
pub const LINES: &str = "lines.csv";
pub const STRUCTURES: &str = "structures.csv";
pub const STRUCTURES_GRID: &str = "structures.vtu";
pub const SUMMARY: &str = "summary.json";
pub const REPORT: &str = "report.html";
pub const PREVIOUS: &str = "previous";
/// The checkpoint is moved first, so that it is never found without its results.
pub const RUN_FILES: [&str; 8] = [CHECKPOINT, SUMMARY, REPORT, STRUCTURES, STRUCTURES_GRID, LINES, HISTORY, RESULTS];
