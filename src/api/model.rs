//! A model: where the public interface starts.

use std::path::Path;
use std::sync::Arc;

use super::error::{Error, public};
use super::results::{Options, Results, solve};
use super::stages::Stages;
use crate::deck::Deck;

/// A deck and its mesh, validated and ready to solve.
pub struct Model(Arc<crate::model::Model>);

fn owned(settings: &[&str]) -> Vec<String> {
    settings.iter().map(|setting| setting.to_string()).collect()
}

impl Model {
    /// Reads a deck. Each of `settings` changes a key as `--set` does, as in `"material.soil.friction=25"`.
    pub fn from_file(path: impl AsRef<Path>, settings: &[&str]) -> Result<Self, Error> {
        Self::build(Deck::read(path.as_ref(), &owned(settings)))
    }

    /// Takes the text of a deck. Its paths start from the current folder.
    pub fn from_toml(deck: &str) -> Result<Self, Error> {
        Self::from_toml_with(deck, &[])
    }

    /// Does the same, with `settings` as in [`Model::from_file`].
    pub fn from_toml_with(deck: &str, settings: &[&str]) -> Result<Self, Error> {
        Self::build(Deck::parse(Path::new("deck"), deck.into(), &owned(settings)))
    }

    fn build(deck: crate::error::Result<Deck>) -> Result<Self, Error> {
        deck.and_then(crate::model::Model::build).map(Arc::new).map(Self).map_err(public)
    }

    /// Solves every stage, and then every design case. Ground that collapses is a result, and not an error: see [`Results::is_complete`].
    pub fn run(&self, options: &Options) -> Result<Results, Error> {
        let summary = solve(&self.0, options, &mut |_, _| Ok(())).map_err(public)?;
        Ok(Results::new(&self.0, &summary))
    }

    /// Starts to solve, and hands out each stage as it ends, with its arrays.
    ///
    /// ```
    /// # let model = slipline::Model::from_toml(
    /// #     r#"analysis = "plane-strain"
    /// #     mesh.box = { from = [0, 0], to = [1, 10], cells = [1, 5] }
    /// #     material.soil = { model = "elastic", young = 2e4, poisson = 0, unit_weight = 20 }
    /// #     supports = { xmin = "x", xmax = "x", ymin = "xy" }
    /// #     stage = [{}]"#,
    /// # )?;
    /// for stage in model.stages(&slipline::Options::default()) {
    ///     let stage = stage?;
    ///     let displacement = stage.point_array("displacement").unwrap();
    ///     let settlement = displacement.rows().map(|row| -row[1]).fold(0.0, f64::max);
    ///     assert!((settlement - 0.05).abs() < 1e-9);
    /// }
    /// # Ok::<(), slipline::Error>(())
    /// ```
    pub fn stages(&self, options: &Options) -> Stages {
        Stages::start(self.0.clone(), options.clone())
    }
}
