//! Finds how many steps a load stage needs, by solving it with ever more of them.
//!
//! Most of a step's error comes from the bend of its path of strain, which nothing in the step itself shows. It also
//! falls unevenly, so one doubling that changes little proves little, and two are asked for.

use super::equilibrium::Equilibrium;
use super::journal::Journal;
use super::load_control::LoadControl;
use super::loading::Loading;
use super::movement::firm_movement;
use super::observer::Event;
use super::report::Status;
use crate::backend::Backend;
use crate::error::Result;

/// No trial takes more steps than this, unless it is one of the first three.
const MOST_STEPS: usize = 256;

/// Returns the most that the first of these results differs from another, as a share of the last.
fn spread(results: &[Vec<f64>]) -> f64 {
    let largest = |values: &mut dyn Iterator<Item = f64>| values.fold(0.0, |most, value| value.abs().max(most));
    let gap = largest(&mut results.iter().flat_map(|other| other.iter().zip(&results[0]).map(|(a, b)| a - b)));
    if gap == 0.0 { 0.0 } else { (gap / largest(&mut results[results.len() - 1].iter().copied())).min(1.0) }
}

/// Gives the position the fewest doublings of the stage's steps whose result two more would move by less than `accuracy`.
/// The trials leave nothing else behind but their cost. One that does not complete settles the count.
pub fn choose_steps<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &Loading<'a, B>,
    journal: &mut Journal,
    accuracy: f64,
) -> Result<()> {
    if problem.is_elastic() {
        journal.report().step_error = Some(0.0);
        return Ok(());
    }
    let (stage, state, before) =
        (loading.stage, problem.solution.download()?, journal.report().driving_forces(&loading.stage.spec));
    let mut results: Vec<Vec<f64>> = Vec::new();
    loop {
        let doublings = results.len();
        journal.position().double_steps(stage.spec.steps, doublings);
        let steps = journal.position().steps(stage.spec.steps);
        journal.tell(&Event::Retry(format!("trying the stage with steps = {steps}")), &problem.solution)?;
        let (status, end) =
            journal.trial(problem, |problem, journal| stepper.follow_path(problem, loading, journal, 1.0))?;
        let (trial, report) = (end.report(), journal.report());
        (report.newton_iterations, report.linear_iterations) = (trial.newton_iterations, trial.linear_iterations);
        results.push(match loading.movement {
            Some(_) => trial.driving_forces(&stage.spec).iter().zip(&before).map(|(end, start)| end - start).collect(),
            None => vec![firm_movement(problem, stage, trial.last.displacement)?],
        });
        problem.solution.upload(&state)?;

        let error = (status == Status::Completed && doublings >= 2).then(|| spread(&results[doublings - 2..]));
        let is_met = error.is_some_and(|error| error <= accuracy);
        if is_met || status != Status::Completed || (error.is_some() && 2 * steps > MOST_STEPS) {
            journal.position().double_steps(stage.spec.steps, if is_met { doublings - 2 } else { doublings });
            let report = journal.report();
            (report.step_error, report.depends_on_steps) = (error, error.is_some() && !is_met);
            return Ok(());
        }
    }
}
