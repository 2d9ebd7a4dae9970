//! The test of convergence for one field. `docs/theory.md` gives its reasons.
//!
//! The residual r must pass twice: as forces, ‖r‖ ≤ tolerance × reference; and as stresses, ‖r / area‖ ≤ allowance.

use std::ops::Range;

use super::tributary::Tributary;
use crate::backend::Vectors;
use crate::error::Result;
use crate::mesh::Mesh;
use crate::model::Field;
use crate::ranks::Ranks;

/// The residual as stresses may be this many times the tolerance, so that it binds only where idle ground would hide it.
const LOCAL_SLACK: f64 = 100.0;
/// The residual as stresses may be no more than this fraction of the stage's change.
const LOOSEST: f64 = 0.01;

/// Under a prescribed movement, a residual is rounding below this share of the first imbalance that is not zero.
const ROUNDING: f64 = 1e-12;

/// The water that a step loses may raise its relative residual to no more than this many times the tolerance.
const MOST_LOSS: f64 = 100.0;

/// The norms of the balance of water.
#[derive(Clone, Copy, Default)]
pub struct FlowNorms {
    /// Its residual as forces, and as pressures.
    pub residual: f64,
    pub local_residual: f64,
    /// The water that the residual loses in all, and that which leaves at drains.
    pub lost: f64,
    pub drained: f64,
}

/// The norms that were last measured.
#[derive(Clone, Copy, Default)]
pub struct Norms {
    pub residual: f64,
    pub reactions: f64,
    /// The norm of the residual as stresses.
    pub local_residual: f64,
    /// The norm of the reactions as stresses, if the stage prescribes a movement.
    local_reactions: f64,
    pub flow: FlowNorms,
}

pub struct Criterion<'a, B: Vectors> {
    backend: &'a B,
    /// The field's unknowns that this rank owns.
    dofs: Range<usize>,
    ranks: Ranks,
    per_area: B::Vector,
    per_area_near: B::Vector,
    pub tolerance: f64,
    /// What the residual is measured against, unless the reactions are larger.
    pub reference: f64,
    /// What the stage changes, as a norm of stresses.
    pub local_reference: f64,
    /// A local residual that is accepted whatever the stage changes.
    pub local_floor: f64,
    /// Whether the stage prescribes a movement, whose reactions then count as its change.
    pub is_displaced: bool,
    /// The residual that is rounding. It matters where a movement meets no force at all, as when a gap opens.
    pub rounding: f64,
    /// The least that the two references may be, because of the pore pressure that drains.
    pub least_references: [f64; 2],
    /// In consolidation, the water that a step's loss is measured against, unless it drains more.
    pub water: Option<f64>,
    pub norms: Norms,
}

impl<'a, B: Vectors> Criterion<'a, B> {
    pub fn new(backend: &'a B, field: &Field, mesh: &Mesh, tributary: &Tributary, tolerance: f64) -> Result<Self> {
        Ok(Self {
            backend,
            dofs: field.up_to(mesh.owned_nodes()),
            ranks: mesh.ranks(),
            per_area: backend.vector_from(&tributary.per_area)?,
            per_area_near: backend.vector_from(&tributary.per_area_near)?,
            tolerance,
            reference: 0.0,
            local_reference: 0.0,
            local_floor: 0.0,
            is_displaced: false,
            rounding: 0.0,
            least_references: [0.0; 2],
            water: None,
            norms: Norms::default(),
        })
    }

    /// Finds the norms of a `residual`, and of the `imbalance` that has the reactions too.
    /// Returns the residual's dot product with `direction`, which costs no further wait.
    pub fn measure(&mut self, residual: &B::Vector, imbalance: &B::Vector, direction: &B::Vector) -> Result<f64> {
        let products = [
            (residual, direction, None),
            (residual, residual, None),
            (imbalance, imbalance, None),
            (residual, residual, Some(&self.per_area)),
            (imbalance, imbalance, Some(&self.per_area_near)),
        ];
        let sums = self.backend.weighted_dots(
            &products[..4 + usize::from(self.is_displaced)],
            self.dofs.clone(),
            self.ranks,
        )?;
        self.norms = Norms {
            residual: sums[1].sqrt(),
            reactions: (sums[2] - sums[1]).max(0.0).sqrt(),
            local_residual: sums[3].sqrt(),
            local_reactions: sums.get(4).map_or(0.0, |square| square.sqrt()),
            flow: FlowNorms::default(),
        };
        if self.is_displaced && self.rounding == 0.0 {
            self.rounding = ROUNDING * sums[2].sqrt();
        }
        Ok(sums[0])
    }

    /// Adds the residual of the water to that which was just measured.
    pub fn include(&mut self, flow: FlowNorms) {
        let Norms { residual, local_residual, .. } = self.norms;
        self.norms = Norms {
            residual: residual.hypot(flow.residual),
            local_residual: local_residual.hypot(flow.local_residual),
            flow,
            ..self.norms
        };
    }

    fn weighted_norm(&self, forces: &B::Vector, weights: Option<&B::Vector>) -> Result<f64> {
        Ok(self.backend.weighted_dots(&[(forces, forces, weights)], self.dofs.clone(), self.ranks)?[0].sqrt())
    }

    /// Returns the norm of this field's part of some nodal forces.
    pub fn norm(&self, forces: &B::Vector) -> Result<f64> {
        self.weighted_norm(forces, None)
    }

    /// Returns their norm as stresses, with little regard for large cells.
    pub fn local_norm(&self, forces: &B::Vector) -> Result<f64> {
        self.weighted_norm(forces, Some(&self.per_area_near))
    }

    /// Returns the local residual that a converged step may leave.
    fn local_allowance(&self) -> f64 {
        let fraction = (LOCAL_SLACK * self.tolerance).min(LOOSEST);
        self.local_floor.max(fraction * self.local_reference.max(self.norms.local_reactions))
    }

    /// Returns the largest fraction of `forces` that a converged step could leave out of balance.
    pub fn resolution(&self, forces: &B::Vector) -> Result<f64> {
        let whole = self.tolerance * self.reference.max(self.norms.reactions) / self.norm(forces)?;
        Ok(whole.min(self.local_allowance() / self.weighted_norm(forces, Some(&self.per_area))?))
    }

    /// Returns the worse of the two measures, scaled so that both converge at the tolerance.
    pub fn relative_residual(&self) -> f64 {
        if self.norms.residual <= self.rounding {
            return 0.0;
        }
        let whole = self.norms.residual / self.reference.max(self.norms.reactions);
        let local = self.tolerance * self.norms.local_residual / self.local_allowance();
        let (worse, flow) = (if local > whole { local } else { whole }, self.norms.flow);
        // The balance of water is linear, so it is asked for last.
        let water = self.water.filter(|_| worse <= self.tolerance).map(|water| water.max(flow.drained.abs()));
        water
            .filter(|&water| water > 0.0)
            .map_or(worse, |water| worse.max((2.0 * flow.lost.abs() / water).min(MOST_LOSS * self.tolerance)))
    }
}
