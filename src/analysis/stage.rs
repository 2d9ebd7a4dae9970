//! One stage, from the state that it starts in to its report.

use std::sync::Arc;

use super::equilibrium::Equilibrium;
use super::journal::Journal;
use super::load_control::LoadControl;
use super::loading::Loading;
use super::newton::{POLISHED, Problem};
use super::observer::Event;
use super::report::{Comparison, StageReport, Status, Step};
use super::snapshot::{Origin, Position, State};
use super::{
    bounds, collapse, consolidation, curve, doubling, mechanism, movement, readings, refinement, renewal, seepage,
    stations,
};
use crate::backend::Backend;
use crate::deck::{Kind, Structure};
use crate::error::Result;
use crate::model::Line;

/// Solves the stage of `loading`, for which the problem is configured. A stage that is resumed goes on from its position.
pub fn solve<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &mut Loading<'a, B>,
    journal: &mut Journal,
    is_resumed: bool,
) -> Result<Status> {
    let (model, stage, index) = (loading.model, loading.stage, loading.index);
    loading.is_davis = journal.report().davis_from.is_some();
    loading.set_strength(problem, journal.position().reduction)?;
    journal.go_to(problem, journal.progress.position.clone());
    (problem.criterion.is_displaced, problem.criterion.rounding) =
        (loading.movement.is_some(), journal.position().rounding);
    (problem.criterion.least_references, problem.criterion.water) = ([0.0; 2], None);
    problem.coupling.iter_mut().try_for_each(|coupling| coupling.seal(stage))?;
    if is_resumed {
        problem.backend.upload(&journal.origin.force, &mut loading.start)?;
    } else {
        let state = begin(problem, loading, journal)?;
        balance(problem, loading, journal, state)?;
    }
    loading.relax()?;
    let (solver, first_imbalance) = (problem.describe_solver(), journal.report().first_imbalance);
    journal.tell(&Event::Stage { index, stage, solver, first_imbalance }, &problem.solution)?;

    let mut status = step(stepper, problem, loading, journal)?;
    if !stage.spec.seeks_collapse() {
        // An interface softens too, since a gap loses its adhesion.
        let softens = problem.materials.iter().any(|own| own.traits.softens)
            || model.deck.structures.iter().any(Structure::is_interface);
        let is_convex = problem.is_symmetric() && !softens;
        // The curve of a step that is interrupted may end in a point that was never committed.
        let position = &journal.progress.position;
        let carried =
            if status == Status::Interrupted { position.load_factor } else { curve::carried(position, is_convex) };
        journal.report().load_factor = Some(carried);
    }
    conclude(problem, loading, journal.report(), status)?;
    refinement::record(problem, loading, journal, status)?;
    // A trial gives only the mechanism. Lines and structures are those of the last step, as the fields are.
    journal.before_trial.take().iter().try_for_each(|saved| problem.solution.restore(saved))?;
    let read = |line: &Line| readings::read_probes(&problem.solution, &model.domain, stage, line.probes.iter());
    let lines = model.lines.iter().map(read).collect::<Result<Vec<_>>>()?;
    let pieces;
    (pieces, journal.report().structures) = stations::read(&problem.solution, model, stage)?;
    journal.book(problem);
    if stage.spec.compare && status != Status::Interrupted {
        let found = if stage.compares_flow {
            compare(stepper, problem, loading, journal)?
        } else {
            Comparison::of(journal.report(), status)
        };
        if found.status == Status::Interrupted {
            status = Status::Interrupted;
        } else {
            journal.report().associated = Some(found);
        }
    }
    journal.report().status = status;
    let report = journal.report().clone();
    journal.tell(&Event::StageEnd { index, report: &report, lines: &lines, pieces: &pieces }, &problem.solution)?;
    Ok(status)
}

/// Hands the stage to its steppers.
fn step<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &mut Loading<'a, B>,
    journal: &mut Journal,
) -> Result<Status> {
    let (spec, settings) = (&loading.stage.spec, &loading.model.deck.solver);
    match spec.kind {
        Kind::Consolidation => return consolidation::run(stepper, problem, loading, journal),
        Kind::Seepage => match seepage::run(problem, loading, journal)? {
            Status::Completed => {}
            status => return Ok(status),
        },
        _ => {}
    }
    match settings.step_accuracy.filter(|_| !spec.seeks_collapse()) {
        _ if journal.position().has_begun() => {}
        Some(accuracy) => doubling::choose_steps(stepper, problem, loading, journal, accuracy)?,
        None => refinement::shorten_first_step(problem, loading, journal),
    }
    if spec.seeks_collapse() {
        return collapse::search(stepper, problem, loading, journal);
    }
    match stepper.follow_path(problem, loading, journal, 1.0)? {
        Status::NotConverged => bounds::fall_back(stepper, problem, loading, journal),
        status => Ok(status),
    }
}

/// Puts the solution where the stage starts. Returns as much of that state as the stage must keep.
fn begin<B: Backend>(problem: &mut Equilibrium<B>, loading: &Loading<B>, journal: &Journal) -> Result<State> {
    let (backend, stage, solution) = (problem.backend, loading.stage, &mut problem.solution);
    if loading.previous_stage().is_some_and(|previous| previous.spec.is_aside()) {
        solution.upload(&journal.origin.state)?;
    }
    renewal::renew(solution, loading)?;
    let (mut displacement, field) = (backend.download(&solution.displacement)?, problem.domain.dofs.displacement());
    for node in (0..stage.present.len()).filter(|&node| stage.spec.reset_displacement || !stage.present[node]) {
        displacement[field.at(node)].fill(0.0);
    }
    problem.coupling.iter().for_each(|coupling| coupling.forget_absent(&mut displacement));
    backend.upload(&displacement, &mut solution.displacement)?;
    backend.copy(&solution.displacement, &mut solution.stage_start)?;
    if stage.spec.is_aside() { solution.download() } else { Ok(State { displacement, ..State::default() }) }
}

/// Starts the path of loads from the forces that the stress carries, and keeps those and `state` as the stage's origin.
fn balance<B: Backend>(
    problem: &mut Equilibrium<B>,
    loading: &mut Loading<B>,
    journal: &mut Journal,
    state: State,
) -> Result<()> {
    let (backend, stage, progress) = (problem.backend, loading.stage, &mut journal.progress);
    // A stress that this stage's materials cannot hold is returned first, since no smaller step would ease it.
    backend.zero(&mut problem.increment)?;
    // A search that found no collapse may have left a step that is closed, but was never committed.
    problem.closure.restart();
    if !stage.is_sequel {
        problem.commit()?;
    }
    backend.copy(&loading.end, &mut problem.load)?;
    problem.find_residual(false)?;
    let norms = problem.criterion.norms;
    let acting =
        progress.reference.max(problem.criterion.norm(&problem.load)?).max(norms.reactions).max(norms.residual);
    let is_unchanged = (norms.local_residual - progress.leftover).abs() <= 1e-3 * progress.leftover;
    if stage.spec.seeks_collapse() {
        progress.position.inherited = 1.01 * progress.leftover;
    } else if is_unchanged && !stage.is_moved {
        progress.position.inherited = 1.01 * progress.leftover / POLISHED;
    }
    loading.start_in_balance(problem)?;
    journal.origin = Arc::new(Origin { force: backend.download(&loading.start)?, state });

    backend.copy(&loading.start, &mut problem.load)?;
    problem.find_residual(false)?;
    let (reading, report) = (readings::read(problem, loading.model, loading.index)?, journal.report());
    report.first_imbalance = if acting > 0.0 { norms.residual / acting } else { 0.0 };
    report.last = Step { number: report.last.number, time: report.last.time, ..reading };
    Ok(())
}

/// Measures the movement and the water of a stage that stands, or the mechanism of one that has collapsed.
fn conclude<B: Backend>(
    problem: &mut Equilibrium<B>,
    loading: &Loading<B>,
    report: &mut StageReport,
    status: Status,
) -> Result<()> {
    let (backend, stage, has_message) = (problem.backend, loading.stage, report.message.is_some());
    if stage.follows_path && problem.materials.iter().any(|own| own.traits.softens) {
        report.softens = mechanism::softens(problem.domain, stage, &problem.solution.download()?.history);
    }
    if status == Status::Completed && !stage.spec.seeks_collapse() {
        report.movement = Some(movement::firm_movement(problem, stage, report.last.displacement)?);
        if stage.water.is_uneven() {
            let stress = backend.download(&problem.solution.history.stress)?;
            report.water.heave = mechanism::heave(loading.model, stage, &stress, &loading.heads);
        }
        if let Some(coupling) = &mut problem.coupling {
            let (pressures, ranks) = (coupling.pressures(&problem.solution.displacement)?, loading.model.ranks());
            let owned = || pressures[..problem.domain.corners().owned_rows()].iter().copied();
            let [high, low] = [ranks.max(owned().fold(0.0, f64::max)), ranks.min(owned().fold(0.0, f64::min))];
            report.water.excess = Some(if high >= -low { high } else { low });
            let [base, top] = problem.domain.mesh.bounds().map(|own| own[problem.domain.up]);
            report.water.height = top - base;
        }
    } else if status == Status::Collapsed || (status == Status::Completed && !has_message) {
        let solution = &problem.solution;
        let (increment, stress) =
            (backend.download(&solution.last_increment)?, backend.download(&solution.history.stress)?);
        let mechanism = mechanism::measure(problem.domain, stage, &increment, &stress, &loading.heads);
        report.mechanism = mechanism.filter(|mechanism| mechanism.uplift || !has_message);
    }
    Ok(())
}

/// Searches again from the stage's origin, with associated flow. That leaves nothing behind but its result and its time.
fn compare<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &mut Loading<'a, B>,
    journal: &mut Journal,
) -> Result<Comparison> {
    journal.tell(&Event::Retry("searching again with associated flow, for comparison".into()), &problem.solution)?;
    journal.keep_last_step(&problem.solution)?;
    let (stage, origin) = (loading.stage, journal.origin.clone());
    loading.is_associated = true;
    let (status, end) = journal.trial(problem, |problem, journal| {
        *journal.report() = StageReport::new(Step::default());
        journal.go_to(problem, Position::new(stage.spec.steps));
        problem.solution.upload(&origin.state)?;
        loading.set_end(&stage.loads)?;
        loading.set_strength(problem, 1.0)?;
        balance(problem, loading, journal, State::default())?;
        let status = collapse::search(stepper, problem, loading, journal)?;
        refinement::record(problem, loading, journal, status).map(|()| status)
    })?;
    let second = Comparison::of(end.report(), status);
    journal.progress.refinement = end.refinement;
    Ok(second)
}
