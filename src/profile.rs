//! Where the time goes.

use std::cell::Cell;
use std::time::Instant;

use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    StressUpdate,
    Assembly,
    /// Refreshing the multigrid levels, or factoring.
    Preconditioner,
    LinearSolve,
    /// Part of the linear solve.
    Product,
    /// Part of the linear solve.
    Cycle,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub seconds: f64,
    pub calls: usize,
    /// The least traffic that the work needs, or zero where it has no simple count.
    pub bytes: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Also times the parts of the linear solve, which makes the device wait more often.
    pub detailed: bool,
    tallies: [Cell<Tally>; 6],
}

impl Profile {
    pub fn new(detailed: bool) -> Self {
        Self { detailed, ..Self::default() }
    }

    /// `wait` returns once the work has finished.
    pub fn time<T>(
        &self,
        phase: Phase,
        bytes: f64,
        wait: impl Fn() -> Result<()>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !self.detailed && matches!(phase, Phase::Product | Phase::Cycle) {
            return work();
        }
        wait()?;
        let start = Instant::now();
        let result = work()?;
        wait()?;
        let Tally { seconds, calls, bytes: before } = self.tally(phase);
        self.tallies[phase as usize].set(Tally {
            seconds: seconds + start.elapsed().as_secs_f64(),
            calls: calls + 1,
            bytes: before + bytes,
        });
        Ok(result)
    }

    pub fn tally(&self, phase: Phase) -> Tally {
        self.tallies[phase as usize].get()
    }
}
