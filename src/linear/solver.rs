//! Solves with a matrix whose values change: by iteration, directly, or by the one after the other.

use std::cell::RefCell;

use super::deflation::Deflation;
use super::gathered::Gathered;
use super::jacobi::Jacobi;
use super::multigrid::{Hierarchy, Multigrid};
use super::operator::{Blocks, Operator, Preconditioner, SolveStats};
use super::settings::{Layout, Method, Preconditioning, RESCUE_LIMITS, Settings};
use super::system::{self, System};
use super::{bicgstab, cg, gmres};
use crate::backend::Algebra;
use crate::error::Result;
use crate::profile::{Phase, Profile};
use crate::ranks::Owned;

/// Multigrid that needs more iterations than this has met a matrix that Newton's method should not trust.
const MULTIGRID_LIMIT: usize = 400;
/// An unsymmetric tangent is stiffened after a hard solve, so a longer one is wasted.
const UNSYMMETRIC_LIMIT: usize = 100;
const PLAIN_LIMIT: usize = 50_000;
/// A system of blocks takes this many times the iterations of its first alone.
const BLOCK_COST: usize = 3;

/// A solve to this tolerance or a looser one may multiply by the preconditioner's rounded matrix.
const LOOSE: f64 = 1e-2;
/// A solve of more iterations than this is checked even if an earlier one was.
const LONG: usize = 20;
/// It is also checked if the right-hand side is above this share of the least so far, since a solve may have been harmed.
const PROGRESS: f64 = 0.3;
/// A solve that leaves more than this share of its residual has got nowhere.
const NOWHERE: f64 = 0.3;
/// After a solve with the rounded matrix, the true residual may do this share of the right-hand side's work on the solution.
const STRAY_WORK: f64 = 0.25;

/// What is known, since the last restart, of solves that multiply by the rounded matrix.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rounding {
    Untried,
    Harmless,
    Harmful,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Direct,
    Iterative,
    /// Multigrid has done so badly since the last restart that the direct solve has taken over.
    Rescued,
}

pub struct Solver<'a, B: Algebra> {
    backend: &'a B,
    profile: &'a Profile,
    settings: Settings,
    layout: Layout,
    /// The matrix and, for multigrid, the coarser ones of the layout. Their owner fills them in.
    pub matrices: Vec<B::Matrix>,
    /// Whether each unknown is held. Its row and column are zero, and every solve leaves it at zero.
    is_held: Vec<bool>,
    direct: Gathered,
    mode: Mode,
    /// The iterations of the solves that have missed their tolerance since the last restart.
    wasted: usize,
    rounding: Rounding,
    /// The least norm of a right-hand side since the last restart.
    least_size: f64,
    preconditioner: Option<Box<dyn Preconditioner<B> + 'a>>,
    /// Scratch that grows to what the method needs.
    work: Vec<B::Vector>,
    /// The same for a system of blocks, whose vectors are longer.
    block_work: Vec<B::Vector>,
    symmetric: bool,
    deflation: Deflation<B>,
}

impl<'a, B: Algebra> Solver<'a, B> {
    pub fn new(backend: &'a B, layout: Layout, settings: Settings, profile: &'a Profile) -> Result<Self> {
        let is_direct =
            settings.method == Method::Direct || (settings.is_free_to_choose() && layout.is_within(B::DIRECT_LIMITS));
        let patterns =
            if !is_direct && settings.has_multigrid() { &layout.patterns[..] } else { &layout.patterns[..1] };
        Ok(Self {
            backend,
            profile,
            settings,
            matrices: patterns.iter().map(|pattern| backend.matrix(pattern, layout.block)).collect::<Result<_>>()?,
            is_held: Vec::new(),
            direct: Gathered::default(),
            mode: if is_direct { Mode::Direct } else { Mode::Iterative },
            wasted: 0,
            rounding: Rounding::Untried,
            least_size: f64::INFINITY,
            preconditioner: None,
            work: Vec::new(),
            block_work: Vec::new(),
            symmetric: true,
            deflation: Deflation::new(layout.unknowns(), layout.owned()),
            layout,
        })
    }

    /// Builds the preconditioner for a new set of held unknowns, from matrices that are positive definite on the rest.
    /// `scale` is a typical diagonal entry. The `hierarchy` is made only if multigrid needs it.
    pub fn set_up<'h>(
        &mut self,
        is_held: &[bool],
        scale: f64,
        hierarchy: impl FnOnce() -> Hierarchy<'h>,
    ) -> Result<()> {
        // The old one goes first, so that the two never take memory together.
        (self.preconditioner, self.is_held) = (None, is_held.to_vec());
        let (backend, len) = (self.backend, self.layout.unknowns());
        if self.mode == Mode::Direct {
            return Ok(());
        }
        self.preconditioner = match self.settings.preconditioning.unwrap_or(Preconditioning::Multigrid) {
            Preconditioning::None => None,
            Preconditioning::Jacobi => Some(Box::new(Jacobi::new(backend, &self.matrices[0], len, scale)?)),
            Preconditioning::Multigrid => {
                Some(Box::new(Multigrid::new(backend, &self.layout, &self.matrices, hierarchy(), scale)?))
            }
        };
        system::reserve(backend, &mut self.work, 4, len)
    }

    /// Takes in the matrices' new values.
    pub fn refresh(&mut self, symmetric: bool) -> Result<()> {
        self.symmetric = symmetric;
        let (backend, profile) = (self.backend, self.profile);
        let work = || {
            if self.mode != Mode::Iterative {
                return self.factor();
            }
            if self.settings.library_product {
                backend.use_library_product(&mut self.matrices[0])?;
            }
            self.deflation.refresh(backend, &mut |x: &_, y: &mut _| backend.spmv(&self.matrices[0], x, y))?;
            self.preconditioner.iter_mut().try_for_each(|own| own.refresh(backend, &self.matrices, &mut self.work))
        };
        profile.time(Phase::Preconditioner, 0.0, || backend.synchronize(), work)
    }

    fn factor(&mut self) -> Result<()> {
        self.direct.factor(self.backend.download_matrix(&self.matrices[0])?.as_ref(), &self.is_held, self.symmetric)
    }

    fn solve_directly(&mut self, b: &B::Vector, x: &mut B::Vector) -> Result<SolveStats> {
        let solution = self.direct.solve(self.backend.download(b)?);
        self.backend.upload(&solution, x)?;
        let is_sound = self.layout.owned().ranks.all(solution.iter().all(|x| x.is_finite()));
        Ok(SolveStats { iterations: 1, residual: if is_sound { 0.0 } else { f64::NAN } })
    }

    /// Forgets all earlier solves, so that what follows repeats exactly in a resumed run.
    /// With `recycle`, CG is deflated by the solutions that are found from here on.
    pub fn restart(&mut self, recycle: bool) {
        if self.mode == Mode::Rescued {
            self.mode = Mode::Iterative;
        }
        (self.wasted, self.rounding, self.least_size) = (0, Rounding::Untried, f64::INFINITY);
        self.deflation.restart(recycle && self.mode == Mode::Iterative);
        self.expect_change();
    }

    /// Says whether multigrid is in use, whose pace depends on how much the matrix's stiffness varies.
    pub fn is_multigrid(&self) -> bool {
        self.mode == Mode::Iterative && self.settings.has_multigrid()
    }

    /// Says that the next matrix will be unlike the last, so that nothing of the preconditioner may stand.
    pub fn expect_change(&mut self) {
        self.preconditioner.iter_mut().for_each(|own| own.restart());
    }

    /// Offers a vector that later solutions may resemble.
    pub fn recycle(&mut self, vector: &B::Vector) -> Result<()> {
        self.deflation.add(self.backend, vector, None)
    }

    /// Names the method for a matrix that is `symmetric` or not.
    pub fn describe(&self, symmetric: bool) -> String {
        let preconditioner = match self.settings.preconditioning {
            _ if self.mode == Mode::Direct => return "a sparse direct solve".into(),
            None | Some(Preconditioning::Multigrid) => "multigrid",
            Some(Preconditioning::Jacobi) => "Jacobi",
            Some(Preconditioning::None) => "plain",
        };
        let method = match self.settings.method_for(symmetric) {
            Method::Bicgstab => "BiCGStab",
            Method::Gmres => "GMRES",
            _ => "CG",
        };
        format!("{preconditioner} {method}")
    }

    /// Solves from a zero start until the residual is `tolerance` times `b`, or gets as near as it can.
    pub fn solve(&mut self, b: &B::Vector, tolerance: f64, x: &mut B::Vector) -> Result<SolveStats> {
        let (backend, profile) = (self.backend, self.profile);
        let work = || {
            if self.mode != Mode::Iterative {
                return self.solve_directly(b, x);
            }
            let outcome = self.iterate_cheaply(b, tolerance, x)?;
            self.wasted += if outcome.misses(tolerance) { outcome.iterations } else { 0 };
            if !self.needs_rescue(outcome, tolerance) {
                return Ok(outcome);
            }
            self.mode = Mode::Rescued;
            self.factor()?;
            Ok(SolveStats { iterations: outcome.iterations + 1, ..self.solve_directly(b, x)? })
        };
        profile.time(Phase::LinearSolve, 0.0, || backend.synchronize(), work)
    }

    /// Solves a system of blocks by GMRES, as `solve` does the matrix alone.
    pub fn solve_blocks(
        &mut self,
        blocks: &mut dyn Blocks<B>,
        b: &B::Vector,
        tolerance: f64,
        x: &mut B::Vector,
    ) -> Result<SolveStats> {
        let (backend, profile) = (self.backend, self.profile);
        let work = || {
            let outcome = self.iterate_blocks(blocks, b, tolerance, x)?;
            let own = SolveStats { iterations: outcome.iterations / BLOCK_COST, ..outcome };
            self.wasted += if outcome.misses(tolerance) { own.iterations } else { 0 };
            if self.mode != Mode::Iterative || !self.needs_rescue(own, tolerance) {
                return Ok(outcome);
            }
            self.mode = Mode::Rescued;
            self.factor()?;
            let again = self.iterate_blocks(blocks, b, tolerance, x)?;
            Ok(SolveStats { iterations: outcome.iterations + again.iterations, ..again })
        };
        profile.time(Phase::LinearSolve, 0.0, || backend.synchronize(), work)
    }

    fn iterate_blocks(
        &mut self,
        blocks: &mut dyn Blocks<B>,
        b: &B::Vector,
        tolerance: f64,
        x: &mut B::Vector,
    ) -> Result<SolveStats> {
        let (backend, is_iterative, len) = (self.backend, self.mode == Mode::Iterative, blocks.len());
        let (blocks, owned) = (RefCell::new(blocks), Owned { len, ranks: self.layout.owned().ranks });
        let mut first = |r: &B::Vector, z: &mut B::Vector| match &mut self.preconditioner {
            _ if !is_iterative => backend.upload(&self.direct.solve(backend.download(r)?), z),
            Some(own) => own.apply(backend, r, 1.0, z),
            None => backend.copy(r, z),
        };
        let mut product = |x: &_, y: &mut _| blocks.borrow_mut().multiply(&self.matrices[0], x, y);
        let mut precondition = |r: &_, z: &mut _| blocks.borrow_mut().precondition(&mut first, r, z);
        let limit =
            if is_iterative && !self.settings.has_multigrid() { PLAIN_LIMIT } else { BLOCK_COST * UNSYMMETRIC_LIMIT };
        let system = System::new(backend, (len, owned), [&mut product, &mut precondition], tolerance, limit);
        let outcome = gmres::run(system, &mut self.block_work, b, x)?;
        self.preconditioner.iter_mut().for_each(|own| own.review(outcome, tolerance));
        Ok(outcome)
    }

    /// Iterates with the rounded matrix where that serves. A stiff body that turns in soft ground can make it useless,
    /// so the true residual is checked.
    fn iterate_cheaply(&mut self, b: &B::Vector, tolerance: f64, x: &mut B::Vector) -> Result<SolveStats> {
        let has_rounded = self.preconditioner.as_ref().is_some_and(|own| own.has_rounded_matrix());
        let is_rounded =
            has_rounded && tolerance >= LOOSE && self.rounding != Rounding::Harmful && !self.settings.library_product;
        let (backend, owned) = (self.backend, self.layout.owned());
        let size = backend.norm(b, owned)?;
        let has_progressed = size < PROGRESS * self.least_size;
        self.least_size = self.least_size.min(size);
        let outcome = self.iterate((b, size), tolerance, is_rounded, x)?;
        let is_ordinary = has_progressed && outcome.iterations <= LONG && !outcome.misses(tolerance);
        if !is_rounded || (self.rounding == Rounding::Harmless && is_ordinary) {
            return Ok(outcome);
        }
        let residual = &mut self.work[0];
        backend.spmv(&self.matrices[0], x, residual)?;
        backend.axpby(residual, -1.0, &[(1.0, b)])?;
        // A soft mode leaves little residual however wrong it is, but CG's residual should also do no work on its solution.
        let is_balanced = self.settings.method_for(self.symmetric) != Method::Cg || {
            let works = backend.dots(&[&*residual, b], x, owned)?;
            works[0].abs() <= STRAY_WORK * works[1]
        };
        // A solve that got nowhere may have broken down because the rounded matrix is not definite.
        let reached = tolerance.max(outcome.residual.min(NOWHERE));
        if is_balanced && backend.norm(residual, owned)? <= 1.5 * reached * size {
            self.rounding = Rounding::Harmless;
            return Ok(outcome);
        }
        self.rounding = Rounding::Harmful;
        let exact = self.iterate((b, size), tolerance, false, x)?;
        Ok(SolveStats { iterations: outcome.iterations + exact.iterations, ..exact })
    }

    /// Runs the Krylov method from a zero start. `size` is the norm of `b`.
    fn iterate(
        &mut self,
        (b, size): (&B::Vector, f64),
        tolerance: f64,
        is_rounded: bool,
        x: &mut B::Vector,
    ) -> Result<SolveStats> {
        let (backend, profile, matrix) = (self.backend, self.profile, &self.matrices[0]);
        let owned = self.layout.owned();
        backend.zero(x)?;
        if size == 0.0 {
            return Ok(SolveStats { iterations: 0, residual: 0.0 });
        }
        let (wait, bytes) = (|| backend.synchronize(), self.layout.patterns[0].product_bytes(self.layout.block, 8));
        let preconditioner = self.preconditioner.as_mut().map(RefCell::new);
        let mut product = |x: &_, y: &mut _| match preconditioner.as_ref().filter(|_| is_rounded) {
            Some(own) => {
                let bytes = self.layout.patterns[0].product_bytes(self.layout.block, 2);
                profile.time(Phase::Product, bytes, wait, || own.borrow_mut().multiply(backend, x, size, y))
            }
            None => profile.time(Phase::Product, bytes, wait, || backend.spmv(matrix, x, y)),
        };
        let mut precondition = preconditioner.as_ref().map(|own| {
            move |r: &_, z: &mut _| {
                let own = &mut own.borrow_mut();
                match own.traffic() {
                    Some(bytes) => profile.time(Phase::Cycle, bytes, wait, || own.apply(backend, r, size, z)),
                    None => own.apply(backend, r, size, z),
                }
            }
        });
        let mut system = System {
            backend,
            len: self.layout.unknowns(),
            owned,
            operator: &mut product,
            preconditioner: precondition.as_mut().map(|own| own as &mut dyn Operator<B>),
            size,
            tolerance,
            iterations: 0,
            max_iterations: match (self.settings.has_multigrid(), self.symmetric) {
                (true, true) => MULTIGRID_LIMIT,
                (true, false) => UNSYMMETRIC_LIMIT,
                (false, _) => PLAIN_LIMIT,
            },
        };
        let method = self.settings.method_for(self.symmetric);
        let residual = match method {
            Method::Bicgstab => bicgstab::solve(&mut system, &mut self.work, b, x),
            Method::Gmres => gmres::solve(&mut system, &mut self.work, b, x),
            _ => cg::solve(&mut system, &mut self.work, &self.deflation, b, x),
        }?;
        let outcome = SolveStats { iterations: system.iterations, residual: residual / size };
        if method == Method::Cg && outcome.iterations > 0 {
            self.deflation.add(backend, x, Some(&mut product))?;
        }
        self.preconditioner.iter_mut().for_each(|own| own.review(outcome, tolerance));
        Ok(outcome)
    }

    /// Multigrid gives way where it fails, and also where it is the dearer unless the settings ask for iteration.
    fn needs_rescue(&self, outcome: SolveStats, tolerance: f64) -> bool {
        let cost = B::direct_cost(self.layout.dim, self.layout.whole_unknowns());
        let has_failed = outcome.misses(tolerance) && (self.wasted >= cost || !outcome.residual.is_finite());
        let is_dear = outcome.iterations >= cost && self.settings.is_free_to_choose();
        self.settings.has_multigrid() && self.layout.is_within(RESCUE_LIMITS) && (has_failed || is_dear)
    }
}
