//! One stage's fields on the sketch, in a byte or two for each value.

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::net::flow_net;
use super::noise::{Noise, OF_LARGEST, cleaned};
use super::sketch::Sketch;
use crate::analysis::Snapshot;
use crate::deck::Kind;
use crate::mesh::{Form, Link};
use crate::model::{Model, Stage};
use crate::output::fields::{CellValues, View};
use crate::output::record::MAX_SECTIONS;
use crate::tensor::{AXIS_NAMES, VOIGT_NAMES, Vec3, Voigt, add_scaled, components, norm, padded, sub, unit};

/// The most supports, or moved nodes, that are marked for one group.
const MARKS: usize = 120;
/// The most straight pieces that structures are drawn in.
const MEMBER_PIECES: usize = 1500;
/// Values take two bytes each if all the stages' drawings would then have no more than this many.
const FINE_BYTES: usize = 4_500_000;
/// A stage has about this many fields.
const FIELDS: usize = 16;
/// A hydrostatic table is drawn in this many straight pieces.
const TABLE_PIECES: usize = 120;

/// What a field measures. A stage has a figure for each, which the scripts know by its place here.
#[derive(Clone, Copy, PartialEq)]
enum Dimension {
    Length,
    Stress,
    /// Its levels follow the square root, and so crowd toward the lowest value.
    Strain,
}

/// Quantises a field to so many `bytes` for each vertex. `None` stands for a vertex in absent ground.
/// Values below the `noise` are zero.
fn field(name: String, figure: Dimension, noise: f64, bytes: usize, values: &[Option<f64>]) -> Value {
    let (root, values) =
        (figure == Dimension::Strain, values.iter().map(|own| own.map(|own| cleaned([own], noise)[0])));
    let (low, high) =
        values.clone().flatten().fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    // A spread that is only rounding error is no spread.
    let span = Some(high - low).filter(|&span| span > 1e-9 * high.abs().max(low.abs()));
    let level = |value: Option<f64>| {
        let share = value.zip(span).map_or(0.0, |(value, span)| (value - low) / span);
        let level = (f64::from((1 << (8 * bytes)) - 1) * if root { share.sqrt() } else { share }).round() as u16;
        level.to_le_bytes().into_iter().take(bytes)
    };
    let (levels, range) =
        (BASE64_STANDARD.encode(values.flat_map(level).collect::<Vec<_>>()), [low, low + span.unwrap_or(0.0)]);
    json!({ "name": name, "figure": figure as u8, "root": root, "range": range, "levels": levels })
}

/// Returns the ends of the straight pieces of a stage's members. It is collective.
fn members(model: &Model, stage: &Stage) -> Vec<[Vec3; 2]> {
    let (domain, structures) = (&model.domain, &model.deck.structures);
    if structures.is_empty() {
        return Vec::new();
    }
    let is_member = |link: &&Link| {
        domain.mesh.owns(&link.nodes)
            && stage.active.structures[link.structure]
            && matches!(link.form, Form::Facet { .. })
    };
    let edges = |link: &Link| -> Vec<[Vec3; 2]> {
        let Some((shape, nodes, _)) = link.halves().filter(|_| !structures[link.structure].groups().is_empty()) else {
            return Vec::new();
        };
        shape.edges().map(|own| [own[0], own[1]].map(|a| domain.mesh.points[nodes[a] as usize])).collect()
    };
    let sheets =
        model.ranks().concat(domain.links(&stage.active).map(|own| own.1).filter(is_member).flat_map(edges).collect());
    let rows =
        structures.iter().zip(&stage.active.structures).filter(|own| *own.1).flat_map(|(own, _)| own.member.bars());
    rows.take(MEMBER_PIECES)
        .chain(sheets.iter().step_by(sheets.len().div_ceil(MEMBER_PIECES).max(1)))
        .copied()
        .collect()
}

/// Returns the line of a plane model's water table, if it has one.
fn water_table(model: &Model, stage: &Stage) -> Vec<Vec3> {
    let ([low, high], up) = (model.domain.mesh.bounds(), model.domain.up);
    let on_table = |k: usize| {
        let mut point = add_scaled(low, k as f64 / TABLE_PIECES as f64, sub(high, low));
        point[up] += stage.water.table_head(point);
        point
    };
    let is_drawn = model.domain.dim() == 2 && stage.water.has_table() && !stage.water.is_seeping();
    (0..=TABLE_PIECES).filter(|_| is_drawn).map(on_table).collect()
}

/// Returns the points at which supports and loads act, each with its direction, and the lines of structures and water.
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
    let (supports, loads): (Vec<_>, Vec<_>) = (supports.collect(), loads.collect());
    json!({ "supports": supports, "loads": loads, "members": members(model, stage), "table": water_table(model, stage) })
}

/// The fields at one vertex.
#[derive(Clone, Serialize, Deserialize)]
struct Sample {
    displacement: Vec3,
    /// The displacement at the stage's start.
    start: Vec3,
    movement: f64,
    stress: Voigt,
    /// The pore pressure, its excess part and the pressure head, as [`View::water_at`] gives them.
    water: [f64; 3],
    height: f64,
    /// The equivalent plastic strain, and its increment.
    plastic: [f64; 2],
}

/// Returns the fields of a `material` at a node.
/// A merged vertex may stand at a node that its own material does not reach. It then shows another.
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
        start: vector(&snapshot.origin.state.displacement),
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

/// Takes the value of one field from a sample.
type Pick = Box<dyn Fn(&Sample) -> f64 + Send>;

/// Lists the fields of a stage. The ground `has_moved` if it had any displacement at the stage's start.
fn shown(model: &Model, stage: &Stage, has_moved: bool, has_heads: bool) -> Vec<(String, Dimension, Pick)> {
    let (dim, mut fields) = (model.domain.dim(), Vec::new());
    let mut add = |name: &str, figure: Dimension, pick: Pick| fields.push((name.to_string(), figure, pick));
    for i in 0..dim {
        add(&format!("displacement {}", AXIS_NAMES[i]), Dimension::Length, Box::new(move |own| own.displacement[i]));
    }
    for i in (0..dim).filter(|_| has_moved) {
        let name = format!("displacement {} in this stage", AXIS_NAMES[i]);
        add(&name, Dimension::Length, Box::new(move |own| own.displacement[i] - own.start[i]));
    }
    add("movement in the last step", Dimension::Length, Box::new(|own| own.movement));
    for k in 0..components(dim) {
        add(&format!("stress {}", VOIGT_NAMES[k]), Dimension::Stress, Box::new(move |own| own.stress[k]));
    }
    if !stage.water.is_dry() || model.deck.has_undrained_ground() {
        add("pore pressure", Dimension::Stress, Box::new(|own| own.water[0]));
    }
    if model.deck.has_undrained_ground() {
        add("excess pore pressure", Dimension::Stress, Box::new(|own| own.water[1]));
    }
    if has_heads {
        let unit_weight = stage.water.unit_weight;
        add("head", Dimension::Length, Box::new(move |own| own.height + own.water[0] / unit_weight));
    }
    add("equivalent plastic strain", Dimension::Strain, Box::new(|own| own.plastic[0]));
    add("plastic strain in the last step", Dimension::Strain, Box::new(|own| own.plastic[1]));
    fields
}

/// Returns the JSON from which the report's scripts draw one stage. It is collective.
pub fn drawing(model: &Model, sketch: &Sketch, view: &View, snapshot: &Snapshot) -> String {
    let (domain, stage) = (&model.domain, &model.stages[snapshot.step().stage]);
    let (activity, mut is_there) = (sketch.activity(domain, &stage.active), vec![false; sketch.vertices.len()]);
    for (vertices, _) in sketch.simplices.iter().zip(&activity).filter(|(_, is_active)| **is_active) {
        vertices.iter().for_each(|&vertex| is_there[vertex as usize] = true);
    }
    let materials = sketch.materials(domain, &stage.active);
    let find =
        |vertex: usize, node| is_there[vertex].then(|| sample(model, view, snapshot, node, materials[vertex]))?;
    let samples = sketch.sample(domain, find);
    let (noise, present) = (Noise::new(model, stage, snapshot.step()), || samples.iter().flatten());
    let furthest = present().map(|own| norm(own.displacement)).fold(0.0, f64::max);
    let largest = present().flat_map(|own| own.stress).fold(0.0, |most, own| own.abs().max(most));
    let floors = [noise.length.max(OF_LARGEST * furthest), noise.stress.max(OF_LARGEST * largest), 0.0];
    let bytes = if 2 * FIELDS * samples.len() * model.stages.len().min(MAX_SECTIONS) <= FINE_BYTES { 2 } else { 1 };
    let has_heads = stage.water.is_seeping() && stage.water.unit_weight > 0.0;
    let has_moved = present().any(|own| norm(own.start) > noise.length);
    let quantise = |(name, figure, pick): (String, Dimension, Pick)| {
        let values: Vec<_> = samples.iter().map(|sample| sample.as_ref().map(&pick)).collect();
        field(name, figure, floors[figure as usize], bytes, &values)
    };
    let fields: Vec<Value> = shown(model, stage, has_moved, has_heads).into_par_iter().map(quantise).collect();
    let changed = domain
        .changes_material
        .then(|| BASE64_STANDARD.encode(materials.iter().map(|&own| own as u8).collect::<Vec<_>>()));
    let net = (has_heads && stage.spec.kind == Kind::Seepage && model.ranks().is_root()).then(|| {
        let heads: Vec<f64> = samples.iter().map(|sample| sample.as_ref().map_or(0.0, |own| own.water[2])).collect();
        flow_net(model, stage, (sketch, &materials), &activity, &heads)
    });
    json!({ "runs": runs(&activity), "materials": changed, "fields": fields, "marks": marks(model, stage), "net": net })
        .to_string()
}
