//! Matrices in double precision, and how many threads share a row.

use crate::backend::{Matrices, Vectors};
use crate::sparse::BlockMatrix;
use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::device::{Buffer, Device, Word, words};
use super::exchange::Route;
use super::library::Csr;
use super::vectors::{Cuda, Vector};
use crate::error::Result;
use crate::sparse::Pattern;

/// Enough threads to fill a large GPU.
const FULL: usize = 1 << 17;

pub struct DevicePattern {
    pub host: Arc<Pattern>,
    pub offsets: Buffer<u32>,
    pub columns: Buffer<u32>,
    route: Option<Route>,
}

impl DevicePattern {
    pub fn new(device: &Device, host: Arc<Pattern>) -> Result<Rc<Self>> {
        let route = host.halo.as_ref().map(|halo| Route::new(device, halo)).transpose()?;
        Ok(Rc::new(Self {
            offsets: device.buffer(&host.offsets)?,
            columns: device.buffer(&host.columns)?,
            route,
            host,
        }))
    }

    /// Has `launch` multiply every row by `x`: first those that need no ghost, while the ghosts travel.
    pub fn multiply<T>(
        &self,
        cuda: &Cuda,
        size: usize,
        x: &Buffer<T>,
        launch: impl Fn(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let Some(route) = &self.route else { return launch(0..self.host.rows()) };
        cuda.fetch_ghosts(route, size, x, || launch(0..self.host.interior))?;
        launch(self.host.interior..self.host.rows())
    }

    pub fn mean_row(&self) -> usize {
        self.host.entries().div_ceil(self.host.rows().max(1))
    }
}

/// The threads for each of `count` items of `length` steps. A thread takes about `depth` steps,
/// or fewer where the items are too few to fill the GPU.
pub fn lanes(count: usize, length: usize, depth: usize) -> usize {
    length.div_ceil(depth).max(length.min(FULL / count.max(1))).next_power_of_two().min(32)
}

pub struct Matrix {
    pub pattern: Rc<DevicePattern>,
    pub size: usize,
    pub values: Buffer<f64>,
    /// A copy that cuSPARSE multiplies by, when that is asked for.
    pub library: Option<Csr>,
}

impl Matrix {
    pub fn rows(&self) -> usize {
        self.pattern.host.rows()
    }

    /// The fields of the kernels' `Matrix`.
    pub fn fields(&self) -> [u64; 4] {
        words![self.rows(), self.pattern.offsets, self.pattern.columns, self.values]
    }

    pub fn spmv(&self, cuda: &Cuda, x: &Buffer<f64>, y: &mut Buffer<f64>) -> Result<()> {
        if let Some(csr) = &self.library {
            self.pattern.multiply(cuda, self.size, x, |_| Ok(()))?;
            return csr.spmv(x, y);
        }
        let lanes = lanes(self.rows(), self.pattern.mean_row() * self.size, 6);
        self.pattern.multiply(cuda, self.size, x, |rows| {
            cuda.on_blocks(
                self.size,
                "spmv",
                rows.len() * lanes,
                &words![rows.start, rows.end, lanes, x, y],
                &self.fields(),
            )
        })
    }

    pub fn set_to_product(&mut self, cuda: &Cuda, left: &Self, right: &Self) -> Result<()> {
        let (entries, factors) = (self.pattern.host.entries(), [left.fields(), right.fields(), self.fields()]);
        let lanes = lanes(entries, left.pattern.mean_row(), 32);
        cuda.on_blocks(self.size, "spgemm", entries * lanes, &words![entries, lanes], factors.as_flattened())
    }

    pub fn copy_to_library(&mut self, cuda: &Cuda) -> Result<()> {
        let expand = |csr: &Csr| {
            let arguments = words![csr.offsets, csr.columns, csr.values];
            cuda.on_blocks(self.size, "expand", 32 * self.rows(), &arguments, &self.fields())
        };
        match &self.library {
            Some(csr) => expand(csr)?,
            None => self.library = Some(Csr::new(&cuda.device, self.rows() * self.size, self.values.len, expand)?),
        }
        Ok(())
    }
}

impl Matrices for Cuda {
    type Matrix = Matrix;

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

    fn add_blocks(&self, values: &[f64], entries: &[u32], matrix: &mut Matrix) -> Result<()> {
        self.scatter(values, entries, matrix.size * matrix.size, &mut matrix.values)
    }

    fn spmv(&self, matrix: &Matrix, x: &Vector, y: &mut Vector) -> Result<()> {
        matrix.spmv(self, x, y)
    }

    fn spgemm(&self, left: &Matrix, right: &Matrix, product: &mut Matrix) -> Result<()> {
        product.set_to_product(self, left, right)
    }

    fn mask(&self, matrix: &Matrix, keep: &Vector, masked: &mut Matrix) -> Result<()> {
        self.on_blocks(matrix.size, "mask", 8 * matrix.rows(), &words![keep, masked.values], &matrix.fields())
    }

    fn use_library_product(&self, matrix: &mut Matrix) -> Result<()> {
        matrix.copy_to_library(self)
    }
}
