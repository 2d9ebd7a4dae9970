//! What the internal force and the tangent both need of the cells.

use std::sync::Arc;

use crate::element::kinematics::Kinematics;
use crate::element::{LIMITED_POINTS, MAX_NODES, MAX_POINTS};
use crate::material::{Material, Points, Relief, plastic_width};
use crate::model::colour::colour;
use crate::model::{Constraints, Domain, ElementBlock, History, Makeup};
use crate::tensor::{Vec3, Voigt, components, padded};

/// Cells are handed out in runs of this many.
pub const RUN: usize = 64;

/// How many cells are coloured together. Neighbours find their rows in cache, but every thread needs a run.
pub fn coloured_run(block: &ElementBlock) -> usize {
    (block.cells.len() / 1024).clamp(4, RUN)
}

/// The cells of a domain, as the stage has them.
pub struct StageCells<'a> {
    pub domain: &'a Domain,
    pub materials: Vec<Material>,
    pub active: Arc<Makeup>,
    pub constraints: Arc<Constraints>,
    /// For each block, the first cell of each run of each colour.
    pub colours: Vec<Vec<Vec<u32>>>,
    pub internal_width: usize,
}

impl<'a> StageCells<'a> {
    pub fn new(domain: &'a Domain) -> Self {
        let colours = |block: &ElementBlock| colour(&domain.mesh, block.cells.clone(), coloured_run(block));
        Self {
            domain,
            materials: domain.materials.clone(),
            active: Arc::default(),
            constraints: Arc::default(),
            colours: domain.blocks.iter().map(colours).collect(),
            internal_width: domain.internal_width(),
        }
    }

    #[inline(always)]
    pub fn material(&self, cell: usize) -> &Material {
        &self.materials[self.active.material(cell)]
    }

    /// Returns the history of the cell whose `first` point is given, and on which `kinematics` has been placed.
    #[inline(always)]
    pub fn points<'k>(&self, history: &'k History, first: usize, kinematics: &'k Kinematics) -> Points<'k, &'k [f64]> {
        let (dim, internal_width) = (self.domain.dim(), self.internal_width);
        Points {
            dim,
            up: self.domain.up,
            positions: &kinematics.positions[..kinematics.element.points()],
            stress: &history.stress[first * components(dim)..],
            plastic: &history.plastic[first * plastic_width(dim)..],
            internal: &history.internal[first * internal_width..],
            internal_width,
        }
    }
}

/// Says whether a cell's `relief` adds any strain.
#[inline(always)]
pub fn is_relieved(relief: &Relief) -> bool {
    relief[LIMITED_POINTS] > 0.0
}

/// The strain increments of one cell.
pub struct Strained {
    displacements: [Vec3; MAX_NODES],
    pub strains: [Voigt; MAX_POINTS],
}

impl Strained {
    pub fn new() -> Self {
        Self { displacements: [[0.0; 3]; MAX_NODES], strains: [[0.0; 6]; MAX_POINTS] }
    }

    #[inline(always)]
    pub fn load<const N: usize>(&mut self, nodes: &[u32], kinematics: &Kinematics, increment: &[f64]) {
        for (u, &node) in self.displacements.iter_mut().zip(nodes) {
            *u = padded(&increment[node as usize * N..][..N]);
        }
        kinematics.strains(&self.displacements, &mut self.strains[..kinematics.element.points()]);
    }

    /// Adds the volumetric strains of a `relief`.
    #[inline(always)]
    pub fn relieve(&mut self, relief: &Relief) {
        for (strain, volumetric) in self.strains.iter_mut().zip(&relief[..LIMITED_POINTS]) {
            strain[..3].iter_mut().for_each(|normal| *normal += volumetric / 3.0);
        }
    }
}
