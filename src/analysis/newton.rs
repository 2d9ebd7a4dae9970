//! Newton's method for one step at a fixed load.

use super::equilibrium::Equilibrium;
use crate::backend::Backend;
use crate::error::Result;

/// The share of the tolerance that a polished step is brought to.
pub const POLISHED: f64 = 0.1;
const MAX_ITERATIONS: usize = 100;
/// A step fails after this many iterations that do not halve the residual.
const PATIENCE: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    Converged,
    Failed,
    Interrupted,
}

/// Is told each iteration's number and relative residual, and answers whether to go on.
pub type Watch<'a> = &'a mut dyn FnMut(usize, f64) -> Result<bool>;

/// Ends an iteration that has converged, stalled or been interrupted.
pub struct Judge {
    pub iterations: usize,
    limit: usize,
    patience: usize,
    /// The residual to beat, and when it was set.
    record: (f64, usize),
}

impl Judge {
    pub fn new(limit: usize, patience: usize) -> Self {
        Self { iterations: 0, limit, patience, record: (f64::INFINITY, 0) }
    }

    /// Forgets the residuals so far.
    pub fn excuse(&mut self) {
        self.record = (f64::INFINITY, self.iterations);
    }

    /// The iterations that have been allowed since the residual last halved.
    pub fn stalled(&self) -> usize {
        self.iterations - self.record.1
    }

    pub fn verdict<B: Backend>(&mut self, state: &Equilibrium<B>, watch: Watch) -> Result<Option<Attempt>> {
        let residual = state.relative_residual();
        if state.is_converged() {
            return Ok(Some(Attempt::Converged));
        }
        if residual < 0.5 * self.record.0 {
            self.record = (residual, self.iterations);
        }
        if !watch(self.iterations, residual)? {
            return Ok(Some(Attempt::Interrupted));
        }
        let has_failed = !residual.is_finite() || self.iterations >= self.limit.min(self.record.1 + self.patience);
        self.iterations += 1;
        Ok(has_failed.then_some(Attempt::Failed))
    }
}

/// The share of elastic stiffness in the tangent, which alone is singular at the apex and in a mechanism.
/// It follows the residual, and falls further while full steps are taken, as in Levenberg's method.
pub struct Blend {
    share_of_residual: f64,
}

impl Blend {
    pub fn new() -> Self {
        Self { share_of_residual: 0.3 }
    }

    pub fn at(&self, residual: f64) -> f64 {
        (self.share_of_residual * residual.min(1e-2)).clamp(1e-8, 0.1)
    }

    /// Takes in the length of a line search.
    pub fn learn(&mut self, length: f64) {
        let change = if length == 1.0 {
            0.75
        } else if length < 0.5 {
            2.0
        } else {
            1.0
        };
        self.share_of_residual = (self.share_of_residual * change).clamp(1e-3, 1e3);
    }
}

/// How far to reduce the linear residual: no further than Newton's method can use.
/// While it gains little an iteration, so may the linear solve (Eisenstat and Walker's second rule).
#[derive(Default)]
pub struct Forcing {
    last_residual: Option<f64>,
}

impl Forcing {
    pub fn next<B: Backend>(&mut self, state: &Equilibrium<B>) -> f64 {
        let residual = state.relative_residual();
        let by_progress = self.last_residual.replace(residual).map_or(0.1, |last| 0.9 * (residual / last).powi(2));
        // An unsymmetric tangent can be nearly singular, and then a close solve is wasted.
        let loosest = if state.is_symmetric() { 0.15 } else { 0.3 };
        by_progress.min(loosest).max(0.5 * state.tolerance / residual).clamp(1e-2, 0.3)
    }
}

/// Iterates from the current increment. To `polish` is to take one more iteration if it has only just converged.
pub fn solve<B: Backend>(state: &mut Equilibrium<B>, mut polish: bool, watch: Watch) -> Result<Attempt> {
    let (mut judge, mut blend) = (Judge::new(MAX_ITERATIONS, PATIENCE), Blend::new());
    let mut forcing = Forcing::default();
    state.evaluate(true)?;
    loop {
        let tolerance = match judge.verdict(state, watch)? {
            Some(Attempt::Converged)
                if state.relative_residual() > POLISHED * state.tolerance && std::mem::take(&mut polish) =>
            {
                POLISHED
            }
            Some(attempt) => return Ok(attempt),
            None => forcing.next(state),
        };
        state.linearise(blend.at(state.relative_residual()), true)?;
        if !state.find_direction(tolerance)? {
            return Ok(Attempt::Failed);
        }
        blend.learn(state.search()?);
    }
}
