//! What an analysis tells its observer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::{History, Stage};
use crate::tensor::{Vec3, Voigt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Completed,
    Collapsed,
    NotConverged,
    Interrupted,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    pub displacement: Vec3,
    pub stress: Voigt,
    pub pore_pressure: f64,
}

/// One converged step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    /// Counted from 1 through the whole run.
    pub number: usize,
    pub stage: usize,
    /// The share of the load, the load factor or the factor of safety, by the kind of stage.
    pub factor: f64,
    /// These two include the attempts that were cut.
    pub newton_iterations: usize,
    pub linear_iterations: usize,
    pub residual: f64,
    pub plastic_points: usize,
    /// Of the stage's full loads, since its start.
    pub work: f64,
    /// The furthest that any node has moved since the stage's start.
    pub displacement: f64,
    /// In the order of the model's probes; `None` in absent ground.
    pub probes: Vec<Option<Reading>>,
    pub reactions: Vec<(String, Vec3)>,
}

/// The ground that moved in the last step of a collapse.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Mechanism {
    pub volume: f64,
    pub depth: f64,
    pub skin: bool,
    /// Whether pore water pushes the ground apart, where no effective stress is left to hold it.
    #[serde(default)]
    pub uplift: bool,
}

/// What a collapse stage finds with associated flow.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub status: Status,
    pub load_factor: Option<f64>,
    pub factor_of_safety: Option<f64>,
}

impl Comparison {
    pub fn of(report: &StageReport, status: Status) -> Self {
        Self { status, load_factor: report.load_factor, factor_of_safety: report.factor_of_safety }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageReport {
    /// `Interrupted` until the stage ends.
    pub status: Status,
    pub steps: usize,
    pub newton_iterations: usize,
    pub linear_iterations: usize,
    pub load_factor: Option<f64>,
    pub factor_of_safety: Option<f64>,
    /// The force out of balance at the start, as a share of the forces that act.
    pub first_imbalance: f64,
    /// Whether a collapse stage met its own limit before the factor had levelled off.
    pub is_rising: bool,
    pub mechanism: Option<Mechanism>,
    /// The highest factor that the curve reached, if the stage's own is lower.
    #[serde(default)]
    pub peak: Option<f64>,
    /// Whether non-associated flow left no equilibrium beyond the peak of the curve.
    #[serde(default)]
    pub turned_back: bool,
    #[serde(default)]
    pub associated: Option<Comparison>,
    /// The furthest that any node but a loose one has moved, in a load stage that was completed.
    #[serde(default)]
    pub movement: Option<f64>,
    pub message: Option<String>,
    pub seconds: f64,
    /// The last converged state.
    pub last: Step,
}

impl StageReport {
    pub fn new(last: Step) -> Self {
        Self {
            status: Status::Interrupted,
            steps: 0,
            newton_iterations: 0,
            linear_iterations: 0,
            load_factor: None,
            factor_of_safety: None,
            first_imbalance: 0.0,
            is_rising: false,
            mechanism: None,
            peak: None,
            turned_back: false,
            associated: None,
            movement: None,
            message: None,
            seconds: 0.0,
            last,
        }
    }
}

/// The ground on the host.
#[derive(Clone, Debug, Default)]
pub struct Ground {
    pub displacement: Vec<f64>,
    pub history: History,
}

/// Where a stage has got to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cursor {
    /// How much of the way to the stage's loads has been carried.
    pub share: f64,
    /// The share that the next step tries.
    pub stride: f64,
    /// The share that the last step added; zero if its increment predicts nothing.
    pub last_stride: f64,
    /// What strength is divided by.
    pub reduction: f64,
    /// Under control of work: the work and factor of the first equilibrium and each step since.
    pub curve: Vec<[f64; 2]>,
    pub work_stride: f64,
    /// The work of the prescribed forces over their own elastic response.
    pub elastic_work: f64,
    /// Attempts that have failed since the last whole step.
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
}

impl Cursor {
    /// At the start of a stage of so many steps.
    pub fn new(steps: usize) -> Self {
        Self { stride: 1.0 / steps as f64, reduction: 1.0, ..Self::default() }
    }

    /// Turns to control of work, from an equilibrium at `factor`.
    pub fn start_curve(&mut self, factor: f64, by_distortion: bool) {
        (self.curve, self.work_stride, self.by_distortion) = (vec![[0.0, factor]], 0.0, by_distortion);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    /// The last one is under way. Each step keeps a copy, so the copies share what has not changed.
    pub stages: rpds::VectorSync<StageReport>,
    pub cursor: Cursor,
    /// The largest norm of loads, reactions or released forces in any load stage so far.
    pub reference: f64,
    /// The local residual that the last step of a load stage left.
    #[serde(default)]
    pub leftover: f64,
}

/// What a stage keeps from its start.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The forces that the stress carried.
    pub force: Vec<f64>,
    /// Only a collapse stage keeps more than the displacement: the next stage goes on from here.
    pub ground: Ground,
}

/// The state after a step: enough to draw it, and to go on from it.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub progress: Progress,
    pub ground: Ground,
    /// The displacement in the last step.
    pub increment: Vec<f64>,
    pub origin: Arc<Origin>,
}

impl Snapshot {
    pub fn step(&self) -> &Step {
        &self.progress.stages.last().expect("a snapshot follows a step").last
    }
}

pub enum Event<'a> {
    Stage {
        index: usize,
        stage: &'a Stage,
        solver: String,
        first_imbalance: f64,
    },
    Iteration {
        number: usize,
        residual: f64,
    },
    /// A step failed, and is tried in another way.
    Retry(String),
    Step(&'a Step),
    /// With the readings along each of the model's lines.
    StageEnd {
        index: usize,
        report: &'a StageReport,
        lines: &'a [Vec<Option<Reading>>],
    },
}

/// Fetches the state of the last converged step, if there has been one.
pub type Fetch<'a> = &'a mut dyn FnMut() -> Result<Option<Arc<Snapshot>>>;

pub trait Observer {
    fn observe(&mut self, event: &Event, fetch: Fetch) -> Result<()>;

    /// Asked between iterations.
    fn is_interrupted(&self) -> bool {
        false
    }
}

impl<O: Observer + ?Sized> Observer for &mut O {
    fn observe(&mut self, event: &Event, fetch: Fetch) -> Result<()> {
        (**self).observe(event, fetch)
    }

    fn is_interrupted(&self) -> bool {
        (**self).is_interrupted()
    }
}
