//! Banded solves along lines of nodes: the host's side of `kernels/lines.cuh`.

use std::rc::Rc;
use std::sync::Arc;

use super::device::{Word, words};
use super::matrix::{DevicePattern, Matrix};
use super::{Cuda, Single};
use crate::backend::Relaxation;
use crate::error::Result;
use crate::sparse::Pattern;

pub struct Lines {
    pattern: Rc<DevicePattern>,
    size: usize,
    factors: Single,
    solution: Single,
}

impl Lines {
    pub fn new(Cuda { device, .. }: &Cuda, lines: Pattern, size: usize) -> Result<Self> {
        let factors = device.zeros(5 * (lines.entries() * size * size).next_multiple_of(4))?;
        let solution = device.zeros(lines.entries() * size)?;
        Ok(Self { pattern: DevicePattern::new(device, Arc::new(lines))?, size, factors, solution })
    }

    /// Launches a kernel whose last parameter is the lines, followed by `more` fields.
    fn on_lines(&self, cuda: &Cuda, name: &'static str, arguments: &[u64], more: &[u64]) -> Result<()> {
        let DevicePattern { host, offsets, columns } = &*self.pattern;
        let fields =
            [&words![host.rows(), host.entries(), offsets, columns, self.factors, self.solution], more].concat();
        // Lines are few and long, so small blocks spread them over the whole GPU.
        cuda.device.launch(cuda.block_kernels(self.size)?, name, [host.rows(), 32], arguments, &fields)
    }

    pub fn factor(&mut self, cuda: &Cuda, matrix: &Matrix, scale: f64) -> Result<()> {
        self.on_lines(cuda, "factor_lines", &words![scale], &matrix.fields())
    }

    pub fn relax(
        &mut self,
        cuda: &Cuda,
        step: Relaxation,
        residual: &Single,
        x: Option<&Single>,
        previous: &mut Single,
    ) -> Result<()> {
        self.on_lines(cuda, "solve_lines", &words![residual], &[])?;
        let x = x.map_or(0, Word::word);
        let arguments = words![previous.len, step.momentum, step.weight, step.from_zero, self.solution, x, previous];
        cuda.on_blocks(self.size, "relax_lines", previous.len, &arguments, &[])
    }
}
