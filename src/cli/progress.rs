//! A run's events as lines, under a live bar on a terminal.

use std::cell::Cell;
use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressStyle};

use super::{describe, print};
use crate::analysis::Event;
use crate::model::Model;
use crate::output::wording;
use crate::text::show;

pub struct Progress<'a> {
    model: &'a Model,
    bar: Option<ProgressBar>,
    is_refined: Cell<bool>,
}

impl<'a> Progress<'a> {
    pub fn new(model: &'a Model) -> Self {
        let style = ProgressStyle::with_template("{spinner} {bar:24} {elapsed} {msg}").expect("a valid template");
        let bar = std::io::stderr()
            .is_terminal()
            .then(|| ProgressBar::new(100 * model.stages.len() as u64).with_style(style));
        Self { model, bar, is_refined: Cell::new(false) }
    }

    fn line(&self, text: String) {
        match &self.bar {
            Some(bar) => bar.suspend(|| print::note(text)),
            None => print::note(text),
        }
    }

    pub fn show(&self, event: &Event) {
        match event {
            Event::Mesh { number, model, before } => {
                self.is_refined.set(true);
                if !before.is_empty() {
                    self.line(format!("  so far, {}", wording::last_result(self.model, before)));
                }
                let (cells, unknowns) = (model.domain.mesh.describe_cells(), model.domain.whole_unknowns());
                self.line(format!("mesh {number}: {cells}, {unknowns} unknowns"));
            }
            // The first mesh has shown what the stages are.
            Event::Stage { .. } if self.is_refined.get() => {}
            Event::Stage { index, stage, solver, first_imbalance } => {
                self.line(describe::stage(self.model, *index));
                self.line(format!(
                    "  {solver}; first imbalance {}% of the forces",
                    show((1e6 * first_imbalance).round() / 1e4)
                ));
                wording::flow(self.model, stage).into_iter().for_each(|text| self.line(format!("  {text}")));
            }
            Event::Iteration { number, residual } => {
                self.bar.iter().for_each(|bar| bar.set_message(format!("iteration {number}, residual {residual:.1e}")));
            }
            Event::Retry(why) => self.line(format!("  {why}")),
            Event::Step(step) => {
                let is_load = !self.model.stages[step.stage].spec.seeks_collapse();
                self.bar.iter().for_each(|bar| {
                    bar.set_position(100 * step.stage as u64 + if is_load { (100.0 * step.factor) as u64 } else { 0 })
                });
                let water = &self.model.stages[step.stage].spec.water;
                let is_timed = water.time.or(water.until_pressure).is_some();
                let (what, value) = if is_timed { ("time", step.time) } else { ("factor", step.factor) };
                self.line(format!(
                    "  step {:<4} {what} {:<9} {:>3} iterations {:>5} linear {:>8} plastic points",
                    step.number,
                    show(value),
                    step.newton_iterations,
                    step.linear_iterations,
                    step.plastic_points
                ));
            }
            Event::StageEnd { .. } => {}
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
