//! Coarse matrices by Galerkin's product, Pᵀ A P.

use std::sync::Arc;

use crate::backend::Matrices;
use crate::backend::cpu::Cpu;
use crate::error::Result;
use crate::sparse::{BlockMatrix, Pattern};

/// The storage of `coarse = restrict half`, where `half = A prolong`.
pub struct Galerkin<B: Matrices> {
    pub prolong: B::Matrix,
    /// The pattern of `prolong`.
    pub transfer: Arc<Pattern>,
    pub restrict: B::Matrix,
    pub half: B::Matrix,
    pub coarse: B::Matrix,
}

impl<B: Matrices> Galerkin<B> {
    /// Finds the patterns on the host, and the values on the back end. `pattern` is that of the matrix.
    pub fn new(backend: &B, matrix: &B::Matrix, pattern: &Pattern, prolong: BlockMatrix) -> Result<Self> {
        let (restrict, half) = rayon::join(|| prolong.transpose(), || Arc::new(pattern.product(&prolong.pattern)));
        let (coarse, size) = (Arc::new(restrict.pattern.product(&half)), prolong.size);
        let mut product = Self {
            transfer: prolong.pattern.clone(),
            prolong: backend.upload_matrix(prolong)?,
            restrict: backend.upload_matrix(restrict)?,
            half: backend.matrix(&half, size)?,
            coarse: backend.matrix(&coarse, size)?,
        };
        product.refresh(backend, matrix).map(|()| product)
    }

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
