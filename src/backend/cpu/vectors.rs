//! Vectors and sums on the host's cores.

use std::ops::Range;

use rayon::prelude::*;

use crate::backend::{Product, Vectors};
use crate::error::Result;
use crate::ranks::{Owned, Ranks};

/// Entries handed to one task. Fixed, so that sums do not depend on the number of threads.
const CHUNK: usize = 6 << 10;

pub struct Cpu;

/// Compiles `work` for the widest vector instructions that this processor has.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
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

fn summed(ranks: Ranks, mut sums: Vec<f64>) -> Vec<f64> {
    ranks.sum(&mut sums);
    sums
}

pub fn convert<X: Sync, Y: Send>(x: &[X], y: &mut [Y], convert: impl Fn(&X) -> Y + Sync) {
    y.par_chunks_mut(CHUNK)
        .zip(x.par_chunks(CHUNK))
        .for_each(|(y, x)| y.iter_mut().zip(x).for_each(|(y, x)| *y = convert(x)));
}

impl Vectors for Cpu {
    type Vector = Vec<f64>;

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

    fn scatter(&self, values: &[f64], rows: &[u32], width: usize, vector: &mut Vec<f64>) -> Result<()> {
        for (values, &row) in values.chunks_exact(width).zip(rows) {
            vector[row as usize * width..].iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        Ok(())
    }

    fn copy(&self, from: &Vec<f64>, to: &mut Vec<f64>) -> Result<()> {
        convert(from, to, |&value| value);
        Ok(())
    }

    fn copy_part(&self, from: &Vec<f64>, part: Range<usize>, to: &mut Vec<f64>, start: usize) -> Result<()> {
        convert(&from[part.clone()], &mut to[start..start + part.len()], |&value| value);
        Ok(())
    }

    fn weigh(&self, y: &mut Vec<f64>, beta: f64, w: &Vec<f64>, x: &Vec<f64>, less: Option<&Vec<f64>>) -> Result<()> {
        y.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, y)| {
            for (i, y) in (chunk * CHUNK..).zip(y) {
                *y = if beta == 0.0 { 0.0 } else { beta * *y } + w[i] * (x[i] - less.map_or(0.0, |less| less[i]));
            }
        });
        Ok(())
    }

    fn axpby(&self, y: &mut Vec<f64>, beta: f64, terms: &[(f64, &Vec<f64>)]) -> Result<()> {
        y.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, y)| {
            vectorized(
                #[inline(always)]
                || {
                    if beta != 1.0 {
                        for y in y.iter_mut() {
                            *y = if beta == 0.0 { 0.0 } else { *y * beta };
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

    fn dots(&self, left: &[&Vec<f64>], right: &Vec<f64>, owned: Owned) -> Result<Vec<f64>> {
        let right = &right[..owned.len];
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
        Ok(summed(owned.ranks, (0..left.len()).map(|k| parts.iter().skip(k).step_by(left.len()).sum()).collect()))
    }

    fn weighted_dots(&self, products: &[Product<Vec<f64>>], range: Range<usize>, ranks: Ranks) -> Result<Vec<f64>> {
        let of_chunk = |chunk: usize| {
            let part = range.start + chunk * CHUNK..range.end.min(range.start + (chunk + 1) * CHUNK);
            let sum = |(x, y, weights): &Product<Vec<f64>>| {
                let (x, y) = (&x[part.clone()], &y[part.clone()]);
                let weighted =
                    |w: &Vec<f64>| x.iter().zip(y).zip(&w[part.clone()]).map(|((x, y), w)| (w * x) * (w * y)).sum();
                weights.map_or_else(|| dot(x, y), weighted)
            };
            products.iter().map(sum).collect()
        };
        let parts: Vec<Vec<f64>> = (0..range.len().div_ceil(CHUNK)).into_par_iter().map(of_chunk).collect();
        Ok(summed(ranks, (0..products.len()).map(|k| parts.iter().map(|part| part[k]).sum()).collect()))
    }

    fn max_norm_of(&self, vector: &Vec<f64>, size: usize, columns: Range<usize>, owned: Owned) -> Result<f64> {
        let squares = vector[..owned.len]
            .par_chunks_exact(size)
            .with_min_len(CHUNK)
            .map(|row| row[columns.clone()].iter().map(|x| x * x).sum());
        Ok(owned.ranks.max(squares.reduce(|| 0.0, f64::max)).sqrt())
    }

    fn cg_update(
        &self,
        x: &mut Vec<f64>,
        r: &mut Vec<f64>,
        alpha: f64,
        p: &Vec<f64>,
        q: &Vec<f64>,
        owned: Owned,
    ) -> Result<f64> {
        let r = &mut r[..owned.len];
        let chunks = (x.par_chunks_mut(CHUNK), r.par_chunks_mut(CHUNK), p.par_chunks(CHUNK), q.par_chunks(CHUNK));
        let parts = chunks.into_par_iter().map(|(x, r, p, q)| {
            for (x, p) in x.iter_mut().zip(p) {
                *x += alpha * p;
            }
            for (r, q) in r.iter_mut().zip(q) {
                *r -= alpha * q;
            }
            dot(r, r)
        });
        Ok(owned.ranks.total(parts.collect::<Vec<_>>().iter().sum()))
    }
}
