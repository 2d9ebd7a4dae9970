//! Block Jacobi: the inverses of the diagonal blocks.

use super::operator::Preconditioner;
use crate::backend::{Onto, Smoothing, Storage};
use crate::error::Result;

pub struct Jacobi<B: Smoothing> {
    inverse: B::Matrix32,
    /// A typical diagonal entry, which brings the inverses within single precision.
    scale: f64,
    input: B::Vector32,
    output: B::Vector32,
}

impl<B: Smoothing> Jacobi<B> {
    pub fn new(backend: &B, matrix: &B::Matrix, len: usize, scale: f64) -> Result<Self> {
        let (input, output) = (backend.vector32(len)?, backend.vector32(len)?);
        Ok(Self { inverse: backend.matrix32(matrix, Storage::Diagonal)?, scale, input, output })
    }
}

impl<B: Smoothing> Preconditioner<B> for Jacobi<B> {
    fn refresh(&mut self, backend: &B, matrices: &[B::Matrix], _work: &mut [B::Vector]) -> Result<()> {
        backend.invert_diagonal(&matrices[0], self.scale, &mut self.inverse)
    }

    fn apply(&mut self, backend: &B, r: &B::Vector, size: f64, z: &mut B::Vector) -> Result<()> {
        backend.narrow(r, 1.0 / size, &mut self.input)?;
        backend.spmv32(&self.inverse, 1.0, &self.input, Onto::Zero, &mut self.output)?;
        backend.widen(&self.output, size / self.scale, z)
    }
}
