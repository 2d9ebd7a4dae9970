//! Matrices on the device, and how many threads share a row of each.

use std::rc::Rc;
use std::sync::Arc;

use cudarc::driver::CudaGraph;

use super::device::{Buffer, Device, Word, words};
use super::library::Csr;
use crate::error::Result;
use crate::sparse::Pattern;

/// Enough threads to fill a large GPU.
const FULL: usize = 1 << 17;

pub struct DevicePattern {
    pub host: Arc<Pattern>,
    pub offsets: Buffer<u32>,
    columns: Buffer<u32>,
}

impl DevicePattern {
    pub fn new(device: &Device, host: Arc<Pattern>) -> Result<Rc<Self>> {
        Ok(Rc::new(Self { offsets: device.buffer(&host.offsets)?, columns: device.buffer(&host.columns)?, host }))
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
}

pub struct SingleMatrix {
    pub pattern: Rc<DevicePattern>,
    pub size: usize,
    pub values: Buffer<f32>,
}

impl SingleMatrix {
    fn lanes(&self) -> usize {
        lanes(self.pattern.host.rows(), self.pattern.mean_row(), 4)
    }

    pub fn threads(&self) -> usize {
        self.pattern.host.rows() * self.lanes()
    }

    /// The fields of the kernels' `Single`.
    pub fn fields(&self) -> [u64; 6] {
        let DevicePattern { host, offsets, columns } = &*self.pattern;
        words![host.rows(), host.entries(), self.lanes(), offsets, columns, self.values]
    }
}

/// An explicit inverse, since a product needs one launch where substitution needs hundreds.
pub struct Dense {
    pub rows: usize,
    pub size: usize,
    /// Elimination goes from one to the other, and ends in the first.
    pub copies: [Buffer<f64>; 2],
    pub inversion: Option<CudaGraph>,
}

pub struct Lines {
    pub pattern: Rc<DevicePattern>,
    pub size: usize,
    pub factors: Buffer<f32>,
    pub solution: Buffer<f32>,
}

impl Lines {
    /// Lines are few and long, so small blocks spread them over the whole GPU.
    pub fn threads(&self) -> [usize; 2] {
        [self.pattern.host.rows(), 32]
    }

    /// The fields of the kernels' `Lines`.
    pub fn fields(&self) -> [u64; 6] {
        let DevicePattern { host, offsets, columns } = &*self.pattern;
        words![host.rows(), host.entries(), offsets, columns, self.factors, self.solution]
    }
}
