//! Finds the pore pressures of a seepage stage, steady or in steps of time. The ground's response comes after.

mod exits;
mod storage;
mod surface;
mod wells;

use std::sync::Arc;

pub use exits::PIPING;
pub use storage::USUAL_POROSITY;
use storage::{Storage, Storing};
use surface::{Role, Surface};
use wells::Wells;

use super::clock::USUAL_BEND;
use super::equilibrium::Equilibrium;
use super::journal::Journal;
use super::loading::Loading;
use super::newton::Convergence;
use super::observer::Event;
use super::pores;
use super::report::{Status, Step};
use super::snapshot::Heads;
use super::work_control::MAX_FAILURES;
use crate::backend::{Backend, CellPores};
use crate::error::Result;
use crate::model::{Condition, Domain, Site};

/// A change of head below this share of the model's size is rounding.
const NOISE: f64 = 1e-7;

/// Solves what is left of the stage's seepage, and makes its pressures the end of the path of loads.
pub fn run<B: Backend>(
    problem: &mut Equilibrium<B>,
    loading: &mut Loading<B>,
    journal: &mut Journal,
) -> Result<Status> {
    let (model, stage) = (loading.model, loading.stage);
    if journal.position().has_begun() || stage.spec.water.time == Some(journal.position().clock.elapsed) {
        return Ok(Status::Completed);
    }
    let pores = pores::of_cells(model, stage, &stage.flow.cells, 1.0);
    let mut seepage = Seepage {
        surface: Surface::new(problem.backend, model, stage, &pores, problem.profile)?,
        wells: Wells::new(model, stage),
    };
    let convergence = match stage.spec.water.time {
        Some(time) => seepage.follow(problem, loading, journal, &pores, time)?,
        None => seepage.settle(problem, loading, journal)?,
    };
    match convergence {
        Convergence::Converged => loading.set_end(&stage.loads).map(|()| Status::Completed),
        Convergence::Interrupted => Ok(Status::Interrupted),
        Convergence::Failed => Ok(Status::NotConverged),
    }
}

/// Returns the pressure head that each corner had before the stage. It is collective.
fn heads_before<B: Backend>(loading: &Loading<B>) -> Vec<f64> {
    let (model, stage, domain) = (loading.model, loading.stage, &loading.model.domain);
    let (_, water) = model.before(loading.index);
    let driest = -domain.mesh.extent();
    let of_corner = |&node: &u32| {
        let cells = domain.topology.node_cells.row(node as usize).iter().map(|&cell| cell as usize);
        let of_cell = |cell: usize| {
            let values: Vec<f64> = domain.mesh.cells.corners(cell).iter().map(|&own| f64::from(own == node)).collect();
            water.pressure_head(
                domain,
                &loading.heads,
                Site { cell, position: domain.mesh.points[node as usize], corner_values: &values },
            )
        };
        cells.filter(|&cell| stage.flow.cells[cell]).map(of_cell).fold(driest, f64::max)
    };
    let mut heads: Vec<f64> = domain.corners().node_of_row.iter().map(of_corner).collect();
    domain.corners().exchange(&mut heads);
    heads
}

struct Seepage<'a, B: Backend> {
    surface: Surface<'a, B>,
    wells: Wells,
}

impl<B: Backend> Seepage<'_, B> {
    /// Finds the steady flow, from ground that is wet throughout.
    fn settle(
        &mut self,
        problem: &mut Equilibrium<B>,
        loading: &mut Loading<B>,
        journal: &mut Journal,
    ) -> Result<Convergence> {
        let surface = &mut self.surface;
        let levels = loading
            .stage
            .flow
            .boundaries
            .iter()
            .filter_map(|own| if let Condition::Head(level) = own.condition { Some(level) } else { None });
        let top = levels.fold(problem.domain.mesh.bounds()[1][problem.domain.up], f64::max) - surface.datum;
        let wet: Vec<f64> = surface.nodes.iter().map(|node| top - node.height).collect();
        surface.start_from(wet.into_iter());
        let convergence = self.wells.solve(surface, None, &mut journal.watch())?;
        self.book(problem);
        if convergence == Convergence::Converged {
            self.keep(problem, loading, journal, Arc::default());
        }
        Ok(convergence)
    }

    /// Steps to the end of the stage's `time`. The boundaries change at its start.
    fn follow(
        &mut self,
        problem: &mut Equilibrium<B>,
        loading: &mut Loading<B>,
        journal: &mut Journal,
        pores: &[CellPores],
        time: f64,
    ) -> Result<Convergence> {
        let (model, stage, ranks) = (loading.model, loading.stage, loading.model.ranks());
        let (storage, owned) = (Storage::new(model, stage, pores), model.domain.corners().owned_rows());
        let volumes = pores::lumped(model, stage, &stage.flow.cells, |_, _| 1.0);
        if journal.position().clock.step == 0.0 {
            let now: Arc<[f64]> = heads_before(loading)
                .into_iter()
                .zip(&self.surface.nodes)
                .map(|(own, node)| own.max(-node.drop))
                .collect();
            problem.solution.heads = Heads { before: now.clone(), now };
            let present = (0..owned).filter(|&row| self.surface.roles[row] != Role::Absent);
            let times = present.map(|row| storage.elastic[row] / self.surface.conductances[row]);
            journal.position().clock.start(Some(time), times.collect(), ranks);
        }
        // The ground responds only at the end, so each step reads the reactions of the start.
        loading.set_load(problem, 0.0)?;
        problem.backend.zero(&mut problem.increment)?;
        problem.find_residual(false)?;
        while journal.position().clock.elapsed < time {
            let (tick, Heads { now, before }) =
                (journal.position().clock.tick(Some(time), stage.spec.steps), problem.solution.heads.clone());
            let foretold: Vec<f64> =
                now.iter().zip(&*before).map(|(now, before)| now + tick.ratio * (now - before)).collect();
            self.surface.start_from(now.iter().copied());
            let storing = Storing { storage: &storage, tick, heads: [&now, &before] };
            let convergence = self.wells.solve(&mut self.surface, Some(&storing), &mut journal.watch())?;
            self.book(problem);
            let position = journal.position();
            match convergence {
                Convergence::Converged => {}
                Convergence::Failed if position.failures < MAX_FAILURES => {
                    (position.clock.step, position.failures) = (0.25 * tick.length, position.failures + 1);
                    journal
                        .tell(&Event::Retry("no balance of water; quartering the step".into()), &problem.solution)?;
                    continue;
                }
                other => return Ok(other),
            }
            let mut sums = [0.0; 4];
            for (row, head) in self.surface.pressure_heads().enumerate().take(owned) {
                let [head, foretold, start] = [head, foretold[row], now[row]].map(|own| own.max(0.0));
                sums = [
                    sums[0] + volumes[row] * (head - foretold).powi(2),
                    sums[1] + volumes[row] * (head - start).powi(2),
                    sums[2] + volumes[row],
                    0.0,
                ];
            }
            sums[3] = storage.assumed_water(&self.surface.nodes[..owned], &now);
            let [gap, change, volume, assumed] = ranks.sums(sums);
            // What the heads would change by in all the time so far, at their present rate, is the scale of the step.
            let size = (change.sqrt() * tick.end / tick.length).max(NOISE * model.domain.mesh.extent() * volume.sqrt());
            let allowed = 0.5 * model.deck.solver.step_accuracy.unwrap_or(USUAL_BEND);
            position.clock.advance(tick, [gap.sqrt(), size], allowed);
            position.failures = 0;
            let report = journal.report();
            report.last.time = report.start_time + tick.end;
            report.water.assumes_porosity |= assumed > NOISE * volume;
            self.keep(problem, loading, journal, now);
            journal.record(problem, loading, Step::default())?;
            if journal.is_interrupted() {
                return Ok(Convergence::Interrupted);
            }
        }
        Ok(Convergence::Converged)
    }

    fn book(&mut self, problem: &mut Equilibrium<B>) {
        let own = std::mem::take(&mut self.surface.iterations);
        (problem.iterations.newton, problem.iterations.linear) =
            (problem.iterations.newton + own.newton, problem.iterations.linear + own.linear);
    }

    /// Makes the heads part of the solution, and reports their flows.
    fn keep(&self, problem: &mut Equilibrium<B>, loading: &mut Loading<B>, journal: &mut Journal, before: Arc<[f64]>) {
        let (model, stage, report) = (loading.model, loading.stage, journal.report());
        loading.heads = with_dry_rest(&model.domain, &self.surface);
        problem.solution.heads = Heads { now: loading.heads.clone(), before };
        let (rates, balance) = exits::flows(&self.surface, &model.domain, stage, &self.wells.delivered);
        report.last.flows = stage.flow.by_name(&rates);
        report.water.balance = Some(report.water.balance.unwrap_or(0.0).max(balance.unwrap_or(0.0)));
        report.water.is_flowing = balance.is_some();
        exits::measure(&self.surface, model, stage, &mut report.water);
    }
}

/// Returns the pressure heads. A corner that took no part is dry by the size of its cells, for any ground that is added there.
fn with_dry_rest<B: Backend>(domain: &Domain, surface: &Surface<B>) -> Arc<[f64]> {
    let size = |node: u32| {
        let cells = domain.topology.node_cells.row(node as usize).iter();
        cells.flat_map(|&cell| domain.mesh.edge_lengths(cell as usize)).fold(0.0, f64::max)
    };
    let rows = surface.pressure_heads().zip(&surface.roles).zip(&domain.corners().node_of_row);
    let mut heads: Vec<f64> =
        rows.map(|((head, role), &node)| if *role == Role::Absent { -size(node) } else { head }).collect();
    domain.corners().exchange(&mut heads);
    heads.into()
}
