//! The initial-stiffness method, with Anderson acceleration (Walker and Ni, 2011).
//!
//! Each iteration solves the elastic matrix for the residual, and then mixes the last few iterates so
//! that their residuals cancel as far as they can, in the energy norm.

use nalgebra::{DMatrix, DVector};

use super::equilibrium::Equilibrium;
use super::newton::{Convergence, Limits, Monitor, Problem, Watch};
use crate::backend::Backend;
use crate::error::Result;

const DEPTH: usize = 20;
const LIMITS: Limits = Limits { iterations: 5000, stalled: 400, ..Limits::FIXED_LOAD };
const LINEAR_TOLERANCE: f64 = 1e-3;

/// The changes from one iterate to the next.
struct Difference<V> {
    residual: V,
    /// The change in the elastic response to the residual.
    response: V,
    iterate: V,
}

pub struct Anderson<B: Backend> {
    /// This has one entry more than the depth. The last holds the iterate whose difference is not yet known.
    history: Vec<Difference<B::Vector>>,
}

impl<B: Backend> Anderson<B> {
    pub fn new(backend: &B, len: usize) -> Result<Self> {
        let difference = |_| {
            Ok(Difference {
                residual: backend.vector(len)?,
                response: backend.vector(len)?,
                iterate: backend.vector(len)?,
            })
        };
        Ok(Self { history: (0..=DEPTH).map(difference).collect::<Result<_>>()? })
    }

    /// Iterates from the current increment.
    pub fn solve(&mut self, problem: &mut Equilibrium<B>, watch: Watch) -> Result<Convergence> {
        let backend = problem.backend;
        let mut monitor = Monitor::new(LIMITS);
        let mut gram = DMatrix::zeros(DEPTH, DEPTH);
        // How many iterates have been seen since the history was last cleared.
        let (mut seen, mut least) = (0, f64::INFINITY);
        problem.linearise_elastically()?;
        loop {
            problem.evaluate()?;
            if let Some(convergence) = monitor.test(problem, watch)? {
                return Ok(convergence);
            }
            if !problem.solve_for_direction(LINEAR_TOLERANCE)?.residual.is_finite() {
                return Ok(Convergence::Failed);
            }
            if problem.residual_norm() > 10.0 * least {
                (seen, least) = (0, f64::INFINITY);
            }
            least = least.min(problem.residual_norm());
            let count = seen.min(DEPTH);
            if seen > 0 {
                let newest = (seen - 1) % DEPTH;
                self.history.swap(newest, DEPTH);
                backend.axpby(&mut self.history[newest].residual, -1.0, &[(1.0, &problem.residual)])?;
                backend.axpby(&mut self.history[newest].response, -1.0, &[(1.0, &problem.direction)])?;
                let responses: Vec<_> = self.history[..count].iter().map(|past| &past.response).collect();
                for (other, energy) in backend
                    .dots(&responses, &self.history[newest].residual, problem.domain.owned())?
                    .into_iter()
                    .enumerate()
                {
                    (gram[(newest, other)], gram[(other, newest)]) = (energy, energy);
                }
            }
            let (past, [current]) = self.history.split_at_mut(DEPTH) else { unreachable!("one more than the depth") };
            backend.copy(&problem.residual, &mut current.residual)?;
            backend.copy(&problem.direction, &mut current.response)?;
            let overlaps = backend.dots(
                &past[..count].iter().map(|past| &past.response).collect::<Vec<_>>(),
                &problem.residual,
                problem.domain.owned(),
            )?;
            let weights = mixing_weights(&gram, overlaps);
            let terms: Vec<_> = weights
                .iter()
                .zip(&*past)
                .flat_map(|(weight, past)| [(-weight, &past.response), (-weight, &past.iterate)])
                .collect();
            backend.axpby(&mut problem.direction, 1.0, &terms)?;
            backend.copy(&problem.direction, &mut current.iterate)?;
            problem.advance(1.0)?;
            seen += 1;
        }
    }
}

/// Least squares, damped a little because successive differences are nearly parallel.
fn mixing_weights(gram: &DMatrix<f64>, overlaps: Vec<f64>) -> Vec<f64> {
    let count = overlaps.len();
    let damped = DMatrix::from_fn(count, count, |i, j| gram[(i, j)] * if i == j { 1.0 + 1e-3 } else { 1.0 });
    damped.cholesky().map_or(Vec::new(), |factors| factors.solve(&DVector::from_vec(overlaps)).data.into())
}
