//! What each stage changes, under the deck's own keys.

use super::html::{escape, frame, list, paragraph};
use crate::deck::{
    Deck, FLOWS, Hold, KINDS, Load, Motion, Name, Quantity, RegionWater, StageSpec, Support, exact, word,
};
use crate::model::Model;
use crate::output::structures::words;
use crate::tensor::{AXIS_NAMES, Vec3};

/// No more stages than these are listed.
const MAX_STAGES: usize = 1000;

fn axes(chosen: [bool; 3]) -> Vec<&'static str> {
    AXIS_NAMES.into_iter().zip(chosen).filter(|own| own.1).map(|own| own.0).collect()
}

pub fn support(support: &Support, deck: &Deck) -> String {
    let along = match support.hold {
        Hold::Normal => Some("along its normal".into()),
        Hold::Axes(held) => held.contains(&true).then(|| format!("along {}", axes(held).join(" and "))),
    };
    let about = support.rotations.contains(&true).then(|| match deck.analysis.dim() {
        2 => "against rotation".into(),
        _ => format!("against rotation about {}", axes(support.rotations).join(" and ")),
    });
    Some(along.into_iter().chain(about).collect::<Vec<String>>().join(", and "))
        .filter(|own| !own.is_empty())
        .unwrap_or("free".into())
}

fn vector(values: Vec3, deck: &Deck) -> String {
    format!("[{}]", values[..deck.analysis.dim()].iter().map(|&own| exact(own)).collect::<Vec<_>>().join(", "))
}

fn load(load: Load, deck: &Deck) -> String {
    match load {
        Load::Pressure(None) => "none".into(),
        Load::Pressure(Some(pressure)) | Load::Surcharge(pressure) => deck.with_unit(exact(pressure), Quantity::Stress),
        Load::Traction(own) => deck.with_unit(vector(own, deck), Quantity::Stress),
        Load::Force(own) => deck.with_unit(vector(own, deck), Quantity::Force),
        Load::Moment(own) if deck.analysis.dim() == 2 => deck.with_unit(exact(own[2]), Quantity::Work),
        Load::Moment(own) => deck.with_unit(vector(own, deck), Quantity::Work),
    }
}

fn names(key: &str, names: &[Name]) -> String {
    format!(
        "{key}: {}",
        if names.is_empty() {
            "none".into()
        } else {
            names.iter().map(|own| own.text.as_str()).collect::<Vec<_>>().join(", ")
        }
    )
}

fn of_ground(model: &Model, spec: &StageSpec) -> Vec<String> {
    let switched =
        [("remove", [&spec.remove[..], &spec.dismantle].concat()), ("add", [&spec.add[..], &spec.build].concat())];
    let mut lines: Vec<String> =
        switched.iter().filter(|own| !own.1.is_empty()).map(|(key, own)| names(key, own)).collect();
    lines.extend(spec.materials.iter().map(|(region, name)| format!("material.{} = {}", region.text, name.text)));
    lines.extend(spec.prestress.iter().map(|(name, force)| {
        let anchor = model.deck.structures.iter().find(|own| own.is_named(name) && !own.is_interface());
        format!(
            "prestress.{} = {}",
            name.text,
            anchor.map_or(exact(*force), |own| words::with_unit(model, own, 0, exact(*force)))
        )
    }));
    lines.extend(spec.relax.map(|share| format!("relax = {}", exact(share))));
    lines.extend(spec.reset_displacement.then(|| "reset_displacement = true".into()));
    lines
}

fn of_loads(deck: &Deck, spec: &StageSpec) -> Vec<String> {
    let mut lines: Vec<String> =
        spec.loads.iter().map(|(name, own)| format!("{}.{} = {}", own.key(), name.text, load(*own, deck))).collect();
    lines.extend(spec.gravity.map(|own| format!("gravity = {}", exact(own))));
    lines.extend(spec.seismic.map(|own| format!("seismic = {}", vector(own, deck))));
    for (name, motions) in &spec.displacements {
        lines.extend(motions.iter().zip(AXIS_NAMES).take(deck.analysis.dim()).filter_map(
            |(motion, axis)| match motion {
                Motion::Unchanged => None,
                Motion::Free => Some(format!("displacement.{}.{axis} = free", name.text)),
                Motion::By(by) => Some(format!(
                    "displacement.{}.{axis} = {}",
                    name.text,
                    deck.with_unit(exact(*by), Quantity::Length)
                )),
            },
        ));
    }
    lines.extend(spec.supports.iter().map(|(name, own)| format!("supports.{}: {}", name.text, support(own, deck))));
    lines.extend(
        spec.plates
            .iter()
            .map(|(name, own)| format!("rigid.{}: {}", name.text, support(&Hold::Axes(*own).into(), deck))),
    );
    lines
}

fn of_water(deck: &Deck, spec: &StageSpec) -> Vec<String> {
    let (water, mut lines) = (&spec.water, Vec::new());
    let or_none = |value: Option<String>, quantity| value.map_or("none".into(), |own| deck.with_unit(own, quantity));
    lines.extend(
        water
            .table
            .iter()
            .map(|own| format!("water_table = {}", or_none(own.as_ref().map(ToString::to_string), Quantity::Length))),
    );
    lines.extend(water.regions.iter().map(|(name, own)| match own {
        RegionWater::Shared => format!("water.{} = none", name.text),
        RegionWater::Dry => format!("water.{} = dry", name.text),
        RegionWater::Table(table) => format!("water.{} = {}", name.text, deck.with_unit(table, Quantity::Length)),
    }));
    for (key, given, quantity) in [("head", &water.heads, Quantity::Length), ("inflow", &water.inflows, Quantity::Flow)]
    {
        lines.extend(
            given.iter().map(|(name, own)| format!("{key}.{} = {}", name.text, or_none(own.map(exact), quantity))),
        );
    }
    lines.extend(water.seepage_faces.iter().map(|own| names("seepage_face", own)));
    lines.extend(water.drains.iter().map(|own| names("drains", own)));
    lines.extend(water.time.map(|own| format!("time = {}", deck.with_unit(exact(own), Quantity::Time))));
    lines.extend(
        water.until_pressure.map(|own| format!("until_pressure = {}", deck.with_unit(exact(own), Quantity::Stress))),
    );
    lines.extend(
        deck.has_undrained_ground()
            .then(|| format!("drainage = {}", if water.is_drained { "drained" } else { "undrained" })),
    );
    lines
}

/// Lists what a stage changes, and then how it is solved.
pub fn of_stage(model: &Model, spec: &StageSpec) -> Vec<String> {
    let deck = &model.deck;
    let mut lines = [of_ground(model, spec), of_loads(deck, spec), of_water(deck, spec)].concat();
    lines.extend(
        spec.factors.iter().map(|case| format!("the partial factors of `{}`, for this stage alone", case.name)),
    );
    lines.extend([format!("steps = {}", spec.steps), format!("flow = {}", word(&FLOWS, spec.flow))]);
    lines.extend(spec.seeks_collapse().then(|| format!("compare = {}", spec.compare)));
    lines.extend(spec.until_work.map(|own| format!("until_work = {}", deck.with_unit(exact(own), Quantity::Work))));
    lines.extend(
        spec.until_displacement
            .map(|own| format!("until_displacement = {}", deck.with_unit(exact(own), Quantity::Length))),
    );
    lines
}

pub fn table(model: &Model) -> String {
    let row = |(index, spec): (usize, &StageSpec)| {
        let (name, kind) = (escape(&spec.name), word(&KINDS, spec.kind));
        format!("<tr><td>{}</td><td>{name}</td><td>{kind}</td><td>{}</td></tr>", index + 1, list(of_stage(model, spec)))
    };
    let (stages, head) = (&model.deck.stages, "<th>Stage</th><th>Name</th><th>Kind</th><th>Changes</th>");
    let rest =
        if stages.len() > MAX_STAGES { format!(" Only the first {MAX_STAGES} are listed.") } else { String::new() };
    frame(head, &stages.iter().enumerate().take(MAX_STAGES).map(row).collect::<String>())
        + &paragraph(
            "aside",
            &format!("Loads, supports and water stay as they are until a later stage changes them.{rest}"),
        )
}
