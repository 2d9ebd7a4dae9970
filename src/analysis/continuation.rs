//! A step that prescribes the work of the loads, and solves for the factor.
//!
//! At collapse the displacement runs away while the factor stands still, so a step of the factor has no
//! solution but a step of work always has one. With associated flow each iteration minimises a convex energy.

use super::newton::{Attempt, Blend, Forcing, Judge};
use super::report::{Cursor, Event};
use super::{Run, watch};
use crate::backend::{Backend, Body, Toward};
use crate::error::Result;

/// A factor has levelled off once it gains less than this while the work doubles.
const LEVEL: f64 = 2e-3;
const MAX_ITERATIONS: usize = 150;
/// An attempt fails after this many iterations that do not halve the residual.
const PATIENCE: usize = 25;
/// A convex energy keeps falling while the residual stalls, so such an attempt gets these few more.
const GRACE: usize = 15;
/// A stage gives up after this many failed attempts within one of its steps, or in its search for a factor.
pub const MAX_FAILURES: usize = 60;
/// A step is easy up to this many iterations, and hard above the next.
const EASY: usize = 20;
const HARD: usize = 50;
const MAX_CUTS: usize = 12;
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

/// Whether the cursor's curve of work and factor has levelled off. Gains are measured against at least `least`.
///
/// A gain that is small but still growing only means that the steps are short, and so does any gain
/// over work that the solver's `tolerance` could hide.
/// Where steps have been cut too short to double the work, a `convex` problem may show it by its slope alone.
fn has_levelled(cursor: &Cursor, least: f64, tolerance: f64, convex: bool) -> bool {
    let curve = &cursor.curve;
    let [_, first, .., last] = curve[..] else { return false };
    let best_at = |work: f64| {
        let after = curve.partition_point(|point| point[0] < work);
        let ([x0, y0], [x1, y1]) = (curve[after - 1], curve[after]);
        curve[..after].iter().fold(y0 + (y1 - y0) * (work - x0) / (x1 - x0), |best, point| best.max(point[1]))
    };
    let whole = best_at(last[0]);
    let scale = whole.abs().max(least);
    let hidden = 30.0 * tolerance * cursor.elastic_work * scale.min(1.0);
    // The last three steps. The curve is concave, so its slope there bounds all that is to come.
    if let [_, .., from, _, _, _] = curve[..]
        && convex
        && (hidden..0.25 * last[0]).contains(&(last[0] - from[0]))
        && (whole - best_at(from[0])) / (last[0] - from[0]) * last[0] < LEVEL * scale
    {
        return true;
    }
    if last[0] < (3.99 * first[0]).max(hidden) {
        return false;
    }
    let [quarter, half] = [0.25, 0.5].map(|share| best_at(share * last[0]));
    whole - half < LEVEL * scale && whole - half <= half - quarter + tolerance * scale
}

/// The work of the step after one that did `stride` in so many `iterations`, and brought the total to `work`.
fn next_stride(stride: f64, work: f64, iterations: usize) -> f64 {
    if iterations <= 2 {
        8.0 * stride
    } else if iterations <= EASY {
        (2.0 * stride).min(work)
    } else if iterations <= HARD {
        // From here on, one long step costs more than two short ones.
        // But on some meshes no step is easy, and the work must still grow geometrically.
        (0.1 * work).clamp(stride, 2.0 * stride)
    } else {
        stride
    }
}

/// Vectors on the unknowns.
pub struct Border<V> {
    /// The loads whose work is prescribed.
    load: V,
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
            None => Border { load: vector()?, derivative: vector()?, response: vector()? },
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
        let from = if control == Control::Load { -1.0 } else { 0.0 };
        backend.combine(&mut border.response, 0.0, &[(1.0, &self.path[1]), (from, &self.path[0])])?;
        self.state.body.rotate(&border.response, Toward::Unknowns, &mut border.load)?;
        let curve = self.progress.cursor.curve.clone();
        let [work, start] = curve[curve.len() - 1];
        let reference = self.state.reference;
        for _ in 0..MAX_CUTS {
            self.state.solver.restart(self.state.is_symmetric());
            let unit_work = self.predict(border, curve.len() > 1)?;
            if self.progress.cursor.work_stride == 0.0 {
                // Ground that has flowed far is soft, and a step scaled to its elastic work would be lost in it.
                let done = match control {
                    Control::Load => 0.0,
                    Control::Strength => backend.dot(&self.displacement, &self.path[1])?,
                };
                let cursor = &mut self.progress.cursor;
                (cursor.work_stride, cursor.elastic_work) = (first * unit_work.max(done), unit_work);
            }
            let stride = self.progress.cursor.work_stride.min(most);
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
            self.state.reference = reference;
            let attempt = self.iterate(control, border, &mut factor)?;
            let cursor = &mut self.progress.cursor;
            if attempt == Attempt::Failed {
                (cursor.work_stride, cursor.failures) = (0.25 * stride, cursor.failures + 1);
                self.tell(&Event::Retry("no equilibrium at this work; quartering the step".into()))?;
                continue;
            }
            if attempt == Attempt::Converged {
                cursor.curve.push([work + stride, factor]);
                cursor.work_stride = next_stride(stride, work + stride, self.state.newton_iterations - iterations);
            }
            return Ok((attempt, factor));
        }
        Ok((Attempt::Failed, start))
    }

    /// Sets the direction to the last increment, or else to the elastic response to the loads. Returns its work.
    fn predict(&mut self, border: &mut Border<B::Vector>, has_last: bool) -> Result<f64> {
        let (backend, state) = (self.backend, &mut self.state);
        if has_last {
            state.body.rotate(&self.last, Toward::Unknowns, &mut state.direction)?;
            state.solver.recycle(&state.direction)?;
        } else {
            backend.combine(&mut state.increment, 0.0, &[])?;
            state.evaluate(false)?;
            state.linearise(0.0, false)?;
            state.linear_iterations += state.solver.solve(&border.load, 1e-4, &mut state.direction)?.iterations;
        }
        backend.dot(&border.load, &state.direction)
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
        self.set_factor(control, *factor)?;
        loop {
            self.state.reference = reference.max(backend.norm(&self.state.load)?);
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
            let mut excess = backend.dot(&border.load, &self.state.direction)?;
            if control == Control::Strength {
                let work = self.respond_to_strength(border, *factor, tolerance)?;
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
                    self.state.solver.solve(&border.load, tolerance, &mut border.response)?.iterations;
                let restoring = -excess / backend.dot(&border.load, &border.response)?;
                backend.combine(&mut self.state.direction, 1.0, &[(restoring, &border.response)])?;
                change = if control == Control::Load { restoring } else { change };
            }
            *factor += change;
            if !factor.is_finite() {
                return Ok(Attempt::Failed);
            }
            if control == Control::Strength && *factor > HIGHEST_FACTOR {
                return Ok(Attempt::Converged);
            }
            self.set_factor(control, *factor)?;
            blend.learn(self.state.search()?);
        }
    }

    /// Solves for the response to a change of strength. Returns the work of the loads over it.
    fn respond_to_strength(&mut self, border: &mut Border<B::Vector>, factor: f64, tolerance: f64) -> Result<f64> {
        let (backend, nudge) = (self.backend, 1e-6 * factor);
        backend.copy(&self.state.residual, &mut border.derivative)?;
        self.set_factor(Control::Strength, factor + nudge)?;
        backend.combine(&mut border.derivative, -1.0 / nudge, &[(1.0 / nudge, &self.state.residual)])?;
        self.state.linear_iterations +=
            self.state.solver.solve(&border.derivative, tolerance, &mut border.response)?.iterations;
        backend.dot(&border.load, &border.response)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps that multiply the work by 1000, if each takes so many `iterations`.
    fn steps_to_grow(iterations: usize) -> usize {
        let next = |&(stride, work): &(f64, f64)| {
            let stride = next_stride(stride, work, iterations);
            Some((stride, work + stride))
        };
        std::iter::successors(Some((1.0, 1.0)), next).take_while(|&(_, work)| work < 1e3).count()
    }

    #[test]
    fn the_work_grows_geometrically_unless_steps_are_hard() {
        assert_eq!(steps_to_grow(EASY), 10);
        // Nine equal steps, then a tenth more in each.
        assert_eq!(steps_to_grow(EASY + 1), 9 + 100f64.log(1.1).ceil() as usize);
        assert_eq!(steps_to_grow(HARD + 1), 999);
    }
}
