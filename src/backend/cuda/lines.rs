//! Banded solves along lines of nodes: the host's side of `kernels/lines.cuh`.

use std::rc::Rc;
use std::sync::Arc;

use super::device::{Word, words};
use super::matrix::{DevicePattern, Matrix};
use super::vectors::{Cuda, Vector32};
use crate::backend::{LineSolves, Relaxation};
use crate::error::Result;
use crate::sparse::Pattern;

pub struct Lines {
    pattern: Rc<DevicePattern>,
    size: usize,
    factors: Vector32,
    solution: Vector32,
}

impl Lines {
    pub fn new(Cuda { device, .. }: &Cuda, lines: Pattern, size: usize) -> Result<Self> {
        let factors = device.zeros(5 * (lines.entries() * size * size).next_multiple_of(4))?;
        let solution = device.zeros(lines.entries() * size)?;
        Ok(Self { pattern: DevicePattern::new(device, Arc::new(lines))?, size, factors, solution })
    }

    /// Launches a kernel whose last parameter is the lines, followed by `more` fields.
    fn on_lines(&self, cuda: &Cuda, name: &'static str, arguments: &[u64], more: &[u64]) -> Result<()> {
        let DevicePattern { host, offsets, columns, .. } = &*self.pattern;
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
        residual: &Vector32,
        x: Option<&Vector32>,
        previous: &mut Vector32,
    ) -> Result<()> {
        self.on_lines(cuda, "solve_lines", &words![residual], &[])?;
        let x = x.map_or(0, Word::word);
        let arguments = words![previous.len, step.momentum, step.weight, step.from_zero, self.solution, x, previous];
        cuda.on_blocks(self.size, "relax_lines", previous.len, &arguments, &[])
    }
}

impl LineSolves for Cuda {
    type Lines = Lines;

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
        residual: &Vector32,
        x: Option<&Vector32>,
        previous: &mut Vector32,
    ) -> Result<()> {
        lines.relax(self, step, residual, x, previous)
    }
}
