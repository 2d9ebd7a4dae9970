//! The solve on the coarsest level.

use cudarc::driver::CudaGraph;

use super::device::{Buffer, Word, words};
use super::matrix::Matrix;
use super::vectors::{Cuda, Vector32};
use crate::backend::DenseSolves;
use crate::error::Result;

/// An explicit inverse, since a product needs one launch where substitution needs hundreds.
pub struct Dense {
    rows: usize,
    size: usize,
    /// Elimination goes from one to the other, and ends in the first.
    copies: [Buffer<f64>; 2],
    inversion: Option<CudaGraph>,
}

impl Dense {
    pub fn new(Cuda { device, .. }: &Cuda, like: &Matrix) -> Result<Self> {
        let (rows, size) = (like.rows(), like.size);
        let copy = || device.zeros((rows * size).pow(2));
        Ok(Self { rows, size, copies: [copy()?, copy()?], inversion: None })
    }

    pub fn factor(&mut self, cuda: &Cuda, matrix: &Matrix, scale: f64) -> Result<()> {
        let (rows, size, copies) = (self.rows, self.size, &self.copies);
        cuda.on_blocks(size, "densify", rows * rows, &words![scale, copies[rows % 2]], &matrix.fields())?;
        cuda.device.replay(&mut self.inversion, || {
            (0..rows).try_for_each(|pivot| {
                let arguments = words![rows, pivot, copies[(rows + pivot) % 2], copies[(rows + pivot + 1) % 2]];
                cuda.on_blocks(size, "eliminate", rows * rows, &arguments, &[])
            })
        })
    }

    pub fn solve(&self, cuda: &Cuda, b: &Buffer<f32>, x: &mut Buffer<f32>) -> Result<()> {
        cuda.on_blocks(self.size, "gemv", 32 * self.rows, &words![self.rows, self.copies[0], b, x], &[])
    }
}

impl DenseSolves for Cuda {
    type Dense = Dense;

    fn dense(&self, like: &Matrix) -> Result<Dense> {
        Dense::new(self, like)
    }

    fn factor(&self, matrix: &Matrix, scale: f64, dense: &mut Dense) -> Result<()> {
        dense.factor(self, matrix, scale)
    }

    fn solve_dense(&self, dense: &Dense, b: &Vector32, x: &mut Vector32) -> Result<()> {
        dense.solve(self, b, x)
    }
}
