//! What an analysis that refines its mesh takes from the mesh before, and leaves for the next.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::equilibrium::Equilibrium;
use super::indicator;
use super::journal::Journal;
use super::loading::Loading;
use super::newton::Problem;
use super::report::{Comparison, StageReport, Status};
use crate::backend::Backend;
use crate::deck::Kind;
use crate::error::Result;

/// A stage that moves less than this share of the model's size has no say in the refinement.
const AT_REST: f64 = 1e-9;
/// Where a collapse is sought, the load stages of a model with structures have this share of the refinement among them.
const BESIDE_COLLAPSE: f64 = 0.5;
/// A first step is shortened by no more halvings than this.
const MOST_HALVINGS: usize = 8;

/// The results of one mesh, as they were solved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MeshPass {
    pub unknowns: usize,
    /// How many splits made the mesh from the deck's.
    pub splits: usize,
    pub stages: Vec<StageReport>,
}

/// A state near collapse, at which the same search on the next mesh aims its first step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guide {
    pub stage: usize,
    /// Whether the search is the stage's comparison with associated flow.
    pub is_comparison: bool,
    pub factor: f64,
    /// The displacement since the start of the stage.
    #[serde(skip)]
    pub movement: Arc<[f64]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Refinement {
    /// The meshes before this one.
    pub trials: Arc<[MeshPass]>,
    /// A factor has levelled off on this mesh once it gains less than this while the work doubles.
    pub level: f64,
    pub guides: Vec<Guide>,
    /// The unknowns of a finer mesh on which the solver gave up, if this one is being solved again in its place.
    pub failed_at: Option<usize>,
    /// How much refinement each cell deserves, summed over the stages that have ended.
    #[serde(skip)]
    pub shares: Arc<[f64]>,
}

impl Refinement {
    pub fn guide(&self, stage: usize, is_comparison: bool) -> Option<&Guide> {
        self.guides.iter().find(|guide| (guide.stage, guide.is_comparison) == (stage, is_comparison))
    }

    fn add(&mut self, shares: &[f64]) {
        let earlier = self.shares.iter().chain(std::iter::repeat(&0.0));
        self.shares = shares.iter().zip(earlier).map(|(own, earlier)| own + earlier).collect();
    }
}

/// Spares a prescribed movement the failed attempts by which the mesh before found that it must start gently.
pub fn shorten_first_step<B: Backend>(problem: &Equilibrium<B>, loading: &Loading<B>, journal: &mut Journal) {
    let before = journal.progress.refinement.as_ref().and_then(|own| own.trials.last()?.stages.get(loading.index));
    let cuts = before.map_or(0, |report| report.steps.saturating_sub(loading.stage.spec.steps));
    if cuts > 0 && loading.movement.is_some() && problem.is_damped() {
        journal.position().load_step /= (2 << cuts.min(MOST_HALVINGS - 1)) as f64;
    }
}

/// Notes what the next mesh needs of a search or a stage that has just ended, if the mesh is refined for its sake.
pub fn record<B: Backend>(
    problem: &mut Equilibrium<B>,
    loading: &Loading<B>,
    journal: &mut Journal,
    status: Status,
) -> Result<()> {
    let (backend, model, spec) = (problem.backend, loading.model, &loading.stage.spec);
    let Some(mut refinement) = journal.progress.refinement.clone() else { return Ok(()) };
    let pressures = match (spec.kind, &mut problem.coupling) {
        (Kind::Seepage, _) if journal.report().water.is_flowing => Some(loading.heads.to_vec()),
        (Kind::Consolidation, Some(coupling)) => Some(coupling.pressures(&problem.solution.displacement)?),
        _ => None,
    };
    if let Some(found) = pressures.map(|pressures| indicator::measure_flow(model, loading.stage, &pressures)) {
        journal.report().water.indicator = Some(found.total);
        refinement.add(&found.shares);
        journal.progress.refinement = Some(refinement.clone());
    }
    let report = journal.report();
    let factor = Comparison::of(report, status).collapse_factor(spec.kind);
    let has_moved = report.last.displacement > AT_REST * model.domain.mesh.extent();
    let has_structures = !model.deck.structures.is_empty();
    // Ground that yields and does not collapse may have a mechanism that is too thin for the mesh.
    let is_wanted = if spec.seeks_collapse() {
        report.last.plastic_points > 0
    } else {
        has_moved && (!model.deck.seeks_collapse() || has_structures)
    };
    if factor.is_none() && !(status == Status::Completed && is_wanted) {
        return Ok(());
    }
    let solution = &problem.solution;
    solution.moved_in_stage(&mut problem.direction)?;
    let (moved, last) = (backend.download(&problem.direction)?, backend.download(&solution.last_increment)?);
    let is_mechanism = factor.is_some() || spec.seeks_collapse();
    let movement = if is_mechanism { &last } else { &moved };
    let found = indicator::measure(model, loading.stage, movement, &solution.download()?.history, is_mechanism);
    let share =
        if model.deck.seeks_collapse() && !is_mechanism { BESIDE_COLLAPSE / model.stages.len() as f64 } else { 1.0 };
    refinement.add(&found.shares.iter().map(|own| share * own).collect::<Vec<_>>());
    journal.report().indicator = Some(found.total);

    // Only a convex problem comes to the same collapse by any path. The nodes of structures have no place in the next mesh.
    let is_free = spec.seeks_collapse() && !has_structures && spec.until_work.or(spec.until_displacement).is_none();
    let (stage, is_comparison) = (loading.index, loading.is_associated);
    refinement.guides.retain(|guide| (guide.stage, guide.is_comparison) != (stage, is_comparison));
    if let Some(factor) = factor.filter(|_| is_free && problem.is_symmetric()) {
        let movement = moved.iter().zip(&last).map(|(moved, last)| moved - last).collect();
        refinement.guides.push(Guide { stage, is_comparison, factor, movement });
    }
    journal.progress.refinement = Some(refinement);
    Ok(())
}
