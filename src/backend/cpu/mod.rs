//! The back end for the host's cores.

mod body;
mod dense;
mod lines;
mod product;
mod single;
mod tangent;

use std::borrow::Cow;
use std::sync::Arc;

use lines::{Lines, factor_lines, relax_lines};
use product::{multiply, multiply_matrices};
use rayon::prelude::*;
use single::{SingleMatrix, apply, invert_diagonal, relax, round};

use super::{Backend, Onto, Relaxation, Storage};
use crate::error::Result;
use crate::model::Domain;
use crate::sparse::{BlockMatrix, Pattern, with_block_size};

/// Entries handed to one task. Fixed, so that sums do not depend on the number of threads.
const CHUNK: usize = 6 << 10;

pub struct Cpu;

/// Compiles `work` for the widest vector instructions that this processor has.
#[inline(always)]
fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    struct Inlined<F>(F);
    impl<T, F: FnOnce() -> T> pulp::WithSimd for Inlined<F> {
        type Output = T;

        #[inline(always)]
        fn with_simd<S: pulp::Simd>(self, _: S) -> T {
            self.0()
        }
    }
    pulp::Arch::new().dispatch(Inlined(work))
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for k in 0..8 {
            lanes[k] += a[k] * b[k];
        }
    }
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

fn convert<X: Sync, Y: Send>(x: &[X], y: &mut [Y], convert: impl Fn(&X) -> Y + Sync) {
    y.par_chunks_mut(CHUNK)
        .zip(x.par_chunks(CHUNK))
        .for_each(|(y, x)| y.iter_mut().zip(x).for_each(|(y, x)| *y = convert(x)));
}

impl Backend for Cpu {
    type Vector = Vec<f64>;
    type Matrix = BlockMatrix;
    type Single = Vec<f32>;
    type SingleMatrix = SingleMatrix;
    type Dense = dense::Dense;
    type Lines = Lines;
    type Recording = ();
    type Body<'a> = body::CpuBody<'a>;

    const NAME: &str = "cpu";
    const DIRECT_LIMITS: [usize; 2] = [100_000, 3_000];
    const DIRECT_COST: usize = 50;

    fn body<'a>(&'a self, domain: &'a Domain) -> Result<Self::Body<'a>> {
        body::CpuBody::new(domain)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn vector(&self, len: usize) -> Result<Vec<f64>> {
        Ok(vec![0.0; len])
    }

    fn upload(&self, values: &[f64], vector: &mut Vec<f64>) -> Result<()> {
        vector.copy_from_slice(values);
        Ok(())
    }

    fn download(&self, vector: &Vec<f64>) -> Result<Vec<f64>> {
        Ok(vector.clone())
    }

    fn gather(&self, vector: &Vec<f64>, indices: &[u32]) -> Result<Vec<f64>> {
        Ok(indices.iter().map(|&index| vector[index as usize]).collect())
    }

    fn copy(&self, from: &Vec<f64>, to: &mut Vec<f64>) -> Result<()> {
        convert(from, to, |&value| value);
        Ok(())
    }

    fn combine(&self, y: &mut Vec<f64>, keep: f64, terms: &[(f64, &Vec<f64>)]) -> Result<()> {
        y.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, y)| {
            vectorized(
                #[inline(always)]
                || {
                    if keep != 1.0 {
                        for y in y.iter_mut() {
                            *y = if keep == 0.0 { 0.0 } else { *y * keep };
                        }
                    }
                    for (factor, x) in terms {
                        for (y, x) in y.iter_mut().zip(&x[chunk * CHUNK..]) {
                            *y += factor * x;
                        }
                    }
                },
            )
        });
        Ok(())
    }

    fn dots(&self, left: &[&Vec<f64>], right: &Vec<f64>) -> Result<Vec<f64>> {
        let mut parts = vec![0.0; right.len().div_ceil(CHUNK) * left.len()];
        parts.par_chunks_mut(left.len().max(1)).zip(right.par_chunks(CHUNK)).enumerate().for_each(
            |(chunk, (parts, right))| {
                for (part, left) in parts.iter_mut().zip(left) {
                    *part = vectorized(
                        #[inline(always)]
                        || dot(&left[chunk * CHUNK..][..right.len()], right),
                    );
                }
            },
        );
        Ok((0..left.len()).map(|k| parts[k..].iter().step_by(left.len()).sum()).collect())
    }

    fn weighted_norm(&self, vector: &Vec<f64>, weights: &Vec<f64>) -> Result<f64> {
        let square = |(x, weights): (&[f64], &[f64])| x.iter().zip(weights).map(|(x, w)| (x * w).powi(2)).sum();
        let parts: Vec<f64> = vector.par_chunks(CHUNK).zip(weights.par_chunks(CHUNK)).map(square).collect();
        Ok(parts.iter().sum::<f64>().sqrt())
    }

    fn longest(&self, vector: &Vec<f64>, size: usize) -> Result<f64> {
        let squares = vector.par_chunks_exact(size).with_min_len(CHUNK).map(|node| node.iter().map(|x| x * x).sum());
        Ok(squares.reduce(|| 0.0, f64::max).sqrt())
    }

    fn advance(&self, x: &mut Vec<f64>, r: &mut Vec<f64>, step: f64, p: &Vec<f64>, q: &Vec<f64>) -> Result<f64> {
        let chunks = (x.par_chunks_mut(CHUNK), r.par_chunks_mut(CHUNK), p.par_chunks(CHUNK), q.par_chunks(CHUNK));
        let parts = chunks.into_par_iter().map(|(x, r, p, q)| {
            for (x, p) in x.iter_mut().zip(p) {
                *x += step * p;
            }
            for (r, q) in r.iter_mut().zip(q) {
                *r -= step * q;
            }
            dot(r, r)
        });
        Ok(parts.collect::<Vec<_>>().iter().sum())
    }

    fn matrix(&self, pattern: &Arc<Pattern>, size: usize) -> Result<BlockMatrix> {
        Ok(BlockMatrix::zeros(pattern.clone(), size))
    }

    fn upload_matrix(&self, matrix: BlockMatrix) -> Result<BlockMatrix> {
        Ok(matrix)
    }

    fn download_matrix<'a>(&self, matrix: &'a BlockMatrix) -> Result<Cow<'a, BlockMatrix>> {
        Ok(Cow::Borrowed(matrix))
    }

    fn multiply(&self, matrix: &BlockMatrix, x: &Vec<f64>, y: &mut Vec<f64>) -> Result<()> {
        with_block_size!(matrix.size, multiply(matrix, x, y));
        Ok(())
    }

    fn multiply_matrices(&self, left: &BlockMatrix, right: &BlockMatrix, product: &mut BlockMatrix) -> Result<()> {
        with_block_size!(left.size, multiply_matrices(left, right, product));
        Ok(())
    }

    fn single(&self, len: usize) -> Result<Vec<f32>> {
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

    fn single_matrix(&self, like: &BlockMatrix, storage: Storage) -> Result<SingleMatrix> {
        Ok(SingleMatrix::new(like, storage))
    }

    fn round(&self, matrix: &BlockMatrix, scale: f64, rounded: &mut SingleMatrix) -> Result<()> {
        with_block_size!(matrix.size, round(matrix, scale, rounded));
        Ok(())
    }

    fn invert_diagonal(&self, matrix: &BlockMatrix, scale: f64, inverse: &mut SingleMatrix) -> Result<()> {
        with_block_size!(matrix.size, invert_diagonal(matrix, scale, inverse));
        Ok(())
    }

    fn apply(&self, m: &SingleMatrix, factor: f32, x: &Vec<f32>, onto: Onto<Vec<f32>>, y: &mut Vec<f32>) -> Result<()> {
        with_block_size!(m.size, apply(m, factor, x, &onto, y));
        Ok(())
    }

    fn relax(
        &self,
        matrices: [&SingleMatrix; 2],
        step: Relaxation,
        b: &Vec<f32>,
        x: &Vec<f32>,
        previous: &mut Vec<f32>,
    ) -> Result<()> {
        with_block_size!(matrices[0].size, relax(matrices, step, b, x, previous));
        Ok(())
    }

    fn lines(&self, lines: Pattern, size: usize) -> Result<Lines> {
        Ok(Lines::new(lines, size))
    }

    fn factor_lines(&self, matrix: &BlockMatrix, scale: f64, lines: &mut Lines) -> Result<()> {
        with_block_size!(matrix.size, factor_lines(matrix, scale, lines));
        Ok(())
    }

    fn relax_lines(
        &self,
        lines: &mut Lines,
        step: Relaxation,
        residual: &Vec<f32>,
        x: Option<&Vec<f32>>,
        previous: &mut Vec<f32>,
    ) -> Result<()> {
        with_block_size!(lines.size, relax_lines(lines, step, residual, x.map(Vec::as_slice), previous));
        Ok(())
    }

    fn dense(&self, _like: &BlockMatrix) -> Result<dense::Dense> {
        Ok(dense::Dense::default())
    }

    fn factor(&self, matrix: &BlockMatrix, scale: f64, dense: &mut dense::Dense) -> Result<()> {
        dense.factor(matrix, scale);
        Ok(())
    }

    fn solve_dense(&self, dense: &dense::Dense, b: &Vec<f32>, x: &mut Vec<f32>) -> Result<()> {
        dense.solve(b, x);
        Ok(())
    }
}
