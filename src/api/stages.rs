//! A run that is taken stage by stage.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use super::error::{Error, public};
use super::results::{Options, Results, solve};
use super::stage::Stage;
use crate::analysis::Event;
use crate::model::Model;

/// The stages of a run, as they end. See [`Model::stages`](crate::Model::stages).
///
/// The run has a thread of its own, and keeps at most one stage ahead. Dropping this interrupts it, as Ctrl-C would.
/// If the deck asks for an `accuracy`, the stages are those of the last mesh, and come once that has been solved.
pub struct Stages {
    ended: Receiver<Stage>,
    interrupted: Arc<AtomicBool>,
    /// The thread of the run, until it is joined. Its result then goes to `outcome`.
    thread: Option<JoinHandle<crate::error::Result<Results>>>,
    outcome: Option<crate::error::Result<Results>>,
}

impl Stages {
    pub(super) fn start(model: Arc<Model>, mut options: Options) -> Self {
        let ((sender, ended), interrupted) = (sync_channel(0), options.interrupted.get_or_insert_default().clone());
        let thread = std::thread::spawn(move || {
            // Which mesh is the last is known only at the end, so with an accuracy the stages wait until then.
            let (mut current, mut waiting) = (model.clone(), Vec::new());
            let summary = solve(&model, &options, &mut |event, fetch| {
                match *event {
                    Event::Mesh { model, .. } => (current, waiting) = (model.clone(), Vec::new()),
                    Event::StageEnd { .. } if model.deck.mesh.accuracy.is_some() => waiting.push(fetch()?),
                    // The receiver outlives this thread.
                    Event::StageEnd { index, report, .. } => {
                        _ = sender.send(Stage::new(model.clone(), index, report, fetch()?))
                    }
                    _ => {}
                }
                Ok(())
            })?;
            for (index, (report, snapshot)) in summary.stages.iter().zip(waiting).enumerate() {
                _ = sender.send(Stage::new(current.clone(), index, report, snapshot));
            }
            Ok(Results::new(&model, &summary))
        });
        Self { ended, interrupted, thread: Some(thread), outcome: None }
    }

    /// Solves the stages that are left, and returns the results of the whole run.
    pub fn finish(mut self) -> Result<Results, Error> {
        self.by_ref().for_each(drop);
        self.outcome.take().expect("the run has ended").map_err(public)
    }
}

impl Iterator for Stages {
    type Item = Result<Stage, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Ok(stage) = self.ended.recv() {
            return Some(Ok(stage));
        }
        let outcome = self.thread.take()?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.outcome.insert(outcome).as_ref().err().map(|error| Err(public(error.clone())))
    }
}

impl Drop for Stages {
    fn drop(&mut self) {
        self.interrupted.fetch_or(self.thread.is_some(), Ordering::Relaxed);
        self.ended.iter().for_each(drop);
        self.thread.take().map(JoinHandle::join);
    }
}
