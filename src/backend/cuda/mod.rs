//! The back end for NVIDIA GPUs, and the only user of cudarc.
#![allow(unsafe_code)]

mod body;
mod device;
mod library;
mod matrix;
mod program;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use cudarc::driver::CudaGraph;
use device::{Buffer, Device, MAX_SUMS, Module, Word, words};
pub use library::is_present as has_cusparse;
use matrix::{Dense, DevicePattern, Lines, Matrix, SingleMatrix, lanes};
pub use program::{Program, has_nvrtc};

use super::{Backend, Onto, Relaxation};
use crate::error::Result;
use crate::model::Domain;
use crate::sparse::{BlockMatrix, Pattern};

/// These two are those of `kernels/vector.cu`.
const THREADS: usize = 256;
const MAX_TERMS: usize = 32;

pub struct Cuda {
    pub name: String,
    device: Device,
    vector: Module,
    /// For blocks of 2 and of 3 rows, loaded when first used.
    matrices: [OnceCell<Module>; 2],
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

    fn matrix_kernels(&self, size: usize) -> Result<&Module> {
        let slot = &self.matrices[size - 2];
        if let Some(module) = slot.get() {
            return Ok(module);
        }
        let loaded = self.device.modules(&[Program::matrix(size)])?.remove(0);
        Ok(slot.get_or_init(|| loaded))
    }

    fn on_matrices(
        &self,
        size: usize,
        name: &'static str,
        threads: usize,
        arguments: &[u64],
        last: &[u64],
    ) -> Result<()> {
        self.device.launch(self.matrix_kernels(size)?, name, [threads, 128], arguments, last)
    }
}

impl Backend for Cuda {
    type Vector = Buffer<f64>;
    type Matrix = Matrix;
    type Single = Buffer<f32>;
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

    fn vector(&self, len: usize) -> Result<Self::Vector> {
        self.device.zeros(len)
    }

    fn upload(&self, values: &[f64], vector: &mut Self::Vector) -> Result<()> {
        self.device.write(values, vector)
    }

    fn download(&self, vector: &Self::Vector) -> Result<Vec<f64>> {
        self.device.read(vector)
    }

    fn gather(&self, vector: &Self::Vector, indices: &[u32]) -> Result<Vec<f64>> {
        if indices.is_empty() {
            return Ok(Vec::new());
        }
        let (indices, values) = (self.device.buffer(indices)?, self.vector(indices.len())?);
        self.on_vectors("gather", values.len, &words![values.len, vector, indices, values], &[])?;
        self.download(&values)
    }

    fn copy(&self, from: &Self::Vector, to: &mut Self::Vector) -> Result<()> {
        self.device.copy(from, to)
    }

    fn combine(&self, y: &mut Self::Vector, keep: f64, all: &[(f64, &Self::Vector)]) -> Result<()> {
        let (now, later) = all.split_at(all.len().min(MAX_TERMS));
        self.on_vectors("combine", y.len, &words![y.len, y, keep, now.len()], &terms(now.iter().copied(), y.len))?;
        if later.is_empty() { Ok(()) } else { self.combine(y, 1.0, later) }
    }

    fn dots(&self, left: &[&Self::Vector], right: &Self::Vector) -> Result<Vec<f64>> {
        let (mut dots, parts) = (Vec::with_capacity(left.len()), parts(right.len));
        for left in left.chunks(MAX_TERMS) {
            let arguments = words![right.len, right, parts, self.device.sums_address()];
            self.on_vectors(
                "dots",
                left.len() * parts * THREADS,
                &arguments,
                &terms(left.iter().map(|&x| (1.0, x)), right.len),
            )?;
            dots.extend(self.device.sums(left.len(), parts)?);
        }
        Ok(dots)
    }

    fn longest(&self, vector: &Self::Vector, size: usize) -> Result<f64> {
        let (nodes, parts) = (vector.len / size, parts(vector.len));
        self.on_vectors(
            "largest_square",
            parts * THREADS,
            &words![nodes, size, vector, self.device.sums_address()],
            &[],
        )?;
        Ok(self.device.sums(parts, 1)?.into_iter().fold(0.0, f64::max).sqrt())
    }

    fn advance(
        &self,
        x: &mut Self::Vector,
        r: &mut Self::Vector,
        step: f64,
        p: &Self::Vector,
        q: &Self::Vector,
    ) -> Result<f64> {
        self.on_vectors(
            "advance",
            parts(x.len) * THREADS,
            &words![x.len, x, r, step, p, q, self.device.sums_address()],
            &[],
        )?;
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

    fn multiply(&self, matrix: &Matrix, x: &Self::Vector, y: &mut Self::Vector) -> Result<()> {
        if let Some(csr) = &matrix.library {
            return csr.multiply(x, y);
        }
        let lanes = lanes(matrix.rows(), matrix.pattern.mean_row() * matrix.size, 6);
        self.on_matrices(matrix.size, "multiply", matrix.rows() * lanes, &words![lanes, x, y], &matrix.fields())
    }

    fn use_library_product(&self, matrix: &mut Matrix) -> Result<()> {
        let expand = |csr: &library::Csr| {
            self.on_matrices(
                matrix.size,
                "expand",
                32 * matrix.rows(),
                &words![csr.offsets, csr.columns, csr.values],
                &matrix.fields(),
            )
        };
        match &matrix.library {
            Some(csr) => expand(csr),
            None => {
                matrix.library =
                    Some(library::Csr::new(&self.device, matrix.rows() * matrix.size, matrix.values.len, expand)?);
                Ok(())
            }
        }
    }

    fn multiply_matrices(&self, left: &Matrix, right: &Matrix, product: &mut Matrix) -> Result<()> {
        let entries = product.pattern.host.entries();
        let lanes = lanes(entries, left.pattern.mean_row(), 32);
        let factors = [left.fields(), right.fields(), product.fields()];
        self.on_matrices(
            left.size,
            "multiply_matrices",
            entries * lanes,
            &words![entries, lanes],
            factors.as_flattened(),
        )
    }

    fn single(&self, len: usize) -> Result<Self::Single> {
        self.device.zeros(len)
    }

    fn narrow(&self, x: &Self::Vector, scale: f64, y: &mut Self::Single) -> Result<()> {
        self.on_vectors("narrow", y.len, &words![y.len, x, scale, y], &[])
    }

    fn widen(&self, x: &Self::Single, scale: f64, y: &mut Self::Vector) -> Result<()> {
        self.on_vectors("widen", y.len, &words![y.len, x, scale, y], &[])
    }

    fn single_matrix(&self, like: &Matrix, diagonal: bool) -> Result<SingleMatrix> {
        let pattern = if diagonal {
            DevicePattern::new(&self.device, Arc::new(Pattern::diagonal(like.rows())))?
        } else {
            like.pattern.clone()
        };
        Ok(SingleMatrix {
            values: self.single(pattern.host.entries() * like.size * like.size)?,
            pattern,
            size: like.size,
        })
    }

    fn round(&self, matrix: &Matrix, scale: f64, rounded: &mut SingleMatrix) -> Result<()> {
        let entries = matrix.pattern.host.entries();
        self.on_matrices(
            matrix.size,
            "round_blocks",
            entries,
            &words![entries, matrix.values, scale, rounded.values],
            &[],
        )
    }

    fn invert_diagonal(&self, matrix: &Matrix, scale: f64, inverse: &mut SingleMatrix) -> Result<()> {
        self.on_matrices(
            matrix.size,
            "invert_diagonal",
            matrix.rows(),
            &words![scale, inverse.values],
            &matrix.fields(),
        )
    }

    fn apply(
        &self,
        m: &SingleMatrix,
        factor: f32,
        x: &Self::Single,
        onto: Onto<Self::Single>,
        y: &mut Self::Single,
    ) -> Result<()> {
        let onto = match onto {
            Onto::Zero => 0,
            Onto::Itself => y.word(),
            Onto::Other(other) => other.word(),
        };
        self.on_matrices(m.size, "apply", m.threads(), &words![f64::from(factor), x, onto, y], &m.fields())
    }

    fn relax(
        &self,
        [matrix, inverse]: [&SingleMatrix; 2],
        step: Relaxation,
        b: &Self::Single,
        x: &Self::Single,
        previous: &mut Self::Single,
    ) -> Result<()> {
        let arguments =
            words![f64::from(step.momentum), f64::from(step.weight), step.from_zero, inverse.values, b, x, previous];
        self.on_matrices(matrix.size, "relax", matrix.threads(), &arguments, &matrix.fields())
    }

    fn lines(&self, lines: Pattern, size: usize) -> Result<Lines> {
        let (factors, solution) = (
            self.single(5 * (lines.entries() * size * size).next_multiple_of(4))?,
            self.single(lines.entries() * size)?,
        );
        Ok(Lines { pattern: DevicePattern::new(&self.device, Arc::new(lines))?, size, factors, solution })
    }

    fn factor_lines(&self, matrix: &Matrix, scale: f64, lines: &mut Lines) -> Result<()> {
        let fields = [&lines.fields()[..], &matrix.fields()].concat();
        self.device.launch(self.matrix_kernels(lines.size)?, "factor_lines", lines.threads(), &words![scale], &fields)
    }

    fn relax_lines(
        &self,
        lines: &mut Lines,
        step: Relaxation,
        residual: &Self::Single,
        x: Option<&Self::Single>,
        previous: &mut Self::Single,
    ) -> Result<()> {
        self.device.launch(
            self.matrix_kernels(lines.size)?,
            "solve_lines",
            lines.threads(),
            &words![residual],
            &lines.fields(),
        )?;
        let (momentum, weight, x) = (f64::from(step.momentum), f64::from(step.weight), x.map_or(0, Word::word));
        let arguments = words![previous.len, momentum, weight, step.from_zero, lines.solution, x, previous];
        self.on_matrices(lines.size, "relax_lines", previous.len, &arguments, &[])
    }

    fn dense(&self, like: &Matrix) -> Result<Dense> {
        let len = (like.rows() * like.size).pow(2);
        Ok(Dense {
            rows: like.rows(),
            size: like.size,
            copies: [self.vector(len)?, self.vector(len)?],
            inversion: None,
        })
    }

    fn factor(&self, matrix: &Matrix, scale: f64, dense: &mut Dense) -> Result<()> {
        let Dense { rows, size, copies, inversion } = dense;
        let (rows, size) = (*rows, *size);
        self.on_matrices(size, "densify", rows * rows, &words![scale, copies[rows % 2]], &matrix.fields())?;
        self.replay(inversion, || {
            (0..rows).try_for_each(|pivot| {
                let arguments = words![rows, pivot, copies[(rows + pivot) % 2], copies[(rows + pivot + 1) % 2]];
                self.on_matrices(size, "eliminate", rows * rows, &arguments, &[])
            })
        })
    }

    fn solve_dense(&self, dense: &Dense, b: &Self::Single, x: &mut Self::Single) -> Result<()> {
        self.on_matrices(dense.size, "multiply_dense", 32 * dense.rows, &words![dense.rows, dense.copies[0], b, x], &[])
    }

    fn replay(&self, recording: &mut Self::Recording, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.device.replay(recording, work)
    }
}

#[cfg(test)]
mod tests;
