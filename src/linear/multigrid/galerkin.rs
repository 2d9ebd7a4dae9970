//! Coarse matrices by Galerkin's product, Pᵀ A P.

use std::sync::Arc;

use crate::backend::Matrices;
use crate::backend::cpu::Cpu;
use crate::error::Result;
use crate::sparse::BlockMatrix;

/// The storage of `coarse = restrict half`, where `half = A prolong`.
pub struct Galerkin<B: Matrices> {
    pub prolong: B::Matrix,
    pub restrict: B::Matrix,
    pub half: B::Matrix,
    pub coarse: B::Matrix,
}

impl<B: Matrices> Galerkin<B> {
    pub fn refresh(&mut self, backend: &B, matrix: &B::Matrix) -> Result<()> {
        backend.spgemm(matrix, &self.prolong, &mut self.half)?;
        backend.spgemm(&self.restrict, &self.half, &mut self.coarse)
    }
}

/// Multiplies on the host, and finds the pattern of the product too.
pub fn host_product(left: &BlockMatrix, right: &BlockMatrix) -> Result<BlockMatrix> {
    let mut product = BlockMatrix::zeros(Arc::new(left.pattern.product(&right.pattern)), left.size);
    Cpu.spgemm(left, right, &mut product)?;
    Ok(product)
}
