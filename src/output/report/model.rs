//! All that the calculation starts from: materials, structures, water, supports and settings.

use super::changes::{self, support};
use super::geometry;
use super::html::{escape, frame, heading, list, paragraph, part, table};
use crate::deck::{ANALYSES, Deck, InitialStress, Name, Quantity, exact, word};
use crate::model::Model;
use crate::output::structures::words;
use crate::output::wording::rounded;
use crate::tensor::{VOIGT_NAMES, components};
use crate::text::{abridged, show, show_place};

/// The most characters of the deck that are listed.
const LONGEST_LISTING: usize = 100_000;
const MAX_ROWS: usize = 500;

/// Returns the unit of a material's key, or of a constant that it derives.
fn unit(deck: &Deck, key: &str) -> Option<String> {
    match key.trim_start_matches("joint.") {
        "young" | "young_intact" | "cohesion" | "tension_cutoff" | "e50" | "eoed" | "eur" | "reference_pressure"
        | "g0" | "ucs" | "pop" | "preconsolidation" | "ei" | "cap H" => deck.unit(Quantity::Stress),
        "young_gradient" | "cohesion_gradient" => {
            Some(format!("{}/{}", deck.unit(Quantity::Stress)?, deck.unit(Quantity::Length)?))
        }
        "unit_weight" | "unit_weight_saturated" => deck.unit(Quantity::UnitWeight),
        "friction" | "dilation" | "dip" | "direction" => Some("degrees".into()),
        "permeability" => Some(format!("{}/{}", deck.unit(Quantity::Length)?, deck.unit(Quantity::Time)?)),
        "datum" => deck.unit(Quantity::Length),
        _ => None,
    }
}

fn names(names: &[Name]) -> String {
    names.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(", ")
}

fn materials(model: &Model) -> String {
    let deck = &model.deck;
    let row = |(spec, law): (&crate::deck::MaterialSpec, &crate::material::Material)| {
        let pair = |(key, value): (&str, String)| match unit(deck, key).filter(|_| value != "none") {
            Some(unit) => format!("{key} = {value} {unit}"),
            None => format!("{key} = {value}"),
        };
        let mut given: Vec<String> =
            spec.parameters().into_iter().chain([("datum", exact(law.setting.datum))]).map(pair).collect();
        given
            .iter_mut()
            .filter(|own| spec.has_usual_k0 && own.starts_with("k0 ="))
            .for_each(|own| *own += " (the law's)");
        let derived = law.derived().into_iter().map(|(key, value)| pair((key, rounded(value, 5))) + " (derived)");
        let divided = (law.divisor != 1.0).then(|| format!("shear strength / {}", show(law.divisor)));
        let regions = if spec.waits() { "given by a stage".into() } else { names(&spec.regions) };
        let keys = list(given.into_iter().chain(derived).chain(divided));
        format!("<tr><td>{}</td><td>{}</td><td>{keys}</td></tr>", escape(&spec.name.text), escape(&regions))
    };
    let rows: String = deck.materials.iter().zip(&model.domain.materials).take(MAX_ROWS).map(row).collect();
    format!("<div id='materials'>{}</div>", frame("<th>Material</th><th>Regions</th><th>Parameters</th>", &rows))
}

fn structures(model: &Model) -> String {
    let row = |own: &crate::deck::Structure| {
        format!(
            "<tr><td>{}</td><td>{}</td><td>{}</td></tr>",
            escape(&own.name.text),
            own.kind(),
            list(words::keys(model, own))
        )
    };
    let rows: String = model.deck.structures.iter().take(MAX_ROWS).map(row).collect();
    let note = "The values and forces of an anchor, a bolt or a pile that has a spacing are those of one member. A bond is for a \
        unit of its length.";
    let note = (!rows.is_empty()).then(|| paragraph("aside", note));
    frame("<th>Structure</th><th>Kind</th><th>Parameters</th>", &rows) + &note.unwrap_or_default()
}

fn water(deck: &Deck) -> String {
    let Some(water) = &deck.water else { return paragraph("", "There is no water table.") };
    let table = water.table.as_ref().map_or("none".into(), |own| deck.with_unit(own, Quantity::Length));
    let modulus =
        water.bulk_modulus.map_or("none (incompressible)".into(), |own| deck.with_unit(exact(own), Quantity::Stress));
    let weight = deck.with_unit(exact(water.unit_weight), Quantity::UnitWeight);
    list([format!("table = {table}"), format!("unit_weight = {weight}"), format!("bulk_modulus = {modulus}")])
}

fn supports(deck: &Deck) -> String {
    let mut rows = heading(&["Group", "Is held"]);
    rows.extend(deck.supports.iter().map(|(name, own)| vec![name.text.clone(), support(own, deck)]));
    let usual =
        deck.has_usual_supports.then(|| paragraph("aside", "These are the usual ones, since the deck gives none."));
    table(rows) + &usual.unwrap_or_default()
}

fn start(deck: &Deck) -> String {
    let stress = match deck.initial.stress {
        InitialStress::None => "none; the first stage applies the weight".into(),
        InitialStress::K0 => "k0, that of ground at rest under its own weight".into(),
        InitialStress::Uniform(stress) => {
            let parts = VOIGT_NAMES.iter().zip(stress).take(components(deck.analysis.dim()));
            deck.with_unit(
                parts.map(|(name, own)| format!("{name} = {}", exact(own))).collect::<Vec<_>>().join(", "),
                Quantity::Stress,
            )
        }
    };
    let absent = names(&[&deck.initial.inactive[..], &deck.initial.unbuilt].concat());
    let absent = if absent.is_empty() { "nothing".into() } else { absent };
    paragraph("", &format!("Initial stress: {stress}."))
        + &paragraph("", &format!("Inactive until a stage adds it: {absent}."))
}

fn gauges(deck: &Deck) -> String {
    let (dim, mut rows) =
        (deck.analysis.dim(), heading(&["Name", "What it is", &deck.heading("Where", Quantity::Length)]));
    rows.extend(
        deck.probes
            .iter()
            .take(MAX_ROWS)
            .map(|(name, at)| vec![name.text.clone(), "probe".into(), show_place(&at[..dim])]),
    );
    rows.extend(deck.lines.iter().take(MAX_ROWS).map(|own| {
        let [from, to] = own.ends.map(|end| show_place(&end[..dim]));
        vec![own.name.text.clone(), format!("line of {} points", own.points), format!("from {from} to {to}")]
    }));
    table(rows)
}

fn solver(deck: &Deck) -> String {
    let own = &deck.solver;
    let usual = [
        format!("method = {}", serde_json::json!(own.method)),
        format!("tolerance = {}", show(own.tolerance)),
        format!("linear = {}", serde_json::json!(own.linear)),
    ];
    let is_other =
        |key: &String| !["method =", "tolerance =", "linear ="].iter().any(|own| key.to_lowercase().starts_with(own));
    list(usual.into_iter().chain(geometry::written(deck, "solver").into_iter().filter(is_other)))
}

pub fn section(model: &Model, is_simplified: bool) -> String {
    let deck = &model.deck;
    let named = serde_json::json!(deck.units);
    let named =
        named.as_object().into_iter().flatten().filter_map(|(key, unit)| Some(format!("{key} in {}", unit.as_str()?)));
    let units = Some(named.collect::<Vec<_>>().join(", ")).filter(|own| !own.is_empty());
    let units = units.map_or("The deck names no units, so all numbers are in the one set that it uses".into(), |own| {
        format!("It has {own}")
    });
    let conventions = format!(
        "The analysis is {}. {units}. Tension is positive, stress is effective, and pore pressure is positive in compression. \
         A parameter of a material or a structure that is \"none\", or is derived, is left out of a deck.",
        word(&ANALYSES, deck.analysis)
    );
    let parts = [
        ("Materials", materials(model)),
        ("Structures", structures(model)),
        ("Water", water(deck)),
        ("Supports", supports(deck)),
        ("Before the first stage", start(deck)),
        ("What each stage changes", changes::table(model)),
        ("Probes and lines", gauges(deck)),
        ("Solver", solver(deck)),
    ];
    let unit = |quantity| escape(&deck.unit(quantity).unwrap_or_default());
    format!(
        "<div id='tools' data-length='{}' data-stress='{}'></div><section><h2>Model</h2>{}{}{}</section>",
        unit(Quantity::Length),
        unit(Quantity::Stress),
        paragraph("", &conventions),
        geometry::parts(model, is_simplified),
        parts.map(|(title, body)| part(title, &body)).concat()
    )
}

/// Lists the deck as it was written, and what the command line changed.
pub fn listing(deck: &Deck) -> String {
    let (input, name) = (&deck.input, deck.input.path.file_name().unwrap_or_default().to_string_lossy());
    let settings: String = input.settings.iter().map(|own| format!("--set {own}\n")).collect();
    let block = |text: &str| format!("<pre>{}</pre>", escape(&abridged(text, LONGEST_LISTING)));
    let cut = (input.text.chars().count() > LONGEST_LISTING)
        .then(|| paragraph("aside", "It is long, so its middle is left out."));
    let changed = if settings.is_empty() { String::new() } else { part("Changed for this run", &block(&settings)) };
    format!(
        "<section id='deck'><h2>The deck <small>{}</small></h2>{}{}{changed}</section>",
        escape(&name),
        cut.unwrap_or_default(),
        block(&input.text)
    )
}
