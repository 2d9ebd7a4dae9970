//! The back end for NVIDIA GPUs, and the only user of cudarc.
#![allow(unsafe_code)]

mod body;
mod dense;
mod device;
pub mod installed;
mod library;
mod lines;
mod matrix;
mod program;
mod single;
mod versions;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use cudarc::driver::CudaGraph;
use dense::Dense;
use device::{Buffer, Device, MAX_SUMS, Module, Word, words};
use lines::Lines;
use matrix::{DevicePattern, Matrix};
pub use program::Program;
use single::SingleMatrix;
pub use versions::OLDEST_DRIVER;

use super::{Backend, Onto, Relaxation, Storage};
use crate::error::Result;
use crate::model::Domain;
use crate::sparse::{BlockMatrix, Pattern};

/// These two are those of `kernels/vector.cu`.
const THREADS: usize = 256;
const MAX_TERMS: usize = 32;

type Vector = Buffer<f64>;
type Single = Buffer<f32>;

pub struct Cuda {
    pub name: String,
    device: Device,
    vector: Module,
    /// For blocks of 2 and of 3 rows, loaded when first used.
    matrices: [OnceCell<Module>; 2],
}

pub fn has_cusparse() -> bool {
    installed::cusparse().is_ok()
}

/// How many blocks of threads share a sum over `len` entries.
fn parts(len: usize) -> usize {
    len.div_ceil(8 * THREADS).clamp(1, MAX_SUMS / MAX_TERMS)
}

/// The kernels' `Terms`.
fn terms<'a>(terms: impl Iterator<Item = (f64, &'a Buffer<f64>)>, len: usize) -> [u64; 2 * MAX_TERMS] {
    let mut fields = [0; 2 * MAX_TERMS];
    for (field, (factor, x)) in fields.as_chunks_mut().0.iter_mut().zip(terms) {
        assert_eq!(x.len, len);
        *field = words![factor, x];
    }
    fields
}

impl Cuda {
    pub fn open() -> Result<Self> {
        let device = Device::open()?;
        let vector = device.modules(&[Program::vector()])?.remove(0);
        Ok(Self { name: device.stream.context().name()?, device, vector, matrices: Default::default() })
    }

    /// The compute capability, and where kernels that are not cached come from, in words.
    pub fn describe(&self) -> String {
        let gpu = self.device.gpu;
        format!("compute capability {}, {}", gpu.capability, Program::vector().source(gpu))
    }

    pub fn free_memory(&self) -> Result<f64> {
        Ok(self.device.free_memory()? as f64)
    }

    /// The most bytes that arrays have taken at once.
    pub fn peak_memory(&self) -> Result<f64> {
        self.device.peak_memory()
    }

    fn on_vectors(&self, name: &'static str, threads: usize, arguments: &[u64], last: &[u64]) -> Result<()> {
        self.device.launch(&self.vector, name, [threads, THREADS], arguments, last)
    }

    fn block_kernels(&self, size: usize) -> Result<&Module> {
        let slot = &self.matrices[size - 2];
        if let Some(module) = slot.get() {
            return Ok(module);
        }
        let loaded = self.device.modules(&[Program::matrix(size)])?.remove(0);
        Ok(slot.get_or_init(|| loaded))
    }

    fn on_blocks(
        &self,
        size: usize,
        name: &'static str,
        threads: usize,
        arguments: &[u64],
        last: &[u64],
    ) -> Result<()> {
        self.device.launch(self.block_kernels(size)?, name, [threads, 128], arguments, last)
    }
}

impl Backend for Cuda {
    type Vector = Vector;
    type Matrix = Matrix;
    type Single = Single;
    type SingleMatrix = SingleMatrix;
    type Dense = Dense;
    type Lines = Lines;
    type Recording = Option<CudaGraph>;
    type Body<'a> = body::CudaBody<'a>;

    const NAME: &str = "cuda";
    const DIRECT_LIMITS: [usize; 2] = [20_000, 2_000];
    const DIRECT_COST: usize = 400;

    fn body<'a>(&'a self, domain: &'a Domain) -> Result<Self::Body<'a>> {
        body::CudaBody::new(self, domain)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(self.device.stream.synchronize()?)
    }

    fn vector(&self, len: usize) -> Result<Vector> {
        self.device.zeros(len)
    }

    fn upload(&self, values: &[f64], vector: &mut Vector) -> Result<()> {
        self.device.write(values, vector)
    }

    fn download(&self, vector: &Vector) -> Result<Vec<f64>> {
        self.device.read(vector)
    }

    fn gather(&self, vector: &Vector, indices: &[u32]) -> Result<Vec<f64>> {
        if indices.is_empty() {
            return Ok(Vec::new());
        }
        let (indices, values) = (self.device.buffer(indices)?, self.vector(indices.len())?);
        self.on_vectors("gather", values.len, &words![values.len, vector, indices, values], &[])?;
        self.download(&values)
    }

    fn copy(&self, from: &Vector, to: &mut Vector) -> Result<()> {
        self.device.copy(from, to)
    }

    fn combine(&self, y: &mut Vector, keep: f64, all: &[(f64, &Vector)]) -> Result<()> {
        let (now, later) = all.split_at(all.len().min(MAX_TERMS));
        self.on_vectors("combine", y.len, &words![y.len, y, keep, now.len()], &terms(now.iter().copied(), y.len))?;
        if later.is_empty() { Ok(()) } else { self.combine(y, 1.0, later) }
    }

    fn dots(&self, left: &[&Vector], right: &Vector) -> Result<Vec<f64>> {
        let (mut dots, parts) = (Vec::with_capacity(left.len()), parts(right.len));
        for left in left.chunks(MAX_TERMS) {
            let arguments = words![right.len, right, parts, self.device.sums_address()];
            let terms = terms(left.iter().map(|&x| (1.0, x)), right.len);
            self.on_vectors("dots", left.len() * parts * THREADS, &arguments, &terms)?;
            dots.extend(self.device.sums(left.len(), parts)?);
        }
        Ok(dots)
    }

    fn weighted_norm(&self, vector: &Vector, weights: &Vector) -> Result<f64> {
        assert_eq!(vector.len, weights.len);
        let arguments = words![vector.len, vector, weights, self.device.sums_address()];
        self.on_vectors("weighted_square", parts(vector.len) * THREADS, &arguments, &[])?;
        Ok(self.device.sums(1, parts(vector.len))?[0].sqrt())
    }

    fn longest(&self, vector: &Vector, size: usize) -> Result<f64> {
        let (nodes, parts) = (vector.len / size, parts(vector.len));
        let arguments = words![nodes, size, vector, self.device.sums_address()];
        self.on_vectors("largest_square", parts * THREADS, &arguments, &[])?;
        Ok(self.device.sums(parts, 1)?.into_iter().fold(0.0, f64::max).sqrt())
    }

    fn advance(&self, x: &mut Vector, r: &mut Vector, step: f64, p: &Vector, q: &Vector) -> Result<f64> {
        let arguments = words![x.len, x, r, step, p, q, self.device.sums_address()];
        self.on_vectors("advance", parts(x.len) * THREADS, &arguments, &[])?;
        Ok(self.device.sums(1, parts(x.len))?[0])
    }

    fn matrix(&self, pattern: &Arc<Pattern>, size: usize) -> Result<Matrix> {
        let values = self.vector(pattern.entries() * size * size)?;
        Ok(Matrix { pattern: DevicePattern::new(&self.device, pattern.clone())?, size, values, library: None })
    }

    fn upload_matrix(&self, matrix: BlockMatrix) -> Result<Matrix> {
        let mut uploaded = self.matrix(&matrix.pattern, matrix.size)?;
        self.upload(&matrix.values, &mut uploaded.values).map(|()| uploaded)
    }

    fn download_matrix<'a>(&self, matrix: &'a Matrix) -> Result<Cow<'a, BlockMatrix>> {
        Ok(Cow::Owned(BlockMatrix {
            pattern: matrix.pattern.host.clone(),
            size: matrix.size,
            values: self.download(&matrix.values)?,
        }))
    }

    fn multiply(&self, matrix: &Matrix, x: &Vector, y: &mut Vector) -> Result<()> {
        matrix.multiply(self, x, y)
    }

    fn use_library_product(&self, matrix: &mut Matrix) -> Result<()> {
        matrix.copy_to_library(self)
    }

    fn multiply_matrices(&self, left: &Matrix, right: &Matrix, product: &mut Matrix) -> Result<()> {
        product.set_to_product(self, left, right)
    }

    fn single(&self, len: usize) -> Result<Single> {
        self.device.zeros(len)
    }

    fn narrow(&self, x: &Vector, scale: f64, y: &mut Single) -> Result<()> {
        self.on_vectors("narrow", y.len, &words![y.len, x, scale, y], &[])
    }

    fn widen(&self, x: &Single, scale: f64, y: &mut Vector) -> Result<()> {
        self.on_vectors("widen", y.len, &words![y.len, x, scale, y], &[])
    }

    fn single_matrix(&self, like: &Matrix, storage: Storage) -> Result<SingleMatrix> {
        SingleMatrix::new(self, like, storage)
    }

    fn round(&self, matrix: &Matrix, scale: f64, rounded: &mut SingleMatrix) -> Result<()> {
        rounded.round(self, matrix, scale)
    }

    fn invert_diagonal(&self, matrix: &Matrix, scale: f64, inverse: &mut SingleMatrix) -> Result<()> {
        inverse.invert_diagonal(self, matrix, scale)
    }

    fn apply(&self, m: &SingleMatrix, factor: f32, x: &Single, onto: Onto<Single>, y: &mut Single) -> Result<()> {
        m.apply(self, factor, x, onto, y)
    }

    fn relax(
        &self,
        [matrix, inverse]: [&SingleMatrix; 2],
        step: Relaxation,
        b: &Single,
        x: &Single,
        previous: &mut Single,
    ) -> Result<()> {
        matrix.relax(self, inverse, step, [b, x], previous)
    }

    fn lines(&self, lines: Pattern, size: usize) -> Result<Lines> {
        Lines::new(self, lines, size)
    }

    fn factor_lines(&self, matrix: &Matrix, scale: f64, lines: &mut Lines) -> Result<()> {
        lines.factor(self, matrix, scale)
    }

    fn relax_lines(
        &self,
        lines: &mut Lines,
        step: Relaxation,
        residual: &Single,
        x: Option<&Single>,
        previous: &mut Single,
    ) -> Result<()> {
        lines.relax(self, step, residual, x, previous)
    }

    fn dense(&self, like: &Matrix) -> Result<Dense> {
        Dense::new(self, like)
    }

    fn factor(&self, matrix: &Matrix, scale: f64, dense: &mut Dense) -> Result<()> {
        dense.factor(self, matrix, scale)
    }

    fn solve_dense(&self, dense: &Dense, b: &Single, x: &mut Single) -> Result<()> {
        dense.solve(self, b, x)
    }

    fn replay(&self, recording: &mut Self::Recording, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.device.replay(recording, work)
    }
}

#[cfg(test)]
mod tests;
