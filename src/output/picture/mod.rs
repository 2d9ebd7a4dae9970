//! `check.svg`: the model before it is solved, with a panel for each stage that changes it.

mod axes;
mod camera;
mod canvas;
mod file;
mod ground;
mod legend;
mod marks;
mod raster;
mod regions;
mod water;
mod words;

use std::sync::Arc;

use camera::{Camera, WIDTH};
use canvas::{Canvas, LINE, escape, line};
pub use file::save;
use ground::{Renderer, Rendering};
use marks::Marker;
use regions::Regions;

use crate::deck::StageSpec;
use crate::model::Makeup;
use crate::model::Model;
use crate::text::abridged;

/// The picture's name in a deck's output folder.
pub const NAME: &str = "check.svg";
const MAX_PANELS: usize = 8;
/// The most cells or faces that are drawn with their edges in one panel, and in all together.
const PANEL_FACETS: usize = 40_000;
const MAX_FACETS: usize = 120_000;
/// The margin of the text, in pixels.
const EDGE: f64 = 24.0;
/// The most lines of one note under a panel, and the most letters in each.
const NOTE_LINES: usize = 4;
const NOTE_LETTERS: usize = 120;

/// The ground in one stage, or before the first.
struct Panel {
    stage: Option<usize>,
    active: Arc<Makeup>,
}

fn changes_picture(spec: &StageSpec) -> bool {
    let changes = spec.remove.len()
        + spec.add.len()
        + spec.build.len()
        + spec.dismantle.len()
        + spec.prestress.len()
        + spec.materials.len()
        + spec.supports.len()
        + spec.loads.len()
        + spec.displacements.len();
    changes > 0 || spec.water.table.is_some() || spec.gravity.is_some() || spec.seismic.is_some()
}

/// Returns the first panels and the last, and how many were left out between them. It is collective.
fn panels(model: &Model) -> (Vec<Panel>, usize) {
    // Ground that the first stage removes or changes would otherwise never be seen.
    let is_hidden = model.stages.first().is_none_or(|stage| stage.spec.remove.len() + stage.spec.materials.len() > 0);
    let initial = is_hidden.then(|| Panel { stage: None, active: model.start.clone() });
    let stages = model.stages.iter().enumerate().filter(|(index, stage)| *index == 0 || changes_picture(&stage.spec));
    let stages = stages.map(|(index, stage)| Panel { stage: Some(index), active: stage.active.clone() });
    let mut panels: Vec<Panel> = initial.into_iter().chain(stages).collect();
    let last = panels.len() - 1;
    let left_out = panels.drain((MAX_PANELS - 1).min(last)..last).count();
    (panels, left_out)
}

/// Breaks a list into lines, and counts the items that find no room.
fn wrapped(items: &[String]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for (index, item) in items.iter().map(|item| abridged(item, NOTE_LETTERS)).enumerate() {
        let is_full = lines.len() == NOTE_LINES;
        match lines.last_mut() {
            Some(last) if last.chars().count() + item.chars().count() < NOTE_LETTERS => *last += &format!("; {item}"),
            _ if is_full => return [lines, vec![format!("and {} more", items.len() - index)]].concat(),
            _ => lines.push(item),
        }
    }
    lines
}

/// Draws all of a panel but its ground. Returns its height. It is collective.
fn annotate(canvas: &mut Canvas, renderer: &Renderer, model: &Model, ground: &Rendering, stage: Option<usize>) -> f64 {
    let (camera, raster, mut notes) = (renderer.camera, &ground.raster, Vec::new());
    let heading = stage.map_or("Before the first stage".into(), |index| words::heading(index, &model.stages[index]));
    canvas.path("rule", &line(&[[EDGE, -LINE, 0.0], [WIDTH as f64 - EDGE, -LINE, 0.0]]));
    canvas.text("heading", [EDGE, 6.0], &abridged(&heading, 100));
    axes::draw(canvas, camera, model.domain.is_axisymmetric());
    renderer.regions.label(canvas, raster);
    if let Some(index) = stage {
        let stage = &model.stages[index];
        water::draw(canvas, camera, raster, stage);
        let mut marker = Marker { model, camera, raster, canvas };
        marker.structures(stage);
        marker.supports(stage);
        marker.loads(index);
        marker.movements(stage);
        marker.probes();
        notes = words::notes(model, index);
        let alike = model.stages.iter().enumerate().skip(index + 1).take_while(|(_, own)| !changes_picture(&own.spec));
        notes.push(("Then", alike.map(|(index, own)| words::heading(index, own)).collect()));
    }
    notes.extend((!ground.has_edges).then(|| ("Cells", vec!["too many to draw their edges".into()])));
    let mut bottom = camera.height as f64 + LINE;
    for (title, items) in notes.iter().filter(|(_, items)| !items.is_empty()) {
        canvas.text("aside", [EDGE, bottom], title);
        for text in wrapped(items) {
            canvas.text("note", [EDGE + 85.0, bottom], &text);
            bottom += LINE;
        }
    }
    bottom
}

/// Returns the picture as SVG. It is collective, and only the root's is whole.
pub fn draw(model: &Model) -> String {
    let (camera, regions) = (Camera::new(model, water::bounds(model)), Regions::new(model));
    let (renderer, (panels, left_out)) =
        (Renderer { domain: &model.domain, camera: &camera, regions: &regions }, panels(model));
    let alike: Vec<&[Panel]> = panels.chunk_by(|a, b| Arc::ptr_eq(&a.active, &b.active)).collect();
    let (mut grounds, mut body, mut height) = (String::new(), String::new(), 0.0);
    for (number, panels) in alike.iter().enumerate() {
        let ground = renderer.draw(&panels[0].active, PANEL_FACETS.min(MAX_FACETS / alike.len()));
        grounds += &format!("<g id='ground-{number}'>\n{}</g>\n", ground.drawing);
        for panel in *panels {
            let (mut canvas, top) = (Canvas::default(), height + 1.5 * LINE);
            canvas.add(&format!("<use xlink:href='#ground-{number}'/>\n"));
            height = top + annotate(&mut canvas, &renderer, model, &ground, panel.stage);
            body += &canvas.finish(top);
        }
    }
    if left_out > 0 {
        let (mut canvas, top) = (Canvas::default(), height + LINE);
        canvas.text("aside", [EDGE, 0.0], &format!("Stages that change the model but have no panel: {left_out}."));
        (body, height) = (body + &canvas.finish(top), top + LINE);
    }
    let (head, top) = legend::head(model, &body);
    let height = (top + height).ceil();
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' xmlns:xlink='http://www.w3.org/1999/xlink' \
         viewBox='0 0 {WIDTH} {height}' width='{WIDTH}' height='{height}'>\n\
         <title>{}</title>\n<style>\n{}</style>\n<defs>\n{grounds}</defs>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n{head}<g transform='translate(0 {top:.0})'>\n{body}</g>\n\
         </svg>\n",
        escape(&model.deck.title, 200),
        include_str!("picture.css"),
    )
}
