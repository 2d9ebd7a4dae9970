//! Stress update, internal force and commit. Twin of `kernels/stress.cu`.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Cpu, tangent, vectorized};
use crate::backend::{Body, State, Toward, plastic_width};
use crate::element::kinematics::Kinematics;
use crate::element::{MAX_NODES, MAX_POINTS};
use crate::error::Result;
use crate::material::{Material, Mode, Point, equivalent_strain};
use crate::model::colour::colour;
use crate::model::{Domain, ElementBlock, Freedom};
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
    pub state: State<Vec<f64>>,
    /// For each block, the first cell of each run of each colour.
    pub colours: Vec<Vec<Vec<u32>>>,
    /// The force of each cell on each of its nodes.
    cell_forces: Vec<f64>,
    /// Whether each cell yielded in the last internal force.
    pub yielding: Vec<bool>,
    /// Whether the matrices hold anything but the elastic stiffness of each cell.
    stale: Vec<bool>,
}

/// The strains of one cell, and the state that they start from.
pub struct Strained {
    displacements: [Vec3; MAX_NODES],
    pub strains: [Voigt; MAX_POINTS],
    pub points: [Point; MAX_POINTS],
}

impl Strained {
    pub fn new() -> Self {
        Self {
            displacements: [[0.0; 3]; MAX_NODES],
            strains: [[0.0; 6]; MAX_POINTS],
            points: [Point::default(); MAX_POINTS],
        }
    }

    /// `stress` and `plastic` start at the cell's first point.
    #[inline(always)]
    pub fn load<const N: usize>(
        &mut self,
        domain: &Domain,
        cell: usize,
        kinematics: &Kinematics,
        increment: &[f64],
        [stress, plastic]: [&[f64]; 2],
    ) {
        let count = kinematics.element.points();
        for (u, &node) in self.displacements.iter_mut().zip(domain.mesh.cells.nodes(cell)) {
            *u = padded(&increment[node as usize * N..][..N]);
        }
        kinematics.strains(&self.displacements, &mut self.strains[..count]);
        for (q, point) in self.points[..count].iter_mut().enumerate() {
            *point = Point {
                stress: padded(&stress[q * components(N)..][..components(N)]),
                equivalent_plastic_strain: plastic[q * plastic_width(N) + components(N)],
                height: kinematics.positions[q][domain.up],
            };
        }
    }
}

/// The state from a cell's first point on.
#[inline(always)]
pub fn state_of<'a>(state: &'a State<Vec<f64>>, block: &ElementBlock, cell: usize) -> [&'a [f64]; 2] {
    let (first, dim) = (block.points(cell).start, block.element.shape.dim());
    [&state.stress[first * components(dim)..], &state.plastic[first * plastic_width(dim)..]]
}

impl<'a> CpuBody<'a> {
    pub fn new(domain: &'a Domain) -> Result<Self> {
        let cells = &domain.mesh.cells;
        Ok(Self {
            domain,
            materials: domain.materials.clone(),
            active: Arc::default(),
            freedom: Arc::default(),
            state: State::new(&Cpu, domain)?,
            colours: domain
                .blocks
                .iter()
                .map(|block| colour(&domain.mesh, block.cells.clone(), coloured_run(block)))
                .collect(),
            cell_forces: vec![0.0; cells.connectivity().len() * domain.dim()],
            yielding: vec![false; cells.len()],
            stale: vec![true; cells.len()],
        })
    }
}

impl Body<Cpu> for CpuBody<'_> {
    fn configure(&mut self, active: &Arc<Vec<bool>>, freedom: &Arc<Freedom>) -> Result<()> {
        (self.active, self.freedom) = (active.clone(), freedom.clone());
        self.stale.fill(true);
        Ok(())
    }

    fn set_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.materials.copy_from_slice(materials);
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
        with_block_size!(self.domain.dim(), internal_force(self, increment, may_yield, force));
        Ok(())
    }

    fn assemble(&mut self, increment: &Vec<f64>, blend: f64, matrices: &mut [BlockMatrix]) -> Result<()> {
        let node_cells = &self.domain.topology.node_cells;
        let changes = |&cell: &u32| self.stale[cell as usize] || self.yielding[cell as usize];
        let dirty: Vec<bool> = (0..node_cells.rows())
            .into_par_iter()
            .with_min_len(4096)
            .map(|node| node_cells.row(node).iter().any(changes))
            .collect();
        tangent::assemble(self, increment, blend, &dirty, matrices);
        self.stale.copy_from_slice(&self.yielding);
        Ok(())
    }

    fn commit(&mut self, increment: &Vec<f64>) -> Result<usize> {
        Ok(with_block_size!(self.domain.dim(), commit(self, increment)))
    }

    fn state(&mut self) -> &mut State<Vec<f64>> {
        &mut self.state
    }
}

fn internal_force<const N: usize>(body: &mut CpuBody, increment: &[f64], may_yield: bool, force: &mut [f64]) {
    let domain = body.domain;
    let width = |block: &ElementBlock| block.element.shape.nodes() * N;
    let parts = split_by(&mut body.cell_forces, domain.blocks.iter().map(|block| block.cells.len() * width(block)));
    for (block, part) in domain.blocks.iter().zip(parts) {
        let runs = part.par_chunks_mut(RUN * width(block)).zip(body.yielding[block.cells.clone()].par_chunks_mut(RUN));
        let scratch = || (Kinematics::new(&block.element), Strained::new(), [[0.0; 3]; MAX_NODES]);
        runs.enumerate().for_each_init(scratch, |(kinematics, strained, forces), (run, (part, yielding))| {
            let cells = (block.cells.start + run * RUN..).zip(part.chunks_exact_mut(width(block)).zip(yielding));
            vectorized(
                #[inline(always)]
                || {
                    for (cell, (stored, yielding)) in cells {
                        *yielding = false;
                        if !body.active[cell] {
                            stored.fill(0.0);
                            continue;
                        }
                        kinematics.place(&domain.mesh.positions(domain.mesh.cells.nodes(cell)));
                        strained.load::<N>(domain, cell, kinematics, increment, state_of(&body.state, block, cell));
                        let material = &body.materials[domain.cell_materials[cell] as usize];
                        let stresses = &mut strained.strains[..block.element.points()];
                        for (strain, point) in stresses.iter_mut().zip(&strained.points) {
                            let update = material.update(point, strain, may_yield);
                            *yielding |= update.mode() != Mode::Elastic;
                            *strain = update.stress;
                        }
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
    let domain = body.domain;
    let mut yielded = 0;
    for block in &domain.blocks {
        let (first, count) = (block.first_point, block.element.points());
        let [stresses, plastic] =
            [(&mut body.state.stress, components(N)), (&mut body.state.plastic, plastic_width(N))].map(
                |(values, width)| {
                    values[first * width..][..block.cells.len() * count * width].par_chunks_mut(count * width)
                },
            );
        let scratch = || (Kinematics::new(&block.element), Strained::new());
        let cells = (block.cells.clone(), stresses, plastic).into_par_iter().with_min_len(RUN);
        let counts = cells.map_init(scratch, |(kinematics, strained), (cell, stresses, plastic)| {
            if !body.active[cell] {
                stresses.fill(0.0);
                plastic.fill(0.0);
                return 0;
            }
            kinematics.place(&domain.mesh.positions(domain.mesh.cells.nodes(cell)));
            strained.load::<N>(domain, cell, kinematics, increment, [stresses, plastic]);
            let material = &body.materials[domain.cell_materials[cell] as usize];
            let points = stresses.chunks_exact_mut(components(N)).zip(plastic.chunks_exact_mut(plastic_width(N)));
            let commit = |(q, (stress, plastic)): (usize, (&mut [f64], &mut [f64]))| {
                let update = material.update(&strained.points[q], &strained.strains[q], true);
                let (flow, width) = (update.plastic_strain(), stress.len());
                stress.copy_from_slice(&update.stress[..width]);
                for k in 0..width {
                    plastic[k] += flow[k];
                }
                plastic[width + 1] = equivalent_strain(&flow);
                plastic[width] += plastic[width + 1];
                plastic[width + 2] = f64::from(update.mode() as u8);
                usize::from(update.mode() != Mode::Elastic)
            };
            points.enumerate().map(commit).sum()
        });
        yielded += counts.sum::<usize>();
    }
    yielded
}
