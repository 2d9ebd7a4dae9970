//! Writes a run's files as its steps arrive.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use super::arrays::CopyError;
use super::checkpoint::{self, Identity};
use super::fields::View;
use super::folder::Folder;
use super::helper::Call;
use super::names::{CHECKPOINT, HISTORY, LINES, RESULTS};
use super::record::{Lines, Record};
use super::report::{Sketch, drawing};
use super::rows::CsvFile;
use super::structures::Files;
use super::summary::Writing;
use super::vtkhdf::ResultsFile;
use super::{hdf, tables};
use crate::analysis::stations::Piece;
use crate::analysis::{Snapshot, Step};
use crate::error::{Error, Result};
use crate::model::Model;

/// A message from the solver to the writer.
pub enum Task {
    /// The start of a refined mesh. Its checkpoint comes before any other file changes, since the old one needs them.
    Mesh(Box<Snapshot>),
    Step(Step),
    /// The state of the step just sent, with whether to save its fields and whether to save a checkpoint.
    State(Arc<Snapshot>, [bool; 2]),
    /// The end of a stage, with its readings along lines. It follows the state of the stage's last step, if it had one.
    StageEnd(usize, Lines),
    /// The structures at the end of a stage, and whether that stands.
    Structures(usize, bool, Vec<Piece>),
}

pub struct Writer<'a> {
    model: &'a Model,
    folder: &'a Folder,
    pub record: Record,
    pub spent: Writing,
    pub sketch: LazyLock<Sketch, Box<dyn FnOnce() -> Sketch + Send + 'a>>,
    /// The length of the last checkpoint's text.
    pub text_bytes: Arc<AtomicUsize>,
    identity: LazyLock<Identity, Box<dyn FnOnce() -> Identity + Send + 'a>>,
    /// The groups whose reactions the history has.
    held: Vec<&'a str>,
    /// Whether the folder's files are this run's own.
    is_ours: bool,
    history: Option<CsvFile<'a>>,
    lines: Option<CsvFile<'a>>,
    structures: Files<'a>,
    results: Option<ResultsFile>,
    /// The latest view, with the stage that it was made for.
    view: Option<(usize, Arc<View>)>,
    latest: Option<Arc<Snapshot>>,
    /// The step of the checkpoint on disk.
    checkpointed: usize,
}

impl<'a> Writer<'a> {
    /// Makes a writer. `resumed` is the record of the checkpoint that the run goes on from, if there is one.
    pub fn new(model: &'a Model, folder: &'a Folder, resumed: Option<Record>) -> Result<Self> {
        let (is_ours, record) = (resumed.is_some(), resumed.unwrap_or_default());
        let checkpointed = record.steps.len();
        let mut writer = Self {
            model,
            folder,
            record,
            spent: Writing::default(),
            sketch: LazyLock::new(Box::new(|| Sketch::new(model))),
            text_bytes: Arc::default(),
            identity: LazyLock::new(Box::new(|| Identity::new(model))),
            held: tables::held_groups(model),
            is_ours,
            history: None,
            lines: None,
            structures: Files::new(model, folder),
            results: None,
            view: None,
            latest: None,
            checkpointed,
        };
        if is_ours {
            // Steps after the checkpoint are solved again, so the files go back to it, by way of copies.
            let carried = writer.carry_results_on().and_then(|()| writer.start_history());
            let carried = carried.and_then(|()| writer.structures.carry_on(&writer.record.structures));
            if let Err(error) = carried.and_then(|()| writer.carry_lines_on()) {
                _ = writer.close();
                return Err(error);
            }
        }
        Ok(writer)
    }

    fn fault(&self, name: &str, cause: hdf5::Error) -> Error {
        self.folder.fault(name, hdf::plainly(&cause))
    }

    fn carry_results_on(&mut self) -> Result<()> {
        if self.record.results.step == 0 {
            return Ok(());
        }
        let (draft, older) = (self.folder.draft(RESULTS), self.folder.file(RESULTS));
        let no_room = |cause| self.fault(RESULTS, cause).remedy("make room for a copy of it, and resume again");
        let mut results = ResultsFile::create(&draft.path, self.model).map_err(no_room)?;
        results.adopt(&older, &self.record.results).map_err(|failure| match failure {
            CopyError::Writing(cause) => no_room(cause),
            CopyError::Reading(cause) => {
                let cause = hdf::plainly(&cause);
                Error::machine(format!("cannot carry {} on: it is missing or damaged ({cause})", older.display()))
                    .remedy("put back a sound copy of it, or run without --resume to start afresh")
            }
        })?;
        draft.publish()?;
        self.record.results = results.extent().clone();
        self.results = Some(results);
        Ok(())
    }

    /// Takes `lines.csv` back to the start of the stage that is resumed, whose end is reported again.
    fn carry_lines_on(&mut self) -> Result<()> {
        let stage = self.record.steps.last().map_or(0, |step| step.stage);
        self.record.lines.split_off(&stage);
        if stage == 0 || self.model.lines.is_empty() {
            return Ok(());
        }
        let is_remembered = self.record.lines.len() == stage;
        let prefix = self.record.lines_file.filter(|_| !is_remembered);
        let rows = match prefix.map(|prefix| CsvFile::carry_on(self.folder, LINES, prefix)).transpose()?.flatten() {
            Some(rows) => rows,
            None => self.remembered_lines()?,
        };
        if !is_remembered && Some(rows.so_far()) != prefix {
            self.folder.warn(format!(
                "{} was changed or removed, so the new one lacks the first {} stages",
                self.folder.file(LINES).display(),
                stage.saturating_sub(self.record.lines.len())
            ));
        }
        self.lines = Some(rows.publish()?);
        Ok(())
    }

    /// Makes a draft of `lines.csv` with the stages that the record has.
    fn remembered_lines(&self) -> Result<CsvFile<'a>> {
        let mut rows = CsvFile::draft(self.folder, LINES)?;
        rows.append(&tables::lines_header(self.model))?;
        for (&stage, lines) in &self.record.lines {
            rows.append(&tables::lines_rows(self.model, stage, lines))?;
        }
        Ok(rows)
    }

    /// Sets an earlier run's files aside, now that there is something to take their place.
    pub fn take_over(&mut self) -> Result<()> {
        if !self.is_ours {
            self.folder.set_aside()?;
            self.is_ours = true;
            self.start_history()?;
        }
        Ok(())
    }

    fn start_history(&mut self) -> Result<()> {
        let mut table = tables::history_header(self.model, &self.held);
        self.record.steps.iter().for_each(|step| table.extend(tables::history_row(self.model, &self.held, step)));
        let mut rows = CsvFile::draft(self.folder, HISTORY)?;
        rows.append(&table)?;
        self.history = Some(rows.publish()?);
        Ok(())
    }

    /// Makes what holds for the whole run. It is collective.
    pub fn prepare(&mut self) {
        let started = Instant::now();
        LazyLock::force(&self.sketch);
        self.spent.report += started.elapsed().as_secs_f64();
        LazyLock::force(&self.identity);
    }

    /// Makes the view of the stage that the run starts in.
    pub fn prepare_view(&mut self) {
        self.view(self.record.steps.last().map_or(0, |step| step.stage));
    }

    fn view(&mut self, stage: usize) -> Arc<View> {
        let (model, stages) = (self.model, &self.model.stages);
        self.view.take_if(|(made_for, _)| !stages[*made_for].has_ground_of(&stages[stage]));
        let make = || {
            Call::View(stage).announce(model.ranks());
            (stage, Arc::new(View::new(&model.domain, &stages[stage].active)))
        };
        self.view.get_or_insert_with(make).1.clone()
    }

    pub fn perform(&mut self, task: Task) -> Result<()> {
        let started = Instant::now();
        match task {
            Task::Mesh(start) => {
                self.write_checkpoint(&start)?;
                self.is_ours = true;
                self.start_history()?;
            }
            Task::Step(step) => {
                self.take_over()?;
                let row = tables::history_row(self.model, &self.held, &step);
                self.history.as_mut().expect("taken over").append(&row)?;
                self.record.lines_file = self.lines.as_ref().map(CsvFile::so_far);
                self.record.structures.file = self.structures.so_far();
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
                    Call::Drawing.announce(self.model.ranks());
                    self.record.add_drawing(index, drawing(self.model, &self.sketch, &view, &snapshot));
                    self.spent.report += started.elapsed().as_secs_f64();
                }
                if !lines.is_empty() {
                    self.take_over()?;
                    self.save_lines(index, lines)?;
                }
            }
            Task::Structures(index, stands, pieces) => {
                self.take_over()?;
                self.structures.add(index, stands, &pieces, &mut self.record.structures)?;
            }
        }
        Ok(())
    }

    fn save_lines(&mut self, stage: usize, lines: Lines) -> Result<()> {
        let mut rows = self.lines.take().map_or_else(|| self.remembered_lines(), Ok)?;
        rows.append(&tables::lines_rows(self.model, stage, &lines))?;
        self.lines = Some(rows.publish()?);
        self.record.add_lines(stage, lines);
        Ok(())
    }

    fn save_fields(&mut self, snapshot: &Snapshot) -> Result<()> {
        let (view, model, folder) = (self.view(snapshot.step().stage), self.model, self.folder);
        let fault = |cause| folder.fault(RESULTS, hdf::plainly(&cause));
        let results = match &mut self.results {
            Some(results) if results.can_grow_in_view(model, snapshot) => {
                folder.alter(RESULTS, || results.add_step(model, &view, snapshot).map_err(fault))?;
                results
            }
            older => {
                let draft = folder.draft(RESULTS);
                let mut results = ResultsFile::create(&draft.path, model).map_err(fault)?;
                if let Some(older) = older {
                    let copied = results.adopt(&folder.file(RESULTS), older.extent());
                    copied.map_err(|(CopyError::Reading(cause) | CopyError::Writing(cause))| fault(cause))?;
                }
                results.add_step(model, &view, snapshot).map_err(fault)?;
                draft.publish()?;
                older.insert(results)
            }
        };
        self.record.results = results.extent().clone();
        Ok(())
    }

    /// Saves the latest state, unless it is saved already or steps have come since.
    pub fn save_checkpoint(&mut self) -> Result<()> {
        let steps = self.record.steps.len();
        let latest = self.latest.clone().filter(|latest| latest.step().number == steps && steps > self.checkpointed);
        latest.map_or(Ok(()), |snapshot| self.write_checkpoint(&snapshot))
    }

    fn write_checkpoint(&mut self, snapshot: &Snapshot) -> Result<()> {
        let (steps, started) = (self.record.steps.len(), Instant::now());
        let draft = self.folder.draft(CHECKPOINT);
        let text_bytes = checkpoint::write(&draft.path, self.model, &self.identity, snapshot, &self.record);
        self.text_bytes.store(text_bytes.map_err(|cause| self.fault(CHECKPOINT, cause))?, Ordering::Relaxed);
        draft.publish()?;
        self.checkpointed = steps;
        self.spent.checkpoints += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Closes the results, which changes the file once more.
    pub fn close(&mut self) -> Result<()> {
        if let Some(results) = self.results.take() {
            self.folder.alter(RESULTS, || {
                drop(results);
                Ok(())
            })?;
        }
        [RESULTS, CHECKPOINT].iter().filter(|_| self.is_ours).try_for_each(|name| self.folder.settle(name))
    }
}
