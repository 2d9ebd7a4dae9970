//! `summary.json`, and the dotted paths that name its numbers.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::design::{self, Verdict};
use super::structures::summary as structures;
use super::wording;
use crate::analysis::{Comparison, Exit, Mechanism, MeshResult, Reading, StageReport, Status, Step, WaterReport};
use crate::deck::{FLOWS, KINDS, Kind, Motion, word};
use crate::model::{Model, Stage};
use crate::ranks::Traffic;
use crate::tensor::{AXIS_NAMES, VOIGT_NAMES};

const FORMAT: u32 = 1;

/// The wall time of a run, and of each of its phases.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Seconds {
    pub total: f64,
    pub read: f64,
    pub setup: f64,
    pub stepping: f64,
    pub output: f64,
    pub stress_update: f64,
    pub assembly: f64,
    pub preconditioner: f64,
    pub linear_solve: f64,
}

impl Seconds {
    /// Splits the stepping time in three: assembly with the stress updates, solve with the preconditioner, and the
    /// rest.
    pub fn split(&self) -> [f64; 3] {
        let (assembly, solve) = (self.stress_update + self.assembly, self.preconditioner + self.linear_solve);
        [assembly, solve, (self.stepping - assembly - solve).max(0.0)]
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Hardware {
    pub cpu: String,
    pub threads: usize,
    pub gpu: Option<String>,
    /// The peak memory on the host, in bytes. Both peaks are the largest rank's.
    pub host_memory: Option<f64>,
    pub device_memory: Option<f64>,
}

/// The seconds spent on each file, mostly beside the solve.
#[derive(Clone, Copy, Debug, Default)]
pub struct Writing {
    pub fields: f64,
    pub checkpoints: f64,
    pub report: f64,
}

/// Everything that is reported of a run, apart from its fields.
#[derive(Clone)]
pub struct Summary {
    /// The model that was solved last, if its mesh or its element is not the deck's.
    pub refined: Option<Arc<Model>>,
    /// Why the refinement ended short of the deck's accuracy, if it did.
    pub shortfall: Option<String>,
    /// The design cases that have been run beside it.
    pub design: Vec<Verdict>,
    pub status: Status,
    pub backend: &'static str,
    pub ranks: usize,
    /// The most that any rank sent in the last pass through the stages.
    pub traffic: Traffic,
    pub hardware: Hardware,
    pub stages: Vec<StageReport>,
    pub seconds: Seconds,
    pub writing: Writing,
    /// The machine's fault that ended the run.
    pub error: Option<String>,
}

fn named(names: &[&str], values: &[f64]) -> Value {
    names.iter().zip(values).map(|(name, value)| (name.to_string(), json!(value + 0.0))).collect::<Map<_, _>>().into()
}

fn reading(reading: &Reading) -> Value {
    json!({
        "displacement": named(&AXIS_NAMES, &reading.displacement),
        "stress": named(&VOIGT_NAMES, &reading.stress),
        "pore_pressure": reading.pore_pressure,
        "excess_pore_pressure": reading.excess_pore_pressure,
        "head": reading.head,
    })
}

/// Returns the scaled loads of a limit load at `factor`, under the deck's own keys. With no factor they have no values.
fn collapse_loads(stage: &Stage, factor: Option<f64>) -> Value {
    let mut loads = Value::Null;
    for scaled in &stage.scaled {
        let value = factor.map_or([f64::NAN; 3], |factor| scaled.at(factor));
        let key = &mut loads[scaled.key];
        *scaled.group.iter().fold(key, |key, group| &mut key[group]) =
            if scaled.is_vector { named(&AXIS_NAMES, &value) } else { json!(value[0] + 0.0) };
    }
    loads
}

fn associated(stage: &Stage, found: &Comparison) -> Value {
    json!({
        "status": found.status,
        "load_factor": found.load_factor,
        "factor_of_safety": found.factor_of_safety,
        "mesh_error": found.mesh_error,
        "collapse_loads": collapse_loads(stage, found.load_factor),
    })
}

pub fn stage(model: &Model, stage: &Stage, report: &StageReport) -> Value {
    let probes = model
        .probes
        .iter()
        .zip(&report.last.probes)
        .map(|((name, _), probe)| (name.clone(), json!(probe.as_ref().map(reading))));
    let reactions = report.last.reactions.iter().map(|(name, force)| (name.clone(), named(&AXIS_NAMES, force)));
    let (unknowns, factor) = (model.domain.whole_unknowns(), report.collapse_factor(stage.spec.kind));
    let of_exits = |pick: fn(&Exit) -> Option<f64>| {
        report.water.exits.iter().map(|exit| (exit.name.clone(), json!(pick(exit)))).collect::<Map<_, _>>()
    };
    let only = MeshResult { unknowns, factor, seconds: report.seconds };
    json!({
        "name": stage.spec.name,
        "kind": word(&KINDS, stage.spec.kind),
        "flow": word(&FLOWS, stage.spec.flow),
        "status": report.status,
        "unknowns": stage.unknowns,
        "steps": report.steps,
        "newton_iterations": report.newton_iterations,
        "linear_iterations": report.linear_iterations,
        "load_factor": report.load_factor,
        "factor_of_safety": report.factor_of_safety,
        "mesh_error": report.mesh_error,
        "step_error": report.step_error,
        "meshes": if report.meshes.is_empty() { json!([only]) } else { json!(report.meshes) },
        "collapse_loads": collapse_loads(stage, report.load_factor),
        "associated": report.associated.as_ref().map(|found| associated(stage, found)),
        "movement": report.movement,
        "plastic_points": report.last.plastic_points,
        "first_imbalance": report.first_imbalance,
        "work": report.last.work,
        "displacement": report.last.displacement,
        "mechanism": report.mechanism,
        "message": report.message,
        "probes": probes.collect::<Map<_, _>>(),
        "reactions": reactions.collect::<Map<_, _>>(),
        "structures": structures::list(model, &report.structures, false),
        "interfaces": structures::list(model, &report.structures, true),
        "time": report.last.time,
        "flows": report.last.flows.iter().map(|(name, rate)| (name.clone(), json!(rate + 0.0))).collect::<Map<_, _>>(),
        "water_balance": report.water.balance,
        "exit_gradient": report.water.exits.iter().filter_map(|exit| exit.gradient).reduce(f64::max),
        "exit_gradients": of_exits(|exit| exit.gradient),
        "exit_heights": of_exits(|exit| exit.height),
        "excess_pore_pressure": report.water.excess,
        "seconds": report.seconds,
    })
}

/// Returns a stage's summary with every entry that it can have, and no values.
pub fn blank_stage(model: &Model, index: usize) -> Value {
    let planned = &model.stages[index];
    let probes = vec![Some(Reading::default()); model.probes.len()];
    let reactions = planned.held.iter().map(|held| (held.name.clone(), [0.0; 3])).collect();
    let flows = planned.flow.by_name(&vec![0.0; planned.flow.boundaries.len()]);
    let exits = flows
        .iter()
        .filter(|_| planned.spec.kind == Kind::Seepage)
        .map(|own| Exit { name: own.0.clone(), ..Exit::default() });
    let water = WaterReport { exits: exits.collect(), ..WaterReport::default() };
    let blank = StageReport::new(Step { probes, reactions, flows, ..Step::default() });
    let report = StageReport {
        mechanism: Some(Mechanism::default()),
        water,
        structures: structures::blank(planned),
        associated: planned.spec.compare.then(|| Comparison::of(&blank, Status::Completed)),
        ..blank
    };
    stage(model, planned, &report)
}

impl Summary {
    pub fn to_json(&self, model: &Model) -> Value {
        let model = self.refined.as_deref().unwrap_or(model);
        let stages = model.stages.iter().zip(&self.stages).map(|(spec, report)| stage(model, spec, report));
        json!({
            "format": FORMAT,
            "version": env!("CARGO_PKG_VERSION"),
            "title": model.deck.title,
            "units": model.deck.units,
            "status": self.status,
            "error": self.error,
            "backend": self.backend,
            "ranks": self.ranks,
            "hardware": self.hardware,
            "unknowns": model.domain.whole_unknowns(),
            "warnings": self.warnings(model),
            "stages": stages.collect::<Vec<_>>(),
            "envelopes": structures::list(model, &structures::envelopes(model, &self.stages), false),
            "design": design::to_json(model, &self.design),
            "seconds": self.seconds,
        })
    }

    pub fn warnings(&self, model: &Model) -> Vec<String> {
        let own = model
            .stages
            .iter()
            .zip(&self.stages)
            .flat_map(|(stage, report)| wording::warnings(stage, report, &model.deck));
        let element = self.refined.as_deref().and_then(wording::older_element);
        model.warnings.iter().cloned().chain(element).chain(own).chain(self.shortfall.clone()).collect()
    }
}

/// Returns the number at a dotted path. Names may hold dots themselves.
pub fn number(value: &Value, path: &str) -> Option<f64> {
    value.as_object()?.iter().find_map(|(key, inner)| match path.strip_prefix(key.as_str())? {
        "" => inner.as_f64(),
        rest => number(inner, rest.strip_prefix('.')?),
    })
}

/// Whether the number at `path` means anything. Of a stage that stopped short, only the load factor at collapse does.
pub fn is_sound(stage: &Value, path: &str) -> bool {
    match path.strip_prefix("associated.") {
        Some(_) if stage["associated"].is_object() => stage["associated"]["status"] == "completed",
        _ => stage["status"] == "completed" || (stage["status"] == "collapsed" && path == "load_factor"),
    }
}

/// Returns the number at a path into a stage, if it [`is_sound`].
pub fn sound_number(stage: &Value, path: &str) -> Option<f64> {
    number(stage, path).filter(|_| is_sound(stage, path))
}

/// Lists every dotted path that leads to a number or to null.
pub fn paths(value: &Value) -> Vec<String> {
    let below = |(key, inner): (&String, &Value)| match inner {
        Value::Number(_) | Value::Null => vec![key.clone()],
        _ => paths(inner).into_iter().map(|path| format!("{key}.{path}")).collect(),
    };
    value.as_object().into_iter().flatten().flat_map(below).collect()
}

/// Lists the paths of a stage's main results: its factor, its flows, or else its movements and the forces that made them.
pub fn headlines(model: &Model, index: usize) -> Vec<String> {
    let (spec, axes) = (&model.stages[index].spec, &AXIS_NAMES[..model.domain.dim()]);
    let moved = spec.displacements.iter().flat_map(|(name, motions)| {
        let axes = axes.iter().zip(motions).filter(|(_, motion)| matches!(motion, Motion::By(_)));
        axes.map(move |(axis, _)| format!("reactions.{}.{axis}", name.text))
    });
    let probes = model
        .probes
        .iter()
        .flat_map(|(name, _)| axes.iter().map(move |axis| format!("probes.{name}.displacement.{axis}")));
    match spec.kind {
        Kind::StrengthReduction => vec!["factor_of_safety".into()],
        Kind::LimitLoad => vec!["load_factor".into()],
        Kind::Load => moved.chain(["displacement".into()]).chain(probes).chain(["movement".into()]).collect(),
        Kind::Seepage => {
            let flow = &model.stages[index].flow;
            flow.by_name(&vec![0.0; flow.boundaries.len()])
                .into_iter()
                .map(|own| format!("flows.{}", own.0))
                .chain(["exit_gradient".into()])
                .collect()
        }
        Kind::Consolidation => ["time", "excess_pore_pressure", "displacement"]
            .map(String::from)
            .into_iter()
            .chain(moved)
            .chain(probes)
            .collect(),
    }
}
