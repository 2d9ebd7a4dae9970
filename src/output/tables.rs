//! The rows of `history.csv` and `lines.csv`.

use super::record::Lines;
use crate::analysis::{Reading, Step};
use crate::model::Model;
use crate::tensor::{AXIS_NAMES, VOIGT_NAMES, components, norm, sub};

/// Puts an apostrophe before text that a spreadsheet would take for a formula.
pub fn as_text(text: &str) -> String {
    let is_risky = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || text.starts_with(['\t', '\r', '\n']);
    if is_risky { format!("'{text}") } else { text.into() }
}

/// Writes a number in the shortest form that reads back as the same number.
pub fn as_number(value: f64) -> String {
    format!("{:?}", value + 0.0)
}

/// Leaves a number as it is, and guards anything else as text.
pub fn as_cell(text: &str) -> String {
    if text.parse::<f64>().is_ok_and(f64::is_finite) { text.into() } else { as_text(text) }
}

/// Writes one line of CSV. Text with a semicolon or tab is quoted too, since some spreadsheets split at those.
pub fn line(fields: impl IntoIterator<Item = String>) -> Vec<u8> {
    let fields: Vec<String> = fields.into_iter().collect();
    let style = if fields.iter().any(|field| field.contains([';', '\t'])) {
        csv::QuoteStyle::NonNumeric
    } else {
        csv::QuoteStyle::Necessary
    };
    let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(Vec::new());
    writer.write_record(fields).expect("memory takes any record");
    writer.into_inner().expect("memory needs no flush")
}

fn reading_columns(model: &Model) -> impl Iterator<Item = String> {
    let (dim, moving) =
        (model.domain.dim(), ["excess_pore_pressure", "head"].into_iter().filter(|_| model.deck.has_moving_water()));
    let displacements = AXIS_NAMES[..dim].iter().map(|axis| format!("displacement.{axis}"));
    displacements
        .chain(VOIGT_NAMES[..components(dim)].iter().map(|name| format!("stress.{name}")))
        .chain(["pore_pressure"].into_iter().chain(moving).map(String::from))
}

/// Returns the fields of one reading, which are empty in absent ground.
fn reading_fields(reading: &Option<Reading>, model: &Model) -> Vec<String> {
    let dim = model.domain.dim();
    let Some(reading) = reading else { return reading_columns(model).map(|_| String::new()).collect() };
    let values =
        reading.displacement[..dim].iter().chain(&reading.stress[..components(dim)]).chain([&reading.pore_pressure]);
    let moving = [as_number(reading.excess_pore_pressure), reading.head.map_or(String::new(), as_number)];
    values.map(|&value| as_number(value)).chain(moving.into_iter().filter(|_| model.deck.has_moving_water())).collect()
}

/// Returns the groups that any stage holds. Each has columns of reactions in the history.
pub fn held_groups(model: &Model) -> Vec<&str> {
    let mut seen = std::collections::HashSet::new();
    model
        .stages
        .iter()
        .flat_map(|stage| stage.held.iter())
        .map(|held| held.name.as_str())
        .filter(|name| seen.insert(*name))
        .collect()
}

/// Returns the groups that water passes through in any stage. Each has a column of flows in the history.
pub fn open_groups(model: &Model) -> Vec<&str> {
    let mut seen = std::collections::HashSet::new();
    let names = model.stages.iter().flat_map(|stage| &stage.flow.boundaries).map(|boundary| boundary.name.as_str());
    names.filter(|name| seen.insert(*name)).collect()
}

pub fn history_header(model: &Model, held: &[&str]) -> Vec<u8> {
    let dim = model.domain.dim();
    let fixed = [
        "step",
        "stage",
        "factor",
        "newton_iterations",
        "linear_iterations",
        "residual",
        "plastic_points",
        "work",
        "displacement",
    ];
    let probes = model
        .probes
        .iter()
        .flat_map(|(name, _)| reading_columns(model).map(move |column| format!("probes.{name}.{column}")));
    let reactions =
        held.iter().flat_map(|name| AXIS_NAMES[..dim].iter().map(move |axis| format!("reactions.{name}.{axis}")));
    let flows = open_groups(model).into_iter().map(|name| format!("flows.{name}"));
    let water = model.deck.has_moving_water().then(|| "time".into()).into_iter().chain(flows);
    line(
        fixed
            .map(String::from)
            .into_iter()
            .chain(probes)
            .chain(reactions)
            .chain(water)
            .map(|path| model.deck.result_heading(&path)),
    )
}

pub fn history_row(model: &Model, held: &[&str], step: &Step) -> Vec<u8> {
    let dim = model.domain.dim();
    let mut fields =
        vec![step.number.to_string(), as_text(&model.stages[step.stage].spec.name), as_number(step.factor)];
    fields.extend([step.newton_iterations.to_string(), step.linear_iterations.to_string(), as_number(step.residual)]);
    fields.extend([step.plastic_points.to_string(), as_number(step.work), as_number(step.displacement)]);
    fields.extend(step.probes.iter().flat_map(|reading| reading_fields(reading, model)));
    for group in held {
        let force = step.reactions.iter().find(|(name, _)| name == group);
        fields.extend((0..dim).map(|axis| force.map_or(String::new(), |(_, force)| as_number(force[axis]))));
    }
    if model.deck.has_moving_water() {
        let flow = |group: &str| {
            step.flows.iter().find(|(name, _)| name == group).map_or(String::new(), |own| as_number(own.1))
        };
        fields.extend([as_number(step.time)].into_iter().chain(open_groups(model).into_iter().map(flow)));
    }
    line(fields)
}

pub fn lines_header(model: &Model) -> Vec<u8> {
    let dim = model.domain.dim();
    let header = ["stage", "line", "distance"].iter().chain(&AXIS_NAMES[..dim]).map(|name| name.to_string());
    line(header.chain(reading_columns(model)).map(|path| model.deck.result_heading(&path)))
}

/// Returns the rows of `lines.csv` for one stage.
pub fn lines_rows(model: &Model, stage: usize, lines: &Lines) -> Vec<u8> {
    let (dim, mut rows) = (model.domain.dim(), Vec::new());
    for (probed, readings) in model.lines.iter().zip(lines) {
        for (probe, reading) in probed.probes.iter().zip(readings) {
            let distance = norm(sub(probe.position, probed.probes[0].position));
            let names = [as_text(&model.stages[stage].spec.name), as_text(&probed.name), as_number(distance)];
            let position = probe.position[..dim].iter().map(|&x| as_number(x));
            rows.extend(line(names.into_iter().chain(position).chain(reading_fields(reading, model))));
        }
    }
    rows
}
