//! The stepper that carries the ground along the path of loads, in equal steps that are cut when one fails.

use super::anderson::Anderson;
use super::bend;
use super::bordered::Control;
use super::bounds;
use super::curve::LEVEL;
use super::equilibrium::Equilibrium;
use super::journal::Journal;
use super::loading::Loading;
use super::newton::{self, Convergence, Limits, PATIENCE, Problem};
use super::observer::Event;
use super::report::Status;
use super::snapshot::Position;
use super::work_control::{MAX_FAILURES, WorkControl, WorkStep, is_at_collapse};
use crate::backend::Backend;
use crate::deck::{Kind, Method};
use crate::error::Result;
use crate::model::Model;
use crate::text::show;

/// Below this fraction of a whole step, cutting has failed.
const SHORTEST: f64 = 1e-4;
/// Below this fraction of a whole step, the ground is asked by control of work whether it can carry more.
const SUSPECT: f64 = 0.3;
/// Where a bold first iteration could start a shear band, the regularisation follows the residual up to this one.
const CAUTIOUS: f64 = 0.1;
/// Ground flows widely once this fraction of its points yield.
const WIDE_FLOW: f64 = 0.3;
/// Each attempt has a number of further steps that it takes in, whether it extrapolates, and its most iterations.
/// An elastic start does not amplify the last step's unevenness, and a longer step smooths it away.
const QUICK_ATTEMPTS: [(f64, bool, usize); 4] = [(0.0, true, 10), (0.0, false, 12), (1.0, false, 20), (3.0, false, 20)];
/// Before the ground flows widely this is the only quick attempt, and it is dropped once it has failed.
const EARLY_ATTEMPT: (f64, bool, usize) = (0.0, true, 16);
/// After this many failed attempts within a step, associated flow is asked whether the step can be taken at all.
const DOUBTFUL: usize = 8;
/// A step of work that passes its goal, and finds no equilibrium there, is aimed at it again this many times.
const MAX_AIMS: usize = 3;
/// Strength reduction looks for no factor below this.
pub const LOWEST_FACTOR: f64 = 0.01;

pub struct LoadControl<B: Backend> {
    /// This takes the place of Newton's method, if the deck asks for the initial stiffness.
    anderson: Option<Anderson<B>>,
    /// This takes over where steps of the load keep failing.
    pub by_work: WorkControl<B>,
}

impl<B: Backend> LoadControl<B> {
    pub fn new(backend: &B, model: &Model) -> Result<Self> {
        let is_wanted = model.deck.solver.method == Method::InitialStiffness;
        let anderson = is_wanted.then(|| Anderson::new(backend, model.domain.unknowns())).transpose()?;
        Ok(Self { anderson, by_work: WorkControl::new() })
    }

    /// Steps from the position to the end of the path. Each step is reported at `scale` times its load factor.
    /// A strength reduction that finds no equilibrium strengthens the ground, and does not cut the step.
    pub fn follow_path<'a>(
        &mut self,
        problem: &mut Equilibrium<'a, B>,
        loading: &Loading<'a, B>,
        journal: &mut Journal,
        scale: f64,
    ) -> Result<Status> {
        let spec = &loading.stage.spec;
        let steps = journal.position().steps(spec.steps) as f64;
        let (whole, reduces) = (1.0 / steps, spec.kind == Kind::StrengthReduction);
        while journal.position().load_factor < 1.0 {
            let from = journal.position().clone();
            let goal = ((from.load_factor.max(from.last_goal) / whole + 1e-9).floor() + 1.0) / steps;
            let reported = |factor: f64| if reduces { from.reduction } else { scale * factor };
            if journal.is_interrupted() {
                return Ok(Status::Interrupted);
            }
            if is_at_collapse(problem, journal, LEVEL, 0.1) {
                return Ok(Status::Collapsed);
            }
            let may_bound =
                problem.is_non_associated() && !(spec.seeks_collapse() || loading.stage.is_moved || journal.is_muted);
            if may_bound && from.failures >= DOUBTFUL && !from.is_bounded {
                journal.position().is_bounded = true;
                if let status @ (Status::Collapsed | Status::Interrupted) =
                    bounds::associate(self, problem, loading, journal)?
                {
                    return Ok(status);
                }
            }
            if !from.curve.is_empty() {
                match self.step_by_work(problem, loading, journal, goal)? {
                    (Convergence::Converged, factor) => journal.commit(problem, loading, reported(factor))?,
                    (Convergence::Interrupted, _) => return Ok(Status::Interrupted),
                    (Convergence::Failed, _) => {
                        let position = journal.position();
                        (position.curve, position.work_has_failed) = (Vec::new(), true);
                    }
                }
                continue;
            }
            let follows_path = loading.stage.follows_path && !loading.is_associated;
            let is_first = follows_path && from.last_load_step == 0.0;
            let reach = from.load_factor + if is_first { from.load_step.min(bend::FIRST) } else { from.load_step };
            let next = if reach > goal - 1e-6 * whole { goal } else { reach };
            let tolerance = problem.criterion.tolerance;
            if follows_path && next < goal && from.failures == 0 {
                problem.criterion.tolerance = tolerance.max(bend::TOLERANCE.min(100.0 * tolerance));
            }
            let attempt = self.step_by_load(problem, loading, journal, next);
            problem.criterion.tolerance = tolerance;
            let (convergence, target) = attempt?;
            let step = target - from.load_factor;
            let is_judged = follows_path && convergence == Convergence::Converged;
            let suited =
                if is_judged { bend::suited_step(problem, step, from.last_load_step)? } else { 2.0 * from.load_step };
            let position = journal.position();
            let retry = match convergence {
                Convergence::Interrupted => return Ok(Status::Interrupted),
                Convergence::Converged if is_judged && suited < 0.5 * step => {
                    position.load_step = suited;
                    "the path of strain bends; shortening the step".into()
                }
                Convergence::Converged => {
                    (position.load_factor, position.last_load_step) = (target, step);
                    position.load_step = whole.min(suited);
                    if target >= goal {
                        (position.last_goal, position.failures) = (target, 0);
                    }
                    journal.commit(problem, loading, reported(target))?;
                    continue;
                }
                Convergence::Failed if reduces && from.reduction > LOWEST_FACTOR => {
                    let reduction = (from.reduction * from.reduction.clamp(0.4, 0.8)).max(LOWEST_FACTOR);
                    (position.reduction, position.last_load_step) = (reduction, 0.0);
                    loading.set_strength(problem, reduction)?;
                    format!("no equilibrium yet; trying from a factor of {}", show(reduction))
                }
                Convergence::Failed if step < SHORTEST * whole || from.failures >= MAX_FAILURES => {
                    return Ok(Status::NotConverged);
                }
                Convergence::Failed => {
                    (position.load_step, position.failures) = (0.5 * step, from.failures + 1);
                    // The work of distortion needs a stress to start from.
                    let (by_distortion, has_stress) = (loading.stage.changes_weight, from.load_factor > 0.0);
                    let is_ready = !by_distortion || has_stress || step < 0.01 * whole;
                    let by_work =
                        loading.movement.is_none() && !from.work_has_failed && 0.5 * step < SUSPECT * whole && is_ready;
                    if by_work {
                        position.start_curve(from.load_factor, by_distortion && has_stress);
                    }
                    let how = if by_work { "prescribing the work instead" } else { "halving the step" };
                    format!("no equilibrium at {} of the load; {how}", show(target))
                }
            };
            journal.tell(&Event::Retry(retry), &problem.solution)?;
        }
        Ok(Status::Completed)
    }

    /// Solves for the step to the load factor `next`, and returns the one that it aimed at in the end. The caller commits.
    ///
    /// Ground that flows widely without associated dilation has many equilibria. A slow iteration strays to one with a
    /// shear band, which follows the mesh. So under a prescribed movement the iteration starts cautiously, and quick ones are tried first.
    fn step_by_load(
        &mut self,
        problem: &mut Equilibrium<B>,
        loading: &Loading<B>,
        journal: &mut Journal,
        next: f64,
    ) -> Result<(Convergence, f64)> {
        let Position { load_factor: from, last_load_step: last_step, is_rough, .. } = *journal.position();
        let (whole, report) = (1.0 / journal.position().steps(loading.stage.spec.steps) as f64, journal.report());
        let flows_widely = report.last.plastic_points as f64 > WIDE_FLOW * problem.domain.whole_points() as f64;
        let may_band = loading.movement.is_some() && !problem.is_symmetric();
        let is_smooth = may_band && report.unstable_from.is_none() && self.anderson.is_none();
        let quick: &[_] = match (is_smooth, flows_widely) {
            // A stage that has needed a closure has left its smooth path already.
            (true, true) if !problem.closure.account.has_been_slow() => &QUICK_ATTEMPTS,
            (true, false) if !is_rough => &[EARLY_ATTEMPT],
            _ => &[],
        };
        let limits = match (may_band, loading.movement.is_some() && problem.is_damped()) {
            (true, _) => Limits { damped_residual: CAUTIOUS, ..Limits::FIXED_LOAD },
            // A convex problem has a solution at any movement, so a slow iteration is no sign of collapse.
            (_, true) => Limits { iterations: 200, stalled: 2 * PATIENCE, ..Limits::FIXED_LOAD },
            _ => Limits::FIXED_LOAD,
        };
        let mut attempt = |journal: &mut Journal, target: f64, extrapolates: bool, quick_iterations: Option<usize>| {
            let limits = Limits { iterations: quick_iterations.unwrap_or(limits.iterations), ..limits };
            // The last increment carries the prescribed movement with it.
            let ratio = if extrapolates && last_step > 0.0 { (target - from) / last_step } else { 0.0 };
            problem.backend.axpby(&mut problem.increment, 0.0, &[(ratio, &problem.solution.last_increment)])?;
            let moved = if ratio > 0.0 { 0.0 } else { target - from };
            problem.is_quick = quick_iterations.is_some();
            let convergence = self.solve_at(problem, loading, journal, target, moved, limits);
            problem.is_quick = false;
            convergence
        };
        for &(skipped, extrapolates, iterations) in quick {
            let target = Some(next + skipped * whole).filter(|&target| target < 1.0 - 1e-9).unwrap_or(1.0);
            match attempt(journal, target, extrapolates, Some(iterations))? {
                Convergence::Failed => journal.position().is_rough = true,
                convergence => return Ok((convergence, target)),
            }
        }
        if is_smooth && flows_widely {
            journal.report().unstable_from = Some(from);
        }
        Ok((attempt(journal, next, true, None)?, next))
    }

    /// Solves at a load `factor` from the present increment, after adding `moved` times the prescribed movement to it.
    pub fn solve_at(
        &mut self,
        problem: &mut Equilibrium<B>,
        loading: &Loading<B>,
        journal: &mut Journal,
        factor: f64,
        moved: f64,
        limits: Limits,
    ) -> Result<Convergence> {
        loading.aim_at(problem, &journal.progress, factor)?;
        problem.restart(false)?;
        if let Some(movement) = loading.movement.as_ref().filter(|_| moved > 0.0) {
            // An elastic solve spreads the movement, which would otherwise all fall on one layer of cells.
            problem.backend.axpby(&mut problem.increment, 1.0, &[(moved, movement)])?;
            problem.linearise_elastically()?;
            // A movement that strains nothing leaves no force to measure against.
            let criterion = &mut problem.criterion;
            criterion.reference = criterion.reference.max(1e-6 * criterion.norms.residual);
            criterion.local_reference = criterion.local_reference.max(1e-6 * criterion.norms.local_residual);
            problem.solve_for_direction(1e-4)?;
            problem.advance(1.0)?;
        }
        if let Some(anderson) = &mut self.anderson {
            return anderson.solve(problem, &mut journal.watch());
        }
        problem.evaluate()?;
        newton::solve(problem, limits, factor == 1.0, &mut journal.watch())
    }

    /// Takes one step under control of work, and returns its load factor. The caller commits.
    /// If the step passes `goal`, it ends there instead, under control of load.
    fn step_by_work<'a>(
        &mut self,
        problem: &mut Equilibrium<'a, B>,
        loading: &Loading<'a, B>,
        journal: &mut Journal,
        goal: f64,
    ) -> Result<(Convergence, f64)> {
        let (from, first) = (journal.position().load_factor, journal.position().load_step);
        let mut aims = 0;
        let (convergence, reached) = loop {
            loading.aim_at(problem, &journal.progress, goal)?;
            // A load stage leaps only once associated flow has failed to show a collapse, and not while it aims at its goal.
            let may_leap = journal.position().is_bounded && aims == 0;
            let (work_left, displacement_left) = (None, None);
            let step =
                WorkStep { control: Control::Load, first, is_search: false, may_leap, work_left, displacement_left };
            let (convergence, reached) = self.by_work.step(problem, loading, journal, step)?;
            if convergence != Convergence::Converged || reached < goal {
                break (convergence, reached);
            }
            let share = (goal - from) / (reached - from);
            problem.backend.scale(&mut problem.increment, share)?;
            let convergence = self.solve_at(problem, loading, journal, goal, 0.0, Limits::FIXED_LOAD)?;
            if convergence != Convergence::Failed || aims == MAX_AIMS {
                break (convergence, reached);
            }
            // The ground has carried more than the goal, so a step of work that ends nearer to it is tried instead.
            let position = journal.position();
            let [end, _] = position.curve.pop().expect("the step is on the curve");
            position.work_step = share * (end - position.curve[position.curve.len() - 1][0]);
            aims += 1;
        };
        let (factor, position) = (reached.min(goal), journal.position());
        if convergence == Convergence::Converged {
            (position.load_factor, position.last_load_step) = (factor, (factor - from).max(0.0));
            if reached >= goal {
                (position.curve, position.last_goal, position.failures) = (Vec::new(), goal, 0);
                position.load_step = 1.0 / position.steps(loading.stage.spec.steps) as f64;
            }
        }
        Ok((convergence, factor))
    }
}
