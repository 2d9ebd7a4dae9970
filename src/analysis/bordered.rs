//! Equilibrium with the factor as one more unknown, and prescribed work as one more equation.
//!
//! With g the forces whose work is prescribed and q the derivative of the residual by the factor λ, each iteration solves
//!
//! ```text
//! K d - q δλ = r        g · d = 0
//! ```
//!
//! by two solves with K, as in Keller's bordering algorithm. The start must already do the work that is wanted.

use super::curve::LEAST_LOAD;
use super::equilibrium::Equilibrium;
use super::loading::Loading;
use super::newton::{Direction, Problem};
use crate::backend::Backend;
use crate::error::Result;

/// The most that one iteration changes the factor, to begin with, as a fraction of it. Newton's own change can be wild.
const CLIP: f64 = 0.05;
/// Under the work of distortion, the residual is measured against the forces that this relative change of strength releases.
const SMALL_CHANGE: f64 = 0.01;
/// Strength reduction looks for no factor above this.
pub const HIGHEST_FACTOR: f64 = 100.0;

/// What the factor acts on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    /// The factor is the position on the path of loads.
    Load,
    /// The factor divides the strength.
    Strength,
}

/// The vectors that border the tangent, on the unknowns.
pub struct Border<V> {
    /// The forces g.
    pub gauge: V,
    /// The derivative q.
    pub derivative: V,
    /// The tangent's response to g or to q.
    pub response: V,
}

pub struct Bordered<'s, 'a, B: Backend> {
    problem: &'s mut Equilibrium<'a, B>,
    loading: &'s Loading<'a, B>,
    border: &'s mut Border<B::Vector>,
    control: Control,
    /// Whether the gauge is that of distortion, and not the loads.
    by_distortion: bool,
    pub factor: f64,
    /// The criterion's reference before the step, and the change of load for a unit factor as a norm of stresses.
    references: [f64; 2],
    /// The clip widens while the factor presses on in one direction, and narrows when it turns back.
    clip: f64,
    last_sign: f64,
}

impl<'s, 'a, B: Backend> Bordered<'s, 'a, B> {
    /// Makes the problem, and evaluates it at the present increment and this `factor`.
    pub fn new(
        problem: &'s mut Equilibrium<'a, B>,
        loading: &'s Loading<'a, B>,
        border: &'s mut Border<B::Vector>,
        (control, by_distortion): (Control, bool),
        factor: f64,
    ) -> Result<Self> {
        let references = [problem.criterion.reference, problem.criterion.local_norm(&border.derivative)?];
        let mut bordered =
            Self { problem, loading, border, control, by_distortion, factor, references, clip: CLIP, last_sign: 0.0 };
        bordered.set_factor(factor)?;
        if control == Control::Strength {
            bordered.differentiate()?;
            bordered.set_factor(factor)?;
        }
        Ok(bordered)
    }

    /// Evaluates the residual at `factor`.
    fn set_factor(&mut self, factor: f64) -> Result<()> {
        let problem = &mut *self.problem;
        if self.control == Control::Strength {
            self.loading.set_strength(problem, factor)?;
        } else {
            self.loading.set_load(problem, factor)?;
            problem.criterion.reference = self.references[0].max(problem.criterion.norm(&problem.load)?);
            problem.criterion.local_reference = self.references[1] * factor.max(LEAST_LOAD);
        }
        problem.evaluate().map(|_| ())
    }

    /// Finds the derivative of the residual by the factor of safety: the forces that the stage releases.
    fn differentiate(&mut self) -> Result<()> {
        let (backend, nudge) = (self.problem.backend, 1e-6 * self.factor);
        backend.copy(&self.problem.residual, &mut self.border.derivative)?;
        self.set_factor(self.factor + nudge)?;
        backend.axpby(&mut self.border.derivative, -1.0 / nudge, &[(1.0 / nudge, &self.problem.residual)])?;
        // With no limit on the work, the search must not pass a small mechanism by.
        let change = self.factor * if self.by_distortion { SMALL_CHANGE } else { 1.0 };
        let criterion = &mut self.problem.criterion;
        criterion.local_reference =
            criterion.local_reference.max(change * criterion.local_norm(&self.border.derivative)?);
        Ok(())
    }

    /// Adds to the direction the response to a change of the factor that would remove the `excess` of work.
    /// Returns that change, which is clipped, and the excess that is left.
    fn steer(&mut self, excess: f64, tolerance: f64) -> Result<(f64, f64)> {
        if self.control == Control::Strength {
            self.differentiate()?;
        }
        let (backend, Border { gauge, derivative, response }) = (self.problem.backend, &mut *self.border);
        self.problem.respond(derivative, tolerance, response)?;
        let work = backend.dot(gauge, response, self.problem.domain.owned())?;
        let wanted = if work > 0.0 { -excess / work } else { -excess.signum() * f64::INFINITY };
        if wanted.abs() > self.clip * self.factor && self.last_sign != 0.0 {
            self.clip = if self.last_sign * wanted > 0.0 { (1.5 * self.clip).min(0.3) } else { 0.5 * self.clip };
        }
        self.last_sign = wanted.signum();
        let change = wanted.clamp(-self.clip * self.factor, self.clip * self.factor);
        backend.axpby(&mut self.problem.direction, 1.0, &[(change, response)])?;
        Ok((change, if change == wanted { 0.0 } else { excess + change * work }))
    }
}

impl<B: Backend> Problem for Bordered<'_, '_, B> {
    /// This changes the factor at once, and leaves the line search only the displacement. A factor of safety beyond
    /// [`HIGHEST_FACTOR`] ends the iteration.
    fn find_direction(&mut self, blend: f64, tolerance: f64) -> Result<Direction> {
        let backend = self.problem.backend;
        if self.problem.find_direction(blend, tolerance)? == Direction::None {
            return Ok(Direction::None);
        }
        let excess = backend.dot(&self.border.gauge, &self.problem.direction, self.problem.domain.owned())?;
        // Where g is q itself, one solve gives both the change of the factor and the correction of the work.
        let is_steered = self.control == Control::Strength || self.by_distortion;
        let (mut change, excess) = if is_steered { self.steer(excess, tolerance)? } else { (0.0, excess) };
        if excess != 0.0 {
            let Border { gauge, response, .. } = &mut *self.border;
            self.problem.respond(gauge, tolerance, response)?;
            let restoring = -excess / backend.dot(gauge, response, self.problem.domain.owned())?;
            backend.axpby(&mut self.problem.direction, 1.0, &[(restoring, response)])?;
            change = if is_steered { change } else { restoring };
        }
        self.factor += change;
        if !self.factor.is_finite() || (self.control == Control::Strength && self.factor > HIGHEST_FACTOR) {
            return Ok(Direction::None);
        }
        self.set_factor(self.factor)?;
        Ok(if is_steered && excess != 0.0 && self.clip > CLIP { Direction::Shifted } else { Direction::Found })
    }

    fn evaluate(&mut self) -> Result<f64> {
        self.problem.evaluate()
    }

    fn residual_norm(&self) -> f64 {
        self.problem.residual_norm()
    }

    fn relative_residual(&self) -> f64 {
        self.problem.relative_residual()
    }

    fn tolerance(&self) -> f64 {
        self.problem.tolerance()
    }

    fn is_symmetric(&self) -> bool {
        self.problem.is_symmetric()
    }

    fn is_damped(&self) -> bool {
        self.problem.is_damped()
    }

    fn is_constrained(&self) -> bool {
        self.problem.is_constrained()
    }

    fn slope(&mut self) -> Result<f64> {
        self.problem.slope()
    }

    fn advance(&mut self, length: f64) -> Result<()> {
        self.problem.advance(length)
    }
}
