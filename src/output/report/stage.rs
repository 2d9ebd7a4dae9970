//! The section of one stage.

use super::html::{escape, heading, list, paragraph, part, table};
use super::noise::{Noise, without_noise};
use super::{changes, structures, water};
use crate::analysis::{Reading, StageReport};
use crate::deck::{KINDS, Kind, Quantity, word};
use crate::model::{Line, Model, Stage};
use crate::output::plot::{Series, chart};
use crate::output::record::Record;
use crate::output::wording;
use crate::tensor::{AXIS_NAMES, VOIGT_NAMES, components, norm, sub};
use crate::text::{show, show_point};

/// No more lines than these are charted for one stage.
const MAX_LINES: usize = 8;

/// A stage's section, in the parts that the report may lack the room for, and the rest.
pub struct StageSection {
    pub head: String,
    pub figures: String,
    pub results: String,
    pub lines: String,
}

/// Says whether a stage moves without bound, so that its movements have a shape but no size.
fn is_unbounded(stage: &Stage, report: &StageReport) -> bool {
    report.mechanism.is_some() || stage.spec.seeks_collapse()
}

/// Says from when the displacements of a stage are counted.
fn datum(model: &Model, index: usize, report: &StageReport) -> String {
    if is_unbounded(&model.stages[index], report) {
        return "Ground that collapses moves without bound, so its movements and strains show only a shape.".into();
    }
    let specs = &model.deck.stages[..=index];
    let reset = specs.iter().rposition(|own| own.reset_displacement);
    let since = reset.map_or("the first stage".into(), |own| format!("`{}`, which reset it", specs[own].name));
    let later = specs.iter().skip(reset.map_or(1, |own| own + 1)).filter(|own| !own.add.is_empty());
    let added: Vec<String> = later
        .map(|own| {
            format!(
                "{} since `{}`",
                own.add.iter().map(|name| format!("`{}`", name.text)).collect::<Vec<_>>().join(", "),
                own.name
            )
        })
        .collect();
    let added = if added.is_empty() {
        String::new()
    } else {
        format!(" Ground that was added counts from its own stage: {}.", added.join("; "))
    };
    format!("Total displacement is counted from the start of {since}.{added}")
}

fn forces(model: &Model, stage: &Stage, report: &StageReport) -> String {
    let (deck, axes) = (&model.deck, AXIS_NAMES[..model.domain.dim()].join(", "));
    let mut rows = heading(&["Force on the ground", &deck.heading("Area", Quantity::Area), &format!("Total ({axes})")]);
    let row = |label: String, area: Option<f64>, force| {
        vec![label, area.map_or(String::new(), show), wording::force(stage, force, deck)]
    };
    let scaled = if stage.spec.kind == Kind::LimitLoad { ", at a load factor of 1" } else { "" };
    rows.extend(stage.totals.iter().map(|total| row(total.label.clone() + scaled, total.area, total.force)));
    rows.extend(report.last.reactions.iter().map(|(name, force)| row(format!("reaction of {name}"), None, *force)));
    let shared = "A node that two groups hold counts in the reaction of each, so these need not add up to the loads.";
    table(rows) + &if report.last.reactions.len() > 1 { paragraph("aside", shared) } else { String::new() }
}

fn is_wet(model: &Model, stage: &Stage) -> bool {
    !stage.water.is_dry() || model.deck.has_undrained_ground()
}

fn probes(model: &Model, stage: &Stage, report: &StageReport) -> String {
    let (deck, dim, is_wet) = (&model.deck, model.domain.dim(), is_wet(model, stage));
    let moved = deck.heading(&format!("Total displacement ({})", AXIS_NAMES[..dim].join(", ")), Quantity::Length);
    let columns = [
        moved + if is_unbounded(stage, report) { ", a shape only" } else { "" },
        deck.heading(&format!("Stress ({})", VOIGT_NAMES[..components(dim)].join(", ")), Quantity::Stress),
        deck.heading("Pore pressure", Quantity::Stress),
    ];
    let mut rows = heading(&["Probe", &columns[0], &columns[1], &columns[2]][..3 + usize::from(is_wet)]);
    rows.extend(model.probes.iter().zip(&report.last.probes).map(|((name, _), reading)| match reading {
        Some(reading) => {
            let tensors = [show_point(&reading.displacement[..dim]), show_point(&reading.stress[..components(dim)])];
            [name.clone()].into_iter().chain(tensors).chain(is_wet.then(|| show(reading.pore_pressure))).collect()
        }
        None => vec![name.clone(), "in absent ground".into(), String::new()],
    }));
    table(rows)
}

/// Charts the stage's load, factor or time against its movement.
fn curve(model: &Model, record: &Record, index: usize, noise: Noise) -> String {
    let (deck, kind) = (&model.deck, model.stages[index].spec.kind);
    let first = record.steps.partition_point(|step| step.stage < index);
    let steps = record.steps[first..].iter().take_while(|step| step.stage == index);
    let moved = deck.heading("largest movement in this stage", Quantity::Length);
    let (start, label) = match kind {
        Kind::Consolidation => {
            let points = steps.map(|step| [step.time, noise.movement(step.displacement)]).collect();
            return chart([&deck.heading("time", Quantity::Time), &moved], &[Series::unnamed(points)]);
        }
        Kind::Load | Kind::Seepage => (Some([0.0; 2]), "share of the load"),
        Kind::LimitLoad => (None, "load factor"),
        Kind::StrengthReduction => (None, "factor of safety"),
    };
    let points: Vec<_> =
        start.into_iter().chain(steps.map(|step| [noise.movement(step.displacement), step.factor])).collect();
    // One step is a straight line, which the stage's result already gives.
    if points.len() > 2 { chart([&moved, label], &[Series::unnamed(points)]) } else { String::new() }
}

/// Shows a stage's result on each mesh, if it was solved on several.
fn meshes(report: &StageReport) -> String {
    let factors = report.meshes.iter().filter_map(|mesh| Some([mesh.unknowns as f64, mesh.factor?]));
    let curve = Series::unnamed(factors.collect());
    if curve.points.len() < 2 {
        return String::new();
    }
    let mut rows = heading(&["Unknowns of each mesh", "Factor", "Seconds"]);
    rows.extend(report.meshes.iter().map(|mesh| {
        vec![mesh.unknowns.to_string(), mesh.factor.map_or(String::new(), show), format!("{:.2}", mesh.seconds)]
    }));
    let remark =
        if report.mesh_error.is_some() { "The stage's factor is extrapolated from these meshes. " } else { "" };
    let body = format!(
        "<div class='pair'><div>{}</div><div>{}</div></div>",
        chart(["unknowns", "factor on each mesh"], &[curve]),
        table(rows)
    );
    part(
        "Convergence of the mesh",
        &(body + &paragraph("aside", &format!("{remark}The pictures, forces and probes are those of the last mesh."))),
    )
}

/// Charts the readings along one line. `moved` says what its displacements are.
fn along(
    model: &Model,
    stage: &Stage,
    (line, readings): (&Line, &[Option<Reading>]),
    noise: Noise,
    moved: &str,
) -> String {
    let (deck, dim) = (&model.deck, model.domain.dim());
    let series = |name: &str, pick: &dyn Fn(Reading) -> f64| {
        let point = |(probe, reading): (&crate::model::Probe, &Option<Reading>)| {
            [
                norm(sub(probe.position, line.probes[0].position)),
                reading.map_or(f64::NAN, |own| pick(noise.reading(&own))),
            ]
        };
        Series { name: name.into(), points: line.probes.iter().zip(readings).map(point).collect() }
    };
    let displacements: Vec<_> = (0..dim).map(|k| series(AXIS_NAMES[k], &|own| own.displacement[k])).collect();
    let mut stresses: Vec<_> = (0..components(dim)).map(|k| series(VOIGT_NAMES[k], &|own| own.stress[k])).collect();
    stresses.extend(is_wet(model, stage).then(|| series("pore pressure", &|own| own.pore_pressure)));
    let distance = deck.heading("distance along it", Quantity::Length);
    let charts =
        [(deck.heading(moved, Quantity::Length), displacements), (deck.heading("stress", Quantity::Stress), stresses)];
    let charts = charts.map(|(title, own)| format!("<div>{}</div>", chart([&distance, &title], &own)));
    part(&format!("Along the line {}", line.name), &format!("<div class='pair'>{}</div>", charts.concat()))
}

/// Says that a stage's lines are not all charted, if the model has any.
pub fn without_lines(model: &Model) -> String {
    if model.lines.is_empty() {
        String::new()
    } else {
        paragraph("aside", "Not all lines are charted for this stage; lines.csv has them.")
    }
}

impl StageSection {
    pub fn new(model: &Model, record: &Record, index: usize, report: &StageReport) -> Self {
        let (stage, deck) = (&model.stages[index], &model.deck);
        let (noise, report) = (Noise::new(model, stage, &report.last), &without_noise(model, stage, report));
        let (kind, is_unbounded) = (word(&KINDS, stage.spec.kind), is_unbounded(stage, report));
        let conditions = Some(crate::output::water::conditions(model, stage)).filter(|own| !own.is_empty());
        let conditions = conditions.map(|own| format!("In force: {}", own.join("; ")));
        let asides = wording::flow(model, stage).into_iter().chain(conditions).chain([datum(model, index, report)]);
        let head = format!(
            "<h2><span>{}</span> <small>stage {}, {kind}</small></h2>{}{}{}",
            escape(&stage.spec.name),
            index + 1,
            paragraph("result", &wording::answer(stage, report, deck).to_string()),
            list(changes::of_stage(model, &stage.spec)),
            asides.map(|text| paragraph("aside", &text)).collect::<String>(),
        );
        let figures = format!(
            "<div class='figures' data-stage='{index}' data-collapse='{}' data-unbounded='{is_unbounded}' data-kind='{kind}'></div>",
            report.mechanism.is_some_and(|own| own.has_ground())
        );
        let (tables, curve) =
            (forces(model, stage, report) + &water::flows(model, report), curve(model, record, index, noise));
        let tables = if curve.is_empty() {
            tables
        } else {
            format!("<div class='pair'><div>{curve}</div><div>{tables}</div></div>")
        };
        let members =
            structures::forces(model, &report.structures, record.structures.diagrams.get(&index).map_or("", |own| own));
        let title = if is_unbounded {
            "Structures at collapse, where deflection is a shape only"
        } else {
            "Structures, in total"
        };
        let results = tables + &probes(model, stage, report) + &part(title, &members) + &meshes(report);
        let (readings, moved) =
            (record.lines.get(&index), if is_unbounded { "displacement, a shape only" } else { "total displacement" });
        let lines = model.lines.iter().zip(readings.into_iter().flatten()).take(MAX_LINES);
        let mut lines: String = lines.map(|(line, own)| along(model, stage, (line, own), noise, moved)).collect();
        lines.extend((readings.is_none() || model.lines.len() > MAX_LINES).then(|| without_lines(model)));
        Self { head, figures, results, lines }
    }
}
