//! `slipline check` and `slipline mesh`, which describe the input without solving it.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::context::Settings;
use super::print::{self, row, say, table};
use crate::deck::{ANALYSES, Deck, KINDS, Motion, Quantity, word};
use crate::error::Result;
use crate::job::memory;
use crate::machine::{self, show_bytes};
use crate::mesh::Mesh;
use crate::model::Model;
use crate::output::structures::words;
use crate::output::{picture, water, wording};
use crate::ranks::Ranks;
use crate::tensor::bounds;
use crate::text::{show, show_point};

#[derive(Args)]
pub struct Arguments {
    deck: PathBuf,
    #[command(flatten)]
    settings: Settings,
    /// The SVG file to draw the model in [default: output/<deck name>/check.svg]
    #[arg(long, value_name = "FILE", value_parser = svg_path)]
    picture: Option<PathBuf>,
    /// Draw nothing, and write no file
    #[arg(long, conflicts_with = "picture")]
    no_picture: bool,
}

fn svg_path(text: &str) -> std::result::Result<PathBuf, &'static str> {
    let is_svg = Path::new(text).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
    is_svg.then(|| text.into()).ok_or("the picture is SVG, so give it a name that ends in .svg")
}

/// Describes in one line the model's title, analysis and size.
pub fn sizes(model: &Model) -> String {
    let (deck, domain) = (&model.deck, &model.domain);
    let analysis = word(&ANALYSES, deck.analysis);
    format!(
        "{}: {analysis}, {}, {} nodes, {} unknowns",
        deck.title,
        domain.mesh.describe_cells(),
        domain.mesh.whole_nodes(),
        domain.whole_unknowns()
    )
}

/// Describes a stage: its kind, loads and prescribed displacements.
pub fn stage(model: &Model, index: usize) -> String {
    let (stage, deck) = (&model.stages[index], &model.deck);
    let mut text =
        format!("stage `{}` ({}): {} unknowns", stage.spec.name, word(&KINDS, stage.spec.kind), stage.unknowns);
    for total in stage.totals.iter() {
        let area =
            total.area.map_or(String::new(), |area| format!("area {}, ", deck.with_unit(show(area), Quantity::Area)));
        text += &format!("\n  {}: {area}total force {}", total.label, wording::force(stage, total.force, deck));
    }
    for (name, motions) in &stage.spec.displacements {
        let parts = motions.iter().zip("xyz".chars()).filter_map(|(motion, axis)| match motion {
            Motion::Unchanged => None,
            Motion::Free => Some(format!("{axis} free")),
            Motion::By(by) => Some(format!("{axis} by {}", deck.with_unit(show(*by), Quantity::Length))),
        });
        text += &format!("\n  displacement.{}: {}", name.text, parts.collect::<Vec<_>>().join(", "));
    }
    water::conditions(model, stage)
        .iter()
        .chain(&words::changes(&stage.spec))
        .for_each(|line| text += &format!("\n  {line}"));
    text
}

/// Draws the model and saves the picture. Failing to save it is an error only if it was asked for. It is collective.
fn draw(model: &Model, arguments: &Arguments) -> Result<()> {
    let default = || Path::new("output").join(Deck::name_of(&arguments.deck)).join(picture::NAME);
    let (path, drawing) = (arguments.picture.clone().unwrap_or_else(default), picture::draw(model));
    if !model.ranks().is_root() {
        return Ok(());
    }
    match picture::save(&path, &drawing) {
        Ok(warning) => {
            warning.iter().for_each(|warning| print::warning(warning));
            say(format!("picture: {}", path.display()))
        }
        Err(error) if arguments.picture.is_none() => {
            print::warning(&format!("{}; {}", error.message, error.remedy.unwrap_or_default()));
            Ok(())
        }
        Err(error) => Err(error),
    }
}

pub fn deck(arguments: &Arguments, ranks: Ranks) -> Result<u8> {
    let model = Model::build_on(Deck::read(&arguments.deck, &arguments.settings.set)?, ranks)?;
    super::checks::validate(&model)?;
    say(sizes(&model))?;
    for (index, material) in model.deck.materials.iter().enumerate() {
        let cells = model.domain.mesh.own_cells().filter(|&cell| model.start.material(cell) == index);
        let cells = ranks.count(cells.count());
        say(format!("material `{}`: {cells} cells; {}", material.name.text, wording::material(&model, index)))?;
    }
    for structure in &model.deck.structures {
        say(format!("{} `{}`: {}", structure.kind(), structure.name.text, words::keys(&model, structure).join(", ")))?;
    }
    if let Some(accuracy) = model.deck.mesh.accuracy {
        let results = if model.deck.seeks_collapse() { "each collapse factor" } else { "movements and reactions" };
        let limit = model.deck.mesh.max_unknowns.map_or("memory ends".into(), |most| format!("it has {most} unknowns"));
        let percent = show(100.0 * accuracy);
        say(format!("accuracy: this mesh is refined until the error of {results} is below {percent}%, or {limit}"))?;
    }
    wording::conventions(&model.deck).try_for_each(say)?;
    say(wording::ground(&model))?;
    for (index, planned) in model.stages.iter().enumerate() {
        say(stage(&model, index))?;
        wording::flow(&model, planned).into_iter().try_for_each(|text| say(format!("  {text}")))?;
    }
    for case in &model.deck.cases {
        say(format!("design case `{}`: {}", case.name, case.describe()))?;
        for material in model.deck.materials.iter().filter(|own| own.reduce && own.law.traits.yields) {
            say(format!("  `{}`: {}", material.name.text, wording::design_strength(case, material)))?;
        }
    }
    let (needs, held) = (memory::needs(&model), machine::peak_memory().unwrap_or(0.0));
    let [on_cpu, device, host] =
        [held + needs.solve + needs.host, needs.solve, held + needs.host].map(|own| show_bytes(ranks.max(own)));
    let whose = if ranks.is_alone() { String::new() } else { format!(" of the largest of {} ranks", ranks.size()) };
    say(format!("memory{whose}: about {on_cpu} on the CPU; or {device} on the GPU and {host} on the host"))?;
    model.warnings.iter().for_each(|warning| print::warning(warning));
    if !arguments.no_picture {
        draw(&model, arguments)?;
    }
    Ok(0)
}

pub fn mesh(path: &Path, as_json: bool) -> Result<u8> {
    let mesh = Mesh::read(path)?;
    let [low, high] = bounds(mesh.points.iter().copied());
    mesh.notes.iter().for_each(|note| print::warning(note));
    if as_json {
        let groups = mesh.groups.iter().map(|group| {
            let (dimension, count) = (group.listed_dim(), group.len());
            json!({ "name": group.label(), "number": group.number, "dimension": dimension, "count": count })
        });
        let shapes = mesh.shape_counts().into_iter().map(|(shape, count)| (shape.name(), json!(count)));
        let description = json!({
            "dimension": mesh.dim,
            "nodes": mesh.points.len(),
            "cells": mesh.cells.len(),
            "measure": mesh.measure(),
            "shapes": shapes.collect::<serde_json::Map<_, _>>(),
            "bounds": [&low[..mesh.dim], &high[..mesh.dim]],
            "groups": groups.collect::<Vec<_>>(),
        });
        return print::verbatim(&format!("{description:#}\n")).map(|()| 0);
    }
    say(format!("{}: {}D, {} nodes, {}", mesh.name, mesh.dim, mesh.points.len(), mesh.describe_cells()))?;
    let measure = if mesh.dim == 3 { "volume" } else { "area" };
    say(format!(
        "{measure} {}, from {} to {}",
        show(mesh.measure()),
        show_point(&low[..mesh.dim]),
        show_point(&high[..mesh.dim])
    ))?;
    let mut rows = vec![row!["group", "number", "holds"]];
    for group in &mesh.groups {
        let kind = if group.listed_dim() == mesh.dim {
            "cells"
        } else if group.listed_dim() + 1 == mesh.dim {
            "faces"
        } else {
            ["points", "lines"][group.listed_dim()]
        };
        rows.push(row![
            group.label(),
            group.number.map_or(String::new(), |number| number.to_string()),
            format!("{} {kind}", group.len())
        ]);
    }
    if rows.len() > 1 {
        say(table(&rows))?;
    }
    say(format!(
        "built-in groups: all, boundary, xmin, xmax, ymin, ymax{}",
        if mesh.dim == 3 { ", zmin, zmax" } else { "" }
    ))
    .map(|()| 0)
}
