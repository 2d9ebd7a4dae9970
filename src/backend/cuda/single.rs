//! The matrices of the multigrid cycle: the host's side of `kernels/single.cuh`.

use cudarc::driver::CudaGraph;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::device::{Word, words};
use super::matrix::{DevicePattern, Matrix, lanes};
use super::vectors::{Cuda, Vector, Vector32};
use crate::backend::{Onto, Relaxation, Smoothing, Storage};
use crate::error::Result;
use crate::sparse::Pattern;

/// The blocks of a row that one thread takes in a product.
const DEPTH: usize = 4;

pub struct Matrix32 {
    pattern: Rc<DevicePattern>,
    size: usize,
    /// Where there are `units`, each of these holds two packed numbers.
    values: Vector32,
    units: Option<Vector32>,
}

impl Matrix32 {
    pub fn new(Cuda { device, .. }: &Cuda, like: &Matrix, storage: Storage) -> Result<Self> {
        let pattern = match storage {
            Storage::Diagonal => DevicePattern::new(device, Arc::new(Pattern::diagonal(like.rows())))?,
            _ => like.pattern.clone(),
        };
        let (len, is_packed) = (pattern.host.entries() * like.size * like.size, storage == Storage::Packed);
        let values = device.zeros(if is_packed { len.div_ceil(2) } else { len })?;
        Ok(Self { pattern, size: like.size, values, units: is_packed.then(|| device.zeros(like.rows())).transpose()? })
    }

    /// Launches a kernel that takes the matrix last, with a thread for about `depth` blocks of each of these `rows`.
    fn on_rows(
        &self,
        cuda: &Cuda,
        name: &'static str,
        rows: Range<usize>,
        depth: usize,
        arguments: &[u64],
    ) -> Result<()> {
        let DevicePattern { host, offsets, columns, .. } = &*self.pattern;
        let (lanes, units) =
            (lanes(host.rows(), self.pattern.mean_row(), depth), self.units.as_ref().map_or(0, Word::word));
        let fields =
            words![host.rows(), host.entries(), rows.start, rows.end, lanes, offsets, columns, self.values, units];
        cuda.on_blocks(self.size, name, rows.len() * lanes, arguments, &fields)
    }

    pub fn round(&mut self, cuda: &Cuda, from: &Matrix, scale: f64) -> Result<()> {
        if self.units.is_some() {
            // Each row is read twice, so few are under way at once and they stay in cache.
            return self.on_rows(cuda, "pack_blocks", 0..from.rows(), DEPTH / 2, &words![from.values, scale]);
        }
        let entries = self.pattern.host.entries();
        cuda.on_blocks(self.size, "round_blocks", entries, &words![entries, from.values, scale, self.values], &[])
    }

    pub fn invert_diagonal(&mut self, cuda: &Cuda, of: &Matrix, scale: f64) -> Result<()> {
        cuda.on_blocks(self.size, "invert_diagonal", of.rows(), &words![scale, self.values], &of.fields())
    }

    pub fn spmv32(&self, cuda: &Cuda, factor: f32, x: &Vector32, onto: Onto<Vector32>, y: &mut Vector32) -> Result<()> {
        let onto = match onto {
            Onto::Zero => 0,
            Onto::Itself => y.word(),
            Onto::Other(other) => other.word(),
        };
        self.pattern
            .multiply(cuda, self.size, x, |rows| self.on_rows(cuda, "spmv32", rows, DEPTH, &words![factor, x, onto, y]))
    }

    pub fn relax(
        &self,
        cuda: &Cuda,
        inverse: &Self,
        step: Relaxation,
        [b, x]: [&Vector32; 2],
        previous: &mut Vector32,
    ) -> Result<()> {
        let arguments = words![step.momentum, step.weight, step.from_zero, inverse.values, b, x, previous];
        self.pattern.multiply(cuda, self.size, x, |rows| self.on_rows(cuda, "relax", rows, DEPTH, &arguments))
    }
}

impl Smoothing for Cuda {
    type Vector32 = Vector32;
    type Matrix32 = Matrix32;
    type Recording = Option<CudaGraph>;

    fn vector32(&self, len: usize) -> Result<Vector32> {
        self.device.zeros(len)
    }

    fn narrow(&self, x: &Vector, scale: f64, y: &mut Vector32) -> Result<()> {
        self.on_vectors("narrow", y.len, &words![y.len, x, scale, y], &[])
    }

    fn widen(&self, x: &Vector32, scale: f64, y: &mut Vector) -> Result<()> {
        self.on_vectors("widen", y.len, &words![y.len, x, scale, y], &[])
    }

    fn matrix32(&self, like: &Matrix, storage: Storage) -> Result<Matrix32> {
        Matrix32::new(self, like, storage)
    }

    fn round(&self, matrix: &Matrix, scale: f64, rounded: &mut Matrix32) -> Result<()> {
        rounded.round(self, matrix, scale)
    }

    fn invert_diagonal(&self, matrix: &Matrix, scale: f64, inverse: &mut Matrix32) -> Result<()> {
        inverse.invert_diagonal(self, matrix, scale)
    }

    fn spmv32(&self, m: &Matrix32, factor: f32, x: &Vector32, onto: Onto<Vector32>, y: &mut Vector32) -> Result<()> {
        m.spmv32(self, factor, x, onto, y)
    }

    fn relax(
        &self,
        [matrix, inverse]: [&Matrix32; 2],
        step: Relaxation,
        b: &Vector32,
        x: &Vector32,
        previous: &mut Vector32,
    ) -> Result<()> {
        matrix.relax(self, inverse, step, [b, x], previous)
    }

    fn replay(&self, recording: &mut Self::Recording, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.device.replay(recording, work)
    }
}
