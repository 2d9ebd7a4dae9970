//! Multigrid: quadratic to linear on the same mesh, then smoothed aggregation, then a dense solve.
//!
//! Transfers are built once, on the host, from the elastic matrix. The levels on the mesh follow every tangent. The
//! aggregated ones change little within a step, so they are renewed at its start and when a solve slows down.
//! Near collapse a few soft modes decide the solve, so there every level follows every tangent, and none is packed.
//! The cycle runs in single precision, on the matrix divided by a typical stiffness.

mod aggregate;
mod corners;
mod lines;
mod prolongator;
mod smoother;

use std::borrow::Cow;
use std::sync::Arc;

use prolongator::Nodes;
use smoother::Smoother;

use super::Outcome;
use crate::backend::cpu::Cpu;
use crate::backend::{Backend, Onto, Storage};
use crate::error::Result;
use crate::model::{Domain, Freedom};
use crate::sparse::{BlockMatrix, Pattern};

/// Coarsening stops at this many unknowns.
const DENSE: usize = 500;
/// Near collapse the pace of solves is erratic, so a slow one that succeeds counts only after this many iterations.
const SETTLED: usize = 100;

pub struct Multigrid<B: Backend> {
    levels: Vec<Level<B>>,
    /// For each level that is not assembled, how its matrix comes from the one above.
    products: Vec<Galerkin<B>>,
    dense: B::Dense,
    /// The right-hand side and solution of each level, the dense one last.
    vectors: Vec<[B::Single; 2]>,
    stiffness: f64,
    recording: B::Recording,
    near_collapse: bool,
    /// Whether the aggregated levels and the smoothers' estimates of their eigenvalues may stand at the next refresh.
    is_trusted: bool,
    /// The iterations per digit of the first solve since they were made.
    pace: Option<f64>,
    /// The iterations of all solves since then.
    spent: usize,
    /// The traffic of one cycle.
    pub bytes: f64,
}

struct Level<B: Backend> {
    smoother: Smoother<B>,
    prolong: B::SingleMatrix,
    restrict: B::SingleMatrix,
}

/// `coarse = restrict (A prolong)`.
struct Galerkin<B: Backend> {
    prolong: B::Matrix,
    restrict: B::Matrix,
    half: B::Matrix,
    coarse: B::Matrix,
}

fn matrix_at<'a, B: Backend>(level: usize, assembled: &'a [B::Matrix], products: &'a [Galerkin<B>]) -> &'a B::Matrix {
    assembled.get(level).unwrap_or_else(|| &products[level - assembled.len()].coarse)
}

fn host_product(left: &BlockMatrix, right: &BlockMatrix) -> Result<BlockMatrix> {
    let mut product = BlockMatrix::zeros(Arc::new(left.pattern.product(&right.pattern)), left.size);
    Cpu.multiply_matrices(left, right, &mut product)?;
    Ok(product)
}

impl<B: Backend> Multigrid<B> {
    /// `assembled` are the elastic matrices of the domain's spaces.
    pub fn new(
        backend: &B,
        domain: &Domain,
        freedom: &Freedom,
        assembled: &[B::Matrix],
        near_collapse: bool,
    ) -> Result<Self> {
        let size = domain.dim();
        let (mut levels, mut products, mut vectors, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0.0);
        let mut lines = lines::find(&domain.spaces[0].pattern, &domain.mesh.points)
            .map(|lines| backend.lines(lines, size))
            .transpose()?;
        // Packing suits the levels on the mesh, whose translations it keeps.
        // Across flattened cells it would lose the weak couplings.
        let on_mesh = if lines.is_some() || near_collapse { Storage::Rounded } else { Storage::Packed };
        let mut add_level = |matrix: &B::Matrix, pattern: &Pattern, prolong: BlockMatrix| -> Result<[B::Matrix; 2]> {
            let (len, storage) =
                (pattern.rows() * size, |level| if level < assembled.len() { on_mesh } else { Storage::Rounded });
            let (own, between) = (storage(levels.len()), storage(levels.len() + 1));
            let smoother = Smoother::new(backend, matrix, len, own, levels.is_empty(), lines.take())?;
            bytes += 2.0 * smoother.degree() as f64 * pattern.product_bytes(size, own.width());
            bytes += 2.0 * prolong.pattern.product_bytes(size, between.width());
            vectors.push([backend.single(len)?, backend.single(len)?]);
            let transfers = [backend.upload_matrix(prolong.transpose())?, backend.upload_matrix(prolong)?];
            let rounded = |transfer| -> Result<B::SingleMatrix> {
                let mut rounded = backend.single_matrix(transfer, between)?;
                backend.round(transfer, 1.0, &mut rounded).map(|()| rounded)
            };
            levels.push(Level { smoother, restrict: rounded(&transfers[0])?, prolong: rounded(&transfers[1])? });
            Ok(transfers)
        };
        if let [fine, corners] = &domain.spaces[..] {
            add_level(&assembled[0], &fine.pattern, corners::prolongator(domain, corners, freedom))?;
        }
        let mut level = assembled.len() - 1;
        let mut matrix = backend.download_matrix(&assembled[level])?;
        let mut nodes = Nodes::of_mesh(domain, &domain.spaces[level], freedom);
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
        vectors.push([backend.single(count)?, backend.single(count)?]);
        let dense = backend.dense(matrix_at(level, assembled, &products))?;
        let (stiffness, recording) = (domain.typical_stiffness(), B::Recording::default());
        Ok(Self {
            levels,
            products,
            dense,
            vectors,
            stiffness,
            recording,
            near_collapse,
            is_trusted: false,
            pace: None,
            spent: 0,
            bytes,
        })
    }

    /// `work` is scratch of the finest level's length.
    pub fn refresh(&mut self, backend: &B, assembled: &[B::Matrix], work: &mut [B::Vector]) -> Result<()> {
        let estimate = !std::mem::replace(&mut self.is_trusted, true);
        if estimate {
            (self.pace, self.spent) = (None, 0);
        }
        let mut fresh = assembled.len();
        if estimate || self.near_collapse {
            self.multiply_down(backend, assembled)?;
            fresh += self.products.len();
        }
        for (index, level) in self.levels.iter_mut().enumerate().take(fresh) {
            let scratch = estimate.then_some((&mut *work, &mut self.vectors[index][0]));
            level.smoother.refresh(backend, matrix_at(index, assembled, &self.products), self.stiffness, scratch)?;
        }
        if fresh > self.levels.len() {
            let coarsest = matrix_at(self.levels.len(), assembled, &self.products);
            backend.factor(coarsest, 1.0 / self.stiffness, &mut self.dense)?;
        }
        Ok(())
    }

    fn multiply_down(&mut self, backend: &B, assembled: &[B::Matrix]) -> Result<()> {
        for index in 0..self.products.len() {
            let (above, [product, ..]) = self.products.split_at_mut(index) else { unreachable!("within the length") };
            let matrix = matrix_at(assembled.len() - 1 + index, assembled, above);
            backend.multiply_matrices(matrix, &product.prolong, &mut product.half)?;
            backend.multiply_matrices(&product.restrict, &product.half, &mut product.coarse)?;
        }
        Ok(())
    }

    /// A solve that slows down may mean that the tangent has moved away from what was left standing.
    pub fn review(&mut self, outcome: Outcome, tolerance: f64) {
        let pace = outcome.iterations as f64 / (-outcome.residual.log10()).max(0.1);
        self.spent += outcome.iterations;
        let is_slow = pace > 1.5 * *self.pace.get_or_insert(pace);
        if is_slow && (!self.near_collapse || self.spent >= SETTLED || outcome.misses(tolerance)) {
            self.distrust();
        }
    }

    pub fn distrust(&mut self) {
        self.is_trusted = false;
    }

    /// `size` is the order of size of `r`.
    pub fn apply(&mut self, backend: &B, r: &B::Vector, size: f64, z: &mut B::Vector) -> Result<()> {
        backend.narrow(r, 1.0 / size, &mut self.vectors[0][0])?;
        backend.replay(&mut self.recording, || cycle(backend, &mut self.levels, &self.dense, &mut self.vectors))?;
        backend.widen(&self.vectors[0][1], size / self.stiffness, z)
    }
}

fn cycle<B: Backend>(
    backend: &B,
    levels: &mut [Level<B>],
    dense: &B::Dense,
    vectors: &mut [[B::Single; 2]],
) -> Result<()> {
    let ([b, x], coarse) = vectors.split_first_mut().expect("each level has vectors");
    let Some((level, below)) = levels.split_first_mut() else { return backend.solve_dense(dense, b, x) };
    let residual = level.smoother.before(backend, b, x)?;
    backend.apply(&level.restrict, 1.0, residual, Onto::Zero, &mut coarse[0][0])?;
    cycle(backend, below, dense, coarse)?;
    level.smoother.after(backend, b, x, |x| backend.apply(&level.prolong, 1.0, &coarse[0][1], Onto::Itself, x))
}
