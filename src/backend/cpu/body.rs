//! Stress update, internal force and commit. Twin of `kernels/stress.cu`.

use std::sync::Arc;

use rayon::prelude::*;

use super::cells::{RUN, StageCells, Strained, is_relieved};
use super::tangent::{self, Linearisation};
use super::vectors::{Cpu, vectorized};
use crate::backend::{Body, Toward, Yielding};
use crate::element::kinematics::Kinematics;
use crate::element::{MAX_NODES, MAX_POINTS};
use crate::error::Result;
use crate::material::{Material, Points, Relief, iterate_width, plastic_width};
use crate::model::{Constraints, Domain, ElementBlock, History, Makeup};
use crate::sparse::{BlockMatrix, split_by, with_block_size};
use crate::tensor::{add_scaled, components, dot, padded};

pub struct CpuBody<'a> {
    cells: StageCells<'a>,
    /// The force of each cell on each of its nodes.
    cell_forces: Vec<f64>,
    /// Whether points were let yield in the last internal force.
    may_yield: bool,
    /// Whether each cell's tangent was then anything but its constant elastic one.
    varying: Vec<bool>,
    /// For each block, what the limiter then left of each cell, if it has one.
    reliefs: Vec<Vec<Relief>>,
    /// Whether the matrices hold anything but that constant stiffness of each cell.
    stale: Vec<bool>,
    /// What damping keeps of each point's last iterate. It is empty unless the iteration is damped.
    last: Vec<f64>,
}

impl<'a> CpuBody<'a> {
    pub fn new(domain: &'a Domain) -> Self {
        let cells = &domain.mesh.cells;
        Self {
            cells: StageCells::new(domain),
            cell_forces: vec![0.0; cells.connectivity().len() * domain.dim()],
            may_yield: false,
            varying: vec![false; cells.len()],
            reliefs: domain
                .blocks
                .iter()
                .map(|own| vec![Relief::default(); own.cells.len() * usize::from(own.element.is_limited)])
                .collect(),
            stale: vec![true; cells.len()],
            last: Vec::new(),
        }
    }
}

impl Body<Cpu> for CpuBody<'_> {
    fn configure(&mut self, active: &Arc<Makeup>, constraints: &Arc<Constraints>) -> Result<()> {
        (self.cells.active, self.cells.constraints) = (active.clone(), constraints.clone());
        self.stale.fill(true);
        Ok(())
    }

    fn set_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.cells.materials.clone_from_slice(materials);
        Ok(())
    }

    fn rotate(&self, x: &Vec<f64>, toward: Toward, y: &mut Vec<f64>) -> Result<()> {
        let dim = self.cells.domain.dim();
        let (y, later) = y.split_at_mut(self.cells.domain.dofs.displacement().dofs.end);
        later.copy_from_slice(&x[y.len()..][..later.len()]);
        y.par_chunks_mut(dim).zip(x.par_chunks(dim)).enumerate().with_min_len(4096).for_each(|(node, (y, x))| {
            let (frame, x) = (self.cells.constraints.frame(node), padded(x));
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

    fn internal_force(
        &mut self,
        history: &History,
        increment: &Vec<f64>,
        may_yield: bool,
        force: &mut Vec<f64>,
    ) -> Result<()> {
        self.may_yield = may_yield;
        let (force, later) = force.split_at_mut(self.cells.domain.dofs.displacement().dofs.end);
        later.fill(0.0);
        with_block_size!(self.cells.domain.dim(), internal_force(self, history, increment, force));
        Ok(())
    }

    fn restart(&mut self, is_damped: bool) -> Result<()> {
        let domain = self.cells.domain;
        self.last.clear();
        self.last.resize(usize::from(is_damped) * domain.points * iterate_width(domain.dim()), 0.0);
        Ok(())
    }

    fn assemble(
        &mut self,
        history: &History,
        increment: &Vec<f64>,
        blend: f64,
        matrices: &mut [BlockMatrix],
    ) -> Result<()> {
        let (node_cells, owned) = (&self.cells.domain.topology.node_cells, self.cells.domain.mesh.owned_nodes());
        let changes = |&cell: &u32| self.stale[cell as usize] || self.varying[cell as usize];
        let dirty: Vec<bool> = (0..node_cells.rows())
            .into_par_iter()
            .with_min_len(4096)
            .map(|node| node < owned && (node_cells.row(node).iter().any(changes) || self.cells.domain.is_linked(node)))
            .collect();
        let (may_yield, varying, reliefs) = (self.may_yield, &self.varying[..], &self.reliefs[..]);
        let at = Linearisation { history, increment, may_yield, varying, reliefs, blend, dirty: &dirty };
        tangent::assemble(&self.cells, &at, &mut self.last, matrices);
        self.stale.copy_from_slice(&self.varying);
        Ok(())
    }

    fn commit(&mut self, history: &mut History, increment: &Vec<f64>, is_sequel: bool) -> Result<Yielding> {
        Ok(with_block_size!(self.cells.domain.dim(), commit(&self.cells, history, increment, is_sequel)))
    }
}

fn internal_force<const N: usize>(body: &mut CpuBody, history: &History, increment: &[f64], force: &mut [f64]) {
    let (ground, domain, may_yield) = (&body.cells, body.cells.domain, body.may_yield);
    let width = |block: &ElementBlock| block.element.shape.nodes() * N;
    let parts = split_by(&mut body.cell_forces, domain.blocks.iter().map(|block| block.cells.len() * width(block)));
    for ((block, part), reliefs) in domain.blocks.iter().zip(parts).zip(&mut body.reliefs) {
        let (element, kept) = (&block.element, usize::from(block.element.is_limited));
        let varying = &mut body.varying[block.cells.clone()];
        let reliefs = split_by(reliefs, varying.chunks(RUN).map(|run| run.len() * kept));
        let runs = (part.par_chunks_mut(RUN * width(block)), varying.par_chunks_mut(RUN), reliefs).into_par_iter();
        let scratch = || (Kinematics::new(element), Strained::new(), [[0.0; 3]; MAX_NODES]);
        runs.enumerate().for_each_init(scratch, |(kinematics, strained, forces), (run, (part, varying, reliefs))| {
            let first = block.cells.start + run * RUN;
            let cells = (first..).zip(part.chunks_exact_mut(width(block)).zip(varying));
            vectorized(
                #[inline(always)]
                || {
                    for (cell, (stored, varying)) in cells {
                        *varying = false;
                        if !ground.active[cell] {
                            stored.fill(0.0);
                            continue;
                        }
                        kinematics.place(&domain.mesh.positions(domain.mesh.cells.nodes(cell)));
                        strained.load::<N>(domain.mesh.cells.nodes(cell), kinematics, increment);
                        let (material, stresses) = (ground.material(cell), &mut strained.strains[..element.points()]);
                        let points = ground.points(history, block.points(cell).start, kinematics);
                        *varying = match reliefs.get_mut(cell - first).filter(|_| may_yield) {
                            Some(relief) => {
                                material.relieve(&points, &kinematics.weights, stresses, relief) > 0
                                    || is_relieved(relief)
                            }
                            None => material.stresses(&points, may_yield, stresses) > 0,
                        } || material.traits.stiffness_depends_on_stress;
                        kinematics.forces(stresses, &mut forces[..element.shape.nodes()]);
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

fn commit<const N: usize>(ground: &StageCells, history: &mut History, increment: &[f64], is_sequel: bool) -> Yielding {
    let (domain, internal_width) = (ground.domain, ground.internal_width);
    let (widths, mut yielded) = ([components(N), plastic_width(N), internal_width], Vec::new());
    for block in &domain.blocks {
        let (count, firsts) = (block.element.points(), block.cells.clone().step_by(RUN));
        let lengths = firsts.clone().map(|first| count * RUN.min(block.cells.end - first));
        let mut widths_left = widths.into_iter();
        let runs = history.arrays_mut().map(|array| {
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
                if !ground.active[cell] {
                    [stress, plastic, internal].into_iter().for_each(|array| array.fill(0.0));
                    return Yielding::default();
                }
                let nodes = domain.mesh.cells.nodes(cell);
                kinematics.place(&domain.mesh.positions(nodes));
                strained.load::<N>(nodes, kinematics, increment);
                let positions = &kinematics.positions[..count];
                let (material, dim, up) = (ground.material(cell), N, domain.up);
                if block.element.is_limited {
                    let (stress, internal) = (&*stress, &*internal);
                    let points = Points { dim, up, positions, stress, plastic: &*plastic, internal, internal_width };
                    let (mut tensors, mut relief) = (strained.strains, Relief::default());
                    material.relieve(&points, &kinematics.weights, &mut tensors[..count], &mut relief);
                    strained.relieve(&relief);
                    // The relief is plastic strain too. At the apex only its sum with the law's own is well defined.
                    for (record, volumetric) in plastic.chunks_exact_mut(widths[1]).zip(relief) {
                        record[..3].iter_mut().for_each(|normal| *normal -= volumetric / 3.0);
                    }
                }
                let mut works = [0.0; MAX_POINTS];
                let points = Points { dim, up, positions, stress, plastic, internal, internal_width };
                let points = material.commit(points, &strained.strains, is_sequel, &mut works);
                let work = works[..count].iter().zip(kinematics.weights).map(|(work, volume)| work * volume).sum();
                if domain.mesh.owns(nodes) { Yielding { points, work } } else { Yielding::default() }
            };
            (first..block.cells.end.min(first + RUN)).map(commit).sum::<Yielding>()
        });
        yielded.par_extend(counts);
    }
    let (own, ranks): (Yielding, _) = (yielded.into_iter().sum(), domain.mesh.ranks());
    Yielding { points: ranks.count(own.points), work: ranks.total(own.work) }
}
