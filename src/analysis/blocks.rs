//! The linear system of a step that has more to it than the tangent K: pore pressure, or rigid plates.
//!
//! ```text
//! ⎡ K   -Q ⎤ ⎡ u ⎤
//! ⎣ Qᵀ   C ⎦ ⎣ p ⎦
//! ```
//!
//! The preconditioner is the upper triangle, with one cycle for K and one for the fixed-stress form of the Schur
//! complement. Its pace depends neither on the mesh nor on the step (White and Borja, 2011).

use super::coupling::Coupling;
use super::ties::Ties;
use crate::backend::{Backend, Body, Toward};
use crate::error::Result;
use crate::linear::{Blocks, Operator, SolveStats, Solver};
use crate::model::Domain;

/// The vectors that such a system works in. They are made when first needed.
pub struct Workspace<B: Backend> {
    /// These scratch vectors have the displacement alone.
    short: [B::Vector; 3],
    right_side: B::Vector,
    /// One at the unknowns that this rank owns, and zero at ghosts.
    owned: B::Vector,
}

impl<B: Backend> Workspace<B> {
    pub fn new(backend: &B, domain: &Domain) -> Result<Self> {
        let (moving, mut owned) = (domain.dofs.displacement().dofs.len(), vec![1.0; domain.unknowns()]);
        owned[domain.owned().len..moving].fill(0.0);
        let short = || backend.vector(moving);
        Ok(Self {
            short: [short()?, short()?, short()?],
            right_side: backend.vector(owned.len())?,
            owned: backend.vector_from(&owned)?,
        })
    }

    /// Returns the displacement of a vector of all unknowns.
    pub fn displacement(&mut self, backend: &B, domain: &Domain, vector: &B::Vector) -> Result<&mut B::Vector> {
        backend.copy_part(vector, domain.dofs.displacement().dofs.clone(), &mut self.short[0], 0)?;
        Ok(&mut self.short[0])
    }
}

pub struct BlockSystem<'s, 'a, B: Backend + 'a> {
    pub backend: &'s B,
    pub domain: &'s Domain,
    pub body: &'s B::Body<'a>,
    pub route: Option<&'s B::Route>,
    /// This is there if the pressure is an unknown.
    pub coupling: Option<&'s mut Coupling<'a, B>>,
    pub ties: Option<&'s mut Ties<B>>,
}

struct Working<'w, 's, 'a, B: Backend>(BlockSystem<'s, 'a, B>, &'w mut [B::Vector; 3]);

impl<B: Backend> BlockSystem<'_, '_, B> {
    /// Solves for vectors of all unknowns, as [`Solver::solve`] does.
    pub fn solve(
        mut self,
        solver: &mut Solver<B>,
        work: &mut Workspace<B>,
        b: &B::Vector,
        tolerance: f64,
        x: &mut B::Vector,
    ) -> Result<SolveStats> {
        let (backend, moving) = (self.backend, self.domain.dofs.displacement().dofs.clone());
        let Workspace { short, right_side, owned } = work;
        backend.copy_part(b, moving.clone(), &mut short[0], 0)?;
        if self.coupling.is_none() && self.ties.is_none() {
            let [forces, movement, _] = short;
            let outcome = solver.solve(forces, tolerance, movement)?;
            backend.zero(x)?;
            return backend.copy_part(movement, moving, x, 0).map(|()| outcome);
        }
        self.ties.iter_mut().try_for_each(|ties| ties.project(backend, &mut short[0]))?;
        backend.copy(b, x)?;
        backend.copy_part(&short[0], moving, x, 0)?;
        backend.weigh(right_side, 0.0, owned, x, None)?;
        solver.solve_blocks(&mut Working(self, short), right_side, tolerance, x)
    }
}

impl<B: Backend> Blocks<B> for Working<'_, '_, '_, B> {
    fn len(&self) -> usize {
        self.0.domain.unknowns()
    }

    fn multiply(&mut self, matrix: &B::Matrix, x: &B::Vector, y: &mut B::Vector) -> Result<()> {
        let (BlockSystem { backend, domain, body, route, coupling, ties }, [movement, forces, turned]) =
            (&mut self.0, &mut *self.1);
        let moving = domain.dofs.displacement().dofs.clone();
        backend.copy_part(x, moving.clone(), movement, 0)?;
        backend.spmv(ties.as_ref().map_or(matrix, |ties| &ties.matrices[0]), movement, forces)?;
        if let Some(coupling) = coupling {
            body.rotate(coupling.push(x)?, Toward::Unknowns, turned)?;
            backend.axpby(forces, 1.0, &[(-1.0, turned)])?;
            body.rotate(movement, Toward::Axes, turned)?;
            route.iter().try_for_each(|route| backend.exchange(route, domain.dim(), turned))?;
            coupling.multiply(turned, x, y)?;
        } else {
            backend.zero(y)?;
        }
        ties.iter_mut().try_for_each(|ties| ties.project(backend, forces))?;
        backend.copy_part(forces, moving, y, 0)
    }

    fn precondition(&mut self, first: &mut dyn Operator<B>, r: &B::Vector, z: &mut B::Vector) -> Result<()> {
        let (BlockSystem { backend, domain, body, coupling, ties, .. }, [movement, forces, turned]) =
            (&mut self.0, &mut *self.1);
        let moving = domain.dofs.displacement().dofs.clone();
        backend.copy_part(r, moving.clone(), forces, 0)?;
        if let Some(coupling) = coupling {
            coupling.precondition(r, z)?;
            body.rotate(coupling.push(z)?, Toward::Unknowns, turned)?;
            backend.axpby(forces, 1.0, &[(1.0, turned)])?;
        } else {
            backend.zero(z)?;
        }
        let on_plates = ties.as_mut().map(|ties| ties.split(backend, forces)).transpose()?;
        first.apply(forces, movement)?;
        ties.iter().zip(on_plates).try_for_each(|(ties, forces)| ties.respond(backend, &forces, movement))?;
        backend.copy_part(movement, moving, z, 0)
    }
}
