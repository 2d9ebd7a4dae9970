//! The open GPU, and vectors and sums on it.

use std::cell::OnceCell;
use std::ops::Range;

use super::device::{Buffer, Device, MAX_SUMS, Module, Word, words};
use super::exchange::Link;
use super::program::Program;
use crate::backend::{Product, Vectors};
use crate::error::Result;
use crate::ranks::{Owned, Ranks};

/// These three must equal their namesakes in `kernels/vector.cu`.
pub const THREADS: usize = 256;
pub const MAX_TERMS: usize = 32;
const MAX_PRODUCTS: usize = 8;

pub type Vector = Buffer<f64>;
pub type Vector32 = Buffer<f32>;

pub struct Cuda {
    pub name: String,
    pub(super) device: Device,
    /// These are loaded when first used. The matrices' are for blocks of 1, 2 and 3 rows.
    vector: OnceCell<Module>,
    matrices: [OnceCell<Module>; 3],
    /// This is set when the ranks connect, and is `None` if they do without NCCL.
    pub(super) link: OnceCell<Option<Link>>,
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
        Self::open_in_turn(0)
    }

    /// Opens the GPU of the rank that has this `turn` on its machine.
    pub fn open_in_turn(turn: usize) -> Result<Self> {
        let device = Device::open(turn)?;
        // The smallest program shows that kernels can be had. The rest are compiled side by side, for a model.
        device.modules(&[Program::node(3)])?;
        Ok(Self {
            name: device.stream.context().name()?,
            device,
            vector: OnceCell::new(),
            matrices: Default::default(),
            link: OnceCell::new(),
        })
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

    pub(super) fn on_vectors(&self, name: &'static str, threads: usize, arguments: &[u64], last: &[u64]) -> Result<()> {
        self.device.launch(self.loaded(&self.vector, Program::vector)?, name, [threads, THREADS], arguments, last)
    }

    fn loaded<'a>(&self, slot: &'a OnceCell<Module>, program: impl Fn() -> Program) -> Result<&'a Module> {
        if let Some(module) = slot.get() {
            return Ok(module);
        }
        let loaded = self.device.modules(&[program()])?.remove(0);
        Ok(slot.get_or_init(|| loaded))
    }

    pub(super) fn block_kernels(&self, size: usize) -> Result<&Module> {
        self.loaded(&self.matrices[size - 1], || Program::matrix(size))
    }

    pub(super) fn on_blocks(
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

impl Vectors for Cuda {
    type Vector = Vector;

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

    fn scatter(&self, values: &[f64], rows: &[u32], width: usize, vector: &mut Vector) -> Result<()> {
        assert!(values.len() == rows.len() * width && rows.iter().all(|&row| (row as usize + 1) * width <= vector.len));
        if rows.is_empty() {
            return Ok(());
        }
        let (values, rows) = (self.device.buffer(values)?, self.device.buffer(rows)?);
        self.on_vectors("scatter", values.len, &words![values.len, width, values, rows, vector], &[])
    }

    fn copy(&self, from: &Vector, to: &mut Vector) -> Result<()> {
        self.device.copy(from, to)
    }

    fn copy_part(&self, from: &Vector, part: Range<usize>, to: &mut Vector, start: usize) -> Result<()> {
        self.device.copy_part(from, part, to, start)
    }

    fn weigh(&self, y: &mut Vector, beta: f64, w: &Vector, x: &Vector, less: Option<&Vector>) -> Result<()> {
        assert!(less.into_iter().chain([w, x]).all(|own| own.len == y.len));
        self.on_vectors("weigh", y.len, &words![y.len, y, beta, w, x, less.map_or(0, Word::word)], &[])
    }

    fn axpby(&self, y: &mut Vector, beta: f64, all: &[(f64, &Vector)]) -> Result<()> {
        let (now, later) = all.split_at(all.len().min(MAX_TERMS));
        self.on_vectors("axpby", y.len, &words![y.len, y, beta, now.len()], &terms(now.iter().copied(), y.len))?;
        if later.is_empty() { Ok(()) } else { self.axpby(y, 1.0, later) }
    }

    fn dots(&self, left: &[&Vector], right: &Vector, owned: Owned) -> Result<Vec<f64>> {
        let (mut dots, parts) = (Vec::with_capacity(left.len()), parts(owned.len));
        for left in left.chunks(MAX_TERMS) {
            let terms = terms(left.iter().map(|&x| (1.0, x)), right.len);
            let launch = |sums: u64| {
                self.on_vectors("dots", left.len() * parts * THREADS, &words![owned.len, right, parts, sums], &terms)
            };
            dots.extend(self.sums([left.len(), parts], owned.ranks, launch)?);
        }
        Ok(dots)
    }

    fn weighted_dots(&self, products: &[Product<Vector>], range: Range<usize>, ranks: Ranks) -> Result<Vec<f64>> {
        assert!(products.len() <= MAX_PRODUCTS);
        let (mut fields, parts) = ([0; 3 * MAX_PRODUCTS], parts(range.len()));
        for (field, &(x, y, weights)) in fields.as_chunks_mut().0.iter_mut().zip(products) {
            let start = |vector: &Vector| {
                assert!(range.end <= vector.len);
                vector.at(range.start)
            };
            *field = [start(x), start(y), weights.map_or(0, start)];
        }
        self.sums([products.len(), parts], ranks, |sums| {
            let threads = products.len() * parts * THREADS;
            self.on_vectors("weighted_dots", threads, &words![range.len(), parts, sums], &fields)
        })
    }

    fn max_norm_of(&self, vector: &Vector, size: usize, columns: Range<usize>, owned: Owned) -> Result<f64> {
        assert!(columns.end <= size && owned.len <= vector.len);
        let (nodes, parts) = (owned.len / size, parts(owned.len));
        let arguments = words![nodes, size, columns.start, columns.end, vector, self.device.sums_address()];
        self.on_vectors("largest_square", parts * THREADS, &arguments, &[])?;
        Ok(owned.ranks.max(self.device.sums(parts, 1)?.into_iter().fold(0.0, f64::max)).sqrt())
    }

    fn cg_update(
        &self,
        x: &mut Vector,
        r: &mut Vector,
        alpha: f64,
        p: &Vector,
        q: &Vector,
        owned: Owned,
    ) -> Result<f64> {
        let parts = parts(owned.len);
        let launch =
            |sums: u64| self.on_vectors("cg_update", parts * THREADS, &words![owned.len, x, r, alpha, p, q, sums], &[]);
        Ok(self.sums([1, parts], owned.ranks, launch)?[0])
    }
}
