//! Linear solvers, written once for both back ends.

mod bicgstab;
mod cg;
mod deflation;
mod direct;
mod gmres;
pub mod multigrid;
mod system;

use deflation::Deflation;
use direct::Direct;
use multigrid::Multigrid;
use system::{Jacobi, Preconditioner, System};

use crate::backend::Backend;
use crate::deck::{self, Linear, Spmv};
use crate::error::Result;
use crate::model::{Domain, Freedom};
use crate::profile::{Phase, Profile};

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// Applications of the preconditioner, or products where there is none.
    pub iterations: usize,
    /// Relative to the right-hand side.
    pub residual: f64,
}

impl Outcome {
    fn misses(self, tolerance: f64) -> bool {
        self.residual.is_nan() || self.residual > tolerance
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Direct,
    Iterative,
    /// Multigrid has done so badly in this step that the direct solve has taken over.
    Rescued,
}

pub struct Solver<'a, B: Backend> {
    backend: &'a B,
    domain: &'a Domain,
    profile: &'a Profile,
    settings: deck::Solver,
    /// The tangent and, for multigrid on a quadratic mesh, the tangent of the corners.
    pub matrices: Vec<B::Matrix>,
    direct: Direct,
    route: Route,
    preconditioner: Preconditioner<B>,
    /// Scratch that grows to what the method needs.
    work: Vec<B::Vector>,
    symmetric: bool,
    deflation: Deflation<B>,
}

/// The largest 2D and 3D models, in unknowns, on which multigrid may give way to a direct solve.
const RESCUE_LIMITS: [usize; 2] = [400_000, 40_000];

/// Naming a preconditioner or product asks for iteration.
fn is_free_to_choose(settings: &deck::Solver) -> bool {
    settings.linear == Linear::Auto && settings.preconditioner.is_none() && settings.spmv == Spmv::Blocked
}

fn is_within(domain: &Domain, limits: [usize; 2]) -> bool {
    domain.unknowns() <= limits[domain.dim() - 2]
}

/// Whether these settings mean a direct solve.
fn is_direct(settings: &deck::Solver, domain: &Domain, limits: [usize; 2]) -> bool {
    settings.linear == Linear::Direct || (is_free_to_choose(settings) && is_within(domain, limits))
}

fn has_multigrid(settings: &deck::Solver) -> bool {
    matches!(settings.preconditioner, None | Some(deck::Preconditioner::Multigrid))
}

/// Whether a solve with these settings may factor the matrix, from the start or as a rescue.
pub fn may_factor(settings: &deck::Solver, domain: &Domain) -> bool {
    settings.linear == Linear::Direct || (has_multigrid(settings) && is_within(domain, RESCUE_LIMITS))
}

fn method(linear: Linear, symmetric: bool, multigrid: bool) -> Linear {
    match linear {
        Linear::Auto | Linear::Cg if symmetric => Linear::Cg,
        // CG has no footing on an unsymmetric tangent.
        Linear::Auto | Linear::Cg if multigrid => Linear::Gmres,
        Linear::Auto | Linear::Cg => Linear::Bicgstab,
        chosen => chosen,
    }
}

/// The most vectors that iteration takes on a tangent that is `symmetric` or not: its scratch, and its deflation.
pub fn vectors(settings: &deck::Solver, symmetric: bool) -> [usize; 2] {
    match method(settings.linear, symmetric, has_multigrid(settings)) {
        Linear::Direct => [0, 0],
        Linear::Gmres => [gmres::VECTORS, 0],
        Linear::Bicgstab => [bicgstab::VECTORS, 0],
        _ => [cg::VECTORS, deflation::VECTORS],
    }
}

impl<'a, B: Backend> Solver<'a, B> {
    pub fn new(backend: &'a B, domain: &'a Domain, settings: deck::Solver, profile: &'a Profile) -> Result<Self> {
        let is_direct = is_direct(&settings, domain, B::DIRECT_LIMITS);
        let multigrid = !is_direct && has_multigrid(&settings);
        let spaces = if multigrid { &domain.spaces[..] } else { &domain.spaces[..1] };
        let matrices =
            spaces.iter().map(|space| backend.matrix(&space.pattern, domain.dim())).collect::<Result<_>>()?;
        let (preconditioner, deflation) = (Preconditioner::None, Deflation::new(domain.unknowns()));
        Ok(Self {
            backend,
            domain,
            profile,
            settings,
            matrices,
            direct: Direct::default(),
            route: if is_direct { Route::Direct } else { Route::Iterative },
            preconditioner,
            work: Vec::new(),
            symmetric: true,
            deflation,
        })
    }

    /// Builds the preconditioner for new supports or regions, or a new kind of stage. The matrices must be elastic.
    pub fn set_up(&mut self, freedom: &Freedom, near_collapse: bool) -> Result<()> {
        // The old one goes first, so that the two never take memory together.
        self.preconditioner = Preconditioner::None;
        let (backend, domain) = (self.backend, self.domain);
        if self.route == Route::Direct {
            return Ok(());
        }
        self.preconditioner = match self.settings.preconditioner.unwrap_or(deck::Preconditioner::Multigrid) {
            deck::Preconditioner::None => Preconditioner::None,
            deck::Preconditioner::Jacobi => Preconditioner::Jacobi(Jacobi::new(backend, domain, &self.matrices[0])?),
            deck::Preconditioner::Multigrid => {
                let multigrid = Multigrid::new(backend, domain, freedom, &self.matrices, near_collapse)?;
                Preconditioner::Multigrid(Box::new(multigrid))
            }
        };
        system::reserve(backend, &mut self.work, 4, domain.unknowns())
    }

    /// Takes in the matrices' new values.
    pub fn refresh(&mut self, symmetric: bool) -> Result<()> {
        self.symmetric = symmetric;
        let (backend, profile) = (self.backend, self.profile);
        let work = || {
            if self.route != Route::Iterative {
                return self.factor();
            }
            if self.settings.spmv == Spmv::Cusparse {
                backend.use_library_product(&mut self.matrices[0])?;
            }
            self.deflation.refresh(backend, &self.matrices[0])?;
            self.preconditioner.refresh(backend, &self.matrices, &mut self.work)
        };
        profile.time(Phase::Preconditioner, 0.0, || backend.synchronize(), work)
    }

    fn factor(&mut self) -> Result<()> {
        self.direct.factor(self.backend.download_matrix(&self.matrices[0])?.as_ref(), self.symmetric)
    }

    fn solve_directly(&mut self, b: &B::Vector, x: &mut B::Vector) -> Result<Outcome> {
        let solution = self.direct.solve(self.backend.download(b)?);
        self.backend.upload(&solution, x)?;
        Ok(Outcome { iterations: 1, residual: if solution.iter().all(|x| x.is_finite()) { 0.0 } else { f64::NAN } })
    }

    /// Starts a step. Nothing is carried over from the one before, so a resumed run repeats exactly.
    /// With `recycle`, CG is deflated by the step's earlier solutions.
    pub fn restart(&mut self, recycle: bool) {
        if self.route == Route::Rescued {
            self.route = Route::Iterative;
        }
        self.deflation.restart(recycle && self.route == Route::Iterative);
        if let Preconditioner::Multigrid(multigrid) = &mut self.preconditioner {
            multigrid.distrust();
        }
    }

    /// Offers a vector that later solutions may resemble.
    pub fn recycle(&mut self, vector: &B::Vector) -> Result<()> {
        self.deflation.add(self.backend, vector, None)
    }

    /// The name of the method for a tangent that is `symmetric` or not.
    pub fn describe(&self, symmetric: bool) -> String {
        let preconditioner = match self.settings.preconditioner {
            _ if self.route == Route::Direct => return "a sparse direct solve".into(),
            None | Some(deck::Preconditioner::Multigrid) => "multigrid",
            Some(deck::Preconditioner::Jacobi) => "Jacobi",
            Some(deck::Preconditioner::None) => "plain",
        };
        let method = match self.method(symmetric) {
            Linear::Bicgstab => "BiCGStab",
            Linear::Gmres => "GMRES",
            _ => "CG",
        };
        format!("{preconditioner} {method}")
    }

    fn method(&self, symmetric: bool) -> Linear {
        method(self.settings.linear, symmetric, matches!(self.preconditioner, Preconditioner::Multigrid(_)))
    }

    /// Solves from a zero start until the residual is `tolerance` times `b`, or gets as near as it can.
    pub fn solve(&mut self, b: &B::Vector, tolerance: f64, x: &mut B::Vector) -> Result<Outcome> {
        let (backend, profile) = (self.backend, self.profile);
        let work = || {
            if self.route != Route::Iterative {
                return self.solve_directly(b, x);
            }
            let outcome = self.iterate(b, tolerance, x)?;
            if !self.needs_rescue(outcome, tolerance) {
                return Ok(outcome);
            }
            self.route = Route::Rescued;
            self.factor()?;
            Ok(Outcome { iterations: outcome.iterations + 1, ..self.solve_directly(b, x)? })
        };
        profile.time(Phase::LinearSolve, 0.0, || backend.synchronize(), work)
    }

    fn iterate(&mut self, b: &B::Vector, tolerance: f64, x: &mut B::Vector) -> Result<Outcome> {
        let (backend, matrix, method) = (self.backend, &self.matrices[0], self.method(self.symmetric));
        backend.combine(x, 0.0, &[])?;
        let size = backend.norm(b)?;
        if size == 0.0 {
            return Ok(Outcome { iterations: 0, residual: 0.0 });
        }
        let (domain, profile, preconditioner) = (self.domain, self.profile, &mut self.preconditioner);
        let mut system = System { backend, domain, matrix, preconditioner, profile, size, tolerance, iterations: 0 };
        let residual = match method {
            Linear::Bicgstab => bicgstab::solve(&mut system, &mut self.work, b, x),
            Linear::Gmres => gmres::solve(&mut system, &mut self.work, b, x),
            _ => cg::solve(&mut system, &mut self.work, &self.deflation, b, x),
        }?;
        let outcome = Outcome { iterations: system.iterations, residual: residual / size };
        if method == Linear::Cg && outcome.iterations > 0 {
            self.deflation.add(backend, x, Some(matrix))?;
        }
        if let Preconditioner::Multigrid(multigrid) = &mut self.preconditioner {
            multigrid.review(outcome, tolerance);
        }
        Ok(outcome)
    }

    /// Multigrid gives way where it fails, and also where it is the dearer unless the deck asks for iteration.
    fn needs_rescue(&self, outcome: Outcome, tolerance: f64) -> bool {
        let is_dear = outcome.iterations >= B::DIRECT_COST && is_free_to_choose(&self.settings);
        matches!(self.preconditioner, Preconditioner::Multigrid(_))
            && is_within(self.domain, RESCUE_LIMITS)
            && (outcome.misses(tolerance) || is_dear)
    }
}

#[cfg(test)]
mod tests;
