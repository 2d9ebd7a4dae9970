//! The output work of every rank but the root, which is to send the root the data that it calls for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checkpoint::{self, Identity};
use super::fields::View;
use super::funnel::Funnel;
use super::report::{Sketch, drawing};
use super::vtkhdf;
use super::writer::Task;
use crate::analysis::Snapshot;
use crate::model::Model;
use crate::ranks::Ranks;

/// The collective work that the root is about to do. Fields, drawings and checkpoints use the latest state.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Call {
    /// Makes the view of this stage.
    View(usize),
    Mesh,
    Fields,
    Drawing,
    Checkpoint,
    Done,
}

impl Call {
    pub fn announce(self, ranks: Ranks) {
        ranks.first(Some(self));
    }
}

pub struct Helper<'a> {
    model: &'a Model,
    sketch: Sketch,
    view: Option<View>,
    latest: Option<Arc<Snapshot>>,
}

impl<'a> Helper<'a> {
    /// Takes part in what the root's writer prepares at its start.
    pub fn new(model: &'a Model) -> Self {
        let sketch = Sketch::new(model);
        Identity::new(model);
        Self { model, sketch, view: None, latest: None }
    }

    /// Answers the root's calls while it performs the same `tasks`.
    pub fn serve(&mut self, tasks: Vec<Task>) {
        for task in tasks {
            match task {
                Task::Mesh(start) => self.latest = Some(Arc::new(*start)),
                Task::State(snapshot, _) => self.latest = Some(snapshot),
                Task::Step(_) | Task::StageEnd(..) | Task::Structures(..) => {}
            }
        }
        let (model, ranks) = (self.model, self.model.ranks());
        loop {
            let call = ranks.first(None).expect("the root calls");
            let (view, latest) =
                (|| self.view.as_ref().expect("it is called first"), || self.latest.as_ref().expect("it was sent"));
            // Only a file can fail, and this rank has none.
            match call {
                Call::View(stage) => self.view = Some(View::new(&model.domain, &model.stages[stage].active)),
                Call::Mesh => _ = vtkhdf::write_mesh(&mut Funnel { ranks, file: None }, model, view()),
                Call::Fields => _ = vtkhdf::write_fields(&mut Funnel { ranks, file: None }, model, view(), latest()),
                Call::Drawing => _ = drawing(model, &self.sketch, view(), latest()),
                Call::Checkpoint => _ = checkpoint::write_arrays(&mut Funnel { ranks, file: None }, model, latest()),
                Call::Done => return,
            }
        }
    }
}
