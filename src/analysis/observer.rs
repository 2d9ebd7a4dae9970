//! What an analysis tells its observer while it runs.

use std::sync::Arc;

use super::report::{Reading, StageReport, Step};
use super::snapshot::Snapshot;
use super::stations::Piece;
use crate::error::Result;
use crate::model::{Model, Stage};

pub enum Event<'a> {
    /// The stages begin again on a refined mesh, the `number`th of the run. `before` has the results so far.
    Mesh { number: usize, model: &'a Arc<Model>, before: &'a [StageReport] },
    /// A stage has begun, and `solver` names its linear solver.
    Stage { index: usize, stage: &'a Stage, solver: String, first_imbalance: f64 },
    /// Newton's method is about to take an iteration, from this relative residual.
    Iteration { number: usize, residual: f64 },
    /// A step failed, and is tried in another way.
    Retry(String),
    /// A step has been committed.
    Step(&'a Step),
    /// A stage has ended, with these readings along each of the model's lines, and these pieces of its structures.
    StageEnd { index: usize, report: &'a StageReport, lines: &'a [Vec<Option<Reading>>], pieces: &'a [Piece] },
}

/// Fetches the state of this stage's last converged step, if it has had one.
pub type Fetch<'a> = &'a mut dyn FnMut() -> Result<Option<Arc<Snapshot>>>;

pub trait Observer {
    fn observe(&mut self, event: &Event, fetch: Fetch) -> Result<()>;

    /// The analysis asks this between iterations, and stops if it is so. Every rank must get the same answer.
    fn is_interrupted(&self) -> bool {
        false
    }
}
