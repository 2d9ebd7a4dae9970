//! The seam between the algorithms and the hardware. Every algorithm above it is written once.

pub mod allocator;
pub mod cpu;
pub mod cuda;

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::Result;
use crate::material::Material;
use crate::model::{Domain, Freedom, History};
use crate::sparse::{BlockMatrix, Pattern};

/// What `apply` adds its product to.
pub enum Onto<'a, V> {
    Zero,
    Itself,
    Other(&'a V),
}

/// How a matrix of the multigrid cycle is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// In single precision.
    Rounded,
    /// As 16-bit multiples of one unit for each row. The diagonal block takes up what rounding loses from the others,
    /// so that a translation still meets no force.
    Packed,
    /// The diagonal blocks alone, in single precision.
    Diagonal,
}

impl Storage {
    /// The bytes of one number.
    pub fn width(self) -> usize {
        if self == Self::Packed { 2 } else { 4 }
    }
}

/// One smoothing step: `x + momentum (x - previous) + weight D⁻¹ (b - A x)`.
#[derive(Clone, Copy)]
pub struct Relaxation {
    pub momentum: f32,
    pub weight: f32,
    /// Takes the previous iterate as zero, without reading it.
    pub from_zero: bool,
}

/// Vectors, matrices and their fused operations. Sums have a fixed order, so a run repeats bit for bit.
pub trait Backend: Sized {
    type Vector;
    type Matrix;
    /// The multigrid cycle runs in single precision.
    type Single;
    type SingleMatrix;
    /// A small matrix, ready to be solved with.
    type Dense;
    /// A matrix's couplings along lines of nodes, ready to be solved with.
    type Lines;
    type Recording: Default;
    type Body<'a>: Body<Self>
    where
        Self: 'a;

    const NAME: &str;
    /// The largest 2D and 3D models, in unknowns, that a direct solve suits.
    const DIRECT_LIMITS: [usize; 2];
    /// About how many multigrid iterations a direct solve of a somewhat larger model costs.
    const DIRECT_COST: usize;

    fn body<'a>(&'a self, domain: &'a Domain) -> Result<Self::Body<'a>>;
    /// Waits for the work that has been started.
    fn synchronize(&self) -> Result<()>;

    /// All zero.
    fn vector(&self, len: usize) -> Result<Self::Vector>;
    fn upload(&self, values: &[f64], vector: &mut Self::Vector) -> Result<()>;
    fn download(&self, vector: &Self::Vector) -> Result<Vec<f64>>;
    fn gather(&self, vector: &Self::Vector, indices: &[u32]) -> Result<Vec<f64>>;
    fn copy(&self, from: &Self::Vector, to: &mut Self::Vector) -> Result<()>;
    /// `y = keep y + Σ factor x`. With `keep` zero, `y` is not read.
    fn combine(&self, y: &mut Self::Vector, keep: f64, terms: &[(f64, &Self::Vector)]) -> Result<()>;
    /// The dot product of each of `left` with `right`.
    fn dots(&self, left: &[&Self::Vector], right: &Self::Vector) -> Result<Vec<f64>>;
    /// The norm of `vector`, with each entry multiplied by that of `weights`.
    fn weighted_norm(&self, vector: &Self::Vector, weights: &Self::Vector) -> Result<f64>;
    /// The greatest length of any node's `size` components.
    fn longest(&self, vector: &Self::Vector, size: usize) -> Result<f64>;
    /// `x += step p` and `r -= step q`. Returns the new `r · r`.
    fn advance(
        &self,
        x: &mut Self::Vector,
        r: &mut Self::Vector,
        step: f64,
        p: &Self::Vector,
        q: &Self::Vector,
    ) -> Result<f64>;

    /// All zero, with blocks of `size` rows.
    fn matrix(&self, pattern: &Arc<Pattern>, size: usize) -> Result<Self::Matrix>;
    fn upload_matrix(&self, matrix: BlockMatrix) -> Result<Self::Matrix>;
    fn download_matrix<'a>(&self, matrix: &'a Self::Matrix) -> Result<Cow<'a, BlockMatrix>>;
    fn multiply(&self, matrix: &Self::Matrix, x: &Self::Vector, y: &mut Self::Vector) -> Result<()>;
    /// Makes `multiply` use the vendor's CSR product, where there is one, on the matrix's current values.
    fn use_library_product(&self, _matrix: &mut Self::Matrix) -> Result<()> {
        Ok(())
    }
    /// The pattern of `product` must hold every entry.
    fn multiply_matrices(&self, left: &Self::Matrix, right: &Self::Matrix, product: &mut Self::Matrix) -> Result<()>;

    fn single(&self, len: usize) -> Result<Self::Single>;
    fn narrow(&self, x: &Self::Vector, scale: f64, y: &mut Self::Single) -> Result<()>;
    fn widen(&self, x: &Self::Single, scale: f64, y: &mut Self::Vector) -> Result<()>;
    /// All zero, with the pattern of `like`.
    fn single_matrix(&self, like: &Self::Matrix, storage: Storage) -> Result<Self::SingleMatrix>;
    fn round(&self, matrix: &Self::Matrix, scale: f64, rounded: &mut Self::SingleMatrix) -> Result<()>;
    /// Stores `scale` times the inverse of each diagonal block.
    fn invert_diagonal(&self, matrix: &Self::Matrix, scale: f64, inverse: &mut Self::SingleMatrix) -> Result<()>;
    /// `y = onto + factor M x`.
    fn apply(
        &self,
        m: &Self::SingleMatrix,
        factor: f32,
        x: &Self::Single,
        onto: Onto<Self::Single>,
        y: &mut Self::Single,
    ) -> Result<()>;
    /// Writes the next iterate over `previous`.
    fn relax(
        &self,
        matrices: [&Self::SingleMatrix; 2],
        step: Relaxation,
        b: &Self::Single,
        x: &Self::Single,
        previous: &mut Self::Single,
    ) -> Result<()>;

    /// Each row of `lines` lists a line's nodes in order. Only couplings up to two places apart are used.
    fn lines(&self, lines: Pattern, size: usize) -> Result<Self::Lines>;
    /// Prepares `scale` times the inverse along each line.
    fn factor_lines(&self, matrix: &Self::Matrix, scale: f64, lines: &mut Self::Lines) -> Result<()>;
    /// As `relax`, with the lines for D and the `residual` given. No `x` means zero.
    fn relax_lines(
        &self,
        lines: &mut Self::Lines,
        step: Relaxation,
        residual: &Self::Single,
        x: Option<&Self::Single>,
        previous: &mut Self::Single,
    ) -> Result<()>;

    fn dense(&self, like: &Self::Matrix) -> Result<Self::Dense>;
    /// Factors `scale` times `matrix`.
    fn factor(&self, matrix: &Self::Matrix, scale: f64, dense: &mut Self::Dense) -> Result<()>;
    fn solve_dense(&self, dense: &Self::Dense, b: &Self::Single, x: &mut Self::Single) -> Result<()>;

    /// Does `work`, which must make the same calls on the same storage each time, and return no sums.
    fn replay(&self, _recording: &mut Self::Recording, work: impl FnOnce() -> Result<()>) -> Result<()> {
        work()
    }

    fn vector_from(&self, values: &[f64]) -> Result<Self::Vector> {
        let mut vector = self.vector(values.len())?;
        self.upload(values, &mut vector)?;
        Ok(vector)
    }

    fn dot(&self, left: &Self::Vector, right: &Self::Vector) -> Result<f64> {
        Ok(self.dots(&[left], right)?[0])
    }

    fn norm(&self, vector: &Self::Vector) -> Result<f64> {
        Ok(self.dot(vector, vector)?.sqrt())
    }
}

/// Which way [`Body::rotate`] goes between components along the axes and a node's own unknowns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Toward {
    Unknowns,
    Axes,
}

/// The ground on a back end. An `increment` is the displacement since the last commit, along the axes.
/// Only `commit` changes history, so a line search or a cut step needs no rollback.
pub trait Body<B: Backend> {
    fn configure(&mut self, active: &Arc<Vec<bool>>, freedom: &Arc<Freedom>) -> Result<()>;
    fn set_materials(&mut self, materials: &[Material]) -> Result<()>;
    fn rotate(&self, x: &B::Vector, toward: Toward, y: &mut B::Vector) -> Result<()>;
    fn internal_force(&mut self, increment: &B::Vector, may_yield: bool, force: &mut B::Vector) -> Result<()>;
    /// The tangent at the `increment` of the last `internal_force`, for the first of the domain's spaces.
    /// Rows that were elastic last time and still are stay as they stand, so pass the same matrices each time.
    fn assemble(&mut self, increment: &B::Vector, blend: f64, matrices: &mut [B::Matrix]) -> Result<()>;
    /// Returns how many points yielded. Absent ground forgets its history.
    fn commit(&mut self, increment: &B::Vector) -> Result<usize>;
    fn state(&mut self) -> &mut History<B::Vector>;
}

#[cfg(test)]
pub mod tests;
