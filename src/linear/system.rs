//! What a Krylov method sees: an operator, a preconditioner, and when to stop.

use super::operator::Operator;
use crate::backend::Vectors;
use crate::error::Result;
use crate::ranks::Owned;

/// A residual that has grown by this factor shows that the preconditioner has broken down.
const DIVERGED: f64 = 1e6;

/// Grows `work` to at least `count` vectors.
pub fn reserve<B: Vectors>(backend: &B, work: &mut Vec<B::Vector>, count: usize, len: usize) -> Result<()> {
    while work.len() < count {
        work.push(backend.vector(len)?);
    }
    Ok(())
}

pub struct System<'a, B: Vectors> {
    pub backend: &'a B,
    /// The length of a vector, and its part that this rank owns.
    pub len: usize,
    pub owned: Owned,
    pub operator: &'a mut dyn Operator<B>,
    pub preconditioner: Option<&'a mut dyn Operator<B>>,
    /// The norm of the right-hand side.
    pub size: f64,
    pub tolerance: f64,
    pub iterations: usize,
    pub max_iterations: usize,
}

impl<'a, B: Vectors> System<'a, B> {
    /// Makes a system of an operator and its preconditioner, which has yet to be given its `size`.
    pub fn new(
        backend: &'a B,
        (len, owned): (usize, Owned),
        [operator, preconditioner]: [&'a mut dyn Operator<B>; 2],
        tolerance: f64,
        max_iterations: usize,
    ) -> Self {
        let preconditioner = Some(preconditioner);
        Self { backend, len, owned, operator, preconditioner, size: 0.0, tolerance, iterations: 0, max_iterations }
    }

    pub fn reserve(&self, work: &mut Vec<B::Vector>, count: usize) -> Result<()> {
        reserve(self.backend, work, count, self.len)
    }

    pub fn is_plain(&self) -> bool {
        self.preconditioner.is_none()
    }

    /// Says whether to stop at this norm of the residual.
    pub fn is_done(&self, residual: f64) -> bool {
        residual <= self.tolerance * self.size
            || !(0.0..DIVERGED * self.size).contains(&residual)
            || self.iterations >= self.max_iterations
    }

    pub fn multiply(&mut self, x: &B::Vector, y: &mut B::Vector) -> Result<()> {
        self.iterations += usize::from(self.is_plain());
        self.operator.apply(x, y)
    }

    pub fn precondition(&mut self, r: &B::Vector, z: &mut B::Vector) -> Result<()> {
        let Some(preconditioner) = &mut self.preconditioner else { return self.backend.copy(r, z) };
        self.iterations += 1;
        preconditioner.apply(r, z)
    }
}
