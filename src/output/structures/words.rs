//! Structures in words, for the terminal and the report alike.

use crate::analysis::stations::{AXIAL, Condition, DEFLECTION, Extremes, HOOP_AXIAL, HOOP_MOMENT, MOMENT, SHEAR};
use crate::deck::{Deck, InterfaceStrength, Member, Name, Quantity, Row, Side, StageSpec, Structure, entry, exact};
use crate::model::Model;
use crate::output::wording::rounded;
use crate::text::{show, show_place, show_point};

/// A value below this share of the largest of its structure is rounding.
pub const NOISE: f64 = 1e-7;

/// Says whether a structure's forces are for a unit of width, and not for one member.
pub fn is_per_length(model: &Model, structure: &Structure) -> bool {
    let row = match &structure.member {
        Member::Anchor(anchor) => &anchor.row,
        Member::Bar(bar) => &bar.row,
        _ => return true,
    };
    model.domain.dim() == 2 && row.spacing.is_none() && !row.is_on_axis(0)
}

/// Writes a value of a structure's quantity `k` with its unit.
pub fn with_unit(model: &Model, structure: &Structure, k: usize, value: String) -> String {
    let quantities =
        [Quantity::Force, Quantity::Force, Quantity::Work, Quantity::Length, Quantity::Force, Quantity::Work];
    let quantity = if structure.is_interface() { Quantity::Stress } else { quantities[k] };
    model
        .deck
        .units
        .of(quantity, is_per_length(model, structure))
        .map_or(value.clone(), |unit| format!("{value} {unit}"))
}

/// What a member's ranges are called. Only axisymmetry has the last two.
pub const NAMES: [&str; 6] = ["axial force", "shear", "moment", "deflection", "hoop force", "hoop moment"];

/// Returns the places in [`NAMES`] of the quantities that a structure has.
pub fn quantities(model: &Model, structure: &Structure) -> &'static [usize] {
    match (structure.kind(), model.domain.is_axisymmetric()) {
        ("plate", true) => &[AXIAL, SHEAR, MOMENT, DEFLECTION, HOOP_AXIAL, HOOP_MOMENT],
        ("plate" | "pile", _) => &[AXIAL, SHEAR, MOMENT, DEFLECTION],
        ("geogrid", true) => &[AXIAL, HOOP_AXIAL],
        ("interface", _) => &[AXIAL, SHEAR],
        _ => &[AXIAL],
    }
}

/// Returns the range of each quantity. It is empty where the member has none.
pub fn ranges(model: &Model, extremes: &Extremes) -> [String; 6] {
    let structure = &model.deck.structures[extremes.structure];
    let known = quantities(model, structure);
    let largest =
        extremes.spans[..DEFLECTION].as_flattened().iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    std::array::from_fn(|k| {
        let floor = NOISE * if k != DEFLECTION { largest } else { super::peak(extremes.spans[k]).abs() };
        let [low, high] = extremes.spans[k].map(|value| rounded(if value.abs() < floor { 0.0 } else { value }, 4));
        if known.contains(&k) {
            with_unit(model, structure, k, if low == high { low } else { format!("{low} to {high}") })
        } else {
            String::new()
        }
    })
}

pub fn state(structure: &Structure, extremes: &Extremes) -> String {
    let words = [
        (Condition::Yielded, "has yielded"),
        (Condition::Slipping, if extremes.has_pulled_out { "slips from end to end" } else { "slips in places" }),
        (Condition::Slack, if structure.is_interface() { "opens" } else { "is slack in places" }),
    ];
    words.iter().filter(|own| extremes.conditions.contains(&own.0)).map(|own| own.1).collect::<Vec<_>>().join(" and ")
}

/// Gives a member's forces in one line.
pub fn forces(model: &Model, extremes: &Extremes) -> String {
    let structure = &model.deck.structures[extremes.structure];
    let named = NAMES.into_iter().zip(ranges(model, extremes));
    let parts = named.filter(|own| !own.1.is_empty()).map(|(name, range)| format!("{name} {range}"));
    let state = Some(state(structure, extremes)).filter(|own| !own.is_empty()).map(|own| format!("it {own}"));
    format!("{} `{}`: {}", structure.kind(), structure.name.text, parts.chain(state).collect::<Vec<_>>().join("; "))
}

/// Names the members that are at their strength, and those whose bond is.
pub fn yielded(deck: &Deck, all: &[Extremes]) -> Vec<String> {
    let sentence = |is_so: fn(&Extremes) -> bool, verbs: [&str; 2]| {
        let named =
            all.iter().filter(|own| is_so(own)).map(|own| format!("`{}`", deck.structures[own.structure].name.text));
        let names: Vec<String> = named.collect();
        (!names.is_empty()).then(|| format!("{} {}", names.join(", "), verbs[usize::from(names.len() > 1)]))
    };
    let yielded = sentence(|own| own.conditions.contains(&Condition::Yielded), ["has yielded", "have yielded"]);
    yielded
        .into_iter()
        .chain(sentence(|own| own.has_pulled_out, ["slips from end to end", "slip from end to end"]))
        .collect()
}

/// Returns the unit of a structure's key.
fn unit(model: &Model, structure: &Structure, key: &str) -> Option<String> {
    let (deck, whole) = (&model.deck, |quantity| model.deck.units.of(quantity, is_per_length(model, structure)));
    let length = || deck.unit(Quantity::Length);
    match key {
        "strength" if structure.is_interface() => None,
        "ea" | "capacity" | "plastic_axial" | "strength" | "base" => whole(Quantity::Force),
        "plastic_moment" => whole(Quantity::Work),
        "ei" => Some(whole(Quantity::Work)?.replacen(&format!("·{}", length()?), &format!("·{}²", length()?), 1)),
        "thickness" | "diameter" | "spacing" => length(),
        "weight" | "cohesion" | "tension_cutoff" => deck.unit(Quantity::Stress),
        "skin" | "bond_strength" | "lateral" | "weight of a unit length" => {
            Some(format!("{}/{}", whole(Quantity::Force)?, length()?))
        }
        "bond_stiffness" => Some(format!("{}/{}²", whole(Quantity::Force)?, length()?)),
        "normal_stiffness" | "shear_stiffness" => Some(format!("{}/{}", deck.unit(Quantity::Stress)?, length()?)),
        "friction" | "dilation" => Some("degrees".into()),
        _ => None,
    }
}

/// Lists every parameter of a structure that is in effect.
pub fn keys(model: &Model, structure: &Structure) -> Vec<String> {
    let written = |key: &str, value: String| match unit(model, structure, key) {
        Some(unit) => format!("{key} = {value} {unit}"),
        None => format!("{key} = {value}"),
    };
    let number =
        |key: &str, value: f64| if value.is_finite() { written(key, exact(value)) } else { format!("{key} = none") };
    let (dim, automatic) = (model.domain.dim(), |key: &str| format!("{key} from the ground's cells"));
    let mut parts: Vec<String> = structure.groups().iter().map(|group| format!("group = {}", group.text)).collect();
    let mut place = |row: &Row| {
        parts.push(format!("from {} to {}", show_place(&row.ends[0][0][..dim]), show_place(&row.ends[0][1][..dim])));
        let last = show_place(&row.ends[row.ends.len() - 1][0][..dim]);
        parts.extend((row.ends.len() > 1).then(|| format!("{} of them, the last from {last}", row.ends.len())));
        let keys = entry(&model.deck.resolved, structure.kind()).and_then(|own| own.get(&structure.name.text));
        parts.extend(keys.and_then(|own| entry(own, "repeat")).map(|own| format!("repeat = {own}")));
        parts.extend(row.spacing.map(|spacing| number("spacing", spacing)));
    };
    let rest = match &structure.member {
        Member::Plate(plate) => {
            let (own, hinges) = (plate.section, plate.hinges.iter().map(|hinge| format!("a hinge at {}", hinge.text)));
            let numbers = [
                ("ea", own.ea),
                ("ei", own.ei),
                ("poisson", own.poisson),
                ("weight", plate.weight),
                ("plastic_axial", own.strength[0]),
                ("plastic_moment", own.strength[1]),
            ];
            let thickness = written("thickness", show(own.thickness())) + " (derived)";
            numbers.map(|(key, value)| number(key, value)).into_iter().chain([thickness]).chain(hinges).collect()
        }
        Member::Geogrid(grid) => vec![number("ea", grid.ea), number("strength", grid.strength)],
        Member::Anchor(anchor) => {
            place(&anchor.row);
            vec![number("ea", anchor.ea), number("capacity", anchor.capacity), format!("fixed = {}", anchor.is_fixed)]
        }
        Member::Bar(bar) => {
            place(&bar.row);
            let key = if bar.diameter.is_some() { "skin" } else { "bond_strength" };
            let bond =
                if bar.bond[0] == bar.bond[1] { number(key, bar.bond[0]) } else { written(key, show_point(&bar.bond)) };
            let shaft = bar.diameter.map(|diameter| {
                let own =
                    [("diameter", diameter), ("ei", bar.section.ei), ("base", bar.base), ("lateral", bar.lateral)];
                own.into_iter()
                    .chain([("plastic_moment", bar.section.strength[1]), ("weight of a unit length", bar.weight)])
            });
            let numbers = [("ea", bar.section.ea), ("capacity", bar.section.strength[0])]
                .into_iter()
                .chain(shaft.into_iter().flatten());
            let stiffness =
                bar.bond_stiffness.map_or_else(|| automatic("bond_stiffness"), |own| number("bond_stiffness", own));
            let numbers = numbers.map(|(key, value)| number(key, value)).chain([stiffness]);
            let head = bar.head.map(|head| format!("head = {head:?}").to_lowercase());
            numbers.chain([bond, format!("reduce = {}", bar.reduce)]).chain(head).collect()
        }
        Member::Interface(own) => {
            let grip = match own.grip {
                InterfaceStrength::Share(share) => vec![number("strength", share)],
                InterfaceStrength::Own { cohesion, friction, dilation } => {
                    let dilation = dilation.map_or("dilation as the ground's".into(), |own| number("dilation", own));
                    vec![
                        number("cohesion", cohesion),
                        number("friction", friction),
                        dilation,
                        format!("reduce = {}", own.reduce),
                    ]
                }
            };
            let side = match &own.side {
                Some(Side::Toward(way)) => format!("side toward {}", show_point(&way[..dim])),
                Some(Side::Region(name)) => format!("side = {}", name.text),
                None => "on both sides of any plate".into(),
            };
            let stiffness = ["normal_stiffness", "shear_stiffness"].into_iter().zip(own.stiffness);
            let stiffness = stiffness.map(|(key, own)| own.map_or_else(|| automatic(key), |own| number(key, own)));
            let flow =
                own.is_permeable.map_or("watertight where a plate is".into(), |own| format!("permeable = {own}"));
            let more = [side, flow].into_iter().chain(stiffness);
            grip.into_iter().chain([number("tension_cutoff", own.cutoff)]).chain(more).collect()
        }
    };
    [parts, rest].concat()
}

/// Lists what a stage does to the structures.
pub fn changes(spec: &StageSpec) -> Vec<String> {
    let named = |verb: &'static str, names: &[Name]| {
        names.iter().map(|name| format!("{verb} `{}`", name.text)).collect::<Vec<_>>()
    };
    let jacked = spec.prestress.iter().map(|(name, force)| format!("locks `{}` off at {}", name.text, show(*force)));
    let relaxed = spec.relax.map(|share| format!("carries out {}% of its change", show(100.0 * share)));
    named("removes", &spec.dismantle)
        .into_iter()
        .chain(named("adds", &spec.build))
        .chain(jacked)
        .chain(relaxed)
        .collect()
}
