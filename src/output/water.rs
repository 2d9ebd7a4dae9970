//! A stage's water in words, for the terminal and the report alike.

use super::wording::rounded;
use crate::analysis::{PIPING, StageReport, Status, USUAL_POROSITY};
use crate::deck::{Deck, Kind, MaterialSpec, Quantity, RegionWater};
use crate::model::{Condition, Model, Stage};
use crate::text::{show, show_place};

/// A warning is given if more than this share of the water is not accounted for.
const LEAKY: f64 = 1e-4;
/// An excess that seepage leaves is warned of above this share of the pressure of water as deep as the model.
const LEFT: f64 = 0.02;
/// A well has run dry if it draws less than this share of its rate.
const SERVED: f64 = 0.999;

/// Lists what a stage has found of the water, as details of its result.
pub fn details(stage: &Stage, report: &StageReport, deck: &Deck) -> Vec<String> {
    let (water, mut details) = (&report.water, Vec::new());
    if report.last.time > report.start_time {
        details.push(format!("the time is {}", deck.with_unit(rounded(report.last.time, 4), Quantity::Time)));
    }
    if stage.spec.kind == Kind::Seepage && !report.last.flows.is_empty() {
        let largest = report.last.flows.iter().fold(0.0, |most, own| own.1.abs().max(most));
        let flow = |(name, rate): &(String, f64)| {
            let rate = if rate.abs() < 1e-7 * largest { 0.0 } else { *rate };
            format!("{} through `{name}`", deck.with_unit(rounded(rate, 4), Quantity::Flow))
        };
        details.push(format!("the flow in is {}", report.last.flows.iter().map(flow).collect::<Vec<_>>().join(", ")));
    }
    let sealed = deck.materials.iter().filter(|own| stage.spec.seeks_collapse() && stage.spec.seals(own));
    details.extend(sealed.map(|own| format!("`{}` is undrained in it", own.name.text)));
    let gradient = water.exits.iter().filter_map(|exit| exit.gradient).reduce(f64::max);
    details.extend(gradient.map(|own| format!("the exit gradient is {}", rounded(own, 3))));
    let excess = water.excess.filter(|&own| own != 0.0);
    details.extend(
        excess.map(|own| {
            format!("the excess pore pressure reaches {}", deck.with_unit(rounded(own, 3), Quantity::Stress))
        }),
    );
    details
}

pub fn warnings(stage: &Stage, report: &StageReport, deck: &Deck) -> Vec<String> {
    let (name, water, dim) = (&stage.spec.name, &report.water, deck.analysis.dim());
    let piping = water.piping.filter(|own| own.0 > PIPING).map(|(share, at)| {
        format!(
            "in `{name}`, water leaves the ground at {} with an upward gradient that is {} times the critical one, so \
             the factor against heave or piping there is only {}; lengthen its path, or weigh the exit down with a filter",
            show_place(&at[..dim]),
            rounded(share, 2),
            rounded(1.0 / share, 2)
        )
    });
    let heave = water.heave.map(|at| {
        format!(
            "in `{name}`, the pore pressure at {} exceeds the weight above it, so only tension keeps the ground from \
             heaving; lower the head there, or add weight",
            show_place(&at[..dim])
        )
    });
    let porosity = water.assumes_porosity.then(|| {
        format!(
            "in `{name}`, the free surface moves through ground that has no `porosity`, so {USUAL_POROSITY} is assumed; \
             give the share of its volume that fills or drains"
        )
    });
    let leak = water.balance.filter(|&share| share > LEAKY && report.status == Status::Completed).map(|share| {
        format!(
            "in `{name}`, {}% of the water is not accounted for; refine the mesh at the free surface",
            rounded(100.0 * share, 2)
        )
    });
    let dry = stage.flow.boundaries.iter().filter_map(|boundary| {
        let Condition::Inflow(wanted, _) = boundary.condition else { return None };
        let drawn = report.last.flows.iter().find(|own| own.0 == boundary.name)?.1;
        (wanted < 0.0 && drawn > SERVED * wanted).then(|| {
            let [drawn, wanted] = [drawn, wanted].map(|own| deck.with_unit(rounded(-own, 3), Quantity::Flow));
            format!("in `{name}`, the well `{}` has run dry: it draws {drawn} of the {wanted} asked for", boundary.name)
        })
    });
    let is_seepage = stage.spec.kind == Kind::Seepage && report.status == Status::Completed;
    let still = (is_seepage && stage.spec.water.time.is_none() && !water.is_flowing).then(|| {
        format!(
            "in `{name}` no water flows, so all the ground stands at one level; if the water should be fed from afar, \
             give a `head` to a side of the model that reaches below it"
        )
    });
    let unit_weight = deck.water.as_ref().map_or(0.0, |water| water.unit_weight);
    let left = water
        .excess
        .filter(|own| is_seepage && stage.spec.water.is_drained && own.abs() > LEFT * unit_weight * water.height);
    let left = left.map(|own| {
        format!(
            "`{name}` leaves the excess pore pressure of earlier stages, which reaches {}; for the long term, follow it \
             with a consolidation stage that has `until_pressure`",
            deck.with_unit(rounded(own, 3), Quantity::Stress)
        )
    });
    [piping, heave, porosity, leak, still, left].into_iter().flatten().chain(dry).collect()
}

/// Lists what a stage does with materials, water and rigid plates, a line for each thing.
pub fn conditions(model: &Model, stage: &Stage) -> Vec<String> {
    let (deck, water) = (&model.deck, &stage.spec.water);
    let mut lines: Vec<String> = Vec::new();
    lines.extend(stage.spec.materials.iter().map(|(region, name)| format!("material.{}: {}", region.text, name.text)));
    lines.extend(water.time.map(|time| format!("time: {}", deck.with_unit(show(time), Quantity::Time))));
    lines.extend(
        water.until_pressure.map(|own| format!("until_pressure: {}", deck.with_unit(show(own), Quantity::Stress))),
    );
    lines.extend(water.regions.iter().map(|(name, own)| match own {
        RegionWater::Shared => format!("water.{}: that of the rest", name.text),
        RegionWater::Dry => format!("water.{}: dry", name.text),
        RegionWater::Table(table) => format!("water.{}: {table}", name.text),
    }));
    let boundaries = &stage.flow.boundaries;
    lines.extend(boundaries.iter().filter_map(|boundary| {
        let (key, value, quantity) = match boundary.condition {
            Condition::Head(level) => ("head", level, Quantity::Length),
            Condition::Inflow(rate, _) => ("inflow", rate, Quantity::Flow),
            Condition::Outlet | Condition::Drain => return None,
        };
        Some(format!("{key}.{}: {}", boundary.name, deck.with_unit(show(value), quantity)))
    }));
    for (key, condition) in [("seepage_face", Condition::Outlet), ("drains", Condition::Drain)] {
        let names: Vec<&str> =
            boundaries.iter().filter(|own| own.condition == condition).map(|own| &own.name[..]).collect();
        lines.extend((!names.is_empty()).then(|| format!("{key}: {}", names.join(", "))));
    }
    lines.extend(stage.spec.plates.iter().map(|(name, axes)| {
        let axes: String = "xyz".chars().zip(axes).filter(|own| *own.1).map(|own| own.0).collect();
        format!("rigid.{}: {}", name.text, if axes.is_empty() { "free" } else { &axes })
    }));
    let sealed = deck.materials.iter().filter(|own| stage.spec.seeks_collapse() && stage.spec.seals(own));
    let names: Vec<String> = sealed.map(|own: &MaterialSpec| format!("`{}`", own.name.text)).collect();
    lines.extend((!names.is_empty()).then(|| {
        format!(
            "undrained: {}, with no dilation and the mean effective stress of the stage's start, under any flow rule",
            names.join(", ")
        )
    }));
    lines
}
