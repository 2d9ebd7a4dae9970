//! What the picture says of a stage, in the deck's own terms.

use super::water;
use crate::deck::{Hold, KINDS, Kind, Load, Motion, Name, Quantity, word};
use crate::model::{Model, Stage};
use crate::tensor::{AXIS_NAMES, Vec3};
use crate::text::{show, show_coordinate, show_point};

pub fn heading(index: usize, stage: &Stage) -> String {
    format!("Stage {}: {} ({})", index + 1, stage.spec.name, word(&KINDS, stage.spec.kind))
}

/// Returns the load with this label, if the stage itself sets it.
pub fn set_in(stage: &Stage, label: &str) -> Option<Load> {
    stage.spec.loads.iter().find(|(name, load)| format!("{}.{}", load.key(), name.text) == label).map(|(_, load)| *load)
}

/// Gives the value that the load with this label has in a stage, unless it is weight or water.
pub fn load(model: &Model, index: usize, label: &str) -> Option<String> {
    let (own, load) = (0..=index).rev().find_map(|own| Some((own, set_in(&model.stages[own], label)?)))?;
    let value = match load {
        Load::Pressure(pressure) => model.deck.with_unit(show(pressure?), Quantity::Stress),
        Load::Surcharge(pressure) => model.deck.with_unit(show(pressure), Quantity::Stress),
        Load::Traction(vector) => model.deck.with_unit(show_point(&vector[..model.domain.dim()]), Quantity::Stress),
        Load::Force(vector) => model.deck.with_unit(show_point(&vector[..model.domain.dim()]), Quantity::Force),
        Load::Moment(vector) if model.domain.dim() == 2 => model.deck.with_unit(show(vector[2]), Quantity::Work),
        Load::Moment(vector) => model.deck.with_unit(show_point(&vector), Quantity::Work),
    };
    let is_scaled = own == index && model.stages[index].spec.kind == Kind::LimitLoad;
    Some(format!("{label} = {value}{}", if is_scaled { ", scaled" } else { "" }))
}

/// Says how far a stage moves a group, if it does.
pub fn movement(stage: &Stage, group: &str) -> Option<String> {
    let (name, motions) = stage.spec.displacements.iter().find(|(name, _)| name.text.eq_ignore_ascii_case(group))?;
    let part = |(motion, axis): (&Motion, &str)| match motion {
        Motion::By(by) => Some(format!("{axis} by {}", show(*by))),
        _ => None,
    };
    let parts: Vec<String> = motions.iter().zip(AXIS_NAMES).filter_map(part).collect();
    (!parts.is_empty()).then(|| format!("{}: {}", name.text, parts.join(", ")))
}

/// Names the directions in which a group is held. It is collective.
fn support(model: &Model, index: usize, group: &str, components: &[(u32, Vec3)]) -> Option<String> {
    let changes = model.stages[..=index].iter().flat_map(|stage| &stage.spec.supports);
    let latest = model.deck.supports.iter().chain(changes).rfind(|(name, _)| name.text == group);
    let is_held = |axis: &usize| model.ranks().any(components.iter().any(|(_, along)| along[*axis] != 0.0));
    let axes: String = (0..3).filter(is_held).map(|axis| AXIS_NAMES[axis]).collect();
    let is_roller = latest.is_some_and(|(_, support)| support.hold == Hold::Normal);
    (!axes.is_empty()).then(|| format!("{group} {}", if is_roller { "along its normal" } else { &axes }))
}

/// Returns the lists that stand under a stage's panel, each after its title. It is collective.
pub fn notes(model: &Model, index: usize) -> Vec<(&'static str, Vec<String>)> {
    let (stage, dim) = (&model.stages[index], model.domain.dim());
    let names = |names: &[Name]| names.iter().map(|name| name.text.clone()).collect();
    let supports = stage.held.iter().filter_map(|held| support(model, index, &held.name, &held.components));
    let loads = stage.totals.iter().map(|total| load(model, index, &total.label).unwrap_or(total.label.clone()));
    let earlier = || model.stages[..=index].iter().rev().map(|stage| &stage.spec);
    let gravity = earlier().find_map(|spec| spec.gravity).map(|gravity| format!("gravity = {}", show(gravity)));
    let seismic = earlier().find_map(|spec| spec.seismic).map(|own| format!("seismic = {}", show_point(&own[..dim])));
    let table = water::levels(model, stage).map(|levels| {
        let [low, high] = levels.map(show_coordinate);
        let axis = AXIS_NAMES[model.domain.up];
        if low == high { format!("{axis} = {low}") } else { format!("{axis} from {low} to {high}") }
    });
    vec![
        ("Removes", names(&stage.spec.remove)),
        ("Adds", names(&stage.spec.add)),
        (
            "Structures",
            crate::output::structures::words::changes(&stage.spec).iter().map(|line| line.replace('`', "")).collect(),
        ),
        ("Held", supports.collect()),
        ("Loads", loads.chain(gravity).chain(seismic).collect()),
        ("Moves", stage.spec.displacements.iter().filter_map(|(name, _)| movement(stage, &name.text)).collect()),
        ("Water table", table.into_iter().collect()),
        (
            "Conditions",
            crate::output::water::conditions(model, stage).iter().map(|line| line.replace('`', "")).collect(),
        ),
    ]
}
