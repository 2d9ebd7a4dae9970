//! The excess pore pressure p of undrained ground, as Biot's equations couple it to the displacement u.
//!
//! It pushes on the skeleton with the forces Q p. The water about each corner is Qᵀ u + S p, and H p flows out of it.
//! So a step in which water flows for the `span` must meet
//!
//! ```text
//! Qᵀ Δu + C Δp + h = 0        C = S + span H
//! ```
//!
//! where h is known at its start. In the residual each of these rows is weighted so that it counts as a force.

use std::ops::Range;
use std::sync::Arc;

use super::criterion::FlowNorms;
use super::pores;
use super::solution::Solution;
use crate::backend::{Backend, Biot};
use crate::deck::Kind;
use crate::error::Result;
use crate::linear::{ScalarSolver, Settings};
use crate::mesh::Form;
use crate::model::structures::water;
use crate::model::{Domain, Model, Stage, corners_of};
use crate::profile::Profile;
use crate::sparse::Pattern;

/// How a step lets water flow.
#[derive(Clone, Copy, Default)]
pub struct Drainage {
    pub span: f64,
    /// The share of the last step's gain in water that this one repeats, as a backward difference of second order has it.
    pub memory: f64,
}

/// What belongs to the ground of one stage. The vectors have an entry for each corner.
struct Continuum<B: Backend> {
    biot: Biot<B::Matrix>,
    conductance: B::Matrix,
    storage: B::Vector,
    /// Whether each corner is in undrained ground.
    is_wet: Vec<bool>,
    /// The volume about each, and what the skeleton gives up there under a unit of pressure.
    volumes: Vec<f64>,
    compliances: Vec<f64>,
}

pub struct Coupling<'a, B: Backend> {
    backend: &'a B,
    domain: &'a Domain,
    /// The entries of a vector of all unknowns that are pressures.
    pub dofs: Range<usize>,
    /// The patterns of Q and Qᵀ.
    patterns: [Arc<Pattern>; 2],
    /// This brings the ghosts of the corners up to date, if there are other ranks.
    route: Option<B::Route>,
    ground: Option<Continuum<B>>,
    /// Whether the pressure is an unknown of the stage. If not, it only pushes.
    pub is_live: bool,
    /// Whether each corner's pressure is an unknown, and the same as ones and zeros.
    is_free: Vec<bool>,
    free: B::Vector,
    /// One over each corner's area.
    per_area: Vec<f64>,
    /// This has C + M, which stands for the Schur complement C + Qᵀ K⁻¹ Q.
    schur: ScalarSolver<'a, B>,
    block: B::Matrix,
    known: B::Vector,
    /// What turns each row into a force, back again, and into a pressure. They are zero where it is held, and at ghosts.
    weights: [B::Vector; 3],
    /// The water that each corner lacks, at the last residual.
    mass_residual: B::Vector,
    ones: B::Vector,
    /// Scratch for the corners, and for the displacement.
    pressures: [B::Vector; 2],
    forces: B::Vector,
}

/// Returns the patterns of Q and Qᵀ, over the cells that may be undrained.
fn patterns(model: &Model) -> [Arc<Pattern>; 2] {
    let (domain, dim, corners) = (&model.domain, model.domain.dim(), model.domain.corners());
    let (cells, unknowns, rows) = (&domain.mesh.cells, domain.mesh.points.len() * dim, corners.node_of_row.len());
    let cells_at = |node: usize| {
        let around = domain.topology.node_cells.row(node).iter().map(|&cell| cell as usize);
        around.filter(move |&cell| {
            node < domain.mesh.owned_nodes()
                && (domain.changes_material || model.start.spec(&model.deck, cell).is_undrained())
        })
    };
    let contacts = domain.mesh.links.list.iter().filter(|link| matches!(link.form, Form::Contact { .. }));
    let mut node_contacts = rustc_hash::FxHashMap::<usize, Vec<_>>::default();
    for (link, &node) in contacts
        .flat_map(|link| link.nodes.iter().map(move |node| (link, node)))
        .filter(|own| domain.mesh.owns(&[*own.1]))
    {
        node_contacts.entry(node as usize).or_default().push(link);
    }
    let touching = |node: usize| node_contacts.get(&node).into_iter().flatten();
    let mut pushing = Pattern::from_rows(unknowns, rows, |unknown, set| {
        cells_at(unknown / dim)
            .chain(touching(unknown / dim).flat_map(|link| link.cells()))
            .flat_map(|cell| cells.corners(cell))
            .for_each(|&node| set.insert(corners.row_of_node[node as usize]));
    });
    pushing.set_halo(corners.pattern.halo.clone());
    let swelling = Pattern::from_rows(rows, unknowns, |row, set| {
        let corner = corners.node_of_row[row] as usize;
        for &node in
            cells_at(corner).flat_map(|cell| cells.nodes(cell)).chain(touching(corner).flat_map(|link| &link.nodes))
        {
            (0..dim as u32).for_each(|i| set.insert(node * dim as u32 + i));
        }
    });
    [pushing, swelling].map(Arc::new)
}

impl<'a, B: Backend> Coupling<'a, B> {
    /// Returns `None` unless the model has undrained ground. `per_area` has one over the area of each unknown's node.
    pub fn new(
        backend: &'a B,
        model: &'a Model,
        settings: Settings,
        per_area: &[f64],
        profile: &'a Profile,
    ) -> Result<Option<Self>> {
        let (domain, corners) = (&model.domain, model.domain.corners());
        let Some(field) = domain.dofs.excess() else { return Ok(None) };
        let vector = || backend.vector(field.dofs.len());
        Ok(Some(Self {
            backend,
            domain,
            dofs: field.dofs.clone(),
            patterns: patterns(model),
            route: corners.pattern.halo.as_ref().map(|halo| backend.route(halo)).transpose()?,
            ground: None,
            is_live: false,
            is_free: Vec::new(),
            free: vector()?,
            per_area: corners.node_of_row.iter().map(|&node| per_area[node as usize * domain.dim()]).collect(),
            schur: ScalarSolver::new(backend, &corners.pattern, domain.dim(), settings, profile)?,
            block: backend.matrix(&corners.pattern, 1)?,
            known: vector()?,
            weights: [vector()?, vector()?, vector()?],
            mass_residual: vector()?,
            ones: backend.vector_from(&vec![1.0; field.dofs.len()])?,
            pressures: [vector()?, vector()?],
            forces: backend.vector(field.dofs.start)?,
        }))
    }

    /// Assembles the matrices of a stage's ground.
    pub fn configure(&mut self, model: &Model, stage: &Stage) -> Result<()> {
        let (backend, domain) = (self.backend, self.domain);
        let is_undrained = |cell: usize| stage.active.spec(&model.deck, cell).is_undrained();
        let cells: Vec<bool> = (0..stage.active.len()).map(|cell| stage.active[cell] && is_undrained(cell)).collect();
        let pores =
            pores::of_cells(model, stage, &cells, model.deck.water.as_ref().map_or(1.0, |water| water.unit_weight));
        self.ground = None;
        let (mut biot, gaps) = (
            backend.biot(domain, &pores, &self.patterns)?,
            water::coupling(domain, &stage.active, &cells, &self.patterns),
        );
        for ((entries, values), matrix) in gaps.iter().zip([&mut biot.pushing, &mut biot.swelling]) {
            backend.add_blocks(values, entries, matrix)?;
        }
        self.ground = Some(Continuum {
            biot,
            conductance: pores::conductance(backend, domain, stage, &pores)?,
            storage: backend.vector_from(&pores::lumped(model, stage, &cells, |_, material| material.storage))?,
            is_wet: corners_of(domain, &cells),
            volumes: pores::lumped(model, stage, &cells, |_, _| 1.0),
            compliances: pores::lumped(model, stage, &cells, |cell, _| pores[cell].compliance),
        });
        Ok(())
    }

    fn ground(&self) -> &Continuum<B> {
        self.ground.as_ref().expect("it is configured first")
    }

    /// Takes the excess out of the corners of a vector of all unknowns that have no undrained ground.
    pub fn forget_absent(&self, unknowns: &mut [f64]) {
        let pressures = unknowns[self.dofs.clone()].iter_mut().zip(&self.ground().is_wet);
        pressures.filter(|(_, is_wet)| !**is_wet).for_each(|(pressure, _)| *pressure = 0.0);
    }

    /// Lets no water flow, as a stage that is not one of consolidation has it throughout.
    pub fn seal(&mut self, stage: &Stage) -> Result<()> {
        let is_wet = self.ground().is_wet.clone();
        self.is_live = stage.spec.is_coupled() && self.domain.mesh.ranks().any(is_wet.contains(&true));
        self.backend.zero(&mut self.known)?;
        // Linear cells have as many pressures as nodes, and need the lumping to be stable at all.
        let is_lumped = self.domain.spaces.len() == 1
            || (stage.spec.kind == Kind::Consolidation && stage.spec.water.time.is_some());
        if self.is_live { self.set_matrices(is_wet, [0.0, f64::from(is_lumped)]) } else { Ok(()) }
    }

    /// Starts a step of consolidation from the `solution`.
    pub fn drain(&mut self, stage: &Stage, solution: &Solution<B>, Drainage { span, memory }: Drainage) -> Result<()> {
        let is_free =
            self.ground().is_wet.iter().zip(&stage.flow.is_drained).map(|(is_wet, is_drained)| is_wet & !is_drained);
        self.set_matrices(is_free.collect(), [span, 1.0])?;
        // h = span H p - memory (Qᵀ Δu + (C - span H) Δp), with the increments of the last step.
        let backend = self.backend;
        self.gain(&solution.last_increment)?;
        let ([last, image], ground) = (&mut self.pressures, self.ground.as_ref().expect("it is configured first"));
        backend.copy_part(&solution.displacement, self.dofs.clone(), image, 0)?;
        backend.axpby(last, memory, &[(1.0, image)])?;
        backend.spmv(&ground.conductance, last, &mut self.known)?;
        backend.axpby(&mut self.known, span, &[(-memory, &self.mass_residual)])
    }

    fn set_matrices(&mut self, is_free: Vec<bool>, span_and_lumping: [f64; 2]) -> Result<()> {
        let (backend, ground) = (self.backend, self.ground.as_ref().expect("it is configured first"));
        backend.upload(&is_free.iter().map(|&own| f64::from(own)).collect::<Vec<_>>(), &mut self.free)?;
        let (matrices, vectors) =
            ([&ground.conductance, &ground.biot.mass, &ground.biot.unseen], [&ground.storage, &self.free]);
        backend.drain(matrices, span_and_lumping, vectors, [&mut self.block, &mut self.schur.matrix])?;
        self.schur.refresh(true, None)?;
        let formulas: [fn(f64, f64) -> f64; 3] =
            [|per_area, own| 1.0 / (per_area * own), |per_area, own| per_area * own, |_, own| 1.0 / own];
        for (weights, formula) in self.weights.iter_mut().zip(formulas) {
            let weight = |(row, &own): (usize, &f64)| {
                if is_free[row] && own > 0.0 { formula(self.per_area[row], own) } else { 0.0 }
            };
            backend.upload(&self.schur.diagonal.iter().enumerate().map(weight).collect::<Vec<_>>(), weights)?;
        }
        self.is_free = is_free;
        Ok(())
    }

    /// Sets the increment of each held pressure to what brings it to zero.
    pub fn hold(&mut self, solution: &Solution<B>, increment: &mut B::Vector) -> Result<()> {
        let (backend, [now, end]) = (self.backend, &mut self.pressures);
        backend.copy_part(&solution.displacement, self.dofs.clone(), now, 0)?;
        backend.copy_part(increment, self.dofs.clone(), end, 0)?;
        backend.axpby(end, 1.0, &[(1.0, now)])?;
        backend.weigh(now, -1.0, &self.free, end, None)?;
        backend.copy_part(now, 0..self.dofs.len(), increment, self.dofs.start)
    }

    /// Brings the ghosts of the pressures in a vector of all unknowns up to date.
    pub fn exchange(&mut self, unknowns: &mut B::Vector) -> Result<()> {
        let (backend, pressures, Some(route)) = (self.backend, &mut self.pressures[0], &self.route) else {
            return Ok(());
        };
        backend.copy_part(unknowns, self.dofs.clone(), pressures, 0)?;
        backend.exchange(route, 1, pressures)?;
        backend.copy_part(pressures, 0..self.dofs.len(), unknowns, self.dofs.start)
    }

    /// Leaves Qᵀ Δu + C Δp in `mass_residual`, and Δp in the first of the scratch vectors. The ghosts of Δu must be up to date.
    fn gain(&mut self, increment: &B::Vector) -> Result<()> {
        let (backend, [pressure, image]) = (self.backend, &mut self.pressures);
        backend.copy_part(increment, 0..self.dofs.start, &mut self.forces, 0)?;
        backend.copy_part(increment, self.dofs.clone(), pressure, 0)?;
        backend.spmv(
            &self.ground.as_ref().expect("it is configured first").biot.swelling,
            &self.forces,
            &mut self.mass_residual,
        )?;
        backend.spmv(&self.block, pressure, image)?;
        backend.axpby(&mut self.mass_residual, 1.0, &[(1.0, image)])
    }

    /// Returns the forces of the pressures in a vector of all `unknowns`, along the axes. They have no later field.
    pub fn push(&mut self, unknowns: &B::Vector) -> Result<&B::Vector> {
        let backend = self.backend;
        backend.copy_part(unknowns, self.dofs.clone(), &mut self.pressures[0], 0)?;
        backend.spmv(
            &self.ground.as_ref().expect("it is configured first").biot.pushing,
            &self.pressures[0],
            &mut self.forces,
        )?;
        Ok(&self.forces)
    }

    /// Turns a vector of all unknowns into the forces of its pressures.
    pub fn turn_into_forces(&mut self, unknowns: &mut B::Vector) -> Result<()> {
        let (backend, moving) = (self.backend, 0..self.dofs.start);
        let forces = self.push(unknowns)?;
        backend.zero(unknowns).and_then(|()| backend.copy_part(forces, moving, unknowns, 0))
    }

    /// Finds the water that each corner lacks after the step's `increment`.
    pub fn find_lack(&mut self, increment: &B::Vector) -> Result<()> {
        self.gain(increment)?;
        self.backend.axpby(&mut self.mass_residual, -1.0, &[(-1.0, &self.known)])
    }

    /// Puts the water that each corner lacks in the `residual`, weighted as a force.
    pub fn put_residual(&mut self, residual: &mut B::Vector) -> Result<()> {
        let (backend, weighted) = (self.backend, &mut self.pressures[0]);
        backend.weigh(weighted, 0.0, &self.weights[0], &self.mass_residual, None)?;
        backend.copy_part(weighted, 0..self.dofs.len(), residual, self.dofs.start)
    }

    /// Returns the dot product of the last residual with the pressures of a `direction`, and its norms.
    pub fn measure(&mut self, direction: &B::Vector) -> Result<(f64, FlowNorms)> {
        let (backend, mass_residual, change) = (self.backend, &self.mass_residual, &mut self.pressures[0]);
        backend.copy_part(direction, self.dofs.clone(), change, 0)?;
        let products = [
            (mass_residual, &*change, Some(&self.free)),
            (mass_residual, mass_residual, Some(&self.weights[0])),
            (mass_residual, mass_residual, Some(&self.weights[2])),
            (mass_residual, &self.free, None),
            (mass_residual, &self.ones, None),
        ];
        let sums = backend.weighted_dots(&products, 0..self.domain.corners().owned_rows(), self.domain.mesh.ranks())?;
        Ok((
            sums[0],
            FlowNorms {
                residual: sums[1].sqrt(),
                local_residual: sums[2].sqrt(),
                lost: sums[3],
                drained: sums[4] - sums[3],
            },
        ))
    }

    /// Sets the pressures of y to the weighted gain in water under those of x and a `movement`, whose ghosts are up to date.
    pub fn multiply(&mut self, movement: &B::Vector, x: &B::Vector, y: &mut B::Vector) -> Result<()> {
        let (backend, [first, second]) = (self.backend, &mut self.pressures);
        backend.copy_part(x, self.dofs.clone(), first, 0)?;
        backend.spmv(&self.block, first, second)?;
        backend.spmv(&self.ground.as_ref().expect("it is configured first").biot.swelling, movement, first)?;
        backend.axpby(second, 1.0, &[(1.0, first)])?;
        backend.weigh(first, 0.0, &self.weights[0], second, None)?;
        backend.copy_part(first, 0..self.dofs.len(), y, self.dofs.start)
    }

    /// Sets the pressures of z to about the Schur complement's solution for those of r.
    pub fn precondition(&mut self, r: &B::Vector, z: &mut B::Vector) -> Result<()> {
        let (backend, [first, second]) = (self.backend, &mut self.pressures);
        backend.copy_part(r, self.dofs.clone(), first, 0)?;
        backend.weigh(second, 0.0, &self.weights[1], first, None)?;
        self.schur.precondition(second, first)?;
        backend.copy_part(first, 0..self.dofs.len(), z, self.dofs.start)
    }

    /// Returns the pressures in a vector of all unknowns.
    pub fn pressures(&mut self, unknowns: &B::Vector) -> Result<Vec<f64>> {
        self.backend.copy_part(unknowns, self.dofs.clone(), &mut self.pressures[0], 0)?;
        self.backend.download(&self.pressures[0])
    }

    /// Returns the water that has left through each held corner in the step, at the last residual.
    pub fn drained(&self) -> Result<Vec<f64>> {
        let mass_residual = self.backend.download(&self.mass_residual)?;
        Ok(mass_residual
            .into_iter()
            .zip(&self.is_free)
            .map(|(own, &is_free)| if is_free { 0.0 } else { own })
            .collect())
    }

    pub fn volumes(&self) -> &[f64] {
        &self.ground().volumes
    }

    /// Returns the water that the skeleton would give up if it took over these pressures, or the `least` where that is more. It is collective.
    pub fn water_behind(&self, pressures: &[f64], least: f64) -> f64 {
        let owned = pressures[..self.domain.corners().owned_rows()].iter().zip(&self.ground().compliances);
        self.domain.mesh.ranks().total(owned.map(|(pressure, compliance)| pressure.abs().max(least) * compliance).sum())
    }

    /// Returns the time that water takes to cross each corner's cells.
    pub fn cell_times(&self) -> Result<Vec<f64>> {
        let (ground, owned) = (self.ground(), self.domain.corners().owned_rows());
        let conductance = self.backend.download_matrix(&ground.conductance)?;
        Ok((0..owned)
            .filter(|&row| ground.is_wet[row])
            .map(|row| ground.compliances[row] / conductance.diagonal::<1>(row)[0][0])
            .collect())
    }
}
