//! Where the time goes.

use std::cell::Cell;
use std::time::Instant;

use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    StressUpdate,
    Assembly,
    /// The refresh of the multigrid levels, or the factorisation.
    Preconditioner,
    LinearSolve,
    /// The matrix products, which are part of the linear solve.
    Product,
    /// The multigrid cycles, which are part of the linear solve.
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
    /// Whether to time the parts of the linear solve too, which makes the device wait more often.
    pub detailed: bool,
    tallies: [Cell<Tally>; 6],
}

impl Profile {
    pub fn new(detailed: bool) -> Self {
        Self { detailed, ..Self::default() }
    }

    /// Runs `work`, and adds its time and `bytes` to the phase. `wait` must return once the device is idle.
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
