//! The solve on the coarsest level.

use faer::linalg::solvers::{PartialPivLu, Solve};
use faer::{Col, Mat};

use super::vectors::Cpu;
use crate::backend::DenseSolves;
use crate::error::Result;
use crate::sparse::BlockMatrix;

#[derive(Default)]
pub struct Dense {
    /// The unknowns whose diagonal is positive. The others are held, and solve to zero.
    live: Vec<usize>,
    factors: Option<PartialPivLu<f64>>,
}

impl Dense {
    pub fn factor(&mut self, matrix: &BlockMatrix, scale: f64) {
        let count = matrix.pattern.rows() * matrix.size;
        let mut full = Mat::<f64>::zeros(count, count);
        matrix.entries().for_each(|(row, column, value)| full[(row, column)] = scale * value);
        self.live = (0..count).filter(|&i| full[(i, i)] > 0.0).collect();
        let live = &self.live;
        self.factors = Some(Mat::from_fn(live.len(), live.len(), |i, j| full[(live[i], live[j])]).partial_piv_lu());
    }

    pub fn solve(&self, b: &[f32], x: &mut [f32]) {
        let mut values = Col::from_fn(self.live.len(), |i| f64::from(b[self.live[i]]));
        self.factors.as_ref().expect("factored before it is used").solve_in_place(&mut values);
        x.fill(0.0);
        self.live.iter().zip(values.iter()).for_each(|(&i, &value)| x[i] = value as f32);
    }
}

impl DenseSolves for Cpu {
    type Dense = Dense;

    fn dense(&self, _like: &BlockMatrix) -> Result<Dense> {
        Ok(Dense::default())
    }

    fn factor(&self, matrix: &BlockMatrix, scale: f64, dense: &mut Dense) -> Result<()> {
        dense.factor(matrix, scale);
        Ok(())
    }

    fn solve_dense(&self, dense: &Dense, b: &Vec<f32>, x: &mut Vec<f32>) -> Result<()> {
        dense.solve(b, x);
        Ok(())
    }
}
