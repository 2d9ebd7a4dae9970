//! The length of a load step in ground whose stress depends on the path of strain.
//!
//! Such a law is integrated closely along a straight increment, so what a step gets wrong is the bend of the path.
//! That shows as the angle between its movement and that of the step before.

use super::equilibrium::Equilibrium;
use crate::backend::Backend;
use crate::error::Result;

/// The first step, which has none to be compared with, is at most this share of the stage.
pub const FIRST: f64 = 0.06;
/// The most that the angle, times the step's share of the stage, should be.
const ALLOWED: f64 = 0.004;
/// A step is at most this many times the last.
const GROWTH: f64 = 3.0;
/// A bend shortens no step below this share of the stage.
const SHORTEST: f64 = 0.01;
/// A step that only follows a bend need be solved no closer than this, since the next removes what it leaves.
pub const TOLERANCE: f64 = 1e-4;

/// Returns the share of the stage that would have suited the problem's increment, which took `step` after one of `last`.
pub fn suited_step<B: Backend>(problem: &Equilibrium<B>, step: f64, last: f64) -> Result<f64> {
    let (backend, owned, before) = (problem.backend, problem.domain.owned(), &problem.solution.last_increment);
    let sums = backend.dots(&[&problem.increment, before], &problem.increment, owned)?;
    let cos = sums[1] / (sums[0] * backend.dot(before, before, owned)?).sqrt();
    // The angle lies between the middles of the two steps.
    let angle = if last > 0.0 && cos < 1.0 { cos.max(-1.0).acos() * 2.0 * step / (step + last) } else { 0.0 };
    let growth = if last > 0.0 { (ALLOWED / (angle * step)).sqrt().min(GROWTH) } else { 1.0 };
    Ok((growth * step).max(SHORTEST.min(2.0 * step)))
}
