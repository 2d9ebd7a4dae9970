//! Stress update, internal force and commit. Twin of `kernels/stress.cu`.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Cpu, tangent, vectorized};
use crate::backend::{Backend, Body, Toward};
use crate::element::kinematics::Kinematics;
use crate::element::{MAX_NODES, MAX_POINTS};
use crate::error::Result;
use crate::material::{Material, Points, plastic_width};
use crate::model::colour::colour;
use crate::model::{Domain, ElementBlock, Freedom, History};
use crate::sparse::{BlockMatrix, split_by, with_block_size};
use crate::tensor::{Vec3, Voigt, add_scaled, components, dot, padded};

/// Cells are handed out in runs of this many.
const RUN: usize = 64;

/// How many cells are coloured together. Neighbours find their rows in cache, but every thread needs a run.
pub fn coloured_run(block: &ElementBlock) -> usize {
    (block.cells.len() / 1024).clamp(4, RUN)
}

pub struct CpuBody<'a> {
    pub domain: &'a Domain,
    pub materials: Vec<Material>,
    pub active: Arc<Vec<bool>>,
    pub freedom: Arc<Freedom>,
    pub state: History,
    internal_width: usize,
    /// For each block, the first cell of each run of each colour.
    pub colours: Vec<Vec<Vec<u32>>>,
    /// The force of each cell on each of its nodes.
    cell_forces: Vec<f64>,
    /// Whether points were let yield in the last internal force.
    pub may_yield: bool,
    /// Whether each cell's tangent was then anything but its constant elastic one.
    pub varying: Vec<bool>,
    /// Whether the matrices hold anything but the elastic stiffness of each cell.
    stale: Vec<bool>,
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
}

impl<'a> CpuBody<'a> {
    pub fn new(domain: &'a Domain) -> Result<Self> {
        let cells = &domain.mesh.cells;
        Ok(Self {
            domain,
            materials: domain.materials.clone(),
            active: Arc::default(),
            freedom: Arc::default(),
            state: History::widths(domain).try_map(|width| Cpu.vector(domain.points * width))?,
            internal_width: domain.internal_width(),
            may_yield: false,
            colours: domain
                .blocks
                .iter()
                .map(|block| colour(&domain.mesh, block.cells.clone(), coloured_run(block)))
                .collect(),
            cell_forces: vec![0.0; cells.connectivity().len() * domain.dim()],
            varying: vec![false; cells.len()],
            stale: vec![true; cells.len()],
        })
    }

    /// The committed history of a cell that `kinematics` has been placed on.
    #[inline(always)]
    pub fn points<'k>(
        &'k self,
        block: &ElementBlock,
        cell: usize,
        kinematics: &'k Kinematics,
    ) -> Points<'k, &'k [f64]> {
        let (first, dim, internal_width) = (block.points(cell).start, self.domain.dim(), self.internal_width);
        Points {
            dim,
            up: self.domain.up,
            positions: &kinematics.positions[..block.element.points()],
            stress: &self.state.stress[first * components(dim)..],
            plastic: &self.state.plastic[first * plastic_width(dim)..],
            internal: &self.state.internal[first * internal_width..],
            internal_width,
        }
    }
}

impl Body<Cpu> for CpuBody<'_> {
    fn configure(&mut self, active: &Arc<Vec<bool>>, freedom: &Arc<Freedom>) -> Result<()> {
        (self.active, self.freedom) = (active.clone(), freedom.clone());
        self.stale.fill(true);
        Ok(())
    }

    fn set_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.materials.clone_from_slice(materials);
        Ok(())
    }

    fn rotate(&self, x: &Vec<f64>, toward: Toward, y: &mut Vec<f64>) -> Result<()> {
        let dim = self.domain.dim();
        y.par_chunks_mut(dim).zip(x.par_chunks(dim)).enumerate().with_min_len(4096).for_each(|(node, (y, x))| {
            let (frame, x) = (self.freedom.frame(node), padded(x));
            let turned = match toward {
                Toward::Unknowns => frame.map(|direction| dot(direction, x)),
                Toward::Axes => (0..3).fold([0.0; 3], |sum, j| add_scaled(sum, x[j], frame[j])),
            };
            for (y, turned) in y.iter_mut().zip(turned) {
                *y = turned;
            }
        });
        Ok(())
    }

    fn internal_force(&mut self, increment: &Vec<f64>, may_yield: bool, force: &mut Vec<f64>) -> Result<()> {
        self.may_yield = may_yield;
        with_block_size!(self.domain.dim(), internal_force(self, increment, may_yield, force));
        Ok(())
    }

    fn assemble(&mut self, increment: &Vec<f64>, blend: f64, matrices: &mut [BlockMatrix]) -> Result<()> {
        let node_cells = &self.domain.topology.node_cells;
        let changes = |&cell: &u32| self.stale[cell as usize] || self.varying[cell as usize];
        let dirty: Vec<bool> = (0..node_cells.rows())
            .into_par_iter()
            .with_min_len(4096)
            .map(|node| node_cells.row(node).iter().any(changes))
            .collect();
        tangent::assemble(self, increment, blend, &dirty, matrices);
        self.stale.copy_from_slice(&self.varying);
        Ok(())
    }

    fn commit(&mut self, increment: &Vec<f64>) -> Result<usize> {
        Ok(with_block_size!(self.domain.dim(), commit(self, increment)))
    }

    fn state(&mut self) -> &mut History {
        &mut self.state
    }
}

fn internal_force<const N: usize>(body: &mut CpuBody, increment: &[f64], may_yield: bool, force: &mut [f64]) {
    let domain = body.domain;
    let width = |block: &ElementBlock| block.element.shape.nodes() * N;
    let (mut cell_forces, mut varying) = (std::mem::take(&mut body.cell_forces), std::mem::take(&mut body.varying));
    let parts = split_by(&mut cell_forces, domain.blocks.iter().map(|block| block.cells.len() * width(block)));
    for (block, part) in domain.blocks.iter().zip(parts) {
        let runs = part.par_chunks_mut(RUN * width(block)).zip(varying[block.cells.clone()].par_chunks_mut(RUN));
        let scratch = || (Kinematics::new(&block.element), Strained::new(), [[0.0; 3]; MAX_NODES]);
        runs.enumerate().for_each_init(scratch, |(kinematics, strained, forces), (run, (part, varying))| {
            let cells = (block.cells.start + run * RUN..).zip(part.chunks_exact_mut(width(block)).zip(varying));
            vectorized(
                #[inline(always)]
                || {
                    for (cell, (stored, varying)) in cells {
                        *varying = false;
                        if !body.active[cell] {
                            stored.fill(0.0);
                            continue;
                        }
                        kinematics.place(&domain.mesh.positions(domain.mesh.cells.nodes(cell)));
                        strained.load::<N>(domain.mesh.cells.nodes(cell), kinematics, increment);
                        let material = &body.materials[domain.cell_materials[cell] as usize];
                        let stresses = &mut strained.strains[..block.element.points()];
                        let yielded = material.stresses(&body.points(block, cell, kinematics), may_yield, stresses);
                        *varying = yielded > 0 || material.traits.stiffness_depends_on_stress;
                        kinematics.forces(stresses, &mut forces[..block.element.shape.nodes()]);
                        for (stored, force) in stored.chunks_exact_mut(N).zip(&*forces) {
                            for (stored, force) in stored.iter_mut().zip(force) {
                                *stored = *force;
                            }
                        }
                    }
                },
            );
        });
    }
    (body.cell_forces, body.varying) = (cell_forces, varying);
    force.par_chunks_mut(N).enumerate().with_min_len(2048).for_each(|(node, force)| {
        let parts =
            domain.incidence.row(node).iter().map(|&place| padded(&body.cell_forces[place as usize * N..][..N]));
        let sum = parts.fold([0.0; 3], |sum, part| add_scaled(sum, 1.0, part));
        for (force, sum) in force.iter_mut().zip(sum) {
            *force = sum;
        }
    });
}

fn commit<const N: usize>(body: &mut CpuBody, increment: &[f64]) -> usize {
    let (domain, internal_width) = (body.domain, body.internal_width);
    let (widths, mut yielded) = ([components(N), plastic_width(N), internal_width], 0);
    for block in &domain.blocks {
        let (count, firsts) = (block.element.points(), block.cells.clone().step_by(RUN));
        let lengths = firsts.clone().map(|first| count * RUN.min(block.cells.end - first));
        let mut widths_left = widths.into_iter();
        let runs = body.state.arrays_mut().map(|array| {
            let width = widths_left.next().expect("each array has a width");
            split_by(&mut array[block.first_point * width..], lengths.clone().map(|points| points * width))
        });
        let ([stress, plastic, internal], scratch) = (runs, || (Kinematics::new(&block.element), Strained::new()));
        let runs = (firsts.collect::<Vec<_>>(), stress, plastic, internal).into_par_iter();
        let counts = runs.map_init(scratch, |(kinematics, strained), (first, stress, plastic, internal)| {
            let commit = |cell: usize| {
                let rows = |width: usize| (cell - first) * count * width..(cell - first + 1) * count * width;
                let (stress, plastic, internal) =
                    (&mut stress[rows(widths[0])], &mut plastic[rows(widths[1])], &mut internal[rows(widths[2])]);
                if !body.active[cell] {
                    [stress, plastic, internal].into_iter().for_each(|array| array.fill(0.0));
                    return 0;
                }
                let nodes = domain.mesh.cells.nodes(cell);
                kinematics.place(&domain.mesh.positions(nodes));
                strained.load::<N>(nodes, kinematics, increment);
                let positions = &kinematics.positions[..count];
                let points = Points { dim: N, up: domain.up, positions, stress, plastic, internal, internal_width };
                body.materials[domain.cell_materials[cell] as usize].commit(points, &strained.strains)
            };
            (first..block.cells.end.min(first + RUN)).map(commit).sum::<usize>()
        });
        yielded += counts.sum::<usize>();
    }
    yielded
}
