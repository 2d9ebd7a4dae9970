//! The verdict of each design case, and the table that sets the cases side by side.

use serde_json::{Map, Value, json};

use super::structures::summary::stands;
use super::structures::{peak, words};
use super::summary::Summary;
use super::wording::{self, rounded};
use crate::analysis::stations::{AXIAL, HOOP_AXIAL, HOOP_MOMENT, MOMENT, QUANTITIES, SHEAR};
use crate::analysis::{StageReport, Status};
use crate::model::{Model, Stage};

/// The places among a member's quantities of those that it is designed for. Only axisymmetry has the last two.
const FORCES: [usize; 5] = [AXIAL, SHEAR, MOMENT, HOOP_AXIAL, HOOP_MOMENT];

/// A factor whose mesh error is not known may be too high by this share, as on the meshes that people draw.
const USUAL_ERROR: f64 = 0.1;

/// The finding of a design case. The variants are ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    Holds,
    /// Every stage finds equilibrium, but no search for collapse shows the margin.
    Stands,
    Undecided,
    Fails,
}

/// What one case, or the characteristic run, has found.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub name: String,
    pub factors: String,
    pub status: Status,
    pub finding: Finding,
    pub reason: String,
    /// The least factor that any search for collapse has found.
    least_factor: Option<f64>,
    /// The greatest of each of the `FORCES` of each structure, with its stage.
    forces: Vec<Option<[(f64, String); 5]>>,
    pub warnings: Vec<String>,
    /// The run's own `summary.json`.
    pub summary: Value,
}

impl Finding {
    pub fn word(self) -> &'static str {
        ["holds", "stands", "undecided", "fails"][self as usize]
    }

    fn of((stage, report): (&Stage, &StageReport)) -> Self {
        let [below, above] = report.mesh_error.map_or([USUAL_ERROR, 0.0], |own| [own; 2]);
        match (report.status, report.collapse_factor(stage.spec.kind)) {
            (Status::Collapsed, _) => Self::Fails,
            (Status::NotConverged | Status::Interrupted, _) => Self::Undecided,
            (_, Some(factor)) if factor * (1.0 - below) >= 1.0 => Self::Holds,
            // A factor that was still rising might have reached 1.
            (_, Some(factor)) if factor * (1.0 + above) >= 1.0 || report.is_rising => Self::Undecided,
            (_, Some(_)) => Self::Fails,
            (_, None) => Self::Holds,
        }
    }
}

impl Verdict {
    pub fn new(model: &Model, summary: &Summary) -> Self {
        let (deck, solved) = (&model.deck, || model.stages.iter().zip(&summary.stages));
        let factor = |(stage, report): (&Stage, &StageReport)| {
            report.collapse_factor(stage.spec.kind).filter(|_| stage.spec.seeks_collapse())
        };
        let nearness = |own| (Finding::of(own), -factor(own).unwrap_or(f64::INFINITY));
        let worst = solved().max_by(|&a, &b| nearness(a).partial_cmp(&nearness(b)).expect("factors are numbers"));
        let yielded = words::yielded(deck, &super::structures::summary::envelopes(model, &summary.stages));
        let least = if deck.seeks_collapse() { Finding::Holds } else { Finding::Stands };
        // The force in a member that has yielded is its strength, and says nothing of what it should have been.
        let least = if yielded.is_empty() { least } else { Finding::Undecided };
        let finding = worst.map_or(Finding::Undecided, Finding::of).max(least);
        let reason = match worst {
            Some(own) if Finding::of(own) == Finding::Holds && !deck.seeks_collapse() => {
                "every stage finds equilibrium; add a strength reduction to find the margin".into()
            }
            Some((stage, report)) => {
                let answer = wording::answer(stage, report, deck);
                let is_rough = factor((stage, report)).is_some() && report.mesh_error.is_none();
                let doubt = if is_rough { ", with a mesh error that is not known" } else { "" };
                format!("`{}`: {}{doubt}", stage.spec.name, answer.verdict)
            }
            None => "no stage was solved".into(),
        };
        let standing = || solved().filter(|(stage, report)| stands(stage, report.status));
        let forces = |structure: usize| {
            let found: Vec<_> = standing()
                .filter_map(|(stage, report)| {
                    Some((stage, report.structures.iter().find(|own| own.structure == structure)?))
                })
                .collect();
            let greatest = |k: usize| {
                let peaks = found.iter().map(|(stage, own)| (peak(own.spans[k]), stage.spec.name.clone()));
                peaks.reduce(|most, own| if own.0.abs() > most.0.abs() { own } else { most }).unwrap_or_default()
            };
            (!found.is_empty() && !deck.structures[structure].is_interface()).then(|| FORCES.map(greatest))
        };
        Self {
            name: deck.case.as_ref().map_or("characteristic".into(), |case| case.name.clone()),
            factors: deck.case.as_ref().map_or("none".into(), |case| case.describe()),
            status: summary.status,
            finding,
            reason: [yielded, vec![reason]].concat().join("; "),
            least_factor: solved().filter_map(factor).reduce(f64::min),
            forces: (0..deck.structures.len()).map(forces).collect(),
            warnings: summary.warnings(model),
            summary: summary.to_json(model),
        }
    }
}

/// Returns the places among the `FORCES` of those that the model has.
fn places(model: &Model) -> std::ops::Range<usize> {
    0..if model.domain.is_axisymmetric() { FORCES.len() } else { 3 }
}

/// Returns the entry `design` of the characteristic run's summary.
pub fn to_json(model: &Model, cases: &[Verdict]) -> Value {
    let describe = |case: &Verdict| {
        let members = model.deck.structures.iter().zip(&case.forces).filter_map(|(structure, forces)| {
            let forces = forces.as_ref()?;
            let force =
                |k: usize| (QUANTITIES[FORCES[k]].into(), json!({ "value": forces[k].0 + 0.0, "stage": forces[k].1 }));
            Some((structure.name.text.clone(), places(model).map(force).collect::<Map<_, _>>().into()))
        });
        let entry = json!({
            "verdict": case.finding.word(),
            "reason": case.reason,
            "status": case.status,
            "factors": case.factors,
            "least_factor": case.least_factor,
            "structures": members.collect::<Map<_, _>>(),
        });
        (case.name.clone(), entry)
    };
    cases.iter().map(describe).collect::<Map<_, _>>().into()
}

/// Makes a table with a row for each of the `runs`, and then one for each of the first `members` that it has.
/// If all were completed, the greatest of each force is marked.
pub fn rows(model: &Model, runs: &[Verdict], members: usize) -> Vec<Vec<String>> {
    let is_whole = runs.len() > model.deck.cases.len() && runs.iter().all(|run| run.status == Status::Completed);
    let has_members = runs.iter().any(|run| run.forces.iter().any(Option::is_some));
    let forces = places(model).map(|k| words::NAMES[FORCES[k]]);
    let more = ["member"].into_iter().chain(forces).filter(|_| has_members);
    let mut rows =
        vec![["case", "verdict"].into_iter().chain(more).chain(["because"]).map(String::from).collect::<Vec<_>>()];
    for run in runs {
        let of_member = |(index, forces): (usize, &Option<[(f64, String); 5]>)| {
            let (structure, forces) = (&model.deck.structures[index], forces.as_ref()?);
            let largest = forces.iter().fold(0.0, |most, own| own.0.abs().max(most));
            let cell = |k: usize| {
                let value = forces[k].0;
                if !words::quantities(model, structure).contains(&FORCES[k]) || value.abs() <= words::NOISE * largest {
                    return String::new();
                }
                let governs = is_whole
                    && runs
                        .iter()
                        .filter_map(|own| own.forces[index].as_ref())
                        .all(|own| own[k].0.abs() <= value.abs());
                words::with_unit(model, structure, FORCES[k], rounded(value, 4))
                    + if governs { " (governs)" } else { "" }
            };
            Some([structure.name.text.clone()].into_iter().chain(places(model).map(cell)).collect::<Vec<_>>())
        };
        let mut own: Vec<_> = run.forces.iter().enumerate().filter_map(of_member).take(members).collect();
        own.resize(own.len().max(1), vec![String::new(); rows[0].len() - 3]);
        for (index, cells) in own.into_iter().enumerate() {
            let [name, finding, reason] = [&run.name, run.finding.word(), &run.reason]
                .map(|text| if index == 0 { text.into() } else { String::new() });
            rows.push([vec![name, finding], cells, vec![reason]].concat());
        }
    }
    rows
}
