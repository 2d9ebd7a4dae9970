//! A stage's result in words, for the terminal and the report alike.

use crate::analysis::{StageReport, Status};
use crate::deck::{Kind, MaterialSpec};
use crate::material::Flow;
use crate::model::{Model, Stage};
use crate::tensor::{Vec3, norm};
use crate::text::{show, show_point};

fn rounded(value: f64, digits: usize) -> String {
    show(format!("{value:.*e}", digits - 1).parse().unwrap_or(value))
}

pub fn answer(stage: &Stage, report: &StageReport) -> String {
    let carried = || {
        report.load_factor.map_or(String::new(), |share| format!(" at {}% of its load", (1e3 * share).floor() / 10.0))
    };
    let answer = match (report.status, report.factor_of_safety, report.load_factor, &report.message) {
        (Status::Interrupted, ..) => format!("interrupted after {} steps", report.steps),
        (Status::NotConverged, ..) => {
            format!("not converged{}: the solver gave up with no sign of collapse", carried())
        }
        (.., Some(message)) => message.clone(),
        (Status::Collapsed, ..) => format!("collapsed{}", carried()),
        (_, Some(factor), ..) => format!("factor of safety {factor:.3}"),
        (_, _, Some(factor), _) if stage.spec.kind == Kind::LimitLoad => {
            format!("collapse at a load factor of {}", rounded(factor, 4))
        }
        _ => format!("completed; the largest movement in it is {}", rounded(report.last.displacement, 4)),
    };
    let mechanism = report.mechanism.map(|moving| {
        format!("; the mechanism has volume {} and depth {}", rounded(moving.volume, 3), rounded(moving.depth, 3))
    });
    answer + &mechanism.unwrap_or_default()
}

pub fn warnings(stage: &Stage, report: &StageReport) -> impl Iterator<Item = String> {
    let name = &stage.spec.name;
    let skin = report.mechanism.is_some_and(|mechanism| mechanism.skin).then(|| {
        format!(
            "the mechanism of `{name}` is only a skin, at most two cells deep; to find a deeper one, \
             give the surface soil `reduce = false` or a little cohesion, or refine the mesh there"
        )
    });
    let rising = report
        .is_rising
        .then(|| format!("`{name}` reached the limit that the deck sets before its factor had levelled off"));
    skin.into_iter().chain(rising)
}

/// What the stage's flow rule means for these materials. `None` for a load stage that takes them as written.
pub fn flow(model: &Model, stage: &Stage) -> Option<String> {
    if !stage.spec.seeks_collapse() && stage.spec.flow == Flow::NonAssociated {
        return None;
    }
    let affected = model
        .deck
        .materials
        .iter()
        .filter(|material| material.law.strength.sin_dilation < material.law.strength.sin_friction);
    let list = |with_shares: bool| {
        let describe = |material: &MaterialSpec| {
            let share =
                if stage.spec.flow_of(material) == Flow::Davis { material.law.strength.davis_share() } else { 1.0 };
            let keeps = if with_shares { format!(" keeps {:.1}%", 100.0 * share) } else { String::new() };
            format!("`{}`{keeps}", material.name.text)
        };
        affected.clone().map(describe).collect::<Vec<_>>().join(", ")
    };
    Some(match stage.spec.flow {
        _ if affected.clone().count() == 0 => {
            "flow: dilation equals friction in every material, so all flow rules give this result".into()
        }
        Flow::Davis => format!(
            "flow: Davis B, usually on the safe side. \
             Dilation below friction is paid for in cohesion and tan(friction): before any reduction, {}",
            list(true)
        ),
        Flow::Associated => format!(
            "flow: associated. Dilation is raised to friction in {}, so the result is on the high side",
            list(false)
        ),
        Flow::NonAssociated => format!(
            "flow: non-associated. Dilation stays below friction in {}; the result is not unique, \
             and depends on the mesh and the steps",
            list(false)
        ),
    })
}

/// Without the rounding error of components that cancel.
pub fn force(stage: &Stage, force: Vec3, dim: usize) -> String {
    let largest = stage.totals.iter().fold(norm(force), |largest, total| largest.max(norm(total.force)));
    show_point(&force.map(|part| if part.abs() < 1e-9 * largest { 0.0 } else { part })[..dim])
}
