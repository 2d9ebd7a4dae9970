//! Banded solves along lines of nodes. Twin of `kernels/lines.cuh`.

use rayon::prelude::*;

use super::vectors::Cpu;
use crate::backend::{LineSolves, Relaxation};
use crate::error::Result;
use crate::sparse::block::{self, Block};
use crate::sparse::{BlockMatrix, Pattern, with_block_size};

/// Each node has the two blocks of L to its left, the inverse of its pivot, and the two blocks of U to its right.
const BAND: usize = 5;

pub struct Lines {
    lines: Pattern,
    /// Where each node stands in the lines.
    places: Vec<u32>,
    pub size: usize,
    factors: Vec<f32>,
    /// The last solve, with the nodes in the order of the lines.
    solution: Vec<f32>,
}

impl Lines {
    pub fn new(lines: Pattern, size: usize) -> Self {
        let count = lines.entries();
        let mut places = vec![0; count];
        lines.columns.iter().enumerate().for_each(|(place, &node)| places[node as usize] = place as u32);
        Self { lines, places, size, factors: vec![0.0; count * BAND * size * size], solution: vec![0.0; count * size] }
    }
}

/// `start - left * right`.
fn less<const N: usize>(mut start: Block<N>, left: &Block<N>, right: &Block<N>) -> Block<N> {
    block::multiply_add(&mut start, &left.map(|column| column.map(|value| -value)), right);
    start
}

pub fn factor_lines<const N: usize>(matrix: &BlockMatrix, scale: f64, Lines { lines, factors, .. }: &mut Lines) {
    lines.for_rows(factors, BAND * N * N, |line, factors| {
        let (nodes, zero) = (lines.row(line), [[0.0; N]; N]);
        // The pivot's inverse and the blocks of U, two nodes back and one node back.
        let (mut far, mut near) = ([zero; 3], [zero; 3]);
        for (k, stored) in block::blocks_mut::<N, _>(factors).chunks_exact_mut(BAND).enumerate() {
            let entry = |band: usize| {
                let values = nodes
                    .get((k + band).wrapping_sub(2))
                    .and_then(|&other| matrix.at(nodes[k] as usize, other as usize));
                values.map_or(zero, |values| {
                    block::blocks::<N, _>(values)[0].map(|column| column.map(|value| value / scale))
                })
            };
            let from_far = block::product(&entry(0), &far[0]);
            let from_near = block::product(&less(entry(1), &from_far, &far[1]), &near[0]);
            let pivot = less(less(entry(2), &from_far, &far[2]), &from_near, &near[1]);
            (far, near) = (near, [block::inverse(&pivot), less(entry(3), &from_near, &near[2]), entry(4)]);
            for (stored, block) in stored.iter_mut().zip([from_far, from_near, near[0], near[1], near[2]]) {
                *stored = block.map(|column| column.map(|value| value as f32));
            }
        }
    });
}

/// `start + sign * block * x`.
#[inline(always)]
fn add<const N: usize>(mut start: [f32; N], sign: f32, block: &[[f32; N]; N], x: [f32; N]) -> [f32; N] {
    for j in 0..N {
        for i in 0..N {
            start[i] += sign * block[j][i] * x[j];
        }
    }
    start
}

pub fn relax_lines<const N: usize>(
    lines: &mut Lines,
    step: Relaxation,
    residual: &[f32],
    x: Option<&[f32]>,
    previous: &mut [f32],
) {
    let Lines { lines, places, factors, solution, .. } = lines;
    let (factors, residual) = (block::blocks::<N, _>(factors).as_chunks::<BAND>().0, residual.as_chunks::<N>().0);
    lines.for_rows(solution, N, |line, solution| {
        let (factors, solution) = (&factors[lines.range(line)], solution.as_chunks_mut::<N>().0);
        let (mut far, mut near) = ([0.0; N], [0.0; N]);
        for ((value, band), &node) in solution.iter_mut().zip(factors).zip(lines.row(line)) {
            *value = add(add(residual[node as usize], -1.0, &band[0], far), -1.0, &band[1], near);
            (far, near) = (near, *value);
        }
        (far, near) = ([0.0; N], [0.0; N]);
        for (value, band) in solution.iter_mut().zip(factors).rev() {
            *value = add([0.0; N], 1.0, &band[2], add(add(*value, -1.0, &band[4], far), -1.0, &band[3], near));
            (far, near) = (near, *value);
        }
    });
    previous.par_chunks_mut(N).zip(&*places).enumerate().with_min_len(4096).for_each(|(node, (previous, &place))| {
        for i in 0..N {
            let (own, before) = (x.map_or(0.0, |x| x[node * N + i]), if step.from_zero { 0.0 } else { previous[i] });
            previous[i] = own + step.momentum * (own - before) + step.weight * solution[place as usize * N + i];
        }
    });
}

impl LineSolves for Cpu {
    type Lines = Lines;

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
}
