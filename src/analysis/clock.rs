//! The steps of time, for seepage and for consolidation.
//!
//! They take a backward difference of second order. Its error goes with the bend of the pressure against time, which
//! shows as the gap between a step's change and that which the last step foretold.

use serde::{Deserialize, Serialize};

use crate::ranks::Ranks;

/// The bend that a step may have, as a share of the pressures. It leaves an error of about a quarter of that.
pub const USUAL_BEND: f64 = 0.008;
/// A step is at most this many times the last, beyond which the difference would not be stable.
const GROWTH: f64 = 2.0;
/// Yielding makes pressures rough, so no step is shortened for accuracy below this share of the time so far.
const SHORTEST: f64 = 0.03;
/// The first step is at most these shares of the stage, and of the time that water takes to cross a typical cell.
const FIRST: [f64; 2] = [0.005, 0.25];
/// The first steps have the jump of a boundary in them, so they foretell nothing and are of first order.
const STARTING: usize = 2;

/// How far water has flowed in a stage.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    pub elapsed: f64,
    /// The time of any earlier stages whose steps this one has taken up.
    earlier: f64,
    /// The length that the next step tries, which is zero before the first, and that of the last.
    pub step: f64,
    last: f64,
    /// The steps since the start, or since the last was of no use to the next.
    pub taken: usize,
    /// The largest norm of the pressures so far.
    peak: f64,
    /// The water that has passed, and that which the steps have failed to account for.
    pub passed: f64,
    pub lost: f64,
}

/// One step of time.
#[derive(Clone, Copy)]
pub struct Tick {
    pub length: f64,
    /// The time at its end.
    pub end: f64,
    /// Its length over that of the last, or zero if that foretells nothing.
    pub ratio: f64,
}

impl Tick {
    /// A rate at the step's end is its change, less `memory` times that of the last step, over `span`.
    pub fn span(self) -> f64 {
        self.length * (1.0 + self.ratio) / (1.0 + 2.0 * self.ratio)
    }

    pub fn memory(self) -> f64 {
        self.ratio * self.ratio / (1.0 + 2.0 * self.ratio)
    }
}

impl Clock {
    /// Chooses the first step, from the times that water takes to cross the cells. It is collective.
    pub fn start(&mut self, time: Option<f64>, cell_times: Vec<f64>, ranks: Ranks) {
        let middle = ranks.count(cell_times.len()) / 2;
        let step = FIRST[1] * ranks.nth(cell_times, middle);
        self.step = time.map_or(step, |time| step.clamp(1e-12 * time, FIRST[0] * time));
    }

    /// Returns the clock of a stage that goes on where this one has ended.
    pub fn carried_on(self) -> Self {
        Self { elapsed: 0.0, earlier: self.earlier + self.elapsed, passed: 0.0, lost: 0.0, ..self }
    }

    /// Returns the next step of a stage that lasts for a `time`, if that is known, and has at least so many `steps`.
    pub fn tick(&self, time: Option<f64>, steps: usize) -> Tick {
        let wanted = time.map_or(self.step, |time| self.step.min(time / steps as f64));
        let (length, end) = match time.map(|time| (time, time - self.elapsed)) {
            Some((time, left)) if left <= (1.0 + 1e-6) * wanted => (left, time),
            Some((_, left)) if left < 4.0 * wanted => {
                let length = left / (left / wanted).ceil();
                (length, self.elapsed + length)
            }
            _ => (wanted, self.elapsed + wanted),
        };
        Tick { length, end, ratio: if self.taken >= STARTING { length / self.last } else { 0.0 } }
    }

    /// Ends a step. `gap` is the norm of its change less the foretold one, and `size` that of what is left to change.
    pub fn advance(&mut self, tick: Tick, [gap, size]: [f64; 2], allowed: f64) {
        self.peak = self.peak.max(size);
        let bend = 2.0 * tick.ratio / (1.0 + tick.ratio) * gap / (self.peak * size.max(1e-4 * self.peak)).sqrt();
        let growth = if bend > 0.0 { (allowed / bend).sqrt().max(0.5) } else { GROWTH };
        self.step = (growth * tick.length).max(SHORTEST * (self.earlier + tick.end)).min(GROWTH * tick.length);
        (self.elapsed, self.last, self.taken) = (tick.end, tick.length, self.taken + 1);
    }
}
