//! One stage's fields on the sketch, in a byte for each value.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::net::flow_net;
use super::sketch::Sketch;
use crate::analysis::Snapshot;
use crate::deck::Kind;
use crate::model::{Model, Stage};
use crate::output::fields::{CellValues, View};
use crate::tensor::{AXIS_NAMES, VOIGT_NAMES, Vec3, Voigt, components, norm, padded, unit};

/// The most supports, or moved nodes, that are marked for one group.
const MARKS: usize = 120;

/// Quantises a field to 256 levels. `None` stands for a vertex in absent ground. With `root`, the levels follow the
/// square root, and so crowd toward the lowest value.
fn field(name: String, figure: usize, root: bool, values: impl Iterator<Item = Option<f64>> + Clone) -> Value {
    let (low, high) =
        values.clone().flatten().fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    // A spread that is only rounding error is no spread.
    let span = Some(high - low).filter(|&span| span > 1e-9 * high.abs().max(low.abs()));
    let level = |value: Option<f64>| {
        let share = value.zip(span).map_or(0.0, |(value, span)| (value - low) / span);
        (255.0 * if root { share.sqrt() } else { share }).round() as u8
    };
    let levels = BASE64_STANDARD.encode(values.map(level).collect::<Vec<_>>());
    json!({ "name": name, "figure": figure, "root": root, "range": [low, low + span.unwrap_or(0.0)], "levels": levels })
}

/// Returns the points at which supports and loads act, each with its direction.
fn marks(model: &Model, stage: &Stage) -> Value {
    let arrows = |list: &[(u32, Vec3)]| -> Vec<[Vec3; 2]> {
        // A stride prime to 6 takes every component of a node in turn.
        let least = model.ranks().count(list.len()).div_ceil(MARKS);
        let stride = (least..).find(|stride| stride % 2 != 0 && stride % 3 != 0).unwrap_or(1);
        let own =
            list.iter().step_by(stride).map(|&(node, along)| [model.domain.mesh.points[node as usize], unit(along)]);
        model.ranks().concat(own.collect())
    };
    let loads = stage.totals.iter().flat_map(|total| total.arrows.iter().copied()).chain(arrows(&stage.movement));
    let supports = stage.held.iter().flat_map(|held| arrows(&held.components));
    json!({ "supports": supports.collect::<Vec<_>>(), "loads": loads.collect::<Vec<_>>() })
}

/// The fields at one vertex.
#[derive(Clone, Serialize, Deserialize)]
struct Sample {
    displacement: Vec3,
    movement: f64,
    stress: Voigt,
    /// As [`View::water_at`] gives them.
    water: [f64; 3],
    height: f64,
    /// The equivalent plastic strain, and its increment.
    plastic: [f64; 2],
}

/// A merged vertex may stand at a node that its own `material` does not reach. It then shows another.
fn sample(model: &Model, view: &View, snapshot: &Snapshot, node: usize, material: u32) -> Option<Sample> {
    let (domain, stage, dim) = (&model.domain, &model.stages[snapshot.step().stage], model.domain.dim());
    let around =
        domain.topology.node_cells.row(node).iter().map(|&cell| cell as usize).filter(|&cell| stage.active[cell]);
    let material = around.clone().map(|cell| view.materials[cell]).min_by_key(|&own| own != material)?;
    let alike = around.filter(|&cell| view.materials[cell] == material);
    let own: Vec<CellValues> = alike.map(|cell| view.values_of(domain, snapshot, cell)).collect();
    let mean = |pick: fn(&CellValues) -> f64| own.iter().map(pick).sum::<f64>() / own.len() as f64;
    let vector = |values: &[f64]| -> Vec3 { padded(&values[node * dim..][..dim]) };
    Some(Sample {
        displacement: vector(&snapshot.state.displacement),
        movement: norm(vector(&snapshot.increment)),
        stress: view.stress_at(domain, stage, &snapshot.state.history.stress, (node as u32, material)),
        water: view.water_at(domain, stage, snapshot, (node as u32, material)),
        height: domain.mesh.points[node][domain.up],
        plastic: [mean(|cell| cell.equivalent_plastic_strain), mean(|cell| cell.plastic_strain_increment)],
    })
}

/// Returns the lengths of the alternating runs of active and absent simplices, starting with an active one.
fn runs(activity: &[bool]) -> Vec<usize> {
    let runs = activity.chunk_by(|a, b| a == b).map(<[_]>::len);
    (activity.first() == Some(&false)).then_some(0).into_iter().chain(runs).collect()
}

/// Returns the JSON from which the report's scripts draw one stage. It is collective.
pub fn drawing(model: &Model, sketch: &Sketch, view: &View, snapshot: &Snapshot) -> String {
    let (domain, stage, dim) = (&model.domain, &model.stages[snapshot.step().stage], model.domain.dim());
    let (activity, mut is_there) = (sketch.activity(domain, &stage.active), vec![false; sketch.vertices.len()]);
    for (vertices, _) in sketch.simplices.iter().zip(&activity).filter(|(_, is_active)| **is_active) {
        vertices.iter().for_each(|&vertex| is_there[vertex as usize] = true);
    }
    let materials = sketch.materials(domain, &stage.active);
    let find =
        |vertex: usize, node| is_there[vertex].then(|| sample(model, view, snapshot, node, materials[vertex]))?;
    let (samples, mut fields) = (sketch.sample(domain, find), Vec::new());
    let mut add = |name: String, figure: usize, pick: &dyn Fn(&Sample) -> f64| {
        fields.push(field(name, figure, figure == 2, samples.iter().map(|sample| sample.as_ref().map(pick))));
    };
    (0..dim).for_each(|i| add(format!("displacement {}", AXIS_NAMES[i]), 0, &|own| own.displacement[i]));
    add("movement in the last step".into(), 0, &|own| own.movement);
    (0..components(dim)).for_each(|k| add(format!("stress {}", VOIGT_NAMES[k]), 1, &|own| own.stress[k]));
    if !stage.water.is_dry() || model.deck.has_undrained_ground() {
        add("pore pressure".into(), 1, &|own| own.water[0]);
    }
    if model.deck.has_undrained_ground() {
        add("excess pore pressure".into(), 1, &|own| own.water[1]);
    }
    if stage.water.is_seeping() && stage.water.unit_weight > 0.0 {
        add("head".into(), 0, &|own| own.height + own.water[0] / stage.water.unit_weight);
    }
    add("equivalent plastic strain".into(), 2, &|own| own.plastic[0]);
    add("plastic strain in the last step".into(), 2, &|own| own.plastic[1]);
    let furthest = samples.iter().flatten().map(|own| norm(own.displacement)).fold(0.0, f64::max);
    let net = (stage.spec.kind == Kind::Seepage && model.ranks().is_root()).then(|| {
        let heads: Vec<f64> = samples.iter().map(|sample| sample.as_ref().map_or(0.0, |own| own.water[2])).collect();
        flow_net(model, stage, (sketch, &materials), &activity, &heads)
    });
    json!({ "runs": runs(&activity), "furthest": furthest, "fields": fields, "marks": marks(model, stage), "net": net })
        .to_string()
}
