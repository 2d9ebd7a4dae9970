//! The matrices of the multigrid cycle. Twin of `kernels/single.cuh`.

use crate::error::Result;
use crate::sparse::with_block_size;
use std::sync::Arc;

use rayon::prelude::*;

use super::product::for_products;
use super::vectors::{Cpu, convert, vectorized};
use crate::backend::{Onto, Relaxation, Smoothing, Storage};
use crate::sparse::{BlockMatrix, Pattern, block, split_by};

/// The units in the largest entry of a packed row. The rest of the 16 bits is room for what the diagonal takes up.
const UNITS: f64 = 32_000.0;
/// Adding this rounds a number to a whole one, which then stands in the lowest bits. A cast would not be vectorised.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Rows handed to one task when packing.
const ROWS: usize = 128;

/// A matrix of the multigrid cycle. Its values are either `rounded`, or `packed` with their `units`.
pub struct Matrix32 {
    pattern: Arc<Pattern>,
    pub size: usize,
    rounded: Vec<f32>,
    packed: Vec<i16>,
    units: Vec<f32>,
}

impl Matrix32 {
    pub fn new(like: &BlockMatrix, storage: Storage) -> Self {
        let (rows, size) = (like.pattern.rows(), like.size);
        let pattern =
            if storage == Storage::Diagonal { Arc::new(Pattern::diagonal(rows)) } else { like.pattern.clone() };
        let len = pattern.entries() * size * size;
        let [rounded, packed, units] = if storage == Storage::Packed { [0, len, rows] } else { [len, 0, 0] };
        Self { pattern, size, rounded: vec![0.0; rounded], packed: vec![0; packed], units: vec![0.0; units] }
    }

    #[inline(always)]
    fn for_products<const N: usize>(
        &self,
        x: &[f32],
        y: &mut [f32],
        finish: impl Fn(usize, [f32; N], &mut [f32; N]) + Sync,
    ) {
        if self.units.is_empty() {
            return for_products(&self.pattern, &self.rounded, x, y, finish);
        }
        for_products(
            &self.pattern,
            &self.packed,
            x,
            y,
            #[inline(always)]
            |row, mut product: [f32; N], y| {
                for part in &mut product {
                    *part *= self.units[row];
                }
                finish(row, product, y)
            },
        );
    }
}

pub fn round<const N: usize>(matrix: &BlockMatrix, scale: f64, to: &mut Matrix32) {
    if to.units.is_empty() {
        return convert(&matrix.values, &mut to.rounded, |value| (value * scale) as f32);
    }
    let pattern = &matrix.pattern;
    let start = |row: usize| pattern.offsets[row.min(pattern.rows())] as usize * N * N;
    let parts = split_by(&mut to.packed, (0..pattern.rows()).step_by(ROWS).map(|row| start(row + ROWS) - start(row)));
    parts.into_par_iter().zip(to.units.par_chunks_mut(ROWS)).enumerate().for_each(|(task, (mut rest, units))| {
        vectorized(
            #[inline(always)]
            || {
                for (row, unit) in (task * ROWS..).zip(units) {
                    let values = &matrix.values[start(row)..start(row + 1)];
                    let packed = rest.split_off_mut(..values.len()).expect("the rows fit");
                    *unit = (scale * pack_row::<N>(values, pattern.row(row).binary_search(&(row as u32)).ok(), packed))
                        as f32;
                }
            },
        )
    });
}

/// Returns the row's unit.
#[inline(always)]
fn pack_row<const N: usize>(values: &[f64], diagonal: Option<usize>, packed: &mut [i16]) -> f64 {
    // Positive doubles sort as their bits do, and the compiler vectorises a maximum of integers.
    let mut largest = 0;
    for value in values {
        largest = largest.max(value.abs().to_bits() as i64);
    }
    let largest = f64::from_bits(largest as u64);
    let (per_unit, mut lost) = (if largest > 0.0 { UNITS / largest } else { 0.0 }, [0.0; 9]);
    for (packed, value) in packed.iter_mut().zip(values) {
        *packed = (value * per_unit + ROUNDER).to_bits() as i16;
    }
    if let Some(diagonal) = diagonal {
        for (block, packed) in values.chunks_exact(N * N).zip(packed.chunks_exact(N * N)) {
            for k in 0..N * N {
                lost[k] += block[k] * per_unit - f64::from(packed[k]);
            }
        }
        for (packed, lost) in packed[diagonal * N * N..][..N * N].iter_mut().zip(lost) {
            *packed = packed.saturating_add((lost + ROUNDER).to_bits() as i16);
        }
    }
    largest / UNITS
}

pub fn invert_diagonal<const N: usize>(matrix: &BlockMatrix, scale: f64, to: &mut Matrix32) {
    block::blocks_mut::<N, _>(&mut to.rounded).par_iter_mut().enumerate().with_min_len(256).for_each(
        |(row, inverse)| {
            *inverse =
                block::inverse(&matrix.diagonal::<N>(row)).map(|column| column.map(|value| (value * scale) as f32));
        },
    );
}

pub fn spmv32<const N: usize>(m: &Matrix32, factor: f32, x: &[f32], onto: &Onto<Vec<f32>>, y: &mut [f32]) {
    m.for_products::<N>(
        x,
        y,
        #[inline(always)]
        |row, product, y| {
            let base = match onto {
                Onto::Zero => [0.0; N],
                Onto::Itself => *y,
                Onto::Other(other) => other.as_chunks().0[row],
            };
            *y = std::array::from_fn(|i| base[i] + factor * product[i]);
        },
    );
}

pub fn relax<const N: usize>(
    [matrix, inverse]: [&Matrix32; 2],
    step: Relaxation,
    b: &[f32],
    x: &[f32],
    previous: &mut [f32],
) {
    let (inverses, b, own) = (block::blocks::<N, f32>(&inverse.rounded), b.as_chunks::<N>().0, x.as_chunks::<N>().0);
    matrix.for_products::<N>(
        x,
        previous,
        #[inline(always)]
        |row, product, previous| {
            let (inverse, b, x) = (&inverses[row], b[row], own[row]);
            for i in 0..N {
                let mut correction = 0.0;
                for j in 0..N {
                    correction += inverse[j][i] * (b[j] - product[j]);
                }
                let before = if step.from_zero { 0.0 } else { previous[i] };
                previous[i] = x[i] + step.momentum * (x[i] - before) + step.weight * correction;
            }
        },
    );
}

impl Smoothing for Cpu {
    type Vector32 = Vec<f32>;
    type Matrix32 = Matrix32;
    type Recording = ();

    fn vector32(&self, len: usize) -> Result<Vec<f32>> {
        Ok(vec![0.0; len])
    }

    fn narrow(&self, x: &Vec<f64>, scale: f64, y: &mut Vec<f32>) -> Result<()> {
        convert(x, y, |x| (x * scale) as f32);
        Ok(())
    }

    fn widen(&self, x: &Vec<f32>, scale: f64, y: &mut Vec<f64>) -> Result<()> {
        convert(x, y, |&x| f64::from(x) * scale);
        Ok(())
    }

    fn matrix32(&self, like: &BlockMatrix, storage: Storage) -> Result<Matrix32> {
        Ok(Matrix32::new(like, storage))
    }

    fn round(&self, matrix: &BlockMatrix, scale: f64, rounded: &mut Matrix32) -> Result<()> {
        with_block_size!(matrix.size, round(matrix, scale, rounded));
        Ok(())
    }

    fn invert_diagonal(&self, matrix: &BlockMatrix, scale: f64, inverse: &mut Matrix32) -> Result<()> {
        with_block_size!(matrix.size, invert_diagonal(matrix, scale, inverse));
        Ok(())
    }

    fn spmv32(&self, m: &Matrix32, factor: f32, x: &Vec<f32>, onto: Onto<Vec<f32>>, y: &mut Vec<f32>) -> Result<()> {
        with_block_size!(m.size, spmv32(m, factor, x, &onto, y));
        Ok(())
    }

    fn relax(
        &self,
        matrices: [&Matrix32; 2],
        step: Relaxation,
        b: &Vec<f32>,
        x: &Vec<f32>,
        previous: &mut Vec<f32>,
    ) -> Result<()> {
        with_block_size!(matrices[0].size, relax(matrices, step, b, x, previous));
        Ok(())
    }
}
