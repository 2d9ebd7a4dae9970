//! How to run a model, and what comes of a whole run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::job::{Choice, Engines, Listener, run_cases, run_quietly};
use crate::model::Model;
use crate::output::summary::{Summary, number};

/// How to run. By default the back end is chosen for the model, and no files are written.
#[derive(Clone, Debug, Default)]
pub struct Options {
    backend: Choice,
    output: Option<PathBuf>,
    pub(super) interrupted: Option<Arc<AtomicBool>>,
}

impl Options {
    /// Chooses where to solve.
    pub fn backend(self, backend: Choice) -> Self {
        Self { backend, ..self }
    }

    /// Writes the fields, history, summary and report into `folder`.
    pub fn output(self, folder: impl Into<PathBuf>) -> Self {
        Self { output: Some(folder.into()), ..self }
    }

    /// Lets another thread stop the run as Ctrl-C would, by setting `flag`. Dropping unfinished stages sets it too.
    pub fn interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupted: Some(flag), ..self }
    }
}

/// What `summary.json` holds.
#[derive(Clone, Debug)]
pub struct Results {
    warnings: Vec<String>,
    json: serde_json::Value,
    cases: Vec<(String, Results)>,
}

impl Results {
    fn of(json: serde_json::Value, cases: Vec<(String, Self)>) -> Self {
        Self { warnings: serde_json::from_value(json["warnings"].clone()).expect("warnings are text"), json, cases }
    }

    pub(super) fn new(model: &Model, summary: &Summary) -> Self {
        let cases = summary.design.iter().map(|case| (case.name.clone(), Self::of(case.summary.clone(), Vec::new())));
        Self::of(summary.to_json(model), cases.collect())
    }

    /// The results of the design case of this name, if the deck has it. Its verdict is in [`Results::to_json`].
    pub fn design(&self, name: &str) -> Option<&Self> {
        self.cases.iter().find(|case| case.0 == name).map(|case| &case.1)
    }

    /// Whether every stage carried its load or found its factor.
    pub fn is_complete(&self) -> bool {
        self.json["status"] == "completed"
    }

    /// Whether the run ended at a load that the ground cannot carry.
    pub fn has_collapsed(&self) -> bool {
        self.json["status"] == "collapsed"
    }

    /// What an engineer should know before using the numbers.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// A number of the named stage, by the path that a `[[check]]` would use, such as `"factor_of_safety"` or
    /// `"probes.crest.displacement.y"`. `None` if the stage was not reached, or has no such number.
    pub fn value(&self, stage: &str, path: &str) -> Option<f64> {
        number(self.json["stages"].as_array()?.iter().find(|own| own["name"] == stage)?, path)
    }

    /// The text of `summary.json`.
    pub fn to_json(&self) -> String {
        format!("{:#}", self.json)
    }
}

/// Solves the model and then its design cases. The `listener` hears nothing of the cases.
pub fn solve(model: &Model, options: &Options, listener: Listener) -> crate::error::Result<Summary> {
    let (engines, folder) = (Engines::new(options.backend, crate::ranks::Ranks::ALONE), options.output.as_deref());
    let interrupted = options.interrupted.clone().unwrap_or_default();
    let run = |model: &Model, folder: Option<&Path>, listener: Listener| {
        run_quietly(model, engines.select(model)?.0, Some(&engines), folder, &interrupted, listener)
    };
    let mut summary = run(model, folder, listener)?;
    run_cases(model, &mut summary, folder, &|_| {}, |case, folder| run(case, folder, &mut |_, _| Ok(())))?;
    Ok(summary)
}
