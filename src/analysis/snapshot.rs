//! The state of an analysis on the host: enough to draw a step, and to go on from it.
//!
//! A checkpoint stores these. The aliases are the names that format 1 has.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::closure::Account;
use super::refinement::Refinement;
use super::report::{StageReport, Step};
use crate::model::History;

/// What seepage has found at each corner. Both are empty until it has.
#[derive(Clone, Debug, Default)]
pub struct Heads {
    /// The pressure head. Above the free surface it is negative, but no suction acts.
    pub now: Arc<[f64]>,
    /// The same before the last step of time.
    pub before: Arc<[f64]>,
}

/// The state of the ground.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// The displacement since the last reset, and then any excess pore pressure.
    pub displacement: Vec<f64>,
    pub history: History,
    pub heads: Heads,
}

/// How far the steppers have got in a stage.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// The fraction of the stage's change of load that has been carried.
    #[serde(alias = "share")]
    pub load_factor: f64,
    /// The increase in that which the next step tries.
    #[serde(alias = "stride")]
    pub load_step: f64,
    /// The increase that the last step made, or zero if its increment predicts nothing.
    #[serde(alias = "last_stride")]
    pub last_load_step: f64,
    /// The end of the last whole step. Under control of work the load factor may fall below it again.
    #[serde(default)]
    pub last_goal: f64,
    /// Whether control of work has failed on the way to the stage's loads, so that it is not tried again.
    #[serde(default)]
    pub work_has_failed: bool,
    /// What strength is divided by.
    pub reduction: f64,
    /// Under control of work, this has the work and factor of the first equilibrium and of each step since.
    pub curve: Vec<[f64; 2]>,
    /// The work that the next step tries, or zero before the first.
    #[serde(alias = "work_stride")]
    pub work_step: f64,
    /// The work of the prescribed forces over their own elastic response.
    pub elastic_work: f64,
    /// The attempts that have failed since the last whole step, or in the search for a factor.
    pub failures: usize,
    /// Whether the curve's work is that of distortion, and not that of the loads.
    #[serde(default)]
    pub by_distortion: bool,
    /// The work that the solver's tolerance could hide.
    #[serde(default)]
    pub hidden_work: f64,
    /// The local residual that the stage inherits, and need not remove.
    #[serde(default)]
    pub inherited: f64,
    /// The residual that counts as rounding under a prescribed movement, once that is known.
    #[serde(default)]
    pub rounding: f64,
    /// Whether the curve's first step went straight to where the mesh before collapsed.
    #[serde(default)]
    pub is_guided: bool,
    /// What closures have done in the stage.
    #[serde(default)]
    pub closures: Account,
    /// Whether a quick attempt at a step has failed.
    #[serde(default)]
    pub is_rough: bool,
    /// Whether associated flow has been asked if the ground can carry the stage's loads.
    #[serde(default)]
    pub is_bounded: bool,
    /// How often the stage's `steps` are doubled.
    #[serde(default)]
    doublings: usize,
    #[serde(default)]
    pub clock: Clock,
}

impl Position {
    /// Returns the start of a stage of so many steps.
    pub fn new(steps: usize) -> Self {
        Self { load_step: 1.0 / steps as f64, reduction: 1.0, ..Self::default() }
    }

    /// Returns the same point of a stage of so many `steps`, with no memory of the attempts that have failed there.
    pub fn afresh(&self, steps: usize) -> Self {
        let Self { load_factor, last_goal, inherited, doublings, .. } = *self;
        Self { load_factor, last_goal, inherited, doublings, ..Self::new(self.steps(steps)) }
    }

    /// Doubles the `steps` of a stage that has yet to take one.
    pub fn double_steps(&mut self, steps: usize, doublings: usize) {
        self.doublings = doublings;
        self.load_step = 1.0 / self.steps(steps) as f64;
    }

    /// Returns the whole steps of a stage for which the deck asks so many.
    pub fn steps(&self, asked: usize) -> usize {
        asked << self.doublings
    }

    /// Says whether the loads have taken a step.
    pub fn has_begun(&self) -> bool {
        self.load_factor > 0.0 || !self.curve.is_empty()
    }

    /// Turns to control of work, from an equilibrium at `factor`.
    pub fn start_curve(&mut self, factor: f64, by_distortion: bool) {
        (self.curve, self.work_step, self.by_distortion) = (vec![[0.0, factor]], 0.0, by_distortion);
        self.is_guided = false;
    }
}

/// How far an analysis has got.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    /// The last of these is under way. Each step keeps a copy, so the copies share what has not changed.
    pub stages: rpds::VectorSync<StageReport>,
    #[serde(alias = "cursor")]
    pub position: Position,
    /// The largest norm of loads, reactions or released forces so far, in any stage that is not aside.
    pub reference: f64,
    /// The local residual that the last step left, in a stage that is not aside.
    #[serde(default)]
    pub leftover: f64,
    /// This is there if the mesh is refined for an accuracy.
    #[serde(default)]
    pub refinement: Option<Refinement>,
}

impl Progress {
    /// Returns the report of the stage that is under way.
    pub fn report(&self) -> &StageReport {
        self.stages.last().expect("a stage is open")
    }
}

/// What a stage keeps from its start.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The forces that the stress carried.
    pub force: Vec<f64>,
    /// Only a stage that is aside keeps more than the displacement, since the next stage goes on from here.
    pub state: State,
}

/// Everything that is known after a step.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub progress: Progress,
    pub state: State,
    /// The displacement in the last step.
    pub increment: Vec<f64>,
    pub origin: Arc<Origin>,
}

impl Snapshot {
    /// Returns the start of one mesh of a sequence. It has no step and no state.
    pub fn before_mesh(refinement: Refinement) -> Self {
        Self { progress: Progress { refinement: Some(refinement), ..Progress::default() }, ..Self::default() }
    }

    pub fn has_step(&self) -> bool {
        !self.progress.stages.is_empty()
    }

    pub fn step(&self) -> &Step {
        &self.progress.report().last
    }
}
