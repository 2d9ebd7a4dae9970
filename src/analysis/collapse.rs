//! The limit-load and strength-reduction stages.

use super::Run;
use super::continuation::{Control, HIGHEST_FACTOR};
use super::curve::{LEAST_LOAD, is_nearly_level, settled_factor};
use super::newton::Attempt;
use super::ramp::LOWEST_FACTOR;
use super::report::Status;
use crate::backend::Backend;
use crate::error::Result;
use crate::material::Flow;
use crate::text::show;

/// A limit load is looked for up to this factor.
const HIGHEST_LOAD: f64 = 1e9;
/// The first step of a strength reduction, as a share of the loads' work so far, or of their elastic work if more.
const FIRST_WORK: f64 = 0.01;
/// The same, where the work is that of distortion.
const FIRST_DISTORTION: f64 = 0.1;
const MAX_STEPS: usize = 500;
/// What is said of ground that collapses before the search for its factor begins.
fn early_collapse(control: Control, flow: Flow) -> String {
    let what = match control {
        Control::Load => "the ground cannot carry the loads that this stage starts from".into(),
        Control::Strength => format!("the ground cannot carry its loads even at a factor of {LOWEST_FACTOR}"),
    };
    let hint =
        "; Davis' rule caps the strength of soil with little dilation at any factor, so try flow = \"associated\"";
    what + if flow == Flow::Davis { hint } else { "" }
}

impl<B: Backend> Run<'_, B> {
    pub(super) fn collapse_stage(&mut self) -> Result<Status> {
        let (model, stage) = (self.model, self.current());
        let (control, start) =
            stage.base.as_ref().map_or((Control::Strength, 1.0), |(_, start)| (Control::Load, *start));
        if let Some((base, _)) = stage.base.as_ref().filter(|_| start == 0.0) {
            self.backend.upload(&model.forces(stage, base)?, &mut self.path[1])?;
        }
        let status = self.ramp(start)?;
        if status != Status::Completed {
            self.report().message = (status == Status::Collapsed).then(|| early_collapse(control, stage.spec.flow));
            return Ok(status);
        }
        self.backend.upload(&model.forces(stage, &stage.loads)?, &mut self.path[1])?;
        stage
            .base
            .iter()
            .try_for_each(|(base, _)| self.backend.upload(&model.forces(stage, base)?, &mut self.path[0]))?;
        if self.progress.cursor.curve.is_empty() {
            let work = self.backend.dots(&[&self.displacement, &self.start], &self.path[1])?;
            self.report().last.work = work[0] - work[1];
            let cursor = &mut self.progress.cursor;
            // A limit on the work of the loads is met exactly only if that is the work prescribed.
            let by_distortion = control == Control::Strength && stage.spec.until_work.is_none();
            cursor.start_curve(if control == Control::Load { start } else { cursor.reduction }, by_distortion);
        }
        self.follow_curve(control)
    }

    fn follow_curve(&mut self, control: Control) -> Result<Status> {
        let spec = &self.current().spec;
        let highest = if control == Control::Load { HIGHEST_LOAD } else { HIGHEST_FACTOR };
        let mut materials = self.model.domain.materials.iter().zip(&self.model.deck.materials);
        let can_fail = materials.any(|(law, spec)| law.traits.yields && (spec.reduce || control == Control::Load));
        if !can_fail || (control == Control::Strength && self.backend.norm(&self.path[1])? == 0.0) {
            return Ok(self.find_none(control, highest));
        }
        loop {
            let (curve, last) = (self.progress.cursor.curve.clone(), self.report().last.clone());
            let lowest = if control == Control::Load { LEAST_LOAD } else { LOWEST_FACTOR };
            let factor = settled_factor(&curve, self.state.is_symmetric(), lowest);
            let is_reached = |limit: Option<f64>, value: f64| limit.is_some_and(|limit| value >= (1.0 - 1e-6) * limit);
            let has_levelled = factor.is_some() && self.is_at_collapse(LEAST_LOAD);
            let is_done = match (spec.until_work, spec.until_displacement) {
                (None, None) => has_levelled,
                (work, displacement) => is_reached(work, last.work) || is_reached(displacement, last.displacement),
            };
            if is_done {
                self.report().is_rising = factor.is_some() && !has_levelled;
                return Ok(self.find(control, factor));
            }
            if curve.len() > MAX_STEPS {
                return Ok(Status::NotConverged);
            }
            let most = self.work_left(&curve)?;
            self.set_reference(if control == Control::Load { curve[curve.len() - 1][1].max(LEAST_LOAD) } else { 1.0 })?;
            let first = if control == Control::Load {
                1.0
            } else if self.progress.cursor.by_distortion {
                FIRST_DISTORTION
            } else {
                FIRST_WORK
            };
            match self.continue_by_work(control, first, most)? {
                (Attempt::Converged, factor) if factor >= highest => return Ok(self.find_none(control, highest)),
                (Attempt::Converged, factor) => self.commit(factor)?,
                (Attempt::Failed, _) => {
                    let is_free = spec.until_work.or(spec.until_displacement).is_none();
                    let has_peaked = !self.state.is_symmetric() && last.plastic_points > 0 && is_nearly_level(&curve);
                    let peak = factor.filter(|_| is_free && has_peaked);
                    self.report().turned_back = peak.is_some();
                    return Ok(self.find(control, peak));
                }
                (Attempt::Interrupted, _) => return Ok(Status::Interrupted),
            }
        }
    }

    /// Ends the stage with the factor that its curve shows.
    fn find(&mut self, control: Control, factor: Option<f64>) -> Status {
        let Some(factor) = factor else { return Status::NotConverged };
        let peak = self.progress.cursor.curve.iter().map(|point| point[1]).reduce(f64::max);
        let report = self.report();
        report.peak = peak.filter(|&peak| peak > factor);
        (report.load_factor, report.factor_of_safety) =
            if control == Control::Load { (Some(factor), None) } else { (Some(1.0), Some(factor)) };
        Status::Completed
    }

    fn find_none(&mut self, control: Control, highest: f64) -> Status {
        let report = self.report();
        report.load_factor = (control == Control::Strength).then_some(1.0);
        report.message = Some(format!("no collapse was found up to a factor of {}", show(highest)));
        Status::Completed
    }

    /// The prescribed work that would just reach the stage's limits, if the ground goes on as in the last step.
    fn work_left(&mut self, curve: &[[f64; 2]]) -> Result<f64> {
        let (spec, last) = (&self.current().spec, self.report().last.clone());
        let (mut by_work, mut by_displacement) = (1.0, f64::INFINITY);
        if let [.., before, now] = curve {
            by_displacement = (now[0] - before[0]) / self.backend.longest(&self.last, self.model.domain.dim())?;
            by_work = (now[0] - before[0]) / self.backend.dot(&self.path[1], &self.last)?.abs();
        }
        // A little past the displacement, since the node that has moved furthest may change.
        let limits = [
            (spec.until_work, last.work, by_work),
            (spec.until_displacement.map(|limit| 1.001 * limit), last.displacement, by_displacement),
        ];
        Ok(limits
            .iter()
            .filter_map(|(limit, done, rate)| Some((limit.as_ref()? - done) * rate))
            .fold(f64::INFINITY, f64::min))
    }
}
