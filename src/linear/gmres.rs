//! Flexible, restarted GMRES (Saad, 1993).

use super::operator::SolveStats;
use super::system::System;
use crate::backend::Vectors;
use crate::error::Result;

const RESTART: usize = 50;
/// A full basis, the image of each of its vectors, and the next one.
pub const VECTORS: usize = 2 * RESTART + 1;
/// Below this tolerance one pass of Gram-Schmidt leaves too much behind.
const TWO_PASSES: f64 = 1e-5;

/// Measures the right-hand side, and solves from a zero start.
pub fn run<B: Vectors>(
    mut system: System<B>,
    work: &mut Vec<B::Vector>,
    b: &B::Vector,
    x: &mut B::Vector,
) -> Result<SolveStats> {
    system.backend.zero(x)?;
    system.size = system.backend.norm(b, system.owned)?;
    let residual = if system.size == 0.0 { 0.0 } else { solve(&mut system, work, b, x)? / system.size };
    Ok(SolveStats { iterations: system.iterations, residual })
}

/// Returns the norm of the residual. `work` holds each basis vector followed by its preconditioned image.
pub fn solve<B: Vectors>(
    system: &mut System<B>,
    work: &mut Vec<B::Vector>,
    b: &B::Vector,
    x: &mut B::Vector,
) -> Result<f64> {
    let (backend, owned) = (system.backend, system.owned);
    system.reserve(work, 1)?;
    backend.copy(b, &mut work[0])?;
    let mut residual = system.size;
    loop {
        backend.scale(&mut work[0], 1.0 / residual)?;
        let mut problem = LeastSquares { columns: Vec::new(), rotations: Vec::new(), target: vec![residual] };
        for k in 0..RESTART {
            system.reserve(work, 2 * k + 3)?;
            let (known, [z, w, ..]) = work.split_at_mut(2 * k + 1) else { unreachable!("reserved above") };
            system.precondition(&known[2 * k], z)?;
            system.multiply(z, w)?;
            let basis: Vec<&B::Vector> = known.iter().step_by(2).collect();
            let mut column = vec![0.0; k + 2];
            for _ in 0..1 + usize::from(system.tolerance < TWO_PASSES) {
                let dots = backend.dots(&basis, w, owned)?;
                backend.axpby(w, 1.0, &dots.iter().map(|dot| -dot).zip(basis.iter().copied()).collect::<Vec<_>>())?;
                column.iter_mut().zip(dots).for_each(|(entry, dot)| *entry += dot);
            }
            let length = backend.norm(w, owned)?;
            column[k + 1] = length;
            residual = problem.add(column);
            if system.is_done(residual) {
                break;
            }
            backend.scale(w, 1.0 / length)?;
        }
        backend.axpby(
            x,
            1.0,
            &problem.solution().into_iter().zip(work.iter().skip(1).step_by(2)).collect::<Vec<_>>(),
        )?;
        if system.is_done(residual) {
            return Ok(residual);
        }
        system.multiply(x, &mut work[0])?;
        backend.axpby(&mut work[0], -1.0, &[(1.0, b)])?;
        residual = backend.norm(&work[0], owned)?;
    }
}

/// The Hessenberg problem, kept triangular by Givens rotations.
struct LeastSquares {
    columns: Vec<Vec<f64>>,
    rotations: Vec<(f64, f64)>,
    target: Vec<f64>,
}

impl LeastSquares {
    /// Returns the residual that the columns so far leave.
    fn add(&mut self, mut column: Vec<f64>) -> f64 {
        let k = self.columns.len();
        let turn = |values: &mut [f64], i: usize, (cos, sin): (f64, f64)| {
            (values[i], values[i + 1]) = (cos * values[i] + sin * values[i + 1], cos * values[i + 1] - sin * values[i]);
        };
        self.rotations.iter().enumerate().for_each(|(i, &rotation)| turn(&mut column, i, rotation));
        let length = column[k].hypot(column[k + 1]);
        let rotation = (column[k] / length, column[k + 1] / length);
        self.target.push(0.0);
        turn(&mut column, k, rotation);
        turn(&mut self.target, k, rotation);
        self.rotations.push(rotation);
        self.columns.push(column);
        self.target[k + 1].abs()
    }

    fn solution(mut self) -> Vec<f64> {
        self.target.pop();
        for (k, column) in self.columns.iter().enumerate().rev() {
            self.target[k] /= column[k];
            (0..k).for_each(|i| self.target[i] -= column[i] * self.target[k]);
        }
        self.target
    }
}
