//! The structures in `summary.json`.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::analysis::stations::{Condition, Extremes, QUANTITIES, widen};
use crate::analysis::{StageReport, Status};
use crate::model::{Model, Stage};

fn spans(names: &[&str], extremes: &Extremes) -> Map<String, Value> {
    names
        .iter()
        .zip(extremes.spans)
        .map(|(name, [min, max])| (name.to_string(), json!({ "min": min + 0.0, "max": max + 0.0 })))
        .collect()
}

/// Describes the members among `all` by name, or else the interfaces.
pub fn list(model: &Model, all: &[Extremes], of_interfaces: bool) -> Value {
    let describe = |own: &Extremes| {
        let (structure, has) =
            (&model.deck.structures[own.structure], |condition| json!(own.conditions.contains(&condition)));
        let quantities = &QUANTITIES[..super::table::quantities(model)];
        let mut entry = spans(if of_interfaces { &["normal_stress", "shear_stress"] } else { quantities }, own);
        let [x, y, z] = own.force.map(|part| part + 0.0);
        let more = match of_interfaces {
            true => [("force", json!({ "x": x, "y": y, "z": z })), ("opens", has(Condition::Slack))],
            false => [("kind", json!(structure.kind())), ("yielded", has(Condition::Yielded))],
        };
        entry.extend(
            more.into_iter().chain([("slips", has(Condition::Slipping))]).map(|(key, value)| (key.to_string(), value)),
        );
        (structure.is_interface() == of_interfaces).then(|| (structure.name.text.clone(), entry.into()))
    };
    all.iter().filter_map(describe).collect::<Map<_, _>>().into()
}

/// Says whether a stage ends in an equilibrium that the structures must be designed for.
pub fn stands(stage: &Stage, status: Status) -> bool {
    status == Status::Completed && !stage.spec.seeks_collapse()
}

/// Returns the extremes of each structure over all the stages that stand.
pub fn envelopes(model: &Model, reports: &[StageReport]) -> Vec<Extremes> {
    let mut all: BTreeMap<usize, Extremes> = BTreeMap::new();
    let standing = model.stages.iter().zip(reports).filter(|(stage, report)| stands(stage, report.status));
    for own in standing.flat_map(|(_, report)| &report.structures) {
        let known = all.entry(own.structure).or_insert_with(|| own.clone());
        known.spans = widen(known.spans, &own.spans);
        known.conditions.extend(&own.conditions);
        known.has_pulled_out |= own.has_pulled_out;
    }
    all.into_values().collect()
}

/// Returns an entry of zeros for each structure that a stage has.
pub fn blank(stage: &Stage) -> Vec<Extremes> {
    let there = stage.active.structures.iter().enumerate().filter(|own| *own.1);
    there.map(|(structure, _)| Extremes { structure, ..Extremes::default() }).collect()
}
