//! One stage's fields on the sketch, in a byte for each value.

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::sketch::Sketch;
use crate::analysis::Snapshot;
use crate::model::{Model, Stage};
use crate::output::fields::{CellValues, View};
use crate::tensor::{AXIS_NAMES, VOIGT_NAMES, Vec3, components, norm, padded, unit};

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
        let stride = (list.len().div_ceil(MARKS)..).find(|stride| stride % 2 != 0 && stride % 3 != 0).unwrap_or(1);
        list.iter()
            .step_by(stride)
            .map(|&(node, along)| [model.domain.mesh.points[node as usize], unit(along)])
            .collect()
    };
    let loads = stage.totals.iter().flat_map(|total| total.arrows.iter().copied()).chain(arrows(&stage.movement));
    let supports = stage.held.iter().flat_map(|held| arrows(&held.components));
    json!({ "supports": supports.collect::<Vec<_>>(), "loads": loads.collect::<Vec<_>>() })
}

/// Returns the JSON from which the report's scripts draw one stage.
pub fn drawing(model: &Model, sketch: &Sketch, view: &View, snapshot: &Snapshot) -> String {
    let (domain, stage, dim) = (&model.domain, &model.stages[snapshot.step().stage], model.domain.dim());
    let mut is_there = vec![false; sketch.vertices.len()];
    for (vertices, _) in sketch.simplices.iter().filter(|(_, cell)| stage.active[*cell as usize]) {
        vertices.iter().for_each(|&vertex| is_there[vertex as usize] = true);
    }
    let cells = view.cell_values(domain, snapshot);
    // A merged vertex may stand at a node that its own material does not reach.
    let sample = |(&(node, material), &is_there): (&(u32, u32), &bool)| {
        let around = domain
            .topology
            .node_cells
            .row(node as usize)
            .iter()
            .filter(|&&cell| is_there && stage.active[cell as usize]);
        let material =
            around.clone().map(|&cell| domain.cell_materials[cell as usize]).min_by_key(|&own| own != material)?;
        let alike = around.filter(|&&cell| domain.cell_materials[cell as usize] == material);
        let own: Vec<&CellValues> =
            alike.filter_map(|cell| view.cells.binary_search(cell).ok()).map(|place| &cells[place]).collect();
        let mean = |pick: fn(&CellValues) -> f64| own.iter().map(|cell| pick(cell)).sum::<f64>() / own.len() as f64;
        let plastic = [mean(|cell| cell.equivalent_plastic_strain), mean(|cell| cell.plastic_strain_increment)];
        Some((node as usize, view.stress_at(domain, stage, &snapshot.state.history.stress, (node, material)), plastic))
    };
    let samples: Vec<_> = sketch.vertices.par_iter().zip(&is_there).map(sample).collect();
    let nodes = || samples.iter().map(|sample| sample.as_ref().map(|sample| sample.0));
    let vector = |values: &[f64], node: usize| -> Vec3 { padded(&values[node * dim..][..dim]) };
    let displacement = |node| vector(&snapshot.state.displacement, node);
    let mut fields: Vec<Value> = (0..dim)
        .map(|i| {
            field(format!("displacement {}", AXIS_NAMES[i]), 0, false, nodes().map(|node| Some(displacement(node?)[i])))
        })
        .collect();
    fields.push(field(
        "movement in the last step".into(),
        0,
        false,
        nodes().map(|node| Some(norm(vector(&snapshot.increment, node?)))),
    ));
    for k in 0..components(dim) {
        fields.push(field(
            format!("stress {}", VOIGT_NAMES[k]),
            1,
            false,
            samples.iter().map(|sample| Some(sample.as_ref()?.1[k])),
        ));
    }
    if !stage.water.is_dry() {
        fields.push(field(
            "pore pressure".into(),
            1,
            false,
            nodes().map(|node| Some(stage.water.at(domain.mesh.points[node?]))),
        ));
    }
    for (k, name) in ["equivalent plastic strain", "plastic strain in the last step"].into_iter().enumerate() {
        fields.push(field(name.into(), 2, true, samples.iter().map(|sample| Some(sample.as_ref()?.2[k]))));
    }
    let furthest = nodes().flatten().map(|node| norm(displacement(node))).fold(0.0, f64::max);
    json!({ "runs": sketch.runs(&stage.active), "furthest": furthest, "fields": fields, "marks": marks(model, stage) })
        .to_string()
}
