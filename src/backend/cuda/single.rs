//! The matrices of the multigrid cycle: the host's side of `kernels/single.cuh`.

use std::rc::Rc;
use std::sync::Arc;

use super::device::{Word, words};
use super::matrix::{DevicePattern, Matrix, lanes};
use super::{Cuda, Single};
use crate::backend::{Onto, Relaxation, Storage};
use crate::error::Result;
use crate::sparse::Pattern;

/// The blocks of a row that one thread takes in a product.
const DEPTH: usize = 4;

pub struct SingleMatrix {
    pattern: Rc<DevicePattern>,
    size: usize,
    /// Where there are `units`, each of these holds two packed numbers.
    values: Single,
    units: Option<Single>,
}

impl SingleMatrix {
    pub fn new(Cuda { device, .. }: &Cuda, like: &Matrix, storage: Storage) -> Result<Self> {
        let pattern = match storage {
            Storage::Diagonal => DevicePattern::new(device, Arc::new(Pattern::diagonal(like.rows())))?,
            _ => like.pattern.clone(),
        };
        let (len, is_packed) = (pattern.host.entries() * like.size * like.size, storage == Storage::Packed);
        let values = device.zeros(if is_packed { len.div_ceil(2) } else { len })?;
        Ok(Self { pattern, size: like.size, values, units: is_packed.then(|| device.zeros(like.rows())).transpose()? })
    }

    /// Launches a kernel that takes the matrix last, with a thread for about `depth` blocks of each row.
    fn on_rows(&self, cuda: &Cuda, name: &'static str, depth: usize, arguments: &[u64]) -> Result<()> {
        let DevicePattern { host, offsets, columns } = &*self.pattern;
        let (lanes, units) =
            (lanes(host.rows(), self.pattern.mean_row(), depth), self.units.as_ref().map_or(0, Word::word));
        let fields = words![host.rows(), host.entries(), lanes, offsets, columns, self.values, units];
        cuda.on_blocks(self.size, name, host.rows() * lanes, arguments, &fields)
    }

    pub fn round(&mut self, cuda: &Cuda, from: &Matrix, scale: f64) -> Result<()> {
        if self.units.is_some() {
            // Each row is read twice, so few are under way at once and they stay in cache.
            return self.on_rows(cuda, "pack_blocks", DEPTH / 2, &words![from.values, scale]);
        }
        let entries = self.pattern.host.entries();
        cuda.on_blocks(self.size, "round_blocks", entries, &words![entries, from.values, scale, self.values], &[])
    }

    pub fn invert_diagonal(&mut self, cuda: &Cuda, of: &Matrix, scale: f64) -> Result<()> {
        cuda.on_blocks(self.size, "invert_diagonal", of.rows(), &words![scale, self.values], &of.fields())
    }

    pub fn apply(&self, cuda: &Cuda, factor: f32, x: &Single, onto: Onto<Single>, y: &mut Single) -> Result<()> {
        let onto = match onto {
            Onto::Zero => 0,
            Onto::Itself => y.word(),
            Onto::Other(other) => other.word(),
        };
        self.on_rows(cuda, "apply", DEPTH, &words![factor, x, onto, y])
    }

    pub fn relax(
        &self,
        cuda: &Cuda,
        inverse: &Self,
        step: Relaxation,
        [b, x]: [&Single; 2],
        previous: &mut Single,
    ) -> Result<()> {
        let arguments = words![step.momentum, step.weight, step.from_zero, inverse.values, b, x, previous];
        self.on_rows(cuda, "relax", DEPTH, &arguments)
    }
}
