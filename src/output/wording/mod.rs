//! A stage's result in words, for the terminal and the report alike.

mod input;

pub use input::{conventions, derived, design_strength, flow, ground, material};

use std::fmt;

use super::{structures, water};
use crate::analysis::{LEAST_LOAD, StageReport, Status};
use crate::deck::{Deck, Kind, Quantity};
use crate::element::Integration;
use crate::error::Error;
use crate::model::{Model, Scaled, Stage};
use crate::tensor::{Vec3, norm};
use crate::text::{show, show_point};

pub const UNKNOWN_ERROR: &str =
    "the mesh error is not known, and a factor may be too high; to find out, set `accuracy = 0.01` under [mesh]";

pub(super) fn rounded(value: f64, digits: usize) -> String {
    show(format!("{value:.*e}", digits - 1).parse().unwrap_or(value))
}

/// Formats a share as a percentage of two digits, rounded up.
fn percent(share: f64) -> String {
    format!("{}%", show(two_digits_up(100.0 * share).0))
}

/// Rounds an error up to two digits. Returns it with its number of decimals.
fn two_digits_up(error: f64) -> (f64, usize) {
    let decimals = (1.0 - error.log10().floor()).clamp(-15.0, 9.0);
    let scale = 10f64.powf(decimals);
    ((error * scale - 1e-9).ceil().max(0.0) / scale, decimals as usize)
}

/// Formats a factor with its mesh error, as in "1.548 ± 0.012". With no estimate it is `plain`.
fn with_error(factor: f64, mesh_error: Option<f64>, plain: String) -> String {
    mesh_error.map_or(plain, |share| {
        let (error, decimals) = two_digits_up(share * factor.max(LEAST_LOAD));
        format!("{factor:.decimals$} ± {error:.decimals$}")
    })
}

/// Lists the scaled loads at a load factor, as in "pressure.strip = 384".
fn loads_at(stage: &Stage, factor: f64, deck: &Deck) -> String {
    let describe = |scaled: &Scaled| {
        let value = scaled.at(factor).map(|part| rounded(part, 3));
        let value =
            if scaled.is_vector { format!("[{}]", value[..deck.analysis.dim()].join(", ")) } else { value[0].clone() };
        let value = Quantity::of_result(&format!("collapse_loads.{}", scaled.key))
            .map_or(value.clone(), |own| deck.with_unit(value, own));
        format!("{}{} = {value}", scaled.key, scaled.group.as_ref().map_or(String::new(), |group| format!(".{group}")))
    };
    stage.scaled.iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn movement(report: &StageReport, deck: &Deck) -> String {
    let furthest = report.last.displacement;
    let firm = report.movement.unwrap_or(furthest);
    let loose = (firm < furthest).then_some(", leaving out loose nodes in ground that is not confined");
    format!(
        "the largest movement in it is {}{}",
        deck.with_unit(rounded(firm, 4), Quantity::Length),
        loose.unwrap_or_default()
    )
}

/// Describes the result with associated flow, where that is not the stage's own.
fn comparison(stage: &Stage, report: &StageReport, deck: &Deck) -> Option<String> {
    let found = report.associated.filter(|_| stage.compares_flow)?;
    let result = match (found.status, found.factor_of_safety, found.load_factor) {
        (Status::Collapsed, ..) => "the ground collapses too early for a factor".into(),
        (Status::NotConverged | Status::Interrupted, ..) => "the solver found no factor".into(),
        (_, Some(factor), _) => {
            format!("the factor is {}", with_error(factor, found.mesh_error, format!("{factor:.3}")))
        }
        (_, _, Some(factor)) if stage.spec.kind == Kind::LimitLoad => {
            format!(
                "the factor is {} ({})",
                with_error(factor, found.mesh_error, rounded(factor, 4)),
                loads_at(stage, factor, deck)
            )
        }
        _ => "no collapse was found".into(),
    };
    Some(format!("with associated flow {result}"))
}

/// A stage's result. It is shown as its parts in this order, with semicolons between them.
pub struct Answer {
    pub verdict: String,
    details: Vec<String>,
    mechanism: Option<String>,
}

impl Answer {
    /// Returns all that follows the verdict.
    pub fn rest(&self) -> String {
        [&self.details, self.mechanism.as_slice()].concat().join("; ")
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.verdict)?;
        self.details.iter().chain(&self.mechanism).try_for_each(|part| write!(out, "; {part}"))
    }
}

pub fn answer(stage: &Stage, report: &StageReport, deck: &Deck) -> Answer {
    let carried = || {
        let whole = if stage.spec.kind == Kind::Consolidation && stage.spec.water.time.is_some() {
            "time and load"
        } else {
            "load"
        };
        report
            .load_factor
            .map_or(String::new(), |share| format!(" at {}% of its {whole}", (1e3 * share).floor() / 10.0))
    };
    let is_lifted = report.mechanism.is_some_and(|mechanism| mechanism.uplift);
    let mut first_detail = None;
    let verdict = match (report.status, report.factor_of_safety, report.load_factor, &report.message) {
        (Status::Interrupted, ..) => format!("interrupted after {} steps", report.steps),
        (Status::NotConverged, ..) => {
            format!("not converged{}: the solver gave up with no sign of collapse", carried())
        }
        (Status::Collapsed, ..) if is_lifted => format!("collapsed{} by uplift", carried()),
        (.., Some(message)) => {
            // A message may end in advice.
            let mut parts = message.splitn(2, "; ").map(String::from);
            let lead = parts.next().unwrap_or_default();
            first_detail = parts.next();
            lead
        }
        (Status::Collapsed, ..) => format!("collapsed{}", carried()),
        (_, Some(factor), ..) => {
            format!("factor of safety {}", with_error(factor, report.mesh_error, format!("{factor:.3}")))
        }
        (_, _, Some(factor), _) if stage.spec.kind == Kind::LimitLoad => {
            first_detail = Some(format!("{} at collapse", loads_at(stage, factor, deck)));
            format!("collapse at a load factor of {}", with_error(factor, report.mesh_error, rounded(factor, 4)))
        }
        _ => {
            first_detail = Some(movement(report, deck));
            "completed".into()
        }
    };
    let mechanism = report.mechanism.map(|moving| {
        if !moving.has_ground() {
            return "the mechanism moves a structure, and no ground".into();
        }
        let volume = deck.with_unit(rounded(moving.volume, 3), Quantity::Volume);
        format!(
            "the mechanism has volume {volume} and depth {}",
            deck.with_unit(rounded(moving.depth, 3), Quantity::Length)
        )
    });
    let error = report.mesh_error.filter(|_| !stage.spec.seeks_collapse());
    let error = error.map(|share| format!("the mesh error is about {}", percent(share.max(1e-5))));
    let steps = report.step_error.filter(|_| report.status == Status::Completed);
    let steps = steps.map(|share| format!("the error of its steps is about {}", percent(share.max(1e-5))));
    let bound = report.bound.map(|share| {
        format!(
            "no equilibrium was found beyond that, and even with associated flow it carries only {}%",
            (1e3 * share).ceil() / 10.0
        )
    });
    let details = first_detail
        .into_iter()
        .chain(bound)
        .chain(water::details(stage, report, deck))
        .chain(structures::words::yielded(deck, &report.structures))
        .chain(error)
        .chain(steps)
        .chain(comparison(stage, report, deck));
    Answer { verdict, details: details.collect(), mechanism }
}

/// Says that a run's factors or flows come with no estimate of their error, unless the deck asked for one or there are none.
pub fn unknown_error(model: &Model, reports: &[StageReport]) -> Option<&'static str> {
    let has_factor = |(stage, report): (&Stage, &StageReport)| report.collapse_factor(stage.spec.kind).is_some();
    let has_flow = model.stages.iter().any(|stage| matches!(stage.spec.kind, Kind::Seepage | Kind::Consolidation));
    let text = if model.stages.iter().zip(reports).any(has_factor) {
        UNKNOWN_ERROR
    } else {
        has_flow.then_some(
            "the mesh error is not known, and water may flow too fast; to find out, set `accuracy = 0.01` under [mesh]",
        )?
    };
    model.deck.mesh.accuracy.is_none().then_some(text)
}

/// Says that a resumed run has kept the plain tet10, unless its deck asks for that.
pub fn older_element(model: &Model) -> Option<String> {
    (model.deck.mesh.integration == Integration::Auto && !model.deck.mesh.has_limiter).then(|| {
        "the checkpoint began with the plain tet10, so the run went on with it; that can lock in plastic flow and \
         overstate the strength, so run without --resume to check a collapse load or factor"
            .into()
    })
}

/// Says `why` refinement ended at so many `unknowns` with this `error`, short of the `accuracy`.
pub fn short_of_accuracy(accuracy: f64, error: Option<f64>, unknowns: usize, why: &Error) -> String {
    let reached = error.map_or("no estimate of the mesh error, so a factor may be too high".into(), |error| {
        format!("a mesh error of about {}, and not the {}% asked for", percent(error), show(100.0 * accuracy))
    });
    let remedy = why.remedy.as_ref().map_or(String::new(), |remedy| format!("; {remedy}"));
    format!("refinement ended at {unknowns} unknowns with {reached}: {why}{remedy}")
}

/// Gives the last stage's result in one line, with its name.
pub fn last_result(model: &Model, reports: &[StageReport]) -> String {
    let last = model.stages.iter().zip(reports).next_back();
    last.map_or(String::new(), |(stage, report)| {
        let answer = Answer { mechanism: None, ..answer(stage, report, &model.deck) };
        let pushed = report.last.reactions.iter().filter(|(group, _)| stage.spec.displaces(group));
        let reactions: String =
            pushed.map(|(group, own)| format!("; reaction on `{group}` {}", force(stage, *own, &model.deck))).collect();
        format!("`{}`: {answer}{reactions}", stage.spec.name)
    })
}

/// Recalls what the meshes up to so many `unknowns` gave, when the next was not solved to its end.
pub fn before_failure(model: &Model, unknowns: usize, reports: &[StageReport]) -> String {
    format!(
        "the last mesh was not finished; the one before, of {unknowns} unknowns, gave {}",
        last_result(model, reports)
    )
}

pub fn warnings(stage: &Stage, report: &StageReport, deck: &Deck) -> impl Iterator<Item = String> {
    let (name, mechanism) = (&stage.spec.name, report.mechanism.unwrap_or_default());
    let uplift = mechanism.uplift.then(|| {
        let remedy = if stage.water.is_seeping() {
            "give the water a way out there, by a `seepage_face` or a lower `head`"
        } else {
            "lower the `water_table` there, as pumping does"
        };
        format!("the mechanism of `{name}` is uplift: the pore pressure exceeds what holds the ground down; {remedy}, or add weight")
    });
    let skin = (mechanism.skin && !mechanism.uplift).then(|| {
        let remedy = if stage.spec.kind == Kind::StrengthReduction {
            "to find a deeper one, give the surface soil `reduce = false` or a little cohesion, or refine the mesh there"
        } else {
            "refine the mesh there; if loose soil gives way at the edge of a load, add the embedment beside it as a \
             `surcharge`, or load through a stiff footing"
        };
        format!("the mechanism of `{name}` is only a skin, as thin as the cells allow; {remedy}")
    });
    let peak = report.peak.map(|peak| {
        format!(
            "the curve of `{name}` rose to {} while a small mechanism lay within the solver's tolerance; \
             the result is the factor at which that mechanism runs",
            rounded(peak, 4)
        )
    });
    let rising = report
        .is_rising
        .then(|| format!("`{name}` reached the limit that the deck sets before its factor had levelled off"));
    let turned = report.turned_back.then(|| {
        format!(
            "non-associated flow makes the ground of `{name}` unstable at its factor, and no equilibrium was found \
             beyond; it may carry a little more, so compare flow = \"davis\""
        )
    });
    let banded = report.unstable_from.map(|from| {
        format!(
            "from {}% of the movement of `{name}`, dilation below friction makes the ground unstable; it may form shear \
             bands, and its reactions then depend on the mesh and the steps, so compare flow = \"associated\"",
            (100.0 * from).round()
        )
    });
    let replaced = report.davis_from.map(|from| {
        format!(
            "from {}% of the load of `{name}`, dilation below friction left no equilibrium that could be found, so the rest \
             was carried under Davis' rule; that shows that the ground stands, but its movements and forces are uncertain",
            (100.0 * from).floor()
        )
    });
    let softened = report.softens.then(|| {
        format!(
            "in `{name}`, much of the flow is on Cam-Clay's dry side, where it softens; the result then depends on the mesh, and \
             the peak strength is too high, so check it with \"hardening-soil\" or \"mohr-coulomb\""
        )
    });
    let unsettled = report.depends_on_steps.then(|| {
        format!("the result of `{name}` has not settled to `step_accuracy`, even in the most steps that are tried")
    });
    [uplift, skin, peak, turned, banded, replaced, softened, unsettled, rising]
        .into_iter()
        .flatten()
        .chain(water::warnings(stage, report, deck))
}

/// Formats a force, without the rounding error of components that cancel.
pub fn force(stage: &Stage, force: Vec3, deck: &Deck) -> String {
    let largest = stage.totals.iter().fold(norm(force), |largest, total| largest.max(norm(total.force)));
    let force = force.map(|part| if part.abs() < 1e-9 * largest { 0.0 } else { part });
    deck.with_unit(show_point(&force[..deck.analysis.dim()]), Quantity::Force)
}
