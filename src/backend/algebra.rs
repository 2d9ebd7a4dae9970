//! The parts of a back end that know nothing of what an unknown means. An algorithm asks only for those that it uses.
//!
//! Sums have a fixed order, so a run repeats bit for bit on one back end. Only three things pass between ranks: sums,
//! the ghosts that a product fetches, and [`Exchanges`]. A vector's ghosts mean nothing unless they were just exchanged.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::ranks::{Halo, Owned, Ranks};
use crate::sparse::{BlockMatrix, Pattern};

/// The sum Σ (w x)(w y) over the entries of two vectors `x` and `y`, with optional weights `w`.
pub type Product<'a, V> = (&'a V, &'a V, Option<&'a V>);

/// Vectors in double precision, and sums over them.
pub trait Vectors: Sized {
    type Vector;

    /// Waits for the work that has been started.
    fn synchronize(&self) -> Result<()>;
    /// Makes a vector of zeros.
    fn vector(&self, len: usize) -> Result<Self::Vector>;
    fn upload(&self, values: &[f64], vector: &mut Self::Vector) -> Result<()>;
    fn download(&self, vector: &Self::Vector) -> Result<Vec<f64>>;
    /// Downloads only the entries at `indices`.
    fn gather(&self, vector: &Self::Vector, indices: &[u32]) -> Result<Vec<f64>>;
    /// Adds `values` to these `rows` of a vector, which are all different and have `width` entries each.
    fn scatter(&self, values: &[f64], rows: &[u32], width: usize, vector: &mut Self::Vector) -> Result<()>;
    fn copy(&self, from: &Self::Vector, to: &mut Self::Vector) -> Result<()>;
    /// Copies the entries `part` of one vector into another, where they begin at `start`.
    fn copy_part(&self, from: &Self::Vector, part: Range<usize>, to: &mut Self::Vector, start: usize) -> Result<()>;
    /// Sets y = β y + w (x - less), entry by entry. If β is zero, `y` is not read.
    fn weigh(
        &self,
        y: &mut Self::Vector,
        beta: f64,
        w: &Self::Vector,
        x: &Self::Vector,
        less: Option<&Self::Vector>,
    ) -> Result<()>;
    /// Sets y = β y + Σ α x over the `terms` (α, x). If β is zero, `y` is not read.
    fn axpby(&self, y: &mut Self::Vector, beta: f64, terms: &[(f64, &Self::Vector)]) -> Result<()>;
    /// Returns the dot product of each of `left` with `right`.
    fn dots(&self, left: &[&Self::Vector], right: &Self::Vector, owned: Owned) -> Result<Vec<f64>>;
    /// Returns up to eight products over the same `range` of entries, for the cost of one wait.
    fn weighted_dots(&self, products: &[Product<Self::Vector>], range: Range<usize>, ranks: Ranks) -> Result<Vec<f64>>;
    /// Returns the greatest length that these `columns` have in any of the vector's rows of `size` entries.
    fn max_norm_of(&self, vector: &Self::Vector, size: usize, columns: Range<usize>, owned: Owned) -> Result<f64>;
    /// Sets x += α p and r -= α q, and returns the new r · r.
    fn cg_update(
        &self,
        x: &mut Self::Vector,
        r: &mut Self::Vector,
        alpha: f64,
        p: &Self::Vector,
        q: &Self::Vector,
        owned: Owned,
    ) -> Result<f64>;

    fn vector_from(&self, values: &[f64]) -> Result<Self::Vector> {
        let mut vector = self.vector(values.len())?;
        self.upload(values, &mut vector)?;
        Ok(vector)
    }

    /// Returns the greatest length of any row of `size` entries.
    fn max_norm(&self, vector: &Self::Vector, size: usize, owned: Owned) -> Result<f64> {
        self.max_norm_of(vector, size, 0..size, owned)
    }

    fn zero(&self, y: &mut Self::Vector) -> Result<()> {
        self.axpby(y, 0.0, &[])
    }

    fn scale(&self, y: &mut Self::Vector, factor: f64) -> Result<()> {
        self.axpby(y, factor, &[])
    }

    fn dot(&self, left: &Self::Vector, right: &Self::Vector, owned: Owned) -> Result<f64> {
        Ok(self.dots(&[left], right, owned)?[0])
    }

    fn norm(&self, vector: &Self::Vector, owned: Owned) -> Result<f64> {
        Ok(self.dot(vector, vector, owned)?.sqrt())
    }
}

/// Sparse matrices of small square blocks, in double precision. Only these may have blocks of one number.
pub trait Matrices: Vectors {
    type Matrix;

    /// Makes a matrix of zeros, with blocks of `size` rows.
    fn matrix(&self, pattern: &Arc<Pattern>, size: usize) -> Result<Self::Matrix>;
    fn upload_matrix(&self, matrix: BlockMatrix) -> Result<Self::Matrix>;
    fn download_matrix<'a>(&self, matrix: &'a Self::Matrix) -> Result<Cow<'a, BlockMatrix>>;
    /// Adds a block of `values` to each of these `entries`, which are all different.
    fn add_blocks(&self, values: &[f64], entries: &[u32], matrix: &mut Self::Matrix) -> Result<()>;
    /// Sets y = A x.
    fn spmv(&self, matrix: &Self::Matrix, x: &Self::Vector, y: &mut Self::Vector) -> Result<()>;
    /// Sets `product`, whose pattern must hold every entry, to `left` times `right`.
    fn spgemm(&self, left: &Self::Matrix, right: &Self::Matrix, product: &mut Self::Matrix) -> Result<()>;
    /// Copies a matrix into one of its pattern, with each row and column multiplied by its entry of `keep`.
    fn mask(&self, matrix: &Self::Matrix, keep: &Self::Vector, masked: &mut Self::Matrix) -> Result<()>;

    /// Makes `spmv` use the vendor's CSR product, where there is one, on the matrix's current values.
    fn use_library_product(&self, _matrix: &mut Self::Matrix) -> Result<()> {
        Ok(())
    }
}

/// What `spmv32` adds its product to.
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

/// The single-precision algebra of preconditioners.
pub trait Smoothing: Matrices {
    type Vector32;
    type Matrix32;
    /// What `replay` keeps of the work that it has seen.
    type Recording: Default;

    fn vector32(&self, len: usize) -> Result<Self::Vector32>;
    /// Sets y = scale x, rounded to single precision.
    fn narrow(&self, x: &Self::Vector, scale: f64, y: &mut Self::Vector32) -> Result<()>;
    /// Sets y = scale x, in double precision.
    fn widen(&self, x: &Self::Vector32, scale: f64, y: &mut Self::Vector) -> Result<()>;
    /// Makes a matrix of zeros with the pattern of `like`.
    fn matrix32(&self, like: &Self::Matrix, storage: Storage) -> Result<Self::Matrix32>;
    /// Stores `scale` times the matrix.
    fn round(&self, matrix: &Self::Matrix, scale: f64, rounded: &mut Self::Matrix32) -> Result<()>;
    /// Stores `scale` times the inverse of each diagonal block.
    fn invert_diagonal(&self, matrix: &Self::Matrix, scale: f64, inverse: &mut Self::Matrix32) -> Result<()>;
    /// Sets y = onto + factor M x.
    fn spmv32(
        &self,
        m: &Self::Matrix32,
        factor: f32,
        x: &Self::Vector32,
        onto: Onto<Self::Vector32>,
        y: &mut Self::Vector32,
    ) -> Result<()>;
    /// Writes the next iterate over `previous`. The `matrices` are A and D⁻¹.
    fn relax(
        &self,
        matrices: [&Self::Matrix32; 2],
        step: Relaxation,
        b: &Self::Vector32,
        x: &Self::Vector32,
        previous: &mut Self::Vector32,
    ) -> Result<()>;

    /// Does `work`, which must make the same calls on the same storage each time, and return no sums.
    fn replay(&self, _recording: &mut Self::Recording, work: impl FnOnce() -> Result<()>) -> Result<()> {
        work()
    }
}

/// Gives ghosts their owners' values. Every rank of the halo must make the same call.
pub trait Exchanges: Smoothing {
    /// What the back end keeps of a halo.
    type Route;

    fn route(&self, halo: &Arc<Halo>) -> Result<Self::Route>;
    /// The vector has `size` entries in each row of the halo.
    fn exchange(&self, route: &Self::Route, size: usize, x: &mut Self::Vector) -> Result<()>;
    fn exchange32(&self, route: &Self::Route, size: usize, x: &mut Self::Vector32) -> Result<()>;
    /// The matrix has a block for each row of the halo.
    fn exchange_blocks(&self, route: &Self::Route, matrix: &mut Self::Matrix) -> Result<()>;
}

/// Banded solves along lines of nodes, which smooth across flattened cells.
pub trait LineSolves: Smoothing {
    type Lines;

    /// Each row of `lines` lists a line's nodes in order. Only couplings up to two places apart are used.
    fn lines(&self, lines: Pattern, size: usize) -> Result<Self::Lines>;
    /// Prepares `scale` times the inverse along each line.
    fn factor_lines(&self, matrix: &Self::Matrix, scale: f64, lines: &mut Self::Lines) -> Result<()>;
    /// Does as `relax`, with the lines for D and the `residual` given. No `x` means zero.
    fn relax_lines(
        &self,
        lines: &mut Self::Lines,
        step: Relaxation,
        residual: &Self::Vector32,
        x: Option<&Self::Vector32>,
        previous: &mut Self::Vector32,
    ) -> Result<()>;
}

/// Dense solves with a small matrix, which end a multigrid cycle.
pub trait DenseSolves: Smoothing {
    type Dense;

    fn dense(&self, like: &Self::Matrix) -> Result<Self::Dense>;
    /// Factors `scale` times `matrix`.
    fn factor(&self, matrix: &Self::Matrix, scale: f64, dense: &mut Self::Dense) -> Result<()>;
    fn solve_dense(&self, dense: &Self::Dense, b: &Self::Vector32, x: &mut Self::Vector32) -> Result<()>;
}

/// All of the algebra, and how it compares with a direct solve on the host.
pub trait Algebra: Exchanges + LineSolves + DenseSolves {
    /// The largest 2D and 3D systems, in unknowns, that a direct solve suits.
    const DIRECT_LIMITS: [usize; 2];

    /// Returns about how many multigrid iterations a direct solve of a somewhat larger system costs.
    fn direct_cost(dim: usize, unknowns: usize) -> usize;
}
