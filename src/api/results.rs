//! How to run a model, and what comes of a whole run.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use crate::analysis::Status;
use crate::job::{Choice, Engines, Listener, run_quietly};
use crate::model::Model;
use crate::output::summary::{Summary, number};

/// How to run. By default the back end is chosen for the model, and no files are written.
#[derive(Clone, Debug, Default)]
pub struct Options {
    backend: Choice,
    output: Option<PathBuf>,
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
}

/// What `summary.json` holds.
#[derive(Clone, Debug)]
pub struct Results {
    is_complete: bool,
    warnings: Vec<String>,
    json: serde_json::Value,
}

impl Results {
    pub(super) fn new(model: &Model, summary: &Summary) -> Self {
        let is_complete = summary.status == Status::Completed;
        Self { is_complete, warnings: summary.warnings(model), json: summary.to_json(model) }
    }

    /// Whether every stage carried its load or found its factor.
    pub fn is_complete(&self) -> bool {
        self.is_complete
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

pub fn solve(
    model: &Model,
    options: &Options,
    interrupted: &AtomicBool,
    listener: Listener,
) -> crate::error::Result<Summary> {
    let engines = Engines::new(options.backend, crate::ranks::Ranks::ALONE);
    run_quietly(model, engines.select(model)?.0, Some(&engines), options.output.as_deref(), interrupted, listener)
}
