//! Trials that show a collapse, or that the ground stands, where the stage's own steps only fail.
//! Each asks an easier question of the same ground.

use super::curve;
use super::equilibrium::Equilibrium;
use super::journal::Journal;
use super::load_control::LoadControl;
use super::loading::Loading;
use super::observer::Event;
use super::report::Status;
use super::snapshot::Position;
use crate::backend::Backend;
use crate::error::Result;

/// Ground that consolidates has collapsed if, undrained, it cannot carry this much more of the stage's change and of all its loads.
const MARGIN: f64 = 0.03;

/// Follows the `trial`'s path from the solution, and returns how that ends and the share of the path that is carried.
/// If it collapses, the solution is left with the mechanism. Otherwise it is put back.
fn follow<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    [loading, trial]: [&Loading<'a, B>; 2],
    journal: &mut Journal,
) -> Result<(Status, f64)> {
    let saved = problem.solution.save()?;
    journal.keep_last_step(&problem.solution)?;
    let (status, end) = journal.trial(problem, |problem, journal| {
        journal.go_to(problem, Position::new(loading.stage.spec.steps));
        trial.set_strength(problem, 1.0)?;
        stepper.follow_path(problem, trial, journal, 1.0)
    })?;
    if status == Status::Collapsed {
        journal.before_trial = Some(saved);
    } else {
        loading.set_strength(problem, 1.0)?;
        problem.solution.restore(&saved)?;
    }
    Ok((status, curve::peak(&end.position.curve).max(end.position.load_factor)))
}

/// Returns a path from the load at one factor of the stage's path to `scale` times that at another.
fn path<'a, B: Backend>(
    problem: &Equilibrium<'a, B>,
    loading: &Loading<'a, B>,
    [from, to]: [f64; 2],
    scale: f64,
) -> Result<Loading<'a, B>> {
    let mut trial = Loading::new(problem.backend, loading.model, loading.index, &loading.heads)?;
    let along = |factor: f64, scale: f64| [(scale * (1.0 - factor), &loading.start), (scale * factor, &loading.end)];
    problem.backend.axpby(&mut trial.start, 0.0, &along(from, 1.0))?;
    problem.backend.axpby(&mut trial.end, 0.0, &along(to, scale))?;
    trial.movement = None;
    Ok(trial)
}

/// Asks whether ground that consolidates can carry a little more undrained.
pub fn overload<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &Loading<'a, B>,
    journal: &mut Journal,
) -> Result<Status> {
    let factor = journal.position().load_factor;
    let mut trial = path(problem, loading, [factor, (factor + MARGIN).min(1.0)], 1.0 + MARGIN)?;
    trial.is_sealed = true;
    let water = problem.criterion.water.take();
    problem.coupling.iter_mut().for_each(|coupling| coupling.is_live = false);
    let (status, _) = follow(stepper, problem, [loading, &trial], journal)?;
    problem.coupling.iter_mut().for_each(|coupling| coupling.is_live = true);
    problem.criterion.water = water;
    Ok(status)
}

/// Asks whether the ground can carry the rest of its loads with associated flow.
/// If not, it cannot with less dilation either, by Radenkovic's theorem.
pub fn associate<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &Loading<'a, B>,
    journal: &mut Journal,
) -> Result<Status> {
    let factor = journal.position().load_factor;
    let mut trial = path(problem, loading, [factor, 1.0], 1.0)?;
    trial.is_associated = true;
    let (status, carried) = follow(stepper, problem, [loading, &trial], journal)?;
    journal.report().bound = (status == Status::Collapsed).then_some(factor + (1.0 - factor) * carried);
    Ok(status)
}

/// Carries the rest of a stage's loads under Davis' rule, if that can, where no equilibrium was found with the written dilation.
/// Ground that stands under that rule stands with the written dilation too, by Radenkovic's other theorem.
pub fn fall_back<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &mut Loading<'a, B>,
    journal: &mut Journal,
) -> Result<Status> {
    let (stage, failed) = (loading.stage, journal.position().clone());
    if !problem.is_non_associated() || stage.is_moved || loading.is_davis {
        return Ok(Status::NotConverged);
    }
    let note = "no equilibrium with dilation below friction; trying the rest of the load under Davis' rule";
    journal.tell(&Event::Retry(note.into()), &problem.solution)?;
    journal.keep_last_step(&problem.solution)?;
    let saved = problem.solution.save()?;
    loading.is_davis = true;
    let mut carry_on = |problem: &mut Equilibrium<'a, B>, journal: &mut Journal| {
        journal.go_to(problem, failed.afresh(stage.spec.steps));
        journal.report().davis_from = Some(failed.load_factor);
        loading.set_strength(problem, 1.0)?;
        stepper.follow_path(problem, loading, journal, 1.0)
    };
    let (status, _) = journal.trial(problem, &mut carry_on)?;
    problem.solution.restore(&saved)?;
    if status == Status::Completed {
        return carry_on(problem, journal);
    }
    loading.is_davis = false;
    loading.set_strength(problem, 1.0)?;
    Ok(if status == Status::Interrupted { status } else { Status::NotConverged })
}
