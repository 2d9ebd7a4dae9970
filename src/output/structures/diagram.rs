//! The report's diagrams: each quantity drawn along the members, or in colours on shells.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::labels::Labels;
use super::{peak, words};
use crate::analysis::stations::{MOMENT, Piece, Spans};
use crate::deck::Quantity;
use crate::model::Model;
use crate::output::wording::rounded;
use crate::tensor::{Vec3, add_scaled, bounds, mean};
use crate::text::abridged;

const TITLES: [&str; 6] =
    ["Axial force, positive in tension", "Shear", "Moment", "Deflection", "Hoop force", "Hoop moment"];
/// The size of a figure, the margin of its members, and the offset of the greatest value, in pixels.
const SIZE: [f64; 2] = [1000.0, 680.0];
const MARGIN: f64 = 140.0;
const OFFSET: f64 = 90.0;
const LEVELS: usize = 16;
const MOST_LABELS: usize = 8;

/// Takes places in the model to pixels. A solid is seen from above its lowest corner.
struct Projection {
    up: usize,
    is_solid: bool,
    centre: Vec3,
    scale: f64,
}

impl Projection {
    fn new(model: &Model, pieces: &[&Piece]) -> Self {
        let own = Self { up: model.domain.up, is_solid: model.domain.dim() == 3, centre: [0.0; 3], scale: 1.0 };
        let [low, high] =
            bounds(pieces.iter().flat_map(|piece| &piece.stations).map(|station| own.turn(station.position)));
        let scale = [0, 1].map(|k| (SIZE[k] - 2.0 * MARGIN) / (high[k] - low[k])).into_iter().fold(1e100, f64::min);
        Self { centre: mean([low, high]), scale, ..own }
    }

    /// Returns the parts of a vector to the right, downward and away.
    fn turn(&self, vector: Vec3) -> Vec3 {
        let (a, b, height) =
            (vector[usize::from(self.up == 0)], vector[2 - usize::from(self.up == 2)], vector[self.up]);
        if self.is_solid {
            [0.6 * a - 0.8 * b, -0.87 * height - 0.4 * a - 0.3 * b, 0.7 * a + 0.52 * b - 0.5 * height]
        } else {
            [vector[0], -vector[1], 0.0]
        }
    }

    fn pixel(&self, place: Vec3) -> Vec3 {
        let turned = self.turn(place);
        [0, 1, 2].map(|k| 0.5 * SIZE[k.min(1)] + self.scale * (turned[k] - self.centre[k]))
    }
}

pub fn path(points: impl IntoIterator<Item = Vec3>) -> String {
    let places: Vec<String> = points.into_iter().map(|[x, y, _]| format!("{x:.0} {y:.0}")).collect();
    format!("M{}", places.join(" "))
}

/// Draws the quantity `k`, or nothing if no member has any.
fn figure(
    model: &Model,
    view: &Projection,
    pieces: &[&Piece],
    k: usize,
    spans: &impl Fn(&Piece, usize) -> Option<Spans>,
) -> Option<String> {
    let structure = |piece: &Piece| &model.deck.structures[piece.structure];
    let span = |piece: &Piece, a: usize| spans(piece, a).map_or([0.0; 2], |own| own[k]);
    let has = |piece: &Piece| words::quantities(model, structure(piece)).contains(&k);
    // The members of one kind share a scale. Each structure is labelled at its least and its greatest value.
    let (mut largest, mut ends) = (BTreeMap::<&str, f64>::new(), BTreeMap::new());
    for (piece, a) in
        pieces.iter().filter(|piece| has(piece)).flat_map(|&piece| (0..piece.stations.len()).map(move |a| (piece, a)))
    {
        let most = largest.entry(structure(piece).kind()).or_default();
        *most = most.max(peak(span(piece, a)).abs());
        for (end, value) in span(piece, a).into_iter().enumerate().filter(|&(end, value)| (value > 0.0) == (end == 1)) {
            let known = ends.entry((piece.structure, end)).or_insert((value, piece, a));
            *known = if value.abs() > known.0.abs() { (value, piece, a) } else { *known };
        }
    }
    largest.retain(|_, most| *most > 0.0);
    largest.first_key_value()?;
    let share = |piece: &Piece, value: f64| value / largest.get(structure(piece).kind()).unwrap_or(&f64::INFINITY);
    // A moment is drawn on the side that it stretches.
    let beside = |piece: &Piece, a: usize, value: f64| {
        let offset = if piece.is_shell || structure(piece).kind() == "anchor" {
            0.0
        } else {
            OFFSET * share(piece, value) * if k == MOMENT { -1.0 } else { 1.0 }
        };
        add_scaled(view.pixel(piece.stations[a].position), offset, view.turn(piece.stations[a].axes[1]))
    };
    let (mut svg, mut areas, mut lines) = (String::new(), String::new(), String::new());
    let mut shells: Vec<&Piece> = pieces.iter().copied().filter(|piece| piece.is_shell).collect();
    let depth = |piece: &Piece| view.turn(mean(piece.stations.iter().map(|own| own.position)))[2];
    shells.sort_by(|a, b| depth(b).total_cmp(&depth(a)));
    for piece in shells {
        let (count, corners) = (piece.stations.len(), if [3, 6].contains(&piece.stations.len()) { 3 } else { 4 });
        let level = (0..count).map(|a| share(piece, peak(span(piece, a)).abs())).sum::<f64>() / count as f64;
        let colour = colorous::VIRIDIS.eval_rational(((level * LEVELS as f64) as usize).min(LEVELS - 1), LEVELS);
        _ = write!(svg, "<path fill='#{colour:x}' d='{}z'/>", path((0..corners).map(|a| beside(piece, a, 0.0))));
    }
    for piece in pieces.iter().filter(|piece| !piece.is_shell) {
        let order: &[usize] = if piece.stations.len() == 3 { &[0, 2, 1] } else { &[0, 1] };
        lines += &path(order.iter().map(|&a| beside(piece, a, 0.0)));
        let side = |end: usize| {
            order.iter().map(move |&a| beside(piece, a, [span(piece, a)[0].min(0.0), span(piece, a)[1].max(0.0)][end]))
        };
        areas.extend(has(piece).then(|| path(side(0).chain(side(1).rev())) + "z"));
    }
    _ = write!(svg, "<path class='diagram' d='{areas}'/><path class='member' d='{lines}'/>");
    let mut peaks: Vec<_> = ends.into_values().filter(|own| share(own.1, own.0).abs() > 0.05).collect();
    peaks.sort_by(|a, b| share(b.1, b.0).abs().total_cmp(&share(a.1, a.0).abs()));
    let label = |(value, piece, a): (f64, &Piece, usize)| {
        let (own, middle) = (structure(piece), mean(piece.stations.iter().map(|own| view.pixel(own.position))));
        let text = format!("{} {}", abridged(&own.name.text, 16), words::with_unit(model, own, k, rounded(value, 4)));
        (if own.kind() == "anchor" { middle } else { beside(piece, a, value) }, text)
    };
    let labels: Vec<(Vec3, String)> = peaks.into_iter().take(MOST_LABELS).map(label).collect();
    let members = pieces.iter().step_by(pieces.len().div_ceil(400)).map(|piece| [0, 1].map(|a| beside(piece, a, 0.0)));
    let mut sheet = Labels::new(SIZE, members.chain(labels.iter().map(|own| [own.0; 2])));
    if !view.is_solid {
        let titles = ["x", "y"].map(|axis| model.deck.heading(axis, Quantity::Length));
        sheet.axes(titles, view.pixel([0.0; 3]), view.scale);
    }
    labels.iter().for_each(|(spot, text)| sheet.point_at(*spot, text));
    svg += &sheet.svg;
    let how = match (pieces.iter().any(|piece| piece.is_shell), k) {
        (true, _) => "; its size on shells runs from purple at zero to yellow at the greatest",
        (_, MOMENT) if !view.is_solid => ", drawn on the side in tension",
        _ => "",
    };
    Some(format!(
        "<figure class='forces'><figcaption>{}{how}</figcaption><svg viewBox='0 0 {} {}'>{svg}</svg></figure>",
        TITLES[k], SIZE[0], SIZE[1]
    ))
}

/// Returns the HTML of the figures of some members, which have these `spans` at their stations.
pub fn figures(model: &Model, pieces: &[&Piece], spans: impl Fn(&Piece, usize) -> Option<Spans>) -> String {
    let view = Projection::new(model, pieces);
    (0..super::table::quantities(model)).filter_map(|k| figure(model, &view, pieces, k, &spans)).collect()
}
