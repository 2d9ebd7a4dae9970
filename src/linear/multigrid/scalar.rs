//! Smoothed aggregation for a matrix with one unknown at each node, as the flow of water has.
//!
//! It works in double precision, since permeabilities differ by more than single precision resolves. The matrix need not be symmetric.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;

use super::aggregate::{NONE, aggregate};
use super::galerkin::{Galerkin, host_product};
use super::hierarchy::NearNullSpace;
use super::spread::{self, Transfer};
use crate::backend::Algebra;
use crate::error::Result;
use crate::linear::gathered::Gathered;
use crate::sparse::{BlockMatrix, Pattern};

/// Coarsening stops at this many unknowns, which the host solves for directly.
const DIRECT: usize = 600;
/// A coupling is weak below this share of the strongest at its nodes.
const WEAK: f64 = 0.2;
/// The smoother alone serves a node whose couplings come to less than this share of its diagonal.
const DOMINATED: f64 = 0.2;
/// The sweeps before and after a coarse correction, and on a level that has none.
const SWEEPS: usize = 3;
const LONE_SWEEPS: usize = 10;

struct Level<B: Algebra> {
    /// The damped inverse of the diagonal.
    weights: B::Vector,
    product: B::Vector,
    residual: B::Vector,
    coarser: Option<Coarser<B>>,
}

struct Coarser<B: Algebra> {
    galerkin: Galerkin<B>,
    /// If the level is the first that is gathered, this completes its right-hand side.
    gathering: Option<B::Route>,
    /// Its right-hand side and solution.
    vectors: [B::Vector; 2],
}

pub struct ScalarMultigrid<B: Algebra> {
    levels: Vec<Level<B>>,
    /// The factors of the level after the last, if there is one.
    direct: Gathered,
}

/// Returns a row's diagonal entry, the sum of its other positive entries, that of its negative ones, and the largest of those.
fn measure(matrix: &BlockMatrix, row: usize) -> [f64; 4] {
    matrix.pattern.range(row).fold([0.0; 4], |[diagonal, positive, negative, largest], entry| {
        match (matrix.pattern.columns[entry] as usize == row, matrix.values[entry]) {
            (true, value) => [value, positive, negative, largest],
            (_, value) => [diagonal, positive + value.max(0.0), negative - value.min(0.0), largest.max(-value)],
        }
    })
}

fn measures(matrix: &BlockMatrix) -> Vec<[f64; 4]> {
    (0..matrix.pattern.rows()).into_par_iter().with_min_len(4096).map(|row| measure(matrix, row)).collect()
}

/// Returns the weight of a row in Jacobi's method: 0.8 over the diagonal for diffusion, and up to twice that for a mass.
fn weight([diagonal, positive, negative, _]: [f64; 4]) -> f64 {
    let own = diagonal + positive;
    if own > 0.0 { 1.6 / (own + negative.min(own)) } else { 0.0 }
}

/// Returns the transfer to the next level, unless no node needs one. Only nodes that are `smooth` take part.
fn transfer(matrix: &BlockMatrix, measures: &[[f64; 4]], smooth: Option<&[bool]>) -> Result<Option<Transfer>> {
    let (pattern, rows) = (&matrix.pattern, matrix.pattern.rows());
    let takes_part = |row: usize| smooth.is_none_or(|own| own[row]) && measures[row][2] > DOMINATED * measures[row][0];
    let mut strongest: Vec<f64> = (0..rows).map(|row| if takes_part(row) { measures[row][3] } else { 0.0 }).collect();
    pattern.halo.iter().for_each(|halo| halo.exchange(&mut strongest, 1));
    // The pattern of a node's couplings that reach some `least` size, and of itself if it has any.
    let couplings = |least: &(dyn Fn(f64, f64) -> f64 + Sync)| {
        Pattern::from_rows(rows, rows, |row, set| {
            for (entry, &other) in pattern.range(row).zip(pattern.row(row)) {
                let [own, theirs] = [strongest[row], strongest[other as usize]];
                if own.min(theirs) > 0.0 && -matrix.values[entry] >= WEAK * least(own, theirs) {
                    set.extend(&[row as u32, other]);
                }
            }
        })
    };
    let (of_node, count) = aggregate(&couplings(&|own, theirs| own.sqrt() * theirs.sqrt()), pattern.owned(1).len);
    if !(1..=pattern.whole_columns() * 9 / 10).contains(&pattern.ranks().count(count)) {
        return Ok(None);
    }
    let members = Pattern::from_rows(rows, count, |row, set| {
        set.extend(Some(of_node[row]).filter(|&own| own != NONE).as_slice())
    });
    let mut tentative = BlockMatrix::from_fn(members, 1, |_, _, value| value[0] = 1.0);
    // The constant needs no record, so the ranks pass an empty one.
    let (positions, modes) = (vec![[0.0; 3]; count], vec![[0.0; 6]; count]);
    let mut constant = NearNullSpace { positions, rows: 1, modes, shift: |_, modes, _| modes, extent: 1.0 };
    let near = pattern.halo.as_ref().map(|halo| {
        let near;
        (tentative, constant, near) = spread::extend(&tentative, &constant, halo);
        near
    });
    let prolong = host_product(&jacobi_step(matrix, couplings(&|own, _| own)), &tentative)?;
    Ok(Some(match near {
        Some(near) => Transfer::spread(pattern, &prolong, &constant, &near).0,
        None => Transfer::alone(pattern, prolong),
    }))
}

/// Returns I - ⅔ D⁻¹ A on the `kept` couplings. The others go to the diagonal, so that a constant stays one.
fn jacobi_step(matrix: &BlockMatrix, kept: Pattern) -> BlockMatrix {
    let mut step = BlockMatrix::zeros(Arc::new(kept), 1);
    let kept = &step.pattern;
    kept.for_rows(&mut step.values, 1, |row, values| {
        let pull = |&column: &u32| {
            matrix.at(row, column as usize).filter(|_| column as usize != row).map_or(0.0, |own| -own[0])
        };
        let excess: f64 = matrix.values[matrix.pattern.range(row)].iter().sum();
        let diagonal = kept.row(row).iter().map(pull).sum::<f64>() + excess.max(0.0);
        for (value, column) in values.iter_mut().zip(kept.row(row)) {
            *value = if *column as usize == row { 1.0 / 3.0 } else { 2.0 / 3.0 * pull(column) / diagonal };
        }
    });
    step
}

impl<B: Algebra> ScalarMultigrid<B> {
    /// The matrix is there both on the back end and `on_host`. Nodes that are not `smooth` are left to the smoother.
    pub fn new(backend: &B, on_host: &BlockMatrix, matrix: &B::Matrix, smooth: Option<&[bool]>) -> Result<Self> {
        let mut own = Self { levels: Vec::new(), direct: Gathered::default() };
        own.coarsen(backend, on_host, matrix, smooth)?;
        own.levels.reverse();
        Ok(own)
    }

    /// Adds the level of this matrix, after those below it.
    fn coarsen(
        &mut self,
        backend: &B,
        on_host: &BlockMatrix,
        matrix: &B::Matrix,
        smooth: Option<&[bool]>,
    ) -> Result<()> {
        let (rows, measures) = (on_host.pattern.rows(), measures(on_host));
        let descend = |transfer: Transfer| -> Result<Coarser<B>> {
            let galerkin = Galerkin::new(backend, matrix, transfer)?;
            let coarse = backend.download_matrix(&galerkin.coarse)?;
            let count = coarse.pattern.rows();
            if coarse.pattern.whole_columns() <= DIRECT {
                self.direct.factor(&coarse, &vec![false; count], false)?;
            } else {
                self.coarsen(backend, &coarse, &galerkin.coarse, None)?;
            }
            drop(coarse);
            let gathering = galerkin.gathering.as_ref().map(|halo| backend.route(halo)).transpose()?;
            Ok(Coarser { galerkin, gathering, vectors: [backend.vector(count)?, backend.vector(count)?] })
        };
        let coarser = transfer(on_host, &measures, smooth)?.map(descend).transpose()?;
        let weights = backend.vector_from(&measures.into_iter().map(weight).collect::<Vec<_>>())?;
        self.levels.push(Level { weights, product: backend.vector(rows)?, residual: backend.vector(rows)?, coarser });
        Ok(())
    }

    /// Takes in the matrix's new values, and keeps the transfers.
    pub fn refresh(&mut self, backend: &B, on_host: &BlockMatrix, matrix: &B::Matrix) -> Result<()> {
        let (mut on_host, mut matrix) = (Cow::Borrowed(on_host), matrix);
        for Level { weights, coarser, .. } in &mut self.levels {
            backend.upload(&measures(&on_host).into_iter().map(weight).collect::<Vec<_>>(), weights)?;
            let Some(Coarser { galerkin, .. }) = coarser else { return Ok(()) };
            galerkin.refresh(backend, matrix)?;
            matrix = &galerkin.coarse;
            on_host = backend.download_matrix(matrix)?;
        }
        self.direct.factor(&on_host, &vec![false; on_host.pattern.rows()], false)
    }

    /// Sets x to about A⁻¹ b, by one V-cycle.
    pub fn apply(&mut self, backend: &B, matrix: &B::Matrix, b: &B::Vector, x: &mut B::Vector) -> Result<()> {
        cycle(backend, (&mut self.levels, &mut self.direct), matrix, b, x)
    }
}

fn cycle<B: Algebra>(
    backend: &B,
    (levels, direct): (&mut [Level<B>], &mut Gathered),
    matrix: &B::Matrix,
    b: &B::Vector,
    x: &mut B::Vector,
) -> Result<()> {
    let Some((Level { weights, product, residual, coarser }, below)) = levels.split_first_mut() else {
        return backend.upload(&direct.solve(backend.download(b)?), x);
    };
    let mut smooth = |x: &mut B::Vector, sweeps: usize| {
        (0..sweeps).try_for_each(|_| {
            backend.spmv(matrix, x, product).and_then(|()| backend.weigh(x, 1.0, weights, b, Some(product)))
        })
    };
    backend.weigh(x, 0.0, weights, b, None)?;
    let Some(Coarser { galerkin, gathering, vectors: [coarse_b, coarse_x] }) = coarser else {
        return smooth(x, LONE_SWEEPS - 1);
    };
    smooth(x, SWEEPS - 1)?;
    backend.spmv(matrix, x, residual)?;
    backend.axpby(residual, -1.0, &[(1.0, b)])?;
    backend.spmv(&galerkin.restrict, residual, coarse_b)?;
    gathering.iter().try_for_each(|route| backend.exchange(route, 1, coarse_b))?;
    cycle(backend, (below, direct), &galerkin.coarse, coarse_b, coarse_x)?;
    backend.spmv(&galerkin.prolong, coarse_x, residual)?;
    backend.axpby(x, 1.0, &[(1.0, residual)])?;
    smooth(x, SWEEPS)
}
