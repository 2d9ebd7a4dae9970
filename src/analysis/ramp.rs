//! Carries the ground along the path of loads, in equal steps that are cut when one fails.

use super::continuation::{Control, MAX_FAILURES};
use super::newton::{self, Attempt};
use super::report::{Event, Status};
use super::{Run, watch};
use crate::backend::{Backend, Body, Toward};
use crate::deck::Kind;
use crate::error::Result;
use crate::tensor::components;
use crate::text::show;

/// Below this share of a whole step, cutting has failed.
const SHORTEST: f64 = 1e-4;
/// Below this share of a whole step, the ground is asked by control of work whether it can carry more.
const SUSPECT: f64 = 0.3;
/// Rounding may leave this share of the largest stress out of balance.
const ROUNDING: f64 = 1e-9;
/// Strength reduction looks for no factor below this.
pub const LOWEST_FACTOR: f64 = 0.01;

impl<B: Backend> Run<'_, B> {
    pub(super) fn load_stage(&mut self) -> Result<Status> {
        let status = self.ramp(1.0)?;
        self.report().load_factor =
            Some(self.progress.cursor.curve.iter().fold(self.progress.cursor.share, |most, point| most.max(point[1])));
        Ok(status)
    }

    /// Goes from `path[0]` to `path[1]`. A limit-load stage reports its steps at `end` times the share.
    pub(super) fn ramp(&mut self, end: f64) -> Result<Status> {
        let spec = &self.current().spec;
        let (whole, reduces) = (1.0 / spec.steps as f64, spec.kind == Kind::StrengthReduction);
        let mut may_control_work = self.movement.is_none();
        while self.progress.cursor.share < 1.0 {
            let cursor = self.progress.cursor.clone();
            let goal = ((cursor.share / whole + 1e-9).floor() + 1.0) / spec.steps as f64;
            if self.observer.borrow().is_interrupted() {
                return Ok(Status::Interrupted);
            }
            if self.is_at_collapse(0.1) {
                return Ok(Status::Collapsed);
            }
            if !cursor.curve.is_empty() {
                match self.step_by_work(goal, end)? {
                    Attempt::Converged => {}
                    Attempt::Interrupted => return Ok(Status::Interrupted),
                    Attempt::Failed => (self.progress.cursor.curve, may_control_work) = (Vec::new(), false),
                }
                continue;
            }
            let target =
                if cursor.share + cursor.stride > goal - 1e-6 * whole { goal } else { cursor.share + cursor.stride };
            let stride = target - cursor.share;
            let predicted = if cursor.last_stride > 0.0 { stride / cursor.last_stride } else { 0.0 };
            self.backend.combine(&mut self.state.increment, 0.0, &[(predicted, &self.last)])?;
            match self.step_to(target, if predicted > 0.0 { 0.0 } else { stride })? {
                Attempt::Interrupted => return Ok(Status::Interrupted),
                Attempt::Converged => {
                    let next = &mut self.progress.cursor;
                    (next.share, next.last_stride, next.stride) = (target, stride, whole.min(2.0 * cursor.stride));
                    next.failures = if target == goal { 0 } else { next.failures };
                    self.commit(if reduces { cursor.reduction } else { end * target })?;
                }
                Attempt::Failed if reduces && cursor.reduction > LOWEST_FACTOR => {
                    let reduction = (cursor.reduction * cursor.reduction.clamp(0.4, 0.8)).max(LOWEST_FACTOR);
                    (self.progress.cursor.reduction, self.progress.cursor.last_stride) = (reduction, 0.0);
                    self.reduce_strength(reduction)?;
                    self.tell(&Event::Retry(format!(
                        "no equilibrium yet; trying from a factor of {}",
                        show(reduction)
                    )))?;
                }
                Attempt::Failed if stride < SHORTEST * whole || cursor.failures >= MAX_FAILURES => {
                    return Ok(Status::NotConverged);
                }
                Attempt::Failed => {
                    (self.progress.cursor.stride, self.progress.cursor.failures) = (0.5 * stride, cursor.failures + 1);
                    // The work of distortion needs a stress to start from.
                    let is_ready = !self.current().changes_weight || cursor.share > 0.0 || stride < 0.01 * whole;
                    let by_work = may_control_work && 0.5 * stride < SUSPECT * whole && is_ready;
                    if by_work {
                        let by_distortion = self.current().changes_weight && cursor.share > 0.0;
                        self.progress.cursor.start_curve(cursor.share, by_distortion);
                    }
                    let how = if by_work { "prescribing the work of the loads instead" } else { "halving the step" };
                    self.tell(&Event::Retry(format!("no equilibrium at {} of the load; {how}", show(target))))?;
                }
            }
        }
        Ok(Status::Completed)
    }

    /// Puts the load at `share` of its path.
    pub(super) fn set_load(&mut self, share: f64) -> Result<()> {
        self.backend.combine(&mut self.state.load, 0.0, &[(1.0 - share, &self.path[0]), (share, &self.path[1])])
    }

    /// Sets what the residual is measured against, for loads up to `share` of their path.
    pub(super) fn set_reference(&mut self, share: f64) -> Result<()> {
        let (backend, state) = (self.backend, &mut self.state);
        backend.combine(&mut state.load, 0.0, &[(share, &self.path[1]), (-share, &self.path[0])])?;
        state.body.rotate(&state.load, Toward::Unknowns, &mut state.residual)?;
        let released = backend.norm(&state.residual)?;
        state.local_reference = state.as_stresses(&state.residual)?;
        let largest = backend.longest(&state.body.state().stress, components(self.model.domain.dim()))?;
        state.local_floor = self.progress.cursor.inherited.max(ROUNDING * largest);
        self.set_load(share)?;
        self.state.reference = self.progress.reference.max(released).max(backend.norm(&self.state.load)?);
        Ok(())
    }

    /// Iterates from the current increment, after adding `moved` times the prescribed movement to it.
    fn step_to(&mut self, share: f64, moved: f64) -> Result<Attempt> {
        self.set_reference(share)?;
        let state = &mut self.state;
        state.solver.restart(false);
        if let Some(movement) = self.movement.as_ref().filter(|_| moved > 0.0) {
            // An elastic solve spreads the movement, which would otherwise all fall on one layer of cells.
            self.backend.combine(&mut state.increment, 1.0, &[(moved, movement)])?;
            state.evaluate(false)?;
            // A movement that strains nothing leaves no force to measure against.
            state.reference = state.reference.max(1e-6 * state.residual_norm);
            state.local_reference = state.local_reference.max(1e-6 * state.local_residual);
            state.linearise(0.0, false)?;
            state.find_direction(1e-4)?;
            state.advance(1.0)?;
        }
        match &mut self.anderson {
            Some(anderson) => anderson.solve(state, &mut watch(self.observer)),
            None => newton::solve(state, share == 1.0, &mut watch(self.observer)),
        }
    }

    /// One step under control of work. If that passes `goal`, the step ends there instead, under control of load.
    fn step_by_work(&mut self, goal: f64, end: f64) -> Result<Attempt> {
        let before = self.progress.cursor.clone();
        self.set_reference(goal)?;
        let (attempt, mut share) = self.continue_by_work(Control::Load, before.stride, f64::INFINITY)?;
        if attempt != Attempt::Converged {
            return Ok(attempt);
        }
        if share >= goal {
            self.backend.combine(&mut self.state.increment, (goal - before.share) / (share - before.share), &[])?;
            let attempt = self.step_to(goal, 0.0)?;
            if attempt != Attempt::Converged {
                return Ok(attempt);
            }
            (self.progress.cursor.curve, share) = (Vec::new(), goal);
            (self.progress.cursor.stride, self.progress.cursor.failures) = (1.0 / self.current().spec.steps as f64, 0);
        }
        (self.progress.cursor.share, self.progress.cursor.last_stride) = (share, (share - before.share).max(0.0));
        let reduces = self.current().spec.kind == Kind::StrengthReduction;
        self.commit(if reduces { before.reduction } else { end * share })?;
        Ok(Attempt::Converged)
    }
}
