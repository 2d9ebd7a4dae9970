//! The report's charts against time, and its tables of water.

use super::html::{heading, paragraph, table};
use crate::analysis::{Reading, StageReport, Step};
use crate::deck::{Kind, Quantity};
use crate::model::Model;
use crate::output::plot::{Series, chart};
use crate::output::record::Record;
use crate::text::show;

/// A sudden change of head starts a flow without bound, so this first share of its stage is left off the chart of flows.
const SUDDEN: f64 = 0.01;

/// Shows how the probes and the flows change with time, if any has passed.
pub fn time_section(model: &Model, record: &Record) -> String {
    let deck = &model.deck;
    // A stage that is aside takes no time, and the next does not go on from it.
    let steps = || record.steps.iter().filter(|step| !model.stages[step.stage].spec.is_aside());
    if !steps().any(|step| step.time > 0.0) {
        return String::new();
    }
    let series = |name: &str, value: &dyn Fn(&Step) -> Option<f64>| Series {
        name: name.into(),
        points: steps().filter_map(|step| Some([step.time, value(step)?])).collect(),
    };
    let probes = |value: &dyn Fn(&Reading) -> Option<f64>| -> Vec<Series> {
        let of_probe =
            |(index, (name, _)): (usize, &(String, _))| series(name, &|step| value(step.probes[index].as_ref()?));
        model.probes.iter().enumerate().map(of_probe).collect()
    };
    let is_sudden = |step: &Step| {
        let (spec, first) =
            (&model.stages[step.stage].spec, record.steps.partition_point(|own| own.stage < step.stage));
        let start = first.checked_sub(1).map_or(0.0, |before| record.steps[before].time);
        spec.kind == Kind::Seepage && spec.water.time.is_some_and(|time| step.time - start < SUDDEN * time)
    };
    let flow =
        |name: &str| series(name, &|step| Some(step.flows.iter().find(|own| own.0 == name && !is_sudden(step))?.1));
    let pressure = if deck.has_undrained_ground() {
        (deck.heading("excess pore pressure", Quantity::Stress), probes(&|own| Some(own.excess_pore_pressure)))
    } else {
        (deck.heading("head", Quantity::Length), probes(&|own| own.head))
    };
    let charts = [
        (deck.heading("total settlement", Quantity::Length), probes(&|own| Some(-own.displacement[deck.up]))),
        pressure,
        (
            deck.heading("flow in", Quantity::Flow),
            crate::output::tables::open_groups(model).into_iter().map(flow).collect(),
        ),
    ];
    let time = deck.heading("time", Quantity::Time);
    let drawn = charts
        .iter()
        .filter(|own| !own.1.is_empty())
        .map(|(label, own)| format!("<div>{}</div>", chart([&time, label], own)));
    let hint = if model.probes.is_empty() {
        "<p class='aside'>Add [probes] to follow the settlement of a point.</p>"
    } else {
        ""
    };
    format!("<section><h2>Against time</h2><div class='pair'>{}</div>{hint}</section>", drawn.collect::<String>())
}

/// Lists what passes through each group at the end of a stage, and the balance of water.
pub fn flows(model: &Model, report: &StageReport) -> String {
    let deck = &model.deck;
    let mut rows = heading(&[
        "Water",
        &deck.heading("Flow in", Quantity::Flow),
        "Exit gradient",
        &deck.heading("Highest exit", Quantity::Length),
    ]);
    rows.extend(report.last.flows.iter().map(|(name, rate)| {
        let exit = report.water.exits.iter().find(|exit| exit.name == *name).cloned().unwrap_or_default();
        let [gradient, height] = [exit.gradient, exit.height].map(|own| own.map_or(String::new(), show));
        vec![name.clone(), show(*rate), gradient, height]
    }));
    if report.water.exits.is_empty() {
        rows.iter_mut().for_each(|row| row.truncate(2));
    }
    let balance = report
        .water
        .balance
        .map(|share| format!("<p class='aside'>The water balances to {share:.0e} of that which moves.</p>"));
    let peak = "An exit gradient is the greatest on any face. At a sharp corner or the tip of a drain it grows as the mesh is refined.";
    let caveat = report.water.exits.iter().any(|exit| exit.gradient.is_some()).then(|| paragraph("aside", peak));
    table(rows) + &balance.unwrap_or_default() + &caveat.unwrap_or_default()
}
