//! The public interface: build a model, run it, read the results.

use std::path::{Path, PathBuf};

use crate::analysis::Status;
use crate::deck::Deck;
use crate::job::{Choice, Engines, run_quietly};
use crate::output::summary::number;

/// A bad deck or mesh, or a fault of the machine. It prints with its place and its remedy.
#[derive(Debug)]
pub struct Error(Box<crate::error::Error>);

impl Error {
    /// Whether the deck or the mesh is at fault, and not the machine.
    pub fn is_bad_input(&self) -> bool {
        self.0.fault == crate::error::Fault::Input
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.0)?;
        self.0.remedy.iter().try_for_each(|remedy| write!(f, "; {remedy}"))
    }
}

impl std::error::Error for Error {}

fn public(error: crate::error::Error) -> Error {
    Error(Box::new(error))
}

/// A deck and its mesh, validated and ready to solve.
pub struct Model(crate::model::Model);

impl Model {
    /// Reads a deck. Each of `settings` changes a key as `--set` does, as in `"material.soil.friction=25"`.
    pub fn from_file(path: impl AsRef<Path>, settings: &[&str]) -> Result<Self, Error> {
        let settings: Vec<String> = settings.iter().map(|setting| setting.to_string()).collect();
        Deck::read(path.as_ref(), &settings).and_then(crate::model::Model::build).map(Self).map_err(public)
    }

    /// Takes the text of a deck. Its paths start from the current folder.
    pub fn from_toml(deck: &str) -> Result<Self, Error> {
        Deck::parse(Path::new("deck"), deck.into(), &[]).and_then(crate::model::Model::build).map(Self).map_err(public)
    }

    /// Solves every stage. Ground that collapses is a result, and not an error: see [`Results::is_complete`].
    pub fn run(&self, options: &Options) -> Result<Results, Error> {
        let (model, engines) = (&self.0, Engines::new(options.backend));
        let summary = engines
            .select(model)
            .and_then(|(engine, _)| run_quietly(model, engine, options.output.as_deref()))
            .map_err(public)?;
        Ok(Results {
            is_complete: summary.status == Status::Completed,
            warnings: summary.warnings(model),
            json: summary.to_json(model),
        })
    }
}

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
