//! What a run remembers of its files: enough for its report, and for a resumed run to carry them on.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::rows::Prefix;
use super::structures::StructureRecord;
use super::vtkhdf::Extent;
use crate::analysis::{Reading, Step};

/// The most bytes of drawings that are remembered for the report.
const PICTURE_BYTES: usize = 9_000_000;
/// With more stages than this, only the last ones get a section of the report.
pub const MAX_SECTIONS: usize = 100;
/// The most readings along lines that are remembered. Earlier ones are in `lines.csv` alone.
const MAX_READINGS: usize = 10_000;

/// The readings along each line at the end of one stage.
pub type Lines = Vec<Vec<Option<Reading>>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub steps: Vec<Step>,
    /// The readings along the lines, for each of the latest stages.
    pub lines: BTreeMap<usize, Lines>,
    /// The length and checksum of `lines.csv` at the latest step.
    #[serde(default)]
    pub lines_file: Option<Prefix>,
    /// The drawing of each stage's last step, as far back as the report can show them.
    pub drawings: BTreeMap<usize, Arc<str>>,
    pub results: Extent,
    #[serde(default)]
    pub structures: StructureRecord,
}

impl Record {
    pub fn add_lines(&mut self, stage: usize, lines: Lines) {
        // Every stage has as many readings.
        let kept = MAX_READINGS / lines.iter().map(Vec::len).sum::<usize>().max(1);
        self.lines.insert(stage, lines);
        while self.lines.len() > kept.max(1) {
            self.lines.pop_first();
        }
    }

    pub fn add_drawing(&mut self, stage: usize, drawing: String) {
        self.drawings.insert(stage, drawing.into());
        let mut bytes: usize = self.drawings.values().map(|drawing| drawing.len()).sum();
        while self.drawings.len() > MAX_SECTIONS || (bytes > PICTURE_BYTES && self.drawings.len() > 1) {
            bytes -= self.drawings.pop_first().map_or(0, |(_, drawing)| drawing.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_thousand_stages_leave_only_the_latest_drawings_and_readings() {
        let mut record = Record::default();
        for stage in 0..10_000 {
            record.add_drawing(stage, "small".into());
            record.add_lines(stage, vec![vec![None; 100]; 2]);
        }
        assert!(record.drawings.keys().copied().eq(9900..10_000));
        assert!(record.lines.keys().copied().eq(9950..10_000));
        (10_000..10_020).for_each(|stage| record.add_drawing(stage, "x".repeat(2_000_000)));
        assert!(record.drawings.keys().copied().eq(10_016..10_020));
    }
}
