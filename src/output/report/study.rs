//! `sample.html`: the probability of failure, the spread of the result, and the influence of each input.

use super::html::{answer, document, escape, frame, heading, paragraph, part, table};
use super::model::listing;
use crate::deck::Deck;
use crate::output::plot::{histogram, scatter};
use crate::output::study::Study;
use crate::text::show;

/// No more runs than these are listed, and no more inputs charted. `samples.csv` has all.
const MAX_ROWS: usize = 200;
const MAX_CHARTS: usize = 12;

fn inputs(study: &Study) -> String {
    let mut order: Vec<(usize, Option<f64>)> = (0..study.inputs.len()).map(|own| (own, study.influence(own))).collect();
    order.sort_by(|a, b| b.1.unwrap_or(0.0).abs().total_cmp(&a.1.unwrap_or(0.0).abs()));
    let row = |&(input, influence): &(usize, Option<f64>)| {
        let ((key, distribution), text) =
            (&study.inputs[input], influence.map_or(String::new(), |own| format!("{own:.2}")));
        let bar = format!("<td class='bar'><i style='width:{:.1}%'></i></td>", 100.0 * influence.unwrap_or(0.0).abs());
        format!("<tr><td>{}</td><td>{distribution}</td><td>{text}</td>{bar}</tr>", escape(key))
    };
    let mut pairs = heading(&["Input", "Input", "Correlation"]);
    pairs.extend(
        study
            .correlations
            .iter()
            .map(|&([a, b], own)| vec![study.inputs[a].0.clone(), study.inputs[b].0.clone(), show(own)]),
    );
    let chart = |&(input, _): &(usize, Option<f64>)| {
        let points = study.input_values(input).into_iter().zip(study.values()).map(<[f64; 2]>::from).collect();
        format!("<div>{}</div>", scatter([&study.inputs[input].0, &study.headings[0]], points))
    };
    format!(
        "{}{}{}<div class='pair'>{}</div>",
        frame(
            "<th>Input</th><th>Distribution</th><th>Influence</th><th></th>",
            &order.iter().map(row).collect::<String>()
        ),
        paragraph(
            "aside",
            "Influence is the rank correlation of an input with the result, from -1 to 1. Correlated inputs share theirs."
        ),
        table(pairs),
        order.iter().take(MAX_CHARTS).map(chart).collect::<String>()
    )
}

/// Lists the runs that have this verdict.
fn runs(study: &Study, verdict: Option<bool>) -> String {
    let keys = study.inputs.iter().map(|own| own.0.as_str());
    let mut rows =
        heading(&["Sample"].into_iter().chain(keys).chain([&study.headings[0], "Status", "Note"]).collect::<Vec<_>>());
    let chosen: Vec<_> = study.runs.iter().filter(|run| study.fails(run) == verdict).collect();
    rows.extend(chosen.iter().take(MAX_ROWS).map(|run| {
        let inputs = [run.number.to_string()].into_iter().chain(run.inputs.iter().copied().map(show));
        inputs.chain([run.values[0].map_or(String::new(), show), run.status.clone(), run.note.clone()]).collect()
    }));
    let rest = (chosen.len() > MAX_ROWS)
        .then(|| paragraph("aside", &format!("samples.csv has {} more.", chosen.len() - MAX_ROWS)));
    table(rows) + &rest.unwrap_or_default()
}

pub fn study_page(deck: &Deck, study: &Study) -> String {
    let (findings, [lead, rest]) = (study.findings(), study.verdict());
    let limits: Vec<f64> = study.criterion.below.into_iter().chain(study.criterion.above).collect();
    let method = format!(
        "The samples are a Latin hypercube of {}, from the seed {}. The interval is that of Clopper and Pearson. It covers \
         the chance of the draw, and not the error of the model or of its distributions.",
        study.count, study.seed
    );
    let body = [
        answer(&study.headings[0], [&lead, &rest], study.is_whole() && study.unknown() == 0),
        findings.iter().skip(1).take(2).map(|text| paragraph("", text)).collect(),
        study.warnings().iter().map(|text| paragraph("warning", text)).collect(),
        paragraph("aside", &method),
        format!(
            "<section><h2>The result</h2><div class='single'>{}</div></section>",
            histogram(&study.headings[0], &study.values(), &limits)
        ),
        format!("<section><h2>The inputs</h2>{}</section>", inputs(study)),
        part("Samples with no verdict", &runs(study, None)),
        part("Samples that fail", &runs(study, Some(true))),
        listing(deck),
    ];
    document(&deck.title, &body.concat(), "")
}
