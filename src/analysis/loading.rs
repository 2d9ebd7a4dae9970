//! What a stage does to the ground: its path of loads, its prescribed movement and its materials.

use std::sync::Arc;

use super::equilibrium::Equilibrium;
use super::snapshot::Progress;
use crate::backend::{Backend, Body, Toward};
use crate::deck::{Apply, InitialStress, MaterialSpec};
use crate::error::Result;
use crate::material::{Flow, Material};
use crate::model::{LoadCase, Model, Stage};
use crate::tensor::{add_scaled, norm, sub};

/// Rounding may leave this fraction of the largest stress out of balance.
const ROUNDING: f64 = 1e-9;

pub struct Loading<'a, B: Backend> {
    backend: &'a B,
    pub model: &'a Model,
    pub stage: &'a Stage,
    /// The stage's place in the model.
    pub index: usize,
    /// The load is `start` at a load factor of 0, and `end` at 1. Both are along the axes.
    pub start: B::Vector,
    pub end: B::Vector,
    /// The stage's prescribed movement, if it has any.
    pub movement: Option<B::Vector>,
    /// Whether every material takes associated flow, whatever the stage's own rule is.
    pub is_associated: bool,
    /// Whether Davis' rule has taken the place of the stage's own.
    pub is_davis: bool,
    /// Whether all undrained ground keeps its volume, as in a collapse stage.
    pub is_sealed: bool,
    /// The pressure heads that seepage has found.
    pub heads: Arc<[f64]>,
    /// The most gravity that the pressure within a cell may have to carry.
    gravity: f64,
}

impl<'a, B: Backend> Loading<'a, B> {
    /// Makes the loading of a stage. Its path ends at the stage's loads, and has yet to be given its start.
    pub fn new(backend: &'a B, model: &'a Model, index: usize, heads: &Arc<[f64]>) -> Result<Self> {
        let (stage, field) = (&model.stages[index], model.domain.dofs.displacement());
        let movement = || {
            let mut values = vec![0.0; model.domain.unknowns()];
            for (node, by) in &stage.movement {
                values[field.at(*node as usize)].copy_from_slice(&by[..field.components]);
            }
            backend.vector_from(&values)
        };
        // A stage starts from the weight of the one before. A limit load gives its own factor by factor.
        let first = stage.base.as_ref().filter(|(_, start)| *start == 0.0).map_or(&stage.loads, |(base, _)| base);
        let earlier = index.checked_sub(1).map(|previous| &model.stages[previous].loads);
        let gravities = earlier.into_iter().chain([first]).map(|loads| norm(loads.acceleration(model.domain.up)));
        let at_rest = if index == 0 && model.deck.initial.stress == InitialStress::K0 { 1.0 } else { 0.0 };
        Ok(Self {
            gravity: gravities.fold(at_rest, f64::max),
            backend,
            model,
            stage,
            index,
            start: backend.vector(model.domain.unknowns())?,
            end: backend.vector_from(&model.forces(stage, &stage.loads, heads)?)?,
            movement: stage.is_moved.then(movement).transpose()?,
            is_associated: false,
            is_davis: false,
            is_sealed: false,
            heads: heads.clone(),
        })
    }

    pub fn previous_stage(&self) -> Option<&'a Stage> {
        self.index.checked_sub(1).map(|previous| &self.model.stages[previous])
    }

    pub fn set_start(&mut self, loads: &LoadCase) -> Result<()> {
        self.backend.upload(&self.model.forces(self.stage, loads, &self.heads)?, &mut self.start)
    }

    pub fn set_end(&mut self, loads: &LoadCase) -> Result<()> {
        self.backend.upload(&self.model.forces(self.stage, loads, &self.heads)?, &mut self.end)
    }

    /// Starts the path from the forces that the stress carries. The problem's imbalance must be that of the path's end.
    pub fn start_in_balance(&mut self, problem: &mut Equilibrium<B>) -> Result<()> {
        let (backend, model) = (self.backend, self.model);
        // Where a node is held, the path starts from the load before, so that reactions are right on the way.
        match self.previous_stage() {
            Some(previous) => {
                backend.upload(&model.forces(previous, &previous.loads, &self.heads)?, &mut self.start)?
            }
            None if model.deck.initial.stress == InitialStress::None => backend.zero(&mut self.start)?,
            None => backend.copy(&self.end, &mut self.start)?,
        }
        backend.axpby(&mut problem.load, 0.0, &[(1.0, &self.end), (-1.0, &problem.imbalance), (-1.0, &self.start)])?;
        problem.body.rotate(&problem.load, Toward::Unknowns, &mut problem.direction)?;
        problem.body.rotate(&problem.direction, Toward::Axes, &mut problem.load)?;
        backend.axpby(&mut self.start, 1.0, &[(1.0, &problem.load)])
    }

    /// Ends the path short of the stage's loads, if the stage only relaxes the ground. The path must have its start.
    pub fn relax(&mut self) -> Result<()> {
        self.stage
            .spec
            .relax
            .map_or(Ok(()), |share| self.backend.axpby(&mut self.end, share, &[(1.0 - share, &self.start)]))
    }

    /// Puts the problem's load at `factor` along the path.
    pub fn set_load(&self, problem: &mut Equilibrium<B>, factor: f64) -> Result<()> {
        self.backend.axpby(&mut problem.load, 0.0, &[(1.0 - factor, &self.start), (factor, &self.end)])
    }

    /// Does as `set_load`, and sets what the residual is measured against for loads up to there.
    pub fn aim_at(&self, problem: &mut Equilibrium<B>, progress: &Progress, factor: f64) -> Result<()> {
        let backend = self.backend;
        backend.axpby(&mut problem.load, 0.0, &[(factor, &self.end), (-factor, &self.start)])?;
        problem.body.rotate(&problem.load, Toward::Unknowns, &mut problem.residual)?;
        self.set_load(problem, factor)?;
        let largest = problem.largest_stress()?;
        let (criterion, change) = (&mut problem.criterion, &problem.residual);
        criterion.reference = progress.reference.max(criterion.norm(change)?).max(criterion.norm(&problem.load)?);
        criterion.reference = criterion.reference.max(criterion.least_references[0]);
        criterion.local_reference = criterion.local_norm(change)?.max(criterion.least_references[1]);
        criterion.local_floor = progress.position.inherited.max(ROUNDING * largest);
        Ok(())
    }

    /// Gives the problem the stage's materials, with their strength divided by `reduction`.
    pub fn set_strength(&self, problem: &mut Equilibrium<B>, reduction: f64) -> Result<()> {
        self.set_materials(problem, reduction, self.gravity)
    }

    /// Gives the problem the materials of a limit load that has reached `factor`, at which the ground may weigh more.
    pub fn set_weight(&self, problem: &mut Equilibrium<B>, factor: f64) -> Result<()> {
        let Some((base, _)) = self.stage.base.as_ref().filter(|_| problem.domain.is_limited()) else { return Ok(()) };
        let [from, to] = [base, &self.stage.loads].map(|loads| loads.acceleration(self.model.domain.up));
        self.set_materials(problem, 1.0, self.gravity.max(norm(add_scaled(from, factor, sub(to, from)))))
    }

    fn set_materials(&self, problem: &mut Equilibrium<B>, reduction: f64, gravity: f64) -> Result<()> {
        let water = self.model.deck.water.as_ref().map_or(0.0, |water| water.unit_weight);
        let prepare = |(law, spec): (&Material, &MaterialSpec)| {
            let stage = &self.stage.spec;
            let law = stage.law_of(law, spec);
            let law = if self.is_sealed && spec.is_undrained() { law.sealed(true) } else { law };
            let flow = match (stage.rules(spec), self.is_associated, self.is_davis) {
                (true, true, _) => Flow::Associated,
                (true, _, true) => Flow::Davis,
                _ => stage.flow_of(spec),
            };
            let heaviest = spec.unit_weight.max(spec.unit_weight_saturated).max(water);
            let law = law.perfect(stage.seeks_collapse() || (self.is_associated && law.traits.is_non_associated));
            let law = law.compressible(self.stage.is_compressible);
            law.under(flow, if spec.reduce { reduction } else { 1.0 }).weighing(gravity * heaviest)
        };
        let materials = self.model.domain.materials.iter().zip(&self.model.deck.materials);
        let deck = &self.model.deck;
        let case =
            deck.case.as_ref().filter(|case| case.apply == Apply::FromStart).or(self.stage.spec.factors.as_ref());
        problem.body.reduction = reduction * case.map_or(1.0, |case| case.bond_factor(deck));
        problem.set_materials(&materials.map(prepare).collect::<Vec<_>>())
    }
}
