//! `report.html`: the record of a calculation, in one file that needs no network.

mod changes;
mod cost;
mod drawing;
mod geometry;
mod html;
mod model;
mod net;
mod noise;
mod sketch;
mod stage;
mod structures;
mod study;
mod verdict;
mod water;

pub use drawing::drawing;
pub(super) use html::escape;
pub use sketch::Sketch;
use stage::StageSection;
pub use study::study_page;
pub use verdict::with_verdicts;

use super::record::{MAX_SECTIONS, Record};
use super::summary::Summary;
use crate::model::Model;

/// The most bytes that the parts of a page may take. The rest of 10 MB is left for the list of stages and the design cases.
const BYTES: usize = 9_700_000;
/// The most that the charts along lines may take of those.
const LINE_BYTES: usize = 1_500_000;
/// Each script may use what the ones before it define.
const SCRIPTS: [&str; 9] = [
    include_str!("script/sketch.js"),
    include_str!("script/fields.js"),
    include_str!("script/camera.js"),
    include_str!("script/raster.js"),
    include_str!("script/slip.js"),
    include_str!("script/overlay.js"),
    include_str!("script/gestures.js"),
    include_str!("script/figures.js"),
    include_str!("script/tools.js"),
];

/// Takes so many bytes out of the `room`, if it has them.
fn fits(room: &mut usize, bytes: usize) -> bool {
    room.checked_sub(bytes).map(|left| *room = left).is_some()
}

/// Makes the whole report. The latest stages have their charts and pictures, as far as there is room.
pub fn page(model: &Model, summary: &Summary, record: &Record, sketch: &Sketch) -> String {
    let (first, mut room) = (summary.stages.len().saturating_sub(MAX_SECTIONS), LINE_BYTES);
    let section = |(index, report)| {
        let own = StageSection::new(model, record, index, report);
        (
            index,
            if fits(&mut room, own.lines.len()) {
                own
            } else {
                StageSection { lines: stage::without_lines(model), ..own }
            },
        )
    };
    let sections: Vec<(usize, StageSection)> =
        summary.stages.iter().enumerate().skip(first).rev().map(section).collect();
    let (head, inputs) = (verdict::head(model, summary), model::section(model, sketch.is_simplified));
    let overall = structures::envelopes(model, &summary.stages, record) + &water::time_section(model, record);
    let tail = cost::section(summary, record) + &model::listing(&model.deck);
    let (geometry, scripts) = (sketch.to_json(&model.domain).to_string(), SCRIPTS.concat());

    let of_stages = sections.iter().flat_map(|(_, own)| [&own.head, &own.figures, &own.results, &own.lines]);
    let texts: usize =
        [&head, &inputs, &overall, &tail, &geometry, &scripts].into_iter().chain(of_stages).map(String::len).sum();
    let mut room = BYTES.saturating_sub(texts + 200 * model.stages.len());
    let drawings: Vec<_> =
        record.drawings.range(first..).rev().take_while(|own| fits(&mut room, own.1.len())).collect();
    let drawn: Vec<usize> = drawings.iter().map(|own| *own.0).collect();
    let stages = sections.iter().rev().map(|(index, StageSection { head, figures, results, lines })| {
        let absent =
            html::paragraph("aside", "This stage has no pictures here; any saved fields are in results.vtkhdf.");
        format!(
            "<section class='stage'>{head}{}{results}{lines}</section>",
            if drawn.contains(index) { figures } else { &absent }
        )
    });
    let body = [head, verdict::stages(model, summary, &drawn), inputs, overall, stages.collect(), tail].concat();

    // The data hold numbers and our own words alone, so no text of the user's is ever inside a script.
    let drawings: Vec<String> = drawings.iter().map(|(index, drawing)| format!("\"{index}\":{drawing}")).collect();
    let viridis: Vec<[u8; 3]> = (0..256).map(|level| colorous::VIRIDIS.eval_rational(level, 256).as_array()).collect();
    let data = format!("{{\"viridis\":{viridis:?},\"sketch\":{geometry},\"stages\":{{{}}}}}", drawings.join(","));
    let scripts = format!("<script type='application/json' id='data'>{data}</script>\n<script>{scripts}</script>");
    html::document(&model.deck.title, &body, &scripts)
}
