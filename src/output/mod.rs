//! The files of a run. One process writes them on a thread of their own, while the next step is solved. Of several
//! ranks the root writes them, between steps.

mod arrays;
pub mod cells;
mod centres;
mod checkpoint;
pub mod design;
pub mod fields;
mod folder;
mod funnel;
mod hdf;
mod helper;
mod ledger;
mod legacy;
pub mod named;
mod names;
pub mod picture;
pub mod plot;
mod recognise;
mod record;
pub mod report;
mod rows;
mod seal;
pub mod structures;
pub mod study;
pub mod summary;
pub mod tables;
mod vtkhdf;
pub mod water;
pub mod wording;
mod worker;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::Scope;
use std::time::Instant;

pub use checkpoint::Checkpoint;
pub use folder::Folder;
use names::{CHECKPOINT, REPORT, SUMMARY};
pub use record::Record;
use summary::{Summary, Writing};
use worker::Worker;
use writer::{Task, Writer};

use crate::analysis::{Event, Fetch, Snapshot, Status};
use crate::deck::Fields;
use crate::error::{Error, Result};
use crate::model::Model;

/// The seconds of solving between checkpoints, for each byte of state. It is about twenty times the cost of writing it.
const CHECKPOINT_PACE: f64 = 2e-8;
/// The seconds of solving between checkpoints that pay for the part of the cost that does not follow the size.
const CHECKPOINT_PAUSE: f64 = 0.02;
/// A byte of a checkpoint's text costs as much as this many of its arrays.
const TEXT_COST: usize = 5;

/// Reads the checkpoint of the folder at `path`, if it has one.
pub fn read_checkpoint(path: &Path, model: &Model) -> Result<Option<Checkpoint>> {
    let (path, ranks) = (path.join(CHECKPOINT), model.ranks());
    ranks.together(|| ranks.of_root(|| path.exists()).then(|| checkpoint::read(&path, model)).transpose())
}

/// Says whether a run has left its summary in the folder at `path`.
pub fn has_summary(path: &Path) -> bool {
    path.join(SUMMARY).exists()
}

/// Adds the verdicts of the characteristic run and of its design cases to the files that the former has left.
pub fn add_verdicts(folder: &Folder, model: &Model, summary: &Summary, runs: &[design::Verdict]) -> Result<()> {
    let page = std::fs::read_to_string(folder.file(REPORT)).map_err(|cause| folder.fault(REPORT, cause))?;
    folder.replace(SUMMARY, format!("{:#}\n", summary.to_json(model)).as_bytes())?;
    folder.replace(REPORT, report::with_verdicts(&page, model, runs).as_bytes())
}

/// The solver's handle on the writing of the files. Its methods are collective.
pub struct Output<'scope, 'a> {
    model: &'a Model,
    /// Only the root has this.
    folder: Option<&'a Folder>,
    worker: Worker<'scope, 'a>,
    /// The time at which the last checkpoint was asked for.
    checkpointed: Option<Instant>,
    /// The length of the last checkpoint's text, which grows with the steps.
    text_bytes: Arc<AtomicUsize>,
}

impl<'scope, 'a> Output<'scope, 'a> {
    pub fn start(
        scope: &'scope Scope<'scope, 'a>,
        model: &'a Model,
        folder: Option<&'a Folder>,
        resumed: Option<Record>,
    ) -> Result<Self> {
        let writer = model.ranks().together(|| folder.map(|folder| Writer::new(model, folder, resumed)).transpose())?;
        let text_bytes = writer.as_ref().map(|writer| writer.text_bytes.clone()).unwrap_or_default();
        Ok(Self { model, folder, worker: Worker::start(scope, model, writer), checkpointed: None, text_bytes })
    }

    /// Takes the folder over from the mesh before, whose files are replaced as this one's come.
    pub fn start_mesh(&mut self, start: Snapshot) {
        // `finish` reports any fault.
        _ = self.worker.send([Task::Mesh(Box::new(start))]);
    }

    fn is_checkpoint_due(&mut self) -> bool {
        let (domain, text) = (&self.model.domain, self.text_bytes.load(Ordering::Relaxed));
        let bytes = (120 * domain.whole_points() + 32 * domain.whole_unknowns() + TEXT_COST * text) as f64;
        let pause = CHECKPOINT_PAUSE + CHECKPOINT_PACE * bytes;
        let is_due = self.checkpointed.map_or(pause < 0.5, |last| last.elapsed().as_secs_f64() > pause);
        let is_due = self.model.ranks().of_root(|| is_due);
        if is_due || self.checkpointed.is_none() {
            self.checkpointed = Some(Instant::now());
        }
        is_due
    }

    pub fn observe(&mut self, event: &Event, fetch: Fetch) -> Result<()> {
        let fields = self.model.deck.fields;
        match *event {
            Event::Step(step) => {
                let wanted = [fields == Fields::Steps, self.is_checkpoint_due()];
                let state = if wanted.contains(&true) { fetch()? } else { None };
                if state.is_some() {
                    // This holds the step back until the writer is idle, so that few states take memory at once.
                    self.worker.send([])?;
                }
                let state = state.map(|snapshot| Task::State(snapshot, wanted));
                self.worker.send([Task::Step(step.clone())].into_iter().chain(state))?;
            }
            Event::StageEnd { index, lines, report, pieces } => {
                let is_whole = report.status != Status::Interrupted;
                let state = fetch()?.map(|snapshot| Task::State(snapshot, [fields != Fields::None, false]));
                let end = Task::StageEnd(index, if is_whole { lines.to_vec() } else { Vec::new() });
                let stands = structures::summary::stands(&self.model.stages[index], report.status);
                let members = (is_whole && !self.model.deck.structures.is_empty())
                    .then(|| Task::Structures(index, stands, pieces.to_vec()));
                self.worker.send(state.into_iter().chain([end]).chain(members))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Waits for the steps to be written, then writes the summary that `summarise` makes, and the report.
    /// `summarise` is told of any fault in writing, and both files are attempted even then. Without a fault, they are
    /// written only for the last mesh of a run.
    pub fn finish(self, is_last: bool, summarise: impl FnOnce(Option<&Error>) -> Summary) -> Result<Summary> {
        let (mut writer, written) = self.worker.finish();
        let (mut summary, started) = (summarise(written.as_ref().err()), Instant::now());
        let spent = writer.as_ref().map(|writer| writer.spent).unwrap_or_default();
        if !is_last && written.is_ok() {
            return Ok(Summary { writing: spent, ..summary });
        }
        let closing = self.model.ranks().together(|| {
            let Some((writer, folder)) = writer.as_mut().zip(self.folder) else { return Ok(()) };
            writer.take_over()?;
            folder.replace(SUMMARY, format!("{:#}\n", summary.to_json(self.model)).as_bytes())?;
            folder.replace(REPORT, report::page(self.model, &summary, &writer.record, &writer.sketch).as_bytes())
        });
        summary.writing = Writing { report: spent.report + started.elapsed().as_secs_f64(), ..spent };
        written.and(closing).map(|()| summary)
    }
}
