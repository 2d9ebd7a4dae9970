//! The forces out of balance in a step, and the moves that every iteration is made of.

use super::tributary::Tributary;
use crate::backend::{Backend, Body, Toward};
use crate::deck;
use crate::error::Result;
use crate::linear::Solver;
use crate::material::{Material, plastic_width};
use crate::model::Domain;
use crate::profile::{Phase, Profile};
use crate::tensor::components;

/// A line search ends once the slope of the energy has fallen to this share of its start.
const FLAT: f64 = 0.5;
const SEARCHES: usize = 12;
/// The residual as stresses may be this many times the tolerance, so that it binds only where idle ground would hide it.
const LOCAL_SLACK: f64 = 100.0;
/// But it may be no more than this share of the stage's change.
const LOOSEST: f64 = 0.01;

pub struct Equilibrium<'a, B: Backend> {
    pub backend: &'a B,
    domain: &'a Domain,
    profile: &'a Profile,
    pub body: B::Body<'a>,
    pub solver: Solver<'a, B>,
    pub tolerance: f64,
    symmetric: bool,
    /// The displacement of the step so far, along the axes.
    pub increment: B::Vector,
    pub load: B::Vector,
    /// Load less internal force, along the axes: minus the reactions, where a node is held.
    pub imbalance: B::Vector,
    /// The imbalance on the unknowns.
    pub residual: B::Vector,
    /// A correction to the unknowns.
    pub direction: B::Vector,
    /// The norms of `residual` and of the reactions.
    pub residual_norm: f64,
    pub reaction_norm: f64,
    /// What the residual is measured against, unless the reactions are larger.
    pub reference: f64,
    /// The norm of the residual as stresses, and of the reactions too if the stage `is_displaced`.
    pub local_residual: f64,
    local_reactions: f64,
    pub is_displaced: bool,
    /// What the stage changes, as a norm of stresses.
    pub local_reference: f64,
    /// A local residual that is accepted whatever the stage changes.
    pub local_floor: f64,
    per_area: B::Vector,
    per_area_near: B::Vector,
    /// Since they were last taken.
    pub newton_iterations: usize,
    pub linear_iterations: usize,
}

impl<'a, B: Backend> Equilibrium<'a, B> {
    pub fn new(backend: &'a B, domain: &'a Domain, settings: deck::Solver, profile: &'a Profile) -> Result<Self> {
        let (vector, tributary) = (|| backend.vector(domain.unknowns()), Tributary::new(domain));
        Ok(Self {
            backend,
            domain,
            profile,
            body: backend.body(domain)?,
            solver: Solver::new(backend, domain, settings, profile)?,
            tolerance: settings.tolerance,
            symmetric: true,
            increment: vector()?,
            load: vector()?,
            imbalance: vector()?,
            residual: vector()?,
            direction: vector()?,
            residual_norm: 0.0,
            reaction_norm: 0.0,
            reference: 0.0,
            local_residual: 0.0,
            local_reactions: 0.0,
            is_displaced: false,
            local_reference: 0.0,
            local_floor: 0.0,
            per_area: backend.vector_from(&tributary.per_area)?,
            per_area_near: backend.vector_from(&tributary.per_area_near)?,
            newton_iterations: 0,
            linear_iterations: 0,
        })
    }

    pub fn set_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.symmetric = materials.iter().all(|material| material.traits.has_symmetric_tangent);
        self.body.set_materials(materials)
    }

    pub fn is_symmetric(&self) -> bool {
        self.symmetric
    }

    /// Finds the residual at the current increment. Returns its dot product with `direction`.
    pub fn evaluate(&mut self, may_yield: bool) -> Result<f64> {
        let backend = self.backend;
        self.profile.time(
            Phase::StressUpdate,
            stress_update_bytes(self.domain),
            || backend.synchronize(),
            || {
                self.body.internal_force(&self.increment, may_yield, &mut self.imbalance)?;
                backend.combine(&mut self.imbalance, -1.0, &[(1.0, &self.load)])?;
                self.body.rotate(&self.imbalance, Toward::Unknowns, &mut self.residual)?;
                let dots = backend.dots(&[&self.residual, &self.direction], &self.residual)?;
                self.residual_norm = dots[0].sqrt();
                self.reaction_norm = (backend.dot(&self.imbalance, &self.imbalance)? - dots[0]).max(0.0).sqrt();
                self.local_residual = backend.weighted_norm(&self.residual, &self.per_area)?;
                self.local_reactions = if self.is_displaced { self.as_stresses(&self.imbalance)? } else { 0.0 };
                Ok(dots[1])
            },
        )
    }

    /// The norm of nodal forces as stresses, with little regard for large cells.
    pub fn as_stresses(&self, forces: &B::Vector) -> Result<f64> {
        self.backend.weighted_norm(forces, &self.per_area_near)
    }

    /// The local residual that a converged step may leave.
    fn local_allowance(&self) -> f64 {
        let share = (LOCAL_SLACK * self.tolerance).min(LOOSEST);
        self.local_floor.max(share * self.local_reference.max(self.local_reactions))
    }

    /// The largest share of `forces` that a converged step could leave out of balance.
    pub fn resolution(&self, forces: &B::Vector) -> Result<f64> {
        let whole = self.tolerance * self.reference.max(self.reaction_norm) / self.backend.norm(forces)?;
        Ok(whole.min(self.local_allowance() / self.backend.weighted_norm(forces, &self.per_area)?))
    }

    /// The worse of the two measures of the residual, scaled so that both converge at the tolerance.
    pub fn relative_residual(&self) -> f64 {
        if self.residual_norm == 0.0 {
            return 0.0;
        }
        let whole = self.residual_norm / self.reference.max(self.reaction_norm);
        let local = self.tolerance * self.local_residual / self.local_allowance();
        if local > whole { local } else { whole }
    }

    pub fn is_converged(&self) -> bool {
        self.relative_residual() <= self.tolerance
    }

    /// Assembles the tangent at the last `evaluate`.
    pub fn assemble(&mut self, blend: f64) -> Result<()> {
        let backend = self.backend;
        let work = || self.body.assemble(&self.increment, blend, &mut self.solver.matrices);
        self.profile.time(Phase::Assembly, assembly_bytes(self.domain), || backend.synchronize(), work)
    }

    /// Makes the solver ready for the tangent at the last `evaluate`.
    pub fn linearise(&mut self, blend: f64, may_yield: bool) -> Result<()> {
        self.assemble(blend)?;
        self.solver.refresh(self.symmetric || !may_yield)
    }

    /// Solves for the `direction` that removes the residual. Returns whether it is of any use.
    pub fn find_direction(&mut self, tolerance: f64) -> Result<bool> {
        let outcome = self.solver.solve(&self.residual, tolerance, &mut self.direction)?;
        self.newton_iterations += 1;
        self.linear_iterations += outcome.iterations;
        Ok(outcome.residual.is_finite())
    }

    /// Adds `length` times `direction` to the increment. That outdates the imbalance, so it serves as scratch.
    pub fn advance(&mut self, length: f64) -> Result<()> {
        self.body.rotate(&self.direction, Toward::Axes, &mut self.imbalance)?;
        self.backend.combine(&mut self.increment, 1.0, &[(length, &self.imbalance)])
    }

    /// Moves along `direction` to near the least energy, and evaluates there. Returns the length taken.
    ///
    /// The slope of the energy is the residual's dot product with the direction. Non-associated flow has
    /// no energy; where that product gives no descent, the search is on the norm of the residual.
    pub fn search(&mut self) -> Result<f64> {
        let (descent, start_norm) = (self.backend.dot(&self.residual, &self.direction)?, self.residual_norm);
        let (mut low, mut high) = ((0.0, descent), (1.0, 0.0));
        let (mut length, mut at) = (1.0, 0.0);
        for _ in 0..SEARCHES {
            self.advance(length - at)?;
            at = length;
            let slope = self.evaluate(true)?;
            let is_smaller = self.residual_norm < (1.0 - 0.5 * at) * start_norm;
            if self.is_converged() || (is_smaller && !self.symmetric) {
                break;
            }
            if descent <= 0.0 || !slope.is_finite() {
                if self.residual_norm < start_norm || at < 0.1 {
                    break;
                }
                length *= 0.5;
                continue;
            }
            if slope.abs() <= FLAT * descent || (at == 1.0 && slope > 0.0) {
                break;
            }
            *if slope > 0.0 { &mut low } else { &mut high } = (at, slope);
            length = low.0 + (high.0 - low.0) * (low.1 / (low.1 - high.1)).clamp(0.2, 0.8);
        }
        Ok(at)
    }
}

/// Stress, coordinates, displacement and connectivity are read, and cell forces written and read.
pub fn stress_update_bytes(domain: &Domain) -> f64 {
    let listed = domain.mesh.cells.connectivity().len();
    (8 * domain.points * components(domain.dim()) + listed * (8 + 16 * domain.dim()) + 24 * domain.unknowns()) as f64
}

/// Each block of each cell is read and written, after the matrix is cleared.
pub fn assembly_bytes(domain: &Domain) -> f64 {
    let (space, block) = (&domain.spaces[0], 8 * domain.dim().pow(2));
    let added: usize = space.slots.iter().map(Vec::len).sum();
    (added * (2 * block + 2) + space.pattern.entries() * block + 8 * domain.points * plastic_width(domain.dim())) as f64
}
