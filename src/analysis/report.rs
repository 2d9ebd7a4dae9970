//! What is reported of each step and each stage.

use serde::{Deserialize, Serialize};

use super::stations::Extremes;
use crate::deck::{Kind, StageSpec};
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
    /// The whole pore pressure, and the part of it that is excess.
    pub pore_pressure: f64,
    #[serde(default)]
    pub excess_pore_pressure: f64,
    /// The total head, if water has a weight.
    #[serde(default)]
    pub head: Option<f64>,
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
    /// How long water has flowed since the first stage began.
    #[serde(default)]
    pub time: f64,
    /// The rate of flow in through each group.
    #[serde(default)]
    pub flows: Vec<(String, f64)>,
}

/// Where water leaves the ground through a group.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exit {
    pub name: String,
    /// The greatest fall of head toward its faces, and the highest corner that water leaves at.
    pub gradient: Option<f64>,
    pub height: Option<f64>,
}

/// What a stage has found of the water.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WaterReport {
    /// The water that is not accounted for, as a share of that which has moved.
    pub balance: Option<f64>,
    /// Whether the water of a seepage stage moves by more than rounding.
    pub is_flowing: bool,
    /// The indicator of the mesh's error in the flow, if the mesh is refined for an accuracy.
    pub indicator: Option<f64>,
    pub exits: Vec<Exit>,
    /// The greatest upward gradient at an exit as a share of the critical one, and where that is.
    pub piping: Option<(f64, Vec3)>,
    /// A place where the pore pressure has lifted the ground above it.
    pub heave: Option<Vec3>,
    /// Whether the free surface moved in ground whose porosity had to be assumed.
    pub assumes_porosity: bool,
    /// The excess pore pressure that is furthest from zero, if the model has undrained ground.
    pub excess: Option<f64>,
    /// The model's height, which that is judged against.
    pub height: f64,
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

impl Mechanism {
    /// Says whether any ground moves, and not a structure alone.
    pub fn has_ground(&self) -> bool {
        self.volume > 0.0
    }
}

/// What a collapse stage finds with associated flow.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub status: Status,
    pub load_factor: Option<f64>,
    pub factor_of_safety: Option<f64>,
    #[serde(default)]
    pub indicator: Option<f64>,
    #[serde(skip)]
    pub mesh_error: Option<f64>,
}

impl Comparison {
    pub fn of(report: &StageReport, status: Status) -> Self {
        let StageReport { load_factor, factor_of_safety, indicator, mesh_error, .. } = *report;
        Self { status, load_factor, factor_of_safety, indicator, mesh_error }
    }

    /// Returns the factor at which the ground collapsed in a stage of this kind, if it did.
    pub fn collapse_factor(&self, kind: Kind) -> Option<f64> {
        match (kind, self.status) {
            (Kind::Load | Kind::Seepage, Status::Collapsed) | (Kind::LimitLoad, Status::Completed) => self.load_factor,
            (Kind::StrengthReduction, Status::Completed) => self.factor_of_safety,
            _ => None,
        }
    }
}

/// What a stage gave on one mesh.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MeshResult {
    pub unknowns: usize,
    pub factor: Option<f64>,
    pub seconds: f64,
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
    /// The fraction of a prescribed movement from which non-associated flow left no smooth path.
    #[serde(default)]
    pub unstable_from: Option<f64>,
    /// The fraction of the load from which Davis' rule has carried a stage that found no equilibrium with its own.
    #[serde(default)]
    pub davis_from: Option<f64>,
    /// Whether ground that softens has done much of the last step's flow.
    #[serde(default)]
    pub softens: bool,
    /// The share of its load that a stage carries with associated flow, if only that has shown its collapse.
    #[serde(default)]
    pub bound: Option<f64>,
    #[serde(default)]
    pub associated: Option<Comparison>,
    /// The furthest that any node but a loose one has moved, in a load stage that was completed.
    #[serde(default)]
    pub movement: Option<f64>,
    /// How far two doublings of the steps moved the result, as a share of it, and whether that is more than the deck allows.
    #[serde(default)]
    pub step_error: Option<f64>,
    #[serde(default)]
    pub depends_on_steps: bool,
    /// The indicator of the mesh's error, if the mesh is refined for the stage's sake.
    #[serde(default)]
    pub indicator: Option<f64>,
    /// The estimated error of the result, as a share of it.
    #[serde(skip)]
    pub mesh_error: Option<f64>,
    /// The result on each mesh, if the mesh was refined for an accuracy.
    #[serde(skip)]
    pub meshes: Vec<MeshResult>,
    /// The time at which the stage began.
    #[serde(default)]
    pub start_time: f64,
    #[serde(default)]
    pub water: WaterReport,
    /// The structures that are there at its end.
    #[serde(default)]
    pub structures: Vec<Extremes>,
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
            bound: None,
            softens: false,
            unstable_from: None,
            davis_from: None,
            associated: None,
            movement: None,
            step_error: None,
            depends_on_steps: false,
            indicator: None,
            mesh_error: None,
            meshes: Vec::new(),
            start_time: last.time,
            water: WaterReport::default(),
            structures: Vec::new(),
            message: None,
            seconds: 0.0,
            last,
        }
    }

    /// Returns the components of the last reactions on the groups that the stage displaces.
    pub fn driving_forces(&self, spec: &StageSpec) -> Vec<f64> {
        self.last.reactions.iter().filter(|(group, _)| spec.displaces(group)).flat_map(|(_, force)| *force).collect()
    }

    pub fn collapse_factor(&self, kind: Kind) -> Option<f64> {
        Comparison::of(self, self.status).collapse_factor(kind)
    }
}
