//! The results that a sweep or a sample takes from each of its runs.

use serde::{Deserialize, Serialize};

use crate::analysis::Status;
use crate::deck::Quantity;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::output::summary::{Summary, blank_stage, headlines, is_sound, paths, sound_number};
use crate::output::wording;
use crate::text::excerpt;

/// A column of results, which holds the number at `path` in the summary of `stage`.
pub struct Column {
    pub heading: String,
    pub stage: usize,
    pub path: String,
}

/// Returns the columns that `--value` asks for, or else the last stage's main results.
pub fn columns(model: &Model, asked: &[String]) -> Result<Vec<Column>> {
    let last = model.stages.len() - 1;
    let read = |text: &String| {
        // Names may hold colons themselves, so the text is matched against the names that there are.
        let named = model.stages.iter().enumerate().filter_map(|(index, stage)| {
            Some((index, text.strip_prefix(stage.spec.name.as_str())?.strip_prefix(':')?))
        });
        let readings: Vec<(usize, &str)> = [(last, text.as_str())].into_iter().chain(named).collect();
        let known = |stage: usize| paths(&blank_stage(model, stage));
        match (readings.iter().find(|(stage, path)| known(*stage).iter().any(|own| own == path)), text.split_once(':'))
        {
            (Some(&(stage, path)), _) => {
                Ok(Column { heading: model.deck.heading(text, Quantity::of_result(path)), stage, path: path.into() })
            }
            (None, Some((name, _))) if readings.len() == 1 && !name.contains('.') => {
                let names: Vec<&str> = model.stages.iter().map(|stage| stage.spec.name.as_str()).collect();
                Err(Error::input(format!("`--value` names the unknown stage `{}`", excerpt(name)))
                    .suggest(name, &names))
            }
            _ => {
                let (stage, path) = readings[readings.len() - 1];
                let name = &model.stages[stage].spec.name;
                Err(Error::input(format!("the summary of the stage `{name}` has no number `{}`", excerpt(path)))
                    .suggest(path, &known(stage)))
            }
        }
    };
    let mut usual = headlines(model, last);
    if model.deck.mesh.accuracy.is_some() && model.stages[last].spec.seeks_collapse() == model.deck.seeks_collapse() {
        usual.push("mesh_error".into());
    }
    if asked.is_empty() { &usual } else { asked }.iter().map(read).collect()
}

/// How one run ended, and its results.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunResult {
    pub warnings: Vec<String>,
    pub status: String,
    pub values: Vec<Option<f64>>,
    /// The reason why some results are missing, if any are.
    pub note: String,
    /// The stages whose search for collapse found a factor below 1.
    pub overloaded: Vec<usize>,
    /// Whether the solve that gives the first result was completed. A second search may fail in a run that is.
    pub is_sound: bool,
}

impl RunResult {
    /// Takes the `wanted` results from a summary. Returns `None` if the run was interrupted.
    pub fn new(model: &Model, summary: &Summary, wanted: &[Column]) -> Option<Self> {
        let json = summary.to_json(model);
        let values: Vec<_> =
            wanted.iter().map(|value| sound_number(&json["stages"][value.stage], &value.path)).collect();
        // The stage that a value is missing from says why, or else the one that ended the run before it.
        let missing = wanted.iter().zip(&values).find(|(_, value)| value.is_none());
        let note = missing.map_or(String::new(), |(wanted, _)| {
            let index = wanted.stage.min(summary.stages.len() - 1);
            let (stage, is_earlier) = (&model.stages[index], index < wanted.stage);
            let verdict = wording::answer(stage, &summary.stages[index], &model.deck).verdict;
            format!("{}stage `{}`: {verdict}", if is_earlier { "not reached; " } else { "" }, stage.spec.name)
        });
        let is_overloaded = |index: &usize| {
            let kind = model.stages[*index].spec.kind;
            kind.seeks_collapse() && summary.stages[*index].collapse_factor(kind).is_some_and(|factor| factor < 1.0)
        };
        let overloaded = (0..summary.stages.len()).filter(is_overloaded).collect();
        let status = json["status"].as_str().unwrap_or_default().into();
        (summary.status != Status::Interrupted).then(|| Self {
            warnings: summary.warnings(model),
            status,
            values,
            note,
            overloaded,
            is_sound: is_sound(&json["stages"][wanted[0].stage], &wanted[0].path),
        })
    }
}
