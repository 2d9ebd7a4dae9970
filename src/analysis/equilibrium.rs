//! The nonlinear problem of one step: find the increment at which the internal forces balance the load.

use super::closure::{self, Closure};
use super::criterion::Criterion;
use super::linear_system;
use super::newton::{Convergence, Direction, Problem, Watch};
use super::solution::Solution;
use super::stiffening::Stiffening;
use super::tributary::Tributary;
use crate::backend::{Backend, Body, Toward};
use crate::error::Result;
use crate::linear::{Outcome, Solver};
use crate::material::{Material, plastic_width};
use crate::model::{Domain, Model, Stage};
use crate::profile::{Phase, Profile};
use crate::tensor::components;

/// A vector is either along the axes, or on the unknowns: in each node's own directions, and zero where it is held.
pub struct Equilibrium<'a, B: Backend> {
    pub backend: &'a B,
    pub domain: &'a Domain,
    profile: &'a Profile,
    pub body: B::Body<'a>,
    pub solver: Solver<'a, B>,
    pub criterion: Criterion<'a, B>,
    /// The state that the step starts from.
    pub solution: Solution<'a, B>,
    pub closure: Closure<B>,
    /// The materials as the stage has them.
    pub materials: Vec<Material>,
    symmetric: bool,
    /// Whether points are damped one by one from the start, as a refined mesh needs. Otherwise a convex problem waits for a slow step.
    may_damp: bool,
    /// Whether the attempt under way is a quick one, which is never damped.
    pub is_quick: bool,
    stiffening: Stiffening,
    /// The iterate: the displacement in the step so far, along the axes.
    pub increment: B::Vector,
    /// This brings its ghosts up to date, if there are other ranks.
    route: Option<B::Route>,
    /// The external force, along the axes.
    pub load: B::Vector,
    /// The load less the internal force, along the axes. Where a node is held, it is minus the reaction.
    pub imbalance: B::Vector,
    /// The imbalance on the unknowns.
    pub residual: B::Vector,
    /// A correction to the unknowns. Between steps it is scratch.
    pub direction: B::Vector,
    /// The iterations since these were last taken.
    pub iterations: Iterations,
}

#[derive(Clone, Copy, Default)]
pub struct Iterations {
    pub newton: usize,
    pub linear: usize,
}

impl<'a, B: Backend> Equilibrium<'a, B> {
    pub fn new(backend: &'a B, model: &'a Model, profile: &'a Profile) -> Result<Self> {
        let (domain, settings) = (&model.domain, &model.deck.solver);
        let vector = || backend.vector(domain.unknowns());
        Ok(Self {
            backend,
            domain,
            profile,
            body: backend.body(domain)?,
            solver: Solver::new(backend, linear_system::layout(domain), linear_system::settings(settings), profile)?,
            criterion: Criterion::new(
                backend,
                domain.dofs.displacement(),
                &domain.mesh,
                &Tributary::new(domain),
                settings.tolerance,
            )?,
            solution: Solution::new(backend, domain)?,
            closure: Closure::new(),
            materials: Vec::new(),
            symmetric: true,
            may_damp: model.deck.mesh.accuracy.is_some(),
            is_quick: false,
            stiffening: Stiffening::default(),
            increment: vector()?,
            route: domain.mesh.part.as_ref().map(|part| backend.route(&part.halo)).transpose()?,
            load: vector()?,
            imbalance: vector()?,
            residual: vector()?,
            direction: vector()?,
            iterations: Iterations::default(),
        })
    }

    /// Sets the body and the solver up for a stage's regions, supports and kind.
    pub fn configure(&mut self, stage: &Stage) -> Result<()> {
        // Rows of elastic ground are assembled only here, so the stage's elasticity comes first.
        let materials = self.domain.materials.iter().map(|own| own.compressible(stage.is_compressible));
        self.set_materials(&materials.collect::<Vec<_>>())?;
        let history = &self.solution.history;
        self.body.configure(&stage.active, &stage.constraints)?;
        self.backend.zero(&mut self.increment)?;
        self.body.internal_force(history, &self.increment, false, &mut self.imbalance)?;
        self.body.assemble(history, &self.increment, 0.0, &mut self.solver.matrices)?;
        linear_system::set_up(&mut self.solver, self.domain, &stage.constraints, stage.spec.seeks_collapse())
    }

    pub fn set_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.materials = materials.to_vec();
        self.use_materials(materials)
    }

    /// Gives the body other materials, and keeps the stage's own.
    pub fn use_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.symmetric = materials.iter().all(|material| material.traits.has_symmetric_tangent);
        self.body.set_materials(materials)
    }

    /// Forgets all earlier iterations, before an attempt at a step. The linear solver may `recycle` its solutions in it.
    pub fn restart(&mut self, recycle: bool) -> Result<()> {
        self.closure.restart();
        self.forget_iterations(recycle)
    }

    /// Does the same, and keeps the closure that is under way.
    pub fn forget_iterations(&mut self, recycle: bool) -> Result<()> {
        self.stiffening = Stiffening::default();
        self.solver.restart(recycle);
        self.body.restart(self.is_damped())
    }

    /// Finds the residual at the increment, and returns its dot product with the direction.
    pub fn find_residual(&mut self, may_yield: bool) -> Result<f64> {
        let backend = self.backend;
        let work = || {
            self.route.iter().try_for_each(|route| backend.exchange(route, self.domain.dim(), &mut self.increment))?;
            let history = self.closure.history().unwrap_or(&self.solution.history);
            self.body.internal_force(history, &self.increment, may_yield, &mut self.imbalance)?;
            backend.axpby(&mut self.imbalance, -1.0, &[(1.0, &self.load)])?;
            self.body.rotate(&self.imbalance, Toward::Unknowns, &mut self.residual)?;
            self.criterion.measure(&self.residual, &self.imbalance, &self.direction)
        };
        self.profile.time(Phase::StressUpdate, stress_update_bytes(self.domain), || backend.synchronize(), work)
    }

    /// Assembles the tangent at the last residual, and makes the solver ready for it.
    fn linearise(&mut self, blend: f64, symmetric: bool) -> Result<()> {
        let backend = self.backend;
        let history = self.closure.history().unwrap_or(&self.solution.history);
        let work = || self.body.assemble(history, &self.increment, blend, &mut self.solver.matrices);
        self.profile.time(Phase::Assembly, assembly_bytes(self.domain), || backend.synchronize(), work)?;
        self.solver.refresh(symmetric)
    }

    /// Finds the residual as if nothing yielded, and makes the solver ready for the elastic stiffness.
    pub fn linearise_elastically(&mut self) -> Result<()> {
        self.find_residual(false)?;
        self.linearise(0.0, true)?;
        self.solver.expect_change();
        Ok(())
    }

    /// Solves with the last tangent for the direction that removes the residual.
    pub fn solve_for_direction(&mut self, tolerance: f64) -> Result<Outcome> {
        let outcome = self.solver.solve(&self.residual, tolerance, &mut self.direction)?;
        self.iterations.newton += 1;
        self.iterations.linear += outcome.iterations;
        Ok(outcome)
    }

    /// Solves with the last tangent for the response to some other `forces` on the unknowns.
    pub fn respond(&mut self, forces: &B::Vector, tolerance: f64, response: &mut B::Vector) -> Result<()> {
        self.iterations.linear += self.solver.solve(forces, tolerance, response)?.iterations;
        Ok(())
    }

    /// Makes the increment part of the solution, and returns how many points yielded. Nothing else changes history.
    /// The increment must be that of the last residual, or zero, so that its ghosts are right.
    pub fn commit(&mut self) -> Result<usize> {
        let solution = &mut self.solution;
        self.backend.axpby(&mut solution.displacement, 1.0, &[(1.0, &self.increment)])?;
        self.backend.copy(&self.increment, &mut solution.last_increment)?;
        self.closure.commit(&mut self.body, &mut solution.history, &self.increment)
    }
}

impl<B: Backend> Problem for Equilibrium<'_, B> {
    fn evaluate(&mut self) -> Result<f64> {
        self.find_residual(true)
    }

    fn residual_norm(&self) -> f64 {
        self.criterion.norms.residual
    }

    fn relative_residual(&self) -> f64 {
        self.criterion.relative_residual()
    }

    fn tolerance(&self) -> f64 {
        self.criterion.tolerance
    }

    fn is_symmetric(&self) -> bool {
        self.symmetric
    }

    fn is_quick(&self) -> bool {
        self.is_quick
    }

    fn is_damped(&self) -> bool {
        !self.is_quick
            && self.closure.history().is_none()
            && (self.may_damp || !self.symmetric || self.closure.account.has_been_slow())
    }

    fn close(&mut self, iterations: usize, watch: Watch) -> Result<Option<Convergence>> {
        closure::attempt(self, iterations, watch)
    }

    fn find_direction(&mut self, blend: f64, tolerance: f64) -> Result<Direction> {
        let blend = if self.solver.is_multigrid() { blend.max(self.stiffening.least_blend) } else { blend };
        self.linearise(blend, self.symmetric)?;
        let outcome = self.solve_for_direction(tolerance)?;
        if self.solver.is_multigrid() && self.stiffening.update(blend, tolerance, outcome) {
            return self.find_direction(blend, tolerance);
        }
        Ok(if outcome.residual.is_finite() { Direction::Found } else { Direction::None })
    }

    fn slope(&self) -> Result<f64> {
        self.backend.dot(&self.residual, &self.direction, self.domain.owned())
    }

    /// This outdates the imbalance, so that serves as scratch.
    fn advance(&mut self, length: f64) -> Result<()> {
        self.body.rotate(&self.direction, Toward::Axes, &mut self.imbalance)?;
        self.backend.axpby(&mut self.increment, 1.0, &[(length, &self.imbalance)])
    }
}

/// Returns the least traffic of a residual. Stress, coordinates, displacement and connectivity are read,
/// and cell forces written and read.
pub fn stress_update_bytes(domain: &Domain) -> f64 {
    let listed = domain.mesh.cells.connectivity().len();
    (8 * domain.points * components(domain.dim()) + listed * (8 + 16 * domain.dim()) + 24 * domain.unknowns()) as f64
}

/// Returns the least traffic of an assembly. Each block of each cell is read and written, after the matrix is cleared.
pub fn assembly_bytes(domain: &Domain) -> f64 {
    let (space, block) = (&domain.spaces[0], 8 * domain.dim().pow(2));
    let added: usize = space.slots.iter().map(Vec::len).sum();
    (added * (2 * block + 2) + space.pattern.entries() * block + 8 * domain.points * plastic_width(domain.dim())) as f64
}
