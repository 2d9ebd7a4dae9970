//! The part of a back end that integrates the cells.

use std::sync::Arc;

use super::algebra::{Algebra, Matrices};
use super::porous::Porous;
use crate::error::Result;
use crate::material::Material;
use crate::model::{Constraints, Domain, History, Makeup};

/// Everything that a run needs of the hardware.
pub trait Backend: Algebra + Porous {
    type Body<'a>: Body<Self>
    where
        Self: 'a;

    const NAME: &str;

    fn body<'a>(&'a self, domain: &'a Domain) -> Result<Self::Body<'a>>;

    /// Makes the history of ground that has no stress and has never yielded.
    fn history(&self, domain: &Domain) -> Result<History<Self::Vector>> {
        History::lengths(domain).try_map(|&len| self.vector(len))
    }
}

/// Which way [`Body::rotate`] goes between components along the axes and a node's own unknowns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Toward {
    Unknowns,
    Axes,
}

/// How much the ground of all ranks yielded in a commit.
#[derive(Clone, Copy, Default)]
pub struct Yielding {
    /// The points that yielded in the step.
    pub points: usize,
    /// The integral of sin φ ‖σ‖ times the equivalent plastic strain, which measures the work of friction in the increment.
    pub work: f64,
}

impl std::iter::Sum for Yielding {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self { points: sum.points + part.points, work: sum.work + part.work })
    }
}

/// The cells of a domain, on a back end. An `increment` is the displacement since the last commit, along the axes,
/// with its ghosts up to date. Forces and matrices are whole at the nodes that the rank owns.
/// Only `commit` changes history, so a line search or a cut step needs no rollback.
pub trait Body<B: Matrices> {
    /// Says which cells are there, of what materials, and how the nodes are held.
    fn configure(&mut self, active: &Arc<Makeup>, constraints: &Arc<Constraints>) -> Result<()>;
    /// Replaces the domain's materials by others of the same laws.
    fn set_materials(&mut self, materials: &[Material]) -> Result<()>;
    /// Changes the components of a nodal vector. Those that are held become zero. Any later field passes as it is.
    fn rotate(&self, x: &B::Vector, toward: Toward, y: &mut B::Vector) -> Result<()>;
    /// Sets force = ∫ Bᵀ σ. It is not a number where a return has failed, and zero in any later field.
    fn internal_force(
        &mut self,
        history: &History<B::Vector>,
        increment: &B::Vector,
        may_yield: bool,
        force: &mut B::Vector,
    ) -> Result<()>;
    /// Starts an iteration. If it `is_damped`, each assembly compares each point with the one before, and stiffens
    /// those whose stress was foretold badly. See `damped_tangent` in `kernels/law/point.cuh`.
    fn restart(&mut self, is_damped: bool) -> Result<()>;
    /// Assembles K = ∫ Bᵀ D B at the `increment` of the last `internal_force`, for the first of the domain's spaces.
    /// Rows that were elastic last time and still are stay as they stand, so pass the same matrices each time.
    /// The rows of nodes that a structure has are always made anew, and have the cells' part alone.
    fn assemble(
        &mut self,
        history: &History<B::Vector>,
        increment: &B::Vector,
        blend: f64,
        matrices: &mut [B::Matrix],
    ) -> Result<()>;
    /// Takes the history to the end of the increment. Absent ground forgets its own.
    /// If the increment `is_sequel` to the last, the history's record of the last step counts both as one.
    fn commit(&mut self, history: &mut History<B::Vector>, increment: &B::Vector, is_sequel: bool) -> Result<Yielding>;
}
