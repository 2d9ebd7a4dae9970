//! Newton's method with a line search, for any nonlinear problem r(u) = 0.

use crate::error::Result;

/// A polished solution is brought to this fraction of the tolerance.
pub const POLISHED: f64 = 0.1;
/// A line search ends once the slope of the energy has fallen to this fraction of its start.
const FLAT: f64 = 0.5;
const MAX_SEARCHES: usize = 12;
/// A damped convex problem takes this share of the regularisation, which would hold back its points of the largest strain.
const BLEND_IF_DAMPED: f64 = 1e-4;
/// An unsymmetric problem takes this multiple of it, since its tangent can have modes of no stiffness or less.
const BLEND_IF_UNSYMMETRIC: f64 = 10.0;
/// An iteration is slow if it leaves this fraction of the residual.
const SLOW: f64 = 0.3;
/// An iteration has stalled after this many steps that do not halve the residual.
pub const PATIENCE: usize = 25;

/// A nonlinear problem at its present iterate. It keeps the iterate, the residual r and the direction d itself.
pub trait Problem {
    /// Finds the residual at the iterate, and returns r · d.
    fn evaluate(&mut self) -> Result<f64>;
    /// Returns the norm of the last residual.
    fn residual_norm(&self) -> f64;
    /// Returns the measure of the last residual that is compared with the tolerance.
    fn relative_residual(&self) -> f64;
    fn tolerance(&self) -> f64;
    /// Says whether the tangent is symmetric, so that -r is the gradient of a convex energy.
    fn is_symmetric(&self) -> bool;
    /// Says whether the iterate has multipliers of constraints, so that a step may do good and yet no work.
    fn is_constrained(&self) -> bool {
        false
    }
    /// Says whether this is a quick attempt, which takes none of the aids that keep a slow iteration going.
    fn is_quick(&self) -> bool {
        false
    }
    /// Says whether the tangent stiffens itself where the iteration overshoots, and so needs little regularisation.
    fn is_damped(&self) -> bool {
        false
    }
    /// May end an iteration by other means, once it has slowed after so many `iterations`. Otherwise it leaves the iterate.
    fn close(&mut self, _iterations: usize, _watch: Watch) -> Result<Option<Convergence>> {
        Ok(None)
    }
    /// Solves K d = r to a relative `tolerance`. The tangent K has the fraction `blend` of a definite matrix mixed in.
    fn find_direction(&mut self, blend: f64, tolerance: f64) -> Result<Direction>;
    /// Returns r · d for a direction that has just been found.
    fn slope(&mut self) -> Result<f64>;
    /// Adds `length` times the direction to the iterate.
    fn advance(&mut self, length: f64) -> Result<()>;
}

/// What came of the search for a direction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Found,
    /// It was found, but the problem has changed so much that earlier residuals say nothing of progress.
    Shifted,
    None,
}

/// How an iteration ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convergence {
    Converged,
    Failed,
    Interrupted,
}

/// This is told each iteration's number and relative residual, and answers whether to go on.
pub type Watch<'a> = &'a mut dyn FnMut(usize, f64) -> Result<bool>;

/// When an iteration gives up, and how boldly it starts.
#[derive(Clone, Copy)]
pub struct Limits {
    pub iterations: usize,
    /// The most iterations in a row that do not halve the residual.
    pub stalled: usize,
    /// The regularisation grows with the relative residual up to this one.
    pub damped_residual: f64,
}

impl Limits {
    /// The limits for a step at a fixed load.
    pub const FIXED_LOAD: Self = Self { iterations: 100, stalled: PATIENCE, damped_residual: 1e-2 };
}

/// Ends an iteration that has converged, stalled or been interrupted.
pub struct Monitor {
    limits: Limits,
    iterations: usize,
    /// The residual to halve, and the iteration that reached it.
    record: (f64, usize),
}

impl Monitor {
    pub fn new(limits: Limits) -> Self {
        Self { limits, iterations: 0, record: (f64::INFINITY, 0) }
    }

    /// Returns `None` if the iteration is to go on.
    pub fn test(&mut self, problem: &impl Problem, watch: Watch) -> Result<Option<Convergence>> {
        let residual = problem.relative_residual();
        if residual <= problem.tolerance() {
            return Ok(Some(Convergence::Converged));
        }
        if residual < 0.5 * self.record.0 {
            self.record = (residual, self.iterations);
        }
        if !watch(self.iterations, residual)? {
            return Ok(Some(Convergence::Interrupted));
        }
        let limit = self.limits.iterations.min(self.record.1 + self.limits.stalled);
        let has_failed = !residual.is_finite() || self.iterations >= limit;
        self.iterations += 1;
        Ok(has_failed.then_some(Convergence::Failed))
    }
}

/// The fraction of elastic stiffness in the tangent, which alone is singular at the apex and in a mechanism.
/// It follows the residual, and falls further while full steps are taken, as in Levenberg's method.
struct Regularisation {
    per_residual: f64,
}

impl Regularisation {
    const START: Self = Self { per_residual: 0.3 };

    fn blend(&self, residual: f64, limits: Limits) -> f64 {
        (self.per_residual * residual.min(limits.damped_residual)).clamp(1e-8, 0.1)
    }

    /// Takes in the length that a line search found.
    fn update(&mut self, length: f64) {
        let change = if length == 1.0 {
            0.75
        } else if length < 0.5 {
            2.0
        } else {
            1.0
        };
        self.per_residual = (self.per_residual * change).clamp(1e-3, 1e3);
    }
}

/// Returns the tolerance of a linear solve: no closer than Newton's method can use.
/// While it gains little an iteration, so may the linear solve (Eisenstat and Walker, 1996, their second choice).
fn forcing_term(problem: &impl Problem, last_residual: Option<f64>) -> f64 {
    let residual = problem.relative_residual();
    let by_progress = last_residual.map_or(0.1, |last| 0.9 * (residual / last).powi(2));
    // An unsymmetric tangent can be nearly singular, and then a close solve is wasted.
    let loosest = if problem.is_symmetric() { 0.15 } else { 0.3 };
    by_progress.min(loosest).max(0.5 * problem.tolerance() / residual).clamp(1e-2, 0.3)
}

/// Iterates from an iterate that has been evaluated. To `polish` is to take one more step if it has only just converged.
pub fn solve(problem: &mut impl Problem, limits: Limits, mut polish: bool, watch: Watch) -> Result<Convergence> {
    let (mut monitor, mut regularisation, mut last_residual) = (Monitor::new(limits), Regularisation::START, None);
    loop {
        let residual = problem.relative_residual();
        let is_slow = residual > problem.tolerance() && last_residual.is_some_and(|last| residual > SLOW * last);
        if !problem.is_quick()
            && is_slow
            && let Some(convergence) = problem.close(monitor.iterations, watch)?
        {
            return Ok(convergence);
        }
        let tolerance = match monitor.test(problem, watch)? {
            Some(Convergence::Converged)
                if residual > POLISHED * problem.tolerance() && std::mem::take(&mut polish) =>
            {
                POLISHED
            }
            Some(convergence) => return Ok(convergence),
            None => forcing_term(problem, last_residual.replace(residual)),
        };
        // A light skin slides far in each iteration, and the residual of that move alone can hide an equilibrium.
        // Where the limits allow more patience, a stiffer tangent lets it come to rest.
        if monitor.iterations - monitor.record.1 == PATIENCE + 1 {
            regularisation = Regularisation::START;
        }
        let blend = match (regularisation.blend(residual, limits), problem.is_symmetric()) {
            (blend, _) if problem.is_quick() => blend,
            (blend, false) => (BLEND_IF_UNSYMMETRIC * blend).min(0.03),
            (blend, true) if problem.is_damped() => BLEND_IF_DAMPED * blend,
            (blend, true) => blend,
        };
        match problem.find_direction(blend, tolerance)? {
            Direction::Found => {}
            Direction::Shifted => monitor.record = (f64::INFINITY, monitor.iterations),
            Direction::None => return Ok(Convergence::Failed),
        }
        regularisation.update(line_search(problem)?);
    }
}

/// Moves along the direction to near the least energy, and evaluates there. Returns the length taken.
///
/// The slope of the energy is -r · d. An unsymmetric problem has no energy; where that product gives no descent, or is
/// not a number, the search is on the norm of the residual.
fn line_search(problem: &mut impl Problem) -> Result<f64> {
    let (descent, start_norm) = (problem.slope()?, problem.residual_norm());
    let (mut low, mut high) = ((0.0, descent), (1.0, 0.0));
    let (mut length, mut at) = (1.0, 0.0);
    for _ in 0..MAX_SEARCHES {
        problem.advance(length - at)?;
        at = length;
        let (slope, norm) = (problem.evaluate()?, problem.residual_norm());
        let is_smaller = norm < (1.0 - 0.5 * at) * start_norm;
        if problem.relative_residual() <= problem.tolerance()
            || (is_smaller && (!problem.is_symmetric() || problem.is_constrained()))
        {
            break;
        }
        // Without an energy, a slope that descends does not rule out a wild iterate.
        if !problem.is_symmetric() && !problem.is_quick() && norm > 2.0 * start_norm && at > 0.1 {
            (high, length) = ((at, -descent), 0.5 * at);
            continue;
        }
        if descent <= 0.0 || !slope.is_finite() {
            if norm < start_norm || at < 0.1 {
                break;
            }
            length *= 0.5;
            continue;
        }
        if slope.abs() <= FLAT * descent || (at == 1.0 && slope > 0.0) {
            break;
        }
        *if slope > 0.0 { &mut low } else { &mut high } = (at, slope);
        length = low.0 + (high.0 - low.0) * (low.1 / (low.1 - high.1)).clamp(0.2, 0.8);
    }
    Ok(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A spring whose force is the arctangent of its stretch. Like a return, it fails where it is stretched too far.
    struct Spring {
        load: f64,
        stretch: f64,
        direction: f64,
        breaks_at: f64,
    }

    impl Spring {
        fn residual(&self) -> f64 {
            if self.stretch.abs() < self.breaks_at { self.load - self.stretch.atan() } else { f64::NAN }
        }
    }

    impl Problem for Spring {
        fn evaluate(&mut self) -> Result<f64> {
            self.slope()
        }

        fn residual_norm(&self) -> f64 {
            self.residual().abs()
        }

        fn relative_residual(&self) -> f64 {
            self.residual_norm() / self.load
        }

        fn tolerance(&self) -> f64 {
            1e-10
        }

        fn is_symmetric(&self) -> bool {
            true
        }

        fn find_direction(&mut self, blend: f64, _: f64) -> Result<Direction> {
            self.direction = self.residual() / (blend + (1.0 - blend) / (1.0 + self.stretch.powi(2)));
            Ok(Direction::Found)
        }

        fn slope(&mut self) -> Result<f64> {
            Ok(self.residual() * self.direction)
        }

        fn advance(&mut self, length: f64) -> Result<()> {
            self.stretch += length * self.direction;
            Ok(())
        }
    }

    #[test]
    fn the_line_search_draws_back_from_a_failed_return_and_a_step_that_needs_one_fails() {
        let solved = |load, stretch, breaks_at| {
            let mut spring = Spring { load, stretch, direction: 0.0, breaks_at };
            (solve(&mut spring, Limits::FIXED_LOAD, false, &mut |_, _| Ok(true)).unwrap(), spring.stretch)
        };
        let (convergence, stretch) = solved(0.5, 3.5, 4.0);
        assert!(convergence == Convergence::Converged && (stretch - 0.5f64.tan()).abs() < 1e-9);
        assert_eq!(solved(1.5, 0.0, 4.0).0, Convergence::Failed);
    }
}
