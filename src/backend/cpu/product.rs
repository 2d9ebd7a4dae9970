//! Products with block matrices.

use crate::backend::{Matrices, Vectors};
use crate::error::Result;
use crate::sparse::with_block_size;
use std::borrow::Cow;
use std::ops::{Add, Mul};
use std::sync::Arc;

use rayon::prelude::*;

use super::vectors::{Cpu, vectorized};
use crate::sparse::{BlockMatrix, Pattern, block};

/// About this many blocks go to one task.
const TASK: usize = 2048;

pub trait Real: bytemuck::Pod + Default + Add<Output = Self> + Mul<Output = Self> + Send + Sync {}
impl Real for f32 {}
impl Real for f64 {}

/// One block row times `x`. Each entry of a block has its own sum, so that they fill a vector register.
#[inline(always)]
fn row_product<const N: usize, V: Copy, T: Real + From<V>>(
    columns: &[u32],
    blocks: &[[[V; N]; N]],
    x: &[[T; N]],
) -> [T; N] {
    if N == 1 {
        let term = |(&column, block): (&u32, &[[V; N]; N])| T::from(block[0][0]) * x[column as usize][0];
        return [columns.iter().zip(blocks).map(term).fold(T::default(), T::add); N];
    }
    let (mut sums, mut ninth) = ([T::default(); 8], T::default());
    for (&column, block) in columns.iter().zip(blocks) {
        let (x, values) = (&x[column as usize], block.as_flattened());
        for k in 0..(N * N).min(8) {
            sums[k] = sums[k] + T::from(values[k]) * x[k / N];
        }
        if N == 3 {
            ninth = ninth + T::from(values[8]) * x[2];
        }
    }
    if N == 2 {
        return std::array::from_fn(|i| sums[i] + sums[i + 2]);
    }
    // Without this the compiler follows the sums below, and gives up the vector instructions.
    let sums = std::hint::black_box(sums);
    std::array::from_fn(|i| sums[i] + sums[i + 3] + if i < 2 { sums[i + 6] } else { ninth })
}

/// Calls `finish` with each row's number, its product with `x`, and its part of `y`.
#[inline(always)]
pub fn for_products<const N: usize, V: Copy + Sync, T: Real + From<V>>(
    pattern: &Pattern,
    values: &[V],
    x: &[T],
    y: &mut [T],
    finish: impl Fn(usize, [T; N], &mut [T; N]) + Sync,
) {
    let (blocks, y) = (block::blocks::<N, V>(values), y.as_chunks_mut().0);
    let rows = (TASK * pattern.rows()).div_ceil(pattern.entries().max(1)).max(1);
    let multiply = |first: usize, x: &[T], y: &mut [[T; N]]| {
        let x = x.as_chunks().0;
        y.par_chunks_mut(rows).enumerate().for_each(|(task, y)| {
            vectorized(
                #[inline(always)]
                || {
                    for (row, y) in (first + task * rows..).zip(y) {
                        finish(row, row_product(pattern.row(row), &blocks[pattern.range(row)], x), y);
                    }
                },
            )
        })
    };
    let Some(halo) = &pattern.halo else { return multiply(0, x, y) };
    let (interior, border) = y.split_at_mut(pattern.interior);
    let (ghosts, ()) = halo.transfer(&halo.pack(x, N), N, || multiply(0, x, interior));
    multiply(pattern.interior, &[&x[..halo.entries(N).len], &ghosts].concat(), border);
}

pub fn spmv<const N: usize>(matrix: &BlockMatrix, x: &[f64], y: &mut [f64]) {
    for_products::<N, _, _>(&matrix.pattern, &matrix.values, x, y, |_, product, y| *y = product);
}

pub fn spgemm<const N: usize>(left: &BlockMatrix, right: &BlockMatrix, product: &mut BlockMatrix) {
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

impl Matrices for Cpu {
    type Matrix = BlockMatrix;

    fn matrix(&self, pattern: &Arc<Pattern>, size: usize) -> Result<BlockMatrix> {
        Ok(BlockMatrix::zeros(pattern.clone(), size))
    }

    fn upload_matrix(&self, matrix: BlockMatrix) -> Result<BlockMatrix> {
        Ok(matrix)
    }

    fn download_matrix<'a>(&self, matrix: &'a BlockMatrix) -> Result<Cow<'a, BlockMatrix>> {
        Ok(Cow::Borrowed(matrix))
    }

    fn add_blocks(&self, values: &[f64], entries: &[u32], matrix: &mut BlockMatrix) -> Result<()> {
        self.scatter(values, entries, matrix.size * matrix.size, &mut matrix.values)
    }

    fn spmv(&self, matrix: &BlockMatrix, x: &Vec<f64>, y: &mut Vec<f64>) -> Result<()> {
        if matrix.size == 1 {
            spmv::<1>(matrix, x, y)
        } else {
            with_block_size!(matrix.size, spmv(matrix, x, y))
        }
        Ok(())
    }

    fn spgemm(&self, left: &BlockMatrix, right: &BlockMatrix, product: &mut BlockMatrix) -> Result<()> {
        if left.size == 1 {
            spgemm::<1>(left, right, product)
        } else {
            with_block_size!(left.size, spgemm(left, right, product))
        }
        Ok(())
    }

    fn mask(&self, matrix: &BlockMatrix, keep: &Vec<f64>, masked: &mut BlockMatrix) -> Result<()> {
        let (pattern, size) = (&matrix.pattern, matrix.size);
        pattern.for_rows(&mut masked.values, size * size, |row, blocks| {
            for (entry, block) in pattern.range(row).zip(blocks.chunks_exact_mut(size * size)) {
                let column = pattern.columns[entry] as usize;
                for (k, (value, whole)) in block.iter_mut().zip(matrix.block(entry)).enumerate() {
                    *value = whole * keep[row * size + k % size] * keep[column * size + k / size];
                }
            }
        });
        Ok(())
    }
}
