//! What the solvers know of a system: operators on vectors, and nothing of what their entries mean.

use crate::backend::{Matrices, Vectors};
use crate::error::Result;

/// A linear map. A closure is one, so blocks of operators or an exchange between processes fit behind it.
pub trait Operator<B: Vectors> {
    /// Sets y to the image of x.
    fn apply(&mut self, x: &B::Vector, y: &mut B::Vector) -> Result<()>;
}

impl<B: Vectors, F: FnMut(&B::Vector, &mut B::Vector) -> Result<()>> Operator<B> for F {
    fn apply(&mut self, x: &B::Vector, y: &mut B::Vector) -> Result<()> {
        self(x, y)
    }
}

/// A system of several blocks, the first of which is a solver's own matrix or near it.
pub trait Blocks<B: Matrices> {
    /// Returns the length of its vectors.
    fn len(&self) -> usize;
    /// Sets y to the image of x. Like a right-hand side, it must be zero at ghosts.
    fn multiply(&mut self, matrix: &B::Matrix, x: &B::Vector, y: &mut B::Vector) -> Result<()>;
    /// Sets z to about the solution for r. `first` does that for the solver's matrix.
    fn precondition(&mut self, first: &mut dyn Operator<B>, r: &B::Vector, z: &mut B::Vector) -> Result<()>;
}

/// An approximate inverse of a matrix whose values change.
pub trait Preconditioner<B: Matrices> {
    /// Takes in new values of the assembled matrices, the finest first. `work` is four vectors of scratch.
    fn refresh(&mut self, backend: &B, matrices: &[B::Matrix], work: &mut [B::Vector]) -> Result<()>;

    /// Sets z to about A⁻¹ r. `size` is the order of the norm of r, by which single precision stays in range.
    fn apply(&mut self, backend: &B, r: &B::Vector, size: f64, z: &mut B::Vector) -> Result<()>;

    /// Says whether it has a rounded copy of A, which is much cheaper to multiply by.
    fn has_rounded_matrix(&self) -> bool {
        false
    }

    /// Sets y to that copy times x. `size` is the order of the norm of y.
    fn multiply(&mut self, _backend: &B, _x: &B::Vector, _size: f64, _y: &mut B::Vector) -> Result<()> {
        unreachable!("it has no rounded matrix")
    }

    /// Returns the least traffic of one application in bytes, if that is worth a row of the profile.
    fn traffic(&self) -> Option<f64> {
        None
    }

    /// Learns how a solve went.
    fn review(&mut self, _outcome: SolveStats, _tolerance: f64) {}

    /// Forgets what it has learnt, so that the next refresh is complete.
    fn restart(&mut self) {}
}

/// How a linear solve ended.
#[derive(Clone, Copy, Debug)]
pub struct SolveStats {
    /// The applications of the preconditioner, or products where there is none.
    pub iterations: usize,
    /// The norm of the residual, over that of the right-hand side.
    pub residual: f64,
}

impl SolveStats {
    pub fn misses(self, tolerance: f64) -> bool {
        self.residual.is_nan() || self.residual > tolerance
    }
}
