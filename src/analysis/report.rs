//! What is reported of each step and each stage.

use serde::{Deserialize, Serialize};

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
    /// Its number, counted from 1 through the whole run.
    pub number: usize,
    pub stage: usize,
    /// The fraction of the load, the load factor or the factor of safety, by the kind of stage.
    pub factor: f64,
    /// Both counts of iterations include the attempts that were cut.
    pub newton_iterations: usize,
    pub linear_iterations: usize,
    pub residual: f64,
    pub plastic_points: usize,
    /// The work of the stage's full loads since its start.
    pub work: f64,
    /// The furthest that any node has moved since the stage's start.
    pub displacement: f64,
    /// The reading of each of the model's probes, or `None` in absent ground.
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
    /// It is `Interrupted` until the stage ends.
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
