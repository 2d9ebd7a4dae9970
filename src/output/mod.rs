//! The files of a run. They are written on a thread of their own, while the next step is solved.

mod arrays;
pub mod cells;
mod centres;
mod checkpoint;
pub mod fields;
mod folder;
mod hdf;
mod ledger;
mod legacy;
pub mod named;
mod names;
pub mod plot;
mod recognise;
mod record;
mod report;
mod rows;
mod seal;
pub mod summary;
pub mod tables;
mod vtkhdf;
pub mod wording;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Instant;

pub use checkpoint::Checkpoint;
pub use folder::Folder;
use names::{CHECKPOINT, REPORT, SUMMARY};
pub use record::Record;
use summary::{Summary, Writing};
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

/// Reads the checkpoint of `folder`, if it has one.
pub fn read_checkpoint(folder: &Folder, model: &Model) -> Result<Option<Checkpoint>> {
    let path = folder.file(CHECKPOINT);
    path.exists().then(|| checkpoint::read(&path, model)).transpose()
}

/// The solver's handle on the thread that writes the files.
pub struct Output<'scope, 'a> {
    model: &'a Model,
    folder: &'a Folder,
    tasks: SyncSender<Vec<Task>>,
    thread: ScopedJoinHandle<'scope, (Writer<'a>, Result<()>)>,
    /// The time at which the last checkpoint was asked for.
    checkpointed: Option<Instant>,
    /// The length of the last checkpoint's text, which grows with the steps.
    text_bytes: Arc<AtomicUsize>,
}

impl<'scope, 'a> Output<'scope, 'a> {
    pub fn start(
        scope: &'scope Scope<'scope, 'a>,
        model: &'a Model,
        folder: &'a Folder,
        resumed: Option<Record>,
    ) -> Result<Self> {
        let mut writer = Writer::new(model, folder, resumed)?;
        let text_bytes = writer.text_bytes.clone();
        let (tasks, queue) = sync_channel::<Vec<Task>>(1);
        let thread = scope.spawn(move || {
            // The sketch and the first view are made now, while there are no steps to write.
            let started = Instant::now();
            std::sync::LazyLock::force(&writer.sketch);
            writer.spent.report += started.elapsed().as_secs_f64();
            writer.prepare_view();
            let result = queue
                .into_iter()
                .flatten()
                .try_for_each(|task| writer.perform(task))
                .and_then(|()| writer.save_checkpoint());
            let closed = writer.close();
            (writer, result.and(closed))
        });
        Ok(Self { model, folder, tasks, thread, checkpointed: None, text_bytes })
    }

    /// Queues the tasks of one event, as soon as the writer has started on those of the last.
    fn send(&self, tasks: impl IntoIterator<Item = Task>) -> Result<()> {
        // `finish` reports the fault that stopped the thread.
        self.tasks.send(tasks.into_iter().collect()).map_err(|_| Error::machine("the output stopped"))
    }

    /// Takes the folder over from the mesh before, whose files are replaced as this one's come.
    pub fn start_mesh(&self, start: Snapshot) {
        // `finish` reports the fault that stopped the thread.
        _ = self.send([Task::Mesh(Box::new(start))]);
    }

    fn is_checkpoint_due(&mut self) -> bool {
        let (domain, text) = (&self.model.domain, self.text_bytes.load(Ordering::Relaxed));
        let bytes = (120 * domain.points + 32 * domain.unknowns() + TEXT_COST * text) as f64;
        let pause = CHECKPOINT_PAUSE + CHECKPOINT_PACE * bytes;
        let is_due = self.checkpointed.map_or(pause < 0.5, |last| last.elapsed().as_secs_f64() > pause);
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
                    self.send([])?;
                }
                let state = state.map(|snapshot| Task::State(snapshot, wanted));
                self.send([Task::Step(step.clone())].into_iter().chain(state))?;
            }
            Event::StageEnd { index, lines, report } => {
                let is_whole = report.status != Status::Interrupted;
                let state = fetch()?.map(|snapshot| Task::State(snapshot, [fields != Fields::None, false]));
                let end = Task::StageEnd(index, if is_whole { lines.to_vec() } else { Vec::new() });
                self.send(state.into_iter().chain([end]))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Waits for the steps to be written, then writes the summary that `summarise` makes, and the report.
    /// It is told of any fault in writing, and those two are attempted even so. They wait for the last mesh of a run.
    pub fn finish(self, is_last: bool, summarise: impl FnOnce(Option<&Error>) -> Summary) -> Result<Summary> {
        drop(self.tasks);
        let (mut writer, written) = self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let (mut summary, started) = (summarise(written.as_ref().err()), Instant::now());
        if !is_last && written.is_ok() {
            return Ok(Summary { writing: writer.spent, ..summary });
        }
        let closing = writer.take_over().and_then(|()| {
            self.folder.replace(SUMMARY, format!("{:#}\n", summary.to_json(self.model)).as_bytes())?;
            self.folder.replace(REPORT, report::page(self.model, &summary, &writer.record, &writer.sketch).as_bytes())
        });
        summary.writing = Writing { report: writer.spent.report + started.elapsed().as_secs_f64(), ..writer.spent };
        written.and(closing).map(|()| summary)
    }
}
