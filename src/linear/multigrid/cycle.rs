//! The levels of multigrid, and its V-cycle.

use std::borrow::Cow;

use super::galerkin::{Galerkin, host_product};
use super::hierarchy::Hierarchy;
use super::smoother::Smoother;
use super::{lines, prolongator};
use crate::backend::{DenseSolves, LineSolves, Onto, Storage};
use crate::error::Result;
use crate::linear::operator::{Outcome, Preconditioner};
use crate::linear::settings::Layout;
use crate::sparse::{BlockMatrix, Pattern};

/// Coarsening stops at this many unknowns.
const DENSE: usize = 500;
/// On a nearly singular matrix the pace of solves is erratic, so a slow one that succeeds counts only after this many iterations.
const SETTLED: usize = 100;

pub struct Multigrid<B: LineSolves + DenseSolves> {
    levels: Vec<Level<B>>,
    /// For each level that is not assembled, how its matrix comes from the one above.
    products: Vec<Galerkin<B>>,
    dense: B::Dense,
    /// The right-hand side and solution of each level, the dense one last.
    vectors: Vec<[B::Vector32; 2]>,
    scale: f64,
    recording: B::Recording,
    is_nearly_singular: bool,
    /// Whether the aggregated levels and the smoothers' estimates of their eigenvalues may stand at the next refresh.
    is_trusted: bool,
    /// The iterations per digit of the first solve since they were made.
    pace: Option<f64>,
    /// The iterations of all solves since then.
    spent: usize,
    /// The traffic of one cycle.
    bytes: f64,
}

struct Level<B: LineSolves + DenseSolves> {
    smoother: Smoother<B>,
    prolong: B::Matrix32,
    restrict: B::Matrix32,
}

fn matrix_at<'a, B: LineSolves + DenseSolves>(
    level: usize,
    assembled: &'a [B::Matrix],
    products: &'a [Galerkin<B>],
) -> &'a B::Matrix {
    assembled.get(level).unwrap_or_else(|| &products[level - assembled.len()].coarse)
}

impl<B: LineSolves + DenseSolves> Multigrid<B> {
    /// The `assembled` matrices are those of the layout, and `scale` is a typical entry of their diagonal.
    pub fn new(
        backend: &B,
        layout: &Layout,
        assembled: &[B::Matrix],
        hierarchy: Hierarchy,
        scale: f64,
    ) -> Result<Self> {
        let Hierarchy { positions, prolongators, null_space: mut nodes, is_nearly_singular } = hierarchy;
        let size = layout.block;
        let (mut levels, mut products, mut vectors, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0.0);
        let mut lines =
            lines::find(&layout.patterns[0], positions).map(|lines| backend.lines(lines, size)).transpose()?;
        // Packing suits the levels on the mesh, whose translations it keeps.
        // Across flattened cells it would lose the weak couplings.
        let on_mesh = if lines.is_some() || is_nearly_singular { Storage::Rounded } else { Storage::Packed };
        let mut add_level = |matrix: &B::Matrix, pattern: &Pattern, prolong: BlockMatrix| -> Result<[B::Matrix; 2]> {
            let (len, storage) =
                (pattern.rows() * size, |level| if level < assembled.len() { on_mesh } else { Storage::Rounded });
            let (own, between) = (storage(levels.len()), storage(levels.len() + 1));
            let smoother = Smoother::new(backend, matrix, len, own, levels.is_empty(), lines.take())?;
            bytes += 2.0 * smoother.degree() as f64 * pattern.product_bytes(size, own.width());
            bytes += 2.0 * prolong.pattern.product_bytes(size, between.width());
            vectors.push([backend.vector32(len)?, backend.vector32(len)?]);
            let transfers = [backend.upload_matrix(prolong.transpose())?, backend.upload_matrix(prolong)?];
            let rounded = |transfer| -> Result<B::Matrix32> {
                let mut rounded = backend.matrix32(transfer, between)?;
                backend.round(transfer, 1.0, &mut rounded).map(|()| rounded)
            };
            levels.push(Level { smoother, restrict: rounded(&transfers[0])?, prolong: rounded(&transfers[1])? });
            Ok(transfers)
        };
        for ((matrix, pattern), prolong) in assembled.iter().zip(&layout.patterns).zip(prolongators) {
            add_level(matrix, pattern, prolong)?;
        }
        let mut level = assembled.len() - 1;
        let mut matrix = backend.download_matrix(&assembled[level])?;
        while matrix.pattern.rows() * size > DENSE {
            let prolong;
            (prolong, nodes) = prolongator::build(&matrix, &nodes)?;
            let half = host_product(&matrix, &prolong)?;
            let coarse = host_product(&prolong.transpose(), &half)?;
            let [restrict, prolong] = add_level(matrix_at(level, assembled, &products), &matrix.pattern, prolong)?;
            let (half, on_backend) = (backend.matrix(&half.pattern, size)?, backend.matrix(&coarse.pattern, size)?);
            products.push(Galerkin { prolong, restrict, half, coarse: on_backend });
            (matrix, level) = (Cow::Owned(coarse), level + 1);
        }
        let count = matrix.pattern.rows() * size;
        vectors.push([backend.vector32(count)?, backend.vector32(count)?]);
        let dense = backend.dense(matrix_at(level, assembled, &products))?;
        Ok(Self {
            levels,
            products,
            dense,
            vectors,
            scale,
            recording: B::Recording::default(),
            is_nearly_singular,
            is_trusted: false,
            pace: None,
            spent: 0,
            bytes,
        })
    }

    fn multiply_down(&mut self, backend: &B, assembled: &[B::Matrix]) -> Result<()> {
        for index in 0..self.products.len() {
            let (above, [product, ..]) = self.products.split_at_mut(index) else { unreachable!("within the length") };
            let matrix = matrix_at(assembled.len() - 1 + index, assembled, above);
            product.refresh(backend, matrix)?;
        }
        Ok(())
    }
}

impl<B: LineSolves + DenseSolves> Preconditioner<B> for Multigrid<B> {
    fn refresh(&mut self, backend: &B, assembled: &[B::Matrix], work: &mut [B::Vector]) -> Result<()> {
        let estimate = !std::mem::replace(&mut self.is_trusted, true);
        if estimate {
            (self.pace, self.spent) = (None, 0);
        }
        let mut fresh = assembled.len();
        if estimate || self.is_nearly_singular {
            self.multiply_down(backend, assembled)?;
            fresh += self.products.len();
        }
        for (index, level) in self.levels.iter_mut().enumerate().take(fresh) {
            let scratch = estimate.then_some((&mut *work, &mut self.vectors[index][0]));
            level.smoother.refresh(backend, matrix_at(index, assembled, &self.products), self.scale, scratch)?;
        }
        if fresh > self.levels.len() {
            let coarsest = matrix_at(self.levels.len(), assembled, &self.products);
            backend.factor(coarsest, 1.0 / self.scale, &mut self.dense)?;
        }
        Ok(())
    }

    /// A solve that slows down may mean that the matrix has moved away from what was left standing.
    fn review(&mut self, outcome: Outcome, tolerance: f64) {
        let pace = outcome.iterations as f64 / (-outcome.residual.log10()).max(0.1);
        self.spent += outcome.iterations;
        let is_slow = pace > 1.5 * *self.pace.get_or_insert(pace);
        if outcome.misses(tolerance) || (is_slow && (!self.is_nearly_singular || self.spent >= SETTLED)) {
            self.restart();
        }
    }

    fn restart(&mut self) {
        self.is_trusted = false;
    }

    fn traffic(&self) -> Option<f64> {
        Some(self.bytes)
    }

    fn apply(&mut self, backend: &B, r: &B::Vector, size: f64, z: &mut B::Vector) -> Result<()> {
        backend.narrow(r, 1.0 / size, &mut self.vectors[0][0])?;
        backend.replay(&mut self.recording, || cycle(backend, &mut self.levels, &self.dense, &mut self.vectors))?;
        backend.widen(&self.vectors[0][1], size / self.scale, z)
    }
}

fn cycle<B: LineSolves + DenseSolves>(
    backend: &B,
    levels: &mut [Level<B>],
    dense: &B::Dense,
    vectors: &mut [[B::Vector32; 2]],
) -> Result<()> {
    let ([b, x], coarse) = vectors.split_first_mut().expect("each level has vectors");
    let Some((level, below)) = levels.split_first_mut() else { return backend.solve_dense(dense, b, x) };
    let residual = level.smoother.before(backend, b, x)?;
    backend.spmv32(&level.restrict, 1.0, residual, Onto::Zero, &mut coarse[0][0])?;
    cycle(backend, below, dense, coarse)?;
    level.smoother.after(backend, b, x, |x| backend.spmv32(&level.prolong, 1.0, &coarse[0][1], Onto::Itself, x))
}
