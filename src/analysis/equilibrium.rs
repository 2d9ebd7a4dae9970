//! The nonlinear problem of one step: find the increment at which the internal forces balance the load.

use super::blocks::{BlockSystem, Workspace};
use super::closure::{self, Closure};
use super::coupling::Coupling;
use super::criterion::Criterion;
use super::linear_system;
use super::newton::{Convergence, Direction, Problem, Watch};
use super::reinforced::Reinforced;
use super::solution::Solution;
use super::stiffening::Stiffening;
use super::ties::Ties;
use super::tributary::Tributary;
use crate::backend::{Backend, Body, Toward};
use crate::error::Result;
use crate::linear::{SolveStats, Solver};
use crate::material::{Material, plastic_width};
use crate::model::{Domain, Model, Stage};
use crate::profile::{Phase, Profile};
use crate::tensor::components;

/// A vector is either along the axes, or on the unknowns: in each node's own directions, and zero where it is held.
/// After the displacement it has any excess pore pressure, which a vector of forces leaves at zero.
pub struct Equilibrium<'a, B: Backend> {
    pub backend: &'a B,
    model: &'a Model,
    pub domain: &'a Domain,
    pub profile: &'a Profile,
    pub body: Reinforced<'a, B>,
    pub solver: Solver<'a, B>,
    pub criterion: Criterion<'a, B>,
    /// The state that the step starts from.
    pub solution: Solution<'a, B>,
    pub closure: Closure<B>,
    /// This is there if the model has undrained ground.
    pub coupling: Option<Coupling<'a, B>>,
    ties: Option<Ties<B>>,
    /// This is made for the first stage that has a coupling or ties, and then kept.
    workspace: Option<Workspace<B>>,
    /// The materials as the stage has them.
    pub materials: Vec<Material>,
    symmetric: bool,
    /// Whether the solver is ready for a tangent that never changes.
    is_ready: bool,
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
        let (vector, tributary) = (|| backend.vector(domain.unknowns()), Tributary::new(domain));
        Ok(Self {
            backend,
            model,
            domain,
            profile,
            body: Reinforced::new(backend, model)?,
            solver: Solver::new(backend, linear_system::layout(domain), linear_system::settings(settings), profile)?,
            criterion: Criterion::new(
                backend,
                domain.dofs.displacement(),
                &domain.mesh,
                &tributary,
                settings.tolerance,
            )?,
            solution: Solution::new(backend, domain)?,
            closure: Closure::new(),
            coupling: Coupling::new(backend, model, linear_system::settings(settings), &tributary.per_area, profile)?,
            ties: None,
            workspace: None,
            materials: Vec::new(),
            symmetric: true,
            is_ready: false,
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
        self.body.configure(&stage.active, &stage.constraints)?;
        // Rows of elastic ground are assembled only here, so the stage's elasticity comes first.
        let materials = self.domain.materials.iter().map(|own| own.compressible(stage.is_compressible));
        self.set_materials(&materials.collect::<Vec<_>>())?;
        let (backend, domain, levels) = (self.backend, self.domain, self.solver.matrices.len());
        self.coupling.iter_mut().try_for_each(|coupling| coupling.configure(self.model, stage))?;
        (self.ties, self.is_ready) = (None, false);
        self.ties = (!stage.ties.is_empty()).then(|| Ties::new(backend, domain, &stage.ties, levels)).transpose()?;
        if self.workspace.is_none() && (self.coupling.is_some() || self.ties.is_some()) {
            self.workspace = Some(Workspace::new(backend, domain)?);
        }
        backend.zero(&mut self.increment)?;
        self.body.internal_force(&self.solution.history, &self.increment, false, &mut self.imbalance)?;
        self.assemble(0.0)?;
        let held = self.ties.as_ref().map(|_| stage.constraints.holding(&stage.ties, domain.dim()));
        linear_system::set_up(
            &mut self.solver,
            domain,
            held.as_ref().unwrap_or(&stage.constraints),
            stage.spec.seeks_collapse(),
        )
    }

    fn assemble(&mut self, blend: f64) -> Result<()> {
        let history = self.closure.history().unwrap_or(&self.solution.history);
        let matrices = self.ties.as_mut().map_or(&mut self.solver.matrices, |ties| &mut ties.matrices);
        self.body.assemble(history, &self.increment, blend, matrices)?;
        self.ties.iter_mut().try_for_each(|ties| ties.refresh(self.backend, &mut self.solver.matrices))
    }

    pub fn set_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.materials = materials.to_vec();
        self.use_materials(materials)
    }

    /// Gives the body other materials, and keeps the stage's own.
    pub fn use_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.body.set_materials(materials)?;
        self.symmetric =
            materials.iter().all(|material| material.traits.has_symmetric_tangent) && self.body.is_associated;
        Ok(())
    }

    /// Says whether any ground or interface dilates less than associated flow would.
    pub fn is_non_associated(&self) -> bool {
        self.materials.iter().any(|own| own.traits.is_non_associated) || !self.body.is_associated
    }

    /// Forgets all earlier iterations, before an attempt at a step. The linear solver may `recycle` its solutions in it.
    pub fn restart(&mut self, recycle: bool) -> Result<()> {
        self.closure.restart();
        self.forget_iterations(recycle)
    }

    /// Forgets all earlier iterations, but keeps the closure that is under way.
    pub fn forget_iterations(&mut self, recycle: bool) -> Result<()> {
        self.stiffening = Stiffening::default();
        self.solver.restart(recycle);
        self.body.restart(self.is_damped())
    }

    /// Finds the residual at the increment, and returns its dot product with the direction.
    pub fn find_residual(&mut self, may_yield: bool) -> Result<f64> {
        let (backend, profile, bytes) = (self.backend, self.profile, stress_update_bytes(self.domain));
        let work = || {
            self.route.iter().try_for_each(|route| backend.exchange(route, self.domain.dim(), &mut self.increment))?;
            self.coupling.iter_mut().try_for_each(|coupling| coupling.exchange(&mut self.increment))?;
            let history = self.closure.history().unwrap_or(&self.solution.history);
            self.body.internal_force(history, &self.increment, may_yield, &mut self.imbalance)?;
            backend.axpby(&mut self.imbalance, -1.0, &[(1.0, &self.load)])?;
            if self.workspace.is_some() {
                return self.find_block_residual();
            }
            self.body.rotate(&self.imbalance, Toward::Unknowns, &mut self.residual)?;
            self.criterion.measure(&self.residual, &self.imbalance, &self.direction)
        };
        profile.time(Phase::StressUpdate, bytes, || backend.synchronize(), work)
    }

    /// Completes the residual with pore pressure and rigid plates.
    fn find_block_residual(&mut self) -> Result<f64> {
        let (backend, moving) = (self.backend, self.domain.dofs.displacement().dofs.clone());
        let step: Vec<_> =
            self.closure.increment().into_iter().chain([&self.increment]).map(|own| (1.0, own)).collect();
        if let Some(coupling) = &mut self.coupling {
            backend.axpby(&mut self.residual, 0.0, &[&step[..], &[(1.0, &self.solution.displacement)]].concat())?;
            coupling.turn_into_forces(&mut self.residual)?;
            backend.axpby(&mut self.imbalance, 1.0, &[(1.0, &self.residual)])?;
        }
        let mut live = self.coupling.as_mut().filter(|coupling| coupling.is_live);
        if let Some(coupling) = &mut live {
            backend.axpby(&mut self.residual, 0.0, &step)?;
            coupling.find_lack(&self.residual)?;
        }
        self.body.rotate(&self.imbalance, Toward::Unknowns, &mut self.residual)?;
        if let Some((ties, work)) = self.ties.as_mut().zip(self.workspace.as_mut()) {
            let forces = work.displacement(backend, self.domain, &self.residual)?;
            ties.project(backend, forces)?;
            backend.copy_part(forces, moving, &mut self.residual, 0)?;
        }
        let slope = self.criterion.measure(&self.residual, &self.imbalance, &self.direction)?;
        let Some(coupling) = live else { return Ok(slope) };
        coupling.put_residual(&mut self.residual)?;
        let (own, norms) = coupling.measure(&self.direction)?;
        self.criterion.include(norms);
        Ok(slope + own)
    }

    /// Says whether this is the consolidation of ground that never yields, whose many steps share one tangent.
    fn is_linear(&self) -> bool {
        self.is_constrained() && self.is_elastic()
    }

    /// Says whether the ground's response is in proportion to its loads, whatever steps they take.
    pub fn is_elastic(&self) -> bool {
        self.materials.iter().all(|own| !own.traits.yields && !own.traits.stiffness_depends_on_stress)
            && !self.body.yields
    }

    /// Assembles the tangent at the last residual, and makes the solver ready for it.
    fn linearise(&mut self, blend: f64, symmetric: bool) -> Result<()> {
        if self.is_linear() && std::mem::replace(&mut self.is_ready, true) {
            return Ok(());
        }
        let (backend, profile, bytes) = (self.backend, self.profile, assembly_bytes(self.domain));
        profile.time(Phase::Assembly, bytes, || backend.synchronize(), || self.assemble(blend))?;
        self.solver.refresh(symmetric)
    }

    /// Finds the residual as if nothing yielded, and makes the solver ready for the elastic stiffness.
    pub fn linearise_elastically(&mut self) -> Result<()> {
        self.find_residual(false)?;
        self.linearise(0.0, true)?;
        self.solver.expect_change();
        Ok(())
    }

    /// Solves with the last tangent, for some `vectors` or else for the residual and the direction.
    fn solve(&mut self, vectors: Option<(&B::Vector, &mut B::Vector)>, tolerance: f64) -> Result<SolveStats> {
        let (b, x) = vectors.unwrap_or((&self.residual, &mut self.direction));
        let Some(work) = &mut self.workspace else { return self.solver.solve(b, tolerance, x) };
        let (coupling, ties) = (self.coupling.as_mut().filter(|own| own.is_live), self.ties.as_mut());
        let system = BlockSystem {
            backend: self.backend,
            domain: self.domain,
            body: &self.body.cells,
            route: self.route.as_ref(),
            coupling,
            ties,
        };
        system.solve(&mut self.solver, work, b, tolerance, x)
    }

    /// Tells the solver that later solutions may resemble the direction.
    pub fn recycle_direction(&mut self) -> Result<()> {
        match &mut self.workspace {
            Some(work) => self.solver.recycle(work.displacement(self.backend, self.domain, &self.direction)?),
            None => self.solver.recycle(&self.direction),
        }
    }

    pub fn largest_stress(&self) -> Result<f64> {
        let width = components(self.domain.dim());
        self.backend.max_norm(&self.solution.history.stress, width, self.domain.at_points(width))
    }

    /// Names the linear solver.
    pub fn describe_solver(&self) -> String {
        let has_blocks = self.is_constrained() || self.ties.is_some();
        format!(
            "{}{}",
            self.solver.describe(self.symmetric && !has_blocks),
            if has_blocks { ", by blocks" } else { "" }
        )
    }

    /// Solves with the last tangent for the direction that removes the residual.
    pub fn solve_for_direction(&mut self, tolerance: f64) -> Result<SolveStats> {
        let outcome = self.solve(None, tolerance)?;
        self.iterations.newton += 1;
        self.iterations.linear += outcome.iterations;
        Ok(outcome)
    }

    /// Solves with the last tangent for the response to some other `forces` on the unknowns.
    pub fn respond(&mut self, forces: &B::Vector, tolerance: f64, response: &mut B::Vector) -> Result<()> {
        self.iterations.linear += self.solve(Some((forces, response)), tolerance)?.iterations;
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

    fn is_constrained(&self) -> bool {
        self.coupling.as_ref().is_some_and(|coupling| coupling.is_live)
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
        let tolerance = match (self.is_linear(), self.is_constrained()) {
            (true, _) => (0.3 * self.criterion.tolerance / self.relative_residual()).max(1e-7),
            // Beside a factorisation, iterations on the blocks cost little.
            (_, true) if !self.solver.is_multigrid() => tolerance.min(1e-3),
            _ => tolerance,
        };
        let outcome = self.solve_for_direction(tolerance)?;
        if self.solver.is_multigrid() && self.stiffening.update(blend, tolerance, outcome) {
            return self.find_direction(blend, tolerance);
        }
        Ok(if outcome.residual.is_finite() { Direction::Found } else { Direction::None })
    }

    fn slope(&mut self) -> Result<f64> {
        let live = self.coupling.as_mut().filter(|coupling| coupling.is_live);
        let of_water = live.map(|coupling| coupling.measure(&self.direction)).transpose()?.map_or(0.0, |own| own.0);
        Ok(self.backend.dot(&self.residual, &self.direction, self.domain.owned())? + of_water)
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
