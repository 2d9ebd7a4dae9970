//! Takes a model through its stages. It reports through an observer, and never prints.
//!
//! From the top down: [`run`] solves each `stage`; a stage hands its `Loading` to a stepper, `load_control`,
//! `work_control` or `consolidation`, after any `seepage`; a stepper has `newton` solve the `Equilibrium` of each step; and the `Journal` commits that step to
//! the `Solution` and tells the observer.

mod anderson;
mod bend;
mod blocks;
mod bordered;
mod bounds;
mod clock;
mod closure;
mod collapse;
mod consolidation;
mod coupling;
mod criterion;
mod curve;
mod doubling;
mod equilibrium;
mod gauge;
mod indicator;
mod journal;
pub mod linear_system;
mod link_matrix;
mod load_control;
mod loading;
mod mechanism;
mod movement;
mod newton;
mod observer;
mod pores;
mod readings;
mod refinement;
mod reinforced;
mod renewal;
mod report;
mod seepage;
mod snapshot;
mod solution;
mod stage;
pub mod stations;
mod stiffening;
mod ties;
mod tributary;
mod work_control;

use std::sync::Arc;
use std::time::Instant;

pub use curve::LEAST_LOAD;
use equilibrium::Equilibrium;
pub use equilibrium::{assembly_bytes, stress_update_bytes};
use journal::Journal;
use load_control::LoadControl;
use loading::Loading;
pub use observer::{Event, Fetch, Observer};
pub use refinement::{Guide, MeshPass, Refinement};
pub use report::{Comparison, Exit, Mechanism, MeshResult, Reading, StageReport, Status, Step, WaterReport};
pub use seepage::{PIPING, USUAL_POROSITY};
pub use snapshot::{Heads, Origin, Progress, Snapshot, State};

use crate::backend::Backend;
use crate::error::Result;
use crate::model::{Model, Stage};
use crate::profile::Profile;

/// How a run ended.
pub struct Outcome {
    pub stages: Vec<StageReport>,
    /// What the next mesh needs, if the mesh is refined for an accuracy.
    pub refinement: Option<Refinement>,
    /// The seconds before the first step.
    pub setup: f64,
    /// The seconds spent in the observer.
    pub output: f64,
    /// A machine's fault that stopped the run after it had begun to solve.
    pub failure: Option<crate::error::Error>,
}

/// Says whether the body and the preconditioner of one stage serve the next.
fn is_alike(before: &Stage, stage: &Stage) -> bool {
    let kind = |own: &Stage| (own.spec.seeks_collapse(), own.is_compressible);
    Arc::ptr_eq(&before.constraints, &stage.constraints)
        && Arc::ptr_eq(&before.ties, &stage.ties)
        && kind(before) == kind(stage)
}

/// Solves every stage, from the start or from a snapshot.
pub fn run<B: Backend>(
    backend: &B,
    model: &Model,
    resume: Option<Snapshot>,
    profile: &Profile,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let started = Instant::now();
    let (mut problem, mut stepper) = (Equilibrium::new(backend, model, profile)?, LoadControl::new(backend, model)?);
    let refinement = resume.as_ref().and_then(|snapshot| snapshot.progress.refinement.clone());
    let (resume, solution) = (resume.filter(Snapshot::has_step), &mut problem.solution);
    if let Some(snapshot) = &resume {
        solution.upload(&snapshot.state)?;
        solution.heads = snapshot.state.heads.clone();
        backend.upload(&snapshot.increment, &mut solution.last_increment)?;
        backend.upload(&snapshot.origin.state.displacement, &mut solution.stage_start)?;
    } else if let Some(initial) = &model.initial {
        backend.upload(&initial.stress, &mut solution.history.stress)?;
        backend.upload(&initial.internal, &mut solution.history.internal)?;
        backend.upload(&initial.links, &mut solution.history.links)?;
    }
    let resumed = resume.as_ref().map(|snapshot| snapshot.progress.stages.len() - 1);
    let (first, mut journal) = (resumed.unwrap_or(0), Journal::new(observer, resume));
    journal.progress.refinement = refinement;
    problem.configure(&model.stages[first])?;
    let setup = started.elapsed().as_secs_f64();

    let solve = |index: usize| {
        let (stage, is_resumed) = (&model.stages[index], resumed == Some(index));
        journal.start_clock();
        if !is_resumed {
            journal.open_stage(stage);
            // A checkpoint has the heads only while they are in force.
            if index > 0 && !model.stages[index - 1].water.is_seeping() {
                problem.solution.heads = Heads::default();
            }
        }
        if index > first && !is_alike(&model.stages[index - 1], stage) {
            problem.configure(stage)?;
        }
        let mut loading = Loading::new(backend, model, index, &problem.solution.heads.now)?;
        stage::solve(&mut stepper, &mut problem, &mut loading, &mut journal, is_resumed)
    };
    let stop = (first..model.stages.len()).map(solve).find(|status| !matches!(status, Ok(Status::Completed)));
    let stages = journal.progress.stages.iter().cloned().collect();
    let (refinement, failure) = (journal.progress.refinement, stop.and_then(Result::err));
    Ok(Outcome { stages, refinement, setup, output: journal.output, failure })
}

#[cfg(test)]
mod element_tests;
#[cfg(test)]
mod linear_tests;
