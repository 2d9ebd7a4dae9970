//! The search for a limit load or a factor of safety.

use super::bordered::{Control, HIGHEST_FACTOR};
use super::curve::{LEAST_LOAD, LEVEL, is_nearly_level, settled_factor};
use super::equilibrium::Equilibrium;
use super::journal::Journal;
use super::load_control::{LOWEST_FACTOR, LoadControl};
use super::loading::Loading;
use super::newton::{Convergence, Problem};
use super::report::Status;
use super::work_control::{WorkControl, WorkStep, is_at_collapse};
use crate::backend::Backend;
use crate::error::Result;
use crate::material::Flow;
use crate::text::show;

/// A limit load is looked for up to this factor.
const HIGHEST_LOAD: f64 = 1e9;
/// The first step of a strength reduction, as a fraction of the loads' work so far, or of their elastic work if more.
const FIRST_WORK: f64 = 0.01;
const MAX_STEPS: usize = 500;
/// Returns what is said of ground that collapses before the search for its factor begins.
fn early_collapse(control: Control, flow: Flow) -> String {
    let what = match control {
        Control::Load => "the ground cannot carry the loads that this stage starts from".into(),
        Control::Strength => format!("the ground cannot carry its loads even at a factor of {LOWEST_FACTOR}"),
    };
    let hint =
        "; Davis' rule caps the strength of soil with little dilation at any factor, so try flow = \"associated\"";
    what + if flow == Flow::Davis { hint } else { "" }
}

/// Brings the ground to equilibrium, and then raises the factor until it collapses. The result is left in the report.
pub fn search<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &mut Loading<'a, B>,
    journal: &mut Journal,
) -> Result<Status> {
    let stage = loading.stage;
    let (control, start) = stage.base.as_ref().map_or((Control::Strength, 1.0), |(_, start)| (Control::Load, *start));
    if let Some((base, _)) = stage.base.as_ref().filter(|_| start == 0.0) {
        loading.set_end(base)?;
    }
    let status = stepper.follow_path(problem, loading, journal, start)?;
    if status != Status::Completed {
        journal.report().message = (status == Status::Collapsed).then(|| early_collapse(control, stage.spec.flow));
        return Ok(status);
    }
    loading.set_end(&stage.loads)?;
    stage.base.iter().try_for_each(|(base, _)| loading.set_start(base))?;
    if journal.position().curve.is_empty() {
        let solution = &problem.solution;
        let work = problem.backend.dots(
            &[&solution.displacement, &solution.stage_start],
            &loading.end,
            problem.domain.owned(),
        )?;
        journal.report().last.work = work[0] - work[1];
        // A limit on the work of the loads is met exactly only if that is the work prescribed.
        let (by_distortion, position) =
            (control == Control::Strength && stage.spec.until_work.is_none(), journal.position());
        position.start_curve(if control == Control::Load { start } else { position.reduction }, by_distortion);
    }
    follow_curve(&mut stepper.by_work, problem, loading, journal, control)
}

fn follow_curve<'a, B: Backend>(
    stepper: &mut WorkControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &Loading<'a, B>,
    journal: &mut Journal,
    control: Control,
) -> Result<Status> {
    let (model, spec) = (loading.model, &loading.stage.spec);
    let (lowest, highest, first) = match control {
        Control::Load => (LEAST_LOAD, HIGHEST_LOAD, 1.0),
        Control::Strength => (LOWEST_FACTOR, HIGHEST_FACTOR, FIRST_WORK),
    };
    let mut materials = model.domain.materials.iter().zip(&model.deck.materials);
    let can_fail = materials.any(|(law, spec)| law.traits.yields && (spec.reduce || control == Control::Load))
        || if control == Control::Load { problem.body.yields } else { problem.body.weakens };
    if !can_fail || (control == Control::Strength && problem.backend.norm(&loading.end, problem.domain.owned())? == 0.0)
    {
        return Ok(report_no_collapse(journal, control, highest));
    }
    // A curve that is not convex may dip and rise again, and ground may arch onto a structure long after it first gives.
    // Those are followed as closely on every mesh.
    let is_plain = problem.is_symmetric() && problem.domain.mesh.links.are_absent();
    let level = journal
        .progress
        .refinement
        .as_ref()
        .map_or(LEVEL, |refinement| if is_plain { refinement.level } else { refinement.level.min(LEVEL) });
    loop {
        let (curve, last) = (journal.position().curve.clone(), journal.report().last.clone());
        let factor = settled_factor(&curve, problem.is_symmetric(), lowest);
        let is_reached = |limit: Option<f64>, value: f64| limit.is_some_and(|limit| value >= (1.0 - 1e-6) * limit);
        let has_levelled = factor.is_some() && is_at_collapse(problem, journal, level, LEAST_LOAD);
        let is_done = match (spec.until_work, spec.until_displacement) {
            (None, None) => has_levelled,
            (work, displacement) => is_reached(work, last.work) || is_reached(displacement, last.displacement),
        };
        if is_done {
            journal.report().is_rising = factor.is_some() && !has_levelled;
            return Ok(report_factor(journal, control, factor));
        }
        if curve.len() > MAX_STEPS {
            return Ok(Status::NotConverged);
        }
        let work_left = spec.until_work.map(|limit| limit - last.work);
        // The step goes a little past the displacement, since the node that has moved furthest may change.
        let displacement_left = spec.until_displacement.map(|limit| 1.001 * limit - last.displacement);
        let load_factor = if control == Control::Load { curve[curve.len() - 1][1].max(LEAST_LOAD) } else { 1.0 };
        loading.aim_at(problem, &journal.progress, load_factor)?;
        loading.set_weight(problem, curve.iter().fold(0.0, |most, point| point[1].max(most)))?;
        let request = WorkStep { control, first, is_search: true, may_leap: true, work_left, displacement_left };
        match stepper.step(problem, loading, journal, request)? {
            (Convergence::Converged, factor) if factor >= highest => {
                return Ok(report_no_collapse(journal, control, highest));
            }
            (Convergence::Converged, factor) => journal.commit(problem, loading, factor)?,
            (Convergence::Failed, _) => {
                let is_free = spec.until_work.or(spec.until_displacement).is_none();
                let has_peaked = !problem.is_symmetric() && last.plastic_points > 0 && is_nearly_level(&curve);
                let peak = factor.filter(|_| is_free && has_peaked);
                journal.report().turned_back = peak.is_some();
                return Ok(report_factor(journal, control, peak));
            }
            (Convergence::Interrupted, _) => return Ok(Status::Interrupted),
        }
    }
}

/// Ends the stage with the factor that its curve shows, if it shows one.
fn report_factor(journal: &mut Journal, control: Control, factor: Option<f64>) -> Status {
    let Some(factor) = factor else { return Status::NotConverged };
    let peak = journal.position().curve.iter().map(|point| point[1]).reduce(f64::max);
    let report = journal.report();
    report.peak = peak.filter(|&peak| peak > factor);
    (report.load_factor, report.factor_of_safety) =
        if control == Control::Load { (Some(factor), None) } else { (Some(1.0), Some(factor)) };
    Status::Completed
}

fn report_no_collapse(journal: &mut Journal, control: Control, highest: f64) -> Status {
    let report = journal.report();
    report.load_factor = (control == Control::Strength).then_some(1.0);
    report.message = Some(format!("no collapse was found up to a factor of {}", show(highest)));
    Status::Completed
}
