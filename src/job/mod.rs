//! One whole run: a model, on a back end, into a folder.

mod engine;
pub mod memory;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

pub use engine::{Choice, Engine, Engines};

use crate::analysis::{self, Event, Fetch, Observer, Outcome, Snapshot, Status};
use crate::backend::Backend;
use crate::backend::cpu::Cpu;
use crate::backend::cuda::Cuda;
use crate::error::{Error, Result};
use crate::machine;
use crate::model::Model;
use crate::output::summary::{Hardware, Seconds, Summary, Writing};
use crate::output::{self, Folder, Output};
use crate::profile::{Phase, Profile};

/// A model with everything that is needed to run it.
pub struct Job<'a> {
    pub model: &'a Model,
    pub engine: Engine<'a>,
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
}

impl Observer for Relay<'_, '_, '_> {
    fn observe(&mut self, event: &Event, fetch: Fetch) -> Result<()> {
        (self.listener)(event, fetch)?;
        self.output.as_mut().map_or(Ok(()), |output| output.observe(event, fetch))
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}

/// Solves with no progress or profile.
pub fn run_quietly(
    model: &Model,
    engine: Engine,
    folder: Option<&Path>,
    interrupted: &AtomicBool,
    listener: Listener,
) -> Result<Summary> {
    let (profile, started, warn) = (&Profile::default(), Instant::now(), &|_: &str| {});
    Job { model, engine, folder, resume: false, profile, interrupted, started, warn }.run(listener)
}

impl Job<'_> {
    pub fn run(&self, listener: Listener) -> Result<Summary> {
        self.engine.check_memory(self.model)?;
        let folder = self.folder.map(Folder::open).transpose()?;
        let resumed = folder.as_ref().filter(|_| self.resume).map(|folder| output::read_checkpoint(folder, self.model));
        let (snapshot, record) = resumed.transpose()?.flatten().unzip();
        let earlier: f64 =
            snapshot.iter().flat_map(|snapshot| &snapshot.progress.stages).map(|stage| stage.seconds).sum();
        let summary = std::thread::scope(|scope| {
            let output = folder.as_ref().map(|folder| Output::start(scope, self.model, folder, record)).transpose()?;
            let mut relay = Relay { output, listener, interrupted: self.interrupted };
            let prepared = self.started.elapsed().as_secs_f64();
            let mut outcome = self.solve(snapshot, &mut relay)?;
            let (solved, failure) = (Instant::now(), outcome.failure.take());
            let summarise = |fault: Option<&Error>| {
                let mut summary = self.summarise(outcome, prepared, earlier, fault.or(failure.as_ref()));
                summary.seconds.output += solved.elapsed().as_secs_f64();
                summary
            };
            let summary = match relay.output {
                Some(output) => output.finish(summarise)?,
                None => summarise(None),
            };
            failure.map_or(Ok(summary), Err)
        });
        folder.iter().flat_map(Folder::take_warnings).for_each(|warning| (self.warn)(&warning));
        summary
    }

    fn solve(&self, resume: Option<Snapshot>, observer: &mut (dyn Observer + '_)) -> Result<Outcome> {
        match self.engine {
            Engine::Cpu => analysis::run(&Cpu, self.model, resume, self.profile, observer),
            Engine::Cuda(cuda) => analysis::run(cuda, self.model, resume, self.profile, observer),
        }
    }

    /// Makes the run's summary. `prepared` is the seconds before the solve, and `earlier` those of stepping before a
    /// resume.
    fn summarise(&self, outcome: Outcome, prepared: f64, earlier: f64, fault: Option<&Error>) -> Summary {
        let (phase, read) = (|phase| self.profile.tally(phase).seconds, self.model.read_seconds);
        let cuda = if let Engine::Cuda(cuda) = self.engine { Some(cuda) } else { None };
        Summary {
            status: if fault.is_some() { Status::Interrupted } else { outcome.status() },
            backend: if cuda.is_some() { Cuda::NAME } else { Cpu::NAME },
            hardware: Hardware {
                cpu: machine::processor(),
                threads: rayon::current_num_threads(),
                gpu: cuda.map(|cuda| cuda.name.clone()),
                host_memory: machine::peak_memory(),
                device_memory: cuda.and_then(|cuda| cuda.peak_memory().ok()),
            },
            seconds: Seconds {
                total: self.started.elapsed().as_secs_f64(),
                read,
                setup: (prepared - read).max(0.0) + outcome.setup,
                stepping: outcome.stages.iter().map(|stage| stage.seconds).sum::<f64>() - earlier,
                output: outcome.output,
                stress_update: phase(Phase::StressUpdate),
                assembly: phase(Phase::Assembly),
                preconditioner: phase(Phase::Preconditioner),
                linear_solve: phase(Phase::LinearSolve),
            },
            writing: Writing::default(),
            stages: outcome.stages,
            error: fault.map(Error::to_string),
        }
    }
}
