//! The start and end of a stage.

use std::sync::Arc;
use std::time::Instant;

use super::newton::POLISHED;
use super::report::{Cursor, Event, Ground, Origin, StageReport, Status, Step};
use super::{Run, mechanism};
use crate::backend::{Backend, Body, Toward};
use crate::deck::InitialStress;
use crate::error::Result;
use crate::material::{Flow, Material};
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
        let flow_of = |spec| if self.is_comparing { Flow::Associated } else { stage.flow_of(spec) };
        let reduce = |(law, spec): (&Material, _)| law.under(flow_of(spec), if spec.reduce { reduction } else { 1.0 });
        let materials: Vec<_> = model.domain.materials.iter().zip(&model.deck.materials).map(reduce).collect();
        self.state.set_materials(&materials)
    }

    pub(super) fn stage(&mut self, index: usize, is_configured: bool, is_resumed: bool) -> Result<Status> {
        let (model, stage) = (self.model, &self.model.stages[index]);
        self.clock = (Instant::now(), self.output);
        if !is_resumed {
            let number = self.progress.stages.last().map_or(0, |report| report.last.number);
            self.progress.stages.push_back_mut(StageReport::new(Step { number, stage: index, ..Step::default() }));
            self.progress.cursor = Cursor::new(stage.spec.steps);
            (self.converged, self.snapshot) = (None, None);
        }
        let is_like = |other: &Stage| {
            Arc::ptr_eq(&stage.freedom, &other.freedom) && stage.spec.seeks_collapse() == other.spec.seeks_collapse()
        };
        if !is_configured && !is_like(&model.stages[index - 1]) {
            self.configure(stage)?;
        }
        self.backend.upload(&model.forces(stage, &stage.loads)?, &mut self.path[1])?;
        self.reduce_strength(self.progress.cursor.reduction)?;
        if !is_resumed {
            self.begin(index)?;
        }
        self.backend.upload(&self.origin.force, &mut self.path[0])?;
        self.movement = (!stage.movement.is_empty())
            .then(|| self.backend.vector_from(&movement(stage, model.domain.dim())))
            .transpose()?;
        self.state.is_displaced = self.movement.is_some();
        let (solver, first_imbalance) =
            (self.state.solver.describe(self.state.is_symmetric()), self.report().first_imbalance);
        self.tell(&Event::Stage { index, stage, solver, first_imbalance })?;

        let mut status = if stage.spec.seeks_collapse() { self.collapse_stage()? } else { self.load_stage()? };
        self.conclude(status)?;
        let lines = model.lines.iter().map(|line| self.read_probes(line.probes.iter())).collect::<Result<Vec<_>>>()?;
        self.book();
        if stage.spec.compare && status != Status::Interrupted && self.compare(status)? {
            status = Status::Interrupted;
        }
        self.report().status = status;
        let report = self.report().clone();
        self.tell(&Event::StageEnd { index, report: &report, lines: &lines })?;
        Ok(status)
    }

    /// Measures the movement of a stage that stands, or the mechanism of one that has collapsed.
    fn conclude(&mut self, status: Status) -> Result<()> {
        let (backend, stage, has_message) = (self.backend, self.current(), self.report().message.is_some());
        if status == Status::Completed && !stage.spec.seeks_collapse() {
            self.report().movement = Some(self.firm_movement()?);
        } else if status == Status::Collapsed || (status == Status::Completed && !has_message) {
            let (increment, stress) =
                (backend.download(&self.last)?, backend.download(&self.state.body.state().stress)?);
            let mechanism = mechanism::measure(&self.model.domain, stage, &increment, &stress);
            self.report().mechanism = mechanism.filter(|mechanism| mechanism.uplift || !has_message);
        }
        Ok(())
    }

    /// Finds the state that the stage starts from.
    fn begin(&mut self, index: usize) -> Result<()> {
        let (backend, model, dim) = (self.backend, self.model, self.model.domain.dim());
        let (stage, previous) = (&model.stages[index], index.checked_sub(1).map(|previous| &model.stages[previous]));
        if previous.is_some_and(|previous| previous.spec.seeks_collapse()) {
            self.upload(&self.origin.clone().ground)?;
        }
        let mut ground = Ground { displacement: backend.download(&self.displacement)?, ..Ground::default() };
        for (displacement, &present) in ground.displacement.chunks_exact_mut(dim).zip(&*stage.present) {
            if stage.spec.reset_displacement || !present {
                displacement.fill(0.0);
            }
        }
        backend.upload(&ground.displacement, &mut self.displacement)?;
        backend.copy(&self.displacement, &mut self.start)?;
        if stage.spec.seeks_collapse() {
            ground = Self::download(backend, &self.displacement, &mut self.state.body)?;
        }
        self.balance(ground)
    }

    /// Starts the path of loads from the forces that the stress carries. The next stage may go on from `ground`.
    pub(super) fn balance(&mut self, ground: Ground) -> Result<()> {
        let (backend, model, stage) = (self.backend, self.model, self.current());
        let previous = (self.progress.stages.len() - 1).checked_sub(1).map(|previous| &model.stages[previous]);
        backend.combine(&mut self.last, 0.0, &[])?;
        // A stress that this stage's materials cannot hold is returned first, since no smaller step would ease it.
        let state = &mut self.state;
        backend.combine(&mut state.increment, 0.0, &[])?;
        state.body.commit(&state.increment)?;
        backend.copy(&self.path[1], &mut state.load)?;
        state.evaluate(false)?;
        let acting =
            self.progress.reference.max(backend.norm(&state.load)?).max(state.reaction_norm).max(state.residual_norm);
        let first_imbalance = if acting > 0.0 { state.residual_norm / acting } else { 0.0 };
        let is_unchanged = (state.local_residual - self.progress.leftover).abs() <= 1e-3 * self.progress.leftover;
        if stage.spec.seeks_collapse() {
            self.progress.cursor.inherited = 1.01 * self.progress.leftover;
        } else if is_unchanged && stage.movement.is_empty() {
            self.progress.cursor.inherited = 1.01 * self.progress.leftover / POLISHED;
        }

        // Where a node is held, the path starts from the load before, so that reactions are right on the way.
        let [from, to] = &mut self.path;
        match previous {
            Some(previous) => backend.upload(&model.forces(previous, &previous.loads)?, from)?,
            None => backend.combine(
                from,
                0.0,
                &[(f64::from(u8::from(model.deck.initial.stress != InitialStress::None)), to)],
            )?,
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
    let mut values = vec![0.0; stage.present.len() * dim];
    stage.movement.iter().for_each(|(node, by)| values[*node as usize * dim..][..dim].copy_from_slice(&by[..dim]));
    values
}
