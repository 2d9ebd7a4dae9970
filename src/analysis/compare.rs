//! The second search of a collapse stage, with associated flow. It leaves nothing behind but its factor.

use super::Run;
use super::report::{Comparison, Cursor, Event, StageReport, Status, Step};
use crate::backend::Backend;
use crate::error::Result;

impl<B: Backend> Run<'_, B> {
    /// Finds `associated` for a stage whose own search has ended. Returns whether it was interrupted.
    pub(super) fn compare(&mut self, status: Status) -> Result<bool> {
        let (stage, report) = (self.current(), self.report().clone());
        if !stage.compares_flow {
            self.report().associated = Some(Comparison::of(&report, status));
            return Ok(false);
        }
        self.tell(&Event::Retry("searching again with associated flow, for comparison".into()))?;
        // The back end is about to lose the state of the last step.
        self.fetch()?;
        let (progress, origin) = (self.progress.clone(), self.origin.clone());
        *self.report() = StageReport::new(Step::default());
        self.progress.cursor = Cursor::new(stage.spec.steps);
        self.is_comparing = true;
        let searched = self.search_from_the_origin();
        self.is_comparing = false;
        self.book();
        let second = self.report().clone();
        (self.progress, self.origin) = (progress, origin);
        let status = searched?;
        let report = self.report();
        report.seconds += second.seconds;
        report.associated = (status != Status::Interrupted).then(|| Comparison::of(&second, status));
        Ok(status == Status::Interrupted)
    }

    fn search_from_the_origin(&mut self) -> Result<Status> {
        let ground = self.origin.ground.clone();
        self.upload(&ground)?;
        self.backend.upload(&self.model.forces(self.current(), &self.current().loads)?, &mut self.path[1])?;
        self.reduce_strength(1.0)?;
        self.balance(ground)?;
        self.collapse_stage()
    }
}
