//! `report.html`: the run at a glance, in one file that needs no network.

mod drawing;
mod net;
mod sketch;
mod structures;
mod water;

pub use drawing::drawing;
pub use sketch::Sketch;

use super::plot::{Series, chart};
use super::record::{MAX_SECTIONS, PICTURE_BYTES, Record};
use super::summary::Summary;
use super::wording;
use crate::analysis::{StageReport, Status, Step};
use crate::deck::{ANALYSES, KINDS, Kind, Quantity, word};
use crate::model::Model;
use crate::tensor::{AXIS_NAMES, VOIGT_NAMES, components};
use crate::text::{printable, show, show_point};

/// Makes a user's text safe inside an element or a quoted attribute.
pub(super) fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

/// Makes an HTML table of plain text, with the first row as its heading. A heading alone makes nothing.
fn table(rows: Vec<Vec<String>>) -> String {
    let row = |(index, cells): (usize, &Vec<String>)| {
        let tag = if index == 0 { "th" } else { "td" };
        format!("<tr>{}</tr>", cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect::<String>())
    };
    if rows.len() < 2 {
        String::new()
    } else {
        format!("<table>{}</table>", rows.iter().enumerate().map(row).collect::<String>())
    }
}

fn heading(names: &[&str]) -> Vec<Vec<String>> {
    vec![names.iter().map(|name| name.to_string()).collect()]
}

fn answers(model: &Model, summary: &Summary) -> String {
    let stages = model.stages.iter().zip(&summary.stages).enumerate();
    // The movement that leads is that of the last load stage, since a collapse moves without bound.
    let last_load = model.stages[..summary.stages.len()].iter().rposition(|stage| !stage.spec.seeks_collapse());
    let leads = stages.filter(|(index, (stage, _))| stage.spec.seeks_collapse() || Some(*index) == last_load);
    let answers = leads.map(|(_, (stage, report))| {
        let class = if report.status == Status::Completed { "answer" } else { "answer short" };
        let answer = wording::answer(stage, report, &model.deck);
        let (lead, rest) = answer.split_once("; ").unwrap_or((&answer, ""));
        format!(
            "<p class='{class}'><small>{}</small><b>{}</b>{}</p>",
            escape(&stage.spec.name),
            escape(lead),
            escape(rest)
        )
    });
    let warnings = summary
        .error
        .iter()
        .cloned()
        .chain(summary.warnings(model))
        .map(|text| format!("<p class='warning'>{}</p>", escape(&text)));
    let doubt =
        wording::unknown_error(model, &summary.stages).map(|text| format!("<p class='aside'>{}</p>", escape(text)));
    answers.chain(doubt).chain(warnings).collect()
}

fn model_section(model: &Model) -> String {
    let (domain, mut materials) = (&model.domain, heading(&["Material", "Parameters"]));
    let names = model.deck.materials.iter().map(|material| material.name.text.clone());
    materials.extend(names.enumerate().map(|(index, name)| vec![name, wording::material(model, index)]));
    let analysis = word(&ANALYSES, model.deck.analysis);
    let unit = |quantity| escape(&model.deck.unit(quantity).unwrap_or_default());
    format!(
        "<section><h2>Model</h2><p>{analysis}; {}; {} unknowns. Tension is positive, and stress is effective.</p>\
         <div id='tools' data-length='{}' data-stress='{}'></div><div class='figures' id='model'></div><div id='materials'>{}</div>\
         {}{}</section>",
        domain.mesh.describe_cells(),
        domain.whole_unknowns(),
        unit(Quantity::Length),
        unit(Quantity::Stress),
        table(materials),
        structures::parameters(model),
        wording::conventions(&model.deck)
            .chain([wording::ground(model)])
            .map(|text| format!("<p>{}</p>", escape(&text)))
            .collect::<String>()
    )
}

fn stage_section(model: &Model, summary: &Summary, record: &Record, index: usize, is_drawn: bool) -> String {
    let (stage, report, dim) = (&model.stages[index], &summary.stages[index], model.domain.dim());
    let deck = &model.deck;
    let mut forces = heading(&["Force on the ground", &deck.heading("Area", Quantity::Area), "Total"]);
    forces.extend(stage.totals.iter().map(|total| {
        vec![total.label.clone(), total.area.map_or(String::new(), show), wording::force(stage, total.force, deck)]
    }));
    forces.extend(
        report.last.reactions.iter().map(|(name, force)| {
            vec![format!("reaction of {name}"), String::new(), wording::force(stage, *force, deck)]
        }),
    );
    let remark = if report.mechanism.is_none() && !stage.spec.seeks_collapse() { "" } else { ", a shape only" };
    let columns = [
        deck.heading(&format!("Displacement ({})", AXIS_NAMES[..dim].join(", ")), Quantity::Length) + remark,
        deck.heading(&format!("Stress ({})", VOIGT_NAMES[..components(dim)].join(", ")), Quantity::Stress),
    ];
    let (is_wet, pressure) =
        (!stage.water.is_dry() || deck.has_undrained_ground(), deck.heading("Pore pressure", Quantity::Stress));
    let mut probes = heading(&["Probe", &columns[0], &columns[1], &pressure][..3 + usize::from(is_wet)]);
    probes.extend(model.probes.iter().zip(&report.last.probes).map(|((name, _), reading)| match reading {
        Some(reading) => {
            let tensors = [show_point(&reading.displacement[..dim]), show_point(&reading.stress[..components(dim)])];
            [name.clone()].into_iter().chain(tensors).chain(is_wet.then(|| show(reading.pore_pressure))).collect()
        }
        None => vec![name.clone(), "in absent ground".into(), String::new()],
    }));
    let (start, label) = match stage.spec.kind {
        Kind::Load | Kind::Seepage | Kind::Consolidation => (Some([0.0; 2]), "share of the load"),
        Kind::LimitLoad => (None, "load factor"),
        Kind::StrengthReduction => (None, "factor of safety"),
    };
    let (steps, moved) = (
        record.steps.iter().filter(|step| step.stage == index),
        deck.heading("largest movement in the stage", Quantity::Length),
    );
    let line = |points| [Series { name: String::new(), points }];
    let curve = if stage.spec.kind == Kind::Consolidation {
        chart(
            [&deck.heading("time", Quantity::Time), &moved],
            &line(steps.map(|step| [step.time, step.displacement]).collect()),
        )
    } else {
        chart(
            [&moved, label],
            &line(start.into_iter().chain(steps.map(|step| [step.displacement, step.factor])).collect()),
        )
    };
    let asides =
        [crate::output::water::conditions(model, stage), super::structures::words::changes(&stage.spec)].concat();
    let asides = wording::flow(model, stage).into_iter().chain((!asides.is_empty()).then(|| asides.join("; ")));
    format!(
        "<section><h2>{} <small>{}</small></h2><p>{}</p>{}{}<div class='pair'><div>{}</div><div>{}{}</div></div>\
         {}{}</section>",
        escape(&stage.spec.name),
        word(&KINDS, stage.spec.kind),
        escape(&wording::answer(stage, report, deck)),
        asides.map(|text| format!("<p class='aside'>{}</p>", escape(&text))).collect::<String>(),
        if is_drawn {
            format!(
                "<div class='figures' data-stage='{index}' data-collapse='{}' data-kind='{}'></div>",
                report.mechanism.is_some(),
                word(&KINDS, stage.spec.kind)
            )
        } else {
            "<p class='aside'>This stage has no pictures here; any saved fields are in results.vtkhdf.</p>".into()
        },
        curve,
        table(forces) + &water::flows(model, report),
        table(probes),
        structures::forces(model, &report.structures, record.structures.diagrams.get(&index).map_or("", |own| own)),
        meshes(report)
    )
}

/// Shows a stage's result on each mesh, if it was solved on several.
fn meshes(report: &StageReport) -> String {
    let factors = report.meshes.iter().filter_map(|mesh| Some([mesh.unknowns as f64, mesh.factor?]));
    let curve = Series { name: String::new(), points: factors.collect() };
    if curve.points.len() < 2 {
        return String::new();
    }
    let mut rows = heading(&["Unknowns of each mesh", "Factor", "Seconds"]);
    rows.extend(report.meshes.iter().map(|mesh| {
        vec![mesh.unknowns.to_string(), mesh.factor.map_or(String::new(), show), format!("{:.2}", mesh.seconds)]
    }));
    let remark =
        if report.mesh_error.is_some() { "The stage's factor is extrapolated from these meshes. " } else { "" };
    format!(
        "<div class='pair'><div>{}</div><div>{}</div></div>\
         <p class='aside'>{remark}The pictures, forces and probes are those of the last mesh.</p>",
        chart(["unknowns", "factor on each mesh"], &[curve]),
        table(rows)
    )
}

fn solver_section(summary: &Summary, record: &Record) -> String {
    let per_step = |label: &str, count: fn(&Step) -> usize| {
        let points = [[0.0; 2]]
            .into_iter()
            .chain(record.steps.iter().map(|step| [step.number as f64, count(step) as f64]))
            .collect();
        format!("<div>{}</div>", chart(["step", label], &[Series { name: String::new(), points }]))
    };
    let seconds = summary.seconds;
    let [assembly, solve, other] = seconds.split();
    let phases = [
        ("reading", seconds.read),
        ("set-up", seconds.setup),
        ("assembly: stress update", seconds.stress_update),
        ("assembly: tangent", seconds.assembly),
        ("solve: preconditioner", seconds.preconditioner),
        ("solve: iteration", seconds.linear_solve),
        ("other stepping", other),
        ("output", seconds.output),
    ];
    let longest = phases.iter().fold(1e-9, |longest: f64, phase| longest.max(phase.1));
    let bar = |(name, seconds): (&str, f64)| {
        format!(
            "<tr><td>{name}</td><td>{seconds:.3} s</td><td class='bar'><i style='width:{:.1}%'></i></td></tr>",
            100.0 * seconds / longest
        )
    };
    let hardware = summary
        .hardware
        .gpu
        .clone()
        .unwrap_or_else(|| format!("{}, {} threads", summary.hardware.cpu, summary.hardware.threads));
    let hardware = if summary.ranks > 1 { format!("{} ranks, each with {hardware}", summary.ranks) } else { hardware };
    format!(
        "<section><h2>Iterations</h2><div class='pair'>{}{}</div></section><section><h2>Time</h2>\
         <p>{:.2} s on {}. Assembly took {assembly:.3} s, against {solve:.3} s of solve.</p>\
         <table class='time'>{}</table></section>",
        per_step("Newton iterations", |step| step.newton_iterations),
        per_step("linear iterations", |step| step.linear_iterations),
        seconds.total,
        escape(&hardware),
        phases.map(bar).concat()
    )
}

/// Makes the whole report.
pub fn page(model: &Model, summary: &Summary, record: &Record, sketch: &Sketch) -> String {
    let (geometry, first) =
        (sketch.to_json(&model.domain).to_string(), summary.stages.len().saturating_sub(MAX_SECTIONS));
    // The latest stages are drawn, as far as there is room.
    let mut room = PICTURE_BYTES.saturating_sub(geometry.len());
    let fits = |(_, drawing): &(&usize, &std::sync::Arc<str>)| {
        room.checked_sub(drawing.len()).map(|left| room = left).is_some()
    };
    let drawn: Vec<_> = record.drawings.range(first..).rev().take_while(fits).collect();
    let stages: String = (first..summary.stages.len())
        .map(|index| stage_section(model, summary, record, index, drawn.iter().any(|(own, _)| **own == index)))
        .collect();
    // The data hold numbers and our own words alone, so no text of the user's is ever inside a script.
    let drawings: Vec<String> = drawn.iter().map(|(index, drawing)| format!("\"{index}\":{drawing}")).collect();
    // The scripts look up the colour of each of a field's 256 levels.
    let viridis: Vec<[u8; 3]> = (0..256).map(|level| colorous::VIRIDIS.eval_rational(level, 256).as_array()).collect();
    format!(
        "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\
         <meta name='viewport' content='width=device-width'>\
         <meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'; \
         script-src 'unsafe-inline'\">\
         <title>{title}</title><style>{}</style></head><body>\
         <h1>{title}</h1>{}{}{}{stages}{}<footer>Slipline {}.{}</footer>\n\
         <script type='application/json' id='data'>\
         {{\"viridis\":{viridis:?},\"sketch\":{geometry},\"stages\":{{{}}}}}</script>\n\
         <script>{}{}{}</script></body></html>\n",
        include_str!("page.css"),
        answers(model, summary),
        model_section(model),
        structures::envelopes(model, &summary.stages, record) + &water::time_section(model, record),
        solver_section(summary, record),
        env!("CARGO_PKG_VERSION"),
        if sketch.is_simplified { " The pictures merge neighbouring nodes; results.vtkhdf has them all." } else { "" },
        drawings.join(","),
        include_str!("geometry.js"),
        include_str!("paint.js"),
        include_str!("figures.js"),
        title = escape(&model.deck.title),
    )
}
