//! The stepper that prescribes work, that of the loads or that of distortion, and solves for the factor.
//!
//! At collapse the displacement runs away while the factor stands still, so a step of the factor has no
//! solution but a step of work always has one. With associated flow each iteration minimises a convex energy.

use super::bordered::{Border, Bordered, Control, HIGHEST_FACTOR};
use super::curve::{has_fallen, has_levelled, next_work_step};
use super::equilibrium::Equilibrium;
use super::gauge;
use super::journal::Journal;
use super::loading::Loading;
use super::newton::{self, Convergence, Limits, PATIENCE, Problem};
use super::observer::Event;
use super::refinement::Guide;
use super::snapshot::Position;
use crate::backend::{Backend, Body, Toward};
use crate::error::Result;

const MAX_ITERATIONS: usize = 150;
/// A convex energy keeps falling while the residual stalls, so such an attempt gets these few more iterations.
const GRACE: usize = 15;
/// A stage gives up after this many failed attempts within one of its steps, or in its search for a factor.
pub const MAX_FAILURES: usize = 60;
/// After this many failed attempts, a convex problem turns from the work of distortion to that of the loads.
const MAX_DISTORTION_FAILURES: usize = 10;
/// The first step of a strength reduction is this many times as long by distortion, which idle ground has no part in.
const DISTORTION_LEAD: f64 = 10.0;
const MAX_CUTS: usize = 12;
/// Steps have stalled once they are cut to this fraction of the work so far.
const STALLED: f64 = 0.02;
/// The steps that are tried then, as fractions of the work so far.
const LEAPS: [f64; 5] = [0.5, 2.0, 0.15, 4.0, 1.0];

/// What is asked of one step.
#[derive(Clone, Copy)]
pub struct WorkStep {
    pub control: Control,
    /// The first step of a curve does this many times the gauge's elastic work, or its plastic work so far if that is more.
    pub first: f64,
    /// Whether the step is part of the search for a factor, and not of the way to a stage's loads.
    pub is_search: bool,
    /// Whether steps that have stalled may give way to long ones.
    pub may_leap: bool,
    /// How much more work the stage's full loads may do, if there is a limit.
    pub work_left: Option<f64>,
    /// How much further any node may move, if there is a limit.
    pub displacement_left: Option<f64>,
}

/// Says whether the ground is yielding at a factor that has levelled off. See [`has_levelled`] for the rest.
pub fn is_at_collapse<B: Backend>(problem: &Equilibrium<B>, journal: &mut Journal, level: f64, least: f64) -> bool {
    has_levelled(journal.position(), [level, least], problem.tolerance(), problem.is_symmetric())
        && journal.report().last.plastic_points > 0
}

pub struct WorkControl<B: Backend> {
    /// This is made for the first step, since many runs have none.
    border: Option<Border<B::Vector>>,
}

impl<B: Backend> WorkControl<B> {
    pub fn new() -> Self {
        Self { border: None }
    }

    /// Solves for the next point of the position's curve, and adds it there. Returns its factor. The caller commits.
    pub fn step<'a>(
        &mut self,
        problem: &mut Equilibrium<'a, B>,
        loading: &Loading<'a, B>,
        journal: &mut Journal,
        request: WorkStep,
    ) -> Result<(Convergence, f64)> {
        let WorkStep { control, first, .. } = request;
        problem.closure.account.forget_attempts();
        let vector = || problem.backend.vector(problem.domain.unknowns());
        let border = match &mut self.border {
            Some(border) => border,
            none => none.insert(Border { gauge: vector()?, derivative: vector()?, response: vector()? }),
        };
        let plastic_work = set_gauge(problem, loading, journal.position(), control, border)?;
        let (curve, by_distortion) = (journal.position().curve.clone(), journal.position().by_distortion);
        let [work, start] = curve[curve.len() - 1];
        let local_reference = if control == Control::Load { problem.criterion.local_reference } else { 0.0 };
        let references = (problem.criterion.reference, local_reference);
        // Non-associated flow can make the path turn back. No short step follows that, but a long one lands beyond it.
        let may_leap = request.may_leap && !problem.is_symmetric();
        let (mut leaps, mut has_stalled) = (LEAPS.into_iter(), false);
        let is_first = curve.len() == 1 && journal.position().failures == 0;
        let refinement = journal.progress.refinement.as_ref().filter(|_| is_first && request.is_search);
        let mut guide = refinement.and_then(|own| own.guide(loading.index, loading.is_associated)).cloned();
        for _ in 0..MAX_CUTS {
            // Ground that dilates far more than it shears hardly distorts. The work of the loads always has a solution.
            if by_distortion && problem.is_symmetric() && journal.position().failures >= MAX_DISTORTION_FAILURES {
                journal.position().start_curve(start, false);
                (problem.criterion.reference, problem.criterion.local_reference) = references;
                return self.step(problem, loading, journal, request);
            }
            problem.restart(problem.is_symmetric())?;
            (problem.criterion.reference, problem.criterion.local_reference) = references;
            let (mut unit_work, position) = (predict(problem, border, curve.len() > 1)?, journal.position());
            if position.work_step == 0.0 {
                // Ground that has flowed far is soft, and a step scaled to its elastic work would be lost in it.
                let first = match (by_distortion, control) {
                    (true, Control::Load) => first / start,
                    (true, Control::Strength) => DISTORTION_LEAD * first,
                    (false, _) => first,
                };
                (position.work_step, position.elastic_work) = (first * unit_work.max(plastic_work), unit_work);
            }
            let (cold_step, mut guess) = (position.work_step, None);
            if let Some(guide) = guide.take()
                && let Some(work) = aim_at(problem, border, &guide, cold_step)?
            {
                (unit_work, position.work_step, position.is_guided, guess) = (work, work, true, Some(guide.factor));
            }
            has_stalled |= may_leap && position.work_step < STALLED * work;
            let most = unit_work * longest_move(problem, loading, request)?;
            let step = if has_stalled { leaps.next().unwrap_or(0.0) * work } else { position.work_step }.min(most);
            if step.is_nan() || step <= 0.0 || position.failures >= MAX_FAILURES {
                break;
            }
            problem.backend.zero(&mut problem.increment)?;
            problem.advance(step / unit_work)?;
            let guess = match curve[..] {
                [_] => guess.unwrap_or(start),
                [_, _] if position.is_guided => start,
                // Toward collapse, each doubling of the work gains about half as much as the one before.
                [.., before, _] => start + (start - before[1]).max(0.0) * (step / (work - before[0])).min(1.0) * 0.5,
                _ => start,
            };
            let iterations = problem.iterations.newton;
            let (convergence, factor) = correct(problem, loading, journal, border, control, guess)?;
            let position = journal.position();
            if convergence == Convergence::Failed {
                (position.work_step, position.failures) = (0.25 * step, position.failures + 1);
                if curve.len() == 1 && std::mem::take(&mut position.is_guided) {
                    position.work_step = cold_step;
                }
                let retry = Event::Retry("no equilibrium at this work; quartering the step".into());
                journal.tell(&retry, &problem.solution)?;
                continue;
            }
            if convergence == Convergence::Converged {
                position.hidden_work = 30.0 * problem.criterion.resolution(&border.gauge)? * position.elastic_work;
                position.curve.push([work + step, factor]);
                let next = next_work_step(step, work + step, problem.iterations.newton - iterations);
                // A small mechanism that runs takes all the work, and longer steps would only throw it far.
                position.work_step =
                    if problem.is_symmetric() && has_fallen(&position.curve) { next.min(2.0 * step) } else { next };
            }
            return Ok((convergence, factor));
        }
        Ok((Convergence::Failed, start))
    }
}

/// Sets the forces whose work is prescribed. Returns their work over the plastic strain, if a first step needs it.
fn set_gauge<B: Backend>(
    problem: &Equilibrium<B>,
    loading: &Loading<B>,
    position: &Position,
    control: Control,
    border: &mut Border<B::Vector>,
) -> Result<f64> {
    let (backend, domain, active) = (problem.backend, problem.domain, &loading.stage.active);
    let from = if control == Control::Load { -1.0 } else { 0.0 };
    backend.axpby(&mut border.response, 0.0, &[(1.0, &loading.end), (from, &loading.start)])?;
    problem.body.rotate(&border.response, Toward::Unknowns, &mut border.derivative)?;
    if !position.by_distortion && (control == Control::Load || position.work_step > 0.0) {
        return backend.copy(&border.derivative, &mut border.gauge).map(|()| 0.0);
    }
    let weights = if position.by_distortion { gauge::weights(domain, active) } else { vec![1.0; active.len()] };
    let history = &problem.solution.history;
    let gauge =
        gauge::distortion(domain, &weights, &backend.download(&history.stress)?, &backend.download(&history.plastic)?);
    if position.by_distortion {
        backend.upload(&gauge.forces, &mut border.response)?;
        problem.body.add_slip(history, &weights, &mut border.response)?;
    }
    problem.body.rotate(&border.response, Toward::Unknowns, &mut border.gauge)?;
    Ok(gauge.plastic_work)
}

/// The predictor. It sets the direction to the last increment, or else to the elastic response to the gauge.
/// Returns the work of that direction.
fn predict<B: Backend>(problem: &mut Equilibrium<B>, border: &mut Border<B::Vector>, has_last: bool) -> Result<f64> {
    let backend = problem.backend;
    problem.body.rotate(&problem.solution.last_increment, Toward::Unknowns, &mut problem.direction)?;
    if has_last && backend.dot(&border.gauge, &problem.direction, problem.domain.owned())? > 0.0 {
        problem.recycle_direction()?;
    } else {
        backend.zero(&mut problem.increment)?;
        problem.linearise_elastically()?;
        problem.respond(&border.gauge, 1e-4, &mut border.response)?;
        backend.copy(&border.response, &mut problem.direction)?;
    }
    backend.dot(&border.gauge, &problem.direction, problem.domain.owned())
}

/// Turns the predictor's direction to the state of a `guide`, if that does more than `least` work. Returns that work.
fn aim_at<B: Backend>(
    problem: &mut Equilibrium<B>,
    border: &mut Border<B::Vector>,
    guide: &Guide,
    least: f64,
) -> Result<Option<f64>> {
    let (backend, solution) = (problem.backend, &problem.solution);
    backend.upload(&guide.movement, &mut problem.increment)?;
    backend.axpby(&mut problem.increment, 1.0, &[(-1.0, &solution.displacement), (1.0, &solution.stage_start)])?;
    problem.body.rotate(&problem.increment, Toward::Unknowns, &mut border.response)?;
    let work = backend.dot(&border.gauge, &border.response, problem.domain.owned())?;
    (work > least).then(|| backend.copy(&border.response, &mut problem.direction).map(|()| work)).transpose()
}

/// Returns the multiple of the predictor's direction that would just reach the limits of a `request`.
fn longest_move<B: Backend>(problem: &mut Equilibrium<B>, loading: &Loading<B>, request: WorkStep) -> Result<f64> {
    let (backend, mut longest) = (problem.backend, f64::INFINITY);
    problem.body.rotate(&problem.direction, Toward::Axes, &mut problem.increment)?;
    if let Some(left) = request.work_left {
        longest = left / backend.dot(&loading.end, &problem.increment, problem.domain.owned())?.abs();
    }
    if let Some(left) = request.displacement_left {
        longest =
            longest.min(left / backend.max_norm(&problem.increment, problem.domain.dim(), problem.domain.owned())?);
    }
    Ok(longest)
}

/// The corrector. It solves for the increment and the factor together, at the increment's present work.
fn correct<'a, B: Backend>(
    problem: &mut Equilibrium<'a, B>,
    loading: &Loading<'a, B>,
    journal: &mut Journal,
    border: &mut Border<B::Vector>,
    control: Control,
    guess: f64,
) -> Result<(Convergence, f64)> {
    let stalled = PATIENCE + if problem.is_symmetric() { GRACE } else { 0 };
    let limits = Limits { iterations: MAX_ITERATIONS, stalled, ..Limits::FIXED_LOAD };
    let mut bordered = Bordered::new(problem, loading, border, (control, journal.position().by_distortion), guess)?;
    let convergence = newton::solve(&mut bordered, limits, false, &mut journal.watch())?;
    let factor = bordered.factor;
    if convergence != Convergence::Failed
        || control == Control::Load
        || !(HIGHEST_FACTOR..f64::INFINITY).contains(&factor)
    {
        return Ok((convergence, factor));
    }
    // Only an equilibrium at the highest factor, at whatever work, shows that the ground stands.
    loading.set_strength(problem, HIGHEST_FACTOR)?;
    problem.evaluate()?;
    Ok((newton::solve(problem, Limits::FIXED_LOAD, false, &mut journal.watch())?, HIGHEST_FACTOR))
}
