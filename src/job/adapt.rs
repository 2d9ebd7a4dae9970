//! `[mesh] accuracy`: decides after each mesh whether to refine it, and makes the next.

use std::sync::Arc;

use super::estimate::Estimate;
use crate::analysis::{Guide, MeshPass, Refinement, Snapshot, StageReport, Status};
use crate::error::{Error, Result};
use crate::mesh::{Bisection, check_room};
use crate::model::Model;
use crate::output::wording;

/// Each mesh has this many times the nodes of the one before.
const GROWTH: f64 = 1.7;
/// A mesh with less than this many times the nodes would show nothing new.
const LEAST_GROWTH: f64 = 1.2;
/// The level of the first meshes' searches, which need only show the mechanism and the trend.
const ROUGH: f64 = 0.01;
/// A search may use up this share of the accuracy, or of the error that is left.
const LEVEL_SHARE: f64 = 0.2;
/// Refinement ends once this share of the error lies in cells that are too small to split.
const SINGULAR: f64 = 0.3;

/// The next mesh's model, and its start.
pub type Next = (Arc<Model>, Snapshot);

/// What comes of a mesh that has been solved.
pub struct Decision {
    /// The stages' results, in the light of all meshes.
    pub stages: Vec<StageReport>,
    pub next: Option<Next>,
    /// Why refinement ends short of the accuracy, if it does.
    pub warning: Option<String>,
}

/// Returns the start of the first mesh, if the deck asks for an accuracy.
pub fn start(root: &Model) -> Option<Snapshot> {
    let level = level(root.deck.mesh.accuracy?, None);
    Some(Snapshot::before_mesh(Refinement { level, ..Refinement::default() }))
}

fn level(accuracy: f64, error: Option<f64>) -> f64 {
    let wanted = error.map_or(ROUGH, |error| LEVEL_SHARE * accuracy.max(0.25 * error));
    wanted.min(ROUGH)
}

/// Judges the `stages` that were solved on `model`, which is `root` or a refinement of it.
/// `fits` refuses a model that the machine has no room to solve.
pub fn decide(
    root: &Model,
    model: &Model,
    refinement: Refinement,
    stages: Vec<StageReport>,
    fits: impl Fn(&Model) -> Result<()>,
) -> Decision {
    let accuracy = root.deck.mesh.accuracy.unwrap_or(f64::INFINITY);
    let status = stages.last().map_or(Status::Interrupted, |stage| stage.status);
    let trial = MeshPass { unknowns: model.domain.whole_unknowns(), splits: model.domain.mesh.splits().len(), stages };
    let trials: Arc<[MeshPass]> = refinement.trials.iter().cloned().chain([trial]).collect();
    let estimate = Estimate::new(model, &trials, refinement.level);
    let error = estimate.worst();
    let end = |warning| Decision { stages: estimate.stages.clone(), next: None, warning };
    if let Some(next) = (status == Status::NotConverged).then(|| go_back(root, model, &refinement)).flatten() {
        return Decision { next: Some(next), ..end(None) };
    }
    if matches!(status, Status::Interrupted | Status::NotConverged) {
        let earlier = Estimate::new(model, &refinement.trials, refinement.level);
        return end(refinement
            .trials
            .last()
            .map(|last| wording::before_failure(model, last.unknowns, &earlier.stages)));
    }
    if error.is_some_and(|error| error <= accuracy) {
        return end(None);
    }
    let next = refine(root, model, &refinement).and_then(|(next, guides)| fits(&next).map(|()| (next, guides)));
    match next {
        Ok((next, guides)) => {
            let refinement = Refinement { trials, level: level(accuracy, error), guides, ..Refinement::default() };
            Decision { next: Some((Arc::new(next), Snapshot::before_mesh(refinement))), ..end(None) }
        }
        Err(why) => end(Some(wording::short_of_accuracy(accuracy, error, model.domain.whole_unknowns(), &why))),
    }
}

/// Returns the mesh before one on which the solver gave up. Its files are gone, so it is solved again.
fn go_back(root: &Model, model: &Model, refinement: &Refinement) -> Option<Next> {
    let (before, earlier) =
        refinement.trials.split_last().filter(|(before, _)| before.splits > 0 && refinement.failed_at.is_none())?;
    let bisection = Bisection::replay(root.root_mesh(), &model.domain.mesh.splits()[..before.splits])?;
    let (failed_at, level) = (Some(model.domain.whole_unknowns()), refinement.level);
    let start = Snapshot::before_mesh(Refinement { trials: earlier.into(), level, failed_at, ..Refinement::default() });
    Some((Arc::new(root.refined(&bisection).ok()?), start))
}

/// Makes the next model, and carries the guides over to it. An error says why there is none.
fn refine(root: &Model, model: &Model, refinement: &Refinement) -> Result<(Model, Vec<Guide>)> {
    if let Some(unknowns) = refinement.failed_at {
        return Err(Error::input(format!("the solver gave up on the next mesh, of {unknowns}"))
            .remedy("check that the ground is not about to collapse there"));
    }
    let (mesh, dim) = (&model.domain.mesh, model.domain.dim());
    // Every rank refines the whole mesh in the same way, and then takes a new part of it.
    let (ranks, owned) = (mesh.ranks(), mesh.owned_nodes());
    ranks.together(|| check_room(GROWTH * (mesh.whole_cells() * mesh.cells.shape(0).nodes()) as f64))?;
    let mut bisection = Bisection::replay(root.root_mesh(), mesh.splits()).expect("these splits made the mesh");
    // Structures have nodes of their own, which grow about as those of the cells do.
    let nodes = bisection.nodes();
    let allowed =
        (root.deck.mesh.max_unknowns.unwrap_or(usize::MAX) / dim) as f64 * (nodes as f64 / mesh.whole_nodes() as f64);
    let most = (allowed as usize).min((GROWTH * nodes as f64) as usize + 10);
    if (most as f64) < LEAST_GROWTH * nodes as f64 {
        return Err(Error::input("a finer mesh would pass `mesh.max_unknowns`").remedy("raise it"));
    }
    let ([cells, from], mut errors) = (bisection.numbers(mesh), vec![0.0; mesh.whole_cells()]);
    let shares = mesh.own_cells().filter_map(|cell| Some((cells[cell], *refinement.shares.get(cell)?)));
    ranks.gather_all(shares).into_iter().for_each(|(cell, share)| errors[cell as usize] = share);
    if bisection.refine(errors, most) > SINGULAR || bisection.nodes() == nodes {
        return Err(Error::input("the error gathers at a point or a line, where no mesh is fine enough")
            .remedy("spread any force or support that acts on a point over a face"));
    }
    let next = root.refined(&bisection)?;
    let [_, to] = bisection.numbers(&next.domain.mesh);
    let from = ranks.concat(from[..owned].to_vec());
    let carry = |guide: &Guide| {
        let whole = ranks.concat(guide.movement[..owned * dim].to_vec());
        let mut movement = bisection.transfer(&whole, &from, &to);
        movement.resize(next.domain.unknowns(), 0.0);
        Guide { movement: movement.into(), ..*guide }
    };
    let guides = refinement.guides.iter().map(carry).collect();
    Ok((next, guides))
}
