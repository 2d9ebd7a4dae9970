//! The levels of multigrid, and its V-cycle.

use std::sync::Arc;

use super::galerkin::Galerkin;
use super::hierarchy::{Hierarchy, NearNullSpace};
use super::smoother::Smoother;
use super::{lines, prolongator, spread};
use crate::backend::{Algebra, Onto, Storage};
use crate::error::Result;
use crate::linear::operator::{Preconditioner, SolveStats};
use crate::linear::settings::Layout;
use crate::ranks::Halo;
use crate::sparse::{BlockMatrix, Pattern};

/// Coarsening stops at this many unknowns.
const DENSE: usize = 500;
/// On a nearly singular matrix the pace of solves is erratic, so a slow one that succeeds counts only after this many iterations.
const SETTLED: usize = 100;

pub struct Multigrid<B: Algebra> {
    levels: Vec<Level<B>>,
    /// For each level that is not assembled, how its matrix comes from the one above.
    products: Vec<Galerkin<B>>,
    dense: B::Dense,
    /// The right-hand side and solution of each level, the dense one last.
    vectors: Vec<[B::Vector32; 2]>,
    scale: f64,
    /// Messages between ranks cannot be replayed, so a cycle that sends any has no recording.
    recording: Option<B::Recording>,
    is_nearly_singular: bool,
    is_packed: bool,
    /// Whether the aggregated levels and the smoothers' estimates of their eigenvalues may stand at the next refresh.
    is_trusted: bool,
    /// The iterations per digit of the first solve since they were made.
    iterations_per_digit: Option<f64>,
    /// The iterations of all solves since then.
    spent: usize,
    /// The traffic of one cycle.
    bytes: f64,
}

struct Level<B: Algebra> {
    smoother: Smoother<B>,
    prolong: B::Matrix32,
    restrict: B::Matrix32,
    /// If the level below is the first that is gathered, this completes its right-hand side, which has blocks of this size.
    gathering: Option<(B::Route, usize)>,
}

fn matrix_at<'a, B: Algebra>(level: usize, assembled: &'a [B::Matrix], products: &'a [Galerkin<B>]) -> &'a B::Matrix {
    assembled.get(level).unwrap_or_else(|| &products[level - assembled.len()].coarse)
}

/// Aggregates level after level, from the last assembled matrix to one that is small enough for a dense solve.
/// It adds the new levels to `patterns`.
fn coarsen<B: Algebra>(
    backend: &B,
    assembled: &B::Matrix,
    mut nodes: NearNullSpace,
    patterns: &mut Vec<Arc<Pattern>>,
) -> Result<Vec<Galerkin<B>>> {
    let mut products: Vec<Galerkin<B>> = Vec::new();
    loop {
        let matrix = products.last().map_or(assembled, |product| &product.coarse);
        let on_host = backend.download_matrix(matrix)?;
        patterns.extend(products.last().map(|_| on_host.pattern.clone()));
        if on_host.pattern.halo.is_none() && on_host.pattern.rows() * on_host.size <= DENSE {
            return Ok(products);
        }
        let transfer;
        (transfer, nodes) = prolongator::build(&on_host, &nodes)?;
        let product = Galerkin::new(backend, matrix, transfer)?;
        products.push(product);
    }
}

impl<B: Algebra> Multigrid<B> {
    /// The `assembled` matrices are those of the layout, and `scale` is a typical entry of their diagonal.
    pub fn new(
        backend: &B,
        layout: &Layout,
        assembled: &[B::Matrix],
        hierarchy: Hierarchy,
        scale: f64,
    ) -> Result<Self> {
        let Hierarchy { positions, prolongators, null_space, is_nearly_singular, has_translations } = hierarchy;
        let (size, mut links, mut transfers) = (layout.block, None, Vec::new());
        let mut patterns = layout.patterns[..assembled.len()].to_vec();
        // Much of each of these three is serial, so they run side by side. Only the last is collective.
        let products = rayon::in_place_scope(|scope| {
            scope.spawn(|_| links = Some(lines::Neighbours::new(&layout.patterns[0], positions)));
            let transfer = |(own, fine): (BlockMatrix, &Arc<Pattern>)| {
                [spread::restriction(&own, fine, 0..own.pattern.owned(1).len), own]
            };
            let transfers = &mut transfers;
            scope.spawn(move |_| *transfers = prolongators().into_iter().zip(&layout.patterns).map(transfer).collect());
            coarsen(backend, &assembled[assembled.len() - 1], null_space, &mut patterns)
        })?;
        let lines = links.and_then(|links| links.lines(&layout.patterns[0]));
        let mut lines = lines.map(|lines| backend.lines(lines, size)).transpose()?;
        // Packing suits the levels on the mesh, whose translations it keeps.
        // Across flattened cells it would lose the weak couplings.
        let on_mesh =
            if lines.is_some() || is_nearly_singular || !has_translations { Storage::Rounded } else { Storage::Packed };
        let (mut levels, mut vectors, mut bytes) = (Vec::new(), Vec::new(), 0.0);
        let mut add_level =
            |[restrict, prolong]: [&B::Matrix; 2], transfer: &Pattern, gathering: Option<&Arc<Halo>>| -> Result<()> {
                let (level, storage) =
                    (levels.len(), |level| if level < assembled.len() { on_mesh } else { Storage::Rounded });
                let (matrix, len) = (matrix_at(level, assembled, &products), patterns[level].rows() * size);
                let smoother = Smoother::new(
                    backend,
                    matrix,
                    (len, patterns[level].owned(size)),
                    storage(level),
                    level == 0,
                    lines.take(),
                )?;
                bytes += 2.0 * smoother.degree() as f64 * patterns[level].product_bytes(size, storage(level).width());
                bytes += 2.0 * transfer.product_bytes(size, storage(level + 1).width());
                vectors.push([backend.vector32(len)?, backend.vector32(len)?]);
                let rounded = |transfer| -> Result<B::Matrix32> {
                    let mut rounded = backend.matrix32(transfer, storage(level + 1))?;
                    backend.round(transfer, 1.0, &mut rounded).map(|()| rounded)
                };
                let gathering = gathering.map(|halo| backend.route(halo).map(|route| (route, size))).transpose()?;
                levels.push(Level { smoother, restrict: rounded(restrict)?, prolong: rounded(prolong)?, gathering });
                Ok(())
            };
        for [restrict, prolong] in transfers {
            let pattern = prolong.pattern.clone();
            add_level([&backend.upload_matrix(restrict)?, &backend.upload_matrix(prolong)?], &pattern, None)?;
        }
        products
            .iter()
            .try_for_each(|own| add_level([&own.restrict, &own.prolong], &own.transfer, own.gathering.as_ref()))?;
        let (level, count) = (levels.len(), patterns[levels.len()].rows() * size);
        vectors.push([backend.vector32(count)?, backend.vector32(count)?]);
        let dense = backend.dense(matrix_at(level, assembled, &products))?;
        Ok(Self {
            levels,
            products,
            dense,
            vectors,
            scale,
            recording: layout.owned().ranks.is_alone().then(B::Recording::default),
            is_nearly_singular,
            is_packed: on_mesh == Storage::Packed,
            is_trusted: false,
            iterations_per_digit: None,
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

impl<B: Algebra> Preconditioner<B> for Multigrid<B> {
    fn refresh(&mut self, backend: &B, assembled: &[B::Matrix], work: &mut [B::Vector]) -> Result<()> {
        let estimate = !std::mem::replace(&mut self.is_trusted, true);
        if estimate {
            (self.iterations_per_digit, self.spent) = (None, 0);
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
    fn review(&mut self, outcome: SolveStats, tolerance: f64) {
        let iterations_per_digit = outcome.iterations as f64 / (-outcome.residual.log10()).max(0.1);
        self.spent += outcome.iterations;
        let is_slow = iterations_per_digit > 1.5 * *self.iterations_per_digit.get_or_insert(iterations_per_digit);
        if outcome.misses(tolerance) || (is_slow && (!self.is_nearly_singular || self.spent >= SETTLED)) {
            self.restart();
        }
    }

    fn restart(&mut self) {
        self.is_trusted = false;
    }

    fn has_rounded_matrix(&self) -> bool {
        self.is_packed && !self.levels.is_empty()
    }

    fn multiply(&mut self, backend: &B, x: &B::Vector, size: f64, y: &mut B::Vector) -> Result<()> {
        let [narrow, image] = &mut self.vectors[0];
        backend.narrow(x, self.scale / size, narrow)?;
        backend.spmv32(&self.levels[0].smoother.matrix, 1.0, narrow, Onto::Zero, image)?;
        backend.widen(image, size, y)
    }

    fn traffic(&self) -> Option<f64> {
        Some(self.bytes)
    }

    fn apply(&mut self, backend: &B, r: &B::Vector, size: f64, z: &mut B::Vector) -> Result<()> {
        backend.narrow(r, 1.0 / size, &mut self.vectors[0][0])?;
        let mut work = || cycle(backend, &mut self.levels, &self.dense, &mut self.vectors);
        match &mut self.recording {
            Some(recording) => backend.replay(recording, work)?,
            None => work()?,
        }
        backend.widen(&self.vectors[0][1], size / self.scale, z)
    }
}

fn cycle<B: Algebra>(
    backend: &B,
    levels: &mut [Level<B>],
    dense: &B::Dense,
    vectors: &mut [[B::Vector32; 2]],
) -> Result<()> {
    let ([b, x], coarse) = vectors.split_first_mut().expect("each level has vectors");
    let Some((level, below)) = levels.split_first_mut() else { return backend.solve_dense(dense, b, x) };
    let residual = level.smoother.before(backend, b, x)?;
    backend.spmv32(&level.restrict, 1.0, residual, Onto::Zero, &mut coarse[0][0])?;
    level.gathering.iter().try_for_each(|(route, size)| backend.exchange32(route, *size, &mut coarse[0][0]))?;
    cycle(backend, below, dense, coarse)?;
    level.smoother.after(backend, b, x, |x| backend.spmv32(&level.prolong, 1.0, &coarse[0][1], Onto::Itself, x))
}
