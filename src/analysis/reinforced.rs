//! The ground with its structures. The back end has the cells; the links are few beside them, so the host has those.

use std::sync::Arc;

use nalgebra::DVector;
use rayon::prelude::*;

use super::link_matrix::LinkMatrix;
use crate::backend::{Backend, Body, Toward, Yielding};
use crate::deck::Member;
use crate::error::Result;
use crate::material::Material;
use crate::mesh::Form;
use crate::model::structures::{Weakening, strengths};
use crate::model::{Constraints, History, Makeup, Model};
use crate::structure::{Behaviour, Coulomb, Response, YIELDING};

pub struct Reinforced<'a, B: Backend + 'a> {
    pub cells: B::Body<'a>,
    backend: &'a B,
    model: &'a Model,
    active: Arc<Makeup>,
    constraints: Arc<Constraints>,
    /// The nodes that links have, in order, and the places among those of each link's own.
    nodes: Vec<u32>,
    places: Vec<Vec<usize>>,
    /// What the strength of interfaces and bonds is divided by, from the next `set_materials` on.
    pub reduction: f64,
    /// The strength of each point of each contact.
    strengths: Vec<Option<Vec<Coulomb>>>,
    /// Whether every interface dilates as much as it has friction, which makes the tangent symmetric.
    pub is_associated: bool,
    /// Whether any structure can yield, and whether any can for want of strength that a reduction acts on.
    pub yields: bool,
    pub weakens: bool,
    /// What each link that is there made of the last increment.
    responses: Vec<Option<Response>>,
    matrices: Vec<LinkMatrix>,
}

impl<'a, B: Backend> Reinforced<'a, B> {
    pub fn new(backend: &'a B, model: &'a Model) -> Result<Self> {
        let (domain, links) = (&model.domain, &model.domain.mesh.links);
        let nodes: Vec<u32> =
            (0..links.roles.len()).filter(|&node| domain.is_linked(node)).map(|node| node as u32).collect();
        let place = |node: &u32| nodes.partition_point(|own| own < node);
        Ok(Self {
            cells: backend.body(domain)?,
            backend,
            model,
            active: model.start.clone(),
            constraints: Arc::default(),
            places: links.list.iter().map(|link| link.nodes.iter().map(place).collect()).collect(),
            nodes,
            reduction: 1.0,
            strengths: Vec::new(),
            is_associated: true,
            yields: false,
            weakens: false,
            responses: Vec::new(),
            matrices: Vec::new(),
        })
    }

    fn has_none(&self) -> bool {
        self.model.domain.mesh.links.are_absent()
    }

    /// Says whether a strength reduction acts on the limits of a link.
    fn is_reduced(&self, index: usize) -> bool {
        let link = &self.model.domain.mesh.links.list[index];
        matches!((&link.form, &self.model.deck.structures[link.structure].member), (Form::Bond { .. }, Member::Bar(bar)) if bar.reduce)
    }

    /// Returns the response of each link that is there. They are whole at ghosts only if the increment is.
    fn respond(
        &self,
        history: &History<B::Vector>,
        increment: &B::Vector,
        may_yield: bool,
    ) -> Result<Vec<Option<Response>>> {
        let (domain, dim) = (&self.model.domain, self.model.domain.dim());
        let unknowns: Vec<u32> =
            self.nodes.iter().flat_map(|&node| (0..dim as u32).map(move |i| node * dim as u32 + i)).collect();
        let (moved, state) = (self.backend.gather(increment, &unknowns)?, self.backend.download(&history.links)?);
        let law = |index: usize| {
            let jack = self.active.jacks.iter().find(|own| own.0 == domain.mesh.links.list[index].structure);
            match (jack, &self.strengths[index]) {
                (Some(&(_, force)), _) => Behaviour::Jacked(force),
                _ if !may_yield => Behaviour::Elastic,
                (_, Some(strengths)) => Behaviour::Sliding(strengths),
                _ => Behaviour::Limited(if self.is_reduced(index) { self.reduction } else { 1.0 }),
            }
        };
        let laws: Vec<_> = (0..self.places.len()).map(|index| self.active.links[index].then(|| law(index))).collect();
        let respond = |(index, (law, places)): (usize, (Option<Behaviour>, &Vec<usize>))| {
            let movement = DVector::from_fn(places.len() * dim, |k, _| moved[places[k / dim] * dim + k % dim]);
            Some(domain.structures.elements[index].respond(&state[domain.structures.state(index)], &movement, law?))
        };
        Ok(laws.into_par_iter().zip(&self.places).enumerate().with_min_len(32).map(respond).collect())
    }

    /// Adds the `forces` of some links on their nodes to a vector.
    fn add<'f>(&self, forces: impl Iterator<Item = (usize, &'f DVector<f64>)>, vector: &mut B::Vector) -> Result<()> {
        let dim = self.model.domain.dim();
        let mut sums = vec![0.0; self.nodes.len() * dim];
        for (index, forces) in forces {
            forces.iter().enumerate().for_each(|(k, force)| sums[self.places[index][k / dim] * dim + k % dim] += force);
        }
        self.backend.scatter(&sums, &self.nodes, dim, vector)
    }

    /// Adds to a `gauge` the forces whose work is that of the shear in interfaces and bonds. `weights` are those of the cells.
    pub fn add_slip(&self, history: &History<B::Vector>, weights: &[f64], gauge: &mut B::Vector) -> Result<()> {
        let (domain, state) = (&self.model.domain, self.backend.download(&history.links)?);
        let slipping =
            domain.links(&self.active).filter(|(index, _)| self.strengths[*index].is_some() || self.is_reduced(*index));
        let forces = slipping.map(|(index, link)| {
            let (element, is_contact) = (&domain.structures.elements[index], self.strengths[index].is_some());
            let weight = link.cells().map(|cell| weights[cell]).filter(|&own| own > 0.0).fold(1.0, f64::min);
            let stresses = element.stresses(&state[domain.structures.state(index)]);
            let shear =
                |k: usize, _| if is_contact && k.is_multiple_of(domain.dim()) { 0.0 } else { weight * stresses[k] };
            (index, element.strains.tr_mul(&DVector::from_fn(stresses.len(), shear)))
        });
        let forces: Vec<_> = forces.collect();
        self.add(forces.iter().map(|(index, forces)| (*index, forces)), gauge)
    }
}

impl<B: Backend> Body<B> for Reinforced<'_, B> {
    fn configure(&mut self, active: &Arc<Makeup>, constraints: &Arc<Constraints>) -> Result<()> {
        (self.active, self.constraints) = (active.clone(), constraints.clone());
        self.matrices.iter_mut().for_each(LinkMatrix::forget);
        self.cells.configure(active, constraints)
    }

    fn set_materials(&mut self, materials: &[Material]) -> Result<()> {
        let (Model { deck, domain, .. }, active) = (self.model, &*self.active);
        if !self.has_none() {
            let (ranks, stage) = (domain.mesh.ranks(), Weakening { materials, reduction: self.reduction });
            let links = domain.mesh.links.list.par_iter().zip(&active.links).with_min_len(32);
            self.strengths =
                links.map(|(link, is_there)| is_there.then(|| strengths(deck, domain, active, link, stage))?).collect();
            let points = || self.strengths.iter().flatten().flatten();
            let slips = points().any(|own| own.cohesion.is_finite());
            let is_limited =
                |index: &usize| domain.structures.elements[*index].sections.iter().any(|own| !own.limits.is_empty());
            let mut limited = domain.links(active).map(|own| own.0).filter(is_limited);
            (self.is_associated, self.yields, self.weakens) = (
                ranks.all(points().all(Coulomb::is_associated)),
                ranks.any(slips || limited.clone().next().is_some()),
                ranks.any(slips || limited.any(|index| self.is_reduced(index))),
            );
        }
        self.cells.set_materials(materials)
    }

    fn rotate(&self, x: &B::Vector, toward: Toward, y: &mut B::Vector) -> Result<()> {
        self.cells.rotate(x, toward, y)
    }

    fn internal_force(
        &mut self,
        history: &History<B::Vector>,
        increment: &B::Vector,
        may_yield: bool,
        force: &mut B::Vector,
    ) -> Result<()> {
        if self.has_none() {
            return self.cells.internal_force(history, increment, may_yield, force);
        }
        self.responses = self.respond(history, increment, may_yield)?;
        self.cells.internal_force(history, increment, may_yield, force)?;
        self.add(
            self.responses.iter().enumerate().filter_map(|(index, own)| Some((index, &own.as_ref()?.forces))),
            force,
        )
    }

    fn restart(&mut self, is_damped: bool) -> Result<()> {
        self.cells.restart(is_damped)
    }

    fn assemble(
        &mut self,
        history: &History<B::Vector>,
        increment: &B::Vector,
        blend: f64,
        matrices: &mut [B::Matrix],
    ) -> Result<()> {
        self.cells.assemble(history, increment, blend, matrices)?;
        let domain = &self.model.domain;
        for (level, matrix) in matrices.iter_mut().enumerate().filter(|_| !domain.mesh.links.are_absent()) {
            if level == self.matrices.len() {
                self.matrices.push(LinkMatrix::new(domain, level));
            }
            let (values, entries) =
                self.matrices[level].assemble(domain, (&self.active, &self.constraints), &self.responses, blend);
            self.backend.add_blocks(values, entries, matrix)?;
        }
        Ok(())
    }

    fn commit(&mut self, history: &mut History<B::Vector>, increment: &B::Vector, is_sequel: bool) -> Result<Yielding> {
        let yielding = self.cells.commit(history, increment, is_sequel)?;
        if self.has_none() {
            return Ok(yielding);
        }
        let domain = &self.model.domain;
        let (mut state, mut points) = (vec![0.0; domain.structures.state_len()], 0);
        for (index, response) in self.respond(history, increment, true)?.into_iter().enumerate() {
            let Some(response) = response else { continue };
            state[domain.structures.state(index)].copy_from_slice(&response.state);
            let modes = domain.structures.elements[index].modes(&response.state);
            points += modes
                .iter()
                .filter(|&&mode| mode == YIELDING && domain.mesh.owns(&domain.mesh.links.list[index].nodes))
                .count();
        }
        self.backend.upload(&state, &mut history.links)?;
        Ok(Yielding { points: yielding.points + domain.mesh.ranks().count(points), ..yielding })
    }
}
