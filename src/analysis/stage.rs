//! The start and end of a stage.

use std::sync::Arc;
use std::time::Instant;

use super::report::{Cursor, Event, Ground, Origin, StageReport, Status, Step};
use super::{Run, mechanism};
use crate::backend::{Backend, Body, Toward};
use crate::deck::MaterialSpec;
use crate::error::Result;
use crate::material::Material;
use crate::model::Stage;

impl<B: Backend> Run<'_, B> {
    /// Sets the body and the solver up for a stage's regions, supports and kind.
    pub(super) fn configure(&mut self, stage: &Stage) -> Result<()> {
        let state = &mut self.state;
        state.body.configure(&stage.active, &stage.freedom)?;
        self.backend.combine(&mut state.increment, 0.0, &[])?;
        state.body.internal_force(&state.increment, false, &mut state.imbalance)?;
        state.body.assemble(&state.increment, 0.0, &mut state.solver.matrices)?;
        state.solver.set_up(&stage.freedom, stage.spec.seeks_collapse())
    }

    /// Gives the body the stage's materials, with their strength divided by `reduction`.
    pub(super) fn reduce_strength(&mut self, reduction: f64) -> Result<()> {
        let (model, stage) = (self.model, &self.current().spec);
        let reduce = |(law, spec): (&Material, &MaterialSpec)| match stage.flow_of(spec) {
            flow if spec.reduce && reduction != 1.0 => law.reduced(reduction).under(flow),
            flow => law.under(flow),
        };
        self.state
            .set_materials(&model.domain.materials.iter().zip(&model.deck.materials).map(reduce).collect::<Vec<_>>())
    }

    pub(super) fn stage(&mut self, index: usize, is_configured: bool, is_resumed: bool) -> Result<Status> {
        let (model, stage) = (self.model, &self.model.stages[index]);
        self.clock = (Instant::now(), self.output);
        if !is_resumed {
            let number = self.progress.stages.last().map_or(0, |report| report.last.number);
            self.progress.stages.push(StageReport::new(Step { number, stage: index, ..Step::default() }));
            self.progress.cursor =
                Cursor { stride: 1.0 / stage.spec.steps as f64, reduction: 1.0, ..Cursor::default() };
            (self.converged, self.snapshot) = (None, None);
        }
        let is_like = |other: &Stage| {
            Arc::ptr_eq(&stage.freedom, &other.freedom) && stage.spec.seeks_collapse() == other.spec.seeks_collapse()
        };
        if !is_configured && !is_like(&model.stages[index - 1]) {
            self.configure(stage)?;
        }
        self.backend.upload(&stage.load, &mut self.path[1])?;
        self.reduce_strength(self.progress.cursor.reduction)?;
        if !is_resumed {
            self.begin(index)?;
        }
        self.backend.upload(&self.origin.force, &mut self.path[0])?;
        self.movement = (!stage.movement.is_empty())
            .then(|| self.backend.vector_from(&movement(stage, model.domain.dim())))
            .transpose()?;
        let (solver, first_imbalance) =
            (self.state.solver.describe(self.state.is_symmetric()), self.report().first_imbalance);
        self.tell(&Event::Stage { index, stage, solver, first_imbalance })?;

        let status = if stage.spec.seeks_collapse() { self.collapse_stage()? } else { self.load_stage()? };
        let has_collapsed = status == Status::Collapsed || (stage.spec.seeks_collapse() && status == Status::Completed);
        if has_collapsed && self.report().message.is_none() {
            self.report().mechanism = mechanism::measure(&model.domain, stage, &self.backend.download(&self.last)?);
        }
        self.report().status = status;
        let lines = model.lines.iter().map(|line| self.read_probes(line.probes.iter())).collect::<Result<Vec<_>>>()?;
        self.book();
        let report = self.report().clone();
        self.tell(&Event::StageEnd { index, report: &report, lines: &lines })?;
        Ok(status)
    }

    /// Finds the state that the stage starts from, and the forces that it carries.
    fn begin(&mut self, index: usize) -> Result<()> {
        let (backend, model, dim) = (self.backend, self.model, self.model.domain.dim());
        let (stage, previous) = (&model.stages[index], index.checked_sub(1).map(|previous| &model.stages[previous]));
        if previous.is_some_and(|previous| previous.spec.seeks_collapse()) {
            self.upload(&self.origin.clone().ground)?;
        }
        let mut ground = Ground { displacement: backend.download(&self.displacement)?, ..Ground::default() };
        for (displacement, &present) in ground.displacement.chunks_exact_mut(dim).zip(&stage.present) {
            if stage.spec.reset_displacement || !present {
                displacement.fill(0.0);
            }
        }
        backend.upload(&ground.displacement, &mut self.displacement)?;
        backend.copy(&self.displacement, &mut self.start)?;
        backend.combine(&mut self.last, 0.0, &[])?;
        if stage.spec.seeks_collapse() {
            ground = Self::download(backend, &self.displacement, &mut self.state.body)?;
        }

        // A stress that this stage's materials cannot hold is returned first, since no smaller step would ease it.
        let state = &mut self.state;
        backend.combine(&mut state.increment, 0.0, &[])?;
        state.body.commit(&state.increment)?;
        backend.copy(&self.path[1], &mut state.load)?;
        state.evaluate(false)?;
        let acting =
            self.progress.reference.max(backend.norm(&state.load)?).max(state.reaction_norm).max(state.residual_norm);
        let first_imbalance = if acting > 0.0 { state.residual_norm / acting } else { 0.0 };

        // Where a node is held, the path starts from the load before, so that reactions are right on the way.
        let [from, to] = &mut self.path;
        match previous {
            Some(previous) => backend.upload(&previous.load, from)?,
            None => backend.combine(from, 0.0, &[(f64::from(u8::from(model.initial_stress.is_some())), to)])?,
        }
        backend.combine(&mut state.load, 0.0, &[(1.0, to), (-1.0, &state.imbalance), (-1.0, from)])?;
        state.body.rotate(&state.load, Toward::Unknowns, &mut state.direction)?;
        state.body.rotate(&state.direction, Toward::Axes, &mut state.load)?;
        backend.combine(from, 1.0, &[(1.0, &state.load)])?;
        self.origin = Arc::new(Origin { force: backend.download(from)?, ground });

        backend.copy(from, &mut state.load)?;
        state.evaluate(false)?;
        let reading = self.read()?;
        let report = self.report();
        (report.first_imbalance, report.last) = (first_imbalance, Step { number: report.last.number, ..reading });
        Ok(())
    }
}

fn movement(stage: &Stage, dim: usize) -> Vec<f64> {
    let mut values = vec![0.0; stage.load.len()];
    stage.movement.iter().for_each(|(node, by)| values[*node as usize * dim..][..dim].copy_from_slice(&by[..dim]));
    values
}
