//! Slipline is a finite-element plasticity solver for soil and rock, on the GPU.
//!
//! A model is a deck, in the TOML that the `slipline` program reads:
//!
//! ```
//! use slipline::{Model, Options};
//!
//! let model = Model::from_toml(
//!     r#"
//!     analysis = "plane-strain"
//!     mesh.box = { from = [0, 0], to = [1, 10], cells = [1, 5] }
//!     material.soil = { model = "elastic", young = 2e4, poisson = 0, unit_weight = 20 }
//!     supports = { xmin = "x", xmax = "x", ymin = "xy" }
//!     stage = [{ name = "gravity" }]
//!     probes.top = [0, 10]
//!     "#,
//! )?;
//! let results = model.run(&Options::default())?;
//! let settlement = results.value("gravity", "probes.top.displacement.y").unwrap();
//! assert!(results.is_complete() && (settlement + 0.05).abs() < 1e-9);
//! # Ok::<(), slipline::Error>(())
//! ```
#![warn(missing_docs)]

mod analysis;
mod api;
mod backend;
mod cli;
mod deck;
mod element;
mod error;
mod examples;
mod job;
mod lab;
#[cfg(test)]
mod layers;
mod linear;
mod machine;
mod material;
mod mesh;
mod model;
mod noise;
mod output;
mod profile;
mod ranks;
mod sparse;
mod structure;
mod study;
mod tensor;
#[cfg(test)]
mod testing;
mod text;

pub use api::{Array, Error, Model, Options, Results, Stage, Stages};
#[doc(hidden)]
pub use cli::{command_line, command_line_of};
pub use job::Choice as Backend;
