//! The head of the report: the answers, the design cases, the warnings, and how each stage ended.

use super::html::{answer, heading, paragraph, table};
use super::noise::without_noise;
use crate::analysis::Status;
use crate::deck::{Apply, Case, Deck, KINDS, word};
use crate::model::Model;
use crate::output::design::{self, Finding, Verdict};
use crate::output::record::MAX_SECTIONS;
use crate::output::summary::Summary;
use crate::output::wording;

/// The design cases stand between these. No user's text can have either, since it is escaped.
const CASES: [&str; 2] = ["<!--cases-->", "<!--/cases-->"];
/// No more members than these have a row for each design case. The summary has all.
const MAX_MEMBERS: usize = 200;

fn answers(model: &Model, summary: &Summary) -> String {
    let stages = model.stages.iter().zip(&summary.stages).enumerate();
    // The movement that leads is that of the last load stage, since a collapse moves without bound.
    let last_load = model.stages[..summary.stages.len()].iter().rposition(|stage| !stage.spec.seeks_collapse());
    let leads = stages.filter(|(index, (stage, _))| stage.spec.seeks_collapse() || Some(*index) == last_load);
    let boxes = leads.rev().take(MAX_SECTIONS).map(|(_, (stage, report))| {
        let found = wording::answer(stage, &without_noise(model, stage, report), &model.deck);
        answer(&stage.spec.name, [&found.verdict, &found.rest()], report.status == Status::Completed)
    });
    boxes.collect::<Vec<_>>().into_iter().rev().collect()
}

/// Lists every stage of the deck, whether or not it was reached, and says which are `drawn`.
fn overview(model: &Model, summary: &Summary, drawn: &[usize]) -> String {
    let mut rows = heading(&["Stage", "Name", "Kind", "Result", "In this record"]);
    rows.extend(model.stages.iter().enumerate().map(|(index, stage)| {
        let result = summary.stages.get(index).map_or("not reached".into(), |report| {
            wording::answer(stage, &without_noise(model, stage, report), &model.deck).verdict
        });
        let shown = match summary.stages.len().checked_sub(index + 1) {
            None => "its changes only",
            Some(later) if later >= MAX_SECTIONS => "no section",
            Some(_) if drawn.contains(&index) => "drawn",
            Some(_) => "not drawn",
        };
        vec![
            (index + 1).to_string(),
            stage.spec.name.clone(),
            word(&KINDS, stage.spec.kind).into(),
            result,
            shown.into(),
        ]
    }));
    table(rows)
}

/// Lists the design strength of each material that a case weakens.
fn strengths(deck: &Deck, case: &Case) -> String {
    let materials = deck.materials.iter().filter(|own| own.reduce && own.law.traits.yields);
    let strengths = materials.map(|own| format!("`{}`: {}", own.name.text, wording::design_strength(case, own)));
    strengths.collect::<Vec<_>>().join("; ")
}

pub fn head(model: &Model, summary: &Summary) -> String {
    let deck = &model.deck;
    let own_case = deck.case.iter().map(|case| {
        let later = (case.apply == Apply::AtEachStage).then(|| {
            format!(" The tables have characteristic values. The design strengths are {}.", strengths(deck, case))
        });
        let factors =
            format!("This is the design case `{}`, with these partial factors. {}.", case.name, case.describe());
        paragraph("case", &(factors + &later.unwrap_or_default()))
    });
    let waiting = (!deck.cases.is_empty()).then(|| paragraph("warning", "the design cases have not been solved"));
    let warnings = summary.error.iter().cloned().chain(summary.warnings(model)).map(|text| paragraph("warning", &text));
    let doubt = wording::unknown_error(model, &summary.stages).map(|text| paragraph("warning", text));
    let cases = format!("{}{}{}", CASES[0], waiting.unwrap_or_default(), CASES[1]);
    own_case.chain([answers(model, summary)]).chain(warnings).chain(doubt).chain([cases]).collect()
}

pub fn stages(model: &Model, summary: &Summary, drawn: &[usize]) -> String {
    format!("<section id='stages'><h2>Stages</h2>{}</section>", overview(model, summary, drawn))
}

/// Returns the report of the characteristic run with the verdicts of `runs`, of which that is the first.
pub fn with_verdicts(page: &str, model: &Model, runs: &[Verdict]) -> String {
    let Some((before, (_, after))) =
        page.split_once(CASES[0]).and_then(|own| Some((own.0, own.1.split_once(CASES[1])?)))
    else {
        return page.into();
    };
    let boxes = runs[1..].iter().map(|run| {
        let warnings = run.warnings.iter().filter(|own| !runs[0].warnings.contains(own));
        answer(&format!("design case {}", run.name), [run.finding.word(), &run.reason], run.finding == Finding::Holds)
            + &warnings.map(|own| paragraph("warning", own)).collect::<String>()
    });
    let unsolved = model.deck.cases.iter().skip(runs.len() - 1);
    let unsolved =
        unsolved.map(|case| paragraph("warning", &format!("the design case `{}` was not solved", case.name)));
    let mut factors = heading(&["Case", "Partial factors", "Design strengths", "Its own record"]);
    factors.extend(model.deck.cases.iter().map(|case| {
        vec![
            case.name.clone(),
            case.describe(),
            strengths(&model.deck, case),
            format!("design-{}/report.html", case.name),
        ]
    }));
    format!(
        "{before}{}<section id='design'><h2>Design cases</h2>{}{}{}{}</section>{}{after}",
        CASES[0],
        boxes.chain(unsolved).collect::<String>(),
        table(design::rows(model, runs, MAX_MEMBERS)),
        paragraph(
            "aside",
            "A case holds if every stage stands, no member yields, and every factor is at least 1 once its mesh error, or 10% \
             if that is not known, is taken off. Forces are the greatest in any stage that stands. The rest of this record has characteristic values."
        ),
        table(factors),
        CASES[1]
    )
}
