//! Reads the arrays of format 1. They are flat, and follow the numbering along Morton's curve.
//!
//! That format has only a fingerprint of its mesh. A change to the numbering must keep the old one for this file.

use std::sync::Arc;

use super::mesh::RowMap;
use super::source::{Refusal, Source};
use crate::analysis::{Origin, Progress, Snapshot, State};
use crate::model::{Domain, History, Model};
use crate::tensor::sub;

/// Returns the whole of a model that has only one rank's part. One process wrote the file, so one has room for it.
pub fn whole(model: &Model) -> Result<Option<Model>, Refusal> {
    let whole = (!model.ranks().is_alone()).then(|| Model::build(model.deck.clone()));
    whole.transpose().map_err(|error| Refusal::Changed(error.to_string()))
}

/// Returns the `part`'s share of a snapshot of the `whole`.
pub fn share(snapshot: Snapshot, whole: &Domain, part: &Domain) -> Snapshot {
    let (rows, widths) = (RowMap::within(whole, part), History::widths(part));
    let pick = |values: &[f64], width: usize, rows: &[usize]| -> Vec<f64> {
        rows.iter().filter(|_| !values.is_empty()).flat_map(|row| &values[row * width..][..width]).copied().collect()
    };
    let nodal = |values: &[f64]| pick(values, part.dim(), &rows.nodes);
    let state = |State { displacement, history, .. }: &State| {
        let [stress, plastic, internal] =
            [0, 1, 2].map(|k| pick(history.arrays()[k], *widths.arrays()[k], &rows.points));
        State {
            displacement: nodal(displacement),
            history: History { stress, plastic, internal, links: Vec::new() },
            ..State::default()
        }
    };
    let origin = Arc::new(Origin { force: nodal(&snapshot.origin.force), state: state(&snapshot.origin.state) });
    Snapshot {
        state: state(&snapshot.state),
        increment: nodal(&snapshot.increment),
        origin,
        progress: snapshot.progress,
    }
}

/// Returns FNV-1a over the numbered mesh, its groups and its integration points.
pub fn fingerprint(model: &Model) -> u64 {
    let mesh = &model.domain.mesh;
    // Single precision forgives the last digit of a generator's sines, which differs between machines.
    let coordinates =
        mesh.points.iter().flat_map(|&point| sub(point, mesh.points[0])).map(|x| (x as f32 + 0.0).to_bits());
    let groups = mesh.groups.iter().flat_map(|group| {
        let members = group.cells().iter().chain(group.sides().flat_map(|(_, nodes)| nodes)).copied();
        group.label().into_bytes().into_iter().map(u32::from).chain(members)
    });
    let words = coordinates
        .chain(mesh.cells.connectivity().iter().copied())
        .chain(groups)
        .chain(mesh.points[0].map(|x| (x as f32).to_bits()));
    let rules =
        model.domain.blocks.iter().flat_map(|block| [block.element.points() as u32, block.element.modes as u32]);
    words.chain(rules).fold(0xcbf2_9ce4_8422_2325, |hash, word| (hash ^ u64::from(word)).wrapping_mul(0x0100_0000_01b3))
}

/// Reads the state of a step.
/// `has_origin` says whether the stage keeps its whole starting state, as a collapse stage does.
pub fn snapshot(source: &Source, model: &Model, progress: Progress, has_origin: bool) -> Result<Snapshot, Refusal> {
    let (domain, widths) = (&model.domain, History::widths(&model.domain));
    let nodal = |name: &str| source.array(name, domain.unknowns());
    let state = |prefix: &str, points: usize| -> Result<State, Refusal> {
        let history = History {
            stress: source.array(&format!("{prefix}stress"), points * widths.stress)?,
            plastic: source.array(&format!("{prefix}plastic"), points * widths.plastic)?,
            // No law of that format has a state of its own.
            internal: vec![0.0; points * widths.internal],
            links: Vec::new(),
        };
        Ok(State { displacement: nodal(&format!("{prefix}displacement"))?, history, ..State::default() })
    };
    let kept = if has_origin { domain.points } else { 0 };
    let origin = Arc::new(Origin { force: nodal("origin/force")?, state: state("origin/", kept)? });
    Ok(Snapshot { progress, state: state("", domain.points)?, increment: nodal("increment")?, origin })
}
