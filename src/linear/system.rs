//! What a Krylov method sees: a product, a preconditioner, and when to stop.

use super::multigrid::Multigrid;
use crate::backend::{Backend, Onto, Storage};
use crate::error::Result;
use crate::model::Domain;
use crate::profile::{Phase, Profile};

/// Multigrid that needs more iterations than this has met a matrix that Newton's method should not trust.
const MULTIGRID_LIMIT: usize = 400;
const PLAIN_LIMIT: usize = 50_000;

pub enum Preconditioner<B: Backend> {
    None,
    Jacobi(Jacobi<B>),
    Multigrid(Box<Multigrid<B>>),
}

/// The inverses of the diagonal blocks.
pub struct Jacobi<B: Backend> {
    inverse: B::SingleMatrix,
    /// A typical diagonal entry, which brings the inverses within single precision.
    stiffness: f64,
    input: B::Single,
    output: B::Single,
}

impl<B: Backend> Jacobi<B> {
    pub fn new(backend: &B, domain: &Domain, matrix: &B::Matrix) -> Result<Self> {
        let (input, output) = (backend.single(domain.unknowns())?, backend.single(domain.unknowns())?);
        Ok(Self {
            inverse: backend.single_matrix(matrix, Storage::Diagonal)?,
            stiffness: domain.typical_stiffness(),
            input,
            output,
        })
    }
}

impl<B: Backend> Preconditioner<B> {
    pub fn refresh(&mut self, backend: &B, matrices: &[B::Matrix], work: &mut [B::Vector]) -> Result<()> {
        match self {
            Self::None => Ok(()),
            Self::Jacobi(jacobi) => backend.invert_diagonal(&matrices[0], jacobi.stiffness, &mut jacobi.inverse),
            Self::Multigrid(multigrid) => multigrid.refresh(backend, matrices, work),
        }
    }
}

pub fn reserve<B: Backend>(backend: &B, work: &mut Vec<B::Vector>, count: usize, len: usize) -> Result<()> {
    while work.len() < count {
        work.push(backend.vector(len)?);
    }
    Ok(())
}

pub struct System<'a, B: Backend> {
    pub backend: &'a B,
    pub domain: &'a Domain,
    pub matrix: &'a B::Matrix,
    pub preconditioner: &'a mut Preconditioner<B>,
    pub profile: &'a Profile,
    /// The norm of the right-hand side.
    pub size: f64,
    pub tolerance: f64,
    pub iterations: usize,
}

impl<B: Backend> System<'_, B> {
    pub fn reserve(&self, work: &mut Vec<B::Vector>, count: usize) -> Result<()> {
        reserve(self.backend, work, count, self.domain.unknowns())
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.preconditioner, Preconditioner::None)
    }

    /// Whether to stop at this norm of the residual.
    pub fn is_done(&self, residual: f64) -> bool {
        let limit =
            if matches!(self.preconditioner, Preconditioner::Multigrid(_)) { MULTIGRID_LIMIT } else { PLAIN_LIMIT };
        residual <= self.tolerance * self.size || !residual.is_finite() || self.iterations >= limit
    }

    pub fn multiply(&mut self, x: &B::Vector, y: &mut B::Vector) -> Result<()> {
        self.iterations += usize::from(self.is_plain());
        let (backend, bytes) = (self.backend, self.domain.spaces[0].pattern.product_bytes(self.domain.dim(), 8));
        self.profile.time(Phase::Product, bytes, || backend.synchronize(), || backend.multiply(self.matrix, x, y))
    }

    pub fn precondition(&mut self, r: &B::Vector, z: &mut B::Vector) -> Result<()> {
        self.iterations += usize::from(!self.is_plain());
        let (backend, size) = (self.backend, self.size);
        match self.preconditioner {
            Preconditioner::None => backend.copy(r, z),
            Preconditioner::Jacobi(jacobi) => {
                backend.narrow(r, 1.0 / size, &mut jacobi.input)?;
                backend.apply(&jacobi.inverse, 1.0, &jacobi.input, Onto::Zero, &mut jacobi.output)?;
                backend.widen(&jacobi.output, size / jacobi.stiffness, z)
            }
            Preconditioner::Multigrid(multigrid) => self.profile.time(
                Phase::Cycle,
                multigrid.bytes,
                || backend.synchronize(),
                || multigrid.apply(backend, r, size, z),
            ),
        }
    }
}
