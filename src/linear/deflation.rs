//! Deflation of CG by earlier solutions.
//!
//! A nearly singular matrix has a few very soft modes that multigrid misses. Earlier solutions are
//! full of them, so CG solves exactly in their span and searches only in what is conjugate to it.

use nalgebra::{DMatrix, DVector};

use super::operator::Operator;
use crate::backend::Vectors;
use crate::error::Result;
use crate::ranks::Owned;

/// More directions save few iterations, and cost a product each at every refresh.
const KEPT: usize = 12;
/// Each direction has an image.
pub const VECTORS: usize = 2 * KEPT;
/// Directions whose share of the energy is below this repeat the others.
const DEPENDENT: f64 = 1e-10;

pub struct Deflation<B: Vectors> {
    len: usize,
    owned: Owned,
    capacity: usize,
    /// Each direction and its product with the matrix. The first `count` are in use.
    pairs: Vec<[B::Vector; 2]>,
    count: usize,
    /// How many have been added since the restart.
    added: usize,
    energies: DMatrix<f64>,
    inverse: DMatrix<f64>,
}

impl<B: Vectors> Deflation<B> {
    pub fn new(len: usize, owned: Owned) -> Self {
        let empty = DMatrix::zeros(0, 0);
        Self { len, owned, capacity: 0, pairs: Vec::new(), count: 0, added: 0, energies: empty.clone(), inverse: empty }
    }

    pub fn restart(&mut self, wanted: bool) {
        (self.capacity, self.count, self.added) = (if wanted { KEPT } else { 0 }, 0, 0);
        (self.energies, self.inverse) = (DMatrix::zeros(self.capacity, self.capacity), DMatrix::zeros(0, 0));
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    fn side(&self, side: usize) -> Vec<&B::Vector> {
        self.pairs[..self.count].iter().map(|pair| &pair[side]).collect()
    }

    /// Replaces the oldest direction but the first. Without the `matrix`, `refresh` must come before the next solve.
    pub fn add(&mut self, backend: &B, direction: &B::Vector, matrix: Option<&mut dyn Operator<B>>) -> Result<()> {
        if self.capacity == 0 {
            return Ok(());
        }
        let index = if self.added < self.capacity { self.added } else { 1 + (self.added - 1) % (self.capacity - 1) };
        if index == self.pairs.len() {
            self.pairs.push([backend.vector(self.len)?, backend.vector(self.len)?]);
        }
        backend.copy(direction, &mut self.pairs[index][0])?;
        (self.added, self.count) = (self.added + 1, self.count.max(index + 1));
        if let Some(matrix) = matrix {
            self.measure(backend, matrix, index, self.count)?;
            self.invert();
        }
        Ok(())
    }

    pub fn refresh(&mut self, backend: &B, matrix: &mut dyn Operator<B>) -> Result<()> {
        (0..self.count).try_for_each(|index| self.measure(backend, matrix, index, index + 1))?;
        self.invert();
        Ok(())
    }

    /// Finds the energy of one direction against the first `others`.
    fn measure(&mut self, backend: &B, matrix: &mut dyn Operator<B>, index: usize, others: usize) -> Result<()> {
        let [direction, image] = &mut self.pairs[index];
        matrix.apply(direction, image)?;
        for (other, energy) in
            backend.dots(&self.side(0)[..others], &self.pairs[index][1], self.owned)?.into_iter().enumerate()
        {
            (self.energies[(index, other)], self.energies[(other, index)]) = (energy, energy);
        }
        Ok(())
    }

    fn invert(&mut self) {
        let count = self.count;
        let scales: Vec<f64> = (0..count).map(|i| self.energies[(i, i)].sqrt().recip()).collect();
        let finite = |value: f64| if value.is_finite() { value } else { 0.0 };
        self.inverse = DMatrix::from_fn(count, count, |i, j| finite(self.energies[(i, j)] * scales[i] * scales[j]));
        if count > 0 {
            let mut eigen = self.inverse.clone().symmetric_eigen();
            eigen.eigenvalues.apply(|value| *value = if *value > DEPENDENT { 1.0 / *value } else { 0.0 });
            self.inverse = eigen.recompose().map_with_location(|i, j, value| finite(value * scales[i] * scales[j]));
        }
    }

    /// `y += sign Σ weights side`.
    fn add_to(&self, backend: &B, y: &mut B::Vector, sign: f64, weights: &DVector<f64>, side: usize) -> Result<()> {
        backend.axpby(y, 1.0, &weights.iter().map(|weight| sign * weight).zip(self.side(side)).collect::<Vec<_>>())
    }

    /// Solves in the span of the directions.
    pub fn start(&self, backend: &B, x: &mut B::Vector, r: &mut B::Vector) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let weights = &self.inverse * DVector::from_vec(backend.dots(&self.side(0), r, self.owned)?);
        self.add_to(backend, x, 1.0, &weights, 0)?;
        self.add_to(backend, r, -1.0, &weights, 1)
    }

    /// The products of the directions with the matrix.
    pub fn images(&self) -> Vec<&B::Vector> {
        self.side(1)
    }

    /// The terms that make a vector conjugate to the directions, from its dot products with their `images`.
    pub fn conjugating(&self, dots: &[f64]) -> Vec<(f64, &B::Vector)> {
        (&self.inverse * DVector::from_column_slice(dots)).iter().map(|weight| -weight).zip(self.side(0)).collect()
    }
}
