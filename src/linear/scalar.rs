//! Solves with a matrix that has one unknown at each node: directly if it is small, and otherwise by multigrid.

use std::sync::Arc;

use super::gathered::Gathered;
use super::gmres;
use super::multigrid::ScalarMultigrid;
use super::operator::SolveStats;
use super::settings::{Layout, Method, RESCUE_LIMITS, Settings};
use super::system::System;
use crate::backend::Algebra;
use crate::error::Result;
use crate::profile::{Phase, Profile};
use crate::sparse::Pattern;

const MAX_ITERATIONS: usize = 300;
/// The transfers of multigrid serve until this share of the nodes have become smooth, or ceased to be.
const CHANGED: f64 = 0.01;
/// They are also made again after a solve of more iterations than this.
const SLOW: usize = 30;

pub struct ScalarSolver<'a, B: Algebra> {
    backend: &'a B,
    profile: &'a Profile,
    layout: Layout,
    /// Its owner fills it in. The row and column of a held unknown have only a diagonal entry.
    pub matrix: B::Matrix,
    /// The diagonal at the last refresh, which is zero for a ghost.
    pub diagonal: Vec<f64>,
    is_direct: bool,
    direct: Gathered,
    multigrid: Option<ScalarMultigrid<B>>,
    /// The nodes that were smooth when it was built, if those were given.
    smooth: Option<Vec<bool>>,
    work: Vec<B::Vector>,
}

impl<'a, B: Algebra> ScalarSolver<'a, B> {
    /// The graph of the `pattern` lies in a space of `dim` dimensions.
    pub fn new(
        backend: &'a B,
        pattern: &Arc<Pattern>,
        dim: usize,
        settings: Settings,
        profile: &'a Profile,
    ) -> Result<Self> {
        let layout = Layout { dim, block: 1, patterns: vec![pattern.clone()] };
        Ok(Self {
            backend,
            profile,
            matrix: backend.matrix(pattern, 1)?,
            diagonal: Vec::new(),
            is_direct: settings.method == Method::Direct
                || (settings.is_free_to_choose() && layout.is_within(B::DIRECT_LIMITS)),
            direct: Gathered::default(),
            multigrid: None,
            smooth: None,
            work: Vec::new(),
            layout,
        })
    }

    /// Takes in the matrix's new values. Multigrid coarsens only the nodes that are `smooth`, if those are given.
    pub fn refresh(&mut self, symmetric: bool, smooth: Option<&[bool]>) -> Result<()> {
        let (backend, profile) = (self.backend, self.profile);
        profile.time(Phase::Preconditioner, 0.0, || backend.synchronize(), || self.set_up(symmetric, smooth))
    }

    fn set_up(&mut self, symmetric: bool, smooth: Option<&[bool]>) -> Result<()> {
        let matrix = self.backend.download_matrix(&self.matrix)?;
        self.diagonal = (0..self.layout.unknowns()).map(|row| matrix.diagonal::<1>(row)[0][0]).collect();
        let (owned, both) = (self.layout.owned(), self.smooth.as_deref().zip(smooth));
        let changed =
            both.map(|(old, new)| owned.ranks.count((0..owned.len).filter(|&row| old[row] != new[row]).count()));
        let is_alike = changed.is_some_and(|count| count as f64 <= CHANGED * matrix.pattern.whole_columns() as f64);
        if let Some(multigrid) = self.multigrid.as_mut().filter(|_| is_alike) {
            return multigrid.refresh(self.backend, &matrix, &self.matrix);
        }
        (self.multigrid, self.smooth) = (None, smooth.map(<[bool]>::to_vec));
        if self.is_direct {
            return self.direct.factor(&matrix, &vec![false; self.diagonal.len()], symmetric);
        }
        self.multigrid = Some(ScalarMultigrid::new(self.backend, &matrix, &self.matrix, smooth)?);
        Ok(())
    }

    /// Forgets all earlier matrices, so that what follows repeats exactly in a resumed run.
    pub fn restart(&mut self) {
        self.smooth = None;
    }

    /// Sets z to about A⁻¹ r.
    pub fn precondition(&mut self, r: &B::Vector, z: &mut B::Vector) -> Result<()> {
        match &mut self.multigrid {
            Some(multigrid) => multigrid.apply(self.backend, &self.matrix, r, z),
            None => self.backend.upload(&self.direct.solve(self.backend.download(r)?), z),
        }
    }

    /// Solves until the residual has fallen by `tolerance`. Each row counts as divided by the root of its diagonal,
    /// so that neither the largest entries nor the smallest decide alone.
    pub fn solve(&mut self, b: &[f64], tolerance: f64) -> Result<(Vec<f64>, SolveStats)> {
        let (backend, profile) = (self.backend, self.profile);
        profile.time(Phase::LinearSolve, 0.0, || backend.synchronize(), || self.iterate(b, tolerance))
    }

    fn iterate(&mut self, b: &[f64], tolerance: f64) -> Result<(Vec<f64>, SolveStats)> {
        let (backend, owned) = (self.backend, self.layout.owned());
        let Some(multigrid) = &mut self.multigrid else {
            let x = self.direct.solve(b.to_vec());
            let is_sound = owned.ranks.all(x.iter().all(|x| x.is_finite()));
            return Ok((x, SolveStats { iterations: 1, residual: if is_sound { 0.0 } else { f64::NAN } }));
        };
        let roots: Vec<f64> = self.diagonal.iter().map(|own| own.sqrt()).collect();
        let weights: Vec<f64> = roots.iter().map(|&root| if root > 0.0 { 1.0 / root } else { 0.0 }).collect();
        let scaled = backend.vector_from(&b.iter().zip(&weights).map(|(b, weight)| b * weight).collect::<Vec<_>>())?;
        let (roots, weights) = (backend.vector_from(&roots)?, backend.vector_from(&weights)?);
        let (mut x, mut image, mut plain) =
            (backend.vector(b.len())?, backend.vector(b.len())?, backend.vector(b.len())?);
        let mut product = |x: &B::Vector, y: &mut B::Vector| {
            backend.spmv(&self.matrix, x, &mut image).and_then(|()| backend.weigh(y, 0.0, &weights, &image, None))
        };
        let mut precondition = |r: &B::Vector, z: &mut B::Vector| {
            backend
                .weigh(&mut plain, 0.0, &roots, r, None)
                .and_then(|()| multigrid.apply(backend, &self.matrix, &plain, z))
        };
        let system =
            System::new(backend, (b.len(), owned), [&mut product, &mut precondition], tolerance, MAX_ITERATIONS);
        let outcome = gmres::run(system, &mut self.work, &scaled, &mut x)?;
        if outcome.iterations > SLOW {
            self.restart();
        }
        if outcome.misses(tolerance) && self.layout.is_within(RESCUE_LIMITS) {
            self.is_direct = true;
            self.set_up(false, None)?;
            self.is_direct = false;
            return self
                .iterate(b, tolerance)
                .map(|(x, own)| (x, SolveStats { iterations: outcome.iterations + 1, ..own }));
        }
        Ok((backend.download(&x)?, outcome))
    }
}
