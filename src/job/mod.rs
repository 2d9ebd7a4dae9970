//! One whole run: a model, on a back end, into a folder.

mod adapt;
mod design;
mod engine;
mod estimate;
pub mod memory;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use adapt::{Decision, Next};
pub use design::run_cases;
pub use engine::{Choice, Engine, Engines};

use crate::analysis::{self, Event, Fetch, Observer, Outcome, Snapshot, StageReport, Status};
use crate::backend::Backend;
use crate::backend::cpu::Cpu;
use crate::backend::cuda::Cuda;
use crate::error::{Error, Fault, Result};
use crate::machine;
use crate::model::Model;
use crate::output::summary::{Hardware, Seconds, Summary, Writing};
use crate::output::{self, Checkpoint, Folder, Output, Record};
use crate::profile::{Phase, Profile};
use crate::ranks::Ranks;

/// A model with everything that is needed to run it.
pub struct Job<'a> {
    pub model: &'a Model,
    pub engine: Engine<'a>,
    /// If the mesh is refined, a run on the CPU may move to a GPU of these.
    pub engines: Option<&'a Engines>,
    /// The output folder. With `None`, nothing is written.
    pub folder: Option<&'a Path>,
    pub resume: bool,
    pub profile: &'a Profile,
    pub interrupted: &'a AtomicBool,
    /// The time at which reading the deck began.
    pub started: Instant,
    /// Receives warnings about the folder, such as that a user's file had to be renamed.
    pub warn: &'a dyn Fn(&str),
}

/// The caller's part in a run. It is told each event, and may fetch the last step.
pub type Listener<'a> = &'a mut dyn FnMut(&Event, Fetch) -> Result<()>;

/// An observer that passes each event on to the caller's listener and to the output.
struct Relay<'a, 'scope, 'b> {
    output: Option<Output<'scope, 'b>>,
    listener: Listener<'a>,
    interrupted: &'a AtomicBool,
    ranks: Ranks,
    /// Whether the output has failed, which every rank then knows.
    has_failed: bool,
}

impl Observer for Relay<'_, '_, '_> {
    fn observe(&mut self, event: &Event, fetch: Fetch) -> Result<()> {
        (self.listener)(event, fetch)?;
        self.output
            .as_mut()
            .map_or(Ok(()), |output| output.observe(event, fetch))
            .inspect_err(|_| self.has_failed = true)
    }

    fn is_interrupted(&self) -> bool {
        self.ranks.any(self.interrupted.load(Ordering::Relaxed))
    }
}

/// Solves with no progress or profile.
pub fn run_quietly(
    model: &Model,
    engine: Engine,
    engines: Option<&Engines>,
    folder: Option<&Path>,
    interrupted: &AtomicBool,
    listener: Listener,
) -> Result<Summary> {
    let (profile, started, warn) = (&Profile::default(), Instant::now(), &|_: &str| {});
    Job { model, engine, engines, folder, resume: false, profile, interrupted, started, warn }.run(listener)
}

/// One pass through the stages, on one mesh.
#[derive(Default)]
struct Pass {
    /// The model, if its mesh is a refinement of the deck's, or its element is an older checkpoint's.
    refined: Option<Arc<Model>>,
    start: Option<Snapshot>,
    /// What had been written by then, if the start is a checkpoint's.
    record: Option<Record>,
    /// The summary of this run's pass before.
    before: Option<Summary>,
}

/// Marks a fault of the solve, of which the other ranks know nothing.
fn on_one_rank(error: Error, ranks: Ranks) -> Error {
    if ranks.is_alone() { error } else { Error { fault: Fault::Rank, ..error } }
}

impl<'a> Job<'a> {
    pub fn run(&self, listener: Listener) -> Result<Summary> {
        self.engine.check_memory(self.model)?;
        let ranks = self.model.ranks();
        let folder = ranks.together(|| self.folder.filter(|_| ranks.is_root()).map(Folder::open).transpose())?;
        let summary = self.run_passes(folder.as_ref(), listener);
        folder.iter().flat_map(Folder::take_warnings).for_each(|warning| (self.warn)(&warning));
        summary
    }

    fn run_passes(&self, folder: Option<&Folder>, listener: Listener) -> Result<Summary> {
        let resumed = self.folder.filter(|_| self.resume).map(|path| output::read_checkpoint(path, self.model));
        let mut pass = match resumed.transpose()?.flatten() {
            Some(Checkpoint { model, snapshot, record }) => {
                model.iter().try_for_each(|model| self.engine_for(model)?.check_memory(model))?;
                Pass { refined: model.map(Arc::new), start: Some(snapshot), record: Some(record), before: None }
            }
            None => Pass { start: adapt::start(self.model), ..Pass::default() },
        };
        loop {
            match self.run_pass(pass, folder, listener)? {
                (summary, None) => return Ok(summary),
                (summary, Some((model, start))) => {
                    pass = Pass { refined: Some(model), start: Some(start), record: None, before: Some(summary) };
                }
            }
        }
    }

    fn engine_for(&self, refined: &Model) -> Result<Engine<'a>> {
        self.engines.map_or(Ok(self.engine), |engines| Ok(engines.select(refined)?.0))
    }

    /// Returns the summary so far, with the next pass's model and start if the mesh is to be refined.
    fn run_pass(&self, pass: Pass, folder: Option<&Folder>, listener: Listener) -> Result<(Summary, Option<Next>)> {
        let Pass { refined, start, record, mut before } = pass;
        before.iter_mut().for_each(|summary| summary.refined = None);
        let model = refined.as_deref().unwrap_or(self.model);
        let engine = refined.as_deref().map_or(Ok(self.engine), |model| self.engine_for(model))?;
        let progress = start.as_ref().map(|snapshot| &snapshot.progress);
        let earlier: f64 = progress.iter().flat_map(|progress| &progress.stages).map(|stage| stage.seconds).sum();
        if let Some((model, refinement)) = refined.as_ref().zip(progress.and_then(|own| own.refinement.as_ref())) {
            let (number, before) = (refinement.trials.len() + 1, before.as_ref().map_or(&[][..], |own| &own.stages));
            listener(&Event::Mesh { number, model, before }, &mut || Ok(None))?;
        }
        std::thread::scope(|scope| {
            let mut output = self.folder.map(|_| Output::start(scope, model, folder, record)).transpose()?;
            if let Some((output, start)) = output.as_mut().zip(start.as_ref()).filter(|_| before.is_some()) {
                output.start_mesh(start.clone());
            }
            let ranks = model.ranks();
            let mut relay = Relay { output, listener, interrupted: self.interrupted, ranks, has_failed: false };
            // The count starts here.
            ranks.take_traffic();
            let prepared = self.started.elapsed().as_secs_f64();
            let Outcome { stages, refinement, setup, output, failure } = match engine {
                Engine::Cpu => analysis::run(&Cpu, model, start, self.profile, &mut relay),
                Engine::Cuda(cuda) => analysis::run(cuda, model, start, self.profile, &mut relay),
            }
            .map_err(|error| on_one_rank(error, ranks))?;
            if let Some(error) = failure.as_ref().filter(|_| !ranks.is_alone() && !relay.has_failed) {
                return Err(on_one_rank(error.clone(), ranks));
            }
            let stepping = stages.iter().map(|stage| stage.seconds).sum::<f64>() - earlier;
            let judging = Instant::now();
            let Decision { stages, next, warning } = match refinement.filter(|_| failure.is_none()) {
                Some(refinement) => adapt::decide(self.model, model, refinement, stages, |next| {
                    self.engine_for(next)?.check_memory(next)
                }),
                None => Decision { stages, next: None, warning: None },
            };
            let (spent, solved) = (before.as_ref().map_or(Seconds::default(), |own| own.seconds), Instant::now());
            let setup =
                setup + (prepared - spent.total.max(model.read_seconds)).max(0.0) + (solved - judging).as_secs_f64();
            let summarise = |fault: Option<&Error>| {
                let output = spent.output + output + solved.elapsed().as_secs_f64();
                let seconds =
                    Seconds { setup: spent.setup + setup, stepping: spent.stepping + stepping, output, ..spent };
                let summary = self.summarise(engine, stages, seconds, fault.or(failure.as_ref()));
                Summary { refined: refined.clone(), shortfall: warning, ..summary }
            };
            let summary = match relay.output {
                Some(output) => output.finish(next.is_none(), summarise)?,
                None => summarise(None),
            };
            failure.map_or(Ok((summary, next)), Err)
        })
    }

    /// Makes the summary of a run, which has spent these `seconds` on set-up, stepping and output.
    fn summarise(&self, engine: Engine, stages: Vec<StageReport>, seconds: Seconds, fault: Option<&Error>) -> Summary {
        let phase = |phase| self.profile.tally(phase).seconds;
        let cuda = if let Engine::Cuda(cuda) = engine { Some(cuda) } else { None };
        let ranks = self.model.ranks();
        Summary {
            ranks: ranks.size(),
            traffic: ranks.take_traffic(),
            refined: None,
            shortfall: None,
            design: Vec::new(),
            status: stages.last().filter(|_| fault.is_none()).map_or(Status::Interrupted, |stage| stage.status),
            backend: if cuda.is_some() { Cuda::NAME } else { Cpu::NAME },
            hardware: Hardware {
                cpu: machine::processor(),
                threads: rayon::current_num_threads(),
                gpu: cuda.map(|cuda| cuda.name.clone()),
                host_memory: ranks.largest(machine::peak_memory()),
                device_memory: ranks.largest(cuda.and_then(|cuda| cuda.peak_memory().ok())),
            },
            seconds: Seconds {
                total: self.started.elapsed().as_secs_f64(),
                read: self.model.read_seconds,
                stress_update: phase(Phase::StressUpdate),
                assembly: phase(Phase::Assembly),
                preconditioner: phase(Phase::Preconditioner),
                linear_solve: phase(Phase::LinearSolve),
                ..seconds
            },
            writing: Writing::default(),
            stages,
            error: fault.map(Error::to_string),
        }
    }
}
