//! The public interface: build a model, run it whole or stage by stage, and read the results.

mod error;
mod model;
mod results;
mod stage;
mod stages;

pub use error::Error;
pub use model::Model;
pub use results::{Options, Results};
pub use stage::{Array, Stage};
pub use stages::Stages;
