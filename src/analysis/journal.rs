//! Keeps the account of an analysis, and passes it on to the observer.

use std::sync::Arc;
use std::time::Instant;

use super::equilibrium::{Equilibrium, Iterations};
use super::loading::Loading;
use super::newton::Problem;
use super::observer::{Event, Observer};
use super::readings;
use super::report::{StageReport, Step};
use super::snapshot::{Origin, Position, Progress, Snapshot};
use super::solution::{Saved, Solution};
use crate::backend::Backend;
use crate::error::Result;
use crate::model::Stage;

pub struct Journal<'a> {
    observer: &'a mut dyn Observer,
    pub progress: Progress,
    pub origin: Arc<Origin>,
    /// While this is set, steps leave no trace outside `progress`.
    pub is_muted: bool,
    /// The progress at the stage's last committed step.
    committed: Option<Progress>,
    /// That step, once it has been fetched from the back end.
    snapshot: Option<Arc<Snapshot>>,
    /// The stage's own solution, while that of a trial which has shown a collapse stands in its place.
    pub before_trial: Option<Saved>,
    /// The seconds spent in the observer.
    pub output: f64,
    /// When time was last booked to a stage, and `output` then.
    clock: (Instant, f64),
}

impl<'a> Journal<'a> {
    /// Opens a journal at the start of an analysis, or at the step that it is `resumed` from.
    pub fn new(observer: &'a mut dyn Observer, resumed: Option<Snapshot>) -> Self {
        let committed = resumed.as_ref().map(|snapshot| snapshot.progress.clone());
        Self {
            observer,
            progress: committed.clone().unwrap_or_default(),
            origin: resumed.as_ref().map(|snapshot| snapshot.origin.clone()).unwrap_or_default(),
            is_muted: false,
            committed,
            snapshot: resumed.map(Arc::new),
            before_trial: None,
            output: 0.0,
            clock: (Instant::now(), 0.0),
        }
    }

    pub fn start_clock(&mut self) {
        self.clock = (Instant::now(), self.output);
    }

    /// Starts the report of the next stage.
    pub fn open_stage(&mut self, stage: &Stage) {
        let stages = &mut self.progress.stages;
        let (number, time) = stages.last().map_or((0, 0.0), |report| (report.last.number, report.last.time));
        stages.push_back_mut(StageReport::new(Step { number, time, stage: stages.len(), ..Step::default() }));
        let before = std::mem::replace(&mut self.progress.position, Position::new(stage.spec.steps));
        if stage.is_sequel {
            self.progress.position.clock = before.clock.carried_on();
        }
        (self.committed, self.snapshot) = (None, None);
    }

    /// Returns the report of the stage that is under way.
    pub fn report(&mut self) -> &mut StageReport {
        let last = self.progress.stages.len() - 1;
        &mut self.progress.stages[last]
    }

    pub fn position(&mut self) -> &mut Position {
        &mut self.progress.position
    }

    /// Takes up the stage from `position`.
    pub fn go_to<B: Backend>(&mut self, problem: &mut Equilibrium<B>, position: Position) {
        problem.closure.account = position.closures;
        self.progress.position = position;
    }

    /// Does `work` that leaves no trace in the journal but its time. Returns its result, and the progress that it made.
    pub fn trial<'p, B: Backend, T>(
        &mut self,
        problem: &mut Equilibrium<'p, B>,
        work: impl FnOnce(&mut Equilibrium<'p, B>, &mut Self) -> Result<T>,
    ) -> Result<(T, Progress)> {
        self.book(problem);
        let (start, origin) = (self.progress.clone(), self.origin.clone());
        (self.report().seconds, self.is_muted) = (0.0, true);
        let result = work(problem, self);
        self.book(problem);
        let (seconds, end) = (self.report().seconds, std::mem::replace(&mut self.progress, start));
        (self.is_muted, self.origin) = (false, origin);
        self.report().seconds += seconds;
        self.go_to(problem, self.progress.position.clone());
        Ok((result?, end))
    }

    /// Books the time since the last call, less output, and the problem's iterations, to the stage. Returns those.
    pub fn book<B: Backend>(&mut self, problem: &mut Equilibrium<B>) -> Iterations {
        let (since, output) = std::mem::replace(&mut self.clock, (Instant::now(), self.output));
        let seconds = since.elapsed().as_secs_f64() - (self.output - output);
        let (iterations, report) = (std::mem::take(&mut problem.iterations), self.report());
        report.seconds += seconds;
        report.newton_iterations += iterations.newton;
        report.linear_iterations += iterations.linear;
        iterations
    }

    /// Commits a converged step at `factor`, takes its readings and reports it. The position must already be after it.
    pub fn commit<B: Backend>(
        &mut self,
        problem: &mut Equilibrium<B>,
        loading: &Loading<B>,
        factor: f64,
    ) -> Result<()> {
        let plastic_points = problem.commit()?;
        // The next stage does not go on from a stage that is aside, so it takes no scale from it.
        if !loading.stage.spec.is_aside() {
            let criterion = &problem.criterion;
            self.progress.reference = self.progress.reference.max(criterion.reference).max(criterion.norms.reactions);
            self.progress.leftover = criterion.norms.local_residual;
        }
        let work = problem.backend.dot(&loading.end, &problem.increment, problem.domain.owned())?;
        let step = Step { factor, residual: problem.relative_residual(), plastic_points, work, ..Step::default() };
        self.record(problem, loading, step)
    }

    /// Reports a step, of which the factor, the residual, the plastic points and the work are `given`.
    /// The time and the flows are those that the report has.
    pub fn record<B: Backend>(
        &mut self,
        problem: &mut Equilibrium<B>,
        loading: &Loading<B>,
        given: Step,
    ) -> Result<()> {
        let Step { factor, residual, plastic_points, work, .. } = given;
        let reading = readings::read(problem, loading.model, loading.index)?;
        let (iterations, report) = (self.book(problem), self.report());
        let step = Step {
            number: report.last.number + 1,
            factor,
            newton_iterations: iterations.newton,
            linear_iterations: iterations.linear,
            residual,
            plastic_points,
            work: report.last.work + work,
            time: report.last.time,
            flows: report.last.flows.clone(),
            ..reading
        };
        let (spec, from) = (&loading.stage.spec, report.last.factor);
        let before = report.driving_forces(spec);
        (report.steps, report.last) = (report.steps + 1, step.clone());
        problem.closure.account.review([from, factor], [&before, &report.driving_forces(spec)]);
        self.progress.position.closures = problem.closure.account;
        self.progress.position.rounding = problem.criterion.rounding;
        if !self.is_muted {
            (self.committed, self.snapshot) = (Some(self.progress.clone()), None);
        }
        self.tell(&Event::Step(&step), &problem.solution)
    }

    /// Passes an event on. The observer may fetch the last committed step, which `solution` must still hold.
    pub fn tell<B: Backend>(&mut self, event: &Event, solution: &Solution<B>) -> Result<()> {
        if self.is_muted {
            return Ok(());
        }
        let started = Instant::now();
        let Self { observer, committed, snapshot, origin, .. } = self;
        let result = observer.observe(event, &mut || fetch(snapshot, committed.as_ref(), origin, solution));
        self.output += started.elapsed().as_secs_f64();
        result
    }

    /// Fetches the last committed step now, since the back end is about to lose it.
    pub fn keep_last_step<B: Backend>(&mut self, solution: &Solution<B>) -> Result<()> {
        fetch(&mut self.snapshot, self.committed.as_ref(), &self.origin, solution).map(|_| ())
    }

    pub fn is_interrupted(&self) -> bool {
        self.observer.is_interrupted()
    }

    /// Returns a function that passes iterations on to the observer, and asks it whether to go on.
    pub fn watch(&mut self) -> impl FnMut(usize, f64) -> Result<bool> {
        |number, residual| {
            self.observer.observe(&Event::Iteration { number, residual }, &mut || Ok(None))?;
            Ok(!self.observer.is_interrupted())
        }
    }
}

/// Returns the last committed step, which is taken from the back end at most once.
fn fetch<B: Backend>(
    snapshot: &mut Option<Arc<Snapshot>>,
    committed: Option<&Progress>,
    origin: &Arc<Origin>,
    solution: &Solution<B>,
) -> Result<Option<Arc<Snapshot>>> {
    if let (None, Some(progress)) = (&snapshot, committed) {
        let (state, increment) = (solution.download()?, solution.backend.download(&solution.last_increment)?);
        *snapshot = Some(Arc::new(Snapshot { progress: progress.clone(), state, increment, origin: origin.clone() }));
    }
    Ok(snapshot.clone())
}
