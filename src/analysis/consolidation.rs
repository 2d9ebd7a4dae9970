//! The stepper that lets undrained ground drain, while the stage's loads ramp over its time.

use super::bounds;
use super::clock::{Tick, USUAL_BEND};
use super::coupling::{Coupling, Drainage};
use super::equilibrium::Equilibrium;
use super::journal::Journal;
use super::load_control::LoadControl;
use super::loading::Loading;
use super::newton::{Convergence, Limits};
use super::observer::Event;
use super::report::Status;
use super::work_control::MAX_FAILURES;
use crate::backend::Backend;
use crate::error::Result;
use crate::text::show;

/// A failure counts as this many steps that succeed. A second within so many may mean a collapse.
const FAILURE: usize = 4;
/// A shorter step is cheaper than a long iteration.
const LIMITS: Limits = Limits { iterations: 60, stalled: 18, ..Limits::FIXED_LOAD };
/// The time at which a pressure is reached is more sensitive than the pressure, so its steps may bend only this share as much.
const UNTIL_BEND: f64 = 0.4;
/// Below this share of the stage's time, or of the time so far, cutting has failed.
const SHORTEST: f64 = 1e-7;
/// A stage that runs until a pressure ends within this share below it.
const LANDING: f64 = 0.005;
/// A ramp of loads takes at least this many steps.
const RAMP_STEPS: usize = 8;
const MOST_STEPS: usize = 100_000;
/// Pressures below this share of the largest stress are rounding.
const NOISE: f64 = 1e-5;
/// A step that drains little is measured against this share of the water that the stage moves.
const LEAST_WATER: f64 = 0.01;
/// In finding that water, each pressure counts as at least this share of the largest stress, since clay that is left at
/// rest moves only rounding.
const LEAST_PRESSURE: f64 = 1e-4;

fn coupling<'p, 'a, B: Backend>(problem: &'p mut Equilibrium<'a, B>) -> &'p mut Coupling<'a, B> {
    problem.coupling.as_mut().expect("consolidation has undrained ground")
}

/// Returns the excess pore pressures of the solution, and their changes in the last step and in the increment.
fn pressures<B: Backend>(problem: &mut Equilibrium<B>) -> Result<[Vec<f64>; 3]> {
    let (coupling, solution) =
        (problem.coupling.as_mut().expect("consolidation has undrained ground"), &problem.solution);
    Ok([
        coupling.pressures(&solution.displacement)?,
        coupling.pressures(&solution.last_increment)?,
        coupling.pressures(&problem.increment)?,
    ])
}

/// Lets the water flow from the position to the end of the stage.
pub fn run<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &mut Loading<'a, B>,
    journal: &mut Journal,
) -> Result<Status> {
    let (spec, domain) = (&loading.stage.spec, problem.domain);
    let (time, ranks, owned) = (spec.water.time, domain.mesh.ranks(), domain.corners().owned_rows());
    let steps = spec.steps.max(if loading.stage.only_drains { 1 } else { RAMP_STEPS });
    if time.is_none() && loading.stage.only_drains {
        journal.position().load_factor = 1.0;
    }
    // With no time to ramp over, any change of load comes first, undrained.
    if time.is_none()
        && let status @ (Status::Collapsed | Status::NotConverged | Status::Interrupted) =
            stepper.follow_path(problem, loading, journal, 1.0)?
    {
        return Ok(status);
    }
    if journal.position().clock.step == 0.0 {
        journal.position().clock.start(time, coupling(problem).cell_times()?, ranks);
    }
    measure_against_pressure(problem)?;
    let extent = domain.mesh.extent();
    let largest = |values: &mut dyn Iterator<Item = f64>| {
        ranks.max(values.take(owned).fold(0.0, |most, own| own.abs().max(most)))
    };
    loop {
        let (clock, [before, ..]) = (journal.position().clock, pressures(problem)?);
        let highest = largest(&mut before.iter().copied());
        if time == Some(clock.elapsed) || spec.water.until_pressure.is_some_and(|limit| highest <= limit) {
            return Ok(Status::Completed);
        }
        if journal.is_interrupted() {
            return Ok(Status::Interrupted);
        }
        let least = LEAST_PRESSURE * problem.largest_stress()?;
        let (tick, water) = (clock.tick(time, steps), coupling(problem).water_behind(&before, least));
        problem.criterion.water = Some(LEAST_WATER * (clock.passed + water));
        match attempt(stepper, problem, loading, journal, tick)? {
            Convergence::Interrupted => return Ok(Status::Interrupted),
            Convergence::Converged => {
                let [_, last, change] = pressures(problem)?;
                let after: Vec<f64> = before.iter().zip(&change).map(|(before, change)| before + change).collect();
                let reached = largest(&mut after.iter().copied());
                if let Some(limit) = spec
                    .water
                    .until_pressure
                    .filter(|&limit| reached < (1.0 - LANDING) * limit && journal.position().failures < 8)
                {
                    // The pressure falls by about the same share in each unit of time.
                    let share = (highest / ((1.0 - 0.5 * LANDING) * limit)).ln() / (highest / reached).ln();
                    let position = journal.position();
                    (position.clock.step, position.failures) = (share.max(0.01) * tick.length, position.failures + 1);
                    continue;
                }
                let gaps = change.iter().zip(&last).map(|(change, last)| change - tick.ratio * last).collect();
                commit(problem, loading, journal, tick, [gaps, after], water)?;
            }
            Convergence::Failed => {
                if let Some(status) = cut(stepper, problem, loading, journal, tick)? {
                    return Ok(status);
                }
            }
        }
        // Ground that is stable only while it swells or flows goes on moving for as long as water can reach it.
        if journal.report().last.displacement > extent && journal.report().last.plastic_points > 0 {
            return Ok(Status::Collapsed);
        }
        if clock.taken > MOST_STEPS {
            return Ok(Status::NotConverged);
        }
    }
}

/// Makes the criterion count the forces of the stage's first pore pressures as part of what the stage changes.
fn measure_against_pressure<B: Backend>(problem: &mut Equilibrium<B>) -> Result<()> {
    let coupling = problem.coupling.as_mut().expect("consolidation has undrained ground");
    problem.backend.copy(&problem.solution.stage_start, &mut problem.direction)?;
    coupling.turn_into_forces(&mut problem.direction)?;
    // Pressure in a confined body pushes only on its supports, so those count too.
    problem.criterion.least_references =
        [problem.criterion.norm(&problem.direction)?, problem.criterion.local_norm(&problem.direction)?];
    Ok(())
}

fn attempt<B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<B>,
    loading: &Loading<B>,
    journal: &mut Journal,
    tick: Tick,
) -> Result<Convergence> {
    let factor = loading.stage.spec.water.time.map_or(1.0, |time| tick.end / time);
    let coupling = problem.coupling.as_mut().expect("consolidation has undrained ground");
    coupling.drain(loading.stage, &problem.solution, Drainage { span: tick.span(), memory: tick.memory() })?;
    // The last increment carries the prescribed movement with it.
    problem.backend.axpby(&mut problem.increment, 0.0, &[(tick.ratio, &problem.solution.last_increment)])?;
    coupling.hold(&problem.solution, &mut problem.increment)?;
    let moved = if tick.ratio > 0.0 { 0.0 } else { factor - journal.position().load_factor };
    stepper.solve_at(problem, loading, journal, factor, moved, LIMITS)
}

/// Advances the clock over a converged step, finds its flows, and commits it.
/// `norms` has the gaps between the step's change of pressure and the foretold one, and the pressures after it.
/// `water` is what the pressures before it stood for.
fn commit<B: Backend>(
    problem: &mut Equilibrium<B>,
    loading: &Loading<B>,
    journal: &mut Journal,
    tick: Tick,
    norms: [Vec<f64>; 2],
    water: f64,
) -> Result<()> {
    let (domain, stage, flow) = (problem.domain, loading.stage, problem.criterion.norms.flow);
    let (ranks, owned, noise) = (domain.mesh.ranks(), domain.corners().owned_rows(), NOISE * problem.largest_stress()?);
    let volumes = &coupling(problem).volumes()[..owned];
    let square = |values: &[f64]| values.iter().zip(volumes).map(|(value, volume)| value * value * volume).sum();
    let [gap, size, floor] =
        ranks.sums([square(&norms[0]), square(&norms[1]), noise * noise * volumes.iter().sum::<f64>()]);
    let (position, share) = (journal.position(), if stage.spec.water.time.is_some() { 1.0 } else { UNTIL_BEND });
    position.clock.advance(
        tick,
        [gap.sqrt(), size.max(floor).sqrt()],
        share * loading.model.deck.solver.step_accuracy.unwrap_or(USUAL_BEND),
    );
    let weight = tick.length / tick.span();
    position.clock.passed += weight * flow.drained.abs();
    position.clock.lost += weight * flow.lost.abs();
    (position.load_factor, position.failures) =
        (stage.spec.water.time.map_or(1.0, |time| tick.end / time), position.failures.saturating_sub(1));
    let (factor, clock, mut drained) = (position.load_factor, position.clock, coupling(problem).drained()?);
    // A corner of two groups counts in the first.
    let mut rate = |rows: &[u32]| {
        let own =
            rows.iter().filter(|&&row| (row as usize) < owned).map(|&row| std::mem::take(&mut drained[row as usize]));
        -ranks.total(own.sum()) / tick.span()
    };
    let rates: Vec<f64> = stage.flow.boundaries.iter().map(|boundary| rate(&boundary.rows)).collect();
    let report = journal.report();
    report.water.balance = Some(clock.lost / (clock.passed + water).max(f64::MIN_POSITIVE));
    (report.last.time, report.last.flows) = (report.start_time + tick.end, stage.flow.by_name(&rates));
    journal.commit(problem, loading, factor)
}

/// Shortens a step that has failed. Returns how the stage ends, if it must.
fn cut<'a, B: Backend>(
    stepper: &mut LoadControl<B>,
    problem: &mut Equilibrium<'a, B>,
    loading: &mut Loading<'a, B>,
    journal: &mut Journal,
    tick: Tick,
) -> Result<Option<Status>> {
    let (whole, position) = (loading.stage.spec.water.time.unwrap_or(tick.end), journal.position());
    (position.clock.step, position.failures) = (0.25 * tick.length, position.failures + FAILURE);
    let failures = position.failures;
    let retry =
        format!("no equilibrium at the time {}; quartering the step", show(journal.report().start_time + tick.end));
    journal.tell(&Event::Retry(retry), &problem.solution)?;
    if failures > FAILURE
        && let status @ (Status::Collapsed | Status::Interrupted) =
            bounds::overload(stepper, problem, loading, journal)?
    {
        return Ok(Some(status));
    }
    Ok((tick.length < SHORTEST * whole && failures > 2 * FAILURE || failures >= MAX_FAILURES)
        .then_some(Status::NotConverged))
}
