//! The ghosts of vectors and matrices, brought from their owners by MPI.

use std::sync::Arc;

use super::vectors::Cpu;
use crate::backend::Exchanges;
use crate::error::Result;
use crate::ranks::Halo;
use crate::sparse::BlockMatrix;

impl Exchanges for Cpu {
    type Route = Arc<Halo>;

    fn route(&self, halo: &Arc<Halo>) -> Result<Arc<Halo>> {
        Ok(halo.clone())
    }

    fn exchange(&self, halo: &Arc<Halo>, size: usize, x: &mut Vec<f64>) -> Result<()> {
        halo.update(x, size);
        Ok(())
    }

    fn exchange32(&self, halo: &Arc<Halo>, size: usize, x: &mut Vec<f32>) -> Result<()> {
        halo.update(x, size);
        Ok(())
    }

    fn exchange_blocks(&self, halo: &Arc<Halo>, matrix: &mut BlockMatrix) -> Result<()> {
        self.exchange(halo, matrix.size * matrix.size, &mut matrix.values)
    }
}
