//! A step that prescribes work, that of the loads or that of distortion, and solves for the factor.
//!
//! At collapse the displacement runs away while the factor stands still, so a step of the factor has no
//! solution but a step of work always has one. With associated flow each iteration minimises a convex energy.

use super::curve::{LEAST_LOAD, has_levelled, next_stride};
use super::newton::{self, Attempt, Blend, Forcing, Judge};
use super::report::Event;
use super::{Run, gauge, watch};
use crate::backend::{Backend, Body, Toward};
use crate::error::Result;

const MAX_ITERATIONS: usize = 150;
/// An attempt fails after this many iterations that do not halve the residual.
const PATIENCE: usize = 25;
/// A convex energy keeps falling while the residual stalls, so such an attempt gets these few more.
const GRACE: usize = 15;
/// A stage gives up after this many failed attempts within one of its steps, or in its search for a factor.
pub const MAX_FAILURES: usize = 60;
/// The share of the factor whose released forces the residual is measured against, under the work of distortion.
const SMALL_CHANGE: f64 = 0.01;
const MAX_CUTS: usize = 12;
/// Steps have stalled once they are cut to this share of the work so far.
const STALLED: f64 = 0.02;
/// The steps that are tried then, as shares of the work so far.
const LEAPS: [f64; 5] = [0.5, 2.0, 0.15, 4.0, 1.0];
/// The most that one iteration changes the strength, to begin with. Newton's own change can be wild.
const CLIP: f64 = 0.05;
/// Strength reduction looks for no factor above this.
pub const HIGHEST_FACTOR: f64 = 100.0;

/// What the factor acts on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    /// The position on the path of loads.
    Load,
    Strength,
}

/// Vectors on the unknowns.
pub struct Border<V> {
    /// The forces whose work is prescribed.
    gauge: V,
    /// The derivative of the residual by the factor.
    derivative: V,
    /// The tangent's response to one of those.
    response: V,
}

impl<B: Backend> Run<'_, B> {
    /// Whether the ground is yielding at a factor that has levelled off.
    pub(super) fn is_at_collapse(&mut self, least: f64) -> bool {
        has_levelled(&self.progress.cursor, least, self.state.tolerance, self.state.is_symmetric())
            && self.report().last.plastic_points > 0
    }

    /// Solves for the next point of the cursor's curve, and adds it; the caller commits. Returns its factor.
    /// The first step does `first` times the loads' elastic work, or under control of strength their work so far
    /// if that is more. No step does more than `most`.
    pub(super) fn continue_by_work(&mut self, control: Control, first: f64, most: f64) -> Result<(Attempt, f64)> {
        let vector = || self.backend.vector(self.model.domain.unknowns());
        let mut border = match self.border.take() {
            Some(border) => border,
            None => Border { gauge: vector()?, derivative: vector()?, response: vector()? },
        };
        let result = self.try_strides(control, &mut border, first, most);
        self.border = Some(border);
        result
    }

    fn try_strides(
        &mut self,
        control: Control,
        border: &mut Border<B::Vector>,
        first: f64,
        most: f64,
    ) -> Result<(Attempt, f64)> {
        let backend = self.backend;
        let plastic_work = self.set_gauge(control, border)?;
        let curve = self.progress.cursor.curve.clone();
        let [work, start] = curve[curve.len() - 1];
        let reference = self.state.reference;
        let local_reference = if control == Control::Load { self.state.local_reference } else { 0.0 };
        // Non-associated flow can make the path turn back. No short step follows that, but a long one lands beyond it.
        let may_leap = !self.state.is_symmetric() && self.current().spec.seeks_collapse();
        let (mut leaps, mut has_stalled) = (LEAPS.into_iter(), false);
        for _ in 0..MAX_CUTS {
            self.state.solver.restart(self.state.is_symmetric());
            (self.state.reference, self.state.local_reference) = (reference, local_reference);
            let unit_work = self.predict(border, curve.len() > 1)?;
            if self.progress.cursor.work_stride == 0.0 {
                // Ground that has flowed far is soft, and a step scaled to its elastic work would be lost in it.
                let cursor = &mut self.progress.cursor;
                let first = if cursor.by_distortion && control == Control::Load { first / start } else { first };
                (cursor.work_stride, cursor.elastic_work) = (first * unit_work.max(plastic_work), unit_work);
            }
            has_stalled |= may_leap && self.progress.cursor.work_stride < STALLED * work;
            let stride =
                if has_stalled { leaps.next().unwrap_or(0.0) * work } else { self.progress.cursor.work_stride };
            let stride = stride.min(most);
            if stride.is_nan() || stride <= 0.0 || self.progress.cursor.failures >= MAX_FAILURES {
                break;
            }
            backend.combine(&mut self.state.increment, 0.0, &[])?;
            self.state.advance(stride / unit_work)?;
            let mut factor = match curve[..] {
                // Toward collapse, each doubling of the work gains about half as much as the one before.
                [.., before, _] => start + (start - before[1]).max(0.0) * (stride / (work - before[0])).min(1.0) * 0.5,
                _ => start,
            };
            let iterations = self.state.newton_iterations;
            let attempt = self.iterate(control, border, &mut factor)?;
            let cursor = &mut self.progress.cursor;
            if attempt == Attempt::Failed {
                (cursor.work_stride, cursor.failures) = (0.25 * stride, cursor.failures + 1);
                self.tell(&Event::Retry("no equilibrium at this work; quartering the step".into()))?;
                continue;
            }
            if attempt == Attempt::Converged {
                cursor.hidden_work = 30.0 * self.state.resolution(&border.gauge)? * cursor.elastic_work;
                cursor.curve.push([work + stride, factor]);
                cursor.work_stride = next_stride(stride, work + stride, self.state.newton_iterations - iterations);
            }
            return Ok((attempt, factor));
        }
        Ok((Attempt::Failed, start))
    }

    /// Sets the forces whose work is prescribed. Returns their work over the plastic strain, if a first step needs it.
    fn set_gauge(&mut self, control: Control, border: &mut Border<B::Vector>) -> Result<f64> {
        let (backend, domain, active) = (self.backend, &self.model.domain, &self.current().active);
        let from = if control == Control::Load { -1.0 } else { 0.0 };
        backend.combine(&mut border.response, 0.0, &[(1.0, &self.path[1]), (from, &self.path[0])])?;
        self.state.body.rotate(&border.response, Toward::Unknowns, &mut border.derivative)?;
        let by_distortion = self.progress.cursor.by_distortion;
        if !by_distortion && (control == Control::Load || self.progress.cursor.work_stride > 0.0) {
            return backend.copy(&border.derivative, &mut border.gauge).map(|()| 0.0);
        }
        let weights = if by_distortion { gauge::weights(domain, active) } else { vec![1.0; active.len()] };
        let state = self.state.body.state();
        let gauge =
            gauge::distortion(domain, &weights, &backend.download(&state.stress)?, &backend.download(&state.plastic)?);
        if by_distortion {
            backend.upload(&gauge.forces, &mut border.response)?;
        }
        self.state.body.rotate(&border.response, Toward::Unknowns, &mut border.gauge)?;
        Ok(gauge.plastic_work)
    }

    /// Sets the direction to the last increment, or else to the elastic response to the loads. Returns its work.
    fn predict(&mut self, border: &mut Border<B::Vector>, has_last: bool) -> Result<f64> {
        let (backend, state) = (self.backend, &mut self.state);
        state.body.rotate(&self.last, Toward::Unknowns, &mut state.direction)?;
        if has_last && backend.dot(&border.gauge, &state.direction)? > 0.0 {
            state.solver.recycle(&state.direction)?;
        } else {
            backend.combine(&mut state.increment, 0.0, &[])?;
            state.evaluate(false)?;
            state.linearise(0.0, false)?;
            state.linear_iterations += state.solver.solve(&border.gauge, 1e-4, &mut state.direction)?.iterations;
        }
        backend.dot(&border.gauge, &state.direction)
    }

    fn set_factor(&mut self, control: Control, factor: f64) -> Result<()> {
        match control {
            Control::Load => self.set_load(factor)?,
            Control::Strength => self.reduce_strength(factor)?,
        }
        self.state.evaluate(true).map(|_| ())
    }

    /// Newton's method on the increment and the factor together, at the increment's present work.
    fn iterate(&mut self, control: Control, border: &mut Border<B::Vector>, factor: &mut f64) -> Result<Attempt> {
        let backend = self.backend;
        let patience = PATIENCE + if self.state.is_symmetric() { GRACE } else { 0 };
        let (mut judge, mut blend) = (Judge::new(MAX_ITERATIONS, patience), Blend::new());
        // The clip widens while the factor presses on in one direction, and narrows when it turns back.
        let (mut clip, mut pressing) = (CLIP, 0.0);
        let (reference, mut forcing) = (self.state.reference, Forcing::default());
        let is_steered = control == Control::Strength || self.progress.cursor.by_distortion;
        let per_factor = self.state.as_stresses(&border.derivative)?;
        self.set_factor(control, *factor)?;
        if control == Control::Strength {
            self.differentiate(border, *factor)?;
            self.set_factor(control, *factor)?;
        }
        loop {
            self.state.reference = reference.max(backend.norm(&self.state.load)?);
            if control == Control::Load {
                self.state.local_reference = per_factor * factor.max(LEAST_LOAD);
            }
            if let Some(attempt) = judge.verdict(&self.state, &mut watch(self.observer))? {
                return Ok(attempt);
            }
            // A light skin slides far in each iteration, and the residual of that move alone can hide an equilibrium.
            // A stiffer tangent lets it come to rest.
            if judge.stalled() == PATIENCE + 1 {
                blend = Blend::new();
            }
            let tolerance = forcing.next(&self.state);
            self.state.linearise(blend.at(self.state.relative_residual()), true)?;
            if !self.state.find_direction(tolerance)? {
                return Ok(Attempt::Failed);
            }
            let mut change = 0.0;
            let mut excess = backend.dot(&border.gauge, &self.state.direction)?;
            if is_steered {
                let work = self.respond_to_factor(control, border, *factor, tolerance)?;
                let wanted = if work > 0.0 { -excess / work } else { -excess.signum() * f64::INFINITY };
                let is_clipped = wanted.abs() > clip * *factor;
                if is_clipped && pressing != 0.0 {
                    clip = if pressing * wanted > 0.0 { (1.5 * clip).min(0.3) } else { 0.5 * clip };
                }
                pressing = wanted.signum();
                change = wanted.clamp(-clip * *factor, clip * *factor);
                if is_clipped && clip > CLIP {
                    judge.excuse();
                }
                backend.combine(&mut self.state.direction, 1.0, &[(change, &border.response)])?;
                excess = if change == wanted { 0.0 } else { excess + change * work };
            }
            if excess != 0.0 {
                self.state.linear_iterations +=
                    self.state.solver.solve(&border.gauge, tolerance, &mut border.response)?.iterations;
                let restoring = -excess / backend.dot(&border.gauge, &border.response)?;
                backend.combine(&mut self.state.direction, 1.0, &[(restoring, &border.response)])?;
                change = if is_steered { change } else { restoring };
            }
            *factor += change;
            if !factor.is_finite() {
                return Ok(Attempt::Failed);
            }
            if control == Control::Strength && *factor > HIGHEST_FACTOR {
                // Only an equilibrium there, at whatever work, shows that the ground stands.
                *factor = HIGHEST_FACTOR;
                self.reduce_strength(*factor)?;
                return newton::solve(&mut self.state, false, &mut watch(self.observer));
            }
            self.set_factor(control, *factor)?;
            blend.learn(self.state.search()?);
        }
    }

    /// Finds the derivative of the residual by the factor of safety: the forces that the stage releases.
    fn differentiate(&mut self, border: &mut Border<B::Vector>, factor: f64) -> Result<()> {
        let (backend, nudge) = (self.backend, 1e-6 * factor);
        backend.copy(&self.state.residual, &mut border.derivative)?;
        self.set_factor(Control::Strength, factor + nudge)?;
        backend.combine(&mut border.derivative, -1.0 / nudge, &[(1.0 / nudge, &self.state.residual)])?;
        // With no limit on the work, the search must not pass a small mechanism by.
        let change = if self.progress.cursor.by_distortion { SMALL_CHANGE } else { 1.0 };
        let released = change * factor * self.state.as_stresses(&border.derivative)?;
        self.state.local_reference = self.state.local_reference.max(released);
        Ok(())
    }

    /// Solves for the response to a change of the factor. Returns the gauge's work over it.
    fn respond_to_factor(
        &mut self,
        control: Control,
        border: &mut Border<B::Vector>,
        factor: f64,
        tolerance: f64,
    ) -> Result<f64> {
        let backend = self.backend;
        if control == Control::Strength {
            self.differentiate(border, factor)?;
        }
        self.state.linear_iterations +=
            self.state.solver.solve(&border.derivative, tolerance, &mut border.response)?.iterations;
        backend.dot(&border.gauge, &border.response)
    }
}
