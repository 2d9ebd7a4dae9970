//! The stepper that carries the ground along the path of loads, in equal steps that are cut when one fails.

use super::anderson::Anderson;
use super::bordered::Control;
use super::equilibrium::Equilibrium;
use super::journal::Journal;
use super::loading::Loading;
use super::newton::{self, Convergence, Limits, Problem, knob};
use super::observer::Event;
use super::report::Status;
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
        let (whole, reduces) = (1.0 / spec.steps as f64, spec.kind == Kind::StrengthReduction);
        let mut may_control_work = loading.movement.is_none();
        while journal.position().load_factor < 1.0 {
            let from = journal.position().clone();
            let goal = ((from.load_factor / whole + 1e-9).floor() + 1.0) / spec.steps as f64;
            let reported = |factor: f64| if reduces { from.reduction } else { scale * factor };
            if journal.is_interrupted() {
                return Ok(Status::Interrupted);
            }
            if is_at_collapse(problem, journal, 0.1) {
                return Ok(Status::Collapsed);
            }
            if !from.curve.is_empty() {
                match self.step_by_work(problem, loading, journal, goal)? {
                    (Convergence::Converged, factor) => journal.commit(problem, loading, reported(factor))?,
                    (Convergence::Interrupted, _) => return Ok(Status::Interrupted),
                    (Convergence::Failed, _) => (journal.position().curve, may_control_work) = (Vec::new(), false),
                }
                continue;
            }
            let reach = from.load_factor + from.load_step;
            let target = if reach > goal - 1e-6 * whole { goal } else { reach };
            let step = target - from.load_factor;
            // The predictor scales the last increment, which carries the prescribed movement with it.
            let ratio =
                if from.last_load_step > 0.0 { step / from.last_load_step } else { 0.0 };
            problem.backend.axpby(&mut problem.increment, 0.0, &[(ratio, &problem.solution.last_increment)])?;
            let convergence = self.solve_at(problem, loading, journal, target, if ratio > 0.0 { 0.0 } else { step })?;
            let is_hard = problem.iterations.newton as f64 > knob("HARD", 1e9) && loading.movement.is_some() && !problem.is_symmetric();
            let position = journal.position();
            let retry = match convergence {
                Convergence::Interrupted => return Ok(Status::Interrupted),
                Convergence::Converged => {
                    (position.load_factor, position.last_load_step) = (target, if is_hard { 0.0 } else { step });
                    position.load_step = whole.min(2.0 * from.load_step);
                    position.failures = if target == goal { 0 } else { from.failures };
                    journal.commit(problem, loading, reported(target))?;
                    continue;
                }
                Convergence::Failed if reduces && from.reduction > LOWEST_FACTOR => {
                    let reduction = (from.reduction * from.reduction.clamp(0.4, 0.8)).max(LOWEST_FACTOR);
                    (position.reduction, position.last_load_step) = (reduction, 0.0);
                    loading.set_strength(problem, reduction)?;
                    format!("no equilibrium yet; trying from a factor of {}", show(reduction))
                }
                // With non-associated flow, extrapolation amplifies any unevenness until the ground forms a shear band.
                Convergence::Failed if ratio > 0.0 && (from.failures as f64) < knob("AGAIN", 1.0) && loading.movement.is_some() && !problem.is_symmetric() => {
                    (position.last_load_step, position.failures) = (0.0, from.failures + 1);
                    format!("no equilibrium at {} of the load; trying from the elastic response", show(target))
                }
                Convergence::Failed if step < SHORTEST * whole || from.failures >= MAX_FAILURES => {
                    return Ok(Status::NotConverged);
                }
                Convergence::Failed => {
                    (position.load_step, position.failures) = (0.5 * step, from.failures + 1);
                    // The work of distortion needs a stress to start from.
                    let (by_distortion, has_stress) = (loading.stage.changes_weight, from.load_factor > 0.0);
                    let is_ready = !by_distortion || has_stress || step < 0.01 * whole;
                    let by_work = may_control_work && 0.5 * step < SUSPECT * whole && is_ready;
                    if by_work {
                        position.start_curve(from.load_factor, by_distortion && has_stress);
                    }
                    let how = if by_work { "prescribing the work of the loads instead" } else { "halving the step" };
                    format!("no equilibrium at {} of the load; {how}", show(target))
                }
            };
            journal.tell(&Event::Retry(retry), &problem.solution)?;
        }
        Ok(Status::Completed)
    }

    /// Solves at a load `factor` from the present increment, after adding `moved` times the prescribed movement to it.
    fn solve_at(
        &mut self,
        problem: &mut Equilibrium<B>,
        loading: &Loading<B>,
        journal: &mut Journal,
        factor: f64,
        moved: f64,
    ) -> Result<Convergence> {
        loading.aim_at(problem, &journal.progress, factor)?;
        problem.solver.restart(false);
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
        newton::solve(problem, Limits::FIXED_LOAD, factor == 1.0, &mut journal.watch())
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
        loading.aim_at(problem, &journal.progress, goal)?;
        let step = WorkStep { control: Control::Load, first, most: f64::INFINITY };
        let (mut convergence, reached) = self.by_work.step(problem, loading, journal, step)?;
        if convergence == Convergence::Converged && reached >= goal {
            problem.backend.scale(&mut problem.increment, (goal - from) / (reached - from))?;
            convergence = self.solve_at(problem, loading, journal, goal, 0.0)?;
        }
        let (factor, position) = (reached.min(goal), journal.position());
        if convergence == Convergence::Converged {
            (position.load_factor, position.last_load_step) = (factor, (factor - from).max(0.0));
            if reached >= goal {
                (position.curve, position.failures) = (Vec::new(), 0);
                position.load_step = 1.0 / loading.stage.spec.steps as f64;
            }
        }
        Ok((convergence, factor))
    }
}
