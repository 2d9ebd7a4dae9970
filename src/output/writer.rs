//! Writes a run's files as its steps arrive.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use super::checkpoint::{self, Record};
use super::fields::View;
use super::folder::{CHECKPOINT, Folder, HISTORY, LINES, RESULTS};
use super::report::{Sketch, drawing};
use super::summary::Writing;
use super::tables;
use super::vtkhdf::Results;
use crate::analysis::{Reading, Snapshot, Step};
use crate::error::{Error, Result};
use crate::model::Model;

pub enum Task {
    Step(Step),
    /// The state of the step just sent, with whether to save its fields and a checkpoint.
    State(Arc<Snapshot>, [bool; 2]),
    /// Follows the state of the stage's last step, if it had one.
    StageEnd(usize, Vec<Vec<Option<Reading>>>),
}

pub struct Writer<'a> {
    model: &'a Model,
    folder: &'a Folder,
    pub record: Record,
    pub spent: Writing,
    pub sketch: LazyLock<Sketch, Box<dyn FnOnce() -> Sketch + Send + 'a>>,
    /// Whether the folder's files are this run's own.
    is_ours: bool,
    history: Option<File>,
    results: Option<Results>,
    /// With the stage that it was made for.
    view: Option<(usize, Arc<View>)>,
    latest: Option<Arc<Snapshot>>,
    /// The step of the checkpoint on disk.
    checkpointed: usize,
}

impl<'a> Writer<'a> {
    /// `resumed` is the record of the checkpoint that the run goes on from.
    pub fn new(model: &'a Model, folder: &'a Folder, resumed: Option<Record>) -> Result<Self> {
        let (is_ours, record) = (resumed.is_some(), resumed.unwrap_or_default());
        let checkpointed = record.steps.len();
        let mut writer = Self {
            model,
            folder,
            record,
            spent: Writing::default(),
            sketch: LazyLock::new(Box::new(|| Sketch::new(&model.domain))),
            is_ours,
            history: None,
            results: None,
            view: None,
            latest: None,
            checkpointed,
        };
        if is_ours {
            // Steps after the checkpoint are solved again, so the files go back to it, by way of copies.
            if writer.record.results.step > 0 {
                let copy = |draft: &_| {
                    let mut results = Results::create(draft, model).map_err(|cause| writer.fault(RESULTS, cause))?;
                    results.adopt(&folder.file(RESULTS), &writer.record.results).map_err(|cause| {
                        Error::machine(format!("cannot carry {} on: {cause}", folder.file(RESULTS).display())).remedy(
                            "free disk space for a copy of it; if it is missing or damaged, run without --resume",
                        )
                    })?;
                    Ok(results)
                };
                writer.results = Some(folder.attempt(RESULTS, copy)?);
                folder.publish(RESULTS)?;
            }
            writer.start_history()?;
        }
        Ok(writer)
    }

    fn fault(&self, name: &str, cause: impl std::fmt::Display) -> Error {
        // HDF5 buries the system's own words in a long trace.
        let cause = cause.to_string();
        let plain = cause.split_once("error message = '").and_then(|(_, rest)| rest.split('\'').next());
        Error::writing(&self.folder.file(name), plain.unwrap_or(&cause))
    }

    /// Sets an earlier run's files aside, now that there is something to take their place.
    pub fn take_over(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.is_ours, true) {
            self.folder.set_aside()?;
            self.start_history()?;
        }
        Ok(())
    }

    fn start_history(&mut self) -> Result<()> {
        let mut table = tables::history_header(self.model);
        self.record.steps.iter().for_each(|step| table.extend(tables::history_row(self.model, step)));
        self.folder.replace(HISTORY, &table)?;
        self.history = Some(
            File::options().append(true).open(self.folder.file(HISTORY)).map_err(|cause| self.fault(HISTORY, cause))?,
        );
        Ok(())
    }

    fn view(&mut self, stage: usize) -> Arc<View> {
        let stages = &self.model.stages;
        self.view.take_if(|(made_for, _)| stages[*made_for].active != stages[stage].active);
        self.view
            .get_or_insert_with(|| (stage, Arc::new(View::new(&self.model.domain, &stages[stage].active))))
            .1
            .clone()
    }

    pub fn perform(&mut self, task: Task) -> Result<()> {
        let started = Instant::now();
        match task {
            Task::Step(step) => {
                self.take_over()?;
                let row = tables::history_row(self.model, &step);
                self.history
                    .as_ref()
                    .expect("taken over")
                    .write_all(&row)
                    .map_err(|cause| self.fault(HISTORY, cause))?;
                self.record.steps.push(step);
            }
            Task::State(snapshot, [fields, checkpoint]) => {
                self.latest = None;
                if fields && snapshot.step().number > self.record.results.step {
                    self.save_fields(&snapshot)?;
                    self.spent.fields += started.elapsed().as_secs_f64();
                }
                self.latest = Some(snapshot);
                if checkpoint {
                    self.save_checkpoint()?;
                }
            }
            Task::StageEnd(index, lines) => {
                if let Some(snapshot) = self.latest.clone().filter(|snapshot| snapshot.step().stage == index) {
                    let view = self.view(index);
                    self.record.drawings.insert(index, drawing(self.model, &self.sketch, &view, &snapshot).into());
                    self.spent.report += started.elapsed().as_secs_f64();
                }
                if !lines.is_empty() {
                    self.take_over()?;
                    self.record.lines.insert(index, lines);
                    self.folder.replace(LINES, &tables::lines(self.model, &self.record))?;
                }
            }
        }
        Ok(())
    }

    fn save_fields(&mut self, snapshot: &Snapshot) -> Result<()> {
        let (view, model) = (self.view(snapshot.step().stage), self.model);
        let results = match self.results.take() {
            Some(mut results) => {
                self.folder.reserve(RESULTS, results.room_for_step(model, snapshot, &view))?;
                if let Err(cause) = results.add_step(model, &view, snapshot) {
                    // Closing the file would record a length that it never reached, and no reader would open it.
                    std::mem::forget(results);
                    return Err(self.fault(RESULTS, cause));
                }
                results
            }
            None => {
                let begin = |draft: &_| {
                    Results::create(draft, model)
                        .and_then(|mut results| results.add_step(model, &view, snapshot).map(|()| results))
                };
                let results =
                    self.folder.attempt(RESULTS, |draft| begin(draft).map_err(|cause| self.fault(RESULTS, cause)))?;
                self.folder.publish(RESULTS)?;
                results
            }
        };
        self.record.results = results.extent().clone();
        self.results = Some(results);
        Ok(())
    }

    /// Saves the latest state, unless it is saved already or steps have come since.
    pub fn save_checkpoint(&mut self) -> Result<()> {
        let (steps, started) = (self.record.steps.len(), Instant::now());
        let Some(snapshot) =
            self.latest.as_ref().filter(|latest| latest.step().number == steps && steps > self.checkpointed)
        else {
            return Ok(());
        };
        self.folder.attempt(CHECKPOINT, |draft| {
            checkpoint::write(draft, self.model, snapshot, &self.record).map_err(|cause| self.fault(CHECKPOINT, cause))
        })?;
        self.checkpointed = steps;
        self.folder.publish(CHECKPOINT)?;
        self.spent.checkpoints += started.elapsed().as_secs_f64();
        Ok(())
    }
}
