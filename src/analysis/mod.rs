//! Takes a model through its stages. It reports through an observer, and never prints.

mod anderson;
mod collapse;
mod compare;
mod continuation;
mod curve;
mod equilibrium;
mod gauge;
mod mechanism;
mod movement;
mod newton;
mod ramp;
mod readings;
mod report;
mod stage;
mod tributary;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use anderson::Anderson;
use continuation::Border;
use equilibrium::Equilibrium;
pub use equilibrium::{assembly_bytes, stress_update_bytes};
pub use report::*;

use crate::backend::{Backend, Body};
use crate::deck::Method;
use crate::error::Result;
use crate::model::{Model, Stage};
use crate::profile::Profile;

/// How a run ended.
pub struct Outcome {
    pub stages: Vec<StageReport>,
    /// Seconds before the first step, and in the observer.
    pub setup: f64,
    pub output: f64,
    /// A machine's fault that stopped the run after it had begun to solve.
    pub failure: Option<crate::error::Error>,
}

impl Outcome {
    pub fn status(&self) -> Status {
        self.stages.last().map_or(Status::Interrupted, |stage| stage.status)
    }
}

struct Run<'a, B: Backend> {
    backend: &'a B,
    model: &'a Model,
    state: Equilibrium<'a, B>,
    anderson: Option<Anderson<B>>,
    /// Made for the first step under control of work.
    border: Option<Border<B::Vector>>,
    /// Since the last reset.
    displacement: B::Vector,
    /// The displacement at the stage's start.
    start: B::Vector,
    /// The increment of the last converged step.
    last: B::Vector,
    /// The load is `path[0]` at a share or factor of 0, and `path[1]` at 1.
    path: [B::Vector; 2],
    /// The stage's prescribed movement, if it has any.
    movement: Option<B::Vector>,
    origin: Arc<Origin>,
    progress: Progress,
    /// The progress at the last converged step, while the back end still holds that step's state.
    converged: Option<Progress>,
    snapshot: Option<Arc<Snapshot>>,
    /// Whether the steps are those of the second search, which the observer is not told of.
    is_comparing: bool,
    observer: &'a RefCell<dyn Observer + 'a>,
    /// Seconds in the observer.
    output: f64,
    /// When time was last booked to the stage, and `output` then.
    clock: (Instant, f64),
}

/// Solves every stage, from the start or from a snapshot.
pub fn run<B: Backend>(
    backend: &B,
    model: &Model,
    resume: Option<Snapshot>,
    profile: &Profile,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let started = Instant::now();
    let observer = RefCell::new(observer);
    let mut run = Run::new(backend, model, profile, &observer)?;
    let resumed = resume.is_some();
    let first = resume.as_ref().map_or(0, |snapshot| snapshot.progress.stages.len() - 1);
    match resume {
        Some(snapshot) => run.restore(snapshot)?,
        None => model.initial.iter().try_for_each(|initial| {
            backend.upload(&initial.stress, &mut run.state.body.state().stress)?;
            backend.upload(&initial.internal, &mut run.state.body.state().internal)
        })?,
    }
    run.configure(&model.stages[first])?;
    let setup = started.elapsed().as_secs_f64();
    let mut failure = None;
    for index in first..model.stages.len() {
        match run.stage(index, index == first, resumed && index == first) {
            Ok(Status::Completed) => continue,
            Ok(_) => {}
            Err(error) => failure = Some(error),
        }
        break;
    }
    Ok(Outcome { stages: run.progress.stages.iter().cloned().collect(), setup, output: run.output, failure })
}

impl<'a, B: Backend> Run<'a, B> {
    fn new(
        backend: &'a B,
        model: &'a Model,
        profile: &'a Profile,
        observer: &'a RefCell<dyn Observer + 'a>,
    ) -> Result<Self> {
        let (settings, len) = (model.deck.solver, model.domain.unknowns());
        Ok(Self {
            backend,
            model,
            state: Equilibrium::new(backend, &model.domain, settings, profile)?,
            anderson: (settings.method == Method::InitialStiffness).then(|| Anderson::new(backend, len)).transpose()?,
            displacement: backend.vector(len)?,
            start: backend.vector(len)?,
            last: backend.vector(len)?,
            path: [backend.vector(len)?, backend.vector(len)?],
            movement: None,
            border: None,
            origin: Arc::default(),
            progress: Progress::default(),
            converged: None,
            snapshot: None,
            is_comparing: false,
            observer,
            output: 0.0,
            clock: (Instant::now(), 0.0),
        })
    }

    fn restore(&mut self, snapshot: Snapshot) -> Result<()> {
        self.upload(&snapshot.ground)?;
        self.backend.upload(&snapshot.increment, &mut self.last)?;
        self.backend.upload(&snapshot.origin.ground.displacement, &mut self.start)?;
        (self.origin, self.progress) = (snapshot.origin.clone(), snapshot.progress.clone());
        (self.converged, self.snapshot) = (Some(snapshot.progress.clone()), Some(Arc::new(snapshot)));
        Ok(())
    }

    fn upload(&mut self, ground: &Ground) -> Result<()> {
        let state = self.state.body.state();
        self.backend.upload(&ground.displacement, &mut self.displacement)?;
        ground
            .history
            .arrays()
            .into_iter()
            .zip(state.arrays_mut())
            .try_for_each(|(from, to)| self.backend.upload(from, to))
    }

    fn download(backend: &B, displacement: &B::Vector, body: &mut B::Body<'a>) -> Result<Ground> {
        let state = body.state();
        Ok(Ground {
            displacement: backend.download(displacement)?,
            history: state.try_map(|array| backend.download(array))?,
        })
    }

    /// The stage that is under way.
    fn current(&self) -> &'a Stage {
        &self.model.stages[self.progress.stages.len() - 1]
    }

    fn report(&mut self) -> &mut StageReport {
        let last = self.progress.stages.len() - 1;
        &mut self.progress.stages[last]
    }

    /// Books the time since the last call, less output, and the iterations, to the stage.
    fn book(&mut self) -> [usize; 2] {
        let (since, output) = std::mem::replace(&mut self.clock, (Instant::now(), self.output));
        let seconds = since.elapsed().as_secs_f64() - (self.output - output);
        let iterations = [&mut self.state.newton_iterations, &mut self.state.linear_iterations].map(std::mem::take);
        let report = self.report();
        report.seconds += seconds;
        report.newton_iterations += iterations[0];
        report.linear_iterations += iterations[1];
        iterations
    }

    fn tell(&mut self, event: &Event) -> Result<()> {
        if self.is_comparing {
            return Ok(());
        }
        let started = Instant::now();
        let observer = self.observer;
        let result = observer.borrow_mut().observe(event, &mut || self.fetch());
        self.output += started.elapsed().as_secs_f64();
        result
    }

    /// The state after the last converged step, which is taken from the back end at most once.
    fn fetch(&mut self) -> Result<Option<Arc<Snapshot>>> {
        if let (None, Some(progress)) = (&self.snapshot, self.converged.clone()) {
            let ground = Self::download(self.backend, &self.displacement, &mut self.state.body)?;
            let (increment, origin) = (self.backend.download(&self.last)?, self.origin.clone());
            self.snapshot = Some(Arc::new(Snapshot { progress, ground, increment, origin }));
        }
        Ok(self.snapshot.clone())
    }

    /// Makes the current increment history. The cursor must already stand after it.
    fn commit(&mut self, factor: f64) -> Result<()> {
        let (backend, stage, state) = (self.backend, self.current(), &mut self.state);
        let plastic_points = state.body.commit(&state.increment)?;
        backend.combine(&mut self.displacement, 1.0, &[(1.0, &state.increment)])?;
        backend.copy(&state.increment, &mut self.last)?;
        // The next stage does not go on from a collapse, so it takes no scale from it.
        if !stage.spec.seeks_collapse() {
            self.progress.reference = self.progress.reference.max(state.reference).max(state.reaction_norm);
            self.progress.leftover = state.local_residual;
        }
        let (residual, work) = (state.relative_residual(), backend.dot(&self.path[1], &self.last)?);
        let before = self.report().last.clone();
        let reading = self.read()?;
        let [newton_iterations, linear_iterations] = self.book();
        let (number, work) = (before.number + 1, before.work + work);
        let step =
            Step { number, factor, newton_iterations, linear_iterations, residual, plastic_points, work, ..reading };
        let report = self.report();
        (report.steps, report.last) = (report.steps + 1, step.clone());
        if !self.is_comparing {
            (self.converged, self.snapshot) = (Some(self.progress.clone()), None);
        }
        self.tell(&Event::Step(&step))
    }
}

/// Passes iterations on to the observer, and asks it whether to go on.
fn watch(observer: &RefCell<dyn Observer + '_>) -> impl FnMut(usize, f64) -> Result<bool> {
    |number, residual| {
        let mut observer = observer.borrow_mut();
        observer.observe(&Event::Iteration { number, residual }, &mut || Ok(None))?;
        Ok(!observer.is_interrupted())
    }
}

#[cfg(test)]
mod accuracy;
