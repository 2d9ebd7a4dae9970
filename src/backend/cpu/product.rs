//! Products with block matrices.

use std::ops::{Add, Mul};

use rayon::prelude::*;

use super::{SingleMatrix, vectorized};
use crate::backend::{Onto, Relaxation};
use crate::sparse::{BlockMatrix, Pattern, block};

/// About this many blocks go to one task.
const TASK: usize = 8192;

trait Real: Copy + Default + Add<Output = Self> + Mul<Output = Self> + Send + Sync {}
impl Real for f32 {}
impl Real for f64 {}

/// One block row times `x`. A 3 by 3 block is read as three overlapping runs of four, one for each column.
#[inline(always)]
fn row_product<const N: usize, T: Real>(columns: &[u32], blocks: &[[[T; N]; N]], x: &[[T; N]]) -> [T; N] {
    let mut sums = [[T::default(); 4]; 3];
    for (&column, block) in columns.iter().zip(blocks) {
        let (x, values) = (&x[column as usize], block.as_flattened());
        if N == 3 {
            for j in 0..3 {
                let start = (3 * j).min(5);
                for k in 0..4 {
                    sums[j][k] = sums[j][k] + values[start + k] * x[j];
                }
            }
        } else {
            for k in 0..4 {
                sums[0][k] = sums[0][k] + values[k] * x[k / 2];
            }
        }
    }
    // Without this the compiler drops the unused lanes, and with them the vector instructions.
    let sums = if N == 3 { std::hint::black_box(sums) } else { sums };
    std::array::from_fn(|i| if N == 3 { sums[0][i] + sums[1][i] + sums[2][i + 1] } else { sums[0][i] + sums[0][i + 2] })
}

/// Calls `finish` with each row's number, its product with `x`, and its part of `y`.
#[inline(always)]
fn for_products<const N: usize, T: Real>(
    pattern: &Pattern,
    values: &[T],
    x: &[T],
    y: &mut [T],
    finish: impl Fn(usize, [T; N], &mut [T; N]) + Sync,
) {
    let (blocks, x) = (block::blocks::<N, T>(values), x.as_chunks().0);
    let rows = (TASK * pattern.rows()).div_ceil(pattern.entries().max(1)).max(1);
    y.as_chunks_mut().0.par_chunks_mut(rows).enumerate().for_each(|(task, y)| {
        vectorized(
            #[inline(always)]
            || {
                for (row, y) in (task * rows..).zip(y) {
                    finish(row, row_product(pattern.row(row), &blocks[pattern.range(row)], x), y);
                }
            },
        )
    });
}

pub fn multiply<const N: usize>(matrix: &BlockMatrix, x: &[f64], y: &mut [f64]) {
    for_products::<N, f64>(&matrix.pattern, &matrix.values, x, y, |_, product, y| *y = product);
}

pub fn apply<const N: usize>(m: &SingleMatrix, factor: f32, x: &[f32], onto: &Onto<Vec<f32>>, y: &mut [f32]) {
    for_products::<N, f32>(
        &m.pattern,
        &m.values,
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
    [matrix, inverse]: [&SingleMatrix; 2],
    step: Relaxation,
    b: &[f32],
    x: &[f32],
    previous: &mut [f32],
) {
    let (inverses, b, own) = (block::blocks::<N, f32>(&inverse.values), b.as_chunks::<N>().0, x.as_chunks::<N>().0);
    for_products::<N, f32>(
        &matrix.pattern,
        &matrix.values,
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

pub fn multiply_matrices<const N: usize>(left: &BlockMatrix, right: &BlockMatrix, product: &mut BlockMatrix) {
    let (pattern, lefts, rights) =
        (&product.pattern, block::blocks::<N, _>(&left.values), block::blocks::<N, _>(&right.values));
    pattern.for_row_chunks(&mut product.values, N * N, |rows, values| {
        let (first, sums) = (pattern.offsets[rows.start], block::blocks_mut::<N, _>(values));
        // Only the columns that these rows reach need a place, which keeps the table in cache.
        let reached = &pattern.columns[first as usize..pattern.offsets[rows.end] as usize];
        let (Some(&low), Some(&high)) = (reached.iter().min(), reached.iter().max()) else { return };
        let mut place = vec![0u32; (high - low) as usize + 1];
        sums.fill([[0.0; N]; N]);
        vectorized(
            #[inline(always)]
            || {
                for row in rows {
                    for entry in pattern.range(row) {
                        place[(pattern.columns[entry] - low) as usize] = entry as u32 - first;
                    }
                    for (&middle, a) in left.pattern.row(row).iter().zip(&lefts[left.pattern.range(row)]) {
                        let range = right.pattern.range(middle as usize);
                        for (&column, b) in right.pattern.columns[range.clone()].iter().zip(&rights[range]) {
                            block::multiply_add(&mut sums[place[(column - low) as usize] as usize], a, b);
                        }
                    }
                }
            },
        );
    });
}
